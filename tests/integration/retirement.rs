//! A deprecated topic takes no new clients, tracks the old ones, and retires once they have gone.

use crate::support::records::{Record, record};
use crate::support::{Cli, Cluster, Inbox, Portal, Running, Value, in_seconds, json, text};

const DATE_PASSES: &str = "UPDATE topics SET deprecation = deprecation || jsonb_build_object('retire_at', '2020-01-09T00:00:00Z', 'since', '2020-01-01T00:00:00Z') WHERE deprecation IS NOT NULL";

fn state_of(tracker: &Value, user: &str) -> Option<String> {
    tracker["clients"].as_array()?.iter().find(|client| client["name"] == user).map(|client| text(&client["state"]))
}

#[tokio::test]
async fn a_topic_goes_from_deprecation_through_a_shut_out_to_quarantine_once_its_last_reader_has_moved() {
    let mut portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    portal.as_admin().put("/teams/marketing", json!({})).await.expect(204);
    let [owner, movers, stayers] = ["payments", "logistics", "marketing"].map(|team| portal.team(team, "test-int"));
    let (old, new, broker) =
        (owner.topic("orders").await, owner.topic("orders-v2").await, Cluster::named("test-int").super_client());
    let (mover, stayer, late) = (movers.user("mover").await, stayers.user("stayer").await, movers.user("late").await);
    let (path, inbox) = (format!("/topics/{old}/deprecation"), Inbox::of(&portal, "marketing").await);
    let three_days_ago = model::times::millis(time::OffsetDateTime::now_utc() - time::Duration::days(3));
    for topic in [&old, &new] {
        broker.write(topic, &[Record { timestamp: Some(three_days_ago), ..record("one") }]).await;
    }
    owner.await_activity(&old).await;
    for user in [&mover, &stayer] {
        owner.grant(&old, user, "consumer").await;
        user.consume_and_commit(&old, &user.name).await;
    }
    let staying = Running::consumer(&stayer, &old, &stayer.name);

    let terms = json!({"reason": "Its schema was wrong.", "retire_at": in_seconds(8 * 86_400), "successor": new});
    movers.put(&path, terms.clone()).await.expect(403);
    owner.put(&path, json!({"reason": "x", "retire_at": "2020-01-01"})).await.expect_problem(422, "has passed");
    assert_eq!(owner.put(&path, terms).await.expect(200)["deprecation"]["successor"], new);
    inbox.next("topic.deprecated", &old).await;
    let newcomer = json!({"principal": late.name, "role": "consumer", "reason": "x"});
    owner.post(&format!("/topics/{old}/grants"), newcomer.clone()).await.expect_problem(409, "is deprecated");
    movers.post(&format!("/topics/{old}/access-requests"), newcomer).await.expect_problem(409, &new);
    late.assert_cannot_consume(&old, &late.name).await;

    // One team moves, with one click.
    let (alice, bob, page) =
        (portal.sign_in("alice").await, portal.sign_in("bob").await, format!("/topics/test-int/{old}/deprecation"));
    bob.get("/").await.expect(200, "still has access");
    let request = bob
        .submit(&bob.get(&page).await, &format!("Ask for the successor for {}", mover.name), &[])
        .await
        .expect(200, "request is filed");
    alice.submit(&alice.get(request.url.path()).await, "Approve", &[]).await;
    assert_eq!(mover.consume_and_commit(&new, &mover.name).await, ["one"]);
    owner
        .get_until(&path, |now| {
            (state_of(now, &mover.name), state_of(now, &stayer.name)) == (Some("moved".into()), Some("using".into()))
        })
        .await;

    // The shut-out ends by itself, though the portal dies in the middle.
    owner
        .put(&format!("{path}/shut-out"), json!({"starts_at": in_seconds(0), "lasts": "5 hours"}))
        .await
        .expect_problem(422, "4 hours");
    owner.put(&format!("{path}/shut-out"), json!({"starts_at": in_seconds(0), "lasts": "1 hour"})).await.expect(200);
    staying.is_refused().await;
    mover.assert_cannot_consume(&old, &mover.name).await;
    inbox.next("topic.shut_out", &old).await;
    portal.kill();
    portal.sql("UPDATE topics SET deprecation = jsonb_set(deprecation, '{shut_out,until}', to_jsonb(now())) WHERE deprecation IS NOT NULL").await;
    portal.restart().await;
    mover.consume(&old, &portal.name("mover")).await;
    drop(staying);
    let staying = Running::consumer(&stayer, &old, &stayer.name);

    // A reminder, and then the date. All but the one reader has been quiet for long.
    portal.sql("UPDATE topics SET deprecation = deprecation || jsonb_build_object('since', now() - interval '9 days', 'retire_at', now() + interval '6 days')").await;
    inbox.next("topic.retiring", &old).await;
    let is_read =
        |now: &Value| now["waits_for"].to_string().contains(&format!("The group {} is reading it", stayer.name));
    owner.get_until(&path, is_read).await;
    portal.sql(&format!("{DATE_PASSES}; UPDATE topics SET reminded_at = NULL")).await;
    assert!(text(&inbox.next("topic.retirement_waits", &old).await["text"]).contains(&stayer.name));
    let time_passes = "UPDATE uses SET at = at - interval '3 days', first_at = first_at - interval '3 days';
        UPDATE access_history SET since = since - interval '3 days', until = until - interval '3 days'";
    portal.sql(time_passes).await;

    owner.get_until(&path, |now| is_read(now) && now["waits_for"].as_array().unwrap().len() == 1).await;
    owner.scan().await;
    assert_eq!(owner.get(&format!("/topics/{old}")).await.expect(200)["status"], "active");
    alice.get(&page).await.expect(200, "still reading");

    drop(staying);
    owner.get_until(&path, |now| !is_read(now)).await;
    portal.sql(time_passes).await;
    owner.get_until(&format!("/topics/{old}"), |topic| topic["status"] == "quarantined").await;
    stayer.assert_cannot_consume(&old, &stayer.name).await;
    owner.post(&format!("/topics/{old}/restore"), json!({})).await.expect(204);
    owner.get(&path).await.expect_problem(404, "not deprecated");
    stayer.consume(&old, &stayer.name).await;
}

#[tokio::test]
async fn in_production_it_waits_for_an_admin_and_a_reader_can_ask_for_more_time() {
    let portal = Portal::builder().clusters(&["prod-int"]).quick_scans().start().await;
    let (owner, readers) = (portal.team("payments", "prod-int"), portal.team("logistics", "prod-int"));
    let (topic, alice, admin) =
        (owner.topic("ledger").await, portal.sign_in("alice").await, portal.sign_in("admin").await);
    let (path, page) = (format!("/topics/{topic}/deprecation"), format!("/topics/prod-int/{topic}/deprecation"));
    let form = alice.get(&page).await;
    alice
        .submit(&form, "Deprecate", &[("reason", "Unused."), ("retire_at", "soon")])
        .await
        .expect(422, "Retires on: Enter a date");
    let plan = alice
        .submit(&form, "Deprecate", &[("reason", "Unused."), ("retire_at", "2090-01-01")])
        .await
        .expect(200, "Nothing has changed yet");
    alice.submit(&plan, "Confirm", &[]).await.expect(200, "retires on 2090-01-01").expect(200, "Unused.");
    owner
        .put(&format!("{path}/shut-out"), json!({"starts_at": in_seconds(60), "lasts": "5 minutes"}))
        .await
        .expect_problem(422, "an hour from now");

    let more = readers
        .post(&format!("{path}/extend"), json!({"retire_at": "2091-01-01", "reason": "We are slow."}))
        .await
        .expect(202);
    assert_eq!(owner.get(&path).await.json["retire_at"], "2090-01-01T00:00:00Z");
    alice.submit(&alice.get(&format!("/requests/{}", more["id"])).await, "Approve", &[]).await;
    assert_eq!(owner.get(&path).await.json["retire_at"], "2091-01-01T00:00:00Z");

    // An approval is for its date, and for no earlier one.
    let approval = admin.submit(&admin.get(&page).await, "Approve the retirement", &[]).await;
    let earlier = json!({"reason": "Unused.", "retire_at": "2080-01-01"});
    owner.put(&path, earlier).await.expect(200);
    let approval = admin.submit(&approval, "Confirm", &[]).await.expect(409, "has changed since you saw it");
    admin.submit(&approval, "Confirm", &[]).await.expect(200, "An admin has approved it");
    assert_eq!(
        owner.put(&path, json!({"reason": "Unused.", "retire_at": "2070-01-01"})).await.expect(200)["deprecation"]["approved"],
        false
    );

    portal.sql(DATE_PASSES).await;

    admin.get("/").await.expect(200, "needs an admin's approval");
    let asked = owner.post(&format!("{path}/approve"), json!({})).await.expect(202);
    owner.scan().await;
    assert_eq!(owner.get(&path).await.expect(200)["waits_for"], json!(["No admin has approved it yet."]));
    admin.submit(&admin.get(&format!("/requests/{}", asked["id"])).await, "Approve", &[]).await;
    owner.get_until(&format!("/topics/{topic}"), |topic| topic["status"] == "quarantined").await;
}

#[tokio::test]
async fn files_deprecate_a_topic_and_do_not_bring_it_back() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let (cli, owner, old) =
        (Cli::through(&portal, "payments", "test-int"), portal.team("payments", "test-int"), portal.name("old"));
    let file = |date: &str| {
        format!(
            "source: shop\ntopics:\n  $-new: {{}}\n  $-old:\n    deprecated: {{ reason: Replaced., retire_at: {date}, successor: $-new }}\n"
        )
    };
    cli.declare(&portal.id, &file("2090-01-01"));
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan --detailed-exitcode -f topics.yaml").await.exits(0);
    assert_eq!(owner.get(&format!("/topics/{old}/deprecation")).await.expect(200)["reason"], "Replaced.");
    assert!(cli.run("export --team payments").await.exits(0).contains("2090-01-01"));
    owner.delete(&format!("/topics/{old}/deprecation")).await.expect(409);

    // After a restore from a backup, the deprecation may be one that was withdrawn.
    portal.sql(&format!("{DATE_PASSES}; UPDATE heartbeats SET written_by = ''")).await;
    portal
        .as_admin()
        .get_until("/audit?action=cluster.recover", |log| log.to_string().contains("Put off 1 retirement"))
        .await;
    assert_eq!(owner.get(&format!("/topics/{old}")).await.expect(200)["status"], "active");

    portal.sql(DATE_PASSES).await;
    owner.get_until(&format!("/topics/{old}"), |topic| topic["status"] == "quarantined").await;
    cli.declare(&portal.id, &file("2020-01-09"));
    let ran = cli.run("plan --prune --detailed-exitcode -f topics.yaml").await;
    assert!(ran.code == Some(0) && format!("{ran:?}").contains("has retired"), "{ran:?}");
}

#[tokio::test]
async fn no_prefix_and_no_lifted_block_lets_a_new_reader_in() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (owner, prefix) = (portal.team("payments", "test-int"), portal.name("pay-"));
    portal.admin("test-int").post("/namespaces", json!({"prefix": prefix, "team": "payments"})).await.expect(201);
    let (old, user) = (owner.topic("pay-old").await, owner.user("app").await);
    owner
        .put(&format!("/topics/{old}/deprecation"), json!({"reason": "x", "retire_at": "2090-01-01"}))
        .await
        .expect(200);
    let wide = json!({"kind": "prefix", "prefix": prefix, "role": "consumer"});
    owner.ask_for_grant(&user, wide.clone()).await.expect_problem(409, "block the user from it first");
    let block = owner.ask_for_grant(&user, json!({"kind": "deny", "topic": old})).await.expect(201);
    let wide = owner.ask_for_grant(&user, wide).await.expect(201);
    let [block, wide] = [block, wide].map(|grant| format!("/grants/{}", text(&grant["id"])));
    owner.delete(&block).await.expect_problem(409, "is deprecated");
    user.assert_cannot_consume(&old, &user.name).await;
    for grant in [wide, block] {
        owner.delete(&grant).await.expect(204);
    }
}

#[tokio::test]
async fn a_deleted_successor_is_named_no_more_and_a_shut_out_comes_before_the_date() {
    let portal = Portal::builder().clusters(&["test-int", "prod-int"]).start().await;
    let (owner, other, inbox) = (
        portal.team("payments", "test-int"),
        portal.team("logistics", "test-int"),
        Inbox::of(&portal, "payments").await,
    );
    let (old, new) = (owner.topic("orders").await, other.topic("orders-v2").await);
    let path = format!("/topics/{old}/deprecation");
    owner.put(&path, json!({"reason": "x", "retire_at": in_seconds(86_400), "successor": new})).await.expect(200);
    let late = json!({"starts_at": in_seconds(2 * 86_400), "lasts": "1 minute"});
    owner.put(&format!("{path}/shut-out"), late).await.expect_problem(422, "Choose a time before that");

    let preview = other.get(&format!("/topics/{new}/delete-preview")).await.expect(200);
    assert!(preview["plan"].to_string().contains(&format!("successor of the deprecated topic {old}")), "{preview}");
    other.delete(&format!("/topics/{new}")).await.expect(204);
    let told = inbox.next("topic.successor_deleted", &old).await;
    assert!(owner.get(&path).await.expect(200)["successor"].is_null(), "{told}");
    let page = format!("/topics/test-int/{old}/deprecation");
    assert!(told.to_string().contains(&page), "{told}");
    portal.sign_in("alice").await.get(&page).await.expect(200, &old);

    // The same for one that is deleted outside the portal.
    let (lost, cluster) = (other.topic("orders-v3").await, Cluster::named("test-int"));
    owner.put(&path, json!({"reason": "x", "retire_at": in_seconds(86_400), "successor": lost})).await.expect(200);
    cluster.delete_topic(&lost).await;
    crate::drift::settle(&other, &lost, "missing_topic", "accept").await;
    inbox.next("topic.successor_deleted", &lost).await;
    assert!(owner.get(&path).await.expect(200)["successor"].is_null());

    // And for one that is quarantined, since that lets no client in.
    let (owner, admin) = (portal.team("payments", "prod-int"), portal.admin("prod-int"));
    let (old, held) = (owner.topic("ledger").await, owner.topic("ledger-v2").await);
    let path = format!("/topics/{old}/deprecation");
    admin.put(&path, json!({"reason": "x", "retire_at": in_seconds(86_400), "successor": held})).await.expect(200);
    admin.delete(&format!("/topics/{held}")).await.expect(204);
    assert!(text(&inbox.next("topic.successor_deleted", &held).await["text"]).contains("is quarantined"));
    assert!(owner.get(&path).await.expect(200)["successor"].is_null());
}
