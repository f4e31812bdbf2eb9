//! Names the differences between what the portal recorded and what a cluster has.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::actor::Standing;
use model::topic::{LiveTopic, TopicSpec};
use model::{configs, count};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Reach, Scope, State, Step, plan};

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
}

impl Drift {
    /// Why the drift can only be accepted, where that is so.
    pub fn beyond_repair(&self) -> Option<&'static str> {
        match self {
            Self::Partitions { expected, actual } if actual > expected => Some("Kafka can't remove partitions."),
            Self::ReplacedTopic => Some("The earlier topic and its messages are gone."),
            _ => None,
        }
    }

    pub fn acls(&self) -> &[Acl] {
        match self {
            Self::MissingAcl { acls, .. } | Self::ForeignAcl { acls, .. } => acls,
            _ => &[],
        }
    }

    pub fn summary(&self) -> String {
        match self {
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
pub fn of_topic(
    name: &str,
    recorded: &TopicSpec,
    recorded_id: Option<&String>,
    live: Option<&LiveTopic>,
) -> Vec<Drift> {
    let Some(live) = live else { return vec![Drift::MissingTopic] };
    if !live.is(recorded_id) {
        return vec![Drift::ReplacedTopic];
    }
    let (desired, actual) = (State::of_topic(name, recorded.clone()), State::of_topic(name, live.spec()));
    let steps = plan(&desired, &actual, &Scope::of_topic(name, Reach::Whole));
    let as_drift = |step| match step {
        Step::AlterConfigs { changes, .. } => {
            changes.into_iter().map(|c| Drift::Config { key: c.key, expected: c.to, actual: c.from }).collect()
        }
        Step::AddPartitions { from: actual, to: expected, .. }
        | Step::KeepPartitions { actual, wanted: expected, .. } => vec![Drift::Partitions { expected, actual }],
        Step::ChangeReplication { from, to, .. } => vec![Drift::Replication { expected: to, actual: from }],
        _ => vec![],
    };
    steps.into_iter().flat_map(as_drift).collect()
}

/// Missing and foreign ACLs among those `watched`, gathered by principal and by the topic they name.
pub fn of_acls(
    desired: BTreeSet<Acl>,
    actual: BTreeSet<Acl>,
    watched: impl Fn(&Acl) -> bool,
) -> Vec<(Option<String>, Drift)> {
    let scope = Scope {
        acls: desired.symmetric_difference(&actual).filter(|acl| watched(acl)).cloned().collect(),
        ..Scope::default()
    };
    let state = |acls| State { acls, ..State::default() };
    let mut sets: BTreeMap<(Option<String>, String, bool), Vec<Acl>> = BTreeMap::new();
    for step in plan(&state(desired), &state(actual), &scope) {
        let Some(acl) = step.acl() else { continue };
        let key = (acl.rule.topic().map(String::from), acl.principal.clone(), matches!(step, Step::AddAcl { .. }));
        sets.entry(key).or_default().push(acl.clone());
    }
    let name = |((topic, principal, missing), acls)| {
        (topic, if missing { Drift::MissingAcl { principal, acls } } else { Drift::ForeignAcl { principal, acls } })
    };
    sets.into_iter().map(name).collect()
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct DriftRow {
    pub id: i64,
    pub team: Option<String>,
    #[serde(skip)]
    pub topic_id: Option<Uuid>,
    /// Absent for ACLs that name no owned topic.
    pub topic: Option<String>,
    #[serde(flatten)]
    pub finding: Drift,
    #[serde(with = "time::serde::rfc3339")]
    pub since: OffsetDateTime,
}

impl DriftRow {
    /// ACLs are permissions, and so an owner's business.
    pub fn standing(&self) -> Standing {
        if self.finding.acls().is_empty() { Standing::Member } else { Standing::Owner }
    }
}
