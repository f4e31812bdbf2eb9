//! Requests for several environments, their discussion, and expiries.

use super::{client_of, everywhere, request_page};
use crate::support::{Cluster, Inbox, Portal, json};

#[tokio::test]
async fn an_approver_leaves_production_out_and_lets_the_rest_expire() {
    let portal = Portal::start().await;
    let (paid, name, logistics) =
        (everywhere(&portal, "payments", "paid").await, portal.name("packer"), portal.as_team("logistics"));
    let (told, asked) = (Inbox::of(&portal, "logistics").await, Inbox::of(&portal, "payments").await);
    let body = json!({"name": name, "environments": ["dev", "staging", "prod"], "consumes": [paid]});
    let request = logistics.post("/services", body.clone()).await.expect(202);
    assert_eq!(logistics.post("/services", body).await.expect(202)["id"], request["id"]);
    assert_eq!(asked.about(&portal, &name).await.len(), 1);

    let alice = portal.sign_in("alice").await;
    assert_eq!(alice.get("/requests").await.texts("#inbox tbody tr").len(), 1);
    let page =
        alice.submit(&request_page(&alice, &request).await, "Add the comment", &[("text", "Why <b>prod</b>?")]).await;
    logistics.post(&format!("/requests/{}/comments", request["id"]), json!({"text": "It can wait."})).await.expect(201);
    assert_eq!(request_page(&alice, &request).await.texts("#discussion .lines"), ["Why <b>prod</b>?", "It can wait."]);
    told.assert_told(&portal, "request.comment", &name).await;

    let ids = page.attributes("[name=environments]", "value");
    let chosen = |expires| [("environments", ids[0].as_str()), ("environments", &ids[1]), ("expires", expires)];
    let refused =
        alice.submit(&page, "Approve", &chosen("soon")).await.expect(422, "Let the access expire: Enter a date");
    assert_eq!(refused.attributes("[name=environments][checked]", "value"), ids[..2]);
    alice.submit(&refused, "Approve", &[("expires", "90 days")]).await.expect(200, "left this environment out");
    let closed =
        Vec::from_iter(told.about(&portal, &name).await.into_iter().filter(|(kind, _)| kind == "request.closed"));
    assert!(closed.len() == 1 && closed[0].1.contains("For staging: approved. For prod: declined."), "{closed:?}");

    let users = logistics.post(&format!("/services/{name}/passwords"), json!({})).await.expect(200)["users"].clone();
    assert_eq!(users.as_array().unwrap().len(), 2);
    client_of(&users[1]).consume(&format!("{paid}-staging"), &format!("{name}-staging")).await;
    assert!(Cluster::named("prod-int").acls_with(&name).await.is_empty());
    assert_eq!(
        portal.count("SELECT count(*) FROM grants WHERE expires_at - now() BETWEEN '89 days' AND '90 days'").await,
        2
    );
}

#[tokio::test]
async fn access_is_asked_for_once_and_the_request_follows_its_topic_to_another_team() {
    let portal = Portal::start().await;
    portal.as_admin().put("/teams/marketing", json!({})).await.expect(204);
    let (paid, name) = (everywhere(&portal, "payments", "paid").await, portal.name("packer"));
    let made = portal
        .as_team("logistics")
        .post("/services", json!({"name": name, "environments": ["dev", "prod"]}))
        .await
        .expect(201);
    let (alice, bob, dave) = (portal.sign_in("alice").await, portal.sign_in("bob").await, portal.sign_in("dave").await);
    let form = bob.get(&format!("/topics/test-int/{paid}-dev/request-access")).await;
    let [dev, prod, field] = [format!("{name}-dev"), format!("{name}-prod"), format!("principal.prod-int.{paid}-prod")];
    let filed =
        bob.submit(&form, "Ask for access", &[("principal", &dev), (&field, &prod), ("reason", "To pack.")]).await;
    let stale = alice.get(filed.url.as_str()).await.expect(200, &format!("Access to {paid} as a consumer"));

    portal
        .admin("prod-int")
        .post(&format!("/topics/{paid}-prod/transfer"), json!({"team": "marketing"}))
        .await
        .expect(204);
    portal.admin("prod-int").scan().await;
    // The page that alice had open decides only what is still hers.
    alice.submit(&stale, "Approve", &[]).await.expect(200, "Waiting for an owner of marketing");
    client_of(&made["users"][0]).consume(&format!("{paid}-dev"), &dev).await;
    client_of(&made["users"][1]).assert_cannot_consume(&format!("{paid}-prod"), &prod).await;
    dave.submit(&dave.get(filed.url.as_str()).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    client_of(&made["users"][1]).consume(&format!("{paid}-prod"), &prod).await;
    assert!(bob.get(filed.url.as_str()).await.link("Connect").ends_with(&format!("/services/{name}/connect")));
}

#[tokio::test]
async fn an_expiry_counts_from_approval_is_announced_once_and_can_be_extended() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (topic, logistics) =
        (portal.team("payments", "test-int").topic("paid").await, portal.team("logistics", "test-int"));
    let (user, inbox, alice, bob) = (
        logistics.user("reader").await,
        Inbox::of(&portal, "logistics").await,
        portal.sign_in("alice").await,
        portal.sign_in("bob").await,
    );
    let body = json!({"topic": topic, "role": "consumer", "users": [{"cluster": "test-int", "name": user.name}], "expires": "10 days", "reason": "A trial."});
    let request = portal.as_team("logistics").post("/access-requests", body).await.expect(202);
    portal.sql("CREATE TABLE approval AS SELECT now() AS at").await;
    alice.submit(&request_page(&alice, &request).await, "Approve", &[]).await.expect(200, "Approved");
    assert_eq!(portal.count("SELECT count(*) FROM grants, approval WHERE expires_at >= at + '10 days'").await, 1);

    portal.sql("UPDATE grants SET created_at = created_at - interval '8 days', expires_at = expires_at - interval '8 days'").await;
    inbox.next("grant.expiring", &user.name).await;
    let form = bob.get(&bob.get("/").await.link(&format!("Extend: {}", user.name))).await;
    let form = bob
        .submit(&form, "Extend", &[("expires", "1 day"), ("reason", "More.")])
        .await
        .expect(422, "Choose a later end");
    let filed =
        bob.submit(&form, "Extend", &[("expires", "60 days")]).await.expect(200, "Waiting for an owner of payments");
    alice
        .submit(&alice.get(filed.url.as_str()).await, "Approve", &[("expires", "20 days")])
        .await
        .expect(200, "only for 20 days");
    assert_eq!(
        portal.count("SELECT count(*) FROM grants WHERE expires_at - now() BETWEEN '19 days' AND '20 days'").await,
        1
    );
    assert_eq!(inbox.about(&portal, &user.name).await.iter().filter(|(kind, _)| kind == "grant.expiring").count(), 1);
    user.consume(&topic, &user.name).await;
}
