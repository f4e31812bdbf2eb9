//! Keeps the history of a cluster's ACLs, and of the groups that read its topics.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::lag::{GroupLag, Member, Sighting};
use model::typed::ClusterName;
use store::{Db, Result, history};

/// After a read of all ACLs. `recorded` is what the history has, if that is known without asking.
pub async fn note_scan(
    db: &mut Db,
    cluster: &ClusterName,
    recorded: Option<&BTreeSet<Acl>>,
    seen: &BTreeSet<Acl>,
) -> Result<()> {
    let asked = if recorded.is_some() { BTreeSet::new() } else { history::current(db, cluster).await? };
    let recorded = recorded.unwrap_or(&asked);
    history::end(db, cluster, &(recorded - seen), None).await?;
    history::begin(db, cluster, &(seen - recorded), None).await
}

/// Before ACLs are written. Another tool may have made or removed them since the last scan, and at another time than ours.
pub async fn note_found(
    db: &mut Db,
    cluster: &ClusterName,
    there: &BTreeSet<Acl>,
    absent: &BTreeSet<Acl>,
) -> Result<()> {
    history::begin(db, cluster, there, None).await?;
    history::end(db, cluster, absent, None).await
}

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
