//! An older backup of the database, restored after the cluster has moved on, changes nothing on it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use model::acl::Acl;

use crate::support::{Cluster, Portal, Value, eventually, json};

fn run(program: &str, arguments: &[&str]) {
    let output = Command::new(program).args(arguments).output().unwrap_or_else(|why| panic!("{program}: {why}"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Each topic's id and settings, and the ACLs.
async fn contents(broker: &Cluster, id: &str) -> (BTreeMap<String, String>, BTreeSet<Acl>) {
    let topics = broker.kafka.topics(&Vec::from_iter(broker.topics_with(id).await)).await.unwrap().live;
    let topics = topics.into_iter().map(|(name, live)| (name, format!("{:?} {:?}", live.id, live.spec())));
    (topics.collect(), broker.acls_with(id).await)
}

#[tokio::test]
async fn a_restored_dump_carries_out_nothing_that_it_had_yet_to_do() {
    let production = "tier = 'production'\nquarantine = '1 hour'\nauto_repair = true";
    let mut portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", production).start().await;
    let (payments, admin, broker) =
        (portal.team("payments", "test-int"), portal.admin("test-int"), Cluster::named("test-int"));
    let at = |topic: &str| format!("/topics/{topic}");
    let (orders, remade) = (payments.topic("orders").await, payments.topic("remade").await);
    let (spared, restored) = (payments.topic("spared").await, payments.topic("restored").await);
    let (back_in, doomed) = (payments.topic("back-in").await, payments.topic("doomed").await);
    let (app, guest, leaver) =
        (payments.user("app").await, payments.user("guest").await, payments.user("leaver").await);
    payments.grant(&remade, &app, "producer").await;
    let regranted = payments.grant(&orders, &app, "consumer").await;
    let revoked_since = payments.grant(&orders, &app, "producer").await;
    payments.grant_with(&orders, json!({"principal": guest.principal, "role": "producer", "expires": "1 hour"})).await;
    for topic in [&restored, &back_in] {
        admin.delete(&at(topic)).await.expect(204);
    }

    // The backup is taken with changes on their way, and with every deadline just past.
    let lead = portal.usurp("test-int").await;
    admin.delete(&format!("{}?immediately=true", at(&remade))).await.expect(202);
    admin.delete(&at(&spared)).await.expect(202);
    payments.delete(&regranted).await.expect(202);
    payments.delete(&format!("/users/{}", leaver.name)).await.expect(202);
    payments.patch(&at(&orders), json!({"configs": {"retention.ms": 60_000}})).await.expect(202);
    portal.sql("UPDATE topics SET purge_at = purge_at - interval '1 hour'").await;
    portal.sql("UPDATE grants SET expires_at = expires_at - interval '1 hour'").await;
    let (dump, url) = (tempfile::NamedTempFile::new().unwrap(), portal.database_url());
    run("pg_dump", &["--format=custom", "--file", dump.path().to_str().unwrap(), &url]);
    portal.sql("UPDATE topics SET purge_at = purge_at + interval '1 hour'").await;
    drop(lead);
    payments.get_until(&at(&orders), |topic| !topic["grants"].to_string().contains(&guest.name)).await;
    portal.settle().await;

    // Then people change their minds.
    payments.topic("remade").await;
    payments.grant(&remade, &app, "producer").await;
    payments.grant(&orders, &app, "consumer").await;
    payments.grant(&orders, &guest, "producer").await;
    payments.delete(&revoked_since).await.expect(204);
    payments.user("leaver").await;
    payments.patch(&at(&orders), json!({"configs": {"retention.ms": -1}})).await.expect(200);
    for topic in [&spared, &restored, &back_in] {
        payments.post(&format!("{}/restore", at(topic)), json!({})).await.expect(204);
    }
    admin.delete(&at(&back_in)).await.expect(204);
    payments.topic("newer").await;
    let before = contents(&broker, &portal.id).await;

    portal.kill();
    run("pg_restore", &["--clean", "--dbname", &url, dump.path().to_str().unwrap()]);
    portal.restart().await;
    admin.get_until("", |cluster| cluster["up"] == true).await;
    // Enough for automatic repair, which acts on what two scans have shown.
    for _ in 0..3 {
        admin.scan().await;
    }
    portal.settle().await;
    assert_eq!(contents(&broker, &portal.id).await, before);
    assert!(broker.has_user(&leaver.name).await);
    let log = portal.as_admin().get("/audit?action=cluster.recover").await;
    assert!(
        log.text.contains("Withdrew 5 pending changes, restarted 2 quarantines and gave 1 expired"),
        "{}",
        log.text
    );

    // What is asked for now is done, and repair resumes once people have settled the differences.
    admin.delete(&format!("{}?immediately=true", at(&doomed))).await.expect(204);
    broker.await_no_topic(&doomed).await;
    payments.post(&format!("{}/restore", at(&restored)), json!({})).await.expect(204);
    admin.scan().await;
    let drift = admin.get("/drift").await.expect(200);
    let rows = drift.as_object().unwrap().values().find_map(Value::as_array).unwrap();
    for row in rows.iter().filter(|row| row["topic"] == orders.as_str()) {
        admin.post(&format!("/drift/{}/accept", row["id"]), json!({})).await.expect(204);
    }
    admin.scan().await;
    admin.scan().await;
    broker.set_config(&spared, "segment.ms", "3600000").await;
    eventually("new drift is repaired", async || {
        admin.scan().await;
        !broker.topic(&spared).await.unwrap().overrides.contains_key("segment.ms")
    })
    .await;
}

#[tokio::test]
async fn a_server_started_on_old_files_counts_as_a_restore_and_a_long_pause_alone_does_not() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    for (name, last_beat, survives) in [("paused", "9 minutes", false), ("copied", "11 minutes", true)] {
        let topic = payments.topic(name).await;
        let lead = portal.usurp("test-int").await;
        payments.delete(&format!("/topics/{topic}")).await.expect(202);
        let at = format!("pg_postmaster_start_time() - interval '{last_beat}'");
        portal.sql(&format!("UPDATE heartbeats SET written_by = DEFAULT, at = {at}")).await;
        drop(lead);
        portal.settle().await;
        assert_eq!(broker.topic(&topic).await.is_some(), survives, "{name}");
    }
}
