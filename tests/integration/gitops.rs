//! `topicdesk gitops` against the command-line cases of kafka-gitops, on three brokers of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use engine::Step;
use model::acl::Acl;
use model::topic::TopicSpec;
use serde_json::{Value, json};

use crate::support::{Cluster, ScratchBroker, eventually_ok, stack};

#[derive(Debug, Clone, Default, PartialEq)]
struct Contents {
    topics: BTreeMap<String, TopicSpec>,
    acls: BTreeSet<Acl>,
}

fn gitops(folder: &Path, bootstrap: &str, (user, password): (&str, &str), arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(stack::binary());
    command.current_dir(folder).arg("gitops").args(arguments).envs([
        ("KAFKA_BOOTSTRAP_SERVERS", bootstrap),
        ("KAFKA_SECURITY_PROTOCOL", "SASL_PLAINTEXT"),
        ("KAFKA_SASL_MECHANISM", "SCRAM-SHA-512"),
        ("KAFKA_SASL_JAAS_USERNAME", user),
        ("KAFKA_SASL_JAAS_PASSWORD", password),
    ]);
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

const ADMIN: (&str, &str) = ("admin", "dev-only-admin");

/// Kafka 4 takes no segment as small as the fixtures'.
pub fn load(path: &Path) -> String {
    let small =
        regex::Regex::new(r#"(segment\.bytes(?:": "|: |",\s*"value": (?:null,\s*"previousValue": )?"))100000\b"#)
            .unwrap();
    small.replace_all(&std::fs::read_to_string(path).unwrap(), "${1}10000000").into_owned()
}

/// The order of a plan's lists is Java's hash order.
fn unordered(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<Value> = items.iter().map(unordered).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), unordered(value)))
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .collect(),
        other => other.clone(),
    }
}

fn acl(details: &Value) -> Acl {
    let word = |key: &str| details[key].as_str().unwrap().to_lowercase();
    let (resource, pattern, operation, permission) =
        (word("type"), word("pattern"), word("operation"), word("permission"));
    let fields = json!({"principal": details["principal"], "name": details["name"], "host": details["host"], "resource": resource, "pattern": pattern, "operation": operation, "permission": permission});
    serde_json::from_value(fields).unwrap()
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

impl Contents {
    /// What a plan file says that the cluster will hold, worked out apart from the product.
    fn after(mut self, plan: &Value, arguments: &[&str]) -> Self {
        let removes = |item: &Value| item["action"] == "REMOVE" && !arguments.contains(&"--no-delete");
        for topic in list(plan, "topicPlans") {
            let name = topic["name"].as_str().unwrap();
            if removes(topic) {
                self.topics.remove(name);
                continue;
            }
            let (spec, details) = (self.topics.entry(name.into()).or_default(), &topic["topicDetailsPlan"]);
            spec.partitions = details["partitions"].as_i64().map_or(spec.partitions, |n| n as i32);
            spec.replication_factor = details["replication"].as_i64().map_or(spec.replication_factor, |n| n as i32);
            for config in list(topic, "topicConfigPlans") {
                let key = config["key"].as_str().unwrap();
                match config["value"].as_str() {
                    Some(value) => spec.configs.insert(key.into(), value.into()),
                    None => spec.configs.remove(key),
                };
            }
        }
        for entry in list(plan, "aclPlans").iter().filter(|_| !arguments.contains(&"--skip-acls")) {
            if removes(entry) {
                self.acls.remove(&acl(&entry["aclDetails"]));
            } else if entry["action"] == "ADD" {
                self.acls.insert(acl(&entry["aclDetails"]));
            }
        }
        self
    }

    async fn of(cluster: &Cluster) -> Self {
        let snapshot = eventually_ok("the cluster answers", async || cluster.kafka.snapshot().await).await;
        Self {
            topics: snapshot.topics.into_iter().map(|(name, live)| (name, live.spec())).collect(),
            acls: snapshot.acls.unwrap(),
        }
    }

    /// Reads until several in a row agree, since each may go to another broker.
    async fn await_on(&self, cluster: &Cluster, case: &str) {
        eventually_ok(&format!("{case} leaves {self:?}"), async || {
            for _ in 0..5 {
                Some(Self::of(cluster).await).filter(|seen| seen != self).map_or(Ok(()), Err)?;
            }
            Ok::<_, Self>(())
        })
        .await;
    }

    async fn put_on(&self, cluster: &Cluster) {
        let now = Self::of(cluster).await;
        if now == *self {
            return;
        }
        let acls = now.acls.into_iter().map(|acl| Step::RemoveAcl { acl });
        cluster
            .apply(&acls.chain(now.topics.into_keys().map(|topic| Step::DeleteTopic { topic })).collect::<Vec<_>>())
            .await;
        let topics = self.topics.clone().into_iter().map(|(topic, spec)| Step::CreateTopic { topic, spec });
        cluster
            .apply(&topics.chain(self.acls.iter().cloned().map(|acl| Step::AddAcl { acl })).collect::<Vec<_>>())
            .await;
        self.await_on(cluster, "seeding").await;
    }
}

#[tokio::test]
async fn every_case_of_kafka_gitops_gives_its_exit_code_and_plan() {
    let Some(fixtures) = stack::fixtures("kafka-gitops") else { return };
    let folder = tempfile::tempdir().unwrap();
    for entry in fixtures.join("plans").read_dir().unwrap().flatten() {
        std::fs::write(folder.path().join(entry.file_name()), load(&entry.path())).unwrap();
    }
    let read = |name: &str| serde_json::from_slice::<Value>(&std::fs::read(folder.path().join(name)).unwrap()).unwrap();
    let suite: Value = serde_json::from_str(&load(&fixtures.join("cases.json"))).unwrap();
    let topic = |seed: &Value| {
        let spec = json!({"partitions": seed["partitions"], "replication_factor": seed["replication"], "configs": seed["configs"]});
        (seed["name"].as_str().unwrap().to_string(), serde_json::from_value(spec).unwrap())
    };
    let seeded = Contents {
        topics: list(&suite["seed"], "topics").iter().map(topic).collect(),
        acls: list(&suite["seed"], "acls").iter().map(acl).collect(),
    };
    let broker = ScratchBroker::start().await;
    let (_others, cluster) = (tokio::join!(broker.add_broker(2), broker.add_broker(3)), broker.cluster());

    // As the portal's principal, which has ACLs to lose, and a Streams application with an id of its own.
    let (own, changelog) = (Contents::of(&cluster).await, "custom-id-store-changelog");
    cluster.create_topic("undeclared").await;
    cluster.create_topic(changelog).await;
    eventually_ok("both topics show", async || {
        Some(Contents::of(&cluster).await.topics.len()).filter(|n| *n == 2).ok_or(())
    })
    .await;
    let state = "services: {app: {type: kafka-streams, application-id: custom-id, principal: 'User:app'}}";
    std::fs::write(folder.path().join("state.yaml"), state).unwrap();
    let (code, said) = gitops(folder.path(), &broker.bootstrap, ("topicdesk", "dev-only-portal"), &["apply"]);
    assert!(
        code == 0
            && said.contains("Plan: 12 to create, 0 to update, 1 to delete.")
            && said.contains("- [TOPIC] undeclared"),
        "{said}"
    );
    cluster.await_no_topic("undeclared").await;
    let left = Contents::of(&cluster).await;
    assert!(left.topics.contains_key(changelog) && left.acls.is_superset(&own.acls), "{left:?}");

    for case in list(&suite, "cases") {
        let id = case["id"].as_str().unwrap();
        let arguments: Vec<&str> = list(case, "args")
            .iter()
            .map(|word| word.as_str().unwrap())
            .map(|word| if word == "$PLAN_OUT" { "out.json" } else { word })
            .collect();
        let start = if case["cluster"] == "seeded" { seeded.clone() } else { Contents::default() };
        if case["cluster"] != "none" {
            start.put_on(&cluster).await;
        }
        let (code, said) = gitops(folder.path(), &broker.bootstrap, ADMIN, &arguments);
        assert_eq!(json!(code), case["exit"], "{id}: {said}");
        if let Some(expected) = case["expect_plan"].as_str() {
            assert_eq!(unordered(&read("out.json")), unordered(&read(expected)), "{id}");
        } else if code == 0 && arguments.contains(&"apply") {
            start.after(&read(arguments.last().unwrap()), &arguments).await_on(&cluster, id).await;
        } else {
            assert!(["[VALID]", "[INVALID]", "[ERROR]"].iter().any(|tag| said.contains(tag)), "{id}: {said}");
        }
    }
}

#[test]
fn bad_usage_exits_as_kafka_gitops_does() {
    let folder = tempfile::tempdir().unwrap();
    let code = |arguments: &[&str]| gitops(folder.path(), "", ADMIN, arguments).0;
    assert_eq!([code(&[]), code(&["--wrong", "plan"]), code(&["--version"]), code(&["plan", "--help"])], [0; 4]);
    assert_eq!([code(&["plan", "--wrong"]), code(&["validate"]), code(&["account"])], [2; 3]);
}

#[tokio::test]
async fn a_partly_refused_apply_counts_topics_and_leaves_only_those_to_plan() {
    let (broker, folder) = (ScratchBroker::start().await, tempfile::tempdir().unwrap());
    let run = |topics: usize, settings: &dyn Fn(usize) -> &'static str, command| {
        let lines: String = (0..topics).map(|n| format!("  t{n}: {{replication: 1, {}}}\n", settings(n))).collect();
        std::fs::write(folder.path().join("state.yaml"), format!("topics:\n{lines}")).unwrap();
        gitops(folder.path(), &broker.bootstrap, ADMIN, &["--skip-acls", command]).1
    };
    assert!(run(20, &|_| "partitions: 1", "apply").contains("Applied 20 changes"));
    let second = |n| match n {
        0 => "partitions: 2, configs: {segment.bytes: 1024}",
        _ => "partitions: 2, configs: {retention.ms: 1000}",
    };
    let said = run(120, &second, "apply");
    assert!(said.matches("Kafka refused").count() == 1 && said.contains("119 of 120 changes"), "{said}");
    let said = run(120, &second, "plan");
    assert!(said.contains("Plan: 0 to create, 1 to update, 0 to delete."), "{said}");
}
