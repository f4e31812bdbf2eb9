//! What the registry takes is taken, and a schema that breaks its parser costs only its own request.

use super::limits::{capped, while_healthy};
use crate::support::api::http;
use crate::support::*;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn builder() -> portal::Builder {
    Portal::builder()
        .clusters(&["test-int"])
        .cluster_toml("test-int", &format!("schema_registry.url = {:?}", stack::registry()))
}

fn record(field: Value) -> String {
    json!({"type": "record", "name": "R", "fields": [provider::overlay(json!({"name": "a"}), &field)]}).to_string()
}

#[tokio::test]
async fn what_the_registry_takes_is_taken() {
    let portal = builder().start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let draft_7 = |schema: Value| provider::overlay(json!({"$schema": DRAFT_7}), &schema).to_string();
    let taken = [
        ("avro", r#"/* An order */ {"type": "record", "name": "R", "doc": "a // b", "fields": []} // the end"#.into()),
        ("avro", r#"{"type": "error", "name": "Failed", "namespace": "my-company", "fields": []}"#.into()),
        ("avro", record(json!({"type": ["null", {"type": "error", "name": "Failed", "fields": []}]}))),
        ("avro", record(json!({"type": {"type": "string", "logicalType": "uuid"}, "default": ""}))),
        ("avro", record(json!({"type": {"type": "bytes", "logicalType": "decimal"}}))),
        ("avro", record(json!({"type": {"type": "fixed", "name": "F", "size": 1}, "default": "ÿ"}))),
        ("avro", record(json!({"type": "double", "default": "NaN"}))),
        ("json", draft_7(json!({"pattern": "^.{0,65535}$"}))),
        ("json", draft_7(json!({"pattern": r"\d".repeat(20_000)}))),
        ("json", draft_7(json!({"patternProperties": {r"^(?!x)(a)\1\p{Alpha}++[\w-.]": {"pattern": "(?<=a)b"}}}))),
        ("json", draft_7(json!({"required": ["a", "b", "a"], "enum": [], "examples": "x"}))),
        ("json", draft_7(json!({"properties": {"a": {"$id": "#/properties/a"}, "b": {"$id": "#/properties/a"}}}))),
        ("json", json!({"$schema": "http://json-schema.org/schema#", "items": [{}]}).to_string()),
        ("protobuf", format!("syntax = \"proto3\"; /* {} */ message A {{}}", "{".repeat(100))),
        ("protobuf", format!("syntax = \"proto3\"; {}{}", "message A {".repeat(31), "}".repeat(31))),
    ];
    for (n, (format, schema)) in taken.into_iter().enumerate() {
        let path = format!("/topics/{topic}/subjects/{topic}-a.N{n}/versions");
        payments.post(&path, json!({"format": format, "schema": schema})).await.expect(201);
    }
    let wrong = json!({"schema": record(json!({"type": "int", "default": "x"}))});
    let at_registry = http().post(format!("{}/subjects/{topic}-value/versions", stack::registry())).json(&wrong);
    assert_eq!(Reply::of(at_registry).await.status, 422);
    let preview = format!("/topics/{topic}/subjects/{topic}-value/versions-preview");
    payments.post(&preview, wrong).await.expect_problem(422, "not valid Avro");
    for (depth, status) in [(127, 200), (128, 422)] {
        let nested = format!(
            r#"{{"$schema": "{DRAFT_7}", "not": {}{{}}{}"#,
            r#"{"not": "#.repeat(depth - 2),
            "}".repeat(depth - 1)
        );
        payments.post(&preview, json!({"format": "json", "schema": nested})).await.expect(status);
    }
    for (bytes, status) in [(256 << 10, 200), ((256 << 10) + 1, 422)] {
        payments.post(&preview, json!({"schema": format!("\"int\"{}", " ".repeat(bytes - 5))})).await.expect(status);
    }
    payments.delete(&format!("/topics/{topic}")).await.expect(204);
}

/// Each with its format, and the limit that it meets.
fn breakers() -> [(&'static str, String, &'static str); 3] {
    let option = "syntax = \"proto2\"; import \"google/protobuf/descriptor.proto\"; \
        message A { optional A a = 1; optional int32 b = 2; } \
        extend google.protobuf.FileOptions { optional A x = 5000; } option (x)";
    let fields: String = (1..7000).map(|n| format!("int32 a{n}={n};")).collect();
    [
        (
            "protobuf",
            format!("{option} = {{{}{}}};", "a<".repeat(30_000), ">".repeat(30_000)),
            "deeper than the parser's limit",
        ),
        ("protobuf", format!("{option}{}.b = 1;", ".a".repeat(30_000)), "deeper than the parser's limit"),
        ("protobuf", format!("syntax = \"proto3\"; message {} {{{fields}}}", "A".repeat(120_000)), "than the limit of"),
    ]
}

/// Every subschema's location repeats one long name.
fn slow() -> String {
    let many = Value::Object((0..9000).map(|n| (n.to_string(), json!({}))).collect());
    json!({"properties": {"x".repeat(120_000): {"properties": many}}}).to_string()
}

#[tokio::test]
async fn a_schema_that_breaks_its_parser_is_refused_by_every_route() {
    let binary = capped();
    let portal = builder().binary(&binary).start().await;
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let (topic, cli) = (payments.topic("orders").await, Cli::offline().binary(&binary));
    let reader = portal.with_token(&portal.new_token(&["--team", "payments", "--read-only"])).on("test-int");
    let form = alice.get(&format!("/topics/test-int/{topic}/register-schema")).await;
    let versions = format!("/topics/{topic}/subjects/{topic}-value/versions");
    let attempts = async {
        for (format, schema, words) in breakers() {
            let version = json!({"format": format, "schema": schema});
            payments.post(&versions, version.clone()).await.expect_problem(422, words);
            alice.submit(&form, "Check it", &[("format", format), ("schema", &schema)]).await.expect(422, words);
            let schemas = json!({format!("{topic}-key"): {"version": version}, format!("{topic}-value"): {"version": {"schema": "\"int\""}}});
            let plan = reader.post("/plan", json!({"declaration": {"topics": {&topic: {"schemas": schemas}}}})).await;
            assert!(plan.text.contains(words) && plan.text.contains("another one met a limit"), "{:.2000}", plan.text);

            cli.write("s", &schema);
            cli.write("a.yaml", &format!("topics: {{t: {{schemas: {{value: {{file: s, format: {format}}}}}}}}}"));
            let julie = format!("{{name: t, schemas: {{value.schema.file: s, value.format: {format}}}}}");
            cli.write("d.yaml", &format!("context: c\nprojects: [{{name: p, topics: [{julie}]}}]"));
            cli.write("none", "");
            for command in
                ["validate -f a.yaml", "convert -f d.yaml", "julie --validate --topology d.yaml --clientConfig none"]
            {
                cli.run(command).await.fails_with(words);
            }
        }
    };
    while_healthy(&portal, attempts).await;
    payments.post(&format!("{versions}-preview"), json!({"schema": "\"int\""})).await.expect(200);
}

/// The ids of the parsers that the portal with this config runs.
fn parsers(portal: &Portal) -> Vec<String> {
    let folder = portal.config_path().parent().unwrap().canonicalize().unwrap();
    let is_parser = |process: &std::fs::DirEntry| {
        process.path().join("cwd").read_link().is_ok_and(|own| own == folder)
            && std::fs::read_to_string(process.path().join("cmdline"))
                .is_ok_and(|line| line.contains(topicdesk::sandbox::COMMAND))
    };
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    all.filter(is_parser).map(|process| process.file_name().to_string_lossy().into()).collect()
}

#[tokio::test]
async fn a_parser_that_runs_on_ends_with_its_request_and_holds_up_neither_others_nor_a_shutdown() {
    let mut portal = builder().start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let preview = format!("/topics/{topic}/subjects/{topic}-value/versions-preview");
    let send = || {
        let (payments, preview) = (payments.clone(), preview.clone());
        let request =
            payments.request(reqwest::Method::POST, &preview).json(&json!({"format": "json", "schema": slow()}));
        tokio::spawn(request.send())
    };

    let answer = while_healthy(&portal, send()).await.unwrap().unwrap();
    assert_eq!(answer.status(), 422);
    assert!(answer.text().await.unwrap().contains("than the limit of"));

    // A stopped parser uses no processor time, so it holds its slot until it is killed.
    let held = send();
    let id = eventually_ok("a parser runs", async || parsers(&portal).pop().ok_or(())).await;
    assert!(std::process::Command::new("sh").args(["-c", &format!("kill -STOP {id}")]).status().unwrap().success());
    while_healthy(&portal, payments.post(&preview, json!({"schema": "\"int\""}))).await.expect(200);
    held.abort();
    eventually("the parser is gone", async || parsers(&portal).is_empty()).await;

    let _running = send();
    eventually("a parser runs", async || !parsers(&portal).is_empty()).await;
    assert!(portal.terminate().await.success());
    eventually("no parser is left", async || parsers(&portal).is_empty()).await;
}
