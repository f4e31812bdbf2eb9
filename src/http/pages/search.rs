//! The results of a search, and the suggestions while one is typed.

use askama::Template;
use axum::response::{IntoResponse, Redirect};
use store::search::{Hit, Kind};

use super::{Page, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::App;
use crate::portal::catalogue::CatalogueEntry;
use crate::portal::groups::group_path;
use crate::portal::search::Found;
use crate::portal::services::service_path;
use model::names::user_path;

const SUGGESTIONS: usize = 8;

pub fn routes() -> Routes {
    Routes::default().get("/search", search).get("/search/suggestions", suggestions)
}

struct Results<'a> {
    app: &'a App,
    text: String,
    found: Found,
    entries: Vec<CatalogueEntry>,
}

impl<'a> Results<'a> {
    async fn load(visitor: &'a Visitor, limit: i64) -> Result<Self> {
        let (app, query) = (&visitor.app, visitor.query());
        let found = app.find(&visitor.actor, query.get("q"), query.get("cluster"), Some(limit)).await?;
        Ok(Self {
            app,
            text: query.get("q").into(),
            entries: app.entries_among(&found.hits, query.get("cluster")).await?,
            found,
        })
    }

    /// All but topics, each with what it is and its page.
    fn others(&self) -> Vec<(&Hit, &'static str, String)> {
        let place = |hit: &Hit| match hit.kind {
            Kind::Topic => None,
            Kind::Service => Some(("service", service_path(&hit.name))),
            Kind::Team => Some(("team", format!("/teams/{}", ui::encode(&hit.name)))),
            Kind::Connector => Some(("connector", model::connector::path(&hit.cluster, &hit.name))),
            Kind::User => Some(("Kafka user", user_path(&hit.cluster, &hit.name))),
            Kind::Group => Some(("consumer group", group_path(&hit.cluster, &hit.name))),
        };
        self.found.hits.iter().filter_map(|hit| place(hit).map(|(what, path)| (hit, what, path))).collect()
    }
}

#[derive(Template)]
#[template(path = "catalog/search.html")]
struct Search<'a> {
    page: Page,
    results: Results<'a>,
}

async fn search(visitor: Reader) -> Result {
    let query = visitor.query();
    if !query.has("q") {
        return Ok(Redirect::to(&query.link("/topics", &[])).into_response());
    }
    let (results, mut page) = (Results::load(&visitor, 100).await?, visitor.page("Search").await?);
    if let Some(name) = query.optional("cluster") {
        page = page.on(visitor.app.cluster(&name)?);
    }
    page.search = results.text.clone();
    render(&Search { page, results })
}

#[derive(Template)]
#[template(path = "catalog/suggestions.html")]
struct Suggestions<'a> {
    results: Results<'a>,
}

async fn suggestions(visitor: Reader) -> Result {
    render(&Suggestions { results: Results::load(&visitor, 3 * SUGGESTIONS as i64).await? })
}
