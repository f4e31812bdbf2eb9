//! Each limit of docs/operations.md refuses what is just beyond it.

use reqwest::Method;

use crate::support::{Cli, Portal, Reply, Value, eventually, json};

fn names(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("n{n}")).collect()
}

fn map_of(count: usize, value: &Value) -> Value {
    Value::Object(names(count).into_iter().map(|name| (name, value.clone())).collect())
}

#[tokio::test]
async fn bodies_and_batches_beyond_their_limits_are_refused() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let admin = portal.admin("test-int");
    let padded = async |path, body: Value, size: usize| {
        let body = body.to_string();
        Reply::of(admin.request(Method::POST, path).body(" ".repeat(size - body.len()) + &body)).await
    };
    padded("/topics", json!({}), 1 << 20).await.expect_problem(422, "team");
    padded("/topics", json!({}), (1 << 20) + 1).await.expect_problem(413, "1 MiB");
    padded("/plan", json!({"declaration": {"team": "payments"}}), 2 << 20).await.expect(200);
    padded("/plan", json!({}), (16 << 20) + 1).await.expect_problem(413, "16 MiB");
    let declaration = json!({"declaration": {"topics": map_of(50_001, &json!({}))}});
    admin.post("/plan", declaration).await.expect_problem(413, "at most 50000");

    let payments = portal.team("payments", "test-int");
    for (settings, words) in [
        (json!({"name": "n".repeat(246)}), "249"),
        (json!({"partitions": 9001}), "partitions"),
        (json!({"configs": map_of(101, &json!("1"))}), "at most 100 configs"),
        (json!({"description": "d".repeat(2001)}), "description"),
        (json!({"reason": "r".repeat(2001)}), "reason"),
    ] {
        payments.ask_for_topic("large", settings).await.expect_problem(422, words);
    }
    payments.post("/users", json!({"name": "u".repeat(101)})).await.expect_problem(422, "100");
    admin.post("/principals", json!({"name": "p".repeat(513), "team": "payments"})).await.expect_problem(422, "512");

    let connectors: Vec<Value> = names(201).iter().map(|name| json!({"name": name})).collect();
    let connect = json!({"kind": "connect", "group": "g", "config_topic": "c", "offset_topic": "o", "status_topic": "s", "connectors": connectors});
    let rule =
        json!({"resource": "topic", "name": "t", "pattern": "literal", "operation": "read", "permission": "allow"});
    for (grant, words) in [
        (json!({"kind": "streams", "application_id": "app", "inputs": names(201)}), "at most 200 topics"),
        (connect, "at most 200 connectors"),
        (json!({"kind": "custom", "rules": vec![rule; 201]}), "to 200 rules"),
    ] {
        admin.post("/grants", json!({"principal": "app", "grant": grant})).await.expect_problem(422, words);
    }
    let assignment = json!({"team": "payments", "select": {"topics": names(10_001)}});
    admin.post("/adoptions", assignment).await.expect_problem(422, "at most 10000");
    admin.get("/topics?limit=1000").await.expect(200);
    admin.get("/topics?limit=1001").await.expect_problem(422, "1000");

    let alice = portal.sign_in("alice").await;
    alice
        .submit(&alice.get("/tokens").await, "Make the token", &[("x", ""); 5001])
        .await
        .expect(413, "too many fields");
}

#[tokio::test]
async fn files_beyond_their_limits_are_refused() {
    let cli = Cli::offline();
    let comment = |bytes: usize| format!("#{}\n", " ".repeat(bytes - 2));
    cli.write("topicdesk.toml", &comment((1 << 20) + 1));
    cli.run("doctor").await.fails_with("larger than 1 MiB");

    cli.write("one.yaml", &comment((8 << 20) + 1));
    cli.run("validate -f one.yaml").await.fails_with("over the limit of 8.0 MiB");
    cli.write("two/a.yaml", &comment(4 << 20));
    cli.write("two/b.yaml", &comment((4 << 20) + 1));
    cli.run("validate -f two").await.fails_with("together are over the limit");
    names(5001).iter().for_each(|name| cli.write(&format!("many/{name}.yaml"), ""));
    cli.run("validate -f many").await.fails_with("limit of 5000 files");

    cli.write("deep.yaml", &format!("topics: {}{}", "[".repeat(32), "]".repeat(32)));
    cli.run("validate -f deep.yaml").await.fails_with("limit of 32 levels");
    let tenfold = |n: usize| format!("x-{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    cli.write("bomb.yaml", &format!("x-0: &a0 x\n{}", (1..=6).map(tenfold).collect::<String>()));
    cli.run("validate -f bomb.yaml").await.fails_with("limit of 500000 values");
}

#[tokio::test]
async fn each_caller_has_a_rate_limit_of_its_own_and_is_told_when_to_come_back() {
    let limit = "server.rate_limit = { requests = 8, per = '1 day', address_header = 'X-Forwarded-For' }";
    let portal = Portal::builder().clusters(&["test-int"]).toml(limit).start().await;
    let (payments, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    for _ in 0..8 {
        payments.get("/topics").await.expect(200);
    }
    let refused = payments.ask_for_topic("orders", json!({})).await;
    let wait: u64 = refused.headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((10_000..=10_801).contains(&wait), "{wait}");
    refused.expect_problem(429, "too many requests");
    portal.team("logistics", "test-int").get(&format!("/topics/{}", portal.name("orders-dev"))).await.expect(404);

    alice.get("/teams").await.expect(200, "payments");
    eventually("alice is refused", async || alice.get("/teams").await.status == 429).await;
    assert!(alice.get("/teams").await.expect(429, "too many requests").headers.contains_key("retry-after"));
    alice.get("/readyz").await.expect(200, "ready");

    // Neither a made-up token nor a made-up first address buys another allowance.
    let stranger = async |n: usize, address: &str| {
        let request = portal.with_token(&format!("guess-{n}")).request(Method::GET, "/clusters");
        Reply::of(request.header("x-forwarded-for", format!("198.51.100.{n}, {address}"))).await.status
    };
    for n in 0..8 {
        assert_eq!(stranger(n, "192.0.2.1").await, 401);
    }
    assert_eq!([stranger(8, "192.0.2.1").await, stranger(9, "192.0.2.2").await], [429, 401]);
}

#[tokio::test]
async fn the_command_line_waits_out_a_short_rate_limit_and_reports_a_long_one() {
    for (per, is_short) in [("2 seconds", true), ("1 day", false)] {
        let limit = format!("server.rate_limit = {{ requests = 1, per = '{per}' }}");
        let portal = Portal::builder().clusters(&["test-int"]).toml(&limit).start().await;
        let cli = Cli::through(&portal, "payments", "test-int");
        cli.declare(&portal.id, "topics:\n  $-orders: {}\n");
        let ran = cli.run("plan -f topics.yaml").await;
        assert_eq!(ran.err.contains("too many requests"), !is_short, "{}", ran.err);
        assert_eq!(ran.out.contains("1 to add"), is_short, "{}", ran.out);
    }
}
