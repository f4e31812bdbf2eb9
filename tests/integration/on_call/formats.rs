//! What a message may hold, and how it is shown.

use engine::Step;
use model::message::Body;

use super::{Desk, browse, values};
use crate::support::api::http;
use crate::support::records::{Record, record};
use crate::support::{Value, json, stack, text};

#[tokio::test]
async fn every_compression_codec_is_read() {
    let desk = Desk::on("test-int", "").await;
    let topic = desk.team.topic("packed").await;
    let codecs = ["gzip", "snappy", "lz4", "zstd"];
    for codec in codecs {
        // So the broker packs them, with Java's libraries.
        desk.broker.set_config(&topic, "compression.type", codec).await;
        desk.client.write(&topic, &[record(codec.repeat(200))]).await;
    }
    assert_eq!(values(&browse(&desk.team, &topic, &[("from", "oldest")]).await), codecs.map(|codec| codec.repeat(200)));
}

#[tokio::test]
async fn numbers_nulls_headers_and_bytes_are_shown_as_they_are() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, desk.team.topic("odd").await);
    let numbers = r#"{"z":73314510714175488,"a":0.10000000000000000000001,"z":1e400}"#;
    let mut headed =
        record("<b>bold</b>").header("b", "2").header("a", "1").header("b", [0xff, 0xfe]).header("empty", "");
    headed.headers.push(("null".into(), None));
    let records = [
        record(numbers),
        record("").key(""),
        Record::default(),
        headed,
        record([0xc3, 0x28]),
        record([0, 0x7f, 0, 0, 1, 2]),
    ];
    desk.client.write(&topic, &records).await;
    let body = Body { value: Some("x".into()), headers: vec![(vec![b'n', 0xff], Some("v".into()))], ..Body::default() };
    desk.broker.apply(&[Step::SendMessage { topic: topic.clone(), partition: Some(0), body }]).await;

    let all = browse(team, &topic, &[("from", "oldest")]).await;
    let (word, bytes) = (
        |text: &str| json!({"format": "text", "text": text}),
        |text: &str| json!({"format": "binary", "text": text, "note": "It is not text, and names no schema."}),
    );
    assert_eq!(all[0]["value"], json!({"format": "json", "text": numbers}));
    assert_eq!(
        [&all[1]["key"], &all[1]["value"], &all[2]["key"], &all[2]["value"]],
        [&word(""), &word(""), &Value::Null, &Value::Null]
    );
    let headers =
        [("b", word("2")), ("a", word("1")), ("b", bytes("//4=")), ("empty", word("")), ("null", Value::Null)];
    assert_eq!(all[3]["headers"], json!(headers.map(|(name, value)| json!({"name": name, "value": value}))));
    assert_eq!(all[4]["value"], bytes("wyg="));
    assert!(text(&all[5]["value"]["note"]).contains("2130706433"), "{}", all[5]);
    assert_eq!(all[6]["headers"][0]["name"], "n\u{fffd}");
    for (filter, found) in
        [("value.z == 73314510714175489", 0), ("value == null", 1), ("key == ''", 1), ("headers.a == '1'", 1)]
    {
        assert_eq!(browse(team, &topic, &[("filter", filter)]).await.len(), found, "{filter}");
    }

    let (alice, base) = (desk.portal.sign_in("alice").await, format!("/topics/test-int/{topic}/messages"));
    let page =
        alice.get(&base).await.expect(200, "73314510714175488").expect(200, "tombstone").expect(200, "<b>bold</b>");
    let page = alice.get(&page.link("Partition 0, offset 0")).await;
    page.expect(200, "0.10000000000000000000001").expect(200, "1e400");
    let [empty, null] = [alice.get(&format!("{base}/0/1")).await, alice.get(&format!("{base}/0/2")).await];
    empty.expect(200, "empty");
    null.expect(200, "null");
    let file =
        team.request(reqwest::Method::GET, &format!("/topics/{topic}/messages/0/4/download")).send().await.unwrap();
    assert!(file.headers()["content-disposition"].to_str().unwrap().starts_with("attachment"));
    assert_eq!(file.bytes().await.unwrap()[..], [0xc3, 0x28]);
}

#[tokio::test]
async fn a_huge_message_is_cut_on_the_page_and_downloads_whole() {
    let desk = Desk::on("test-int", "").await;
    let topic = desk.team.topic("huge").await;
    desk.broker.set_config(&topic, "max.message.bytes", "10000000").await;
    let value = format!(r#"{{"blob":"{}the end"}}"#, "0123456789".repeat(500_000));
    desk.client.write(&topic, &[record(&value), record("small"), record(&value)]).await;

    let (alice, base) = (desk.portal.sign_in("alice").await, format!("/topics/test-int/{topic}/messages"));
    for path in [base.clone(), format!("{base}/0/0"), format!("{base}?follow=yes&from=oldest")] {
        let page = alice.get(&path).await.expect(200, "0123456789");
        assert!(page.html.len() < 300_000 && !page.html.contains("the end"), "{path} has {} bytes", page.html.len());
    }
    assert!(alice.get(&format!("{base}/0/0/download?part=value")).await.html == value);
    let first = desk.team.get(&format!("/topics/{topic}/messages")).await.expect(200);
    assert_eq!(first["messages"].as_array().unwrap().len(), 1, "a page is bounded in bytes");
    assert!(values(&browse(&desk.team, &topic, &[]).await) == [&value, "small", &value]);
}

#[tokio::test]
async fn each_framing_finds_its_schema() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, desk.team.topic("framed").await);
    let schema = json!({"type": "record", "name": desk.portal.id, "fields": [{"name": "n", "type": "long"}]});
    team.post(&format!("/topics/{topic}/subjects/{topic}-value/versions"), json!({"schema": schema.to_string()}))
        .await
        .expect(201);
    let url =
        stack::registry().replace("ccompat/v6", &format!("registry/v2/groups/default/artifacts/{topic}-value/meta"));
    let meta: Value = http().get(url).send().await.unwrap().json().await.unwrap();
    let (id, global) =
        ((meta["contentId"].as_i64().unwrap() as i32).to_be_bytes(), meta["globalId"].as_i64().unwrap().to_be_bytes());
    let (prefix, data) = ([&[0], &id[..]].concat(), [42]);
    let records = [
        record([&prefix[..], &data].concat()),
        record(data).header("__value_schema_id", [0, 0x7f, 0, 0, 0]).header("__value_schema_id", &prefix),
        record(data).header("apicurio.value.globalId", global),
        record([&[0], &global[..], &data].concat()),
        record([&prefix[..], &[0x80]].concat()),
    ];
    desk.client.write(&topic, &records).await;
    let all = browse(team, &topic, &[("from", "oldest")]).await;
    assert_eq!(values(&all[..4]), [r#"{"n":21}"#; 4], "{all:?}");
    assert!(all[4]["value"]["format"] == "binary" && all[4]["value"]["note"].is_string(), "{}", all[4]);
    let found = team.get(&format!("/topics/{topic}/messages?filter=value.n==21")).await.expect(200);
    assert_eq!((found["messages"].as_array().unwrap().len(), &found["undecoded"]), (4, &json!(1)));
}
