//! The pages of usage, idle topics and statements.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use model::month::Month;
use model::units::{rough_size, thousands};
use store::usage::Grouping;
use time::OffsetDateTime;

use super::ui::plot::{Plot, plots};
use super::{Form, Page, Reader, Result, Routes, Visitor, ui};
use crate::portal::statements::{Cost, IdleFilter, IdleTopics, Statement};
use crate::portal::usage::{Usage, UsageFilter};
use crate::portal::{App, Problems};

/// The API and the CSV file have every row.
const MAX_ROWS: usize = 500;

pub fn routes() -> Routes {
    Routes::default()
        .get("/usage", usage)
        .get("/usage/idle", idle)
        .get("/teams/{team}/statement", statement)
        .get("/teams/{team}/statement.csv", statement_csv)
}

#[derive(Template)]
#[template(path = "usage/overview.html")]
struct Overview<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    tab: String,
    plots: [Plot; 4],
    usage: Usage,
}

async fn visible_teams(Visitor { app, actor, .. }: &Visitor) -> Result<Vec<String>> {
    Ok(app.team_names(actor).await?.into_iter().filter(|team| actor.sees_team(team)).collect())
}

async fn usage(visitor: Reader) -> Result {
    let (app, form) = (&visitor.app, visitor.query());
    let [cluster, team, namespace, topic] = ["cluster", "team", "namespace", "topic"].map(|name| form.get(name).into());
    let by = form.get("by").parse().unwrap_or(Grouping::Team);
    let filter = UsageFilter { cluster, team, namespace, topic, by: Some(by), limit: Some(MAX_ROWS as i64) };
    let usage = app.usage(&visitor.actor, &filter).await?;
    let (page, teams) = (visitor.page("Usage").await?, visible_teams(&visitor).await?);
    super::render(&Overview { page, app, form, teams, tab: by.to_string(), plots: plots(&usage.days), usage })
}

#[derive(Template)]
#[template(path = "usage/idle.html")]
struct Idle<'a> {
    page: Page,
    app: &'a App,
    form: &'a Form,
    teams: Vec<String>,
    tab: &'a str,
    idle: Option<IdleTopics>,
}

async fn idle(visitor: Reader) -> Result {
    let (app, query) = (&visitor.app, visitor.query());
    let read = async {
        let mut problems = Problems::default();
        let days = query.parse("days", "Enter a whole number of days.", &mut problems);
        problems.finish()?;
        let filter = IdleFilter { cluster: query.get("cluster").into(), team: query.get("team").into(), days };
        app.idle_topics(&visitor.actor, &filter).await
    };
    let (form, idle) = match read.await {
        Ok(idle) => (query.set("days", idle.days), Some(idle)),
        Err(error) => (query.refused(error)?, None),
    };
    let (page, teams) = (visitor.page("Usage").await?, visible_teams(&visitor).await?);
    form.render(&Idle { page, app, form: &form, teams, tab: "idle", idle })
}

#[derive(Template)]
#[template(path = "usage/statement.html")]
struct StatementPage<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    months: Vec<(Month, String)>,
    statement: Statement,
}

async fn statement(Path(team): Path<String>, visitor: Reader) -> Result {
    let statement = visitor.app.statement(&visitor.actor, &team, visitor.query().get("month")).await?;
    let present = Month::of(OffsetDateTime::now_utc().date());
    let months = std::iter::successors(Some(present), |month| Some(month.previous())).take(25);
    let title = format!("Statement for {}", Month::parse(&statement.month).unwrap_or(present).name());
    super::render(&StatementPage {
        page: visitor.page(title).await?.crumb("Teams", "/teams").crumb(&team, format!("/teams/{team}")),
        app: &visitor.app,
        form: Form::default().with("month", &statement.month),
        months: months.map(|month| (month, month.name())).collect(),
        statement,
    })
}

async fn statement_csv(Path(team): Path<String>, visitor: Reader) -> Result {
    Ok(visitor.app.statement_csv(&visitor.actor, &team, visitor.query().get("month")).await?.for_spreadsheet())
}

/// Two decimals, without passing a little off as nothing.
fn figure(n: &f64) -> String {
    if (f64::MIN_POSITIVE..0.005).contains(n) { "< 0.01".into() } else { format!("{n:.2}") }
}

fn money(cost: &Option<Cost>) -> String {
    cost.as_ref().map_or("no price".into(), |cost| format!("{} {}", figure(&cost.amount), cost.currency))
}

fn total(totals: &BTreeMap<String, f64>) -> String {
    Vec::from_iter(totals.iter().map(|(currency, amount)| format!("{amount:.2} {currency}"))).join(" + ")
}
