//! A caller of the JSON API.

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{PATIENCE, eventually_ok};

/// Follows no redirect and uses no proxy.
pub fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().tls_built_in_root_certs(false).no_proxy().timeout(PATIENCE);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// Paths are relative to `/api/v1`.
#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    base: String,
    pub token: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub request: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// `Null` when the body is not JSON.
    pub json: Value,
}

impl Api {
    pub fn new(origin: &str, token: Option<String>) -> Self {
        Self { http: http(), base: format!("{origin}/api/v1"), token }
    }

    /// The same caller, with paths relative to `/api/v1/clusters/{cluster}`.
    pub fn on(&self, cluster: &str) -> Self {
        Self { base: format!("{}/clusters/{cluster}", self.base), ..self.clone() }
    }

    /// A request to finish by hand, for [`Reply::of`].
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path)).await
    }

    /// Reads a path until it answers 200 with a body that pleases, and returns that body.
    pub async fn get_until(&self, path: &str, pleases: impl Fn(&Value) -> bool) -> Value {
        eventually_ok(&format!("{path} shows what is expected"), async || {
            let reply = self.get(path).await;
            if reply.status == 200 && pleases(&reply.json) { Ok(reply.json) } else { Err((reply.status, reply.text)) }
        })
        .await
    }
}

impl Reply {
    pub async fn of(request: reqwest::RequestBuilder) -> Self {
        let (client, request) = request.build_split();
        let request = request.unwrap();
        let line = format!("{} {}", request.method(), request.url());
        let response = client.execute(request).await.unwrap_or_else(|why| panic!("{line}: {why:?}"));
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { request: line, status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{} answered {}", self.request, self.text);
        self.json
    }

    /// Asserts a problem document with this status that mentions `words`, and returns it.
    #[track_caller]
    pub fn expect_problem(self, status: u16, words: &str) -> Value {
        assert!(
            self.status == status && self.text.contains(words),
            "{} should answer {status} with {words:?}, but answered {} {}",
            self.request,
            self.status,
            self.text
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self.json
    }
}
