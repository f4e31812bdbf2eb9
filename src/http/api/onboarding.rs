//! Onboarding many teams at once.

use axum::Json;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use model::onboarding::Assignment;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::App;
use crate::portal::onboarding::Onboarding;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(suggest_owners, onboard))
        .routes(routes!(preview_onboarding))
        .routes(routes!(download_owners))
}

#[derive(Serialize, ToSchema)]
struct Suggestions {
    rows: Vec<Assignment>,
}

/// Suggest owners for what no team owns
#[utoipa::path(get, path = "/clusters/{cluster}/onboarding", responses((status = 200, body = Suggestions)))]
async fn suggest_owners(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Suggestions>> {
    Ok(Json(Suggestions { rows: app.suggest_owners(&actor, &cluster).await? }))
}

/// Download the suggested owners as a spreadsheet
#[utoipa::path(get, path = "/clusters/{cluster}/onboarding/sheet", responses((status = 200, content_type = "text/csv")))]
async fn download_owners(State(app): State<App>, Caller(actor): Caller, Path(cluster): Path<String>) -> Result {
    Ok(app.owners_sheet(&actor, &cluster).await?.into_response())
}

/// See what onboarding would do
#[utoipa::path(post, path = "/clusters/{cluster}/onboarding-preview", request_body = Onboarding, responses((status = 200, body = Preview)))]
async fn preview_onboarding(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<Onboarding>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster)).await
}

/// Admit teams, and give them namespaces, topics, Kafka users and groups
///
/// Nothing changes on the broker.
#[utoipa::path(post, path = "/clusters/{cluster}/onboarding", params(Expected), request_body = Onboarding, responses((status = 200, body = Preview)))]
async fn onboard(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<Onboarding>,
) -> Result {
    Ok(reply::ok(
        app.submit(&actor, input.wish(&cluster), expected.terms()).await?.map(|made| Preview::from(made.preview)),
    ))
}
