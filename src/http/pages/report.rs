//! The access report.

use askama::Template;
use axum::extract::Query;

use super::topics::CLASSIFICATIONS;
use super::{Form, Page, Reader, Result, Routes, ui};
use crate::portal::App;
use crate::portal::export::Export;
use crate::portal::report::{Lens, Narrowing, ReportFilter, Timing, TopicAccess};

pub fn routes() -> Routes {
    Routes::default().get("/report", report).get("/report/export", export)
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
    pub(super) fn lens(self) -> Result<(Self, Option<Lens>)> {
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
        .for_spreadsheet())
}
