//! The audit log: a page of it, a file, and a feed to follow.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use store::audit::{AuditFilter, AuditRow};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Caller, Params};
use super::problem::Result;
use crate::portal::App;
use crate::portal::audit_chain::{AuditFeed, Following};
use crate::portal::export::{Download, Export};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_audit)).routes(routes!(export_audit)).routes(routes!(follow_audit))
}

#[derive(Serialize, ToSchema)]
struct AuditPage {
    rows: Vec<AuditRow>,
    next_cursor: Option<String>,
}

/// Read the audit log, newest first
#[utoipa::path(get, path = "/audit", params(AuditFilter), responses((status = 200, body = AuditPage)))]
async fn list_audit(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<AuditFilter>,
) -> Result<Json<AuditPage>> {
    let page = app.audit(&actor, &query).await?;
    Ok(Json(AuditPage { rows: page.items, next_cursor: page.next_cursor }))
}

/// Download the audit log
#[utoipa::path(get, path = "/audit/export", params(Export, AuditFilter), responses((status = 200, content((Vec<AuditRow> = "application/json"), (String = "text/csv")))))]
async fn export_audit(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(export): Params<Export>,
    Params(filter): Params<AuditFilter>,
) -> Result<Download> {
    Ok(app.export_audit(&actor, filter, export.format).await?)
}

/// Follow the audit log, oldest first, with no row skipped
#[utoipa::path(get, path = "/audit/feed", params(Following), responses((status = 200, body = AuditFeed)))]
async fn follow_audit(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(following): Params<Following>,
) -> Result<Json<AuditFeed>> {
    Ok(Json(app.audit_feed(&actor, &following).await?))
}
