//! Offboarding ends all that a person holds, and says what to rotate.

use crate::support::{Portal, json, text};

#[tokio::test]
async fn offboarding_ends_everything_in_one_plan_and_lists_what_to_rotate() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (alice, admin, api, team) = (
        portal.sign_in("alice").await,
        portal.sign_in("admin").await,
        portal.as_admin(),
        portal.team("payments", "test-int"),
    );
    let (user, topic) = (portal.name("app"), portal.team("logistics", "test-int").topic("routes").await);
    let csrf = alice.get("/account").await.attribute("input[name=csrf]", "value");
    alice
        .post("/users/new", &[("csrf", &csrf), ("cluster", "test-int"), ("name", &user)])
        .await
        .expect(200, "Copy the password");
    team.user("unseen").await;
    let token = async |name: &str| {
        let page = alice
            .post("/tokens", &[("csrf", &csrf), ("name", name), ("team", "payments"), ("expires_in", "90 days")])
            .await;
        portal.with_token(&page.expect(200, "Copy your token").texts("#secret pre")[0])
    };
    let made = token("deploy").await;
    let everyone = api.get("/people").await.expect(200);
    let id = text(&everyone["people"].as_array().unwrap().iter().find(|one| one["name"] == "alice").unwrap()["id"]);
    portal.sql(&format!(
r#"INSERT INTO passes (id, topic_id, holder, unmasked, emergency, reason, until)
        SELECT gen_random_uuid(), id, '{{"id": "{id}", "label": "alice", "teams": ["payments"]}}', false, false, 'x', now() + interval '1 day' FROM topics"#
)).await;

    let path = format!("/people/{id}");
    portal.sign_in("bob").await.get(&path).await.expect(403, "Only admins and auditors");
    alice.get(&path).await.expect(200, &user).expect(200, "deploy").expect(200, &topic);
    let plan =
        admin.submit(&admin.get(&path).await, "Offboard", &[]).await.expect(200, "the token deploy").expect(200, &user);
    let later = token("later").await;
    let plan = admin.submit(&plan, "Confirm", &[]).await.expect(409, "the token later");
    made.get("/teams").await.expect(200);
    admin.submit(&plan, "Confirm", &[]).await.expect(200, "Passwords to rotate").expect(200, &user);

    for token in [&made, &later] {
        token.get("/teams").await.expect(401);
    }
    assert_eq!(portal.visitor().sign_in("alice").await.status, 401);
    alice.get("/").await.expect(401, "access to this portal has ended");
    let left = api.get(&path).await.expect(200);
    assert_eq!(
        [&left["teams"], &left["tokens"], &left["passes"], &left["sessions"]],
        [&json!({}), &json!([]), &json!([]), &json!(0)]
    );
    assert_eq!(
        Vec::from_iter(left["passwords"].as_array().unwrap().iter().map(|one| text(&one["user"]))),
        [user.as_str()]
    );
    admin.get("/").await.expect(200, "Someone who has left");

    team.post(&format!("/users/{user}/reset"), json!({})).await.expect(200);
    assert_eq!(api.post(&format!("{path}/reinstate"), json!({})).await.expect(200)["passwords"], json!([]));
    portal.sign_in("alice").await.get("/").await.expect(200, "For payments");
    made.get("/teams").await.expect(401);
}
