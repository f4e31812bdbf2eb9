//! How far a consumer group is behind, and whether it moves. Times are milliseconds since 1970.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::activity::{Activity, GroupState};

crate::word_enum! {
    /// From the best to the worst.
    GroupStatus { KeepingUp, Stopped, FallingBehind, Expired, Stuck }
}

impl GroupStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::KeepingUp => "keeping up",
            Self::Stopped => "stopped",
            Self::FallingBehind => "falling behind",
            Self::Expired => "messages expired unread",
            Self::Stuck => "stuck",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub id: String,
    pub client_id: String,
    pub host: String,
    /// By topic.
    pub partitions: BTreeMap<String, Vec<i32>>,
}

/// A group as Kafka shows it at one moment.
#[derive(Debug, Clone)]
pub struct Sighting {
    pub name: String,
    /// `consumer`, `share`, `streams`, `connect` or another program's own.
    pub kind: String,
    pub state: GroupState,
    pub members: Vec<Member>,
    /// The topics that its members read now.
    pub assigned: BTreeSet<String>,
    /// Every partition of each topic that it reads or has committed in.
    pub places: Vec<Place>,
    /// Those of its topics that didn't answer.
    pub unanswered: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub topic: String,
    pub partition: i32,
    pub committed: Option<i64>,
    pub start: i64,
    pub end: i64,
}

impl Place {
    /// The first offset that is there and unread. With no commit, that is the log's start.
    pub fn unread(&self) -> i64 {
        self.committed.unwrap_or(0).max(self.start)
    }

    pub fn behind(&self) -> i64 {
        (self.end - self.unread()).max(0)
    }
}

/// What a look at a partition has found from `from` on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Next {
    pub from: i64,
    /// The offset and time of the first message. `None` if up to `end` there are only markers and gaps.
    pub message: Option<(i64, i64)>,
    pub end: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartitionLag {
    #[serde(flatten)]
    pub place: Place,
    /// Offsets, and so at most this many messages.
    pub lag: i64,
    /// The offsets that were deleted before they were read.
    pub expired: i64,
    /// When the oldest unread message was written.
    pub waiting_since: Option<i64>,
    pub status: GroupStatus,
    /// False for a topic that a running group no longer reads.
    pub is_read: bool,
    /// Since when it has had messages to read and has not moved.
    pub stalled_since: Option<i64>,
    /// It got stuck at this commit. That lasts while its consumers are stopped.
    pub is_blocked: bool,
    next: Option<Next>,
    /// Below this offset, nothing unread was a message.
    clear_until: i64,
    /// Offsets with the times at which they were the log's end.
    marks: Vec<(i64, i64)>,
    /// When its wait was last compared, what it was, and whether it had grown.
    trend: Option<(i64, i64, bool)>,
    /// The log's end when it was first seen with no commit.
    first_end: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupLag {
    pub name: String,
    pub kind: String,
    pub state: GroupState,
    pub members: Vec<Member>,
    pub partitions: Vec<PartitionLag>,
    pub status: GroupStatus,
    /// When it was first seen with no members.
    left_at: Option<i64>,
    /// How often, and when last, it has committed without having members, as Flink's groups do.
    lone_commits: (u8, i64),
}

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub now: i64,
    /// When the group was last looked at.
    pub before: i64,
    pub stuck_after: i64,
}

const MAX_MARKS: usize = 12;

impl PartitionLag {
    fn known_next(&self, place: &Place) -> Option<Next> {
        self.next.filter(|next| next.from == place.unread() && (next.message.is_some() || next.end == place.end))
    }
}

/// Keeps the last mark at or below the first unread offset, and a few of those above it.
fn marks(before: Option<&PartitionLag>, place: &Place, next: Option<Next>, clock: Clock) -> Vec<(i64, i64)> {
    let mut marks = before.map_or_else(|| vec![(place.end, clock.now)], |before| before.marks.clone());
    if let Some(before) = before.filter(|before| before.place.end != place.end) {
        marks.extend([(before.place.end, clock.before), (place.end, clock.now)]);
    }
    marks.extend(next.and_then(|next| next.message).filter(|(_, at)| *at > 0));
    marks.sort_unstable();
    marks.dedup();
    marks.drain(..marks.partition_point(|(offset, _)| *offset <= place.unread()).saturating_sub(1));
    while marks.len() > MAX_MARKS {
        let closest = (1..marks.len() - 1).min_by_key(|at| marks[at + 1].1 - marks[at - 1].1);
        marks.remove(closest.unwrap_or(1));
    }
    marks
}

fn written_at(offset: i64, marks: &[(i64, i64)]) -> Option<i64> {
    match *marks {
        [(low, from), (high, to), ..] if low <= offset => {
            Some(from + ((to - from) as f64 * (offset - low) as f64 / (high - low) as f64) as i64)
        }
        _ => marks.first().map(|(_, at)| *at),
    }
}

/// What the partitions of a group share.
struct Setting<'a> {
    sighting: &'a Sighting,
    clock: Clock,
    is_live: bool,
    /// It has members, or had them so lately that it may be crashing and starting again.
    is_trying: bool,
    is_running: bool,
    with_commits: BTreeSet<&'a str>,
}

impl Setting<'_> {
    fn partition(&self, place: &Place, before: Option<&PartitionLag>, found: Option<Next>) -> PartitionLag {
        let Self { sighting, clock: clock @ Clock { now, stuck_after, .. }, .. } = *self;
        // A log that has shrunk is another topic's.
        let before = before.filter(|before| before.place.end <= place.end);
        let unmoved = before.filter(|before| before.place.committed == place.committed);
        let next = found.or(before.and_then(|before| before.known_next(place)));
        let first = next.map_or(place.unread(), |next| next.message.map_or(place.end, |(offset, _)| offset));
        let lag = (place.end - first).max(0);
        let is_read = match sighting.state == GroupState::Stable && !sighting.assigned.is_empty() {
            true => sighting.assigned.contains(&place.topic),
            false => before.is_none_or(|before| before.is_read),
        };

        let committed = place.committed.unwrap_or(i64::MAX);
        let cleared = unmoved.map_or(committed, |before| before.clear_until);
        let gone = (place.start - cleared).max(0);
        // One offset may be a marker. And a group that moves may have read them since its commit was asked for.
        let saw_it =
            unmoved.is_some_and(|before| before.expired > 0 || before.next.is_some_and(|n| n.message.is_some()));
        let expired = if (gone > 1 || saw_it) && (unmoved.is_some() || !self.is_live) { gone } else { 0 };

        let marks = if lag > 0 { marks(before, place, next, clock) } else { Vec::new() };
        let stamp = next.and_then(|next| next.message).map(|(_, at)| at).filter(|at| *at > 0);
        let waiting_since = stamp.or_else(|| written_at(first, &marks)).filter(|_| lag > 0);
        let first_end = unmoved.map_or(place.end, |before| before.first_end);
        // A consumer that began at the end of a quiet partition has nothing to commit there.
        let is_expected =
            place.committed.is_some() || place.end > first_end || !self.with_commits.contains(&*place.topic);
        let has_work = is_read && is_expected && (lag > 1 || lag == 1 && next.is_some());
        let stalled_since = (has_work && self.is_trying).then(|| unmoved.and_then(|b| b.stalled_since).unwrap_or(now));
        let was_blocked = has_work && unmoved.is_some_and(|before| before.is_blocked);
        // Between two crashes it has no members, and is as stuck as before.
        let is_stuck = (self.is_live || was_blocked) && stalled_since.is_some_and(|since| now - since >= stuck_after);

        let wait = waiting_since.map_or(0, |since| now - since);
        let trend = (has_work && self.is_running).then(|| match before.and_then(|before| before.trend) {
            Some(trend @ (at, ..)) if now - at < stuck_after / 4 => trend,
            Some((_, earlier, _)) => (now, wait, wait >= earlier),
            None => (now, wait, false),
        });
        let status = match trend {
            _ if is_stuck => GroupStatus::Stuck,
            _ if expired > 0 && is_read => GroupStatus::Expired,
            _ if !self.is_running || !is_read => GroupStatus::Stopped,
            Some((.., true)) if wait >= stuck_after / 2 => GroupStatus::FallingBehind,
            _ => GroupStatus::KeepingUp,
        };
        PartitionLag {
            is_blocked: place.committed.is_some() && (is_stuck || was_blocked),
            clear_until: if gone == 0 { cleared.max(first) } else { cleared },
            place: place.clone(),
            lag,
            expired,
            waiting_since,
            status,
            is_read,
            stalled_since,
            next,
            marks,
            trend,
            first_end,
        }
    }
}

fn by_place(before: Option<&GroupLag>) -> BTreeMap<(&str, i32), &PartitionLag> {
    let all = before.into_iter().flat_map(|before| &before.partitions);
    all.map(|one| ((one.place.topic.as_str(), one.place.partition), one)).collect()
}

impl Sighting {
    /// The places at which a look would tell a message from a marker, or give its age. That costs a fetch, so unless
    /// `thorough` it leaves out those that move.
    pub fn worth_a_look(&self, before: Option<&GroupLag>, thorough: bool) -> Vec<&Place> {
        let before = by_place(before);
        let is_worth = |place: &&Place| match before.get(&(place.topic.as_str(), place.partition)) {
            Some(before) if before.known_next(place).is_some() => false,
            Some(before) => thorough || before.place.committed == place.committed || place.behind() <= 2,
            None => true,
        };
        self.places.iter().filter(|place| place.behind() > 0).filter(is_worth).collect()
    }

    /// `found` gives what the looks have found. The same sighting of a group at rest gives the same result again.
    pub fn assess(&self, before: Option<&GroupLag>, found: impl Fn(&Place) -> Option<Next>, clock: Clock) -> GroupLag {
        let (earlier, is_live) = (by_place(before), self.state != GroupState::Empty);
        let of = |place: &Place| earlier.get(&(place.topic.as_str(), place.partition)).copied();
        let left_at = (!is_live).then(|| before.map_or(0, |before| before.left_at.unwrap_or(clock.now)));
        let has_moved = self.places.iter().any(|place| of(place).is_some_and(|b| b.place.committed < place.committed));
        let lone_commits = match before.filter(|before| !is_live && before.left_at.is_some()).map(|b| b.lone_commits) {
            Some((times, _)) if has_moved => (times.saturating_add(1), clock.now),
            Some(known @ (_, at)) if clock.now - at < clock.stuck_after => known,
            _ => (0, 0),
        };
        let setting = Setting {
            sighting: self,
            clock,
            is_live,
            is_trying: left_at.is_none_or(|at| clock.now - at < clock.stuck_after),
            // An owner's move of the offsets is a commit too.
            is_running: is_live || lone_commits.0 > 2,
            with_commits: self.places.iter().filter(|p| p.committed.is_some()).map(|p| p.topic.as_str()).collect(),
        };
        let mut partitions = Vec::from_iter(self.places.iter().map(|p| setting.partition(p, of(p), found(p))));
        partitions.extend(earlier.values().filter(|one| self.unanswered.contains(&one.place.topic)).copied().cloned());
        partitions.sort_by(|a, b| (&a.place.topic, a.place.partition).cmp(&(&b.place.topic, b.place.partition)));
        let idle = if setting.is_running { GroupStatus::KeepingUp } else { GroupStatus::Stopped };
        GroupLag {
            name: self.name.clone(),
            kind: self.kind.clone(),
            state: self.state,
            members: self.members.clone(),
            status: partitions.iter().filter(|one| one.is_read).map(|one| one.status).max().unwrap_or(idle),
            partitions,
            left_at,
            lone_commits,
        }
    }
}

impl GroupLag {
    /// A topic's page shows what the group's does.
    pub fn show_on(&self, topics: &mut BTreeMap<String, Activity>) {
        for partitions in self.partitions.chunk_by(|a, b| a.place.topic == b.place.topic) {
            let Some(listed) = topics.get_mut(&partitions[0].place.topic).map(|activity| &mut activity.groups) else {
                continue;
            };
            if let Ok(n) = listed.binary_search_by(|one| one.name.cmp(&self.name)) {
                listed[n].lag = Some(partitions.iter().map(|one| one.lag).sum());
                listed[n].status = partitions.iter().map(|one| one.status).max();
            }
        }
    }

    /// Without the topics that it no longer reads.
    pub fn read(&self) -> impl Iterator<Item = &PartitionLag> {
        self.partitions.iter().filter(|one| one.is_read)
    }

    pub fn lag(&self) -> i64 {
        self.read().map(|one| one.lag).sum()
    }

    pub fn waiting_since(&self) -> Option<i64> {
        self.read().filter_map(|one| one.waiting_since).min()
    }
}

#[cfg(test)]
mod tests;
