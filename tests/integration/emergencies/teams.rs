//! Things change hands, and teams merge, while their clients run.

use crate::support::{Cluster, Portal, Running, json, text};

#[tokio::test]
async fn two_teams_merge_while_their_clients_run() {
    let mut portal = Portal::start().await;
    let (payments, logistics, admin) =
        (portal.team("payments", "test-int"), portal.team("logistics", "test-int"), portal.as_admin());
    let (orders, routes, ledger) = (
        payments.topic("orders").await,
        logistics.topic("routes").await,
        portal.team("logistics", "prod-int").topic("ledger").await,
    );
    let (writer, reader, asker) = (
        payments.user_of(&orders, "writer").await,
        logistics.user_of(&routes, "reader").await,
        payments.user("asker").await,
    );
    payments.grant(&orders, &reader, "consumer").await;
    let request = payments
        .post(
            &format!("/topics/{routes}/access-requests"),
            json!({"principal": asker.name, "role": "consumer", "reason": "x"}),
        )
        .await
        .expect(202);
    writer.produce(&orders, &["one"]).await;
    reader.consume(&orders, &reader.name).await;
    let clients = [
        Running::producer(&writer, &orders),
        Running::producer(&reader, &routes),
        Running::consumer(&reader, &orders, &reader.name),
    ];
    let (acls, bob, person) = (
        Cluster::named("test-int").acls_with(&portal.id).await,
        portal.sign_in("bob").await,
        portal.sign_in("admin").await,
    );
    for client in &clients {
        client.works().await;
    }

    admin.post("/teams/logistics/remove", json!({})).await.expect_problem(409, "still has 2 topics");
    let plan = person
        .submit(&person.get("/teams/logistics").await, "Merge", &[("into", "payments")])
        .await
        .expect(200, "bob becomes");
    logistics.topic("late").await;
    let plan = person.submit(&plan, "Confirm", &[]).await.expect(409, "3 topics");
    person.submit(&plan, "Confirm", &[]).await.expect(200, "formerly logistics");
    admin
        .post("/teams/logistics/merge", json!({"into": "payments"}))
        .await
        .expect_problem(404, "former name of the team payments");
    assert_eq!(admin.patch("/teams/logistics", json!({"channel": "#all"})).await.expect(200)["name"], "payments");
    admin.post("/teams/payments/rename", json!({"name": "commerce"})).await.expect(204);
    portal.restart().await;
    for client in &clients {
        client.works().await;
        assert_eq!(client.tally().refusals, 0);
    }
    assert_eq!(Cluster::named("test-int").acls_with(&portal.id).await, acls);

    // People, tokens and requests have come along, and the old names still mean the team.
    assert_eq!(admin.get("/teams").await.expect(200)["teams"].as_array().unwrap().len(), 1);
    assert_eq!(admin.on("prod-int").get(&format!("/topics/{ledger}")).await.expect(200)["team"], "commerce");
    assert_eq!(logistics.ask_for_topic("next", json!({})).await.expect(201)["topics"][0]["team"], "commerce");
    bob.get("/").await.expect(200, "For commerce");
    portal.as_admin().get_until(&format!("/requests/{}", request["id"]), |now| now["digest"].is_string()).await;
    bob.submit(&bob.get(&format!("/requests/{}", request["id"])).await, "Approve", &[]).await;
    asker.consume(&routes, &asker.name).await;
    assert!(payments.get("/drift").await.expect(200)["drift"].as_array().unwrap().is_empty());
    admin.put("/teams/logistics", json!({})).await.expect_problem(409, "former name");
}

#[tokio::test]
async fn things_are_transferred_singly_or_all_at_once_and_an_empty_team_is_removed() {
    let portal = Portal::start().await;
    let (admin, on) = (portal.as_admin(), portal.admin("test-int"));
    admin.put("/teams/marketing", json!({})).await.expect(204);
    let (api, team, service, space) =
        (portal.as_team("marketing"), portal.team("marketing", "test-int"), portal.name("shop"), portal.name("ads-"));
    on.post("/namespaces", json!({"prefix": space, "team": "marketing"})).await.expect(201);
    let (inside, outside) = (team.topic("ads-clicks").await, team.topic("loose").await);
    let (user, other) = (team.user_of(&outside, "app").await, team.user_of(&outside, "other").await);
    api.post(
        "/services",
        json!({"name": service, "environments": ["dev", "prod"], "produces": [portal.name("sales")]}),
    )
    .await
    .expect(201);
    let (acls, transfer) = (Cluster::named("test-int").acls_with(&portal.id).await, "/teams/marketing/transfer");
    let owner = async |path: String| on.get(&path).await.expect(200)["team"].clone();

    // Its own team offers a user, and the other accepts.
    let offer = api
        .post(transfer, json!({"to": "Payments", "cluster": "test-int", "users": [user.name], "reason": "Yours."}))
        .await
        .expect(202);
    assert_eq!(owner(format!("/users/{}", user.name)).await, "marketing");
    let alice = portal.sign_in("alice").await;
    alice.submit(&alice.get(&format!("/requests/{}", offer["id"])).await, "Approve", &[]).await;
    assert_eq!(owner(format!("/users/{}", user.name)).await, "payments");
    team.post(&format!("/users/{}/reset", user.name), json!({})).await.expect(403);

    for (body, status, words) in [
        (json!({"users": [format!("{service}-dev")], "cluster": "test-int"}), 409, "part of the service"),
        (json!({"topics": [inside], "cluster": "test-int"}), 409, "moves only with that"),
        (json!({"users": [user.name], "cluster": "test-int"}), 422, "has no Kafka user"),
        (json!({"users": [other.name]}), 422, "cluster"),
        (json!({}), 422, "everything"),
    ] {
        let mut body = body;
        body["to"] = "logistics".into();
        admin.post(transfer, body).await.expect_problem(status, words);
    }
    admin.post(transfer, json!({"to": "logistics", "services": [service], "cluster": "test-int", "namespaces": [space], "groups": [other.name]})).await.expect(204);
    assert_eq!(admin.on("prod-int").get(&format!("/users/{service}-prod")).await.expect(200)["team"], "logistics");
    assert_eq!(
        (owner(format!("/topics/{inside}")).await, owner(format!("/topics/{outside}")).await),
        (json!("logistics"), json!("marketing"))
    );
    team.ask_for_topic("ads-views", json!({})).await.expect_problem(409, "belongs to the team logistics");

    let person = portal.sign_in("admin").await;
    let plan =
        person.submit(&person.get(transfer).await, "See the plan", &[("to", "payments"), ("everything", "yes")]).await;
    person.submit(&plan.expect(200, &outside), "Confirm", &[]).await.expect(200, "payments has it now");
    admin.post("/teams/marketing/remove", json!({})).await.expect(204);
    api.get("/teams").await.expect(401);
    assert_eq!(Cluster::named("test-int").acls_with(&portal.id).await, acls);
    other.produce(&outside, &["still"]).await;
}

#[tokio::test]
async fn a_running_connector_changes_hands_with_its_user() {
    let portal = Portal::builder().clusters(&["test-int"]).connect("").start().await;
    let (old, new) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (topic, name) = (old.topic("orders").await, portal.name("sink-dev"));
    old.post("/connectors", json!({"name": name, "config": crate::connectors::log(&topic)})).await.expect(201);
    let (path, transfer) = (format!("/connectors/{name}"), "/teams/payments/transfer");
    let alone = json!({"to": "logistics", "cluster": "test-int", "users": [format!("connect-{name}")]});
    portal.as_admin().post(transfer, alone).await.expect_problem(409, "part of the connector");
    let whole = json!({"to": "logistics", "cluster": "test-int", "connectors": [name]});
    portal.as_admin().post(transfer, whole).await.expect(204);

    Cluster::named("test-int").super_client().produce(&topic, &["one"]).await;
    new.get_until(&path, |now| now["team"] == "logistics" && now["state"] == "running").await;
    new.get_until(&format!("/groups/connect-{name}"), |group| group["team"] == "logistics").await;
    assert_eq!(new.get(&format!("/users/connect-{name}")).await.expect(200)["team"], "logistics");
    old.delete(&path).await.expect(403);
    new.delete(&path).await.expect(204);
}

#[tokio::test]
async fn a_transfer_happens_on_every_cluster_or_on_none() {
    let portal = Portal::builder().cluster_toml("prod-int", "approvals.grant = ['payments']").start().await;
    let (api, admin, service) = (portal.as_team("logistics"), portal.as_admin(), portal.name("shop"));
    let (alice, carol) = (portal.sign_in("alice").await, portal.sign_in("carol").await);
    let launch =
        json!({"name": service, "environments": ["dev", "prod"], "produces": [portal.name("sales")], "reason": "x"});
    let launched = api.post("/services", launch).await.expect(202);
    let id = admin.get("/requests").await.expect(200)["requests"][0]["id"].clone();
    alice.submit(&alice.get(&format!("/requests/{id}")).await, "Approve", &[]).await.expect(200, "Approved");
    let owners = async || {
        let of = async |cluster, environment| {
            text(&admin.on(cluster).get(&format!("/users/{service}-{environment}")).await.expect(200)["team"])
        };
        [of("test-int", "dev").await, of("prod-int", "prod").await]
    };
    assert_eq!(owners().await, ["logistics"; 2], "{launched}");
    let open = "SELECT count(*) FROM requests WHERE state = 'open'";
    // An admin needs nobody's consent on the test cluster, and yet that part waits for production's reviewers.
    let offer = async || {
        let body = json!({"to": "payments", "everything": true, "reason": "Theirs."});
        admin.post("/teams/logistics/transfer", body).await.expect(202)["id"].to_string()
    };

    let page = alice.get(&format!("/requests/{}", offer().await)).await;
    assert_eq!((owners().await, portal.count(open).await), (["logistics"; 2].map(String::from), 2));
    alice.submit(&page, "Decline", &[("note", "No.")]).await.expect(200, "Declined");
    assert_eq!(portal.count(open).await, 0);

    let id = offer().await;
    let page = alice.get(&format!("/requests/{id}")).await;
    assert!(!page.text().contains("leave out"));
    alice.submit(&page, "Approve", &[("environments", &id)]).await.expect(422, "on every cluster");
    portal.team("logistics", "prod-int").topic("late").await;
    alice.submit(&page, "Approve", &[]).await.expect(409, "nobody was shown");
    assert_eq!((owners().await, portal.count(open).await), (["logistics"; 2].map(String::from), 0));

    // Asked for again after a change on one cluster, it leaves no part of the first behind.
    offer().await;
    portal.team("logistics", "test-int").topic("later").await;
    let page = carol.get(&format!("/requests/{}", offer().await)).await;
    assert_eq!(portal.count(open).await, 2);
    carol.submit(&page, "Approve", &[]).await.expect(200, "Approved, and done.");
    assert_eq!((owners().await, portal.count(open).await), (["payments"; 2].map(String::from), 0));
}

#[tokio::test]
async fn a_waiting_transfer_fails_once_it_has_something_to_move_on_another_cluster() {
    let portal = Portal::builder().clusters(&["test-int", "prod-int"]).start().await;
    let (api, service) = (portal.as_team("logistics"), portal.name("shop"));
    let alice = portal.sign_in("alice").await;
    api.post("/services", json!({"name": service, "environments": ["dev"]})).await.expect(201);
    let offer = async |field: &str, value: crate::support::Value| {
        let body = json!({"to": "payments", field: value, "reason": "Theirs."});
        alice.get(&format!("/requests/{}", api.post("/teams/logistics/transfer", body).await.expect(202)["id"])).await
    };
    let owners = "SELECT count(*) FROM kafka_users WHERE team = 'payments'";

    let early = [offer("services", json!([service])).await, offer("everything", json!(true)).await];
    api.patch(&format!("/services/{service}"), json!({"environments": ["dev", "prod"]})).await.expect(200);
    for page in early {
        alice.submit(&page, "Approve", &[]).await.expect(409, "something on prod-int that nobody was shown");
    }
    assert_eq!(
        (portal.count(owners).await, portal.count("SELECT count(*) FROM requests WHERE state = 'open'").await),
        (0, 0)
    );

    alice.submit(&offer("services", json!([service])).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    assert_eq!(portal.count(owners).await, 2);
}

#[tokio::test]
async fn a_service_is_offered_whole_and_the_offer_outlives_new_names_for_both_teams() {
    let portal = Portal::start().await;
    let (api, admin, service) = (portal.as_team("logistics"), portal.as_admin(), portal.name("shop"));
    let (alice, bob, transfer) =
        (portal.sign_in("alice").await, portal.sign_in("bob").await, "/teams/logistics/transfer");
    api.post("/services", json!({"name": service, "environments": ["dev", "prod"]})).await.expect(201);
    let part = json!({"to": "payments", "cluster": "test-int", "groups": [format!("{service}-dev")], "reason": "x"});
    api.post(transfer, part).await.expect_problem(409, "part of the service");

    let plan =
        bob.submit(&bob.get(transfer).await, "See the plan", &[("to", "payments"), ("services", &service)]).await;
    let filed = bob.submit(&plan, "Confirm", &[("reason", "Theirs.")]).await.expect(200, "Nothing changes until");
    for (old, new) in [("logistics", "logistics2"), ("payments", "pay"), ("logistics2", "freight")] {
        admin.post(&format!("/teams/{old}/rename"), json!({"name": new})).await.expect(204);
    }
    // One cluster's scan may recognise its request, and so outdate a page that is open.
    portal.admin("test-int").post("/scan", json!({})).await.expect(204);
    crate::support::eventually_ok("the transfer is approved", async || {
        let page = alice.submit(&alice.get(filed.url.as_str()).await, "Approve", &[]).await.text();
        assert!(!page.contains("can no longer be done"), "{page}");
        page.contains("Approved, and done.").then_some(()).ok_or(page)
    })
    .await;
    assert_eq!(portal.count("SELECT count(*) FROM kafka_users WHERE team = 'pay'").await, 2);
}
