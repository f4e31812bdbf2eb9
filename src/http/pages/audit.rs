//! The audit log's page.

use askama::Template;
use axum::extract::Query;
use store::audit::{AuditFilter, AuditRow};

use super::{Form, Page, Reader, Result, Routes, ui};
use crate::portal::export::Export;

pub fn routes() -> Routes {
    Routes::default().get("/audit", list).get("/audit/export", export)
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit<'a> {
    page: Page,
    form: &'a Form,
    clusters: Vec<&'a str>,
    teams: Vec<String>,
    rows: Vec<AuditRow>,
    next: Option<String>,
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, query) = (&visitor.app, &visitor.actor, visitor.query());
    let field = |name| query.get(name).to_string();
    let filter = AuditFilter {
        cluster: field("cluster"),
        team: field("team"),
        actor: field("actor"),
        action: field("action"),
        q: field("q"),
        outcome: field("outcome"),
        from: field("from"),
        to: field("to"),
        cursor: field("cursor"),
        limit: None,
    };
    let (form, rows, next) = match app.audit(actor, &filter).await {
        Ok(found) => (query, found.items, found.next_cursor),
        Err(error) => (query.refused(error)?, Vec::new(), None),
    };
    let teams = app.team_names(actor).await?.into_iter().filter(|team| actor.sees_team(team)).collect();
    let clusters = app.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
    form.render(&Audit { page: visitor.page("Audit log").await?, form: &form, clusters, teams, rows, next })
}

async fn export(visitor: Reader, Query(filter): Query<AuditFilter>, Query(Export { format }): Query<Export>) -> Result {
    Ok(visitor.app.export_audit(&visitor.actor, filter, format).await?.for_spreadsheet())
}
