//! All that another client, or another process, needs to connect as the portal does.

use rdkafka::ClientConfig;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::oauth::Tokens;
use super::{Kafka, Result};

/// It holds secrets, and so has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reach {
    settings: Vec<(String, String)>,
    oauth: Option<Value>,
}

impl Reach {
    pub(super) fn settings(&self, more: &[(&str, &str)]) -> ClientConfig {
        let more = more.iter().map(|(key, value)| (key.to_string(), value.to_string()));
        self.settings.iter().cloned().chain(more).collect()
    }

    pub(super) fn oauth(&self) -> Option<Tokens> {
        serde_json::from_value(self.oauth.clone()?).ok()
    }
}

impl Kafka {
    pub fn reach(&self) -> Result<Reach> {
        let (connection, bootstrap) = (self.connection(), &self.shared.bootstrap);
        let oauth = connection.tokens().as_ref().map(Tokens::exposed);
        let settings = connection.settings(bootstrap)?;
        // The map's own values have the secrets blanked.
        let pair = |key: &str| Some((key.to_string(), settings.get(key)?.to_string()));
        Ok(Reach { settings: settings.config_map().into_keys().filter_map(pair).collect(), oauth })
    }
}
