//! Reading and sending messages. Neither contents nor search terms reach Postgres or a log.

mod access;
mod browse;
mod cursor;
mod send;

use std::time::Duration;

pub use access::{NewPass, Reach};
pub use browse::{Browse, MessagePage, Side};
use clients::kafka::error::{TOPIC_DENIED, UNKNOWN_TOPIC};
use clients::kafka::{KafkaError, Window};
use clients::registry::RegistryConfig;
use model::message::Glimpse;
pub use send::{NewHeader, NewMessage};
use serde::de::DeserializeOwned;

use super::{App, Cluster, Error, Kind, Result};
use crate::sandbox::messages::{Errand, Fault, Task};
use crate::sandbox::{self, Failure, Job};

/// Kafka's own words would have people look for a right of theirs.
fn explained(error: KafkaError) -> Error {
    let lacking =
        "Kafka doesn't let the portal read this topic. An admin's `topicdesk doctor` names the rights that it needs.";
    match error.code {
        TOPIC_DENIED => Error::conflict(lacking),
        UNKNOWN_TOPIC => Error::not_found("The topic is not on the broker."),
        _ => error.into(),
    }
}

impl App {
    /// Has a child process do it. An error of the kind `TooLarge` says that the child met a limit.
    async fn errand<T: DeserializeOwned>(&self, cluster: &Cluster, task: Task) -> Result<T> {
        let brokers =
            store::clusters::state(&mut *self.db().await?, &cluster.name).await?.facts.broker_count.max(8) as u64;
        let registry = cluster.schema_registry.as_ref().map(RegistryConfig::exposed);
        let errand = Errand { reach: cluster.kafka.reach()?, registry, brokers, task };
        let answer = sandbox::run(Job::Messages(Box::new(errand))).await.map_err(|failure| match failure {
            Failure::Exceeded(why) => Error::new(Kind::TooLarge, format!("Reading these messages {why}.")),
            Failure::Refused(why) | Failure::Unavailable(why) => {
                Error::new(Kind::Unavailable, format!("Messages can't be read: {why}. Try again in a moment."))
            }
        })?;
        // The parser's own words are left out, since they may quote a message.
        let unreadable = |_| Error::internal(anyhow::anyhow!("a child's answer can't be read"));
        serde_json::from_str::<std::result::Result<T, Fault>>(&answer).map_err(unreadable)?.map_err(|fault| match fault
        {
            Fault::Kafka(error) => explained(error),
            Fault::Field(field, why) => Error::invalid(&field, why),
        })
    }

    /// The place, time and origin of each window's first message. It checks no permission.
    pub(crate) async fn glimpses(
        &self,
        cluster: &Cluster,
        windows: Vec<Window>,
        within: Duration,
    ) -> Result<Vec<std::result::Result<Option<Glimpse>, KafkaError>>> {
        cluster.messages.require_reading(&cluster.name)?;
        if windows.iter().all(|window| window.span.width() == 0) {
            return Ok(vec![Ok(None); windows.len()]);
        }
        self.errand(cluster, Task::Glimpse { windows, within }).await
    }
}
