//! A block stops connections that are open, which a new password doesn't.

use model::acl::Permission;

use crate::support::sieve::Sieve;
use crate::support::{Cluster, Inbox, Portal, Running, ScratchBroker, eventually, json, text};

#[tokio::test]
async fn a_block_stops_the_open_connections_of_every_credential_until_it_is_lifted() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (team, admin, broker) =
        (portal.team("payments", "test-int"), portal.admin("test-int"), Cluster::named("test-int"));
    let topic = team.topic("orders").await;
    let (first, bystander) = (team.user_of(&topic, "app").await, team.user_of(&topic, "other").await);
    let (user, block) = (format!("/users/{}", first.name), format!("/users/{}/block", first.name));
    let second = team.user_from(&team.post(&format!("{user}/credentials"), json!({})).await.expect(201));
    let clients = [Running::producer(&first, &topic), Running::consumer(&second, &topic, &first.name)];
    let feed = Running::producer(&bystander, &topic);
    for client in &clients {
        client.works().await;
    }

    assert_eq!(team.post(&block, json!({})).await.expect(200)["blocked"], true);
    let at_answer = clients[0].tally().messages;
    assert!(!second.can_consume(&topic, &first.name).await);
    for client in &clients {
        client.is_refused().await;
    }
    feed.works().await;
    let read = clients[1].tally().messages;
    for _ in 0..3 {
        feed.works().await;
    }
    // One write may have been on its way at the time.
    assert!(clients[0].tally().messages <= at_answer + 1);
    assert_eq!(clients[1].tally().messages, read);
    assert_eq!(feed.tally().refusals, 0);

    // Another tool removes it. That is no drift to accept, and blocking again mends it.
    let denies = Vec::from_iter(
        broker.acls_with(&first.name).await.into_iter().filter(|acl| acl.rule.permission == Permission::Deny),
    );
    broker.remove_acls(&denies[..1]).await;
    team.scan().await;
    assert_eq!(team.get(&user).await.expect(200)["blocked"], false);
    let drift = team.get("/drift").await.expect(200);
    team.post(&format!("/drift/{}/accept", drift["drift"][0]["id"]), json!({}))
        .await
        .expect_problem(409, "block a Kafka user");
    assert_eq!(admin.post(&block, json!({})).await.expect(200)["blocked"], true);

    team.delete(&block).await.expect_problem(403, "only an admin may lift");
    assert_eq!(admin.delete(&block).await.expect(200)["blocked"], false);
    for client in &clients {
        client.works().await;
    }
    admin.delete(&block).await.expect_problem(409, "not blocked");
}

#[tokio::test]
async fn a_leaked_password_is_blocked_and_replaced_in_one_step_and_an_old_one_is_flagged() {
    let policy = "policy.max_password_age = '90 days'";
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", policy).start().await;
    let (team, alice, inbox) =
        (portal.team("payments", "test-int"), portal.sign_in("alice").await, Inbox::of(&portal, "payments").await);
    let topic = team.topic("orders").await;
    let leaked = team.user_of(&topic, "app").await;
    let (thief, path, page) = (
        Running::producer(&leaked, &topic),
        format!("/users/{}", leaked.name),
        format!("/users/test-int/{}", leaked.name),
    );
    thief.works().await;

    portal.sql("UPDATE credentials SET password_at = now() - interval '100 days'").await;
    team.scan().await;
    inbox.next("user.password_aged", &leaked.name).await;
    alice.get("/").await.expect(200, "Its password is older than");
    let stale = alice.get(&page).await.expect(200, "due for rotation");

    let issued = team.post(&format!("{path}/leak"), json!({})).await.expect(201);
    thief.is_refused().await;
    team.user_from(&issued).produce(&topic, &["new"]).await;
    leaked.assert_cannot_sign_in(&topic).await;
    let now = team.get(&path).await.expect(200);
    assert_eq!((now["credentials"].as_array().unwrap().len(), &now["blocked"]), (1, &json!(false)));
    assert!(!alice.get(&page).await.expect(200, &text(&issued["name"])).text().contains("due for rotation"));
    alice.submit(&stale, &format!("Block and replace {}", leaked.name), &[]).await.expect(409, "replaced already");

    for time in [String::new(), crate::support::in_seconds(0)] {
        for (principal, answer) in [(&leaked.principal, "denied"), (&leaked.name, "allowed")] {
            let why = team.get(&format!("/topics/{topic}/why?principal={principal}&at={time}")).await.expect(200);
            assert_eq!(why["verdicts"][1]["answer"], answer, "{why}");
        }
    }

    // Neither a lift nor a grant lets the old connection in again.
    team.post(&format!("{path}/block"), json!({})).await.expect(200);
    team.delete(&format!("{path}/block")).await.expect(200);
    let before = thief.tally();
    team.user_from(&issued).produce(&topic, &["again"]).await;
    crate::support::eventually("it has tried again", async || thief.tally().refusals > before.refusals + 2).await;
    assert_eq!(thief.tally().messages, before.messages);
}

#[tokio::test]
async fn a_block_does_not_wait_for_a_scan() {
    let mut broker = ScratchBroker::start().await;
    let sieve = Sieve::before(&mut broker).await;
    let portal = Portal::builder().clusters(&[]).scratch("lab", &broker).quick_scans().start().await;
    let team = portal.team("payments", "lab");
    let (topic, unread) = (team.topic("orders").await, team.topic("unread").await);
    let user = team.user_of(&topic, "app").await;
    let client = Running::producer(&user, &topic);
    client.works().await;

    // From now on no scan ends.
    sieve.lose_configs_of(&unread);
    eventually("a scan waits for the broker", async || sieve.lost() > 0).await;
    let block = format!("/users/{}/block", user.name);
    assert_eq!(team.post(&block, json!({})).await.expect(200)["blocked"], true);
    client.is_refused().await;
    eventually("the scan has begun again", async || sieve.lost() > 1).await;
}
