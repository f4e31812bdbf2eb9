//! Reading connectors, as they are recorded and as Connect last showed them.

mod observe;
mod orders;
mod promote;
mod sealing;

pub use orders::ConnectorInput;

use std::time::Duration;

use clients::connect::Connect;
use model::connector::needs::Needs;
use model::connector::{ConnectorRecord, Direction, Found, Settings};
use model::grant::Role;
use model::record::KafkaUser;
use model::typed::ClusterName;
use serde_json::Value;
use store::Db;
use store::connect::ConnectState;
use store::connectors::{self, Wanted};
use store::groups::GroupRow;
use uuid::Uuid;

use super::{Actor, App, Cluster, Error, Kind, Result};
use crate::config::ConnectConfig;

/// How long a page waits for Connect.
const GLANCE: Duration = Duration::from_secs(2);

/// One Connect cluster.
pub struct Workers {
    pub config: ConnectConfig,
    pub api: Connect,
    /// Held while it is read and that is stored, so that an older read never replaces a newer one.
    reading: tokio::sync::Mutex<()>,
}

impl Workers {
    pub(super) fn new(config: &ConnectConfig) -> anyhow::Result<Self> {
        Ok(Self { config: config.clone(), api: config.open()?, reading: Default::default() })
    }
}

impl Cluster {
    /// With no name, the only one.
    pub fn workers_named(&self, name: Option<&str>) -> Option<&Workers> {
        self.workers
            .iter()
            .find(|one| name.map_or(self.workers.len() == 1, |name| one.config.name.eq_ignore_ascii_case(name.trim())))
    }
}

/// It has a record, or Connect has it, or both.
#[derive(Debug, Clone)]
pub struct Connector {
    pub cluster: ClusterName,
    pub connect: String,
    pub name: String,
    pub direction: Direction,
    /// Empty for someone who may not see them.
    pub settings: Settings,
    pub record: Option<ConnectorRecord>,
    pub found: Option<Found>,
    pub server: ConnectState,
    /// A change to it is on its way.
    pub is_busy: bool,
}

impl Connector {
    pub fn team(&self) -> Option<&str> {
        self.record.as_ref().map(|record| record.team.as_str())
    }

    pub fn path(&self) -> String {
        model::connector::path(&self.cluster, &self.name)
    }

    pub fn state(&self) -> &str {
        match (&self.record, &self.found) {
            (Some(record), _) if record.deleting => "deleting",
            (Some(record), _) if record.applied.is_none() => "pending",
            _ if self.server.error.is_some() || self.server.read_at.is_none() => "unknown",
            (_, Some(found)) => Some(found.status.state()).filter(|state| !state.is_empty()).unwrap_or("unassigned"),
            (_, None) => {
                if self.is_busy {
                    "pending"
                } else {
                    "missing"
                }
            }
        }
    }

    pub fn has_workers_rights(&self) -> bool {
        let live = self.found.as_ref().map(|found| &found.settings);
        live.or(self.record.as_ref().map(|record| &record.settings)).is_some_and(Settings::has_workers_rights)
    }

    /// The keys that another tool has changed.
    pub fn drifted(&self) -> Vec<String> {
        let both = self.record.as_ref().zip(self.found.as_ref()).filter(|_| !self.is_busy);
        both.map(|(record, found)| record.settings.differences(&found.settings)).unwrap_or_default()
    }

    pub fn needs(&self) -> Needs {
        Needs::of(&self.name, self.direction, &self.settings)
    }

    /// A trace may quote messages, so it is for the team. What no team has agreed to show is for admins and auditors.
    fn shown_to(mut self, actor: &Actor) -> Self {
        if !actor.sees_team(self.team().unwrap_or_default()) {
            let tasks = self
                .found
                .iter_mut()
                .flat_map(|found| found.status.tasks.iter_mut().chain([&mut found.status.connector]));
            tasks.for_each(|task| task.trace = None);
            if self.record.is_none() {
                self.settings = Settings::default();
            }
        }
        self
    }
}

impl App {
    /// All of a cluster's, or those of one name. They are sorted by name, with a team's before a namesake.
    pub(super) async fn connectors_on(
        &self,
        db: &mut Db,
        cluster: &Cluster,
        name: Option<&str>,
    ) -> Result<Vec<Connector>> {
        let (on, servers) = (&cluster.name, Vec::from_iter(cluster.workers.iter().map(|one| one.config.name.as_str())));
        let records = connectors::some(db, on, name.map_or(Wanted::All, Wanted::Named)).await?;
        if records.is_empty() && servers.is_empty() {
            return Ok(Vec::new());
        }
        let (mut seen, states) =
            (store::connect::found(db, on, &servers, name).await?, store::connect::states(db, on).await?);
        let busy = store::changes::busy_connectors(db, on).await?;
        let both = |connect: &str, name: &str, direction, settings: &Settings| Connector {
            cluster: on.clone(),
            connect: connect.into(),
            name: name.into(),
            direction,
            settings: settings.clone(),
            record: None,
            found: None,
            server: states.get(connect).filter(|_| servers.contains(&connect)).cloned().unwrap_or_default(),
            is_busy: false,
        };
        let mut all = Vec::new();
        for record in records {
            let found = seen
                .extract_if(.., |one| record.sent && (&one.connect, &one.name) == (&record.connect, &record.name))
                .next();
            let own = both(&record.connect, &record.name, record.direction, &record.settings);
            all.push(Connector { is_busy: busy.contains(&record.id), record: Some(record), found, ..own });
        }
        all.extend(seen.into_iter().map(|one| Connector {
            found: Some(one.clone()),
            ..both(&one.connect, &one.name, one.direction, &one.settings)
        }));
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// On one cluster, or with an empty name on all.
    pub async fn connectors(&self, actor: &Actor, cluster: &str) -> Result<Vec<Connector>> {
        actor.require_reader()?;
        let (db, mut all) = (&mut *self.db().await?, Vec::new());
        for name in self.clusters_in(cluster)? {
            all.extend(
                self.connectors_on(db, self.cluster(&name)?, None).await?.into_iter().map(|one| one.shown_to(actor)),
            );
        }
        Ok(all)
    }

    pub async fn connector(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Connector> {
        actor.require_reader()?;
        let found =
            self.connectors_on(&mut *self.db().await?, self.cluster(cluster)?, Some(name)).await?.into_iter().next();
        found
            .map(|one| one.shown_to(actor))
            .ok_or_else(|| Error::not_found(format!("There is no connector {name} on {cluster}.")))
    }

    /// How each of a cluster's Connect clusters was when it was last asked.
    pub async fn connect_states(&self, actor: &Actor, cluster: &str) -> Result<Vec<(&Workers, ConnectState)>> {
        actor.require_reader()?;
        let cluster = self.cluster(cluster)?;
        let mut states = store::connect::states(&mut *self.db().await?, &cluster.name).await?;
        Ok(cluster.workers.iter().map(|one| (one, states.remove(&one.config.name).unwrap_or_default())).collect())
    }

    /// Whether any of these jobs is for a Connect cluster that is down.
    pub(super) async fn awaits_connect(&self, cluster: &Cluster, connectors: Vec<Uuid>) -> Result<bool> {
        if connectors.is_empty() {
            return Ok(false);
        }
        let db = &mut *self.db().await?;
        let (states, all) =
            (store::connect::states(db, &cluster.name).await?, connectors::some(db, &cluster.name, Wanted::All).await?);
        Ok(all.iter().any(|one| {
            connectors.contains(&one.id) && states.get(&one.connect).is_some_and(|state| state.error.is_some())
        }))
    }

    /// Asks Connect.
    pub async fn connector_offsets(&self, actor: &Actor, one: &Connector) -> Result<Vec<Value>> {
        one.team().map_or_else(|| actor.require_sees_all(), |team| actor.require_sees_team(team))?;
        let workers =
            self.cluster(&one.cluster)?.workers_named(Some(&one.connect)).filter(|_| one.server.error.is_none());
        let workers = workers.ok_or_else(|| Error::new(Kind::Unavailable, "Kafka Connect is down."))?;
        if one.found.is_none() {
            return Ok(Vec::new());
        }
        let late = |_| Error::new(Kind::Unavailable, "Kafka Connect doesn't answer.");
        Ok(tokio::time::timeout(GLANCE, workers.api.offsets(&one.name)).await.map_err(late)??)
    }

    /// The grants that its config implies and its user no longer has, as after a revoke or a topic's delete.
    pub async fn connector_lacks(&self, one: &Connector) -> Result<Vec<String>> {
        let Some(record) =
            one.record.as_ref().filter(|record| record.settings.is_confined() && !record.deleting && !one.is_busy)
        else {
            return Ok(Vec::new());
        };
        let db = &mut *self.db().await?;
        let own = store::users::some(db, &one.cluster, &Vec::from_iter(record.user_name.clone()), &[]).await?;
        let held = store::grants::of_users(db, &one.cluster, &Vec::from_iter(own.iter().map(|user| user.id))).await?;
        let lacking = record
            .grants(None)
            .into_iter()
            .filter(|(_, spec)| spec.topic().is_some() && !held.iter().any(|grant| grant.spec == *spec));
        Ok(lacking.map(|(_, spec)| spec.summary()).collect())
    }

    /// A sink's group, as of the last scan.
    pub async fn connector_group(&self, one: &Connector) -> Result<Option<GroupRow>> {
        let names = Vec::from_iter((one.direction == Direction::Sink).then(|| one.needs().group));
        Ok(store::groups::named(&mut *self.db().await?, &one.cluster, &names).await?.pop())
    }

    pub async fn existing_topics(&self, cluster: &str, names: &[String]) -> Result<Vec<String>> {
        let views = self.views_named(&self.cluster(cluster)?.name, names).await?;
        Ok(views.into_iter().map(|view| view.topic.name.to_string()).collect())
    }

    /// The connector whose Kafka user this is.
    pub async fn connector_of(&self, user: &KafkaUser) -> Result<Option<ConnectorRecord>> {
        Ok(connectors::one(&mut *self.db().await?, &user.cluster, Wanted::OfUsers(&[&user.name])).await?)
    }
}

/// A cluster's connectors, for telling which of them use a topic.
#[derive(Default)]
pub(super) struct Uses(Vec<(ConnectorRecord, Needs)>);

impl Uses {
    pub async fn on(db: &mut Db, cluster: &Cluster) -> Result<Self> {
        let all = if cluster.workers.is_empty() {
            Vec::new()
        } else {
            connectors::some(db, &cluster.name, Wanted::All).await?
        };
        Ok(Self(all.into_iter().map(|one| (one.needs(), one)).map(|(needs, one)| (one, needs)).collect()))
    }

    pub fn of<'a>(&'a self, role: Role, topic: &'a str) -> impl Iterator<Item = &'a ConnectorRecord> {
        self.0.iter().filter(move |(_, needs)| needs.uses(role, topic)).map(|(one, _)| one)
    }

    pub fn with_user(&self, user: &str) -> Option<&ConnectorRecord> {
        self.0.iter().map(|(one, _)| one).find(|one| one.user_name.as_deref() == Some(user))
    }
}
