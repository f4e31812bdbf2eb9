//! Kafka users and their grants.

use std::collections::BTreeSet;

use model::acl::Rule;
use model::grant::GrantSpec;
use model::quota::Quota;
use model::record::{self, GrantStatus, Password};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{ManagedBy, all, maybe, view};
use crate::portal;

view! {
    Credential of record::Credential {
        principal: String,
        password: Password,
        retiring: bool,
        /// When Topicdesk last set its password.
        #[serde(with = "time::serde::rfc3339::option")]
        password_at: Option<OffsetDateTime>,
    }
}

view! {
    KafkaUser of record::KafkaUser {
        cluster: String,
        name: String,
        /// The newest credential's.
        principal: String,
        team: Option<String> = maybe,
        /// Set for an external organisation's user.
        organisation: Option<String>,
        quota: Quota,
        deleting: bool,
        source: Option<ManagedBy> = maybe,
        /// The service that it is one environment of.
        service: Option<model::service::Membership>,
        /// Oldest first. There are two during a rotation.
        credentials: Vec<Credential> = all,
    }
}

view! {
    UserView of portal::users::UserView {
        #[serde(flatten)]
        user: KafkaUser,
        grants: Vec<Grant> = all,
        /// The most that the user's quota may be.
        quota_ceiling: Quota,
        /// It is blocked, and the broker was last seen to have that block.
        blocked: bool,
    }
}

view! {
    Grant of record::Grant {
        id: Uuid,
        /// The Kafka user's name.
        user: String,
        principal: String,
        /// The Kafka user's team.
        team: Option<String> = maybe,
        /// The Kafka user's external organisation.
        organisation: Option<String>,
        #[serde(flatten)]
        spec: GrantSpec,
        status: GrantStatus,
        #[serde(with = "time::serde::rfc3339::option")]
        expires_at: Option<OffsetDateTime>,
        /// What the grant puts on the broker, for each of the user's credentials.
        acls: BTreeSet<Rule>,
        /// Why it doesn't work: its ACL is gone from the broker, or a DENY wins over it. Null while it works.
        obstacle: Option<String>,
        /// For an IAM identity on MSK: the policy to attach, as JSON. No ACL is written for one.
        iam_policy: Option<String>,
        source: Option<ManagedBy> = maybe,
    }
}
