//! Every name has one owner: topics, prefixes, groups, transactional ids and principals.

use model::acl::{Operation, Resource};

use crate::support::{Cluster, Portal, Team, allow, json};

async fn two_teams() -> (Portal, Team, Team, Cluster) {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    (portal, payments, logistics, Cluster::named("test-int"))
}

#[tokio::test]
async fn every_name_that_a_grant_touches_is_reserved_derived_ones_too() {
    let (portal, payments, logistics, broker) = two_teams().await;
    let name = |name| portal.name(name);
    let (ours, app) = (payments.topic("in").await, payments.user("app").await);
    let connect = |group, config| {
        json!({"kind": "connect", "group": name(group), "config_topic": name(config),
               "offset_topic": format!("{}.offsets", name(group)), "status_topic": format!("{}.status", name(group))})
    };
    for grant in [
        json!({"kind": "topic", "topic": ours, "role": "consumer", "group": name("group")}),
        json!({"kind": "topic", "topic": ours, "role": "producer", "transactional_id": name("tx")}),
        json!({"kind": "streams", "application_id": name("orders"), "inputs": [ours], "exactly_once": true}),
        connect("workers", "configs-dev"),
    ] {
        payments.ask_for_grant(&app, grant).await.expect(201);
    }

    let (theirs, rival) = (logistics.topic("other").await, logistics.user("rival").await);
    let reading = |group| json!({"kind": "topic", "topic": theirs, "role": "consumer", "group": name(group)});
    let writing = |id| json!({"kind": "topic", "topic": theirs, "role": "producer", "transactional_id": name(id)});
    let streams = |id| json!({"kind": "streams", "application_id": name(id), "inputs": [theirs]});
    for grant in [
        reading("group"),
        reading("app"),
        reading("orders"),
        reading("workers"),
        writing("tx"),
        writing("orders-1"),
        streams("orders-eu"),
        connect("mine", "configs-dev"),
    ] {
        logistics.ask_for_grant(&rival, grant).await.expect_problem(409, "the team payments");
    }
    for topic in ["orders-store-changelog", "configs"] {
        logistics.ask_for_topic(topic, json!({})).await.expect_problem(409, "the team payments");
    }
    broker.await_acls(&rival.name, &[]).await;

    // A name that merely starts alike is free, and a team may use its own again.
    logistics.ask_for_grant(&rival, streams("ordersx")).await.expect(201);
    let second = payments.user("second").await;
    payments
        .grant_with(&ours, json!({"principal": second.principal, "role": "consumer", "group": name("group")}))
        .await;
}

#[tokio::test]
async fn what_exists_on_the_broker_is_not_free_until_an_admin_assigns_it() {
    let (portal, payments, _, broker) = two_teams().await;
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let [old_topic, group, id] = ["legacy-dev", "running", "tx"].map(|name| portal.name(name));
    broker.create_topic(&old_topic).await;
    broker.super_client().produce(&old_topic, &["old"]).await;
    broker.super_client().consume_and_commit(&old_topic, &group).await;
    broker.add_acls(&[allow("User:legacy", Operation::Write, Resource::TransactionalId, &id)]).await;

    let grants = [
        json!({"kind": "topic", "topic": topic, "role": "consumer", "group": group}),
        json!({"kind": "topic", "topic": topic, "role": "producer", "transactional_id": id}),
        json!({"kind": "streams", "application_id": portal.name("legacy"), "inputs": [topic]}),
        json!({"kind": "streams", "application_id": portal.name("new"), "inputs": [old_topic]}),
    ];
    for grant in &grants {
        payments.ask_for_grant(&user, grant.clone()).await.expect_problem(409, "An admin can assign it");
    }
    let offsets = json!({"kind": "streams", "application_id": portal.name("spy"), "inputs": ["__consumer_offsets"]});
    assert!([409, 422].contains(&payments.ask_for_grant(&user, offsets).await.status));
    broker.await_acls(&user.name, &[]).await;

    let select = json!({"topics": [old_topic], "groups": [group], "transactional_ids": [id]});
    portal.admin("test-int").post("/adoptions", json!({"team": "payments", "select": select})).await.expect(200);
    for grant in grants {
        payments.ask_for_grant(&user, grant).await.expect(201);
    }
    assert_eq!(user.consume(&old_topic, &portal.name("new")).await, ["old"]);
}

#[tokio::test]
async fn a_grant_across_teams_needs_both_unless_it_uses_the_users_own_group() {
    let (portal, payments, logistics, broker) = two_teams().await;
    let (topic, guest) = (payments.topic("orders").await, logistics.user("guest").await);
    let path = format!("/topics/{topic}/grants");
    broker.super_client().produce(&topic, &["order"]).await;

    logistics.post(&path, json!({"principal": guest.principal, "role": "consumer"})).await.expect(403);
    let streams = json!({"kind": "streams", "application_id": portal.name("app"), "inputs": [topic]});
    logistics.ask_for_grant(&guest, streams.clone()).await.expect(403);
    payments.ask_for_grant(&guest, streams).await.expect(403);
    for grant in [
        json!({"principal": guest.principal, "role": "consumer", "group": portal.name("chosen")}),
        json!({"principal": guest.principal, "role": "producer", "transactional_id": portal.name("tx")}),
    ] {
        payments.post(&path, grant).await.expect_problem(403, "the team logistics");
    }
    broker.await_acls(&portal.id, &[]).await;

    payments.grant(&topic, &guest, "consumer").await;
    assert_eq!(guest.consume(&topic, &guest.name).await, ["order"]);
    // The group is the guest's team's, so the topic's owner can't put its own user in it.
    let own = payments.user("own").await;
    let joining = json!({"principal": own.principal, "role": "consumer", "group": guest.name});
    payments.post(&path, joining).await.expect_problem(409, "the team logistics");
}

#[tokio::test]
async fn a_new_user_never_inherits_rights_or_overwrites_a_password() {
    let (portal, payments, logistics, broker) = two_teams().await;
    let [with_password, with_acl] = ["signs-in", "in-acl"].map(|name| portal.name(name));
    let topic = payments.topic("orders").await;
    let foreign = broker.create_user(&with_password).await;
    broker.add_acls(&[allow(&format!("User:{with_acl}"), Operation::Read, Resource::Topic, &topic)]).await;
    let theirs = logistics.user("theirs").await;

    for (name, why) in [
        (with_password.as_str(), "has a password"),
        (&with_acl, "would inherit"),
        (&theirs.name, "the team logistics"),
        ("ANONYMOUS", "reserved"),
        ("topicdesk", "reserved"),
        ("admin", "reserved"),
    ] {
        payments.post("/users", json!({"name": name})).await.expect_problem(409, why);
    }
    for name in ["*", "User:x", "a,b", ""] {
        payments.post("/users", json!({"name": name})).await.expect(422);
    }
    assert!(!broker.has_user(&with_acl).await);
    // Refused by the authorizer, so their passwords still sign them in.
    foreign.assert_cannot_produce(&topic).await;
    theirs.assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn a_password_that_another_tool_made_is_safe_until_an_admin_hands_it_over() {
    let (portal, payments, _, broker) = two_teams().await;
    let (admin, topic, name) = (portal.admin("test-int"), payments.topic("orders").await, portal.name("legacy"));
    let (foreign, path) = (broker.create_user(&name).await, format!("/users/{name}"));
    let registration = json!({"name": name, "team": "payments"});
    payments.post("/principals", registration.clone()).await.expect(403);
    admin.post("/principals", json!({"name": "admin", "team": "payments"})).await.expect_problem(409, "reserved");
    admin.post("/principals", registration.clone()).await.expect(201);

    payments.post(&format!("{path}/reset"), json!({})).await.expect_problem(409, "managed elsewhere");
    payments.delete(&path).await.expect(204);
    admin.post("/principals", registration).await.expect(201);
    payments.grant_with(&topic, json!({"principal": name, "role": "producer"})).await;
    foreign.produce(&topic, &["the password is intact"]).await;

    payments.post(&format!("{path}/hand-over"), json!({})).await.expect(403);
    admin.post(&format!("{path}/hand-over"), json!({})).await.expect(204);
    let renewed = payments.user_from(&payments.post(&format!("{path}/reset"), json!({})).await.expect(200));
    renewed.produce(&topic, &["the new one works"]).await;
    foreign.assert_cannot_sign_in(&topic).await;

    payments.delete(&path).await.expect(204);
    renewed.assert_cannot_sign_in(&topic).await;
    broker.await_acls(&portal.id, &[]).await;
}

#[tokio::test]
async fn wildcards_and_custom_acls_are_for_admins() {
    let (portal, payments, _, broker) = two_teams().await;
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let path = format!("/topics/{topic}/grants");
    for grant in [
        json!({"principal": "User:*", "role": "consumer"}),
        json!({"principal": "*", "role": "producer"}),
        json!({"principal": "topicdesk", "role": "producer"}),
        json!({"principal": user.principal, "role": "consumer", "group": "*"}),
        json!({"principal": user.principal, "role": "producer", "transactional_id": "*"}),
    ] {
        payments.post(&path, grant).await.expect(422);
    }
    for grant in [
        json!({"kind": "topic", "topic": "*", "role": "consumer"}),
        json!({"kind": "prefix", "prefix": "", "role": "consumer"}),
        json!({"kind": "prefix", "prefix": portal.name(""), "role": "consumer"}),
    ] {
        payments.ask_for_grant(&user, grant).await.expect(422);
    }
    let rule = |resource, name, operation| json!({"resource": resource, "name": name, "pattern": "literal", "operation": operation, "permission": "allow"});
    let custom =
        json!({"kind": "custom", "rules": [rule("topic", "*", "write"), rule("cluster", "kafka-cluster", "describe")]});
    payments.ask_for_grant(&user, custom.clone()).await.expect(403);
    broker.await_acls(&portal.id, &[]).await;

    portal.admin("test-int").ask_for_grant(&user, custom).await.expect(201);
    user.produce(&topic, &["by wildcard"]).await;
    let expected = ["allow Write on every topic", "allow Describe on the cluster"];
    broker.await_acls(&portal.id, &expected.map(|rule| format!("{}: {rule}", user.principal))).await;
}
