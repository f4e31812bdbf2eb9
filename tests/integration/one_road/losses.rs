//! A plan says what it takes away, asks before it does, and tells whoever loses it.

use model::acl::{Operation, Resource};

use super::{drift, expire, payments_on, topic_now};
use crate::support::team::User;
use crate::support::{Cluster, Inbox, Portal, ScratchBroker, Team, Value, allow, java, json, text};

#[track_caller]
fn assert_loss(preview: &Value, kind: &str, name: &str) {
    let mut losses = preview["losses"].as_array().into_iter().flatten();
    let is_listed = losses.any(|loss| loss["kind"] == kind && text(&loss["text"]).contains(name));
    assert!(is_listed, "no loss of the kind {kind} names {name:?} in {preview}");
}

async fn preview_edit(team: &Team, topic: &str, configs: Value) -> Value {
    team.post(&format!("/topics/{topic}/edit-preview"), json!({"configs": configs})).await.expect(200)
}

async fn preview(team: &Team, write: &str) -> Value {
    team.post(&format!("{write}-preview"), json!({})).await.expect(200)
}

#[tokio::test]
async fn turning_tiered_storage_off_is_shown_as_a_loss_of_data() {
    let classes = tempfile::tempdir().unwrap();
    java::compile("EmptyTier.java", classes.path()).await;
    let tiered = "remote.log.storage.system.enable=true\nremote.log.storage.manager.class.name=EmptyTier\n\
                  remote.log.metadata.manager.class.name=EmptyTier";
    let broker = ScratchBroker::builder().jar(classes.path().into()).properties(tiered).start().await;
    let portal = Portal::builder().clusters(&[]).scratch("tiered", &broker).start().await;
    let payments = portal.team("payments", "tiered");
    payments.scan().await;
    let topic = payments.topic_with("orders", json!({"configs": {"remote.storage.enable": "true"}})).await;
    let armed = json!({"remote.storage.enable": "true", "remote.log.delete.on.disable": "true"});
    let armed = payments.topic_with("armed", json!({"configs": armed})).await;

    for (topic, configs) in [
        (&topic, json!({"remote.storage.enable": "false", "remote.log.delete.on.disable": "true"})),
        (&armed, json!({"remote.storage.enable": "false"})),
        (&armed, json!({"remote.storage.enable": null})),
    ] {
        let preview = preview_edit(&payments, topic, configs).await;
        assert_eq!(preview["discards_data"], true, "{preview}");
        assert_loss(&preview, "data", "");
    }
}

#[tokio::test]
async fn a_config_is_a_loss_only_in_the_direction_that_discards_or_weakens() {
    let (_portal, payments, _) = payments_on("prod-int", "").await;
    let configs = [
        // The key, its value, one that loses and one that doesn't.
        ("retention.ms", "604800000", "86400000", "-1"),
        ("retention.bytes", "1073741824", "1048576", "-1"),
        ("delete.retention.ms", "86400000", "1000", "172800000"),
        ("min.compaction.lag.ms", "3600000", "0", "7200000"),
        ("min.insync.replicas", "2", "1", "3"),
        ("unclean.leader.election.enable", "false", "true", "false"),
    ];
    let mut present = Value::from_iter(configs.map(|(key, value, ..)| (key, value)));
    present["cleanup.policy"] = "compact,delete".into();
    let topic = payments.topic_with("state", json!({"replication_factor": 3, "configs": present})).await;
    for (key, _, lossy, harmless) in configs {
        let preview = preview_edit(&payments, &topic, json!({key: lossy})).await;
        assert!(preview["losses"].as_array().is_some_and(|all| !all.is_empty()), "{key} = {lossy}: {preview}");
        let preview = preview_edit(&payments, &topic, json!({key: harmless, "compression.type": "zstd"})).await;
        assert_eq!((&preview["losses"], &preview["discards_data"]), (&json!([]), &json!(false)), "{key} = {harmless}");
    }
}

#[tokio::test]
async fn a_config_that_topicdesk_does_not_know_is_taken_to_discard() {
    let (portal, payments, _) = payments_on("test-int", "policy.allowed_configs = ['vendor.tier.purge']").await;
    let topic = payments.topic("orders").await;
    // The stack's Kafka would refuse a vendor's key, and it isn't asked while it counts as down.
    let _lead = portal.usurp("test-int").await;
    let preview = preview_edit(&payments, &topic, json!({"vendor.tier.purge": "true"})).await;
    assert_eq!(preview["discards_data"], true, "{preview}");
    assert_loss(&preview, "data", "vendor.tier.purge");
}

#[tokio::test]
async fn an_accepted_consumer_keeps_its_group_when_the_grant_that_brought_it_ends() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let b = payments.topic("b").await;
    for end in ["revoked", "expired", "deleted"] {
        let (a, user) = (payments.topic(end).await, payments.user(end).await);
        let expires = (end == "expired").then_some("1 hour");
        let on_a = json!({"principal": user.principal, "role": "consumer", "expires": expires});
        let on_a = payments.grant_with(&a, on_a).await;
        // `kafka-acls --consumer` adds the group's ACL too, which the broker has already.
        let reads = |resource, name| allow(&user.principal, Operation::Read, resource, name);
        broker.add_acls(&[reads(Resource::Topic, &b), reads(Resource::Group, &user.name)]).await;
        let found = drift(&payments, "foreign_acl", &user.name).await;
        payments.post(&format!("{found}/accept"), json!({})).await.expect(204);
        user.consume(&b, &user.name).await;

        match end {
            "revoked" => drop(payments.delete(&on_a).await.expect(204)),
            "expired" => expire(&portal, &payments, &[&on_a]).await,
            _ => drop(payments.delete(&format!("/topics/{a}")).await.expect(204)),
        }
        user.assert_cannot_consume(&a, &user.name).await;
        assert!(user.can_consume(&b, &user.name).await, "the accepted consumer broke when the other was {end}");

        let on_b = text(&topic_now(&payments, &b).await["grants"][0]["id"]);
        payments.delete(&format!("/topics/{b}/grants/{on_b}")).await.expect(204);
        user.assert_cannot_consume(&b, &user.name).await;
    }
}

/// A user of logistics that writes a topic of payments by an outside ACL, and the path of that drift.
async fn outside_writer(portal: &Portal, payments: &Team, broker: &Cluster) -> (String, User, String) {
    let (topic, guest) = (payments.topic("orders").await, portal.team("logistics", "test-int").user("guest").await);
    broker.add_acls(&[allow(&guest.principal, Operation::Write, Resource::Topic, &topic)]).await;
    guest.produce(&topic, &["in"]).await;
    let found = drift(payments, "foreign_acl", &guest.name).await;
    (topic, guest, found)
}

#[tokio::test]
async fn a_restore_that_cuts_off_another_teams_client_says_so_and_tells_that_team() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, guest, found) = outside_writer(&portal, &payments, &broker).await;
    let logistics = Inbox::of(&portal, "logistics").await;
    assert_loss(&preview(&payments, &format!("{found}/restore")).await, "access", &guest.name);
    assert_eq!(preview(&payments, &format!("{found}/accept")).await["losses"], json!([]));

    payments.post(&format!("{found}/restore"), json!({})).await.expect(204);
    guest.assert_cannot_produce(&topic).await;
    logistics.assert_told(&portal, "access.lost", &guest.name).await;
}

#[tokio::test]
async fn the_drift_page_asks_before_it_cuts_off_a_client() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, guest, _) = outside_writer(&portal, &payments, &broker).await;
    let alice = portal.sign_in("alice").await;
    let mut asked = None;
    for path in ["/drift/test-int".to_string(), format!("/clusters/main/test-int/{topic}")] {
        let page = alice.submit(&alice.get(&path).await, "Restore", &[]).await;
        assert!(guest.can_produce(&topic).await, "one click on {path} cut the client off");
        asked = Some(page.expect(200, &guest.name));
    }
    assert_eq!(alice.submit(&asked.unwrap(), "Confirm", &[]).await.status, 200);
    guest.assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn accepting_that_a_topic_or_an_acl_is_gone_lists_the_grants_that_go_and_tells_their_team() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let logistics = Inbox::of(&portal, "logistics").await;
    for kind in ["missing_topic", "missing_acl"] {
        let (topic, guest) = (payments.topic(kind).await, portal.team("logistics", "test-int").user(kind).await);
        payments.grant(&topic, &guest, "producer").await;
        match kind {
            "missing_topic" => broker.delete_topic(&topic).await,
            _ => broker.remove_acls(&[allow(&guest.principal, Operation::Write, Resource::Topic, &topic)]).await,
        }
        let accept = format!("{}/accept", drift(&payments, kind, &topic).await);
        assert_loss(&preview(&payments, &accept).await, "access", &guest.name);
        payments.post(&accept, json!({})).await.expect(204);
        logistics.assert_told(&portal, "access.lost", &guest.name).await;
    }
}

/// A topic that is recorded with a week's retention and has another on the broker, and the path of that drift.
async fn retention_drifted_to(payments: &Team, broker: &Cluster, actual: &str) -> (String, String) {
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "7 days"}})).await;
    broker.set_config(&topic, "retention.ms", actual).await;
    let found = drift(payments, "config", &topic).await;
    (topic, found)
}

#[tokio::test]
async fn a_restore_that_shortens_retention_asks_first_and_tells_the_topics_team() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, found) = retention_drifted_to(&payments, &broker, "-1").await;
    let (inbox, admin) = (Inbox::of(&portal, "payments").await, portal.sign_in("admin").await);

    let page = admin.submit(&admin.get("/drift/test-int").await, "Restore", &[]).await;
    assert_eq!(broker.await_topic(&topic).await.configs["retention.ms"], "-1", "one click shortened it");
    assert_loss(&preview(&payments, &format!("{found}/restore")).await, "data", "");
    assert_eq!(admin.submit(&page.expect(200, "forever → 7 days"), "Confirm", &[]).await.status, 200);
    broker.topic_until(&topic, |spec| spec.configs["retention.ms"] == "604800000").await;
    inbox.assert_told(&portal, "data.at_risk", &topic).await;
}

#[tokio::test]
async fn restoring_a_longer_retention_warns_of_nothing() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, found) = retention_drifted_to(&payments, &broker, "3600000").await;
    let (inbox, admin) = (Inbox::of(&portal, "payments").await, portal.sign_in("admin").await);
    for path in ["/drift/test-int".to_string(), format!("/clusters/main/test-int/{topic}")] {
        let said = admin.get(&path).await.expect(200, "should be 7 days").text();
        assert!(!said.contains("delete messages") && !said.contains("discard"), "{said}");
    }
    assert_eq!(preview(&payments, &format!("{found}/restore")).await["losses"], json!([]));

    admin.submit(&admin.get("/drift/test-int").await, "Restore", &[]).await.expect(200, "Restored");
    broker.topic_until(&topic, |spec| spec.configs["retention.ms"] == "604800000").await;
    assert!(inbox.about(&portal, &topic).await.iter().all(|(kind, _)| kind != "data.at_risk"));
}

#[tokio::test]
async fn retiring_a_credential_asks_first_and_tells_its_team() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let topic = payments.topic("orders").await;
    let old = payments.user_of(&topic, "app").await;
    let path = format!("/users/{}/credentials", old.name);
    let new = payments.user_from(&payments.post(&path, json!({})).await.expect(201));
    let (inbox, admin) = (Inbox::of(&portal, "payments").await, portal.sign_in("admin").await);

    let page = admin.get(&format!("/users/test-int/{}", old.name)).await;
    let page = admin.submit(&page, "Retire the old credential", &[]).await;
    assert!(broker.has_user(&old.name).await && old.can_produce(&topic).await, "one click retired it");
    let preview = payments.get(&format!("{path}/{}/delete-preview", old.name)).await.expect(200);
    assert_loss(&preview, "final", &old.name);
    assert_eq!(admin.submit(&page.expect(200, &old.name), "Confirm", &[]).await.status, 200);
    old.assert_cannot_sign_in(&topic).await;
    assert!(new.can_produce(&topic).await);
    inbox.assert_told(&portal, "access.lost", &old.name).await;
}

#[tokio::test]
async fn an_expiry_that_an_outside_acl_outlives_is_not_announced_as_a_revocation() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, logistics) = (payments.topic("orders").await, portal.team("logistics", "test-int"));
    let (stays, leaves) = (logistics.user("stays").await, logistics.user("leaves").await);
    broker.add_acls(&[allow(&stays.principal, Operation::Write, Resource::Topic, &topic)]).await;
    let lend = async |user: &User| {
        payments.grant_with(&topic, json!({"principal": user.principal, "role": "producer", "expires": "1 hour"})).await
    };
    let (loans, inbox) = ([lend(&stays).await, lend(&leaves).await], Inbox::of(&portal, "logistics").await);

    expire(&portal, &payments, &[&loans[0], &loans[1]]).await;
    leaves.assert_cannot_produce(&topic).await;
    assert!(stays.can_produce(&topic).await);
    let heard = inbox.about(&portal, &stays.name).await;
    let is_true = |(kind, text): &(String, String)| {
        kind == "grant.outlived" && text.contains("still") && !text.contains("Revoked")
    };
    assert!(!heard.is_empty() && heard.iter().all(is_true), "{heard:?}");
    let heard = inbox.about(&portal, &leaves.name).await;
    assert!(!heard.is_empty() && heard.iter().all(|(kind, _)| kind != "grant.outlived"), "{heard:?}");
}
