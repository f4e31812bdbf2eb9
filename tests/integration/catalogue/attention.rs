//! What needs attention, for whom, and a cluster's health.

use crate::support::{Cluster, Portal, ScratchBroker, Value, json, text};
use model::topic::TopicSpec;

fn kinds_of(attention: &Value, name: &str) -> Vec<String> {
    let own = attention["matters"].as_array().unwrap().iter().filter(|matter| text(&matter["name"]).contains(name));
    own.map(|matter| text(&matter["kind"])).collect()
}

#[tokio::test]
async fn a_team_sees_its_own_matters_until_they_are_remedied() {
    let portal = Portal::builder().cluster_toml("test-int", "stuck_after = \"1 second\"").quick_scans().start().await;
    let (team, api, kafka) =
        (portal.team("payments", "test-int"), portal.as_team("payments"), Cluster::named("test-int"));
    let (production, fragile) = (Cluster::named("prod-int"), portal.name("fragile-prod"));
    production
        .create_topic_with(&fragile, TopicSpec { partitions: 1, replication_factor: 1, ..TopicSpec::default() })
        .await;
    production.await_topic(&fragile).await;
    portal
        .admin("prod-int")
        .post("/adoptions", json!({"team": "payments", "select": {"topics": [fragile]}}))
        .await
        .expect(200);
    assert_eq!(kinds_of(&api.get("/attention").await.expect(200), &fragile), ["policy"]);

    let (drifted, idle, read, user) =
        (team.topic("drifted").await, team.topic("idle").await, team.topic("read").await, team.user("reader").await);
    kafka.set_config(&drifted, "segment.ms", "999999").await;
    team.grant_with(&read, json!({"principal": user.name, "role": "consumer", "expires": "2 days"})).await;
    kafka.super_client().produce(&read, &["poison"]).await;
    kafka.super_client().commit(&user.name, &read, &[(0, 0)]).await;
    let _member = user.consumer(&read, &user.name);
    portal
        .sql(&format!("UPDATE observed_topics SET written_at = now() - interval '40 days' WHERE name = '{idle}'"))
        .await;
    let logistics = portal.team("logistics", "test-int");
    let ask = json!({"principal": logistics.user("other").await.name, "role": "consumer", "reason": "Please."});
    logistics.post(&format!("/topics/{read}/access-requests"), ask).await.expect(202);
    api.get_until("/attention", |all| kinds_of(all, &portal.id) == ["group", "drift", "expiring", "policy", "idle"])
        .await;
    assert_eq!(portal.as_team("logistics").get("/attention").await.expect(200)["matters"], json!([]));

    let alice = portal.sign_in("alice").await;
    let home = alice.get("/").await;
    assert_eq!(home.texts("#attention li > span .badge"), ["request", "group", "drift", "expiring", "policy", "idle"]);
    for remedy in home.attributes("#attention .button", "href") {
        assert_eq!(alice.get(&remedy).await.status, 200, "{remedy}");
    }
    let form = alice.get(&home.link(&format!("Edit: {fragile}"))).await;
    alice
        .submit(
            &alice.submit(&form, "Preview the change", &[("replication_factor", "3")]).await,
            "Apply the change",
            &[],
        )
        .await;
    team.delete(&format!("/topics/{idle}")).await.expect(204);
    assert_eq!(kinds_of(&api.get("/attention").await.expect(200), &portal.id), ["group", "drift", "expiring"]);
}

#[tokio::test]
async fn a_new_installation_shows_its_next_step_and_a_cluster_its_lost_broker() {
    let broker = ScratchBroker::start().await;
    let mut second = broker.add_broker(2).await;
    let portal = Portal::builder().clusters(&[]).scratch("own", &broker).quick_scans().start().await;
    let (admin, kafka) = (portal.sign_in("admin").await, broker.cluster());
    admin.get("/").await.expect(200, "Next step. One form makes");
    for (name, replication_factor) in [("single", 1), ("double", 2)] {
        kafka.create_topic_with(name, TopicSpec { partitions: 2, replication_factor, ..TopicSpec::default() }).await;
    }
    let api = portal.as_admin();
    api.get_until("/attention", |all| {
        all["next_step"]["path"] == "/onboard/own" && all["matters"][0]["text"] == "Without an owner: 2 topics."
    })
    .await;
    api.get_until("/clusters/own", |cluster| cluster["disks"]["2"]["total"].as_i64() > Some(0)).await;

    second.stop().await;
    api.get_until("/clusters/own", |cluster| {
        let health = &cluster["health"];
        health["offline"] == 1 && health["short"] == 2 && health["brokers"][1]["up"] == false
    })
    .await;
    admin.get("/").await.expect(200, "1 broker down, 1 partition offline, 2 partitions short of replicas");
    admin
        .get("/clusters/main/own")
        .await
        .expect(200, "Brokers up 1 of 2")
        .expect(200, "Broker 2 down")
        .expect(200, "% full");
}
