//! Moving between the browser and git: showing things as YAML, and releasing them from their files.

use askama::Template;
use axum::extract::Path;
use engine::{Intent, Managed};
use formats::native;
use model::declaration::Declaration;
use model::typed::{ClusterName, GrantId};

use super::users::user_path;
use super::{Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::{Error, Terms, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/yaml", topic_yaml)
        .get("/teams/{team}/yaml", team_yaml)
        .post("/topics/{cluster}/{topic}/release", release_topic)
        .post("/users/{cluster}/{user}/release", release_user)
        .post("/grants/{cluster}/{id}/release", release_grant)
        .post("/connectors/{cluster}/{connector}/release", release_connector)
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

async fn release(visitor: &Visitor, cluster: &str, what: Managed, name: &str, back: &str) -> Result {
    visitor.app.submit(&visitor.actor, Wish::new(cluster, Intent::Release { what }), Terms::default()).await?;
    visitor
        .done(format!("{name} is released. Remove it from the files, or their next apply takes it back."), back)
        .await
}

async fn release_topic(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::Topic(name.clone()), &name, &visitor.app.topic_path(&cluster, &name)).await
}

async fn release_user(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::User(name.clone()), &name, &user_path(&cluster, &name)).await
}

async fn release_grant(Path((cluster, id)): Path<(String, GrantId)>, Posted(visitor, form): Posted) -> Result {
    release(&visitor, &cluster, Managed::Grant(id), "The grant", form.get("back")).await
}

async fn release_connector(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::Connector(name.clone()), &name, &model::connector::path(&cluster, &name)).await
}
