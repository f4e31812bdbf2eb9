//! A plan for a whole declaration, and how each of its items went. Both modes print the same one.

use model::word_enum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Line, Sign};

word_enum! {
    ItemStatus {
        Planned,
        Done,
        /// Committed in the portal, and on its way to Kafka.
        Pending,
        /// It waits for approval in the portal.
        Requested,
        Failed,
    }
}

/// One thing that succeeds or fails on its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    /// `topic orders-dev`, `user billing`, or `grant billing: consumer of orders-dev`.
    pub subject: String,
    pub sign: Sign,
    pub lines: Vec<Line>,
    /// For anything destructive: whose access goes, which groups are live, and the last write.
    #[serde(default)]
    pub impact: Vec<String>,
    pub status: ItemStatus,
    /// Why it fails, who has to approve, or what is left for a person to do.
    #[serde(default)]
    pub note: Option<String>,
    /// For a pending item, the portal's ids of its changes, to ask about again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub items: Vec<Item>,
    /// Things that are no change, such as what `--prune` would delete.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Changes whenever the plan, or anything that it touches, does.
    pub fingerprint: String,
}

impl Item {
    pub fn new(subject: impl Into<String>, sign: Sign, status: ItemStatus) -> Self {
        let (lines, impact, note, changes) = Default::default();
        Self { subject: subject.into(), sign, lines, impact, status, note, changes }
    }
}
