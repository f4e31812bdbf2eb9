//! An HTTP server on loopback that answers from one function.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::Value;

#[derive(Debug)]
pub struct Request {
    pub method: Method,
    segments: Vec<String>,
    pub query: BTreeMap<String, String>,
    pub body: Value,
    pub authorization: String,
}

impl Request {
    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn signs_in_as(&self, login: &str) -> bool {
        self.authorization == format!("Basic {}", BASE64_STANDARD.encode(login))
    }
}

/// Returns its origin. The function may block.
pub async fn serve(answer: impl Fn(Request) -> (u16, Value) + Send + Sync + 'static) -> String {
    let answer = Arc::new(answer);
    let handle = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let decoded = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
        let request = Request {
            method,
            segments: uri.path().split('/').skip(1).map(decoded).collect(),
            query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            body: serde_json::from_str(&body).unwrap_or_default(),
            authorization: headers.get("authorization").map_or("", |value| value.to_str().unwrap()).into(),
        };
        let (status, body) = tokio::task::spawn_blocking(move || answer(request)).await.unwrap();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json"), ("retry-after", "0")], body)
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    // On a thread of its own, since a test blocks its runtime while it runs some commands.
    std::thread::spawn(move || {
        let serve = async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, axum::Router::new().fallback(handle)).await
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve)
    });
    origin
}
