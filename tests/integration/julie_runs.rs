//! `topicdesk julie` on real brokers, a real registry and a real Connect worker.

use model::acl::{Operation, Resource};
use rdkafka::error::RDKafkaErrorCode::{GroupAuthorizationFailed, TopicAuthorizationFailed};
use tempfile::TempDir;

use crate::applications::{assert_never_refused, launch};
use crate::support::api::http;
use crate::support::{
    Cli, Client, Cluster, ScratchBroker, Value, allow, eventually_ok, free_port, json, stack, unique_id,
};

const RUN: &str = "julie --quiet --topology d.yaml --clientConfig julie.properties";

/// The JSON objects that a run prints, each as the last word of its operation and its other fields.
pub fn actions(printed: &str) -> Vec<(String, Value)> {
    let objects = serde_json::Deserializer::from_str(printed).into_iter::<Value>().map_while(Result::ok);
    objects.map(|action| (action["Operation"].as_str().unwrap().rsplit('.').next().unwrap().into(), action)).collect()
}

fn kinds(printed: &str) -> Vec<String> {
    actions(printed).into_iter().map(|(kind, _)| kind).collect()
}

fn saved(cli: &Cli) -> Value {
    serde_json::from_slice(&std::fs::read(cli.path(".cluster-state")).unwrap()).unwrap()
}

#[tokio::test]
async fn the_broker_cases_of_julieops_hold_for_real_clients() {
    let Some(fixtures) = stack::fixtures("julieops") else { return };
    let users = ["admin", "producer", "consumer", "other-producer", "other-consumer", "no-access-user", "streamsapp"];
    let (port, known) = (free_port(), users.map(|user| format!(" user_{user}=\"{user}-secret\"")).concat());
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    let plain = format!(
        "listener.name.plain.sasl.enabled.mechanisms=PLAIN\nlistener.name.plain.plain.sasl.jaas.config={module}{known};"
    );
    let _broker = ScratchBroker::builder().listener("PLAIN", "SASL_PLAINTEXT", port).properties(&plain).start().await;
    let address = format!("127.0.0.1:{port}");
    let client = |user: &str| Client::scram(&address, user, &format!("{user}-secret")).with("sasl.mechanism", "PLAIN");
    let login = |user: &str| {
        format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={module} username=\"{user}\" password=\"{user}-secret\";\n"
        )
    };
    let cli = Cli::offline();
    cli.write("login.properties", &format!("{}schema.registry.url={}", login("admin"), stack::registry()));
    let apply = async |descriptor: &str, properties: &str| {
        let [descriptor, properties] = [descriptor, properties].map(|name| fixtures.join(name).display().to_string());
        let run = format!(
            "julie --topology {descriptor} --brokers {address} --clientConfig {properties} --overridingClientConfig login.properties"
        );
        let printed = cli.run(&run).await.exits(0);
        assert!(printed.ends_with("Kafka Topology updated\n"), "{printed}");
        assert_eq!(cli.run(&format!("{run} --dryRun")).await.exits(0), "", "a second run has nothing to do");
    };

    apply("acl-producer-and-consumer-it.yaml", "integration-tests.properties").await;
    let topic = "producer-and-consumer-test-topic";
    for pair in ["", "other-"] {
        client(&format!("{pair}producer")).produce(&format!("{pair}{topic}"), &["hello"]).await;
        assert_eq!(client(&format!("{pair}consumer")).consume(&format!("{pair}{topic}"), "group").await, ["hello"]);
    }
    for user in ["no-access-user", "other-producer", "consumer"] {
        assert_eq!(client(user).assert_cannot_produce(topic).await, TopicAuthorizationFailed, "{user}");
    }
    assert_eq!(client("other-consumer").assert_cannot_consume(topic, "group").await, TopicAuthorizationFailed);
    client("no-access-user").assert_cannot_consume(topic, "group").await;
    assert_eq!(client("producer").assert_cannot_consume(topic, "group").await, GroupAuthorizationFailed);

    apply("streams-acl-it.yaml", "integration-tests.properties").await;
    client("producer").produce("topic-A", &["apple", "avocado"]).await;
    let own = format!(
        "bootstrap.servers={address}\napplication.id=streams-appid\nstate.dir=state\nprocessing.guarantee=at_least_once\n"
    );
    let dir = TempDir::new().unwrap();
    let mut app =
        launch(&dir, "CountApp.java", "CountApp", &(login("streamsapp") + &own), &["topic-A", "topic-B"]).await;
    eventually_ok("the counts arrive", async || {
        app.assert_running();
        let counts = client("consumer").consume("topic-B", "group").await;
        if counts == ["a=1", "a=2"] { Ok(()) } else { Err(counts) }
    })
    .await;
    assert_never_refused(&app.log());
    drop(app);
    assert_eq!(client("streamsapp").assert_cannot_produce("topic-C").await, TopicAuthorizationFailed);

    cli.write("none.properties", "");
    for kind in ["avro", "json", "proto", "utf"] {
        apply(&format!("descriptor-schemas-{kind}.yaml"), cli.path("none.properties").to_str().unwrap()).await;
    }
    let subjects = "avro.foo.bar.avro-value avro.foo.cat.avro-key avro.foo.cat.avro-value json.foo.foo.json-value \
        proto.foo.foo.proto-value utf.foo.bar.avro-value";
    for subject in subjects.split_whitespace() {
        let url = format!("{}/subjects/schemas.{subject}/versions/latest", stack::registry());
        let stored: Value = http().get(url).send().await.unwrap().error_for_status().unwrap().json().await.unwrap();
        assert_eq!(stored["schema"].as_str().unwrap().contains("Näme"), subject.starts_with("utf"));
    }
}

/// Runs on the shared cluster, within names of its own. `$` stands for its id.
struct Scene {
    id: String,
    cli: Cli,
    cluster: Cluster,
}

impl Scene {
    fn new() -> Self {
        Self { id: unique_id(), cli: Cli::offline(), cluster: Cluster::named("test-int") }
    }

    fn write_as(&self, client: &Client, properties: &str, projects: &str) {
        let own = "topology.topic.managed.prefixes.0=$\ntopology.service.accounts.managed.prefixes.0=User:$\n";
        self.cli.write(
            "julie.properties",
            &format!("{}{own}{properties}", client.java_properties()).replace('$', &self.id),
        );
        self.cli.write("d.yaml", &format!("context: $\nprojects:\n{projects}").replace('$', &self.id));
    }

    fn write(&self, properties: &str, projects: &str) {
        self.write_as(&self.cluster.super_client(), properties, projects);
    }

    fn name(&self, pattern: &str) -> String {
        pattern.replace('$', &self.id)
    }

    async fn end(self) {
        self.cluster.remove_names_with(&self.id).await.unwrap();
    }
}

#[tokio::test]
async fn it_mends_the_live_cluster_and_deletes_only_what_julieops_could() {
    let scene = Scene::new();
    let (cli, cluster, name) = (&scene.cli, &scene.cluster, |pattern| scene.name(pattern));
    let full = "- {name: p, producers: [{principal: 'User:$-a'}], topics: [{name: t, config: {retention.ms: 7000000}}, {name: old}]}\n\
                - {name: s, streams: [{principal: 'User:$-s', topics: {read: [$.p.t], write: [$.p.t]}}]}";
    scene.write("", full);
    assert_eq!(
        kinds(&cli.run(&format!("{RUN} --dryRun")).await.exits(0)),
        ["CreateTopicAction", "CreateTopicAction", "CreateBindings"]
    );
    assert!(cluster.topics_with(&scene.id).await.is_empty() && !cli.path(".cluster-state").exists());
    cli.run(RUN).await.exits(0);
    assert_eq!(saved(cli)["topics"], json!([name("$.p.old"), name("$.p.t")]));

    // JulieOps would not notice that an ACL is gone.
    let write = allow(&name("User:$-a"), Operation::Write, Resource::Topic, &name("$.p.t"));
    let foreign = allow(&name("User:$-b"), Operation::Read, Resource::Topic, &name("$.p.t"));
    cluster.remove_acls(std::slice::from_ref(&write)).await;
    cluster.add_acls(std::slice::from_ref(&foreign)).await;
    cluster.set_config(&name("$.p.t"), "segment.ms", "9999999").await;
    for topic in ["$.s.changelog", "x$.outside"] {
        cluster.create_topic(&name(topic)).await;
    }
    cluster.topic_until(&name("$.p.t"), |spec| spec.configs.len() == 2).await;
    let mended = actions(&cli.run(RUN).await.exits(0));
    assert_eq!(mended[0].1["Changes"], json!({"DeletedConfigs": {"segment.ms": "9999999"}}));
    assert_eq!(mended[1].1["Bindings"].as_array().unwrap().len(), 1);
    assert!(cluster.acls_with(&scene.id).await.contains(&write));

    let less = full
        .replace(", {name: old}", "")
        .replace("7000000}", "7000000, cleanup.policy: delete, replication.factor: 3}");
    scene.write("", &less);
    let ran = cli.run(RUN).await;
    assert!(ran.err.contains("keeps its replication factor") && kinds(&ran.exits(0)).is_empty());
    let deleting = "allow.delete.topics=true\nallow.delete.bindings=true\n";
    scene.write(
        &format!("{deleting}topology.builder.state.processor.class=com.purbon.kafka.topology.backend.S3Backend"),
        &less,
    );
    cli.run(RUN).await.fails_with("not supported with a state store other than the file");
    scene.write(deleting, &less);
    let deleted = actions(&cli.run(RUN).await.exits(0));
    assert_eq!(deleted[0].1["topics"], json!([name("$.p.old")]));
    assert_eq!(deleted[1].1["Bindings"].as_array().unwrap().len(), 2);
    assert!(cluster.acls_with(&scene.id).await.contains(&foreign), "it is not in the saved state");
    assert_eq!(cluster.topics_with(&scene.id).await.len(), 3);

    scene.write(&format!("{deleting}topology.state.cluster.enabled=true\njulie.internal.principal=User:$-b"), &less);
    assert_eq!(cli.run(&format!("{RUN} --dryRun")).await.exits(0), "");
    scene.write(&format!("{deleting}topology.state.cluster.enabled=true"), &less);
    assert_eq!(actions(&cli.run(RUN).await.exits(0))[0].1["Bindings"][0]["principal"], name("User:$-b"));
    scene.end().await;
}

#[tokio::test]
async fn a_state_file_of_julieops_is_read_and_kept() {
    let scene = Scene::new();
    let (principal, topic) = (scene.name("User:$-a"), scene.name("$.p.t"));
    scene.cluster.add_acls(&[allow(&principal, Operation::Read, Resource::Topic, &topic)]).await;
    let binding = |principal: &str| json!({"resourceType": "TOPIC", "resourceName": topic, "host": "*", "operation": "READ", "principal": principal, "pattern": "LITERAL", "scope": null});
    let theirs = json!({"bindings": [binding(&principal), binding("User:elsewhere")], "accounts": [], "topics": ["elsewhere"], "connectors": [], "ksqlTables": [{"name": "t"}]});
    scene.write("", "- {name: p}");
    scene.cli.write(".cluster-state", "acls\n'TOPIC'");
    scene.cli.run(RUN).await.fails_with(".cluster-state is not the JSON");
    scene.cli.write(".cluster-state", &theirs.to_string());
    let cli = scene.cli.env("ALLOW_DELETE_BINDINGS", "true");
    assert_eq!(kinds(&cli.run(RUN).await.exits(0)), ["ClearBindings"]);
    let mut expected = theirs;
    expected["bindings"] = json!([binding("User:elsewhere")]);
    assert_eq!(saved(&cli), expected);
    scene.cluster.await_acls(&scene.id, &[]).await;
}

#[tokio::test]
async fn deny_stays_deny_quotas_bind_and_a_failed_acl_fails_the_run() {
    let scene = Scene::new();
    let (cli, cluster, topic) = (&scene.cli, &scene.cluster, scene.name("$.p.t"));
    let user = cluster.create_user(&scene.name("$-a")).await;
    let role = "roles: [{name: barred, acls: [{resourceType: Topic, resourceName: '{{topic}}', patternType: LITERAL, host: '*', operation: WRITE, permissionType: DENY}]}]";
    cli.write("roles.yaml", role);
    let projects = "- {name: p, producers: [{principal: 'User:$-a'}], barred: [{principal: 'User:$-a', topic: $.p.t}], topics: [{name: t}, {name: open}]}\n\
                    platform: {kafka: {quotas: [{principal: 'User:$-a', producer_byte_rate: 1048576, request_percentage: 50.0}]}}";
    scene.write("julie.roles=roles.yaml", projects);
    cli.run(RUN).await.exits(0);
    user.produce(&scene.name("$.p.open"), &["in"]).await;
    user.assert_cannot_produce(&topic).await;
    assert_eq!(cluster.kafka.quotas().await.unwrap()[&scene.name("$-a")].request_percentage, Some(50));

    // It may see the ACLs, and not change them.
    let looker = cluster.create_user(&scene.name("$-looker")).await;
    let sees = [(Operation::Describe, Resource::Cluster, "kafka-cluster")];
    cluster
        .add_acls(&sees.map(|(operation, kind, name)| allow(&scene.name("User:$-looker"), operation, kind, name)))
        .await;
    scene.write_as(
        &looker,
        "",
        "- {name: q, streams: [{principal: 'User:$-new', applicationId: $-app, topics: {read: [$.p.t]}}]}",
    );
    let printed = eventually_ok("the ACL is refused", async || {
        let ran = cli.run(RUN).await;
        if ran.err.contains("failed") { Ok(ran.fails_with("The run stopped here")) } else { Err(ran.err) }
    });
    assert!(!printed.await.contains("Kafka Topology updated") && !saved(cli).to_string().contains("-new"));
    scene.end().await;
}

#[tokio::test]
async fn an_incompatible_schema_or_a_statement_stops_everything() {
    let scene = Scene::new();
    let (cli, properties) = (&scene.cli, format!("schema.registry.url={}", stack::registry()));
    let record = |fields: &str| format!(r#"{{"type": "record", "name": "r", "fields": [{fields}]}}"#);
    let project = |more: &str| {
        format!(
            "- {{name: p, topics: [{{name: t, schemas: {{value.schema.file: t.avsc, value.compatibility: FULL}}}}{more}]}}"
        )
    };
    cli.write("t.avsc", &record(""));
    scene.write(&properties, &project(""));
    assert_eq!(actions(&cli.run(RUN).await.exits(0))[1].1["Schemas"], json!({scene.name("$.p.t-value"): "t.avsc"}));

    cli.write("t.avsc", &record(r#"{"name": "needed", "type": "int"}"#));
    scene.write(&properties, &project(", {name: second}"));
    for run in [&format!("{RUN} --dryRun"), RUN] {
        cli.run(run).await.fails_with("is not compatible with what");
    }
    scene.write(&format!("{properties}/wrong"), &project(", {name: second}"));
    cli.run(RUN).await.fails_with("No schema registry answers at its URL");
    scene.write(
        "allow.delete.bindings=true\ntopology.group.managed.prefix.0=a",
        "- {name: p, topics: [{name: second}]}",
    );
    cli.run(RUN).await.fails_with("Did you mean topology.group.managed.prefixes?\nNothing was changed.");
    scene.write("", "- {name: p, topics: [{name: second}], ksql: {artefacts: {streams: [{path: a.sql, name: a}]}}}");
    cli.run(RUN).await.fails_with("ksqlDB statements are not supported");
    assert_eq!(scene.cluster.topics_with(&scene.id).await.len(), 1);
    let versions = http().get(format!("{}/subjects/{}/versions", stack::registry(), scene.name("$.p.t-value")));
    assert_eq!(versions.send().await.unwrap().json::<Value>().await.unwrap(), json!([1]));
    scene.end().await;
}

/// Part of the test that runs a Connect worker. `foreign` is a connector that something else made.
pub async fn manages_connectors(origin: &str, foreign: &str, topic: &str) {
    let scene = Scene::new();
    let (cli, properties) =
        (&scene.cli, format!("platform.servers.connect.0=main:{origin}\nallow.delete.artefacts.connect=true"));
    let config = |words: &str| json!({"config": {"connector.class": "Connectors$Source", "topic": topic, "words": words, "db.password": "hunter2"}});
    let listed = async || http().get(format!("{origin}/connectors")).send().await.unwrap().text().await.unwrap();
    // A worker answers 409 while it rebalances.
    let run = async || {
        let ran = eventually_ok("the run passes", async || {
            let ran = cli.run(RUN).await;
            if ran.code == Some(0) { Ok(ran) } else { Err(ran) }
        });
        let ran = ran.await;
        assert!(!(ran.out.clone() + &ran.err).contains("hunter2"));
        kinds(&ran.out)
    };
    scene.write(&properties, "- {name: p, connectors: {artefacts: [{path: c.json, server: main, name: $}]}}");
    cli.write("c.json", &config("a").to_string());
    assert_eq!(run().await, ["CreateArtefactAction"]);
    assert!(run().await.is_empty() && listed().await.contains(&scene.id));
    cli.write("c.json", &config("b").to_string());
    assert_eq!(run().await, ["SyncArtefactAction"]);
    scene.write(&properties, "- {name: p}");
    assert_eq!(run().await, ["DeleteArtefactAction"]);
    let left = listed().await;
    assert!(left.contains(foreign) && !left.contains(&scene.id), "{left}");
}

#[tokio::test]
async fn a_variable_asks_for_the_saved_state_to_be_verified_unless_a_file_says_otherwise() {
    let (id, cli) = (unique_id(), Cli::offline().env("JULIE_VERIFY_REMOTE_STATE", "true"));
    let client = Cluster::named("test-int").super_client().java_properties();
    let properties = format!("{client}allow.delete.topics=true\ntopology.topic.managed.prefixes={id}\n");
    cli.write("d.yaml", &format!("context: {id}"));
    cli.write(".cluster-state", &json!({"topics": [format!("{id}.gone")], "bindings": [], "accounts": []}).to_string());
    cli.write("julie.properties", &properties);
    cli.run(&format!("{RUN} --dryRun")).await.fails_with("and the cluster doesn't");
    cli.write("julie.properties", &format!("{properties}julie.verify.remote.state=false"));
    cli.run(&format!("{RUN} --dryRun")).await.exits(0);
}
