//! Keeps a quarantined topic's messages from expiring. Its record goes on holding the settings that its team chose.

use model::audit::Entry;
use model::configs::{CLEANUP, RETENTION, SIZE_LIMIT};
use model::error::{Error, Result};
use model::record::{Hold, Status, TopicRecord};
use model::topic::{Delta, TopicSpec};
use time::Duration;

use crate::diff::Draft;
use crate::step::{Sign, align};
use crate::work::Work;

/// For each cleanup policy, the values under which it removes nothing. The lag is a century, since sums with the
/// largest number overflow.
const SUSPENDED: [(&str, &str, &str); 4] = [
    ("delete", RETENTION, "-1"),
    ("delete", SIZE_LIMIT, "-1"),
    ("compact", "min.compaction.lag.ms", "3153600000000"),
    ("compact", "max.compaction.lag.ms", "9223372036854775807"),
];

/// The broker's settings, once the edits that are on their way are through.
fn actual(d: &Draft<'_>, topic: &TopicRecord) -> TopicSpec {
    let seen = d.s.broker.topics.get(topic.name.as_str()).map_or_else(|| topic.on_broker(), |seen| seen.spec.clone());
    topic.edits.iter().fold(seen, |spec, edit| spec.with(edit))
}

/// Adds the steps that suspend a topic's retention, and returns them as a change with the hold to record.
pub(super) fn suspend(d: &mut Draft<'_>, topic: &TopicRecord) -> (Hold, Delta) {
    let (actual, now) = (actual(d, topic), d.s.now);
    let blank = || Hold { configs: Default::default(), before: Default::default(), since: now, until: None };
    let mut hold = topic.hold.clone().unwrap_or_else(blank);
    // Readers are still owed what is left of the time since an earlier restore.
    hold.since = hold.until.take().map_or(hold.since, |until| now - (until - now).max(Duration::ZERO));
    // A read lags, and another tool may have changed the broker, so both sides count.
    let sides = [&actual, &topic.intended()].map(|spec| spec.configs.clone());
    let values = |key: &str| sides.each_ref().map(|own| own.get(key).or(d.s.facts.defaults.get(key)).cloned());
    for (policy, key, value) in SUSPENDED {
        let applies = values(CLEANUP).iter().any(|own| own.as_deref().unwrap_or("delete").contains(policy));
        if applies && values(key).iter().any(|own| own.as_deref() != Some(value)) {
            hold.configs.insert(key.into(), value.into());
            hold.before.entry(key.into()).or_insert_with(|| actual.configs.get(key).cloned());
        }
    }
    let configs = hold.configs.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect();
    let delta = Delta { configs, ..Delta::default() };
    d.item.unrehearsed |= !d.s.broker.topics.contains_key(topic.name.as_str());
    d.steps(align(&topic.name, &actual, &delta, false));
    (hold, delta)
}

/// The hold of a topic that is being restored. Its readers get as long again as they were shut out.
pub(super) fn after_restore(d: &mut Draft<'_>, topic: &TopicRecord) -> Option<Hold> {
    let hold = topic.hold.clone().filter(|hold| !hold.configs.is_empty())?;
    d.say(Sign::Change, "its retention returns after as long again as the quarantine lasted");
    // Times are stored in whole seconds.
    Some(Hold { until: Some(d.s.now + (d.s.now - hold.since) + Duration::SECOND), ..hold })
}

/// Has Kafka change settings that the record doesn't follow.
pub(crate) fn send_hold(d: &mut Draft<'_>, name: &str, actual: &TopicSpec, delta: Delta, entry: Entry) {
    d.item.unrehearsed = true;
    d.steps(align(name, actual, &delta, false));
    if !delta.is_empty() {
        d.queue(Work::Hold { delta, quarantines: false }, entry);
    }
}

pub(crate) fn tend_retention(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("topic {name}"), format!("Tend the retention of {name}"));
    let topic = d.topic(name, model::actor::Standing::Member)?;
    let hold = match (topic.status, topic.hold.clone()) {
        (Status::Quarantined, None) => {
            let (hold, delta) = suspend(d, &topic);
            let entry = topic.entry("topic.hold").detail("Its retention is suspended while it is quarantined.");
            d.queue(Work::Hold { delta, quarantines: false }, entry);
            Some(hold)
        }
        (Status::Active, Some(Hold { mut before, configs, until: Some(until), .. })) if until <= d.s.now => {
            let (actual, entry) = (actual(d, &topic), topic.entry("topic.unhold").detail("Its own retention returns."));
            // What another tool has set since is drift, for people to settle.
            before.retain(|key, _| actual.configs.get(key) == configs.get(key));
            send_hold(d, name, &actual, Delta { configs: before, ..Delta::default() }, entry);
            None
        }
        _ => return Err(Error::conflict(format!("The retention of {name} is as it should be."))),
    };
    d.put_topic(TopicRecord { hold, ..topic });
    Ok(())
}
