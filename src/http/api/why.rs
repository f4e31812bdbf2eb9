//! Why a principal has the rights that it has.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;
use crate::portal::explain::Explanation;
use crate::portal::report::Timing;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(explain_access))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Who {
    principal: String,
    /// The client's IP address, for ACLs that name a host.
    host: Option<String>,
}

/// Say whether a principal may or could read or write, and by which ACL
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/why", params(Who, Timing), responses((status = 200, body = Explanation)))]
async fn explain_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(query): Params<Who>,
    Params(timing): Params<Timing>,
) -> Result<Json<Explanation>> {
    Ok(Json(app.explain(&actor, &cluster, &topic, &query.principal, query.host.as_deref(), &timing).await?))
}
