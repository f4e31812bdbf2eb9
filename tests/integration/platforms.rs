//! What some brokers, operators and workers do in their own way.

use model::acl::{Operation, Resource};

use crate::hosted::stand_in::serve;
use crate::support::{Cli, Cluster, Inbox, Portal, allow, eventually, json};

#[tokio::test]
async fn an_operator_that_keeps_undoing_changes_is_named_with_its_setting() {
    let (portal, inbox) = (Portal::builder().clusters(&["test-int"]).start().await, Inbox::open().await);
    portal
        .as_admin()
        .post("/notification-targets", json!({"address": inbox.address, "audience": "everything"}))
        .await
        .expect(201);
    let (payments, cluster, alice) =
        (portal.team("payments", "test-int"), Cluster::named("test-int"), portal.sign_in("alice").await);
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    payments.grant(&topic, &user, "producer").await;
    for has_returned in [false, true] {
        cluster.remove_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &topic)]).await;
        cluster.set_config(&topic, "retention.ms", "86400000").await;
        payments.scan().await;
        let page = alice.get("/drift/test-int").await.text();
        assert_eq!(
            ["STRIMZI_IGNORED_USERS_PATTERN", "strimzi.io/managed"].map(|setting| page.contains(setting)),
            [has_returned; 2]
        );
        for row in payments.get("/drift").await.expect(200)["drift"].as_array().unwrap() {
            assert_eq!(row["has_returned"], has_returned);
            payments.post(&format!("/drift/{}/restore", row["id"]), json!({})).await.expect(204);
        }
    }
    eventually("the team is told", async || json!(inbox.heard()).to_string().contains("keeps undoing this")).await;
}

#[tokio::test]
async fn a_topic_can_have_no_cleanup_policy() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, cluster, alice) =
        (portal.team("payments", "test-int"), Cluster::named("test-int"), portal.sign_in("alice").await);
    let topic =
        payments.topic_with("kept", json!({"configs": {"cleanup.policy": "", "retention.ms": "3 hours"}})).await;
    assert_eq!(cluster.await_topic(&topic).await.configs["cleanup.policy"], "");
    payments.scan().await;
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));
    alice.get(&format!("/clusters/main/test-int/{topic}")).await.expect(200, "cleanup.policy none");
    let form = alice.get(&format!("/topics/test-int/{topic}/edit")).await;
    assert_eq!(form.attribute("input[name='configs.cleanup.policy'][checked]", "value"), "none");
    let preview = alice.submit(&form, "Preview the change", &[("partitions", "2")]).await.expect(200, "1 → 2");
    assert!(!preview.text().contains("cleanup.policy"));
    let back =
        payments.post(&format!("/topics/{topic}/edit-preview"), json!({"configs": {"cleanup.policy": "delete"}})).await;
    assert_eq!(back.expect(200)["discards_data"], true);

    let cli = Cli::direct(&cluster.super_client());
    cli.declare(&portal.id, "topics: {$-filed: {configs: {cleanup.policy: ''}}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    assert_eq!(cluster.await_topic(&portal.name("filed")).await.configs["cleanup.policy"], "");
}

#[tokio::test]
async fn an_exactly_once_worker_gets_its_leaders_id_and_those_of_its_sources() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let payments = portal.team("payments", "test-int");
    let (topic, user, group) = (payments.topic("rows").await, payments.user("worker").await, portal.name("workers"));
    let grant = json!({
        "kind": "connect", "group": group, "exactly_once": true,
        "config_topic": portal.name("c"), "offset_topic": portal.name("o"), "status_topic": portal.name("s"),
        "connectors": [{"name": "source", "writes": [topic]}],
    });
    payments.ask_for_grant(&user, grant).await.expect(201);
    for id in [format!("connect-cluster-{group}"), format!("{group}-source-0")] {
        user.transactional(&id).produce(&topic, &["one"]).await;
    }
    user.transactional(&format!("{group}-another-0")).assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn connect_is_asked_again_while_it_rebalances() {
    let calls = std::sync::atomic::AtomicUsize::new(0);
    let origin = serve(move |_| match calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
        0 | 1 => {
            (409, json!({"error_code": 409, "message": "Cannot complete request because of a conflicting operation"}))
        }
        _ => (200, json!(["sink"])),
    });
    let rest =
        clients::rest::Rest::new("Kafka Connect", origin.await.parse().unwrap(), Default::default(), None).unwrap();
    assert_eq!(clients::connect::Connect::new(rest).names().await.unwrap(), ["sink"]);
}
