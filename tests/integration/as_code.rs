//! Topics as code from the command line: what holds in both modes.

use std::collections::BTreeMap;
use std::process::Stdio;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::support::{Cli, Cluster, Portal, ScratchBroker, Value, eventually, json};

const NO_CHANGES: &str = "plan -f topics.yaml --detailed-exitcode";

async fn portal() -> Portal {
    Portal::builder().clusters(&["test-int"]).start().await
}

fn both_modes(portal: &Portal) -> [(&'static str, Cli); 2] {
    let direct = Cli::direct(&Cluster::named("test-int").super_client());
    [("direct", direct), ("portal", Cli::through(portal, "payments", "test-int"))]
}

/// A file in which topics, configs, grants and quotas come and go from one call to the next.
fn generated(rng: &mut StdRng, partitions: &mut BTreeMap<&str, i32>) -> Value {
    let settings: [(&str, &[&str]); 6] = [
        ("retention.ms", &["7 days", "forever", "36 hours", "604800000"]),
        ("retention.bytes", &["1.5 GiB", "unlimited"]),
        ("cleanup.policy", &["delete, compact", "compact", "delete"]),
        ("min.cleanable.dirty.ratio", &["0.50", "1", "0.0001"]),
        ("preallocate", &["TRUE", "false"]),
        ("compression.type", &["ZSTD", "producer"]),
    ];
    let clients = [json!("$-a"), json!("$-b")];
    let readers = [json!("$-a"), json!({"user": "$-b", "group": "$-group-{env}"})];
    let some = |rng: &mut StdRng, of: &[Value]| Vec::from_iter(of.iter().filter(|_| rng.gen_bool(0.5)).cloned());
    let mut topics = json!({"$.input": {}});
    for name in ["$.one", "$.Two_2", "$.three"] {
        if rng.gen_bool(0.3) {
            continue;
        }
        let count = partitions.entry(name).or_insert(1);
        *count += rng.gen_range(0..2);
        let mut topic =
            json!({"partitions": count, "producers": some(rng, &clients), "consumers": some(rng, &readers)});
        for (key, values) in settings {
            if rng.gen_bool(0.4) {
                topic["configs"][key] = json!(values.choose(rng));
            }
        }
        topics[name] = topic;
    }
    let grants = [
        json!({"streams": "$-stream", "inputs": "$.input", "exactly_once": rng.gen_bool(0.5)}),
        json!({"produce": "$.input", "transactional_id": "$-tx"}),
    ];
    let quotas = [json!({}), json!({"producer_byte_rate": "1 MiB/s"}), json!({"request_percentage": 30})];
    json!({
        "source": "generated", "environments": ["dev"], "topics": topics,
        "users": {"$-a": {"grants": some(rng, &grants)}, "$-b": {"quota": quotas.choose(rng)}},
        "scope": {"prefixes": ["$."], "principals": ["$-a", "$-b"]},
    })
}

#[tokio::test]
async fn the_plan_after_any_apply_is_empty_and_so_is_the_plan_of_an_export() {
    let broker = ScratchBroker::start().await;
    let portal = Portal::builder().clusters(&[]).scratch("own", &broker).start().await;
    let (cluster, mut rng) = (broker.cluster(), StdRng::seed_from_u64(6));
    for (mode, cli) in
        [("direct", Cli::direct(&cluster.super_client())), ("portal", Cli::through(&portal, "payments", "own"))]
    {
        let mut partitions = BTreeMap::new();
        for _ in 0..5 {
            let file = generated(&mut rng, &mut partitions);
            println!("{mode}: {file}");
            cli.declare(mode, &file.to_string());
            cli.run("apply -f topics.yaml --prune --detailed-exitcode").await.exits(2);
            cli.run(&format!("{NO_CHANGES} --prune")).await.exits(0);
            let declared =
                file["topics"].as_object().unwrap().keys().map(|name| name.replace('$', mode) + "-dev").collect();
            eventually("the broker has just the declared topics", async || cluster.topics_with(mode).await == declared)
                .await;

            let export = cli.run("export").await.exits(0);
            assert!(export.contains(&format!("{mode}.input-dev")), "{export}");
            cli.write("export.yaml", &export);
            cli.run("plan -f export.yaml --detailed-exitcode").await.exits(0);
        }
    }
}

#[tokio::test]
async fn a_saved_plan_runs_only_while_what_it_touches_is_unchanged() {
    let (portal, cluster) = (portal().await, Cluster::named("test-int"));
    for (mode, cli) in both_modes(&portal) {
        let (id, topic) = (portal.name(mode), portal.name(&format!("{mode}-dev")));
        cli.declare(&id, "topics: { $-dev: { partitions: 1 } }");
        cli.run("apply -f topics.yaml").await.exits(0);
        cluster.await_topic(&topic).await;
        cli.declare(&id, "topics: { $-dev: { partitions: 2 }, $.new-dev: {} }");
        cli.run("plan -f topics.yaml -o saved.json --detailed-exitcode").await.exits(2);
        let saved = std::fs::read_to_string(cli.path("saved.json")).unwrap();
        assert!(!saved.contains("dev-only") && !saved.contains(&portal.as_team("payments").token.unwrap()));

        cluster.set_config(&topic, "retention.ms", "7200000").await;
        cli.run("apply -p saved.json").await.fails_with("has changed since");
        assert_eq!(cluster.topic(&topic).await.unwrap().partitions.len(), 1);
        assert_eq!(cluster.topics_with(&id).await.len(), 1);

        cli.run("plan -f topics.yaml -o saved.json").await.exits(0);
        let elsewhere = Cli::direct(&Cluster::named("test-ext").super_client());
        elsewhere.run(&format!("apply -p {}", cli.path("saved.json").display())).await.fails_with("was made for");
        // What runs is the plan, whatever the file says by then.
        cli.declare(&id, "topics: { $-dev: { partitions: 5 } }");
        cli.run("apply -p saved.json").await.exits(0);
        cluster.topic_until(&topic, |spec| spec.partitions == 2).await;
        cluster.await_topic(&format!("{id}.new-dev")).await;
    }
}

#[tokio::test]
async fn an_apply_that_is_killed_halfway_is_finished_by_the_next() {
    const TOPICS: usize = 20;
    let (mut portal, cluster) = (portal().await, Cluster::named("test-int"));
    for (mode, cli) in both_modes(&portal) {
        // Whether a kill lands halfway is up to the scheduler, so rounds go on until one does.
        for round in 0.. {
            assert!(round < 20, "no kill landed halfway");
            let id = portal.name(&format!("{mode}{round}x"));
            let topics: String =
                (0..TOPICS).map(|n| format!("  $.{n}-dev: {{ partitions: 1, producers: $-{n} }}\n")).collect();
            let users: String =
                (0..TOPICS).map(|n| format!("  $-{n}: {{ quota: {{ request_percentage: 9 }} }}\n")).collect();
            cli.declare(&id, &format!("topics:\n{topics}users:\n{users}"));
            let mut child = cli.command("apply -f topics.yaml").stdout(Stdio::null()).spawn().unwrap();
            while cluster.topics_with(&id).await.is_empty() && child.try_wait().unwrap().is_none() {}
            let _ = child.start_kill();
            portal.kill();
            child.wait().await.unwrap();
            let quotas =
                async || cluster.kafka.quotas().await.unwrap().keys().filter(|user| user.contains(&id)).count();
            let counts =
                async || [cluster.topics_with(&id).await.len(), cluster.acls_with(&id).await.len(), quotas().await];
            let left = counts().await;
            portal.restart().await;

            cli.run("apply -f topics.yaml").await.exits(0);
            eventually("all is there", async || counts().await == [TOPICS; 3]).await;
            cli.run(NO_CHANGES).await.exits(0);
            if left[0] > 0 && left != [TOPICS; 3] {
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_wiped_cluster_is_rebuilt_to_the_same_export() {
    let mut broker = ScratchBroker::start().await;
    let portal = Portal::builder().clusters(&[]).scratch("own", &broker).quick_scans().start().await;
    let (team, live) = (Cli::through(&portal, "payments", "own"), Cli::direct(&broker.cluster().super_client()));
    team.write("topics.yaml", include_str!("../../docs/examples/payments.yaml"));
    team.run("apply -f topics.yaml").await.exits(0);
    let (before, recorded) = (live.run("export").await.exits(0), team.run("export --team payments").await.exits(0));
    for part in ["payments.orders-staging", "cleanup: compact", "5 MiB/s", "ledger-dev"] {
        assert!(before.contains(part) && recorded.contains(part), "{part} in\n{before}\n{recorded}");
    }

    broker.wipe().await;
    assert!(!live.run("export").await.exits(0).contains("payments"));
    let admin = portal.as_admin().on("own");
    admin.get_until("/rebuild", |preview| preview["plan"].as_array().is_some_and(|plan| !plan.is_empty())).await;
    let plan = team.run("plan -f topics.yaml").await.out;
    assert!(plan.contains("The broker has lost this topic. It is made anew, empty."), "{plan}");
    let rebuilt = admin.post("/rebuild", json!({})).await;
    assert!([200, 202].contains(&rebuilt.status), "{}", rebuilt.text);
    crate::support::eventually_ok("the export is as before", async || match live.run("export").await.out {
        after if after == before => Ok(()),
        after => Err(after),
    })
    .await;
    assert_eq!(team.run("export --team payments").await.exits(0), recorded);
}

#[tokio::test]
async fn a_failed_item_stops_no_other_and_a_second_run_finishes() {
    let (portal, cluster) = (portal().await, Cluster::named("test-int"));
    for (mode, cli) in both_modes(&portal) {
        let id = portal.name(mode);
        cli.declare(&id, "topics: { $.bad-dev: { replication_factor: 7 }, $.good-dev: {} }");
        cli.run(NO_CHANGES).await.fails_with("1 would fail");
        cli.run("apply -f topics.yaml --detailed-exitcode").await.fails_with("Applied: 1 done, 1 failed.");
        cluster.await_topic(&format!("{id}.good-dev")).await;
        cli.declare(&id, "topics: { $.bad-dev: { replication_factor: 1 }, $.good-dev: {} }");
        assert!(cli.run("apply -f topics.yaml").await.exits(0).ends_with("Applied: 1 done.\n"));
        cli.run(NO_CHANGES).await.exits(0);
    }
}

#[tokio::test]
async fn the_portal_selects_environments_and_lends_its_presets() {
    let preset = "presets.events = { partitions = 2, configs = { \"retention.ms\" = \"14 days\" } }";
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", preset).start().await;
    let (cli, cluster) = (Cli::through(&portal, "payments", "test-int"), Cluster::named("test-int"));
    cli.declare(
        &portal.id,
        "environments: [dev, prod]\ntopics: { $: { preset: events, producers: $-app } }\nusers: { $-app: }",
    );
    let applied: Value = serde_json::from_str(&cli.run("apply -f topics.yaml --format json").await.exits(0)).unwrap();
    assert_eq!(applied["items"].as_array().unwrap().len(), 3, "{applied}");
    let spec = cluster.topic_until(&portal.name("dev"), |spec| !spec.configs.is_empty()).await;
    assert_eq!((spec.partitions, spec.configs["retention.ms"].as_str()), (2, "1209600000"));
    assert_eq!(cluster.topics_with(&portal.id).await.len(), 1);
    let report = cli.run("report --team payments").await.exits(0);
    assert!(
        report.lines().any(|row| row.contains(&portal.name("dev")) && row.contains(&portal.name("app"))),
        "{report}"
    );
}

#[tokio::test]
async fn karafkas_verbs_each_do_their_part() {
    let (portal, cluster) = (portal().await, Cluster::named("test-int"));
    for (mode, cli) in both_modes(&portal) {
        let id = portal.name(mode);
        let (old, new) = (format!("{id}.old-dev"), format!("{id}.new-dev"));
        let verb = async |verb: &str| cli.run(&format!("topics {verb} -f topics.yaml --detailed-exitcode")).await;
        cli.declare(&id, "topics: { $.old-dev: { partitions: 1, cleanup: compact }, $.off-dev: { active: false } }");
        verb("plan").await.exits(2);
        cli.run("topics plan -f topics.yaml").await.exits(0);
        verb("repartition").await.exits(0);
        verb("create").await.exits(2);

        cli.declare(&id, "topics: { $.old-dev: { partitions: 2, retention: 9 days }, $.new-dev: { partitions: 1 } }");
        verb("repartition").await.exits(2);
        assert_eq!(cluster.topic_until(&old, |spec| spec.partitions == 2).await.configs.len(), 1);
        verb("align").await.exits(2);
        // A key that is no longer declared stays.
        assert_eq!(
            cluster.topic_until(&old, |spec| spec.configs.len() == 2).await.configs["cleanup.policy"],
            "compact"
        );
        verb("align").await.exits(0);
        assert_eq!(cluster.topics_with(&id).await, [old.clone()].into());
        verb("migrate").await.exits(2);
        cluster.await_topic(&new).await;
        verb("create").await.exits(0);

        cli.declare(&id, "topics: { $.old-dev: { partitions: 1 }, $.new-dev: { active: false } }");
        assert!(verb("plan").await.exits(0).contains("can't shrink to 1"));
        verb("destroy").await.fails_with("invalid value");
        if mode == "portal" {
            verb("delete").await.fails_with("apply --prune");
            continue;
        }
        let first_id = cluster.topic(&old).await.unwrap().id;
        verb("reset").await.exits(2);
        let anew = cluster.topic(&old).await.unwrap();
        assert!(anew.id != first_id && anew.partitions.len() == 1);
        verb("delete").await.exits(2);
        verb("delete").await.exits(0);
        assert_eq!(cluster.topics_with(&id).await, [new].into());
    }
}

#[tokio::test]
async fn validate_reads_a_folder_and_names_every_problem() {
    let cli = Cli::offline();
    cli.write(
        "kafka/all.yaml",
        "\u{feff}environments: [dev, prod]\r\nusers:\r\n  app: { grants: [{ consume: orders }] }\r\n",
    );
    cli.write("kafka/more/orders.yml", "topics:\n  orders: { dead_letter: failed }\n");
    cli.write("kafka/.hidden/pipeline.yml", "jobs: {}");
    assert_eq!(cli.run("validate -f kafka").await.exits(0), "Valid: 2 topics, 1 user and 2 grants.\n");
    cli.run("validate -f kafka --strict").await.fails_with("kafka/more/orders.yml:2:26: error: The topic “failed”");

    cli.write("kafka/bad.yaml", "topcis: {}\n\"\\e[2J\": 1\n");
    let printed = cli.run("validate -f kafka").await.fails_with("kafka/bad.yaml:1:1: error: “topcis”");
    assert!(printed.contains("found 2 errors") && !printed.contains('\x1b'), "{printed}");
    cli.write("large.yaml", &"#".repeat((8 << 20) + 1));
    cli.run("validate -f large.yaml").await.fails_with("over the limit of 8.0 MiB");
}

#[tokio::test]
async fn help_and_completions_name_the_commands() {
    let cli = Cli::offline();
    let mut help = String::new();
    for command in ["validate", "plan", "apply", "export", "topics", "report"] {
        help += &(cli.run(&format!("{command} --help")).await.exits(0) + "\n");
    }
    insta::assert_snapshot!(help);
    assert!(cli.run("completions bash").await.exits(0).contains("--detailed-exitcode"));
    assert!(cli.run("topics").await.exits(0).contains("repartition"));
    cli.run("plan --detailed-exitcode --no-such-flag").await.fails_with("unexpected argument");
}
