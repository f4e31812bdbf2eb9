//! The authorization code flow with PKCE, state and nonce. The provider is discovered on first use.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use model::identity::Groups;
use model::identity::Identity;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet};
use openidconnect::{
    AuthType, AuthUrl, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, SignatureVerificationError, TokenResponse, TokenUrl,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use super::attempt::Attempt;
use super::claims::Claims;
use crate::config::Config;

pub const CALLBACK_PATH: &str = "/auth/callback";
pub const SIGNED_OUT_PATH: &str = "/auth/signed-out";

pub(super) const CLOCK_LEEWAY: Duration = Duration::from_secs(60);
/// After this, a key that the provider has withdrawn stops being trusted.
pub(super) const DISCOVERY_LIFE: Duration = Duration::from_secs(3600);
pub(super) const KEY_REFETCH_PAUSE: Duration = Duration::from_secs(10);

type Client = CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// Only what the flow needs, so that an oddity elsewhere in the document costs nothing.
#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    jwks_uri: Url,
    userinfo_endpoint: Option<Url>,
    end_session_endpoint: Option<Url>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

struct Provider {
    metadata: Metadata,
    keys: CoreJsonWebKeySet,
    fetched: Instant,
}

#[derive(Default)]
struct Cache {
    provider: Option<Arc<Provider>>,
    keys_refetched: Option<Instant>,
}

#[derive(Clone)]
pub struct Oidc {
    config: Arc<Config>,
    http: reqwest::Client,
    cache: Arc<Mutex<Cache>>,
}

impl Oidc {
    pub fn new(config: Arc<Config>) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        Ok(Self { config, http: http.timeout(Duration::from_secs(10)).build()?, cache: Arc::default() })
    }

    /// Whether the provider answers, and is the configured one.
    pub async fn check(&self) -> anyhow::Result<()> {
        self.discover().await.map(drop)
    }

    pub async fn begin(&self, attempt: &Attempt) -> anyhow::Result<Url> {
        let client = self.client(&*self.provider().await?)?;
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(attempt.verifier.clone()));
        let (state, nonce) = (CsrfToken::new(attempt.state.clone()), Nonce::new(attempt.nonce.clone()));
        let scopes = self.config.oidc.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(scopes)
            .set_pkce_challenge(challenge);
        for (name, value) in &self.config.oidc.authorize_params {
            request = request.add_extra_param(name, value);
        }
        Ok(request.url().0)
    }

    /// Trades the code for tokens and checks them. No error quotes a token.
    pub async fn finish(&self, code: &str, nonce: &str, verifier: &str) -> anyhow::Result<Identity> {
        let (config, provider) = (&self.config.oidc, self.provider().await?);
        let client = self.client(&provider)?;
        let exchange = client.exchange_code(AuthorizationCode::new(code.into()));
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(verifier.into()));
        let tokens = exchange.request_async(&self.http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(answer) => anyhow!("the provider refused the code ({})", answer.error()),
            RequestTokenError::Parse(error, _) => anyhow!("the provider's answer is unreadable at {}", error.path()),
            other => anyhow!(other).context("the provider's token endpoint failed"),
        })?;
        let id_token = tokens.id_token().context("the provider sent no ID token")?;
        let mut claims = self.verify(&provider, id_token, nonce).await?;

        let thin = claims.groups(&config.groups_claim) == Groups::Absent || claims.name().is_none();
        if let Some(url) = provider.metadata.userinfo_endpoint.as_ref().filter(|_| thin) {
            match read::<Claims>(self.http.get(url.clone()).bearer_auth(tokens.access_token().secret())).await {
                Ok(more) if more.text("sub") == claims.text("sub") => claims.fill_from(more),
                Ok(_) => bail!("the provider's userinfo is about someone else than its ID token"),
                // An access token for another audience is refused there, which is no reason to fail.
                Err(error) => tracing::warn!(error = format!("{error:#}"), "userinfo can't be read"),
            }
        }
        for (name, allowed) in &config.required_claims {
            let held = claims.values(name).unwrap_or_default();
            ensure!(held.iter().any(|value| allowed.contains(value)), "your account's {name} is not accepted here");
        }
        let subject = claims.text(&config.subject_claim);
        let subject = subject.with_context(|| format!("the ID token has no {}", config.subject_claim))?;
        Ok(Identity {
            name: claims.name().unwrap_or_else(|| subject.into()),
            subject: subject.into(),
            email: claims.verified_email().map(String::from),
            groups: claims.groups(&config.groups_claim),
            id_token: id_token.to_string(),
        })
    }

    /// Where the browser ends its session at the provider too, if there is such a place.
    pub async fn logout_url(&self, id_token: Option<&str>) -> Option<String> {
        let (config, back) = (&self.config.oidc, self.config.server.url(SIGNED_OUT_PATH));
        if let Some(template) = &config.logout_url {
            let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let url = template.replace("{client_id}", &encode(&config.client_id));
            return Some(url.replace("{return_to}", &encode(&back))).filter(|url| !url.is_empty());
        }
        let mut url = self.provider().await.ok()?.metadata.end_session_endpoint.clone()?;
        url.query_pairs_mut()
            // Entra refuses a long URL, as when groups swell the token. Without the hint it asks which account to sign out.
            .extend_pairs(id_token.filter(|hint| hint.len() <= 2000).map(|hint| ("id_token_hint", hint)))
            .append_pair("client_id", &config.client_id)
            .append_pair("post_logout_redirect_uri", &back);
        Some(url.into())
    }

    /// The origins that signing in or out may redirect a form to, as far as they are known.
    pub fn origins(&self) -> Vec<String> {
        let config = &self.config.oidc;
        let mut urls: Vec<Url> = config.logout_url.iter().chain([&config.issuer]).flat_map(|url| url.parse()).collect();
        if let Some(provider) = &self.cache().provider {
            urls.push(provider.metadata.authorization_endpoint.clone());
            urls.extend(provider.metadata.end_session_endpoint.clone());
        }
        let origins: std::collections::BTreeSet<_> =
            urls.iter().map(|url| url.origin().ascii_serialization()).collect();
        origins.into_iter().collect()
    }

    fn cache(&self) -> std::sync::MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn provider(&self) -> anyhow::Result<Arc<Provider>> {
        let known = self.cache().provider.clone();
        match known.filter(|provider| provider.fetched.elapsed() < DISCOVERY_LIFE) {
            Some(provider) => Ok(provider),
            None => self.discover().await,
        }
    }

    async fn discover(&self) -> anyhow::Result<Arc<Provider>> {
        let issuer = &self.config.oidc.issuer;
        let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let metadata: Metadata = read(self.http.get(&url)).await.with_context(|| format!("can't read {url}"))?;
        ensure!(
            !metadata.issuer.contains("{tenantid}"),
            "oidc.issuer is for many tenants; use your own tenant's issuer, {}",
            metadata.issuer
        );
        ensure!(metadata.issuer == *issuer, "oidc.issuer must be exactly {:?}, as the provider says", metadata.issuer);
        let keys = read(self.http.get(metadata.jwks_uri.clone())).await.context("can't read the provider's keys")?;
        let provider = Arc::new(Provider { metadata, keys, fetched: Instant::now() });
        self.cache().provider = Some(provider.clone());
        Ok(provider)
    }

    fn client_secret(&self) -> Option<ClientSecret> {
        self.config.oidc.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose_secret().into()))
    }

    fn client(&self, provider: &Provider) -> anyhow::Result<Client> {
        let (config, metadata) = (&self.config.oidc, &provider.metadata);
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let id = ClientId::new(config.client_id.clone());
        let client = CoreClient::new(id, IssuerUrl::new(config.issuer.clone())?, CoreJsonWebKeySet::default())
            .set_auth_uri(AuthUrl::from_url(metadata.authorization_endpoint.clone()))
            .set_token_uri(TokenUrl::from_url(metadata.token_endpoint.clone()))
            .set_redirect_uri(RedirectUrl::new(self.config.server.url(CALLBACK_PATH))?)
            .set_auth_type(if basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(match self.client_secret() {
            Some(secret) => client.set_client_secret(secret),
            None => client,
        })
    }

    async fn verify(&self, provider: &Provider, token: &CoreIdToken, nonce: &str) -> anyhow::Result<Claims> {
        let config = &self.config.oidc;
        let (issuer, nonce) = (IssuerUrl::new(config.issuer.clone())?, Nonce::new(nonce.into()));
        let check = |provider: &Provider| {
            let (id, keys) = (ClientId::new(config.client_id.clone()), provider.keys.clone());
            let verifier = match self.client_secret() {
                Some(secret) => CoreIdTokenVerifier::new_confidential_client(id, secret, issuer.clone(), keys),
                None => CoreIdTokenVerifier::new_public_client(id, issuer.clone(), keys),
            };
            let verifier = verifier
                .set_allowed_algs(config.algorithms.clone())
                .require_issuer_match(false)
                .set_other_audience_verifier_fn(|audience| config.other_audiences.contains(audience))
                .set_time_fn(|| (SystemTime::now() - CLOCK_LEEWAY).into());
            token.claims(&verifier, &nonce).map(drop)
        };
        let mut result = check(provider);
        // A provider that rotates a key without naming it fails the signature, not the lookup.
        if let Err(ClaimsVerificationError::SignatureVerification(
            SignatureVerificationError::NoMatchingKey | SignatureVerificationError::CryptoError(_),
        )) = result
            && self.may_refetch_keys()
        {
            result = check(&*self.discover().await?);
        }
        result.context("the ID token is not valid")?;

        // The library's types drop the claims that they don't know, so read the verified payload again.
        let claims = payload(&token.to_string())?;
        let from = claims.text("iss").unwrap_or_default();
        // Google may leave the scheme out.
        ensure!(
            from == config.issuer || Some(from) == config.issuer.strip_prefix("https://"),
            "the ID token is from another issuer"
        );
        ensure!(claims.text("azp").is_none_or(|party| party == config.client_id), "the ID token is for another client");
        check_started(&claims)?;
        Ok(claims)
    }

    fn may_refetch_keys(&self) -> bool {
        let mut cache = self.cache();
        let due = cache.keys_refetched.is_none_or(|last| last.elapsed() >= KEY_REFETCH_PAUSE);
        if due {
            cache.keys_refetched = Some(Instant::now());
        }
        due
    }
}

/// A JWT's claims, whether or not it is valid.
pub fn payload(token: &str) -> anyhow::Result<Claims> {
    Ok(serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap_or_default())?)?)
}

/// The library leaves `nbf` unchecked.
pub(super) fn check_started(claims: &Claims) -> anyhow::Result<()> {
    let latest = (SystemTime::UNIX_EPOCH.elapsed()? + CLOCK_LEEWAY).as_secs_f64();
    ensure!(
        claims.get("nbf").and_then(Value::as_f64).is_none_or(|start| start <= latest),
        "the ID token is not valid yet; check the clocks of the portal and the provider"
    );
    Ok(())
}

pub(super) async fn read<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> anyhow::Result<T> {
    let answer = request.header(reqwest::header::ACCEPT, "application/json").send().await?;
    ensure!(answer.status().is_success(), "it answers {}", answer.status());
    Ok(answer.json().await?)
}
