//! Sending a message on a test cluster.

use std::io::Write;

use super::{Desk, assert_nowhere, audited};
use crate::support::records::{Record, record};
use crate::support::{java, json};

#[tokio::test]
async fn a_key_lands_where_the_java_producer_puts_it() {
    let desk = Desk::on("test-int", "").await;
    let topic = desk.team.topic_with("keyed", json!({"partitions": 7})).await;
    let keys = ["", "a", "order-1", "order-22", "Grüße", "73314510714175488"];
    let [mut lines, mut settings] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    keys.iter().for_each(|key| writeln!(lines, "{key}\tjava").unwrap());
    settings.write_all(desk.client.java_properties().as_bytes()).unwrap();
    let mut producer = java::command("org.apache.kafka.tools.ConsoleProducer", &[]);
    producer.args([
        "--bootstrap-server",
        &desk.broker.bootstrap,
        "--topic",
        &topic,
        "--reader-property",
        "parse.key=true",
    ]);
    producer.arg("--command-config").arg(settings.path()).stdin(lines.reopen().unwrap());
    java::run(producer).await.unwrap();

    let by_java = desk.client.records(&topic).await;
    assert_eq!(by_java.len(), keys.len());
    for Record { key, partition, .. } in by_java {
        let body = json!({"key": String::from_utf8(key.unwrap()).unwrap(), "value": "ours"});
        assert_eq!(
            desk.team.post(&format!("/topics/{topic}/messages"), body.clone()).await.expect(201)["partition"],
            partition,
            "{body}"
        );
    }
}

#[tokio::test]
async fn those_who_may_write_send_messages_and_tombstones_on_test_clusters_only() {
    let desk = Desk::on("test-int", "").await;
    let (portal, team, topic) = (&desk.portal, &desk.team, desk.team.topic("orders").await);
    let (path, logistics) = (format!("/topics/{topic}/messages"), portal.team("logistics", "test-int"));
    let headers = json!([{"name": "h", "value": "1"}, {"name": "h", "value": null}]);
    let sent = team.post(&path, json!({"key": "sesame", "value": null, "headers": headers})).await.expect(201);
    assert_eq!(sent, json!({"partition": 0, "offset": 0}));
    team.post(&path, json!({"value": ""})).await.expect(201);
    team.post(&path, json!({"key": "forgot the value"})).await.expect_problem(422, "value");
    team.post(&path, json!({"value": "x", "partition": 1})).await.expect_problem(422, "partitions 0 to 0");

    let state = team.topic_with("state", json!({"configs": {"cleanup.policy": "compact"}})).await;
    team.post(&format!("/topics/{state}/messages"), json!({"value": "x"})).await.expect_problem(422, "needs a key");
    team.post(&format!("/topics/{state}/messages"), json!({"key": "k", "value": null})).await.expect(201);

    let (guest, body) = (logistics.user("guest").await, json!({"value": "theirs"}));
    team.grant(&topic, &guest, "consumer").await;
    logistics.post(&path, body.clone()).await.expect_problem(403, "producer grant");
    team.grant(&topic, &guest, "producer").await;
    logistics.post(&path, body.clone()).await.expect(201);

    let alice = portal.sign_in("alice").await;
    let form = alice.get(&format!("/topics/test-int/{topic}/messages/send")).await;
    let fields = [("value", " two\r\nlines "), ("headers", "trace: a:b")];
    let landed = alice.submit(&form, "Send the message", &fields).await.expect(200, "two lines");
    // A reload, and a second click.
    alice.get(landed.url.as_str()).await.expect(200, "two lines");
    alice.submit(&form, "Send the message", &fields).await;

    let mut tombstone = Record::default().key("sesame").header("h", "1");
    tombstone.headers.push(("h".into(), None));
    let held = desk.client.records(&topic).await.into_iter().map(|one| Record { offset: 0, timestamp: None, ..one });
    assert_eq!(
        Vec::from_iter(held),
        [tombstone, record(""), record("theirs"), record(" two\nlines ").header("trace", "a:b")]
    );
    assert_eq!(audited(portal, "message.send").await.len(), 5);
    assert_nowhere(portal, &["sesame", "theirs", "forgot"]).await;

    let production = Desk::on("prod-ext", "").await;
    let topic = production.team.topic("orders").await;
    let admin = production.portal.admin("prod-ext");
    admin
        .post(&format!("/topics/{topic}/messages"), body)
        .await
        .expect_problem(403, "Nobody sends messages in production");
    assert_eq!(production.client.records(&topic).await, []);
}
