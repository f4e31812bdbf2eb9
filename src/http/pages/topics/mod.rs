//! A topic's page. Each thing that can be done to a topic has a module of its own.

pub mod about;
mod create;
mod delete;
mod edit;
mod history;
mod promote;
mod retirement;
mod settings;
mod subjects;
mod tabs;

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use engine::drift::DriftRow;
use model::about::Classification;
use model::configs::{self, CLEANUP, MIN_ISR, RETENTION, SIZE_LIMIT, THROTTLES};
use model::grant::Role;
use model::record::{Grant, GrantStatus, Status};
use model::units::{rough_size, thousands};
use store::catalog::Topic;
use store::clusters::ClusterState;
use strum::VariantNames;

use super::catalog::cluster_in;
use super::schemas::subject_path;
use super::{Page, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::catalogue::CatalogueEntry;
use crate::portal::schemas::Subject;
use crate::portal::topics::TopicView;
use crate::portal::{App, Cluster, Standing};

pub const CLASSIFICATIONS: &[&str] = Classification::VARIANTS;

pub fn routes() -> Routes {
    let page = Routes::default().get("/clusters/{group}/{cluster}/{topic}", show);
    [
        subjects::routes(),
        history::routes(),
        create::routes(),
        edit::routes(),
        promote::routes(),
        delete::routes(),
        retirement::routes(),
    ]
    .into_iter()
    .fold(page, Routes::merge)
}

impl Visitor {
    /// The frame of a page that belongs to one topic.
    pub async fn topic_page(&self, title: impl Into<String>, topic: &Topic) -> Result<Page> {
        let cluster = self.app.cluster(&topic.cluster)?;
        let name = format!("{}{}", topic.name, if topic.deprecation.is_some() { " (deprecated)" } else { "" });
        Ok(self.page(title).await?.on(cluster).crumb(name, cluster.topic_path(&topic.name)))
    }
}

struct ConfigRow {
    key: String,
    value: String,
    source: Source,
}

#[derive(PartialEq)]
enum Source {
    Default,
    Override,
    /// On the broker, but not in the portal's record.
    Outside,
}

#[derive(Template)]
#[template(path = "topics/show.html")]
struct Show<'a> {
    page: Page,
    cluster: &'a Cluster,
    state: ClusterState,
    topic: Topic,
    grants: Vec<Grant>,
    drift: Vec<DriftRow>,
    /// It with its other environments.
    entry: CatalogueEntry,
    app: &'a App,
    /// Its team's contact and channel.
    reach: [String; 2],
    /// `None` where the cluster has no registry.
    subjects: Option<crate::portal::Result<Vec<Subject>>>,
    can_promote: bool,
    /// What the paths of the topic's actions start with.
    base: String,
}

impl Show<'_> {
    fn may(&self, standing: Standing) -> bool {
        self.topic.team.is_some() && self.page.actor.may(standing, self.topic.team.as_deref())
    }

    fn is_usable(&self) -> bool {
        matches!(self.topic.status, Status::Pending | Status::Active | Status::Changing)
    }

    fn takes_clients(&self) -> bool {
        self.is_usable() && self.topic.deprecation.is_none()
    }

    fn is_under_way(&self) -> bool {
        matches!(self.topic.status, Status::Pending | Status::Changing | Status::Deleting)
    }

    fn holders(&self, role: &Role) -> Vec<&Grant> {
        self.grants.iter().filter(|grant| grant.makes(*role, &self.topic.name)).collect()
    }

    /// Grants that neither read nor write, such as a DENY.
    fn other_grants(&self) -> Vec<&Grant> {
        let listed = |grant: &Grant| [Role::Producer, Role::Consumer].iter().any(|r| grant.makes(*r, &self.topic.name));
        self.grants.iter().filter(|grant| !listed(grant)).collect()
    }

    /// The overrides with the settings that everyone asks about, or all the rest.
    fn configs(&self, foremost: bool) -> Vec<ConfigRow> {
        let (own, defaults) = (&self.topic.spec.configs, &self.state.facts.defaults);
        let live = self.topic.live.as_ref().filter(|_| self.topic.drifted).map(|live| &live.overrides);
        let keys: BTreeSet<&String> =
            own.keys().chain(defaults.keys()).chain(live.iter().flat_map(|l| l.keys())).collect();
        let rows = keys.into_iter().filter(|key| !THROTTLES.contains(&key.as_str())).filter_map(|key| {
            let (value, source) = match (own.get(key), live.and_then(|live| live.get(key))) {
                (Some(value), _) => (value, Source::Override),
                (None, Some(value)) => (value, Source::Outside),
                (None, None) => (defaults.get(key)?, Source::Default),
            };
            Some(ConfigRow { key: key.clone(), value: configs::show(key, value), source })
        });
        let common = [RETENTION, SIZE_LIMIT, CLEANUP, MIN_ISR];
        rows.filter(|row| (row.source != Source::Default || common.contains(&row.key.as_str())) == foremost).collect()
    }

    fn ailing_partitions(&self) -> usize {
        self.topic.partitions().iter().filter(|p| p.leader.is_none() || p.in_sync.len() < p.replicas.len()).count()
    }
}

async fn show(visitor: Reader, Path((group, cluster, name)): Path<(String, String, String)>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let cluster = cluster_in(app, &group, &cluster)?;
    let TopicView { topic, grants, drift } = app.topic(actor, &cluster.name, &name).await?;
    render(&Show {
        state: app.cluster_state(actor, &cluster.name).await?,
        entry: app.entry(actor, &cluster.name, &name).await?,
        reach: app.team_reach(actor, topic.team.as_deref().unwrap_or_default()).await?.into(),
        page: visitor.with_tabs(visitor.page(&name).await?.on(cluster), &topic).await?,
        app,
        subjects: if cluster.registry.is_some() { Some(app.subjects(actor, &cluster.name, &name).await) } else { None },
        can_promote: !app.stages_after(cluster, &name).is_empty(),
        base: format!("/topics/{}/{name}", cluster.name),
        cluster,
        topic,
        grants,
        drift,
    })
}
