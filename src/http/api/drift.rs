//! Changes that other tools have made, each to be restored or accepted.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, DriftRow};
use super::{Routes, reply};
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_drift))
        .routes(routes!(restore_drift))
        .routes(routes!(preview_drift_restore))
        .routes(routes!(accept_drift))
        .routes(routes!(preview_drift_accept))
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

/// List outside changes
#[utoipa::path(get, path = "/clusters/{cluster}/drift", params(DriftListing), responses((status = 200, body = DriftPage)))]
async fn list_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<DriftListing>,
) -> Result<Json<DriftPage>> {
    let page = app.drift(&actor, &cluster, query.topic.as_deref(), &query.cursor, query.limit).await?;
    Ok(Json(DriftPage { drift: views::all(page.items), next_cursor: page.next_cursor }))
}

/// See what undoing an outside change would do
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/restore-preview", responses((status = 200, body = Preview)))]
async fn preview_drift_restore(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::RestoreDrift { finding: id })).await
}

/// Undo an outside change
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/restore", params(Expected), responses((status = 204)))]
async fn restore_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::RestoreDrift { finding: id }), expected.terms()).await?,
    ))
}

/// See what keeping an outside change would do
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/accept-preview", responses((status = 200, body = Preview)))]
async fn preview_drift_accept(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::AcceptDrift { finding: id })).await
}

/// Keep an outside change
#[utoipa::path(post, path = "/clusters/{cluster}/drift/{id}/accept", params(Expected), responses((status = 204)))]
async fn accept_drift(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, i64)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::AcceptDrift { finding: id }), expected.terms()).await?,
    ))
}
