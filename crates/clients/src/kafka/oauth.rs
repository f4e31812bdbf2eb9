//! Fetches OAUTHBEARER tokens: with the client-credentials grant, or signed for AWS IAM.

use std::time::Duration;

use anyhow::{Context, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use crate::hosted::aws::Iam;

#[derive(Debug, Clone, Deserialize)]
pub enum Tokens {
    OAuth(OAuth),
    Iam(Iam),
}

impl Tokens {
    pub(super) fn exposed(&self) -> serde_json::Value {
        match self {
            Self::OAuth(oauth) => serde_json::json!({"OAuth": oauth.exposed()}),
            Self::Iam(iam) => serde_json::json!({"Iam": iam}),
        }
    }

    pub(super) async fn fetch(&self) -> anyhow::Result<AccessToken> {
        match self {
            Self::OAuth(oauth) => oauth.fetch().await,
            Self::Iam(iam) => {
                let (access_token, seconds) = iam.token().await?;
                Ok(AccessToken { access_token, expires_in: seconds.try_into().ok() })
            }
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub token_url: Url,
    pub client_id: String,
    pub client_secret: SecretString,
    pub scope: Option<String>,
    pub audience: Option<String>,
}

#[derive(Deserialize)]
pub struct AccessToken {
    pub access_token: String,
    #[serde(default, deserialize_with = "model::scalar::optional")]
    expires_in: Option<u32>,
}

impl AccessToken {
    pub fn expires_at_ms(&self) -> i64 {
        (time::OffsetDateTime::now_utc().unix_timestamp() + i64::from(self.expires_in.unwrap_or(300))) * 1000
    }
}

impl OAuth {
    /// Its keys, for another process or a file to hold. They include the secret.
    pub(crate) fn exposed(&self) -> serde_json::Value {
        let Self { token_url, client_id, client_secret, scope, audience } = self;
        let client_secret = client_secret.expose_secret();
        serde_json::json!({
            "token_url": token_url, "client_id": client_id, "client_secret": client_secret, "scope": scope, "audience": audience,
        })
    }

    pub async fn fetch(&self) -> anyhow::Result<AccessToken> {
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        form.extend(self.audience.as_deref().map(|audience| ("audience", audience)));
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(10));
        let request = client
            .build()?
            .post(self.token_url.clone())
            .basic_auth(&self.client_id, Some(self.client_secret.expose_secret()));
        let response = request.form(&form).send().await.context("the OAuth token endpoint doesn't answer")?;
        ensure!(response.status().is_success(), "the OAuth token endpoint answered {}", response.status());
        response.json().await.context("the OAuth token endpoint sent no token")
    }
}
