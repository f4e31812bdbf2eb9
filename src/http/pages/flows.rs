//! The flow maps of a topic and a team.

use askama::Template;
use axum::extract::Path;
use model::names::user_path;

use super::topics::CLASSIFICATIONS;
use super::ui::flow_map::{FlowMap, shorten};
use super::{Form, Page, Reader, Result, Routes, ui};
use crate::portal::App;
use crate::portal::report::{Flow, TopicAccess};

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/flow", topic_flow).get("/teams/{team}/flow", team_flow)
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
