//! Services in files, and the export that folds every cluster into one.

use super::{ORDER, client_of, everywhere};
use crate::support::{Cli, Portal, json, stack};

const CLUSTERS: [&str; 4] = ["test-int", "prod-int", "test-ext", "prod-ext"];

/// Asserts that a file changes nothing on any cluster.
async fn assert_empty_plans(portal: &Portal, file: &str) {
    for cluster in CLUSTERS {
        let cli = Cli::through(portal, "payments", cluster);
        cli.write("topics.yaml", file);
        let ran = cli.run("plan -f topics.yaml --detailed-exitcode").await;
        assert_eq!(ran.code, Some(0), "on {cluster}: {}{}\n{file}", ran.out, ran.err);
    }
}

#[tokio::test]
async fn an_export_is_one_file_whose_plan_is_empty_everywhere() {
    let registry = format!("schema_registry.url = {:?}", stack::registry());
    let portal = Portal::builder()
        .clusters(&CLUSTERS)
        .cluster_toml("test-int", &registry)
        .cluster_toml("prod-int", &registry)
        .start()
        .await;
    let (api, [name, orders]) = (portal.as_team("payments"), ["shop", "orders"].map(|name| portal.name(name)));
    let (paid, test) = (everywhere(&portal, "payments", "paid").await, portal.team("payments", "test-int"));
    let topic = json!({"name": orders, "description": "Line one.\n\n- *two*", "labels": {"domain": "shop"}, "links": ["Wiki https://example.com/a"], "classification": "internal"});
    let body = json!({
        "name": name, "environments": ["dev", "staging", "prod"], "style": "retrying", "produces": [orders], "consumes": [paid],
        "topics": [topic], "schemas": {&orders: {"schema": ORDER}}, "description": "Sells.",
    });
    api.post("/services", body).await.expect(201);
    api.on("prod-int")
        .patch(&format!("/topics/{orders}-prod"), json!({"partitions": 12, "configs": {"retention.ms": "30 days"}}))
        .await
        .expect(200);
    test.user_of(&test.topic("draft").await, "tool").await;
    portal.team("payments", "prod-ext").topic("partners").await;

    let whole =
        Cli::offline().env("TOPICDESK_URL", &portal.origin).env("TOPICDESK_TOKEN", api.token.as_deref().unwrap());
    let file = whole.run("export --team payments").await.exits(0);
    for once in [format!("  {orders}:"), format!("  {name}:"), "style: retrying".into(), "Order".into()] {
        assert_eq!(file.matches(&once).count(), 1, "{once} in {file}");
    }
    assert!(!file.contains("-staging"), "{file}");
    assert_empty_plans(&portal, &file).await;
    whole.write("topics.yaml", &file);
    whole.run("validate -f topics.yaml").await.exits(0);

    // Each cluster's own export keeps to that cluster, also beside the others.
    let mut apart = Vec::new();
    for cluster in ["test-int", "prod-int"] {
        apart.push(Cli::through(&portal, "payments", cluster).run("export --team payments").await.exits(0));
    }
    assert_empty_plans(&portal, &apart[0]).await;
    assert_empty_plans(&portal, &apart.join("---\n")).await;
}

#[tokio::test]
async fn a_file_launches_a_service_and_pages_then_leave_it_alone() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (cli, api, name) =
        (Cli::through(&portal, "payments", "test-int"), portal.as_team("payments"), portal.name("shop"));
    let file = "source: {name: git}\nenvironments: [dev, staging]\ntopics:\n  $-orders: {labels: [pii]}\nservices:\n  $-shop:\n    produces: [$-orders]\n";
    cli.declare(&portal.id, file);
    cli.run("apply -f topics.yaml").await.exits(0);
    let users = api.post(&format!("/services/{name}/passwords"), json!({})).await.expect(200)["users"].clone();
    client_of(&users[1]).produce(&portal.name("orders-staging"), &["one"]).await;
    client_of(&users[0]).assert_cannot_produce(&portal.name("orders-staging")).await;
    api.patch(&format!("/services/{name}"), json!({"produces": []})).await.expect_problem(409, "managed by git");
    api.delete(&format!("/services/{name}")).await.expect_problem(409, "managed by git");
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    cli.declare(&portal.id, &file.replace("[$-orders]", "[$-orders-dev]"));
    cli.run("plan -f topics.yaml").await.fails_with("Leave the environment's suffix off");
}

#[tokio::test]
async fn a_request_that_relies_on_its_own_run_is_approved_and_the_dead_letters_are_guarded() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, logistics, bob) =
        (portal.team("payments", "test-int"), portal.team("logistics", "test-int"), portal.sign_in("bob").await);
    for (topic, mask) in [("people", "email"), ("parcels", "street")] {
        let topic = logistics.topic_with(topic, json!({"classification": "personal"})).await;
        logistics.patch(&format!("/topics/{topic}"), json!({"masks": [mask]})).await.expect(200);
    }
    let approve = async || {
        let all = portal.as_admin().get("/requests").await.expect(200)["requests"].take();
        let open = Vec::from_iter(all.as_array().unwrap().iter().filter(|one| one["state"] == "open"));
        assert_eq!(open.len(), 1, "{all}");
        bob.submit(&super::request_page(&bob, open[0]).await, "Approve", &[]).await.expect(200, "Approved, and done");
    };
    let guards = async |service: &str| {
        let topic = payments.get(&format!("/topics/{}-dlq-dev", portal.name(service))).await.expect(200);
        json!([topic["masks"], topic["classification"]])
    };

    let cli = Cli::through(&portal, "payments", "test-int");
    cli.declare(
        &portal.id,
        "source: repo\nenvironments: [dev]\nservices:\n  $-shop: {style: retrying, consumes: [$-people]}",
    );
    cli.run("plan -f topics.yaml -o saved.json").await.exits(0);
    assert!(cli.run("apply -p saved.json").await.out.contains("1 awaiting approval"));
    approve().await;
    assert_eq!(guards("shop").await, json!([["email"], "personal"]));
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);

    let (api, own) = (portal.as_team("payments"), portal.name("own"));
    let launch = json!({"name": portal.name("desk"), "environments": ["dev"], "style": "retrying", "produces": [own], "consumes": [own]});
    api.post("/services", launch).await.expect(201);
    let path = format!("/services/{}", portal.name("desk"));
    api.patch(&path, json!({"topics": [{"name": own, "partitions": 9}]}))
        .await
        .expect_problem(422, "keeps its settings");
    api.patch(&path, json!({"consumes": [portal.name("parcels")], "reason": "To track."})).await.expect(202);
    approve().await;
    assert_eq!(guards("desk").await, json!([["street"], "personal"]));
}
