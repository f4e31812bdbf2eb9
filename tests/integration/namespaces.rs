//! Prefixes reserved for a team, and the grants on them.

use model::acl::{Operation, Resource};

use crate::support::{Cluster, Portal, allow, json};

#[tokio::test]
async fn an_application_creates_topics_under_its_prefix_and_they_are_its_teams() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (logistics, broker) = (portal.team("logistics", "test-int"), Cluster::named("test-int"));
    let (prefix, app) = (portal.name("inventory-"), logistics.user("app").await);
    let create = json!({"kind": "create", "prefix": prefix});
    logistics.ask_for_grant(&app, create.clone()).await.expect_problem(422, "in no namespace");
    portal.admin("test-int").post("/namespaces", json!({"prefix": prefix, "team": "logistics"})).await.expect(201);
    logistics.ask_for_grant(&app, create).await.expect(201);
    logistics.topic("elsewhere").await;

    let [good, bad] = ["inventory-example", "invblablah-example"].map(|name| portal.name(name));
    broker.try_tool(&app, "TopicCommand", &["--create", "--topic", &good]).await.unwrap();
    let refusal = broker.try_tool(&app, "TopicCommand", &["--create", "--topic", &bad]).await.unwrap_err();
    assert!(refusal.contains("Authorization failed"), "{refusal}");
    assert_eq!(broker.try_tool(&app, "TopicCommand", &["--list"]).await.unwrap().trim(), good);

    logistics.scan().await;
    assert_eq!(logistics.get(&format!("/topics/{good}")).await.expect(200)["team"], "logistics");
    app.assert_cannot_produce(&good).await;
}

#[tokio::test]
async fn a_namespace_overlaps_nobodys_names_and_keeps_other_teams_out() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (admin, broker) = (portal.admin("test-int"), Cluster::named("test-int"));
    let reserve =
        async |prefix, team| admin.post("/namespaces", json!({"prefix": portal.name(prefix), "team": team})).await;
    let (payroll, reader) = (logistics.topic("payroll-x").await, logistics.user("fleet-reader").await);
    logistics.topic("ship_eu").await;
    broker.create_topic(&portal.name("legacy-x")).await;
    broker.add_acls(&[allow("User:legacy", Operation::Read, Resource::Group, &portal.name("batch-1"))]).await;

    reserve("pay", "payments").await.expect_problem(422, "End the prefix in");
    for prefix in ["payroll-", "ship.", "fleet-"] {
        reserve(prefix, "payments").await.expect_problem(409, "the team logistics");
    }
    for prefix in ["legacy-", "batch-"] {
        reserve(prefix, "payments").await.expect_problem(409, "no team owns it");
    }
    reserve("pay-", "payments").await.expect(201);
    reserve("bank.", "payments").await.expect(201);
    for prefix in ["pay-", "pay-eu-", "bank_"] {
        reserve(prefix, "logistics").await.expect_problem(409, "the team payments");
    }
    for topic in ["pay-x", "pay", "bank_x"] {
        logistics.ask_for_topic(topic, json!({})).await.expect_problem(409, "the team payments");
    }
    let whole = |role| json!({"kind": "prefix", "prefix": portal.name("pay-"), "role": role});
    logistics.ask_for_grant(&reader, whole("consumer")).await.expect(403);

    // A prefixed grant covers later topics and every environment, and nothing that merely starts alike.
    let writer = payments.user("writer").await;
    payments.ask_for_grant(&writer, whole("producer")).await.expect(201);
    payments.ask_for_grant(&reader, whole("consumer")).await.expect(201);
    let later = payments.topic_with("pay-later", json!({"environments": ["staging"]})).await;
    writer.produce(&later, &["hello"]).await;
    assert_eq!(reader.consume(&later, &reader.name).await, ["hello"]);
    writer.assert_cannot_produce(&payroll).await;
    admin.delete(&format!("/namespaces/{}", portal.name("pay-"))).await.expect_problem(409, "Revoke it first");
}
