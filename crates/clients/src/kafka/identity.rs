//! Makes sure that the cluster which answers is the one that is meant. An address can come to lead to another.

use std::sync::PoisonError;

use super::{Kafka, KafkaError, Result};

impl Kafka {
    /// From now on, this connection and its clones act only on the cluster with this id.
    pub fn expect(&self, id: Option<String>) {
        *self.shared.expected.lock().unwrap_or_else(PoisonError::into_inner) = id;
    }

    pub(super) fn expected(&self) -> Option<String> {
        self.shared.expected.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The id of the cluster that answers. Clients connect by themselves, so if any has reached another, it is that one's.
    pub async fn identify(&self) -> Result<Option<String>> {
        let id = self.call(|admin| admin.roll_call()).await?;
        if id != self.expected() || !self.shared.admins[1].initialized() {
            return Ok(id);
        }
        self.call_on(1, |admin| admin.roll_call()).await
    }

    /// The error may pass, as the right cluster may come back.
    pub fn check_id(&self, found: Option<&str>) -> Result<()> {
        match self.expected().zip(found) {
            Some((expected, found)) if expected != found => Err(KafkaError::unanswered(format!(
                "Another Kafka cluster answers at this address: its id is {found}, and not {expected}. \
                Nothing is done to it unless an admin confirms it as the replacement."
            ))),
            _ => Ok(()),
        }
    }

    /// Asks the client that writes. It asks nothing where any cluster will do.
    pub async fn confirm_identity(&self) -> Result<()> {
        match self.expected() {
            Some(_) => self.check_id(self.call(|admin| admin.roll_call()).await?.as_deref()),
            None => Ok(()),
        }
    }
}
