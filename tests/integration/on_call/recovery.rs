//! Parking and replaying, past the happy path.

use super::consumer::Consumer;
use super::{Desk, audited};
use crate::one_road::{approve, list};
use crate::support::records::{Record, record};
use crate::support::{Inbox, Value, eventually, json, text};

fn texts(records: &[Record]) -> Vec<String> {
    records.iter().map(Record::text).collect()
}

fn places(offsets: impl IntoIterator<Item = i64>) -> Value {
    offsets.into_iter().map(|offset| json!({"partition": 0, "offset": offset})).collect()
}

fn connect_letter(value: &str, origin: &str) -> Record {
    let letter = record(value).header("__connect.errors.topic", origin).header("__connect.errors.partition", "0");
    letter.header("__connect.errors.exception.class.name", "DataException")
}

#[tokio::test]
async fn a_park_skips_only_the_message_that_was_seen() {
    let desk = Desk::on("test-int", "").await;
    let (portal, team, inbox) = (&desk.portal, &desk.team, Inbox::of(&desk.portal, "payments").await);
    let (topic, app) = (team.topic("orders").await, team.user("app").await);
    team.grant(&topic, &app, "consumer").await;
    desk.client.transactional(&topic).produce(&topic, &["a"]).await;
    desk.client.write(&topic, &["b", "bad", "d"].map(record)).await;
    desk.client.commit(&app.name, &topic, &[(0, 1)]).await;
    let (park, order) = (format!("/groups/{}/park", app.name), json!({"topic": topic, "partition": 0}));
    team.post(&park, order.clone()).await.expect_problem(422, "Name the dead-letter topic");
    let compacted = team.topic_with("state", json!({"configs": {"cleanup.policy": "compact"}})).await;
    team.post(&park, json!({"topic": topic, "partition": 0, "dead_letter": compacted}))
        .await
        .expect_problem(422, "compacted");
    let theirs = portal.team("logistics", "test-int").topic("theirs-dlq").await;
    team.post(&park, json!({"topic": topic, "partition": 0, "dead_letter": theirs})).await.expect(403);

    // Two people have the page open, which shows the message behind the marker.
    let (dead, alice, carol) =
        (team.topic("orders-dlq").await, portal.sign_in("alice").await, portal.sign_in("carol").await);
    let page = format!("/groups/test-int/{}/blocked?topic={topic}&partition=0", app.name);
    let (first, second) = (alice.get(&page).await.expect(200, "offset 2"), carol.get(&page).await);
    alice.submit(&first, "Park and skip", &[]).await.expect(200, "is parked");
    alice.submit(&first, "Park and skip", &[]).await;
    carol.submit(&second, "Park and skip", &[]).await.expect(409, "is at offset 3 now");
    assert_eq!(
        (desk.commits(&app.name, &topic).await, texts(&desk.client.records(&dead).await)),
        (vec![(0, 3)], vec!["b".into()])
    );

    // One that waits can be cancelled, and is dropped if the group gets on by itself.
    let consumer = Consumer::start(&app, &topic, &app.name, |_| true);
    team.get_until(&format!("/groups/{}", app.name), |group| group["kafka_state"] == "stable").await;
    team.post(&park, order.clone()).await.expect(202);
    team.post(&park, order.clone()).await.expect_problem(409, "already waiting");
    let id = text(&team.get("/recoveries").await.expect(200)["recoveries"][0]["id"]);
    team.delete(&format!("/recoveries/{id}")).await.expect(204);
    team.post(&park, order).await.expect(202);
    let mended = Consumer::start(&app, &topic, &app.name, |_| false);
    team.get_until(&format!("/groups/{}", app.name), |group| list(&group["members"]).len() == 2).await;
    consumer.stop().await;
    mended.has_handled(&["bad", "d"]).await;
    mended.stop().await;
    portal.settle().await;
    team.scan().await;
    inbox.next("change.failed", "nothing was skipped").await;
    assert_eq!((desk.commits(&app.name, &topic).await, desk.client.records(&dead).await.len()), (vec![(0, 5)], 1));
}

#[tokio::test]
async fn dead_letters_are_listed_by_error_and_go_only_where_the_team_may_write() {
    let desk = Desk::on("prod-ext", "").await;
    let (portal, team, logistics) = (&desk.portal, &desk.team, desk.portal.team("logistics", "prod-ext"));
    let (topic, dead, retry) = (
        team.topic_with("orders", json!({"partitions": 3})).await,
        team.topic("orders-dlq").await,
        team.topic("orders-retry").await,
    );
    let (theirs, other) = (logistics.topic("parcels").await, portal.name("other-readers"));
    desk.client.commit(&other, &topic, &[(0, 0)]).await;
    let spring = record("spring")
        .key("k")
        .header("kafka_dlt-original-topic", &topic)
        .header("kafka_dlt-original-partition", 2_i32.to_be_bytes());
    let letters = [
        spring
            .header("kafka_dlt-original-offset", 7_i64.to_be_bytes())
            .header("kafka_dlt-exception-fqcn", "DataException"),
        connect_letter("connect", &topic),
        record("streams")
            .header("__streams.errors.topic", &topic)
            .header("__streams.errors.exception", "StreamsException"),
        connect_letter("forged", &theirs),
        connect_letter("internal", "__consumer_offsets"),
        record("bare"),
    ];
    desk.client.write(&dead, &letters).await;
    let pass = team
        .post(&format!("/topics/{dead}/passes"), json!({"reason": "Replay.", "expires": "1 hour"}))
        .await
        .expect(202);
    approve(&portal.sign_in("alice").await, &pass).await;
    let listed = async || team.get(&format!("/topics/{dead}/dead-letters")).await.expect(200)["errors"].take();
    let errors = listed().await;
    let counts =
        Value::from_iter(list(&errors).iter().map(|kind| json!([kind["error"], list(&kind["messages"]).len()])));
    assert_eq!(counts, json!([["DataException", 4], [null, 1], ["StreamsException", 1]]));
    assert_eq!(errors[0]["messages"][3]["origin"]["offset"], 7);

    let replay = format!("/topics/{dead}/replay");
    team.post(&replay, json!({"messages": places([0, 3])})).await.expect(403);
    for api in [team, &portal.admin("prod-ext")] {
        assert!((400..500).contains(&api.post(&replay, json!({"messages": places([4])})).await.status));
    }
    team.post(&replay, json!({"messages": places([5])})).await.expect_problem(422, "doesn't say where");
    team.post(&replay, json!({"messages": places([9])})).await.expect_problem(409, "no message 0:9");
    assert_eq!([desk.client.records(&theirs).await, desk.client.records(&topic).await], [[], []]);

    let preview = team.post(&format!("{replay}-preview"), json!({"messages": places(0..2)})).await.expect(200);
    assert!(preview.to_string().contains(&other), "it names who sees them again: {preview}");
    team.post(&replay, json!({"messages": places(0..2)})).await.expect(204);
    let back = desk.client.records(&topic).await;
    assert_eq!(
        Vec::from_iter(back.iter().map(|one| (one.partition, one.text()))),
        [(0, "connect".into()), (2, "spring".into())]
    );
    team.post(&replay, json!({"messages": places(1..3)})).await.expect_problem(409, "replayed already");
    team.post(&replay, json!({"messages": places(1..3), "to": retry, "again": true})).await.expect(204);
    assert_eq!(texts(&desk.client.records(&retry).await), ["connect", "streams"]);
    assert_eq!(listed().await.to_string().matches("\"replayed\":true").count(), 3);

    // The other team's owners can agree to it.
    let request = team.post(&replay, json!({"messages": places([3]), "reason": "It is yours."})).await.expect(202);
    approve(&portal.sign_in("bob").await, &request).await;
    portal.settle().await;
    assert_eq!(texts(&desk.client.records(&theirs).await), ["forged"]);
    assert_eq!(audited(portal, "messages.replay").await.len(), 3);
}

/// Holds the worker at a write to its change, after Kafka has been told, and kills the portal there.
async fn crash_at(desk: &mut Desk, condition: &str, begin: impl AsyncFnOnce(&Desk)) {
    let trap = format!(
        "CREATE OR REPLACE FUNCTION hold() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END' LANGUAGE plpgsql;
         CREATE TRIGGER hold BEFORE UPDATE ON changes FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION hold()"
    );
    desk.portal.sql(&trap).await;
    begin(desk).await;
    let held = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    eventually("the worker is held", async || desk.portal.count(&format!("SELECT count(*) {held}")).await == 1).await;
    desk.portal.kill();
    desk.portal.sql(&format!("SELECT pg_terminate_backend(pid, 5000) {held}; DROP TRIGGER hold ON changes")).await;
}

#[tokio::test]
async fn after_a_crash_nothing_is_lost_copied_twice_or_skipped_twice() {
    let mut desk = Desk::on("test-int", "").await;
    let team = desk.team.clone();
    let (topic, dead, app) = (team.topic("orders").await, team.topic("orders-dlq").await, team.user("app").await);
    team.grant(&topic, &app, "consumer").await;
    desk.client.write(&topic, &["a", "b", "c"].map(record)).await;
    desk.portal.reconfigure(|config| config["server"]["wait"] = "1 second".into());
    desk.portal.restart().await;
    let post = async |path: &str, body: Value| drop(team.post(path, body).await.expect(202));

    let (park, copied) =
        (format!("/groups/{}/park", app.name), |n: usize| format!("NEW.work::text ~ '\"copied\": {n}\\M'"));
    for (condition, offset, between) in [(copied(1), 1, vec![]), ("NEW.state <> 'pending'".into(), 2, vec![(0, 2)])] {
        crash_at(&mut desk, &condition, async |_| post(&park, json!({"topic": topic, "partition": 0})).await).await;
        assert_eq!(
            (desk.client.records(&dead).await.len() as i64, desk.commits(&app.name, &topic).await),
            (offset, between)
        );
        desk.portal.restart().await;
        desk.portal.settle().await;
        assert_eq!(
            (desk.client.records(&dead).await.len() as i64, desk.commits(&app.name, &topic).await),
            (offset, vec![(0, offset)])
        );
    }

    let more = Vec::from_iter((2..250).map(|n| connect_letter(&n.to_string(), &topic)));
    desk.client.write(&dead, &more).await;
    crash_at(&mut desk, &copied(200), async |_| {
        post(&format!("/topics/{dead}/replay"), json!({"messages": places(0..250)})).await
    })
    .await;
    assert_eq!(desk.client.records(&topic).await.len(), 3 + 200);
    desk.portal.restart().await;
    desk.portal.settle().await;
    assert_eq!(texts(&desk.client.records(&topic).await[3..]), texts(&desk.client.records(&dead).await));
    assert_eq!(
        [audited(&desk.portal, "group.park").await.len(), audited(&desk.portal, "messages.replay").await.len()],
        [2, 1]
    );
}
