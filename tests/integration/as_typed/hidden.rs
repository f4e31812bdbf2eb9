//! Escape characters and direction overrides reach no page, export, webhook, log or terminal, wherever they come from.

use std::sync::{Arc, Mutex};

use model::acl::{Operation, Resource};

use crate::support::provider::Provider;
use crate::support::*;

const OVERRIDE: &str = "\u{202e}evil";
const ESCAPES: &str = "\u{1b}[2J\u{9b}\u{2066}\u{202e}evil";

#[track_caller]
fn assert_spelled_out(place: &str, text: &str) {
    assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{2066}', '\u{202e}']), "{place} lets one through: {text:?}");
    assert!(text.contains("\\u202eevil") || text.contains("\\u{202e}evil"), "{place} doesn't show it: {text:?}");
}

#[tokio::test]
async fn what_people_and_brokers_write_is_spelled_out_everywhere() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (root, payments, alice) =
        (portal.as_admin(), portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let (listener, heard) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(String::new())));
    let hook = json!({"address": format!("http://{}/", listener.local_addr().unwrap()), "audience": "team", "team": "Payments"});
    let ear = heard.clone();
    let receiver = axum::Router::new().fallback(async move |body: String| ear.lock().unwrap().push_str(&body));
    tokio::spawn(axum::serve(listener, receiver).into_future());
    root.post("/notification-targets", hook).await.expect(201);

    let topic = payments.topic_with("orders", json!({"description": OVERRIDE})).await;
    let stranger = format!("User:{}{ESCAPES}", portal.id);
    Cluster::named("test-int").add_acls(&[allow(&stranger, Operation::Write, Resource::Topic, &topic)]).await;
    payments.scan().await;
    payments.post("/topics", json!({"name": ESCAPES})).await.expect(422);
    portal.team("logistics", "test-int").user("reader").await;
    let bob = portal.sign_in("bob").await;
    let form = bob.get(&format!("/topics/test-int/{topic}/request-access")).await;
    assert_spelled_out("a request", &bob.submit(&form, "Ask for access", &[("reason", OVERRIDE)]).await.html);

    for path in [&format!("/clusters/main/test-int/{topic}"), "/report", "/audit", &format!("/search?q={ESCAPES}")] {
        assert_spelled_out(path, &portal.sign_in("admin").await.get(path).await.html);
    }
    for path in ["/report/export?format=csv", "/report/export?format=json", "/audit/export?format=csv"] {
        assert_spelled_out(path, &root.get(path).await.text);
    }
    assert!(root.get("/report/export?format=json").await.json.to_string().contains(OVERRIDE), "JSON loses nothing");
    eventually("the webhook is called", async || heard.lock().unwrap().contains("evil")).await;
    assert_spelled_out("the webhook", &heard.lock().unwrap());
    let cli = Cli::through(&portal, "payments", "test-int");
    for command in ["export", "report"] {
        assert_spelled_out(command, &cli.run(command).await.exits(0));
    }
    assert!(!portal.log().contains(['\u{1b}', '\u{202e}']));

    // A form sends back what it was given, so an edit of something else leaves the description alone.
    let form = alice.get(&format!("/topics/test-int/{topic}/edit")).await;
    assert!(!form.html.contains(OVERRIDE));
    let preview = alice.submit(&form, "Preview the change", &[("partitions", "2")]).await;
    alice.submit(&preview, "Apply the change", &[]).await.expect(200, "is changed");
    assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["description"], OVERRIDE);
}

#[tokio::test]
async fn a_providers_name_and_groups_reorder_nothing() {
    let provider = Provider::start().await;
    // The first signature makes the keys, which on a busy machine takes longer than the portal waits.
    provider.script().sign(&json!({}));
    let issuer = format!("oidc.issuer = {:?}", provider.script().issuer);
    let portal = Portal::builder().clusters(&["test-int"]).toml(&issuer).start().await;
    provider.script().claims = json!({"sub": "1", "preferred_username": format!("al{OVERRIDE}"), "groups": [ESCAPES]});
    let page = portal.visitor().get("/account").await.expect(403, "Signed in as alevil");
    assert_spelled_out("the account", &page.html);
}
