//! Files: a removal waits for the additions of its run, and an apply says what it leaves.

use super::{expire, list, payments_on, topic_now};
use crate::support::{Cli, Client, Cluster, Portal, ScratchBroker, eventually, json};

/// Topicdesk lets it through, and Kafka refuses it.
const REFUSED: &str = "configs: { segment.bytes: 1024 }";

#[derive(Clone, Copy)]
enum Mode {
    Portal,
    Direct,
}

/// A source with the topic `$-old`, which holds a message and has the consumer `$-reader`.
struct Scene {
    portal: Portal,
    broker: Cluster,
    cli: Cli,
    reader: Client,
}

impl Scene {
    async fn new(mode: Mode) -> Self {
        let (portal, payments, broker) = payments_on("test-int", "").await;
        let cli = match mode {
            Mode::Portal => Cli::through(&portal, "payments", "test-int"),
            Mode::Direct => Cli::direct(&broker.super_client()),
        };
        let scene = Self { reader: payments.user("reader").await.clone(), portal, broker, cli };
        scene.apply("$-old: { consumers: $-reader }", 0).await;
        scene.broker.super_client().produce(&scene.portal.name("old"), &["kept"]).await;
        assert_eq!(scene.reader.consume(&scene.portal.name("old"), &scene.portal.name("reader")).await, ["kept"]);
        scene
    }

    async fn apply(&self, topics: &str, code: i32) -> String {
        let head = "source: main\nscope: { prefixes: $-, principals: $-reader }\nusers: { $-reader: }";
        self.cli.declare(&self.portal.id, &format!("{head}\ntopics: {{ {topics} }}"));
        let printed = self.cli.run("apply -f topics.yaml --prune").await.exits(code);
        self.portal.settle().await;
        printed
    }

    async fn assert_old_is_read(&self, printed: &str) {
        assert_is_read(&self.broker, &self.reader, &self.portal.name("old"), &self.portal.name("reader"), printed)
            .await;
    }
}

async fn assert_is_read(broker: &Cluster, reader: &Client, topic: &str, group: &str, printed: &str) {
    assert!(broker.topic(topic).await.is_some(), "{topic} was deleted by:\n{printed}");
    assert!(reader.can_consume(topic, group).await, "the consumer of {topic} was cut off by:\n{printed}");
    assert_eq!(reader.consume(topic, group).await, ["kept"]);
}

async fn a_failed_rename_keeps_the_old_topic(mode: Mode) {
    let scene = Scene::new(mode).await;
    // Kafka refuses the first. The second never reaches it.
    for setting in [REFUSED, "replication_factor: 7"] {
        let printed = scene.apply(&format!("$-new: {{ consumers: $-reader, {setting} }}"), 1).await;
        scene.assert_old_is_read(&printed).await;
    }
    scene.apply("$-new: { consumers: $-reader }", 0).await;
    scene.broker.await_no_topic(&scene.portal.name("old")).await;
    scene.reader.consume(&scene.portal.name("new"), &scene.portal.name("reader")).await;
}

async fn a_failed_move_keeps_the_old_grant(mode: Mode) {
    let scene = Scene::new(mode).await;
    for setting in [REFUSED, "replication_factor: 7"] {
        let printed = scene.apply(&format!("$-old: , $-new: {{ consumers: $-reader, {setting} }}"), 1).await;
        scene.assert_old_is_read(&printed).await;
    }
    scene.apply("$-old: , $-new: { consumers: $-reader }", 0).await;
    scene.reader.consume(&scene.portal.name("new"), &scene.portal.name("reader")).await;
    scene.reader.assert_cannot_consume(&scene.portal.name("old"), &scene.portal.name("reader")).await;
}

#[tokio::test]
async fn a_failed_rename_keeps_the_old_topic_through_the_portal() {
    a_failed_rename_keeps_the_old_topic(Mode::Portal).await;
}

#[tokio::test]
async fn a_failed_rename_keeps_the_old_topic_in_direct_mode() {
    a_failed_rename_keeps_the_old_topic(Mode::Direct).await;
}

#[tokio::test]
async fn a_failed_move_keeps_the_old_grant_through_the_portal() {
    a_failed_move_keeps_the_old_grant(Mode::Portal).await;
}

#[tokio::test]
async fn a_failed_move_keeps_the_old_grant_in_direct_mode() {
    a_failed_move_keeps_the_old_grant(Mode::Direct).await;
}

#[tokio::test]
async fn a_removal_still_waits_for_its_additions_after_a_restart() {
    let mut scene = Scene::new(Mode::Portal).await;
    // With the cluster down nothing is rehearsed, so it is the worker that meets the refusal.
    let lead = scene.portal.usurp("test-int").await;
    let file =
        format!("source: main\nusers: {{ $-reader: }}\ntopics: {{ $-new: {{ consumers: $-reader, {REFUSED} }} }}");
    scene.cli.declare(&scene.portal.id, &file);
    let printed = scene.cli.run("apply -f topics.yaml --prune --wait 0").await.fails_with("pending");
    scene.portal.kill();
    drop(lead);
    scene.portal.restart().await;
    scene.portal.settle().await;

    scene.assert_old_is_read(&printed).await;
    let old = topic_now(&scene.portal.team("payments", "test-int"), &scene.portal.name("old")).await;
    assert_eq!((&old["status"], &old["grants"][0]["status"]), (&json!("active"), &json!("active")));
}

#[tokio::test]
async fn a_failed_rename_keeps_the_old_topic_and_its_consumer_in_gitops() {
    // A state file speaks for its whole cluster.
    let scratch = ScratchBroker::start().await;
    let broker = scratch.cluster();
    let (cli, reader) = (Cli::offline(), broker.create_user("reader").await);
    cli.write("client.properties", &broker.super_client().java_properties());
    let apply = async |topic: &str, setting: &str, code: i32| {
        let service = format!("{{ type: application, principal: 'User:reader', consumes: [{topic}] }}");
        let topics = format!("{{ {topic}: {{ partitions: 1, replication: 1, {setting} }} }}");
        cli.write("state.yaml", &format!("topics: {topics}\nservices: {{ reader: {service} }}"));
        cli.run("gitops -c client.properties apply").await.exits(code)
    };
    apply("old", "", 0).await;
    broker.super_client().produce("old", &["kept"]).await;
    reader.consume("old", "reader").await;

    let printed = apply("new", REFUSED, 2).await;
    assert_is_read(&broker, &reader, "old", "reader", &printed).await;
    apply("new", "", 0).await;
    broker.await_no_topic("old").await;
    reader.consume("new", "reader").await;
}

#[tokio::test]
async fn a_failed_rename_keeps_the_old_topic_and_its_consumer_in_julie() {
    // The portal never runs. It lends its id, and removes the names that hold it.
    let (names, broker) = (Portal::builder().clusters(&["test-int"]).prepare().await, Cluster::named("test-int"));
    let (id, cli, group) = (&names.id, Cli::offline(), names.name("reader"));
    let (reader, old, new) = (broker.create_user(&group).await, format!("{id}.p.old"), format!("{id}.p.new"));
    let own = format!(
        "topology.topic.managed.prefixes.0={id}\ntopology.service.accounts.managed.prefixes.0=User:{id}\n\
         allow.delete.topics=true\nallow.delete.bindings=true\n"
    );
    cli.write("julie.properties", &(broker.super_client().java_properties() + &own));
    let apply = async |topic: &str, code: i32| {
        let consumers = "[{ principal: 'User:$-reader', group: $-reader }]";
        cli.declare(id, &format!("context: $\nprojects: [{{ name: p, consumers: {consumers}, topics: [{topic}] }}]"));
        cli.run("julie --topology topics.yaml --clientConfig julie.properties").await.exits(code)
    };
    apply("{ name: old }", 0).await;
    broker.super_client().produce(&old, &["kept"]).await;
    reader.consume(&old, &group).await;

    let printed = apply("{ name: new, config: { segment.bytes: 1024 } }", 1).await;
    assert_is_read(&broker, &reader, &old, &group, &printed).await;
    apply("{ name: new }", 0).await;
    broker.await_no_topic(&old).await;
    reader.consume(&new, &group).await;
}

#[tokio::test]
async fn a_declared_grant_makes_an_expiring_one_permanent() {
    let (portal, payments, _) = payments_on("test-int", "").await;
    let (cli, topic) = (Cli::through(&portal, "payments", "test-int"), portal.name("orders"));
    let (declared, lent) = (payments.user("declared").await, payments.user("lent").await);
    cli.declare(&portal.id, "source: main\ntopics: { $-orders: }");
    cli.run("apply -f topics.yaml").await.exits(0);
    let loan = |user: &str| json!({"principal": user, "role": "producer", "expires": "1 hour"});
    payments.grant_with(&topic, loan(&declared.name)).await;
    let undeclared = payments.grant_with(&topic, loan(&lent.name)).await;

    cli.declare(&portal.id, "source: main\ntopics: { $-orders: { producers: $-declared } }");
    cli.run("apply -f topics.yaml --detailed-exitcode").await.exits(2);
    expire(&portal, &payments, &[&undeclared]).await;
    lent.assert_cannot_produce(&topic).await;
    assert!(declared.can_produce(&topic).await);
    let now = topic_now(&payments, &topic).await;
    assert!(matches!(list(&now["grants"]), [only] if only["expires_at"].is_null()), "{now}");
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
}

#[tokio::test]
async fn removing_a_sources_last_topic_prunes_its_grants_and_keeps_the_topic() {
    let scene = Scene::new(Mode::Portal).await;
    let (old, group) = (scene.portal.name("old"), scene.portal.name("reader"));
    let printed = scene.apply("", 0).await;
    assert!(!printed.contains("No changes"), "{printed}");
    scene.reader.assert_cannot_consume(&old, &group).await;
    assert_eq!(scene.broker.super_client().consume(&old, &group).await, ["kept"]);
    assert_eq!(topic_now(&scene.portal.team("payments", "test-int"), &old).await["grants"], json!([]));
}

#[tokio::test]
async fn an_edit_that_kafka_refuses_leaves_the_old_description() {
    let (portal, payments, _) = payments_on("test-int", "").await;
    let (cli, topic) = (Cli::through(&portal, "payments", "test-int"), portal.name("orders"));
    let description = async || topic_now(&payments, &topic).await["description"].take();
    cli.declare(&portal.id, "topics: { $-orders: { description: Old } }");
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.declare(&portal.id, &format!("topics: {{ $-orders: {{ description: New, {REFUSED} }} }}"));
    cli.run("apply -f topics.yaml").await.fails_with("Kafka refuse");
    assert_eq!(description().await, "Old");

    // With the cluster down nothing is rehearsed, so it is the worker that meets the refusal.
    let lead = portal.usurp("test-int").await;
    let edit = json!({"description": "New", "configs": {"segment.bytes": "1024"}});
    payments.patch(&format!("/topics/{topic}"), edit).await.expect(202);
    drop(lead);
    portal.settle().await;
    assert_eq!(description().await, "Old");
}

#[tokio::test]
async fn the_portal_leaves_another_tools_override_and_says_so() {
    let (portal, _, broker) = payments_on("test-int", "").await;
    let (cli, topic) = (Cli::through(&portal, "payments", "test-int"), portal.name("orders"));
    cli.declare(&portal.id, "source: main\ntopics: { $-orders: { retention: 7 days } }");
    cli.run("apply -f topics.yaml").await.exits(0);
    broker.set_config(&topic, "segment.ms", "3600000").await;

    for verb in ["plan", "apply"] {
        let printed = cli.run(&format!("{verb} -f topics.yaml --prune")).await.exits(0);
        let warns = printed.lines().any(|line| line.contains(&topic) && line.contains("segment.ms"));
        assert!(warns && !printed.contains("No changes"), "{verb}:\n{printed}");
    }
    assert_eq!(broker.await_topic(&topic).await.configs["segment.ms"], "3600000");
}

#[tokio::test]
async fn a_direct_replication_change_is_throttled_and_leaves_no_throttle() {
    // A throttle's rate is the whole broker's, so this needs brokers of its own.
    let scratch = ScratchBroker::start().await;
    let (_second, broker) = (scratch.add_broker(2).await, scratch.cluster());
    let cli = Cli::direct(&broker.super_client());
    broker.create_topic("orders").await;
    broker.super_client().produce("orders", &["kept"]).await;
    cli.declare("", "topics: { orders: { replication_factor: 2 } }");
    cli.run("apply -f topics.yaml").await.exits(0);
    broker.topic_until("orders", |spec| spec.replication_factor == 2).await;

    // The move is over too soon to be watched. In a record, a key is followed by its value's length and its value.
    let log = scratch.metadata_log();
    for side in ["leader", "follower"] {
        assert!(log.contains(&format!("{side}.replication.throttled.rate\x0910485760")), "no {side} had a rate");
        assert!(log.contains(&format!("{side}.replication.throttled.replicas")), "no {side} was throttled");
    }
    eventually("the topic's throttle is gone", async || broker.topic("orders").await.unwrap().overrides.is_empty())
        .await;
    let configs = broker.tool("ConfigCommand", &["--describe", "--entity-type", "brokers"]).await;
    assert!(!configs.contains("throttled.rate"), "{configs}");
    assert_eq!(broker.super_client().consume("orders", "check").await, ["kept"]);
}
