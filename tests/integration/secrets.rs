//! Passwords: rotation without downtime, and never a copy anywhere.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::Message;
use sqlx::AssertSqlSafe;
use tokio::sync::oneshot;

use crate::support::{Client, Cluster, Failure, Portal, eventually, json};

type Inbox = Arc<Mutex<BTreeSet<String>>>;

/// Consumes until the returned future is awaited, which gives every error that the consumer met.
fn keep_consuming(
    client: &Client,
    topic: &str,
    group: &str,
    inbox: &Inbox,
) -> impl Future<Output = Vec<Failure>> + use<> {
    let (consumer, inbox) = (client.consumer(topic, group), inbox.clone());
    let (running, mut watched) = oneshot::channel::<()>();
    let task = tokio::task::spawn_blocking(move || {
        let mut failures = Vec::new();
        while watched.try_recv() == Err(oneshot::error::TryRecvError::Empty) {
            match consumer.poll(Duration::from_millis(20)) {
                Some(Ok(message)) => {
                    inbox.lock().unwrap().insert(String::from_utf8_lossy(message.payload().unwrap()).into());
                }
                Some(Err(error)) => failures.push(error.into()),
                None => {}
            }
        }
        failures
    });
    async move {
        drop(running);
        task.await.unwrap()
    }
}

#[tokio::test]
async fn a_consumer_meets_no_error_while_its_grants_grow_and_its_password_is_rotated() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (topic, other, first) =
        (payments.topic("orders").await, payments.topic("other").await, payments.user("app").await);
    let path = format!("/users/{}", first.name);
    payments.grant(&topic, &first, "consumer").await;
    let inbox = Inbox::default();
    let delivers = async |message: &str| {
        broker.super_client().produce(&topic, &[message]).await;
        eventually(&format!("{message:?} arrives"), async || inbox.lock().unwrap().contains(message)).await;
    };

    let old_instance = keep_consuming(&first, &topic, &first.name, &inbox);
    delivers("at the start").await;
    let passing = payments.grant(&other, &first, "consumer").await;
    payments.grant(&other, &first, "producer").await;
    payments.delete(&passing).await.expect(204);
    delivers("with more grants").await;

    let second = payments.user_from(&payments.post(&format!("{path}/credentials"), json!({})).await.expect(201));
    let new_instance = keep_consuming(&second, &topic, &first.name, &inbox);
    delivers("with two credentials").await;
    assert_eq!(old_instance.await, []);

    payments.delete(&format!("{path}/credentials/{}", first.name)).await.expect(204);
    delivers("with the first retired").await;
    second.produce(&other, &["every grant came along"]).await;
    assert_eq!(new_instance.await, []);
    first.assert_cannot_sign_in(&topic).await;
    assert!(broker.acls_with(&portal.id).await.iter().all(|acl| acl.principal == second.principal));
    payments.delete(&format!("{path}/credentials/{}", second.name)).await.expect_problem(409, "no working password");
}

#[tokio::test]
async fn no_password_or_token_is_in_the_database_or_the_log() {
    let portal = Portal::builder().env("RUST_LOG", "debug").start().await;
    let payments = portal.team("payments", "test-int");
    let user = payments.user("app").await;
    let path = format!("/users/{}", user.name);
    let reset = payments.user_from(&payments.post(&format!("{path}/reset"), json!({})).await.expect(200));
    let rotated = payments.user_from(&payments.post(&format!("{path}/credentials"), json!({})).await.expect(201));

    let mut everything = portal.log() + &payments.get(&path).await.expect(200).to_string();
    let mut db = portal.database().await;
    let tables = sqlx::query_scalar::<_, String>("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'");
    for table in tables.fetch_all(&mut db).await.unwrap() {
        let rows = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!("SELECT t::text FROM {table} t")));
        everything.extend(rows.fetch_all(&mut db).await.unwrap());
    }
    assert!(everything.contains("user.rotate") && everything.contains("DEBUG"));
    let token = payments.token.as_deref().unwrap();
    for secret in
        [&user.password, &reset.password, &rotated.password, token, "dev-only-portal", "dev-only-client-secret"]
    {
        assert!(!everything.contains(secret) && !everything.contains(&hex::encode(secret)), "{secret} was kept");
    }
}
