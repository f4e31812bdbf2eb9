//! The digest of a plan: what it changes, what it takes, what it breaches, and what it relies on.
//!
//! It leaves out the ids that the plan makes, times that count from now, figures that move, and all wording.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Rule;
use model::connector::ConnectorRecord;
use model::grant::GrantSpec;
use model::reading::Pass;
use model::record::{Grant, GrantStatus, KafkaUser, ManagedBy, Status, TopicRecord};
use model::topic::TopicSpec;
use model::typed::TeamName;
use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::record::{Change, Record};
use crate::{Item, Snapshot, Step};

/// Raised whenever the same plan would get another digest.
const VERSION: u32 = 4;

pub(crate) fn of(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(&(VERSION, value)).unwrap_or_default()))
}

impl Item {
    /// The teams of the topics and users that it relies on, by their ids.
    pub fn owners(&self) -> BTreeMap<uuid::Uuid, TeamName> {
        self.pins.iter().filter_map(|(id, pin)| Some((*id, pin.team.clone()?))).collect()
    }

    pub fn digest(&self) -> String {
        of(&(&self.effect, self.owners(), self.breaches.iter().map(|breach| &breach.rule).collect::<Vec<_>>()))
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

/// The digest of what an item does. It leaves out whose things those are, so that a request can follow a transfer.
pub(crate) fn effect(s: &Snapshot, item: &Item) -> String {
    let records: Vec<String> =
        item.changes().map(|record| face(s, item, record)).chain(item.relies_on.clone()).collect();
    // A quarantine suspends whatever retention the topic has by then.
    let counts = |step: &&Step| item.later.is_empty() || !matches!(step, Step::AlterConfigs { .. });
    let steps = [&item.steps, &item.later].map(|steps| steps.iter().filter(counts).map(stable).collect::<Vec<_>>());
    let pins = Vec::from_iter(item.pins.iter().map(|(id, pin)| (id, pin.status)));
    of(&(&s.rules.cluster, pins, records, steps, &item.losses))
}

fn text(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default()
}

fn face(s: &Snapshot, item: &Item, record: &Record) -> String {
    match record {
        Record::Topic(change) => moved(change, |topic| ("topic", &topic.name), topic_fields),
        Record::User(change) => moved(change, |user| ("user", &user.name), user_fields),
        Record::Grant(change) => moved(
            change,
            |grant| ("grant", &grant.user, Some(grant.id).filter(|id| !s.is_made(*id))),
            |grant| grant_fields(grant, item.span),
        ),
        Record::Connector(change) => moved(change, |one| ("connector", &one.name), connector_fields),
        Record::Reservation(change) => text((&change.before, &change.after)),
        Record::Managed { acls, now } => text((acls, now)),
        Record::Settled(row) => text((&row.topic, &row.finding)),
        Record::Limits { team, change } => text((team, change.before, change.after)),
        Record::Team(team) => text(team),
        Record::Withdrawn(id) | Record::Cancelled(id) => text(id),
        Record::Pass { change, .. } => {
            let end = |pass: &Pass| (item.span, item.span.is_none().then(|| pass.until.unix_timestamp()));
            let terms = |pass: &Pass| (pass.holder.id, pass.unmasked, pass.emergency, end(pass));
            text((change.before.as_ref().map(|pass| pass.id), change.after.as_ref().map(terms)))
        }
        Record::Cluster { from, to } => text((from, to)),
    }
}

/// Only the fields that change, so that someone else's edit of another one leaves the plan standing.
fn moved<'a, T, I: Serialize, F: Serialize>(
    change: &'a Change<T>,
    identity: impl Fn(&'a T) -> I,
    fields: impl Fn(&'a T) -> F,
) -> String {
    let identity = change.after.as_ref().or(change.before.as_ref()).map(identity);
    let sides = [&change.before, &change.after].map(|record| record.as_ref().map(&fields));
    if sides.iter().any(Option::is_none) {
        return text((identity, sides));
    }
    let [mut before, mut after] = sides.map(|side| match json!(side) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    });
    before.retain(|key, value| after.get(key) != Some(value) || after.remove(key).is_none());
    text((identity, before, after))
}

type Source<'a> = Option<(&'a String, &'a Option<TeamName>)>;

fn source(by: &Option<ManagedBy>) -> Source<'_> {
    by.as_ref().map(|by| (&by.name, &by.team))
}

fn topic_fields(topic: &TopicRecord) -> impl Serialize {
    #[derive(Serialize)]
    struct Fields<'a> {
        team: &'a TeamName,
        status: Status,
        description: &'a str,
        organisation: &'a Option<String>,
        partitions: i32,
        replication_factor: i32,
        kafka_id: &'a Option<String>,
        source: Source<'a>,
        /// Each config and mask is a field of its own.
        #[serde(flatten)]
        each: BTreeMap<String, String>,
    }
    let TopicRecord { team, description, organisation, kafka_id, .. } = topic;
    let TopicSpec { partitions, replication_factor, configs } = topic.intended();
    let status = if topic.status == Status::Pending { Status::Active } else { topic.status };
    let configs = configs.into_iter().map(|(key, value)| (format!("configs.{key}"), value));
    let about = topic.about.parts().into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
    let ending = topic.deprecation.iter().flat_map(|one| {
        [("deprecated", text(&one.terms)), ("approved", text(one.approved)), ("shut_out", text(one.shut_out))]
    });
    let each = configs
        .chain(about)
        .chain(ending.map(|(key, value)| (key.into(), value)))
        .chain(topic.masks.iter().map(|path| (format!("masks.{path}"), String::new())))
        .collect();
    let source = source(&topic.source);
    Fields { team, status, description, organisation, partitions, replication_factor, kafka_id, source, each }
}

fn user_fields(user: &KafkaUser) -> Value {
    json!({
        "team": user.team,
        "organisation": user.organisation,
        "quota": user.quota,
        "deleting": user.deleting,
        "credentials": user.credentials, "blocks": user.blocks, "service": user.service,
        "source": source(&user.source),
    })
}

fn connector_fields(one: &ConnectorRecord) -> Value {
    let marks = BTreeMap::from_iter(one.settings.secrets.iter().map(|(key, secret)| (key, &secret.mark)));
    json!({
        "team": one.team, "connect": one.connect, "config": (one.settings.whole(), marks), "state": one.state,
        "deleting": one.deleting, "source": source(&one.source),
    })
}

fn grant_fields(grant: &Grant, span: Option<i64>) -> impl Serialize {
    #[derive(Serialize)]
    struct Fields<'a> {
        spec: &'a GrantSpec,
        rules: &'a BTreeSet<Rule>,
        revoking: bool,
        expiry: Option<(Option<i64>, Option<i64>)>,
        source: Source<'a>,
    }
    Fields {
        spec: &grant.spec,
        rules: &grant.acls,
        revoking: grant.status == GrantStatus::Revoking,
        expiry: grant.expires_at.map(|at| (span, span.is_none().then(|| at.unix_timestamp()))),
        source: source(&grant.source),
    }
}
