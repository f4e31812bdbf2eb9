//! Who uses a topic, and how much it holds.

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;

use crate::lag::GroupStatus;

super::word_enum! {
    GroupState { Stable, Rebalancing, Empty, Unknown }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GroupActivity {
    pub name: String,
    pub state: GroupState,
    pub members: usize,
    /// Offsets, and so at most this many messages. A partition with no commit counts from its start.
    pub lag: Option<i64>,
    /// On this topic, as of the last scan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<GroupStatus>,
}

impl GroupActivity {
    pub fn is_live(&self) -> bool {
        self.state != GroupState::Empty
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    /// Offsets between the log's start and end: an upper bound under compaction or transactions.
    pub messages: i64,
    /// Offsets ever written.
    pub written: i64,
    /// The newest timestamp among the messages that are kept.
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_write: Option<OffsetDateTime>,
    pub groups: Vec<GroupActivity>,
}
