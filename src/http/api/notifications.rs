//! Where notifications go.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use secrecy::ExposeSecret;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use super::extract::{Body, Caller};
use super::problem::Result;
use super::views::{self, Target};
use crate::portal::App;
use crate::portal::notifications::NewTarget;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_targets, add_target)).routes(routes!(remove_target)).routes(routes!(test_target))
}

#[derive(Serialize, ToSchema)]
struct Targets {
    targets: Vec<Target>,
}

#[derive(Serialize, ToSchema)]
struct AddedTarget {
    #[serde(flatten)]
    target: Target,
    /// A webhook's. It is never shown again.
    signing_secret: Option<String>,
}

/// List notification targets, with their last results
#[utoipa::path(get, path = "/notification-targets", responses((status = 200, body = Targets)))]
async fn list_targets(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Targets>> {
    Ok(Json(Targets { targets: views::all(app.notification_targets(&actor).await?) }))
}

/// Add a webhook or an e-mail address
#[utoipa::path(post, path = "/notification-targets", request_body = NewTarget, responses((status = 201, body = AddedTarget)))]
async fn add_target(
    State(app): State<App>,
    Caller(actor): Caller,
    Body(mut input): Body<NewTarget>,
) -> Result<(StatusCode, Json<AddedTarget>)> {
    if let Some(team) = &mut input.team {
        *team = app.team_spelling(team).await?;
    }
    let (target, secret) = app.add_notification_target(&actor, input).await?;
    Ok((
        StatusCode::CREATED,
        Json(AddedTarget { target: target.into(), signing_secret: secret.map(|secret| secret.expose_secret().into()) }),
    ))
}

/// Remove a target, with what still waits for it
#[utoipa::path(delete, path = "/notification-targets/{id}", responses((status = 204)))]
async fn remove_target(State(app): State<App>, Caller(actor): Caller, Path(id): Path<Uuid>) -> Result<StatusCode> {
    app.remove_notification_target(&actor, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test, whose failure is the target's `error`
#[utoipa::path(post, path = "/notification-targets/{id}/test", responses((status = 200, body = Target)))]
async fn test_target(State(app): State<App>, Caller(actor): Caller, Path(id): Path<Uuid>) -> Result<Json<Target>> {
    Ok(Json(app.test_notification_target(&actor, id).await?.into()))
}
