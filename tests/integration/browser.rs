//! Whole journeys in Chromium, each proved by a real Kafka client or Kafka's own tools.

use crate::support::browser::Browser;
use crate::support::{Client, Cluster, Portal, eventually, json};

/// Creates a Kafka user on `test-int`, and returns a client with the password that the page shows.
async fn create_user(browser: &Browser, name: &str) -> Client {
    browser.go("/clusters/main/test-int").await;
    browser.press("Kafka users").await;
    browser.press("Add a Kafka user").await;
    browser.fill("Name", name).await;
    browser.press("Create the user").await;
    Cluster::named("test-int").client(name, &browser.text("#secret pre").await)
}

#[tokio::test]
async fn alice_creates_a_topic_and_a_user_whose_client_works_until_it_is_revoked() {
    let portal = Portal::start().await;
    let (kafka, browser) = (Cluster::named("test-int"), Browser::open(&portal).await);
    let (topic, user) = (portal.name("orders-dev"), portal.name("app"));
    let topic_page = format!("/clusters/main/test-int/{topic}");
    browser.sign_in("alice").await;

    browser.go("/clusters/main/test-int").await;
    browser.press("Add a new topic").await;
    browser.fill("Name", &topic).await;
    browser.sees(&portal.name("orders-staging")).await;
    browser.press("Create the topic").await;
    kafka.await_topic(&topic).await;
    kafka.await_topic(&portal.name("orders-staging")).await;
    assert_eq!(kafka.topics_with(&portal.id).await.len(), 2);

    let client = create_user(&browser, &user).await;
    client.assert_cannot_produce(&topic).await;
    browser.go("/").await;
    browser.css("[role=search] input").await.send_keys(&topic).await.unwrap();
    assert_eq!(browser.css(".suggestions a").await.attr("href").await.unwrap().unwrap(), topic_page);

    for list in ["Edit producers", "Edit consumers"] {
        browser.go(&topic_page).await;
        browser.press(list).await;
        browser.select("Kafka user", &user).await;
        browser.press("Allow").await;
        browser.sees(&format!("sasl.username={user}")).await;
    }
    client.produce(&topic, &["hello"]).await;
    assert_eq!(client.consume(&topic, &user).await, ["hello"]);

    for list in ["Edit producers", "Edit consumers"] {
        browser.go(&topic_page).await;
        browser.press(list).await;
        browser.press(&format!("Revoke {user}")).await;
        browser.press("Revoke access").await;
    }
    client.assert_cannot_produce(&topic).await;
    client.assert_cannot_consume(&topic, &user).await;
    kafka.await_acls(&portal.id, &[]).await;

    browser.sign_in("bob").await;
    browser.go(&topic_page).await;
    browser.sees("Ask for access").await;
    assert!(!browser.text("main").await.contains("Edit"));
    browser.go(&format!("/topics/test-int/{topic}/edit")).await;
    browser.sees("Only members of the team payments").await;

    browser.sign_in("dave").await;
    browser.go("/topics/test-int/new").await;
    browser.sees("not admitted").await;
}

#[tokio::test]
async fn in_production_alice_can_only_ask_for_a_delete_and_admin_can_do_it() {
    let portal = Portal::start().await;
    let (kafka, browser) = (Cluster::named("prod-int"), Browser::open(&portal).await);
    let topic = portal.name("ledger-prod");
    let topic_page = format!("/clusters/main/prod-int/{topic}");
    portal.as_team("payments").on("prod-int").post("/topics", json!({"name": topic})).await.expect(201);

    browser.sign_in("alice").await;
    browser.go(&topic_page).await;
    browser.sees("PRODUCTION").await;
    browser.press("Delete").await;
    browser.sees("Only an admin").await;
    browser.fill("Type", &topic).await;
    browser.fill("Reason", "Replaced by the new ledger").await;
    browser.press("Ask an admin to delete it").await;
    browser.sees("Replaced by the new ledger").await;
    assert!(kafka.topic(&topic).await.is_some());

    browser.sign_in("admin").await;
    for (button, then) in [("Quarantine the topic", "Restore"), ("Delete it at once", "is deleted")] {
        browser.go(&topic_page).await;
        browser.press("Delete").await;
        browser.fill("Type", &topic).await;
        browser.press(button).await;
        browser.sees(then).await;
    }
    kafka.await_no_topic(&topic).await;
}

#[tokio::test]
async fn a_quota_set_in_the_browser_is_the_one_that_kafkas_tool_reports() {
    let portal = Portal::start().await;
    let (kafka, browser, user) = (Cluster::named("test-int"), Browser::open(&portal).await, portal.name("app"));
    portal.as_team("payments").on("test-int").post("/users", json!({"name": user})).await.expect(201);
    browser.sign_in("alice").await;
    browser.go(&format!("/users/test-int/{user}")).await;
    browser.fill("Produce rate", "1.5 MiB").await;
    browser.fill("Request time", "40").await;
    browser.press("Save the quota").await;
    browser.sees("quota is saved").await;

    eventually("Kafka's tool reports the quota", async || {
        let said = kafka.tool("ConfigCommand", &["--describe", "--entity-type", "users", "--entity-name", &user]).await;
        said.contains("producer_byte_rate=1572864")
            && said.contains("request_percentage=40")
            && !said.contains("consumer")
    })
    .await;
}

#[tokio::test]
async fn bob_asks_alice_approves_and_his_client_reads() {
    let portal = Portal::start().await;
    let (kafka, browser) = (Cluster::named("test-int"), Browser::open(&portal).await);
    let (topic, doomed, user) = (portal.name("orders-dev"), portal.name("doomed-dev"), portal.name("reader"));
    let payments = portal.as_team("payments").on("test-int");
    for name in [&topic, &doomed] {
        payments.post("/topics", json!({"name": name, "environments": ["dev"]})).await.expect(201);
    }
    kafka.super_client().produce(&topic, &["hello"]).await;

    browser.sign_in("bob").await;
    let client = create_user(&browser, &user).await;
    let mut requests = Vec::new();
    for name in [&topic, &doomed] {
        browser.go(&format!("/clusters/main/test-int/{name}")).await;
        browser.press("Ask for access").await;
        browser.fill("Reason", "To pack paid orders").await;
        browser.press("Ask for access").await;
        requests.push(browser.client.current_url().await.unwrap().path().to_string());
    }
    client.assert_cannot_consume(&topic, &user).await;

    browser.sign_in("alice").await;
    browser.go(&requests[0]).await;
    browser.sees("To pack paid orders").await;
    browser.press("Approve").await;
    assert_eq!(client.consume(&topic, &user).await, ["hello"]);

    browser.go(&requests[1]).await;
    payments.delete(&format!("/topics/{doomed}")).await.expect(204);
    browser.press("Approve").await;
    browser.sees("can no longer be done").await;
    assert_eq!(kafka.acls_with(&doomed).await.len(), 0);
}
