//! In a review each owner keeps or revokes each grant, and nothing goes unasked.

use crate::support::{Cluster, Inbox, Portal, Value, json, sheet};

#[tokio::test]
async fn owners_keep_or_revoke_each_grant_and_the_result_is_a_dated_file() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let (owner, others, admin) =
        (portal.team("payments", "test-int"), portal.team("logistics", "test-int"), portal.as_admin());
    let (topic, theirs, inbox) =
        (owner.topic("orders").await, others.topic("routes").await, Inbox::of(&portal, "payments").await);
    let (busy, idle, forgotten) =
        (others.user("busy").await, others.user("idle").await, others.user("forgotten").await);
    for user in [&busy, &idle, &forgotten] {
        owner.grant(&topic, user, "consumer").await;
    }
    others.grant(&theirs, &busy, "producer").await;
    Cluster::named("test-int").super_client().produce(&topic, &["one"]).await;
    owner.await_activity(&topic).await;
    busy.consume_and_commit(&topic, &busy.name).await;
    owner.get_until(&format!("/topics/{topic}/flow"), |flow| flow.to_string().contains("\"last_used_at\":\"2")).await;
    portal.sql("UPDATE grants SET created_at = now() - interval '1 year'; UPDATE clusters SET history_since = now() - interval '1 year'").await;

    admin.post("/reviews", json!({"title": "x", "every": "1 hour"})).await.expect_problem(422, "once a day");
    let id = admin.post("/reviews", json!({"title": "=Spring", "every": "90 days"})).await.expect(201)["id"].clone();
    let (path, api) = (format!("/reviews/{id}"), portal.as_team("payments"));
    inbox.next("review.started", "3 grants").await;
    let items = api.get(&format!("{path}/items")).await.expect(200)["items"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(items.iter().map(|item| item["is_idle"].clone())), [false, true, true]);
    portal.as_team("logistics").post(&format!("{path}/keep"), json!({"items": [items[0]["id"]]})).await.expect(403);

    let alice = portal.sign_in("alice").await;
    alice.get("/").await.expect(200, "3 grants to keep or revoke");
    let page = alice.get(&path).await.expect(200, "removal proposed");
    alice.submit(&page, &format!("Keep {} on {topic}", busy.name), &[]).await.expect(200, "Kept 1 grant");
    let plan = alice.submit(&page, &format!("Revoke {} on {topic}", idle.name), &[]).await;
    alice.submit(&plan, "Confirm", &[]).await.expect(200, "The grant is revoked");
    alice.submit(&page, &format!("Keep {} on {topic}", idle.name), &[]).await.expect(409, "revoked meanwhile");
    idle.assert_cannot_consume(&topic, &idle.name).await;

    // The next one closes it, and what nobody has decided on stays.
    portal.sql("UPDATE reviews SET next_at = now()").await;
    let all = admin.get_until("/reviews", |all: &Value| all["reviews"][1]["closed_at"].is_string()).await;
    assert_eq!(all["reviews"][0]["waiting"], 3);
    api.post(&format!("{path}/keep"), json!({"items": [items[1]["id"]]})).await.expect_problem(409, "closed");
    assert_eq!(forgotten.consume(&topic, &forgotten.name).await, ["one"]);
    others.delete(&format!("/users/{}", forgotten.name)).await.expect(204);

    let file = admin.get(&format!("{path}/export?format=csv")).await;
    let day = &all["reviews"][1]["closed_at"].as_str().unwrap()[..10];
    assert_eq!(file.headers["content-disposition"], format!("attachment; filename=\"access-review-{id}-{day}.csv\""));
    let said = Vec::from_iter(
        sheet(&file.text)
            .iter()
            .map(|row| ["review", "decision", "decided_by", "in_force"].map(|name| row[name].as_str()).join(" ")),
    );
    assert_eq!(
        said,
        [
            "'=Spring keep alice true",
            "'=Spring undecided  true",
            "'=Spring revoke alice false",
            "'=Spring undecided  true"
        ]
    );
}
