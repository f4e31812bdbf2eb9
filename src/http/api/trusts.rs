//! The CI projects that admins have trusted for teams.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use super::extract::{Body, Caller};
use super::problem::Result;
use super::views::{self, Trust};
use crate::portal::App;
use crate::portal::pipelines::NewTrust;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_trusts, create_trust)).routes(routes!(remove_trust))
}

#[derive(Serialize, ToSchema)]
struct Trusts {
    trusts: Vec<Trust>,
}

/// List the trusted CI projects
#[utoipa::path(get, path = "/trusts", responses((status = 200, body = Trusts)))]
async fn list_trusts(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Trusts>> {
    Ok(Json(Trusts { trusts: views::all(app.trusts(&actor).await?) }))
}

/// Trust a CI project for a team
#[utoipa::path(post, path = "/trusts", request_body = NewTrust, responses((status = 201, body = Trust)))]
async fn create_trust(State(app): State<App>, Caller(actor): Caller, Body(input): Body<NewTrust>) -> Result {
    Ok((StatusCode::CREATED, Json(Trust::from(app.create_trust(&actor, &input).await?))).into_response())
}

/// Stop trusting a CI project
///
/// Its jobs' tokens stop working at once.
#[utoipa::path(delete, path = "/trusts/{id}", responses((status = 204)))]
async fn remove_trust(State(app): State<App>, Caller(actor): Caller, Path(id): Path<Uuid>) -> Result<StatusCode> {
    app.remove_trust(&actor, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
