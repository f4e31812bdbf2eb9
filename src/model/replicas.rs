//! Chooses each partition's brokers when a topic's replication factor changes.

use std::collections::BTreeMap;

use super::cluster::Broker;
use super::topic::Partition;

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
