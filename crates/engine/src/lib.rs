//! The one planner: a pure function from desired and actual state to steps.
//!
//! It never does I/O or reads a clock.

pub mod drift;
pub mod report;
pub mod request;
mod step;

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::configs::same_override;
use model::topic::{Delta, TopicSpec};
pub use step::{ConfigChange, Line, Sign, Step};

#[derive(Debug, Clone, Default)]
pub struct State {
    pub topics: BTreeMap<String, TopicSpec>,
    pub acls: BTreeSet<Acl>,
}

impl State {
    pub fn of_topic(name: &str, spec: TopicSpec) -> Self {
        Self { topics: [(name.to_string(), spec)].into(), ..Self::default() }
    }
}

/// How much of one topic a plan may touch.
#[derive(Debug, Clone)]
pub enum Reach {
    /// Create it or bring every setting in line.
    Whole,
    /// Only what the change names.
    Parts(Delta),
    /// Delete it, if it is not desired. No other reach ever deletes.
    Removal,
}

/// What a plan may touch. Anything else is left alone, whatever the two states say.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub topics: BTreeMap<String, Reach>,
    pub acls: BTreeSet<Acl>,
    /// Reads lag writes, so a config or ACL that looks right may be about to change. With this,
    /// those that the scope names are written anyway, which is harmless.
    pub resend: bool,
}

impl Scope {
    pub fn of_topic(name: &str, reach: Reach) -> Self {
        Self { topics: [(name.to_string(), reach)].into(), ..Self::default() }
    }
}

/// The steps from `actual` to `desired`, with every addition before any removal.
pub fn plan(desired: &State, actual: &State, scope: &Scope) -> Vec<Step> {
    let mut steps = Vec::new();
    for (name, reach) in &scope.topics {
        let topic = name.clone();
        match (desired.topics.get(name), actual.topics.get(name), reach) {
            (Some(spec), None, Reach::Whole) => steps.push(Step::CreateTopic { topic, spec: spec.clone() }),
            (None, Some(_), Reach::Removal) => steps.push(Step::DeleteTopic { topic }),
            (Some(want), Some(have), Reach::Whole) => steps.extend(align(name, want, have, None, false)),
            (Some(want), Some(have), Reach::Parts(delta)) => {
                steps.extend(align(name, want, have, Some(delta), scope.resend))
            }
            _ => {}
        }
    }
    for acl in &scope.acls {
        let wanted = desired.acls.contains(acl);
        if scope.resend || wanted != actual.acls.contains(acl) {
            let acl = acl.clone();
            steps.push(if wanted { Step::AddAcl { acl } } else { Step::RemoveAcl { acl } });
        }
    }
    steps.sort_by_key(Step::phase);
    steps
}

/// The steps for one change to one topic.
pub fn plan_edit(name: &str, current: &TopicSpec, delta: &Delta) -> Vec<Step> {
    let (desired, actual) = (State::of_topic(name, current.with(delta)), State::of_topic(name, current.clone()));
    plan(&desired, &actual, &Scope::of_topic(name, Reach::Parts(delta.clone())))
}

/// The steps that add some ACLs and remove others.
pub fn plan_acls(add: impl IntoIterator<Item = Acl>, remove: impl IntoIterator<Item = Acl>) -> Vec<Step> {
    let desired = State { acls: add.into_iter().collect(), ..State::default() };
    let actual = State { acls: remove.into_iter().collect(), ..State::default() };
    plan(&desired, &actual, &Scope { acls: &desired.acls | &actual.acls, ..Scope::default() })
}

fn align(name: &str, want: &TopicSpec, have: &TopicSpec, only: Option<&Delta>, resend: bool) -> Vec<Step> {
    let keys: BTreeSet<&String> = match only {
        Some(delta) => delta.configs.keys().collect(),
        None => want.configs.keys().chain(have.configs.keys()).collect(),
    };
    let changes: Vec<ConfigChange> = keys
        .into_iter()
        .map(|key| ConfigChange {
            key: key.clone(),
            from: have.configs.get(key).cloned(),
            to: want.configs.get(key).cloned(),
        })
        .filter(|c| resend || !same_override(&c.key, c.from.as_ref(), c.to.as_ref()))
        .collect();
    let topic = || name.to_string();
    let mut steps = Vec::new();
    if !changes.is_empty() {
        steps.push(Step::AlterConfigs { topic: topic(), changes });
    }
    let (from, to) = (have.partitions, want.partitions);
    if from != to && only.is_none_or(|delta| delta.partitions.is_some()) {
        steps.push(if to > from {
            Step::AddPartitions { topic: topic(), from, to }
        } else {
            Step::KeepPartitions { topic: topic(), actual: from, wanted: to }
        });
    }
    let (from, to) = (have.replication_factor, want.replication_factor);
    if from != to && only.is_none_or(|delta| delta.replication_factor.is_some()) {
        steps.push(Step::ChangeReplication { topic: topic(), from, to });
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::acl::quarantine;

    fn spec(partitions: i32, configs: &[(&str, &str)]) -> TopicSpec {
        let configs = configs.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
        TopicSpec { partitions, replication_factor: 1, configs }
    }

    #[test]
    fn only_a_removal_deletes() {
        let actual = State::of_topic("t", spec(1, &[]));
        for scope in [Scope::default(), Scope::of_topic("t", Reach::Whole)] {
            assert_eq!(plan(&State::default(), &actual, &scope), []);
        }
        let steps = plan(&State::default(), &actual, &Scope::of_topic("t", Reach::Removal));
        assert_eq!(steps, [Step::DeleteTopic { topic: "t".into() }]);
    }

    #[test]
    fn an_edit_touches_only_what_it_names() {
        let delta = Delta { configs: [("retention.ms".into(), Some("5".into()))].into(), ..Delta::default() };
        let desired = State::of_topic("t", spec(9, &[("retention.ms", "5")]));
        let actual = State::of_topic("t", spec(1, &[("segment.ms", "7")]));
        let changes = vec![ConfigChange { key: "retention.ms".into(), from: None, to: Some("5".into()) }];
        assert_eq!(
            plan(&desired, &actual, &Scope::of_topic("t", Reach::Parts(delta))),
            [Step::AlterConfigs { topic: "t".into(), changes }]
        );
    }

    #[test]
    fn partitions_never_shrink_and_spelling_is_no_change() {
        let desired = State::of_topic("t", spec(1, &[("cleanup.policy", "delete, compact")]));
        let actual = State::of_topic("t", spec(3, &[("cleanup.policy", "compact,delete")]));
        let steps = plan(&desired, &actual, &Scope::of_topic("t", Reach::Whole));
        assert_eq!(steps, [Step::KeepPartitions { topic: "t".into(), actual: 3, wanted: 1 }]);
    }

    #[test]
    fn acls_are_added_before_any_is_removed() {
        let steps = plan_acls(quarantine("z"), quarantine("a"));
        assert!(matches!(
            steps[..],
            [Step::AddAcl { .. }, Step::AddAcl { .. }, Step::RemoveAcl { .. }, Step::RemoveAcl { .. }]
        ));
    }
}
