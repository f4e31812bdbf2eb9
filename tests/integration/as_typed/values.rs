//! Amounts, times, choices and names mean the same in forms, the API, files and the config.

use time::{Duration, OffsetDateTime, UtcOffset, macros::format_description};
use topicdesk::config::Config;

use crate::support::*;

async fn portal() -> Portal {
    Portal::builder().clusters(&["test-int"]).start().await
}

#[tokio::test]
async fn an_amount_means_the_same_in_a_form_a_call_and_a_file() {
    let (portal, cli) = (portal().await, Cli::offline());
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let (topic, blank) = (payments.topic("orders").await, alice.get("/topics/test-int/new").await);
    let path = format!("/topics/{topic}");
    let in_form = async |name: &str, key: &str, typed: &str| {
        let fields = [("name", name), ("environments", "dev"), (&format!("configs.{key}"), typed)];
        alice.submit(&blank, "Create the topic", &fields).await
    };

    for (n, (key, typed, exact)) in [
        ("retention.ms", "P7D", "604800000"),
        ("retention.bytes", "512Mi", "536870912"),
        ("retention.ms", "7 ms", "7"),
        ("min.compaction.lag.ms", "0", "0"),
        ("cleanup.policy", "Delete, Compact", "compact,delete"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = portal.name(&format!("form{n}-dev"));
        in_form(&name, key, typed).await.expect(200, "is created");
        assert_eq!(Cluster::named("test-int").await_topic(&name).await.configs[key], exact);
        assert_eq!(payments.patch(&path, json!({"configs": {key: typed}})).await.expect(200)["configs"][key], exact);
        let file = formats::files::File {
            name: "a".into(),
            text: format!("topics: {{t: {{configs: {{{key}: '{typed}'}}}}}}"),
        };
        let read = formats::native::read(&formats::files::Memory(&[]), &[file], &Default::default()).unwrap();
        assert_eq!(read.declaration.topics["t"].configs[key], exact);
    }

    for (key, friendly, typed, cause) in [
        ("retention.ms", "retention", json!("7"), "Add the unit"),
        ("retention.ms", "retention", json!(3650), "Add the unit"),
        ("retention.ms", "retention", json!("7.0"), "Add the unit"),
        ("retention.ms", "retention", json!("1.000 days"), "ambiguous"),
        ("retention.ms", "retention", json!("P6M"), "no fixed length"),
        ("retention.bytes", "size_limit", json!("0"), "Add the unit"),
        ("retention.bytes", "size_limit", json!("512M"), "“MB” or “MiB”"),
    ] {
        let (configs, text) = (json!({"configs": {key: typed}}), typed.to_string().replace('"', ""));
        in_form(&portal.name("refused"), key, &text).await.expect(422, cause);
        let problem = payments.ask_for_topic("refused", configs.clone()).await.expect_problem(422, cause);
        assert_eq!(problem["errors"][0]["field"], format!("configs.{key}"));
        payments.patch(&path, configs.clone()).await.expect_problem(422, cause);
        payments.post(&format!("{path}/edit-preview"), configs).await.expect_problem(422, cause);
        cli.write("a.yaml", &format!("topics: {{t: {{{friendly}: {typed}}}}}"));
        cli.run("validate -f a.yaml").await.fails_with(cause);
    }

    // Under Kafka's own key a file holds Kafka's own number, and still applies.
    let cli = Cli::through(&portal, "payments", "test-int");
    cli.declare(&portal.id, "topics: {$-exact: {configs: {retention.ms: 5000}}}");
    let ran = cli.run("apply -f topics.yaml").await;
    assert!(ran.code == Some(0) && ran.err.contains("Add the unit"), "{ran:?}");
    assert_eq!(Cluster::named("test-int").await_topic(&portal.name("exact")).await.configs["retention.ms"], "5000");
}

#[tokio::test]
async fn quotas_and_limits_take_rates_and_refuse_a_small_bare_number() {
    let portal = portal().await;
    let (payments, root, admin) =
        (portal.team("payments", "test-int"), portal.admin("test-int"), portal.sign_in("admin").await);
    let user = payments.user("app").await.name;
    let quota = async |body| payments.put(&format!("/users/{user}/quota"), body).await;
    let set = quota(json!({"producer_byte_rate": "5 MiB/s", "consumer_byte_rate": 2048, "request_percentage": "50%"}));
    let exact = json!({"producer_byte_rate": 5 << 20, "consumer_byte_rate": 2048, "request_percentage": 50});
    assert_eq!(set.await.expect(200)["quota"], exact);
    quota(json!({"producer_byte_rate": 5})).await.expect_problem(422, "producer_byte_rate: A bare 5 is ambiguous");
    quota(json!({"producer_byte_rate": "5 Mbps"})).await.expect_problem(422, "bits");

    let form = admin.get("/namespaces/test-int/limits/payments").await;
    for (storage, cause) in [("500", "Add the unit"), ("1.500 GiB", "ambiguous")] {
        root.put("/limits/payments", json!({"storage": storage})).await.expect_problem(422, cause);
        admin.submit(&form, "Save the limits", &[("storage", storage)]).await.expect(422, cause);
    }
    root.put("/limits/payments", json!({"storage": 500})).await.expect_problem(422, "Add the unit");
    root.put("/limits/payments", json!({"quota": {"consumer_byte_rate": 20}}))
        .await
        .expect_problem(422, "Add the unit");
    admin.submit(&form, "Save the limits", &[("consumer_byte_rate", "20")]).await.expect(422, "Add the unit");

    // With its unit a small amount is meant, and its record, which has none, reads back.
    root.put("/limits/payments", json!({"storage": "500 bytes", "quota": {"producer_byte_rate": "9 B/s"}}))
        .await
        .expect(204);
    let teams = root.get("/limits").await.expect(200);
    let own = teams["teams"].as_array().unwrap().iter().find(|one| one["team"] == "payments").unwrap();
    assert_eq!((&own["limits"]["storage"], &own["limits"]["quota"]["producer_byte_rate"]), (&json!(500), &json!(9)));
}

#[test]
fn the_config_reads_values_as_the_forms_do() {
    let config = |cluster: &str| {
        Config::parse(&format!(
            "server.public_url = 'https://desk.example.com'\ndatabase.url = 'postgres://db/desk'\n\
             oidc = {{ issuer = 'https://id.example.com/', client_id = 'desk' }}\n\
             [[clusters]]\nname = 'one'\ntier = 'Production'\nenvironments = ['prod']\n\
             bootstrap_servers = ['SSL://a:9093', 'b:9093']\n{cluster}"
        ))
    };
    let typed = "quarantine = 'P2W'\nauto_repair = 'Yes'\nreplication_throttle = '5 MiB/s'\n\
                 limits = { storage = '512Gi', partitions = '1,000' }";
    let cluster = config(typed).unwrap().clusters.remove(0);
    assert!(cluster.is_production() && cluster.auto_repair && cluster.connection.protocol.has_tls());
    assert_eq!((&*cluster.bootstrap_servers, cluster.quarantine.as_secs()), ("a:9093,b:9093", 14 * 86_400));
    let amounts = [cluster.replication_throttle, cluster.rules().limits.storage, cluster.rules().limits.partitions];
    assert_eq!(amounts, [5 << 20, 512 << 30, 1000].map(Some));

    for (line, words) in [
        ("limits.storage = 500", "limits.storage: A bare 500"),
        ("replication_throttle = 10", "replication_throttle: A bare 10"),
        ("quarantine = '1.000 days'", "quarantine: “1.000” is ambiguous"),
        ("presets.short.configs.'retention.ms' = 7", "retention.ms: A bare 7"),
        ("policy.configs.'retention.ms'.max = 90", "retention.ms: A bare 90"),
        ("connection.protocol = 'sasl_plaintext'", "bootstrap_servers: The address starts with SSL://"),
    ] {
        let error = format!("{:#}", config(line).unwrap_err());
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn another_environments_suffix_is_never_dropped_from_a_name() {
    let portal = Portal::start().await;
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    for name in ["orders-staging", "orders-prod"] {
        payments.ask_for_topic(name, json!({})).await.expect_problem(422, &format!("{name}-dev” to keep it"));
    }
    let fields = [("name", &*portal.name("orders-staging")), ("environments", "dev")];
    alice.submit(&alice.get("/topics/test-int/new").await, "Create the topic", &fields).await.expect(422, "ambiguous");
    alice.get("/topics/test-int/names?name=orders-staging&environments=dev").await.expect(200, "ambiguous");
    assert!(Cluster::named("test-int").topics_with(&portal.id).await.is_empty());

    let topic = payments.topic_with("orders-staging-dev", json!({"environments": ["Dev"]})).await;
    assert_eq!(topic, portal.name("orders-staging-dev"));
    let user = payments.user("app").await;
    payments.grant(&topic, &user, "Consumer").await;
    let companions = json!({"principal": user.principal, "name": portal.name("orders-staging")});
    payments.post(&format!("/topics/{topic}/companions"), companions).await.expect_problem(422, "ambiguous");
}

#[tokio::test]
async fn a_team_is_found_in_any_case_and_never_gets_a_twin() {
    let portal = portal().await;
    let (root, admin, payments) = (portal.as_admin(), portal.admin("test-int"), portal.team("payments", "test-int"));
    for (caller, name) in [(&payments, "own"), (&admin, "given")] {
        let made = caller.ask_for_topic(name, json!({"team": "Payments"})).await.expect(201);
        assert_eq!(made["topics"][0]["team"], "payments");
    }
    payments.ask_for_topic("theirs", json!({"team": "Logistics"})).await.expect(403);
    assert_eq!(admin.get("/topics?team=PAYMENTS").await.expect(200)["topics"].as_array().unwrap().len(), 2);
    let namespace = json!({"prefix": portal.name("pay-"), "team": "Payments"});
    assert_eq!(admin.post("/namespaces", namespace).await.expect(201)["team"], "payments");
    admin.put("/limits/Payments", json!({"topics": 9})).await.expect(204);
    root.get("/teams/Payments/flow").await.expect(200);
    let token = portal.with_token(&portal.new_token(&["--team", "Payments"]));
    assert_eq!(token.on("test-int").get("/topics?mine=true").await.expect(200)["topics"][0]["team"], "payments");
    let cli = Cli::through(&portal, "payments", "test-int");
    cli.declare(&portal.id, "team: Payments\ntopics: {$-file: {team: PAYMENTS}}");
    cli.run("apply -f topics.yaml --team payments --only Topics --format JSON").await.exits(0);
    assert_eq!(admin.get(&format!("/topics/{}", portal.name("file"))).await.expect(200)["team"], "payments");

    let admit = async |name: &str| root.put(&format!("/teams/{name}"), json!({})).await;
    let (lower, upper) = tokio::join!(admit("sales"), admit("Sales"));
    assert_eq!(lower.status + upper.status, 204 + 409);
    // A slip is mended by suspending it, as long as it has nothing.
    admit("Marketing").await.expect(204);
    admit("marketing").await.expect_problem(409, "only in case");
    root.delete("/teams/MARKETING").await.expect(204);
    admit("marketing").await.expect(204);
    admit("Marketing").await.expect_problem(409, "The team marketing exists already");

    let mut config: toml::Table = std::fs::read_to_string(portal.config_path()).unwrap().parse().unwrap();
    config["teams"].as_array_mut().unwrap().push(toml::toml! { name = "Logistics" }.into());
    let cli = Cli::offline();
    cli.write("topicdesk.toml", &config.to_string());
    cli.run("token create --admin --name x").await.fails_with("Logistics differs from it only in case");

    // Twins from before there was this rule stay apart.
    portal.sql("INSERT INTO teams (name, by_admin) VALUES ('Payments', true)").await;
    assert_eq!(
        admin.ask_for_topic("twin", json!({"team": "Payments"})).await.expect(201)["topics"][0]["team"],
        "Payments"
    );
    admin.ask_for_topic("either", json!({"team": "PAYMENTS"})).await.expect(422);
}

#[tokio::test]
async fn a_typed_time_resets_to_that_time_and_ends_a_grant() {
    let portal = portal().await;
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let topic = payments.topic("orders").await;
    let user = payments.user_of(&topic, "app").await;
    user.produce(&topic, &["early"]).await;
    // Timestamps count milliseconds.
    let between =
        (OffsetDateTime::now_utc() + Duration::milliseconds(2)).to_offset(UtcOffset::from_hms(1, 0, 0).unwrap());
    eventually("that time has passed", async || OffsetDateTime::now_utc() > between).await;
    user.produce(&topic, &["late"]).await;
    let format = format_description!("[year]-[month]-[day] [hour]:[minute]:[second].[subsecond digits:3] UTC+1");
    let between = between.format(format).unwrap();

    let preview = async |to: &str| {
        payments.post(&format!("/topics/{topic}/offsets-preview"), json!({"group": user.name, "to": to})).await
    };
    for (to, offset) in
        [("Earliest", 0), ("LATEST", 2), ("2026-01-01 10:00 UTC", 0), ("1969-12-31T23:59:59.999Z", 0), (&between, 1)]
    {
        assert_eq!(preview(to).await.expect(200)["partitions"][0]["to"], offset, "{to}");
    }
    preview("01/02/2026").await.expect_problem(422, "the day or the month");

    let form = alice.get(&format!("/topics/test-int/{topic}/offsets")).await;
    alice.submit(&form, "Preview", &[("start", "latest"), ("to", &between)]).await.expect(422, "also typed here");
    let shown = alice.submit(&form, "Preview", &[("to", &between)]).await.expect(200, "skips up to 1 message");
    alice.submit(&shown, "Move the offsets", &[]).await.expect(200, "are moved");
    assert_eq!(user.consume(&topic, &user.name).await, ["late"]);

    let guest = payments.user("guest").await;
    let grant = async |role, expires| {
        let body = json!({"principal": guest.principal, "role": role, "expires": expires});
        payments.post(&format!("/topics/{topic}/grants"), body).await
    };
    grant("consumer", "1.000 days").await.expect_problem(422, "ambiguous");
    grant("consumer", "2099-01-01 10:00 CST").await.expect_problem(422, "time zone");
    assert_eq!(grant("consumer", "2099-01-01T10:00+01:00").await.expect(201)["expires_at"], "2099-01-01T09:00:00Z");
    assert!(grant("producer", "P7D").await.expect(201)["expires_at"].is_string());
}
