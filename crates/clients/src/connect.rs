//! The connectors of a Kafka Connect cluster. Their configs hold secrets, and are never printed.

use model::declaration::ConnectorConfig;

use super::rest::{Rest, Result, found};

#[derive(Clone)]
pub struct Connect(Rest);

impl Connect {
    pub fn new(mut rest: Rest) -> Self {
        rest.conflicts_pass = true;
        Self(rest)
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        self.0.get(&["connectors"]).await
    }

    pub async fn config(&self, name: &str) -> Result<Option<ConnectorConfig>> {
        found(self.0.get(&["connectors", name, "config"]).await)
    }

    /// Creates the connector, or replaces its config.
    pub async fn put(&self, name: &str, config: &ConnectorConfig) -> Result<()> {
        self.0.put(&["connectors", name, "config"], &serde_json::json!(config)).await.map_err(|mut error| {
            // Connect quotes the values that it refuses.
            let is_secret = |key: &str| ["password", "secret", "key", "token", "jaas"].iter().any(|w| key.contains(w));
            for (_, value) in config.iter().filter(|(key, value)| is_secret(&key.to_lowercase()) && value.len() > 3) {
                error.message = error.message.replace(value, "[hidden]");
            }
            error
        })
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.0.delete(&["connectors", name], None).await
    }
}
