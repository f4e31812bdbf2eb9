//! Carries out a whole plan on a cluster with no portal. It keeps no state, so the run after a crash just plans again.

use std::collections::BTreeMap;

use engine::report::CALLED_OFF;
use engine::{Item, Phase, Plan, Seen, Step};

use super::error::TOPIC_EXISTS;
use super::execute::CREATE_BATCH;
use super::{Executor, KafkaError, Topics, until_visible};

/// Why each item has failed, if it has.
struct Progress<'a> {
    items: &'a [Item],
    failures: Vec<Option<String>>,
    /// The additions that have failed, each with its item's subject.
    failed: BTreeMap<String, &'a str>,
}

impl Progress<'_> {
    /// Keeps the first reason.
    fn fail(&mut self, item: usize, why: String) {
        self.failures[item].get_or_insert(why);
        if let Some(what) = &self.items[item].turn.adds {
            self.failed.entry(what.clone()).or_insert(&self.items[item].subject);
        }
    }

    /// Fails an item that waits for one that has failed.
    fn may_go(&mut self, item: usize) -> bool {
        if let Some((_, awaited)) = engine::awaited(&self.items[item].turn.awaits, &self.failed) {
            self.fail(item, format!("{CALLED_OFF}, because the {awaited} failed."));
        }
        self.failures[item].is_none()
    }
}

impl Executor {
    /// Runs the items' steps phase by phase, so that every removal knows how the additions went. Returns why each
    /// item has failed, if it has, and whether the brokers show the rest. `progress` hears of finished items.
    pub async fn carry_out(&self, plan: &Plan, progress: impl Fn(usize)) -> (Vec<Option<String>>, bool) {
        let failures = plan.items.iter().map(|item| item.failure().map(ToString::to_string)).collect();
        let mut state = Progress { items: &plan.items, failures, failed: BTreeMap::new() };
        let mut phases: BTreeMap<Phase, Vec<(usize, &Step)>> = BTreeMap::new();
        for (n, item) in plan.items.iter().enumerate() {
            item.steps.iter().for_each(|step| phases.entry(step.phase()).or_default().push((n, step)));
        }

        let (mut outage, mut done): (Option<KafkaError>, Vec<&Step>) = Default::default();
        for batch in phases.values().flat_map(|phase| phase.chunks(CREATE_BATCH)) {
            let mut due: Vec<(usize, &Step)> = batch.iter().copied().filter(|(n, _)| state.may_go(*n)).collect();
            if let Some(error) = &outage {
                due.drain(..).for_each(|(n, _)| state.fail(n, format!("It was not sent: {error}")));
            }
            self.confirm_identities(&mut due, &mut state).await;
            let (steps, mut is_unanswered) = (Vec::from_iter(due.iter().map(|(_, step)| (*step).clone())), false);
            for ((n, step), result) in due.into_iter().zip(self.execute(&steps).await) {
                match result {
                    Err(error) if error.code != TOPIC_EXISTS || !self.exists_as_planned(step).await => {
                        is_unanswered |= error.is_transient();
                        state.fail(n, explain(&error));
                    }
                    _ => done.push(step),
                }
            }
            if is_unanswered {
                outage = self.kafka.identify().await.err();
            }
            let ends_item =
                |(n, step): &&(usize, &Step)| plan.items[*n].steps.last().is_some_and(|last| std::ptr::eq(last, *step));
            progress(batch.iter().filter(ends_item).count());
        }
        // Reads lag writes, and whoever runs next must not plan from an old read.
        (state.failures, outage.is_some() || self.kafka.await_steps(&done).await)
    }

    /// Kafka deletes by name, so this makes sure that each name is still the topic that was planned.
    async fn confirm_identities(&self, due: &mut Vec<(usize, &Step)>, state: &mut Progress<'_>) {
        let deleted = |step: &Step| step.topic().filter(|_| step.removes()).map(String::from);
        let names: Vec<String> = due.iter().filter_map(|(_, step)| deleted(step)).collect();
        let now = self.kafka.topics(&names).await;
        due.retain(|(n, step)| {
            let Some(name) = deleted(step) else { return true };
            let planned = state.items[*n].watched.as_ref().and_then(|(_, seen)| seen.as_ref()?.id.as_ref());
            match now.as_ref().map(|topics| topics.live.get(&name)) {
                Ok(Some(topic)) if topic.is(planned) => return true,
                Ok(Some(_)) => state.fail(*n, "Another topic has taken this name since the plan, and was kept.".into()),
                Ok(None) => {}
                Err(error) => state.fail(*n, format!("It was kept, because it can't be read: {error}")),
            }
            false
        });
    }

    /// A run that was killed may have had a create on its way.
    async fn exists_as_planned(&self, step: &Step) -> bool {
        let Step::CreateTopic { topic, spec } = step else { return false };
        let names = [topic.clone()];
        let shows = |topics: &Topics| topics.live.get(topic).is_some_and(|live| Seen::from(live).has(spec));
        until_visible(|| self.kafka.topics(&names), shows).await.is_ok_and(|topics| shows(&topics))
    }
}

fn explain(error: &KafkaError) -> String {
    match error.service() {
        Some(_) => error.to_string(),
        None if error.is_transient() => format!("Kafka didn't confirm it: {error}"),
        None => format!("Kafka refused: {error}"),
    }
}
