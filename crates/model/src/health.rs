//! How a cluster's brokers and partitions are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cluster::Broker;
use crate::topic::{LiveTopic, Partition};

/// How many ailing partitions are listed.
const LISTED: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Health {
    pub brokers: Vec<BrokerLoad>,
    pub partitions: usize,
    /// Partitions with no leader, which can be neither read nor written.
    pub offline: usize,
    /// The other partitions that have a replica out of sync.
    pub short: usize,
    /// The first hundred of both, the offline ones first.
    pub ailing: Vec<Ailing>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BrokerLoad {
    pub id: i32,
    pub rack: Option<String>,
    pub up: bool,
    pub replicas: usize,
    pub leaders: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ailing {
    pub topic: String,
    pub partition: Partition,
}

/// One broker's log directories, in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Disk {
    /// What its replicas hold.
    pub logs: i64,
    /// Of its volumes. Brokers before Kafka 3.3 don't say.
    pub total: Option<i64>,
    pub free: Option<i64>,
}

/// By broker.
pub type Disks = BTreeMap<i32, Disk>;

impl Disk {
    /// In percent.
    pub fn fullness(&self) -> Option<i64> {
        self.total.zip(self.free).filter(|(total, _)| *total > 0).map(|(total, free)| (total - free) * 100 / total)
    }
}

impl Health {
    pub fn of(up: &[Broker], topics: &BTreeMap<String, LiveTopic>) -> Self {
        let load = |Broker { id, rack }: &Broker| {
            (*id, BrokerLoad { id: *id, rack: rack.clone(), up: true, ..Default::default() })
        };
        let (mut brokers, mut health) = (BTreeMap::from_iter(up.iter().map(load)), Self::default());
        let mut ailing = Vec::new();
        for (topic, partition) in topics.iter().flat_map(|(name, live)| live.partitions.iter().map(move |p| (name, p)))
        {
            health.partitions += 1;
            for id in &partition.replicas {
                let broker = brokers.entry(*id).or_insert(BrokerLoad { id: *id, ..Default::default() });
                broker.replicas += 1;
                broker.leaders += usize::from(partition.leader == Some(*id));
            }
            if partition.leader.is_none() || partition.in_sync.len() < partition.replicas.len() {
                *(if partition.leader.is_none() { &mut health.offline } else { &mut health.short }) += 1;
                ailing.push((topic, partition));
            }
        }
        ailing.sort_by_key(|(_, partition)| partition.leader.is_some());
        let listed =
            ailing.into_iter().take(LISTED).map(|(topic, one)| Ailing { topic: topic.clone(), partition: one.clone() });
        Self { brokers: brokers.into_values().collect(), ailing: listed.collect(), ..health }
    }

    /// What is wrong, in a few words each.
    pub fn troubles(&self) -> Vec<String> {
        let down = self.brokers.iter().filter(|broker| !broker.up).count();
        let all = [
            (down, "broker", "down"),
            (self.offline, "partition", "offline"),
            (self.short, "partition", "short of replicas"),
        ];
        all.into_iter()
            .filter(|(n, ..)| *n > 0)
            .map(|(n, noun, state)| format!("{} {state}", crate::count(n, noun)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_that_is_down_shows_by_its_replicas() {
        let partition = |id, leader, replicas: &[i32], in_sync: &[i32]| Partition {
            id,
            leader,
            replicas: replicas.into(),
            in_sync: in_sync.into(),
        };
        let partitions = vec![
            partition(0, Some(1), &[1, 2], &[1]),
            partition(1, None, &[2], &[2]),
            partition(2, Some(1), &[1], &[1]),
        ];
        let health = Health::of(
            &[Broker { id: 1, rack: None }],
            &[("t".into(), LiveTopic { partitions, ..Default::default() })].into(),
        );
        assert_eq!(health.troubles(), ["1 broker down", "1 partition offline", "1 partition short of replicas"]);
        assert_eq!(Vec::from_iter(health.ailing.iter().map(|one| one.partition.id)), [1, 0]);
        assert_eq!((health.brokers[0].replicas, health.brokers[0].leaders), (2, 2));
    }
}
