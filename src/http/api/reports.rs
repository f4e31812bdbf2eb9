//! The access report, flows, and the audit log as a file.

use axum::Json;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use store::audit::{AuditFilter, AuditRow};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;
use crate::portal::export::{Download, Export};
use crate::portal::report::{Flow, ReportFilter, TopicAccess};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_report))
        .routes(routes!(export_report))
        .routes(routes!(export_audit))
        .routes(routes!(get_topic_flow))
        .routes(routes!(get_team_flow))
}

#[derive(Serialize, ToSchema)]
#[schema(as = AccessReport)]
struct Report {
    topics: Vec<TopicAccess>,
    next_cursor: Option<String>,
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
#[utoipa::path(get, path = "/report", params(ReportFilter), responses((status = 200, body = Report)))]
async fn get_report(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(filter): Params<ReportFilter>,
) -> Result<Json<Report>> {
    let page = app.access_report(&actor, &filter).await?;
    Ok(Json(Report { topics: page.items, next_cursor: page.next_cursor }))
}

/// Download the whole access report
#[utoipa::path(get, path = "/report/export", params(Export, ReportFilter), responses((status = 200, content((Vec<TopicAccess> = "application/json"), (String = "text/csv")))))]
async fn export_report(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(export): Params<Export>,
    Params(filter): Params<ReportFilter>,
) -> Result<Download> {
    Ok(app.export_access_report(&actor, filter, export.format).await?)
}

/// Download the audit log
#[utoipa::path(get, path = "/audit/export", params(Export, AuditFilter), responses((status = 200, content((Vec<AuditRow> = "application/json"), (String = "text/csv")))))]
async fn export_audit(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(export): Params<Export>,
    Params(filter): Params<AuditFilter>,
) -> Result<Download> {
    Ok(app.export_audit(&actor, filter, export.format).await?)
}

/// Get a topic's producers and consumers
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/flow", responses((status = 200, body = Flow)))]
async fn get_topic_flow(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<Flow>> {
    Ok(Json(app.topic_flow(&actor, &cluster, &topic).await?))
}

/// Get the topics that a team owns or uses, with their clients
#[utoipa::path(get, path = "/teams/{team}/flow", params(FlowFilter), responses((status = 200, body = Flow)))]
async fn get_team_flow(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(team): Path<String>,
    Params(filter): Params<FlowFilter>,
) -> Result<Json<Flow>> {
    Ok(Json(app.team_flow(&actor, &app.team_spelling(&team).await?, &filter.cluster, &filter.q).await?))
}
