//! Several replicas on one database: who leads, and what they share.

use reqwest::Method;
use reqwest::header::{COOKIE, SET_COOKIE};

use crate::support::api::http;
use crate::support::{Cluster, Portal, eventually, json};

async fn await_metric(portal: &Portal, line: &str) {
    eventually(line, async || portal.visitor().get("/metrics").await.html.contains(line)).await;
}

#[tokio::test]
async fn a_replica_that_lost_its_lock_stops_acting_and_the_next_leader_waits_out_its_write() {
    let portal = Portal::builder().clusters(&["test-int", "test-ext"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    portal
        .sql(
            "CREATE TABLE announced (until timestamptz);
            CREATE RULE announce AS ON UPDATE TO clusters WHERE NEW.name = 'test-int' AND NEW.writing_until > now()
                DO ALSO INSERT INTO announced VALUES (NEW.writing_until)",
        )
        .await;
    let old = payments.topic("old").await;
    let announced = sqlx::query("SELECT FROM announced").fetch_all(&mut portal.database().await).await.unwrap();
    assert!(!announced.is_empty(), "the write was not announced");
    portal.sql("DROP TABLE announced CASCADE").await;

    let lead = portal.usurp("test-int").await;
    payments.delete(&format!("/topics/{old}")).await.expect(202);
    payments.ask_for_topic("new", json!({})).await.expect(202);
    await_metric(&portal, r#"topicdesk_leader{cluster="test-int"} 0"#).await;
    await_metric(&portal, r#"topicdesk_cluster_up{cluster="test-int"} NaN"#).await;
    // The same process goes on leading its other cluster, which also gives it the time to misbehave here.
    let elsewhere = portal.team("payments", "test-ext");
    elsewhere.topic("meanwhile").await;
    assert_eq!(broker.topics_with(&portal.id).await, [old.clone()].into());

    portal.sql("UPDATE clusters SET writing_until = now() + interval '1 hour' WHERE name = 'test-int'").await;
    drop(lead);
    await_metric(&portal, r#"topicdesk_leader{cluster="test-int"} 1"#).await;
    elsewhere.topic("later").await;
    elsewhere.scan().await;
    assert_eq!(broker.topics_with(&portal.id).await, [old].into());

    portal.sql("UPDATE clusters SET writing_until = now() WHERE name = 'test-int'").await;
    portal.settle().await;
    assert_eq!(broker.topics_with(&portal.id).await, [portal.name("new-dev")].into());
}

#[tokio::test]
async fn a_sign_in_begun_on_one_replica_ends_on_the_other_and_holds_on_both() {
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (other, alice) = (portal.add_replica().await, portal.visitor());
    let action = alice.get("/teams").await.attribute("#kc-form-login", "action");
    let signed = alice.send(Method::POST, &action, &[("username", "alice"), ("password", "alice")]).await;
    let callback = signed.location().unwrap();
    portal.kill();

    let ended = http().get(callback.as_str().replace(&portal.origin, &other));
    let ended = ended.header(COOKIE, alice.cookie_header(&callback)).send().await.unwrap();
    assert_eq!(ended.headers()["location"], "/teams");
    let session = ended.headers()[SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
    portal.restart().await;
    for origin in [&other, &portal.origin] {
        let page = http().get(format!("{origin}/account")).header(COOKIE, session).send().await.unwrap();
        assert_eq!(page.status(), 200, "not signed in on {origin}");
        assert!(page.text().await.unwrap().contains("alice"));
    }
}
