//! Groups of every type are seen, and one topic that can't answer hides no other's activity.

use std::collections::BTreeMap;

use super::on_test_int;
use crate::support::process::Process;
use crate::support::*;

#[tokio::test]
async fn share_groups_and_streams_groups_show_as_readers_and_are_not_free() {
    let (portal, cluster, dir) = (on_test_int().await, Cluster::named("test-int"), tempfile::tempdir().unwrap());
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (topic, counts) = (payments.topic("orders").await, payments.topic("counts").await);
    let (share, streams) = (portal.name("queue"), portal.name("app"));
    let own = cluster.super_client().java_properties();
    std::fs::write(dir.path().join("share.properties"), &own).unwrap();
    let of_streams = "group.protocol=streams\nprocessing.guarantee=at_least_once\nstate.dir=state";
    std::fs::write(dir.path().join("streams.properties"), format!("{own}application.id={streams}\n{of_streams}\n"))
        .unwrap();
    java::compile("CountApp.java", dir.path()).await;
    let mut app = java::command("CountApp", &[dir.path().into()]);
    let _app = Process::spawn(
        app.current_dir(&dir).args(["streams.properties", &topic, &counts]),
        &dir.path().join("app.log"),
    );
    let mut queue = java::command("org.apache.kafka.tools.consumer.ConsoleShareConsumer", &[]);
    queue.current_dir(&dir).args(["--bootstrap-server", &cluster.bootstrap, "--command-config", "share.properties"]);
    let _queue = Process::spawn(queue.args(["--topic", &topic, "--group", &share]), &dir.path().join("queue.log"));

    let is_live = |impact: &Value, name: &str| {
        let groups = impact["activity"]["groups"].as_array().into_iter().flatten();
        groups.into_iter().any(|group| group["name"] == name && group["state"] != "empty")
    };
    payments
        .get_until(&format!("/topics/{topic}/impact"), |impact| is_live(impact, &share) && is_live(impact, &streams))
        .await;
    let admin = portal.sign_in("admin").await;
    for (group, kind) in [(&share, "share"), (&streams, "streams")] {
        let reads = |seen: &Value| seen["partitions"].as_array().unwrap().iter().any(|one| one["topic"] == *topic);
        assert_eq!(payments.get_until(&format!("/groups/{group}"), reads).await["type"], kind);
        admin
            .get(&format!("/groups/test-int/{group}"))
            .await
            .expect(200, &format!("A {kind} group"))
            .expect(200, &topic);
    }
    let (theirs, reader) = (logistics.topic("parcels").await, logistics.user("reader").await);
    for group in [&share, &streams] {
        let grant = json!({"principal": reader.name, "role": "consumer", "group": group});
        logistics.post(&format!("/topics/{theirs}/grants"), grant).await.expect_problem(409, "exists on the broker");
    }
}

#[tokio::test]
async fn topics_with_no_leader_hide_no_others_activity() {
    let broker = ScratchBroker::start().await;
    let (mut second, cluster) = (broker.add_broker(2).await, broker.cluster());
    for (name, replicas) in [("a-stranded", "2"), ("b-beside", "1"), ("z-later", "1")] {
        cluster.tool("TopicCommand", &["--create", "--topic", name, "--replica-assignment", replicas]).await;
        cluster.super_client().produce(name, &["one"]).await;
    }
    second.stop().await;
    let mut asked: BTreeMap<String, i32> = (0..1000).map(|n| (format!("gone-{n}"), 1)).collect();
    asked.extend(["a-stranded", "b-beside", "z-later"].map(|name| (name.into(), 1)));
    let scan = broker.cluster().kafka.activity(&asked).await.unwrap();
    let counts = Vec::from_iter(scan.topics.iter().map(|(name, activity)| (name.as_str(), activity.messages)));
    assert_eq!(counts, [("b-beside", 1), ("z-later", 1)]);
}
