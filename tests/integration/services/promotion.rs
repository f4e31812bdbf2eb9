//! A promotion carries schemas and grants.

use super::{ORDER, client_of, with_registry};
use crate::support::{json, text};

#[tokio::test]
async fn a_service_takes_its_topics_schemas_and_grants_to_production() {
    let portal = with_registry().start().await;
    let (api, [name, orders]) = (portal.as_team("payments"), ["shop", "orders"].map(|name| portal.name(name)));
    let topic = json!({"name": orders, "partitions": 2, "classification": "personal", "labels": ["domain=shop"]});
    let body = json!({"name": name, "environments": ["staging"], "produces": [orders], "topics": [topic], "schemas": {&orders: {"schema": ORDER}}});
    api.post("/services", body).await.expect(201);
    let transactional = json!({"principal": format!("{name}-staging"), "role": "producer", "transactional_id": format!("{name}-tx-staging")});
    portal.team("payments", "test-int").grant_with(&format!("{orders}-staging"), transactional).await;

    let path = format!("/services/{name}/promote");
    api.post(&path, json!({"from": "staging", "to": "dev"})).await.expect_problem(422, "comes after");
    let made = api.post(&path, json!({"from": "staging", "to": "prod"})).await.expect(200);
    assert!(made["users"][0]["password"].is_null());
    let (there, production) = (format!("{orders}-prod"), api.on("prod-int"));
    client_of(&made["users"][1]).transactional(&format!("{name}-tx-prod")).produce(&there, &["one"]).await;
    let topic = production.get(&format!("/topics/{there}")).await.expect(200);
    assert_eq!(
        (&topic["partitions"], &topic["classification"], &topic["labels"]),
        (&json!(2), &json!("personal"), &json!({"domain": "shop"}))
    );
    production.get(&format!("/topics/{there}/subjects/{there}-value/versions/1")).await.expect(200);
    let again = api.post(&format!("{path}-preview"), json!({"from": "staging", "to": "prod"})).await.expect(200);
    assert_eq!(again["plan"], json!([]));
    portal
        .sign_in("bob")
        .await
        .get(&format!("/services/{name}"))
        .await
        .expect(200, &format!("{there} schema version 1"));
}

#[tokio::test]
async fn a_topic_takes_its_schemas_and_the_grants_whose_users_have_a_counterpart() {
    let portal = with_registry().start().await;
    let team = portal.team("payments", "test-int");
    let (topic, there) = (team.topic("orders").await, portal.name("orders-staging"));
    let (reader, next, shared) =
        (team.user("reader-dev").await, team.user("reader-staging").await, team.user("shared").await);
    team.grant(&topic, &reader, "consumer").await;
    team.grant(&topic, &shared, "producer").await;
    team.grant_with(&topic, json!({"principal": reader.name, "role": "producer", "expires": "3 days"})).await;
    let register = async |part: &str, body| {
        team.post(&format!("/topics/{topic}/subjects/{topic}-{part}/versions"), body).await.expect(201)
    };
    let id = &portal.id;
    register(
        "shop.Money",
        json!({"format": "protobuf", "schema": format!("syntax = \"proto3\"; message Money {{ int64 {id} = 1; }}")}),
    )
    .await;
    let reference = json!({"name": "money.proto", "subject": format!("{topic}-shop.Money"), "version": 1});
    let order = format!("syntax = \"proto3\"; import \"money.proto\"; message Order {{ Money {id} = 1; }}");
    register("value", json!({"format": "protobuf", "schema": order, "references": [reference]})).await;

    let (path, to) = (format!("/topics/{topic}/promote"), json!({"cluster": "test-int", "environment": "staging"}));
    let preview = team.post(&format!("{path}-preview"), to.clone()).await.expect(200);
    assert!(text(&preview["note"]).contains(&shared.name), "{preview}");
    let plan = preview["plan"].to_string();
    assert!(
        plan.find(&format!("{there}-shop.Money")).unwrap() < plan.find(&format!("{there}-value")).unwrap(),
        "{plan}"
    );
    let bare = json!({"cluster": "test-int", "environment": "staging", "schemas": false});
    assert_eq!(team.post(&path, bare).await.expect(200)["name"], there);
    team.get(&format!("/topics/{there}/subjects/{there}-shop.Money/versions/1")).await.expect(404);
    next.consume(&there, &next.name).await;
    next.assert_cannot_produce(&there).await;
    reader.assert_cannot_consume(&there, &reader.name).await;
    shared.assert_cannot_produce(&there).await;

    let plain = team.topic("plain").await;
    team.post(&format!("/topics/{plain}/subjects/{plain}-value/versions"), json!({"schema": ORDER})).await.expect(201);
    team.put(&format!("/topics/{plain}/subjects/{plain}-value/compatibility"), json!({"compatibility": "full"}))
        .await
        .expect(200);
    let there = text(&team.post(&format!("/topics/{plain}/promote"), to).await.expect(200)["name"]);
    assert_eq!(
        team.get(&format!("/topics/{there}/subjects")).await.expect(200)["subjects"][0]["compatibility"],
        "full"
    );
}
