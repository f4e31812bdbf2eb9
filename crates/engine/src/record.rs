//! A change to the portal's records, and what a plan's changes come to together.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::connector::ConnectorRecord;
use model::limits::Limits;
use model::ownership::Name;
use model::reading::Pass;
use model::record::{Grant, KafkaUser, Reservation, TopicRecord};
use model::typed::{GrantId, TeamName, TopicId, TopicName, UserId};
use uuid::Uuid;

use crate::drift::DriftRow;

#[derive(Debug, Clone, PartialEq)]
pub struct Change<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Record {
    Topic(Box<Change<TopicRecord>>),
    User(Box<Change<KafkaUser>>),
    Grant(Box<Change<Grant>>),
    Connector(Box<Change<ConnectorRecord>>),
    Reservation(Change<Reservation>),
    /// ACLs become the portal's to delete, or with `now` false cease to be.
    Managed {
        acls: Vec<Acl>,
        now: bool,
    },
    Settled(DriftRow),
    /// A team is admitted.
    Team(TeamName),
    Limits {
        team: TeamName,
        change: Change<Limits>,
    },
    Pass {
        topic: TopicName,
        change: Change<Pass>,
    },
    /// A park or a replay, by its change.
    Cancelled(i64),
    /// A request, by its id.
    Withdrawn(i64),
    /// Kafka's id of the cluster.
    Cluster {
        from: String,
        to: String,
    },
}

/// Each record's state before a plan and after it, to be written in bulk.
#[derive(Debug, Default)]
pub struct Writes<'a> {
    pub topics: BTreeMap<TopicId, Change<&'a TopicRecord>>,
    pub users: BTreeMap<UserId, Change<&'a KafkaUser>>,
    pub grants: BTreeMap<GrantId, Change<&'a Grant>>,
    pub connectors: BTreeMap<Uuid, Change<&'a ConnectorRecord>>,
    pub reservations: BTreeMap<&'a Name, Change<&'a Reservation>>,
    pub managed: BTreeSet<Acl>,
    pub unmanaged: BTreeSet<Acl>,
    pub settled: Vec<i64>,
    pub admitted: Vec<&'a str>,
    pub limits: BTreeMap<&'a str, Option<Limits>>,
    pub withdrawn: Vec<i64>,
    pub passes: BTreeMap<Uuid, Change<&'a Pass>>,
    pub cancelled: Vec<i64>,
    pub identity: Option<&'a str>,
}

fn merge<'a, K: Ord, T>(all: &mut BTreeMap<K, Change<&'a T>>, change: &'a Change<T>, key: fn(&'a T) -> K) {
    let (before, after) = (change.before.as_ref(), change.after.as_ref());
    if let Some(record) = after.or(before) {
        all.entry(key(record)).or_insert(Change { before, after }).after = after;
    }
}

impl<'a> Writes<'a> {
    pub(crate) fn add(&mut self, record: &'a Record) {
        match record {
            Record::Topic(change) => merge(&mut self.topics, change, |topic| topic.id),
            Record::User(change) => merge(&mut self.users, change, |user| user.id),
            Record::Grant(change) => merge(&mut self.grants, change, |grant| grant.id),
            Record::Connector(change) => merge(&mut self.connectors, change, |one| one.id),
            Record::Reservation(change) => merge(&mut self.reservations, change, |held| &held.name),
            Record::Managed { acls, now: true } => self.managed.extend(acls.iter().cloned()),
            Record::Managed { acls, now: false } => self.unmanaged.extend(acls.iter().cloned()),
            Record::Settled(row) => self.settled.push(row.id),
            Record::Team(team) => self.admitted.push(team),
            Record::Limits { team, change } => drop(self.limits.insert(team, change.after)),
            Record::Pass { change, .. } => merge(&mut self.passes, change, |pass| pass.id),
            Record::Cancelled(id) => self.cancelled.push(*id),
            Record::Withdrawn(id) => self.withdrawn.push(*id),
            Record::Cluster { to, .. } => self.identity = Some(to),
        }
    }
}
