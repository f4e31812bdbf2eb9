//! Client properties as the keys of a cluster in the portal's config.

use anyhow::{Context, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::Settings;

use crate::kafka::Pem;

fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(ExposeSecret::expose_secret)
}

impl Settings<'_> {
    /// It holds the secrets, and key stores as PEM text. What is not set is null.
    pub fn cluster_keys(&self) -> anyhow::Result<Value> {
        let (brokers, own) = (self.brokers()?.context("the properties need bootstrap.servers")?, self.connection()?);
        ensure!(
            !own.skip_host_check,
            "the portal always checks a broker's name, so remove ssl.endpoint.identification.algorithm"
        );
        let pem = |pem: &Option<Pem>| json!(pem.as_ref().map(|pem| pem.0.expose_secret()));
        let registry = self.registry_keys()?.map(|config| config.exposed());
        Ok(json!({
            "bootstrap_servers": &*brokers,
            "connection": {
                "protocol": own.protocol.to_string(),
                "mechanism": own.mechanism.map(|mechanism| mechanism.to_string()),
                "username": own.username,
                "password": exposed(&own.password),
                "ca": pem(&own.ca),
                "certificate": pem(&own.certificate),
                "key": pem(&own.key),
                "oauth": own.oauth.as_ref().map(|oauth| oauth.exposed()),
                "iam": own.iam,
            },
            "access": self.access_keys()?,
            "schema_registry": registry,
        }))
    }
}
