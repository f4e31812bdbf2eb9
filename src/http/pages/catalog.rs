//! Lists of topics: my teams', a search's, and a cluster's.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use engine::Intent;
use model::configs::{self, CLEANUP, RETENTION};
use model::record::Status;
use model::units::rough_size;
use store::catalog::Topic;
use store::clusters::ClusterState;
use store::sessions::Tone;
use store::setbacks::Setback;

use super::confirm::{Confirmed, Question};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::Wish;
use crate::portal::topics::Listing;
use crate::portal::{App, Cluster, Error, Outcome};

const SUGGESTIONS: i64 = 8;
const SETBACKS: usize = 10;

pub fn routes() -> Routes {
    Routes::default()
        .get("/", home)
        .get("/search", search)
        .get("/search/suggestions", suggestions)
        .get("/clusters/{group}/{cluster}", cluster)
        .post("/scan/{cluster}", scan)
        .post("/replace/{cluster}", replace)
        .post("/setbacks/dismiss", dismiss)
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
        brief: true,
    }
}

pub fn cluster_in<'a>(app: &'a App, group: &str, name: &str) -> Result<&'a Cluster> {
    let cluster = app.cluster(name).ok().filter(|cluster| cluster.group == group);
    Ok(cluster.ok_or_else(|| Error::not_found(format!("The group {group} has no cluster named {name}.")))?)
}

#[derive(Template)]
#[template(path = "catalog/table.html")]
struct Table<'a> {
    app: &'a App,
    query: Form,
    topics: Vec<Topic>,
    next: Option<String>,
    one_cluster: bool,
}
impl HtmlSafe for Table<'_> {}

impl<'a> Table<'a> {
    async fn load(visitor: &'a Visitor, cluster: Option<&str>, listing: &Listing) -> Result<Self> {
        let (app, query) = (&visitor.app, visitor.query());
        let found = app.topics(&visitor.actor, cluster, listing).await?;
        Ok(Self { app, query, topics: found.items, next: found.next_cursor, one_cluster: cluster.is_some() })
    }

    fn retention(&self, topic: &Topic) -> Option<String> {
        match topic.spec.configs.get(CLEANUP) {
            Some(policy) if configs::same(CLEANUP, policy, "compact") => Some("compacted".into()),
            Some(policy) if policy.is_empty() => Some("forever".into()),
            _ => topic.spec.configs.get(RETENTION).map(|ms| configs::show(RETENTION, ms)),
        }
    }
}

#[derive(Template)]
#[template(path = "catalog/home.html")]
struct Home<'a> {
    page: Page,
    table: Table<'a>,

    /// One more than are shown, if there are more.
    setbacks: Vec<Setback>,
}

async fn home(visitor: Reader) -> Result {
    let listing = Listing { mine: !visitor.actor.teams.is_empty(), ..listing(&visitor.query()) };
    render(&Home {
        table: Table::load(&visitor, None, &listing).await?,
        setbacks: visitor.app.setbacks(&visitor.actor, SETBACKS as i64 + 1).await?,
        page: visitor.page(if listing.mine { "Your teams' topics" } else { "All topics" }).await?,
    })
}

#[derive(Template)]
#[template(path = "catalog/search.html")]
struct Search<'a> {
    page: Page,
    table: Table<'a>,
    listing: Listing,
}

async fn search(visitor: Reader) -> Result {
    let query = visitor.query();
    let (cluster, listing) = (query.optional("cluster"), listing(&query));
    let table = Table::load(&visitor, cluster.as_deref(), &listing).await?;
    let mut page = visitor.page("Search").await?;
    if let Some(name) = &cluster {
        page = page.on(visitor.app.cluster(name)?);
    }
    page.search = listing.q.clone();
    render(&Search { page, table, listing })
}

#[derive(Template)]
#[template(path = "catalog/suggestions.html")]
struct Suggestions<'a> {
    table: Table<'a>,
}

async fn suggestions(visitor: Reader) -> Result {
    let query = visitor.query();
    let listing = Listing { limit: Some(SUGGESTIONS), ..listing(&query) };
    render(&Suggestions { table: Table::load(&visitor, query.optional("cluster").as_deref(), &listing).await? })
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

async fn cluster(visitor: Reader, Path((group, name)): Path<(String, String)>) -> Result {
    let (app, actor, listing) = (&visitor.app, &visitor.actor, listing(&visitor.query()));
    let cluster = cluster_in(app, &group, &name)?;
    render(&ClusterPage {
        state: app.cluster_state(actor, &name).await?,
        drift: app.drift_count(actor, &name).await?,
        table: Table::load(&visitor, Some(&name), &listing).await?,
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

async fn dismiss(Posted(visitor, form): Posted) -> Result {
    visitor.app.dismiss_setbacks(&visitor.actor, form.get("newest").parse().unwrap_or(0)).await?;
    visitor.done("Dismissed. The audit log keeps them.", "/").await
}
