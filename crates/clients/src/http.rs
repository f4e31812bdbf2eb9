//! The HTTP client for services whose URL may hold a secret.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::anyhow;
use reqwest::{Certificate, Client, ClientBuilder, Identity, redirect};
use secrecy::{ExposeSecret, SecretString};

/// It follows no redirect, so a request goes only where an admin sent it.
fn builder() -> ClientBuilder {
    Client::builder().redirect(redirect::Policy::none()).timeout(Duration::from_secs(10)).user_agent("Topicdesk")
}

/// What a service's TLS needs beyond the system's authorities, as PEM text.
#[derive(Debug, Clone, Default)]
pub struct Tls {
    pub ca: Option<String>,
    /// A client's key and its certificates.
    pub identity: Option<SecretString>,
}

impl Tls {
    /// A client with connections of its own.
    pub fn client(&self) -> reqwest::Result<Client> {
        let authorities = Certificate::from_pem_bundle(self.ca.as_deref().unwrap_or_default().as_bytes())?;
        let builder = authorities.into_iter().fold(builder(), ClientBuilder::add_root_certificate);
        let identity = self.identity.as_ref().map(|pem| Identity::from_pem(pem.expose_secret().as_bytes()));
        identity.transpose()?.into_iter().fold(builder, ClientBuilder::identity).build()
    }
}

pub fn client() -> anyhow::Result<&'static Client> {
    static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| builder().build());
    CLIENT.as_ref().map_err(|error| anyhow!("The HTTP client can't start: {error}"))
}

/// Says what went wrong without the URL.
pub fn explain(error: reqwest::Error) -> anyhow::Error {
    if error.is_timeout() {
        return anyhow!("It didn't answer in time.");
    }
    anyhow!("It can't be reached: {}.", anyhow::Error::new(error.without_url()).root_cause())
}

/// The pause that a busy server asks for.
pub fn retry_after(response: &reqwest::Response) -> Option<Duration> {
    response.headers().get(reqwest::header::RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
