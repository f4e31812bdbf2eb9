//! The portal acts on the cluster that its records are about, and on no other.

use super::lab;
use crate::support::scratch::{CLUSTER_ID, STRANGERS_ID};
use crate::support::*;

#[tokio::test]
async fn another_cluster_at_the_address_is_left_alone_until_an_admin_confirms_it() {
    let mut broker = ScratchBroker::start().await;
    let portal = lab(&broker, "auto_repair = true\nscan_interval = '1 hour'").await;
    let (payments, admin) = (portal.team("payments", "lab"), portal.admin("lab"));
    let (topic, doomed) = (payments.topic("orders").await, payments.topic("doomed").await);
    let user = payments.user("app").await;
    let grant = payments.grant(&topic, &user, "producer").await;
    user.produce(&topic, &["one"]).await;

    // No scan comes between the swap and these.
    broker.swap().await;
    payments.delete(&grant).await.expect(202);
    payments.delete(&format!("/topics/{doomed}")).await.expect(202);
    payments.post(&format!("/users/{}/reset", user.name), json!({})).await.expect(503);
    let seen = admin.get_until("", |cluster| cluster["found_id"] == STRANGERS_ID).await;
    assert_eq!((&seen["up"], &seen["id"]), (&json!(false), &json!(CLUSTER_ID)));
    admin.post("/rebuild", json!({})).await.expect_problem(409, "Confirm it as the replacement");
    assert_eq!(admin.get("/drift").await.expect(200)["drift"], json!([]));
    let stranger = broker.cluster();
    assert!(stranger.topics_with("").await.is_empty() && !stranger.has_user(&user.name).await);

    broker.swap_back().await;
    portal.settle().await;
    user.assert_cannot_produce(&topic).await;
    broker.cluster().await_no_topic(&doomed).await;
    assert_eq!(admin.get_until("", |cluster| cluster["up"] == true).await["found_id"], Value::Null);

    broker.swap().await;
    admin.post("/scan", json!({})).await.expect(202);
    admin.get_until("", |cluster| cluster["found_id"] == STRANGERS_ID).await;
    payments.post("/replacement", json!({"id": STRANGERS_ID})).await.expect(403);
    admin.post("/replacement", json!({"id": "a-third"})).await.expect_problem(409, STRANGERS_ID);
    let session = portal.sign_in("admin").await;
    let page = session.get("/clusters/main/lab").await.expect(200, "Another Kafka cluster answers");
    let asked = session.submit(&page, "It is the replacement", &[]).await.expect(200, "stops acting on the cluster");
    session.submit(&asked, "Confirm", &[]).await.expect(200, "is now the cluster that answers");
    admin.post("/rebuild", json!({})).await.expect(200);
    broker.cluster().await_topic(&topic).await;
}

#[tokio::test]
async fn a_renamed_cluster_keeps_its_records_its_requests_and_its_history() {
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let topic = payments.topic("orders").await;
    let (user, reader) = (payments.user("app").await, logistics.user("reader").await);
    let grant = payments.grant(&topic, &user, "producer").await;
    let asked = json!({"principal": reader.name, "role": "consumer", "reason": "To ship them."});
    let request = logistics.post(&format!("/topics/{topic}/access-requests"), asked).await.expect(202);
    user.produce(&topic, &["one"]).await;

    portal.reconfigure(|config| config["clusters"][0]["name"] = "sandbox".into());
    portal.restart().await;
    let payments = portal.team("payments", "sandbox");
    payments.get_until(&format!("/topics/{topic}"), |found| found["team"] == "payments").await;
    let tables =
        "SELECT table_name::text FROM information_schema.columns JOIN information_schema.tables USING (table_name)
        WHERE column_name = 'cluster' AND table_type = 'BASE TABLE' AND table_name NOT IN ('audit', 'leases')";
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut portal.database().await).await.unwrap() {
        assert_eq!(
            portal.count(&format!("SELECT count(*) FROM {table} WHERE cluster = 'test-int'")).await,
            0,
            "{table}"
        );
    }
    payments.delete(&grant).await.expect(204);
    user.assert_cannot_produce(&topic).await;
    let alice = portal.sign_in("alice").await;
    let path = format!("/requests/{}", request["id"]);
    portal.as_admin().get_until(&path, |request| request["digest"].is_string()).await;
    alice.submit(&alice.get(&path).await, "Approve", &[]).await.expect(200, "approved");
    assert_eq!(reader.consume(&topic, &reader.name).await[0], "one");
    let history = portal.as_admin().get("/audit?cluster=sandbox").await.text;
    assert!(history.contains("topic.create") && history.contains("cluster.rename"), "{history}");
}

#[tokio::test]
async fn a_cluster_whose_brokers_are_all_fenced_counts_as_down() {
    let broker = ScratchBroker::start().await;
    let portal = lab(&broker, "scan_interval = '1 hour'").await;
    let (admin, cluster) = (portal.admin("lab"), broker.cluster());
    admin.scan().await;
    cluster.kafka.access().await.unwrap();
    // It goes on answering, and lists no broker.
    cluster.unregister_broker(1).await;

    let brief = cluster.kafka.within(std::time::Duration::from_secs(2));
    eventually("no broker is in service", async || brief.identify().await.is_err()).await;
    assert!(brief.access().await.unwrap_err().is_transient());
    admin.post("/scan", serde_json::json!({})).await;
    admin.get_until("", |cluster| cluster["up"] == false).await;
}
