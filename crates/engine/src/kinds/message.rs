//! Sending one message.

use model::audit::Entry;
use model::error::{Error, Result};
use model::message::Body;

use super::recovery::{is_compacted, seen};
use crate::diff::Draft;
use crate::{Sign, Step};

pub(crate) fn send(d: &mut Draft<'_>, topic: &str, partition: Option<i32>, body: &Body) -> Result<()> {
    d.label(Sign::Add, format!("message to {topic}"), format!("Send a message to {topic}"));
    let record = d.used_topic(topic)?;
    d.item.team = record.as_ref().map(|record| record.team.clone());
    let what = if body.value.is_some() { "A message" } else { "A tombstone" };
    let entry = Entry::new("message.send", topic)
        .team(d.item.team.as_deref())
        .detail(format!("{what} of {} bytes.", body.size()));
    // First, so that the judge refuses a stranger whatever else is wrong.
    d.prompt(vec![Step::SendMessage { topic: topic.into(), partition, body: body.clone() }], entry);
    let seen = seen(d, topic)?;
    if body.key.is_none() && is_compacted(d, &seen) {
        return Err(Error::invalid("key", format!("{topic} is compacted, so every message needs a key.")));
    }
    let count = seen.spec.partitions;
    match partition {
        Some(n) if !(0..count).contains(&n) => {
            Err(Error::invalid("partition", format!("{topic} has the partitions 0 to {}.", count - 1)))
        }
        _ => Ok(()),
    }
}
