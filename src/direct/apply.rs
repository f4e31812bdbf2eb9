//! Runs a plan batch by batch. It keeps no state, so the run after a crash just plans again.

use clients::kafka::error::TOPIC_EXISTS;
use clients::kafka::{CREATE_BATCH, KafkaError, Result, until_visible};
use engine::report::{ItemStatus, Report};
use engine::{Reach, Scope, State, Step, plan};
use model::topic::{LiveTopic, TopicSpec};

use super::draft::{Beside, Task};
use super::{Direct, Plan, in_order};

/// Deletes have batches of their own, and no batch ends within one principal's ACLs: the
/// executor has to see a failed addition to hold back the removals.
fn batch_size(tasks: &[Task]) -> usize {
    let principal = |task: &Task| Some(task.steps.first()?.acl()?.principal.clone());
    let ends_before = |n: &usize| {
        let (last, next) = (&tasks[n - 1], &tasks[*n]);
        let is_tied = || principal(last).is_some() && principal(last) == principal(next);
        last.deleted().is_some() != next.deleted().is_some() || (*n >= CREATE_BATCH && !is_tied())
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
        for task in tasks.iter_mut() {
            if let [Beside::Account(name)] = &task.beside[..] {
                self.kafka.open_account(name, None).await.unwrap_or_else(|error| task.fail(error.message));
            }
        }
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
            for beside in task.beside.clone() {
                match (beside, &self.registry) {
                    (Beside::Quota(user, quota), _) => {
                        self.kafka.set_quota(&user, quota).await.unwrap_or_else(|error| fail(task, error));
                    }
                    (Beside::Subject(change), Some(registry)) => {
                        registry.apply(&change).await.unwrap_or_else(|error| task.fail(error.message));
                    }
                    _ => {}
                }
            }
        }
        if is_unanswered { self.kafka.access().await.map(drop) } else { Ok(()) }
    }

    /// Kafka deletes by name, so this makes sure that each name is still the topic that was planned.
    async fn confirm_identities(&self, tasks: &mut [Task]) {
        let names: Vec<String> = tasks.iter().filter_map(Task::deleted).cloned().collect();
        let now = self.kafka.topics(&names).await;
        for task in tasks {
            let Some(name) = task.deleted() else { continue };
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
        let shows =
            |topics: &clients::kafka::Topics| topics.live.get(topic).is_some_and(|live| is_as(topic, live, spec));
        until_visible(|| self.kafka.topics(&names), shows).await.is_ok_and(|topics| shows(&topics))
    }

    /// Reads lag writes, and whoever runs next must not plan from an old read.
    async fn await_visibility(&self, tasks: &[Task]) -> bool {
        let done = || tasks.iter().filter(|task| task.item.status == ItemStatus::Done);
        let quotas = done().flat_map(|task| &task.beside).filter_map(|beside| match beside {
            Beside::Quota(user, quota) => Some((user.clone(), *quota)),
            _ => None,
        });
        self.kafka.await_steps(&done().flat_map(|task| &task.steps).collect::<Vec<_>>()).await
            && self.kafka.await_quotas(&quotas.collect::<Vec<_>>()).await
    }
}

fn is_as(name: &str, live: &LiveTopic, spec: &TopicSpec) -> bool {
    let (desired, actual) = (State::of_topic(name, spec.clone()), State::of_topic(name, live.spec()));
    plan(&desired, &actual, &Scope::of_topic(name, Reach::Whole)).is_empty()
}
