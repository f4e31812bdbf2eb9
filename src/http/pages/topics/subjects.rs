//! A topic's tab of its schemas.

use askama::Template;
use axum::extract::Path;
use clients::registry::SchemaVersion;
use store::catalog::Topic;

use crate::http::pages::schemas::subject_path;
use crate::http::pages::{Page, Reader, Result, Routes, render, ui};
use crate::portal::Standing;
use crate::portal::schemas::{Subject, SubjectPath};

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/schemas", schemas)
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
