//! Moving an inactive group's offsets on one topic, and deleting such a group.

use std::collections::BTreeMap;

use model::acl::Resource;
use model::actor::Standing;
use model::audit::Entry;
use model::error::{Error, Result};
use model::names;
use model::ownership::Name;
use model::typed::TopicName;
use model::units::thousands;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::diff::Draft;
use crate::snapshot::answer;
use crate::{Sign, Step};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OffsetOrder {
    pub topic: TopicName,
    pub group: String,
    /// `earliest`, `latest`, a time, an offset, or a count with its sign.
    pub to: String,
    /// `None` is all of them.
    pub partitions: Option<Vec<i32>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct OffsetMove {
    pub partition: i32,
    /// Absent where the group has committed nothing.
    pub from: Option<i64>,
    pub to: i64,
    #[serde(skip)]
    pub start: i64,
    /// The end of the partition.
    pub end: i64,
}

impl OffsetMove {
    /// How many offsets it skips, or if negative reads again. No commit counts as the log's start.
    pub fn ahead(&self) -> i64 {
        self.to - self.from.unwrap_or(0).max(self.start).min(self.end)
    }
}

#[derive(Debug, Clone, Default)]
pub struct GroupFacts {
    pub is_live: bool,
    pub is_share_group: bool,
    /// By topic and partition.
    pub commits: BTreeMap<(String, i32), i64>,
}

/// Begins a change that an owner of the group's team makes. With a topic, the group may have yet to run.
pub(super) fn act_on(d: &mut Draft<'_>, group: &str, topic: Option<&str>) -> Result<()> {
    names::check_id(group).map_err(|why| Error::invalid("group", why))?;
    let held = d.s.records.reservations_at(&Name::literal(Resource::Group, group));
    let is_absent = matches!(d.s.broker.group_facts.get(group), Some(Ok(None)));
    // Before it counts as nobody's, or a typing mistake would read as a lack of permission.
    if is_absent && topic.is_none_or(|topic| held.is_empty() && !has_grant(d, group, topic)) {
        let why = format!("There is no group {group} on {}.", d.s.rules.cluster);
        return Err(if topic.is_some() { Error::invalid("group", why) } else { Error::not_found(why) });
    }
    d.item.team = held.first().map(|held| held.team.clone());
    d.act_for(Standing::Owner, d.item.team.clone().as_deref());
    Ok(())
}

fn has_grant(d: &Draft<'_>, group: &str, topic: &str) -> bool {
    d.s.records
        .grants_on(topic)
        .into_iter()
        .flat_map(|grant| &grant.acls)
        .any(|rule| rule.covers(Resource::Group, group))
}

/// What Kafka has of a group whose offsets on a topic may be moved.
pub(super) fn reader_of(d: &Draft<'_>, group: &str, topic: &str) -> Result<GroupFacts> {
    let facts = answer(d.s.broker.group_facts.get(group))?.unwrap_or_default();
    if facts.is_share_group {
        Err(Error::invalid("group", format!("{group} is a share group, whose offsets only Kafka's own tool moves.")))
    } else if !has_grant(d, group, topic) && facts.commits.keys().all(|(read, _)| read != topic) {
        Err(Error::invalid("group", format!("{group} has never read {topic}, and has no grant to.")))
    } else {
        Ok(facts)
    }
}

fn require_inactive(group: &str, facts: &GroupFacts) -> Result<()> {
    let active = Error::conflict(format!("{group} is active. Stop its consumers first.")).at("group");
    if facts.is_live { Err(active) } else { Ok(()) }
}

/// Done within the request and never later, since by then the group may be running again.
pub(crate) fn move_offsets(d: &mut Draft<'_>, OffsetOrder { topic, group, .. }: &OffsetOrder) -> Result<()> {
    d.label(Sign::Change, format!("group {group}"), format!("Move the offsets of {group}"));
    act_on(d, group, Some(topic))?;
    let record = d.used_topic(topic)?;
    let (to, moves) = answer(d.s.broker.offsets.as_ref())?;
    require_inactive(group, &reader_of(d, group, topic)?)?;

    let by_partition = |offset: fn(&OffsetMove) -> Option<i64>| -> BTreeMap<_, _> {
        moves.iter().map(|one| (format!("partition {}", one.partition), offset(one))).collect()
    };
    let entry = Entry::new("group.reset", group).team(d.item.team.as_deref()).topic(record.map(|record| record.id));
    let entry = entry.before(by_partition(|one| one.from)).after(by_partition(|one| Some(one.to)));
    let total = |sign: i64| moves.iter().map(|one| (one.ahead() * sign).max(0)).sum::<i64>();
    let effect = match [total(1), total(-1)].map(|n| (n > 0).then(|| model::count(thousands(n), "message"))) {
        [None, None] => "it skips nothing, and reads nothing again".into(),
        [Some(skipped), None] => format!("it skips up to {skipped}"),
        [None, Some(again)] => format!("it reads up to {again} again"),
        [Some(skipped), Some(again)] => format!("it skips up to {skipped}, and reads up to {again} again"),
    };
    let entry = entry.detail(format!("On {topic}, to {to}."));
    d.prompt(vec![Step::MoveOffsets { group: group.clone(), topic: topic.to_string(), to, moves }], entry);
    d.say(Sign::Change, effect);
    Ok(())
}

pub(crate) fn delete(d: &mut Draft<'_>, group: &str) -> Result<()> {
    d.label(Sign::Remove, format!("group {group}"), format!("Delete the group {group}"));
    act_on(d, group, None)?;
    let facts = answer(d.s.broker.group_facts.get(group))?.unwrap_or_default();
    require_inactive(group, &facts)?;
    // The audit row keeps them, so that they can be put back.
    let commits =
        facts.commits.iter().map(|((topic, partition), offset)| (format!("{topic}, partition {partition}"), *offset));
    let commits = BTreeMap::from_iter(commits);
    let entry = Entry::new("group.delete", group).team(d.item.team.as_deref()).before(&commits);
    d.prompt(vec![Step::DeleteGroup { group: group.into(), commits }], entry);
    Ok(())
}
