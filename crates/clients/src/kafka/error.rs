//! Why a call to Kafka failed, and whether trying again can help.

use crate::rest::RestError;
use model::error::{Error, Kind};
use rdkafka::error::KafkaError as ClientError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{message}")]
pub struct KafkaError {
    /// Kafka's protocol code, or librdkafka's own below -1.
    pub code: i32,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, KafkaError>;

const UNEXPLAINED: i32 = -1;
pub const UNKNOWN_TOPIC: i32 = 3;
pub(super) const COORDINATOR_LOADING: i32 = 14;
pub const INVALID_TOPIC: i32 = 17;
/// What a group with members answers to a commit from outside, and to a delete.
pub const HAS_MEMBERS: [i32; 3] = [25, 27, 68];
pub const TOPIC_DENIED: i32 = 29;
pub const GROUP_DENIED: i32 = 30;
pub const CLUSTER_DENIED: i32 = 31;
pub const TOPIC_EXISTS: i32 = 36;
pub const INVALID_PARTITIONS: i32 = 37;
pub const INVALID_REPLICATION: i32 = 38;
pub const INVALID_CONFIG: i32 = 40;
pub const SECURITY_DISABLED: i32 = 54;
pub const NOT_FOUND: i32 = 91;
const UNSUPPORTED: i32 = -165;
pub(super) const TRANSPORT: i32 = -195;
const TIMED_OUT: i32 = -185;
const INVALID_ARGUMENT: i32 = -186;
/// Added to the HTTP status of a registry's or Connect's answer.
const SERVICE: i32 = 100_000;

impl KafkaError {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        // A denial's own text can be a dump of the broker's request object.
        let message = match code {
            TOPIC_DENIED => "Topicdesk's own principal lacks a right on this topic. It needs Create, Delete, Alter and AlterConfigs on every topic, Read for offsets and messages, and Write to send them.".into(),
            GROUP_DENIED => "Topicdesk's own principal lacks a right on this group. It needs Describe on every group, Read to move offsets, and Delete to delete a group.".into(),
            CLUSTER_DENIED => "Topicdesk's own principal lacks a right on the cluster. It needs Alter for ACLs, passwords and replicas, and AlterConfigs for quotas and throttles.".into(),
            SECURITY_DISABLED => "This cluster has no authorizer, so it takes no ACLs.".into(),
            _ => message.into(),
        };
        Self { code, message }
    }

    /// No answer came, so the outcome is unknown.
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self::new(TIMED_OUT, message)
    }

    /// A request that can't succeed, found before it was sent.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(INVALID_ARGUMENT, message)
    }

    /// The failure of a service beside the brokers.
    pub fn of_service(error: RestError) -> Self {
        Self { code: SERVICE + i32::from(error.status.unwrap_or(0)), message: error.message }
    }

    /// The error as its service gave it, if it is not Kafka's.
    pub fn service(&self) -> Option<RestError> {
        let status = u16::try_from(self.code - SERVICE).ok()?;
        Some(RestError { status: Some(status).filter(|status| *status > 0), message: self.message.clone() })
    }

    /// The controller has too few brokers for a replication factor: for good, or while one shuts down.
    pub fn lacks_brokers(&self) -> bool {
        self.code == INVALID_REPLICATION && self.message.contains("cannot be reached")
    }

    /// The brokers don't have the call.
    pub fn is_unsupported(&self) -> bool {
        self.code == UNSUPPORTED
    }

    /// Kafka gives no reason. A broker that has lost its controller answers so, and so does a plug-in that crashes.
    pub fn is_unexplained(&self) -> bool {
        self.code == UNEXPLAINED
    }

    /// Whether the same call may succeed later. Otherwise Kafka has refused it for good.
    pub fn is_transient(&self) -> bool {
        match self.code {
            INVALID_ARGUMENT | UNSUPPORTED => false,
            SERVICE.. => self.service().is_some_and(|error| error.is_transient()),
            // The client's own: timeouts, lost connections, failed sign-ins.
            ..-1 => true,
            // Leaders, coordinators and controllers that are moving, and the mutation quota.
            5..=9 | 13..=16 | 41 | 60 | 89 => true,
            // After a stall, the controller has no broker to place a partition on until one reports back.
            INVALID_REPLICATION => self.message.contains("currently fenced"),
            _ => false,
        }
    }
}

impl From<ClientError> for KafkaError {
    fn from(error: ClientError) -> Self {
        match error {
            // Its text would include the value, which may be a key or a password.
            ClientError::ClientConfig(_, _, key, _) => Self::invalid(format!("the client refuses its setting {key}")),
            ClientError::ClientCreation(why) => Self::invalid(why),
            other => Self::new(other.rdkafka_error_code().map_or(TIMED_OUT, |code| code as i32), other.to_string()),
        }
    }
}

impl From<krafka::KrafkaError> for KafkaError {
    fn from(error: krafka::KrafkaError) -> Self {
        match error {
            krafka::KrafkaError::Broker { code, message } => Self::new(code.to_i16().into(), message),
            krafka::KrafkaError::Protocol { message, .. } => Self::new(UNSUPPORTED, message),
            other if other.to_string().contains("invalid peer certificate") => Self::invalid(format!(
                "The client for users, quotas, sizes and replicas refuses the broker's certificate. It takes only X.509 v3, \
                 with the broker's address among the subject alternative names. Issue it anew in that way. ({other})"
            )),
            other => Self::unanswered(other.to_string()),
        }
    }
}

impl From<KafkaError> for Error {
    fn from(error: KafkaError) -> Self {
        if let Some(error) = error.service() {
            return error.into();
        }
        let refused = format!("Kafka refused: {error}");
        match error.code {
            _ if error.is_transient() => Self::new(
                Kind::Unavailable,
                format!("The cluster doesn't answer, and this can't be done without it. ({error})"),
            ),
            UNEXPLAINED => Self::new(
                Kind::Unavailable,
                format!("Kafka failed and gave no reason. Try again, or look at the broker's log. ({error})"),
            ),
            code if HAS_MEMBERS.contains(&code) => {
                Self::conflict("The group is active. Stop its consumers first.").at("group")
            }
            TOPIC_EXISTS => {
                Self::conflict(format!("{error} An admin can assign an existing topic to a team.")).at("name")
            }
            INVALID_TOPIC if error.message.contains("collides") => Self::conflict(refused).at("name"),
            INVALID_CONFIG => {
                let named = error.message.rsplit_once(" for configuration ").and_then(|(_, rest)| rest.split_once(':'));
                Self::invalid(&named.map_or("configs".into(), |(key, _)| format!("configs.{key}")), refused)
            }
            INVALID_PARTITIONS => Self::invalid("partitions", refused),
            INVALID_REPLICATION => Self::invalid("replication_factor", refused),
            _ => Self::new(Kind::Invalid, refused),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_that_are_fenced_come_back_and_those_that_never_were_do_not() {
        let is_transient = |message| KafkaError::new(INVALID_REPLICATION, message).is_transient();
        assert!(is_transient("All brokers are currently fenced, or have all their log directories cordoned."));
        assert!(!is_transient(
            "The target replication factor of 3 cannot be reached because only 1 broker(s) are registered"
        ));
    }
}
