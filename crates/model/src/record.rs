//! What the portal records about a cluster's topics, Kafka users, grants and names.

use std::collections::{BTreeMap, BTreeSet};

use crate::about::About;
use crate::retirement::{Deprecation, ShutOut};
use crate::service::Membership;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use crate::acl::{Acl, Operation, Permission, Resource, Rule};
use crate::audit::Entry;
use crate::configs::Configs;
use crate::error::{Error, Result};
use crate::grant::{GrantSpec, Role};
use crate::ownership::Name;
use crate::quota::Quota;
use crate::topic::{Delta, TopicSpec};
use crate::typed::{ClusterName, GrantId, SourceId, TeamName, TopicId, TopicName, UserId};

/// The files that manage something. It is changed there, and nowhere else, until it is released.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ManagedBy {
    pub id: SourceId,
    pub name: String,
    pub link: Option<String>,
    /// Absent for an admin's files.
    pub team: Option<TeamName>,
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

/// Keeps a topic's messages through its quarantine, and for as long again after a restore.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// What the broker has in place of the topic's own settings.
    pub configs: Configs,
    /// What it had before, and gets back. `None` is the cluster's default.
    pub before: BTreeMap<String, Option<String>>,
    #[serde(with = "time::serde::timestamp")]
    pub since: OffsetDateTime,
    /// Unset while the quarantine lasts.
    #[serde(default, with = "time::serde::timestamp::option")]
    pub until: Option<OffsetDateTime>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TopicRecord {
    pub id: TopicId,
    pub name: TopicName,
    pub team: TeamName,
    pub status: Status,
    pub description: String,
    pub organisation: Option<String>,
    pub partitions: i32,
    pub replication_factor: i32,
    pub configs: Configs,
    pub kafka_id: Option<String>,
    #[serde(skip)]
    pub purge_at: Option<OffsetDateTime>,
    pub hold: Option<Hold>,
    pub by_application: bool,
    /// The paths of the fields that readers of its messages don't see.
    pub masks: Vec<String>,
    pub about: About,
    pub deprecation: Option<Deprecation>,
    /// The subjects named after it that were there before it. `None` where that is not known.
    pub prior_subjects: Option<Vec<String>>,
    pub version: i64,
    #[serde(skip)]
    pub source: Option<ManagedBy>,
    /// Edits that Kafka has yet to accept, oldest first.
    #[serde(skip)]
    pub edits: Vec<Delta>,
}

impl TopicRecord {
    pub fn new(id: TopicId, name: &str, team: &str, status: Status, spec: TopicSpec) -> Self {
        Self {
            id,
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
            hold: None,
            by_application: false,
            masks: Vec::new(),
            about: About::default(),
            deprecation: None,
            prior_subjects: None,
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

    /// The settings that the broker should show, which differ during a hold.
    pub fn on_broker(&self) -> TopicSpec {
        let mut spec = self.spec();
        spec.configs.extend(self.hold.iter().flat_map(|hold| hold.configs.clone()));
        spec
    }

    pub fn holds(&self, key: &str) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.configs.contains_key(key))
    }

    /// Ends the hold on the keys that someone has set anew.
    pub fn let_go_of<'a>(&mut self, keys: impl IntoIterator<Item = &'a String>) {
        let Some(hold) = &mut self.hold else { return };
        for key in keys {
            hold.configs.remove(key);
            hold.before.remove(key);
        }
    }

    /// The settings once pending edits are through.
    pub fn intended(&self) -> TopicSpec {
        self.edits.iter().fold(self.spec(), |spec, edit| spec.with(edit))
    }

    /// Whether a quarantine or a shut-out calls for the ACLs that keep every client out.
    pub fn is_shut(&self) -> bool {
        self.purge_at.is_some() || (self.status == Status::Active && self.shut_out().is_some_and(|one| one.is_on))
    }

    pub fn shut_out(&self) -> Option<ShutOut> {
        self.deprecation.as_ref()?.shut_out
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    pub principal: String,
    pub password: Password,
    pub retiring: bool,
    /// Other tools' ACLs on the credential before it, which it was given too. They stay those tools' to change.
    pub copies: Vec<Rule>,
    /// Tells one of its passwords from the next.
    pub resets: i32,
    /// When its password was last set.
    #[serde(default, skip_serializing, deserialize_with = "time::serde::rfc3339::option::deserialize")]
    pub password_at: Option<OffsetDateTime>,
}

impl Credential {
    pub fn new(principal: &str, password: Password) -> Self {
        Self {
            principal: principal.into(),
            password,
            retiring: false,
            copies: Vec::new(),
            resets: 0,
            password_at: None,
        }
    }

    /// The copies that go when it does. A DENY stays, since a connection can outlast its password.
    pub fn borrowed_rights(&self) -> impl Iterator<Item = Acl> {
        self.copies.iter().filter(|rule| rule.permission == Permission::Allow).map(|rule| rule.of(&self.principal))
    }
}

/// The DENY ACLs that shut one principal out. Kafka asks at every request, so they stop open connections too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub principal: String,
    pub rules: BTreeSet<Rule>,
    /// Only an admin lifts it.
    pub by_admin: bool,
    /// Its credential has leaked or is gone, so it is never lifted.
    pub for_good: bool,
}

impl Block {
    pub fn acls(&self) -> impl Iterator<Item = Acl> {
        self.rules.iter().map(|rule| rule.of(&self.principal))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct KafkaUser {
    pub id: UserId,
    pub cluster: ClusterName,
    pub name: String,
    /// The newest credential's.
    pub principal: String,
    pub team: Option<TeamName>,
    /// Set for an external organisation's user.
    pub organisation: Option<String>,
    pub quota: Quota,
    pub deleting: bool,
    pub source: Option<ManagedBy>,
    pub service: Option<Membership>,
    pub generation: i32,
    /// Oldest first. There are two during a rotation.
    pub credentials: Vec<Credential>,
    pub blocks: Vec<Block>,
}

impl KafkaUser {
    /// One of the blocks that stop the user as a whole, and can be lifted.
    pub fn block(&self) -> Option<&Block> {
        self.blocks.iter().filter(|block| !block.for_good).max_by_key(|block| block.by_admin)
    }

    /// The principals that hold its grants.
    pub fn logins(&self) -> impl Iterator<Item = &String> {
        self.credentials.iter().filter(|credential| !credential.retiring).map(|credential| &credential.principal)
    }

    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.name).team(self.team.as_deref())
    }
}

crate::word_enum! {
    GrantStatus { Pending, Active, Revoking }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    pub id: GrantId,
    pub user_id: UserId,
    pub topic_id: Option<TopicId>,
    /// The Kafka user's name.
    pub user: String,
    pub principal: String,
    /// The Kafka user's team.
    pub team: Option<TeamName>,
    /// The Kafka user's external organisation.
    pub organisation: Option<String>,
    pub spec: GrantSpec,
    pub status: GrantStatus,
    pub expires_at: Option<OffsetDateTime>,
    /// What the grant puts on the broker, for each of the user's credentials.
    pub acls: BTreeSet<Rule>,
    pub source: Option<ManagedBy>,
    /// Why it doesn't work on the broker. Only reads for people fill it in.
    pub obstacle: Option<String>,
    /// For an IAM identity, what makes it work, as JSON. The same reads fill it in.
    pub iam_policy: Option<String>,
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

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reservation {
    #[serde(flatten)]
    pub name: Name,
    pub team: TeamName,
    pub is_namespace: bool,
}
