//! Runs a plan batch by batch. It keeps no state, so the run after a crash just plans again.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::draft::Task;
use super::{Direct, Plan, in_order};
use crate::kafka::error::TOPIC_EXISTS;
use crate::kafka::{KafkaError, Result, until_visible};
use crate::model::configs::same_override;
use crate::model::topic::{LiveTopic, TopicSpec};
use crate::plan::report::{ItemStatus, Report};
use crate::plan::{Reach, Scope, State, Step, plan};

const BATCH: usize = 200;
/// How long to wait for brokers to show what the controller has accepted.
const VISIBILITY: Duration = Duration::from_secs(90);

fn deleted(task: &Task) -> Option<&String> {
    match task.steps.first()? {
        Step::DeleteTopic { topic } => Some(topic),
        _ => None,
    }
}

/// Deletes have batches of their own, and no batch ends within one principal's ACLs: the
/// executor has to see a failed addition to hold back the removals.
fn batch_size(tasks: &[Task]) -> usize {
    let principal = |task: &Task| Some(task.steps.first()?.acl()?.principal.clone());
    let ends_before = |n: &usize| {
        let (last, next) = (&tasks[n - 1], &tasks[*n]);
        let is_tied = || principal(last).is_some() && principal(last) == principal(next);
        deleted(last).is_some() != deleted(next).is_some() || (*n >= BATCH && !is_tied())
    };
    (1..tasks.len()).find(ends_before).unwrap_or(tasks.len())
}

impl Direct {
    /// `progress` hears how many items each batch has dealt with.
    pub async fn apply(&self, mut plan: Plan, progress: impl Fn(usize)) -> Report {
        let (mut rest, mut outage) = (&mut plan.tasks[..], None);
        while !rest.is_empty() {
            let (batch, later) = rest.split_at_mut(batch_size(rest));
            match &outage {
                Some(error) => batch.iter_mut().for_each(|task| task.fail(format!("It was not sent: {error}"))),
                None => outage = self.run_batch(batch).await.err(),
            }
            progress(batch.len());
            rest = later;
        }
        if outage.is_none() && !self.await_visibility(&plan.tasks).await {
            plan.warnings.push("Kafka has accepted the changes, but its brokers don't show them all yet.".into());
        }
        plan.report()
    }

    /// Fails only if the cluster has stopped answering.
    async fn run_batch(&self, tasks: &mut [Task]) -> Result<()> {
        self.confirm_identities(tasks).await;
        let (owners, steps) = in_order(tasks);
        let mut is_unanswered = false;
        let mut fail = |task: &mut Task, error: KafkaError| {
            is_unanswered |= error.is_transient();
            task.fail(format!(
                "{}: {error}",
                if error.is_transient() { "Kafka didn't confirm it" } else { "Kafka refused" }
            ));
        };
        for ((owner, step), result) in owners.into_iter().zip(&steps).zip(self.kafka.execute(&steps).await) {
            match result {
                Err(error) if error.code == TOPIC_EXISTS && self.exists_as_planned(step).await => {}
                Err(error) => fail(&mut tasks[owner], error),
                Ok(()) => {}
            }
        }
        for task in tasks.iter_mut().filter(|task| task.item.status == ItemStatus::Planned) {
            task.item.status = ItemStatus::Done;
            if let Some((user, quota)) = &task.quota
                && let Err(error) = self.kafka.set_quota(user, *quota).await
            {
                fail(task, error);
            }
        }
        if is_unanswered { self.kafka.access().await.map(drop) } else { Ok(()) }
    }

    /// Kafka deletes by name, so this makes sure that each name is still the topic that was planned.
    async fn confirm_identities(&self, tasks: &mut [Task]) {
        let names: Vec<String> = tasks.iter().filter_map(deleted).cloned().collect();
        let now = self.kafka.topics(&names).await;
        for task in tasks {
            let Some(name) = deleted(task) else { continue };
            let planned_id = task.before.as_ref().and_then(|topic| topic.id.as_ref());
            match now.as_ref().map(|topics| topics.live.get(name)) {
                Ok(Some(topic)) if topic.is(planned_id) => {}
                Ok(Some(_)) => task.fail("Another topic has taken this name since the plan, and was kept."),
                Ok(None) => task.steps.clear(),
                Err(error) => task.fail(format!("It was kept, because it can't be read: {error}")),
            }
        }
    }

    /// A run that was killed may have had a create on its way.
    async fn exists_as_planned(&self, step: &Step) -> bool {
        let Step::CreateTopic { topic, spec } = step else { return false };
        let names = [topic.clone()];
        let shows = |topics: &crate::kafka::Topics| topics.live.get(topic).is_some_and(|live| is_as(topic, live, spec));
        until_visible(|| self.kafka.topics(&names), shows).await.is_ok_and(|topics| shows(&topics))
    }

    /// Reads lag writes, and whoever runs next must not plan from an old read.
    async fn await_visibility(&self, tasks: &[Task]) -> bool {
        let done: Vec<&Task> = tasks.iter().filter(|task| task.item.status == ItemStatus::Done).collect();
        let (deadline, mut pause) = (Instant::now() + VISIBILITY, Duration::from_millis(20));
        loop {
            match self.shows(&done).await {
                Ok(false) if Instant::now() < deadline => tokio::time::sleep(pause).await,
                seen => return seen == Ok(true),
            }
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    async fn shows(&self, tasks: &[&Task]) -> Result<bool> {
        let steps = || tasks.iter().flat_map(|task| &task.steps);
        let names: BTreeSet<String> = steps().filter_map(Step::topic).map(String::from).collect();
        let topics = self.kafka.topics(&Vec::from_iter(names)).await?.live;
        let acls =
            if steps().any(|step| step.acl().is_some()) { self.kafka.acls(None).await? } else { BTreeSet::new() };
        let wanted: Vec<_> = tasks.iter().filter_map(|task| task.quota.as_ref()).collect();
        let quotas = if wanted.is_empty() { Default::default() } else { self.kafka.quotas().await? };
        let is_shown = |step: &Step| match (step, step.topic().and_then(|name| topics.get(name))) {
            (Step::AddAcl { acl }, _) => acls.contains(acl),
            (Step::RemoveAcl { acl }, _) => !acls.contains(acl),
            (Step::DeleteTopic { .. }, live) => live.is_none(),
            (_, None) => false,
            (Step::CreateTopic { spec, .. }, Some(live)) => {
                spec.configs.keys().all(|key| live.overrides.contains_key(key))
            }
            (Step::AlterConfigs { changes, .. }, Some(live)) => {
                changes.iter().all(|c| same_override(&c.key, c.to.as_ref(), live.overrides.get(&c.key)))
            }
            (Step::AddPartitions { to, .. }, Some(live)) => live.spec().partitions >= *to,
            (Step::ChangeReplication { to, .. }, Some(live)) => live.spec().replication_factor == *to,
            (Step::KeepPartitions { .. }, _) => true,
        };
        Ok(steps().all(is_shown)
            && wanted.iter().all(|(user, quota)| quotas.get(user).copied().unwrap_or_default() == *quota))
    }
}

fn is_as(name: &str, live: &LiveTopic, spec: &TopicSpec) -> bool {
    let (desired, actual) = (State::of_topic(name, spec.clone()), State::of_topic(name, live.spec()));
    plan(&desired, &actual, &Scope::of_topic(name, Reach::Whole)).is_empty()
}
