//! The forms of connectors, and the journey from a table to the message browser.

use super::{Scene, log, on_connect, with};
use crate::support::browser::Browser;
use crate::support::{eventually, json};

#[tokio::test]
async fn a_team_streams_a_table_from_the_template_and_sees_the_row() {
    let (s, secret) = (Scene::start().await, "db-secret-2718");
    let (space, name) = (s.namespace("pay.").await, s.portal.name("shop"));
    s.portal.sql("CREATE SCHEMA shop; CREATE TABLE shop.orders (id int PRIMARY KEY, item text); INSERT INTO shop.orders VALUES (1, 'teapot')").await;
    let (database, browser) = (url::Url::parse(&s.portal.database_url()).unwrap(), Browser::open(&s.portal).await);
    browser.sign_in("alice").await;
    browser.go("/connectors").await;
    browser.press("Add a connector").await;
    browser.press("Stream Postgres tables").await;
    for (label, text) in [
        ("Name", name.as_str()),
        ("database.hostname", "127.0.0.1"),
        ("database.port", &database.port().unwrap().to_string()),
        ("database.dbname", "misspelt"),
        ("database.user", database.username()),
        ("database.password", secret),
        ("table.include.list", "shop.orders"),
    ] {
        browser.fill(label, text).await;
    }
    // This is Debezium's own finding, and the password need not be typed again.
    browser.press("See the plan").await;
    browser.sees("\"misspelt\" does not exist").await;
    assert!(!browser.client.source().await.unwrap().contains(secret));
    browser.fill("database.dbname", database.path().trim_start_matches('/')).await;
    browser.press("See the plan").await;
    let topic = format!("{space}{name}.shop.orders");
    browser.sees(&format!("allow Write on topic {topic}")).await;
    assert!(!browser.client.source().await.unwrap().contains(secret));
    browser.press("Create the connector").await;
    s.portal.settle().await;
    assert_eq!(on_connect(&name).await.unwrap()["database.password"], secret);

    eventually("the table is read", async || s.messages(&topic).await.len() == 1).await;
    s.portal.sql("INSERT INTO shop.orders VALUES (2, 'samovar')").await;
    eventually("the new row has come", async || s.messages(&topic).await.len() == 2).await;
    browser.go(&format!("/connectors/test-int/{name}")).await;
    browser.press(&topic).await;
    browser.press("Messages").await;
    browser.sees("teapot").await;
    browser.sees("samovar").await;

    let config = s.payments.get(&format!("/connectors/{name}")).await.expect(200)["config"].take();
    let moved = json!({"config": with(config.clone(), json!({"database.dbname": "postgres"}))});
    let moved = s.payments.post(&format!("/connectors/{name}/edit-preview"), moved).await.text;
    assert!(moved.contains("loses its place") && moved.contains("fills its disk"), "{moved}");
    let twin = json!({"name": s.portal.name("twin"), "config": config});
    s.payments.post("/connectors", twin).await.expect_problem(422, "has this slot");
    browser.go(&format!("/connectors/test-int/{name}")).await;
    browser.press("Delete").await;
    browser.sees(&format!("pg_drop_replication_slot('{}')", name.replace('-', "_"))).await;
    s.assert_not_kept(secret).await;
}

#[tokio::test]
async fn a_pasted_config_is_made_and_a_stale_or_reloaded_form_changes_nothing() {
    let (s, secret) = (Scene::start().await, "pasted-pin-31415");
    let (topic, name, alice) = (s.payments.topic("own").await, s.portal.name("sink"), s.portal.sign_in("alice").await);
    let form = alice.get(&alice.get("/connectors/new").await.link("Paste a config")).await;
    let pasted =
        json!({"name": name, "config": with(log(&topic), json!({"pin": secret, "note": "<b>bold</b>"}))}).to_string();
    let broken = alice
        .submit(&form, "See the plan", &[("more", &pasted[..pasted.len() - 1])])
        .await
        .expect(422, "not valid JSON");
    let misnamed =
        alice.submit(&form, "See the plan", &[("more", &format!("connector.class=Log\npin {secret}"))]).await;
    assert!(misnamed.status == 422 && !misnamed.html.contains(secret));
    let review = alice.submit(&form, "See the plan", &[("more", &pasted)]).await.expect(200, "<b>bold</b>");
    assert!(!broken.html.contains(secret) && broken.html.contains("samples.Log") && !review.html.contains(secret));
    alice.submit(&review, "Create the connector", &[]).await.expect(200, "is on Connect");
    alice.submit(&review, "Create the connector", &[]).await.expect(200, "nothing was done again");

    let page = format!("/connectors/test-int/{name}");
    let (form, stale) = (alice.get(&format!("{page}/edit")).await, alice.get(&format!("{page}/edit")).await);
    let wrong =
        alice.submit(&form, "See the plan", &[("more", "errors.tolerance=some")]).await.expect(422, "none, all");
    assert_eq!(wrong.attributes("[aria-invalid]", "name"), ["config.errors.tolerance"]);
    let review = alice.submit(&form, "See the plan", &[("config.note", "second")]).await;
    alice.submit(&review, "Apply the change", &[]).await.expect(200, "second");
    alice.submit(&stale, "See the plan", &[("config.note", "third")]).await.expect(409, "has changed since");
    let sent = on_connect(&name).await.unwrap();
    assert_eq!((&sent["note"], &sent["pin"]), (&json!("second"), &json!(secret)));
    alice.submit(&alice.get(&page).await, "Pause", &[]).await.expect(200, "is paused");
}
