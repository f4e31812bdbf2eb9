//! Listing, admitting and suspending teams.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Body, Caller};
use super::problem::Result;
use crate::portal::App;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_teams)).routes(routes!(admit_team, edit_team, suspend_team))
}

#[derive(Serialize, ToSchema)]
struct TeamView {
    name: String,
    admitted: bool,
    contact: String,
    channel: String,
    /// Sign-in groups and files that use one still mean this team.
    former_names: Vec<String>,
}

impl From<store::teams::Team> for TeamView {
    fn from(store::teams::Team { name, admitted, contact, channel, former_names, .. }: store::teams::Team) -> Self {
        Self { name, admitted, contact, channel, former_names }
    }
}

/// What is left out stays.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TeamEdit {
    contact: Option<String>,
    channel: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Teams {
    teams: Vec<TeamView>,
}

/// List the teams
#[utoipa::path(get, path = "/teams", responses((status = 200, body = Teams)))]
async fn list_teams(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Teams>> {
    let teams = app.teams(&actor).await?.into_iter().map(TeamView::from);
    Ok(Json(Teams { teams: teams.collect() }))
}

/// Admit a team
#[utoipa::path(put, path = "/teams/{team}", responses((status = 204)))]
async fn admit_team(State(app): State<App>, Caller(actor): Caller, Path(team): Path<String>) -> Result<StatusCode> {
    app.admit_team(&actor, &team).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Set a team's contact and channel
#[utoipa::path(patch, path = "/teams/{team}", request_body = TeamEdit, responses((status = 200, body = TeamView)))]
async fn edit_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Body(edit): Body<TeamEdit>,
) -> Result<Json<TeamView>> {
    let team = app.team_spelling(&team).await?;
    Ok(Json(app.set_reach(&actor, &team, edit.contact.as_deref(), edit.channel.as_deref()).await?.into()))
}

/// Suspend a team
///
/// What it owns stays as it is.
#[utoipa::path(delete, path = "/teams/{team}", responses((status = 204)))]
async fn suspend_team(State(app): State<App>, Caller(actor): Caller, Path(team): Path<String>) -> Result<StatusCode> {
    app.suspend_team(&actor, &team).await?;
    Ok(StatusCode::NO_CONTENT)
}
