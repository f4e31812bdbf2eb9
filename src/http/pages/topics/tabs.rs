//! A topic's tabs, and those of its schemas and its history.

use askama::Template;
use axum::extract::Path;
use clients::registry::SchemaVersion;
use model::record::Status;
use store::audit::AuditRow;
use store::catalog::Topic;

use crate::http::pages::schemas::subject_path;
use crate::http::pages::{Page, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::Standing;
use crate::portal::schemas::{Subject, SubjectPath};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/schemas", schemas)
        .get("/topics/{cluster}/{topic}/history", history)
}

impl Visitor {
    /// Gives a page the tabs of a topic.
    pub async fn with_tabs(&self, mut page: Page, topic: &Topic) -> Result<Page> {
        let (cluster, base) = (self.app.cluster(&topic.cluster)?, format!("/topics/{}/{}", topic.cluster, topic.name));
        let is_usable = !matches!(topic.status, Status::Quarantined | Status::Deleting);
        let has_messages = cluster.messages.read && is_usable;
        // Whoever may not read them yet is taken to where they can ask.
        let may_read =
            has_messages && self.app.reach(&self.actor, &topic.cluster, &topic.name).await?.refusal.is_none();
        let tabs = [
            ("Schemas", "schemas", cluster.registry.is_some()),
            ("Messages", if may_read { "messages" } else { "messages/access" }, has_messages),
            ("Data flow", "flow", true),
            ("Retirement", "deprecation", topic.deprecation.is_some() && is_usable),
            ("History", "history", topic.team.is_some()),
            ("YAML", "yaml", topic.team.is_some() && is_usable),
        ];
        page.tabs = vec![("Overview", cluster.topic_path(&topic.name))];
        page.tabs.extend(
            tabs.into_iter()
                .filter(|(.., is_shown)| *is_shown)
                .map(|(label, path, _)| (label, format!("{base}/{path}"))),
        );
        Ok(page)
    }

    /// The frame of a page that is one of a topic's tabs.
    pub async fn topic_tab(&self, title: &str, topic: &Topic) -> Result<Page> {
        self.with_tabs(self.topic_page(title, topic).await?, topic).await
    }
}

#[derive(Template)]
#[template(path = "topics/schemas_tab.html")]
struct Schemas {
    page: Page,
    topic: Topic,
    /// Each with its latest version.
    subjects: Vec<(Subject, SchemaVersion)>,
}

async fn schemas(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let (topic, mut subjects) = (app.topic(actor, &cluster, &name).await?.topic, Vec::new());
    for subject in app.subjects(actor, &cluster, &name).await? {
        let path = SubjectPath { cluster: cluster.clone(), topic: name.clone(), subject: subject.subject.clone() };
        let Some(latest) = subject.versions.last().copied() else { continue };
        subjects.push((subject, app.schema_version(actor, &path, latest).await?));
    }
    render(&Schemas { page: visitor.topic_tab("Schemas", &topic).await?, topic, subjects })
}

#[derive(Template)]
#[template(path = "topics/history.html")]
struct History {
    page: Page,
    topic: Topic,
    rows: Vec<AuditRow>,
}

async fn history(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    let topic = visitor.app.topic(&visitor.actor, &cluster, &name).await?.topic;
    let rows = visitor.app.topic_history(&visitor.actor, &topic).await?;
    render(&History { page: visitor.topic_tab("History", &topic).await?, topic, rows })
}
