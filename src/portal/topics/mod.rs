//! Finding and reading topics, and the wishes that take more than a route's own input.

pub(super) mod carry;
mod create;
mod impact;
mod promote;

use engine::drift::DriftRow;
use model::record::Grant;
use model::typed::ClusterName;
use serde::Deserialize;
use store::audit::{self, AuditFilter, AuditRow, Window};
use store::catalog::{self, Search, Topic};
use store::{Page, drift, grants};
use utoipa::IntoParams;

use super::{Actor, App, Error, Result};

pub use create::NewTopic;

pub use super::stages::Stage;
pub use impact::Impact;
pub use promote::Carried;

/// A topic with all that bears on it.
#[derive(Debug, Clone)]
pub struct TopicView {
    pub topic: Topic,
    /// By name, by prefix and by wildcard.
    pub grants: Vec<Grant>,
    pub drift: Vec<DriftRow>,
}

/// A search for topics or Kafka users. An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// A literal part of the name, in any case.
    pub q: String,
    pub team: String,
    /// Only those of the caller's teams.
    pub mine: bool,
    /// Only topics that no team owns.
    pub unowned: bool,
    pub cursor: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

impl App {
    pub(super) fn search(&self, actor: &Actor, cluster: Option<&str>, listing: &Listing) -> Result<Search> {
        actor.require_reader()?;
        let clusters = match cluster {
            Some(name) => vec![self.cluster(name)?.name.clone()],
            None => self.clusters.iter().map(|cluster| cluster.name.clone()).collect(),
        };
        let teams = if listing.team.is_empty() {
            listing.mine.then(|| actor.team_names())
        } else {
            Some(vec![listing.team.as_str().into()])
        };
        let (q, cursor) = (listing.q.trim().to_string(), listing.cursor.clone());
        Ok(Search {
            clusters,
            q,
            teams,
            unowned_only: listing.unowned,

            cursor,
            limit: super::paging::page_size(listing.limit)?,
        })
    }

    /// On one cluster, or on all.
    pub async fn topics(&self, actor: &Actor, cluster: Option<&str>, listing: &Listing) -> Result<Page<Topic>> {
        let search = self.search(actor, cluster, listing)?;
        Ok(catalog::search(&mut *self.db().await?, &search).await?)
    }

    /// Adds grants and drift to topics that the caller has been allowed to read.
    pub async fn topic_views(&self, topics: Vec<Topic>) -> Result<Vec<TopicView>> {
        let db = &mut *self.db().await?;
        let mut views: Vec<TopicView> =
            topics.into_iter().map(|topic| TopicView { topic, grants: Vec::new(), drift: Vec::new() }).collect();
        for cluster in self.clusters.iter() {
            let here: Vec<&mut TopicView> =
                views.iter_mut().filter(|view| view.topic.cluster == cluster.name).collect();
            if here.is_empty() {
                continue;
            }
            let mut grants = grants::touching(
                db,
                &cluster.name,
                &here.iter().map(|view| view.topic.name.clone()).collect::<Vec<_>>(),
            )
            .await?;
            super::grants::note_obstacles(db, &cluster.name, &mut grants).await?;
            let drift =
                drift::of_topics(db, &cluster.name, &here.iter().filter_map(|view| view.topic.id).collect::<Vec<_>>())
                    .await?;
            for view in here {
                view.grants = grants.iter().filter(|grant| grant.touches(&view.topic.name)).cloned().collect();
                view.drift = drift.iter().filter(|row| row.topic_id == view.topic.id).cloned().collect();
            }
        }
        Ok(views)
    }

    /// In the order of `names`.
    pub(super) async fn views_named(&self, cluster: &ClusterName, names: &[String]) -> Result<Vec<TopicView>> {
        let mut topics = catalog::named(&mut *self.db().await?, cluster, names).await?;
        let order: std::collections::BTreeMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        topics.sort_by_key(|topic| order.get(topic.name.as_str()).copied());
        self.topic_views(topics).await
    }

    /// The topics that a change has made or edited.
    pub async fn made_topics(&self, made: super::Made) -> Result<Vec<TopicView>> {
        self.views_named(&made.cluster, &made.topics).await
    }

    pub async fn made_topic(&self, actor: &Actor, made: super::Made) -> Result<TopicView> {
        self.topic(actor, &made.cluster, made.topics.first().map_or("", String::as_str)).await
    }

    pub async fn topic(&self, actor: &Actor, cluster: &str, name: &str) -> Result<TopicView> {
        actor.require_reader()?;
        let found = self.views_named(&self.cluster(cluster)?.name, &[name.replace('\0', "")]).await?.pop();
        if let Some(view) = found.filter(|view| view.topic.name == name) {
            return Ok(view);
        }
        let refused =
            store::setbacks::of_creation(&mut *self.db().await?, &cluster.into(), &name.replace('\0', "")).await?;
        let refused = refused.filter(|setback| setback.team.as_deref().is_some_and(|team| actor.sees_team(team)));
        let why = refused
            .map_or(String::new(), |setback| format!(" It was asked for, and could not be created: {}", setback.why));
        Err(Error::not_found(format!("There is no topic {name} on {cluster}.{why}")))
    }

    /// The latest changes to this very topic. Refusals show only to those who see its team's affairs.
    pub async fn topic_history(&self, actor: &Actor, topic: &Topic) -> Result<Vec<AuditRow>> {
        actor.require_reader()?;
        let (Some(id), Some(team)) = (topic.id, &topic.team) else { return Ok(Vec::new()) };
        let filter = AuditFilter {
            outcome: if actor.sees_team(team) { String::new() } else { "done".into() },
            ..AuditFilter::default()
        };
        Ok(audit::list(&mut *self.db().await?, &filter, &Window { topic_id: Some(id), limit: 20, ..Window::default() })
            .await?
            .items)
    }
}
