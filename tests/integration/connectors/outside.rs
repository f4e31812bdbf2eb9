//! Connectors that other tools have made or changed.

use reqwest::Method;

use super::{Scene, await_printed, behind, log, on_connect, with, words};
use crate::one_road::drift;
use crate::support::{json, text};

#[tokio::test]
async fn an_existing_connector_is_adopted_as_it_is_and_confined_by_its_first_edit() {
    let s = Scene::start().await;
    let (topic, name, secret) = (s.payments.topic("own").await, s.portal.name("old"), "legacy-pin-0815");
    let path = format!("/connectors/{name}");
    s.broker.super_client().produce(&topic, &["before"]).await;
    behind(Method::PUT, &format!("/{name}/config"), with(log(&topic), json!({"pin": secret}))).await.expect(201);
    let found = s.until(&path, "running").await;
    assert_eq!((&found["team"], &found["config"], &found["workers_rights"]), (&json!(null), &json!({}), &json!(true)));
    s.ask("old", log(&topic)).await.expect_problem(409, "no team owns");
    s.payments.delete(&path).await.expect(403);
    s.admin.get_until(&format!("{path}/offsets"), |all| all["offsets"][0]["offset"]["kafka_offset"] == 1).await;

    let request =
        s.payments.post(&format!("{path}/adopt"), json!({"team": "payments", "reason": "Ours."})).await.expect(202);
    for line in [&format!("it reads the topic {topic}, of payments"), "the worker's rights"] {
        assert!(request["plan"].to_string().contains(line), "{request}");
    }
    s.approve("admin", &request).await;
    let adopted = s.payments.get(&path).await.expect(200);
    assert_eq!((&adopted["team"], &adopted["workers_rights"]), (&json!("payments"), &json!(true)));
    assert_eq!(s.gate.heard(), "");
    assert!(s.payments.get(&format!("/topics/{topic}/flow")).await.text.contains(&format!("Connector:{name}")));

    let edited = s.payments.put(&path, json!({"config": adopted["config"]})).await.expect(200);
    assert_eq!(edited["workers_rights"], false);
    let sent = on_connect(&name).await.unwrap();
    assert!(
        sent["pin"] == secret && text(&sent["consumer.override.sasl.jaas.config"]).contains(&format!("connect-{name}"))
    );
    s.broker.super_client().produce(&topic, &["after"]).await;
    await_printed(&name, "after").await;
    assert_eq!(super::printed(&name), ["before", "after"]);
    s.assert_not_kept(secret).await;
}

#[tokio::test]
async fn outside_changes_are_drift() {
    let s = Scene::start().await;
    let topic = s.payments.topic("own").await;
    let (name, path) = s.create("feed", words(&topic, "a")).await;
    let (own, sent) = (format!("/{name}/config"), on_connect(&name).await.unwrap());
    let settle = async |kind: &str, verb: &str| {
        s.payments.post(&format!("{}/{verb}", drift(&s.payments, kind, &name).await), json!({})).await
    };
    s.payments.get_until(&format!("{path}/offsets"), |all| all["offsets"][0].is_object()).await;

    behind(Method::PUT, &format!("/{name}/pause"), json!({})).await.expect(202);
    settle("connector_state", "restore").await.expect(204);
    s.until(&path, "running").await;

    // Without its login it has the worker's rights, which nobody can accept.
    behind(Method::PUT, &own, words(&topic, "a")).await.expect(200);
    settle("changed_connector", "accept").await.expect_problem(409, "can only be restored");
    assert_eq!(s.payments.get(&path).await.expect(200)["workers_rights"], true);
    settle("changed_connector", "restore").await.expect(204);
    assert_eq!(on_connect(&name).await.unwrap(), sent);

    behind(Method::PUT, &own, with(sent, json!({"words": "a,b"}))).await.expect(200);
    drift(&s.payments, "changed_connector", &name).await;
    s.portal
        .sign_in("alice")
        .await
        .get(&format!("/connectors/test-int/{name}"))
        .await
        .expect(200, "Another tool has changed it");
    let edit = s
        .payments
        .post(&format!("{path}/edit-preview"), json!({"config": with(words(&topic, "a"), json!({"tasks.max": 1}))}))
        .await;
    assert!(edit.text.contains("change of words is undone"), "{}", edit.text);
    settle("changed_connector", "accept").await.expect(204);
    assert_eq!(s.payments.get(&path).await.expect(200)["config"]["words"], "a,b");
    s.payments.get_until(&format!("{path}/offsets"), |all| all["offsets"][0]["offset"]["written"] == 2).await;

    // Restored, it goes on from where it was.
    behind(Method::DELETE, &format!("/{name}"), json!({})).await.expect(204);
    settle("missing_connector", "restore").await.expect(204);
    s.payments.put(&path, json!({"config": words(&topic, "a,b,c")})).await.expect(200);
    s.await_messages(&topic, &["a", "b", "c"]).await;
}

#[tokio::test]
async fn a_name_that_another_tool_had_leaves_no_offsets() {
    let s = Scene::start().await;
    let (topic, name) = (s.payments.topic("own").await, s.portal.name("feed"));
    behind(Method::PUT, &format!("/{name}/config"), words(&topic, "x,y")).await.expect(201);
    s.admin.get_until(&format!("/connectors/{name}/offsets"), |all| all["offsets"][0]["offset"]["written"] == 2).await;
    behind(Method::DELETE, &format!("/{name}"), json!({})).await.expect(204);
    s.admin.get_until("/connectors", |all| !all.to_string().contains(&name)).await;
    s.create("feed", words(&topic, "a,b,c")).await;
    s.await_messages(&topic, &["x", "y", "a", "b", "c"]).await;
}
