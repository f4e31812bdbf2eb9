//! A topic's settings, a change to them, and a topic as a broker describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cluster::ClusterFacts;
use super::configs::Configs;
use super::configs::MIN_ISR;

/// Kafka writes at most 10,000 metadata records per request: one per topic, partition and config.
pub const MAX_PARTITIONS: i32 = 9_000;
pub const DEFAULT_REPLICATION: i32 = 3;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TopicSpec {
    pub partitions: i32,
    pub replication_factor: i32,
    /// Overrides only. Every other key follows the cluster.
    #[schema(value_type = BTreeMap<String, String>)]
    pub configs: Configs,
}

/// The parts of a topic that a change names. A config of `None` returns to the cluster's default.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delta {
    pub partitions: Option<i32>,
    pub replication_factor: Option<i32>,
    pub configs: BTreeMap<String, Option<String>>,
}

fn in_sync(configs: &Configs) -> i32 {
    configs.get(MIN_ISR).and_then(|count| count.parse().ok()).unwrap_or(1)
}

impl Delta {
    /// Whether it bears on how many replicas must be in sync, of how many.
    pub fn touches_replicas(&self) -> bool {
        self.replication_factor.is_some() || self.configs.contains_key(MIN_ISR)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl TopicSpec {
    /// Gives a new topic with three replicas or more two in sync, unless it or the cluster says more. With one, a write
    /// that was acknowledged is lost with its broker. Returns whether it did.
    pub fn guard_writes(&mut self, facts: &ClusterFacts) -> bool {
        let is_due = self.replication_factor >= 3
            && !self.configs.contains_key(MIN_ISR)
            && in_sync(&facts.defaults) < 2
            && facts.platform.takes_config(MIN_ISR);
        self.configs.extend(is_due.then(|| (MIN_ISR.into(), "2".into())));
        is_due
    }

    /// Kafka takes more replicas in sync than there are, and then refuses every write or ignores the setting.
    pub fn check_in_sync(&self) -> Result<(), String> {
        let (wanted, factor) = (in_sync(&self.configs), self.replication_factor);
        if wanted <= factor {
            return Ok(());
        }
        Err(format!(
            "{MIN_ISR} would be {wanted}, which is above the replication factor of {factor}. Set it to {factor} or less."
        ))
    }

    pub fn with(&self, delta: &Delta) -> Self {
        let mut configs = self.configs.clone();
        for (key, value) in &delta.configs {
            match value {
                Some(value) => configs.insert(key.clone(), value.clone()),
                None => configs.remove(key),
            };
        }
        Self {
            partitions: delta.partitions.unwrap_or(self.partitions),
            replication_factor: delta.replication_factor.unwrap_or(self.replication_factor),
            configs,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Partition {
    pub id: i32,
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveTopic {
    /// Tells a topic from a later one of the same name. Brokers before 2.8 have none.
    pub id: Option<String>,
    pub partitions: Vec<Partition>,
    pub overrides: Configs,
}

impl LiveTopic {
    pub fn spec(&self) -> TopicSpec {
        // While replicas move, a partition lists both its old and its new ones.
        let fewest = self.partitions.iter().map(|p| p.replicas.len()).min().unwrap_or(0);
        let mut configs = self.overrides.clone();
        configs.retain(|key, _| !super::configs::THROTTLES.contains(&key.as_str()));
        TopicSpec { partitions: self.partitions.len() as i32, replication_factor: fewest as i32, configs }
    }

    pub fn is_throttled(&self) -> bool {
        super::configs::THROTTLES.iter().any(|key| self.overrides.contains_key(*key))
    }

    /// Whether this is the very topic that was recorded, as far as ids can tell.
    pub fn is(&self, recorded_id: Option<&String>) -> bool {
        self.id.as_ref().zip(recorded_id).is_none_or(|(live, recorded)| live == recorded)
    }
}
