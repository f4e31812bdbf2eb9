//! A Connect that is down, slow or rebalancing, and others who act meanwhile.

use reqwest::Method;

use super::gate::Mood;
use super::{Scene, behind, on_connect, words};
use crate::support::{eventually, json};

#[tokio::test]
async fn while_connect_is_away_changes_are_pending_and_the_rest_goes_on() {
    let s = Scene::start().await;
    let topic = s.payments.topic("own").await;
    let (_, first) = s.create("first", words(&topic, "a")).await;
    s.await_messages(&topic, &["a"]).await;

    s.gate.set(Mood::Down);
    s.payments.get_until(&first, |one| one["state"] == "unknown").await;
    s.ask("second", words(&topic, "b")).await.expect(202);
    s.ask("taken", words(&topic, "never")).await.expect(202);
    s.ask("invalid", json!({"connector.class": "samples.Words", "topic": topic})).await.expect(202);
    s.payments.put(&format!("{first}/state"), json!({"state": "paused"})).await.expect(202);
    let [second, taken, invalid] = ["second", "taken", "invalid"].map(|name| s.portal.name(name));
    assert_eq!(s.payments.get(&format!("/connectors/{second}")).await.expect(200)["state"], "pending");

    // With calls to Connect hanging, Kafka's changes are done and not pending.
    s.gate.set(Mood::Silent);
    let other = s.payments.topic("meanwhile").await;
    s.payments.user_of(&other, "app").await.produce(&other, &["fine"]).await;
    s.portal.sign_in("alice").await.get("/connectors").await.expect(200, "is down");
    behind(Method::PUT, &format!("/{taken}/config"), words(&other, "theirs")).await.expect(201);

    s.gate.set(Mood::Rebalancing(4));
    s.portal.settle().await;
    s.await_messages(&topic, &["a", "b"]).await;
    s.until(&first, "paused").await;

    // What Connect can't take leaves nothing behind, and another tool's connector is left alone.
    assert_eq!(on_connect(&taken).await.unwrap()["words"], "theirs");
    assert_eq!(s.payments.get(&format!("/connectors/{taken}")).await.expect(200)["team"], json!(null));
    s.payments.get(&format!("/connectors/{invalid}")).await.expect(404);
    for name in [taken, invalid] {
        s.broker.await_acls(&format!("connect-{name}"), &[]).await;
    }
}

#[tokio::test]
async fn a_call_that_times_out_and_then_lands_counts_once() {
    let s = Scene::start().await;
    let topic = s.payments.topic("own").await;
    s.gate.set(Mood::LandsLate("POST /connectors ".into()));
    let (name, path) = s.create("feed", words(&topic, "a")).await;
    s.payments.get_until(&format!("{path}/offsets"), |all| all["offsets"][0].is_object()).await;
    s.gate.set(Mood::LandsLate("a,b".into()));
    s.payments.put(&path, json!({"config": words(&topic, "a,b")})).await.expect(200);
    s.await_messages(&topic, &["a", "b"]).await;
    s.gate.set(Mood::LandsLate(format!("DELETE /connectors/{name} ")));
    s.payments.delete(&path).await.expect(204);
    assert!(matches!(s.gate.mood(), Mood::Fine) && on_connect(&name).await.is_none());
    let rows = "SELECT count(*) FROM audit WHERE action LIKE 'connector.%' AND outcome = 'done'";
    assert_eq!(s.portal.count(rows).await, 3);
}

#[tokio::test]
async fn a_rebalance_is_no_outage() {
    let s = Scene::start().await;
    s.portal.sql("CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO outages VALUES (1); RETURN NEW; END';
        CREATE TABLE outages (n int);
        CREATE TRIGGER note BEFORE INSERT OR UPDATE ON connect_clusters FOR EACH ROW WHEN (NEW.error IS NOT NULL) EXECUTE FUNCTION note()").await;
    s.gate.set(Mood::AboutToRebalance(4));
    eventually("the reads are through", async || matches!(s.gate.mood(), Mood::AboutToRebalance(0))).await;
    assert_eq!(s.portal.count("SELECT count(*) FROM outages").await, 0);
}
