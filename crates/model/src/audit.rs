//! What the audit log is told.

use crate::typed::TopicId;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

/// Who did something.
#[derive(Debug, Clone, Default)]
pub struct Author {
    /// `alice`, or `token ci (made by alice)`.
    pub label: String,
    /// The person, or the one who made the token.
    pub person_id: Option<Uuid>,
    pub token_id: Option<Uuid>,
    /// The token is a person's login from the command line.
    pub is_login: bool,
    pub request_id: Option<String>,
    /// Who approved what they asked for.
    pub approved_by: Vec<String>,
}

impl Author {
    /// The portal itself, for expiries and automatic repair.
    pub fn portal() -> Self {
        Self { label: "Topicdesk".into(), ..Self::default() }
    }
}

/// What was done. It must hold no secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Entry {
    /// `noun.verb`, such as `topic.create`.
    pub action: &'static str,
    pub cluster: Option<String>,
    pub team: Option<String>,
    pub object: String,
    pub topic_id: Option<TopicId>,
    pub detail: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// The change that this is the intent of. Only [`record_all`] reads it.
    pub change_id: Option<i64>,
}

impl Entry {
    pub fn new(action: &'static str, object: impl Into<String>) -> Self {
        Self { action, object: object.into(), ..Self::default() }
    }

    pub fn on(self, cluster: &str) -> Self {
        Self { cluster: Some(cluster.into()), ..self }
    }

    pub fn team<'a>(self, team: impl Into<Option<&'a str>>) -> Self {
        Self { team: team.into().map(String::from), ..self }
    }

    pub fn topic(self, id: impl Into<Option<TopicId>>) -> Self {
        Self { topic_id: id.into(), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn before(self, value: impl Serialize) -> Self {
        Self { before: serde_json::to_value(value).ok(), ..self }
    }

    pub fn after(self, value: impl Serialize) -> Self {
        Self { after: serde_json::to_value(value).ok(), ..self }
    }
}
