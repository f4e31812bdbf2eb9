//! The portal's records, indexed so that a plan's cost grows in line with its size.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use model::acl::{self, Acl, Pattern, Resource, Rule};
use model::cluster::ClusterFacts;
use model::configs::SIZE_LIMIT;
use model::connector::{ConnectorRecord, Found};
use model::limits::{Footprint, Limits};
use model::message::Position;
use model::names::{EVERYONE, collision_key, user_name};
use model::ownership::Name;
use model::reading::Pass;
use model::record::{Grant, GrantStatus, KafkaUser, Reservation, Status, TopicRecord};
use model::recovery::Recovery;
use model::typed::{ClusterName, GrantId, TeamName, TopicId, TopicName, UserId};
use uuid::Uuid;

use crate::drift::DriftRow;
use crate::record::{Change, Record};
use crate::request::OpenRequest;

const FIRST: GrantId = GrantId(Uuid::nil());
const LAST: GrantId = GrantId(Uuid::max());

/// What the store reads for a [`crate::Concern`].
#[derive(Debug, Clone, Default)]
pub struct Stored {
    pub facts: ClusterFacts,
    /// While another cluster answers at the address: Kafka's id of the recorded one, and of that one.
    pub replacement: Option<(String, String)>,
    pub admitted: BTreeSet<TeamName>,
    pub limits: BTreeMap<TeamName, Limits>,
    pub topics: Vec<TopicRecord>,
    /// Bytes on disk, by topic.
    pub sizes: BTreeMap<String, i64>,
    /// The named topics that the last scan saw.
    pub scanned: BTreeSet<String>,
    /// Each with the quota that it will have once its pending changes are through.
    pub users: Vec<KafkaUser>,
    /// Every credential of the cluster, by its principal, where ACLs are concerned.
    pub logins: HashMap<String, Login>,
    pub grants: Vec<Grant>,
    pub reservations: Vec<Reservation>,
    /// The ACLs that the portal created or adopted, which are all that it may delete.
    pub managed: BTreeSet<Acl>,
    /// ACLs on topics that the portal has removed, and that a read may still show.
    pub just_removed: BTreeSet<Acl>,
    pub drift: Vec<DriftRow>,
    /// Topics with a create on its way, and whether that can still be cancelled.
    pub creating: BTreeMap<TopicId, bool>,
    /// Topics with a change that went through after the broker was read. `None` stands for changes to no topic.
    pub just_changed: BTreeSet<Option<TopicId>>,
    /// By topic: the clusters that share the registry and have that name too, each with its team there.
    pub namesakes: BTreeMap<TopicName, Vec<(ClusterName, Option<TeamName>)>>,
    /// By successor, the deprecated topics that name it.
    pub forerunners: BTreeMap<String, Vec<TopicName>>,
    /// Those of the source that is being applied.
    pub requests: Vec<OpenRequest>,
    pub passes: Vec<Pass>,
    /// Those on their way, by their changes.
    pub recoveries: BTreeMap<i64, Recovery>,
    /// Those of the dead letters that have been replayed, each with its topic.
    pub replayed: BTreeSet<(String, Position)>,
    /// The concerned services' users, on every cluster.
    pub deployments: Vec<Deployment>,
    /// The principals whose password is being sent to Kafka.
    pub awaiting_password: BTreeSet<String>,
    /// Those that were admitted once, and are not now.
    pub suspended: BTreeSet<TeamName>,
    /// All where they are concerned, and otherwise those of the users.
    pub connectors: Vec<ConnectorRecord>,
    pub found: Vec<Found>,
}

/// One environment of a service.
#[derive(Debug, Clone)]
pub struct Deployment {
    pub service: String,
    pub environment: String,
    pub cluster: ClusterName,
    pub user: String,
    pub team: TeamName,
}

/// Whose a principal is.
#[derive(Debug, Clone)]
pub struct Login {
    pub user: String,
    pub team: Option<TeamName>,
}

#[derive(Default)]
pub(crate) struct Records {
    pub admitted: BTreeSet<TeamName>,
    pub limits: BTreeMap<TeamName, Limits>,
    pub scanned: BTreeSet<String>,
    pub managed: BTreeSet<Acl>,
    pub just_removed: BTreeSet<Acl>,
    pub drift: BTreeMap<i64, DriftRow>,
    pub creating: BTreeMap<TopicId, bool>,
    pub just_changed: BTreeSet<Option<TopicId>>,
    pub namesakes: BTreeMap<TopicName, Vec<(ClusterName, Option<TeamName>)>>,
    /// By successor, the deprecated topics that name it.
    pub forerunners: BTreeMap<String, Vec<TopicName>>,
    pub requests: Vec<OpenRequest>,
    pub passes: Vec<Pass>,
    /// Those on their way, by their changes.
    pub recoveries: BTreeMap<i64, Recovery>,
    /// Those of the dead letters that have been replayed, each with its topic.
    pub replayed: BTreeSet<(String, Position)>,

    pub deployments: Vec<Deployment>,
    pub suspended: BTreeSet<TeamName>,
    pub awaiting_password: BTreeSet<String>,
    pub connectors: BTreeMap<String, ConnectorRecord>,
    pub found: Vec<Found>,
    /// By collision key, then name.
    topics: BTreeMap<(String, String), TopicRecord>,
    sizes: BTreeMap<String, i64>,
    /// Each team's topics, partitions and storage.
    footprints: HashMap<TeamName, [i128; 3]>,
    users: HashMap<UserId, KafkaUser>,
    /// By a user's own name, and by each of its credentials'.
    user_ids: BTreeMap<String, UserId>,
    logins: HashMap<String, Login>,
    grants: HashMap<GrantId, Grant>,
    /// The user, the topic that the grant's spec names or else nothing, and the grant.
    by_user: BTreeSet<(UserId, String, GrantId)>,
    by_topic: BTreeSet<(String, GrantId)>,
    /// Grants with a rule on a topic prefix, or on every topic.
    broad: BTreeSet<GrantId>,
    /// How many grants that are not being revoked hold a user's rule.
    held: HashMap<(UserId, Rule), i32>,
    literals: BTreeMap<(Resource, String, String), Reservation>,
    prefixes: BTreeMap<Name, Reservation>,
}

/// What a topic counts for against its team's limits, pending edits included. It has `bytes` on disk.
fn weight(topic: &TopicRecord, bytes: Option<i64>) -> [i128; 3] {
    if topic.status == Status::Deleting {
        return [0; 3];
    }
    let spec = topic.intended();
    let (partitions, replicas) = (i128::from(spec.partitions), i128::from(spec.replication_factor));
    let limit = spec.configs.get(SIZE_LIMIT).and_then(|bytes| bytes.parse::<i64>().ok()).unwrap_or(0);
    let held = i128::from(bytes.unwrap_or(0)) / i128::from(topic.replication_factor.max(1)) * replicas;
    [1, partitions, held.max(i128::from(limit) * partitions * replicas)]
}

fn as_footprint(sums: [i128; 3]) -> Footprint {
    let [topics, partitions, storage] = sums.map(|sum| i64::try_from(sum).unwrap_or(i64::MAX));
    Footprint { topics, partitions, storage }
}

/// What these topics count for together.
pub fn footprint(topics: &[TopicRecord], sizes: &BTreeMap<String, i64>) -> Footprint {
    let weights = topics.iter().map(|topic| weight(topic, sizes.get(topic.name.as_str()).copied()));
    as_footprint(weights.fold([0; 3], |sums, one| std::array::from_fn(|n| sums[n] + one[n])))
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, value: T, present: bool) {
    if present {
        set.insert(value);
    } else {
        set.remove(&value);
    }
}

impl Records {
    pub fn new(stored: Stored) -> Self {
        let Stored { admitted, limits, sizes, scanned, logins, managed, creating, .. } = stored;
        let mut records = Self {
            drift: stored.drift.into_iter().map(|row| (row.id, row)).collect(),
            just_changed: stored.just_changed,
            just_removed: stored.just_removed,
            namesakes: stored.namesakes,
            forerunners: stored.forerunners,
            requests: stored.requests,
            passes: stored.passes,
            recoveries: stored.recoveries,
            replayed: stored.replayed,
            deployments: stored.deployments,
            suspended: stored.suspended,
            connectors: stored.connectors.into_iter().map(|one| (one.name.clone(), one)).collect(),
            found: stored.found,
            awaiting_password: stored.awaiting_password,
            ..Self { admitted, limits, sizes, scanned, logins, managed, creating, ..Self::default() }
        };
        stored.topics.into_iter().for_each(|topic| records.set_topic(topic, true));
        stored.users.into_iter().for_each(|user| records.set_user(user, true));
        stored.grants.into_iter().for_each(|grant| records.set_grant(grant, true));
        stored.reservations.into_iter().for_each(|held| records.set_reservation(held, true));
        records
    }

    /// Makes a change, or with `forward` false takes it back.
    pub fn apply(&mut self, record: &Record, forward: bool) {
        match record {
            Record::Topic(change) => self.swap(change, forward, Self::set_topic),
            Record::User(change) => self.swap(change, forward, Self::set_user),
            Record::Grant(change) => self.swap(change, forward, Self::set_grant),
            Record::Connector(change) => self.swap(change, forward, |records, one, present| {
                drop(if present {
                    records.connectors.insert(one.name.clone(), one)
                } else {
                    records.connectors.remove(&one.name)
                });
            }),
            Record::Reservation(change) => self.swap(change, forward, Self::set_reservation),
            Record::Managed { acls, now } => {
                acls.iter().for_each(|acl| toggle(&mut self.managed, acl.clone(), *now == forward));
            }
            Record::Settled(row) if forward => drop(self.drift.remove(&row.id)),
            Record::Settled(row) => drop(self.drift.insert(row.id, row.clone())),
            Record::Limits { team, change } => match if forward { change.after } else { change.before } {
                Some(limits) => drop(self.limits.insert(team.clone(), limits)),
                None => drop(self.limits.remove(team)),
            },
            Record::Team(team) => toggle(&mut self.admitted, team.clone(), forward),
            Record::Pass { .. } | Record::Cancelled(_) | Record::Withdrawn(_) | Record::Cluster { .. } => {}
        }
    }

    fn swap<T: Clone>(&mut self, change: &Change<T>, forward: bool, set: fn(&mut Self, T, bool)) {
        let (old, new) = if forward { (&change.before, &change.after) } else { (&change.after, &change.before) };
        old.iter().for_each(|old| set(self, old.clone(), false));
        new.iter().for_each(|new| set(self, new.clone(), true));
    }

    fn set_topic(&mut self, topic: TopicRecord, present: bool) {
        let weight = weight(&topic, self.sizes.get(topic.name.as_str()).copied());
        let sums = self.footprints.entry(topic.team.clone()).or_default();
        (0..3).for_each(|n| sums[n] += if present { weight[n] } else { -weight[n] });
        let key = (collision_key(&topic.name), topic.name.to_string());
        drop(if present { self.topics.insert(key, topic) } else { self.topics.remove(&key) });
    }

    fn set_user(&mut self, user: KafkaUser, present: bool) {
        let principals =
            user.credentials.iter().map(|one| &one.principal).chain(user.blocks.iter().map(|one| &one.principal));
        for name in principals.map(|principal| user_name(principal)).chain([user.name.as_str()]) {
            let _ = if present { self.user_ids.insert(name.into(), user.id) } else { self.user_ids.remove(name) };
        }
        drop(if present { self.users.insert(user.id, user) } else { self.users.remove(&user.id) });
    }

    fn set_grant(&mut self, grant: Grant, present: bool) {
        toggle(&mut self.by_user, (grant.user_id, grant.spec.topic().unwrap_or_default().into(), grant.id), present);
        for rule in &grant.acls {
            match rule.topic() {
                Some(topic) => toggle(&mut self.by_topic, (topic.into(), grant.id), present),
                None if rule.resource == Resource::Topic => toggle(&mut self.broad, grant.id, present),
                None => {}
            }
            if grant.status != GrantStatus::Revoking {
                *self.held.entry((grant.user_id, rule.clone())).or_default() += if present { 1 } else { -1 };
            }
        }
        drop(if present { self.grants.insert(grant.id, grant) } else { self.grants.remove(&grant.id) });
    }

    fn set_reservation(&mut self, held: Reservation, present: bool) {
        let (name, key) = (held.name.clone(), (held.name.resource, held.name.key(), held.name.name.clone()));
        drop(match (name.pattern, present) {
            (Pattern::Prefixed | Pattern::Glob, true) => self.prefixes.insert(name, held),
            (Pattern::Prefixed | Pattern::Glob, false) => self.prefixes.remove(&name),
            (Pattern::Literal, true) => self.literals.insert(key, held),
            (Pattern::Literal, false) => self.literals.remove(&key),
        });
    }

    pub fn topic(&self, name: &str) -> Option<&TopicRecord> {
        self.topics.get(&(collision_key(name), name.into()))
    }

    /// By name.
    pub fn topics(&self) -> Vec<&TopicRecord> {
        let mut all: Vec<_> = self.topics.values().collect();
        all.sort_by_key(|topic| &topic.name);
        all
    }

    /// The topics that a name or prefix touches, with `.` and `_` as one character.
    pub fn topics_under<'a>(&'a self, name: &Name) -> Vec<&'a TopicRecord> {
        let from = self.topics.range((name.key(), String::new())..).map(|(_, topic)| topic);
        from.take_while(|topic| name.resource == Resource::Topic && name.covers(&topic.name)).collect()
    }

    /// The topics that a rule covers, as Kafka matches them.
    pub fn topics_of(&self, rule: &Rule) -> Vec<&TopicRecord> {
        let mut under = self.topics_under(&Name::of(rule).unwrap_or_else(|| Name::prefix(rule.resource, "")));
        under.retain(|topic| rule.covers(Resource::Topic, &topic.name));
        under
    }

    pub fn footprint(&self, team: &str) -> Footprint {
        as_footprint(self.footprints.get(team).copied().unwrap_or_default())
    }

    /// By its own name, or by that of one of its credentials.
    pub fn user(&self, name: &str) -> Option<&KafkaUser> {
        self.users.get(self.user_ids.get(name)?)
    }

    pub fn user_by_id(&self, id: UserId) -> Option<&KafkaUser> {
        self.users.get(&id)
    }

    /// By name.
    pub fn users(&self) -> Vec<&KafkaUser> {
        let mut all: Vec<_> = self.users.values().collect();
        all.sort_by_key(|user| &user.name);
        all
    }

    /// The user that a principal signs in as, and its team.
    pub fn holder<'a>(&'a self, principal: &'a str) -> (&'a str, Option<&'a TeamName>) {
        match (self.user(user_name(principal)), self.logins.get(principal)) {
            (Some(KafkaUser { name, team, .. }), _) | (None, Some(Login { user: name, team })) => (name, team.as_ref()),
            (None, None) => (user_name(principal), None),
        }
    }

    pub fn grant(&self, id: GrantId) -> Option<&Grant> {
        self.grants.get(&id)
    }

    fn sorted<'a>(&'a self, ids: impl IntoIterator<Item = &'a GrantId>) -> Vec<&'a Grant> {
        let mut all: Vec<&Grant> = ids.into_iter().filter_map(|id| self.grants.get(id)).collect();
        all.sort_by_key(|grant| (&grant.user, grant.id));
        all.dedup_by_key(|grant| grant.id);
        all
    }

    /// By their users' names.
    pub fn grants(&self) -> Vec<&Grant> {
        self.sorted(self.grants.keys())
    }

    pub fn grants_of(&self, user: UserId) -> Vec<&Grant> {
        let from = self.by_user.range((user, String::new(), FIRST)..);
        self.sorted(from.take_while(|(holder, ..)| *holder == user).map(|(.., id)| id))
    }

    /// A user's grants that are not being revoked, among those whose spec names this topic, or none.
    pub fn live_grants(&self, user: UserId, topic: Option<&str>) -> impl Iterator<Item = &Grant> + use<'_> {
        let topic = topic.unwrap_or_default().to_string();
        let ids = self.by_user.range((user, topic.clone(), FIRST)..=(user, topic, LAST));
        ids.filter_map(|(.., id)| self.grants.get(id)).filter(|grant| grant.status != GrantStatus::Revoking)
    }

    /// The grants that bear on a topic: by name, by prefix or by wildcard.
    pub fn grants_on(&self, topic: &str) -> Vec<&Grant> {
        let named = self.by_topic.range((topic.to_string(), FIRST)..=(topic.to_string(), LAST));
        let broad = self.broad.iter().filter(|id| self.grants.get(id).is_some_and(|grant| grant.touches(topic)));
        self.sorted(named.map(|(_, id)| id).chain(broad))
    }

    pub fn holds(&self, user: UserId, rule: &Rule) -> bool {
        self.held.get(&(user, rule.clone())).is_some_and(|count| *count > 0)
    }

    /// Whether a grant, a block, a quarantine or a shut-out calls for an ACL.
    pub fn is_desired(&self, acl: &Acl) -> bool {
        let signs_in = |user: &&KafkaUser| user.logins().any(|principal| *principal == acl.principal);
        let shuts_out = |topic: &TopicRecord| topic.is_shut() && acl::quarantine(&topic.name).contains(acl);
        self.user(user_name(&acl.principal)).filter(signs_in).is_some_and(|user| self.holds(user.id, &acl.rule))
            || self.is_of_block(acl)
            || (acl.principal == EVERYONE && acl.rule.topic().and_then(|name| self.topic(name)).is_some_and(shuts_out))
    }

    pub fn is_of_block(&self, acl: &Acl) -> bool {
        let mut blocks = self.user(user_name(&acl.principal)).into_iter().flat_map(|user| &user.blocks);
        blocks.any(|block| block.principal == acl.principal && block.rules.contains(&acl.rule))
    }

    /// Whether an ACL may be on the broker by now. One on a topic that is still being created waits.
    pub fn is_due(&self, acl: &Acl) -> bool {
        let topic = acl.rule.topic().and_then(|name| self.topic(name));
        self.is_desired(acl) && topic.is_none_or(|topic| topic.status != Status::Pending)
    }

    /// A grant's rules, for each of its user's credentials.
    pub fn acls_of(&self, grant: &Grant) -> BTreeSet<Acl> {
        let credentials = self.users.get(&grant.user_id).into_iter().flat_map(|user| &user.credentials);
        credentials.flat_map(|c| grant.acls.iter().map(|rule| rule.of(&c.principal))).collect()
    }

    pub fn reservation(&self, name: &Name) -> Option<&Reservation> {
        match name.pattern {
            Pattern::Prefixed | Pattern::Glob => self.prefixes.get(name),
            Pattern::Literal => self.literals.get(&(name.resource, name.key(), name.name.clone())),
        }
    }

    /// Those that overlap a name, in the order of their own.
    pub fn reservations_at(&self, name: &Name) -> Vec<&Reservation> {
        let from = self.literals.range((name.resource, name.key(), String::new())..).map(|(_, held)| held);
        let mut all: Vec<_> = from.take_while(|held| name.contains(&held.name)).collect();
        all.extend(self.prefixes.values().filter(|held| held.name.overlaps(name)));
        all.sort_by_key(|held| &held.name.name);
        all
    }

    pub fn reservations(&self) -> impl Iterator<Item = &Reservation> {
        self.prefixes.values().chain(self.literals.values())
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Reservation> {
        self.prefixes.values().filter(|held| held.is_namespace && held.name.resource == Resource::Topic)
    }
}
