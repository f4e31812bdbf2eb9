//! Strimzi's manifests, applied to a real broker.

use model::quota::Quota;

use crate::support::{Cli, Cluster, Portal, unique_id};

const MANIFESTS: &str = "
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: orders, labels: {strimzi.io/cluster: main}}
spec:
  topicName: $-Orders
  config: {retention.ms: 7200000}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata: {name: main}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata: {name: $-app, labels: {strimzi.io/cluster: main}}
spec:
  authentication: {type: scram-sha-512}
  quotas: {producerByteRate: 1048576, controllerMutationRate: 10}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: $-Orders}, operation: Write}
      - {resource: {type: topic, name: $-Orders}, operations: [Describe, Read]}
      - {resource: {type: group, name: $-app}, operations: [Read]}
";

#[tokio::test]
async fn manifests_give_what_the_operators_would() {
    let (id, cluster) = (unique_id(), Cluster::named("prod-int"));
    let (topic, name, cli) = (format!("{id}-Orders"), format!("{id}-app"), Cli::direct(&cluster.super_client()));
    let app = cluster.create_user(&name).await;
    cli.declare(&id, MANIFESTS);
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan -f topics.yaml --prune --detailed-exitcode").await.exits(0);

    // On these three brokers, a native file would get three replicas and two in sync.
    let spec = cluster.await_topic(&topic).await;
    assert_eq!((spec.partitions, spec.replication_factor, spec.configs.len()), (1, 1, 1));
    let quota = Quota { producer_byte_rate: Some(1 << 20), controller_mutation_rate: Some(10), ..Quota::default() };
    assert_eq!(cluster.kafka.quotas().await.unwrap()[&name], quota);
    app.produce(&topic, &["one"]).await;
    assert_eq!(app.consume(&topic, &name).await, ["one"]);
    app.assert_cannot_consume(&topic, &format!("{id}-other")).await;

    cli.declare(
        &id,
        &MANIFESTS.replace("operation: Write", "operation: Describe").replace(", controllerMutationRate: 10", ""),
    );
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    app.assert_cannot_produce(&topic).await;
    assert_eq!(cluster.kafka.quotas().await.unwrap()[&name], quota, "a rate of mutations that is left out stays");
    cluster.remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn manifests_go_through_the_portal_under_its_rules() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, cli) = (portal.team("payments", "test-int"), Cli::through(&portal, "payments", "test-int"));
    let (app, topic) = (payments.user("app").await, portal.name("Orders"));
    cli.declare(&portal.id, MANIFESTS);
    cli.run("apply -f topics.yaml --source strimzi").await.exits(0);
    cli.run("plan -f topics.yaml --source strimzi --detailed-exitcode").await.exits(0);
    app.produce(&topic, &["one"]).await;
    assert_eq!(Cluster::named("test-int").kafka.quotas().await.unwrap()[&app.name].controller_mutation_rate, Some(10));

    cli.declare(&portal.id, &MANIFESTS.replace("type: group, name: $-app", "type: group, name: '*'"));
    cli.run("apply -f topics.yaml --source strimzi").await.fails_with("admin");
    app.assert_cannot_consume(&topic, &portal.name("other")).await;
}
