//! Requests: who may approve, what is checked again, and that each runs once.

use serde_json::{Value, json};

use crate::support::{Api, Cluster, Page, Portal, Session};

async fn decide(session: &Session, request: &Value, verb: &str) -> Page {
    let csrf = session.get("/tokens").await.attribute("input[name=csrf]", "value");
    session.post(&format!("/requests/{}/{verb}", request["id"]), &[("csrf", &csrf), ("note", "Not this one.")]).await
}

async fn state(portal: &Portal, request: &Value) -> Value {
    portal.as_admin().get(&format!("/requests/{}", request["id"])).await.expect(200)["state"].clone()
}

async fn create(api: &Api, name: &str, environment: &str) -> String {
    api.post("/topics", json!({"name": name, "environments": [environment]})).await.expect(201);
    format!("{name}-{environment}")
}

#[tokio::test]
async fn an_access_request_runs_once_and_only_on_the_topic_that_was_asked_for() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, logistics) = (portal.as_team("payments").on("test-int"), portal.as_team("logistics").on("test-int"));
    let (kafka, user, group) = (Cluster::named("test-int"), portal.name("reader"), portal.name("own-group"));
    let (topic, doomed) =
        (create(&payments, &portal.name("orders"), "dev").await, create(&payments, &portal.name("old"), "dev").await);
    let password = logistics.post("/users", json!({"name": user})).await.expect(201)["password"].clone();
    let client = kafka.client(&user, password.as_str().unwrap());
    let ask = async |topic: &str, reason: &str| {
        let body = json!({"principal": user, "role": "consumer", "group": group, "reason": reason});
        logistics.post(&format!("/topics/{topic}/access-requests"), body).await
    };
    ask(&topic, " ").await.expect_problem(422, "reason");
    let (request, stale) =
        (ask(&topic, "Shipping needs it.").await.expect(202), ask(&doomed, "This too.").await.expect(202));
    assert_eq!(ask(&topic, "Again.").await.expect(202)["id"], request["id"]);
    assert_eq!(request["plan"][0]["text"], format!("User:{user}: allow Read on topic {topic}"));
    kafka.super_client().produce(&topic, &["one"]).await;
    client.assert_cannot_consume(&topic, &group).await;

    let (alice, bob) = (portal.sign_in("alice").await, portal.sign_in("bob").await);
    assert_eq!(decide(&bob, &request, "approve").await.status, 403);
    tokio::join!(decide(&alice, &request, "approve"), decide(&alice, &request, "approve"));
    assert_eq!(state(&portal, &request).await, "approved");
    assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["grants"].as_array().unwrap().len(), 1);
    assert_eq!(client.consume(&topic, &group).await, ["one"]);

    payments.delete(&format!("/topics/{doomed}")).await.expect(204);
    create(&payments, &portal.name("old"), "dev").await;
    assert!(decide(&alice, &stale, "approve").await.text().contains("another has its name now"));
    assert_eq!(state(&portal, &stale).await, "failed");
    assert_eq!(kafka.acls_with(&doomed).await.len(), 0);
}

#[tokio::test]
async fn a_production_delete_is_an_admins_decision() {
    let portal = Portal::builder().clusters(&["prod-int"]).start().await;
    let payments = portal.as_team("payments").on("prod-int");
    let path = format!("/topics/{}", create(&payments, &portal.name("ledger"), "prod").await);
    let ask =
        async || payments.post(&format!("{path}/delete-requests"), json!({"reason": "Replaced."})).await.expect(202);
    let (alice, admin) = (portal.sign_in("alice").await, portal.sign_in("admin").await);

    let declined = ask().await;
    assert_eq!(decide(&alice, &declined, "approve").await.status, 403);
    decide(&admin, &declined, "decline").await;
    decide(&admin, &declined, "approve").await;
    assert_eq!(state(&portal, &declined).await, "declined");
    let withdrawn = ask().await;
    assert_eq!(payments.get(&path).await.expect(200)["status"], "active");
    portal.as_team("payments").post(&format!("/requests/{}/withdraw", withdrawn["id"]), json!({})).await.expect(200);

    decide(&admin, &ask().await, "approve").await;
    assert_eq!(payments.get(&path).await.expect(200)["status"], "quarantined");
}

#[tokio::test]
async fn each_reviewing_team_approves_and_nobody_approves_their_own() {
    let rules = r#"approvals = { create = ["payments", "logistics"], edit = ["payments"] }"#;
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", rules).start().await;
    let (kafka, name) = (Cluster::named("test-int"), portal.name("reviewed"));
    let topic = format!("{name}-dev");
    let (alice, bob, carol) =
        (portal.sign_in("alice").await, portal.sign_in("bob").await, portal.sign_in("carol").await);
    let made = alice.submit(&alice.get("/tokens").await, "Make the token", &[("name", "mine")]).await.text();
    let secret = made.split_whitespace().find(|word| word.starts_with("tdk_")).expect("the new token");
    let alices = portal.with_token(secret).on("test-int");

    let request = alices.post("/topics", json!({"name": name, "environments": ["dev"]})).await.expect(202);
    decide(&alice, &request, "approve").await.expect(403, "their own request");
    assert_eq!(decide(&portal.sign_in("admin").await, &request, "approve").await.status, 403);
    decide(&bob, &request, "approve").await;
    assert_eq!((state(&portal, &request).await, kafka.topic(&topic).await), (json!("open"), None));
    decide(&carol, &request, "approve").await;
    kafka.await_topic(&topic).await;

    // Carol is in both teams, and still counts for one.
    let other =
        alices.post("/topics", json!({"name": portal.name("second"), "environments": ["dev"]})).await.expect(202);
    decide(&carol, &other, "approve").await;
    assert_eq!((decide(&carol, &other, "approve").await.status, state(&portal, &other).await), (403, json!("open")));

    let edit =
        alices.patch(&format!("/topics/{topic}"), json!({"configs": {"retention.ms": "86400000"}})).await.expect(202);
    kafka.set_config(&topic, "retention.ms", "-1").await;
    kafka.topic_until(&topic, |spec| spec.configs.contains_key("retention.ms")).await;
    assert!(decide(&carol, &edit, "approve").await.text().contains("has changed since"));
    assert_eq!(kafka.await_topic(&topic).await.configs["retention.ms"], "-1");
}

#[tokio::test]
async fn transfers_claims_and_exceptions_wait_for_whoever_must_agree() {
    let rules = "policy = { ask_admin = true, partitions = { max = 4 } }";
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", rules).start().await;
    let (payments, kafka) = (portal.as_team("payments").on("test-int"), Cluster::named("test-int"));
    let (bob, admin) = (portal.sign_in("bob").await, portal.sign_in("admin").await);
    let read =
        async |topic: &str, field: &str| payments.get(&format!("/topics/{topic}")).await.expect(200)[field].clone();

    let topic = create(&payments, &portal.name("moving"), "dev").await;
    let wider = payments.patch(&format!("/topics/{topic}"), json!({"partitions": 6})).await.expect(202);
    assert!(wider["reason"].as_str().unwrap().contains("at most 4"), "{wider}");
    decide(&admin, &wider, "approve").await;
    assert_eq!(kafka.topic_until(&topic, |spec| spec.partitions > 3).await.partitions, 6);

    let offer = payments
        .post(&format!("/topics/{topic}/transfer"), json!({"team": "logistics", "reason": "Yours."}))
        .await
        .expect(202);
    assert_eq!(read(&topic, "team").await, "payments");
    decide(&bob, &offer, "approve").await;
    assert_eq!(read(&topic, "team").await, "logistics");
    payments.delete(&format!("/topics/{topic}")).await.expect(403);

    let stray = portal.name("stray");
    kafka.create_topic(&stray).await;
    kafka.await_topic(&stray).await;
    let claim = payments
        .post("/claims", json!({"team": "payments", "select": {"topics": [stray]}, "reason": "Ours."}))
        .await
        .expect(202);
    assert_eq!(read(&stray, "status").await, "unowned");
    decide(&admin, &claim, "approve").await;
    assert_eq!(read(&stray, "team").await, "payments");
}
