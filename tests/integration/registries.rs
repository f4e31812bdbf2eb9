//! References, and where registries differ. Apicurio is the real one. Confluent's and Karapace can't run here, so their
//! stand-ins answer as their sources do.

use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::hosted::stand_in::{Request, serve};
use crate::support::process::Process;
use crate::support::tls::Authority;
use crate::support::{Cli, Cluster, Portal, Value, free_port, json, stack, unique_id};

const MONEY: &str = "syntax = \"proto3\"; message Money { int64 cents = 1; }";
const ORDER: &str = "syntax = \"proto3\"; import \"money.proto\"; message Order { Money total = 1; }";
const PLAN: &str = "plan -f topics.yaml --detailed-exitcode";

fn record(fields: Value) -> String {
    json!({"type": "record", "name": "Order", "fields": fields}).to_string()
}

fn command(registry: &str) -> Cli {
    Cli::with_properties(&format!(
        "{}schema.registry.url={registry}",
        Cluster::named("test-int").super_client().java_properties()
    ))
}

async fn portal() -> Portal {
    let registry =
        format!("schema_registry.url = ['http://127.0.0.1:{}/apis/ccompat/v6', {:?}]", free_port(), stack::registry());
    Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &registry).start().await
}

#[tokio::test]
async fn a_subject_that_another_refers_to_outlives_its_topic() {
    let portal = portal().await;
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let (money, orders) = (payments.topic("money").await, payments.topic("orders").await);
    let [shared, own] = [&money, &orders].map(|topic| format!("/topics/{topic}/subjects/{topic}-value"));
    let source = format!("{ORDER} // {orders}");
    let order = |references: Value| json!({"format": "protobuf", "schema": source, "references": references});
    let reference = json!([{"name": "money.proto", "subject": format!("{money}-value"), "version": 1}]);
    payments.post(&format!("{own}/versions"), order(json!([]))).await.expect_problem(422, "no reference has that name");
    payments
        .post(&format!("{own}/versions"), order(reference.clone()))
        .await
        .expect_problem(422, "the registry doesn't have");
    payments.post(&format!("{shared}/versions"), json!({"format": "protobuf", "schema": MONEY})).await.expect(201);
    let stale = payments.get(&format!("/topics/{money}/delete-preview")).await.expect(200);

    let misspelt =
        json!({"format": "protobuf", "schema": ORDER.replace("Money total", "Mony total"), "references": reference});
    payments.post(&format!("{own}/versions"), misspelt).await.expect_problem(422, "not valid Protobuf");
    let form = alice.get(&format!("/topics/test-int/{orders}/register-schema")).await;
    let submit = async |references: &str| {
        alice
            .submit(&form, "Register", &[("format", "protobuf"), ("schema", &source), ("references", references)])
            .await
    };
    submit("money.proto").await.expect(422, "Line 1");
    let page = submit(&format!("money.proto {money}-value 1\r\n")).await.expect(200, &format!("Uses {money}-value"));
    alice.get(&page.link("New version")).await.expect(200, &format!("money.proto {money}-value 1"));
    assert_eq!(payments.get(&format!("{own}/versions/1")).await.expect(200)["references"], reference);
    payments.post(&format!("{own}/versions"), order(reference.clone())).await.expect(200);
    let next = json!({"format": "protobuf", "schema": format!("{MONEY} message Rate {{}}")});
    payments.post(&format!("{shared}/versions"), next).await.expect(201);
    let mut later = reference;
    later[0]["version"] = 2.into();
    payments.post(&format!("{own}/versions-preview"), order(later)).await.expect_problem(409, "with other references");

    alice
        .get(&format!("/topics/test-int/{money}/subjects/{money}-value"))
        .await
        .expect(200, &format!("Used by {orders}-value"));
    payments.delete(&shared).await.expect_problem(409, &format!("while {orders}-value refers to it"));
    payments.delete(&format!("/topics/{money}?expect={}", stale["digest"].as_str().unwrap())).await.expect(409);
    assert!(
        payments.get(&format!("/topics/{money}/delete-preview")).await.text.contains(&format!("{money}-value stays"))
    );
    payments.delete(&format!("/topics/{money}")).await.expect(204);
    let kept = crate::support::api::http().get(format!("{}/subjects/{money}-value/versions", stack::registry()));
    assert_eq!(kept.send().await.unwrap().status(), 200);
}

/// `$` stands for `id`.
async fn assert_a_plan_tells_what_apply_does(cli: &Cli, id: &str, header: &str) {
    let declare = |topics: &str| cli.declare(id, &format!("{header}\ntopics: {{$-kept: {{}}, {topics}}}"));
    cli.write("money.proto", MONEY);
    let source = format!("{ORDER} // {id}");
    cli.write("order.proto", &source);
    // The one that refers comes first by name.
    declare(
        "$-a: {schemas: {value: {file: order.proto, references: [{name: money.proto, subject: $-z-value, version: 1}]}}}, $-z: {schemas: {value: money.proto}}",
    );
    cli.write("order.proto", &source.replace("Money total", "Mony total"));
    cli.run(PLAN).await.fails_with("Mony");
    cli.write("order.proto", &source);
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.write("order.proto", &source.replace("; ", ";\n\n").replace(" = 1", "=1"));
    cli.run(PLAN).await.exits(0);

    let field = |kind: &str| json!([{"name": "id", "type": kind}]);
    let (first, second) = (record(field("string")), record(json!([])));
    declare("$-t: {schemas: {value: {file: t.avsc, compatibility: backward_transitive}}}");
    for schema in [&first, &second] {
        cli.write("t.avsc", schema);
        cli.run("apply -f topics.yaml").await.exits(0);
    }
    cli.write("t.avsc", &format!("{:#}", serde_json::from_str::<Value>(&second).unwrap()));
    cli.run(PLAN).await.exits(0);
    // It can read the latest, and not the first.
    let third = record(json!([{"name": "id", "type": "int", "default": 0}]));
    cli.write("t.avsc", &third);
    cli.run(PLAN).await.fails_with("not compatible");
    cli.write("t.avsc", &first.replace(',', ",\n"));
    let reverted = cli.run("plan -f topics.yaml").await;
    let printed = reverted.out + &reverted.err;
    assert!(printed.contains("its version 1, but the latest is 2") && !printed.contains("No changes."), "{printed}");

    declare("$-t: {schemas: {value: {compatibility: none}}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run(PLAN).await.exits(0);
    declare("$-t: {schemas: {value: {text: '\"int\"'}}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    declare("$-t: {schemas: {key: {format: json, text: '{\"type\": \"object\"}'}}}");
    cli.run(PLAN).await.fails_with("only with a “$schema” or “properties”");
}

#[tokio::test]
async fn a_plan_tells_what_apply_does_directly() {
    let id = unique_id();
    assert_a_plan_tells_what_apply_does(
        &command(&format!("http://127.0.0.1:{}, {}", free_port(), stack::registry())),
        &id,
        "",
    )
    .await;
    Cluster::named("test-int").remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn a_plan_tells_what_apply_does_through_the_portal() {
    let portal = portal().await;
    assert_a_plan_tells_what_apply_does(&Cli::through(&portal, "payments", "test-int"), &portal.id, "").await;
}

/// By name, each subject and topic comes before the one that refers to it.
async fn assert_subjects_are_pruned_with_their_referrers(cli: &Cli, id: &str, header: &str) {
    let declare = |topics: &str| cli.declare(id, &format!("{header}\ntopics: {{$-kept: {{schemas: {{{topics}}}"));
    let uses = |name: &str, subject: &str| {
        cli.write(&format!("{name}.proto"), &format!("{ORDER} // {id} {name}"));
        format!("{{file: {name}.proto, references: [{{name: money.proto, subject: $-{subject}, version: 1}}]}}")
    };
    cli.write("money.proto", MONEY);
    let (customer, other, own) = (uses("c", "a-shop.Address"), uses("b", "a-shop.Address"), uses("k", "kept-key"));
    declare(&format!(
        "key: money.proto, value: {own}}}}}, $-a: {{schemas: {{shop.Address: money.proto, shop.Customer: {customer}}}}}, $-b: {{schemas: {{value: {other}}}}}"
    ));
    cli.run("apply -f topics.yaml").await.exits(0);
    declare("key: {delete: true}, value: {delete: true}}}");
    assert!(!cli.run("plan -f topics.yaml --prune").await.exits(0).contains("stays"));
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    let subjects = crate::support::api::http().get(format!("{}/subjects", stack::registry())).send().await.unwrap();
    let left = subjects.json::<Vec<String>>().await.unwrap().into_iter().filter(|subject| subject.contains(id));
    assert_eq!(Vec::from_iter(left), [""; 0]);
}

#[tokio::test]
async fn subjects_are_pruned_with_their_referrers_directly() {
    let id = unique_id();
    assert_subjects_are_pruned_with_their_referrers(&command(&stack::registry()), &id, "scope: {prefixes: [$-]}").await;
    Cluster::named("test-int").remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn subjects_are_pruned_with_their_referrers_through_the_portal() {
    let portal = portal().await;
    let cli = Cli::through(&portal, "payments", "test-int");
    assert_subjects_are_pruned_with_their_referrers(&cli, &portal.id, "source: {name: git}").await;
}

/// Returns its origin, and the writes that it has taken.
async fn stand_in(
    answer: impl Fn(&Request, &[&str]) -> Option<(u16, Value)> + Send + Sync + 'static,
) -> (String, Arc<Mutex<Vec<String>>>) {
    let writes = Arc::<Mutex<Vec<String>>>::default();
    let heard = writes.clone();
    let origin = serve(move |request| {
        let path = request.path();
        if request.method == "DELETE" || (request.method == "POST" && path[0] == "subjects") {
            heard.lock().unwrap().push(format!("{} {} {}", request.method, path.join("/"), request.body["references"]));
        }
        let usual = if path.last() == Some(&"config") {
            (200, json!({"compatibilityLevel": "BACKWARD"}))
        } else {
            (404, json!({"error_code": 40401}))
        };
        answer(&request, &path).unwrap_or(usual)
    });
    (origin.await, writes)
}

#[tokio::test]
async fn confluent_checks_a_first_version_and_takes_avro_references() {
    let (origin, writes) = stand_in(|request, path| match path {
        ["subjects", "money", "versions", "1"] => Some((200, json!({"id": 1, "version": 1, "schema": "\"int\""}))),
        ["compatibility", ..] if request.body["schema"].to_string().contains("Monee") => {
            Some((422, json!({"error_code": 42201, "message": "Undefined name: Monee"})))
        }
        ["compatibility", ..] => Some((200, json!({"is_compatible": true}))),
        ["mode", subject] => {
            Some((200, json!({"mode": if subject.ends_with("-key") { "READONLY" } else { "READWRITE" }})))
        }
        ["subjects", _, "versions"] if request.method == "POST" => Some((200, json!({"id": 2}))),
        _ => None,
    })
    .await;
    let (cli, id) = (command(&origin), unique_id());
    let uses = |kind: &str| cli.write("t.avsc", &record(json!([{"name": "total", "type": kind}])));
    uses("Money");
    cli.declare(&id, "topics: {$-t: {schemas: {value: t.avsc}}}");
    cli.run(PLAN).await.fails_with("it defines no type Money");
    cli.declare(&id, "topics: {$-t: {schemas: {key: {text: '\"int\"'}}}}");
    cli.run(PLAN).await.fails_with("in the mode READONLY");
    cli.declare(
        &id,
        "topics: {$-t: {schemas: {value: {file: t.avsc, references: [{name: Money, subject: money, version: 1}]}}}}",
    );
    cli.run("apply -f topics.yaml").await.exits(0);
    assert_eq!(
        *writes.lock().unwrap(),
        [format!(r#"POST subjects/{id}-t-value/versions [{{"name":"Money","subject":"money","version":1}}]"#)]
    );
    uses("Monee");
    cli.run(PLAN).await.fails_with("Undefined name: Monee");
    Cluster::named("test-int").remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn a_denial_that_karapace_hides_is_no_missing_subject() {
    let (origin, writes) = stand_in(|request, path| match path {
        ["config", subject] if subject.ends_with("-value") => Some((403, json!({"message": "Forbidden"}))),
        // These two may be read, and only the record's may be deleted.
        ["subjects", subject, "versions"] if !subject.ends_with("-value") => Some((200, json!([1]))),
        ["subjects" | "config", subject] if request.method == "DELETE" && subject.ends_with("-a.B") => {
            Some((200, json!([1])))
        }
        _ => None,
    })
    .await;
    let (cli, id) = (command(&origin), unique_id());
    let declare = |schemas: &str| {
        cli.declare(&id, &format!("scope: {{prefixes: [$-]}}\ntopics: {{$-t: {{schemas: {schemas}}}}}"))
    };
    for hidden in ["{value: {text: '\"int\"'}}", "{value: {delete: true}}", "{key: {delete: true}}"] {
        declare(hidden);
        cli.run("apply -f topics.yaml --prune").await.fails_with("doesn't let this login at");
    }
    declare("{a.B: {delete: true}}");
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    assert_eq!(
        writes.lock().unwrap().last(),
        Some(&format!("DELETE config/{id}-t-a.B null")),
        "its level would bind the next owner"
    );
    Cluster::named("test-int").remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn subjects_are_found_beyond_a_thousand_and_only_in_their_context() {
    let filler = || (0..1000).map(|n| format!("old{n}-value"));
    let (origin, _) = stand_in(move |request, path| match path {
        ["paging", "subjects"] => {
            let all =
                filler().chain(["t-a.B".into()]).skip(request.query.get("offset").map_or(0, |n| n.parse().unwrap()));
            Some((200, all.take(1000).collect()))
        }
        ["cut", "subjects"] => Some((200, filler().collect())),
        ["cut", "subjects", "t-value", "versions"] => Some((200, json!([1]))),
        ["contexts", ".eu", "subjects"] => Some((200, json!([":.eu:t-key", ":.us:t-value"]))),
        ["subjects"] => Some((200, json!(["t-value", ":.eu:t-key"]))),
        _ => None,
    })
    .await;
    for (path, context, found) in [
        ("/paging", None, "t-a.B"),
        ("/cut/", None, "t-value"),
        ("", Some("eu"), "t-key"),
        ("/contexts/.eu", None, "t-key"),
        ("", None, "t-value"),
    ] {
        let config: clients::registry::RegistryConfig =
            serde_json::from_value(json!({"url": format!("{origin}{path}"), "context": context})).unwrap();
        assert_eq!(config.open().unwrap().subjects_of("t").await.unwrap(), [found.to_string()].into(), "{path}");
    }
}

/// Answers every GET with an empty list, to a client with a certificate.
const STRICT_SERVER: &str = "
import http.server, ssl, sys
class Empty(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\n[]')
port, ca, certificate, key = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
tls.load_cert_chain(certificate, key)
tls.verify_mode = ssl.CERT_REQUIRED
server = http.server.HTTPServer(('127.0.0.1', int(port)), Empty)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print('serving', flush=True)
server.serve_forever()";

#[tokio::test]
async fn a_registry_that_wants_a_certificate_gets_one() {
    let (authority, port, folder) = (Authority::new(), free_port(), tempfile::tempdir().unwrap());
    let (ca, own, client) = (
        authority.certificate(),
        authority.issue("registry", "/CN=registry", None),
        authority.issue("client", "/CN=client", Some("key-password")),
    );
    let mut python = Command::new(stack::file("python").join("bin/python"));
    python.args(["-c", STRICT_SERVER, &port.to_string(), &ca, &own.certificate, &own.key]);
    let mut server = Process::spawn(&mut python, &folder.path().join("log"));
    server.wait_for_line("serving").await;

    let (url, certificate, key) = (format!("https://127.0.0.1:{port}"), client.certificate, client.key);
    let trusting = format!("{url}\nschema.registry.ssl.ca.location={ca}");
    let identity =
        [("certificate.location", certificate.as_str()), ("key.location", &key), ("key.password", "key-password")];
    let identity = identity.map(|(key, value)| format!("\nschema.registry.ssl.{key}={value}")).concat();
    let [anonymous, known] = [command(&trusting), command(&(trusting + &identity))];
    for cli in [&anonymous, &known] {
        cli.declare(&unique_id(), "topics: {$-t: {schemas: {value: {delete: true}}}}");
    }
    anonymous.run("plan -f topics.yaml").await.fails_with("The schema registry");
    let planned = known.run("plan -f topics.yaml").await;
    assert!(!planned.err.contains("no effect"), "{planned:?}");
    planned.exits(0);
    let table = format!(
        "schema_registry = {{ url = {url:?}, ca = {ca:?}, certificate = {certificate:?}, key = {key:?}, key_password = 'key-password' }}"
    );
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &table).prepare().await;
    assert!(
        Cli::offline()
            .run(&format!("doctor --config {}", portal.config_path().display()))
            .await
            .exits(0)
            .contains("registry answers")
    );
}
