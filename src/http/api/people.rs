//! Teams, and the audit log.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Serialize;
use store::audit::{AuditFilter, AuditRow};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_teams)).routes(routes!(admit_team, suspend_team)).routes(routes!(list_audit))
}

#[derive(Serialize, ToSchema)]
struct TeamView {
    name: String,
    admitted: bool,
}

#[derive(Serialize, ToSchema)]
struct Teams {
    teams: Vec<TeamView>,
}

#[derive(Serialize, ToSchema)]
struct AuditPage {
    rows: Vec<AuditRow>,
    next_cursor: Option<String>,
}

/// List the teams
#[utoipa::path(get, path = "/teams", responses((status = 200, body = Teams)))]
async fn list_teams(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Teams>> {
    let teams = app.teams(&actor).await?.into_iter().map(|team| TeamView { name: team.name, admitted: team.admitted });
    Ok(Json(Teams { teams: teams.collect() }))
}

/// Admit a team
#[utoipa::path(put, path = "/teams/{team}", responses((status = 204)))]
async fn admit_team(State(app): State<App>, Caller(actor): Caller, Path(team): Path<String>) -> Result<StatusCode> {
    app.admit_team(&actor, &team).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Suspend a team
///
/// What it owns stays as it is.
#[utoipa::path(delete, path = "/teams/{team}", responses((status = 204)))]
async fn suspend_team(State(app): State<App>, Caller(actor): Caller, Path(team): Path<String>) -> Result<StatusCode> {
    app.suspend_team(&actor, &team).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the audit log, newest first
#[utoipa::path(get, path = "/audit", params(AuditFilter), responses((status = 200, body = AuditPage)))]
async fn list_audit(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<AuditFilter>,
) -> Result<Json<AuditPage>> {
    let page = app.audit(&actor, &query).await?;
    Ok(Json(AuditPage { rows: page.items, next_cursor: page.next_cursor }))
}
