//! A database that the release filled opens, and all that was under way in it can be finished.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::topic::TopicSpec;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{CLUSTERS, configured, fixture};
use crate::one_road::{approve, list, topic_now};
use crate::support::{Client, Cluster, Portal, Value, eventually, json};

/// The secret that the token of `payments` in the fixture is given.
const OLD_TOKEN: &str = "tdk_made-by-the-release-and-known-to-the-tests-only";

/// What one cluster held when the database was dumped.
#[derive(Serialize, Deserialize)]
pub struct OnBroker {
    /// By name, with Kafka's id.
    topics: BTreeMap<String, (String, TopicSpec)>,
    acls: Vec<Acl>,
    users: Vec<String>,
}

impl OnBroker {
    pub async fn read(broker: &Cluster, id: &str) -> Self {
        let live = broker.kafka.topics(&Vec::from_iter(broker.topics_with(id).await)).await.unwrap().live;
        Self {
            topics: live.into_iter().map(|(name, live)| (name, (live.id.clone().unwrap(), live.spec()))).collect(),
            acls: broker.acls_with(id).await.into_iter().collect(),
            users: broker.kafka.scram_users(None).await.unwrap().into_iter().filter(|user| user.contains(id)).collect(),
        }
    }
}

/// A run of the source `main` that declares these topics.
pub fn declared(portal: &Portal, topics: &[&str]) -> Value {
    let topics = Value::from_iter(topics.iter().map(|name| (portal.name(name), json!({"partitions": 1}))));
    json!({"declaration": {"source": {"name": "main"}, "topics": topics}, "prune": true})
}

/// The portal under test on the release's database, and the brokers as the release left them.
struct Upgraded {
    portal: Portal,
    /// By Kafka user. No two clusters have one of the same name.
    clients: BTreeMap<String, Client>,
}

impl Upgraded {
    async fn start() -> Self {
        let (mut portal, mut clients) = (configured().prepare().await, BTreeMap::new());
        let mut dump = fixture("database.sql", &portal);
        let brokers: BTreeMap<String, OnBroker> = serde_json::from_str(&fixture("brokers.json", &portal)).unwrap();
        for (cluster, held) in brokers {
            let broker = Cluster::named(&cluster);
            for (name, (old_id, spec)) in held.topics {
                broker.create_topic_with(&name, spec).await;
                let id = crate::support::eventually_ok("the topic has an id", async || {
                    broker.topic(&name).await.and_then(|live| live.id).ok_or(&name)
                });
                dump = dump.replace(&old_id, &id.await);
            }
            broker.add_acls(&held.acls).await;
            for user in held.users {
                clients.insert(user.clone(), broker.create_user(&user).await);
            }
        }

        // As if the release had stopped just now: no deadline has passed, and this is no restored backup.
        let dumped_at = dump.lines().next().unwrap().trim_start_matches("-- Dumped at ");
        let times = Regex::new(r"'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]*[+-][\d:]+'").unwrap();
        portal.sql(&times.replace_all(&dump, format!("now() + ($0::timestamptz - '{dumped_at}')"))).await;
        portal.sql("UPDATE heartbeats SET written_by = DEFAULT, at = DEFAULT").await;
        portal.sql(&format!("UPDATE tokens SET secret_hash = sha256('{OLD_TOKEN}') WHERE team = 'payments'")).await;

        let kinds = async |query: &'static str| {
            let kinds: Vec<String> = sqlx::query_scalar(query).fetch_all(&mut portal.database().await).await.unwrap();
            Vec::from_iter(BTreeSet::from_iter(kinds)).join(" ")
        };
        assert_eq!(
            kinds("SELECT work ->> 'kind' FROM changes WHERE state = 'pending'").await,
            "add_credential alter_topic clear_topic create_topic delete_topic delete_user grant quarantine release \
             repair_acls replicate retire_credential revoke scan set_quota"
        );
        assert_eq!(
            kinds("SELECT action -> 'action' ->> 'kind' FROM requests WHERE state = 'open'").await,
            "claim create_topics delete_topic edit_topic grant several transfer"
        );
        portal.restart().await;
        Self { portal, clients }
    }

    fn client(&self, name: &str) -> &Client {
        &self.clients[&self.portal.name(name)]
    }

    async fn topic(&self, cluster: &str, name: &str) -> Value {
        topic_now(&self.portal.admin(cluster), &self.portal.name(name)).await
    }

    async fn await_gone(&self, cluster: &str, name: &str) {
        let (name, admin, broker) = (self.portal.name(name), self.portal.admin(cluster), Cluster::named(cluster));
        broker.await_no_topic(&name).await;
        broker.await_acls(&name, &[]).await;
        eventually("the record is gone", async || admin.get(&format!("/topics/{name}")).await.status == 404).await;
    }

    async fn open_requests(&self) -> Vec<Value> {
        list(&self.portal.as_admin().get("/requests?open=true").await.expect(200)["requests"]).to_vec()
    }

    async fn assert_no_drift(&self) {
        for cluster in CLUSTERS {
            let admin = self.portal.admin(cluster);
            admin.get_until("", |cluster| cluster["up"] == true).await;
            admin.scan().await;
            assert_eq!(admin.get("/drift").await.expect(200)["drift"], json!([]), "{cluster}");
        }
    }

    async fn pending_changes_are_finished(&self) {
        let (portal, name) = (&self.portal, |name: &str| self.portal.name(name));
        let (team, broker, orders) =
            (portal.team("payments", "test-int"), Cluster::named("test-int"), name("orders-dev"));
        portal.settle().await;
        let audit = portal.as_admin().get("/audit?limit=1000").await.expect(200);
        let is_amiss = |row: &&Value| row["outcome"] != "done" || row["action"] == "cluster.recover";
        assert_eq!(list(&audit["rows"]).iter().find(is_amiss), None);

        self.client("app").produce(&name("new-dev"), &["made and granted"]).await;
        broker.await_topic(&name("lost-dev")).await;
        let edited = broker.topic_until(&name("edited-dev"), |spec| spec.partitions == 2).await;
        assert_eq!(edited.configs["retention.ms"], "2592000000");
        self.await_gone("test-int", "doomed-dev").await;
        self.await_gone("test-int", "vanished-dev").await;
        assert_eq!(broker.kafka.quotas().await.unwrap()[&name("app")].request_percentage, Some(50));

        for user in ["app", "mended", "rotated.2", "rotating"] {
            self.client(user).produce(&orders, &[user]).await;
        }
        self.client("former").assert_cannot_produce(&orders).await;
        for user in ["leaver", "rotated"] {
            self.client(user).assert_cannot_sign_in(&orders).await;
            assert!(broker.acls_with(&name(user)).await.iter().all(|acl| !acl.principal.ends_with(user)), "{user}");
        }
        team.get(&format!("/users/{}", name("leaver"))).await.expect(404);
        // A rotation that was left pending has no password until it is reset.
        let second = team.post(&format!("/users/{}/reset", name("rotating")), json!({})).await.expect(200);
        assert_eq!(second["name"], name("rotating.2"));
        team.user_from(&second).produce(&orders, &["rotated"]).await;

        self.client("client").produce(&name("reopened-prod"), &["released"]).await;
        self.client("client").assert_cannot_produce(&name("closing-prod")).await;
        assert_eq!(self.topic("prod-int", "closing-prod").await["status"], "quarantined");
        Cluster::named("prod-int").topic_until(&name("replicated-prod"), |spec| spec.replication_factor == 2).await;
    }

    async fn requests_are_approved_and_take_effect(&self) {
        let (portal, name) = (&self.portal, |name: &str| self.portal.name(name));
        // The same files ask for nothing twice, and withdraw nothing that they still want.
        let before = self.open_requests().await;
        for (cluster, topic) in [("test-ext", "declared"), ("prod-int", "kept")] {
            portal.with_token(OLD_TOKEN).on(cluster).post("/apply", declared(portal, &[topic])).await.expect(200);
        }
        let open = self.open_requests().await;
        assert_eq!((open.len(), &open), (10, &before));
        let about = |part: &str| {
            let found = open.iter().find(|request| request["title"].to_string().contains(part));
            found.unwrap_or_else(|| panic!("no request is about {part}"))
        };

        let mut people = BTreeMap::new();
        for account in ["alice", "bob", "admin"] {
            people.insert(account, portal.sign_in(account).await);
        }
        let given =
            Vec::from_iter(list(&about("reviewed")["approvals"]).iter().filter_map(|given| given["by"].as_str()));
        assert_eq!(given, ["bob"]);
        let page = people["bob"].get(&format!("/requests/{}", about("reviewed")["id"])).await;
        assert!(!page.texts("button").contains(&"Approve".into()));
        for (part, approvers) in [
            ("wide", &["admin"][..]),
            ("Access for", &["alice"]),
            ("Transfer", &["bob"]),
            ("stray", &["admin"]),
            ("reviewed", &["alice"]),
            ("Edit", &["bob"]),
            ("declared", &["alice", "bob"]),
            ("unused", &["admin"]),
            ("pruned", &["admin"]),
        ] {
            let mut pages = Vec::new();
            for approver in approvers {
                pages.push(approve(&people[approver], about(part)).await);
            }
            pages.pop().unwrap().expect(200, "Approved, and done");
        }
        assert_eq!(self.open_requests().await, [about("retry").clone()]);

        assert_eq!(Cluster::named("test-int").await_topic(&name("wide-dev")).await.partitions, 6);
        self.client("guest").consume(&name("shared-dev"), &name("guest")).await;
        assert_eq!(self.topic("test-int", "shared-dev").await["grants"][0]["expires_at"], "2099-01-01T00:00:00Z");
        assert_eq!(self.topic("test-int", "moving-dev").await["team"], "logistics");
        assert_eq!(self.topic("test-int", "stray").await["team"], "payments");

        let external = Cluster::named("test-ext");
        external.await_topic(&name("reviewed-dev")).await;
        assert_eq!(self.topic("test-ext", "reviewed-dev").await["organisation"], "Acme");
        assert_eq!(external.await_topic(&name("invoices-dev")).await.configs["segment.ms"], "86400000");
        assert_eq!(self.topic("test-ext", "invoices-dev").await["description"], "Sent.");
        external.await_topic(&name("declared")).await;
        let by_hand = portal.team("payments", "test-ext").delete(&format!("/topics/{}", name("declared"))).await;
        by_hand.expect_problem(409, "managed by main");

        for topic in ["unused-prod", "pruned"] {
            assert_eq!(self.topic("prod-int", topic).await["status"], "quarantined");
        }
    }

    async fn quarantines_are_restored_and_purged(&self) {
        let (portal, client) = (&self.portal, self.client("client"));
        let [restored, expired, purged] =
            ["restored-prod", "expired-prod", "purged-prod"].map(|name| portal.name(name));
        for topic in [&restored, &expired, &purged] {
            assert_eq!(topic_now(&portal.admin("prod-int"), topic).await["status"], "quarantined");
            client.assert_cannot_produce(topic).await;
        }
        portal.team("payments", "prod-int").post(&format!("/topics/{restored}/restore"), json!({})).await.expect(204);
        client.produce(&restored, &["back"]).await;
        portal.admin("prod-int").delete(&format!("/topics/{purged}?immediately=true")).await.expect(204);
        portal.sql(&format!("UPDATE topics SET purge_at = now() WHERE name = '{expired}'")).await;
        self.await_gone("prod-int", "purged-prod").await;
        self.await_gone("prod-int", "expired-prod").await;
    }
}

#[tokio::test]
async fn the_releases_pending_changes_requests_and_quarantines_are_finished() {
    let upgraded = Upgraded::start().await;
    upgraded.pending_changes_are_finished().await;
    upgraded.assert_no_drift().await;
    upgraded.requests_are_approved_and_take_effect().await;
    upgraded.quarantines_are_restored_and_purged().await;
    upgraded.assert_no_drift().await;
}

/// The release pinned such a request to the ids that its new topics had in a trial, which no topic ever has.
#[tokio::test]
async fn the_releases_request_for_topics_with_grants_on_them_is_approved() {
    let upgraded = Upgraded::start().await;
    let (portal, reader) = (&upgraded.portal, upgraded.client("reader"));
    portal.settle().await;
    portal.admin("test-ext").scan().await;
    let open = upgraded.open_requests().await;
    let request = open.iter().find(|request| request["title"].to_string().contains("retry")).expect("it is open");
    approve(&portal.sign_in("alice").await, request).await.expect(200, "until the others have too");
    approve(&portal.sign_in("bob").await, request).await.expect(200, "Approved, and done");
    for companion in ["invoices-retry-dev", "invoices-dlq-dev"].map(|name| portal.name(name)) {
        reader.produce(&companion, &["failed"]).await;
        assert_eq!(reader.consume(&companion, &portal.name("reader")).await, ["failed"]);
    }
}
