//! Configs that admins offer as a start.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::CLASS;
use crate::declaration::ConnectorConfig;

pub const POSTGRES: &str = "io.debezium.connector.postgresql.PostgresConnector";

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectorTemplate {
    pub title: String,
    pub description: String,
    /// The keys that the form shows first.
    pub ask: Vec<String>,
    /// Its values may hold `{name}`, `{id}`, `{team}` and `{namespace}`.
    #[serde(deserialize_with = "crate::scalar::configs")]
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub config: ConnectorConfig,
}

impl ConnectorTemplate {
    pub fn postgres() -> Self {
        let config = [
            (CLASS, POSTGRES),
            ("database.port", "5432"),
            ("topic.prefix", "{namespace}{name}"),
            ("plugin.name", "pgoutput"),
            ("slot.name", "{id}"),
            ("publication.name", "{id}"),
            ("publication.autocreate.mode", "filtered"),
            // Without heartbeats, a quiet table has Postgres keep its log for ever.
            ("heartbeat.interval.ms", "60000"),
            ("topic.heartbeat.name", "{namespace}{name}.heartbeat"),
            ("message.prefix.exclude.list", ".*"),
            ("key.converter", "org.apache.kafka.connect.json.JsonConverter"),
            ("key.converter.schemas.enable", "false"),
            ("value.converter", "org.apache.kafka.connect.json.JsonConverter"),
            ("value.converter.schemas.enable", "false"),
        ];
        let ask = "database.hostname database.port database.dbname database.user database.password table.include.list";
        Self {
            title: "Stream Postgres tables".into(),
            description: "Debezium writes each table's rows and changes to a topic of its own. Name the tables as in public.orders. \
                The database needs wal_level=logical, and a user that may replicate."
                .into(),
            ask: ask.split(' ').map(String::from).collect(),
            config: config.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        }
    }
}

/// `{id}` is the name as SQL takes it. `{namespace}` is the team's, unless the name starts with that already.
pub fn fill(value: &str, name: &str, team: &str, namespaces: &[String]) -> String {
    let id = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let namespace =
        namespaces.first().filter(|_| !namespaces.iter().any(|own| name.starts_with(own))).map_or("", String::as_str);
    value.replace("{namespace}", namespace).replace("{name}", name).replace("{id}", &id).replace("{team}", team)
}
