//! JSON over HTTP to one service: signing in, waiting out a rate limit, and errors without secrets.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, Method, Response, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::hosted::aws::Signer;
use super::http::{self, Tls};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default)]
pub enum Login {
    #[default]
    None,
    Basic(String, SecretString),
    Bearer(SecretString),
    Aws(Signer),
}

/// How often a busy service is asked again, and the first pause, which doubles.
#[derive(Debug, Clone, Copy)]
pub struct Retries(pub u32, pub Duration);

#[derive(Debug, Clone)]
pub struct Rest {
    name: &'static str,
    /// Servers that all answer alike. URLs are built on the first.
    bases: Vec<Url>,
    /// The one to ask first.
    current: Arc<AtomicUsize>,
    login: Login,
    pub tls: Tls,
    /// For a request with a body, in place of its usual ones.
    pub headers: header::HeaderMap,
    own_client: Arc<OnceLock<Result<Client, String>>>,
    pub retries: Retries,
    /// Whether 409 means “not now”, as it does while Connect rebalances.
    pub conflicts_pass: bool,
    /// For each call, in place of the usual ten seconds.
    pub timeout: Option<Duration>,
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

/// Moves on to the next server unless it is forgotten, and so also when a caller stops waiting.
struct Doubt<'a>(&'a AtomicUsize, usize);

impl Drop for Doubt<'_> {
    fn drop(&mut self) {
        self.0.store(self.1, Ordering::Relaxed);
    }
}

impl Rest {
    pub fn new(name: &'static str, base: Url, login: Login, ca: Option<String>) -> Result<Self, String> {
        Self::of_several(name, vec![base], login, Tls { ca, identity: None })
    }

    pub fn of_several(name: &'static str, bases: Vec<Url>, login: Login, tls: Tls) -> Result<Self, String> {
        if bases.is_empty() || bases.iter().any(|base| !["http", "https"].contains(&base.scheme())) {
            return Err("a URL starts with https:// or http://".into());
        }
        Ok(Self {
            name,
            bases,
            current: Arc::default(),
            login,
            tls,
            headers: header::HeaderMap::new(),
            own_client: Arc::default(),
            retries: Retries(5, Duration::from_millis(200)),
            conflicts_pass: false,
            timeout: None,
        })
    }

    /// Another API of those of the servers that have a path for it.
    pub fn beside(&self, path: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let moved = |base: &Url| {
            let mut url = base.clone();
            url.set_path(&path(base.path())?);
            Some(url)
        };
        let bases = Vec::from_iter(self.bases.iter().filter_map(moved));
        let current = if bases.len() == self.bases.len() { self.current.clone() } else { Arc::default() };
        (!bases.is_empty()).then(|| Self { bases, current, ..self.clone() })
    }

    /// Each of `segments` is escaped, so a name can't reach another path.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.bases[0].clone();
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
        if self.tls.ca.is_none() && self.tls.identity.is_none() {
            return http::client().map_err(|why| self.unanswered(why));
        }
        let built = self.own_client.get_or_init(|| self.tls.client().map_err(|why| why.to_string()));
        built.as_ref().map_err(|why| self.unanswered(why))
    }

    /// An empty answer is `null`.
    pub async fn send(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Value> {
        Ok(serde_json::from_slice(&self.exchange(method, url, body).await?.1).unwrap_or_default())
    }

    async fn ask(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Response> {
        let mut request =
            self.client()?.request(method.clone(), url).header(header::ACCEPT, "application/json, */*;q=0.5");
        request = match &self.login {
            Login::None | Login::Aws(_) => request,
            Login::Basic(user, password) => request.basic_auth(user, Some(password.expose_secret())),
            Login::Bearer(token) => request.bearer_auth(token.expose_secret()),
        };
        if let Some(limit) = self.timeout {
            request = request.timeout(limit);
        }
        if let Some(body) = body {
            request = request.json(body).headers(self.headers.clone());
        }
        let mut request = request.build().map_err(|why| self.unanswered(http::explain(why)))?;
        if let Login::Aws(signer) = &self.login {
            signer.sign(&mut request).await.map_err(|why| self.unanswered(format!("{why:#}")))?;
        }
        self.client()?.execute(request).await.map_err(|why| self.unanswered(http::explain(why)))
    }

    /// Tries each server once, from the one that answered last.
    async fn ask_any(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Response> {
        let root = |at: usize| self.bases[at].as_str().trim_end_matches('/');
        let (mut at, mut left) = (self.current.load(Ordering::Relaxed), self.bases.len());
        loop {
            let doubt = Doubt(&self.current, (at + 1) % self.bases.len());
            let answer = self.ask(method, &url.as_str().replacen(root(0), root(at), 1), body).await;
            (at, left) = (doubt.1, left - 1);
            if answer.as_ref().is_ok_and(|response| !response.status().is_server_error()) {
                std::mem::forget(doubt);
                return answer;
            } else if left == 0 {
                return answer;
            }
        }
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
            let response = Box::pin(self.ask_any(&method, &url, body)).await?;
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
            let reason = [&answer["message"], &answer["Message"], &answer["errors"][0]["detail"]]
                .into_iter()
                .find_map(Value::as_str);
            let reason = reason.map_or(".".into(), |text| format!(": {}", text.chars().take(2000).collect::<String>()));
            let message = format!("{} answered {}{reason}", self.name, status.as_u16());
            // AWS answers nearly everything with 400, and names the cause.
            let status = match answer["__type"].as_str().and_then(|kind| kind.rsplit('#').next()) {
                Some("ResourceNotFoundException") => 404,
                Some("ResourceExistsException") => 409,
                Some("ThrottlingException") => 429,
                _ => status.as_u16(),
            };
            return Err(RestError { status: Some(status), message });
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
