//! Kafka Connect's connectors: what the portal records of one, and what Connect says of it.

pub mod confinement;
pub mod needs;
pub mod secrets;
pub mod template;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use self::secrets::{MASK, Secret};
use crate::audit::Entry;
use crate::declaration::ConnectorConfig;
use crate::record::ManagedBy;
use crate::typed::TeamName;

pub const CLASS: &str = "connector.class";
/// Each client that Connect makes for a connector signs in as the worker, unless the config overrides that.
pub const CLIENTS: [&str; 3] = ["producer.override.", "consumer.override.", "admin.override."];
pub const JAAS: &str = "sasl.jaas.config";

crate::word_enum! { Direction { Source, Sink } }

crate::word_enum! {
    /// A paused connector keeps its tasks, and a stopped one has none.
    RunState { Running, Paused, Stopped }
}

/// What admins allow on one Connect cluster.
#[derive(Debug, Clone, Default)]
pub struct ConnectRules {
    pub name: String,
    pub classes: Vec<String>,
    /// With any converter or other class that Kafka doesn't ship.
    pub transforms: Vec<String>,
    pub hosts: Vec<String>,
    /// Such as `file:/secrets/{team}/`.
    pub secret_paths: Vec<String>,
    /// The workers' `group.id`, if their sources use transactions.
    pub exactly_once_group: Option<String>,
    /// How a connector's own user reaches the brokers.
    pub protocol: String,
}

/// A config that holds no secret in the clear.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// As its team gave it, with [`MASK`] for each secret.
    pub config: ConnectorConfig,
    /// A masked key that is not here has a value that is not known.
    pub secrets: BTreeMap<String, Secret>,
    /// What the portal sends along, such as the connector's own login. Its password is masked.
    pub added: ConnectorConfig,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConnectorRecord {
    pub id: Uuid,
    pub name: String,
    pub team: TeamName,
    /// The Connect cluster.
    pub connect: String,
    pub direction: Direction,
    pub settings: Settings,
    pub state: RunState,
    /// Its Kafka user. An adopted one has none until it is edited.
    pub user_name: Option<String>,
    pub deleting: bool,
    /// Raised with each change of its settings.
    pub version: i64,
    pub source: Option<ManagedBy>,
    /// Connect was seen to lack the name, so a connector that has it now is this one. The worker sets this and the rest.
    pub sent: bool,
    /// What Connect last took. `None` until it has first been made.
    pub applied: Option<Settings>,
    /// Why a change is still on its way.
    pub problem: Option<String>,
}

/// A connector as Connect has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub connect: String,
    pub name: String,
    pub direction: Direction,
    pub settings: Settings,
    pub status: ConnectorStatus,
    /// Set from a failure until it has run well for a while.
    pub trouble: Option<Trouble>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectorStatus {
    pub connector: Task,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Task {
    pub id: i32,
    /// Connect's word in lower case, such as `running`, `failed` or `unassigned`.
    pub state: String,
    pub worker_id: String,
    /// The stack trace of a failure, with every secret masked.
    pub trace: Option<String>,
}

/// Its times are in seconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub restarts: u32,
    /// When it is restarted next, or if it runs, when the trouble counts as over.
    pub due: i64,
}

/// One setting of a plugin, as Connect describes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setting {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub required: bool,
    pub default_value: Option<String>,
    pub importance: String,
    pub documentation: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plugin {
    /// `None` for one that is no connector.
    pub direction: Option<Direction>,
    pub settings: Vec<Setting>,
}

/// The name of a connector's Kafka user, which is also Connect's name for a sink's group.
pub fn user_of(connector: &str) -> String {
    format!("connect-{connector}")
}

pub fn path(cluster: &str, connector: &str) -> String {
    format!("/connectors/{cluster}/{}", crate::text::encode(connector))
}

pub fn login(user: &str, password: &str) -> String {
    format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"{user}\" password=\"{password}\";"
    )
}

/// A value as Connect reads it. An empty one counts as none.
pub fn value<'a>(config: &'a ConnectorConfig, key: &str) -> Option<&'a str> {
    config.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}

pub fn items<'a>(config: &'a ConnectorConfig, key: &str) -> Vec<&'a str> {
    value(config, key)
        .into_iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect()
}

impl Settings {
    pub fn class(&self) -> &str {
        value(&self.config, CLASS).unwrap_or_default()
    }

    pub fn is_debezium(&self) -> bool {
        self.class().starts_with("io.debezium.")
    }

    /// All that Connect is sent, still masked.
    pub fn whole(&self) -> ConnectorConfig {
        self.config.clone().into_iter().chain(self.added.clone()).collect()
    }

    /// The keys of the secrets that a plan has no value for.
    pub fn blanks(&self) -> impl Iterator<Item = &String> {
        self.secrets.iter().filter(|(_, secret)| secret.sealed.is_empty()).map(|(key, _)| key)
    }

    pub fn is_confined(&self) -> bool {
        self.added.keys().any(|key| key.ends_with(JAAS))
    }

    pub fn has_workers_rights(&self) -> bool {
        !self.is_confined() && !CLIENTS.iter().all(|client| self.config.contains_key(&format!("{client}{JAAS}")))
    }

    /// The keys in which another differs. A value that either side doesn't know is no difference.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (ours, theirs) = (self.whole(), other.whole());
        let differs = |key: &&String| {
            let marks = [self, other].map(|side| side.secrets.get(*key).map(|secret| &secret.mark));
            match (ours.get(*key), theirs.get(*key)) {
                (Some(a), Some(b)) if (a == MASK && marks[0].is_none()) || (b == MASK && marks[1].is_none()) => false,
                (a, b) => a != b || marks[0] != marks[1],
            }
        };
        BTreeSet::from_iter(ours.keys().chain(theirs.keys())).into_iter().filter(differs).cloned().collect()
    }

    /// The database and the slot that Debezium's offsets belong to.
    pub fn place(&self) -> Option<((&str, String), Option<&str>)> {
        self.slot().map(|slot| (slot, value(&self.config, "database.dbname")))
    }

    /// The replication slot that Debezium keeps in Postgres, with that server's address.
    pub fn slot(&self) -> Option<(&str, String)> {
        let get = |key, default| value(&self.config, key).unwrap_or(default);
        let server = format!("{}:{}", get("database.hostname", "").to_lowercase(), get("database.port", "5432"));
        (self.class() == template::POSTGRES).then(|| (get("slot.name", "debezium"), server))
    }
}

impl ConnectorRecord {
    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.name).team(self.team.as_str())
    }
}

impl ConnectorStatus {
    /// The connector if it has failed, or else the first such task.
    pub fn failure(&self) -> Option<&Task> {
        [&self.connector].into_iter().chain(&self.tasks).find(|one| one.state == "failed")
    }

    /// Connect calls a connector running whatever its tasks do.
    pub fn state(&self) -> &str {
        &self.failure().unwrap_or(&self.connector).state
    }
}

impl Task {
    /// The line of its trace that names the first cause.
    pub fn cause(&self) -> Option<&str> {
        let trace = self.trace.as_deref()?;
        trace.lines().rev().find_map(|line| line.strip_prefix("Caused by: ")).or(trace.lines().next())
    }
}
