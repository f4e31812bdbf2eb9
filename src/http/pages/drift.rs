//! The page of changes that other tools made, each to be restored or accepted.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use engine::drift::Drift;
use engine::drift::DriftRow;
use store::sessions::Tone;
use time::OffsetDateTime;

use super::confirm::{Confirmed, Question};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::{self, Cluster, Kind, Outcome, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/drift/{cluster}", list)
        .post("/drift/{cluster}/scan", scan)
        .post("/drift/{cluster}/{id}/restore", restore)
        .post("/drift/{cluster}/{id}/accept", accept)
}

#[derive(Template)]
#[template(path = "drift.html")]
struct List<'a> {
    page: Page,
    cluster: &'a Cluster,
    query: Form,
    scanned_at: Option<OffsetDateTime>,
    rows: Vec<DriftRow>,
    next: Option<String>,
}

async fn list(Path(name): Path<String>, visitor: Reader) -> Result {
    let (app, actor, query) = (&visitor.app, &visitor.actor, visitor.query());
    let cluster = app.cluster(&name)?;
    let found = app.drift(actor, &name, query.optional("topic").as_deref(), query.get("cursor"), None).await?;
    let scanned_at = app.cluster_state(actor, &name).await?.scanned_at;
    let page = visitor.page("Drift").await?.on(cluster);
    render(&List { page, cluster, query, scanned_at, rows: found.items, next: found.next_cursor })
}

/// What the two buttons do, where that is more than their words say.
pub fn consequences(finding: &Drift) -> &'static str {
    match finding {
        Drift::MissingTopic => "Restore makes it anew, empty. Accept forgets the topic and revokes its grants.",
        Drift::MissingAcl { .. } => "Restore puts them back. Accept drops them from their grants.",
        Drift::ForeignAcl { .. } => {
            "Restore deletes them from the broker, which stops any client that relies on them. Accept makes them a grant."
        }
        Drift::MissingPassword { .. } => "Reset it on its user's page. Accept records that it has none.",
        Drift::MissingConnector { .. } => {
            "Restore makes it again, with its offsets. Accept deletes its record and its Kafka user."
        }
        Drift::ChangedConnector { .. } => {
            "Restore sends the recorded config. Accept records Connect's, if that meets the rules."
        }
        other => other.beyond_repair().unwrap_or_default(),
    }
}

async fn scan(Path(cluster): Path<String>, Posted(visitor, form): Posted) -> Result {
    report(&visitor, &cluster, &form, visitor.app.scan(&visitor.actor, &cluster).await, "The cluster was scanned.")
        .await
}

async fn restore(Path((cluster, finding)): Path<(String, i64)>, Posted(visitor, form): Posted) -> Result {
    let words = ["Undo the outside change", "Restored: the broker is as the portal recorded it."];
    settle(&visitor, &cluster, &form, Intent::RestoreDrift { finding }, words).await
}

async fn accept(Path((cluster, finding)): Path<(String, i64)>, Posted(visitor, form): Posted) -> Result {
    let words = ["Accept the outside change", "Accepted: the portal now records what the broker has."];
    settle(&visitor, &cluster, &form, Intent::AcceptDrift { finding }, words).await
}

async fn settle(visitor: &Visitor, cluster: &str, form: &Form, intent: Intent, [title, done]: [&str; 2]) -> Result {
    let question = Question { cluster, title, back: ("Drift", &list_path(visitor, cluster, form)?) };
    match visitor.confirmed(form, question, || Wish::new(cluster, intent.clone())).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(result) => report(visitor, cluster, form, result.map(|outcome| outcome.map(drop)), done).await,
    }
}

fn list_path(visitor: &Visitor, cluster: &str, form: &Form) -> Result<String> {
    let path = format!("/drift/{}", visitor.app.cluster(cluster)?.name);
    Ok(Form::default().link(&path, &[("topic", form.get("topic"))]))
}

async fn report(
    visitor: &Visitor,
    cluster: &str,
    form: &Form,
    result: portal::Result<Outcome<()>>,
    done: &str,
) -> Result {
    let back = list_path(visitor, cluster, form)?;
    match result {
        Ok(outcome) => visitor.concluded(outcome, done, &back).await,
        Err(error) if matches!(error.kind, Kind::Forbidden | Kind::Internal) => Err(error.into()),
        Err(error) => visitor.redirect(Tone::Bad, error.message, &back).await,
    }
}
