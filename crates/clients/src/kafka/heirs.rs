//! Keeps a topic that is made anew from getting the configs of the one before it.
//!
//! A broker that replays a topic's configs and its deletion in one go, as after a restart, keeps the configs under the
//! name. The controller doesn't, so it takes their removal for no change, and writes no record that would mend it.

use std::collections::BTreeMap;

use engine::{ConfigChange, Step};
use model::configs::Configs;
use model::harm;

use super::error::UNKNOWN_TOPIC;
use super::ffi::ConfigTarget;
use super::{Kafka, Result, batches};

type Overrides = (ConfigTarget, BTreeMap<String, Option<String>>);

/// The steps that rid a topic of such configs: each is set, so that removing it is a change.
pub fn disinherit(topic: &str, passing: &Configs) -> [Step; 2] {
    [true, false].map(|sets| {
        let change = |(key, value): (&String, &String)| ConfigChange {
            key: key.clone(),
            from: None,
            to: sets.then(|| value.clone()),
        };
        Step::AlterConfigs { topic: topic.into(), changes: passing.iter().map(change).collect() }
    })
}

/// The overrides that a topic loses nothing without, such as a retention that is shorter than the default.
fn dispensable(overrides: &Configs, defaults: &Configs) -> Configs {
    let with: Configs = defaults.iter().chain(overrides).map(|(key, value)| (key.clone(), value.clone())).collect();
    let is_harmless = |key: &String| {
        let without = defaults.get(key).map(|default| with.clone().into_iter().chain([(key.clone(), default.clone())]));
        without.is_some_and(|without| harm::of_change(&with, &without.collect(), &[key]).is_empty())
    };
    overrides.iter().filter(|(key, _)| is_harmless(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
}

impl Kafka {
    async fn set_overrides(&self, all: &[Overrides]) {
        self.batched(all.chunks(100).collect(), |admin, batch| admin.alter_configs(batch, false)).await;
    }

    /// Deletes topics, and first removes the overrides that they can do without. One that stays gets them back.
    pub(super) async fn delete_leaving_nothing(&self, names: &[String]) -> Vec<Result<()>> {
        let mut stripped = BTreeMap::new();
        let topics = self.readable_topics(names).await.unwrap_or_default();
        if topics.live.values().any(|topic| !topic.overrides.is_empty()) {
            let defaults = self.facts().await.unwrap_or_default().defaults.into_iter().chain(topics.defaults).collect();
            stripped.extend(topics.live.iter().map(|(name, topic)| (name, dispensable(&topic.overrides, &defaults))));
            stripped.retain(|_, overrides| !overrides.is_empty());
        }
        let change = |name: &String, keeps: bool| -> Option<Overrides> {
            let values = stripped.get(name)?.iter().map(|(key, value)| (key.clone(), keeps.then(|| value.clone())));
            Some((ConfigTarget::Topic(name.clone()), values.collect()))
        };
        self.set_overrides(&Vec::from_iter(names.iter().filter_map(|name| change(name, false)))).await;
        let results = self.batched(batches(names), |admin, batch| admin.delete_topics(batch)).await;
        let stays =
            |result: &Result<()>| result.as_ref().is_err_and(|why| why.code != UNKNOWN_TOPIC && !why.is_transient());
        let kept = names.iter().zip(&results).filter(|(_, result)| stays(result));
        self.set_overrides(&Vec::from_iter(kept.filter_map(|(name, _)| change(name, true)))).await;
        results
    }
}
