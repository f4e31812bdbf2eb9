//! Giving teams what other tools have made.

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, Selection, Unowned};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::Request;
use super::{Routes, reply};
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_unowned))
        .routes(routes!(preview_adoption))
        .routes(routes!(adopt))
        .routes(routes!(claim))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Assignment {
    team: String,
    select: Selection,
    /// For the admin who decides on a claim.
    #[serde(default)]
    reason: String,
}

impl Assignment {
    fn wish(&self, cluster: &str) -> Wish {
        Wish::new(cluster, Intent::Claim { team: self.team.as_str().into(), selection: self.select.clone() })
    }
}

/// List what no team owns
#[utoipa::path(get, path = "/clusters/{cluster}/unowned", responses((status = 200, body = Unowned)))]
async fn list_unowned(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Unowned>> {
    Ok(Json(app.unowned(&actor, &cluster).await?))
}

/// See what an assignment would take in
#[utoipa::path(post, path = "/clusters/{cluster}/adoption-preview", request_body = Assignment, responses((status = 200, body = Preview)))]
async fn preview_adoption(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<Assignment>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster)).await
}

/// Assign what exists to a team
///
/// Nothing changes on the broker.
#[utoipa::path(post, path = "/clusters/{cluster}/adoptions", params(Expected), request_body = Assignment, responses((status = 200, body = Preview)))]
async fn adopt(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<Assignment>,
) -> Result {
    let outcome = app.submit(&actor, input.wish(&cluster), expected.terms().because(&input.reason)).await?;
    Ok(reply::ok(outcome.map(|made| Preview::from(made.preview))))
}

/// Ask an admin for something unowned
#[utoipa::path(post, path = "/clusters/{cluster}/claims", params(Expected), request_body = Assignment, responses((status = 202, body = Request)))]
async fn claim(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<Assignment>,
) -> Result {
    let outcome = app.submit(&actor, input.wish(&cluster), expected.terms().asking().because(&input.reason)).await?;
    Ok(reply::ok(outcome.map(|made| Preview::from(made.preview))))
}
