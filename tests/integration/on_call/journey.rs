//! From the alert to the replay, in Chromium.

use super::consumer::Consumer;
use super::{Desk, assert_nowhere, audited};
use crate::support::browser::Browser;
use crate::support::records::record;
use crate::support::{Inbox, json, text};

#[tokio::test]
async fn an_engineer_on_call_gets_a_stuck_consumer_past_a_bad_message_and_replays_it() {
    let desk = Desk::on("prod-ext", "scan_interval = \"1 second\"\nstuck_after = \"3 seconds\"").await;
    let (portal, team, inbox) = (&desk.portal, &desk.team, Inbox::of(&desk.portal, "payments").await);
    let (topic, dead) = (team.topic_with("orders", json!({"partitions": 2})).await, team.topic("orders-dlq").await);
    let app = team.user("billing").await;
    team.grant(&topic, &app, "consumer").await;
    let bad = record(b"amount: twelve euros \xe2\x82\xac").key("order-7").header("trace", [0xff, 0]);
    desk.client.write(&topic, &[record("first"), bad.clone(), record("third"), record("other").at(1)]).await;
    let is_bad = |one: &crate::support::records::Record| one.text().contains("twelve");
    let consumer = Consumer::start(&app, &topic, &app.name, is_bad);
    consumer.has_handled(&["first", "other"]).await;

    let alert = inbox.next("group.stuck", &app.name).await;
    let browser = Browser::open(portal).await;
    browser.sign_in("alice").await;
    browser.go(text(&alert["event"]["url"]).strip_prefix(&portal.origin).unwrap()).await;
    browser.sees("You need a pass to read").await;
    assert!(!browser.text("main").await.contains("twelve"));
    browser.fill("Reason", "Billing is stuck.").await;
    browser.press("Let me in for an hour").await;
    browser.sees("amount: twelve euros €").await;
    browser.sees("the group still has members").await;
    browser.press("Park and skip").await;
    browser.sees("Waiting for the group's members to leave").await;
    assert_eq!(
        (desk.commits(&app.name, &topic).await, desk.client.records(&dead).await),
        (vec![(0, 1), (1, 1)], vec![])
    );

    consumer.stop().await;
    portal.settle().await;
    assert_eq!(desk.commits(&app.name, &topic).await, [(0, 2), (1, 1)]);
    let [parked] = &desk.client.records(&dead).await[..] else { panic!("it should be parked once") };
    assert_eq!((&parked.key, &parked.value, &parked.headers[0]), (&bad.key, &bad.value, &bad.headers[0]));
    let consumer = Consumer::start(&app, &topic, &app.name, is_bad);
    consumer.has_handled(&["third"]).await;
    inbox.next("group.recovered", &app.name).await;
    consumer.stop().await;

    let mended = Consumer::start(&app, &topic, &app.name, |_| false);
    browser.go(&format!("/topics/prod-ext/{dead}/messages/dead-letters")).await;
    browser.fill("Reason", "To replay what I parked.").await;
    browser.press("Let me in for an hour").await;
    browser.press("Replay it").await;
    browser.sees(&app.name).await;
    browser.press("Confirm").await;
    browser.sees("1 replayed").await;
    mended.has_handled(&["amount: twelve euros €"]).await;
    assert_eq!(desk.client.records(&topic).await.iter().filter(|one| one.value == bad.value).count(), 2);

    for (action, times) in [("messages.emergency", 2), ("group.park", 1), ("messages.replay", 1)] {
        let rows = audited(portal, action).await;
        assert!(rows.len() == times && rows.iter().all(|row| row.contains("alice")), "{action}: {rows:?}");
    }
    assert!(audited(portal, "messages.read").await[0].contains("partition 0: 1–1"));
    let kinds = Vec::from_iter(inbox.about(portal, &app.name).await.into_iter().map(|(kind, _)| kind));
    assert_eq!(kinds.iter().filter(|kind| *kind == "group.stuck").count(), 1, "{kinds:?}");
    inbox.assert_told(portal, "messages.emergency", &topic).await;
    assert_nowhere(portal, &["twelve", "order-7"]).await;
}

#[tokio::test]
async fn a_browser_follows_and_searches_and_goes_on_where_it_stopped() {
    let desk = Desk::on("test-int", "").await;
    let topic = desk.team.topic("live").await;
    desk.client.write(&topic, &[record("before")]).await;
    let browser = Browser::open(&desk.portal).await;
    browser.sign_in("alice").await;
    browser.go(&format!("/topics/test-int/{topic}/messages")).await;
    browser.sees("before").await;
    browser.press("Follow live").await;
    browser.sees("Waiting for messages").await;
    for value in [r#"{"id":73314510714175488}"#, "<img src=x onerror=alert(1)>"] {
        desk.client.write(&topic, &[record(value)]).await;
        browser.sees(value).await;
    }
    browser.css("[data-stop]").await.click().await.unwrap();
    desk.client.write(&topic, &[record("meanwhile")]).await;
    browser.css("a[rel=next]:not([hidden])").await.click().await.unwrap();
    browser.sees("meanwhile").await;
    let shown = browser.text("#messages").await;
    assert_eq!(["before", "73314510714175488", "meanwhile"].map(|text| shown.matches(text).count()), [0, 1, 1]);

    desk.client.write(&topic, &Vec::from_iter((0..160).map(|n| record(["hay", "needle"][n % 2])))).await;
    browser.go(&format!("/topics/test-int/{topic}/messages?contains=needle")).await;
    browser.sees("% of the range").await;
    browser.css("a[rel=next]:not([hidden])").await.click().await.unwrap();
    browser.sees("to the end of the range").await;
    assert_eq!(browser.text("#messages").await.matches("needle").count(), 80);
}
