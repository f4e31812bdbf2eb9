//! The one seam for users and access. Callers speak of names and ACLs, wherever a cluster keeps them.

mod config;
mod rights;
mod users;

use std::time::Duration;

pub use config::{AccessConfig, Provider};
pub use users::{SignIn, Welcome, new_password};

use super::{Kafka, KafkaError, Result, TIMEOUT};
use crate::hosted::{aiven::Aiven, cloud::Cloud, mds::Mds, msk::Msk};
use crate::rest::{self, RestError};

#[derive(Debug, Default)]
pub enum Access {
    /// SCRAM users and ACLs, on the brokers.
    #[default]
    Brokers,
    /// Service accounts, API keys and ACLs, all over REST.
    Cloud(Box<Cloud>),
    /// SCRAM users, with role bindings for reading and writing, and ACLs for the rest.
    Mds(Box<Mds>),
    /// Service users, ACLs, quotas and replicas, all over REST.
    Aiven(Box<Aiven>),
    /// Passwords as secrets at AWS, and ACLs on the brokers.
    Msk(Box<Msk>),
}

impl From<RestError> for KafkaError {
    fn from(error: RestError) -> Self {
        if error.is_transient() { Self::unanswered(error.message) } else { Self::invalid(error.message) }
    }
}

impl Kafka {
    pub fn provider(&self) -> &Access {
        &self.shared.access
    }

    /// Whether the service keeps all rights, quotas and accounts itself, so that no call to a broker shows them.
    pub fn keeps_rights_elsewhere(&self) -> bool {
        matches!(self.provider(), Access::Cloud(_))
    }

    /// A vendor's list takes many calls, so only a handle that was made impatient limits them together.
    pub(super) async fn ask<T>(&self, calls: impl Future<Output = rest::Result<T>>) -> Result<T> {
        let limit = if self.timeout < TIMEOUT { self.timeout } else { Duration::from_secs(600) };
        let answer = tokio::time::timeout(limit, Box::pin(calls)).await;
        Ok(answer.map_err(|_| KafkaError::unanswered("The vendor's API didn't answer in time."))??)
    }
}
