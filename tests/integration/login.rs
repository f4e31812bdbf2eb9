//! `topicdesk login` and `logout`, the page that confirms a code, and what a login may do.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use sqlx::Executor;
use tempfile::TempDir;

use crate::support::process::Process;
use crate::support::*;

async fn start() -> Portal {
    Portal::builder().clusters(&["test-int"]).start().await
}

/// Returns the device code and the user code.
async fn begin(portal: &Portal, body: Value) -> (String, String) {
    let codes = portal.without_token().post("/login/device", body).await.expect(200);
    (codes["device_code"].as_str().unwrap().into(), codes["user_code"].as_str().unwrap().into())
}

async fn poll(portal: &Portal, device_code: &str) -> Reply {
    portal.without_token().post("/login/token", json!({"device_code": device_code})).await
}

async fn enter(session: &Session, code: &str) -> Page {
    session.submit(&session.get("/device").await, "Continue", &[("code", code)]).await
}

async fn log_in(portal: &Portal, session: &Session, body: Value) -> Api {
    let (device_code, user_code) = begin(portal, body).await;
    session.submit(&enter(session, &user_code).await, "Allow", &[]).await.expect(200, "The login is allowed");
    portal.with_token(poll(portal, &device_code).await.expect(200)["token"].as_str().unwrap())
}

fn new_topic(portal: &Portal, team: &str) -> Value {
    json!({"name": portal.name(team), "team": team, "environments": ["dev"], "partitions": 1})
}

fn cli(portal: &Portal, home: &TempDir) -> Command {
    let mut command = portal.command();
    command.env_clear().env("XDG_CONFIG_HOME", home.path());
    command
}

#[tokio::test]
async fn the_command_saves_a_private_login_uses_it_and_ends_it() {
    let (portal, home) = (start().await, TempDir::new().unwrap());
    let (alice, file) = (portal.sign_in("alice").await, home.path().join("topicdesk/logins.json"));
    let login = Process::spawn(cli(&portal, &home).args(["login", "--url", &portal.origin]), &home.path().join("log"));
    let is_code = |line: &&str| line.len() == 9 && line.contains('-');
    let shown = async || login.log().lines().map(str::trim).find(is_code).map(String::from).ok_or(login.log());
    let code = eventually_ok("a code is shown", shown).await;
    assert!(login.log().contains(&portal.url("/device")));

    let confirm = enter(&alice, &code.to_lowercase().replace('-', " ")).await.expect(200, "only if you just ran");
    alice.submit(&confirm, "Allow", &[]).await.expect(200, "Go back to your terminal");
    eventually("the command is signed in", async || login.log().contains("as alice, for 8 hours")).await;
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let token = saved[&portal.origin]["token"].as_str().unwrap();
    assert!(![login.log(), portal.log()].iter().any(|log| log.contains(token)));
    portal.with_token(token).on("test-int").post("/topics", new_topic(&portal, "payments")).await.expect(201);

    let export = |url: &str| {
        let mut command = cli(&portal, &home);
        command
            .env("TOPICDESK_URL", url)
            .args(["export", "--cluster", "test-int", "--team", "payments"])
            .output()
            .unwrap()
    };
    let exported = export(&portal.origin);
    assert!(String::from_utf8_lossy(&exported.stdout).contains(&portal.name("payments")), "{exported:?}");
    let other_origin = export(&portal.origin.replace("127.0.0.1", "localhost"));
    assert!(String::from_utf8_lossy(&other_origin.stderr).contains("you are not signed in"), "{other_origin:?}");

    assert!(cli(&portal, &home).arg("logout").output().unwrap().status.success());
    assert!(!std::fs::read_to_string(&file).unwrap().contains(token));
    portal.with_token(token).get("/teams").await.expect(401);
}

#[tokio::test]
async fn a_code_needs_a_click_works_once_and_expires() {
    let portal = start().await;
    let (alice, bob) = (portal.sign_in("alice").await, portal.sign_in("bob").await);
    let (device_code, user_code) = begin(&portal, json!({"name": "<b>laptop</b>"})).await;
    let confirm = enter(&alice, &user_code).await.expect(200, "<b>laptop</b>");
    alice.post("/device", &[("code", &user_code), ("decision", "allow")]).await.expect(403, "another site");
    portal.sign_in("dave").await.get("/device").await.expect(403, "not admitted");
    assert_eq!(poll(&portal, &device_code).await.expect(202)["status"], "authorization_pending");

    let mut db = portal.database().await;
    db.execute("UPDATE device_logins SET polled_at = now() + interval '1 minute'").await.unwrap();
    assert_eq!(poll(&portal, &device_code).await.expect(202), json!({"status": "slow_down", "interval": 7}));

    alice.submit(&confirm, "Allow", &[]).await.expect(200, "allowed");
    enter(&bob, &user_code).await.expect(422, "No login waits");
    let (first, second) = tokio::join!(poll(&portal, &device_code), poll(&portal, &device_code));
    assert_eq!((first.status.min(second.status), first.status.max(second.status)), (200, 401));

    let (device_code, user_code) = begin(&portal, json!({"name": "denied"})).await;
    alice.submit(&enter(&alice, &user_code).await, "Deny", &[]).await.expect(200, "denied");
    poll(&portal, &device_code).await.expect_problem(403, "denied");

    let (device_code, user_code) = begin(&portal, json!({"name": "late"})).await;
    db.execute("UPDATE device_logins SET expires_at = now()").await.unwrap();
    enter(&alice, &user_code).await.expect(422, "No login waits");
    poll(&portal, &device_code).await.expect_problem(401, "expired");
}

#[tokio::test]
async fn wrong_codes_and_new_codes_are_limited() {
    let portal = start().await;
    let (alice, (_, user_code)) = (portal.sign_in("alice").await, begin(&portal, json!({"name": "laptop"})).await);
    for _ in 0..10 {
        enter(&alice, "AAAA-AAAA").await.expect(422, "No login waits");
    }
    enter(&alice, &user_code).await.expect(429, "too many wrong codes");
    enter(&portal.sign_in("bob").await, &user_code).await.expect(200, "laptop");

    let anyone = portal.without_token();
    anyone.post("/login/device", json!({"name": "a\nb"})).await.expect_problem(422, "name");
    let mut db = portal.database().await;
    for _ in 1..120 {
        begin(&portal, json!({"name": "one of many"})).await;
    }
    db.execute("UPDATE device_logins SET created_at = now()").await.unwrap();
    anyone.post("/login/device", json!({"name": "one more"})).await.expect_problem(429, "Too many logins");
}

#[tokio::test]
async fn a_login_has_its_persons_standing_now_and_is_theirs_to_revoke() {
    let portal = start().await;
    let (dave, admin, root) = (portal.sign_in("dave").await, portal.sign_in("admin").await, portal.as_admin());
    root.put("/teams/marketing", json!({})).await.expect(204);
    let login = log_in(&portal, &dave, json!({"name": "laptop"})).await;
    let reader = log_in(&portal, &dave, json!({"name": "reader", "read_only": true})).await;
    reader.on("test-int").post("/topics", new_topic(&portal, "marketing")).await.expect(403);
    login.on("test-int").post("/topics", new_topic(&portal, "payments")).await.expect(403);
    login.put("/teams/sales", json!({})).await.expect_problem(403, "Only an admin");
    login.on("test-int").post("/topics", new_topic(&portal, "marketing")).await.expect(201);
    let audit = root.get("/audit?action=topic.create&outcome=done").await.expect(200);
    assert_eq!(audit["rows"][0]["actor"], "dave (command line)");

    root.delete("/teams/marketing").await.expect(204);
    login.get("/teams").await.expect_problem(403, "None of your teams");
    root.put("/teams/marketing", json!({})).await.expect(204);

    let (tokens, bob) = (dave.get("/tokens").await, portal.sign_in("bob").await);
    let bobs = bob.get("/tokens").await;
    assert!(!bobs.text().contains("laptop"));
    let csrf = bobs.attribute("input[name=csrf]", "value");
    bob.post(tokens.form("Revoke laptop").1.as_str(), &[("csrf", &csrf)]).await.expect(403, "Only an admin");
    dave.submit(&tokens, "Revoke laptop", &[]).await.expect(200, "no longer works");
    login.get("/teams").await.expect(401);

    reader.get("/teams").await.expect(200);
    admin.submit(&admin.get("/teams/marketing").await, "End sessions of dave", &[]).await.expect(200, "signed out");
    reader.get("/teams").await.expect(401);
    root.delete("/login").await.expect_problem(403, "not a login");
}

#[tokio::test]
async fn a_request_outlives_its_login_and_stays_its_persons() {
    let rules = "approvals.create = ['logistics']";
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", rules).start().await;
    let (carol, bob) = (portal.sign_in("carol").await, portal.sign_in("bob").await);
    let login = log_in(&portal, &carol, json!({"name": "laptop"})).await;
    let request = login.on("test-int").post("/topics", new_topic(&portal, "payments")).await.expect(202);
    login.delete("/login").await.expect(204);

    let path = format!("/requests/{}", request["id"]);
    assert!(!carol.get(&path).await.expect(200, "carol (command line)").texts("button").contains(&"Approve".into()));
    bob.submit(&bob.get(&path).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    Cluster::named("test-int").await_topic(&portal.name("payments-dev")).await;

    let admins = log_in(&portal, &portal.sign_in("admin").await, json!({"name": "laptop"})).await;
    admins.put("/teams/sales", json!({})).await.expect(204);
    let trust = json!({"team": "sales", "platform": "github", "project": "example/topics", "project_id": "1"});
    admins.post("/trusts", trust).await.expect_problem(403, "A login can't trust");
}
