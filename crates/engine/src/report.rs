//! A plan for a whole declaration, and how each of its items went. Both modes print the same one.

use std::collections::{BTreeMap, BTreeSet};

use model::word_enum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effect, Line, Sign};

/// How the reason starts for a change that was never sent, because one that it waited for failed.
pub const CALLED_OFF: &str = "It was called off";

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gains: Vec<Effect>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Effect>,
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
    /// How many of the warnings say that the cluster will still differ from the files.
    #[serde(default)]
    pub differences: usize,
    /// Changes whenever the plan, or anything that it touches, does.
    #[serde(default)]
    pub digest: String,
    /// The same as `digest`.
    pub fingerprint: String,
}

impl Item {
    pub fn new(subject: impl Into<String>, sign: Sign, status: ItemStatus) -> Self {
        let (lines, gains, losses, impact, note, changes) = Default::default();
        Self { subject: subject.into(), sign, lines, gains, losses, impact, status, note, changes }
    }

    /// Takes in how its changes stand. `refused` has the reasons, by the change's id.
    pub fn follow(&mut self, pending: &BTreeSet<i64>, refused: &BTreeMap<String, String>) {
        if !matches!(self.status, ItemStatus::Done | ItemStatus::Pending) {
            return;
        }
        let refusal = self.changes.iter().find_map(|id| refused.get(&id.to_string()));
        self.changes.retain(|id| pending.contains(id));
        match refusal {
            Some(why) if why.starts_with(CALLED_OFF) => {
                (self.status, self.note) = (ItemStatus::Failed, Some(why.clone()))
            }
            Some(why) => (self.status, self.note) = (ItemStatus::Failed, Some(format!("Kafka refused: {why}"))),
            None => self.status = if self.changes.is_empty() { ItemStatus::Done } else { ItemStatus::Pending },
        }
    }
}
