//! Reports, grants and the audit log say what the broker does.

use model::acl::{Operation, Resource};

use super::{lab, on_test_int};
use crate::support::*;

#[tokio::test]
async fn the_report_the_map_the_grants_and_why_agree_with_the_broker() {
    let mut broker = ScratchBroker::start().await;
    let (portal, cluster) = (lab(&broker, "scan_interval = '1 hour'").await, broker.cluster());
    let (payments, logistics, alice) =
        (portal.team("payments", "lab"), portal.team("logistics", "lab"), portal.sign_in("alice").await);
    let (topic, theirs) = (payments.topic("orders").await, logistics.topic("parcels").await);
    let (stripped, blocked, rotated) =
        (payments.user("stripped").await, payments.user("blocked").await, payments.user("rotated").await);
    for user in [&stripped, &rotated] {
        payments.grant(&topic, user, "producer").await;
    }
    cluster.remove_acls(&[allow(&stripped.principal, Operation::Write, Resource::Topic, &topic)]).await;
    let outside = allow(&stripped.principal, Operation::Write, Resource::Topic, &theirs);
    cluster.add_acls(&[outside, deny(&blocked.principal, Operation::Describe, Resource::Topic, &topic)]).await;
    let list = alice.get(&format!("/topics/lab/{topic}/permissions/consumer")).await;
    let allowed = alice.submit(&list, "Allow", &[("principal", &blocked.name)]).await.expect(200, "It is blocked by");
    assert!(!allowed.text().contains("is now a consumer"));
    let next = payments
        .user_from(&payments.post(&format!("/users/{}/credentials", rotated.name), json!({})).await.expect(201));
    payments.delete(&format!("/users/{0}/credentials/{0}", rotated.name)).await.expect(204);
    payments.scan().await;
    stripped.assert_cannot_produce(&topic).await;
    blocked.assert_cannot_consume(&topic, &blocked.name).await;
    next.produce(&topic, &["one"]).await;
    stripped.produce(&theirs, &["one"]).await;

    let row = payments.get(&format!("/topics/{topic}/flow")).await.expect(200)["topics"][0].take();
    assert_eq!(
        (row["producers"].as_array().unwrap().len(), &row["producers"][0]["principal"]),
        (1, &json!(next.principal))
    );
    assert_eq!((&row["consumers"], &row["cluster_down"]), (&json!([]), &json!(false)));
    let grants = payments.get(&format!("/topics/{topic}")).await.expect(200)["grants"].take();
    let failing = grants.as_array().unwrap().iter().filter(|grant| grant["obstacle"].is_string());
    assert_eq!(
        Vec::from_iter(failing.map(|grant| text(&grant["user"]))),
        [blocked.name.clone(), stripped.name.clone()]
    );
    alice.get(&format!("/clusters/main/lab/{topic}")).await.expect(200, "not working");
    alice.get(&format!("/users/lab/{}", stripped.name)).await.expect(200, "The broker lacks its ACL");
    alice.get("/teams/payments/flow").await.expect(200, &theirs);
    let why = payments.get(&format!("/topics/{topic}/why?principal={}", rotated.name)).await.expect(200);
    assert_eq!((&why["principal"], &why["verdicts"][1]["answer"]), (&json!(next.principal), &json!("allowed")));

    broker.kill();
    payments.post("/scan", json!({})).await.expect(202);
    for path in ["/report", "/teams/payments/flow"] {
        alice.get(path).await.expect(200, "lab is down");
    }
    let csv = alice.get("/report/export?format=csv").await.html;
    assert!(
        crate::support::sheet(&csv).iter().all(|row| row["cluster_down"] == "true")
            && csv.matches(&stripped.principal).count() == 1,
        "{csv}"
    );
}

#[tokio::test]
async fn the_audit_log_names_the_approver_finds_users_and_subjects_and_calls_no_failure_done() {
    let registry = format!("schema_registry.url = '{}'", stack::registry());
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &registry).start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (topic, reader, alice) =
        (payments.topic("orders").await, logistics.user("reader").await, portal.sign_in("alice").await);
    let asked = json!({"principal": reader.name, "role": "consumer", "reason": "To ship them."});
    let request = logistics.post(&format!("/topics/{topic}/access-requests"), asked).await.expect(202);
    alice.submit(&alice.get(&format!("/requests/{}", request["id"])).await, "Approve", &[]).await;
    let schema = json!({"schema": r#""string""#});
    payments.post(&format!("/topics/{topic}/subjects/{topic}-value/versions"), schema).await.expect(201);
    let rows = async |query: String| portal.as_admin().get(&format!("/audit?{query}")).await.expect(200)["rows"].take();
    let granted = rows(format!("q={}&action=grant", reader.name)).await;
    assert!(granted[0]["approved_by"][0].as_str().unwrap().to_lowercase().contains("alice"), "{granted}");
    let typed = "action=grant&outcome=Done&from=2026-01-01T10:00%2B01:00&to=31 Dec 2999";
    assert_eq!(rows(format!("q=User:{}&{typed}", reader.name)).await, granted);
    assert_eq!(rows(format!("q={topic}-value")).await[0]["action"], "schema.register");

    // The portal may see the group, and may not move it.
    let cluster = Cluster::named("test-int");
    cluster.add_acls(&[deny("User:topicdesk", Operation::Read, Resource::Group, &reader.name)]).await;
    logistics
        .post(&format!("/topics/{topic}/offsets"), json!({"group": reader.name, "to": "latest"}))
        .await
        .expect(422);
    let outcomes = async || {
        Vec::from_iter(
            rows("action=group.reset".into()).await.as_array().unwrap().iter().map(|row| text(&row["outcome"])),
        )
    };
    assert_eq!(outcomes().await, ["refused", "refused", "undone"]);
    assert_eq!(rows("action=group.reset&outcome=done".into()).await, json!([]));

    portal.sql("UPDATE changes SET created_at = now() - interval '8 days'").await;
    payments.scan().await;
    eventually("the failure is pruned", async || {
        portal.count("SELECT count(*) FROM changes WHERE state = 'refused'").await == 0
    })
    .await;
    assert_eq!(outcomes().await, ["refused", "refused", "undone"]);
    assert_eq!(portal.count("SELECT count(*) FROM setbacks").await, 0, "its caller was told at once");
}

#[tokio::test]
async fn whoever_asked_hears_that_a_pending_create_was_refused() {
    let portal = on_test_int().await;
    let (payments, alice, bob) =
        (portal.team("payments", "test-int"), portal.sign_in("alice").await, portal.sign_in("bob").await);
    let target = json!({"address": "http://127.0.0.1:9/hook", "audience": "team", "team": "payments"});
    portal.as_admin().post("/notification-targets", target).await.expect(201);
    payments.scan().await;
    let usurper = portal.usurp("test-int").await;
    let topic = text(
        &payments.ask_for_topic("orders", json!({"configs": {"segment.bytes": 1024}})).await.expect(202)["topics"][0]["name"],
    );
    drop(usurper);

    let told = format!("{topic} was not created on test-int");
    eventually("the home page says so", async || alice.get("/").await.text().contains(&told)).await;
    assert!(!bob.get("/").await.text().contains(&told));
    assert_eq!(
        portal.count("SELECT count(*) FROM outbox WHERE kind = 'change.failed' AND text LIKE '%segment.bytes%'").await,
        1
    );
    payments.get(&format!("/topics/{topic}")).await.expect_problem(404, "segment.bytes");
    assert!(!alice.submit(&alice.get("/").await, "Dismiss", &[]).await.text().contains(&told));
}
