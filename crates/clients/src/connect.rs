//! A Kafka Connect cluster's API. Its configs hold secrets, and are never printed.

use std::collections::BTreeMap;
use std::time::Duration;

use model::connector::{ConnectorStatus, Direction, Plugin, RunState, Setting, secrets};
use model::declaration::ConnectorConfig;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::rest::{Rest, Result, Retries, found};

/// In milliseconds.
const REBALANCE_PAUSES: [u64; 7] = [50, 100, 200, 400, 800, 1600, 3200];

#[derive(Clone)]
pub struct Connect(Rest);

/// A connector with its secrets in the clear, also in its traces.
pub struct Live {
    pub direction: Direction,
    pub config: ConnectorConfig,
    pub status: ConnectorStatus,
}

#[derive(Deserialize)]
struct Info {
    config: BTreeMap<String, Option<String>>,
    #[serde(default, rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Expanded {
    info: Info,
    status: Option<ConnectorStatus>,
}

fn without_nulls(config: BTreeMap<String, Option<String>>) -> ConnectorConfig {
    config.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn in_lower_case(mut status: ConnectorStatus) -> ConnectorStatus {
    status.tasks.iter_mut().chain([&mut status.connector]).for_each(|one| one.state.make_ascii_lowercase());
    status
}

/// Connect quotes the values that it refuses.
fn scrubbed<T>(config: &ConnectorConfig, result: Result<T>) -> Result<T> {
    result.map_err(|mut error| {
        let hidden = config.iter().filter(|(key, value)| secrets::is_secret(key, value, false));
        error.message = secrets::scrub(&error.message, hidden.map(|(_, value)| value.as_str()));
        error
    })
}

impl Connect {
    pub fn new(mut rest: Rest) -> Self {
        rest.conflicts_pass = true;
        Self(rest)
    }

    /// The same cluster, with each call given this long, and each write tried once.
    pub fn within(&self, limit: Duration) -> Self {
        let mut rest = self.0.clone();
        (rest.timeout, rest.retries) = (Some(limit), Retries(0, Duration::ZERO));
        Self(rest)
    }

    /// While a rebalance is due, a read gets 409 or 500. That is no outage, so it is waited out.
    async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        let mut pauses = REBALANCE_PAUSES.into_iter();
        loop {
            let answer = self.0.send(Method::GET, self.0.url(path, query), None).await;
            let is_rebalancing =
                answer.as_ref().is_err_and(|error| error.status.is_some() && error.message.contains("rebalance"));
            match pauses.next().filter(|_| is_rebalancing) {
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => return self.0.read(answer?),
            }
        }
    }

    pub async fn version(&self) -> Result<String> {
        Ok(self.get::<Value>(&[], &[]).await?["version"].as_str().unwrap_or_default().into())
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        self.get(&["connectors"], &[]).await
    }

    /// By name.
    pub async fn all(&self) -> Result<BTreeMap<String, Live>> {
        let mut all: BTreeMap<String, Expanded> =
            self.get(&["connectors"], &[("expand", "info"), ("expand", "status")]).await?;
        // That list leaves out one that has no status yet.
        for name in self.names().await? {
            if !all.contains_key(&name)
                && let Some(info) = found(self.get(&["connectors", &name], &[]).await)?
            {
                all.insert(name, Expanded { info, status: None });
            }
        }
        let live = |Expanded { info, status }| {
            let config = without_nulls(info.config);
            let reads = config.contains_key("topics") || config.contains_key("topics.regex");
            let direction = info.kind.parse().unwrap_or(if reads { Direction::Sink } else { Direction::Source });
            Live { direction, config, status: in_lower_case(status.unwrap_or_default()) }
        };
        Ok(all.into_iter().map(|(name, one)| (name, live(one))).collect())
    }

    pub async fn config(&self, name: &str) -> Result<Option<ConnectorConfig>> {
        Ok(found(self.get(&["connectors", name, "config"], &[]).await)?.map(without_nulls))
    }

    /// `None` also just after it was made.
    pub async fn status(&self, name: &str) -> Result<Option<ConnectorStatus>> {
        Ok(found(self.get(&["connectors", name, "status"], &[]).await)?.map(in_lower_case))
    }

    /// Those of the classes that the workers have. An alias counts too.
    pub async fn plugins(&self, classes: &[&str]) -> Result<BTreeMap<String, Plugin>> {
        let listed: Value = self.get(&["connector-plugins"], &[("connectorsOnly", "false")]).await?;
        let mut all = BTreeMap::new();
        for class in classes {
            let is_it = |one: &&Value| {
                let name = one["class"].as_str().unwrap_or_default();
                let short = name.rsplit('.').next().unwrap_or(name);
                [name, short, short.trim_end_matches("Connector")].contains(class)
            };
            let Some(plugin) = listed.as_array().into_iter().flatten().find(is_it) else { continue };
            let settings: Vec<Setting> =
                self.get(&["connector-plugins", plugin["class"].as_str().unwrap_or(class), "config"], &[]).await?;
            all.insert(
                class.to_string(),
                Plugin { direction: plugin["type"].as_str().and_then(|kind| kind.parse().ok()), settings },
            );
        }
        Ok(all)
    }

    /// What is wrong with a config, by key. Connect may reach the config's hosts for that, and quote its values.
    pub async fn validate(&self, class: &str, config: &ConnectorConfig) -> Result<Vec<(String, String)>> {
        let url = self.0.url(&["connector-plugins", class, "config", "validate"], &[]);
        let answer = scrubbed(config, self.0.send(Method::PUT, url, Some(&json!(config))).await)?;
        let values = answer["configs"].as_array().into_iter().flatten().map(|one| &one["value"]);
        let errors = values.flat_map(|one| {
            one["errors"].as_array().into_iter().flatten().filter_map(|why| one["name"].as_str().zip(why.as_str()))
        });
        Ok(errors.map(|(key, why)| (key.into(), why.into())).collect())
    }

    /// It takes Kafka 3.7.
    pub async fn create_stopped(&self, name: &str, config: &ConnectorConfig) -> Result<()> {
        let body = json!({"name": name, "config": config, "initial_state": "STOPPED"});
        scrubbed(config, self.0.post::<Value>(&["connectors"], &body).await.map(drop))
    }

    /// Creates the connector, or replaces its config.
    pub async fn put(&self, name: &str, config: &ConnectorConfig) -> Result<()> {
        scrubbed(config, self.0.put(&["connectors", name, "config"], &json!(config)).await)
    }

    /// Connect gets there after it has answered.
    pub async fn set_state(&self, name: &str, state: RunState) -> Result<()> {
        let verb = match state {
            RunState::Running => "resume",
            RunState::Paused => "pause",
            RunState::Stopped => "stop",
        };
        self.0.send(Method::PUT, self.0.url(&["connectors", name, verb], &[]), None).await.map(drop)
    }

    /// With its tasks.
    pub async fn restart(&self, name: &str, only_failed: bool) -> Result<()> {
        let url = self.0.url(
            &["connectors", name, "restart"],
            &[("includeTasks", "true"), ("onlyFailed", &only_failed.to_string())],
        );
        self.0.send(Method::POST, url, None).await.map(drop)
    }

    /// Each has a `partition` and an `offset`, whose fields are the plugin's own.
    pub async fn offsets(&self, name: &str) -> Result<Vec<Value>> {
        let mut answer: Value = self.get(&["connectors", name, "offsets"], &[]).await?;
        self.0.read(answer["offsets"].take())
    }

    /// Only a stopped connector's.
    pub async fn reset_offsets(&self, name: &str) -> Result<()> {
        self.0.send(Method::DELETE, self.0.url(&["connectors", name, "offsets"], &[]), None).await.map(drop)
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.0.delete(&["connectors", name], None).await
    }
}
