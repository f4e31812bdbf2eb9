//! The limits that admins set for teams.

use model::audit::Entry;
use model::error::{Problems, Result};
use model::limits::Limits;

use crate::Sign;
use crate::diff::Draft;
use crate::item::Touch;
use crate::record::{Change, Record};

/// What the team has already is left as it is.
pub(crate) fn set_limits(d: &mut Draft<'_>, team: &str, after: Option<Limits>) -> Result<()> {
    d.label(Sign::Change, format!("limits of {team}"), format!("Set the limits of {team}"));
    d.touch(Touch::Platform);
    let (mut problems, given) = (Problems::default(), after.unwrap_or_default());
    for (field, limit) in [("topics", given.topics), ("partitions", given.partitions), ("connectors", given.connectors)]
    {
        if limit.is_some_and(|n| n < 0) {
            problems.add(field, "Enter 0 or more, or leave it empty.");
        }
    }
    problems.extend(given.quota.problems());
    problems.finish()?;
    d.admitted(team)?;
    let before = d.s.records.limits.get(team).copied();
    d.say(Sign::Change, format!("the limits of {team}"));
    d.record(Entry::new("limits.set", team).team(team).before(before).after(after));
    d.put(Record::Limits { team: team.into(), change: Change { before, after } });
    Ok(())
}
