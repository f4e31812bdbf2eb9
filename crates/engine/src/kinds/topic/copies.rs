//! Retry and dead-letter topics, which are guarded as the topics are whose messages they get.

use std::collections::BTreeSet;

use model::configs::{Configs, RETENTION};
use model::record::TopicRecord;
use serde_json::json;

use super::TopicOrder;
use crate::Sign;
use crate::diff::Draft;
use crate::record::{Change, Record};

const LARGEST_MESSAGE: &str = "max.message.bytes";

impl TopicOrder {
    /// A message that has failed must fit, too.
    pub(crate) fn for_copies_of(sources: &[TopicRecord]) -> Self {
        let largest = sources.iter().filter_map(|topic| topic.configs.get(LARGEST_MESSAGE)?.parse::<i64>().ok()).max();
        let strictest = sources.iter().max_by_key(|topic| topic.about.classification);
        let retention = strictest.and_then(|topic| topic.configs.get(RETENTION));
        let mut configs = Configs::from_iter(retention.map(|value| (RETENTION.into(), value.clone())));
        configs.extend(largest.map(|bytes| (LARGEST_MESSAGE.into(), bytes.to_string())));
        Self {
            masks: Vec::from_iter(sources.iter().flat_map(|topic| topic.masks.clone()).collect::<BTreeSet<_>>()),
            about: strictest.map(|topic| topic.about.clone()).unwrap_or_default(),
            configs,
            ..Self::default()
        }
    }
}

/// Gives a team's existing topic the masks and the classification that it lacks. Its retention stays, so no message is lost.
pub(crate) fn guard_copies(d: &mut Draft<'_>, name: &str, team: &str, sources: &[TopicRecord]) {
    let Some(before) =
        d.s.records.topic(name).filter(|topic| topic.team == team && topic.require_usable().is_ok()).cloned()
    else {
        return;
    };
    let (wanted, mut after) = (TopicOrder::for_copies_of(sources), before.clone());
    for path in wanted.masks.into_iter().filter(|path| !before.masks.contains(path)) {
        d.say(Sign::Add, format!("mask on {path} in {name}"));
        after.masks.push(path);
    }
    if let Some(class) = wanted.about.classification.filter(|class| Some(*class) > before.about.classification) {
        d.say(Sign::Change, format!("classification of {name}: {class}"));
        after.about.classification = Some(class);
    }
    if after != before {
        let guards = |topic: &TopicRecord| json!({"masks": topic.masks, "classification": topic.about.classification});
        let why = "It gets copies of a guarded topic's messages.";
        d.record(before.entry("topic.edit").detail(why).before(guards(&before)).after(guards(&after)));
        after.version += 1;
        d.put_along(Record::Topic(Box::new(Change { before: Some(before), after: Some(after) })));
    }
}
