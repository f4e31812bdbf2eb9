//! JSON over HTTP to one service: signing in, waiting out a rate limit, and errors without secrets.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, Method, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::http;

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default)]
pub enum Login {
    #[default]
    None,
    Basic(String, SecretString),
    Bearer(SecretString),
}

/// How often a busy service is asked again, and the first pause, which doubles.
#[derive(Debug, Clone, Copy)]
pub struct Retries(pub u32, pub Duration);

#[derive(Debug, Clone)]
pub struct Rest {
    name: &'static str,
    base: Url,
    login: Login,
    /// PEM text, trusted beside the system's authorities.
    ca: Option<String>,
    own_client: Arc<OnceLock<Result<Client, String>>>,
    pub retries: Retries,
    /// Whether 409 means “not now”, as it does while Connect rebalances.
    pub conflicts_pass: bool,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct RestError {
    /// `None` if no answer came.
    pub status: Option<u16>,
    pub message: String,
}

pub type Result<T, E = RestError> = std::result::Result<T, E>;

impl RestError {
    /// A request that is known to be futile, and is not sent.
    pub fn refused(message: impl Into<String>) -> Self {
        Self { status: Some(422), message: message.into() }
    }

    /// Whether the same call may succeed later. As with Kafka, a failed sign-in is an outage.
    pub fn is_transient(&self) -> bool {
        self.status.is_none_or(|status| matches!(status, 401 | 408 | 429 | 500..))
    }
}

/// `None` in place of "not found".
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.status == Some(404) { Ok(None) } else { Err(error) })
}

impl Rest {
    pub fn new(name: &'static str, base: Url, login: Login, ca: Option<String>) -> Result<Self, String> {
        if !["http", "https"].contains(&base.scheme()) {
            return Err("a URL starts with https:// or http://".into());
        }
        Ok(Self {
            name,
            base,
            login,
            ca,
            own_client: Arc::default(),
            retries: Retries(5, Duration::from_millis(200)),
            conflicts_pass: false,
        })
    }

    /// Each of `segments` is escaped, so a name can't reach another path.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, segments: &[&str]) -> Result<T> {
        self.read(self.send(Method::GET, self.url(segments, &[]), None).await?)
    }

    pub async fn post<T: DeserializeOwned>(&self, segments: &[&str], body: &Value) -> Result<T> {
        self.read(self.send(Method::POST, self.url(segments, &[]), Some(body)).await?)
    }

    pub async fn put(&self, segments: &[&str], body: &Value) -> Result<()> {
        self.send(Method::PUT, self.url(segments, &[]), Some(body)).await.map(drop)
    }

    /// That it is gone already is no error.
    pub async fn delete(&self, segments: &[&str], body: Option<&Value>) -> Result<()> {
        found(self.send(Method::DELETE, self.url(segments, &[]), body).await).map(drop)
    }

    /// The parser's own words are left out, since they may quote a secret.
    pub fn read<T: DeserializeOwned>(&self, answer: Value) -> Result<T> {
        serde_json::from_value(answer).map_err(|_| self.unanswered("Its answer can't be read. Check the URL."))
    }

    fn unanswered(&self, why: impl std::fmt::Display) -> RestError {
        RestError { status: None, message: format!("{}: {why}", self.name) }
    }

    fn client(&self) -> Result<&Client> {
        let Some(ca) = &self.ca else { return http::client().map_err(|why| self.unanswered(why)) };
        let built = self.own_client.get_or_init(|| http::trusting(ca).map_err(|why| why.to_string()));
        built.as_ref().map_err(|why| self.unanswered(why))
    }

    /// An empty answer is `null`.
    pub async fn send(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Value> {
        Ok(serde_json::from_slice(&self.exchange(method, url, body).await?.1).unwrap_or_default())
    }

    /// The answer as it came.
    pub async fn exchange(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<(header::HeaderMap, Vec<u8>)> {
        let Retries(mut left, mut pause) = self.retries;
        loop {
            let mut request = self.client()?.request(method.clone(), url.clone());
            request = match &self.login {
                Login::None => request,
                Login::Basic(user, password) => request.basic_auth(user, Some(password.expose_secret())),
                Login::Bearer(token) => request.bearer_auth(token.expose_secret()),
            };
            if let Some(body) = body {
                request = request.json(body);
            }
            let sent = request.header(header::ACCEPT, "application/json, */*;q=0.5").send().await;
            let response = sent.map_err(|why| self.unanswered(http::explain(why)))?;
            let status = response.status();
            let is_busy = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
            if left > 0 && (is_busy || self.conflicts_pass && status == StatusCode::CONFLICT) {
                tokio::time::sleep(http::retry_after(&response).unwrap_or(pause).min(LONGEST_PAUSE)).await;
                (left, pause) = (left - 1, pause.saturating_mul(2));
                continue;
            }
            let headers = response.headers().clone();
            let bytes = response.bytes().await.map_err(|why| self.unanswered(http::explain(why)))?;
            if status.is_success() {
                return Ok((headers, bytes.into()));
            }
            let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            let reason = answer["message"].as_str().or(answer["errors"][0]["detail"].as_str());
            let reason = reason.map_or(".".into(), |text| format!(": {}", text.chars().take(2000).collect::<String>()));
            let message = format!("{} answered {}{reason}", self.name, status.as_u16());
            return Err(RestError { status: Some(status.as_u16()), message });
        }
    }
}

impl From<RestError> for model::error::Error {
    fn from(error: RestError) -> Self {
        let kind = match error.status {
            _ if error.is_transient() => model::error::Kind::Unavailable,
            Some(409) => model::error::Kind::Conflict,
            _ => model::error::Kind::Invalid,
        };
        Self::new(kind, error.message)
    }
}
