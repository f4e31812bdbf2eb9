//! Tells from two scans which topics a group has read between them.

use std::collections::{BTreeMap, BTreeSet};

use model::lag::{GroupLag, Member, Sighting};

fn assigned(members: &[Member]) -> BTreeSet<&str> {
    members.iter().flat_map(|member| member.partitions.keys()).map(String::as_str).collect()
}

/// The topics in which a group has committed since it was last seen, and those that it has begun or ceased to read.
pub fn read_by<'a>(group: &'a Sighting, before: Option<&'a GroupLag>, is_first_scan: bool) -> BTreeSet<&'a str> {
    let places = before.into_iter().flat_map(|before| &before.partitions).map(|one| &one.place);
    let commits = BTreeMap::from_iter(places.map(|place| ((&place.topic, place.partition), place.committed)));
    // The first scan finds commits of any age.
    let moved = group.places.iter().filter(|place| {
        !is_first_scan
            && place.committed.is_some()
            && commits.get(&(&place.topic, place.partition)) != Some(&place.committed)
    });
    let changed = &assigned(&group.members) ^ &before.map(|before| assigned(&before.members)).unwrap_or_default();
    moved
        .map(|place| place.topic.as_str())
        .chain(changed)
        .filter(|topic| model::names::check_topic(topic).is_ok())
        .collect()
}
