//! A topic's tab of its latest changes.

use askama::Template;
use axum::extract::Path;
use store::audit::AuditRow;
use store::catalog::Topic;

use crate::http::pages::{Page, Reader, Result, Routes, render, ui};

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/history", history)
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
