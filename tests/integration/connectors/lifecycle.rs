//! A connector from its making to its deletion, over the API.

use super::{Scene, await_printed, log, on_connect, printed, with, words};
use crate::support::{Inbox, json, text};

#[tokio::test]
async fn a_connector_is_edited_steered_promoted_and_deleted_and_leaves_its_name_no_offsets() {
    let s = Scene::start().await;
    let topic = s.portal.name("words-dev");
    let (name, path) = s.create("feed-dev", words(&topic, "a,b")).await;
    s.await_messages(&topic, &["a", "b"]).await;
    let user = format!("connect-{name}");
    s.broker.await_acls(&user, &[format!("User:{user}: allow Write on topic {topic}")]).await;
    assert_eq!(s.payments.get(&format!("/topics/{topic}")).await.expect(200)["team"], "payments");
    s.payments.get_until(&format!("{path}/offsets"), |all| all["offsets"][0]["offset"]["written"] == 2).await;
    s.payments.post(&format!("/users/{user}/reset"), json!({})).await.expect_problem(409, "goes with that");
    s.payments.delete(&format!("/users/{user}")).await.expect_problem(409, "goes with that");
    s.ask("feed-dev", words(&topic, "x")).await.expect_problem(409, "exists already");

    let seen = s.until(&path, "running").await;
    s.payments.put(&path, json!({"config": words(&topic, "a,b,c"), "version": seen["version"]})).await.expect(200);
    s.payments
        .put(&path, json!({"config": words(&topic, "z"), "version": seen["version"]}))
        .await
        .expect_problem(409, "has changed since");
    s.await_messages(&topic, &["a", "b", "c"]).await;
    for state in ["paused", "stopped", "running"] {
        s.payments.put(&format!("{path}/state"), json!({"state": state})).await.expect(200);
        s.until(&path, state).await;
    }
    s.payments.post(&format!("{path}/restart"), json!({})).await.expect(200);

    let promoted = s.payments.post(&format!("{path}/promote"), json!({"to": "staging"})).await.expect(200);
    assert_eq!(promoted["name"], s.portal.name("feed-staging"));
    s.await_messages(&s.portal.name("words-staging"), &["a", "b", "c"]).await;

    assert!(
        s.payments
            .get(&format!("/topics/{topic}/delete-preview"))
            .await
            .text
            .contains(&format!("the connector {name}"))
    );
    assert!(s.payments.get(&format!("/topics/{topic}/flow")).await.text.contains(&format!("\"connector\":\"{name}\"")));
    let found = s.portal.as_team("logistics").get(&format!("/search?q={name}")).await.expect(200);
    assert_eq!((&found["results"][0]["kind"], &found["results"][0]["name"]), (&json!("connector"), &json!(name)));

    let plan = s.payments.get(&format!("{path}/delete-preview")).await.expect(200);
    assert!(plan["plan"].to_string().contains(&format!("the topic {topic} stays")), "{plan}");
    s.payments.delete(&path).await.expect(204);
    s.portal.settle().await;
    assert!(on_connect(&name).await.is_none() && !s.broker.has_user(&user).await);
    s.broker.await_acls(&user, &[]).await;
    s.await_messages(&topic, &["a", "b", "c"]).await;

    let theirs = s.portal.name("theirs");
    s.logistics.post("/connectors", json!({"name": name, "config": words(&theirs, "1,2,3,4")})).await.expect(201);
    s.await_messages(&theirs, &["1", "2", "3", "4"]).await;
    let actions = s.portal.as_admin().get("/audit?limit=1000").await.text;
    for action in ["create", "edit", "pause", "stop", "resume", "restart", "delete"] {
        assert!(actions.contains(&format!("connector.{action}")), "{action}");
    }
}

#[tokio::test]
async fn a_deleted_sinks_group_goes_with_it() {
    let s = Scene::start().await;
    let topic = s.payments.topic("own").await;
    s.broker.super_client().produce(&topic, &["one"]).await;
    let (name, path) = s.create("sink", log(&topic)).await;
    s.payments.get_until(&path, |one| one["lag"] == 0).await;
    s.payments.get_until(&format!("{path}/offsets"), |all| all["offsets"][0]["offset"]["kafka_offset"] == 1).await;
    s.payments.delete(&path).await.expect(204);
    s.create("sink", log(&topic)).await;
    crate::support::eventually("it starts anew", async || printed(&name) == ["one", "one"]).await;
}

#[tokio::test]
async fn a_failed_task_is_shown_alerted_and_restarted_and_its_secrets_never_come_back() {
    let s = Scene::start().await;
    let (topic, inbox, secret) =
        (s.payments.topic("own").await, Inbox::of(&s.portal, "payments").await, "open-sesame-4711");
    let (config, alice) = (with(log(&topic), json!({"pin": secret})), s.portal.sign_in("alice").await);
    let preview =
        s.payments.post("/connectors-preview", json!({"name": s.portal.name("sink"), "config": config})).await;
    let (name, path) = s.create("sink", config).await;
    let sent = on_connect(&name).await.unwrap();
    let password = text(&sent["consumer.override.sasl.jaas.config"]).rsplit('"').nth(1).unwrap().to_string();
    assert_eq!(sent["pin"], secret);

    // A masked value that is sent back is no change.
    let shown = s.until(&path, "running").await;
    assert_eq!(shown["config"]["pin"], "********");
    assert_eq!(
        s.payments.post(&format!("{path}/edit-preview"), json!({"config": shown["config"]})).await.expect(200)["plan"],
        json!([])
    );

    // Connect refuses the restart for now, so that the failure stays to be looked at.
    s.gate.set(super::gate::Mood::Rebalancing(1000));
    s.broker.super_client().produce(&topic, &["crash"]).await;
    let failed = s.payments.get_until(&path, |one| one["state"] == "failed").await;
    assert!(
        text(&failed["cause"]).contains("The printer has jammed") && text(&failed["cause"]).contains("pin=********"),
        "{failed}"
    );
    assert_eq!(s.logistics.get(&path).await.expect(200)["cause"], json!(null));
    let mut seen = vec![preview.text, failed.to_string(), inbox.next("connector.failed", &name).await.to_string()];
    seen.push(alice.get(&format!("/connectors/test-int/{name}")).await.expect(200, "The printer has jammed").html);
    seen.push(alice.get("/").await.expect(200, &name).html);
    seen.push(alice.get(&format!("/connectors/test-int/{name}/edit")).await.html);
    for path in ["/export", "/connectors"] {
        seen.push(s.admin.get(path).await.expect(200).to_string());
    }
    for (topic, key) in [("configs", format!("connector-{name}")), ("status", format!("status-task-{name}-0"))] {
        let read =
            s.admin.get(&format!("/topics/_connect-workers-{topic}/messages?key={key}")).await.expect(200).to_string();
        assert!(read.contains("Kafka Connect's own record"), "{read}");
        seen.push(read);
    }
    for hidden in [secret, &password] {
        assert!(seen.iter().all(|text| !text.contains(hidden)));
        s.assert_not_kept(hidden).await;
    }

    s.gate.set(super::gate::Mood::Fine);
    await_printed(&name, "crash").await;
    inbox.next("connector.recovered", &name).await;
    s.payments.scan().await;
    assert_eq!(s.payments.get("/drift").await.expect(200)["drift"], json!([]));

    // It stays what it was through another change.
    s.payments.put(&path, json!({"config": with(shown["config"].clone(), json!({"tasks.max": 1}))})).await.expect(200);
    assert_eq!(on_connect(&name).await.unwrap()["pin"], secret);
}

#[tokio::test]
async fn a_connector_says_what_access_it_has_lost_and_shares_no_topic_with_its_next_environment() {
    let s = Scene::start().await;
    let config = words(&s.portal.name("plain"), "a");
    let (name, path) = s.create("feed-dev", config.clone()).await;
    s.payments.post(&format!("{path}/promote"), json!({"to": "staging"})).await.expect_problem(422, "config.topic");

    s.await_messages(&s.portal.name("plain"), &["a"]).await;
    s.payments.delete(&format!("/topics/{}", s.portal.name("plain"))).await.expect(204);
    s.payments.get_until(&path, |one| one["lacks"] == json!([format!("producer of {}", s.portal.name("plain"))])).await;
    s.portal
        .sign_in("alice")
        .await
        .get(&format!("/connectors/test-int/{name}"))
        .await
        .expect(200, "has lost its access");
    s.portal.settle().await;
    assert_eq!(s.payments.put(&path, json!({"config": config})).await.expect(200)["lacks"], json!([]));
}
