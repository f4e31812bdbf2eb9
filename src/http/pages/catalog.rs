//! The catalogue of topics.

use askama::Template;
use askama::filters::HtmlSafe;
use time::OffsetDateTime;

use super::{Form, Page, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::catalogue::{Browsing, CatalogueEntry};
use crate::portal::topics::Listing;
use crate::portal::{App, Cluster, Error};

pub fn routes() -> Routes {
    Routes::default().get("/topics", topics)
}

/// The search that a query string asks for.
pub fn listing(query: &Form) -> Listing {
    Listing {
        q: query.get("q").into(),
        team: query.get("team").into(),
        mine: query.get("show") == "mine",
        unowned: query.get("show") == "unowned",
        cursor: query.get("cursor").into(),
        limit: None,
    }
}

pub fn cluster_in<'a>(app: &'a App, group: &str, name: &str) -> Result<&'a Cluster> {
    let cluster = app.cluster(name).ok().filter(|cluster| cluster.group == group);
    Ok(cluster.ok_or_else(|| Error::not_found(format!("The group {group} has no cluster named {name}.")))?)
}

#[derive(Template)]
#[template(path = "catalog/table.html")]
pub struct Table<'a> {
    pub app: &'a App,
    query: Form,
    pub entries: Vec<CatalogueEntry>,
    next: Option<String>,
    /// The oldest of the scans that the figures are from.
    as_of: Option<OffsetDateTime>,
}
impl HtmlSafe for Table<'_> {}

impl<'a> Table<'a> {
    /// With the filters that a query string has.
    pub async fn load(visitor: &'a Visitor, query: Form) -> Result<Self> {
        let [q, cluster, team, classification, label, sort, cursor] =
            ["q", "cluster", "team", "classification", "label", "sort", "cursor"]
                .map(|name| query.get(name).to_string());
        let (app, Listing { mine, unowned, .. }) = (&visitor.app, listing(&query));
        let browsing = Browsing { q, cluster, team, mine, unowned, classification, label, sort, cursor, limit: None };
        let (found, as_of) =
            (app.catalogue(&visitor.actor, &browsing).await?, app.measured_at(&browsing.cluster).await?);
        Ok(Self { app, query: visitor.query(), entries: found.items, next: found.next_cursor, as_of })
    }
}

#[derive(Template)]
#[template(path = "catalog/topics.html")]
struct Topics<'a> {
    page: Page,
    table: Table<'a>,
    form: Form,
    teams: Vec<String>,
}

async fn topics(visitor: Reader) -> Result {
    let (table, teams) = (Table::load(&visitor, visitor.query()).await?, visitor.app.team_names(&visitor.actor).await?);
    render(&Topics { page: visitor.page("Topics").await?, table, form: visitor.query(), teams })
}
