//! Consumer groups, and the parks and replays on their way.

use std::collections::BTreeSet;

use model::activity::GroupState;
use model::alert::Alert;
use model::lag::{GroupLag, GroupStatus, Member, PartitionLag};
use model::times::millis;
use serde::Serialize;
use store::groups::GroupRow;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::portal::Cluster;
use crate::portal::groups::{Alerts, GroupView};

fn seconds(since: Option<i64>) -> i64 {
    since.map_or(0, |since| (millis(OffsetDateTime::now_utc()) - since).max(0) / 1000)
}

#[derive(Serialize, ToSchema)]
struct GroupSummary {
    cluster: String,
    name: String,
    team: Option<String>,
    /// `consumer`, `share`, `streams`, `connect` or another program's own.
    #[serde(rename = "type")]
    kind: String,
    state: GroupStatus,
    kafka_state: GroupState,
    /// Unread offsets, and so at most this many messages.
    lag: i64,
    /// The age of the oldest unread message.
    lag_seconds: i64,
    /// The alerts that have fired and are not over.
    firing: BTreeSet<Alert>,
}

impl GroupSummary {
    fn new(cluster: &str, team: Option<&str>, group: &GroupLag, firing: BTreeSet<Alert>) -> Self {
        Self {
            cluster: cluster.into(),
            name: group.name.clone(),
            team: team.map(String::from),
            kind: group.kind.clone(),
            state: group.status,
            kafka_state: group.state,
            lag: group.lag(),
            lag_seconds: seconds(group.waiting_since()),
            firing,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct GroupPage {
    groups: Vec<GroupSummary>,
    next_cursor: Option<String>,
}

impl From<store::Page<GroupRow>> for GroupPage {
    fn from(page: store::Page<GroupRow>) -> Self {
        let summary = |row: GroupRow| GroupSummary::new(&row.cluster, row.team.as_deref(), &row.detail, row.firing);
        Self { groups: page.items.into_iter().map(summary).collect(), next_cursor: page.next_cursor }
    }
}

#[derive(Serialize, ToSchema)]
struct GroupPartition {
    topic: String,
    partition: i32,
    /// Null where the group has committed nothing. Its lag then counts from `start`.
    offset: Option<i64>,
    start: i64,
    end: i64,
    lag: i64,
    lag_seconds: i64,
    /// The offsets that were deleted before they were read.
    expired: i64,
    state: GroupStatus,
    /// False for a topic that the running group no longer reads. Its lag is not in the group's.
    counted: bool,
}

impl From<PartitionLag> for GroupPartition {
    fn from(PartitionLag { place, lag, expired, waiting_since, status, is_read, .. }: PartitionLag) -> Self {
        let model::lag::Place { topic, partition, committed, start, end } = place;
        Self {
            topic,
            partition,
            offset: committed,
            start,
            end,
            lag,
            lag_seconds: seconds(waiting_since),
            expired,
            state: status,
            counted: is_read,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct LagPoint {
    #[serde(with = "time::serde::rfc3339")]
    at: OffsetDateTime,
    lag: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Group {
    #[serde(flatten)]
    summary: GroupSummary,
    members: Vec<Member>,
    partitions: Vec<GroupPartition>,
    /// The last day. Each figure holds until the next.
    history: Vec<LagPoint>,
    alerts: Alerts,
    /// Those that wait for its members to leave.
    parks: Vec<Recovery>,
    /// It is just now, unless the cluster didn't answer.
    #[serde(with = "time::serde::rfc3339")]
    as_of: OffsetDateTime,
}

impl Group {
    pub fn new(view: GroupView, cluster: &Cluster) -> Self {
        let point =
            |(at, lag): (i64, i64)| Some(LagPoint { at: OffsetDateTime::from_unix_timestamp(at / 1000).ok()?, lag });
        Self {
            summary: GroupSummary::new(&view.cluster, view.team.as_deref(), &view.detail, view.firing),
            members: view.detail.members,
            partitions: super::all(view.detail.partitions),
            history: view.history.into_iter().filter_map(point).collect(),
            alerts: Alerts::of(&view.settings, cluster),
            parks: super::all(view.parks),
            as_of: view.as_of,
        }
    }
}

/// A park or a replay that has not ended.
#[derive(Serialize, ToSchema)]
pub struct Recovery {
    id: Uuid,
    /// Where the messages come from.
    topic: String,
    to: BTreeSet<String>,
    /// For a park.
    group: Option<String>,
    messages: usize,
    copied: usize,
}

impl From<model::recovery::Recovery> for Recovery {
    fn from(model::recovery::Recovery { id, topic, picks, skip, copied, .. }: model::recovery::Recovery) -> Self {
        Self {
            id,
            topic,
            messages: picks.len(),
            to: picks.into_iter().map(|pick| pick.to).collect(),
            group: skip.map(|skip| skip.group),
            copied,
        }
    }
}
