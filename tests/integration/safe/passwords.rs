//! A reset ends every old password, and never leaves one that nobody has.

use super::lab;
use crate::support::*;

#[tokio::test]
async fn a_reset_replaces_both_mechanisms_and_one_that_times_out_still_gives_its_password() {
    let jaas = "listener.name.client.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;";
    let both = format!("sasl.enabled.mechanisms=SCRAM-SHA-512,SCRAM-SHA-256\n{jaas}");
    let mut broker = ScratchBroker::builder().properties(&both).start().await;
    let (portal, cluster) = (lab(&broker, "scan_interval = '1 hour'").await, broker.cluster());
    let payments = portal.team("payments", "lab");
    let (topic, first) = (payments.topic("orders").await, payments.user("app").await);
    payments.grant(&topic, &first, "producer").await;
    let add = [
        "--alter",
        "--entity-type",
        "users",
        "--entity-name",
        &first.name,
        "--add-config",
        "SCRAM-SHA-256=[password=leaked]",
    ];
    cluster.tool("ConfigCommand", &add).await;
    let leaked = cluster.client(&first.name, "leaked").with("sasl.mechanism", "SCRAM-SHA-256");
    leaked.produce(&topic, &["one"]).await;
    let reset = format!("/users/{}/reset", first.name);
    let second = payments.user_from(&payments.post(&reset, json!({})).await.expect(200));
    leaked.assert_cannot_sign_in(&topic).await;
    second.with("sasl.mechanism", "SCRAM-SHA-256").produce(&topic, &["two"]).await;

    // The reset has found the cluster up and waits to commit, when the broker stalls.
    let mut gate = portal.database().await;
    sqlx::raw_sql("BEGIN; SELECT FROM credentials FOR UPDATE").execute(&mut gate).await.unwrap();
    let stall = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'MERGE%' AND wait_event_type = 'Lock'";
        eventually("the reset waits", async || portal.count(waiting).await > 0).await;
        broker.freeze();
        drop(gate);
    };
    let (answer, ()) = tokio::join!(payments.post(&reset, json!({})), stall);
    let third = payments.user_from(&answer.expect(202));
    let rows = async || portal.as_admin().get("/audit?action=user.reset").await.expect(200)["rows"].take();
    assert_eq!(rows().await[0]["outcome"], "pending");
    broker.thaw();
    third.produce(&topic, &["three"]).await;
    second.assert_cannot_sign_in(&topic).await;
    portal.settle().await;
    let outcomes: Vec<String> = rows().await.as_array().unwrap().iter().map(|row| text(&row["outcome"])).collect();
    assert_eq!(outcomes, ["done", "done"]);
}

#[tokio::test]
async fn a_password_deleted_outside_is_drift_until_it_is_reset_or_given_up() {
    let (portal, cluster) = (super::on_test_int().await, Cluster::named("test-int"));
    let payments = portal.team("payments", "test-int");
    let (mended, dropped) = (payments.user("mended").await, payments.user("dropped").await);
    let next =
        text(&payments.post(&format!("/users/{}/credentials", dropped.name), json!({})).await.expect(201)["name"]);
    for name in [&mended.name, &next] {
        cluster.apply(&[engine::Step::DeleteCredential { user: name.clone() }]).await;
    }
    payments
        .delete(&format!("/users/{0}/credentials/{0}", dropped.name))
        .await
        .expect_problem(409, "no working password");
    payments.scan().await;
    let drift = async || payments.get("/drift").await.expect(200)["drift"].take();
    assert_eq!(drift().await.as_array().unwrap().len(), 2);
    portal
        .sign_in("alice")
        .await
        .get("/drift/test-int")
        .await
        .expect(200, &format!("The password of {} is gone", mended.principal));

    assert!(
        payments
            .user_from(&payments.post(&format!("/users/{}/reset", mended.name), json!({})).await.expect(200))
            .signs_in()
            .await
    );
    let finding = format!("/drift/{}", drift().await[0]["id"]);
    payments.post(&format!("{finding}/restore"), json!({})).await.expect_problem(409, "only a reset");
    payments.post(&format!("{finding}/accept"), json!({})).await.expect(204);
    payments.scan().await;
    assert_eq!(drift().await, json!([]));
    assert_eq!(
        payments.get(&format!("/users/{}", dropped.name)).await.expect(200)["credentials"][1]["password"],
        "unset"
    );
}
