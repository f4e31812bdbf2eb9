//! How much a team may have on a cluster.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::quota::{Quota, QuotaAsTyped, limited};
use super::scalar;
use super::units::{LEAST_KEPT, Quantity, rough_size};

/// What one team may have on one cluster. An absent limit is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "scalar::optional")]
    pub topics: Option<i64>,
    #[serde(deserialize_with = "scalar::optional")]
    pub partitions: Option<i64>,
    #[serde(deserialize_with = "scalar::optional", skip_serializing_if = "Option::is_none")]
    pub connectors: Option<i64>,
    /// Bytes, over all replicas.
    pub storage: Option<i64>,
    /// The ceiling for each of the team's Kafka users.
    pub quota: Quota,
}

/// What a team has on a cluster, counted as limits are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Footprint {
    pub topics: i64,
    pub partitions: i64,
    /// For each topic, the greater of what it holds and what its size limit lets it hold.
    pub storage: i64,
}

impl Limits {
    /// A storage limit as someone has typed it. `unlimited` is none.
    pub fn read_storage(text: &str) -> Result<Option<i64>, String> {
        Quantity::Size.require_unit(text, 1..LEAST_KEPT).and_then(|()| Quantity::Size.parse(text)).map(limited)
    }

    /// The limits that a change breaks. A team that is already over one may still shrink.
    pub fn broken(&self, before: Footprint, after: Footprint) -> Vec<(&'static str, String)> {
        let mut found = Vec::new();
        for (field, noun, limit, before, after) in [
            ("name", "topics", self.topics, before.topics, after.topics),
            ("partitions", "partitions", self.partitions, before.partitions, after.partitions),
        ] {
            if let Some(limit) = limit.filter(|limit| after > *limit && after > before) {
                found.push((field, format!("The team's limit is {limit} {noun} on this cluster. It has {before}, and this would make {after}.")));
            }
        }
        let grows = after.storage > before.storage || after.partitions > before.partitions;
        if let Some(limit) = self.storage.filter(|limit| after.storage > *limit && grows) {
            let (limit, after) = (rough_size(limit), rough_size(after.storage));
            found.push((
                "configs.retention.bytes",
                format!("The team's limit is {limit} of storage on this cluster, and it would have {after}."),
            ));
        }
        found
    }

    /// What is left under each limit, in words.
    pub fn left(&self, used: Footprint) -> Vec<String> {
        let left = |limit: i64, used: i64| limit.saturating_sub(used).max(0);
        let topics = self.topics.map(|n| format!("{} of {n} topics", left(n, used.topics)));
        let partitions = self.partitions.map(|n| format!("{} of {n} partitions", left(n, used.partitions)));
        let storage = self.storage.map(|n| format!("{} of {}", rough_size(left(n, used.storage)), rough_size(n)));
        [topics, partitions, storage].into_iter().flatten().collect()
    }
}

fn storage<'de, D: Deserializer<'de>>(d: D) -> Result<Option<i64>, D::Error> {
    scalar::limit(d, Limits::read_storage)
}

/// The same for [`Limits`].
#[derive(Deserialize)]
#[serde(remote = "Limits", deny_unknown_fields)]
struct LimitsAsTyped {
    #[serde(default, deserialize_with = "scalar::optional")]
    topics: Option<i64>,
    #[serde(default, deserialize_with = "scalar::optional")]
    partitions: Option<i64>,
    #[serde(default, deserialize_with = "scalar::optional")]
    connectors: Option<i64>,
    #[serde(default, deserialize_with = "storage")]
    storage: Option<i64>,
    #[serde(default, with = "QuotaAsTyped")]
    quota: Quota,
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct TypedLimits(#[serde(with = "LimitsAsTyped")] pub Limits);
