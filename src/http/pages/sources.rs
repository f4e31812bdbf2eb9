//! Showing a topic or a team as YAML, to move it to git.

use askama::Template;
use axum::extract::Path;
use formats::native;
use model::declaration::Declaration;
use model::typed::ClusterName;

use super::{Page, Reader, Result, Routes, render, ui};
use crate::portal::Error;

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/yaml", topic_yaml).get("/teams/{team}/yaml", team_yaml)
}

#[derive(Template)]
#[template(path = "sources/yaml.html")]
struct Yaml<'a> {
    page: Page,
    cluster: &'a str,
    /// With a team, every cluster is offered.
    team: Option<&'a str>,
    clusters: Vec<ClusterName>,
    /// `None` if there is nothing to declare.
    text: Option<String>,
}

impl Yaml<'_> {
    fn command(&self) -> String {
        format!(
            "topicdesk plan -f kafka.yaml --cluster {}",
            if self.cluster.is_empty() { "NAME" } else { self.cluster }
        )
    }
}

fn text(cluster: &str, declaration: &Declaration) -> Option<String> {
    (!declaration.is_empty()).then(|| native::write_for(cluster, declaration))
}

async fn topic_yaml(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let topic = app.topic(actor, &cluster, &name).await?.topic;
    let text = text(&cluster, &app.export(actor, &cluster, None, Some(&name)).await?);
    let text = text.ok_or_else(|| Error::not_found("Only a topic that a team owns and uses can be shown as YAML."))?;
    let page = visitor.topic_tab("As YAML", &topic).await?;
    render(&Yaml { page, cluster: &cluster, team: None, clusters: Vec::new(), text: Some(text) })
}

async fn team_yaml(visitor: Reader, Path(team): Path<String>) -> Result {
    let (app, clusters) = (&visitor.app, visitor.app.cluster_names());
    let (query, mut page) = (visitor.query(), visitor.page("As YAML").await?);
    let text = match query.optional("cluster") {
        Some(cluster) => {
            page = page.on(app.cluster(&cluster)?);
            text(&cluster, &app.export(&visitor.actor, &cluster, Some(&team), None).await?)
        }
        None => app.export_folded(&visitor.actor, &team).await?,
    };
    let page = page.crumb(&team, format!("/teams/{team}"));
    render(&Yaml { page, cluster: query.get("cluster"), team: Some(&team), clusters, text })
}
