//! Who uses a topic, what a change would do to them, and resetting a group's offsets.

use std::time::Duration;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::support::{Portal, eventually, eventually_ok, json, text};

#[tokio::test]
async fn groups_lag_and_the_last_write_show_before_a_harmful_edit() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let (user, path) = (payments.user_of(&topic, "app").await, format!("/topics/{topic}"));
    user.produce(&topic, &["1", "2", "3"]).await;
    user.consume_and_commit(&topic, &user.name).await;
    let before = OffsetDateTime::now_utc().replace_nanosecond(0).unwrap();
    user.produce(&topic, &["4", "5"]).await;

    let idle = json!([{"name": user.name, "state": "empty", "members": 0, "lag": 2, "status": "stopped"}]);
    let activity = payments.get_until(&path, |topic| topic["activity"]["groups"] == idle).await["activity"].take();
    assert_eq!(activity["messages"], 5);
    let last_write = OffsetDateTime::parse(&text(&activity["last_write"]), &Rfc3339).unwrap();
    assert!((before..OffsetDateTime::now_utc()).contains(&last_write));

    let consumer = user.consumer(&topic, &user.name);
    eventually("the group runs", async || consumer.poll(Duration::ZERO).is_some_and(|message| message.is_ok())).await;
    let preview = async |retention| {
        payments
            .post(&format!("{path}/edit-preview"), json!({"configs": {"retention.ms": retention}}))
            .await
            .expect(200)
    };
    let shorter = preview("1 hour").await;
    assert_eq!(shorter["discards_data"], true);
    assert_eq!(shorter["impact"]["activity"]["groups"][0]["state"], "stable");
    assert_eq!(shorter["impact"]["grants"].as_array().unwrap().len(), 2);
    assert_eq!(preview("forever").await["discards_data"], false);
    assert_eq!(payments.get(&path).await.expect(200)["configs"], json!({}));
}

#[tokio::test]
async fn a_groups_owner_resets_its_offsets_while_it_is_inactive() {
    let portal = Portal::start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let topic = payments.topic("orders").await;
    let (writer, reader) = (payments.user_of(&topic, "writer").await, logistics.user("reader").await);
    payments.grant(&topic, &reader, "consumer").await;
    writer.produce(&topic, &["early"]).await;
    // Timestamps count milliseconds.
    tokio::time::sleep(Duration::from_millis(2)).await;
    let between = OffsetDateTime::now_utc().format(&Rfc3339).unwrap();
    writer.produce(&topic, &["late"]).await;
    reader.consume_and_commit(&topic, &reader.name).await;
    let (path, to) = (format!("/topics/{topic}/offsets"), |to: &str| json!({"group": reader.name, "to": to}));

    payments.post(&path, to("earliest")).await.expect(403);
    logistics.post(&path, to("yesterday-ish")).await.expect(422);
    let preview = logistics.post(&format!("{path}-preview"), to("earliest")).await.expect(200);
    assert_eq!(preview["partitions"], json!([{"partition": 0, "from": 2, "to": 0, "end": 2}]));
    assert!(reader.consume(&topic, &reader.name).await.is_empty());

    for (target, expected) in [("earliest", &["early", "late"][..]), ("latest", &[]), (&between, &["late"])] {
        eventually_ok("the group is inactive", async || {
            let reply = logistics.post(&path, to(target)).await;
            if reply.status == 409 { Err(reply.text) } else { Ok(reply.expect(200)) }
        })
        .await;
        assert_eq!(reader.consume(&topic, &reader.name).await, expected, "after a reset to {target}");
    }

    let consumer = reader.consumer(&topic, &reader.name);
    eventually("the group runs", async || consumer.poll(Duration::ZERO).is_some_and(|message| message.is_ok())).await;
    logistics.post(&path, to("earliest")).await.expect_problem(409, "is active");
}
