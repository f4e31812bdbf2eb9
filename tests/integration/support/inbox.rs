//! A webhook that keeps the notifications it is sent.

use std::sync::{Arc, Mutex};

use axum::Json;
use tokio::net::TcpListener;

use super::{Portal, Value, eventually_ok, json, text};

pub struct Inbox {
    pub address: String,
    heard: Arc<Mutex<Vec<Value>>>,
}

impl Inbox {
    /// One that is nobody's target yet.
    pub async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let inbox = Self { address: format!("http://{}", listener.local_addr().unwrap()), heard: Arc::default() };
        let heard = inbox.heard.clone();
        let hear = move |Json(body): Json<Value>| async move { heard.lock().unwrap().push(body) };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hear)).into_future());
        inbox
    }

    pub async fn of(portal: &Portal, team: &str) -> Self {
        let inbox = Self::open().await;
        let target = json!({"address": inbox.address, "audience": "team", "team": team});
        portal.as_admin().post("/notification-targets", target).await.expect(201);
        inbox
    }

    pub fn heard(&self) -> Vec<Value> {
        self.heard.lock().unwrap().clone()
    }

    fn naming(&self, name: &str) -> Vec<Value> {
        self.heard.lock().unwrap().iter().filter(|body| text(&body["text"]).contains(name)).cloned().collect()
    }

    /// The kind and text of each notification that names `name`, once all have been delivered.
    pub async fn about(&self, portal: &Portal, name: &str) -> Vec<(String, String)> {
        portal.settle().await;
        let is_delivered = |all: &Value| all["targets"].as_array().unwrap().iter().all(|target| target["waiting"] == 0);
        portal.as_admin().get_until("/notification-targets", is_delivered).await;
        self.naming(name).iter().map(|body| (text(&body["event"]["kind"]), text(&body["text"]))).collect()
    }

    pub async fn assert_told(&self, portal: &Portal, kind: &str, name: &str) {
        let heard = self.about(portal, name).await;
        assert!(heard.iter().any(|(heard, _)| heard == kind), "no {kind} about {name} among {heard:?}");
    }

    /// Waits for the first of this kind that names `name`, and returns its body.
    pub async fn next(&self, kind: &str, name: &str) -> Value {
        eventually_ok(&format!("{kind} arrives about {name}"), async || {
            let all = self.naming(name);
            all.iter().find(|body| body["event"]["kind"] == kind).cloned().ok_or(all)
        })
        .await
    }
}
