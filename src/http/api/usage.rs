//! Usage, idle topics and statements.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;
use crate::portal::export::Download;
use crate::portal::statements::{IdleFilter, IdleTopics, Statement};
use crate::portal::usage::{Usage, UsageFilter};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_usage))
        .routes(routes!(list_idle_topics))
        .routes(routes!(get_statement))
        .routes(routes!(export_statement))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Period {
    /// Such as `2026-01`. The default is the present month.
    month: String,
}

/// Get usage by team, namespace or topic
#[utoipa::path(get, path = "/usage", params(UsageFilter), responses((status = 200, body = Usage)))]
async fn get_usage(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(filter): Params<UsageFilter>,
) -> Result<Json<Usage>> {
    Ok(Json(app.usage(&actor, &filter).await?))
}

/// List idle topics, with what they cost
#[utoipa::path(get, path = "/usage/idle", params(IdleFilter), responses((status = 200, body = IdleTopics)))]
async fn list_idle_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(filter): Params<IdleFilter>,
) -> Result<Json<IdleTopics>> {
    Ok(Json(app.idle_topics(&actor, &filter).await?))
}

/// Get a team's statement for a month
#[utoipa::path(get, path = "/teams/{team}/statement", params(Period), responses((status = 200, body = Statement)))]
async fn get_statement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(period): Params<Period>,
) -> Result<Json<Statement>> {
    Ok(Json(app.statement(&actor, &app.team_spelling(&team).await?, &period.month).await?))
}

/// Download a team's statement as CSV
#[utoipa::path(get, path = "/teams/{team}/statement.csv", params(Period), responses((status = 200, body = String, content_type = "text/csv")))]
async fn export_statement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(period): Params<Period>,
) -> Result<Download> {
    Ok(app.statement_csv(&actor, &app.team_spelling(&team).await?, &period.month).await?)
}
