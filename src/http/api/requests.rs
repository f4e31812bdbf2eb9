//! Requests. A token approves nothing, so deciding is done in the browser.

use axum::Json;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use super::views::{self, Request, RequestView};
use crate::portal::App;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_requests)).routes(routes!(get_request)).routes(routes!(withdraw_request))
}

#[derive(Serialize, ToSchema)]
struct RequestPage {
    requests: Vec<Request>,
    next_cursor: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct RequestListing {
    /// Only those that still wait.
    open: bool,
    cursor: String,
    #[serde(deserialize_with = "model::scalar::optional")]
    limit: Option<i64>,
}

/// List the requests that the caller's team made or must approve
#[utoipa::path(get, path = "/requests", params(RequestListing), responses((status = 200, body = RequestPage)))]
async fn list_requests(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<RequestListing>,
) -> Result<Json<RequestPage>> {
    let page = app.requests(&actor, query.open, &query.cursor, query.limit).await?;
    Ok(Json(RequestPage { requests: views::all(page.items), next_cursor: page.next_cursor }))
}

/// Read a request
#[utoipa::path(get, path = "/requests/{id}", responses((status = 200, body = RequestView)))]
async fn get_request(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<RequestView>> {
    Ok(Json(app.request(&actor, id).await?.into()))
}

/// Withdraw a request
#[utoipa::path(post, path = "/requests/{id}/withdraw", responses((status = 200, body = Request)))]
async fn withdraw_request(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<Request>> {
    Ok(Json(app.withdraw(&actor, id).await?.into()))
}
