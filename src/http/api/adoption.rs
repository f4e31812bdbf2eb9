//! What other tools have made or changed: adoption and drift.

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, Selection, Unowned};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, DriftRow, Request};
use super::{Routes, reply};
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_unowned))
        .routes(routes!(preview_adoption))
        .routes(routes!(adopt))
        .routes(routes!(claim))
        .routes(routes!(list_drift))
        .routes(routes!(restore_drift))
        .routes(routes!(preview_drift_restore))
        .routes(routes!(accept_drift))
        .routes(routes!(preview_drift_accept))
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
