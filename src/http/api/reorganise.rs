//! Transferring what a team has, and renaming, merging or removing it.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::App;
use crate::portal::teams::{Handover, TeamChange};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(transfer_holdings))
        .routes(routes!(preview_holdings_transfer))
        .routes(routes!(rename_team))
        .routes(routes!(preview_rename_team))
        .routes(routes!(merge_team))
        .routes(routes!(preview_merge_team))
        .routes(routes!(remove_team))
        .routes(routes!(preview_remove_team))
        .routes(routes!(forget_team_name))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TeamRenaming {
    name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TeamMerger {
    /// The team that stays.
    into: String,
}

/// See what a transfer would do
#[utoipa::path(post, path = "/teams/{team}/transfer-preview", request_body = Handover, responses((status = 200, body = Preview)))]
async fn preview_holdings_transfer(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Body(input): Body<Handover>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_transfer(&actor, &team, &input).await).await
}

/// Give some or all of what a team has to another
#[utoipa::path(post, path = "/teams/{team}/transfer", params(Expected), request_body = Handover, responses((status = 204)))]
async fn transfer_holdings(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<Handover>,
) -> Result {
    let (wish, terms) =
        (app.wish_transfer(&actor, &team, &input).await, expected.terms().asking().because(&input.reason));
    Ok(reply::no_content(app.submit_jointly(&actor, wish, terms).await?.whole()?))
}

/// See what renaming a team would do
#[utoipa::path(post, path = "/teams/{team}/rename-preview", request_body = TeamRenaming, responses((status = 200, body = Preview)))]
async fn preview_rename_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Body(input): Body<TeamRenaming>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_team_change(&actor, &team, TeamChange::Rename { name: &input.name }).await?.into()))
}

/// Rename a team
#[utoipa::path(post, path = "/teams/{team}/rename", params(Expected), request_body = TeamRenaming, responses((status = 204)))]
async fn rename_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<TeamRenaming>,
) -> Result<StatusCode> {
    app.change_team(&actor, &team, TeamChange::Rename { name: &input.name }, expected.expect.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See what merging a team would do
#[utoipa::path(post, path = "/teams/{team}/merge-preview", request_body = TeamMerger, responses((status = 200, body = Preview)))]
async fn preview_merge_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Body(input): Body<TeamMerger>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_team_change(&actor, &team, TeamChange::Merge { into: &input.into }).await?.into()))
}

/// Merge a team into another
#[utoipa::path(post, path = "/teams/{team}/merge", params(Expected), request_body = TeamMerger, responses((status = 204)))]
async fn merge_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<TeamMerger>,
) -> Result<StatusCode> {
    app.change_team(&actor, &team, TeamChange::Merge { into: &input.into }, expected.expect.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See what removing a team would do
#[utoipa::path(post, path = "/teams/{team}/remove-preview", responses((status = 200, body = Preview)))]
async fn preview_remove_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_team_change(&actor, &team, TeamChange::Remove).await?.into()))
}

/// Remove a team that has nothing on any cluster
#[utoipa::path(post, path = "/teams/{team}/remove", params(Expected), responses((status = 204)))]
async fn remove_team(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(expected): Params<Expected>,
) -> Result<StatusCode> {
    app.change_team(&actor, &team, TeamChange::Remove, expected.expect.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Let a team's former name no longer mean it
#[utoipa::path(delete, path = "/teams/{team}/former-names/{name}", responses((status = 204)))]
async fn forget_team_name(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((team, name)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.forget_team_name(&actor, &team, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
