//! Keeps two leaders' writes to Kafka apart.
//!
//! Kafka can't tell an old leader from a new one, and a write can wait in the client for a broker
//! to come back. Arriving after the next leader's writes, it would undo them: bring back a revoked
//! ACL, or delete a topic made anew. So a leader records how long its write may take, and the next
//! one waits that long.

use std::time::Duration;

use clients::kafka;
use engine::Step;
use store::clusters;
use tokio::time::{sleep, timeout};

use super::leader::Leader;

/// The time limit of a small write to a cluster that has been answering. It keeps a takeover short.
const BRIEF: Duration = Duration::from_secs(4);
const PATIENT: Duration = Duration::from_secs(15);
const FEW_STEPS: usize = 50;
const RENEWAL: Duration = Duration::from_secs(1);

fn is_one_request(step: &Step) -> bool {
    step.acl().is_some() || (step.topic().is_some() && !matches!(step, Step::StartMove { .. } | Step::EndMove { .. }))
}

impl Leader {
    pub async fn await_earlier_writes(&mut self) -> anyhow::Result<()> {
        if clusters::was_writing(&mut self.db, &self.cluster.name).await? {
            let pending = store::changes::pending(&mut self.db, &self.cluster.name).await?;
            self.expect_echoes(&Vec::from_iter(pending.iter().take(super::queue::ROUND))).await?;
        }
        while clusters::is_being_written(&mut self.db, &self.cluster.name).await? {
            sleep(Duration::from_millis(250)).await;
        }
        Ok(())
    }

    /// Runs steps, unless this replica has lost the lock.
    pub async fn execute(&mut self, steps: &[Step]) -> anyhow::Result<Vec<kafka::Result<()>>> {
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        let is_small = steps.len() <= FEW_STEPS && steps.iter().all(is_one_request);
        let limit = if is_small && !self.slow { BRIEF } else { PATIENT };
        let executor = self.cluster.executor(limit);
        let results = self.fenced(limit, executor.execute(steps)).await?;
        self.slow = results.iter().any(|result| result.as_ref().is_err_and(kafka::KafkaError::is_transient));
        Ok(results)
    }

    /// [`Self::execute`], with one answer for all the steps. The outer error is the database's.
    pub async fn execute_all(&mut self, steps: &[Step]) -> anyhow::Result<kafka::Result<()>> {
        Ok(self.execute(steps).await?.into_iter().collect())
    }

    pub async fn rehearse(&self, steps: &[Step]) -> Vec<kafka::Result<()>> {
        self.cluster.executor(kafka::TIMEOUT).rehearse(steps).await
    }

    /// `limit` is that of each call in `write`, which gets no further once the lock is lost.
    async fn fenced<T>(&mut self, limit: Duration, write: impl Future<Output = T>) -> anyhow::Result<T> {
        let mut write = Box::pin(write);
        loop {
            clusters::set_writing(&mut self.db, &self.cluster.name, Some(limit + 2 * RENEWAL)).await?;
            if let Ok(answer) = timeout(RENEWAL, &mut write).await {
                clusters::set_writing(&mut self.db, &self.cluster.name, None).await?;
                return Ok(answer);
            }
        }
    }
}
