//! The digest of a plan: what it changes, what it takes, what it breaches, and what it relies on.
//!
//! It leaves out the ids that the plan makes, times that count from now, figures that move, and all wording.

use model::reading::Pass;
use model::record::{Grant, GrantStatus, KafkaUser, ManagedBy, Status, TopicRecord};
use model::typed::TeamName;
use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::record::{Change, Record};
use crate::{Item, Snapshot, Step};

/// Raised whenever the same plan would get another digest.
const VERSION: u32 = 2;

pub(crate) fn of(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(&(VERSION, value)).unwrap_or_default()))
}

impl Item {
    pub fn digest(&self) -> String {
        of(&(&self.effect, self.breaches.iter().map(|breach| &breach.rule).collect::<Vec<_>>()))
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum StableStep<'a> {
    Whole(&'a Step),
    /// Where "latest" is moves with every message.
    Offsets(&'a str, &'a str, &'a str, Vec<(i32, Option<i64>)>),
}

fn stable(step: &Step) -> StableStep<'_> {
    let Step::MoveOffsets { group, topic, to, moves } = step else { return StableStep::Whole(step) };
    StableStep::Offsets(group, topic, to, moves.iter().map(|one| (one.partition, one.from)).collect())
}

/// The digest of what an item does.
pub(crate) fn effect(s: &Snapshot, item: &Item) -> String {
    let records: Vec<Value> = item.changes().map(|record| face(s, item, record)).collect();
    // A quarantine suspends whatever retention the topic has by then.
    let counts = |step: &&Step| item.later.is_empty() || !matches!(step, Step::AlterConfigs { .. });
    let steps = [&item.steps, &item.later].map(|steps| steps.iter().filter(counts).map(stable).collect::<Vec<_>>());
    of(&(&s.rules.cluster, &item.pins, records, steps, &item.losses))
}

fn face(s: &Snapshot, item: &Item, record: &Record) -> Value {
    match record {
        Record::Topic(change) => moved(change, |topic| json!(["topic", topic.name]), topic_fields),
        Record::User(change) => moved(change, |user| json!(["user", user.name]), user_fields),
        Record::Grant(change) => {
            let identity = |grant: &Grant| json!(["grant", grant.user, Some(grant.id).filter(|id| !s.is_made(*id))]);
            moved(change, identity, |grant| grant_fields(grant, item.span))
        }
        Record::Reservation(change) => json!([change.before, change.after]),
        Record::Managed { acls, now } => json!([acls, now]),
        Record::Settled(row) => json!([row.topic, row.finding]),
        Record::Limits { team, change } => json!([team, change.before, change.after]),
        Record::Withdrawn(id) | Record::Cancelled(id) => json!(id),
        Record::Pass { change, .. } => {
            let terms = |pass: &Pass| {
                json!([
                    pass.holder.id,
                    pass.unmasked,
                    pass.emergency,
                    item.span,
                    item.span.is_none().then(|| pass.until.unix_timestamp())
                ])
            };
            json!([change.before.as_ref().map(|pass| pass.id), change.after.as_ref().map(terms)])
        }
        Record::Cluster { from, to } => json!([from, to]),
    }
}

/// Only the fields that change, so that someone else's edit of another one leaves the plan standing.
fn moved<T>(change: &Change<T>, identity: impl Fn(&T) -> Value, fields: impl Fn(&T) -> Value) -> Value {
    let side = |record: &Option<T>| match record.as_ref().map(&fields) {
        Some(Value::Object(fields)) => fields,
        _ => Map::new(),
    };
    let (mut before, mut after) = (side(&change.before), side(&change.after));
    before.retain(|key, value| after.get(key) != Some(value) || after.remove(key).is_none());
    json!([change.after.as_ref().or(change.before.as_ref()).map(identity), before, after])
}

fn source(by: &Option<ManagedBy>) -> Option<(&String, &Option<TeamName>)> {
    by.as_ref().map(|by| (&by.name, &by.team))
}

fn topic_fields(topic: &TopicRecord) -> Value {
    let spec = topic.intended();
    let mut fields = json!({
        "team": topic.team,
        "status": if topic.status == Status::Pending { Status::Active } else { topic.status },
        "description": topic.description,
        "organisation": topic.organisation,
        "partitions": spec.partitions,
        "replication_factor": spec.replication_factor,
        "kafka_id": topic.kafka_id,
        "source": source(&topic.source),
    });
    spec.configs.into_iter().for_each(|(key, value)| fields[format!("configs.{key}")] = value.into());
    topic.masks.iter().for_each(|path| fields[format!("masks.{path}")] = true.into());
    fields
}

fn user_fields(user: &KafkaUser) -> Value {
    json!({
        "team": user.team,
        "organisation": user.organisation,
        "quota": user.quota,
        "deleting": user.deleting,
        "credentials": user.credentials,
        "source": source(&user.source),
    })
}

fn grant_fields(grant: &Grant, span: Option<i64>) -> Value {
    json!({
        "spec": grant.spec,
        "rules": grant.acls,
        "revoking": grant.status == GrantStatus::Revoking,
        "expiry": grant.expires_at.map(|at| (span, span.is_none().then(|| at.unix_timestamp()))),
        "source": source(&grant.source),
    })
}
