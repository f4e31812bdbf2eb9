//! Requests. A token approves nothing, so deciding is done in the browser.

use axum::Json;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use store::comments::Comment;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, Request, RequestView};
use super::{Routes, reply};
use crate::portal::grants::AccessRequest;
use crate::portal::{App, Outcome};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_requests))
        .routes(routes!(get_request))
        .routes(routes!(withdraw_request))
        .routes(routes!(add_comment))
        .routes(routes!(ask_for_access))
        .routes(routes!(preview_access))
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

/// Withdraw a request, with the rest of its bundle
#[utoipa::path(post, path = "/requests/{id}/withdraw", responses((status = 200, body = Request)))]
async fn withdraw_request(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<Request>> {
    Ok(Json(app.withdraw(&actor, id).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewComment {
    text: String,
}

/// Comment on a request
#[utoipa::path(post, path = "/requests/{id}/comments", request_body = NewComment, responses((status = 201, body = Comment)))]
async fn add_comment(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<i64>,
    Body(input): Body<NewComment>,
) -> Result {
    Ok(reply::created(Outcome::Done(app.comment(&actor, id, &input.text).await?)))
}

/// See what access in several environments would do
#[utoipa::path(post, path = "/access-requests-preview", request_body = AccessRequest, responses((status = 200, body = Preview)))]
async fn preview_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Body(input): Body<AccessRequest>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_access(&input)).await
}

/// Ask for access to a topic in several environments
///
/// Its owners decide once. A caller who needs nobody's approval gets the access, and 204.
#[utoipa::path(post, path = "/access-requests", params(Expected), request_body = AccessRequest, responses((status = 202, body = Request)))]
async fn ask_for_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(expected): Params<Expected>,
    Body(input): Body<AccessRequest>,
) -> Result {
    let terms = expected.terms().asking().because(&input.reason);
    Ok(reply::no_content(app.submit_jointly(&actor, app.wish_access(&input), terms).await?.whole()?))
}
