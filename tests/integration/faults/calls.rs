//! What a driver asked for, and what it was told.

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub user: String,
    /// A consumer has one, and a producer none.
    pub group: Option<String>,
}

/// Each create and edit has a `retention` that no other has, by which its audit row is known.
#[derive(Debug, Clone)]
pub enum Change {
    Create {
        partitions: u64,
        retention: u64,
    },
    /// A `message_limit` of `None` removes that config.
    Edit {
        partitions: Option<u64>,
        retention: u64,
        message_limit: Option<u64>,
    },
    Grant(Grant),
    Revoke {
        id: String,
        grant: Grant,
    },
    Delete,
}

impl Change {
    /// As the audit log calls it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Create { .. } => "topic.create",
            Self::Edit { .. } => "topic.edit",
            Self::Grant(_) => "grant.create",
            Self::Revoke { .. } => "grant.revoke",
            Self::Delete => "topic.delete",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Call {
    pub team: &'static str,
    pub topic: String,
    pub change: Change,
    /// It holds a config that only Kafka knows to refuse.
    pub invalid: bool,
    /// `None` where no answer came.
    pub status: Option<u16>,
    pub request_id: Option<String>,
}

impl Call {
    pub fn is_acknowledged(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.status, Some(400..500))
    }
}
