//! Connectors in files: the native format and JulieOps', through a portal and directly.

use super::gate::Mood;
use super::{STRINGS, Scene, await_printed, on_connect, with, words};
use crate::support::{Cli, eventually, json, stack};

const FILE: &str = "topics:
  $-words: {partitions: 1}
connectors:
  $-feed:
    config: {connector.class: samples.Words, topic: $-words, words: 'a,b', value.converter: STRINGS}
  $-sink:
    config: {connector.class: samples.Log, topics: $-words, value.converter: STRINGS}
    secrets: {pin: SINK_PIN}
";

#[tokio::test]
async fn an_apply_that_is_killed_halfway_is_finished_by_the_next() {
    let (mut s, secret) = (Scene::start().await, "from-a-variable-99");
    let [bare, cli] = [(); 2].map(|()| Cli::through(&s.portal, "payments", "test-int"));
    let (cli, file, sink) = (cli.env("SINK_PIN", secret), FILE.replace("STRINGS", STRINGS), s.portal.name("sink"));
    bare.declare(
        &s.portal.id,
        &file.replace("secrets: {pin: SINK_PIN}", "").replace("samples.Log,", "samples.Log, pin: '1234',"),
    );
    bare.run("plan -f topics.yaml").await.fails_with("a file never holds");
    for one in [&bare, &cli] {
        one.declare(&s.portal.id, &file);
    }
    assert!(bare.run("plan -f topics.yaml").await.exits(0).contains("set SINK_PIN"));
    bare.run("apply -f topics.yaml").await.fails_with("set SINK_PIN");
    let plan = cli.run("plan -f topics.yaml --source repo -o saved.json").await.exits(0);
    assert!(
        plan.contains(&sink)
            && !plan.contains(secret)
            && !std::fs::read_to_string(cli.path("saved.json")).unwrap().contains(secret)
    );

    s.gate.set(Mood::LandsLast("POST /connectors ".into()));
    let running = cli.command("apply -p saved.json").stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("Connect has one of them", async || matches!(s.gate.mood(), Mood::Silent)).await;
    s.portal.kill();
    drop(running);
    s.gate.set(Mood::Fine);
    s.portal.restart().await;
    cli.run("apply -f topics.yaml --source repo").await.exits(0);
    await_printed(&sink, "b").await;
    assert_eq!(on_connect(&sink).await.unwrap()["pin"], secret);
    s.portal.settle().await;
    // A plan needs no secret that the portal has already.
    for one in [&bare, &cli] {
        one.run("plan -f topics.yaml --source repo --prune --detailed-exitcode").await.exits(0);
    }
    s.payments.delete(&format!("/connectors/{sink}")).await.expect_problem(409, "repo");

    let export = cli.run("export --team payments").await.exits(0);
    assert!(export.contains("secrets:") && !export.contains(secret) && !export.contains("connect-"), "{export}");
    bare.write("export.yaml", &export);
    bare.run("plan -f export.yaml --source repo --prune --detailed-exitcode").await.exits(0);

    cli.declare(&s.portal.id, file.split("  $-sink").next().unwrap());
    cli.run("apply -f topics.yaml --source repo --prune").await.exits(0);
    s.portal.settle().await;
    assert!(on_connect(&sink).await.is_none() && on_connect(&s.portal.name("feed")).await.is_some());
    s.assert_not_kept(secret).await;
}

#[tokio::test]
async fn julieops_connectors_are_planned_applied_and_converted() {
    let s = Scene::start().await;
    let servers =
        format!("{}platform.servers.connect.0=main:{}", s.broker.super_client().java_properties(), stack::connect());
    let modes =
        [("portal", Cli::through(&s.portal, "payments", "test-int")), ("direct", Cli::with_properties(&servers))];
    for (mode, cli) in modes {
        let (name, topic) = (s.portal.name(mode), format!("{}.{mode}.words", s.portal.id));
        let variable = format!("{name}_DB_PASSWORD").to_uppercase().replace('-', "_");
        let cli = cli.env(variable.clone().leak(), "from-a-variable");
        let project = format!(
            "{{name: {mode}, topics: [{{name: words}}], connectors: {{artefacts: [{{path: c.json, server: main, name: {name}}}]}}}}"
        );
        cli.declare(&s.portal.id, &format!("context: $\nprojects:\n- {project}"));
        cli.write(
            "c.json",
            &json!({"name": name, "config": with(words(&topic, "a"), json!({"db.password": "hunter2"}))}).to_string(),
        );
        assert!(cli.run("plan -f topics.yaml").await.exits(0).contains(&format!("connector {name}")));
        cli.run("apply -f topics.yaml").await.exits(0);
        s.await_messages(&topic, &["a"]).await;
        assert_eq!(on_connect(&name).await.unwrap()["db.password"], "from-a-variable");

        let offline = Cli::offline();
        let converted = offline.run(&format!("convert -f {}", cli.path("topics.yaml").display())).await.exits(0);
        assert!(converted.contains(&variable) && !converted.contains("hunter2"), "{converted}");
        cli.write("native.yaml", &converted);
        cli.run("plan -f native.yaml --detailed-exitcode").await.exits(0);
    }
}
