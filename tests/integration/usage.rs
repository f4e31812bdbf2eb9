//! Usage, statements and idle topics, measured on real brokers.

use std::process::Command;

use model::month::Month;
use time::{Duration, OffsetDateTime};
use topicdesk::config::Config;
use topicdesk::portal::App;
use topicdesk::worker::usage::sample_at;

use crate::support::process::Process;
use crate::support::*;

const PRICES: &str =
    "prices = { currency = 'EUR', storage_gib_month = 9000, partition_month = 3, in_gib = 2000, out_gib = 1000 }";
const GIB: f64 = (1 << 30) as f64;

fn messages(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{n:0500}")).collect()
}

async fn create(portal: &Portal, cluster: &str, name: &str) -> String {
    let body = json!({"name": portal.name(name), "partitions": 2, "environments": [if cluster == "prod-int" { "prod" } else { "dev" }]});
    let created = portal.as_team("payments").on(cluster).post("/topics", body).await.expect(201);
    created["topics"][0]["name"].as_str().unwrap().into()
}

/// The size of all of a topic's replicas, as Kafka's own tool reports it.
async fn size_on_disk(cluster: &Cluster, topic: &str) -> i64 {
    let printed = cluster.tool("LogDirsCommand", &["--describe", "--topic-list", topic]).await;
    let report: Value = serde_json::from_str(printed.lines().find(|line| line.starts_with('{')).unwrap()).unwrap();
    let each = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
    let dirs = each(&report, "brokers").into_iter().flat_map(|broker| each(&broker, "logDirs"));
    dirs.flat_map(|dir| each(&dir, "partitions")).map(|replica| replica["size"].as_i64().unwrap()).sum()
}

/// Stops a portal and forgets what it measured, so that the test can take samples at times of its choosing.
async fn take_over(portal: &mut Portal, topic: &str) -> App {
    portal.as_admin().get_until(&format!("/usage?topic={topic}"), |usage| usage["total"]["topics"] == 1).await;
    portal.kill();
    let app = App::open(Config::load(&portal.config_path()).unwrap()).await.unwrap();
    sqlx::query("TRUNCATE usage_clocks, usage_meters, usage_days").execute(&mut portal.database().await).await.unwrap();
    app
}

async fn sample(app: &App, topic: &str, at: OffsetDateTime) {
    let cluster = &app.clusters[0];
    let scan = cluster.kafka.activity(&[(topic.to_string(), 2)].into()).await.unwrap();
    sample_at(app, cluster, &scan, at).await.unwrap();
}

fn near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() - expected).abs() <= 1e-6 + expected * 1e-5
}

#[tokio::test]
async fn storage_agrees_with_kafkas_tool_and_only_the_team_sees_it() {
    let portal = Portal::builder().clusters(&["prod-int"]).quick_scans().start().await;
    let (api, cluster) = (portal.as_team("payments"), Cluster::named("prod-int"));
    let topic = create(&portal, "prod-int", "orders").await;
    let path = format!("/usage?by=topic&topic={topic}");
    api.get_until(&path, |usage| usage["total"]["topics"] == 1).await;
    // A log that was written before the portal's first sample is not counted as traffic.
    eventually("the first sample is taken", async || {
        let sql = "SELECT EXISTS (SELECT FROM usage_meters WHERE topic = $1 AND reading -> 'counters' <> 'null')";
        sqlx::query_scalar(sql).bind(&topic).fetch_one(&mut portal.database().await).await.unwrap()
    })
    .await;
    cluster.super_client().produce(&topic, &messages(200)).await;
    cluster.super_client().consume_and_commit(&topic, &portal.name("readers")).await;

    let size = size_on_disk(&cluster, &topic).await;
    assert!(size > 3 * 200 * 1000, "three replicas hold {size} bytes");
    let usage =
        api.get_until(&path, |u| u["total"]["storage_bytes"] == size && u["total"]["messages_out"] == 200).await;
    let row = &usage["rows"][0];
    assert_eq!((&row["team"], &row["partitions"], &row["messages_in"]), (&json!("payments"), &json!(2), &json!(200)));
    assert_eq!(row["estimated"], true);
    assert_eq!(usage["days"][29]["storage_bytes"], size);

    let metrics = portal.visitor().get("/metrics").await.html;
    let gauge = r#"topicdesk_usage_storage_bytes{cluster="prod-int"} "#;
    assert!(metrics.contains(gauge) && !metrics.contains(&topic) && !metrics.contains("payments"), "{metrics}");

    let other = portal.as_team("logistics");
    assert_eq!(other.get(&path).await.expect(200)["rows"], json!([]));
    other.get("/usage?team=payments").await.expect_problem(403, "Only the team payments");
    other.get("/teams/payments/statement").await.expect_problem(403, "Only the team payments");
    let page = portal.sign_in("alice").await.get("/usage?by=topic").await.expect(200, &topic);
    assert!(page.text().contains("estimated") && !page.texts("svg rect title").is_empty());
}

#[tokio::test]
async fn a_statement_follows_the_calculation_and_outlives_the_topic() {
    let mut portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", PRICES).start().await;
    let cluster = Cluster::named("test-int");
    let topic = create(&portal, "test-int", "orders").await;
    let app = take_over(&mut portal, &topic).await;
    // Old enough to be folded into one row by the time it is read.
    let month = Month::of(OffsetDateTime::now_utc().date()).previous().previous().previous();
    let day = |n: i64| month.first_day().midnight().assume_utc() + Duration::days(n);

    // Empty for ten days, then 1,000 messages that one group reads, then handed to another team on the 21st.
    sample(&app, &topic, day(0)).await;
    cluster.super_client().produce(&topic, &messages(1000)).await;
    cluster.super_client().consume_and_commit(&topic, &portal.name("readers")).await;
    sample(&app, &topic, day(10)).await;
    sample(&app, &topic, day(10)).await;
    let gib = size_on_disk(&cluster, &topic).await as f64 / GIB;
    sqlx::query("UPDATE topics SET team = 'logistics'").execute(&mut portal.database().await).await.unwrap();
    sample(&app, &topic, day(20)).await;
    sample(&app, &topic, OffsetDateTime::now_utc()).await;
    let rows = "SELECT count(*) FROM usage_days WHERE team = 'payments'";
    assert_eq!(sqlx::query_scalar::<_, i64>(rows).fetch_one(&mut portal.database().await).await.unwrap(), 1);
    // A new price holds from this month on.
    portal.reconfigure(|config| config["clusters"][0]["prices"]["partition_month"] = 700.into());
    portal.restart().await;
    portal.as_admin().on("test-int").delete(&format!("/topics/{topic}")).await.expect(204);

    let days = month.seconds() / 86_400.0;
    let expected = 9000.0 * gib * 10.0 / days + 3.0 * 2.0 * 20.0 / days + 2000.0 * gib + 1000.0 * gib;
    let path = format!("/teams/payments/statement?month={month}");
    let statement = portal.as_team("payments").get(&path).await.expect(200);
    let line = &statement["lines"][0];
    assert!(
        near(&line["cost"]["amount"], expected) && near(&line["in_gib"], gib),
        "{statement} should cost {expected}"
    );
    assert_eq!(statement["totals"], json!({"EUR": (expected * 100.0).round() / 100.0}));
    let theirs =
        portal.as_team("logistics").get(&format!("/teams/logistics/statement?month={month}")).await.expect(200);
    assert!(near(&theirs["lines"][0]["cost"]["amount"], (9000.0 * gib + 6.0) * (days - 20.0) / days), "{theirs}");

    let alice = portal.sign_in("alice").await;
    let page = alice.get(&path).await.expect(200, &format!("{expected:.2} EUR"));
    let csv = alice.get(&page.link("Download CSV")).await.html;
    let row = csv.lines().nth(1).unwrap();
    assert!(row.starts_with(&format!("{month},payments,test-int,,{topic},")), "{csv}");
    assert!(row.ends_with(&format!(",true,EUR,{:.6}", line["cost"]["amount"].as_f64().unwrap())), "{csv}");
    portal.as_admin().get("/teams/payments/statement?month=13").await.expect_problem(422, "Write a month as");
}

#[tokio::test]
async fn an_idle_topic_is_listed_with_its_cost_and_a_written_one_is_not() {
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", PRICES).quick_scans().start().await;
    let api = portal.as_team("payments");
    let (idle, busy) = (create(&portal, "test-int", "idle").await, create(&portal, "test-int", "busy").await);
    api.get_until("/usage/idle?days=0", |found| found["topics"].as_array().unwrap().len() == 2).await;
    assert_eq!(api.get("/usage/idle").await.expect(200)["topics"], json!([]));
    let age = "UPDATE observed_topics SET written_at = now() - interval '40 days'";
    sqlx::query(age).execute(&mut portal.database().await).await.unwrap();
    Cluster::named("test-int").super_client().produce(&busy, &["one"]).await;

    let found = api.get_until("/usage/idle", |found| found["topics"].as_array().unwrap().len() == 1).await;
    assert_eq!((&found["topics"][0]["topic"], &found["totals"]), (&json!(idle), &json!({"EUR": 6.0})));
    portal.sign_in("alice").await.get("/usage/idle").await.expect(200, &idle).expect(200, "6.00 EUR");
    api.get("/usage/idle?days=-1").await.expect_problem(422, "from 0 to 3650");
}

/// Serves counters that rise evenly over the last ten of thirty minutes from `start`, and have no samples before.
async fn prometheus(dir: &std::path::Path, port: u16, topic: &str, start: OffsetDateTime) -> Process {
    let mut samples = String::new();
    for (name, each_minute) in [("bytesin", 1000), ("bytesout", 5000)] {
        let family = format!("kafka_server_brokertopicmetrics_{name}");
        samples += &format!("# TYPE {family} counter\n");
        for minute in 0..=10 {
            let at = start.unix_timestamp() + (20 + minute) * 60;
            samples += &format!("{family}_total{{topic=\"{topic}\"}} {} {at}\n", minute * each_minute);
        }
    }
    std::fs::write(dir.join("samples"), samples + "# EOF\n").unwrap();
    std::fs::write(dir.join("prometheus.yml"), "").unwrap();
    let fill = Command::new("promtool")
        .args(["tsdb", "create-blocks-from", "openmetrics", "samples", "data"])
        .current_dir(dir)
        .output();
    assert!(fill.unwrap().status.success());
    let mut command = Command::new("prometheus");
    command.current_dir(dir).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.route-prefix=/prom",
    ]);
    let mut server = Process::spawn(command.arg(format!("--web.listen-address=127.0.0.1:{port}")), &dir.join("log"));
    server.wait_for_line("Server is ready").await;
    server
}

#[tokio::test]
async fn bytes_come_from_prometheus_and_from_the_log_where_it_has_none() {
    let (port, dir) = (free_port(), tempfile::tempdir().unwrap());
    let source = format!("prometheus = {{ url = 'http://127.0.0.1:{port}/prom/' }}");
    let mut portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &source).start().await;
    let (cluster, topic) = (Cluster::named("test-int"), create(&portal, "test-int", "orders").await);
    let app = take_over(&mut portal, &topic).await;
    let start = (OffsetDateTime::now_utc() - Duration::minutes(40)).replace_nanosecond(0).unwrap();
    let booked = async || {
        let sum = async |column| {
            portal
                .count(&format!("SELECT coalesce(sum({column}), 0)::bigint FROM usage_days WHERE topic = '{topic}'"))
                .await
        };
        [sum("bytes_in").await, sum("bytes_out").await, sum("estimated::int").await.min(1)]
    };
    sample(&app, &topic, start).await;
    cluster.super_client().produce(&topic, &messages(10)).await;
    sample(&app, &topic, start + Duration::minutes(6)).await;
    assert_eq!(booked().await, [0, 0, 0], "it is down, and will be asked again");

    let _server = prometheus(dir.path(), port, &topic, start).await;
    sample(&app, &topic, start + Duration::minutes(15)).await;
    let size = size_on_disk(&cluster, &topic).await;
    assert_eq!(booked().await, [size, 0, 1], "its answer is empty");
    cluster.super_client().produce(&topic, &messages(10)).await;
    sample(&app, &topic, start + Duration::minutes(30)).await;
    assert_eq!(booked().await, [size + 10_000, 50_000, 1]);
}
