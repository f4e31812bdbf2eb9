//! The access report, and the flow maps of a topic and a team.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;

use super::topics::CLASSIFICATIONS;
use super::ui::flow_map::{FlowMap, shorten};
use super::users::user_path;
use super::{Form, Page, Reader, Result, Routes, ui};
use crate::portal::App;
use crate::portal::export::Export;
use crate::portal::report::{Access, Flow, Lens, Narrowing, ReportFilter, Timing, TopicAccess};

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
    form: &'a Form,
    notes: Vec<String>,
    teams: Vec<String>,
    rows: Vec<TopicAccess>,
    next: Option<String>,
}

impl Form {
    pub fn timing(&self) -> Timing {
        Timing { at: self.get("at").into(), from: self.get("from").into(), to: self.get("to").into() }
    }

    /// One that can't be read leaves its error in the form.
    fn lens(self) -> Result<(Self, Option<Lens>)> {
        match Lens::read(
            &self.timing(),
            &Narrowing { classification: self.get("classification").into(), role: self.get("role").into() },
        ) {
            Ok(lens) => Ok((self, Some(lens))),
            Err(error) => Ok((self.refused(error)?, None)),
        }
    }
}

async fn report(visitor: Reader, Query(filter): Query<ReportFilter>) -> Result {
    let (app, actor, (form, lens)) = (&visitor.app, &visitor.actor, visitor.query().lens()?);
    let found = match lens {
        Some(lens) => app.access_report(actor, &filter, lens).await?,
        None => Default::default(),
    };
    let (teams, page) = (app.team_names(actor).await?, visitor.page("Access report").await?);
    form.render(&Report {
        page,
        app,
        form: &form,
        teams,
        rows: found.topics,
        next: found.next_cursor,
        notes: found.notes,
    })
}

async fn export(
    visitor: Reader,
    Query(filter): Query<ReportFilter>,
    Query(timing): Query<Timing>,
    Query(narrowing): Query<Narrowing>,
    Query(Export { format }): Query<Export>,
) -> Result {
    Ok(visitor
        .app
        .export_access_report(&visitor.actor, filter, Lens::read(&timing, &narrowing)?, format)
        .await?
        .into_response())
}

#[derive(Template)]
#[template(path = "report/flow.html")]
struct FlowPage<'a> {
    page: Page,
    app: &'a App,
    form: &'a Form,
    is_of_team: bool,
    notes: &'a [String],
    maps: Vec<(&'a str, FlowMap)>,
    rows: &'a [TopicAccess],
    truncated: bool,
}

async fn topic_flow(Path((cluster, topic)): Path<(String, String)>, visitor: Reader) -> Result {
    let (app, actor, (form, lens)) = (&visitor.app, &visitor.actor, visitor.query().lens()?);
    let flow = app.topic_flow(actor, &cluster, &topic, lens.unwrap_or_default()).await?;
    // One that has been deleted still has a past.
    let page = match app.topic(actor, &cluster, &topic).await {
        Ok(view) => visitor.topic_tab("Data flow", &view.topic).await?,
        Err(_) if !flow.topics.is_empty() => {
            visitor.page(format!("Data flow of {topic}")).await?.on(app.cluster(&cluster)?)
        }
        Err(error) => return Err(error.into()),
    };
    show(app, page, &form, &flow, None)
}

async fn team_flow(Path(team): Path<String>, visitor: Reader) -> Result {
    let (form, lens) = visitor.query().lens()?;
    let flow = visitor
        .app
        .team_flow(&visitor.actor, &team, (form.get("cluster"), form.get("q")), lens.unwrap_or_default())
        .await?;
    let page = visitor.page("Data flow").await?.crumb("Teams", "/teams").crumb(&team, format!("/teams/{team}"));
    show(&visitor.app, page, &form, &flow, Some(&team))
}

fn show(app: &App, page: Page, form: &Form, flow: &Flow, team: Option<&str>) -> Result {
    let (is_of_team, rows) = (team.is_some(), if form.error().is_some() { &[] } else { &flow.topics[..] });
    let team = team.or_else(|| rows.last()?.owner.as_deref());
    let maps = rows.chunk_by(|a, b| a.cluster == b.cluster).map(|topics| {
        let cluster = topics[0].cluster.as_str();
        (cluster, FlowMap::new(topics, team, |topic| app.topic_path(cluster, topic), |user| user_path(cluster, user)))
    });
    form.render(&FlowPage {
        page,
        app,
        form,
        is_of_team,
        maps: maps.collect(),
        rows,
        truncated: flow.truncated,
        notes: &flow.notes,
    })
}

/// One row of each cluster whose ACLs are not known as they are now.
fn unsure(rows: &[TopicAccess]) -> Vec<&TopicAccess> {
    let firsts = rows.chunk_by(|a, b| a.cluster == b.cluster).map(|of_cluster| &of_cluster[0]);
    firsts.filter(|row| row.cluster_down || row.as_of.is_none()).collect()
}

/// The query that asks why a principal had its way in, at the same time.
fn question(form: &Form, access: &Access) -> String {
    Form::default().link(
        "",
        &[("principal", &access.principal), ("at", form.get("at")), ("from", form.get("from")), ("to", form.get("to"))],
    )
}
