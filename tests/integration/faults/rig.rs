//! The brokers, replicas and database of a fault run, and the ways to break them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::acl::{Acl, Operation, Pattern, Resource, Rule};
use rand::Rng;
use rand::rngs::StdRng;
use tokio::time::sleep;

use super::DRIVERS;
use super::driver::own_topic;
use super::tools::Topic;
use crate::support::{Api, Relay, Value, eventually};
use crate::support::{Portal, ScratchBroker, allow, eventually_ok, json};

pub const CLUSTER: &str = "lab";
pub const TEAMS: [&str; 3] = ["payments", "logistics", "search"];
pub const FOREIGN_TOPICS: [&str; 3] = ["legacy-orders-dev", "legacy-audit-dev", "legacy.events-dev"];

pub fn users_of(team: &str) -> [String; 2] {
    ["a", "b"].map(|which| format!("{team}-{which}"))
}

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    KillReplicas,
    CutPostgres,
    RestartBroker,
    FreezeBroker,
    SilencePostgres,
    SwapCluster,
}

impl Fault {
    pub const ALL: [Self; 6] = [
        Self::SilencePostgres,
        Self::SwapCluster,
        Self::KillReplicas,
        Self::CutPostgres,
        Self::RestartBroker,
        Self::FreezeBroker,
    ];

    pub fn hits_broker(self) -> bool {
        matches!(self, Self::RestartBroker | Self::FreezeBroker | Self::SwapCluster)
    }
}

pub struct Rig {
    pub portal: Portal,
    pub origins: [String; 2],
    relay: Relay,
    /// The first is the controller too.
    pub brokers: Vec<ScratchBroker>,
    /// What the cluster had before the first change.
    pub foreign_topics: BTreeMap<String, Topic>,
    pub foreign_acls: BTreeSet<Acl>,
}

/// Other tools' ACLs, as close to the portal's own as they can be.
fn foreign_acls() -> Vec<Acl> {
    let mut acls = vec![Rule::allow(Operation::Read, Resource::Topic, Pattern::Prefixed, "d1-").of("User:legacy")];
    acls.extend(FOREIGN_TOPICS.map(|topic| allow("User:legacy", Operation::Write, Resource::Topic, topic)));
    for driver in 0..DRIVERS {
        let [user, _] = users_of(TEAMS[driver % TEAMS.len()]);
        let (principal, topic) = (format!("User:{user}"), own_topic(driver, 0));
        let write = Rule::allow(Operation::Write, Resource::Topic, Pattern::Literal, &topic);
        acls.extend([
            write.of("User:legacy"),
            write.of(&principal),
            Rule { host: "192.0.2.1".into(), operation: Operation::Read, ..write }.of(&principal),
            allow(&principal, Operation::Read, Resource::Group, &user),
        ]);
    }
    Vec::from_iter(BTreeSet::from_iter(acls))
}

/// Has another cluster answer at the address until the portal has seen it. That one must stay untouched.
async fn swap(brokers: &mut [ScratchBroker], admin: &Api) {
    brokers.iter_mut().for_each(ScratchBroker::kill);
    brokers[0].swap().await;
    eventually("the portal sees the other cluster", async || {
        let answer = async { admin.request(reqwest::Method::GET, "").send().await?.json::<Value>().await };
        answer.await.is_ok_and(|cluster| cluster["found_id"].is_string())
    })
    .await;
    let stranger = brokers[0].cluster();
    assert_eq!(stranger.topics_with("").await, [].into());
    assert_eq!(
        stranger.acls_with("").await,
        crate::support::scratch::portal_acls("User:topicdesk").into_iter().collect()
    );
    brokers[0].swap_back().await;
    for broker in &mut brokers[1..] {
        broker.resume().await;
    }
}

impl Rig {
    pub async fn start(broker_count: usize) -> Self {
        // A short session, so that a brief freeze gets a broker fenced and a killed one is soon let back in.
        let brisk = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500";
        let mut brokers = vec![ScratchBroker::builder().properties(brisk).start().await];
        for id in 2..=broker_count {
            brokers.push(brokers[0].add_broker(id as i32).await);
        }
        let builder = Portal::builder().clusters(&[]).scratch(CLUSTER, &brokers[0]).toml("[[teams]]\nname = 'search'");
        let (builder, relay) = builder.toml("database.timeout = '15 seconds'").relayed();
        // Its ACLs cover names that the teams want, which a stranger's would keep from them.
        let settings = "scan_interval = '5 seconds'\nreserved_principals = ['admin', 'legacy']";
        let mut portal = builder.cluster_toml(CLUSTER, settings).wait("3 seconds").start().await;
        let admin = portal.admin(CLUSTER);
        admin.get_until("", |cluster| cluster["up"] == true && cluster["brokers"] == broker_count).await;
        for team in TEAMS {
            for name in users_of(team) {
                admin.post("/users", json!({"name": name, "team": team})).await.expect(201);
            }
        }
        let origins = [portal.origin.clone(), portal.add_replica().await];

        let (cluster, mut foreign_topics) = (brokers[0].cluster(), BTreeMap::new());
        for name in FOREIGN_TOPICS {
            cluster.create_topic(name).await;
            cluster.set_config(name, "retention.ms", "-1").await;
            let id = eventually_ok("the topic shows", async || cluster.topic(name).await.ok_or(())).await.id;
            let configs = [("retention.ms".into(), "-1".into())].into();
            foreign_topics.insert(name.into(), Topic { id: id.unwrap(), partitions: 1, configs });
        }
        let mut foreign_acls = foreign_acls();
        cluster.add_acls(&foreign_acls).await;
        foreign_acls.extend(crate::support::scratch::portal_acls("User:topicdesk"));
        Self { portal, origins, relay, brokers, foreign_topics, foreign_acls: foreign_acls.into_iter().collect() }
    }

    /// Breaks one or two things at once, and returns when they run again.
    pub async fn strike(&mut self, first: Fault, second: Option<Fault>, dice: &mut StdRng) {
        let (on_broker, on_portal) = if first.hits_broker() { (Some(first), second) } else { (second, Some(first)) };
        let broker = dice.gen_range(0..2) % self.brokers.len();
        let (brokers, relay, gently) = (&mut self.brokers, &self.relay, dice.gen_bool(0.3));
        let admin = self.portal.admin(CLUSTER);
        // From a hiccup to longer than a write waits.
        let frozen_for = Duration::from_millis(dice.gen_range(1000..8000));
        let delay = Duration::from_millis(dice.gen_range(0..4000) * u64::from(on_broker.is_some()));
        let victims = [&self.origins[..1], &self.origins[1..], &self.origins[..]][dice.gen_range(0..3)];
        let cuts = dice.gen_range(1..=4);
        let portal = &mut self.portal;

        let break_broker = async {
            match on_broker {
                Some(Fault::SwapCluster) => swap(brokers, &admin).await,
                Some(Fault::FreezeBroker) => {
                    let broker = &mut brokers[broker];
                    broker.freeze();
                    sleep(frozen_for).await;
                    broker.thaw();
                }
                Some(_) => {
                    let broker = &mut brokers[broker];
                    if gently {
                        broker.stop().await
                    } else {
                        broker.kill()
                    }
                    broker.resume().await;
                }
                None => {}
            }
        };
        let break_portal = async {
            sleep(delay).await;
            match on_portal {
                Some(Fault::KillReplicas) => {
                    victims.iter().for_each(|origin| portal.kill_replica(origin));
                    for origin in victims {
                        portal.restart_replica(origin).await;
                    }
                }
                Some(Fault::SilencePostgres) => relay.silence(),
                Some(_) => {
                    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                        WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'";
                    for _ in 0..cuts {
                        portal.sql(cut).await;
                        sleep(Duration::from_millis(400)).await;
                    }
                }
                None => {}
            }
        };
        tokio::join!(break_broker, break_portal);
    }
}
