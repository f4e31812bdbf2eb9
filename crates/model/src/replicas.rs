//! Chooses each partition's brokers when a topic's replication factor changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cluster::Broker;
use super::topic::Partition;

/// Bytes per second and broker while replicas are copied.
pub const DEFAULT_THROTTLE: i64 = 10 << 20;

/// The replicas of each partition at a new factor, or `None` if too few brokers are up.
///
/// The leader always stays. Each further pick favours a rack not used yet, then a replica that
/// needs no copying, then the broker with the fewest replicas of this topic.
pub fn assign(partitions: &[Partition], brokers: &[Broker], factor: usize) -> Option<BTreeMap<i32, Vec<i32>>> {
    let rack = |id: i32| brokers.iter().find(|b| b.id == id).and_then(|b| b.rack.as_deref());
    let mut load: BTreeMap<i32, usize> = BTreeMap::new();
    let mut assignment = BTreeMap::new();
    for partition in partitions {
        let mut chosen = vec![partition.leader?];
        while chosen.len() < factor {
            let free = brokers.iter().map(|b| b.id).filter(|id| !chosen.contains(id));
            chosen.push(free.min_by_key(|id| {
                let rack_used = rack(*id).is_some() && chosen.iter().any(|other| rack(*other) == rack(*id));
                (rack_used, !partition.in_sync.contains(id), load.get(id).copied().unwrap_or(0), *id)
            })?);
        }
        chosen.iter().for_each(|id| *load.entry(*id).or_default() += 1);
        // The first replica is the preferred leader, so those that stay keep their order.
        chosen.sort_by_key(|id| partition.replicas.iter().position(|r| r == id).unwrap_or(usize::MAX));
        assignment.insert(partition.id, chosen);
    }
    Some(assignment)
}

/// Everything that a reassignment does, so that whoever takes over can finish and tidy it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub topic: String,
    #[serde(with = "pairs")]
    pub from: BTreeMap<i32, Vec<i32>>,
    #[serde(with = "pairs")]
    pub to: BTreeMap<i32, Vec<i32>>,
    /// Bytes per second.
    pub throttle: Option<i64>,
    /// The brokers whose rate this move sets and removes. One that has its own keeps it.
    pub throttled: BTreeSet<i32>,
}

impl Move {
    /// Each new replica, as partition and broker.
    pub fn added(&self) -> impl Iterator<Item = (i32, i32)> {
        let all = self.to.iter().flat_map(|(partition, brokers)| brokers.iter().map(|broker| (*partition, *broker)));
        all.filter(|(partition, broker)| self.from.get(partition).is_none_or(|old| !old.contains(broker)))
    }

    pub fn brokers(&self) -> BTreeSet<i32> {
        self.from.values().chain(self.to.values()).flatten().copied().collect()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub partitions_done: usize,
    pub partitions: usize,
    pub bytes_copied: i64,
    pub bytes: i64,
}

/// A map as a list of pairs, since serde can't read integer keys inside a tagged enum.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    type Map = std::collections::BTreeMap<i32, Vec<i32>>;

    pub fn serialize<S: Serializer>(map: &Map, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map, D::Error> {
        Vec::<(i32, Vec<i32>)>::deserialize(deserializer).map(Map::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brokers() -> Vec<Broker> {
        [(1, "a"), (2, "a"), (3, "b"), (4, "b")].map(|(id, rack)| Broker { id, rack: Some(rack.into()) }).to_vec()
    }

    fn partition(id: i32, leader: i32, replicas: &[i32]) -> Partition {
        Partition { id, leader: Some(leader), replicas: replicas.into(), in_sync: replicas.into() }
    }

    #[test]
    fn new_replicas_go_to_other_racks_and_spread_out() {
        let assigned = assign(&[partition(0, 1, &[1]), partition(1, 2, &[2])], &brokers(), 2).unwrap();
        assert_eq!(assigned, BTreeMap::from([(0, vec![1, 3]), (1, vec![2, 4])]));
    }

    #[test]
    fn shrinking_keeps_the_leader_and_both_racks() {
        let assigned = assign(&[partition(0, 2, &[1, 2, 4])], &brokers(), 2).unwrap();
        assert_eq!(assigned[&0], [2, 4]);
        assert_eq!(assign(&[partition(0, 1, &[1])], &brokers(), 5), None);
    }
}
