//! Names the differences between what the portal recorded and what a cluster has.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::actor::Standing;
use model::connector::{ConnectorRecord, Found, RunState};
use model::record::TopicRecord;
use model::topic::Delta;
use model::typed::{TeamName, TopicId, TopicName};
use model::{configs, count};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;

use crate::Seen;
use crate::step::difference;

/// One outside change. `expected` is the portal's record and `actual` the broker's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Drift {
    Config {
        key: String,
        expected: Option<String>,
        actual: Option<String>,
    },
    Partitions {
        expected: i32,
        actual: i32,
    },
    Replication {
        expected: i32,
        actual: i32,
    },
    MissingTopic,
    /// The topic was deleted, and another made under its name.
    ReplacedTopic,
    MissingAcl {
        principal: String,
        acls: Vec<Acl>,
    },
    ForeignAcl {
        principal: String,
        acls: Vec<Acl>,
    },
    /// A password that the portal made is gone from the broker.
    MissingPassword {
        principal: String,
    },
    MissingConnector {
        connector: String,
    },
    /// It holds no value, since any may be a secret.
    ChangedConnector {
        connector: String,
        keys: Vec<String>,
    },
    ConnectorState {
        connector: String,
        expected: RunState,
        actual: RunState,
    },
}

impl Drift {
    /// Why the drift can only be accepted, where that is so.
    pub fn beyond_repair(&self) -> Option<&'static str> {
        match self {
            Self::Partitions { expected, actual } if actual > expected => Some("Kafka can't remove partitions."),
            Self::MissingPassword { .. } => Some("Topicdesk keeps no passwords, so only a reset makes one again."),
            Self::ReplacedTopic => Some("The earlier topic and its messages are gone."),
            _ => None,
        }
    }

    /// For a difference that keeps coming back.
    pub fn who_undoes_it(&self) -> &'static str {
        match self {
            Self::MissingAcl { .. } | Self::MissingPassword { .. } => {
                "Another program keeps undoing this. If that is Strimzi's User Operator, have its STRIMZI_IGNORED_USERS_PATTERN match the whole name of each of Topicdesk's users, and “*” for quarantines."
            }
            _ if self.connector().is_some() => {
                "Another program keeps undoing this. Take the connector out of its files, or out of its KafkaConnector."
            }
            Self::ForeignAcl { .. } => {
                "Another program keeps undoing this. If that is Strimzi's User Operator, take the ACL out of the KafkaUser."
            }
            _ => {
                "Another program keeps undoing this. If that is Strimzi's Topic Operator, give the KafkaTopic the annotation strimzi.io/managed: \"false\"."
            }
        }
    }

    pub fn acls(&self) -> &[Acl] {
        match self {
            Self::MissingAcl { acls, .. } | Self::ForeignAcl { acls, .. } => acls,
            _ => &[],
        }
    }

    /// The principal whose ACLs or password it is about.
    pub fn principal(&self) -> Option<&str> {
        match self {
            Self::MissingAcl { principal, .. }
            | Self::ForeignAcl { principal, .. }
            | Self::MissingPassword { principal } => Some(principal),
            _ => None,
        }
    }

    pub fn connector(&self) -> Option<&str> {
        match self {
            Self::MissingConnector { connector }
            | Self::ChangedConnector { connector, .. }
            | Self::ConnectorState { connector, .. } => Some(connector),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::MissingConnector { connector } => format!("The connector {connector} is gone from Connect"),
            Self::ChangedConnector { connector, keys } => {
                format!("The connector {connector} differs on Connect in {}", keys.join(", "))
            }
            Self::ConnectorState { connector, expected, actual } => {
                format!("The connector {connector} is {actual}, and should be {expected}")
            }
            Self::Config { key, expected, actual } => {
                let show =
                    |v: &Option<String>| v.as_ref().map_or("the cluster's default".into(), |v| configs::show(key, v));
                format!("{key} is {} on the broker, and should be {}", show(actual), show(expected))
            }
            Self::Partitions { expected, actual } => {
                format!("The broker has {}, and should have {expected}", count(actual, "partition"))
            }
            Self::Replication { expected, actual } => {
                format!("The replication factor is {actual} on the broker, and should be {expected}")
            }
            Self::MissingPassword { principal } => format!("The password of {principal} is gone from the broker"),
            Self::MissingTopic => "The topic is gone from the broker".into(),
            Self::ReplacedTopic => "The topic was deleted and made anew by another tool".into(),
            Self::MissingAcl { principal, acls } => {
                format!("The broker lacks {} of {principal}", count(acls.len(), "ACL"))
            }
            Self::ForeignAcl { principal, acls } => {
                format!("{principal} has {} that no grant explains", count(acls.len(), "ACL"))
            }
        }
    }
}

/// The drift of one recorded topic.
pub fn of_topic(record: &TopicRecord, live: Option<&Seen>) -> Vec<Drift> {
    let Some(live) = live else { return vec![Drift::MissingTopic] };
    if !live.is(record.kafka_id.as_ref()) {
        return vec![Drift::ReplacedTopic];
    }
    let Delta { partitions, replication_factor, configs } = difference(&live.spec, &record.on_broker());
    let config = |(key, expected)| Drift::Config { actual: live.spec.configs.get(&key).cloned(), key, expected };
    let partitions = partitions.map(|expected| Drift::Partitions { expected, actual: live.spec.partitions });
    let factor =
        replication_factor.map(|expected| Drift::Replication { expected, actual: live.spec.replication_factor });
    configs.into_iter().map(config).chain(partitions).chain(factor).collect()
}

/// The drift of one connector that has no change on its way.
pub fn of_connector(record: &ConnectorRecord, found: Option<&Found>) -> Vec<Drift> {
    let connector = || record.name.clone();
    let Some(found) = found else { return vec![Drift::MissingConnector { connector: connector() }] };
    let keys = Some(record.settings.differences(&found.settings)).filter(|keys| !keys.is_empty());
    let actual = found.status.connector.state.parse().ok().filter(|actual| *actual != record.state);
    let state = actual.map(|actual| Drift::ConnectorState { connector: connector(), expected: record.state, actual });
    keys.map(|keys| Drift::ChangedConnector { connector: connector(), keys }).into_iter().chain(state).collect()
}

/// Missing and foreign ACLs among those `watched`, gathered by principal and by the topic they name.
pub fn of_acls(
    desired: &BTreeSet<Acl>,
    actual: &BTreeSet<Acl>,
    watched: impl Fn(&Acl) -> bool,
) -> Vec<(Option<String>, Drift)> {
    let mut sets: BTreeMap<(Option<String>, String, bool), Vec<Acl>> = BTreeMap::new();
    for acl in desired.symmetric_difference(actual).filter(|acl| watched(acl)) {
        let key = (acl.rule.topic().map(String::from), acl.principal.clone(), desired.contains(acl));
        sets.entry(key).or_default().push(acl.clone());
    }
    let name = |((topic, principal, missing), acls)| {
        (topic, if missing { Drift::MissingAcl { principal, acls } } else { Drift::ForeignAcl { principal, acls } })
    };
    sets.into_iter().map(name).collect()
}

#[derive(Debug, Clone, PartialEq)]
pub struct DriftRow {
    pub id: i64,
    pub team: Option<TeamName>,
    pub topic_id: Option<TopicId>,
    /// Absent for passwords and connectors, and for ACLs that name no owned topic.
    pub topic: Option<TopicName>,
    pub finding: Drift,
    pub since: OffsetDateTime,
    /// It was put right within the day before, and is back.
    pub has_returned: bool,
}

impl DriftRow {
    /// ACLs, passwords and connectors are permissions, and so an owner's business.
    pub fn standing(&self) -> Standing {
        if self.finding.principal().or(self.finding.connector()).is_none() { Standing::Member } else { Standing::Owner }
    }
}

/// Part of a write of the portal's that went unanswered.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Echo {
    Config { topic: TopicId, key: String, value: Option<String> },
    Added(Acl),
    Removed(Acl),
}

impl DriftRow {
    /// Whether it is no outside change, but such a write that has landed after a later one.
    pub fn is_among(&self, echoes: &BTreeSet<Echo>) -> bool {
        match &self.finding {
            Drift::Config { key, actual, .. } => echoes.iter().any(|echo| {
                matches!(echo, Echo::Config { topic, key: sent, value }
                    if (Some(*topic), sent) == (self.topic_id, key) && configs::same_override(key, value.as_ref(), actual.as_ref()))
            }),
            Drift::ForeignAcl { acls, .. } => acls.iter().all(|acl| echoes.contains(&Echo::Added(acl.clone()))),
            Drift::MissingAcl { acls, .. } => acls.iter().all(|acl| echoes.contains(&Echo::Removed(acl.clone()))),
            _ => false,
        }
    }
}
