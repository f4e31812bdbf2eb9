//! No route shows a masked value, or reveals it by what matches.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Desk, assert_nowhere, browse, query};
use crate::one_road::{approve, list};
use crate::support::records::{Record, record};
use crate::support::{Cli, Cluster, Portal, Value, free_port, json, text};

const SECRET: &str = "ada@example.com";

fn samples(schema_id: i32) -> Vec<Record> {
    let value = json!({"id": 1, "customer": {"email": SECRET, "city": "Turin"}});
    let avro = [&[0], &schema_id.to_be_bytes()[..], &[2 * SECRET.len() as u8], SECRET.as_bytes()].concat();
    vec![
        record(value.to_string()).key(SECRET).header("reply-to", SECRET).header("trace", "t1"),
        record(json!({"all": [value], "note": format!("mail {SECRET} now")}).to_string())
            .key(json!({"email": SECRET}).to_string()),
        record(json!({"payload": value.to_string()}).to_string()),
        record(r#"{"Customer":{"e\u006dail":"ada\u0040example.com"}}"#),
        record(&value.to_string()[..38]).key(SECRET),
        record(format!("email={SECRET}")).header("note", SECRET),
        Record::default().key(SECRET),
        record("{}").header("X-Email", SECRET).header("kafka_dlt-exception-message", format!("bad: {SECRET}")),
        record(json!({"customer_email": SECRET}).to_string()),
        record(&avro),
        record([&[0, 0x7f], &avro[2..]].concat()),
    ]
}

#[track_caller]
fn assert_masked(what: &str, shown: &str) {
    // In base64 it has three spellings, by where it begins.
    let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&SECRET.as_bytes()[skip..skip + 9]));
    for spelling in encoded.chain(["ada@".into(), "ada\\".into(), "ada%40".into()]) {
        assert!(!shown.contains(&spelling), "{what} shows {spelling}: {shown}");
    }
}

#[tokio::test]
async fn no_route_shows_a_masked_value_or_reveals_it_by_what_matches() {
    let desk = Desk::on("test-int", "").await;
    let (portal, team) = (&desk.portal, &desk.team);
    let (topic, dead, app) = (team.topic("people").await, team.topic("people-dlq").await, team.user("app").await);
    let customer = json!({"type": "record", "name": "C", "fields": [{"name": "email", "type": "string"}]});
    let schema = json!({"type": "record", "name": portal.id, "fields": [{"name": "customer", "type": customer}]});
    let path = format!("/topics/{topic}");
    team.post(&format!("{path}/subjects/{topic}-value/versions"), json!({"schema": schema.to_string()}))
        .await
        .expect(201);
    let id = team.get(&format!("{path}/subjects/{topic}-value/versions/1")).await.expect(200)["id"].as_i64().unwrap();
    let records = samples(id as i32);
    desk.client.write(&topic, &records).await;
    assert_eq!(browse(team, &topic, &[("contains", "ada@")]).await.len(), records.len(), "each sample holds it");
    team.patch(&path, json!({"masks": ["customer.email"]})).await.expect(200);

    // A parked copy is masked as its original is.
    team.grant(&topic, &app, "consumer").await;
    let (alice, group) = (portal.sign_in("alice").await, &app.name);
    let blocked =
        alice.get(&format!("/groups/test-int/{group}/blocked?topic={topic}&partition=0")).await.expect(200, "Turin");
    assert_masked("the blocked page", &blocked.html);
    alice.submit(&blocked, "Park and skip", &[]).await.expect(200, "is parked");

    for (topic, count) in [(&topic, records.len()), (&dead, 1)] {
        let mut ways = vec!["messages".to_string(), "dead-letters".into(), "messages?follow=true&from=oldest".into()];
        ways.extend(
            (0..count)
                .flat_map(|n| ["", "/download", "/download?part=key"].map(|part| format!("messages/0/{n}{part}"))),
        );
        for way in ways {
            let reply = portal.admin("test-int").get(&format!("/topics/{topic}/{way}")).await;
            assert!(reply.status == 200 || way.contains("download") && reply.status < 500, "{reply:?}");
            assert_masked(&way, &reply.text);
            let page = format!("/topics/test-int/{topic}/{}", way.replace("dead-letters", "messages/dead-letters"));
            assert_masked(&page, &alice.get(&page).await.html);
        }
        assert_masked(
            "the command",
            &Cli::through(portal, "payments", "test-int").run(&format!("messages {topic}")).await.exits(0),
        );
    }

    // A right guess and a wrong one get the same answer, counts and errors included.
    let guesses = [
        ("contains", "GUESS"),
        ("key", "GUESS@example.com"),
        ("key", r#"{"email":"GUESS@example.com"}"#),
        ("filter", "value.customer.email.startsWith('GUESS')"),
        ("filter", "value.all.exists(one, one.customer.email.contains('GUESS'))"),
        ("filter", "value.note.contains('GUESS') || value.payload.contains('GUESS')"),
        ("filter", "key.matches('^GUESS')"),
        ("filter", "headers.exists(name, headers[name].contains('GUESS'))"),
        ("filter", "value.customer.email.startsWith('GUESS') ? 1 : false"),
        ("filter", "int(value.customer.email + 'GUESS') > 0"),
    ];
    for (field, guess) in guesses {
        let mut answers = Vec::new();
        for name in ["ada", "eve"] {
            answers.push(
                team.get(&format!("{path}/messages?{}", query(&[(field, &guess.replace("GUESS", name))])))
                    .await
                    .expect(200),
            );
        }
        assert!(answers[0] == answers[1] && list(&answers[0]["messages"]).is_empty(), "{guess}: {answers:?}");
    }
    assert_eq!(
        browse(team, &topic, &[("filter", "value.customer.city == 'Turin'")]).await.len(),
        1,
        "the rest is found"
    );
    assert_nowhere(portal, &[SECRET]).await;

    team.post(&format!("{path}/promote"), json!({"cluster": "test-int", "environment": "staging"})).await.expect(200);
    let promoted = team.get(&format!("/topics/{}", portal.name("people-staging"))).await.expect(200);
    assert_eq!(promoted["masks"], json!(["customer.email"]));
}

#[tokio::test]
async fn a_path_that_the_schema_lacks_is_marked() {
    let desk = Desk::on("test-int", "").await;
    let (topic, alice) = (desk.team.topic("people").await, desk.portal.sign_in("alice").await);
    let schema = json!({"type": "record", "name": "Person", "fields": [{"name": "email", "type": "string"}]});
    let version = json!({"schema": schema.to_string()});
    desk.team.post(&format!("/topics/{topic}/subjects/{topic}-value/versions"), version).await.expect(201);
    let mut page = alice.get(&format!("/topics/test-int/{topic}/messages/access")).await;
    for (path, marked) in [("email", 0), ("emial", 1)] {
        page = alice.submit(&page, "Mask it", &[("masks", path)]).await.expect(200, path);
        assert_eq!(page.html.matches("check the spelling").count(), marked);
    }
}

#[tokio::test]
async fn with_the_registry_down_a_masked_topic_shows_no_bytes() {
    let registry = format!("schema_registry.url = \"http://127.0.0.1:{}\"", free_port());
    let mut portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (team, client) = (portal.team("payments", "test-int"), Cluster::named("test-int").super_client());
    let topic = team.topic("people").await;
    client.write(&topic, &samples(1)[9..10]).await;
    portal.reconfigure(|config| {
        config["clusters"][0].as_table_mut().unwrap().extend(registry.parse::<toml::Table>().unwrap())
    });
    portal.restart().await;
    let bare = browse(&team, &topic, &[]).await.remove(0);
    assert!(bare["value"]["format"] == "binary" && text(&bare["value"]["note"]).contains("registry"), "{bare}");
    team.patch(&format!("/topics/{topic}"), json!({"masks": ["customer.email"]})).await.expect(200);
    let masked = browse(&team, &topic, &[]).await.remove(0);
    assert_eq!((&masked["value"]["hidden"], &masked["value"]["text"]), (&json!(true), &json!("")));
    team.get(&format!("/topics/{topic}/messages/0/0/download")).await.expect(403);
}

#[tokio::test]
async fn in_production_seeing_through_a_mask_and_removing_it_are_requests() {
    let desk = Desk::on("prod-ext", "").await;
    let (portal, team, topic) = (&desk.portal, &desk.team, desk.team.topic("people").await);
    desk.client.write(&topic, &samples(1)[..1]).await;
    let (path, carol) = (format!("/topics/{topic}"), portal.sign_in("carol").await);
    let masks = async || team.get(&path).await.expect(200)["masks"].take();
    let shows = async || Value::from(browse(team, &topic, &[]).await).to_string().contains(SECRET);
    team.patch(&path, json!({"masks": ["$.*"]})).await.expect_problem(422, "masks");
    team.patch(&path, json!({"masks": ["customer.email"]})).await.expect(200);

    let ask = async |unmasked| {
        team.post(&format!("{path}/passes"), json!({"reason": "Support.", "expires": "1 hour", "unmasked": unmasked}))
            .await
            .expect(202)
    };
    approve(&carol, &ask(false).await).await;
    let request = ask(true).await;
    assert!(!shows().await);
    approve(&carol, &request).await;
    assert!(shows().await);
    portal.sql("UPDATE passes SET until = now() WHERE unmasked").await;
    assert!(!shows().await);

    // Neither an admin, another edit nor a file takes it away.
    portal.admin("prod-ext").patch(&path, json!({"masks": []})).await.expect(202);
    team.patch(&path, json!({"description": "People."})).await.expect(200);
    let cli = Cli::through(portal, "payments", "prod-ext");
    cli.write("topics.yaml", &cli.run("export").await.exits(0).replace("People.", "Persons."));
    cli.run("apply --yes -f topics.yaml").await.exits(0);
    let request = team.patch(&path, json!({"masks": [], "reason": "It is public now."})).await.expect(202);
    assert_eq!(masks().await, json!(["customer.email"]));
    approve(&carol, &request).await;
    assert!(masks().await == json!([]) && shows().await);
}
