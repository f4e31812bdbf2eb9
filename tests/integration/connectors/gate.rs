//! Stands before the real Connect worker. It keeps what it is sent, and misbehaves as Connect is known to.

use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode, Uri};

use crate::support::api::http;
use crate::support::stack;

#[derive(Clone, Default)]
pub enum Mood {
    #[default]
    Fine,
    /// Every call gets 503.
    Down,
    /// No call gets an answer.
    Silent,
    /// This many writes get 409.
    Rebalancing(u32),
    /// This many reads get the 500 of a rebalance that is due.
    AboutToRebalance(u32),
    /// The next write whose path or body holds this takes effect, and gets the 500 of a call that has timed out.
    LandsLate(String),
    /// The same, and then it goes silent.
    LandsLast(String),
}

#[derive(Clone, Default)]
pub struct Gate {
    pub origin: String,
    mood: Arc<Mutex<Mood>>,
    heard: Arc<Mutex<String>>,
}

impl Gate {
    /// It runs on a thread of its own, since a test blocks its runtime while it runs a command.
    pub fn open() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let gate = Self { origin: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let (own, worker) = (gate.clone(), (http(), stack::connect()));
        let pass = move |method, uri, body| async move { own.pass(worker, method, uri, body).await };
        let serve = async move {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), axum::Router::new().fallback(pass)).await
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        gate
    }

    pub fn set(&self, mood: Mood) {
        *self.mood.lock().unwrap() = mood;
    }

    pub fn mood(&self) -> Mood {
        self.mood.lock().unwrap().clone()
    }

    /// Every write and every validation so far.
    pub fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }

    async fn pass(
        &self,
        (http, worker): (reqwest::Client, String),
        method: Method,
        uri: Uri,
        body: String,
    ) -> (StatusCode, String) {
        let (call, is_write) =
            (format!("{method} {uri} {body}\n"), method != Method::GET && !uri.path().ends_with("/validate"));
        let error = |status: StatusCode, text: &str| {
            (status, format!(r#"{{"error_code": {}, "message": "{text}"}}"#, status.as_u16()))
        };
        if method != Method::GET {
            *self.heard.lock().unwrap() += &call;
        }
        let sent = http.request(method, format!("{worker}{uri}")).header("content-type", "application/json").body(body);
        match self.mood() {
            Mood::Down => return error(StatusCode::SERVICE_UNAVAILABLE, "Service Unavailable"),
            Mood::Silent => {
                while matches!(self.mood(), Mood::Silent) {
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                }
                return error(StatusCode::INTERNAL_SERVER_ERROR, "Request timed out");
            }
            Mood::Rebalancing(left @ 1..) if is_write => {
                self.set(Mood::Rebalancing(left - 1));
                return error(
                    StatusCode::CONFLICT,
                    "Cannot complete request because of a conflicting operation (e.g. worker rebalance)",
                );
            }
            Mood::AboutToRebalance(left @ 1..) if !is_write => {
                self.set(Mood::AboutToRebalance(left - 1));
                return error(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "Request cannot be completed because a rebalance is expected",
                );
            }
            Mood::LandsLate(part) | Mood::LandsLast(part) if is_write && call.contains(&part) => {
                let next = if matches!(self.mood(), Mood::LandsLast(_)) { Mood::Silent } else { Mood::Fine };
                sent.send().await.unwrap();
                self.set(next);
                return error(StatusCode::INTERNAL_SERVER_ERROR, "Request timed out");
            }
            _ => {}
        }
        let answer = sent.send().await.unwrap();
        (answer.status(), answer.text().await.unwrap())
    }
}
