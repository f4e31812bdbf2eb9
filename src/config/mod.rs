//! The portal's config file: its keys, their defaults and their checks.

mod cluster;
mod connect;
mod expand;
mod oidc;
mod profiles;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
pub use cluster::{ClusterConfig, Exposure, Prices, Terms, Tier};
pub use connect::ConnectConfig;
use model::{names, scalar};
pub use oidc::{OidcConfig, TeamConfig};
use secrecy::ExposeSecret;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

const MAX_FILE: u64 = 1 << 20;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub server: ServerConfig,
    pub database: DatabaseConfig,
    pub oidc: OidcConfig,
    #[serde(default)]
    pub teams: Vec<TeamConfig>,
    pub clusters: Vec<ClusterConfig>,
    pub smtp: Option<SmtpConfig>,
    #[serde(default)]
    pub notifications: NotificationConfig,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotificationConfig {
    /// The hosts of webhooks and the domains of e-mail addresses that teams may name, as `host`, `host:port` or `*.domain`.
    pub allowed_hosts: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    #[serde(default = "default_listen")]
    pub listen: SocketAddr,
    pub public_url: Url,
    /// Whom to ask for help, as it reads after "Ask".
    #[serde(default = "default_contact")]
    pub contact: String,
    #[serde(default = "seconds::<{ 2 * 3600 }>", deserialize_with = "scalar::duration")]
    pub session_idle: Duration,
    #[serde(default = "seconds::<{ 12 * 3600 }>", deserialize_with = "scalar::duration")]
    pub session_max: Duration,
    /// How long a request waits for Kafka before it answers "pending".
    #[serde(default = "seconds::<8>", deserialize_with = "scalar::duration")]
    pub wait: Duration,
    /// When set, `/metrics` wants it as a bearer token.
    pub metrics_token: Option<SecretString>,
    pub rate_limit: Option<RateLimit>,
    /// Seals the secrets that the database holds.
    pub secret_key: Option<SecretString>,
    /// What these have sealed is opened, and sealed anew.
    #[serde(default)]
    pub old_secret_keys: Vec<SecretString>,
}

/// How many requests each caller may make to one replica.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    #[serde(deserialize_with = "scalar::lenient")]
    pub requests: std::num::NonZeroU32,
    #[serde(default = "seconds::<60>", deserialize_with = "scalar::duration")]
    pub per: Duration,
    /// The header in which a proxy gives the client's address, for callers who have not signed in.
    pub address_header: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseConfig {
    pub url: SecretString,
    #[serde(default = "default_connections", deserialize_with = "scalar::lenient")]
    pub max_connections: u32,
    /// How long one statement may take. The other time limits follow from it.
    #[serde(default = "seconds::<30>", deserialize_with = "scalar::duration")]
    pub timeout: Duration,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SmtpConfig {
    /// `smtps://user:password@host`, or `smtp://host:587?tls=required`.
    pub url: SecretString,
    pub from: String,
}

fn seconds<const N: u64>() -> Duration {
    Duration::from_secs(N)
}

fn default_listen() -> SocketAddr {
    ([127, 0, 0, 1], 8080).into()
}

fn default_contact() -> String {
    "your platform team".into()
}

fn default_connections() -> u32 {
    10
}

impl DatabaseConfig {
    pub async fn connect(&self) -> anyhow::Result<store::PgPool> {
        store::PgPool::connect(&self.url, self.max_connections, store::Limits(self.timeout)).await
    }
}

impl ServerConfig {
    /// The absolute URL of a path on this portal.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.origin().ascii_serialization())
    }

    pub fn is_https(&self) -> bool {
        self.public_url.scheme() == "https"
    }
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            ensure!(std::fs::metadata(path)?.len() <= MAX_FILE, "it is larger than 1 MiB");
            Self::parse(&std::fs::read_to_string(path)?)
        };
        read().with_context(|| format!("can't use the config file {}", path.display()))
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        // The parser's own message quotes the line, which may hold a password.
        let mut table = text.parse::<toml::Table>().map_err(|error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(1, |before| before.matches('\n').count() + 1);
            // What a word processor or a web page leaves in pasted text.
            let cause = match text.lines().nth(line - 1).unwrap_or_default() {
                own if own.contains('\u{a0}') => ". It has a no-break space: type a plain one",
                own if own.contains(['“', '”', '‘', '’']) => ". It has curly quotes: type straight ones",
                _ => "",
            };
            anyhow!("line {line}: {}{cause}", error.message().trim_end())
        })?;
        profiles::fill(&mut table)?;
        let mut value = toml::Value::Table(table);
        expand::all(&mut value, "")?;
        let config: Self = serde_path_to_error::deserialize(value).map_err(|error| {
            let path = error.path().to_string();
            let secret =
                ["password", "secret", "token"].iter().any(|word| path.ends_with(word)) || path.contains("secret_key");
            let message = error.inner().message();
            anyhow!(
                "{path}: {}",
                match secret && message.starts_with("invalid type") {
                    true if path.ends_with("keys") => "give a list, with each value in quotes",
                    true => "put the value in quotes",
                    false => message,
                }
            )
        })?;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> anyhow::Result<()> {
        let url = &self.server.public_url;
        ensure!(
            ["http", "https"].contains(&url.scheme()) && url.path() == "/",
            "server.public_url: give a scheme and a host with no path, such as https://kafka.example.com"
        );
        ensure!(self.server.wait <= Duration::from_secs(30), "server.wait: at most 30 seconds");
        if let Some(name) = self.server.rate_limit.as_ref().and_then(|limit| limit.address_header.as_ref()) {
            let valid = reqwest::header::HeaderName::try_from(name).is_ok();
            ensure!(valid, "server.rate_limit.address_header: give a header's name, such as X-Forwarded-For");
        }
        ensure!(self.database.max_connections >= 2, "database.max_connections: at least 2");
        let allowed = Duration::from_secs(3)..=Duration::from_secs(3600);
        ensure!(allowed.contains(&self.database.timeout), "database.timeout: from 3 seconds to 1 hour");
        ensure!(
            self.server.secret_key.as_ref().is_none_or(|key| key.expose_secret().trim().len() >= 16),
            "server.secret_key: at least 16 characters. `openssl rand -base64 32` makes one"
        );
        self.oidc.check().context("oidc")?;
        check_names("teams", self.teams.iter().map(|team| &team.name))?;
        check_names("clusters", self.clusters.iter().map(|cluster| &cluster.name))?;
        ensure!(!self.clusters.is_empty(), "clusters: add at least one [[clusters]] table");
        check_counters(&self.clusters)?;
        ensure!(
            self.server.secret_key.is_some() || self.clusters.iter().all(|cluster| cluster.connect.is_empty()),
            "server.secret_key: connectors' secrets are sealed with it, so a cluster with Connect needs one"
        );
        self.clusters
            .iter()
            .try_for_each(|cluster| cluster.check().with_context(|| format!("cluster {}", cluster.name)))
    }
}

/// Two clusters that read one counter would each be billed for the other's topics of the same name.
fn check_counters(clusters: &[ClusterConfig]) -> anyhow::Result<()> {
    let mut readers = BTreeMap::new();
    for cluster in clusters {
        let Some(source) = &cluster.prometheus else { continue };
        for (key, selector) in [("bytes_in", &source.bytes_in), ("bytes_out", &source.bytes_out)] {
            let place =
                (source.url.as_str().trim_end_matches('/'), source.token.as_ref().map(|token| token.expose_secret()));
            if let Some(other) = readers.insert((place, key, selector), &cluster.name) {
                bail!(
                    "cluster {}: prometheus.{key}: {other} reads the same counter. Add the label that tells them apart, \
                     as in {selector}{{cluster=\"…\"}}",
                    cluster.name
                );
            }
        }
    }
    Ok(())
}

fn check_names<'a, N: AsRef<str> + 'a>(key: &str, all: impl IntoIterator<Item = &'a N>) -> anyhow::Result<()> {
    let mut seen = BTreeSet::new();
    for name in all.into_iter().map(N::as_ref) {
        if let Err(why) = names::check_label(name) {
            bail!("{key}: {name:?}: {why}");
        }
        ensure!(seen.insert(name), "{key}: {name} appears twice");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = r#"
[server]
public_url = "https://desk.example.com"
[database]
url = "postgres://db/desk"
max_connections = 5
[oidc]
issuer = "https://id.example.com/"
client_id = "desk"
client_secret = "hunter2"
[[clusters]]
name = "one"
tier = "test"
environments = ["dev"]
bootstrap_servers = "kafka:9092"
"#;

    fn error(from: &str, to: &str) -> String {
        format!("{:#}", Config::parse(&GOOD.replace(from, to)).unwrap_err())
    }

    #[test]
    fn an_ordinary_file_reads_like_a_clean_one() {
        let messy = format!("\u{feff}{}", GOOD.replace("= 5", "= \"5\"").replace('\n', "\r\n"));
        let config = Config::parse(&messy).unwrap();
        assert_eq!(config.database.max_connections, 5);
        assert_eq!(config.oidc.issuer, "https://id.example.com/");
        assert!(!format!("{config:?}").contains("hunter2"));
    }

    #[test]
    fn a_cluster_takes_its_profiles_in_order_and_has_the_last_word() {
        let profiles = "[profiles.all]\nlimits = { topics = 5, partitions = 50 }\npolicy.ask_admin = true
            [profiles.large]\nlimits = { topics = 9, partitions = 90 }";
        let with =
            |own: &str| Config::parse(&format!("{GOOD}{own}\n{profiles}")).map(|config| config.clusters[0].rules());
        let rules = with("profiles = ['all', 'large']\nlimits.topics = 7").unwrap();
        assert_eq!((rules.limits.topics, rules.limits.partitions, rules.policy.ask_admin), (Some(7), Some(90), true));
        assert_eq!(with("").unwrap().limits.topics, None);
        assert!(with("profiles = 'al'").unwrap_err().to_string().contains("no profile \"al\""));
        assert!(with("[profiles.x]\ntier = 'test'").unwrap_err().to_string().starts_with("profiles.x.tier"));
    }

    #[test]
    fn two_clusters_are_not_billed_from_one_counter() {
        let one = format!("{GOOD}prometheus.url = \"http://metrics\"\n");
        let two = format!("{one}{}", &one[one.find("[[clusters]]").unwrap()..].replace("one", "two"));
        assert!(format!("{:#}", Config::parse(&two).unwrap_err()).contains("two: prometheus.bytes_in: one reads"));
        let own = "prometheus.bytes_in = 'in{c=\"2\"}'\nprometheus.bytes_out = 'out{c=\"2\"}'";
        Config::parse(&format!("{two}{own}")).unwrap();
    }

    #[test]
    fn errors_name_the_key_or_the_line_and_no_secret() {
        assert!(error("tier = \"test\"", "tier = \"live\"").starts_with("clusters[0].tier: unknown variant"));
        assert!(
            error("hunter2", "${TOPICDESK_UNSET}")
                .contains("oidc.client_secret: the variable TOPICDESK_UNSET is not set")
        );
        assert!(error("[\"dev\"]", "[\"dev\", \"dev\"]").contains("dev appears twice"));
        assert!(error("tier", "scan_interval = 30\ntier").contains("scan_interval: write a time with its unit"));
        assert!(error("[database]", "rate_limit.requests = 0\n[database]").starts_with("server.rate_limit.requests"));
        assert!(error("tier =", "tier\u{a0}=").contains("no-break space"));
        assert!(error("\"test\"", "“test”").contains("curly quotes"));
        let syntax = error("\"hunter2\"", "\"hunter2");
        assert!(syntax.starts_with("line 10:") && !syntax.contains("hunter2"), "{syntax}");
        assert!(!error("\"hunter2\"", "8675309").contains("8675309"));
    }
}
