//! The access report and flows, as they are or were.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;
use crate::portal::export::{Download, Export};
use crate::portal::report::{Flow, Lens, Narrowing, Report, ReportFilter, Timing, TopicAccess};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_report))
        .routes(routes!(export_report))
        .routes(routes!(get_topic_flow))
        .routes(routes!(get_team_flow))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct FlowFilter {
    cluster: String,
    /// Part of a topic's name.
    q: String,
}

/// List topics with their owners, producers and consumers
#[utoipa::path(get, path = "/report", params(ReportFilter, Timing, Narrowing), responses((status = 200, body = Report)))]
async fn get_report(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(filter): Params<ReportFilter>,
    Params(timing): Params<Timing>,
    Params(narrowing): Params<Narrowing>,
) -> Result<Json<Report>> {
    Ok(Json(app.access_report(&actor, &filter, Lens::read(&timing, &narrowing)?).await?))
}

/// Download the whole access report
///
/// One of the past begins with rows that have only a `note`.
#[utoipa::path(get, path = "/report/export", params(Export, ReportFilter, Timing, Narrowing), responses((status = 200, content((Vec<TopicAccess> = "application/json"), (String = "text/csv")))))]
async fn export_report(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(export): Params<Export>,
    Params(filter): Params<ReportFilter>,
    Params(timing): Params<Timing>,
    Params(narrowing): Params<Narrowing>,
) -> Result<Download> {
    Ok(app.export_access_report(&actor, filter, Lens::read(&timing, &narrowing)?, export.format).await?)
}

/// Get a topic's producers and consumers
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/flow", params(Timing, Narrowing), responses((status = 200, body = Flow)))]
async fn get_topic_flow(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(timing): Params<Timing>,
    Params(narrowing): Params<Narrowing>,
) -> Result<Json<Flow>> {
    Ok(Json(app.topic_flow(&actor, &cluster, &topic, Lens::read(&timing, &narrowing)?).await?))
}

/// Get the topics that a team owns or uses, with their clients
#[utoipa::path(get, path = "/teams/{team}/flow", params(FlowFilter, Timing, Narrowing), responses((status = 200, body = Flow)))]
async fn get_team_flow(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(filter): Params<FlowFilter>,
    Params(timing): Params<Timing>,
    Params(narrowing): Params<Narrowing>,
) -> Result<Json<Flow>> {
    let (team, lens) = (app.team_spelling(&team).await?, Lens::read(&timing, &narrowing)?);
    Ok(Json(app.team_flow(&actor, &team, (&filter.cluster, &filter.q), lens).await?))
}
