//! One step of a plan, and how it reads to a person.

use model::acl::Acl;
use model::harm::{self, Harm, HarmKind};
use model::topic::TopicSpec;
use model::{configs, count, word_enum};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An override before and after. `None` is the cluster's default.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigChange {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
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
    AddAcl {
        acl: Acl,
    },
    RemoveAcl {
        acl: Acl,
    },
    DeleteTopic {
        topic: String,
    },
}

word_enum! {
    Sign { Add, Change, Remove }
}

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
    /// Steps run in this order, and those of one phase share requests.
    pub fn phase(&self) -> u8 {
        match self {
            Self::CreateTopic { .. } => 0,
            Self::AlterConfigs { .. } => 1,
            Self::AddPartitions { .. } => 2,
            Self::KeepPartitions { .. } => 3,
            Self::ChangeReplication { .. } => 4,
            Self::AddAcl { .. } => 5,
            Self::RemoveAcl { .. } => 6,
            Self::DeleteTopic { .. } => 7,
        }
    }

    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::CreateTopic { topic, .. }
            | Self::AlterConfigs { topic, .. }
            | Self::AddPartitions { topic, .. }
            | Self::KeepPartitions { topic, .. }
            | Self::ChangeReplication { topic, .. }
            | Self::DeleteTopic { topic } => Some(topic),
            Self::AddAcl { .. } | Self::RemoveAcl { .. } => None,
        }
    }

    pub fn acl(&self) -> Option<&Acl> {
        match self {
            Self::AddAcl { acl } | Self::RemoveAcl { acl } => Some(acl),
            _ => None,
        }
    }

    /// What it is about, for an error.
    pub fn subject(&self) -> String {
        self.acl()
            .map_or_else(|| format!("the topic {}", self.topic().unwrap_or_default()), |acl| format!("the ACL “{acl}”"))
    }

    /// Whether the step lets Kafka discard messages that it would have kept.
    pub fn discards_data(&self, defaults: &configs::Configs) -> bool {
        let Self::AlterConfigs { changes, .. } = self else { return false };
        changes.iter().flat_map(|change| change.harms(defaults)).any(|harm| harm.kind == HarmKind::Discards)
    }

    pub fn lines(&self) -> Vec<Line> {
        let one = |sign, text: String| vec![Line::new(sign, text)];
        match self {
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
            Self::AddAcl { acl } => one(Sign::Add, acl.to_string()),
            Self::RemoveAcl { acl } => one(Sign::Remove, acl.to_string()),
            Self::DeleteTopic { topic } => one(Sign::Remove, format!("topic {topic} and all its messages")),
        }
    }
}

impl ConfigChange {
    /// The topic's other settings aren't known here, so they are taken to be the worst.
    pub fn harms(&self, defaults: &configs::Configs) -> Vec<Harm> {
        let side = |value: &Option<String>| {
            value.as_ref().or(defaults.get(&self.key)).map(|v| (self.key.clone(), v.clone())).into_iter().collect()
        };
        harm::of_change(&side(&self.from), &side(&self.to), &[&self.key])
    }

    fn line(&self) -> Line {
        let show = |value: &Option<String>| {
            value.as_ref().map_or("the cluster's default".into(), |v| configs::show(&self.key, v))
        };
        Line::new(Sign::Change, format!("{}: {} → {}", self.key, show(&self.from), show(&self.to)))
    }
}
