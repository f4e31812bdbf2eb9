//! A cluster or an identity provider that is down, and a portal that is killed.

use crate::support::provider::Provider;
use crate::support::{Cluster, Portal, ScratchBroker, json};

#[tokio::test]
async fn changes_asked_for_during_an_outage_are_pending_and_outlive_the_portal() {
    let mut broker = ScratchBroker::start().await;
    let mut portal = Portal::builder().scratch("flaky", &broker).wait("10 seconds").quick_scans().start().await;
    let payments = portal.team("payments", "flaky");
    let (old, doomed) = (payments.topic("old").await, payments.topic("doomed").await);
    let user = payments.user("app").await;
    let (old_path, new) = (format!("/topics/{old}"), portal.name("new-dev"));

    broker.stop().await;
    let grant = json!({"principal": user.principal, "role": "producer"});
    let (grants_path, doomed_path) = (format!("{old_path}/grants"), format!("/topics/{doomed}"));
    let elsewhere = portal.team("payments", "test-int");
    let (created, edited, granted, deleted, unaffected) = tokio::join!(
        payments.ask_for_topic("new", json!({})),
        payments.patch(&old_path, json!({"partitions": 2})),
        payments.post(&grants_path, grant),
        payments.delete(&doomed_path),
        elsewhere.topic("elsewhere"),
    );
    assert_eq!(created.expect(202)["topics"][0]["status"], "pending");
    assert_eq!([edited.status, granted.status, deleted.status], [202; 3]);
    Cluster::named("test-int").await_topic(&unaffected).await;
    portal.team("logistics", "flaky").ask_for_topic("new", json!({})).await.expect(409);
    // Only Kafka knows that this is too small.
    payments.ask_for_topic("tiny", json!({"configs": {"segment.bytes": "1024"}})).await.expect(202);
    assert_eq!(payments.get("").await.expect(200)["up"], false);

    portal.restart().await;
    assert_eq!(payments.get(&format!("/topics/{new}")).await.expect(200)["status"], "pending");
    broker.resume().await;

    payments.get_until(&format!("/topics/{new}"), |topic| topic["status"] == "active").await;
    let cluster = broker.cluster();
    cluster.await_topic(&new).await;
    cluster.topic_until(&old, |spec| spec.partitions == 2).await;
    cluster.await_no_topic(&doomed).await;
    user.produce(&old, &["back"]).await;

    let refused = format!("/topics/{}", portal.name("tiny-dev"));
    crate::support::eventually("the refused topic is gone", async || payments.get(&refused).await.status == 404).await;
    portal.team("logistics", "flaky").topic("tiny").await;
}

#[tokio::test]
async fn a_pending_create_never_captures_a_topic_that_someone_else_made_meanwhile() {
    let mut broker = ScratchBroker::start().await;
    let mut portal = Portal::builder().clusters(&[]).scratch("flaky", &broker).wait("1 second").start().await;
    let (payments, name) = (portal.team("payments", "flaky"), portal.name("orders-dev"));
    let path = format!("/topics/{name}");
    broker.stop().await;
    payments.ask_for_topic("orders", json!({"partitions": 3})).await.expect(202);

    portal.kill();
    broker.resume().await;
    broker.cluster().create_topic(&name).await;
    portal.restart().await;

    payments.get_until(&path, |topic| topic["team"].is_null()).await;
    payments.delete(&path).await.expect(403);
    assert_eq!(broker.cluster().await_topic(&name).await.partitions, 1);
}

#[tokio::test]
async fn another_replica_takes_over_and_no_topic_is_left_without_its_owner() {
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    payments.topic("first").await;
    let replica = crate::support::Api::new(&portal.add_replica().await, payments.token.clone()).on("test-int");

    let names: Vec<String> = (0..20).map(|n| portal.name(&format!("{n}-dev"))).collect();
    let create = |name| replica.post("/topics", json!({"name": name, "environments": ["dev"], "partitions": 1}));
    let (creates, id) = (futures_util::future::join_all(names.iter().map(create)), portal.id.clone());
    let kill_the_leader = async {
        crate::support::eventually("the work has begun", async || broker.topics_with(&id).await.len() > 1).await;
        portal.kill();
    };
    let (replies, ()) = tokio::join!(creates, kill_the_leader);

    assert!(replies.iter().all(|reply| [201, 202].contains(&reply.status)), "{replies:?}");
    for name in &names {
        let topic = replica.get_until(&format!("/topics/{name}"), |topic| topic["status"] == "active").await;
        assert_eq!(topic["team"], "payments");
        broker.await_topic(name).await;
    }
    create(&portal.name("last")).await.expect(201);
}

#[tokio::test]
async fn one_topic_that_is_closed_to_the_portal_stops_nothing_else() {
    use model::acl::{Operation, Pattern, Permission, Resource, Rule};
    let broker = crate::support::ScratchBroker::start().await;
    let portal = crate::support::Portal::builder().clusters(&[]).scratch("lab", &broker).start().await;
    let api = portal.as_team("payments").on("lab");
    api.post("/topics", serde_json::json!({"name": "closed"})).await.expect(201);
    let rule = Rule::allow(Operation::DescribeConfigs, Resource::Topic, Pattern::Literal, "closed-dev");
    let deny = Rule { permission: Permission::Deny, ..rule }.of("User:topicdesk");
    broker.cluster().add_acls(std::slice::from_ref(&deny)).await;
    broker.cluster().await_acls("closed-dev", &[deny.to_string()]).await;

    api.post("/scan", serde_json::json!({})).await.expect(204);
    assert_eq!(api.get("/topics/closed-dev").await.expect(200)["drift"], serde_json::json!([]));
    api.delete("/topics/closed-dev").await.expect_problem(422, "lacks a right");
    api.delete("/topics/closed-staging").await.expect(204);
}

#[tokio::test]
async fn a_frozen_broker_and_a_wrong_password_hold_up_no_page_and_no_other_cluster() {
    let mut broker = ScratchBroker::start().await;
    // Asked without a pause, a new broker may say that it is not the coordinator after all.
    let (kafka, deadline) = (broker.cluster().kafka, std::time::Instant::now() + crate::support::PATIENCE);
    while let Err(why) = kafka.committed("early").await {
        assert!(std::time::Instant::now() < deadline, "{why}");
    }
    let builder = Portal::builder().clusters(&["test-int"]).scratch("frozen", &broker).scratch("shut", &broker);
    // So few connections that one held while waiting for Kafka would stop everything.
    let builder = builder.cluster_toml("shut", "connection.password = 'wrong'").toml("database.max_connections = 2");
    let portal = builder.start().await;
    let (frozen, shut) = (portal.team("payments", "frozen"), portal.team("payments", "shut"));
    let (healthy, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let topic = frozen.topic("orders").await;
    shut.get_until("", |cluster| cluster["error"].as_str().is_some_and(|why| why.contains("uthentication"))).await;

    broker.freeze();
    // Left to librdkafka, an answer that comes after this has timed out aborts the process.
    assert!(kafka.within(std::time::Duration::from_millis(200)).committed("late").await.is_err());
    let names: Vec<String> = (0..20).map(|n| format!("stuck-{n}")).collect();
    let stuck = names.iter().flat_map(|name| [&frozen, &shut].map(|team| team.ask_for_topic(name, json!({}))));
    let everything_else = async {
        for path in ["/", "/teams", "/audit", "/clusters/main/shut", &format!("/clusters/main/frozen/{topic}")] {
            assert_eq!(alice.get(path).await.status, 200, "{path}");
        }
        let fine = healthy.topic("fine").await;
        healthy.user_of(&fine, "app").await;
        healthy.scan().await;
    };
    let (stuck, ()) = tokio::join!(futures_util::future::join_all(stuck), everything_else);
    assert!(stuck.iter().all(|reply| reply.status == 202), "{stuck:?}");
    frozen.get_until("", |cluster| cluster["up"] == false).await;
    alice.get("/clusters/main/frozen").await.expect(200, &topic);
    alice.get("/readyz").await.expect(200, "ready");

    broker.thaw();
    crate::support::eventually("groups answer again", async || kafka.committed("late").await.is_ok()).await;
    for name in &names {
        frozen.get_until(&format!("/topics/{}-dev", portal.name(name)), |topic| topic["status"] == "active").await;
    }
}

#[tokio::test]
async fn nobody_is_signed_out_while_the_identity_provider_is_down() {
    // On a runtime of its own, whose end closes the provider's port and every connection to it.
    let host = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let provider = host.spawn(Provider::start()).await.unwrap();
    // Making its keys can take longer than the portal waits for them.
    provider.script().sign(&json!({}));
    provider.script().claims = json!({"groups": ["/teams/payments"]});
    let issuer = format!("oidc.issuer = {:?}", provider.script().issuer);
    let mut portal = Portal::builder().clusters(&["test-int"]).toml(&issuer).start().await;
    let alice = portal.visitor();
    alice.get("/account").await.expect(200, "Owner of payments");

    tokio::task::spawn_blocking(move || drop(host)).await.unwrap();
    alice.get("/account").await.expect(200, "Owner of payments");
    portal.restart().await;
    assert_eq!(portal.visitor().get("/account").await.status, 503);
    let tokens = alice.get("/tokens").await;
    alice.submit(&tokens, "Make the token", &[("name", "during-the-outage")]).await.expect(200, "during-the-outage");
    portal.team("payments", "test-int").topic("orders").await;
}

#[tokio::test]
async fn a_topic_that_is_never_created_leaves_no_acl_that_only_its_grant_kept() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (old, new, user) = (payments.topic("old").await, portal.name("new-dev"), payments.user("app").await);
    let grant = payments.grant(&old, &user, "consumer").await;

    let lead = portal.usurp("test-int").await;
    payments.ask_for_topic("new", json!({})).await.expect(202);
    let consumer = json!({"principal": user.principal, "role": "consumer"});
    payments.post(&format!("/topics/{new}/grants"), consumer).await.expect(202);
    payments.delete(&grant).await.expect(202);
    portal
        .sql("UPDATE changes SET not_before = now() + interval '1 hour' WHERE work ->> 'kind' = 'create_topic'")
        .await;
    drop(lead);
    broker.await_acls(&portal.id, &[format!("{}: allow Read on group {}", user.principal, user.name)]).await;

    payments.delete(&format!("/topics/{new}")).await.expect(204);
    broker.await_acls(&portal.id, &[]).await;
}

#[tokio::test]
async fn an_edit_is_made_in_full_when_the_pending_one_that_it_repeats_is_refused() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic_with("orders", json!({"configs": {"segment.ms": 3_600_000}})).await;
    let lead = portal.usurp("test-int").await;
    for (key, value) in [("segment.bytes", 1024), ("retention.ms", 60_000)] {
        let edit = json!({"partitions": 2, "configs": {"segment.ms": null, key: value}});
        payments.patch(&format!("/topics/{topic}"), edit).await.expect(202);
    }
    drop(lead);
    portal.settle().await;
    let spec = Cluster::named("test-int").await_topic(&topic).await;
    assert_eq!((spec.partitions, spec.configs), (2, [("retention.ms".into(), "60000".into())].into()));
}

#[tokio::test]
async fn a_broker_that_stays_down_holds_up_no_client_of_the_others() {
    let first = ScratchBroker::start().await;
    let mut second = first.add_broker(2).await;
    // Each client is told a controller at random, so some of these have the second.
    let clients: Vec<Cluster> = (0..8).map(|_| first.cluster()).collect();
    for client in &clients {
        let sees_both = async || client.kafka.access().await.is_ok_and(|seen| seen.brokers.len() == 2);
        crate::support::eventually("both brokers show", sees_both).await;
    }
    second.stop().await;
    let answers = futures_util::future::join_all(clients.iter().map(|client| client.kafka.access())).await;
    assert!(answers.iter().all(Result::is_ok), "{answers:?}");
}
