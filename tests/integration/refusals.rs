//! What Kafka refuses after the portal has accepted it.

use topicdesk::model::acl::{Operation, Pattern, Permission, Resource, Rule};
use topicdesk::model::configs::Configs;

use crate::support::{Portal, ScratchBroker, eventually, json};

#[tokio::test]
async fn an_edit_whose_partitions_are_refused_leaves_the_configs_as_they_were() {
    let broker = ScratchBroker::start().await;
    let portal = Portal::builder().clusters(&[]).scratch("lab", &broker).start().await;
    let (payments, cluster) = (portal.team("payments", "lab"), broker.cluster());
    let old = Configs::from([("retention.ms".into(), "86400000".into())]);
    // An edit that counts as sent is not rehearsed, so its configs are set and must be taken back.
    for (name, was_sent) in [("rehearsed", false), ("resumed", true)] {
        let topic = payments.topic_with(name, json!({"configs": old})).await;
        let path = format!("/topics/{topic}");
        let rule = Rule::allow(Operation::Alter, Resource::Topic, Pattern::Literal, &topic);
        let deny = Rule { permission: Permission::Deny, ..rule }.of("User:topicdesk");

        let lock = portal.usurp("lab").await;
        let edit = json!({"partitions": 2, "configs": {"retention.ms": "1000", "compression.type": "zstd"}});
        payments.patch(&path, edit).await.expect(202);
        cluster.add_acls(std::slice::from_ref(&deny)).await;
        cluster.await_acls(&topic, &[deny.to_string()]).await;
        portal.sql(&format!("UPDATE changes SET sent = {was_sent} WHERE state = 'pending'")).await;
        drop(lock);
        portal.settle().await;

        let record = payments.get(&path).await.expect(200);
        assert_eq!((&record["partitions"], &record["configs"]), (&json!(1), &json!(old)), "{name}");
        // Brokers apply the controller's log in order, so one that shows a later topic shows all of the edit.
        cluster.create_topic(&format!("after-{name}")).await;
        cluster.await_topic(&format!("after-{name}")).await;
        let spec = cluster.await_topic(&topic).await;
        assert_eq!((spec.partitions, &spec.configs), (1, &old), "{name}");
    }
}

#[tokio::test]
async fn a_broker_that_takes_no_partitions_for_a_while_delays_changes_and_refuses_none() {
    let first = ScratchBroker::start().await;
    let mut second = first.add_broker(2).await;
    let portal = Portal::builder().clusters(&[]).scratch("lab", &first).wait("2 seconds").start().await;
    let (payments, cluster) = (portal.team("payments", "lab"), first.cluster());
    payments.get_until("", |cluster| cluster["brokers"] == 2).await;
    let doubled = json!({"replication_factor": 2});
    let (old, new) = (portal.name("old-dev"), portal.name("new-dev"));
    assert!([201, 202].contains(&payments.ask_for_topic("old", doubled.clone()).await.status));
    portal.settle().await;

    // The controller counts a cordoned broker as it does one that is shutting down: not at all.
    let cordon = async |change: &[&str]| {
        cluster.tool("ConfigCommand", &[&["--alter", "--broker", "2"], change].concat()).await;
    };
    cordon(&["--add-config", "cordoned.log.dirs=*"]).await;
    let probe = [topicdesk::plan::Step::AddPartitions { topic: old.clone(), from: 1, to: 2 }];
    let is_short = async || cluster.kafka.rehearse(&probe).await[0].as_ref().is_err_and(|why| why.lacks_brokers());
    eventually("the controller is a broker short", is_short).await;
    payments.ask_for_topic("new", doubled).await.expect(202);
    let edit = json!({"partitions": 2, "configs": {"retention.ms": "1000"}});
    payments.patch(&format!("/topics/{old}"), edit).await.expect(202);
    assert_eq!(cluster.await_topic(&old).await.configs, Configs::new());

    cordon(&["--delete-config", "cordoned.log.dirs"]).await;
    cluster.topic_until(&old, |spec| spec.partitions == 2 && spec.configs.len() == 1).await;
    assert_eq!(cluster.await_topic(&new).await.replication_factor, 2);

    // A move needs its brokers up. That is found out before the rest of its edit is made.
    let name = portal.name("single-dev");
    assert!([201, 202].contains(&payments.ask_for_topic("single", json!({"replication_factor": 1})).await.status));
    portal.settle().await;
    second.stop().await;
    eventually("one broker is left", async || cluster.kafka.access().await.is_ok_and(|seen| seen.brokers.len() == 1))
        .await;
    let edit = json!({"replication_factor": 2, "configs": {"retention.ms": "1000"}});
    payments.patch(&format!("/topics/{name}"), edit).await.expect_problem(422, "brokers up");
    assert_eq!(payments.get(&format!("/topics/{name}")).await.expect(200)["configs"], json!({}));
}
