//! Reads lag writes, so whoever writes waits here until the brokers show it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use engine::Step;
use model::configs::same_override;
use model::quota::Quota;
use tokio::time::Instant;

use super::{Kafka, Result};

/// How long a command waits for brokers to show what the controller has accepted.
const COMMANDS_WAIT: Duration = Duration::from_secs(90);

/// Reads again until `shows` is content or a few seconds pass, and returns the last read.
pub async fn until_visible<T, F: Future<Output = Result<T>>>(
    read: impl Fn() -> F,
    shows: impl Fn(&T) -> bool,
) -> Result<T> {
    poll(Duration::from_secs(3), read, shows).await
}

async fn poll<T, F: Future<Output = Result<T>>>(
    patience: Duration,
    read: impl Fn() -> F,
    shows: impl Fn(&T) -> bool,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let seen = read().await?;
        if shows(&seen) || started.elapsed() >= patience {
            return Ok(seen);
        }
        tokio::time::sleep((started.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_secs(2))).await;
    }
}

impl Kafka {
    /// Waits until steps that Kafka has accepted show, so that the next run plans from them. False if they don't.
    pub async fn await_steps(&self, steps: &[&Step]) -> bool {
        poll(COMMANDS_WAIT, || self.shows(steps), |shown| *shown).await == Ok(true)
    }

    /// As [`Self::await_steps`], for users' quotas.
    pub async fn await_quotas(&self, wanted: &[(String, Quota)]) -> bool {
        let shows = |seen: &BTreeMap<String, Quota>| {
            wanted.iter().all(|(user, quota)| seen.get(user).copied().unwrap_or_default() == *quota)
        };
        wanted.is_empty() || poll(COMMANDS_WAIT, || self.quotas(), shows).await.is_ok_and(|seen| shows(&seen))
    }

    async fn shows(&self, steps: &[&Step]) -> Result<bool> {
        let (creates, steps): (Vec<&Step>, Vec<&Step>) =
            steps.iter().partition(|step| matches!(step, Step::CreateTopic { .. }));
        // A new topic's configs are in the same batch of the controller's log, so they show when it does.
        if !self
            .shows_topics(&creates.iter().filter_map(|step| step.topic()).map(String::from).collect::<Vec<_>>())
            .await?
        {
            return Ok(false);
        }
        let names: BTreeSet<String> = steps.iter().filter_map(|step| step.topic()).map(String::from).collect();
        let topics = self.topics(&Vec::from_iter(names)).await?.live;
        let acls = if steps.iter().any(|step| step.acl().is_some()) { self.acls(None).await? } else { BTreeSet::new() };
        Ok(steps.iter().all(|step| match (step, step.topic().and_then(|name| topics.get(name))) {
            (Step::AddAcl { acl }, _) => acls.contains(acl),
            (Step::RemoveAcl { acl }, _) => !acls.contains(acl),
            (Step::DeleteTopic { .. }, live) => live.is_none(),
            (_, None) => false,
            (Step::AlterConfigs { changes, .. }, Some(live)) => {
                changes.iter().all(|c| same_override(&c.key, c.to.as_ref(), live.overrides.get(&c.key)))
            }
            (Step::AddPartitions { to, .. }, Some(live)) => live.spec().partitions >= *to,
            (Step::ChangeReplication { to, .. }, Some(live)) => live.spec().replication_factor == *to,
            (Step::CreateTopic { .. } | Step::KeepPartitions { .. }, _) => true,
        }))
    }
}
