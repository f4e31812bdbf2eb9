//! What runs is what was shown: in a preview, on a page or in a request.

use super::{approve, expecting, list, payments_on, request_path, request_state, topic_now};
use crate::support::api::http;
use crate::support::{Cli, Cluster, Portal, Team, Value, eventually, json, stack};

const STALE: &str = "has changed since";

/// A topic that keeps 30 days in staging, and 2 days in production.
async fn promotable() -> (Portal, Team, String, String) {
    let portal = Portal::start().await;
    let (test, production) = (portal.team("payments", "test-int"), portal.team("payments", "prod-int"));
    let staging = json!({"environments": ["staging"], "configs": {"retention.ms": "30 days"}});
    let source = test.topic_with("orders", staging).await;
    let target = production.topic_with("orders", json!({"configs": {"retention.ms": "2 days"}})).await;
    (portal, test, source, target)
}

async fn shorten_and_widen(team: &Team, topic: &str) {
    let edit = json!({"partitions": 12, "configs": {"retention.ms": "10 minutes"}});
    team.patch(&format!("/topics/{topic}"), edit).await.expect(200);
}

async fn assert_not_promoted(target: &str) {
    let spec = Cluster::named("prod-int").await_topic(target).await;
    assert_eq!((spec.partitions, spec.configs["retention.ms"].as_str()), (1, "172800000"));
}

#[tokio::test]
async fn a_promotion_whose_source_has_changed_shows_the_new_plan_in_place_of_running() {
    let (portal, test, source, target) = promotable().await;
    let alice = portal.sign_in("alice").await;
    let page = alice.get(&format!("/topics/test-int/{source}/promote")).await.expect(200, "2 days → 30 days");
    shorten_and_widen(&test, &source).await;

    let again = alice.submit(&page, "Promote to prod", &[]).await.expect(409, STALE).expect(409, "2 days → 10 minutes");
    assert_not_promoted(&target).await;
    assert_eq!(alice.submit(&again, "Promote to prod", &[]).await.status, 200);
    Cluster::named("prod-int").topic_until(&target, |spec| spec.partitions == 12).await;
}

#[tokio::test]
async fn a_promotions_digest_ends_when_its_source_changes() {
    let (_portal, test, source, target) = promotable().await;
    let (path, stage) = (format!("/topics/{source}/promote"), json!({"cluster": "prod-int", "environment": "prod"}));
    let preview = test.post(&format!("{path}-preview"), stage.clone()).await.expect(200);
    shorten_and_widen(&test, &source).await;
    test.post(&format!("{path}{}", expecting(&preview)), stage).await.expect(409);
    assert_not_promoted(&target).await;
}

#[tokio::test]
async fn a_delete_that_was_shown_for_a_quarantined_topic_spares_it_once_it_is_restored() {
    let (portal, payments, broker) = payments_on("prod-ext", "").await;
    let (topic, by_token) = (payments.topic("ledger").await, portal.admin("prod-ext"));
    let (user, path) = (payments.user_of(&topic, "app").await, format!("/topics/{topic}"));
    user.produce(&topic, &["kept"]).await;
    by_token.delete(&path).await.expect(204);
    let admin = portal.sign_in("admin").await;
    let page = admin.get(&format!("/topics/prod-ext/{topic}/delete")).await;
    let preview = by_token.get(&format!("{path}/delete-preview?immediately=true")).await.expect(200);
    payments.post(&format!("{path}/restore"), json!({})).await.expect(204);

    let again = admin.submit(&page, "Delete it at once", &[("confirm", &topic)]).await.expect(409, STALE);
    by_token.delete(&format!("{path}{}&immediately=true", expecting(&preview))).await.expect(409);
    assert_eq!(user.consume(&topic, &user.name).await, ["kept"]);
    assert_eq!(admin.submit(&again, "Delete it at once", &[("confirm", &topic)]).await.status, 200);
    broker.await_no_topic(&topic).await;
}

#[tokio::test]
async fn each_button_of_the_delete_page_holds_to_its_own_plan() {
    let (portal, payments, broker) = payments_on("prod-ext", "").await;
    let (admin, by_token) = (portal.sign_in("admin").await, portal.admin("prod-ext"));
    for (name, button) in [("slow", "Quarantine the topic"), ("quick", "Delete it at once")] {
        let topic = payments.topic(name).await;
        let page = admin.get(&format!("/topics/prod-ext/{topic}/delete")).await;
        let newcomer = payments.user_of(&topic, name).await;

        let again = admin.submit(&page, button, &[("confirm", &topic)]).await.expect(409, STALE);
        assert!(again.text().contains(&newcomer.name) && newcomer.can_produce(&topic).await);
        assert_eq!(admin.submit(&again, button, &[("confirm", &topic)]).await.status, 200);
        newcomer.assert_cannot_produce(&topic).await;
        assert_eq!(broker.topic(&topic).await.is_some(), name == "slow");
    }

    let path = format!("/topics/{}", payments.topic("other").await);
    let quarantine = by_token.get(&format!("{path}/delete-preview")).await.expect(200);
    by_token.delete(&format!("{path}{}&immediately=true", expecting(&quarantine))).await.expect(409);
}

#[tokio::test]
async fn an_edit_that_was_shown_as_harmless_does_not_run_once_it_would_discard() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "2 days"}})).await;
    let alice = portal.sign_in("alice").await;
    let form = alice.get(&format!("/topics/test-int/{topic}/edit")).await;
    let page = alice.submit(&form, "Preview the change", &[("configs.retention.ms", "30 days")]).await;
    broker.set_config(&topic, "retention.ms", "-1").await;

    let again = alice.submit(&page, "Apply the change", &[]).await.expect(409, STALE).expect(409, "forever → 30 days");
    assert_eq!(broker.await_topic(&topic).await.configs["retention.ms"], "-1");
    assert_eq!(alice.submit(&again, "Apply the change", &[]).await.status, 200);
    broker.topic_until(&topic, |spec| spec.configs["retention.ms"] == "2592000000").await;
}

#[tokio::test]
async fn a_user_is_not_deleted_with_a_grant_that_its_page_did_not_list() {
    let (portal, payments, _) = payments_on("test-int", "").await;
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let alice = portal.sign_in("alice").await;
    let page = alice.get(&format!("/users/test-int/{}/delete", user.name)).await;
    payments.grant(&topic, &user, "producer").await;

    let typed = [("confirm", user.name.as_str())];
    let again = alice.submit(&page, "Delete the user", &typed).await.expect(409, STALE).expect(409, &topic);
    assert!(user.can_produce(&topic).await);
    assert_eq!(alice.submit(&again, "Delete the user", &typed).await.status, 200);
    user.assert_cannot_sign_in(&topic).await;
}

#[tokio::test]
async fn adoption_by_prefix_assigns_only_what_was_shown() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (prefix, seen, later) = (portal.name("old."), portal.name("old.seen"), portal.name("old.later"));
    let (admin, by_token) = (portal.sign_in("admin").await, portal.admin("test-int"));
    broker.create_topic(&seen).await;
    payments.scan().await;
    let form = admin.get("/adopt/test-int").await;
    let page = admin.submit(&form, "Preview", &[("team", "payments"), ("prefix", &prefix)]).await.expect(200, &seen);
    let assignment = json!({"team": "payments", "select": {"prefix": prefix}});
    let preview = by_token.post("/adoption-preview", assignment.clone()).await.expect(200);
    broker.create_topic(&later).await;

    let again = admin.submit(&page, "Assign", &[]).await.expect(409, STALE).expect(409, &later);
    by_token.post(&format!("/adoptions{}", expecting(&preview)), assignment).await.expect(409);
    for topic in [&seen, &later] {
        assert_eq!(topic_now(&payments, topic).await["team"], Value::Null);
    }
    assert_eq!(admin.submit(&again, "Assign", &[]).await.status, 200);
    assert_eq!(topic_now(&payments, &later).await["team"], "payments");
}

#[tokio::test]
async fn an_approval_does_not_cover_limits_that_were_not_breached_when_it_was_asked_for() {
    let rules = "policy.ask_admin = true\nlimits = { topics = 2, partitions = 4, storage = '1 GiB' }";
    let (portal, payments, broker) = payments_on("test-int", rules).await;
    let sized = |partitions: i32, bytes: &str| json!({"partitions": partitions, "configs": {"retention.bytes": bytes}});
    let request = payments.ask_for_topic("wide", sized(5, "100 MiB")).await.expect(202);
    assert_eq!(request["reason"].to_string().matches("The team's limit").count(), 1, "{request}");
    let admin = portal.sign_in("admin").await;
    let page = admin.get(&request_path(&request)).await;
    for name in ["first", "second"] {
        payments.topic_with(name, sized(1, "400 MiB")).await;
    }

    assert_eq!(admin.submit(&page, "Approve", &[]).await.status, 409);
    assert_ne!(request_state(&portal, &request).await, "approved");
    assert_eq!(broker.topic(&portal.name("wide-dev")).await, None);

    let anew = payments.ask_for_topic("wide", sized(5, "100 MiB")).await.expect(202);
    assert_eq!(anew["reason"].to_string().matches("The team's limit").count(), 3, "{anew}");
    approve(&admin, &anew).await.expect(200, "Approved");
    broker.await_topic(&portal.name("wide-dev")).await;
}

#[tokio::test]
async fn requests_merge_only_for_the_same_plan_requester_team_and_source() {
    let (portal, payments, _) = payments_on("test-ext", "approvals.create = ['logistics']").await;
    let (admin, topic) = (portal.admin("test-ext"), portal.name("invoices-dev"));
    let body = |team: &str, organisation: &str| json!({"name": topic, "environments": ["dev"], "partitions": 1, "team": team, "organisation": organisation});
    let acme = payments.post("/topics", body("payments", "Acme")).await.expect(202);
    assert_eq!(payments.post("/topics", body("payments", "Acme")).await.expect(202)["id"], acme["id"]);

    let mut filed = vec![acme];
    for (differs_by, api, team, organisation) in [
        ("its organisation", &*payments, "payments", "Globex"),
        ("another team's token", &portal.team("logistics", "test-ext"), "logistics", "Acme"),
        ("an admin's token", &admin, "payments", "Acme"),
        ("its team alone", &admin, "logistics", "Acme"),
    ] {
        let request = api.post("/topics", body(team, organisation)).await.expect(202);
        assert!(filed.iter().all(|other| other["id"] != request["id"]), "one that differs by {differs_by} was merged");
        assert_eq!(request["team"], team);
        filed.push(request);
    }
    for source in ["first", "first", "second"] {
        let topics = json!({&topic: {"partitions": 1, "organisation": "Acme"}});
        payments
            .post("/apply", json!({"declaration": {"source": {"name": source}, "topics": topics}}))
            .await
            .expect(200);
    }
    assert_eq!(open_requests(&portal).await.len(), filed.len() + 2);

    approve(&portal.sign_in("bob").await, &filed[1]).await.expect(200, "Approved");
    assert_eq!(topic_now(&payments, &topic).await["organisation"], "Globex");
}

#[tokio::test]
async fn a_request_for_new_topics_with_grants_on_them_can_be_approved() {
    let (portal, payments, _) = payments_on("test-int", "approvals.create = ['logistics']").await;
    let (bob, topic) = (portal.sign_in("bob").await, portal.name("orders-dev"));
    approve(&bob, &payments.ask_for_topic("orders", json!({})).await.expect(202)).await.expect(200, "Approved");
    let user = payments.user_of(&topic, "app").await;
    let companions = json!({"principal": user.principal});
    let request = payments.post(&format!("/topics/{topic}/companions"), companions).await.expect(202);

    approve(&bob, &request).await.expect(200, "Approved");
    user.produce(&portal.name("orders-dlq-dev"), &["failed"]).await;
}

/// Newest first.
async fn open_requests(portal: &Portal) -> Vec<Value> {
    list(&portal.as_admin().get("/requests?open=true").await.expect(200)["requests"]).to_vec()
}

#[tokio::test]
async fn a_reverted_file_withdraws_the_delete_that_it_asked_for() {
    let (portal, payments, _) = payments_on("prod-ext", "").await;
    let cli = Cli::through(&portal, "payments", "prod-ext");
    let run = async |verb: &str, source: &str, topics: &str| {
        cli.declare(&portal.id, &format!("source: {source}\ntopics: {{ {topics} }}"));
        cli.run(&format!("{verb} -f topics.yaml --prune")).await.exits(0)
    };
    for (source, topics) in [("other", "$-x: , $-y: "), ("other", "$-x: "), ("main", "$-a: , $-b: "), ("main", "$-a: ")]
    {
        run("apply", source, topics).await;
    }
    let [ours, theirs] = <[Value; 2]>::try_from(open_requests(&portal).await).unwrap();
    let admin = portal.sign_in("admin").await;
    let page = admin.get(&request_path(&ours)).await.expect(200, &portal.name("b"));
    run("apply", "main", "$-a: ").await;
    let planned = run("plan", "main", "$-a: , $-b: ").await;
    assert_eq!(open_requests(&portal).await, [ours.clone(), theirs.clone()]);

    let applied = run("apply", "main", "$-a: , $-b: ").await;
    assert_eq!(request_state(&portal, &ours).await, "withdrawn");
    for printed in [planned, applied] {
        assert!(!printed.contains("No changes") && printed.contains(&portal.name("b")), "{printed}");
    }
    assert_eq!(request_state(&portal, &theirs).await, "open");
    assert_eq!(admin.submit(&page, "Approve", &[]).await.status, 409);
    assert_eq!(topic_now(&payments, &portal.name("b")).await["status"], "active");
    assert!(run("apply", "main", "$-a: , $-b: ").await.contains("No changes"));
}

#[tokio::test]
async fn a_file_withdraws_what_it_asked_to_add_and_no_longer_declares() {
    let (portal, _, _) = payments_on("test-int", "approvals.create = ['logistics']").await;
    let cli = Cli::through(&portal, "payments", "test-int");
    let apply = async |topics: &str| {
        cli.declare(&portal.id, &format!("source: main\ntopics: {{ {topics} }}"));
        cli.run("apply -f topics.yaml").await.exits(0);
        open_requests(&portal).await
    };
    let before = apply("$-dropped: , $-kept: , $-resized: { partitions: 2 }").await;
    let after = apply("$-kept: , $-resized: { partitions: 3 }").await;
    assert_eq!(after.iter().filter(|request| request["title"].to_string().contains("kept")).count(), 1, "{after:?}");
    for (name, state) in [("kept", "open"), ("dropped", "withdrawn"), ("resized", "withdrawn")] {
        let request = before.iter().find(|request| request["title"].to_string().contains(name)).unwrap();
        assert_eq!(request_state(&portal, request).await, state, "{name}");
    }
    assert_eq!(after.len(), 2, "{after:?}");
}

#[tokio::test]
async fn a_request_that_can_only_fail_is_closed_with_the_reason() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (kept, doomed) = (payments.topic("kept").await, payments.topic("doomed").await);
    let (reader, leaver) = (logistics.user("reader").await.name, logistics.user("leaver").await.name);
    let ask = async |topic: &str, user: &str| {
        let body = json!({"principal": user, "role": "consumer", "reason": "To ship."});
        logistics.post(&format!("/topics/{topic}/access-requests"), body).await.expect(202)
    };
    let sound = ask(&kept, &reader).await;
    let hopeless = [(ask(&doomed, &reader).await, &doomed), (ask(&kept, &leaver).await, &leaver)];
    payments.delete(&format!("/topics/{doomed}")).await.expect(204);
    logistics.delete(&format!("/users/{leaver}")).await.expect(204);

    for (request, gone) in hopeless {
        let closed = portal.as_admin().get_until(&request_path(&request), |now| now["state"] != "open").await;
        assert!(closed["state"] == "failed" && closed["note"].to_string().contains(gone), "{closed}");
    }
    approve(&portal.sign_in("alice").await, &sound).await.expect(200, "Approved");
}

async fn with_registry(cluster: &str) -> (Portal, Team, Cluster) {
    payments_on(cluster, &format!("schema_registry.url = {:?}", stack::registry())).await
}

/// As a producer's serializer does.
async fn register(subject: &str) {
    let request = http().post(format!("{}/subjects/{subject}/versions", stack::registry()));
    request.json(&json!({"schema": "\"string\""})).send().await.unwrap().error_for_status().unwrap();
}

async fn is_registered(subject: &str) -> bool {
    let answer = http().get(format!("{}/subjects/{subject}/versions", stack::registry())).send().await.unwrap();
    answer.json::<Value>().await.unwrap().as_array().is_some_and(|versions| !versions.is_empty())
}

#[tokio::test]
async fn a_delete_lists_the_subjects_that_go_with_its_topic() {
    let (portal, payments, _) = with_registry("test-int").await;
    let topic = payments.topic("orders").await;
    let (path, value, key) = (format!("/topics/{topic}"), format!("{topic}-value"), format!("{topic}-key"));
    register(&value).await;
    let preview = payments.get(&format!("{path}/delete-preview")).await.expect(200);
    assert!(preview["plan"].to_string().contains(&value), "{preview}");
    portal.sign_in("alice").await.get(&format!("/topics/test-int/{topic}/delete")).await.expect(200, &value);

    register(&key).await;
    payments.delete(&format!("{path}{}", expecting(&preview))).await.expect(409);
    assert!(is_registered(&value).await && is_registered(&key).await);
    payments.delete(&path).await.expect(204);
    assert!(!is_registered(&value).await && !is_registered(&key).await);
}

#[tokio::test]
async fn subjects_that_were_there_before_a_topic_outlive_it() {
    let (portal, payments, broker) = with_registry("prod-ext").await;
    let admin = portal.admin("prod-ext");
    let apply = async |source: Value, topics: Value| {
        let declaration = json!({"source": source, "team": "payments", "topics": topics});
        admin.post("/apply", json!({"declaration": declaration, "prune": !source.is_null()})).await.expect(200);
    };
    for route in ["deleted", "quarantined", "pruned"] {
        let (topic, kept) = (portal.name(route), portal.name("kept"));
        let [types, key, value] = ["types", "key", "value"].map(|part| format!("{topic}-{part}"));
        let (path, source) = (format!("/topics/{topic}"), (route == "pruned").then(|| json!({"name": "main"})));
        register(&types).await;
        register(&key).await;
        apply(json!(source), json!({&topic: {}, &kept: {}})).await;
        register(&value).await;

        match route {
            "deleted" => drop(admin.delete(&format!("{path}?immediately=true")).await.expect(204)),
            "quarantined" => drop(admin.delete(&path).await.expect(204)),
            _ => apply(json!(source), json!({&kept: {}})).await,
        }
        portal.sql("UPDATE topics SET purge_at = now() WHERE purge_at IS NOT NULL").await;
        broker.await_no_topic(&topic).await;
        eventually("the record is gone", async || payments.get(&path).await.status == 404).await;
        let left = [is_registered(&types).await, is_registered(&key).await, is_registered(&value).await];
        assert_eq!(left, [true, true, false], "the older two subjects of a topic that was {route}, and its own");
    }
}

#[tokio::test]
async fn a_write_with_a_parameter_that_it_does_not_know_is_refused() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let topic = payments.topic("orders").await;
    for (query, unknown) in [("dry_run=true", "dry_run"), ("immediately=false&expected=x", "expected")] {
        payments.delete(&format!("/topics/{topic}?{query}")).await.expect_problem(422, unknown);
    }
    assert!(broker.topic(&topic).await.is_some());

    // So is one that changes only the portal's records.
    let namespace = json!({"prefix": portal.name("pay-"), "team": "payments"});
    portal.admin("test-int").post("/namespaces?dry_run=true", namespace).await.expect_problem(422, "dry_run");
    portal.as_admin().delete("/teams/logistics?dry_run").await.expect_problem(422, "dry_run");
    assert_eq!(payments.get("/namespaces").await.expect(200)["namespaces"], json!([]));
}

#[tokio::test]
async fn a_reset_replaces_only_the_password_that_its_page_was_about() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, alice) = (payments.topic("orders").await, portal.sign_in("alice").await);
    let user = payments.user_of(&topic, "app").await;
    let path = format!("/users/test-int/{}", user.name);

    let (page, other_tab) = (alice.get(&path).await, alice.get(&path).await);
    let shown = alice.submit(&page, "Reset the password", &[]).await;
    alice.submit(&other_tab, "Reset the password", &[]).await.expect(409, "has changed since you saw it");
    broker.client(&user.name, &shown.texts("#secret pre").concat()).produce(&topic, &["after a reload"]).await;

    let page = alice.get(&path).await;
    let new =
        payments.user_from(&payments.post(&format!("/users/{}/credentials", user.name), json!({})).await.expect(201));
    alice.submit(&page, "Reset the password", &[]).await.expect(409, &format!("password of {} stops", new.name));
    new.produce(&topic, &["after a rotation"]).await;
}

#[tokio::test]
async fn a_stale_quota_form_keeps_what_someone_else_has_set() {
    let (portal, payments, _) = payments_on("test-int", "").await;
    let (user, alice) = (payments.user("app").await, portal.sign_in("alice").await);
    let (page, path) = (alice.get(&format!("/users/test-int/{}", user.name)).await, format!("/users/{}", user.name));
    payments.put(&format!("{path}/quota"), json!({"consumer_byte_rate": 2048})).await.expect(200);

    alice.submit(&page, "Save the quota", &[("producer_byte_rate", "1 KiB")]).await.expect(200, "is saved");
    let quota = payments.get(&path).await.expect(200)["quota"].take();
    assert_eq!((&quota["producer_byte_rate"], &quota["consumer_byte_rate"]), (&json!(1024), &json!(2048)));
}
