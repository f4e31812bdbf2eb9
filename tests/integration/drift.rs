//! Changes made with Kafka's own tools are shown, and then restored or accepted.

use std::io::Write;

use model::acl::{Operation, Resource};

use crate::support::{Cluster, Portal, Team, Value, allow, eventually_ok, json};

/// Scans until a topic has exactly one finding, of this kind.
async fn finding(team: &Team, topic: &str, kind: &str) -> Value {
    eventually_ok(&format!("{topic} shows drift of the kind {kind}"), async || {
        team.scan().await;
        match team.get(&format!("/topics/{topic}")).await.expect(200)["drift"].as_array().unwrap().as_slice() {
            [only] if only["kind"] == kind => Ok(only.clone()),
            other => Err(other.to_vec()),
        }
    })
    .await
}

pub async fn settle(team: &Team, topic: &str, kind: &str, verb: &str) {
    let id = &finding(team, topic, kind).await["id"];
    team.post(&format!("/drift/{id}/{verb}"), json!({})).await.expect(204);
}

async fn assert_no_drift(team: &Team) {
    team.scan().await;
    assert_eq!(team.get("/drift").await.expect(200)["drift"], json!([]));
}

async fn two_topics(cluster: &str, settings: Value) -> (Portal, Team, Cluster, [String; 2]) {
    let portal = Portal::builder().clusters(&[cluster]).start().await;
    let team = portal.team("payments", cluster);
    let topics = [team.topic_with("restored", settings.clone()).await, team.topic_with("accepted", settings).await];
    (portal, team, Cluster::named(cluster), topics)
}

#[tokio::test]
async fn a_config_drifts_but_not_by_its_spelling() {
    let configs =
        json!({"retention.ms": "5000 ms", "cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "0.0001"});
    let (_portal, team, broker, [restored, accepted]) = two_topics("test-int", json!({"configs": configs})).await;
    for topic in [&restored, &accepted] {
        let change = "retention.ms=9000,cleanup.policy=[delete, compact]";
        broker.tool("ConfigCommand", &["--alter", "--topic", topic, "--add-config", change]).await;
    }
    let found = finding(&team, &restored, "config").await;
    assert_eq!([&found["key"], &found["expected"], &found["actual"]], ["retention.ms", "5000", "9000"]);

    settle(&team, &restored, "config", "restore").await;
    settle(&team, &accepted, "config", "accept").await;
    for (topic, value) in [(&restored, "5000"), (&accepted, "9000")] {
        let spec = broker.topic_until(topic, |spec| spec.configs["retention.ms"] == value).await;
        assert_eq!(spec.configs["cleanup.policy"], "delete,compact");
        assert_eq!(team.get(&format!("/topics/{topic}")).await.expect(200)["configs"]["retention.ms"], value);
    }
    assert_no_drift(&team).await;
}

#[tokio::test]
async fn added_partitions_can_only_be_accepted() {
    let (_portal, team, broker, [_, topic]) = two_topics("test-int", json!({})).await;
    broker.tool("TopicCommand", &["--alter", "--topic", &topic, "--partitions", "4"]).await;
    let id = &finding(&team, &topic, "partitions").await["id"];
    team.post(&format!("/drift/{id}/restore"), json!({})).await.expect_problem(409, "can't remove partitions");
    settle(&team, &topic, "partitions", "accept").await;
    assert_eq!(team.get(&format!("/topics/{topic}")).await.expect(200)["partitions"], 4);
    assert_no_drift(&team).await;
}

#[tokio::test]
async fn replication_drifts() {
    let (_portal, team, broker, [restored, accepted]) = two_topics("prod-int", json!({})).await;
    let moves = [&restored, &accepted].map(|topic| json!({"topic": topic, "partition": 0, "replicas": [1, 2]}));
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(file, "{}", json!({"version": 1, "partitions": moves})).unwrap();
    let arguments = ["--execute", "--additional", "--reassignment-json-file", file.path().to_str().unwrap()];
    broker.tool("reassign.ReassignPartitionsCommand", &arguments).await;

    settle(&team, &restored, "replication", "restore").await;
    settle(&team, &accepted, "replication", "accept").await;
    for (topic, factor) in [(&restored, 3), (&accepted, 2)] {
        broker.topic_until(topic, |spec| spec.replication_factor == factor).await;
        assert_eq!(team.get(&format!("/topics/{topic}")).await.expect(200)["replication_factor"], factor);
    }
    assert_no_drift(&team).await;
}

#[tokio::test]
async fn a_topic_goes_missing() {
    let settings = json!({"partitions": 2, "configs": {"retention.ms": "5000 ms"}});
    let (portal, team, broker, [restored, accepted]) = two_topics("test-int", settings).await;
    let (user, spec) = (team.user("app").await, broker.await_topic(&restored).await);
    for topic in [&restored, &accepted] {
        team.grant(topic, &user, "producer").await;
    }
    broker.tool("TopicCommand", &["--delete", "--topic", &portal.name(".*")]).await;

    settle(&team, &restored, "missing_topic", "restore").await;
    settle(&team, &accepted, "missing_topic", "accept").await;
    assert_eq!(broker.await_topic(&restored).await, spec);
    user.produce(&restored, &["back"]).await;
    team.get(&format!("/topics/{accepted}")).await.expect(404);
    broker.await_acls(&portal.id, &[format!("{}: allow Write on topic {restored}", user.principal)]).await;
    assert_no_drift(&team).await;
}

#[tokio::test]
async fn a_topic_made_anew_is_never_edited_or_deleted_in_the_old_ones_name() {
    let (_portal, team, broker, [_, topic]) = two_topics("test-int", json!({})).await;
    let path = format!("/topics/{topic}");
    broker.delete_topic(&topic).await;
    broker.create_topic(&topic).await;
    let id = broker.topic(&topic).await.unwrap().id;

    team.patch(&path, json!({"partitions": 2})).await.expect_problem(409, "made it anew");
    team.delete(&path).await.expect_problem(422, "left alone");
    assert_eq!(broker.topic(&topic).await.unwrap().id, id);
    settle(&team, &topic, "replaced_topic", "accept").await;
    team.delete(&path).await.expect(204);
    broker.await_no_topic(&topic).await;
}

#[tokio::test]
async fn acls_go_missing_and_foreign_ones_appear() {
    let (_portal, team, broker, [restored, accepted]) = two_topics("test-int", json!({})).await;
    let user = team.user("app").await;
    let acl =
        ["--allow-principal", &user.principal, "--operation", "Write", "--topic", &restored, "--topic", &accepted];
    for topic in [&restored, &accepted] {
        team.grant(topic, &user, "producer").await;
    }
    let grants =
        async |topic| team.get(&format!("/topics/{topic}")).await.expect(200)["grants"].as_array().unwrap().clone();

    broker.tool("AclCommand", &[&["--remove", "--force"], &acl[..]].concat()).await;
    settle(&team, &restored, "missing_acl", "restore").await;
    settle(&team, &accepted, "missing_acl", "accept").await;
    user.produce(&restored, &["allowed again"]).await;
    user.assert_cannot_produce(&accepted).await;
    assert!(grants(&accepted).await.is_empty());
    assert_no_drift(&team).await;

    let newcomer = team.user("newcomer").await;
    broker.tool("AclCommand", &[&["--add", "--allow-principal", &newcomer.principal], &acl[2..]].concat()).await;
    settle(&team, &restored, "foreign_acl", "restore").await;
    settle(&team, &accepted, "foreign_acl", "accept").await;
    newcomer.produce(&accepted, &["kept"]).await;
    newcomer.assert_cannot_produce(&restored).await;
    assert_eq!(grants(&accepted).await[0]["user"], newcomer.name);
    assert_no_drift(&team).await;
}

#[tokio::test]
async fn automatic_repair_mends_only_what_can_do_no_harm() {
    let builder = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", "auto_repair = true");
    let portal = builder.quick_scans().start().await;
    let (team, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let settings = json!({"configs": {"retention.ms": "5000 ms"}});
    let (shortened, extended) = (team.topic_with("a", settings.clone()).await, team.topic_with("b", settings).await);
    let user = team.user("app").await;
    team.grant(&shortened, &user, "producer").await;

    broker.set_config(&extended, "retention.ms", "-1").await;
    broker.add_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &extended)]).await;
    let change = engine::ConfigChange { key: "retention.ms".into(), from: None, to: Some("1000".into()) };
    let steps = [
        engine::Step::AlterConfigs { topic: shortened.clone(), changes: vec![change] },
        engine::Step::RemoveAcl { acl: allow(&user.principal, Operation::Write, Resource::Topic, &shortened) },
    ];
    broker.apply(&steps).await;

    let repairs = |log: &Value| log["rows"].as_array().unwrap().len() == 2;
    portal.as_admin().get_until("/audit?action=drift.restore", repairs).await;
    broker.topic_until(&shortened, |spec| spec.configs["retention.ms"] == "5000").await;
    user.produce(&shortened, &["repaired"]).await;

    team.scan().await;
    assert_eq!(team.get(&format!("/drift?topic={extended}")).await.expect(200)["drift"].as_array().unwrap().len(), 2);
    assert_eq!(broker.await_topic(&extended).await.configs["retention.ms"], "-1");
    assert_eq!(user.try_produce(&extended, &["left alone"]).await, Ok(()));
}
