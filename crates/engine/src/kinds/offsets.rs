//! Resetting an inactive group's offsets on one topic.

use std::collections::BTreeMap;

use model::acl::Resource;
use model::actor::Standing;
use model::audit::Entry;
use model::error::{Error, Kind, Result};
use model::names;
use model::ownership::Name;
use serde::Serialize;
use utoipa::ToSchema;

use crate::diff::Draft;
use crate::{Sign, Step};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct OffsetMove {
    pub partition: i32,
    /// Absent where the group has committed nothing.
    pub from: Option<i64>,
    pub to: i64,
    /// The end of the partition.
    pub end: i64,
}

/// Done within the request and never later, since by then the group may be running again.
pub(crate) fn reset(d: &mut Draft<'_>, topic: &str, group: &str, to: &str) -> Result<()> {
    d.label(Sign::Change, format!("group {group}"), format!("Reset the offsets of {group}"));
    names::check_id(group).map_err(|why| Error::invalid("group", why))?;
    let held = d.s.records.reservations_at(&Name::literal(Resource::Group, group));
    d.item.team = held.first().map(|held| held.team.clone());
    d.act_for(Standing::Owner, d.item.team.clone().as_deref());

    let record = d.s.records.topic(topic).cloned();
    match &record {
        Some(record) if record.purge_at.is_some() => record.require_usable()?,
        Some(record) => d.pin_topic(record),
        None if d.s.is_on_broker(topic) => {}
        None => return Err(d.no_topic(topic, Standing::Owner)),
    }
    let down = || Err(Error::new(Kind::Unavailable, "The cluster doesn't answer, and this can't be done without it."));
    let moves = d.s.broker.offsets.clone().unwrap_or_else(down)?;
    let mut rules = d.s.records.grants_on(topic).into_iter().flat_map(|grant| &grant.acls);
    if !rules.any(|rule| rule.covers(Resource::Group, group)) && moves.iter().all(|one| one.from.is_none()) {
        return Err(Error::invalid("group", format!("{group} has never read {topic}, and has no grant to.")));
    }

    let by_partition = |offset: fn(&OffsetMove) -> Option<i64>| -> BTreeMap<_, _> {
        moves.iter().map(|one| (format!("partition {}", one.partition), offset(one))).collect()
    };
    let entry = Entry::new("group.reset", group).team(d.item.team.as_deref()).topic(record.map(|record| record.id));
    let entry = entry.before(by_partition(|one| one.from)).after(by_partition(|one| Some(one.to)));
    let step = Step::MoveOffsets { group: group.into(), topic: topic.into(), to: to.into(), moves };
    d.prompt(vec![step], entry.detail(format!("On {topic}, to {to}.")));
    Ok(())
}
