//! How to reach and sign in to a cluster.

use model::brokers::Brokers;
use rdkafka::ClientConfig;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::oauth::{OAuth, Tokens};
use crate::hosted::aws::Iam;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Protocol {
    #[default]
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}
model::deserialize_as_choice!(Protocol);

impl Protocol {
    /// The one that is set, or that the brokers' addresses start with. To choose between two could send a password
    /// in the clear.
    pub fn settle(set: Option<Self>, brokers: &Brokers) -> Result<Option<Self>, String> {
        let of_address = brokers.protocol().map(model::choice::read).transpose()?;
        match set.zip(of_address) {
            Some((set, other)) if set != other => Err(format!(
                "The address starts with {other}://, but the protocol is set to {set}. Remove one of them."
            )),
            _ => Ok(set.or(of_address)),
        }
    }

    pub fn has_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    pub fn with_sasl(self) -> Self {
        if self.has_tls() { Self::SaslSsl } else { Self::SaslPlaintext }
    }

    pub fn has_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum Mechanism {
    #[strum(serialize = "PLAIN")]
    Plain,
    #[strum(serialize = "SCRAM-SHA-256")]
    Scram256,
    #[strum(serialize = "SCRAM-SHA-512")]
    Scram512,
    #[strum(serialize = "OAUTHBEARER")]
    OAuthBearer,
}
model::deserialize_as_choice!(Mechanism);

/// PEM text, or the path of a file that holds it.
#[derive(Debug, Clone, Deserialize)]
pub struct Pem(pub SecretString);

impl Pem {
    pub fn read(&self) -> super::Result<String> {
        let value = self.0.expose_secret();
        if value.contains("-----BEGIN") {
            return Ok(value.into());
        }
        let shown = if value.len() < 300 { value } else { "a PEM file" };
        std::fs::read_to_string(value).map_err(|why| super::KafkaError::invalid(format!("can't read {shown}: {why}")))
    }

    /// A private key without its encryption. OpenSSL reads every kind that librdkafka does, and rustls only some.
    pub fn plain_key(&self, password: Option<&SecretString>) -> super::Result<String> {
        let password = password.map_or("", |password| password.expose_secret()).replace('\0', "");
        let key = openssl::pkey::PKey::private_key_from_pem_passphrase(self.read()?.as_bytes(), password.as_bytes());
        let pem = key.and_then(|key| key.private_key_to_pem_pkcs8()).ok().and_then(|pem| String::from_utf8(pem).ok());
        pem.ok_or_else(|| super::KafkaError::invalid("The client's key can't be read. Check key and key_password."))
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    pub protocol: Protocol,
    pub mechanism: Option<Mechanism>,
    pub username: Option<String>,
    pub password: Option<SecretString>,
    /// Trusted in place of the system's authorities.
    pub ca: Option<Pem>,
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
    pub key_password: Option<SecretString>,
    pub oauth: Option<OAuth>,
    pub iam: Option<Iam>,
    /// Only Java client properties can ask for this.
    #[serde(skip)]
    pub skip_host_check: bool,
}

impl Connection {
    pub fn check(&self) -> Result<(), String> {
        let problem = match (self.protocol.has_sasl(), self.mechanism) {
            (true, None) => "a SASL protocol needs a mechanism",
            (false, Some(_)) => "a mechanism needs the protocol SASL_SSL or SASL_PLAINTEXT",
            (_, Some(Mechanism::OAuthBearer)) if self.oauth.is_some() == self.iam.is_some() => {
                "OAUTHBEARER needs an oauth table, or an iam table"
            }
            (_, mechanism) if self.iam.is_some() && mechanism != Some(Mechanism::OAuthBearer) => {
                "an iam table needs the mechanism OAUTHBEARER"
            }
            (_, Some(Mechanism::Plain | Mechanism::Scram256 | Mechanism::Scram512))
                if self.username.is_none() || self.password.is_none() =>
            {
                "this mechanism needs a username and a password"
            }
            _ if self.certificate.is_some() != self.key.is_some() => "a certificate and its key go together",
            _ if !self.protocol.has_tls() && (self.ca.is_some() || self.key.is_some()) => {
                "certificates need the protocol SSL or SASL_SSL"
            }
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    pub(super) fn tokens(&self) -> Option<Tokens> {
        self.oauth.clone().map(Tokens::OAuth).or(self.iam.clone().map(Tokens::Iam))
    }

    /// librdkafka's settings. They hold secrets, and so does their `Debug`.
    pub(super) fn settings(&self, bootstrap: &str) -> super::Result<ClientConfig> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", bootstrap)
            .set("client.id", "topicdesk")
            .set("security.protocol", self.protocol.to_string())
            // Otherwise looking a topic up can create it.
            .set("allow.auto.create.topics", "false")
            .set("enable.metrics.push", "false")
            .set("socket.nagle.disable", "true")
            .set("socket.keepalive.enable", "true")
            .set("reconnect.backoff.max.ms", "2000");
        if let Some(mechanism) = self.mechanism {
            config.set("sasl.mechanism", mechanism.to_string());
        }
        if let (Some(username), Some(password)) = (&self.username, &self.password) {
            config.set("sasl.username", username).set("sasl.password", password.expose_secret());
        }
        for (key, pem) in
            [("ssl.ca.pem", &self.ca), ("ssl.certificate.pem", &self.certificate), ("ssl.key.pem", &self.key)]
        {
            if let Some(pem) = pem {
                config.set(key, pem.read()?);
            }
        }
        if let Some(password) = &self.key_password {
            config.set("ssl.key.password", password.expose_secret());
        }
        if self.skip_host_check {
            config.set("ssl.endpoint.identification.algorithm", "none");
        }
        Ok(config)
    }
}
