//! Plans that the release saved still apply, and its command line works against this portal.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::{fixture, released_binary};
use crate::one_road::list;
use crate::support::portal::Builder;
use crate::support::{Cli, Client, Cluster, Portal, Value, json, stack, text};

pub const MODES: [&str; 2] = ["portal", "direct"];

const BEFORE: &str = "
source: main
scope: { prefixes: $-, principals: [$-writer, $-reader] }
topics:
  $-orders: { partitions: 1, retention: 7 days, producers: $-writer }
  $-old: { partitions: 1 }
users: { $-writer: , $-reader: }";

/// From [`BEFORE`], this makes, edits and deletes a topic, gives and revokes grants, and sets a quota.
pub const AFTER: &str = "
source: main
scope: { prefixes: $-, principals: [$-writer, $-reader] }
topics:
  $-orders: { partitions: 2, retention: 30 days, consumers: $-reader }
  $-new: { partitions: 1, cleanup: compact, producers: $-writer }
users: { $-writer: { quota: { request_percentage: 50 } }, $-reader: }";

/// A cluster to which [`BEFORE`] has been applied.
pub struct Scene {
    pub portal: Portal,
    pub cli: Cli,
    mode: &'static str,
    broker: Cluster,
    writer: Client,
    reader: Client,
}

impl Scene {
    pub async fn new(portal: Builder, mode: &'static str, command_line: &Path) -> Self {
        let (portal, broker) = (portal.clusters(&["test-int"]).start().await, Cluster::named("test-int"));
        let cli = match mode {
            "portal" => Cli::through(&portal, "payments", "test-int"),
            _ => Cli::direct(&broker.super_client()),
        };
        let (cli, payments) = (cli.binary(command_line), portal.team("payments", "test-int"));
        let (writer, reader) = (payments.user("writer").await.clone(), payments.user("reader").await.clone());
        cli.declare(&portal.id, BEFORE);
        cli.run("apply -f topics.yaml").await.exits(0);
        writer.produce(&portal.name("orders"), &["kept"]).await;
        Self { portal, cli, mode, broker, writer, reader }
    }

    /// The fingerprint that the release gives a saved plan's items here. It covers names and Kafka's topic ids,
    /// which differ from run to run. Recording the fixtures checks it against the release's own.
    pub async fn released_fingerprint(&self, saved: &Value) -> String {
        let is_portal = self.mode == "portal";
        let mut hash = Sha256::new_with_prefix(if is_portal { "test-int" } else { "" });
        for item in list(&saved["report"]["items"]) {
            let subject = text(&item["subject"]);
            let names_topic = subject.starts_with("topic ") || (is_portal && subject.starts_with("grant "));
            let live = if names_topic { self.broker.topic(subject.rsplit(' ').next().unwrap()).await } else { None };
            let live = json!(live.map(|live| {
                let spec = live.spec();
                let (partitions, factor) = (spec.partitions, spec.replication_factor);
                (live.id, json!({"configs": spec.configs, "partitions": partitions, "replication_factor": factor}))
            }));
            if is_portal {
                hash.update(json!([subject, item["lines"], [], true]).to_string());
                hash.update(if names_topic { live.to_string() } else { String::new() });
            } else {
                hash.update(json!([subject, item["lines"], item["status"], live]).to_string());
            }
        }
        hex::encode(hash.finalize())
    }

    /// Writes `saved.json` as the release would have here.
    async fn save_released_plan(&self) {
        let mut saved: Value =
            serde_json::from_str(&fixture(&format!("plan-{}.json", self.mode), &self.portal)).unwrap();
        saved["report"]["fingerprint"] = self.released_fingerprint(&saved).await.into();
        match self.mode {
            "portal" => saved["made_for"]["url"] = self.portal.origin.clone().into(),
            _ => saved["made_for"]["cluster_id"] = self.broker.kafka.cluster_id().await.unwrap().into(),
        }
        self.cli.write("saved.json", &saved.to_string());
    }

    async fn assert_saved_plan_is_refused(&self) {
        self.cli.run("apply -p saved.json").await.fails_with("has changed since");
        let [orders, old] = ["orders", "old"].map(|name| self.portal.name(name));
        assert_eq!(self.broker.await_topic(&orders).await.partitions, 1);
        assert!(self.writer.can_produce(&orders).await);
        assert_eq!(self.broker.topics_with(&self.portal.id).await, [orders, old].into());
    }

    async fn assert_is_as_after(&self) {
        let [orders, old, new, writer, reader] =
            ["orders", "old", "new", "writer", "reader"].map(|n| self.portal.name(n));
        let spec = self.broker.topic_until(&orders, |spec| spec.partitions == 2).await;
        assert_eq!(spec.configs["retention.ms"], "2592000000");
        assert_eq!(self.reader.consume(&orders, &reader).await.iter().filter(|read| *read == "kept").count(), 1);
        self.writer.produce(&new, &["granted"]).await;
        self.writer.assert_cannot_produce(&orders).await;
        self.broker.await_no_topic(&old).await;
        assert_eq!(self.broker.kafka.quotas().await.unwrap()[&writer].request_percentage, Some(50));
        self.cli.declare(&self.portal.id, AFTER);
        self.cli.run("plan -f topics.yaml --prune --detailed-exitcode").await.exits(0);
    }
}

#[tokio::test]
async fn a_plan_that_the_release_saved_applies() {
    for mode in MODES {
        let scene = Scene::new(Portal::builder(), mode, &stack::binary()).await;
        scene.save_released_plan().await;
        scene.cli.run("apply -p saved.json").await.exits(0);
        scene.assert_is_as_after().await;
    }
}

#[tokio::test]
async fn a_plan_that_the_release_saved_is_refused_once_it_is_stale() {
    for mode in MODES {
        let scene = Scene::new(Portal::builder(), mode, &stack::binary()).await;
        let (orders, old) = (scene.portal.name("orders"), scene.portal.name("old"));
        scene.save_released_plan().await;
        scene.broker.set_config(&orders, "retention.ms", "-1").await;
        scene.assert_saved_plan_is_refused().await;
        scene.broker.set_config(&orders, "retention.ms", "604800000").await;

        // The plan would read the same, but the topic that it deletes is another by now.
        scene.broker.delete_topic(&old).await;
        scene.broker.create_topic(&old).await;
        scene.assert_saved_plan_is_refused().await;
    }
}

#[tokio::test]
async fn the_released_command_line_plans_and_applies_through_this_portal() {
    let Some(released) = released_binary() else {
        return eprintln!("skipped: TOPICDESK_RELEASED_BINARY is not set");
    };
    let scene = Scene::new(Portal::builder(), "portal", &released).await;
    let (cli, orders) = (&scene.cli, scene.portal.name("orders"));
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    cli.declare(&scene.portal.id, AFTER);
    let plan = cli.run("plan -f topics.yaml --prune --out saved.json --detailed-exitcode").await.exits(2);
    assert!(plan.contains("retention.ms: 7 days → 30 days") && plan.contains("Plan: 3 to add"), "{plan}");

    scene.broker.set_config(&orders, "retention.ms", "-1").await;
    scene.assert_saved_plan_is_refused().await;
    cli.run("plan -f topics.yaml --prune --out saved.json").await.exits(0);
    cli.run("apply -p saved.json").await.exits(0);
    scene.assert_is_as_after().await;

    cli.write("export.yaml", &cli.run("export --team payments").await.exits(0));
    cli.run("plan -f export.yaml --detailed-exitcode").await.exits(0);
    assert!(cli.run("report --team payments").await.exits(0).contains(&orders));
    // It can also read a report in which an item failed.
    cli.declare(&scene.portal.id, &AFTER.replace("$-new: { partitions: 1", "$-bad: { replication_factor: 7"));
    cli.run("apply -f topics.yaml --prune").await.fails_with("can't be more than that");
}
