//! A stand-in for the hosted OIDC providers that can't run here. It signs in whoever asks, with the claims it is given.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::{Json, Router, routing};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rsa::{Pkcs1v15Sign, Pss, RsaPrivateKey, traits::PublicKeyParts};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

/// Short, because a debug build is slow to make keys.
static KEYS: LazyLock<[RsaPrivateKey; 2]> =
    LazyLock::new(|| [(); 2].map(|()| RsaPrivateKey::new(&mut rand::thread_rng(), 1024).unwrap()));

type Fields = HashMap<String, String>;
type Shared = State<Arc<Mutex<Script>>>;

/// How the provider behaves, and what it has seen.
#[derive(Default)]
pub struct Script {
    pub issuer: String,
    /// Laid over the standard claims of the ID token.
    pub claims: Value,
    /// Laid over the ID token's header.
    pub header: Value,
    /// Laid over the discovery document.
    pub metadata: Value,
    /// `None` refuses the access token.
    pub userinfo: Option<Value>,
    pub signing_key: usize,
    pub published_key: usize,
    pub key_fetches: usize,
    pub last_request: Fields,
    origin: String,
}

impl Script {
    pub fn sign(&self, claims: &Value) -> String {
        let header = overlay(json!({"alg": "RS256", "typ": "JWT", "kid": self.signing_key.to_string()}), &self.header);
        let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        let (key, digest) = (&KEYS[self.signing_key], Sha256::digest(&signed));
        let signature = match header["alg"].as_str() {
            Some("none") => Vec::new(),
            Some("PS256") => key.sign_with_rng(&mut rand::thread_rng(), Pss::new::<Sha256>(), &digest).unwrap(),
            _ => key.sign(Pkcs1v15Sign::new::<Sha256>(), &digest).unwrap(),
        };
        format!("{signed}.{}", encode(signature))
    }
}

pub struct Provider(Arc<Mutex<Script>>);

impl Provider {
    /// Its issuer ends in a slash, as Auth0's does.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::new(Mutex::new(Script { issuer: format!("{origin}/"), origin, ..Script::default() }));
        let router = Router::new()
            .route("/.well-known/openid-configuration", routing::get(discovery))
            .route("/keys", routing::get(keys))
            .route("/authorize", routing::get(authorize))
            .route("/token", routing::post(token))
            .route("/userinfo", routing::get(userinfo));
        tokio::spawn(axum::serve(listener, router.with_state(script.clone())).into_future());
        Self(script)
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn overlay(mut base: Value, over: &Value) -> Value {
    base.as_object_mut().unwrap().extend(over.as_object().cloned().unwrap_or_default());
    base
}

async fn discovery(State(script): Shared) -> Json<Value> {
    let script = script.lock().unwrap();
    let at = |path| format!("{}/{path}", script.origin);
    let standard = json!({
        "issuer": script.issuer, "authorization_endpoint": at("authorize"), "token_endpoint": at("token"),
        "jwks_uri": at("keys"), "userinfo_endpoint": at("userinfo"),
    });
    Json(overlay(standard, &script.metadata))
}

async fn keys(State(script): Shared) -> Json<Value> {
    let mut script = script.lock().unwrap();
    script.key_fetches += 1;
    let key = &KEYS[script.published_key];
    let (n, e) = (encode(key.n().to_bytes_be()), encode(key.e().to_bytes_be()));
    Json(json!({"keys": [{"kty": "RSA", "use": "sig", "kid": script.published_key.to_string(), "n": n, "e": e}]}))
}

async fn authorize(State(script): Shared, Query(request): Query<Fields>) -> Redirect {
    let back = Url::parse_with_params(&request["redirect_uri"], [("code", "the-code"), ("state", &request["state"])]);
    script.lock().unwrap().last_request = request;
    Redirect::to(back.unwrap().as_str())
}

async fn token(State(script): Shared, headers: HeaderMap, Form(form): Form<Fields>) -> Result<Json<Value>, StatusCode> {
    let script = script.lock().unwrap();
    let in_body = script.metadata["token_endpoint_auth_methods_supported"] == json!(["client_secret_post"]);
    let known = if in_body { form.contains_key("client_secret") } else { headers.contains_key("authorization") };
    if !known || encode(Sha256::digest(&form["code_verifier"])) != script.last_request["code_challenge"] {
        return Err(StatusCode::BAD_REQUEST);
    }
    let now = time::OffsetDateTime::now_utc().unix_timestamp();
    let standard = json!({
        "iss": script.issuer, "aud": "topicdesk", "sub": "person-1", "name": "alice",
        "iat": now, "exp": now + 600, "nonce": script.last_request["nonce"],
    });
    let id_token = script.sign(&overlay(standard, &script.claims));
    Ok(Json(json!({"access_token": "opaque", "token_type": "Bearer", "id_token": id_token})))
}

async fn userinfo(State(script): Shared) -> Result<Json<Value>, StatusCode> {
    script.lock().unwrap().userinfo.clone().map(Json).ok_or(StatusCode::UNAUTHORIZED)
}
