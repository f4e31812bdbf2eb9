//! Who may read.

use model::acl::{Operation, Resource};

use super::{Desk, audited, browse, values};
use crate::one_road::approve;
use crate::support::records::record;
use crate::support::{Api, Inbox, Portal, ScratchBroker, Session, allow, eventually, json, text};

/// The one status that every way to a message answers with.
async fn status(api: &Api, topic: &str) -> u16 {
    let mut all = Vec::new();
    for way in ["messages", "messages/0/0", "messages/0/0/download", "dead-letters"] {
        all.push(api.get(&format!("/topics/{topic}/{way}")).await.status);
    }
    assert!(all.iter().all(|status| *status == all[0]), "{all:?}");
    all[0]
}

async fn sees(session: &Session, topic: &str) -> bool {
    let mut all = Vec::new();
    for way in ["", "/0/0", "/0/0/download", "/0/0/download?part=value"] {
        all.push(session.get(&format!("/topics/prod-ext/{topic}/messages{way}")).await.html.contains("sesame"));
    }
    assert!(all.iter().all(|sees| *sees == all[0]), "{all:?}");
    all[0]
}

#[tokio::test]
async fn it_is_off_until_the_config_turns_it_on_and_doctor_names_the_rights() {
    let broker = ScratchBroker::start().await;
    let builder = Portal::builder().clusters(&[]).scratch("own", &broker);
    let mut portal = builder.cluster_toml("own", "messages = { read = false, write = false }").prepare().await;
    portal.reconfigure(|config| drop(config["clusters"][0].as_table_mut().unwrap().remove("messages")));
    portal.restart().await;
    let (admin, topic) = (portal.admin("own"), portal.team("payments", "own").topic("orders").await);
    let path = format!("/topics/{topic}/messages");
    admin.get(&path).await.expect_problem(403, "messages.read");
    admin.post(&path, json!({"value": "x"})).await.expect_problem(403, "messages.write");

    let rights =
        [Operation::Read, Operation::Write].map(|operation| allow("User:topicdesk", operation, Resource::Topic, "*"));
    broker.cluster().remove_acls(&rights).await;
    let doctor = |portal: &Portal| portal.command().arg("doctor").output().unwrap();
    assert!(doctor(&portal).status.success());
    portal.reconfigure(|config| {
        config["clusters"][0]
            .as_table_mut()
            .unwrap()
            .extend("messages = { read = true, write = true }".parse::<toml::Table>().unwrap())
    });
    let output = doctor(&portal);
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success() && said.contains("Read") && said.contains("Write"), "{said}");
    portal.restart().await;
    broker.cluster().super_client().write(&topic, &[record("one")]).await;
    let refused = admin.get(&path).await;
    assert!(refused.status >= 400 && refused.text.contains("doctor"), "{refused:?}");
    broker.cluster().add_acls(&rights).await;
    assert_eq!(values(&browse(&admin, &topic, &[]).await), ["one"]);
}

#[tokio::test]
async fn on_a_test_cluster_the_owners_and_consumers_read() {
    let desk = Desk::on("test-int", "").await;
    let (portal, team, topic) = (&desk.portal, &desk.team, desk.team.topic("orders").await);
    desk.client.write(&topic, &[record("sesame")]).await;
    let logistics = portal.team("logistics", "test-int");
    let auditor = portal.with_token(&portal.new_token(&["--admin", "--read-only"])).on("test-int");
    let guest = logistics.user("guest").await;
    team.grant(&topic, &guest, "producer").await;
    assert_eq!(
        [status(team, &topic).await, status(&logistics, &topic).await, status(&auditor, &topic).await],
        [200, 403, 403]
    );

    let grant = team.grant(&topic, &guest, "consumer").await;
    let cursor =
        logistics.get(&format!("/topics/{topic}/messages?follow=true")).await.expect(200)["next_cursor"].take();
    assert_eq!(status(&logistics, &topic).await, 200);
    team.delete(&grant).await.expect(204);
    assert_eq!(status(&logistics, &topic).await, 403);
    logistics.get(&format!("/topics/{topic}/messages?follow=true&cursor={}", text(&cursor))).await.expect(403);
    assert!(
        portal.count("SELECT count(*) FROM audit WHERE action = 'messages.read' AND outcome = 'refused'").await > 0
    );
    assert_ne!(portal.admin("test-int").get("/topics/__consumer_offsets/messages").await.status, 200);
}

#[tokio::test]
async fn in_production_nobody_reads_without_a_pass_that_someone_else_approved() {
    let desk = Desk::on("prod-ext", "").await;
    let (portal, team, topic) = (&desk.portal, &desk.team, desk.team.topic("orders").await);
    desk.client.write(&topic, &[record("sesame")]).await;
    let (alice, carol, admin) =
        (portal.sign_in("alice").await, portal.sign_in("carol").await, portal.sign_in("admin").await);
    assert_eq!([status(team, &topic).await, status(&portal.admin("prod-ext"), &topic).await], [403, 403]);
    assert_eq!([sees(&alice, &topic).await, sees(&admin, &topic).await], [false, false]);

    // A token's pass is that token's alone.
    let passes = format!("/topics/{topic}/passes");
    for (body, field) in [
        (json!({"reason": " ", "expires": "1 hour"}), "reason"),
        (json!({"reason": "Why"}), "expires"),
        (json!({"reason": "Why", "expires": "31 days"}), "expires"),
    ] {
        assert_eq!(team.post(&passes, body).await.expect(422)["errors"][0]["field"], field);
    }
    team.post(&passes, json!({"reason": "Now!", "emergency": true})).await.expect_problem(403, "no token may");
    let request = team.post(&passes, json!({"reason": "A report.", "expires": "30 days"})).await.expect(202);
    assert_eq!(status(team, &topic).await, 403);
    approve(&carol, &request).await.expect(200, "");
    let twin = portal.with_token(&portal.new_token(&["--team", "payments"])).on("prod-ext");
    assert_eq!([status(team, &topic).await, status(&twin, &topic).await], [200, 403]);
    let pass = text(&team.get(&passes).await.expect(200)["passes"][0]["id"]);
    portal.team("logistics", "prod-ext").delete(&format!("{passes}/{pass}")).await.expect(403);
    twin.delete(&format!("{passes}/{pass}")).await.expect(204);
    assert_eq!(status(team, &topic).await, 403);

    // Not even an admin approves their own.
    let gate = admin.get(&format!("/topics/prod-ext/{topic}/messages")).await.expect(403, "You need a pass");
    assert!(!gate.html.contains("Let me in"));
    let filed = admin.submit(&gate, "Ask for a pass", &[("reason", "An audit.")]).await;
    admin
        .post(&format!("{}/approve", filed.url.path()), &[("csrf", &gate.attribute("input[name=csrf]", "value"))])
        .await;
    assert!(!sees(&admin, &topic).await);
    carol.submit(&carol.get(filed.url.path()).await, "Approve", &[]).await;
    assert_eq!([sees(&admin, &topic).await, sees(&carol, &topic).await], [true, false]);
    portal.sql("UPDATE passes SET until = now()").await;
    assert!(!sees(&admin, &topic).await);
    assert!(
        audited(portal, "messages.read")
            .await
            .iter()
            .any(|row| row.contains("admin") && row.contains("partition 0: 0–0"))
    );
}

#[tokio::test]
async fn in_an_emergency_an_owner_of_a_consuming_team_lets_themselves_in_for_an_hour() {
    let desk = Desk::on("prod-ext", "").await;
    let (portal, topic) = (&desk.portal, desk.team.topic("orders").await);
    desk.client.write(&topic, &[record("sesame")]).await;
    let (bob, inbox, base) = (
        portal.sign_in("bob").await,
        Inbox::of(portal, "payments").await,
        format!("/topics/prod-ext/{topic}/messages"),
    );
    let guest = portal.team("logistics", "prod-ext").user("guest").await;
    let grant = desk.team.grant(&topic, &guest, "consumer").await;
    let gate = bob.get(&base).await;
    bob.submit(&gate, "Let me in for an hour", &[]).await.expect(422, "Say why");

    // The page is stale by the time of the click.
    desk.team.delete(&grant).await.expect(204);
    bob.submit(&gate, "Let me in for an hour", &[("reason", "Parcels are stuck.")]).await.expect(403, "Only an owner");
    desk.team.grant(&topic, &guest, "consumer").await;
    bob.submit(&bob.get(&base).await, "Let me in for an hour", &[("reason", "Parcels are stuck.")])
        .await
        .expect(200, "sesame");
    assert_eq!(portal.count("SELECT round(extract(epoch FROM until - now()) / 600)::bigint FROM passes").await, 6);
    assert!(text(&inbox.next("messages.emergency", &topic).await["text"]).contains("Parcels are stuck."));

    let alice = portal.sign_in("alice").await;
    let page = alice.get(&format!("{base}/access")).await;
    let button = page.texts("form[action$='/end'] button").remove(0);
    alice.submit(&page, &button, &[]).await.expect(200, "The pass has ended.");
    eventually("bob is out", async || !sees(&bob, &topic).await).await;
}
