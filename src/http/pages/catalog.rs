//! The catalogue of topics, and a cluster's page.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use engine::Intent;
use model::health::{BrokerLoad, Disk};
use store::clusters::ClusterState;
use store::sessions::Tone;
use time::OffsetDateTime;

use super::confirm::{Confirmed, Question};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::attention::FULL;
use crate::portal::catalogue::{Browsing, CatalogueEntry};
use crate::portal::topics::Listing;
use crate::portal::{App, Cluster, Error, Outcome, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics", topics)
        .get("/clusters/{group}/{cluster}", cluster)
        .post("/scan/{cluster}", scan)
        .post("/replace/{cluster}", replace)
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

#[derive(Template)]
#[template(path = "catalog/cluster.html")]
struct ClusterPage<'a> {
    page: Page,
    cluster: &'a Cluster,
    state: ClusterState,
    drift: i64,
    table: Table<'a>,
    listing: Listing,
}

impl ClusterPage<'_> {
    fn logs(&self) -> i64 {
        self.state.disks.values().map(|disk| disk.logs).sum()
    }

    fn disk(&self, broker: &BrokerLoad) -> Option<&Disk> {
        self.state.disks.get(&broker.id)
    }

    fn is_ailing(&self) -> bool {
        !self.state.health.troubles().is_empty() || self.state.disks.values().any(|disk| disk.fullness() >= Some(FULL))
    }
}

async fn cluster(visitor: Reader, Path((group, name)): Path<(String, String)>) -> Result {
    let (app, actor, listing) = (&visitor.app, &visitor.actor, listing(&visitor.query()));
    let cluster = cluster_in(app, &group, &name)?;
    render(&ClusterPage {
        state: app.cluster_state(actor, &name).await?,
        drift: app.drift_count(actor, &name).await?,
        table: Table::load(&visitor, visitor.query().set("cluster", &name)).await?,
        page: visitor.page(&name).await?.on(cluster),
        cluster,
        listing,
    })
}

async fn scan(Path(name): Path<String>, Posted(visitor, _): Posted) -> Result {
    let (outcome, path) = (visitor.app.scan(&visitor.actor, &name).await?, visitor.app.cluster(&name)?.path());
    match outcome {
        Outcome::Done(()) => visitor.done("The list is up to date.", &path).await,
        _ => visitor.redirect(Tone::Warn, "The cluster didn't answer in time, so this is the last scan.", &path).await,
    }
}

async fn replace(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let path = visitor.app.cluster(&name)?.path();
    let question = Question { cluster: &name, title: "Confirm the replacement", back: ("Topics", &path) };
    let wish = || Wish::new(&name, Intent::ConfirmReplacement { id: form.get("id").into() });
    match visitor.confirmed(&form, question, wish).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(ended) => {
            let done = format!("{name} is now the cluster that answers. Rebuild it to make what it lacks.");
            visitor.concluded(ended?, done, &path).await
        }
    }
}
