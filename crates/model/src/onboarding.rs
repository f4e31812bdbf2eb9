//! The rows of the table by which an admin gives a cluster's names to teams.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const MAX_ROWS: usize = 20_000;

crate::word_enum! {
    /// A `prefix` stands for the unowned topics, Kafka users and groups that start with it. A `namespace` is also reserved.
    RowKind { Namespace, Prefix, Topic, User, Group }
}

impl RowKind {
    pub fn is_prefix(self) -> bool {
        matches!(self, Self::Namespace | Self::Prefix)
    }
}

/// A name's own row comes before any prefix's, and a longer prefix before a shorter one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = OnboardingRow)]
pub struct Assignment {
    pub kind: RowKind,
    pub name: String,
    /// One that is not known yet is admitted. With none, the name stays unowned.
    #[serde(default)]
    pub team: String,
    /// Why it is suggested.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
}
