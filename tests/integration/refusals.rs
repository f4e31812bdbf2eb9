//! What Kafka refuses after the portal has accepted it.

use engine::Step;
use model::acl::{Operation, Pattern, Permission, Resource, Rule};
use model::configs::Configs;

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
        let edit = json!({"partitions": 2, "configs": {"retention.ms": "1000 ms", "compression.type": "zstd"}});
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
async fn a_broker_that_is_missing_for_a_while_delays_changes_and_refuses_only_a_move() {
    let first = ScratchBroker::start().await;
    let mut second = first.add_broker(2).await;
    let portal = Portal::builder().clusters(&[]).scratch("lab", &first).wait("2 seconds").quick_scans().start().await;
    let (payments, cluster) = (portal.team("payments", "lab"), first.cluster());
    payments.get_until("", |cluster| cluster["brokers"] == 2).await;
    let [single, old, new] = ["single-dev", "old-dev", "new-dev"].map(|name| portal.name(name));
    for (name, factor) in [("single", 1), ("old", 2)] {
        let asked = payments.ask_for_topic(name, json!({"replication_factor": factor})).await;
        assert!([201, 202].contains(&asked.status), "{asked:?}");
    }
    portal.settle().await;

    // The controller counts an unregistered broker as it does one that is shutting down: not at all.
    second.stop().await;
    cluster.unregister_broker(2).await;
    let probe = [Step::AddPartitions { topic: old.clone(), from: 1, to: 2 }];
    eventually("the cluster is a broker short", async || {
        clients::kafka::Executor::new(cluster.kafka.clone(), None).rehearse(&probe).await[0]
            .as_ref()
            .is_err_and(|why| why.lacks_brokers())
            && cluster.kafka.access().await.is_ok_and(|seen| seen.brokers.len() == 1)
    })
    .await;

    payments.get_until("", |cluster| cluster["up"] == true).await;
    let (path, edit) =
        (format!("/topics/{single}"), json!({"replication_factor": 2, "configs": {"retention.ms": "1000 ms"}}));
    payments.patch(&path, edit).await.expect_problem(422, "brokers up");
    assert_eq!(payments.get(&path).await.expect(200)["configs"], json!({}));
    payments.ask_for_topic("new", json!({"replication_factor": 2})).await.expect(202);
    let edit = json!({"partitions": 2, "configs": {"retention.ms": "1000 ms"}});
    payments.patch(&format!("/topics/{old}"), edit).await.expect(202);
    assert_eq!(cluster.await_topic(&old).await.configs, Configs::new());

    second.resume().await;
    cluster.topic_until(&old, |spec| spec.partitions == 2 && spec.configs.len() == 1).await;
    assert_eq!(cluster.await_topic(&new).await.replication_factor, 2);
}
