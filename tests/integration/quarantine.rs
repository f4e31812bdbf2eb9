//! A production delete can be undone until its quarantine ends.

use model::acl;

use crate::support::{Cluster, Portal, eventually, json};

#[tokio::test]
async fn a_quarantined_topic_refuses_its_clients_and_comes_back_whole() {
    let portal = Portal::start().await;
    let (payments, admin) = (portal.team("payments", "prod-int"), portal.admin("prod-int"));
    admin.post("/namespaces", json!({"prefix": portal.name("pay-"), "team": "payments"})).await.expect(201);
    let topic = payments.topic("pay-orders").await;
    let (direct, wide, path) =
        (payments.user_of(&topic, "direct").await, payments.user("wide").await, format!("/topics/{topic}"));
    payments
        .ask_for_grant(&wide, json!({"kind": "prefix", "prefix": portal.name("pay-"), "role": "consumer"}))
        .await
        .expect(201);
    let messages: Vec<String> = (0..100).map(|n| n.to_string()).collect();
    direct.produce(&topic, &messages).await;
    assert_eq!(wide.consume(&topic, &wide.name).await, messages);

    payments.delete(&path).await.expect(403);
    admin.delete(&path).await.expect(204);
    assert_eq!(payments.get(&path).await.expect(200)["status"], "quarantined");
    for user in [&direct, &wide] {
        user.assert_cannot_consume(&topic, &user.name).await;
    }
    direct.assert_cannot_produce(&topic).await;
    payments.ask_for_topic("pay-orders", json!({})).await.expect_problem(409, "quarantined");

    payments.post(&format!("{path}/restore"), json!({})).await.expect(204);
    for user in [&direct, &wide] {
        assert!(user.consume(&topic, &user.name).await.starts_with(&messages));
    }
    direct.produce(&topic, &["and on"]).await;

    admin.delete(&format!("{path}?immediately=true")).await.expect(204);
    let broker = Cluster::named("prod-int");
    broker.await_no_topic(&topic).await;
    broker.await_acls(&topic, &[]).await;
}

#[tokio::test]
async fn a_quarantine_ends_in_deletion_only_while_its_acls_stand() {
    let portal =
        Portal::builder().clusters(&["prod-int"]).cluster_toml("prod-int", "quarantine = '1 hour'").start().await;
    let (payments, admin, broker) =
        (portal.team("payments", "prod-int"), portal.admin("prod-int"), Cluster::named("prod-int"));
    let (ended, reopened, restored) =
        (payments.topic("ended").await, payments.topic("reopened").await, payments.topic("restored").await);
    payments.user_of(&ended, "app").await;
    for topic in [&ended, &reopened, &restored] {
        admin.delete(&format!("/topics/{topic}")).await.expect(204);
    }
    payments.post(&format!("/topics/{restored}/restore"), json!({})).await.expect(204);
    broker.remove_acls(&acl::quarantine(&reopened)).await;
    assert!(broker.topic(&ended).await.is_some());

    let an_hour_passes = sqlx::query("UPDATE topics SET purge_at = purge_at - interval '1 hour'");
    an_hour_passes.execute(&mut portal.database().await).await.unwrap();
    broker.await_no_topic(&ended).await;
    broker.await_acls(&portal.id, &[]).await;
    eventually("the record is gone", async || payments.get(&format!("/topics/{ended}")).await.status == 404).await;

    portal.as_admin().get_until("/audit?outcome=refused", |log| log.to_string().contains("It was kept")).await;
    assert_eq!(broker.topics_with(&portal.id).await, [reopened, restored].into());
}
