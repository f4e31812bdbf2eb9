//! Getting past a bad message, and sending dead letters back. Both copy messages, so both need the right to write.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Operation;
use model::actor::Standing;
use model::audit::Entry;
use model::configs::CLEANUP;
use model::count;
use model::error::{Error, Result};
use model::message::Position;
use model::recovery::{MAX_REPLAY, Pick, Recovery, Skip};
use model::typed::TopicName;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::group;
use crate::diff::Draft;
use crate::item::Touch;
use crate::record::Record;
use crate::snapshot::answer;
use crate::{OffsetMove, Seen, Sign, Step, Work};

/// How long a park waits for the group's members to leave, in seconds.
const PATIENCE: i64 = 86_400;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ParkOrder {
    pub topic: TopicName,
    pub group: String,
    pub partition: i32,
    /// The message that the asker has seen. If another holds the partition up now, nothing is done.
    pub offset: Option<i64>,
    pub dead_letter: Option<TopicName>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReplayOrder {
    pub topic: TopicName,
    pub messages: BTreeSet<Position>,
    /// `None` is each message's origin.
    pub to: Option<TopicName>,
    /// Also those that were replayed before.
    pub again: bool,
}

pub(super) fn seen(d: &Draft<'_>, topic: &str) -> Result<Seen> {
    answer(Some(&Ok(())).filter(|_| d.s.broker.fresh))?;
    d.s.broker.topics.get(topic).cloned().ok_or_else(|| Error::conflict(format!("{topic} is not on the broker.")))
}

pub(super) fn is_compacted(d: &Draft<'_>, topic: &Seen) -> bool {
    topic.spec.configs.get(CLEANUP).or(d.s.facts.defaults.get(CLEANUP)).is_some_and(|how| how.contains("compact"))
}

/// Unless the item's team may do this to the topic anyway, the topic's team must agree.
fn borrow(d: &mut Draft<'_>, operation: Operation, topic: &str) -> Result<Seen> {
    let record = d.used_topic(topic)?;
    if d.item.team.as_ref().is_none_or(|team| !d.s.teams_that(operation, topic).contains(team)) {
        d.touch(record.map_or(Touch::Unowned, |record| Touch::Lent(record.team)));
    }
    seen(d, topic)
}

fn queue(d: &mut Draft<'_>, topic: &str, picks: Vec<Pick>, skip: Option<Skip>, entry: Entry) {
    let names: BTreeSet<&str> = picks.iter().map(|pick| pick.to.as_str()).chain([topic]).collect();
    let with_id = |name: &str| (name.to_string(), d.s.broker.topics.get(name).and_then(|seen| seen.id.clone()));
    let recovery = Recovery {
        topic_ids: names.into_iter().map(with_id).collect(),
        id: d.s.new_id(),
        team: d.item.team.clone(),
        topic: topic.into(),
        picks,
        skip,
        copied: 0,
        ends: None,
        expires: d.s.now.unix_timestamp() + PATIENCE,
    };
    d.queue(Work::Recover(Box::new(recovery)), entry);
}

pub(crate) fn park(d: &mut Draft<'_>, order: &ParkOrder) -> Result<()> {
    let ParkOrder { topic, group, partition, .. } = order.clone();
    d.label(Sign::Change, format!("group {group}"), format!("Park and skip a message of {topic} for {group}"));
    group::act_on(d, &group, Some(&topic))?;
    borrow(d, Operation::Read, &topic)?;
    let unnamed =
        || Error::invalid("dead_letter", "Name the dead-letter topic. The topic's page can make one for its consumer.");
    let to = order.dead_letter.as_ref().ok_or_else(unnamed)?;
    if *to == topic {
        return Err(Error::invalid("dead_letter", format!("That would put it back into {topic}. Name another topic.")));
    }
    let target = borrow(d, Operation::Write, to).map_err(|error| error.at("dead_letter"))?;
    if is_compacted(d, &target) {
        return Err(Error::invalid("dead_letter", format!("{to} is compacted, so it could discard the message.")));
    }
    let facts = group::reader_of(d, &group, &topic)?;
    let from = facts.commits.get(&(topic.to_string(), partition)).copied();
    let blocker = answer(d.s.broker.blockers.get(&(topic.to_string(), group.clone(), partition)))?;
    let offset = match (blocker, order.offset) {
        (None, _) => {
            return Err(Error::conflict(format!(
                "{group} has read all of partition {partition}, so nothing holds it up."
            )));
        }
        (Some(now), Some(seen)) if now != seen => {
            return Err(Error::conflict(format!(
                "{group} is at offset {now} now, and not at {seen}. Look at it again."
            ))
            .at("offset"));
        }
        (Some(now), _) => now,
    };
    let is_twin = |other: &&Recovery| {
        other.topic == *topic
            && other.picks[0].at.partition == partition
            && other.skip.as_ref().is_some_and(|skip| skip.group == group)
    };
    if d.s.records.recoveries.values().any(|other| is_twin(&other)) {
        return Err(Error::conflict("A park of this message is already waiting for the group's members to leave."));
    }

    let picks = vec![Pick { at: Position { partition, offset }, to: to.to_string(), partition: Some(partition) }];
    let moves = vec![OffsetMove { partition, from, to: offset + 1, start: offset, end: offset + 1 }];
    d.step(Step::copy(&topic, picks.clone(), Some(group.clone())));
    d.step(Step::MoveOffsets {
        group: group.clone(),
        topic: topic.to_string(),
        to: format!("offset {} of partition {partition}", offset + 1),
        moves,
    });
    if facts.is_live {
        d.say(Sign::Change, "the group still has members, so this is done as soon as they have left");
    }
    let entry = Entry::new("group.park", &group).team(d.item.team.as_deref());
    let entry =
        entry.detail(format!("{topic}: offset {offset} of partition {partition} is copied to {to}, and skipped."));
    queue(d, &topic, picks, Some(Skip { group, from, waits: facts.is_live }), entry);
    Ok(())
}

pub(crate) fn replay(d: &mut Draft<'_>, ReplayOrder { topic, messages, to, again }: &ReplayOrder) -> Result<()> {
    let what = format!("{} of {topic}", count(messages.len(), "dead letter"));
    d.label(Sign::Add, format!("replay of {topic}"), format!("Replay {what}"));
    d.topic(topic, Standing::Owner)?.require_usable()?;
    if !(1..=MAX_REPLAY).contains(&messages.len()) {
        return Err(Error::invalid("messages", format!("Choose from 1 to {MAX_REPLAY} messages.")));
    }
    let found = answer(d.s.broker.glimpses.get(topic.as_str()))?;
    let waiting = d.s.records.recoveries.values().filter(|other| other.skip.is_none() && other.topic == **topic);
    let waiting: BTreeSet<Position> = waiting.flat_map(|other| &other.picks).map(|pick| pick.at).collect();
    let mut picks = Vec::new();
    for at in messages {
        let gone = || Error::conflict(format!("{topic} has no message {at}. It may have expired.")).at("messages");
        let origin = found.iter().find(|one| one.at == *at).ok_or_else(gone)?.origin.clone();
        if waiting.contains(at) || !again && d.s.records.replayed.contains(&(topic.to_string(), *at)) {
            let why = format!("The message {at} has been replayed already. Leave it out, or choose “again”.");
            return Err(Error::conflict(why).at("again"));
        }
        let nameless =
            || Error::invalid("to", format!("The message {at} doesn't say where it came from. Name a topic."));
        let (to, partition) = to.as_ref().map(|to| (to.to_string(), None)).or(origin).ok_or_else(nameless)?;
        picks.push(Pick { at: *at, to, partition });
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    picks.iter().for_each(|pick| *counts.entry(pick.to.clone()).or_default() += 1);
    // First, so that the judge refuses a forged origin whatever else is wrong.
    d.step(Step::copy(topic, picks.clone(), None));
    for to in counts.keys() {
        if **topic == **to {
            return Err(Error::invalid("to", format!("That would put them back into {topic}. Name another topic.")));
        }
        borrow(d, Operation::Write, to).map_err(|error| Error::invalid("to", error.message))?;
    }
    let places = Vec::from_iter(messages.iter().map(Position::to_string));
    let targets = Vec::from_iter(counts.keys().map(String::as_str)).join(", ");
    let entry = Entry::new("messages.replay", topic)
        .team(d.item.team.as_deref())
        .after(BTreeMap::from([("messages", places.join(" "))]));
    queue(d, topic, picks, None, entry.detail(format!("{what}, to {targets}.")));
    Ok(())
}

pub(crate) fn cancel(d: &mut Draft<'_>, id: Uuid) -> Result<()> {
    d.label(Sign::Remove, "recovery".into(), "Cancel a park or a replay".into());
    let found = d.s.records.recoveries.iter().find(|(_, recovery)| recovery.id == id);
    let (change, recovery) =
        found.map(|(change, one)| (*change, one.clone())).ok_or_else(|| Error::conflict("That has ended already."))?;
    d.act_for(Standing::Owner, recovery.team.as_deref());
    let (action, object) =
        recovery.skip.map_or(("messages.cancel", recovery.topic.clone()), |skip| ("group.cancel", skip.group));
    d.say(Sign::Remove, format!("what is left to do with messages of {}", recovery.topic));
    d.record(
        Entry::new(action, object)
            .team(recovery.team.as_deref())
            .detail(format!("{}: {} had been copied.", recovery.topic, recovery.copied)),
    );
    d.put(Record::Cancelled(change));
    Ok(())
}
