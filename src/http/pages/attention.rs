//! The home page, which leads with what to act on, and the whole list of that.

use std::borrow::Borrow;

use askama::Template;
use store::setbacks::Setback;

use super::catalog::Table;
use super::{Page, Posted, Reader, Result, Routes, render, ui};
use crate::portal::App;
use crate::portal::attention::{Attention, MatterKind};

/// Of each kind, on the home page.
const FEW: i64 = 3;
const SETBACKS: usize = 10;

pub fn routes() -> Routes {
    Routes::default().get("/", home).get("/attention", all).post("/setbacks/dismiss", dismiss)
}

fn tone(kind: impl Borrow<MatterKind>) -> &'static str {
    match kind.borrow() {
        MatterKind::Cluster | MatterKind::Group | MatterKind::Connector | MatterKind::Refused => "bad",
        MatterKind::Request | MatterKind::Review => "info",
        MatterKind::Drift | MatterKind::Retiring | MatterKind::Password | MatterKind::Expiring | MatterKind::Policy => {
            "warn"
        }
        MatterKind::Unowned | MatterKind::Idle => "plain",
    }
}

#[derive(Template)]
#[template(path = "attention/home.html")]
struct Home<'a> {
    page: Page,
    app: &'a App,
    attention: Attention,
    /// One more than are shown, if there are more.
    setbacks: Vec<Setback>,
    table: Table<'a>,
}

async fn home(visitor: Reader) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let setbacks = app.setbacks(actor, SETBACKS as i64 + 1).await?;
    let query = if actor.teams.is_empty() { visitor.query() } else { visitor.query().set("show", "mine") };
    let (table, attention) = (Table::load(&visitor, query).await?, app.attention(actor, Some(FEW), &setbacks).await?);
    render(&Home { page: visitor.page("Home").await?, app, attention, setbacks, table })
}

#[derive(Template)]
#[template(path = "attention/all.html")]
struct All<'a> {
    page: Page,
    app: &'a App,
    attention: Attention,
}

async fn all(visitor: Reader) -> Result {
    let (app, attention) = (&visitor.app, visitor.app.attention(&visitor.actor, None, &[]).await?);
    render(&All { page: visitor.page("Needs attention").await?.crumb("Home", "/"), app, attention })
}

async fn dismiss(Posted(visitor, form): Posted) -> Result {
    visitor.app.dismiss_setbacks(&visitor.actor, form.get("newest").parse().unwrap_or(0)).await?;
    visitor.done("Dismissed. The audit log keeps them.", "/").await
}
