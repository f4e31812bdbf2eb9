//! No write or preview ignores a part of its request. The routes come from the OpenAPI document.

use std::collections::BTreeSet;

use regex::Regex;
use reqwest::Method;

use crate::support::{Api, Cluster, Portal, Reply, Value, json, text};

fn document() -> Value {
    serde_json::to_value(topicdesk::http::api::document()).unwrap()
}

/// Each write and preview, with a path that names things which don't exist.
fn operations(document: &Value) -> Vec<(Method, String, &Value)> {
    let (slot, mut found) = (Regex::new(r"\{\w+\}").unwrap(), Vec::new());
    for (route, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let is_numbered = ["/drift/", "/requests/", "/reviews/"].iter().any(|part| route.contains(part));
            let id = if is_numbered { "1" } else { "00000000-0000-0000-0000-000000000000" };
            let path = route
                .trim_start_matches("/api/v1")
                .replace("{cluster}", "test-int")
                .replace("{id}", id)
                .replace("{item}", "1");
            if method != "get" || route.ends_with("preview") || route.ends_with("/rebuild") {
                found.push((method.to_uppercase().parse().unwrap(), slot.replace_all(&path, "x").into(), operation));
            }
        }
    }
    assert!(found.len() > 50);
    found
}

#[track_caller]
fn assert_names(reply: Reply, field: &str) {
    let request = reply.request.clone();
    assert_eq!(reply.expect_problem(422, field)["errors"][0]["field"], field, "{request}");
}

#[tokio::test]
async fn every_write_and_preview_refuses_what_it_does_not_declare() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (admin, stranger, document) = (portal.as_admin(), portal.without_token(), document());
    for (method, path, operation) in operations(&document) {
        let send = async |api: &Api, query: &str, body: &'static str| {
            Reply::of(api.request(method.clone(), &format!("{path}{query}")).body(body)).await
        };
        assert_names(send(&admin, "?dry_run=true", "").await, "dry_run");
        let is_public = operation.get("security").is_some();
        send(&stranger, "?dry_run=true", "").await.expect(if is_public { 422 } else { 401 });
        send(&admin, "", r#"{"dry_run": true}"#).await.expect_problem(422, "dry_run");
        assert_names(send(&admin, "", "dry_run=true").await, "body");

        for parameter in operation["parameters"].as_array().into_iter().flatten().filter(|p| p["in"] == "query") {
            let name = text(&parameter["name"]);
            assert_names(send(&admin, &format!("?{name}=true&{name}=false"), "").await, &name);
            if parameter["schema"]["type"].to_string().contains("boolean") {
                for unclear in ["", "=", "=1", "=no", "=True"] {
                    assert_names(send(&admin, &format!("?{name}{unclear}"), "").await, &name);
                }
            }
        }
    }
}

#[tokio::test]
async fn a_delete_with_a_dry_run_deletes_nothing() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let path = format!("/topics/{topic}");
    assert_names(payments.delete(&format!("{path}?immediately=false&dry%5Frun")).await, "dry_run");
    assert_names(Reply::of(payments.request(Method::DELETE, &path).json(&json!({"dry_run": true}))).await, "dry_run");
    assert_eq!(payments.get(&format!("{path}?unknown=1")).await.expect(200)["status"], "active");

    Reply::of(payments.request(Method::DELETE, &format!("{path}?immediately=false")).json(&json!({})))
        .await
        .expect(204);
    Cluster::named("test-int").await_no_topic(&topic).await;
}

#[tokio::test]
async fn a_custom_rule_a_deprecation_and_a_release_refuse_unknown_fields() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let admin = portal.admin("test-int");
    let rule = json!({
        "resource": "topic", "name": "t", "pattern": "literal", "operation": "read", "permission": "allow",
        "hosts": "10.0.0.1",
    });
    let grant = json!({"principal": "app", "grant": {"kind": "custom", "rules": [rule]}});
    admin.post("/grant-preview", grant).await.expect_problem(422, "hosts");
    let deny = json!({"principal": "app", "grant": {"kind": "deny", "topic": "t", "dry_run": true}});
    admin.post("/grant-preview", deny).await.expect_problem(422, "dry_run");
    let deprecated = json!({"reason": "x", "retire_at": "2090-01-01T00:00:00Z", "sucessor": "u"});
    admin
        .post("/plan", json!({"declaration": {"topics": {"t": {"deprecated": deprecated}}}}))
        .await
        .expect_problem(422, "sucessor");
    let release = admin.request(Method::POST, "/release").body(r#"{"topic": "t", "dry_run": true}"#);
    Reply::of(release).await.expect(422);
}

/// Catches a new type inside a body that lacks `deny_unknown_fields`.
#[test]
fn every_object_in_a_body_is_closed() {
    // These refuse unknown fields in ways that the document can't show, and the test above tries them.
    const TRIED: [&str; 4] = ["GrantSpec", "Managed", "Retirement", "Rule"];
    let document = document();
    let mut todo: Vec<_> = operations(&document).into_iter().map(|(_, path, op)| (path, &op["requestBody"])).collect();
    let (mut seen, mut open) = (BTreeSet::new(), BTreeSet::new());
    while let Some((name, schema)) = todo.pop() {
        if let Some(target) = schema["$ref"].as_str().filter(|target| seen.insert(*target)) {
            todo.push((target.rsplit('/').next().unwrap().into(), document.pointer(&target[1..]).unwrap()));
        }
        if schema["properties"].is_object() && schema["additionalProperties"] != false && !TRIED.contains(&&*name) {
            open.insert(name.clone());
        }
        let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
        todo.extend(fields.chain(schema.as_array().into_iter().flatten()).map(|inner| (name.clone(), inner)));
    }
    assert_eq!(open, BTreeSet::new());
}
