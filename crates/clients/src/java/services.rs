//! The cluster, the schema registry and the vendor's API that client properties name.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use model::brokers::Brokers;

use super::{Properties, Settings, stores};
use crate::kafka::{AccessConfig, Kafka, Pem};
use crate::registry::{Registry, RegistryConfig};
use crate::rest::Retries;

const URL: &str = "schema.registry.url";
const ACCESS_CLASS: &str = "topology.builder.access.control.class";

/// JulieOps' keys, and ours under `access.`.
const CLOUD_KEYS: [(&str, &str); 6] = [
    ("ccloud.cloud.api.key", "api_key"),
    ("ccloud.cloud.api.secret", "api_secret"),
    ("ccloud.cluster.api.key", "cluster_api_key"),
    ("ccloud.cluster.api.secret", "cluster_api_secret"),
    ("ccloud.cluster.url", "rest_url"),
    ("topology.builder.ccloud.kafka.cluster.id", "cluster_id"),
];
const MDS_KEYS: [(&str, &str); 4] = [
    ("topology.builder.mds.server", "url"),
    ("topology.builder.mds.user", "username"),
    ("topology.builder.mds.password", "password"),
    ("topology.builder.mds.kafka.cluster.id", "cluster_id"),
];

impl Settings<'_> {
    /// Those under a prefix, without it.
    pub(super) fn under(&self, prefix: &str) -> Properties {
        Properties(
            self.0
                .0
                .iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.into(), value.clone())))
                .collect(),
        )
    }

    /// The certificates that the trust store holds, for services beside the brokers.
    pub fn authorities(&self) -> anyhow::Result<Option<String>> {
        stores::authorities(self)
    }

    /// How to treat a busy service, if JulieOps' keys say.
    pub fn retries(&self) -> anyhow::Result<Option<Retries>> {
        let number = |key| self.get(key).map(str::parse::<u32>).transpose().map_err(|_| anyhow!("{key} is a number"));
        let times = number("julie.http.retry.times")?;
        let pause = number("julie.http.retry.backoff.time.ms")?.or(number("julie.http.backoff.time.ms")?);
        Ok(times.or(pause).map(|_| Retries(times.unwrap_or(5), Duration::from_millis(pause.unwrap_or(200).into()))))
    }

    /// The keys of `[clusters.access]`.
    pub(super) fn access_keys(&self) -> anyhow::Result<Option<BTreeMap<String, String>>> {
        let (provider, known): (_, &[_]) = match self.get(ACCESS_CLASS).and_then(|class| class.rsplit('.').next()) {
            None | Some("SimpleAclsProvider") => (None, &[]),
            Some("CCloudAclsProvider" | "HybridCCloudAclsProvider") => (Some("confluent_cloud"), &CLOUD_KEYS),
            Some("RBACProvider") => (Some("mds"), &MDS_KEYS),
            Some(other) => anyhow::bail!("{ACCESS_CLASS}: {other} is not supported"),
        };
        let mut values: BTreeMap<String, String> =
            provider.iter().map(|p| ("provider".into(), p.to_string())).collect();
        if provider == Some("mds") {
            values.insert("url".into(), "http://localhost:8090".into());
        }
        values.extend(known.iter().filter_map(|(theirs, ours)| Some((ours.to_string(), self.get(theirs)?.into()))));
        // A variable such as KAFKA_ACCESS_API_KEY arrives with dots for its underscores.
        values.extend(
            self.under("access.").0.into_iter().map(|(key, value)| (key.replace('.', "_"), value.trim().into())),
        );
        if !values.contains_key("provider") {
            return Ok(None);
        }
        if let Some(ca) = self.authorities()? {
            values.entry("ca".into()).or_insert(ca);
        }
        Ok(Some(values))
    }

    fn access(&self) -> anyhow::Result<Option<AccessConfig>> {
        let Some(values) = self.access_keys()? else { return Ok(None) };
        let mut config: AccessConfig = serde_json::from_value(serde_json::json!(values)).context("access")?;
        config.retries = self.retries()?;
        config.registry_rights.get_or_insert(self.get(URL).is_some());
        Ok(Some(config))
    }

    pub fn kafka(&self, brokers: &Brokers) -> anyhow::Result<Kafka> {
        Kafka::with_access(brokers, self.connection()?, self.access()?.as_ref()).map_err(|why| anyhow!("access: {why}"))
    }

    pub(super) fn registry_keys(&self) -> anyhow::Result<Option<RegistryConfig>> {
        let Some(urls) = self.get(URL).filter(|url| !url.starts_with("mock://")) else { return Ok(None) };
        let own = self.under("schema.registry.");
        let setting = |key| own.get(key).or(self.get(key));
        let basic = match setting("basic.auth.credentials.source") {
            Some("SASL_INHERIT") => self.connection().map(|login| login.username.zip(login.password))?,
            _ => setting("basic.auth.user.info")
                .map(|info| info.split_once(':').context("basic.auth.user.info is USER:PASSWORD"))
                .transpose()?
                .map(|(user, password)| (user.into(), password.into())),
        };
        let pem = |text: String| Pem(text.into());
        let identity = if urls.contains("https://") {
            stores::identity(&own)?.map_or_else(|| stores::identity(self), |own| Ok(Some(own)))?
        } else {
            None
        };
        let ((username, password), (certificate, key)) =
            (basic.unzip(), identity.map(|(chain, key)| (pem(chain), pem(key))).unzip());
        Ok(Some(RegistryConfig {
            url: urls.parse().context(URL)?,
            context: own.get("context").map(String::from),
            token: setting("bearer.auth.token").map(Into::into),
            ca: Settings(&own).authorities()?.or(self.authorities()?).map(pem),
            key_password: None,
            username,
            password,
            certificate,
            key,
        }))
    }

    pub fn registry(&self) -> anyhow::Result<Option<Registry>> {
        let Some(config) = self.registry_keys()? else { return Ok(None) };
        let mut registry = config.open().context(URL)?;
        registry.rest.retries = self.retries()?.unwrap_or(registry.rest.retries);
        Ok(Some(registry))
    }
}
