//! Checks the ID tokens of CI jobs against their issuers' keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use anyhow::{Context, anyhow, ensure};
use clients::http;
use openidconnect::core::{CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet};
use openidconnect::{ClaimsVerificationError, ClientId, IssuerUrl, Nonce};
use serde::Deserialize;
use url::{Host, Url};

use super::claims::Claims;
use super::oidc::{CLOCK_LEEWAY, DISCOVERY_LIFE, KEY_REFETCH_PAUSE, check_started, payload, read};

pub enum Refusal {
    Invalid(anyhow::Error),
    /// The issuer's keys can't be had, so nothing is known about the token.
    NoKeys,
}

/// A token that nothing vouches for yet.
pub struct Unverified {
    token: CoreIdToken,
    claims: Claims,
}

impl Unverified {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { token: text.parse().ok()?, claims: payload(text).ok()? })
    }

    pub fn issuer(&self) -> &str {
        self.claims.text("iss").unwrap_or_default()
    }

    fn check(&self, audience: &str, keys: &CoreJsonWebKeySet) -> Result<(), ClaimsVerificationError> {
        let issuer = IssuerUrl::new(self.issuer().into());
        let issuer = issuer.map_err(|error| ClaimsVerificationError::InvalidIssuer(error.to_string()))?;
        // It accepts RS256 alone, which both platforms use, and no second audience.
        let verifier = CoreIdTokenVerifier::new_public_client(ClientId::new(audience.into()), issuer, keys.clone())
            .set_time_fn(|| (SystemTime::now() - CLOCK_LEEWAY).into());
        self.token.claims(&verifier, |_: Option<&Nonce>| Ok(())).map(drop)
    }
}

/// Keys that came over plain HTTP could be anyone's.
pub fn is_safe_source(url: &Url) -> bool {
    let loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    url.scheme() == "https" || (url.scheme() == "http" && loopback)
}

#[derive(Default)]
struct Keys {
    fetched: Option<(CoreJsonWebKeySet, Instant)>,
    tried: Option<Instant>,
}

impl Keys {
    fn current(&self) -> Option<&CoreJsonWebKeySet> {
        self.fetched.as_ref().filter(|(_, at)| at.elapsed() < DISCOVERY_LIFE).map(|(keys, _)| keys)
    }

    /// Anyone can send a token, so this asks the issuer only now and then.
    async fn refresh(&mut self, issuer: &str) {
        if self.tried.is_some_and(|at| at.elapsed() < KEY_REFETCH_PAUSE) {
            return;
        }
        // Also before, in case the caller hangs up meanwhile.
        self.tried = Some(Instant::now());
        match fetch_keys(issuer).await {
            Ok(keys) => self.fetched = Some((keys, Instant::now())),
            Err(error) => tracing::error!(issuer, error = format!("{error:#}"), "a CI issuer's keys can't be read"),
        }
        self.tried = Some(Instant::now());
    }
}

async fn fetch_keys(issuer: &str) -> anyhow::Result<CoreJsonWebKeySet> {
    /// The library's own type wants an authorization endpoint, and GitHub's has none.
    #[derive(Deserialize)]
    struct Metadata {
        issuer: String,
        jwks_uri: Url,
    }
    let (http, url) = (http::client()?, format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')));
    let metadata: Metadata = read(http.get(&url)).await.with_context(|| format!("can't read {url}"))?;
    ensure!(metadata.issuer == issuer, "the issuer calls itself {:?}", metadata.issuer);
    ensure!(is_safe_source(&metadata.jwks_uri), "its keys are not served over HTTPS");
    read(http.get(metadata.jwks_uri)).await
}

/// Each issuer has its own lock, so one that is down delays no other.
#[derive(Clone, Default)]
pub struct JobIssuers(Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<Keys>>>>>);

impl JobIssuers {
    /// This calls the token's issuer, so the caller must first have found it trusted.
    pub async fn verify(&self, token: Unverified, audience: &str) -> Result<Claims, Refusal> {
        let issuer = token.issuer();
        let keys = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(issuer.into()).or_default().clone();
        let mut keys = keys.lock().await;
        let mut result = keys.current().map(|keys| token.check(audience, keys));
        if let None | Some(Err(ClaimsVerificationError::SignatureVerification(_))) = result {
            keys.refresh(issuer).await;
            result = keys.current().map(|keys| token.check(audience, keys));
        }
        let checked = result.ok_or(Refusal::NoKeys)?.map_err(|error| match error {
            ClaimsVerificationError::InvalidAudience(_) => anyhow!("its audience must be {audience}, and no other"),
            ClaimsVerificationError::Expired(_) => anyhow!("it has expired"),
            ClaimsVerificationError::SignatureVerification(_) => anyhow!("its issuer's keys didn't sign it"),
            other => anyhow!(other),
        });
        checked.and_then(|()| check_started(&token.claims)).map_err(Refusal::Invalid)?;
        Ok(token.claims)
    }
}
