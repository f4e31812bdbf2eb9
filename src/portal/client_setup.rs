//! What a Kafka user's clients must be told about its cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use clients::kafka::Access;
use clients::kafka::{Mechanism, Pem};
use clients::registry::RegistryConfig;
use model::client_settings::ClientSettings;
use model::names::user_name;
use model::record::{KafkaUser, Password};
use openssl::x509::X509;

use super::Cluster;

const PATIENCE: Duration = Duration::from_secs(4);

pub struct Setup {
    bootstrap_servers: String,
    protocol: String,
    is_api_key: bool,
    pub is_iam: bool,
    /// `None` if it signs in with no password.
    user: Option<String>,
    has_ca: bool,
    registry: Option<String>,
    registry_login: bool,
    registry_has_ca: bool,
    /// PEM text: the authorities of the brokers and the registry, where those are not public ones.
    pub ca: Option<String>,
    /// Why the address or the authority may be missing.
    pub doubt: Option<String>,
}

/// Only the certificates, since the same file may hold a key.
fn certificates(pem: &str) -> String {
    let all = X509::stack_from_pem(pem.as_bytes()).unwrap_or_default();
    all.iter().filter_map(|one| String::from_utf8(one.to_pem().ok()?).ok()).collect()
}

impl Cluster {
    pub async fn setup_for(&self, user: &KafkaUser) -> Setup {
        let has_password = user.credentials.iter().any(|credential| credential.password != Password::Elsewhere);
        let (own, is_iam) = (self.connection.protocol, self.kafka.platform().is_iam(&user.principal));
        let welcome = self.kafka.within(PATIENCE).welcome().await;
        let (doubt, welcome) = (welcome.as_ref().err().map(ToString::to_string), welcome.unwrap_or_default());
        let sasl_address = welcome.sasl_address.as_deref().filter(|_| has_password && !own.has_sasl());
        let protocol = self.client_protocol.unwrap_or(if has_password || is_iam { own.with_sasl() } else { own });
        let read = |pem: &Option<Pem>| Some(certificates(&pem.as_ref()?.read().ok()?)).filter(|text| !text.is_empty());
        let of_brokers =
            read(&self.client_ca).or(welcome.ca).or(read(&self.connection.ca).filter(|_| protocol.has_tls()));
        let registry = self.client_registry_url.as_ref().map(|url| url.as_str().trim_end_matches('/').to_string());
        let registry = registry.or(self.schema_registry.as_ref().map(RegistryConfig::address));
        let is_secure = registry.as_ref().is_some_and(|url| url.starts_with("https:"));
        let of_registry = self.schema_registry.as_ref().and_then(|config| read(&config.ca)).filter(|_| is_secure);
        let all = BTreeSet::from_iter(of_brokers.iter().chain(&of_registry).map(String::as_str));
        Setup {
            bootstrap_servers: self
                .client_bootstrap_servers
                .as_deref()
                .or(sasl_address)
                .unwrap_or(&self.bootstrap_servers)
                .into(),
            protocol: protocol.to_string(),
            is_api_key: self.kafka.mechanism() == Mechanism::Plain,
            user: has_password.then(|| user_name(&user.principal).into()),
            has_ca: of_brokers.is_some(),
            registry_login: matches!(self.kafka.provider(), Access::Aiven(_)),
            registry_has_ca: of_registry.is_some(),
            ca: (!all.is_empty()).then(|| String::from_iter(all)),
            registry,
            is_iam,
            doubt,
        }
    }
}

impl Setup {
    /// With nothing of what the client does.
    pub fn settings(&self) -> ClientSettings<'_> {
        ClientSettings {
            bootstrap_servers: &self.bootstrap_servers,
            protocol: self.protocol.clone(),
            user: self.user.as_deref(),
            is_api_key: self.is_api_key,
            is_iam: self.is_iam,
            has_ca: self.has_ca,
            registry: self.registry.as_deref(),
            registry_login: self.registry_login,
            registry_has_ca: self.registry_has_ca,
            topic: "TOPIC",
            secret: None,
            role: None,
            application_id: None,
            group: None,
            transactional_id: None,
        }
    }
}
