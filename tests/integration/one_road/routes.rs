//! A rule holds by every route to the same effect.

use model::acl::{Operation, Resource};

use super::{approve, drift, list, payments_on, topic_now};
use crate::support::{Cli, Reply, Team, Value, allow, deny, json, text};

async fn accept(team: &Team, drift: &str) -> Reply {
    team.post(&format!("{drift}/accept"), json!({})).await
}

async fn grants_of(team: &Team, user: &str) -> Vec<Value> {
    list(&team.get(&format!("/users/{user}")).await.expect(200)["grants"]).to_vec()
}

#[tokio::test]
async fn only_an_admin_accepts_an_acl_on_an_unowned_topic() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (unowned, user) = (portal.name("unowned"), payments.user("app").await);
    broker.create_topic(&unowned).await;
    broker.add_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &unowned)]).await;
    let found = drift(&payments, "foreign_acl", &user.name).await;
    let by_form = json!({"principal": user.principal, "role": "producer"});
    payments.post(&format!("/topics/{unowned}/grants"), by_form).await.expect(403);

    accept(&payments, &found).await.expect(403);
    assert!(grants_of(&payments, &user.name).await.is_empty());
    accept(&portal.admin("test-int"), &found).await.expect(204);
    assert_eq!(grants_of(&payments, &user.name).await.len(), 1);
    assert!(user.can_produce(&unowned).await);
}

#[tokio::test]
async fn only_a_topics_owners_accept_an_acl_of_an_unowned_principal() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (topic, stranger) = (payments.topic("orders").await, portal.name("stranger"));
    broker.add_acls(&[allow(&format!("User:{stranger}"), Operation::Write, Resource::Topic, &topic)]).await;
    let found = drift(&payments, "foreign_acl", &stranger).await;

    accept(&portal.team("logistics", "test-int"), &found).await.expect(403);
    assert_eq!(topic_now(&payments, &topic).await["grants"], json!([]));
    accept(&payments, &found).await.expect(204);
    assert_eq!(topic_now(&payments, &topic).await["grants"][0]["user"], stranger);
}

#[tokio::test]
async fn nobody_accepts_an_acl_of_another_organisations_user() {
    let (portal, payments, broker) = payments_on("test-ext", "").await;
    let topic = payments.topic_with("invoices", json!({"organisation": "Acme"})).await;
    let globex = json!({"name": portal.name("globex"), "organisation": "Globex"});
    let globex = payments.user_from(&payments.post("/users", globex).await.expect(201));
    broker.add_acls(&[allow(&globex.principal, Operation::Write, Resource::Topic, &topic)]).await;
    let found = drift(&payments, "foreign_acl", &globex.name).await;

    for caller in [&payments, &portal.admin("test-ext")] {
        accept(caller, &found).await.expect_problem(422, "holds the data of Acme");
    }
    assert!(grants_of(&payments, &globex.name).await.is_empty());
    payments.post(&format!("{found}/restore"), json!({})).await.expect(204);
    globex.assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn drift_from_what_git_manages_can_be_restored_and_not_accepted() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (cli, user) = (Cli::through(&portal, "payments", "test-int"), payments.user("app").await);
    let [edited, granted, gone] = ["edited", "granted", "gone"].map(|name| portal.name(name));
    let topics = "$-edited: { retention: 30 days }, $-granted: { producers: $-app }, $-gone: ";
    cli.declare(&portal.id, &format!("source: main\ntopics: {{ {topics} }}"));
    cli.run("apply -f topics.yaml").await.exits(0);
    broker.set_config(&edited, "retention.ms", "3600000").await;
    broker.remove_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &granted)]).await;
    broker.delete_topic(&gone).await;

    for (kind, topic) in [("config", &edited), ("missing_acl", &granted), ("missing_topic", &gone)] {
        let found = drift(&payments, kind, topic).await;
        accept(&payments, &found).await.expect_problem(409, "managed by main");
        payments.post(&format!("{found}/restore"), json!({})).await.expect(204);
    }
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    user.produce(&granted, &["back"]).await;
}

#[tokio::test]
async fn accepting_drift_waits_for_the_reviewers_of_the_equal_change() {
    let reviewers = "approvals = { edit = ['logistics'], grant = ['logistics'] }";
    let (portal, payments, broker) = payments_on("test-int", reviewers).await;
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "1 day"}})).await;
    let user = payments.user("app").await;
    broker.set_config(&topic, "retention.ms", "-1").await;
    broker.add_acls(&[allow(&user.principal, Operation::Write, Resource::Topic, &topic)]).await;
    let recorded = async || {
        let now = topic_now(&payments, &topic).await;
        (text(&now["configs"]["retention.ms"]), list(&now["grants"]).len())
    };

    let config = accept(&payments, &drift(&payments, "config", &topic).await).await.expect(202);
    let acl = accept(&payments, &drift(&payments, "foreign_acl", &topic).await).await.expect(202);
    assert_eq!(recorded().await, ("86400000".into(), 0));
    // The requests outlast scans, and each other.
    payments.scan().await;
    let bob = portal.sign_in("bob").await;
    for request in [&config, &acl] {
        approve(&bob, request).await.expect(200, "Approved");
    }
    assert_eq!(recorded().await, ("-1".into(), 1));
}

#[tokio::test]
async fn the_drift_page_says_who_must_agree_before_it_files_a_request() {
    let (portal, payments, broker) = payments_on("test-int", "approvals.edit = ['logistics']").await;
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "1 day"}})).await;
    broker.set_config(&topic, "retention.ms", "-1").await;
    drift(&payments, "config", &topic).await;
    let requests = async || list(&portal.as_admin().get("/requests").await.expect(200)["requests"]).len();

    let alice = portal.sign_in("alice").await;
    let page = alice.submit(&alice.get("/drift/test-int").await, "Accept", &[]).await.expect(200, "logistics");
    assert_eq!(requests().await, 0);
    assert_eq!(alice.submit(&page, "Confirm", &[("reason", "We keep it all.")]).await.status, 200);
    assert_eq!(requests().await, 1);
    assert_eq!(topic_now(&payments, &topic).await["configs"]["retention.ms"], "86400000");
}

#[tokio::test]
async fn accepting_drift_meets_the_policy_and_the_limits_as_an_edit_does() {
    for (asks_admin, status, recorded) in [(false, 422, ("86400000", 1)), (true, 202, ("-1", 5))] {
        let policy = format!("policy = {{ ask_admin = {asks_admin}, configs.'retention.ms'.max = '30 days' }}");
        let (portal, payments, broker) = payments_on("test-int", &format!("limits.partitions = 4\n{policy}")).await;
        let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "1 day"}})).await;
        broker.set_config(&topic, "retention.ms", "-1").await;
        broker.tool("TopicCommand", &["--alter", "--topic", &topic, "--partitions", "5"]).await;

        for (kind, rule) in [("config", "at most 30 days"), ("partitions", "limit is 4 partitions")] {
            let answer = accept(&payments, &drift(&payments, kind, &topic).await).await.expect(status);
            assert!(answer.to_string().contains(rule), "{answer}");
            if asks_admin {
                approve(&portal.sign_in("admin").await, &answer).await.expect(200, "Approved");
            }
        }
        let now = topic_now(&payments, &topic).await;
        assert_eq!((&now["configs"]["retention.ms"], &now["partitions"]), (&json!(recorded.0), &json!(recorded.1)));
    }
}

#[tokio::test]
async fn a_rotation_does_not_shed_an_outside_deny() {
    let (_portal, payments, broker) = payments_on("test-int", "").await;
    let (open, barred) = (payments.topic("open").await, payments.topic("barred").await);
    let first = payments.user_of(&open, "app").await;
    payments.grant(&barred, &first, "consumer").await;
    broker.add_acls(&[deny(&first.principal, Operation::Read, Resource::Topic, &barred)]).await;
    first.assert_cannot_consume(&barred, &first.name).await;

    // The second rotation copies from a credential that has only copies.
    let (path, mut old) = (format!("/users/{}/credentials", first.name), first.name.clone());
    for _ in 0..2 {
        let new = payments.user_from(&payments.post(&path, json!({})).await.expect(201));
        new.consume(&open, &first.name).await;
        assert!(!new.can_consume(&barred, &first.name).await, "{} reads what {old} is denied", new.name);
        payments.delete(&format!("{path}/{old}")).await.expect(204);
        assert!(!new.can_consume(&barred, &first.name).await, "{} reads it once {old} is retired", new.name);
        old = new.name;
    }
    // Its open connections outlive a credential, so its DENY stays.
    let second = format!("User:{}.2", first.name);
    broker.await_acls(&second, &[deny(&second, Operation::Read, Resource::Topic, &barred).to_string()]).await;
}

#[tokio::test]
async fn a_rotation_keeps_an_outside_allow_and_retiring_removes_only_the_copy() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (unowned, first) = (portal.name("unowned"), payments.user("app").await);
    broker.create_topic(&unowned).await;
    let outside = allow(&first.principal, Operation::Write, Resource::Topic, &unowned);
    broker.add_acls(std::slice::from_ref(&outside)).await;
    first.produce(&unowned, &["first"]).await;

    let path = format!("/users/{}/credentials", first.name);
    let second = payments.user_from(&payments.post(&path, json!({})).await.expect(201));
    assert!(second.can_produce(&unowned).await, "{} lacks what {} may do", second.name, first.name);
    payments.delete(&format!("{path}/{}", second.name)).await.expect(204);
    broker.await_acls(&portal.id, &[outside.to_string()]).await;
    assert!(first.can_produce(&unowned).await);
}

#[tokio::test]
async fn a_grant_is_not_revoked_through_a_topic_that_it_does_not_name() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let (input, other, unowned) =
        (payments.topic("input").await, payments.topic("other").await, portal.name("unowned"));
    let (user, application) = (payments.user("app").await, portal.name("count"));
    broker.create_topic(&unowned).await;
    let streams = json!({"kind": "streams", "application_id": application, "inputs": [input]});
    let id = text(&payments.ask_for_grant(&user, streams).await.expect(201)["id"]);
    user.consume(&input, &application).await;
    payments.scan().await;

    for caller in [&payments, &portal.admin("test-int")] {
        for topic in [&portal.name("typo"), &other, &unowned] {
            caller.delete(&format!("/topics/{topic}/grants/{id}")).await.expect(404);
            caller.get(&format!("/topics/{topic}/grants/{id}/revoke-preview")).await.expect(404);
        }
    }
    assert!(user.can_consume(&input, &application).await);
    payments.delete(&format!("/grants/{id}")).await.expect(204);
    user.assert_cannot_consume(&input, &application).await;
}

#[tokio::test]
async fn settling_an_outside_acl_settles_the_copy_that_a_rotation_made() {
    let (_portal, payments, broker) = payments_on("test-int", "").await;
    let (removed, kept, old) =
        (payments.topic("removed").await, payments.topic("kept").await, payments.user("app").await);
    broker
        .add_acls(&[&removed, &kept].map(|topic| allow(&old.principal, Operation::Write, Resource::Topic, topic)))
        .await;
    let (unwanted, wanted) =
        (drift(&payments, "foreign_acl", &removed).await, drift(&payments, "foreign_acl", &kept).await);
    let shown = payments.post(&format!("{unwanted}/restore-preview"), json!({})).await.expect(200);
    let new =
        payments.user_from(&payments.post(&format!("/users/{}/credentials", old.name), json!({})).await.expect(201));

    payments.post(&format!("{unwanted}/restore{}", super::expecting(&shown)), json!({})).await.expect(409);
    payments.post(&format!("{unwanted}/restore"), json!({})).await.expect(204);
    accept(&payments, &wanted).await.expect(204);
    assert!(new.can_produce(&kept).await);
    payments.delete(&format!("/grants/{}", text(&grants_of(&payments, &old.name).await[0]["id"]))).await.expect(204);
    for topic in [&removed, &kept] {
        assert!(!old.can_produce(topic).await && !new.can_produce(topic).await, "{topic} is still open");
    }
}

#[tokio::test]
async fn only_an_admin_retires_a_credential_that_was_denied_during_its_rotation() {
    let (portal, payments, broker) = payments_on("test-int", "").await;
    let topic = payments.topic("orders").await;
    let old = payments.user_of(&topic, "app").await;
    let path = format!("/users/{}/credentials", old.name);
    payments.post(&path, json!({})).await.expect(201);
    broker.add_acls(&[deny(&old.principal, Operation::Read, Resource::Topic, &topic)]).await;

    payments.delete(&format!("{path}/{}", old.name)).await.expect_problem(403, "an admin must agree");
    portal.admin("test-int").delete(&format!("{path}/{}", old.name)).await.expect(204);
}

#[tokio::test]
async fn settling_drift_does_not_shorten_a_quarantined_topics_retention() {
    let (portal, payments, broker) = payments_on("prod-ext", "").await;
    let topic = payments.topic_with("orders", json!({"configs": {"retention.ms": "2 days"}})).await;
    portal.admin("prod-ext").delete(&format!("/topics/{topic}")).await.expect(204);
    broker.set_config(&topic, "retention.ms", "86400000").await;
    let found = drift(&payments, "config", &topic).await;

    accept(&payments, &found).await.expect_problem(409, "is quarantined");
    payments.post(&format!("{found}/restore"), json!({})).await.expect(204);
    assert_eq!(broker.await_topic(&topic).await.configs["retention.ms"], "-1");
}

#[tokio::test]
async fn a_file_asks_nobody_to_approve_what_kafka_refuses() {
    let (portal, payments, _) = payments_on("test-int", "approvals.create = ['logistics']").await;
    let topics = json!({portal.name("tiered-dev"): {"configs": {"remote.storage.enable": "true"}}});
    let report = payments.post("/apply", json!({"declaration": {"topics": topics}})).await.expect(200);
    assert_eq!(report["items"][0]["status"], "failed", "{report}");
    assert_eq!(portal.as_admin().get("/requests").await.expect(200)["requests"], json!([]));
}
