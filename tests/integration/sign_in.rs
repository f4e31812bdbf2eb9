//! Signing in and out through Keycloak, sessions, teams and tokens.

use reqwest::Method;
use url::Url;

use crate::support::api::http;
use crate::support::{Page, Portal, Session};

/// Signs in at Keycloak, and stops before the portal's callback.
async fn callback_for(session: &Session, path: &str, account: &str) -> Url {
    let action = session.get(path).await.attribute("#kc-form-login", "action");
    session.send(Method::POST, &action, &[("username", account), ("password", account)]).await.location().unwrap()
}

async fn is_signed_in(session: &Session) -> bool {
    session.send(Method::GET, "/teams", &[]).await.status == 200
}

async fn make_token(session: &Session, fields: &[(&str, &str)]) -> Page {
    session.submit(&session.get("/tokens").await, "Make the token", fields).await
}

#[tokio::test]
async fn a_sign_in_returns_to_the_page_asked_for_and_never_to_another_site() {
    let portal = Portal::start().await;
    let alice = portal.visitor();
    let callback = callback_for(&alice, "/audit?action=session", "alice").await;
    let answer = alice.send(Method::GET, callback.as_str(), &[]).await;
    assert_eq!(answer.location().unwrap().as_str(), portal.url("/audit?action=session"));
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    alice.get("/audit?action=session").await.expect(200, "session.start");

    let code = callback.query_pairs().find(|(name, _)| name == "code").unwrap().1;
    assert!(!portal.log().contains(&*code));

    let bob = portal.visitor();
    let callback = callback_for(&bob, "/auth/sign-in?return_to=//elsewhere.invalid", "bob").await;
    assert_eq!(bob.send(Method::GET, callback.as_str(), &[]).await.headers["location"], "/");
}

#[tokio::test]
async fn a_callback_works_once_and_only_in_the_browser_that_began_it() {
    let portal = Portal::start().await;
    let (alice, other) = (portal.visitor(), portal.visitor());
    let callback = callback_for(&alice, "/teams", "alice").await;
    other.get("/teams").await;
    other.get(callback.as_str()).await.expect(401, "another browser");
    alice.get(&callback.as_str().replace("state=", "state=x")).await.expect(401, "not signed in");
    assert!(!is_signed_in(&other).await && !is_signed_in(&alice).await);

    alice.get(callback.as_str()).await.expect(200, "payments");
    // Back leads here again, which is no failure and no second sign-in.
    alice.get(callback.as_str()).await.expect(200, "Needs attention");
    other.get(callback.as_str()).await.expect(401, "not signed in");
    assert_eq!(portal.count("SELECT count(*) FROM sessions").await, 1);
}

#[tokio::test]
async fn a_session_ends_when_idle_and_when_old() {
    let portal = Portal::start().await;
    let mut db = portal.database().await;
    for (within, beyond) in [
        (
            "UPDATE sessions SET seen_at = now() - '110 min'::interval",
            "UPDATE sessions SET seen_at = now() - '121 min'::interval",
        ),
        (
            "UPDATE sessions SET created_at = now() - '11 h'::interval",
            "UPDATE sessions SET created_at = now() - '13 h'::interval",
        ),
    ] {
        let alice = portal.sign_in("alice").await;
        let tokens = alice.get("/tokens").await;
        sqlx::query(within).execute(&mut db).await.unwrap();
        assert!(is_signed_in(&alice).await);
        sqlx::query(beyond).execute(&mut db).await.unwrap();
        assert!(!is_signed_in(&alice).await);
        alice.submit(&tokens, "Make the token", &[("name", "late")]).await.expect(200, "nothing was changed");
    }
}

#[tokio::test]
async fn signing_out_ends_the_session_here_and_at_the_provider() {
    let portal = Portal::start().await;
    let (laptop, phone) = (portal.sign_in("alice").await, portal.sign_in("alice").await);
    let account = laptop.get("/account").await;
    let cookie = laptop.cookie_header(&account.url);
    laptop.submit(&account, "Sign out", &[]).await.expect(200, "You are signed out");
    let copied = http().get(account.url).header("cookie", cookie).send().await.unwrap();
    assert_eq!(copied.status(), 303);
    assert!(is_signed_in(&phone).await);

    // This fills in Keycloak's form, so it proves that Keycloak asks again.
    laptop.sign_in("alice").await;
    laptop.submit(&laptop.get("/account").await, "Sign out on every device", &[]).await;
    assert!(!is_signed_in(&phone).await);
}

#[tokio::test]
async fn an_admin_ends_someones_sessions() {
    let portal = Portal::start().await;
    let (alice, admin) = (portal.sign_in("alice").await, portal.sign_in("admin").await);
    admin.submit(&admin.get("/teams/payments").await, "End sessions of alice", &[]).await.expect(200, "signed out");
    assert!(!is_signed_in(&alice).await);
}

#[tokio::test]
async fn a_form_needs_its_own_sessions_csrf_token_and_a_bounded_body() {
    let portal = Portal::start().await;
    let (alice, carol) = (portal.sign_in("alice").await, portal.sign_in("carol").await);
    let carols = carol.get("/tokens").await.attribute("[name=csrf]", "value");
    for csrf in ["", &carols] {
        make_token(&alice, &[("name", "forged"), ("csrf", csrf)]).await.expect(403, "nothing was changed");
    }
    make_token(&alice, &[("name", &"x".repeat(1 << 20))]).await.expect(413, "1 MiB");
    let page = alice.get("/tokens").await.expect(200, "No tokens");
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

#[tokio::test]
async fn a_team_acts_only_while_it_is_admitted() {
    let portal = Portal::start().await;
    let (dave, admin) = (portal.sign_in("dave").await, portal.sign_in("admin").await);
    dave.get("/teams").await.expect(403, "marketing, which is not admitted").expect(403, "platform@example.com");

    let teams = admin.get("/teams").await;
    admin.submit(&teams, "Admit the team", &[("name", "two words")]).await.expect(422, "A space is not allowed");
    let team = admin.submit(&teams, "Admit the team", &[("name", "marketing")]).await.expect(200, "is admitted");
    let token = make_token(&dave, &[("name", "ci")]).await.texts("#secret pre").concat();
    let api = portal.with_token(&token).on("test-int");
    api.get("/topics").await.expect(200);

    admin.submit(&team, "Suspend the team", &[]).await.expect(200, "is suspended");
    dave.get("/teams").await.expect(403, "not admitted");
    api.get("/topics").await.expect_problem(401, "not admitted");
    admin.get("/audit?action=team.suspend").await.expect(200, "admin suspended the team marketing. marketing");
}

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_ends_when_revoked_or_expired() {
    let portal = Portal::start().await;
    let alice = portal.sign_in("alice").await;
    make_token(&alice, &[("name", "ci"), ("team", "logistics")]).await.expect(403, "owners of the team logistics");
    make_token(&alice, &[("name", "ci"), ("team", "*")]).await.expect(403, "Only an admin");
    for life in ["forever", "3 years", "90000"] {
        make_token(&alice, &[("name", "ci"), ("expires_in", life)]).await.expect(422, "at most 2 years");
    }

    let made = make_token(&alice, &[("name", "first"), ("read_only", "yes")]).await;
    assert_eq!(made.headers["cache-control"], "no-store");
    let first = made.texts("#secret pre").concat();
    let second = make_token(&alice, &[("name", "second")]).await.texts("#secret pre").concat();
    let mut db = portal.database().await;
    let stored = "SELECT (SELECT json_agg(t) FROM tokens t)::text || (SELECT json_agg(a) FROM audit a)::text";
    let stored: String = sqlx::query_scalar(stored).fetch_one(&mut db).await.unwrap();
    let tokens = alice.get("/tokens").await;
    assert!([&stored, &tokens.html, &portal.log()].iter().all(|text| !text.contains(&first)));

    let (first, second) = (portal.with_token(&first).on("test-int"), portal.with_token(&second).on("test-int"));
    first.get("/topics").await.expect(200);
    first.post("/topics", serde_json::json!({"name": portal.name("x")})).await.expect(403);
    alice.submit(&tokens, "Revoke first", &[]).await.expect(200, "no longer works");
    first.get("/topics").await.expect(401);
    second.get("/topics").await.expect(200);
    sqlx::query("UPDATE tokens SET expires_at = now()").execute(&mut db).await.unwrap();
    second.get("/topics").await.expect(401);
}
