//! Schemas in the API, the pages and files, against the real registry.

use crate::support::api::http;
use crate::support::{Cli, Cluster, Portal, Value, eventually, free_port, json, stack, unique_id};

fn record(fields: &[&str]) -> String {
    format!(r#"{{"type": "record", "name": "Order", "fields": [{}]}}"#, fields.join(", "))
}

const ID: &str = r#"{"name": "id", "type": "string"}"#;
const OPTIONAL: &str = r#"{"name": "note", "type": "string", "default": "<b>"}"#;
const NEEDED: &str = r#"{"name": "total", "type": "int"}"#;

async fn portal_with(url: &str) -> Portal {
    let registry = format!("schema_registry.url = {url:?}");
    Portal::builder().cluster_toml("test-int", &registry).cluster_toml("prod-int", &registry).start().await
}

async fn versions(subject: &str) -> usize {
    let answer = http().get(format!("{}/subjects/{subject}/versions", stack::registry())).send().await.unwrap();
    answer.json::<Value>().await.unwrap().as_array().map_or(0, Vec::len)
}

#[tokio::test]
async fn owners_manage_subjects_under_the_topics_own_rules() {
    let portal = portal_with(&stack::registry()).await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let (at, avro) =
        (|part: &str| format!("/topics/{topic}/subjects/{topic}-{part}"), |fields| json!({"schema": record(fields)}));
    payments.post(&at("value/versions"), avro(&[ID])).await.expect(201);
    payments.post(&at("value/versions"), avro(&[ID])).await.expect(200);
    payments.post(&at("value/versions"), json!({"schema": "{"})).await.expect_problem(422, "not valid Avro");
    payments.post(&at("value/versions-preview"), avro(&[ID, NEEDED])).await.expect_problem(409, "not compatible");
    payments.post(&at("value/versions"), avro(&[ID, NEEDED])).await.expect_problem(409, "total");
    payments.put(&at("value/compatibility"), json!({"compatibility": "none"})).await.expect(200);
    payments.put(&at("value/compatibility"), json!({"compatibility": "forward"})).await.expect(200);
    assert_eq!(payments.post(&at("value/versions"), avro(&[ID, NEEDED])).await.expect(201)["versions"], json!([1, 2]));
    let protobuf = json!({"format": "protobuf", "schema": "syntax = \"proto3\";\nmessage Key { string id = 1; }"});
    payments.post(&at("key/versions"), protobuf).await.expect(201);
    payments
        .post(&at("com.example.Note/versions"), json!({"format": "json", "schema": r##"{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}"##}))
        .await
        .expect(201);
    assert_eq!(payments.get(&at("key/versions/1")).await.expect(200)["format"], "protobuf");

    // A longer name that starts alike is another topic, here another team's.
    let logistics = portal.team("logistics", "test-int");
    let longer = logistics.topic("orders-dev-eu").await;
    logistics.post(&format!("/topics/{longer}/subjects/{longer}-value/versions"), avro(&[ID])).await.expect(201);
    payments.delete(&format!("/topics/{topic}/subjects/{longer}-value")).await.expect(403);
    assert_eq!(
        payments.get(&format!("/topics/{topic}/subjects")).await.expect(200)["subjects"].as_array().unwrap().len(),
        3
    );
    payments.delete(&at("key")).await.expect(204);
    payments.delete(&format!("/topics/{topic}")).await.expect(204);
    assert_eq!((versions(&format!("{topic}-value")).await, versions(&format!("{longer}-value")).await), (0, 1));
    let audit = portal.as_admin().get("/audit?action=schema.delete").await.expect(200).to_string();
    assert!(audit.contains(&format!("{topic}-value, with its topic")), "{audit}");

    let (team, admin) = (portal.team("payments", "prod-int"), portal.admin("prod-int"));
    let topic = team.topic("ledger").await;
    let (path, subject) = (format!("/topics/{topic}"), format!("{topic}-value"));
    team.post(&format!("{path}/subjects/{subject}/versions"), avro(&[ID])).await.expect(201);
    team.delete(&format!("{path}/subjects/{subject}")).await.expect_problem(403, "Only admins delete in production");
    admin.delete(&path).await.expect(204);
    assert_eq!(versions(&subject).await, 1, "a quarantined topic keeps its subjects");
    admin.delete(&format!("{path}?immediately=true")).await.expect(204);
    assert_eq!(versions(&subject).await, 0);
}

#[tokio::test]
async fn the_pages_register_compare_and_delete() {
    let portal = portal_with(&stack::registry()).await;
    let topic = portal.team("payments", "test-int").topic("orders").await;
    let (alice, home) = (portal.sign_in("alice").await, format!("/clusters/main/test-int/{topic}"));
    let form =
        alice.get(&alice.get(&home).await.expect(200, "no schema for this topic").link("Register a schema")).await;
    let page = alice.submit(&form, "Register", &[("schema", &record(&[ID]))]).await.expect(200, "Version 1");
    let form = alice.get(&page.link("New version")).await.expect(200, "\"name\": \"id\"");
    alice.submit(&form, "Check it", &[("schema", &record(&[ID, NEEDED]))]).await.expect(409, "not compatible");
    let checked =
        alice.submit(&form, "Check it", &[("schema", &record(&[ID, OPTIONAL]))]).await.expect(200, "would take this");
    assert_eq!(versions(&format!("{topic}-value")).await, 1);
    let page = alice.submit(&checked, "Register", &[]).await.expect(200, "Compared with version 1");
    assert!(
        page.texts(".diff .add").iter().any(|line| line.contains("\"default\": \"<b>\""))
            && page.texts(".diff b").is_empty()
    );
    alice.get(&home).await.expect(200, "2 versions");
    let page = alice.submit(&page, "Set the level", &[("compatibility", "full")]).await.expect(200, "The level is set");
    alice.submit(&page, "Delete the subject", &[("confirm", "no")]).await.expect(422, "Type the subject's name");
    alice
        .submit(&page, "Delete the subject", &[("confirm", &format!("{topic}-value"))])
        .await
        .expect(200, "is deleted");
    assert_eq!(versions(&format!("{topic}-value")).await, 0);
}

#[tokio::test]
async fn a_registry_that_is_down_costs_no_page_and_frees_no_name() {
    let portal = Portal::builder().clusters(&["test-int"]).wait("2 seconds");
    let portal = portal
        .cluster_toml("test-int", &format!("schema_registry.url = \"http://127.0.0.1:{}\"", free_port()))
        .start()
        .await;
    let (payments, cluster, topic) =
        (portal.team("payments", "test-int"), Cluster::named("test-int"), portal.name("orders-dev"));
    payments.ask_for_topic("orders", json!({})).await;
    payments.get_until(&format!("/topics/{topic}"), |topic| topic["status"] == "active").await;
    portal
        .sign_in("alice")
        .await
        .get(&format!("/clusters/main/test-int/{topic}"))
        .await
        .expect(200, "can't be reached");
    payments.delete(&format!("/topics/{topic}")).await.expect(202);
    cluster.await_no_topic(&topic).await;
    eventually("the subjects are put off", async || portal.log().contains("can't delete a topic's subjects yet")).await;
    assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["status"], "deleting");
}

/// `$` stands for `id`.
async fn assert_files_manage_schemas(cli: &Cli, id: &str, header: &str) {
    let (subject, plan) = (format!("{id}-t-value"), "plan -f topics.yaml --detailed-exitcode");
    let declare =
        |schemas: &str| cli.declare(id, &format!("{header}\ntopics: {{$-kept: {{}}, $-t: {{schemas: {schemas}}}}}"));
    declare("{value: {file: avro/t.avsc, compatibility: backward}, key: {text: '\"string\"'}}");
    cli.write("avro/t.avsc", "{\n\"type\": }");
    cli.run(plan).await.fails_with("line 2");
    cli.write("avro/t.avsc", &record(&[ID]).replace(", ", ",\n"));
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.write("avro/t.avsc", &format!("\u{feff}{}", record(&[ID]).replace(", ", ",\r\n")));
    cli.run(plan).await.exits(0);

    cli.write("avro/t.avsc", &record(&[ID, NEEDED]));
    cli.run(plan).await.fails_with("not compatible");
    cli.run("apply -f topics.yaml").await.fails_with("not compatible");
    assert_eq!(versions(&subject).await, 1);
    cli.write("avro/t.avsc", &record(&[ID, OPTIONAL]));
    cli.run("apply -f topics.yaml").await.exits(0);
    assert_eq!(versions(&subject).await, 2);

    declare("{key: {delete: true}}");
    assert!(cli.run("apply -f topics.yaml").await.exits(0).contains("--prune would delete it"));
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    assert_eq!((versions(&format!("{id}-t-key")).await, versions(&subject).await), (0, 2));
    cli.declare(id, &format!("{header}\ntopics: {{$-kept: {{}}}}"));
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    assert_eq!(versions(&subject).await, 0);
}

#[tokio::test]
async fn files_manage_schemas_directly() {
    let (id, cluster) = (unique_id(), Cluster::named("test-int"));
    let cli = Cli::with_properties(&format!(
        "{}schema.registry.url={}",
        cluster.super_client().java_properties(),
        stack::registry()
    ));
    assert_files_manage_schemas(&cli, &id, "scope: {prefixes: [$-]}").await;
    cluster.remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn files_manage_schemas_through_the_portal() {
    let portal = portal_with(&stack::registry()).await;
    assert_files_manage_schemas(&Cli::through(&portal, "payments", "test-int"), &portal.id, "source: schemas").await;
}

/// Confluent's registry, which can't run here, gives reasons with a failed check. The real one here gives none.
#[tokio::test]
async fn a_dry_run_gives_the_registrys_reasons() {
    use crate::hosted::stand_in::{Request, serve};
    let origin = serve(|request: Request| match (request.method.as_str(), &request.path()[..]) {
        ("GET", ["subjects", _, "versions"]) => (200, json!([1])),
        ("POST", ["subjects", _]) => (404, json!({"error_code": 40403, "message": "Schema not found"})),
        ("POST", ["compatibility", "subjects", _, "versions"]) if request.query["verbose"] == "true" => (
            200,
            json!({"is_compatible": false, "messages": ["{errorType:'READER_FIELD_MISSING_DEFAULT_VALUE'}", "{oldSchema: '…'}"]}),
        ),
        ("GET", ["subjects", _, "versions", "1"]) => (200, json!({"id": 1, "version": 1, "schema": "\"string\""})),
        ("GET", ["mode", _]) => (200, json!({"mode": "READWRITE"})),
        _ => panic!("a dry run must not send {request:?}"),
    });
    let login = Cluster::named("test-int").super_client().java_properties();
    let cli = Cli::with_properties(&format!("{login}schema.registry.url={}", origin.await));
    cli.declare(&unique_id(), "topics: {$-t: {schemas: {value: {text: '\"int\"'}}}}");
    let printed = cli.run("plan -f topics.yaml").await.fails_with("READER_FIELD_MISSING_DEFAULT_VALUE");
    assert!(!printed.contains("oldSchema"));
}

#[tokio::test]
async fn a_misspelt_value_is_pointed_out() {
    let cli = Cli::offline();
    cli.write("topics.yaml", r#"topics: {t: {schemas: {vlaue: {text: '"int"'}, Foo: {text: '"int"'}}}}"#);
    let warnings = cli.run("validate -f topics.yaml").await.err;
    assert!(warnings.contains("Did you mean “value”?") && !warnings.contains("Foo"), "{warnings}");
}
