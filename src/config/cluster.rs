//! One `[[clusters]]` table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clients::kafka::{AccessConfig, Connection, Kafka, Protocol, Provider};
use clients::prometheus::Prometheus;
use clients::registry::{Registry, RegistryConfig};
use engine::{Approvals, Rules};
use model::brokers::Brokers;
use model::limits::{Limits, TypedLimits};
use model::names::SuffixPattern;
use model::policy::Policy;
use model::preset::Preset;
use model::reading::MessageSwitches;
use model::typed::ClusterName;
use model::{configs, scalar, word_enum};
use serde::{Deserialize, Deserializer, de};

use super::{ConnectConfig, check_names, seconds};

word_enum! {
    Tier { Test, Production }
}
word_enum! {
    Exposure { Internal, External }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct ClusterConfig {
    pub name: ClusterName,
    #[serde(default = "main_group")]
    pub group: String,
    pub tier: Tier,
    #[serde(default = "internal")]
    pub exposure: Exposure,
    pub environments: Vec<String>,
    #[serde(default)]
    pub suffix: SuffixPattern,
    pub bootstrap_servers: Brokers,
    #[serde(default)]
    pub connection: Connection,
    /// The vendor's service that keeps users or rights, if the brokers don't.
    pub access: Option<AccessConfig>,
    pub schema_registry: Option<RegistryConfig>,
    #[serde(default)]
    pub connect: Vec<ConnectConfig>,
    /// Where teams' clients connect, if not where the portal does.
    pub client_bootstrap_servers: Option<Brokers>,
    pub client_protocol: Option<Protocol>,
    /// Where teams' clients reach the registry, if not where the portal does.
    pub client_registry_url: Option<url::Url>,
    /// The authority that teams' clients trust, if not the one that the portal does.
    pub client_ca: Option<clients::kafka::Pem>,
    /// The portal's own principal, where it is not the connection's user name.
    pub principal: Option<String>,
    #[serde(default)]
    pub reserved_principals: Vec<String>,
    #[serde(default = "seconds::<30>", deserialize_with = "scalar::duration")]
    pub scan_interval: Duration,
    #[serde(default = "seconds::<{ 7 * 86_400 }>", deserialize_with = "scalar::duration")]
    pub quarantine: Duration,
    #[serde(default, deserialize_with = "scalar::lenient")]
    pub auto_repair: bool,
    #[serde(default)]
    pub messages: MessageSwitches,
    /// How long a running group may stay at one offset, with messages to read, before it counts as stuck.
    #[serde(default = "seconds::<120>", deserialize_with = "scalar::duration")]
    pub stuck_after: Duration,
    /// Bytes per second and broker while replicas are copied.
    #[serde(default = "default_throttle", deserialize_with = "scalar::rate")]
    pub replication_throttle: Option<i64>,
    #[serde(default)]
    pub approvals: Approvals,
    #[serde(default)]
    policy: Policy,
    #[serde(default)]
    presets: BTreeMap<String, Preset>,
    /// For each team that an admin has given no limits of its own.
    #[serde(default, deserialize_with = "limits")]
    limits: Limits,
    prices: Option<Prices>,
    pub prometheus: Option<Prometheus>,
}

/// The part of a cluster's config that changes with no restart.
#[derive(Clone)]
pub struct Terms {
    pub rules: Arc<Rules>,
    pub presets: Arc<BTreeMap<String, Preset>>,
    pub prices: Option<Prices>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    pub currency: String,
    #[serde(deserialize_with = "scalar::lenient")]
    pub storage_gib_month: f64,
    #[serde(deserialize_with = "scalar::lenient")]
    pub partition_month: f64,
    #[serde(deserialize_with = "scalar::lenient")]
    pub in_gib: f64,
    #[serde(deserialize_with = "scalar::lenient")]
    pub out_gib: f64,
}

/// An address such as `SASL_SSL://broker:9093` sets the protocol.
impl<'de> Deserialize<'de> for ClusterConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut cluster = Self::deserialize(deserializer)?;
        let settle = |key, set, brokers| {
            Protocol::settle(set, brokers).map_err(|why| <D::Error as de::Error>::custom(format!("{key}: {why}")))
        };
        let set = Some(cluster.connection.protocol).filter(|protocol| *protocol != Protocol::default());
        cluster.connection.protocol = settle("bootstrap_servers", set, &cluster.bootstrap_servers)?.unwrap_or_default();
        if let Some(brokers) = &cluster.client_bootstrap_servers {
            cluster.client_protocol = settle("client_bootstrap_servers", cluster.client_protocol, brokers)?;
        }
        Ok(cluster)
    }
}

fn limits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limits, D::Error> {
    TypedLimits::deserialize(deserializer).map(|typed| typed.0)
}

fn main_group() -> String {
    "main".into()
}

fn internal() -> Exposure {
    Exposure::Internal
}

fn default_throttle() -> Option<i64> {
    Some(model::replicas::DEFAULT_THROTTLE)
}

impl ClusterConfig {
    /// It connects on first use.
    pub fn kafka(&self) -> anyhow::Result<Kafka> {
        let mut access = self.access.clone();
        if let Some(access) = &mut access {
            access.registry_rights.get_or_insert(self.schema_registry.is_some());
        }
        Kafka::with_access(&self.bootstrap_servers, self.connection.clone(), access.as_ref())
            .map_err(|why| anyhow!("access: {why}"))
    }

    pub fn open_registry(&self) -> anyhow::Result<Option<Registry>> {
        self.schema_registry.as_ref().map(RegistryConfig::open).transpose().context("schema_registry")
    }

    pub fn is_production(&self) -> bool {
        self.tier == Tier::Production
    }

    pub fn is_external(&self) -> bool {
        self.exposure == Exposure::External
    }

    /// The cluster's page.
    pub fn path(&self) -> String {
        format!("/clusters/{}/{}", self.group, self.name)
    }

    pub fn topic_path(&self, topic: &str) -> String {
        format!("{}/{topic}", self.path())
    }

    pub fn rules(&self) -> Rules {
        let protocol = self.client_protocol.unwrap_or(self.connection.protocol).with_sasl();
        Rules {
            cluster: self.name.clone(),
            path: self.path(),
            environments: self.environments.clone(),
            is_production: self.is_production(),
            is_external: self.is_external(),
            suffix: self.suffix.clone(),
            has_registry: self.schema_registry.is_some(),
            connect: self.connect.iter().map(|one| one.rules(protocol.to_string())).collect(),
            quarantine: self.quarantine,
            messages: self.messages,
            approvals: self.approvals.clone(),
            policy: self.policy.clone(),
            limits: self.limits,
            own: self.principal.clone().or(self.connection.username.clone()),
            reserved: self.reserved_principals.clone(),
        }
    }

    /// This cluster's rules, with the policy, limits, presets and prices that `latest` has for it.
    pub fn terms(&self, latest: &Self) -> Terms {
        let rules = Rules { policy: latest.policy.clone(), limits: latest.limits, ..self.rules() };
        Terms { rules: rules.into(), presets: latest.presets.clone().into(), prices: latest.prices.clone() }
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        check_names("group", [&self.group])?;
        check_names("environments", &self.environments)?;
        ensure!(!self.environments.is_empty(), "environments: name at least one");
        ensure!(
            !self.suffix.is_empty() || self.environments.len() == 1,
            "suffix: several environments on one cluster need a suffix to tell them apart"
        );
        self.connection.check().map_err(|why| anyhow!(why)).context("connection")?;
        self.kafka()?;
        self.open_registry()?;
        check_names("connect", self.connect.iter().map(|one| &one.name))?;
        self.connect.iter().try_for_each(|one| one.check().with_context(|| format!("connect {}", one.name)))?;
        ensure!(
            self.connect.is_empty()
                || self.access.as_ref().is_none_or(|access| access.provider != Provider::ConfluentCloud),
            "connect: each connector needs a SCRAM user of its own, which Confluent Cloud doesn't have"
        );
        ensure!(
            self.principal.is_some()
                || self.access.as_ref().is_none_or(|access| access.provider != Provider::ConfluentCloud),
            "principal: on Confluent Cloud, name the service account that owns the connection's key"
        );
        self.policy.check().map_err(|why| anyhow!(why)).context("policy")?;
        for (key, range) in self.policy.ranges() {
            let mut bounds = range.min.iter().chain(&range.max).chain(&range.one_of).filter(|bound| bound.0 != "0");
            bounds
                .try_for_each(|bound| configs::require_unit(key, &bound.0))
                .map_err(|why| anyhow!("policy: {key}: {why}"))?;
        }
        for teams in [&self.approvals.create, &self.approvals.edit, &self.approvals.grant] {
            check_names("approvals", teams)?;
        }
        check_names("presets", self.presets.keys())?;
        for (name, preset) in &self.presets {
            for (key, value) in &preset.configs {
                configs::require_unit(key, value)
                    .and(configs::normalise(key, value))
                    .map_err(|why| anyhow!("presets.{name}.configs.{key}: {why}"))?;
            }
        }
        if let Some(prices) = &self.prices {
            let all = [prices.storage_gib_month, prices.partition_month, prices.in_gib, prices.out_gib];
            ensure!(all.iter().all(|price| price.is_finite() && *price >= 0.0), "prices: each is 0 or more");
            ensure!(!prices.currency.is_empty(), "prices.currency is missing");
        }
        Ok(())
    }
}
