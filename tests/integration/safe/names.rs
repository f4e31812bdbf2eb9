//! What ACLs that are there already, or the lack of any, mean for a name.

use model::acl::{Operation, Pattern, Resource, Rule};

use super::{lab, on_test_int};
use crate::support::*;

#[tokio::test]
async fn a_name_is_not_free_while_a_strangers_acl_covers_it() {
    let portal = on_test_int().await;
    let (payments, logistics, admin) =
        (portal.team("payments", "test-int"), portal.team("logistics", "test-int"), portal.admin("test-int"));
    let (cluster, stranger) = (Cluster::named("test-int"), "would let a stranger in");
    let (topic, theirs) = (logistics.topic("orders").await, logistics.user("reader").await);
    logistics.grant(&topic, &theirs, "consumer").await;
    let left = [allow(&theirs.principal, Operation::Write, Resource::Topic, &topic)];
    cluster.add_acls(&left).await;
    logistics.delete(&format!("/topics/{topic}")).await.expect(204);
    payments.ask_for_topic("orders", json!({})).await.expect_problem(409, stranger);
    admin.ask_for_topic("orders", json!({"team": "payments"})).await.expect_problem(409, stranger);
    let file = Cli::through(&portal, "payments", "test-int");
    file.declare(&portal.id, "team: payments\ntopics:\n  $-orders-dev: {partitions: 1}\n");
    file.run("apply -f topics.yaml").await.fails_with(stranger);
    cluster.remove_acls(&left).await;
    payments.topic("orders").await;
    theirs.assert_cannot_produce(&topic).await;
    theirs.assert_cannot_consume(&topic, &theirs.name).await;

    let prefix = portal.name("wide");
    cluster
        .add_acls(&[Rule::allow(Operation::Read, Resource::Topic, Pattern::Prefixed, &prefix).of(&theirs.principal)])
        .await;
    payments.ask_for_topic("wide-open", json!({})).await.expect_problem(409, stranger);
    admin
        .post("/namespaces", json!({"prefix": format!("{prefix}-a-"), "team": "payments"}))
        .await
        .expect_problem(409, stranger);
    let (app, streams) =
        (payments.user("app").await, json!({"kind": "streams", "application_id": prefix, "inputs": [topic]}));
    payments.ask_for_grant(&app, streams).await.expect_problem(409, stranger);
    logistics.topic("wide-open").await;

    // A team that lends its own namespace has agreed, and an admin's wildcard is only shown.
    admin.post("/namespaces", json!({"prefix": portal.name("pay-"), "team": "payments"})).await.expect(201);
    admin
        .ask_for_grant(&theirs, json!({"kind": "prefix", "prefix": portal.name("pay-"), "role": "consumer"}))
        .await
        .expect(201);
    let monitor = format!("User:{}", portal.name("monitor"));
    cluster.add_acls(&[allow(&monitor, Operation::Read, Resource::Topic, "*")]).await;
    let order = json!({"name": portal.name("pay-cards"), "environments": ["dev"]});
    let gains = payments.post("/topics-preview", order).await.expect(200)["gains"].to_string();
    assert!(gains.contains(&monitor) && gains.contains(&theirs.principal), "{gains}");
    payments.topic("pay-cards").await;
}

#[tokio::test]
async fn where_no_acl_means_open_the_first_is_a_loss_and_removing_the_last_a_gain() {
    let broker = ScratchBroker::builder().open_to_all().start().await;
    let (portal, cluster) = (lab(&broker, "").await, broker.cluster());
    let payments = portal.team("payments", "lab");
    let (topic, user, unknown) =
        (payments.topic("orders").await, payments.user("app").await, cluster.create_user("legacy").await);
    unknown.produce(&topic, &["open"]).await;
    let report = portal.as_admin().get("/report").await.expect(200);
    assert_eq!(report["topics"][0]["producers"][0]["via"], "open");

    let doctor = String::from_utf8(portal.command().arg("doctor").output().unwrap().stdout).unwrap();
    assert!(doctor.contains(&format!("1 topic: {topic}")) && doctor.contains("--allow-principal 'User:*'"), "{doctor}");
    let direct = Cli::direct(&cluster.super_client());
    direct.write("topics.yaml", &format!("topics:\n  {topic}: {{producers: [other]}}\n"));
    assert!(direct.run("plan -f topics.yaml").await.exits(0).contains("has no ACL yet"));

    let alice = portal.sign_in("alice").await;
    let list = alice.get(&format!("/topics/lab/{topic}/permissions/producer")).await;
    let asked = alice.submit(&list, "Allow", &[("principal", &user.name)]).await.expect(200, "has no ACL yet");
    assert!(unknown.can_produce(&topic).await);
    alice.submit(&asked, "Confirm", &[]).await.expect(200, "is now a producer");
    user.produce(&topic, &["granted"]).await;
    unknown.assert_cannot_produce(&topic).await;

    let second = json!({"principal": user.name, "role": "consumer"});
    assert_eq!(
        payments.post(&format!("/topics/{topic}/grants-preview"), second).await.expect(200)["losses"],
        json!([])
    );
    let grant = text(&payments.get(&format!("/topics/{topic}")).await.expect(200)["grants"][0]["id"]);
    let revoke = alice.get(&format!("/grants/lab/{grant}/revoke")).await;
    revoke.expect(200, "that opens it to every client");
}
