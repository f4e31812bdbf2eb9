//! Launching, changing, gathering and disbanding a service.

use super::{client_of, everywhere};
use crate::support::{Cluster, Portal, json, text};

#[tokio::test]
async fn a_launch_is_one_plan_that_is_made_whole_or_not_at_all() {
    let portal = Portal::builder().cluster_toml("prod-int", "policy.partitions.max = 4").start().await;
    let (api, [name, orders]) = (portal.as_team("payments"), ["shop", "orders"].map(|name| portal.name(name)));
    let body = |partitions| json!({"name": name, "environments": ["prod", "DEV"], "produces": [format!("{orders}-dev")], "topics": [{"name": orders, "partitions": partitions}]});
    api.post("/services", body(6)).await.expect_problem(422, "at most 4");
    let missing = json!({"name": name, "environments": ["dev"], "consumes": [portal.name("nothing")]});
    assert_eq!(api.post("/services", missing).await.expect(422)["errors"][0]["field"], "consumes");
    api.post("/services", json!({"name": name, "environments": ["qa"]}))
        .await
        .expect_problem(422, "dev, prod, staging");
    assert_eq!(portal.count("SELECT (SELECT count(*) FROM topics) + (SELECT count(*) FROM kafka_users)").await, 0);

    let digest = text(&api.post("/services-preview", body(2)).await.expect(200)["digest"]);
    api.post(&format!("/services?expect={digest}"), body(3)).await.expect(409);
    let made = api.post(&format!("/services?expect={digest}"), body(2)).await.expect(201);
    for (user, environment) in made["users"].as_array().unwrap().iter().zip(["dev", "prod"]) {
        assert_eq!(
            (&user["environment"], &user["principal"]),
            (&json!(environment), &json!(format!("User:{name}-{environment}")))
        );
        client_of(user).produce(&format!("{orders}-{environment}"), &["one"]).await;
    }

    // Neither a repeat nor another team takes the service or its passwords.
    api.post("/services", body(2)).await.expect_problem(409, "already");
    api.post(&format!("/services/{name}/passwords"), json!({})).await.expect(409);
    let namesake = json!({"name": name.to_uppercase(), "environments": ["staging"]});
    portal.as_team("logistics").post("/services", namesake).await.expect_problem(409, "payments");
    assert!(client_of(&made["users"][0]).signs_in().await);
}

#[tokio::test]
async fn of_two_teams_that_launch_one_name_on_two_clusters_at_once_one_gets_it() {
    let portal = Portal::start().await;
    let launch = async |team, environment| {
        portal
            .as_team(team)
            .post("/services", json!({"name": portal.name("app"), "environments": [environment]}))
            .await
            .status
    };
    let (first, second) = tokio::join!(launch("payments", "dev"), launch("logistics", "prod"));
    assert_eq!((first.min(second), first.max(second)), (201, 409));
}

#[tokio::test]
async fn a_change_gives_and_takes_in_the_chosen_environments_only() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (api, [name, a, b]) = (portal.as_team("payments"), ["app", "a", "b"].map(|name| portal.name(name)));
    let made = api
        .post("/services", json!({"name": name, "environments": ["dev", "staging"], "produces": [a]}))
        .await
        .expect(201);
    let [dev, staging] = [0, 1].map(|n| client_of(&made["users"][n]));
    let alice = portal.sign_in("alice").await;
    let form = alice.get(&format!("/services/{name}/edit")).await;
    let review = alice
        .submit(&form, "See the plan", &[("environments", "test-int/dev"), ("0.name", &b), ("0.partitions", "many")])
        .await;
    assert_eq!(review.texts(".summary li"), ["Partitions: Enter a whole number."]);
    let review = alice.submit(&review, "See the plan", &[("0.partitions", "1")]).await.expect(200, "can no longer");

    // Someone else acts between the plan and its confirmation.
    portal
        .as_team("payments")
        .on("test-int")
        .post("/topics", json!({"name": b, "environments": ["dev"]}))
        .await
        .expect(201);
    let taken = alice.submit(&review, "Apply the change", &[]).await.expect(422, "keeps its settings");
    let review = alice.submit(&taken, "See the plan", &[("0.partitions", "")]).await.expect(200, "can no longer");
    let grant = json!({"principal": format!("{name}-dev"), "role": "producer"});
    api.on("test-int").post(&format!("/topics/{b}-dev/grants"), grant).await.expect(201);
    let again = alice.submit(&review, "Apply the change", &[]).await.expect(409, "has changed since you saw it");
    dev.produce(&format!("{a}-dev"), &["still"]).await;
    alice.submit(&again, "Apply the change", &[]).await.expect(200, "not here");
    dev.produce(&format!("{b}-dev"), &["now"]).await;
    dev.assert_cannot_produce(&format!("{a}-dev")).await;
    staging.produce(&format!("{a}-staging"), &["as before"]).await;
}

#[tokio::test]
async fn existing_users_are_gathered_and_let_go_with_no_change_on_the_broker() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (team, api, kafka, name) = (
        portal.team("payments", "test-int"),
        portal.as_team("payments"),
        Cluster::named("test-int"),
        portal.name("ledger"),
    );
    let (topic, other, user, group) =
        (team.topic("paid").await, team.topic("more").await, team.user("old-ledger").await, portal.name("own"));
    team.grant_with(&topic, json!({"principal": user.name, "role": "consumer", "group": group})).await;
    let (acls, changes) = (
        kafka.acls_with(&portal.id).await,
        portal.count("SELECT count(*) FROM changes WHERE work ->> 'kind' <> 'scan'").await,
    );
    let member = |environment| json!({"cluster": "test-int", "environment": environment, "name": user.name});
    let path = format!("/services/{name}");
    api.post(&format!("{path}/users"), json!({"users": [member("dev"), member("staging")]}))
        .await
        .expect_problem(409, "a user of its own");
    api.post(&format!("{path}/users"), json!({"users": [member("dev")]})).await.expect(200);
    assert_eq!(api.get(&path).await.expect(200)["environments"][0]["consumes"], json!([portal.name("paid")]));
    assert_eq!(portal.count("SELECT count(*) FROM changes WHERE work ->> 'kind' <> 'scan'").await, changes);
    assert_eq!(kafka.acls_with(&portal.id).await, acls);

    // It goes on with the group that it had.
    api.patch(&path, json!({"consumes": [topic, other]})).await.expect(200);
    user.consume(&other, &group).await;
    api.delete(&path).await.expect(204);
    api.get(&path).await.expect(404);
    user.consume(&topic, &group).await;
}

#[tokio::test]
async fn a_streams_service_gets_an_application_id_of_its_own_in_each_environment() {
    let portal = Portal::start().await;
    let (input, name) = (everywhere(&portal, "payments", "in").await, portal.name("count"));
    let body = json!({"name": name, "environments": ["dev", "staging"], "style": "streams", "consumes": [input], "produces": [portal.name("out")]});
    let dev = client_of(&portal.as_team("payments").post("/services", body).await.expect(201)["users"][0]);
    dev.consume(&format!("{input}-dev"), &format!("{name}-dev")).await;
    dev.transactional(&format!("{name}-dev-1")).produce(&portal.name("out-dev"), &["one"]).await;
    dev.assert_cannot_consume(&format!("{input}-dev"), &format!("{name}-staging")).await;
    let page = portal.sign_in("alice").await.get(&format!("/services/{name}/connect")).await;
    page.expect(200, &format!("spring.kafka.streams.application-id={name}-staging"));
}
