//! A small cluster with two teams, to change and to plan on.

use std::sync::Arc;

use model::acl::Acl;
use model::actor::{Actor, Standing};
use model::cluster::ClusterFacts;
use model::grant::{GrantSpec, Role};
use model::record::{Credential, Grant, GrantStatus, KafkaUser, ManagedBy, Password, Status, TopicRecord};
use model::topic::TopicSpec;
use time::OffsetDateTime;
use uuid::Uuid;

use crate::drift::{Drift, DriftRow};
use crate::{Asker, Broker, GrantOrder, Intent, Item, Rules, Seen, Snapshot, Stance, Stored};

pub const RETENTION: &str = "retention.ms";
pub const DAY: i64 = 86_400_000;

#[derive(Clone)]
pub struct World {
    pub rules: Rules,
    pub stored: Stored,
    pub acls: Vec<Acl>,
    /// The broker's topics.
    pub live: Vec<(String, TopicSpec)>,
    pub source: Option<ManagedBy>,
}

pub fn spec(retention: i64) -> TopicSpec {
    TopicSpec { partitions: 1, replication_factor: 1, configs: [(RETENTION.into(), retention.to_string())].into() }
}

pub fn actor(teams: &[(&str, Standing)]) -> Actor {
    Actor { teams: teams.iter().map(|(team, standing)| ((*team).into(), *standing)).collect(), ..Actor::default() }
}

pub fn admin() -> Actor {
    Actor { admin: true, ..Actor::default() }
}

pub fn git(team: &str) -> ManagedBy {
    ManagedBy { id: Uuid::from_u128(77).into(), name: "git".into(), link: None, team: Some(team.into()) }
}

pub fn role(topic: &str, role: Role) -> GrantSpec {
    GrantSpec::Topic { topic: topic.into(), role, group: None, transactional_id: None }
}

pub fn allow(user: &str, spec: GrantSpec) -> Intent {
    Intent::Grant(GrantOrder { principal: user.into(), spec, expires_at: None, span: None })
}

impl World {
    /// The topic `orders` of the team `pay`, and the users `billing` of `pay` and `vans` of `ship`.
    pub fn new() -> Self {
        let facts = ClusterFacts { broker_count: 1, ..ClusterFacts::default() };
        let stored = Stored { facts, admitted: ["pay".into(), "ship".into()].into(), ..Stored::default() };
        let rules = Rules { cluster: "c".into(), ..Rules::default() };
        let mut world = Self { rules, stored, acls: Vec::new(), live: Vec::new(), source: None };
        world.add_topic("orders", "pay");
        world.add_user("billing", "pay");
        world.add_user("vans", "ship");
        world
    }

    fn id(&self) -> Uuid {
        Uuid::from_u128(1 + (self.stored.topics.len() + self.stored.users.len() + self.stored.grants.len()) as u128)
    }

    pub fn add_topic(&mut self, name: &str, team: &str) -> &mut TopicRecord {
        self.live.push((name.into(), spec(7 * DAY)));
        self.stored.topics.push_mut(TopicRecord::new(self.id().into(), name, team, Status::Active, spec(7 * DAY)))
    }

    pub fn add_user(&mut self, name: &str, team: &str) {
        let principal = format!("User:{name}");
        self.stored.users.push(KafkaUser {
            blocks: Vec::new(),
            id: self.id().into(),
            cluster: "c".into(),
            name: name.into(),
            credentials: vec![Credential::new(&principal, Password::Set)],
            team: Some(team.into()),
            organisation: None,
            quota: Default::default(),
            deleting: false,
            source: None,
            service: None,
            generation: 1,
            principal,
        });
    }

    /// A grant that is on the broker. An adopted one holds no more than its topic's ACL.
    pub fn add_grant(&mut self, user: &str, spec: GrantSpec, is_adopted: bool) -> &mut Grant {
        let holder = self.stored.users.iter().find(|one| one.name == user).unwrap().clone();
        let spec = if is_adopted { spec } else { spec.with_default_group(user) };
        let acls: Vec<Acl> = spec.rules().iter().map(|rule| rule.of(&holder.principal)).collect();
        self.stored.managed.extend(acls.clone());
        self.acls.extend(acls);
        self.stored.grants.push_mut(Grant {
            id: self.id().into(),
            user_id: holder.id,
            topic_id: self.stored.topics.iter().find(|topic| Some(&*topic.name) == spec.topic()).map(|topic| topic.id),
            user: holder.name,
            principal: holder.principal,
            team: holder.team,
            organisation: holder.organisation,
            status: GrantStatus::Active,
            expires_at: None,
            source: None,
            obstacle: None,
            iam_policy: None,
            acls: spec.rules(),
            spec,
        })
    }

    /// The same cluster, once a scan has found this on `orders`. The finding's id is 1.
    pub fn drifted(&self, finding: Drift) -> Self {
        let (mut world, topic) = (self.clone(), &self.stored.topics[0]);
        let (team, since) = (Some(topic.team.clone()), OffsetDateTime::UNIX_EPOCH);
        world.stored.drift = vec![DriftRow {
            id: 1,
            has_returned: false,
            team,
            topic_id: Some(topic.id),
            topic: Some("orders".into()),
            finding,
            since,
        }];
        world
    }

    pub fn snapshot(&self, seed: u128) -> Snapshot {
        let broker = Broker {
            fresh: true,
            topic_names: self.live.iter().map(|(name, _)| name.clone()).collect(),
            topics: self
                .live
                .iter()
                .map(|(name, spec)| (name.clone(), Seen { id: None, spec: spec.clone() }))
                .collect(),
            acls: self.acls.iter().cloned().collect(),
            absent: [("orders".into(), Ok(true))].into(),
            taken: Some(Default::default()),
            passwords: Some(
                self.stored
                    .users
                    .iter()
                    .flat_map(|user| &user.credentials)
                    .map(|one| model::names::user_name(&one.principal).into())
                    .collect(),
            ),
            quotas: Some(Default::default()),
            ..Broker::default()
        };
        let now = OffsetDateTime::UNIX_EPOCH + time::Duration::seconds(seed as i64);
        let seed = Uuid::from_u128(seed << 64);
        let mut snapshot =
            Snapshot::new(Arc::new(self.rules.clone()), self.stored.clone(), Arc::new(broker), now, seed);
        snapshot.source.clone_from(&self.source);
        snapshot
    }

    pub fn item(&self, intent: &Intent, actor: &Actor) -> Item {
        let mut snapshot = self.snapshot(1);
        snapshot.speak_for(actor);
        snapshot.try_out(intent, Asker { actor, stance: Stance::Doing })
    }
}
