//! Stored secrets are sealed, and tokens end with their makers' standing.

use std::sync::{Arc, Mutex};

use super::on_test_int;
use crate::support::*;

async fn restart_with(portal: &mut Portal, keys: &str) {
    portal.reconfigure(|config| {
        let server = config["server"].as_table_mut().unwrap();
        server.retain(|key, _| !key.contains("secret_key"));
        server.extend(keys.parse::<toml::Table>().unwrap());
    });
    portal.restart().await;
}

#[tokio::test]
async fn secrets_are_sealed_once_there_is_a_key_and_survive_its_rotation() {
    let (listener, heard) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (url, paths) = (format!("http://{}/hush", listener.local_addr().unwrap()), heard.clone());
    let hook = move |uri: axum::http::Uri| async move { paths.lock().unwrap().push(uri.to_string()) };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hook)).into_future());

    let mut portal = Portal::builder().clusters(&["test-int"]).prepare().await;
    restart_with(&mut portal, "").await;
    let (admin, target) = (portal.as_admin(), json!({"address": url, "audience": "admins"}));
    admin.post("/notification-targets", target.clone()).await.expect_problem(409, "server.secret_key");
    let alice = portal.sign_in("alice").await;
    assert_eq!(portal.count("SELECT count(*) FROM sessions WHERE id_token <> ''").await, 0);
    // As the last release stored them.
    let old = uuid::Uuid::now_v7();
    portal
        .sql(&format!(
            "INSERT INTO notification_targets (id, channel, label, address, signing_secret, audience)
        VALUES ('{old}', 'webhook', 'old', '{url}', 'hush', 'admins'); UPDATE sessions SET id_token = 'hush'"
        ))
        .await;
    let error_of = async |id: &str| {
        admin.post(&format!("/notification-targets/{id}/test"), json!({})).await.expect(200)["error"].take()
    };
    assert_eq!(error_of(&old.to_string()).await, Value::Null);

    restart_with(&mut portal, "secret_key = 'the first of two keys'").await;
    let added = admin.post("/notification-targets", target).await.expect(201);
    portal.sign_in("bob").await;
    let plain = format!("SELECT count(*) FROM (SELECT t::text FROM notification_targets t UNION ALL SELECT id_token FROM sessions) AS stored (all_of_it)
        WHERE all_of_it ~ '/hush|,hush|^hush|^eyJ|{}'", text(&added["signing_secret"]));
    assert_eq!(portal.count(&plain).await, 0);

    restart_with(&mut portal, "secret_key = 'the second of two keys'").await;
    assert!(text(&error_of(&old.to_string()).await).contains("No key"));
    restart_with(&mut portal, "secret_key = 'the second of two keys'\nold_secret_keys = ['the first of two keys']")
        .await;
    restart_with(&mut portal, "secret_key = 'the second of two keys'").await;
    assert_eq!([error_of(&old.to_string()).await, error_of(&text(&added["id"])).await], [Value::Null, Value::Null]);
    assert_eq!(*heard.lock().unwrap(), ["/hush"; 3]);
    let csrf = alice.get("/").await.attribute("[name=csrf]", "value");
    let out = alice.send(reqwest::Method::POST, "/auth/sign-out", &[("csrf", &csrf)]).await;
    assert!(out.location().unwrap().as_str().contains("id_token_hint=hush"));
}

#[tokio::test]
async fn a_token_stops_when_its_maker_is_removed_or_demoted_unless_an_owner_takes_it_over() {
    let portal = on_test_int().await;
    let [admin, alice, bob, carol] = [
        portal.sign_in("admin").await,
        portal.sign_in("alice").await,
        portal.sign_in("bob").await,
        portal.sign_in("carol").await,
    ];
    let add = async |name: &str, more: &[(&str, &str)]| {
        let query = sqlx::query_scalar("SELECT id::text FROM people WHERE lower(name) LIKE $1 || '%'").bind(name);
        let id: String = query.fetch_one(&mut portal.database().await).await.unwrap();
        admin
            .submit(
                &admin.get("/teams/payments").await,
                "Add to the team",
                &[&[("person", id.as_str())], more].concat(),
            )
            .await;
        id
    };
    let make = async |session: &Session, name: &str| {
        let made = session
            .submit(&session.get("/tokens").await, "Make the token", &[("name", name), ("team", "payments")])
            .await;
        portal.with_token(&made.texts("#secret pre")[0])
    };
    let works = async |token: &Api| token.get("/topics").await.status == 200;

    let id = add("bob", &[]).await;
    let (left, handed) = (make(&bob, "left").await, make(&bob, "handed").await);
    alice.submit(&alice.get("/tokens").await, "Take over handed", &[]).await.expect(200, "now rests on you");
    let csrf = admin.get("/").await.attribute("[name=csrf]", "value");
    admin.post(&format!("/teams/payments/members/{id}/remove"), &[("csrf", &csrf)]).await;
    assert_eq!([works(&left).await, works(&handed).await], [false, true]);
    add("bob", &[]).await;
    assert!(!works(&left).await, "coming back revives no token");

    // Naming a first owner demotes the others.
    let own = make(&carol, "own").await;
    add("carol", &[("owner", "on")]).await;
    assert_eq!([works(&handed).await, works(&own).await], [false, true]);
    carol
        .submit(&carol.get("/tokens").await.expect(200, "Its maker has lost the right to it"), "Take over handed", &[])
        .await;
    assert!(works(&handed).await);

    // The provider has dropped the group that made someone an admin.
    let tokens = admin.get("/tokens").await;
    let root = portal.with_token(
        &admin.submit(&tokens, "Make the token", &[("name", "root"), ("team", "*")]).await.texts("#secret pre")[0],
    );
    assert!(works(&root).await);
    portal.sql("UPDATE people SET groups = (SELECT groups FROM people WHERE lower(name) LIKE 'bob%') WHERE id = (SELECT person_id FROM tokens WHERE name = 'root')").await;
    assert!(!works(&root).await);
}
