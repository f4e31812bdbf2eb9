//! The audit log says who changed what from what to what, keeps refusals, and can't be rewritten.

use crate::support::{Portal, json, text};

#[tokio::test]
async fn changes_and_refusals_are_recorded_for_good() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "1000 ms"}})).await;
    let path = format!("/topics/{topic}");
    payments.patch(&path, json!({"configs": {"retention.ms": "2000 ms"}})).await.expect(200);
    payments.patch(&path, json!({"configs": {"segment.bytes": "1024"}})).await.expect(422);
    let made = portal.command().args(["token", "create", "--team", "logistics", "--name", "cleaner"]).output().unwrap();
    portal.with_token(String::from_utf8_lossy(&made.stdout).trim()).on("test-int").delete(&path).await.expect(403);

    let log = portal.as_admin().get("/audit?cluster=test-int").await.expect(200);
    let rows = log["rows"].as_array().unwrap();
    let summary: Vec<String> =
        rows.iter().map(|row| format!("{} {}", text(&row["action"]), text(&row["outcome"]))).collect();
    assert_eq!(summary, ["topic.delete refused", "topic.edit refused", "topic.edit done", "topic.create done"]);
    assert!(rows.iter().all(|row| row["object"] == topic && row["request_id"].is_string()));
    assert!(text(&rows[0]["actor"]).contains("token cleaner") && text(&rows[2]["actor"]).contains("token tests"));
    assert!(text(&rows[1]["detail"]).contains("at least 1048576"));
    assert_eq!(
        (&rows[2]["before"], &rows[2]["after"]),
        (&json!({"retention.ms": "1000"}), &json!({"retention.ms": "2000"}))
    );
    let refusals = portal.as_admin().get("/audit?cluster=test-int&outcome=refused").await.expect(200);
    assert_eq!(refusals["rows"].as_array().unwrap(), &rows[..2]);

    let faulty = portal.as_admin().get("/audit?from=never&cursor=x&limit=0").await.expect(422).to_string();
    assert!(["\"from\"", "\"cursor\"", "\"limit\""].iter().all(|field| faulty.contains(field)), "{faulty}");

    let mut db = portal.database().await;
    for statement in ["UPDATE audit SET actor = 'nobody'", "DELETE FROM audit", "TRUNCATE audit"] {
        let error = sqlx::query(statement).execute(&mut db).await.unwrap_err();
        assert!(error.to_string().contains("append-only"), "{statement}: {error}");
    }
}
