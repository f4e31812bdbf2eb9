//! What other tools have made or changed: adoption and drift.

use axum::Json;
use axum::extract::{Path, State};
use engine::drift::DriftRow;
use engine::request::Request;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::adoption::Selection;
use crate::portal::unowned::Unowned;
use crate::portal::{App, Mode, Preview};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_unowned))
        .routes(routes!(preview_adoption))
        .routes(routes!(adopt))
        .routes(routes!(claim))
        .routes(routes!(list_drift))
        .routes(routes!(restore_drift))
        .routes(routes!(accept_drift))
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

#[derive(Serialize, ToSchema)]
struct DriftPage {
    drift: Vec<DriftRow>,
    next_cursor: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct DriftListing {
    topic: Option<String>,
    cursor: String,
    #[serde(deserialize_with = "model::scalar::optional")]
    limit: Option<i64>,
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
    Ok(Json(app.preview_adoption(&actor, &cluster, &input.team, &input.select).await?))
}

/// Assign what exists to a team
///
/// Nothing changes on the broker.
#[utoipa::path(post, path = "/clusters/{cluster}/adoptions", request_body = Assignment, responses((status = 200, body = Preview)))]
async fn adopt(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<Assignment>,
) -> Result {
    Ok(reply::ok(app.adopt(&actor, &cluster, &input.team, &input.select, Mode::DO).await?))
}

/// Ask an admin for something unowned
#[utoipa::path(post, path = "/clusters/{cluster}/claims", request_body = Assignment, responses((status = 202, body = Request)))]
async fn claim(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<Assignment>,
) -> Result {
    Ok(reply::ok(app.adopt(&actor, &cluster, &input.team, &input.select, Mode::Ask { reason: &input.reason }).await?))
}

/// List outside changes
#[utoipa::path(get, path = "/clusters/{cluster}/drift", params(DriftListing), responses((status = 200, body = DriftPage)))]
async fn list_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<DriftListing>,
) -> Result<Json<DriftPage>> {
    let page = app.drift(&actor, &cluster, query.topic.as_deref(), &query.cursor, query.limit).await?;
    Ok(Json(DriftPage { drift: page.items, next_cursor: page.next_cursor }))
}

/// Undo an outside change
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/restore", responses((status = 204)))]
async fn restore_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
) -> Result {
    Ok(reply::no_content(app.restore_drift(&actor, &cluster, id).await?))
}

/// Keep an outside change
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/accept", responses((status = 204)))]
async fn accept_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
) -> Result {
    Ok(reply::no_content(app.accept_drift(&actor, &cluster, id).await?))
}
