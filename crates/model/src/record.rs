//! What the portal records about a cluster's topics, Kafka users, grants and names.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::acl::{Operation, Permission, Resource, Rule};
use crate::audit::Entry;
use crate::configs::Configs;
use crate::error::{Error, Result};
use crate::grant::{GrantSpec, Role};
use crate::ownership::Name;
use crate::quota::Quota;
use crate::topic::{Delta, TopicSpec};

/// The files that manage something. It is changed there, and nowhere else, until it is released.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ManagedBy {
    pub id: Uuid,
    pub name: String,
    pub link: Option<String>,
    /// Absent for an admin's files.
    pub team: Option<String>,
}

crate::word_enum! {
    Status {
        /// Asked for, and not yet on the broker.
        Pending,
        Active,
        /// Active, with an edit on its way to Kafka. Never stored.
        Changing,
        Quarantined,
        Deleting,
        /// On the broker, with no record. Never stored.
        Unowned,
    }
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct TopicRecord {
    pub id: Uuid,
    pub name: String,
    pub team: String,
    pub status: Status,
    pub description: String,
    pub organisation: Option<String>,
    pub partitions: i32,
    pub replication_factor: i32,
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    pub configs: Configs,
    pub kafka_id: Option<String>,
    #[serde(skip)]
    pub purge_at: Option<OffsetDateTime>,
    pub by_application: bool,
    pub version: i64,
    #[cfg_attr(feature = "sqlx", sqlx(json(nullable)))]
    #[serde(skip)]
    pub source: Option<ManagedBy>,
    /// Edits that Kafka has yet to accept, oldest first.
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    #[serde(skip)]
    pub edits: Vec<Delta>,
}

impl TopicRecord {
    pub fn new(name: &str, team: &str, status: Status, spec: TopicSpec) -> Self {
        Self {
            id: Uuid::now_v7(),
            name: name.into(),
            team: team.into(),
            status,
            description: String::new(),
            organisation: None,
            partitions: spec.partitions,
            replication_factor: spec.replication_factor,
            configs: spec.configs,
            kafka_id: None,
            purge_at: None,
            by_application: false,
            version: 1,
            source: None,
            edits: Vec::new(),
        }
    }

    /// The settings that Kafka has accepted.
    pub fn spec(&self) -> TopicSpec {
        TopicSpec {
            partitions: self.partitions,
            replication_factor: self.replication_factor,
            configs: self.configs.clone(),
        }
    }

    /// The settings once pending edits are through.
    pub fn intended(&self) -> TopicSpec {
        self.edits.iter().fold(self.spec(), |spec, edit| spec.with(edit))
    }

    /// An audit entry about this topic.
    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.name).team(self.team.as_str()).topic(self.id)
    }

    pub fn require_usable(&self) -> Result<()> {
        match self.status {
            Status::Quarantined => Err(Error::conflict(format!("{} is quarantined. Restore it first.", self.name))),
            Status::Deleting => Err(Error::conflict(format!("{} is being deleted.", self.name))),
            _ => Ok(()),
        }
    }
}

crate::word_enum! {
    Password {
        /// The portal's to set, but the write to Kafka failed. A reset finishes the job.
        Unset,
        Set,
        /// A certificate, a token, or a password that the portal may not touch.
        Elsewhere,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Credential {
    pub principal: String,
    pub password: Password,
    pub retiring: bool,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct KafkaUser {
    #[serde(skip)]
    pub id: Uuid,
    pub cluster: String,
    pub name: String,
    /// The newest credential's.
    pub principal: String,
    pub team: Option<String>,
    /// Set for an external organisation's user.
    pub organisation: Option<String>,
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    pub quota: Quota,
    pub deleting: bool,
    #[cfg_attr(feature = "sqlx", sqlx(json(nullable)))]
    pub source: Option<ManagedBy>,
    #[serde(skip)]
    pub generation: i32,
    /// Oldest first. There are two during a rotation.
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    pub credentials: Vec<Credential>,
}

impl KafkaUser {
    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.name).team(self.team.as_deref())
    }
}

crate::word_enum! {
    GrantStatus { Pending, Active, Revoking }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Grant {
    pub id: Uuid,
    #[serde(skip)]
    pub user_id: Uuid,
    #[serde(skip)]
    pub topic_id: Option<Uuid>,
    /// The Kafka user's name.
    pub user: String,
    pub principal: String,
    /// The Kafka user's team.
    pub team: Option<String>,
    /// The Kafka user's external organisation.
    pub organisation: Option<String>,
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    #[serde(flatten)]
    pub spec: GrantSpec,
    pub status: GrantStatus,
    #[serde(with = "time::serde::rfc3339::option")]
    pub expires_at: Option<OffsetDateTime>,
    /// What the grant puts on the broker, for each of the user's credentials.
    #[cfg_attr(feature = "sqlx", sqlx(json))]
    pub acls: BTreeSet<Rule>,
    #[cfg_attr(feature = "sqlx", sqlx(json(nullable)))]
    pub source: Option<ManagedBy>,
}

impl Grant {
    /// Whether the grant lets its user do something to a topic, by name or by prefix.
    pub fn allows(&self, operation: Operation, topic: &str) -> bool {
        let permits =
            |rule: &Rule| rule.permission == Permission::Allow && [operation, Operation::All].contains(&rule.operation);
        self.acls.iter().any(|rule| permits(rule) && rule.covers(Resource::Topic, topic))
    }

    pub fn touches(&self, topic: &str) -> bool {
        self.acls.iter().any(|rule| rule.covers(Resource::Topic, topic))
    }

    /// Whether the grant, of whatever kind, gives its user this role on a topic.
    pub fn makes(&self, role: Role, topic: &str) -> bool {
        self.allows(if role == Role::Producer { Operation::Write } else { Operation::Read }, topic)
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Reservation {
    #[serde(flatten)]
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub name: Name,
    pub team: String,
    pub is_namespace: bool,
}
