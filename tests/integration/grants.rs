//! What grants let real clients do, and what they don't.

use model::acl::{Operation, Resource};
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::support::{Cluster, Portal, allow, eventually, json, text};

#[tokio::test]
async fn a_producer_cannot_read_and_a_consumer_cannot_write() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let (writer, reader) = (payments.user("writer").await, payments.user("reader").await);
    let writing = payments.grant(&topic, &writer, "producer").await;
    payments.grant(&topic, &reader, "consumer").await;

    writer.produce(&topic, &["plain"]).await;
    writer.idempotent().produce(&topic, &["idempotent"]).await;
    assert_eq!(reader.consume(&topic, &reader.name).await, ["plain", "idempotent"]);
    writer.assert_cannot_consume(&topic, &writer.name).await;
    reader.assert_cannot_produce(&topic).await;
    assert_eq!(reader.assert_cannot_consume(&topic, &portal.name("other")).await, Code::GroupAuthorizationFailed);

    payments.delete(&writing).await.expect(204);
    writer.assert_cannot_produce(&topic).await;
    Cluster::named("test-int").await_acls(&writer.name, &[]).await;
}

#[tokio::test]
async fn a_transactional_producer_uses_its_own_id_only() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "prod-int");
    let (topic, user, id) = (payments.topic("orders").await, payments.user("app").await, portal.name("tx"));
    payments.grant_with(&topic, json!({"principal": user.principal, "role": "producer", "transactional_id": id})).await;
    payments.grant(&topic, &user, "consumer").await;

    user.transactional(&id).produce(&topic, &["committed"]).await;
    eventually("the commit shows", async || user.consume(&topic, &user.name).await == ["committed"]).await;
    let refusal = user.transactional(&format!("{id}2")).assert_cannot_produce(&topic).await;
    assert_eq!(refusal, Code::TransactionalIdAuthorizationFailed);
}

#[tokio::test]
async fn revoking_one_topic_leaves_another_working_through_the_same_group() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (a, b, user) = (payments.topic("a").await, payments.topic("b").await, payments.user("app").await);
    let (on_a, on_b) = (payments.grant(&a, &user, "consumer").await, payments.grant(&b, &user, "consumer").await);
    for topic in [&a, &b] {
        broker.super_client().produce(topic, &[topic]).await;
        assert_eq!(user.consume(topic, &user.name).await, [topic.as_str()]);
    }

    payments.delete(&on_a).await.expect(204);
    assert_eq!(user.assert_cannot_consume(&a, &user.name).await, Code::TopicAuthorizationFailed);
    assert_eq!(user.try_consume(&b, &user.name).await, Ok(vec![b.clone()]));

    payments.delete(&on_b).await.expect(204);
    broker.await_acls(&portal.id, &[]).await;
}

#[tokio::test]
async fn a_deleted_topics_grants_do_not_pass_to_the_names_next_owner() {
    let portal = Portal::start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let broker = Cluster::named("test-int");
    let topic = payments.topic("orders").await;
    let old = payments.user_of(&topic, "old").await;
    old.produce(&topic, &["before"]).await;

    payments.delete(&format!("/topics/{topic}")).await.expect(204);
    assert_eq!(logistics.topic("orders").await, topic);
    assert_eq!(logistics.get(&format!("/topics/{topic}")).await.expect(200)["grants"], json!([]));
    broker.await_acls(&portal.id, &[]).await;

    let new = logistics.user_of(&topic, "new").await;
    new.produce(&topic, &["after"]).await;
    old.assert_cannot_produce(&topic).await;
    old.assert_cannot_consume(&topic, &old.name).await;
    assert_eq!(new.consume(&topic, &new.name).await, ["after"]);
}

#[tokio::test]
async fn a_grant_expires() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let until = |expires| json!({"principal": user.principal, "role": "producer", "expires": expires});
    payments.post(&format!("/topics/{topic}/grants"), until("2001-01-01")).await.expect_problem(422, "has passed");
    payments.grant_with(&topic, until("1 hour")).await;
    payments.grant(&topic, &user, "consumer").await;
    user.produce(&topic, &["in time"]).await;

    let an_hour_passes = sqlx::query("UPDATE grants SET expires_at = expires_at - interval '1 hour'");
    an_hour_passes.execute(&mut portal.database().await).await.unwrap();
    user.assert_cannot_produce(&topic).await;
    assert_eq!(user.consume(&topic, &user.name).await[0], "in time");
    payments.get_until(&format!("/topics/{topic}"), |topic| topic["grants"].as_array().unwrap().len() == 1).await;
}

#[tokio::test]
async fn another_tools_acl_outlives_a_revocation_which_says_so_and_a_deny_ends_it() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    broker.add_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &topic)]).await;
    let grant = payments.grant(&topic, &user, "producer").await;

    let preview = payments.get(&format!("{grant}/revoke-preview")).await.expect(200);
    assert_eq!((&preview["plan"], &preview["remaining"][0]["operation"]), (&json!([]), &json!("write")));
    payments.delete(&grant).await.expect(204);
    assert_eq!(user.try_produce(&topic, &["still"]).await, Ok(()));

    let deny = payments.ask_for_grant(&user, json!({"kind": "deny", "topic": topic})).await.expect(201);
    user.assert_cannot_produce(&topic).await;
    payments.delete(&format!("/grants/{}", text(&deny["id"]))).await.expect(204);
    user.produce(&topic, &["again"]).await;
}

#[tokio::test]
async fn an_organisations_user_reaches_only_its_own_data_on_external_clusters() {
    let portal = Portal::builder().clusters(&["test-int", "test-ext"]).start().await;
    let (inside, outside) = (portal.team("payments", "test-int"), portal.team("payments", "test-ext"));
    let of = |organisation: &str| json!({"name": portal.name(organisation), "organisation": organisation});
    inside.post("/users", of("Acme")).await.expect_problem(422, "external clusters only");

    let acme = outside.user_from(&outside.post("/users", of("Acme")).await.expect(201));
    let globex = outside.user_from(&outside.post("/users", of("Globex")).await.expect(201));
    let topic = outside.topic_with("invoices", json!({"organisation": "Acme"})).await;
    outside.grant(&topic, &acme, "consumer").await;
    outside.user_of(&topic, "ours").await.produce(&topic, &["invoice"]).await;
    assert_eq!(acme.consume(&topic, &acme.name).await, ["invoice"]);

    // Not by name, not by prefix, not as a Streams input, and not by relabelling a topic that it reads.
    let namespace = json!({"prefix": portal.name("invoices-"), "team": "payments"});
    portal.admin("test-ext").post("/namespaces", namespace).await.expect(201);
    for grant in [
        json!({"kind": "topic", "topic": topic, "role": "consumer"}),
        json!({"kind": "prefix", "prefix": portal.name("invoices-"), "role": "consumer"}),
        json!({"kind": "streams", "application_id": portal.name("app"), "inputs": [topic]}),
    ] {
        outside.ask_for_grant(&globex, grant).await.expect_problem(422, "holds the data of Acme");
    }
    outside.patch(&format!("/topics/{topic}"), json!({"organisation": "Globex"})).await.expect_problem(409, &acme.name);
    globex.assert_cannot_consume(&topic, &globex.name).await;

    // Nor by having the prefix before the topic is there.
    let later = json!({"kind": "prefix", "prefix": portal.name("invoices-eu-"), "role": "consumer"});
    outside.ask_for_grant(&globex, later).await.expect(201);
    outside.ask_for_topic("invoices-eu-acme", json!({"organisation": "Acme"})).await.expect_problem(409, &globex.name);
}

#[tokio::test]
async fn a_consumer_gets_retry_and_dead_letter_topics_in_one_step() {
    let portal = Portal::start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (topic, user) = (payments.topic("orders").await, logistics.user("app").await);
    let (path, body) = (format!("/topics/{topic}/companions"), json!({"principal": user.principal}));
    logistics.post(&path, body.clone()).await.expect_problem(422, "that consumes");
    payments.grant(&topic, &user, "consumer").await;

    let made = logistics.post(&path, body).await.expect(201);
    for (index, name) in [portal.name("orders-retry-dev"), portal.name("orders-dlq-dev")].iter().enumerate() {
        assert_eq!(
            (&made["topics"][index]["name"], &made["topics"][index]["team"]),
            (&json!(name), &json!("logistics"))
        );
        user.produce(name, &["failed"]).await;
        assert_eq!(user.consume(name, &user.name).await, ["failed"]);
    }
    user.assert_cannot_produce(&topic).await;
}
