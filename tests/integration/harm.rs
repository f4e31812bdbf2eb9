//! The classes of topic configs, against a real broker.

use model::harm;

use crate::support::{Cluster, Portal, json, unique_id};

#[tokio::test]
async fn every_config_that_the_broker_describes_is_classed() {
    let (cluster, name) = (Cluster::named("test-int"), unique_id());
    cluster.create_topic(&name).await;
    // Kafka's own tool also lists a config that has no value.
    let described = cluster
        .tool("ConfigCommand", &["--describe", "--all", "--entity-type", "topics", "--entity-name", &name])
        .await;
    cluster.delete_topic(&name).await;

    let keys: Vec<&str> =
        described.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once('=')?.0)).collect();
    assert!(keys.len() > 30, "{described}");
    assert_eq!(Vec::from_iter(keys.into_iter().filter(|key| !harm::is_classed(key))), [""; 0]);
}

#[tokio::test]
async fn a_preview_warns_of_more_than_retention() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic_with("orders", json!({"configs": {"cleanup.policy": "compact"}})).await;
    for (configs, discards) in [
        (json!({"remote.storage.enable": "false", "remote.log.delete.on.disable": "true"}), true),
        (json!({"delete.retention.ms": "1 minute"}), true),
        (json!({"compression.type": "zstd"}), false),
    ] {
        let preview = payments.post(&format!("/topics/{topic}/edit-preview"), json!({"configs": configs})).await;
        assert_eq!(preview.expect(200)["discards_data"], discards, "{configs}");
    }
}
