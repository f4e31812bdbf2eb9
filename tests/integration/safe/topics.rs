//! A topic keeps its messages through a quarantine, acknowledges no write that one broker holds, and starts clean.

use model::acl::{Operation, Resource};
use model::topic::TopicSpec;

use super::lab;
use crate::support::*;

const MIN_ISR: &str = "min.insync.replicas";

fn config<'a>(spec: &'a TopicSpec, key: &str) -> Option<&'a str> {
    spec.configs.get(key).map(String::as_str)
}

#[tokio::test]
async fn no_message_expires_in_a_quarantine_or_for_as_long_again_after_it() {
    let eager = "log.retention.check.interval.ms=200\nlog.initial.task.delay.ms=0";
    let broker = ScratchBroker::builder().properties(eager).start().await;
    let portal = lab(&broker, "tier = 'production'\nauto_repair = true\nscan_interval = '1 second'").await;
    let (payments, admin, cluster) = (portal.team("payments", "lab"), portal.admin("lab"), broker.cluster());
    let brief = json!({"configs": {"retention.ms": "20 seconds", "retention.bytes": "1 GiB"}});
    let (topic, control) =
        (payments.topic_with("orders", brief.clone()).await, payments.topic_with("control", brief).await);
    let (user, path) = (payments.user_of(&topic, "app").await, format!("/topics/{topic}"));
    user.produce(&topic, &["kept"]).await;
    admin.delete(&path).await.expect(204);
    cluster.super_client().produce(&control, &["lost"]).await;
    eventually("the other topic's message expires", async || {
        cluster.super_client().consume(&control, "check").await.is_empty()
    })
    .await;

    // Another tool's change is drift, which can be undone but not accepted.
    let held = payments.get(&path).await.expect(200);
    assert_eq!((&held["configs"]["retention.ms"], &held["drift"]), (&json!("20000"), &json!([])));
    cluster.set_config(&topic, "retention.bytes", "4096000000").await;
    cluster.topic_until(&topic, |spec| config(spec, "retention.bytes") == Some("-1")).await;
    portal.settle().await;
    assert_eq!(payments.get(&path).await.expect(200)["configs"], held["configs"]);

    portal.sql("UPDATE topics SET hold = jsonb_set(hold, '{since}', to_jsonb((hold ->> 'since')::bigint - 3600)) WHERE hold IS NOT NULL").await;
    payments.post(&format!("{path}/restore"), json!({})).await.expect(204);
    assert_eq!(user.consume(&topic, &user.name).await, ["kept"]);
    let left = portal
        .count(
            "SELECT (hold ->> 'until')::bigint - extract(epoch FROM now())::bigint FROM topics WHERE hold IS NOT NULL",
        )
        .await;
    assert!((3400..3900).contains(&left), "{left} seconds are left");
    portal
        .sign_in("alice")
        .await
        .get(&format!("/clusters/main/lab/{topic}"))
        .await
        .expect(200, "no message expires until");
    let file = Cli::through(&portal, "payments", "lab");
    let declared = "topics:\n  $-orders-dev: {configs: {retention.ms: 20000, retention.bytes: 1 GiB}}\n";
    file.declare(&portal.id, &format!("team: payments\n{declared}"));
    assert!(file.run("plan -f topics.yaml").await.exits(0).contains("No changes"));

    portal.sql("UPDATE topics SET hold = jsonb_set(hold, '{until}', '0') WHERE hold IS NOT NULL").await;
    let own = cluster.topic_until(&topic, |spec| config(spec, "retention.ms") == Some("20000")).await;
    assert_eq!(config(&own, "retention.bytes"), Some("1073741824"));
}

#[tokio::test]
async fn a_hold_covers_the_clusters_default_compaction_and_older_quarantines_and_yields_to_an_edit() {
    let portal = Portal::builder()
        .clusters(&["prod-int"])
        .cluster_toml("prod-int", "approvals.edit = ['logistics']")
        .start()
        .await;
    let (payments, admin, cluster) =
        (portal.team("payments", "prod-int"), portal.admin("prod-int"), Cluster::named("prod-int"));
    let (plain, older) = (payments.topic("plain").await, payments.topic("older").await);
    let compacted = payments.topic_with("keys", json!({"configs": {"cleanup.policy": "compact"}})).await;
    for topic in [&plain, &compacted] {
        admin.delete(&format!("/topics/{topic}")).await.expect(204);
    }
    portal
        .sql(&format!("UPDATE topics SET status = 'quarantined', purge_at = now() + '1 day' WHERE name = '{older}'"))
        .await;
    for topic in [&plain, &older] {
        cluster.topic_until(topic, |spec| config(spec, "retention.ms") == Some("-1")).await;
    }
    cluster.topic_until(&compacted, |spec| config(spec, "min.compaction.lag.ms") == Some("3153600000000")).await;

    portal.settle().await;
    portal.sql("UPDATE topics SET hold = jsonb_set(hold, '{since}', '1000000000')").await;
    payments.post(&format!("/topics/{plain}/restore"), json!({})).await.expect(204);
    let edit = json!({"configs": {"retention.ms": "30 days"}});
    let preview = payments.post(&format!("/topics/{plain}/edit-preview"), edit).await.expect(200);
    assert_eq!(preview["discards_data"], true, "it is shorter than the hold");
    portal.sql("UPDATE topics SET hold = jsonb_set(hold, '{until}', '0') WHERE status = 'active'").await;
    cluster.topic_until(&plain, |spec| config(spec, "retention.ms").is_none()).await;
}

#[tokio::test]
async fn a_new_topic_with_three_replicas_has_two_in_sync_by_every_route() {
    let portal = Portal::builder().cluster_toml("prod-int", "policy.allowed_configs = []").start().await;
    let (payments, cluster) = (portal.team("payments", "prod-int"), Cluster::named("prod-int"));
    let by_api = payments.topic("api").await;
    let source = portal.team("payments", "test-int").topic("promoted").await;
    let stage = json!({"cluster": "prod-int", "environment": "prod"});
    portal.team("payments", "test-int").post(&format!("/topics/{source}/promote"), stage).await.expect(200);
    let alice = portal.sign_in("alice").await;
    let form = alice.get("/topics/prod-int/new").await;
    let button = form.texts("main form button.primary").remove(0);
    alice.submit(&form, &button, &[("name", &portal.name("form")), ("environments", "prod")]).await;
    let (through, direct) = (Cli::through(&portal, "payments", "prod-int"), Cli::direct(&cluster.super_client()));
    through.declare(&portal.id, "team: payments\ntopics:\n  $-file-prod: {partitions: 1}\n");
    direct.declare(&portal.id, "topics:\n  $-direct-prod: {partitions: 1}\n");
    for cli in [&through, &direct] {
        cli.run("apply -f topics.yaml").await.exits(0);
        assert!(cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0).contains("No changes"));
    }
    for name in ["api", "promoted", "form", "file", "direct"] {
        let spec = cluster.await_topic(&portal.name(&format!("{name}-prod"))).await;
        assert_eq!((spec.replication_factor, config(&spec, MIN_ISR)), (3, Some("2")), "{name}");
    }
    let fewer = payments.topic_with("fewer", json!({"replication_factor": 2})).await;
    assert_eq!(config(&cluster.await_topic(&fewer).await, MIN_ISR), None);
    assert_eq!(config(&Cluster::named("test-int").await_topic(&source).await, MIN_ISR), None);

    let above = "above the replication factor";
    portal
        .team("payments", "test-int")
        .ask_for_topic("more", json!({"configs": {MIN_ISR: 2}}))
        .await
        .expect_problem(422, above);
    for edit in [json!({"configs": {MIN_ISR: 4}}), json!({"replication_factor": 1})] {
        payments.patch(&format!("/topics/{by_api}"), edit).await.expect_problem(422, above);
    }
    for topic in ["$-direct-prod: {replication_factor: 1}", "$-new-prod: {configs: {min.insync.replicas: 4}}"] {
        direct.declare(&portal.id, &format!("topics:\n  {topic}\n"));
        direct.run("apply -f topics.yaml").await.fails_with(above);
    }
    let offline = Cli::offline();
    offline.declare(&portal.id, "topics:\n  $-new-prod: {replication_factor: 3, min_insync_replicas: 4}\n");
    offline.run("validate -f topics.yaml").await.fails_with(above);

    // Saying `default` is not leaving it out.
    for (cli, name) in [(&through, "file"), (&direct, "direct")] {
        let topics = format!("topics: {{$-{name}-prod: , $-{name}2-prod: }}");
        cli.declare(&portal.id, &format!("team: payments\ndefaults: {{min_insync_replicas: default}}\n{topics}"));
        cli.run("apply -f topics.yaml").await.exits(0);
        cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
        for topic in [format!("{name}-prod"), format!("{name}2-prod")] {
            let is_default = async || config(&cluster.await_topic(&portal.name(&topic)).await, MIN_ISR).is_none();
            eventually("it follows the cluster", is_default).await;
        }
    }
}

#[tokio::test]
async fn a_topic_made_anew_does_not_get_the_old_ones_settings_when_the_broker_restarts() {
    // With no snapshot in between, a restart replays each topic's configs and its deletion in one go.
    let rare = "metadata.log.max.record.bytes.between.snapshots=20000000";
    let mut broker = ScratchBroker::builder().properties(rare).start().await;
    let portal = lab(&broker, "scan_interval = '1 hour'").await;
    let (payments, cluster) = (portal.team("payments", "lab"), broker.cluster());
    let old = json!({"configs": {"retention.ms": "1 minute", "cleanup.policy": "compact,delete"}});

    let deleted = payments.topic_with("deleted", old.clone()).await;
    payments.delete(&format!("/topics/{deleted}")).await.expect(204);
    payments.topic("deleted").await;

    let outside = portal.name("outside-dev");
    cluster.tool("TopicCommand", &["--create", "--topic", &outside, "--config", "retention.ms=60000"]).await;
    payments.scan().await;
    cluster.tool("TopicCommand", &["--delete", "--topic", &outside]).await;
    cluster.await_no_topic(&outside).await;
    payments.scan().await;
    payments.topic("outside").await;

    let direct = Cli::direct(&cluster.super_client());
    direct.write("topics.yaml", "topics:\n  direct: {configs: {retention.ms: 60000}}\n");
    direct.run("apply -f topics.yaml").await.exits(0);
    direct.run("topics delete -f topics.yaml").await.exits(0);
    direct.write("topics.yaml", "topics:\n  direct: {partitions: 1}\n");
    direct.run("apply -f topics.yaml").await.exits(0);

    // The portal never sees this one's predecessor, so it shows the broker's fault, and the cure.
    let unseen = portal.name("unseen-dev");
    cluster.tool("TopicCommand", &["--create", "--topic", &unseen, "--config", "retention.ms=60000"]).await;
    cluster.tool("TopicCommand", &["--delete", "--topic", &unseen]).await;
    cluster.await_no_topic(&unseen).await;
    payments.topic("unseen").await;

    broker.stop().await;
    broker.resume().await;
    for name in [&deleted, &outside, "direct"] {
        assert_eq!(broker.cluster().await_topic(name).await.configs, [].into(), "{name}");
    }
    assert_eq!(config(&broker.cluster().await_topic(&unseen).await, "retention.ms"), Some("60000"));
    eventually("a scan finds it", async || payments.post("/scan", json!({})).await.status == 204).await;
    let finding = payments.get("/drift").await.expect(200)["drift"][0]["id"].take();
    payments.post(&format!("/drift/{finding}/restore"), json!({})).await.expect(204);
    broker.cluster().topic_until(&unseen, |spec| spec.configs.is_empty()).await;
}

#[tokio::test]
async fn a_write_that_timed_out_and_lands_after_a_later_one_is_undone() {
    let mut broker = ScratchBroker::start().await;
    let portal = lab(&broker, "").await;
    let (payments, cluster) = (portal.team("payments", "lab"), broker.cluster());
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let (path, lasting) =
        (format!("/topics/{topic}"), |retention: &str| json!({"configs": {"retention.ms": retention}}));

    // The last leader stops during the edit, and the broker stalls just as the next one sends the grant.
    let usurper = portal.usurp("lab").await;
    payments.patch(&path, lasting("1 hour")).await.expect(202);
    let grant =
        payments.post(&format!("{path}/grants"), json!({"principal": user.name, "role": "producer"})).await.expect(202);
    let mut gate = portal.database().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(99);
        CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(99); RETURN NEW; END';
        CREATE TRIGGER hold_up BEFORE INSERT ON managed_acls FOR EACH ROW EXECUTE FUNCTION hold_up();
        UPDATE clusters SET writing_until = now()").execute(&mut gate).await.unwrap();
    drop(usurper);
    let waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 99 AND NOT granted";
    eventually("the leader waits", async || portal.count(waiting).await > 0).await;
    broker.freeze();
    drop(gate);
    eventually("it gives the write up", async || {
        portal.count("SELECT count(*) FROM echoes WHERE echo ? 'added'").await > 0
    })
    .await;
    broker.thaw();
    portal.settle().await;
    payments.patch(&path, lasting("30 days")).await;
    payments.delete(&format!("{path}/grants/{}", text(&grant["id"]))).await;
    portal.settle().await;

    // Both land now, beside a change that is another tool's.
    cluster.set_config(&topic, "retention.ms", "3600000").await;
    cluster.set_config(&topic, "segment.ms", "3600000").await;
    cluster
        .apply(&[engine::Step::AddAcl { acl: allow(&user.principal, Operation::Write, Resource::Topic, &topic) }])
        .await;
    let mended = cluster.topic_until(&topic, |spec| config(spec, "retention.ms") == Some("2592000000")).await;
    assert_eq!(config(&mended, "segment.ms"), Some("3600000"));
    user.assert_cannot_produce(&topic).await;
}
