//! Follows the topics that teams' applications make for themselves.

use std::collections::BTreeSet;

use clients::kafka::Snapshot;
use model::audit::Author;
use model::record::{Status, TopicRecord};
use model::typed::{ClusterName, TopicId};
use store::{Db, audit, grants, reservations, topics};
use uuid::Uuid;

use super::drift::Findings;

/// Gives a team the topics that its applications have made under its names, and keeps their
/// records in step, since those topics are the application's to change. Returns the topics that it
/// has dealt with, which so have no drift.
pub(super) async fn follow_applications(
    db: &mut Db,
    cluster: &ClusterName,
    snapshot: &Snapshot,
    findings: &Findings,
) -> store::Result<BTreeSet<TopicId>> {
    let held = reservations::of_topics(db, cluster).await?;
    if held.is_empty() && findings.is_empty() {
        return Ok(BTreeSet::new());
    }
    let records = topics::all(db, cluster, None).await?;
    let recorded: BTreeSet<&str> = records.iter().map(|topic| topic.name.as_str()).collect();
    let record = |name: &str, team: &str| {
        let live = snapshot.topics.get(name)?;
        Some(TopicRecord {
            kafka_id: live.id.clone(),
            by_application: true,
            ..TopicRecord::new(Uuid::now_v7().into(), name, team, Status::Active, live.spec())
        })
    };
    let owner = |name: &str| {
        held.iter().find(|held| name == held.name.name || (held.name.is_prefix() && name.starts_with(&held.name.name)))
    };
    let new = snapshot.topics.keys().filter(|name| !recorded.contains(name.as_str()));
    let made: Vec<TopicRecord> = new.filter_map(|name| record(name, &owner(name)?.team)).collect();
    let mut entries: Vec<_> = made
        .iter()
        .map(|topic| {
            topic.entry("topic.adopt").on(cluster).detail("Made under a name that the team holds.").after(topic.spec())
        })
        .collect();
    topics::insert(db, cluster, &Vec::from_iter(&made)).await?;

    let differing: BTreeSet<TopicId> =
        findings.keys().filter(|(_, finding)| finding.acls().is_empty()).filter_map(|(id, _)| *id).collect();
    let mut followed = BTreeSet::new();
    for topic in records
        .iter()
        .filter(|topic| topic.by_application && topic.status == Status::Active && differing.contains(&topic.id))
    {
        if let Some(current) = record(&topic.name, &topic.team) {
            topics::confirm(db, &[TopicRecord { id: topic.id, ..current }]).await?;
        } else {
            let reaching = grants::touching(db, cluster, std::slice::from_ref(&topic.name)).await?;
            // With every recorded topic gone, the cluster was wiped, and a rebuild needs the records.
            let wiped =
                records.len() > 1 && !records.iter().any(|other| snapshot.topics.contains_key(other.name.as_str()));
            if wiped || reaching.iter().flat_map(|grant| &grant.acls).any(|rule| rule.topic() == Some(&topic.name)) {
                continue;
            }
            entries.push(topic.entry("topic.forget").on(cluster).detail("Its application has deleted it."));
            topics::remove(db, topic.id).await?;
        }
        followed.insert(topic.id);
    }
    audit::record_all(db, &Author::portal(), &entries).await.map(|()| followed)
}
