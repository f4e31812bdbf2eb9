//! Access reviews, in which each owner keeps or revokes each grant on their topics.

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;

use crate::about::Classification;
use crate::grant::Role;

crate::word_enum! { Ruling { Keep, Revoke } }

/// What a review covers. One that repeats hands these on.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewTerms {
    pub title: String,
    /// Null is all of them.
    pub cluster: Option<String>,
    pub classification: Option<Classification>,
    /// In milliseconds: a consumer with no commit for this long is proposed for removal.
    pub idle_after: i64,
    /// In milliseconds. Null is once.
    pub every: Option<i64>,
}

/// A grant as it was when the review started.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewedGrant {
    pub user: String,
    pub user_team: Option<String>,
    pub roles: Vec<Role>,
    /// The groups, or their prefixes, that it gives a consumer.
    pub groups: Vec<String>,
    pub classification: Option<Classification>,
    pub asked_by: Option<String>,
    pub approved_by: Vec<String>,
    /// When one of its user's groups was last seen to read.
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_read_at: Option<OffsetDateTime>,
    /// It is proposed for removal.
    pub is_idle: bool,
}
