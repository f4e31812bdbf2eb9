//! Finds the one change that the database refuses, or that trips a bug, so that it fails alone.

use std::panic::AssertUnwindSafe;

use clients::kafka::KafkaError;
use engine::Work;
use futures_util::FutureExt;
use store::changes::{self, Change};

use super::leader::Leader;
use super::queue::Round;

/// A change that must be finished is tried again after this many seconds.
const LATER: f64 = 60.0;

/// `Some` is a failure that would only happen again. Any other is returned as the error.
pub async fn fault_of(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<Option<String>> {
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(Ok(())) => Ok(None),
        Ok(Err(error)) if error.downcast_ref().is_some_and(store::Error::is_refusal) => Ok(Some(error.to_string())),
        Ok(Err(error)) => Err(error),
        Err(_) => Ok(Some("a panic".into())),
    }
}

impl Leader {
    /// After a fault, the round's changes go again in halves. Each half is read anew, as some of it may have been sent.
    pub async fn run_isolating(&mut self, mut round: Round<'_>) -> anyhow::Result<()> {
        let suspects = self.suspects.pop();
        if let Some(suspects) = &suspects {
            round.retain(|change| suspects.contains(&change.id));
        }
        let Some(fault) = fault_of(self.run(&round)).await? else { return Ok(()) };
        match &round.changes()[..] {
            // A first fault may come from a race with a request.
            [only] if suspects.is_some_and(|ids| ids.len() == 1) => self.fail(only, &fault).await,
            all => {
                let halves = all.chunks(all.len().div_ceil(2).max(1)).rev();
                self.suspects.extend(halves.map(|half| half.iter().map(|change| change.id).collect()));
                Ok(())
            }
        }
    }

    async fn fail(&mut self, change: &Change, fault: &str) -> anyhow::Result<()> {
        tracing::error!(cluster = %self.cluster.name, change = change.id, fault, "a change can't be recorded");
        let why = KafkaError::invalid("Topicdesk's database can't record this change. The portal's log says why.");
        // The name must not be freed while its old grants are on the broker, and a revoke is never given up unasked.
        let must_end = matches!(change.work, Work::ClearTopic { .. } | Work::Revoke { .. }) && change.refusal.is_none();
        if must_end {
            changes::postpone(&mut self.db, &[change.id], LATER, None).await?;
        } else if change.refusal.is_some() || fault_of(self.undo(change, &why)).await?.is_some() {
            changes::refuse(&mut self.db, change.id, change.refusal.as_ref().unwrap_or(&why)).await?;
        }
        Ok(())
    }
}
