//! Connections to Postgres that go silent or wait, and changes that it refuses.

use std::time::Duration;

use reqwest::Method;

use super::on_test_int;
use crate::support::*;

const WAITING: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

async fn eventually_creates(team: &Team, name: &str) {
    let mut serial = 0;
    eventually("a topic is created", async || {
        serial += 1;
        team.ask_for_topic(&format!("{name}-{serial}"), json!({})).await.status == 201
    })
    .await;
}

#[tokio::test]
async fn changes_go_on_after_every_connection_has_gone_silent() {
    let (builder, relay) =
        Portal::builder().clusters(&["test-int"]).toml("database.timeout = '12 seconds'").wait("5 seconds").relayed();
    let portal = builder.start().await;
    let payments = portal.team("payments", "test-int");
    for round in ["before", "after", "again"] {
        eventually_creates(&payments, round).await;
        relay.silence();
    }
    eventually_creates(&payments, "at-last").await;
    let metrics = portal.visitor().get("/metrics").await.html;
    assert!(metrics.contains(r#"topicdesk_worker_restarts_total{worker="test-int"}"#), "{metrics}");
}

#[tokio::test]
async fn a_replica_that_vanishes_in_a_write_holds_neither_the_lock_nor_the_lead() {
    let (builder, relay) =
        Portal::builder().clusters(&["test-int"]).toml("database.timeout = '12 seconds'").wait("5 seconds").relayed();
    let mut portal = builder.start().await;
    let payments = portal.team("payments", "test-int");
    eventually_creates(&payments, "before").await;
    let mut gate = portal.database().await;
    sqlx::raw_sql("BEGIN; LOCK audit IN EXCLUSIVE MODE").execute(&mut gate).await.unwrap();
    let order = json!({"name": portal.name("cut-off"), "environments": ["dev"]});
    tokio::spawn(payments.request(Method::POST, "/topics").json(&order).send());
    let writing = format!("{WAITING} AND query LIKE 'INSERT INTO audit%'");
    eventually("the write holds the cluster's lock", async || portal.count(&writing).await > 0).await;
    relay.silence();
    portal.kill();
    drop(gate);

    portal.restart().await;
    eventually_creates(&payments, "after").await;
    payments.get(&format!("/topics/{}", portal.name("cut-off-dev"))).await.expect(404);
}

#[tokio::test]
async fn writers_that_hang_up_give_their_connections_back() {
    let portal = Portal::builder().clusters(&["test-int"]).toml("database.timeout = '1 hour'").start().await;
    let (admin, mut gate) = (portal.as_admin(), portal.database().await);
    admin.get_until("/clusters/test-int", |cluster| cluster["up"] == true).await;
    sqlx::raw_sql("BEGIN; LOCK teams IN EXCLUSIVE MODE").execute(&mut gate).await.unwrap();
    let writers =
        Vec::from_iter((0..15).map(|n| tokio::spawn(admin.request(Method::PUT, &format!("/teams/t{n}")).send())));
    eventually("they fill the pool", async || portal.count(WAITING).await == 10).await;
    writers.iter().for_each(tokio::task::JoinHandle::abort);
    eventually("none waits any more", async || portal.count(WAITING).await == 0).await;
    Reply::of(admin.request(Method::GET, "/teams").timeout(Duration::from_secs(60))).await.expect(200);
}

#[tokio::test]
async fn a_change_that_the_database_refuses_fails_alone() {
    let portal = on_test_int().await;
    let (payments, admin) = (portal.team("payments", "test-int"), portal.admin("test-int"));
    let topic = payments.topic("orders").await;
    let (leaving, coming, odd) =
        (payments.user("leaving").await, payments.user("coming").await, payments.user("odd").await);
    let grant = payments.grant(&topic, &leaving, "producer").await;
    let wide = |count: u32, from: u32| -> String {
        (0..count).filter_map(|n| char::from_u32(0x20000 + (n + from) * 7919 % 40_000)).collect()
    };
    let principal = format!("{}{}", portal.id, wide(500, 0));
    admin.post("/principals", json!({"name": principal, "team": "payments"})).await.expect(201);
    let path = format!("/topics/{topic}/grants");
    payments
        .post(&path, json!({"principal": principal, "role": "consumer", "group": wide(249, 600)}))
        .await
        .expect_problem(422, "bytes together");
    payments.post(&path, json!({"principal": principal, "role": "consumer", "group": wide(90, 600)})).await.expect(201);

    portal.sql("ALTER TABLE managed_acls ADD CHECK (principal NOT LIKE '%-odd')").await;
    let usurper = portal.usurp("test-int").await;
    for user in [&odd, &coming] {
        payments.post(&path, json!({"principal": user.name, "role": "producer"})).await.expect(202);
    }
    payments.delete(&grant).await.expect(202);
    drop(usurper);
    portal.settle().await;
    coming.produce(&topic, &["one"]).await;
    leaving.assert_cannot_produce(&topic).await;
    odd.assert_cannot_produce(&topic).await;
    let refused = portal.as_admin().get("/audit?outcome=undone").await.expect(200)["rows"].take();
    assert!(refused.as_array().unwrap().len() == 1 && refused.to_string().contains(&odd.name), "{refused}");
}
