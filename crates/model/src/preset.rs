//! The presets that fill the form for a topic.

use serde::Deserialize;

use super::configs::Configs;
use super::scalar;

/// Named settings for a kind of topic.
#[derive(Debug, Clone, Default, Deserialize, serde::Serialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    pub description: String,
    #[serde(deserialize_with = "scalar::optional")]
    pub partitions: Option<i32>,
    #[serde(deserialize_with = "scalar::optional")]
    pub replication_factor: Option<i32>,
    #[serde(deserialize_with = "scalar::configs")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub configs: Configs,
}
