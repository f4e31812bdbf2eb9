//! Namespaces, and teams' limits.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use model::quota::Limits;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::namespaces::{Allowance, Namespace};
use crate::portal::{App, Outcome};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_namespaces, create_namespace))
        .routes(routes!(delete_namespace))
        .routes(routes!(list_limits))
        .routes(routes!(set_limits, reset_limits))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewNamespace {
    prefix: String,
    team: String,
}

#[derive(Serialize, ToSchema)]
struct Namespaces {
    namespaces: Vec<Namespace>,
}

#[derive(Serialize, ToSchema)]
struct Allowances {
    teams: Vec<Allowance>,
}

/// List a cluster's namespaces
#[utoipa::path(get, path = "/clusters/{cluster}/namespaces", responses((status = 200, body = Namespaces)))]
async fn list_namespaces(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Namespaces>> {
    Ok(Json(Namespaces { namespaces: app.namespaces(&actor, &cluster).await? }))
}

/// Reserve a prefix for a team
#[utoipa::path(post, path = "/clusters/{cluster}/namespaces", request_body = NewNamespace, responses((status = 201, body = Namespace)))]
async fn create_namespace(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewNamespace>,
) -> Result {
    Ok(reply::created(Outcome::Done(app.create_namespace(&actor, &cluster, &input.prefix, &input.team).await?)))
}

/// Release a prefix
#[utoipa::path(delete, path = "/clusters/{cluster}/namespaces/{prefix}", responses((status = 204)))]
async fn delete_namespace(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, prefix)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.delete_namespace(&actor, &cluster, &prefix).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List teams' limits, and what they use
#[utoipa::path(get, path = "/clusters/{cluster}/limits", responses((status = 200, body = Allowances)))]
async fn list_limits(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Allowances>> {
    Ok(Json(Allowances { teams: app.allowances(&actor, &cluster).await? }))
}

/// Replace a team's limits
#[utoipa::path(put, path = "/clusters/{cluster}/limits/{team}", request_body = Limits, responses((status = 204)))]
async fn set_limits(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, team)): Path<(String, String)>,
    Body(input): Body<Limits>,
) -> Result<StatusCode> {
    app.set_limits(&actor, &cluster, &team, Some(input)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Return a team to the cluster's default limits
#[utoipa::path(delete, path = "/clusters/{cluster}/limits/{team}", responses((status = 204)))]
async fn reset_limits(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, team)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.set_limits(&actor, &cluster, &team, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
