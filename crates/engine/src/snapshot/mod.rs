//! The records and the broker's facts that some intents concern. Each intent changes it for the next.

mod broker;
mod names;
mod records;
mod rules;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::acl::{Acl, Operation, Resource};
use model::authorizer::Authorizer;
use model::cluster::ClusterFacts;
use model::limits::Limits;
use model::ownership::Name;
use model::record::ManagedBy;
use model::typed::{TeamName, TopicId};
use model::verdict::Answer;
use time::OffsetDateTime;
use uuid::Uuid;

pub(crate) use broker::answer;
pub use broker::{Broker, Seen};
pub(crate) use names::Holders;
pub(crate) use records::Records;
pub use records::{Deployment, Login, Stored, footprint};
pub use rules::{Approvals, Rules};

pub struct Snapshot {
    pub(crate) rules: Arc<Rules>,
    pub now: OffsetDateTime,
    pub(crate) facts: ClusterFacts,
    pub(crate) replacement: Option<(String, String)>,
    pub(crate) records: Records,
    pub(crate) broker: Arc<Broker>,
    /// The files that are being applied. What the plan makes is marked as theirs.
    pub source: Option<ManagedBy>,
    /// The teams whose grants the files may take over and mend. `None` is every team.
    pub(crate) speaks_for: Option<BTreeSet<TeamName>>,
    /// What Kafka's controller has said that it would refuse, by topic, and Connect by the item's subject.
    pub refusals: BTreeMap<String, String>,
    /// The subjects and versions that the plan so far registers.
    pub(crate) registering: BTreeSet<(String, i64)>,
    /// The latest expiries that approvers allow: for the grants on one team's topics, or with `None` for all.
    pub expiries: Vec<(Option<TeamName>, OffsetDateTime)>,
    /// Who must agree to the other clusters' parts of an indivisible change, and so to this one.
    pub also_needs: BTreeSet<model::actor::Party>,
    /// The subjects that the plan so far deletes.
    pub(crate) deleting: BTreeSet<String>,
    seed: Uuid,
    /// The ids that the plan has given out, which no digest may depend on.
    made: BTreeSet<Uuid>,
    acls: OnceCell<Authorizer>,
}

impl Snapshot {
    /// New ids count up from `seed`, which is a fresh one.
    pub fn new(rules: Arc<Rules>, mut stored: Stored, broker: Arc<Broker>, now: OffsetDateTime, seed: Uuid) -> Self {
        Self {
            facts: std::mem::take(&mut stored.facts),
            replacement: stored.replacement.take(),
            records: Records::new(stored),
            source: None,
            speaks_for: None,
            refusals: BTreeMap::new(),
            made: BTreeSet::new(),
            registering: BTreeSet::new(),
            deleting: BTreeSet::new(),
            expiries: Vec::new(),
            also_needs: BTreeSet::new(),
            acls: OnceCell::new(),
            rules,
            now,
            broker,
            seed,
        }
    }

    /// A cluster with no portal: no records, and no rules.
    pub fn bare(facts: ClusterFacts, broker: Arc<Broker>) -> Self {
        let stored = Stored { facts, ..Stored::default() };
        Self::new(Arc::default(), stored, broker, OffsetDateTime::UNIX_EPOCH, Uuid::nil())
    }

    pub(crate) fn new_id<Id: From<Uuid>>(&mut self) -> Id {
        let id = Uuid::from_u128(self.seed.as_u128().wrapping_add(self.made.len() as u128 + 1));
        self.made.insert(id);
        id.into()
    }

    pub(crate) fn is_made(&self, id: impl Into<Uuid>) -> bool {
        self.made.contains(&id.into())
    }

    /// Tells the ids that have been made by now from later ones.
    pub(crate) fn made_so_far(&self) -> impl Fn(&Uuid) -> bool + use<> {
        let (seed, count) = (self.seed.as_u128(), self.made.len() as u128);
        move |id| id.as_u128().wrapping_sub(seed) <= count
    }

    /// The broker's ACLs, as the plan so far would leave them.
    pub(crate) fn acls(&self) -> &Authorizer {
        self.acls.get_or_init(|| self.broker.acls.iter().cloned().collect())
    }

    /// Returns whether the ACL was there before.
    pub(crate) fn set_acl(&mut self, acl: &Acl, present: bool) -> bool {
        self.acls();
        self.acls.get_mut().is_some_and(|acls| acls.set(acl, present))
    }

    pub(crate) fn limits(&self, team: Option<&str>) -> Limits {
        team.and_then(|team| self.records.limits.get(team)).copied().unwrap_or(self.rules.limits)
    }

    /// The topic's owner, and the teams with a grant that lets them do this to it.
    pub(crate) fn teams_that(&self, operation: Operation, topic: &str) -> Vec<TeamName> {
        let (mut grants, name) = (self.records.grants_on(topic), Name::literal(Resource::Topic, topic));
        let is_let_in = |principal| self.acls().verdict(principal, None, &name, operation).answer != Answer::Denied;
        grants.retain(|grant| self.facts.platform.is_iam(&grant.principal) || is_let_in(&grant.principal));
        let owner = self.records.topic(topic).map(|topic| &topic.team);
        model::reading::teams_that(operation, topic, owner, grants, self.now).into_iter().cloned().collect()
    }

    pub(crate) fn is_on_broker(&self, topic: &str) -> bool {
        self.broker.topic_names.contains(topic) || self.records.scanned.contains(topic)
    }

    /// Something that the worker finished after the broker was read only looks missing.
    pub(crate) fn read_is_current(&self, topic: Option<TopicId>) -> bool {
        self.broker.fresh && !self.records.just_changed.contains(&topic)
    }
}
