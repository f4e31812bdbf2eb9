//! One step of a plan, and how it reads to a person.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::binding::Binding;
use model::configs::{self, same_override};
use model::declaration::ConnectorConfig;
use model::message::{Body, Position};
use model::quota::Quota;
use model::recovery::Pick;
use model::replicas::Move;
use model::schema::{Compatibility, Schema};
use model::topic::{Delta, TopicSpec};
use model::{count, word_enum};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::OffsetMove;

/// An override before and after. `None` is the cluster's default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ConfigChange {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// One write to a cluster or to a service beside it. A `user` is a name to sign in with, without `User:`.
/// The steps of a plan run in the order of this list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, strum::EnumDiscriminants)]
#[strum_discriminants(name(Phase), derive(PartialOrd, Ord))]
pub enum Step {
    /// A vendor's account, which its ACLs need.
    OpenAccount {
        user: String,
        description: Option<String>,
    },
    CreateTopic {
        topic: String,
        spec: TopicSpec,
    },
    AlterConfigs {
        topic: String,
        changes: Vec<ConfigChange>,
    },
    AddPartitions {
        topic: String,
        from: i32,
        to: i32,
    },
    /// The topic has more partitions than wanted. Nothing can be done about that.
    KeepPartitions {
        topic: String,
        actual: i32,
        wanted: i32,
    },
    ChangeReplication {
        topic: String,
        from: i32,
        to: i32,
    },
    /// The two ends of [`Step::ChangeReplication`], for whoever records the move and so can outlast it.
    StartMove {
        planned: Move,
    },
    EndMove {
        planned: Move,
    },
    /// `doubt` is why the registry has said that it would refuse.
    RegisterSchema {
        topic: String,
        subject: String,
        schema: Schema,
        versions: usize,
        doubt: Option<String>,
    },
    /// After the version, which so meets the level that it was checked against.
    SetCompatibility {
        topic: String,
        subject: String,
        from: Option<Compatibility>,
        to: Compatibility,
    },
    AddAcl {
        acl: Acl,
    },
    Bind {
        binding: Binding,
    },
    PutConnector {
        server: String,
        name: String,
        config: ConnectorConfig,
        is_new: bool,
    },
    SetQuota {
        user: String,
        from: Quota,
        to: Quota,
    },
    SetPassword {
        user: String,
    },
    /// Without a partition, the key decides.
    SendMessage {
        topic: String,
        partition: Option<i32>,
        body: Body,
    },
    /// Those that carry `id` at or after `since` in their destination are copied already.
    CopyMessages {
        topic: String,
        picks: Vec<Pick>,
        parked_for: Option<String>,
        id: Uuid,
        since: Vec<(String, Position)>,
    },
    /// `to` is where, in words.
    MoveOffsets {
        group: String,
        topic: String,
        to: String,
        moves: Vec<OffsetMove>,
    },
    RemoveAcl {
        acl: Acl,
    },
    Unbind {
        binding: Binding,
    },
    DeleteConnector {
        server: String,
        name: String,
    },
    /// With its offsets, so that the plan holds only while they stay.
    DeleteGroup {
        group: String,
        commits: BTreeMap<String, i64>,
    },
    DeleteTopic {
        topic: String,
    },
    DeleteSubject {
        topic: String,
        subject: String,
    },
    DeleteCredential {
        user: String,
    },
    CloseAccount {
        user: String,
    },
}

/// What a step acts on. Once a step fails, the later ones on the same target are not sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target<'a> {
    Topic(&'a str),
    /// A topic's messages.
    Log(&'a str),
    Subject(&'a str),
    User(&'a str),
    Group(&'a str),
    Connector(&'a str),
}

word_enum! { Sign { Add, Change, Remove } }

/// One line of a plan as people read it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    pub sign: Sign,
    pub text: String,
}

impl Line {
    pub fn new(sign: Sign, text: impl Into<String>) -> Self {
        Self { sign, text: text.into() }
    }

    pub fn all(steps: &[Step]) -> Vec<Self> {
        steps.iter().flat_map(Step::lines).collect()
    }
}

impl Step {
    /// As a plan shows it, before the worker has begun.
    pub(crate) fn copy(topic: &str, picks: Vec<Pick>, parked_for: Option<String>) -> Self {
        Self::CopyMessages { topic: topic.into(), picks, parked_for, id: Uuid::nil(), since: Vec::new() }
    }

    /// Steps run phase by phase, and those of one phase share requests.
    pub fn phase(&self) -> Phase {
        self.into()
    }

    pub fn removes(&self) -> bool {
        self.phase() >= Phase::RemoveAcl
    }

    pub fn target(&self) -> Target<'_> {
        match self {
            Self::CreateTopic { topic, .. }
            | Self::AlterConfigs { topic, .. }
            | Self::AddPartitions { topic, .. }
            | Self::KeepPartitions { topic, .. }
            | Self::ChangeReplication { topic, .. }
            | Self::StartMove { planned: Move { topic, .. } }
            | Self::EndMove { planned: Move { topic, .. } }
            | Self::DeleteTopic { topic } => Target::Topic(topic),
            Self::RegisterSchema { subject, .. }
            | Self::SetCompatibility { subject, .. }
            | Self::DeleteSubject { subject, .. } => Target::Subject(subject),
            Self::AddAcl { acl: Acl { principal, .. } }
            | Self::RemoveAcl { acl: Acl { principal, .. } }
            | Self::Bind { binding: Binding { principal, .. } }
            | Self::Unbind { binding: Binding { principal, .. } } => Target::User(model::names::user_name(principal)),
            Self::OpenAccount { user, .. }
            | Self::SetQuota { user, .. }
            | Self::SetPassword { user }
            | Self::DeleteCredential { user }
            | Self::CloseAccount { user } => Target::User(user),
            Self::SendMessage { topic, .. } | Self::CopyMessages { topic, .. } => Target::Log(topic),
            Self::MoveOffsets { group, .. } | Self::DeleteGroup { group, .. } => Target::Group(group),
            Self::PutConnector { name, .. } | Self::DeleteConnector { name, .. } => Target::Connector(name),
        }
    }

    /// The topic that the step creates, changes or deletes.
    pub fn topic(&self) -> Option<&str> {
        if let Target::Topic(topic) = self.target() { Some(topic) } else { None }
    }

    pub fn acl(&self) -> Option<&Acl> {
        if let Self::AddAcl { acl } | Self::RemoveAcl { acl } = self { Some(acl) } else { None }
    }

    /// Why the registry has said that it would refuse the step.
    pub fn doubt(&self) -> Option<&String> {
        if let Self::RegisterSchema { doubt, .. } = self { doubt.as_ref() } else { None }
    }

    /// What it is about, for an error.
    pub fn subject(&self) -> String {
        match (self.acl(), self.target()) {
            (Some(acl), _) => format!("the ACL “{acl}”"),
            (None, Target::Topic(name) | Target::Log(name)) => format!("the topic {name}"),
            (None, Target::Subject(name)) => format!("the subject {name}"),
            (None, Target::User(name)) => format!("the user {name}"),
            (None, Target::Group(name)) => format!("the group {name}"),
            (None, Target::Connector(name)) => format!("the connector {name}"),
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let one = |sign, text: String| vec![Line::new(sign, text)];
        match self {
            Self::OpenAccount { .. } => {
                one(Sign::Add, "an account, whose key or password is in the vendor's console".into())
            }
            Self::CreateTopic { topic, spec } => {
                let mut parts = vec![count(spec.partitions, "partition"), count(spec.replication_factor, "replica")];
                parts.extend(spec.configs.iter().map(|(key, value)| format!("{key} = {}", configs::show(key, value))));
                one(Sign::Add, format!("topic {topic}: {}", parts.join(", ")))
            }
            Self::AlterConfigs { changes, .. } => changes.iter().map(ConfigChange::line).collect(),
            Self::AddPartitions { from, to, .. } => one(Sign::Change, format!("partitions: {from} → {to}")),
            Self::KeepPartitions { actual, wanted, .. } => {
                one(Sign::Change, format!("partitions stay at {actual}: they can't shrink to {wanted}"))
            }
            Self::ChangeReplication { from, to, .. } => one(Sign::Change, format!("replication factor: {from} → {to}")),
            Self::StartMove { .. } => one(Sign::Change, "replicas start to move".into()),
            Self::EndMove { .. } => one(Sign::Remove, "the throttle of a move that has ended".into()),
            Self::RegisterSchema { schema, versions, .. } => {
                let mark = hex::encode(&Sha256::digest(&schema.text)[..4]);
                let after = format!("after {}", count(versions, "version"));
                let place = if *versions == 0 { "the first version" } else { &after };
                let uses = schema
                    .references
                    .iter()
                    .map(|to| format!(", with version {} of {} as {}", to.version, to.subject, to.name));
                one(Sign::Add, format!("{} schema {mark}, {place}{}", schema.format, String::from_iter(uses)))
            }
            Self::SetCompatibility { from, to, .. } => {
                let from = from.map_or("the registry's".into(), |own| own.to_string());
                one(Sign::Change, format!("compatibility: {from} → {to}"))
            }
            Self::AddAcl { acl } => one(Sign::Add, acl.to_string()),
            Self::Bind { binding } => one(Sign::Add, binding.to_string()),
            Self::PutConnector { name, is_new, .. } => {
                one(if *is_new { Sign::Add } else { Sign::Change }, format!("connector {name}"))
            }
            Self::SetQuota { user, from, to } => quota_lines(&format!(" of {user}"), from, to),
            Self::SetPassword { user } => one(Sign::Add, format!("a new password for {user}")),
            Self::MoveOffsets { group, topic, to, .. } => {
                one(Sign::Change, format!("offsets of the group {group} on {topic}: to {to}"))
            }
            Self::SendMessage { topic, body, .. } => {
                one(Sign::Add, format!("{} in {topic}", if body.value.is_some() { "a message" } else { "a tombstone" }))
            }
            Self::CopyMessages { topic, picks, .. } => {
                let mut by_topic: BTreeMap<&str, Vec<Position>> = BTreeMap::new();
                picks.iter().for_each(|pick| by_topic.entry(&pick.to).or_default().push(pick.at));
                let line = |(to, all): (&str, Vec<Position>)| match all[..] {
                    [Position { partition, offset }] => {
                        format!("in {to}: a copy of offset {offset} of {topic}, partition {partition}")
                    }
                    _ => format!("in {to}: copies of {} of {topic}", count(all.len(), "message")),
                };
                by_topic.into_iter().map(|pair| Line::new(Sign::Add, line(pair))).collect()
            }
            Self::DeleteGroup { group, .. } => one(Sign::Remove, format!("group {group} and its offsets")),
            Self::RemoveAcl { acl } => one(Sign::Remove, acl.to_string()),
            Self::Unbind { binding } => one(Sign::Remove, binding.to_string()),
            Self::DeleteConnector { name, .. } => one(Sign::Remove, format!("connector {name}")),
            Self::DeleteTopic { topic } => one(Sign::Remove, format!("topic {topic} and all its messages")),
            Self::DeleteSubject { subject, .. } => one(Sign::Remove, format!("subject {subject} and all its versions")),
            Self::DeleteCredential { user } => one(Sign::Remove, format!("the password of {user}")),
            Self::CloseAccount { user } => one(Sign::Remove, format!("the account {user}")),
        }
    }
}

/// `whose` follows each key.
pub(crate) fn quota_lines(whose: &str, from: &Quota, to: &Quota) -> Vec<Line> {
    let before = from.entries().into_iter().chain([(model::quota::MUTATIONS, from.controller_mutation_rate)]);
    let changed = before.zip(to.all_entries()).filter(|(from, to)| from != to);
    let text = |((key, from), (_, to))| format!("{key}{whose}: {} → {}", Quota::show(key, from), Quota::show(key, to));
    changed.map(|pair| Line::new(Sign::Change, text(pair))).collect()
}

impl ConfigChange {
    fn line(&self) -> Line {
        let show = |value: &Option<String>| {
            value.as_ref().map_or("the cluster's default".into(), |v| configs::show(&self.key, v))
        };
        Line::new(Sign::Change, format!("{}: {} → {}", self.key, show(&self.from), show(&self.to)))
    }
}

/// The steps that give a topic the settings that `delta` names. Reads lag writes, so a config that looks right may
/// be about to change: with `resend` it is written anyway, which is harmless.
pub fn align(name: &str, have: &TopicSpec, delta: &Delta, resend: bool) -> Vec<Step> {
    let change = |(key, to): (&String, &Option<String>)| ConfigChange {
        key: key.clone(),
        from: have.configs.get(key).cloned(),
        to: to.clone(),
    };
    let is_due = |c: &ConfigChange| resend || !same_override(&c.key, c.from.as_ref(), c.to.as_ref());
    let changes: Vec<ConfigChange> = delta.configs.iter().map(change).filter(is_due).collect();

    let (topic, mut steps) = (|| name.to_string(), Vec::new());
    if !changes.is_empty() {
        steps.push(Step::AlterConfigs { topic: topic(), changes });
    }
    let from = have.partitions;
    steps.extend(delta.partitions.filter(|to| *to != from).map(|to| match to > from {
        true => Step::AddPartitions { topic: topic(), from, to },
        false => Step::KeepPartitions { topic: topic(), actual: from, wanted: to },
    }));
    let from = have.replication_factor;
    let factor = delta.replication_factor.filter(|to| *to != from);
    steps.extend(factor.map(|to| Step::ChangeReplication { topic: topic(), from, to }));
    steps
}

/// All that differs between two sets of settings, as the change from one to the other.
pub(crate) fn difference(from: &TopicSpec, to: &TopicSpec) -> Delta {
    let keys: BTreeSet<&String> = from.configs.keys().chain(to.configs.keys()).collect();
    let differs = |key: &&String| !same_override(key, from.configs.get(*key), to.configs.get(*key));
    Delta {
        partitions: Some(to.partitions).filter(|n| *n != from.partitions),
        replication_factor: Some(to.replication_factor).filter(|n| *n != from.replication_factor),
        configs: keys.into_iter().filter(differs).map(|key| (key.clone(), to.configs.get(key).cloned())).collect(),
    }
}
