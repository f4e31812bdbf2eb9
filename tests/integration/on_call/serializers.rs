//! Confluent's own serializers write what the portal reads, and read what it sends.

use std::process::Stdio;

use axum::Json;
use axum::http::{StatusCode, Uri};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::{Desk, browse, values};
use crate::support::records::record;
use crate::support::{Cluster, Portal, json, stack, text};

async fn python(prefix: &str, mode: &str, input: &str) -> String {
    let mut command = tokio::process::Command::new(stack::file("python").join("bin/python"));
    command.arg(stack::root().join("tests/python/serializers.py")).args([&stack::registry(), prefix, mode]);
    let mut child = command
        .env("NO_PROXY", "*")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn avro_protobuf_and_json_schema_go_both_ways() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, |kind: &str| desk.portal.name(&format!("{kind}-dev")));
    for kind in ["avro", "bytes", "json", "protobuf"] {
        team.topic(kind).await;
    }
    for (kind, bytes) in python(&desk.portal.id, "write", "").await.lines().filter_map(|line| line.split_once(' ')) {
        desk.client.write(&topic(kind), &[record(hex::decode(bytes).unwrap())]).await;
    }
    let avro = concat!(
        r#"{"id":73314510714175489,"total":{"amount":-12345678901234567890.05},"day":"2026-02-03","#,
        r#""at":"2026-02-03T04:05:06.000007Z","ref":"00000000-0000-0000-0000-000000000001","ratio":"NaN","note":"ü","odd":5}"#
    );
    let protobuf = [
        r#"{"id":73314510714175489,"at":"1970-01-01T00:00:01Z","kind":"RUSH"}"#,
        r#"{"name":"pen","count":18446744073709551615}"#,
    ];
    let samples = [
        ("avro", &[avro][..]),
        ("json", &[r#"{"id": 73314510714175489}"#]),
        ("protobuf", &protobuf),
        ("bytes", &[r#""cGxhaW4=""#]),
    ];
    let mut sent = String::new();
    for (kind, expected) in samples {
        let all = browse(team, &topic(kind), &[("from", "oldest")]).await;
        assert_eq!(
            Vec::from_iter(values(&all).iter().map(|text| text.replace(": ", ":"))),
            Vec::from_iter(expected.iter().map(|text| text.replace(": ", ":"))),
            "{all:?}"
        );
        assert_eq!(text(&all[0]["value"]["format"]), kind.replace("bytes", "avro"));
        // What is shown can be sent again.
        let path = format!("/topics/{}/messages", topic(kind));
        team.post(&path, json!({"value": all[0]["value"]["text"]})).await.expect(201);
        let last = desk.client.records(&topic(kind)).await.pop().unwrap();
        sent += &format!("{kind} {}\n", hex::encode(last.value.unwrap()));
        if kind != "bytes" {
            let filters = ["value.id == 73314510714175489", "value.id == 73314510714175488"];
            for (filter, found) in filters.into_iter().zip([2, 0]) {
                assert_eq!(browse(team, &topic(kind), &[("filter", filter)]).await.len(), found, "{kind}: {filter}");
            }
            let problem =
                team.post(&path, json!({"value": r#"{"id": "many"}"#})).await.expect_problem(422, "doesn't fit");
            assert_eq!(problem["errors"][0]["field"], "value");
        }
    }
    let read = [
        concat!(
            r#"{"id": 73314510714175489, "total": {"amount": "-12345678901234567890.05"}, "day": "2026-02-03", "#,
            r#""at": "2026-02-03 04:05:06.000007+00:00", "ref": "00000000-0000-0000-0000-000000000001", "ratio": NaN, "note": "ü", "odd": 5}"#
        ),
        r#"{"id": 73314510714175489}"#,
        "id: 73314510714175489 at { seconds: 1 } kind: RUSH",
        r#""b'plain'""#,
    ];
    assert_eq!(Vec::from_iter(python(&desk.portal.id, "read", &sent).await.lines()), read);
}

/// Confluent's registry can't run here, and the stack's knows neither GUIDs nor references. This one answers as
/// Confluent's API reference says.
#[tokio::test]
async fn guids_and_references_are_followed() {
    let answer = async |uri: Uri| {
        let reference = |name: &str, subject: &str| json!([{"name": name, "subject": subject, "version": 2}]);
        let avro = |name: &str, of: &str| {
            json!({"type": "record", "name": name, "fields": [{"name": "in", "type": of}]}).to_string()
        };
        let proto = |body: &str| format!("syntax = \"proto3\"; {body}");
        Ok(Json(match uri.path() {
            "/schemas/guids/07070707-0707-0707-0707-070707070707" => {
                json!({"schema": avro("A", "B"), "references": reference("B", "b")})
            }
            "/subjects/b/versions/2" => json!({"schema": avro("B", "C"), "references": reference("C", "c")}),
            "/subjects/c/versions/2" => json!({"schema": avro("C", "int")}),
            "/schemas/ids/9" => json!({
                "schemaType": "PROTOBUF",
                "schema": proto(r#"import "day.proto"; import "confluent/meta.proto"; message M { Day day = 1; }"#),
                "references": reference("day.proto", "day"),
            }),
            "/subjects/day/versions/2" => {
                json!({"schema": proto(r#"import "google/type/date.proto"; message Day { google.type.Date on = 1; }"#)})
            }
            _ => {
                return Err((StatusCode::NOT_FOUND, Json(json!({"error_code": 40403, "message": "Schema not found"}))));
            }
        }))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let registry = format!("schema_registry.url = \"http://{}\"", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &registry).start().await;
    let (team, guid) = (portal.team("payments", "test-int"), [&[1][..], &[7; 16]].concat());
    let topic = team.topic("linked").await;
    let records = [
        record([&guid[..], &[6]].concat()),
        record([6]).header("__value_schema_id", &guid),
        record([0, 0, 0, 0, 9, 0, 10, 4, 10, 2, 16, 5]),
    ];
    Cluster::named("test-int").super_client().write(&topic, &records).await;
    let (all, nested) = (browse(&team, &topic, &[("from", "oldest")]).await, r#"{"in":{"in":{"in":3}}}"#);
    assert_eq!(values(&all), [nested, nested, r#"{"day":{"on":{"year":0,"month":5,"day":0}}}"#], "{all:?}");
}
