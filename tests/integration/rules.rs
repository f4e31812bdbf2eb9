//! A cluster's policy, a team's limits, and client quotas.

use futures_util::future::join_all;
use model::quota::Quota;

use crate::support::{Api, Cluster, Portal, eventually, json};

const POLICY: &str = r#"
    presets.state = { partitions = 2, configs = { "cleanup.policy" = "compact" } }
    [policy]
    name_pattern = "[a-z0-9-]+"
    require_namespace = true
    partitions = { max = 6 }
    replication_factor = { min = 2 }
    spare_replicas = 1
    allowed_configs = ["min.insync.replicas"]
    configs."retention.ms" = { max = "30 days" }
"#;

#[tokio::test]
async fn a_refusal_names_the_rule_and_what_is_allowed() {
    let portal = Portal::builder().clusters(&["prod-int"]).cluster_toml("prod-int", POLICY).start().await;
    let (payments, broker) = (portal.team("payments", "prod-int"), Cluster::named("prod-int"));
    let namespace = json!({"prefix": portal.name("pay-"), "team": "payments"});
    portal.admin("prod-int").post("/namespaces", namespace).await.expect(201);
    payments.scan().await;
    payments.ask_for_topic("pay-Orders", json!({})).await.expect_problem(422, "names that match [a-z0-9-]+");
    payments
        .ask_for_topic("orders", json!({}))
        .await
        .expect_problem(422, &format!("Start the name with {}", portal.name("pay-")));

    let topic = payments.topic_with("pay-state", json!({"preset": "state", "partitions": null})).await;
    let spec = broker.await_topic(&topic).await;
    assert_eq!((spec.partitions, spec.configs["cleanup.policy"].as_str()), (2, "compact"));
    for (settings, rule) in [
        (json!({"partitions": 7}), "partitions to be at most 6"),
        (
            json!({"replication_factor": 1, "configs": {"min.insync.replicas": 1}}),
            "replication_factor to be at least 2",
        ),
        (json!({"configs": {"retention.ms": "-1"}}), "at most 30 days, and it would be forever"),
        (json!({"configs": {"flush.ms": "1 ms"}}), "Further configs allowed: min.insync.replicas"),
        (json!({"configs": {"min.insync.replicas": "3"}}), "replication factor of at least 4"),
    ] {
        payments.ask_for_topic("pay-new", settings.clone()).await.expect_problem(422, rule);
        payments.patch(&format!("/topics/{topic}"), settings).await.expect_problem(422, rule);
    }
    assert_eq!(broker.await_topic(&topic).await, spec);
    assert_eq!(broker.topics_with(&portal.id).await, [topic].into());
}

#[tokio::test]
async fn twenty_concurrent_creates_on_two_replicas_leave_exactly_five() {
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let replica = portal.add_replica().await;
    let payments = portal.team("payments", "test-int");
    portal.admin("test-int").put("/limits/payments", json!({"topics": 5})).await.expect(204);
    let callers = [(*payments).clone(), Api::new(&replica, payments.token.clone()).on("test-int")];

    let create = |n: usize| {
        callers[n % 2].post("/topics", json!({"name": portal.name(&n.to_string()), "environments": ["dev"]}))
    };
    let (made, refused): (Vec<_>, Vec<_>) =
        join_all((0..20).map(create)).await.into_iter().partition(|reply| reply.status == 201);
    assert_eq!(made.len(), 5, "{refused:?}");
    for reply in refused {
        reply.expect_problem(422, "limit is 5 topics");
    }
    let on_broker = Cluster::named("test-int").topics_with(&portal.id).await;
    assert_eq!(on_broker.len(), 5);

    portal.team("logistics", "test-int").topic("unlimited").await;
    payments.delete(&format!("/topics/{}", on_broker.first().unwrap())).await.expect(204);
    payments.topic("room-again").await;
}

#[tokio::test]
async fn edits_count_against_partitions_and_storage() {
    let limits = "limits = { partitions = 4, storage = '1 GiB' }";
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", limits).start().await;
    let payments = portal.team("payments", "test-int");
    let both = json!({"partitions": 3, "environments": ["dev", "staging"]});
    payments.ask_for_topic("orders", both).await.expect_problem(422, "limit is 4 partitions");

    let path = format!("/topics/{}", payments.topic_with("orders", json!({"partitions": 3})).await);
    payments.patch(&path, json!({"partitions": 5})).await.expect_problem(422, "limit is 4 partitions");
    payments.patch(&path, json!({"configs": {"retention.bytes": "512 MiB"}})).await.expect_problem(422, "of storage");
    payments.patch(&path, json!({"partitions": 4, "configs": {"retention.bytes": "256 MiB"}})).await.expect(200);
    let used = &payments.get("/limits").await.expect(200)["teams"][0]["used"];
    assert_eq!(*used, json!({"topics": 1, "partitions": 4, "storage": 1 << 30}));
}

#[tokio::test]
async fn a_quota_stays_under_its_ceiling_and_is_what_kafkas_tool_reports() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let ceiling = json!({"quota": {"producer_byte_rate": "2 MiB"}});
    portal.admin("test-int").put("/limits/payments", ceiling).await.expect(204);
    let user = payments.user("app").await;
    let path = format!("/users/{}", user.name);
    let on_broker = async |name: &str| broker.kafka.quotas().await.unwrap().remove(name);
    assert_eq!(on_broker(&user.name).await, Some(Quota { producer_byte_rate: Some(2 << 20), ..Quota::default() }));

    for above in [json!({"producer_byte_rate": "3 MiB"}), json!({})] {
        payments
            .put(&format!("{path}/quota"), above)
            .await
            .expect_problem(422, "ceiling for producer_byte_rate is 2 MiB/s");
    }
    let quota = json!({"producer_byte_rate": "1 MiB", "consumer_byte_rate": 5000, "request_percentage": 25});
    payments.put(&format!("{path}/quota"), quota).await.expect(200);
    let reported = broker.tool("ConfigCommand", &["--describe", "--user", &user.name]).await;
    for setting in ["producer_byte_rate=1048576.0", "consumer_byte_rate=5000.0", "request_percentage=25.0"] {
        assert!(reported.contains(setting), "{reported}");
    }

    // A second credential is no way around it, and nothing is left for the name's next holder.
    let second = payments.user_from(&payments.post(&format!("{path}/credentials"), json!({})).await.expect(201));
    assert_eq!(on_broker(&second.name).await, on_broker(&user.name).await);
    payments.delete(&path).await.expect(204);
    eventually("the quotas are gone", async || on_broker(&user.name).await.or(on_broker(&second.name).await).is_none())
        .await;
}
