//! The operator's commands, and the shape of the API that programs depend on.

use serde_json::json;

use crate::support::{Portal, Reply};

fn doctor(portal: &Portal) -> (bool, String) {
    let output = portal.command().arg("doctor").output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn doctor_passes_the_stack_and_says_how_to_mend_a_cluster() {
    let (passed, said) = doctor(&Portal::builder().prepare().await);
    assert!(passed && said.contains("cluster prod-int: Connected to 3 brokers") && !said.contains("warn"), "{said}");

    let builder = Portal::builder();
    let weak = builder.name("weak");
    let sign_in = |user: &str, password: &str| {
        format!(
            "protocol = 'SASL_PLAINTEXT'\nmechanism = 'SCRAM-SHA-512'\nusername = '{user}'\npassword = '{password}'"
        )
    };
    let kafka = crate::support::Cluster::named("test-int");
    let password = secrecy::SecretString::from("weak-secret");
    kafka.kafka.set_password(&weak, &password).await.unwrap();
    let portal = builder
        .connection("test-int", &sign_in(&weak, "weak-secret"))
        .connection("prod-int", &sign_in("topicdesk", "wrong-secret"))
        .prepare()
        .await;
    let (passed, said) = doctor(&portal);
    assert!(!passed && !said.contains("-secret"), "{said}");
    assert!(said.contains(&format!("--allow-principal 'User:{weak}' --operation Alter --cluster")), "{said}");
    assert!(
        said.lines()
            .any(|line| line.starts_with("FAIL  cluster prod-int") && line.to_lowercase().contains("authentication")),
        "{said}"
    );
}

#[tokio::test]
async fn bad_input_is_a_problem_document_that_names_the_field() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let api = portal.as_team("payments").on("test-int");
    let raw = async |body: String| Reply::of(api.request(reqwest::Method::POST, "/topics").body(body)).await;
    for (body, field) in [
        (json!({"name": "a", "partitions": "many"}), "partitions"),
        (json!({"name": "a", "partitons": 3}), "partitons"),
        (json!({"name": "a", "configs": {"retention.ms": []}}), "configs.retention.ms"),
        (json!({"name": "a", "configs": {"retension.ms": "1"}}), "configs.retension.ms"),
        (json!({"name": "a\u{0}"}), "name"),
        (json!({"name": "a", "description": "\u{0}"}), "description"),
        (json!({}), "name"),
        (json!(["a"]), "body"),
    ] {
        assert_eq!(raw(body.to_string()).await.expect_problem(422, field)["errors"][0]["field"], field, "{body}");
    }
    raw("{\"name\": ".into()).await.expect_problem(422, "line 1");
    raw(json!({"description": "x".repeat(1 << 20)}).to_string()).await.expect_problem(413, "1 MiB");
    api.get("/topics?limit=0").await.expect_problem(422, "limit");
    api.get("/topics?q=%00").await.expect_problem(422, "NUL");
    api.get("/topics/%00").await.expect_problem(404, "no topic");
    api.delete("/topics/a/grants/no-id").await.expect_problem(404, "path");
    api.get("/nothing").await.expect_problem(404, "no such route");
    api.put("/topics", json!({})).await.expect_problem(405, "method");

    let ordinary = format!(
        "\u{feff}{{\r\n\"name\": \"{}\", \"partitions\": \"2\", \"configs\": {{\"retention.ms\": 60000}}\r\n}}\r\n",
        portal.name("a_b")
    );
    let made = raw(ordinary).await.expect(201);
    assert_eq!(
        (&made["topics"][1]["partitions"], &made["topics"][1]["configs"]),
        (&json!(2), &json!({"retention.ms": "60000"}))
    );
    let found = async |q: &str| {
        api.get(&format!("/topics?q={}", portal.name(q))).await.expect(200)["topics"].as_array().unwrap().len()
    };
    assert_eq!([found("A_B").await, found("a%25").await, found("___").await], [2, 0, 0]);
}

#[tokio::test]
async fn it_answers_probes_and_stops_cleanly() {
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let visitor = portal.visitor();
    visitor.get("/healthz").await.expect(200, "ok");
    let ready = visitor.get("/readyz").await.expect(200, "ready");
    assert!(ready.headers.contains_key("x-request-id"));
    portal.as_admin().post("/clusters/test-int/scan", json!({})).await.expect(204);
    visitor.get("/metrics").await.expect(200, r#"topicdesk_cluster_up{cluster="test-int"} 1"#);
    assert!(portal.terminate().await.success());
    assert!(portal.log().contains("shutting down") && !portal.log().contains("before all work"), "{}", portal.log());
}

/// Of two types with one name, the document would describe only one.
#[test]
fn no_two_schemas_share_a_name() {
    let root = env!("CARGO_MANIFEST_DIR");
    let files = std::process::Command::new("grep")
        .args(["-rlw", "--include=*.rs", "ToSchema", "src", "crates"])
        .current_dir(root)
        .output()
        .unwrap();
    let item =
        regex::Regex::new(r"derive\([^)]*ToSchema[^)]*\)\]((?:\s*(?:#\[|///).*)*)\s*(?:pub\S* )?(?:struct|enum) (\w+)")
            .unwrap();
    let mut seen = std::collections::BTreeMap::new();
    for file in String::from_utf8(files.stdout).unwrap().lines() {
        for found in item.captures_iter(&std::fs::read_to_string(format!("{root}/{file}")).unwrap()) {
            let alias = found[1].split("(as = ").nth(1).and_then(|rest| rest.split(')').next());
            assert_eq!(
                seen.insert(alias.unwrap_or(&found[2]).to_string(), file.to_string()),
                None,
                "{} in {file}",
                &found[2]
            );
        }
    }
    assert!(seen.len() > 100);
}

/// Adding to this is free. Changing or removing a line breaks someone's program.
#[test]
fn the_api_keeps_its_shape() {
    let document = serde_json::to_value(topicdesk::http::api::document()).unwrap();
    let schemas = document["components"]["schemas"].as_object().unwrap();
    let text = document.to_string();
    for reference in text.split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas.contains_key(name), "the document refers to {name}, and doesn't describe it");
    }
    let paths = document["paths"].as_object().unwrap().iter();
    let operations: Vec<_> = paths
        .flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |(method, op)| (path, method, op)))
        .collect();
    let ids: std::collections::BTreeSet<_> =
        operations.iter().map(|(.., op)| op["operationId"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), operations.len(), "two operations share an id");
    let routes = operations.iter().map(|(path, method, op)| {
        format!("{method} {path} -> {}", op["responses"].as_object().unwrap().keys().next().unwrap())
    });
    let fields = schemas.iter().map(|(name, schema)| {
        let parts = ["allOf", "oneOf"].iter().flat_map(|key| schema[key].as_array()).flatten().chain([schema]);
        let parts = parts.map(|part| part["$ref"].as_str().and_then(|at| document.pointer(&at[1..])).unwrap_or(part));
        let names: std::collections::BTreeSet<_> =
            parts.flat_map(|part| part["properties"].as_object()).flat_map(|fields| fields.keys().cloned()).collect();
        let words = schema["enum"].as_array().into_iter().flatten().map(|word| word.to_string());
        format!("{name}: {}", names.into_iter().chain(words).collect::<Vec<_>>().join(" "))
    });
    insta::assert_snapshot!(routes.chain(fields).collect::<Vec<_>>().join("\n"));
}
