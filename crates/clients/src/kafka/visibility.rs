//! Reads lag writes, so whoever writes waits here until the brokers show it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use engine::Step;
use model::configs::{CLEANUP, same_override};
use model::topic::LiveTopic;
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
        let has_quota = steps.iter().any(|step| matches!(step, Step::SetQuota { .. }));
        let quotas = if has_quota { self.quotas().await? } else { BTreeMap::new() };
        let is_cleanup = |step: &&Step| matches!(step, Step::AlterConfigs { changes, .. } if changes.iter().any(|c| c.key == CLEANUP));
        let hides_cleanup = steps.iter().any(is_cleanup) && self.facts().await?.platform.hides_usual_cleanup;
        let has = |topic: &String, shows: &dyn Fn(&LiveTopic) -> bool| topics.get(topic).is_some_and(shows);
        Ok(steps.iter().all(|step| match step {
            Step::AddAcl { acl } => acls.contains(acl),
            Step::RemoveAcl { acl } => !acls.contains(acl),
            Step::DeleteTopic { topic } => !topics.contains_key(topic),
            Step::AlterConfigs { topic, changes } => has(topic, &|live| {
                changes
                    .iter()
                    .filter(|c| !(hides_cleanup && c.key == CLEANUP))
                    .all(|c| same_override(&c.key, c.to.as_ref(), live.overrides.get(&c.key)))
            }),
            Step::AddPartitions { topic, to, .. } => has(topic, &|live| live.spec().partitions >= *to),
            Step::ChangeReplication { topic, to, .. } => {
                has(topic, &|live| live.spec().replication_factor == *to && !live.is_throttled())
            }
            Step::EndMove { planned } => !has(&planned.topic, &LiveTopic::is_throttled),
            Step::SetQuota { user, to, .. } => {
                let now = quotas.get(user).copied().unwrap_or_default();
                now == to.over(&now)
            }
            // These show at once, or their step has waited already.
            Step::CreateTopic { .. }
            | Step::KeepPartitions { .. }
            | Step::StartMove { .. }
            | Step::OpenAccount { .. }
            | Step::CloseAccount { .. }
            | Step::RegisterSchema { .. }
            | Step::SetCompatibility { .. }
            | Step::DeleteSubject { .. }
            | Step::Bind { .. }
            | Step::Unbind { .. }
            | Step::PutConnector { .. }
            | Step::DeleteConnector { .. }
            | Step::SetPassword { .. }
            | Step::DeleteCredential { .. }
            | Step::MoveOffsets { .. }
            | Step::SendMessage { .. }
            | Step::CopyMessages { .. }
            | Step::DeleteGroup { .. } => true,
        }))
    }
}
