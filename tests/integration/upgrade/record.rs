//! Makes the fixtures with the released binary:
//!
//! ```sh
//! TOPICDESK_RELEASED_BINARY=PATH cargo test --test integration upgrade::record -- --ignored
//! ```

use std::collections::BTreeMap;
use std::process::Command;

use model::acl::{Operation, Resource};

use super::commands::{AFTER, MODES, Scene};
use super::database::{OnBroker, declared};
use super::{CLUSTERS, FIXTURE_ID, configured, fixture_path, released_binary};
use crate::one_road::{approve, drift};
use crate::support::{Cluster, Portal, allow, json};

fn save(name: &str, portal: &Portal, text: &str) {
    std::fs::write(fixture_path(name), text.trim().replace(&portal.id, FIXTURE_ID) + "\n").unwrap();
}

#[tokio::test]
#[ignore = "rewrites the fixtures"]
async fn saved_plans() {
    let released = released_binary().expect("TOPICDESK_RELEASED_BINARY names the release");
    for mode in MODES {
        let scene = Scene::new(Portal::builder().binary(&released), mode, &released).await;
        scene.cli.declare(&scene.portal.id, AFTER);
        scene.cli.run("plan -f topics.yaml --prune --out saved.json").await.exits(0);
        let saved = serde_json::from_slice(&std::fs::read(scene.cli.path("saved.json")).unwrap()).unwrap();
        assert_eq!(scene.released_fingerprint(&saved).await, saved["report"]["fingerprint"]);
        save(&format!("plan-{mode}.json"), &scene.portal, &serde_json::to_string_pretty(&saved).unwrap());
    }
}

#[tokio::test]
#[ignore = "rewrites the fixtures"]
async fn database() {
    let released = released_binary().expect("TOPICDESK_RELEASED_BINARY names the release");
    let mut portal = configured().binary(&released).start().await;
    file_requests(&portal).await;
    let _leads = leave_changes_pending(&portal).await;
    portal.kill();

    let mut brokers = BTreeMap::new();
    for cluster in CLUSTERS {
        brokers.insert(cluster, OnBroker::read(&Cluster::named(cluster), &portal.id).await);
    }
    save("brokers.json", &portal, &serde_json::to_string_pretty(&brokers).unwrap());

    // Scans have seen other tests' names too, and a session holds a token of Keycloak's.
    for table in ["observed_topics", "observed_acls", "observed_names", "usage_meters", "usage_days"] {
        portal.sql(&format!("DELETE FROM {table} t WHERE t::text NOT LIKE '%{}%'", portal.id)).await;
    }
    portal.sql("DELETE FROM sessions").await;
    let now: String = sqlx::query_scalar("SELECT now()::text").fetch_one(&mut portal.database().await).await.unwrap();
    let options = ["--no-owner", "--no-privileges", "--no-comments", "--rows-per-insert=1000"];
    let dump = Command::new("pg_dump").args(options).arg(portal.database_url()).output().unwrap();
    assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
    let dump = String::from_utf8(dump.stdout).unwrap();
    let is_sql = |line: &&str| !(line.is_empty() || line.starts_with("--") || line.starts_with('\\'));
    let statements = Vec::from_iter(dump.lines().filter(is_sql)).join("\n");
    save("database.sql", &portal, &format!("-- Dumped at {now}\n{statements}"));
}

/// One of each kind, by tokens, by a person and by files.
async fn file_requests(portal: &Portal) {
    let bob = portal.sign_in("bob").await;

    let (team, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    team.ask_for_topic("wide", json!({"partitions": 6})).await.expect(202);
    let (shared, moving, stray) = (team.topic("shared").await, team.topic("moving").await, portal.name("stray"));
    portal.team("logistics", "test-int").user("guest").await;
    let form = bob.get(&format!("/topics/test-int/{shared}/request-access")).await;
    let answers = [("role", "consumer"), ("expires", "2099-01-01"), ("reason", "To ship.")];
    bob.submit(&form, "Ask for access", &answers).await.expect(200, "until 2099-01-01");
    team.post(&format!("/topics/{moving}/transfer"), json!({"team": "logistics", "reason": "Yours."}))
        .await
        .expect(202);
    broker.create_topic(&stray).await;
    team.post("/claims", json!({"team": "payments", "select": {"topics": [stray]}, "reason": "Ours."}))
        .await
        .expect(202);

    let (team, invoices) = (portal.team("payments", "test-ext"), portal.name("invoices-dev"));
    Cluster::named("test-ext").create_topic(&invoices).await;
    let assignment = json!({"team": "payments", "select": {"topics": [invoices]}});
    portal.admin("test-ext").post("/adoptions", assignment).await.expect(200);
    let (reader, path) = (team.user("reader").await, format!("/topics/{invoices}"));
    team.grant(&invoices, &reader, "consumer").await;
    team.post(&format!("{path}/companions"), json!({"principal": reader.principal})).await.expect(202);
    team.patch(&path, json!({"description": "Sent.", "configs": {"segment.ms": "1 day"}})).await.expect(202);
    let half = team.ask_for_topic("reviewed", json!({"organisation": "Acme"})).await.expect(202);
    approve(&bob, &half).await.expect(200, "until the others have too");
    team.post("/apply", declared(portal, &["declared"])).await.expect(200);

    let team = portal.team("payments", "prod-int");
    let unused = team.topic("unused").await;
    team.post(&format!("/topics/{unused}/delete-requests"), json!({"reason": "Unused."})).await.expect(202);
    for topics in [&["kept", "pruned"][..], &["kept"]] {
        team.post("/apply", declared(portal, topics)).await.expect(200);
    }
}

/// Quarantines some topics, and then queues each kind of work while no leader takes it.
async fn leave_changes_pending(portal: &Portal) -> [sqlx::PgConnection; 2] {
    let (at, none) = (|topic: &str| format!("/topics/{topic}"), || json!({}));
    let (production, admin) = (portal.team("payments", "prod-int"), portal.admin("prod-int"));
    let client = production.user("client").await;
    for name in ["restored", "expired", "purged", "reopened", "closing"] {
        let topic = production.topic(name).await;
        production.grant(&topic, &client, "producer").await;
        if name != "closing" {
            admin.delete(&at(&topic)).await.expect(204);
        }
    }
    let replicated = production.topic_with("replicated", json!({"replication_factor": 1})).await;

    let (team, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let (orders, edited, doomed) = (team.topic("orders").await, team.topic("edited").await, team.topic("doomed").await);
    let (vanished, lost, app) = (team.topic("vanished").await, team.topic("lost").await, team.user("app").await);
    for topic in [&doomed, &vanished] {
        team.grant(topic, &app, "producer").await;
    }
    let mut grants = BTreeMap::new();
    for name in ["former", "leaver", "mended", "rotated", "rotating"] {
        grants.insert(name, team.grant(&orders, &team.user(name).await, "producer").await);
    }
    let user = |name: &str| format!("/users/{}", portal.name(name));
    team.post(&format!("{}/credentials", user("rotated")), none()).await.expect(201);
    let mended = format!("User:{}", portal.name("mended"));
    broker.remove_acls(&[allow(&mended, Operation::Write, Resource::Topic, &orders)]).await;
    broker.delete_topic(&vanished).await;
    broker.delete_topic(&lost).await;
    let settlements = [
        drift(&team, "missing_acl", &mended).await + "/restore",
        drift(&team, "missing_topic", &vanished).await + "/accept",
        drift(&team, "missing_topic", &lost).await + "/restore",
    ];

    let leads = [portal.usurp("test-int").await, portal.usurp("prod-int").await];
    admin.delete(&at(&portal.name("closing-prod"))).await.expect(202);
    production.post(&at(&portal.name("reopened-prod/restore")), none()).await.expect(202);
    production.patch(&at(&replicated), json!({"replication_factor": 2})).await.expect(202);
    team.ask_for_topic("new", none()).await.expect(202);
    for topic in [&orders, &portal.name("new-dev")] {
        team.post(&format!("{}/grants", at(topic)), json!({"principal": app.name, "role": "producer"}))
            .await
            .expect(202);
    }
    team.patch(&at(&edited), json!({"partitions": 2, "configs": {"retention.ms": "30 days"}})).await.expect(202);
    team.put(&format!("{}/quota", user("app")), json!({"request_percentage": 50})).await.expect(202);
    let retired = format!("{}/credentials/{}", user("rotated"), portal.name("rotated"));
    for path in [&at(&doomed), &grants["former"], &user("leaver"), &retired] {
        team.delete(path).await.expect(202);
    }
    for path in settlements {
        team.post(&path, none()).await.expect(202);
    }
    // These two are queued only for a cluster that counts as up.
    portal.sql("UPDATE clusters SET error = NULL WHERE name = 'test-int'").await;
    let rotation = format!("{}/credentials", user("rotating"));
    for reply in <[_; 2]>::from(tokio::join!(team.post(&rotation, none()), team.post("/scan", none()))) {
        reply.expect(202);
    }
    leads
}
