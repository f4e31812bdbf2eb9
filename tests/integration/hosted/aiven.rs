//! Aiven: users, ACLs, quotas and replicas over REST. The stand-in carries each out on real brokers, which refuse all
//! of that to the portal itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use clients::kafka::Mechanism;
use engine::Step;
use model::acl::{Acl, CLUSTER, Operation, Pattern, Resource, Rule};
use model::schema::word;

use super::stand_in::{Request, serve};
use crate::support::{Cli, Cluster, Portal, ScratchBroker, Value, allow, json, stack, text};

const OPERATIONS: [&str; 9] =
    ["All", "Read", "Write", "Create", "Delete", "Alter", "Describe", "DescribeConfigs", "AlterConfigs"];

struct Service {
    cluster: Cluster,
    users: BTreeSet<String>,
    native: Vec<Value>,
    own: Vec<Value>,
    registry: Vec<Value>,
    quotas: BTreeMap<String, Value>,
    calls: usize,
}

fn problem(status: u16, message: &str) -> (u16, Value) {
    (status, json!({"errors": [{"message": message, "status": status}], "message": message}))
}

/// `None` unless it is spelled just as Aiven wants it.
fn acl_of(entry: &Value) -> Option<Acl> {
    let among = |key: &str, words: &[&str]| entry[key].as_str().filter(|given| words.contains(given));
    let rule = Rule {
        resource: word(among("resource_type", &["Topic", "Group", "Cluster", "TransactionalId"])?).ok()?,
        name: entry["resource_name"].as_str()?.into(),
        pattern: word(among("pattern_type", &["LITERAL", "PREFIXED"])?).ok()?,
        operation: word(among("operation", &OPERATIONS)?).ok()?,
        permission: word(among("permission_type", &["ALLOW", "DENY"])?).ok()?,
        host: entry["host"].as_str().unwrap_or("*").into(),
    };
    Some(rule.of(entry["principal"].as_str().filter(|principal| principal.len() <= 256)?))
}

/// False for a duplicate.
fn insert(list: &mut Vec<Value>, body: &Value, id: usize) -> bool {
    let is_new = !list.iter().any(|known| body.as_object().unwrap().iter().all(|(key, value)| known[key] == *value));
    if is_new {
        list.push_mut(body.clone())["id"] = format!("acl{id}").into();
    }
    is_new
}

impl Service {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let (body, path, runtime, cluster) =
            (&request.body, request.path(), tokio::runtime::Handle::current(), self.cluster.clone());
        self.calls += 1;
        if request.authorization != "Bearer aiven-secret" {
            return problem(403, "Invalid token");
        } else if path == ["v1", "project", "shop", "kms", "ca"] {
            return (
                200,
                json!({"certificate": "-----BEGIN CERTIFICATE-----\nthe project's\n-----END CERTIFICATE-----\n"}),
            );
        }
        let Some(rest) = path.strip_prefix(&["v1", "project", "shop", "service", "kafka"]) else {
            return problem(404, "Service does not exist");
        };
        match (request.method.as_str(), rest) {
            ("GET", []) => (
                200,
                json!({"service": {"users": Vec::from_iter(self.users.iter().map(|name| json!({"username": name})))}}),
            ),
            ("POST", ["user"]) if text(&body["username"]).len() > 64 => problem(400, "Invalid username"),
            ("POST", ["user"]) if self.users.insert(text(&body["username"])) => (200, json!({"user": body})),
            ("POST", ["user"]) => problem(409, "Service user already exists"),
            (_, ["user", name]) if !self.users.contains(*name) => problem(404, "Service user does not exist"),
            ("PUT", ["user", name]) if body["operation"] == "reset-credentials" => {
                runtime.block_on(cluster.kafka.set_password(name, &text(&body["new_password"]).into())).unwrap();
                (200, json!({"service": {}}))
            }
            ("DELETE", ["user", name]) => {
                self.users.remove(*name);
                runtime.block_on(cluster.kafka.delete_credential(name, Mechanism::Scram512)).unwrap();
                (200, json!({}))
            }
            ("GET", ["kafka", "acl"]) => (200, json!({"kafka_acl": self.native, "acl": self.own})),
            ("POST", ["kafka", "acl"]) => match acl_of(body) {
                None => problem(400, "Invalid ACL"),
                Some(_) if !insert(&mut self.native, body, self.calls) => {
                    problem(409, "Identical ACL entry already exists")
                }
                Some(acl) => {
                    runtime.block_on(cluster.add_acls(&[acl]));
                    (200, json!({"acl": self.native.last()}))
                }
            },
            ("DELETE", ["kafka", "acl", id]) => {
                let gone =
                    Vec::from_iter(self.native.extract_if(.., |acl| acl["id"] == *id).filter_map(|acl| acl_of(&acl)));
                runtime.block_on(cluster.remove_acls(&gone));
                if gone.is_empty() { problem(404, "ACL does not exist") } else { (200, json!({})) }
            }
            ("GET", ["kafka", "schema-registry", "acl"]) => (200, json!({"acl": self.registry})),
            ("POST", ["kafka", "schema-registry", "acl"]) => match insert(&mut self.registry, body, self.calls) {
                true => (200, json!({"acl": self.registry})),
                false => problem(409, "Identical ACL entry already exists"),
            },
            ("DELETE", ["kafka", "schema-registry", "acl", id]) => {
                self.registry.retain(|acl| acl["id"] != *id);
                (200, json!({"acl": self.registry}))
            }
            ("GET", ["quota"]) => (200, json!({"quotas": Vec::from_iter(self.quotas.values())})),
            ("POST", ["quota"]) if body["controller_mutation_rate"].is_null() => {
                let quota = self.quotas.entry(text(&body["user"])).or_insert(json!({}));
                quota.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
                (200, json!({}))
            }
            ("DELETE", ["quota"]) => {
                self.quotas.remove(&request.query["user"]).map_or(problem(404, "No quota"), |_| (200, json!({})))
            }
            ("PUT", ["topic", topic]) if body["replication"].as_i64() >= Some(2) => {
                let to = body["replication"].as_i64().unwrap() as i32;
                runtime.block_on(cluster.apply(&[Step::ChangeReplication { topic: topic.to_string(), from: 1, to }]));
                (200, json!({}))
            }
            _ => problem(400, "Invalid request"),
        }
    }

    fn on_subjects(&self) -> Vec<String> {
        self.registry.iter().map(|acl| format!("{} {}", text(&acl["permission"]), text(&acl["resource"]))).collect()
    }
}

/// The service, and the keys that reach it, as TOML.
async fn start(broker: &ScratchBroker) -> (Arc<Mutex<Service>>, String) {
    let (cluster, right) =
        (broker.cluster(), |operation| allow("User:topicdesk", operation, Resource::Cluster, CLUSTER));
    cluster.remove_acls(&[Operation::Alter, Operation::AlterConfigs].map(right)).await;
    let own = [("topicdesk", "*", "admin"), ("*-legacy", "*", "readwrite"), ("analyst?", "*-orders-*", "read")]
        .map(|(who, topic, right)| json!({"id": who, "username": who, "topic": topic, "permission": right}));
    let (users, (native, registry, quotas, calls)) =
        (["topicdesk".into(), "analyst1".into()].into(), Default::default());
    let service = Arc::new(Mutex::new(Service { cluster, users, own: own.into(), native, registry, quotas, calls }));
    let shared = service.clone();
    let origin = serve(move |request| shared.lock().unwrap().answer(&request)).await;
    let settings =
        [("provider", "aiven"), ("url", &origin), ("project", "shop"), ("service", "kafka"), ("token", "aiven-secret")];
    (service, settings.map(|(key, value)| format!("access.{key} = {value:?}\n")).concat())
}

#[tokio::test]
async fn a_client_is_let_in_refused_after_a_revoke_and_shut_out_by_a_quarantine() {
    let broker = ScratchBroker::start().await;
    let ((service, access), cluster) = (start(&broker).await, broker.cluster());
    let direct = Cli::direct(&cluster.client("topicdesk", "dev-only-portal"));
    direct.write("topics.yaml", "users: {a: {grants: [{produce: t}]}}");
    direct.run("apply -f topics.yaml").await.fails_with("lacks a right on the cluster");

    let more = format!("tier = 'production'\nschema_registry.url = {:?}\n{access}", stack::registry());
    let portal = Portal::builder().clusters(&[]).scratch("aiven", &broker).cluster_toml("aiven", &more).start().await;
    let doctor = Cli::offline().run(&format!("doctor --config {}", portal.config_path().display())).await.exits(0);
    assert!(!doctor.contains("kafka-acls"), "{doctor}");
    let (payments, admin) = (portal.team("payments", "aiven"), portal.admin("aiven"));
    for taken in ["topicdesk".into(), portal.name("legacy"), "analyst2".into()] {
        payments.post("/users", json!({"name": taken})).await.expect_problem(409, "is taken");
    }
    payments.post("/users", json!({"name": "x".repeat(65)})).await.expect_problem(422, "at most 64 characters");
    payments.ask_for_topic("orders", json!({})).await.expect_problem(409, "would let a stranger in");

    let (topic, user) = (payments.topic("refunds").await, payments.user("app").await);
    user.assert_cannot_produce(&topic).await;
    let plan = payments
        .post(&format!("/topics/{topic}/grants-preview"), json!({"principal": user.name, "role": "producer"}))
        .await;
    assert!(plan.text.contains("may read and write the subjects of"), "{}", plan.text);
    let producing = payments.grant(&topic, &user, "producer").await;
    user.produce(&topic, &["one"]).await;
    user.assert_cannot_consume(&topic, &user.name).await;
    payments.grant(&topic, &user, "consumer").await;
    assert_eq!(service.lock().unwrap().on_subjects().len(), 4);
    payments.delete(&producing).await.expect(204);
    user.assert_cannot_produce(&topic).await;
    assert_eq!(user.consume(&topic, &user.name).await, ["one"]);
    assert_eq!(
        service.lock().unwrap().on_subjects(),
        ["key", "value"].map(|part| format!("schema_registry_read Subject:{topic}-{part}"))
    );

    let alice = portal.sign_in("alice").await;
    let link = format!("Client settings as consumer of {topic}");
    let settings = alice.get(&alice.get(&format!("/users/aiven/{}", user.name)).await.link(&link)).await;
    settings.expect(200, "the project's").expect(200, "ssl.ca.location=ca.pem");

    admin.delete(&format!("/topics/{topic}")).await.expect(204);
    user.assert_cannot_consume(&topic, &user.name).await;
    payments.post(&format!("/topics/{topic}/restore"), json!({})).await.expect(204);
    let renewed =
        payments.user_from(&payments.post(&format!("/users/{}/reset", user.name), json!({})).await.expect(200));
    assert_eq!(renewed.consume(&topic, &user.name).await, ["one"]);
    user.assert_cannot_sign_in(&topic).await;
    payments.scan().await;
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));
    payments.delete(&format!("/users/{}", user.name)).await.expect(204);
    renewed.assert_cannot_sign_in(&topic).await;
    let left = service.lock().unwrap();
    assert_eq!((left.native.len(), left.registry.len()), (0, 0));
    assert!(!portal.log().contains(&renewed.password) && !portal.log().contains("aiven-secret"));
}

#[tokio::test]
async fn aivens_own_acls_count_and_quotas_and_replicas_go_through_its_api() {
    let broker = ScratchBroker::start().await;
    let (_second, (service, access), cluster) = (broker.add_broker(2).await, start(&broker).await, broker.cluster());
    let portal = Portal::builder().clusters(&[]).scratch("aiven", &broker).cluster_toml("aiven", &access).start().await;
    let (payments, one) = (portal.team("payments", "aiven"), json!({"replication_factor": 1}));
    let (topic, other) = (payments.topic_with("refunds", one.clone()).await, payments.topic_with("other", one).await);
    let user = payments.user("app").await;
    let native = json!({"id": "wide", "principal": "User:anal*", "resource_type": "Topic", "resource_name": topic,
        "pattern_type": "PREFIXED", "operation": "Write", "permission_type": "ALLOW"});
    service.lock().unwrap().native.push(native);
    service.lock().unwrap().own.push(json!({"username": user.name, "topic": "*-refunds-d?v", "permission": "read"}));
    payments.scan().await;
    for (on, answer) in [(&topic, "allowed"), (&other, "denied")] {
        let why = payments.get(&format!("/topics/{on}/why?principal={}", user.name)).await.expect(200);
        assert_eq!(why["verdicts"][0]["answer"], answer);
    }
    let report = portal.as_admin().get("/report").await.expect(200);
    let holders = |at: usize, role: &str| {
        Vec::from_iter(report["topics"][at][role].as_array().unwrap().iter().map(|way| text(&way["principal"])))
    };
    assert_eq!(
        [holders(0, "consumers"), holders(1, "consumers"), holders(1, "producers")],
        [vec![], vec![user.principal.clone()], vec!["User:analyst1".into()]]
    );
    assert_eq!(
        payments.get(&format!("/topics/{topic}/impact")).await.expect(200)["outside"].as_array().unwrap().len(),
        2
    );
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));
    let grant = payments.grant(&topic, &user, "consumer").await;
    assert_eq!(
        payments.get(&format!("{grant}/revoke-preview")).await.expect(200)["remaining"][0]["allowed_by"][0]["pattern"],
        "glob"
    );
    payments.post(&format!("/users/{}/credentials", user.name), json!({})).await.expect_problem(409, "can't be copied");

    let quota = format!("/users/{}/quota", user.name);
    payments.put(&quota, json!({"producer_byte_rate": "1 MiB", "request_percentage": 50})).await.expect(200);
    payments.put(&quota, json!({"producer_byte_rate": "2 MiB"})).await.expect(200);
    assert_eq!(service.lock().unwrap().quotas[&user.name], json!({"user": user.name, "producer_byte_rate": 2 << 20}));
    payments.patch(&format!("/topics/{topic}"), json!({"replication_factor": 2})).await;
    cluster.topic_until(&topic, |spec| spec.replication_factor == 2).await;
    payments
        .get_until(&format!("/topics/{topic}"), |topic| topic["status"] == "active" && topic["replication_factor"] == 2)
        .await;

    // Pruning leaves Aiven's own ACLs, and those for a pattern of users.
    let cli = Cli::with_properties(
        &(cluster.client("topicdesk", "dev-only-portal").java_properties() + &access.replace('"', "")),
    );
    cli.write("topics.yaml", "scope: {principals: [analyst1]}\nusers: {filed: {grants: [{produce_prefix: x-}]}}");
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    cli.run("plan -f topics.yaml --prune --detailed-exitcode").await.exits(0);
    assert_eq!(
        cluster.acls_with("filed").await,
        [Rule::allow(Operation::Write, Resource::Topic, Pattern::Prefixed, "x-").of("User:filed")].into()
    );
    let left = service.lock().unwrap();
    assert!(left.users.contains("filed") && left.native[0]["id"] == "wide");
}
