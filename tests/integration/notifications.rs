//! Notifications, received by a local webhook and a local mail server.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri, header};
use hmac::{Hmac, Mac};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::support::*;

#[derive(Clone)]
struct Call {
    path: String,
    headers: HeaderMap,
    body: String,
}

/// Answers 500 to the first call of a path that ends in `flaky`, and redirects one that ends in `moved`.
struct Receiver {
    origin: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Receiver {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self { origin: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = receiver.calls.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let (mut calls, path) = (calls.lock().unwrap(), uri.path().to_string());
            let status = match calls.iter().any(|call| call.path == path) {
                _ if path.ends_with("moved") => StatusCode::TEMPORARY_REDIRECT,
                false if path.ends_with("flaky") => StatusCode::INTERNAL_SERVER_ERROR,
                _ => StatusCode::OK,
            };
            calls.push(Call { path, headers, body });
            (status, [(header::LOCATION, "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        receiver
    }

    fn calls(&self, path: &str) -> Vec<Call> {
        self.calls.lock().unwrap().iter().filter(|call| call.path == path).cloned().collect()
    }
}

/// Returns its port, and every line that it is sent.
async fn mail_server() -> (u16, Arc<Mutex<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, transcript) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(String::new())));
    let heard = transcript.clone();
    tokio::spawn(async move {
        loop {
            let (read, mut write) = listener.accept().await.unwrap().0.into_split();
            let (mut lines, mut in_data) = (BufReader::new(read).lines(), false);
            write.write_all(b"220 ready\r\n").await.unwrap();
            while let Ok(Some(line)) = lines.next_line().await {
                heard.lock().unwrap().push_str(&format!("{line}\n"));
                let answer = match line.as_str() {
                    text if in_data && text != "." => continue,
                    "DATA" => "354 go on\r\n",
                    "QUIT" => "221 bye\r\n",
                    _ => "250 ok\r\n",
                };
                in_data = line == "DATA";
                write.write_all(answer.as_bytes()).await.unwrap();
            }
        }
    });
    (port, transcript)
}

/// Logistics asks to read a topic of payments.
async fn ask_for_access(portal: &Portal, reason: &str) {
    let (payments, logistics) = (portal.as_team("payments").on("test-int"), portal.as_team("logistics").on("test-int"));
    payments.post("/topics", json!({"name": portal.name("orders"), "environments": ["dev"]})).await.expect(201);
    logistics.post("/users", json!({"name": portal.name("reader")})).await.expect(201);
    let bob = portal.sign_in("bob").await;
    let form = bob.get(&format!("/topics/test-int/{}/request-access", portal.name("orders-dev"))).await;
    bob.submit(&form, "Ask for access", &[("reason", reason)]).await.expect(200, "Waiting for");
}

#[tokio::test]
async fn a_webhook_is_signed_escaped_and_retried_across_a_restart() {
    let (mut portal, receiver) = (Portal::builder().clusters(&["test-int"]).start().await, Receiver::start().await);
    let admin = portal.as_admin();
    let target = |path: &str, team: Option<&str>| json!({"address": format!("{}{path}", receiver.origin), "audience": team.map_or("admins", |_| "team"), "team": team});
    let added = admin.post("/notification-targets", target("/s3cret/flaky", Some("payments"))).await.expect(201);
    admin.post("/notification-targets", target("/admins", None)).await.expect(201);
    ask_for_access(&portal, "<!channel> & friends").await;
    admin.get_until("/notification-targets", |list| list.to_string().contains("It answered 500")).await;
    portal.restart().await;

    let list = admin.get_until("/notification-targets", |list| list["targets"][1]["waiting"] == 0).await;
    assert_eq!(list["targets"][1]["error"], Value::Null);
    let calls = receiver.calls("/s3cret/flaky");
    let [first, .., Call { headers, body, .. }] = calls.as_slice() else { panic!("there was no second attempt") };
    assert_eq!(&first.body, body);
    let secret = added["signing_secret"].as_str().unwrap();
    let mut mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    mac.update(format!("{}.{body}", headers["topicdesk-timestamp"].to_str().unwrap()).as_bytes());
    assert_eq!(headers["topicdesk-signature"], format!("sha256={}", hex::encode(mac.finalize().into_bytes())));
    let text = serde_json::from_str::<Value>(body).unwrap()["text"].as_str().unwrap().to_string();
    assert!(text.contains("&lt;!channel&gt; &amp; friends") && text.contains(&portal.url("/requests/")), "{text}");
    assert!(receiver.calls("/admins").is_empty());

    for shown in [list.to_string(), admin.get("/audit/export?format=json").await.text, portal.log()] {
        assert!(!shown.contains("s3cret") && !shown.contains(secret), "{shown}");
    }
}

#[tokio::test]
async fn an_admin_adds_tests_and_removes_targets_in_the_browser() {
    let ((port, transcript), receiver) = (mail_server().await, Receiver::start().await);
    let smtp = format!("smtp = {{ url = 'smtp://127.0.0.1:{port}', from = 'desk@example.com' }}");
    let portal = Portal::builder().clusters(&["test-int"]).toml(&smtp).start().await;
    let admin = portal.sign_in("admin").await;
    let form = admin.get("/notifications").await;
    let add = async |address: &str| {
        admin.submit(&form, "Add target", &[("address", address), ("audience", "everything")]).await
    };

    add("not an address").await.expect(422, "Enter a URL");
    add(&format!("{}/s3cret/moved", receiver.origin)).await.expect(200, "Signing secret");
    let page = admin.submit(&admin.get("/notifications").await, "Send a test", &[]).await;
    let page = page.expect(200, "redirects are not followed");
    assert!(
        receiver.calls("/elsewhere").is_empty()
            && !page.html.contains("s3cret")
            && !page.html.contains("Signing secret")
    );
    admin.submit(&page, "Remove", &[]).await.expect(200, "No notifications are sent yet");

    add("ops@example.com").await.expect(200, "ops@example.com");
    ask_for_access(&portal, "For \u{202e}packing.\r\nBcc: other@example.com").await;
    eventually("the mail arrives", async || transcript.lock().unwrap().contains("\n.\n")).await;
    let mail = transcript.lock().unwrap().clone();
    let (head, body) = mail.split_once("\n\n").unwrap();
    assert!(head.contains("RCPT TO:<ops@example.com>") && head.contains("Subject: [Topicdesk] bob"), "{mail}");
    assert!(head.matches("RCPT").count() == 1 && !head.contains("\nBcc") && body.contains("/requests/"), "{mail}");
    assert!(body.replace("=\n", "").contains("For \\u202epacking"), "an override is spelled out: {mail}");
}

#[tokio::test]
async fn with_no_host_allowed_only_admins_set_targets() {
    let (portal, receiver) = (Portal::builder().clusters(&["test-int"]).start().await, Receiver::start().await);
    let (admin, team) = (portal.as_admin(), portal.as_team("payments"));
    let target = |address: &str, team: &str| json!({"address": address, "audience": "team", "team": team});
    team.post("/notification-targets", target(&receiver.origin, "payments")).await.expect_problem(403, "allowed_hosts");
    admin.post("/notification-targets", target(&receiver.origin, "nobody")).await.expect_problem(422, "no team");
    admin.post("/notification-targets", target("a@example.com", "payments")).await.expect_problem(422, "[smtp]");

    let added = admin.post("/notification-targets", target(&receiver.origin, "payments")).await.expect(201);
    let path = format!("/notification-targets/{}", added["id"].as_str().unwrap());
    portal.as_team("logistics").post(&format!("{path}/test"), json!({})).await.expect(403);
    portal.as_team("logistics").delete(&path).await.expect(403);
    assert!(receiver.calls("/").is_empty());
    assert_eq!(admin.post(&format!("{path}/test"), json!({})).await.expect(200)["error"], Value::Null);
    assert_eq!(receiver.calls("/").len(), 1);
    admin.delete(&path).await.expect(204);
    admin.delete(&path).await.expect(404);
}
