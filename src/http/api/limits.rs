//! Teams' limits.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use model::limits::{Limits, TypedLimits};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::namespaces::Allowance;
use crate::portal::{App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_limits)).routes(routes!(set_limits, reset_limits))
}

#[derive(Serialize, ToSchema)]
struct Allowances {
    teams: Vec<Allowance>,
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
    Body(TypedLimits(input)): Body<TypedLimits>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::SetLimits { team: team.into(), limits: Some(input) });
    Ok(reply::no_content(app.submit(&actor, wish, Terms::default()).await?))
}

/// Return a team to the cluster's default limits
#[utoipa::path(delete, path = "/clusters/{cluster}/limits/{team}", responses((status = 204)))]
async fn reset_limits(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, team)): Path<(String, String)>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::SetLimits { team: team.into(), limits: None });
    Ok(reply::no_content(app.submit(&actor, wish, Terms::default()).await?))
}
