//! The forms for requests, drift, adoption, namespaces, wider grants and offsets, each from page to broker.

use model::acl::{Operation, Pattern, Resource, Rule};

use crate::support::*;

async fn start() -> (Portal, Cluster) {
    (Portal::builder().clusters(&["test-int"]).quick_scans().start().await, Cluster::named("test-int"))
}

/// A topic of payments.
async fn topic(portal: &Portal, name: &str) -> String {
    let body = json!({"name": portal.name(name), "environments": ["dev"], "partitions": 1});
    portal.as_team("payments").on("test-int").post("/topics", body).await.expect(201);
    portal.name(&format!("{name}-dev"))
}

async fn user(portal: &Portal, team: &str, name: &str) -> (String, Client) {
    let name = portal.name(name);
    let made = portal.as_team(team).on("test-int").post("/users", json!({"name": name})).await.expect(201);
    let client = Cluster::named("test-int").client(&name, made["password"].as_str().unwrap());
    (name, client)
}

async fn page_with(session: &Session, path: &str, words: &str) -> Page {
    eventually_ok(&format!("{path} says {words}"), async || {
        let page = session.get(path).await;
        if page.texts("main").concat().contains(words) { Ok(page) } else { Err(page.text()) }
    })
    .await
}

#[tokio::test]
async fn access_is_asked_for_withdrawn_declined_approved_and_explained() {
    let (portal, cluster) = start().await;
    let (topic, (reader, client)) = (topic(&portal, "orders").await, user(&portal, "logistics", "reader").await);
    cluster.super_client().produce(&topic, &["one"]).await;
    let (alice, bob) = (portal.sign_in("alice").await, portal.sign_in("bob").await);
    let path = format!("/topics/test-int/{topic}/request-access");
    let form = bob.get(&path).await;
    let ask = async || {
        bob.submit(&bob.get(&path).await, "Ask for access", &[("reason", "For <packing>.")])
            .await
            .expect(200, "Waiting for an owner of payments")
    };
    let unexplained = bob.submit(&form, "Ask for access", &[("expires", "30 days")]).await.expect(422, "Say why");
    assert_eq!(unexplained.attribute("input[name=expires]", "value"), "30 days");

    bob.submit(&ask().await, "Withdraw the request", &[]).await.expect(200, "Withdrawn");
    let request = alice.get(ask().await.url.as_str()).await.expect(200, "For <packing>.");
    alice.submit(&request, "Decline", &[("note", "Not yet.")]).await.expect(200, "Declined: Not yet.");
    alice.submit(&request, "Approve", &[]).await.expect(409, "declined already");
    let why = format!("/topics/test-int/{topic}/why?principal={reader}");
    assert_eq!(bob.get(&why).await.texts("main tbody .badge"), ["refused", "refused", "refused"]);
    client.assert_cannot_consume(&topic, &reader).await;

    assert!(!ask().await.texts("button").contains(&"Approve".into()));
    let inbox = alice.get("/requests").await;
    assert_eq!(inbox.texts("nav a[href='/requests'] .badge"), ["1 waiting"]);
    let request =
        alice.get(&inbox.attribute("#inbox a", "href")).await.expect(200, &format!("allow Read on topic {topic}"));
    alice.submit(&request, "Approve", &[]).await.expect(200, "Approved, and done.");
    assert_eq!(client.consume(&topic, &reader).await, ["one"]);
    assert_eq!(bob.get(&why).await.texts("main tbody .badge"), ["allowed", "refused", "allowed"]);

    let transfer = alice.get(&format!("/topics/test-int/{topic}/transfer")).await;
    let offer = alice.submit(&transfer, "Transfer", &[("team", "logistics"), ("reason", "Yours now.")]).await;
    bob.submit(&bob.get(offer.url.as_str()).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    assert_eq!(
        portal.as_admin().on("test-int").get(&format!("/topics/{topic}")).await.expect(200)["team"],
        "logistics"
    );
}

#[tokio::test]
async fn drift_is_restored_and_accepted() {
    let (portal, cluster) = start().await;
    let (topic, alice) = (topic(&portal, "orders").await, portal.sign_in("alice").await);
    let path = format!("/drift/test-int?topic={topic}");
    cluster.set_config(&topic, "retention.ms", "7200000").await;
    alice
        .submit(&page_with(&alice, &path, "is 2 hours on the broker").await, "Restore", &[])
        .await
        .expect(200, "Restored");
    cluster.topic_until(&topic, |spec| spec.configs.get("retention.ms").is_none_or(|ms| ms != "7200000")).await;

    cluster.set_config(&topic, "retention.ms", "10800000").await;
    let page = page_with(&alice, &path, "is 3 hours on the broker").await;
    assert!(!portal.sign_in("bob").await.get(&path).await.texts("button").contains(&"Accept".into()));
    let asked = alice.submit(&page, "Accept", &[]).await.expect(200, "Messages older than 3 hours are deleted");
    let accepted = alice.submit(&asked, "Confirm", &[]).await.expect(200, "Accepted");
    alice.submit(&accepted, "Scan now", &[]).await.expect(200, "No drift");
    alice.submit(&page, "Restore", &[]).await.expect(200, "This difference is gone");
    assert_eq!(cluster.await_topic(&topic).await.configs["retention.ms"], "10800000");
}

#[tokio::test]
async fn an_admin_assigns_by_prefix_and_a_team_claims_one_topic() {
    let (portal, cluster) = start().await;
    let [old, stray, group] = ["old-a", "stray", "old-dc/#1"].map(|name| portal.name(name));
    cluster.create_topic(&old).await;
    cluster.create_topic(&stray).await;
    let acl =
        |resource, name| Rule::allow(Operation::Read, resource, Pattern::Literal, name).of(&format!("User:{old}"));
    cluster.add_acls(&[acl(Resource::Topic, &old), acl(Resource::Group, &group)]).await;
    let (admin, bob) = (portal.sign_in("admin").await, portal.sign_in("bob").await);
    let list = page_with(&admin, &format!("/adopt/test-int?q={}", portal.id), &group).await;
    let before = cluster.acls_with(&portal.id).await;

    admin.submit(&list, "Preview", &[("team", "payments")]).await.expect(422, "Choose something to assign");
    let review = admin.submit(&list, "Preview", &[("team", "payments"), ("prefix", &portal.name("old-"))]).await;
    let review =
        review.expect(200, &format!("topic {old} goes to payments")).expect(200, &format!("group {group} goes to"));
    let back = admin.submit(&review, "Change the selection", &[]).await;
    assert_eq!(back.attribute("input[name=prefix]", "value"), portal.name("old-"));
    admin.submit(&review, "Assign", &[]).await.expect(200, "Assigned to payments");

    let review = bob.submit(&bob.get(&format!("/topics/test-int/{stray}/claim")).await, "Preview", &[]).await;
    let review = bob.submit(&review, "Ask an admin", &[]).await.expect(422, "Say why");
    let request =
        bob.submit(&review, "Ask an admin", &[("reason", "We made it.")]).await.expect(200, "Waiting for an admin");
    admin.submit(&admin.get(request.url.as_str()).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    for (topic, team) in [(&old, "payments"), (&stray, "logistics")] {
        assert_eq!(portal.as_admin().on("test-int").get(&format!("/topics/{topic}")).await.expect(200)["team"], team);
    }
    assert_eq!(cluster.acls_with(&portal.id).await, before);
}

#[tokio::test]
async fn an_admin_sets_namespaces_and_limits() {
    let (portal, _) = start().await;
    let (admin, prefix) = (portal.sign_in("admin").await, portal.name("pay-"));
    let page = admin.get("/namespaces/test-int").await;
    let reserve = async |prefix: &str| {
        admin.submit(&page, "Reserve the prefix", &[("prefix", prefix), ("team", "payments")]).await
    };
    reserve(&portal.name("pay")).await.expect(422, "End the prefix");
    let page = reserve(&prefix).await.expect(200, "is reserved for payments");
    let create = async |team: &str, name: &str| {
        portal
            .as_team(team)
            .on("test-int")
            .post("/topics", json!({"name": portal.name(name), "environments": ["dev"]}))
            .await
    };
    create("logistics", "pay-x").await.expect_problem(409, "payments");

    let form = admin.get(&page.link("Edit the limits of payments")).await;
    admin.submit(&form, "Save the limits", &[("storage", "lots")]).await.expect(422, "Enter a size");
    let limits = [("topics", "1"), ("storage", "1.5 GiB"), ("producer_byte_rate", "2 MiB")];
    admin.submit(&form, "Save the limits", &limits).await.expect(200, "produce 2 MiB/s");
    let form = admin.get(form.url.as_str()).await;
    assert_eq!(form.attribute("input[name=storage]", "value"), "1.5 GiB");
    create("payments", "pay-a").await.expect(201);
    create("payments", "pay-b").await.expect_problem(422, "limit is 1");
    admin.submit(&form, "Use the cluster's defaults", &[]).await.expect(200, "are saved");
    create("payments", "pay-b").await.expect(201);
    admin.submit(&page, &format!("Release {prefix}"), &[]).await.expect(200, "No namespaces yet");
}

#[tokio::test]
async fn each_wider_grant_puts_what_it_previews_on_the_broker() {
    let (portal, cluster) = start().await;
    let (topic, (app, client)) = (topic(&portal, "pay-orders").await, user(&portal, "payments", "app").await);
    let (admin, prefix) = (portal.sign_in("admin").await, portal.name("pay-"));
    admin
        .submit(
            &admin.get("/namespaces/test-int").await,
            "Reserve the prefix",
            &[("prefix", &prefix), ("team", "payments")],
        )
        .await;
    let mut granted = std::collections::BTreeSet::new();
    let mut grant = async |kind: &str, more: Option<&str>, fields: &[(&str, &str)], words: &str| {
        let mut form = admin.get(&format!("/users/test-int/{app}/grants/new?kind={kind}")).await;
        if let Some(button) = more {
            form = admin.submit(&form, button, &[]).await;
        }
        let preview = admin.submit(&form, "Preview the ACLs", fields).await.expect(200, words);
        granted.extend(preview.texts(".plan li").iter().map(|line| line.trim_start_matches("add: ").to_string()));
        admin.submit(&preview, "Grant", &[]).await.expect(200, "Granted");
        cluster.await_acls(&app, &Vec::from_iter(granted.clone())).await;
    };
    client.assert_cannot_produce(&topic).await;
    grant("prefix", None, &[("prefix", &prefix), ("role", "producer")], "covers every environment").await;
    client.produce(&topic, &["one"]).await;
    grant("create", None, &[("prefix", &prefix)], "allow Create on topics that start with").await;
    let (id, sink) = (portal.name("sums"), portal.name("sink"));
    grant(
        "streams",
        None,
        &[("application_id", &id), ("inputs", &topic), ("exactly_once", "yes")],
        "transactional ids",
    )
    .await;
    grant(
        "connect",
        Some("Add a connector"),
        &[("1.name", &sink), ("1.reads", &topic)],
        &format!("group connect-{sink}"),
    )
    .await;
    grant(
        "custom",
        Some("Add an ACL"),
        &[("0.name", &topic), ("0.operation", "write"), ("0.permission", "deny")],
        "DENY Write",
    )
    .await;
    client.assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn a_consumer_gets_companions_and_has_its_offsets_reset() {
    let (portal, cluster) = start().await;
    let (topic, (reader, client)) = (topic(&portal, "orders").await, user(&portal, "payments", "reader").await);
    let grant = json!({"principal": format!("User:{reader}"), "role": "consumer"});
    portal.as_team("payments").on("test-int").post(&format!("/topics/{topic}/grants"), grant).await.expect(201);
    cluster.super_client().produce(&topic, &["one", "two"]).await;
    client.consume_and_commit(&topic, &reader).await;
    let alice = portal.sign_in("alice").await;

    let form = alice.get(&format!("/topics/test-int/{topic}/offsets")).await;
    alice.submit(&form, "Preview", &[("start", "time"), ("to", "soon")]).await.expect(422, "a time such as");
    let preview = eventually_ok("the group is inactive", async || {
        let page = alice.submit(&form, "Preview", &[]).await;
        if page.status == 200 { Ok(page) } else { Err(page.text()) }
    });
    alice
        .submit(&preview.await.expect(200, "reads up to 2 again"), "Move the offsets", &[])
        .await
        .expect(200, "are moved");
    assert_eq!(client.consume(&topic, &reader).await, ["one", "two"]);

    let form = alice.get(&format!("/topics/test-int/{topic}/companions")).await;
    alice.submit(&form, "Create and grant", &[]).await.expect(200, "Created.");
    for companion in ["orders-retry-dev", "orders-dlq-dev"].map(|name| portal.name(name)) {
        client.produce(&companion, &["failed"]).await;
        assert_eq!(client.consume(&companion, &reader).await, ["failed"]);
    }
}
