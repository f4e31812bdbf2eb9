//! The catalogue, search, and what needs attention.

use axum::Json;
use axum::extract::State;
use model::about::About;
use model::record::Status;
use serde::{Deserialize, Serialize};
use store::entries::Brief;
use store::search::Hit;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Caller, Params};
use super::problem::Result;
use super::{Routes, views};
use crate::portal::App;
use crate::portal::attention::Attention;
use crate::portal::catalogue::{Browsing, CatalogueEntry};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_entries)).routes(routes!(search)).routes(routes!(get_attention))
}

/// A team's topic in all its environments.
#[derive(Serialize, ToSchema)]
struct Entry {
    /// Without a suffix.
    name: String,
    team: Option<String>,
    topics: Vec<EntryTopic>,
}

#[derive(Serialize, ToSchema)]
struct EntryTopic {
    environment: String,
    cluster: String,
    name: String,
    status: Status,
    deprecated: bool,
    description: String,
    #[serde(flatten)]
    about: About,
    /// Messages an hour, between the last two scans.
    traffic: i64,
    /// Of all its groups together.
    lag: i64,
}

#[derive(Serialize, ToSchema)]
struct EntryPage {
    entries: Vec<Entry>,
    next_cursor: Option<String>,
}

impl From<CatalogueEntry> for Entry {
    fn from(CatalogueEntry { name, topics }: CatalogueEntry) -> Self {
        let topic =
            |(environment, Brief { cluster, name, status, deprecated, description, about, traffic, lag, .. })| {
                EntryTopic {
                    environment,
                    cluster: cluster.into(),
                    name,
                    status,
                    deprecated,
                    description,
                    about,
                    traffic,
                    lag,
                }
            };
        Self { name, team: views::maybe(topics[0].1.team.clone()), topics: topics.into_iter().map(topic).collect() }
    }
}

/// List topics, with one entry for all of a topic's environments
#[utoipa::path(get, path = "/catalogue", params(Browsing), responses((status = 200, body = EntryPage)))]
async fn list_entries(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<Browsing>,
) -> Result<Json<EntryPage>> {
    let page = app.catalogue(&actor, &query).await?;
    Ok(Json(EntryPage { entries: views::all(page.items), next_cursor: page.next_cursor }))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Words {
    /// Words, in any order.
    q: String,
    cluster: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    limit: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct SearchResult {
    /// `topic`, `service`, `connector`, `group`, `user` or `team`.
    kind: String,
    name: String,
    /// Null for a service or a team.
    cluster: Option<String>,
    team: Option<String>,
    description: String,
}

#[derive(Serialize, ToSchema)]
struct SearchResults {
    /// The best first.
    results: Vec<SearchResult>,
    truncated: bool,
}

/// Search names, descriptions, labels and schemas
#[utoipa::path(get, path = "/search", params(Words), responses((status = 200, body = SearchResults)))]
async fn search(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<Words>,
) -> Result<Json<SearchResults>> {
    let found = app.find(&actor, &query.q, &query.cluster, query.limit).await?;
    let result = |Hit { kind, name, cluster, team, description }| SearchResult {
        kind: kind.to_string(),
        name,
        cluster: Some(cluster).filter(|name| !name.is_empty()),
        team,
        description,
    };
    Ok(Json(SearchResults { results: found.hits.into_iter().map(result).collect(), truncated: found.truncated }))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct PerKind {
    /// Of each kind, from 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    limit: Option<i64>,
}

/// List what needs the caller's attention
#[utoipa::path(get, path = "/attention", params(PerKind), responses((status = 200, body = Attention)))]
async fn get_attention(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<PerKind>,
) -> Result<Json<Attention>> {
    Ok(Json(app.attention(&actor, query.limit, &[]).await?))
}
