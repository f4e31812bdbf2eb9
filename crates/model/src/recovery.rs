//! A park or a replay on its way: which messages are copied where, and how far that has come.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::message::Position;
use crate::typed::TeamName;

/// The most messages in one replay.
pub const MAX_REPLAY: usize = 1000;

/// It holds places, and never contents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    /// Each copy carries it, so that a second try can tell what the first has done.
    pub id: Uuid,
    pub team: Option<TeamName>,
    pub topic: String,
    /// Kafka's ids of the topics, by name. A later topic of a name is left alone.
    pub topic_ids: Vec<(String, Option<String>)>,
    pub picks: Vec<Pick>,
    /// For a park.
    pub skip: Option<Skip>,
    /// How many of the picks are copied.
    pub copied: usize,
    /// Where the destinations ended, before the next copies were first sent.
    pub ends: Option<Vec<(String, Position)>>,
    /// When it stops waiting, in seconds since 1970.
    pub expires: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pick {
    pub at: Position,
    pub to: String,
    /// Without one, or if the topic lacks it, the key decides.
    pub partition: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    pub group: String,
    /// What the group had committed. If that has moved, nothing is done.
    pub from: Option<i64>,
    /// The group had members when this was asked for.
    pub waits: bool,
}
