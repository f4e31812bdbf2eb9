//! The access report, and the flow maps of a topic and a team.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;

use super::ui::flow_map::{FlowMap, shorten};
use super::users::user_path;
use super::{Form, Page, Reader, Result, Routes, render, ui};
use crate::portal::App;
use crate::portal::export::Export;
use crate::portal::report::{Flow, ReportFilter, TopicAccess};

pub fn routes() -> Routes {
    Routes::default()
        .get("/report", report)
        .get("/report/export", export)
        .get("/topics/{cluster}/{topic}/flow", topic_flow)
        .get("/teams/{team}/flow", team_flow)
}

#[derive(Template)]
#[template(path = "report/list.html")]
struct Report<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    rows: Vec<TopicAccess>,
    next: Option<String>,
}

async fn report(visitor: Reader, Query(filter): Query<ReportFilter>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let found = app.access_report(actor, &filter).await?;
    let teams = app.team_names(actor).await?;
    let page = visitor.page("Access report").await?;
    render(&Report { page, app, form: visitor.query(), teams, rows: found.items, next: found.next_cursor })
}

async fn export(
    visitor: Reader,
    Query(filter): Query<ReportFilter>,
    Query(Export { format }): Query<Export>,
) -> Result {
    Ok(visitor.app.export_access_report(&visitor.actor, filter, format).await?.into_response())
}

#[derive(Template)]
#[template(path = "report/flow.html")]
struct FlowPage<'a> {
    page: Page,
    app: &'a App,
    /// A team's map has filters.
    form: Option<Form>,
    maps: Vec<(&'a str, FlowMap)>,
    rows: &'a [TopicAccess],
    truncated: bool,
}

async fn topic_flow(Path((cluster, topic)): Path<(String, String)>, visitor: Reader) -> Result {
    let flow = visitor.app.topic_flow(&visitor.actor, &cluster, &topic).await?;
    let page =
        visitor.topic_tab("Data flow", &visitor.app.topic(&visitor.actor, &cluster, &topic).await?.topic).await?;
    show(&visitor.app, page, None, &flow, flow.topics[0].owner.as_deref())
}

async fn team_flow(Path(team): Path<String>, visitor: Reader) -> Result {
    let form = visitor.query();
    let flow = visitor.app.team_flow(&visitor.actor, &team, form.get("cluster"), form.get("q")).await?;
    let page = visitor.page("Data flow").await?.crumb("Teams", "/teams").crumb(&team, format!("/teams/{team}"));
    show(&visitor.app, page, Some(form), &flow, Some(&team))
}

fn show(app: &App, page: Page, form: Option<Form>, flow: &Flow, team: Option<&str>) -> Result {
    let maps = flow.topics.chunk_by(|a, b| a.cluster == b.cluster).map(|topics| {
        let cluster = topics[0].cluster.as_str();
        (cluster, FlowMap::new(topics, team, |topic| app.topic_path(cluster, topic), |user| user_path(cluster, user)))
    });
    render(&FlowPage { page, app, form, maps: maps.collect(), rows: &flow.topics, truncated: flow.truncated })
}

/// One row of each cluster whose ACLs are not known as they are now.
fn unsure(rows: &[TopicAccess]) -> Vec<&TopicAccess> {
    let firsts = rows.chunk_by(|a, b| a.cluster == b.cluster).map(|of_cluster| &of_cluster[0]);
    firsts.filter(|row| row.cluster_down || row.as_of.is_none()).collect()
}
