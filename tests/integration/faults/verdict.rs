//! Holds the cluster and the portal's records against what the calls should have left.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Acl, Operation, Resource};
use sqlx::types::Json;

use super::calls::{Call, Grant};
use super::replay::{Intent, Owned, replay};
use super::rig::Rig;
use super::tools::{self, Topic};
use crate::support::allow;

#[derive(sqlx::FromRow)]
struct Record {
    name: String,
    team: String,
    status: String,
    kafka_id: Option<String>,
    partitions: i32,
    configs: Json<BTreeMap<String, String>>,
    grants: Json<Vec<(String, Option<String>, String)>>,
}

const RECORDS: &str = "SELECT t.*, (
        SELECT coalesce(jsonb_agg(jsonb_build_array(u.name, g.spec -> 'group', g.status)), '[]')
        FROM grants g JOIN kafka_users u ON u.id = g.user_id WHERE g.topic_id = t.id) AS grants
    FROM topics t";
const INTENTS: &str =
    "SELECT a.*, c.refusal ->> 'message' AS refusal FROM audit a LEFT JOIN changes c ON c.id = a.change_id
    WHERE outcome = 'done' AND action ~ '^(topic|grant)' AND action <> 'grant.clear' ORDER BY a.id";
const UNAUDITED: &str = "SELECT work::text FROM changes c
    WHERE work ->> 'kind' <> 'scan' AND NOT EXISTS (SELECT FROM audit WHERE change_id = c.id)";

fn acls_of(topic: &str, Grant { user, group }: &Grant) -> Vec<Acl> {
    let principal = format!("User:{user}");
    match group {
        None => vec![allow(&principal, Operation::Write, Resource::Topic, topic)],
        Some(group) => vec![
            allow(&principal, Operation::Read, Resource::Topic, topic),
            allow(&principal, Operation::Read, Resource::Group, group),
        ],
    }
}

/// Every promise that was broken, in words.
pub async fn judge(rig: &Rig, calls: &[Call]) -> Vec<String> {
    let mut db = rig.portal.database().await;
    let intents: Vec<Intent> = sqlx::query_as(INTENTS).fetch_all(&mut db).await.unwrap();
    let records: Vec<Record> = sqlx::query_as(RECORDS).fetch_all(&mut db).await.unwrap();
    let unaudited: Vec<String> = sqlx::query_scalar(UNAUDITED).fetch_all(&mut db).await.unwrap();
    let mut broken: Vec<_> = unaudited.iter().map(|work| format!("a change has no audit row: {work}")).collect();

    let mut histories: BTreeMap<&str, (Vec<&Call>, Vec<&Intent>)> = BTreeMap::new();
    calls.iter().for_each(|call| histories.entry(&call.topic).or_default().0.push(call));
    intents.iter().for_each(|row| histories.entry(&row.object).or_default().1.push(row));
    let expected: BTreeMap<&str, Owned> =
        histories.iter().filter_map(|(name, (calls, rows))| Some((*name, replay(calls, rows, &mut broken)?))).collect();

    let (mut topics, mut acls) = (rig.foreign_topics.clone(), rig.foreign_acls.clone());
    for record in &records {
        let grants = record.grants.iter().map(|(user, group, _)| Grant { user: user.clone(), group: group.clone() });
        let (team, configs) = (record.team.clone(), record.configs.0.clone());
        let recorded = Owned { team, partitions: record.partitions as u64, configs, grants: grants.collect() };
        let settled = record.status == "active" && record.grants.iter().all(|(.., status)| status == "active");
        let (name, wanted) = (&record.name, expected.get(record.name.as_str()));
        if wanted != Some(&recorded) || !settled {
            broken.push(format!("{name} is recorded as {} {recorded:?}, and should be {wanted:?}", record.status));
        }
    }
    for (name, owned) in &expected {
        let record = records.iter().find(|record| record.name == *name);
        broken.extend(record.is_none().then(|| format!("{name} was created, and has no record")));
        let id = record.and_then(|record| record.kafka_id.clone()).unwrap_or_default();
        topics.insert(name.to_string(), Topic { id, partitions: owned.partitions, configs: owned.configs.clone() });
        acls.extend(owned.grants.iter().flat_map(|grant| acls_of(name, grant)));
    }

    // Nothing writes any more, but a broker's copy may still lag, so a difference has to show twice.
    let mut differences = compare(rig, &topics, &acls).await;
    if !differences.is_empty() {
        differences = compare(rig, &topics, &acls).await;
    }
    println!("Kafka's tools were asked about {} topics and {} ACLs", topics.len(), acls.len());
    broken.extend(differences);
    for (name, (calls, rows)) in histories.iter().filter(|(name, _)| broken.iter().any(|words| words.contains(*name))) {
        println!("The history of {name}:");
        calls.iter().for_each(|call| println!("  {call:?}"));
        rows.iter().for_each(|row| println!("  {row:?}"));
    }
    broken
}

async fn compare(rig: &Rig, topics: &BTreeMap<String, Topic>, acls: &BTreeSet<Acl>) -> Vec<String> {
    let (found_topics, found_acls) = tools::read(&rig.brokers[0].cluster()).await;
    let foreign = |is_foreign| if is_foreign { "foreign " } else { "" };
    let mut broken = Vec::new();
    for (name, wanted) in topics {
        let kind = foreign(rig.foreign_topics.contains_key(name));
        match found_topics.get(name) {
            None => broken.push(format!("the {kind}topic {name} is gone, and nobody asked for that")),
            Some(found) if found != wanted => {
                broken.push(format!("the {kind}topic {name} is {found:?}, and should be {wanted:?}"))
            }
            Some(_) => {}
        }
    }
    let unowned = found_topics.keys().filter(|name| !topics.contains_key(*name));
    broken.extend(unowned.map(|name| format!("the topic {name} is on the cluster, and has no owner")));
    let lacking = |acl| format!("the cluster lacks the {}ACL {acl}", foreign(rig.foreign_acls.contains(acl)));
    broken.extend(acls.difference(&found_acls).map(lacking));
    broken.extend(found_acls.difference(acls).map(|acl| format!("no grant explains the ACL {acl}")));
    broken
}
