//! The `[oidc]` and `[[teams]]` tables: the provider, and how its claims map to teams.

use std::collections::BTreeMap;

use anyhow::ensure;
use openidconnect::core::CoreJwsSigningAlgorithm as Algorithm;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OidcConfig {
    /// Compared exactly, trailing slash included.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    pub scopes: Vec<String>,
    pub authorize_params: BTreeMap<String, String>,
    pub other_audiences: Vec<String>,
    pub algorithms: Vec<Algorithm>,
    /// Claims that must have one of the listed values, such as Google's `hd`.
    pub required_claims: BTreeMap<String, Vec<String>>,
    /// Replaces discovery's logout endpoint. `{client_id}` and `{return_to}` are filled in.
    pub logout_url: Option<String>,
    /// What identifies a person. Entra's `sub` changes with the client id, and its `oid` doesn't.
    pub subject_claim: String,
    pub groups_claim: String,
    pub team_pattern: String,
    pub owner_pattern: Option<String>,
    pub admin_groups: Vec<String>,
    pub auditor_groups: Vec<String>,
    /// Admins by subject, for a provider that sends no groups.
    pub admin_subjects: Vec<String>,
}

impl Default for OidcConfig {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: None,
            scopes: vec!["profile".into(), "email".into()],
            authorize_params: BTreeMap::new(),
            other_audiences: Vec::new(),
            algorithms: vec![
                Algorithm::RsaSsaPkcs1V15Sha256,
                Algorithm::RsaSsaPssSha256,
                Algorithm::EcdsaP256Sha256,
                Algorithm::EdDsa,
            ],
            required_claims: BTreeMap::new(),
            logout_url: None,
            subject_claim: "sub".into(),
            groups_claim: "groups".into(),
            team_pattern: "{team}".into(),
            owner_pattern: None,
            admin_groups: Vec::new(),
            auditor_groups: Vec::new(),
            admin_subjects: Vec::new(),
        }
    }
}

impl OidcConfig {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!(Url::parse(&self.issuer).is_ok_and(|url| url.has_host()), "issuer: give the provider's URL");
        ensure!(!self.issuer.contains("{tenantid}"), "issuer: put your tenant's id in place of {{tenantid}}");
        ensure!(!self.client_id.is_empty(), "client_id is missing");
        ensure!(!self.algorithms.contains(&Algorithm::None), "algorithms: tokens must be signed");
        ensure!(
            self.team_pattern.is_empty() || self.team_pattern.contains("{team}"),
            "team_pattern: it must contain {{team}}, or be empty"
        );
        ensure!(
            self.owner_pattern.as_ref().is_none_or(|p| p.contains("{team}")),
            "owner_pattern: it must contain {{team}}"
        );
        let own = [
            "response_type",
            "client_id",
            "redirect_uri",
            "scope",
            "state",
            "nonce",
            "code_challenge",
            "code_challenge_method",
        ];
        for name in self.authorize_params.keys() {
            ensure!(!own.contains(&name.as_str()), "authorize_params: the portal sets {name} itself");
        }
        Ok(())
    }
}

/// A team that is admitted by the config file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamConfig {
    pub name: String,
    /// Claim values that make a member, in place of `team_pattern`.
    #[serde(default)]
    pub groups: Vec<String>,
    /// Claim values that make an owner, in place of `owner_pattern`.
    #[serde(default)]
    pub owner_groups: Vec<String>,
}
