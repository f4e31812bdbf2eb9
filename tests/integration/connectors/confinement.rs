//! What a connector can reach, and what never reaches Connect.

use super::{ROUTER, STRINGS, Scene, await_printed, log, on_connect, printed, with, words};
use crate::support::process::Process;
use crate::support::{Portal, Value, api, eventually, free_port, json, stack, text};

fn routed(config: Value, regex: &str, replacement: &str) -> Value {
    let router = json!({"transforms": "r", "transforms.r.type": ROUTER, "transforms.r.regex": regex, "transforms.r.replacement": replacement});
    with(config, router)
}

#[tokio::test]
async fn a_source_that_is_routed_to_another_teams_topic_moves_nothing() {
    let s = Scene::start().await;
    let (own, theirs) = (s.payments.topic("own").await, s.logistics.topic("theirs").await);

    // Where the route can be worked out, it takes the other team's consent.
    let request = s.ask("plain", routed(words(&own, "a"), ".*", &theirs)).await.expect(202);
    assert!(request["plan"].to_string().contains(&format!("allow Write on topic {theirs}")), "{request}");
    assert_eq!(on_connect(&s.portal.name("plain")).await, None);

    // Only Java reads a lookahead, so here the broker is all that stands in the way.
    let (_, path) = s.create("sly", routed(words(&own, "b"), "(?=t)(.*)-own-dev", "$1-theirs-dev")).await;
    let failed = s.until(&path, "failed").await;
    assert!(text(&failed["cause"]).contains(&format!("Not authorized to access topics: [{theirs}]")), "{failed}");
    assert_eq!(s.messages(&theirs).await, [""; 0]);

    // The same connector is let in where its team is.
    s.payments.put(&path, json!({"config": words(&own, "b")})).await.expect(200);
    s.await_messages(&own, &["b"]).await;
}

#[tokio::test]
async fn a_sinks_pattern_reads_only_its_teams_topics_and_another_teams_topic_is_a_request() {
    let s = Scene::start().await;
    let (space, theirs) = (s.namespace("pay-").await, s.logistics.topic("theirs").await);
    let own = s.payments.topic("pay-x").await;
    s.broker.super_client().produce(&theirs, &["private"]).await;
    s.broker.super_client().produce(&own, &["ours", "poison", "after"]).await;
    let by_pattern = |pattern: &str| with(log(""), json!({"topics": null, "topics.regex": pattern}));
    s.ask("all", by_pattern(".*")).await.expect_problem(422, "config.topics.regex");
    let wide = s.ask("wide", by_pattern(&s.portal.name(".*"))).await;
    assert!(matches!(wide.status, 409 | 422), "{}", wide.text);

    let dead = format!("{space}dead");
    let letters = json!({"errors.tolerance": "all", "errors.deadletterqueue.topic.name": format!("{dead}.dlq")});
    let (name, path) = s.create("sink", with(by_pattern(&format!("{space}x.*|{theirs}")), letters)).await;
    await_printed(&name, "after").await;
    s.await_messages(&format!("{dead}.dlq"), &["poison"]).await;
    assert_eq!(printed(&name), ["ours", "after"]);
    let acls = s.broker.acls_with(&format!("connect-{name}")).await;
    assert!(
        acls.iter().all(|acl| acl.rule.name.starts_with(&space) || acl.rule.name == format!("connect-{name}")),
        "{acls:?}"
    );

    let request = s.payments.put(&path, json!({"config": log(&theirs), "reason": "To bill."})).await.expect(202);
    assert_eq!(on_connect(&name).await.unwrap()["topics"], Value::Null);
    s.approve("bob", &request).await;
    await_printed(&name, "private").await;
    let (user, rest) = (format!("User:connect-{name}"), format!("connect-{name}"));
    let expected = [format!("{user}: allow Read on topic {theirs}"), format!("{user}: allow Read on group {rest}")];
    s.broker.await_acls(&rest, &expected).await;
}

#[tokio::test]
async fn a_config_that_reaches_past_its_team_is_refused_before_connect_hears_of_it() {
    let vault = tempfile::TempDir::new().unwrap();
    let folder = vault.path().display();
    for team in ["payments", "logistics"] {
        std::fs::create_dir(vault.path().join(team)).unwrap();
        std::fs::write(vault.path().join(team).join("db"), format!("word={team}-only")).unwrap();
    }
    let s = Scene::with(&format!("secret_paths = [\"file:{folder}/{{team}}/\"]"), |portal| portal).await;
    let (topic, alice) = (s.payments.topic("own").await, s.portal.sign_in("alice").await);
    let (_, path) = s.create("fine", words(&topic, &format!("${{file:{folder}/payments/db:word}}"))).await;
    s.await_messages(&topic, &["payments-only"]).await;
    let form = alice.get("/connectors/new?cluster=test-int").await;
    let before = s.gate.heard();
    assert!(before.contains("/validate"));

    let jaas = "com.sun.security.auth.module.JndiLoginModule required;";
    for (key, value) in [
        ("words", &*format!("${{file:{folder}/logistics/db:word}}")),
        ("words", &format!("a,${{file:{folder}/payments/../logistics/db:word}}")),
        ("words", "${env:HOME}"),
        ("producer.override.sasl.jaas.config", jaas),
        ("admin.override.sasl.login.callback.handler.class", "a.B"),
        ("consumer.override.sasl.oauthbearer.token.endpoint.url", "file:///etc/passwd"),
        ("producer.override.bootstrap.servers", "127.0.0.1:9"),
        ("producer.override.interceptor.classes", "a.B"),
        ("config.providers", "env"),
        ("signal.kafka.topic", "signals"),
        ("connection.url", "https://elsewhere.example.com/"),
        ("value.converter", "a.Converter"),
        ("connector.class", "Words"),
        ("connector.class", "org.apache.kafka.connect.file.FileStreamSourceConnector"),
    ] {
        let (config, field) = (with(words(&topic, "a"), json!({key: value})), format!("config.{key}"));
        let new = json!({"name": s.portal.name("bad"), "config": config});
        let run = json!({"declaration": {"connectors": {s.portal.name("bad"): {"config": config}}}});
        s.payments.post("/connectors-preview", new.clone()).await.expect_problem(422, &field);
        s.payments.post("/connectors", new.clone()).await.expect_problem(422, &field);
        s.admin.post("/connectors", with(new.clone(), json!({"team": "payments"}))).await.expect_problem(422, &field);
        s.payments.put(&path, json!({"config": config})).await.expect_problem(422, &field);
        let applied = s.payments.post("/apply", run).await;
        assert!(
            (applied.status == 422 || applied.json["items"][0]["status"] == "failed") && applied.text.contains(&field),
            "{key}: {}",
            applied.text
        );
        assert_eq!(alice.submit(&form, "See the plan", &[("more", &new.to_string())]).await.status, 422, "{key}");
    }
    assert_eq!(s.gate.heard(), before);
}

#[tokio::test]
async fn by_default_no_class_is_allowed() {
    let connect = format!("[[connect]]\nname = \"main\"\nurl = {:?}", stack::connect());
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &connect).start().await;
    let body = json!({"name": portal.name("c"), "config": words(&portal.name("t"), "a")});
    portal
        .team("payments", "test-int")
        .post("/connectors", body)
        .await
        .expect_problem(422, "allowed no connector class");
}

#[tokio::test]
async fn a_sources_topics_are_its_teams_and_meet_the_policy_and_the_limits() {
    let s = Scene::with("", |portal| {
        portal.cluster_toml("test-int", "policy.partitions = { max = 4 }\nlimits.connectors = 2")
    })
    .await;
    let (space, theirs) = (s.namespace("pay-").await, s.logistics.user("reader").await.name);
    let spread = |count: u32| {
        let topics = json!({"topic.creation.default.partitions": count});
        with(routed(words(&format!("{space}seed"), "a"), "(?=t).*-(seed)", &format!("{space}made-$1")), topics)
    };
    let named = with(words(&format!("{space}named"), "a"), json!({"topic.creation.default.partitions": 9}));
    s.ask("wide", named).await.expect_problem(422, "4");
    s.ask("wide", spread(9)).await.expect_problem(422, "4");
    let own = s.payments.topic("own").await;
    let in_their_group = with(log(&own), json!({"consumer.override.group.id": theirs}));
    s.ask("thief", in_their_group).await.expect_problem(409, "logistics");

    s.create("maker", spread(2)).await;
    let made = format!("{space}made-seed");
    assert_eq!(s.broker.await_topic(&made).await.partitions, 2);
    s.payments.get_until(&format!("/topics/{made}"), |topic| topic["team"] == "payments").await;
    let (second, _) = s.create("second", log(&own)).await;
    let twin = with(log(&own), json!({"consumer.override.group.id": format!("connect-{second}")}));
    s.ask("twin", twin).await.expect_problem(422, "has this group");
    s.ask("third", log(&own)).await.expect_problem(422, "2 connectors");
}

#[tokio::test]
async fn an_exactly_once_source_gets_its_own_ids_and_offsets_topic() {
    let (dir, port) = (tempfile::TempDir::new().unwrap(), free_port());
    let url = format!("http://127.0.0.1:{port}");
    let builder = Portal::builder().clusters(&["test-int"]);
    let group = builder.name("workers");
    let portal = builder.connect(&format!("url = {url:?}\nexactly_once_group = {group:?}")).start().await;
    let mut run = std::process::Command::new(stack::root().join("dev/connect/run-worker"));
    run.args([stack::file(""), stack::file("test-int.properties")]).args([
        &group,
        &port.to_string(),
        "exactly.once.source.support=enabled",
    ]);
    let _worker = Process::spawn(&mut run, &dir.path().join("worker.log"));
    let health =
        async || api::http().get(format!("{url}/health")).send().await.is_ok_and(|answer| answer.status() == 200);
    eventually("the worker is up", health).await;

    let (team, broker) = (portal.team("payments", "test-int"), crate::support::Cluster::named("test-int"));
    let (topic, name) = (team.topic("own").await, portal.name("once"));
    team.get_until("/connect", |all| all["connect"][0]["error"].is_null()).await;
    let config = with(words(&topic, "a,b"), json!({"key.converter": STRINGS}));
    assert!(team.post("/connectors", json!({"name": name, "config": config})).await.status < 300);
    let reader = broker.super_client();
    eventually("both are committed", async || reader.consume(&topic, &portal.name("peek")).await == ["a", "b"]).await;
    let acls = broker.acls_with(&format!("{group}-{name}")).await;
    assert!(
        !acls.is_empty() && acls.iter().all(|acl| acl.to_string().ends_with(&format!(" {group}-{name}-0"))),
        "{acls:?}"
    );
    assert_eq!(team.get(&format!("/topics/connect-{name}-offsets")).await.expect(200)["team"], "payments");
}

#[tokio::test]
async fn a_dead_letter_topic_that_exists_is_masked_as_what_the_sink_reads() {
    let s = Scene::start().await;
    let (topic, dead) =
        (s.payments.topic_with("cards", json!({"classification": "personal"})).await, s.payments.topic("dead").await);
    let mask =
        async |paths: &[&str]| s.payments.patch(&format!("/topics/{topic}"), json!({"masks": paths})).await.expect(200);
    mask(&["card"]).await;
    let letters =
        json!({"errors.tolerance": "all", "errors.deadletterqueue.topic.name": dead, "value.converter": null});
    s.create("sink", with(log(&topic), letters)).await;
    let guarded = s.payments.get(&format!("/topics/{dead}")).await.expect(200);
    assert_eq!((&guarded["masks"], &guarded["classification"]), (&json!(["card"]), &json!("personal")));

    // The worker's converter wants a schema, so this is a dead letter. A later mask holds for it too.
    mask(&["card", "iban"]).await;
    s.broker.super_client().produce(&topic, &[r#"{"card": "4111-2222", "iban": "DE89-3704", "shop": "north"}"#]).await;
    let read = s
        .payments
        .get_until(&format!("/topics/{dead}/messages"), |page| page["messages"][0].is_object())
        .await
        .to_string();
    assert!(read.contains("north") && !read.contains("4111-2222") && !read.contains("DE89-3704"), "{read}");
}
