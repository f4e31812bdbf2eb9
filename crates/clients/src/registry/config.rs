//! How to reach a schema registry.

use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::Registry;
use crate::http::Tls;
use crate::kafka::Pem;
use crate::rest::{Login, Rest};

/// A list, or one text with commas between them.
#[derive(Debug, Clone)]
pub struct Urls(Vec<Url>);

impl FromStr for Urls {
    type Err = url::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split(',').map(str::trim).filter(|url| !url.is_empty()).map(Url::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl<'de> Deserialize<'de> for Urls {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "give a URL, or a list of them")]
        enum Given {
            One(String),
            Several(Vec<String>),
        }
        let text = match Given::deserialize(deserializer)? {
            Given::One(text) => text,
            Given::Several(all) => all.join(","),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegistryConfig {
    pub url: Urls,
    pub context: Option<String>,
    pub username: Option<String>,
    pub password: Option<SecretString>,
    pub token: Option<SecretString>,
    pub ca: Option<Pem>,
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
    pub key_password: Option<SecretString>,
}

impl RegistryConfig {
    /// With the context in their paths, and no slash at the end.
    fn urls(&self) -> Vec<Url> {
        let context = self.context.as_deref().map(|name| name.trim_matches([':', '.'])).filter(|name| !name.is_empty());
        let mut all = self.url.0.clone();
        for mut path in all.iter_mut().filter_map(|url| url.path_segments_mut().ok()) {
            path.pop_if_empty().extend(context.iter().flat_map(|name| ["contexts".into(), format!(".{name}")]));
        }
        all
    }

    /// For a client's settings, with no login in it.
    pub fn address(&self) -> String {
        let plain = |mut url: Url| {
            let _ = (url.set_username(""), url.set_password(None));
            url.as_str().trim_end_matches('/').to_string()
        };
        Vec::from_iter(self.urls().into_iter().map(plain)).join(",")
    }

    /// Whether both lead to the same subjects.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.urls().iter().any(|url| other.urls().contains(url))
    }

    pub fn open(&self) -> anyhow::Result<Registry> {
        self.rest("The schema registry").map(Registry::new)
    }

    /// Any service that is reached and signed in to in the same way.
    pub fn rest(&self, name: &'static str) -> anyhow::Result<Rest> {
        let Self { username, password, token, ca, certificate, key, key_password, .. } = self.clone();
        ensure!(username.is_some() == password.is_some(), "a username and a password go together");
        ensure!(certificate.is_some() == key.is_some(), "a certificate and its key go together");
        let basic = username.zip(password).map(|(user, password)| Login::Basic(user, password));
        let identity = certificate.zip(key).map(|(certificate, key)| {
            anyhow::Ok(format!("{}{}", key.plain_key(key_password.as_ref())?, certificate.read()?).into())
        });
        let tls = Tls { ca: ca.as_ref().map(Pem::read).transpose().context("ca")?, identity: identity.transpose()? };
        let rest = Rest::of_several(name, self.urls(), basic.or(token.map(Login::Bearer)).unwrap_or_default(), tls);
        rest.map_err(|why| anyhow!("url: {why}"))
    }

    /// For another process or a file to hold. It includes the secrets.
    pub fn exposed(&self) -> serde_json::Value {
        let [ca, certificate, key] =
            [&self.ca, &self.certificate, &self.key].map(|pem| pem.as_ref().map(|pem| pem.0.expose_secret()));
        let [password, token, key_password] = [&self.password, &self.token, &self.key_password]
            .map(|secret| secret.as_ref().map(ExposeSecret::expose_secret));
        serde_json::json!({
            "url": Vec::from_iter(self.url.0.iter().map(Url::as_str)).join(","), "context": self.context,
            "username": self.username, "password": password, "token": token,
            "ca": ca, "certificate": certificate, "key": key, "key_password": key_password,
        })
    }
}
