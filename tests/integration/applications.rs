//! Real Kafka Streams and Kafka Connect, on the generated ACLs alone.

use tempfile::TempDir;

use crate::support::api::http;
use crate::support::process::Process;
use crate::support::{Cluster, Portal, eventually, eventually_ok, free_port, java, json};

/// Compiles a file of tests/java, and runs a class with a properties file as its first argument.
pub async fn launch(dir: &TempDir, source: &str, class: &str, properties: &str, arguments: &[&str]) -> Process {
    let classes = dir.path().join("classes");
    java::compile(source, &classes).await;
    std::fs::write(dir.path().join("app.properties"), properties).unwrap();
    let mut command = java::command(class, &[classes]);
    Process::spawn(command.current_dir(dir.path()).arg("app.properties").args(arguments), &dir.path().join("app.log"))
}

pub fn assert_never_refused(log: &str) {
    let refusal = log.lines().find(|line| line.to_lowercase().contains("authoriz"));
    assert_eq!(refusal, None);
}

#[tokio::test]
async fn a_streams_application_counts_exactly_once_with_a_state_store() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (input, output, user) =
        (payments.topic("words").await, payments.topic("totals").await, payments.user("app").await);
    let grant = |id| json!({"kind": "streams", "application_id": id, "inputs": [input], "outputs": [output], "exactly_once": true});
    let theirs = portal.team("logistics", "test-int").topic("orders-eu").await;
    payments.ask_for_grant(&user, grant(portal.name("orders"))).await.expect_problem(409, &theirs);

    let (id, dir) = (portal.name("counter"), TempDir::new().unwrap());
    payments.ask_for_grant(&user, grant(id.clone())).await.expect(201);
    let properties =
        format!("{}application.id={id}\nstate.dir=state\nconsumer.session.timeout.ms=10000\n", user.java_properties());
    let reader = broker.super_client();
    reader.produce(&input, &["apple", "banana", "avocado"]).await;
    let mut app = launch(&dir, "CountApp.java", "CountApp", &properties, &[&input, &output]).await;
    eventually_ok("the counts arrive", async || {
        app.assert_running();
        let counts = reader.consume(&output, &portal.name("check")).await;
        if counts == ["a=1", "b=1", "a=2"] { Ok(()) } else { Err(counts) }
    })
    .await;

    // It has also purged its repartition topic, which takes Delete.
    let repartition = format!("{id}-counts-repartition");
    eventually("the repartition topic is purged", async || {
        reader.produce(&input, &["more"]).await;
        !reader.consume(&repartition, &portal.name("check")).await.contains(&"apple".into())
    })
    .await;
    assert_never_refused(&app.log());
    app.terminate().await;

    payments.scan().await;
    for topic in [repartition, format!("{id}-counts-changelog")] {
        assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["team"], "payments");
    }
    user.assert_cannot_produce(&input).await;
    user.assert_cannot_consume(&output, &id).await;
}

#[tokio::test]
async fn a_connect_worker_runs_a_source_and_a_sink_with_a_dead_letter_topic() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (topic, user) = (payments.topic("words").await, payments.user("connect").await);
    let [group, configs, offsets, status, source, sink, dead] =
        ["workers", "configs", "offsets", "status", "source", "sink", "dead"].map(|name| portal.name(name));
    let grant = json!({
        "kind": "connect", "group": group, "config_topic": configs, "offset_topic": offsets, "status_topic": status,
        "connectors": [{"name": source, "writes": [topic]}, {"name": sink, "reads": [topic], "dead_letter_topic": dead}],
    });
    payments.ask_for_grant(&user, grant).await.expect(201);

    let (dir, origin) = (TempDir::new().unwrap(), format!("http://127.0.0.1:{}", free_port()));
    let mut properties = format!(
        "group.id={group}\nlisteners={origin}\nplugin.discovery=service_load\noffset.flush.interval.ms=500\n\
         key.converter=org.apache.kafka.connect.storage.StringConverter\n\
         value.converter=org.apache.kafka.connect.storage.StringConverter\n\
         offset.storage.partitions=1\nstatus.storage.partitions=1\n"
    );
    for (kind, name) in [("config", &configs), ("offset", &offsets), ("status", &status)] {
        properties += &format!("{kind}.storage.topic={name}\n{kind}.storage.replication.factor=1\n");
    }
    for client in ["", "producer.", "consumer.", "admin."] {
        properties.extend(user.java_properties().lines().map(|line| format!("{client}{line}\n")));
    }
    let services = dir.path().join("classes/META-INF/services");
    std::fs::create_dir_all(&services).unwrap();
    for (interface, class) in
        [("source.SourceConnector", "Connectors$Source"), ("sink.SinkConnector", "Connectors$Sink")]
    {
        std::fs::write(services.join(format!("org.apache.kafka.connect.{interface}")), class).unwrap();
    }
    let mut worker =
        launch(&dir, "Connectors.java", "org.apache.kafka.connect.cli.ConnectDistributed", &properties, &[]).await;

    let source_config = json!({"connector.class": "Connectors$Source", "topic": topic, "words": "one,poison,two"});
    let sink_config = json!({
        "connector.class": "Connectors$Sink", "topics": topic, "errors.tolerance": "all",
        "errors.deadletterqueue.topic.name": dead, "errors.deadletterqueue.topic.replication.factor": "1",
    });
    for (name, config) in [(&source, source_config), (&sink, sink_config)] {
        eventually_ok("the worker takes the connector", async || {
            worker.assert_running();
            http().put(format!("{origin}/connectors/{name}/config")).json(&config).send().await?.error_for_status()
        })
        .await;
    }
    worker.wait_for_line("the sink got two").await;
    let (reader, check) = (broker.super_client(), portal.name("check"));
    eventually("the dead letter arrives", async || reader.consume(&dead, &check).await.contains(&"poison".into()))
        .await;
    eventually("the source's offsets are stored", async || !reader.consume(&offsets, &check).await.is_empty()).await;
    assert_never_refused(&worker.log());
    crate::julie_runs::manages_connectors(&origin, &source, &topic).await;
    worker.terminate().await;

    payments.scan().await;
    for topic in [configs, offsets, status, dead] {
        assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["team"], "payments");
    }
}
