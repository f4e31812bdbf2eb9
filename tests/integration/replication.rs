//! Changing a topic's replication factor on three brokers.

use reqwest::Method;

use crate::support::{Cluster, Portal, eventually, json};

#[tokio::test]
async fn replication_goes_up_and_down_with_every_message_and_no_throttle_left_after_a_crash() {
    let slow = "replication_throttle = '500 KiB'";
    let mut portal = Portal::builder().clusters(&["prod-int"]).cluster_toml("prod-int", slow).start().await;
    let (payments, broker) = (portal.team("payments", "prod-int"), Cluster::named("prod-int"));
    let topic = payments.topic_with("orders", json!({"partitions": 2, "replication_factor": 1})).await;
    let (user, path) = (payments.user_of(&topic, "app").await, format!("/topics/{topic}"));
    let messages: Vec<String> = (0..3000).map(|n| format!("{n:01000}")).collect();
    user.idempotent().produce(&topic, &messages).await;
    let assert_whole = async |factor: usize| {
        eventually("every replica is in sync, and the topic's throttle is gone", async || {
            let live = broker.topic(&topic).await.unwrap();
            live.overrides.is_empty()
                && live.partitions.iter().all(|p| (p.replicas.len(), p.in_sync.len()) == (factor, factor))
        })
        .await;
        let mut kept = user.consume(&topic, &user.name).await;
        kept.sort();
        assert!(kept == messages, "{} of {} messages at a factor of {factor}", kept.len(), messages.len());
    };
    let is_throttled = async || {
        broker.tool("ConfigCommand", &["--describe", "--entity-type", "brokers"]).await.contains("throttled.rate")
    };

    // The answer never comes, since the portal is killed while it waits.
    tokio::spawn(payments.request(Method::PATCH, &path).json(&json!({"replication_factor": 3})).send());
    let moving = payments.get_until(&path, |topic| topic["replication_progress"].is_object()).await;
    portal.kill();
    assert_eq!(moving["replication_progress"]["partitions"], 2);
    assert!(broker.topic(&topic).await.unwrap().overrides.contains_key("leader.replication.throttled.replicas"));
    assert!(is_throttled().await);

    portal.restart().await;
    payments.get_until(&path, |topic| topic["replication_factor"] == 3 && topic["status"] == "active").await;
    assert_whole(3).await;

    payments.patch(&path, json!({"replication_factor": 4})).await.expect_problem(422, "3 brokers");
    payments.patch(&path, json!({"replication_factor": 2})).await.expect(200);
    assert_whole(2).await;
    eventually("the brokers' throttles are gone", async || !is_throttled().await).await;
    payments.scan().await;
    assert_eq!(payments.get(&path).await.expect(200)["drift"], json!([]));
}
