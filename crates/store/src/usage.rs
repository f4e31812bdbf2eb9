//! Reads the usage history.

use model::typed::{ClusterName, TeamName};
use model::usage::Used;
use model::word_enum;
use serde::Serialize;
use time::{Date, OffsetDateTime};
use utoipa::ToSchema;

use super::replanned::Replanned;
use super::{Db, Result};
use crate::column::texts;

word_enum! {
    /// What each row of a usage table adds up.
    Grouping { Team, Namespace, Topic }
}

/// Which topics to count. An empty field filters nothing.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub clusters: Vec<ClusterName>,
    /// `None` counts every team's, and those of none.
    pub teams: Option<Vec<TeamName>>,
    pub namespace: String,
    pub topic: String,
}

/// What a team, a namespace or a topic holds now, and what it used over a period.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct UsageRow {
    pub cluster: String,
    /// Empty for topics that no team owns.
    pub team: String,
    /// Empty outside any namespace, and in rows by team.
    pub namespace: String,
    /// Empty unless rows are by topic.
    pub topic: String,
    pub topics: i64,
    pub partitions: i64,
    /// On disk, over all replicas.
    pub storage_bytes: i64,
    #[serde(flatten)]
    pub used: Used,
}

/// The largest first, with their use from one day up to, but not including, another.
pub async fn rows(
    db: &mut Db,
    scope: &Scope,
    by: Grouping,
    days: (Date, Date),
    limit: Option<i64>,
) -> Result<Vec<UsageRow>> {
    let query = sqlx::query!(
        r#"SELECT cluster AS "cluster!", team AS "team!",
            CASE $5 WHEN 'team' THEN '' ELSE max(namespace) END AS "namespace!",
            CASE $5 WHEN 'topic' THEN topic ELSE '' END AS "topic!",
            sum(topics) AS "topics!", sum(partitions) AS "partitions!", sum(bytes)::bigint AS "storage_bytes!",
            sum(byte_seconds) AS "byte_seconds!", sum(partition_seconds) AS "partition_seconds!",
            sum(messages_in)::bigint AS "messages_in!", sum(messages_out)::bigint AS "messages_out!",
            sum(bytes_in)::bigint AS "bytes_in!", sum(bytes_out)::bigint AS "bytes_out!",
            bool_or(estimated) AS "estimated!"
        FROM (
            SELECT cluster, team, namespace, topic, 0 AS topics, 0 AS partitions, 0 AS bytes,
                byte_seconds, partition_seconds, messages_in, messages_out, bytes_in, bytes_out, estimated
            FROM usage_days WHERE day >= $6 AND day < $7
            UNION ALL
            SELECT cluster, team, namespace, topic, 1, partitions, bytes, 0, 0, 0, 0, 0, 0, false
            FROM measured_topics) u
        WHERE cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2))
            AND ($3 = '' OR namespace = $3) AND ($4 = '' OR topic = $4)
        GROUP BY cluster, team, "topic!", CASE $5 WHEN 'namespace' THEN namespace END
        ORDER BY "storage_bytes!" DESC, 1, 2, 3, 4 LIMIT $8"#,
        &texts(&scope.clusters) as &[&str],
        scope.teams.as_deref().map(texts) as Option<Vec<&str>>,
        scope.namespace,
        scope.topic,
        by.to_string(),
        days.0,
        days.1,
        limit
    );
    let rows = query.map(|row| UsageRow {
        cluster: row.cluster,
        team: row.team,
        namespace: row.namespace,
        topic: row.topic,
        topics: row.topics,
        partitions: row.partitions,
        storage_bytes: row.storage_bytes,
        used: Used {
            byte_seconds: row.byte_seconds,
            partition_seconds: row.partition_seconds,
            messages_in: row.messages_in,
            messages_out: row.messages_out,
            bytes_in: row.bytes_in,
            bytes_out: row.bytes_out,
            estimated: row.estimated,
        },
    });
    Ok(rows.fetch_all(Replanned(db)).await?)
}

#[derive(Debug, Clone)]
pub struct DayRow {
    pub day: Date,
    pub used: Used,
}

pub async fn days(db: &mut Db, scope: &Scope, from: Date) -> Result<Vec<DayRow>> {
    let query = sqlx::query!(
        r#"SELECT day, sum(byte_seconds) AS "byte_seconds!", sum(partition_seconds) AS "partition_seconds!",
            sum(messages_in)::bigint AS "messages_in!", sum(messages_out)::bigint AS "messages_out!",
            sum(bytes_in)::bigint AS "bytes_in!", sum(bytes_out)::bigint AS "bytes_out!",
            bool_or(estimated) AS "estimated!"
        FROM usage_days
        WHERE cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2))
            AND ($3 = '' OR namespace = $3) AND ($4 = '' OR topic = $4) AND day >= $5
        GROUP BY day ORDER BY day"#,
        &texts(&scope.clusters) as &[&str],
        scope.teams.as_deref().map(texts) as Option<Vec<&str>>,
        scope.namespace,
        scope.topic,
        from
    );
    let days = query.map(|row| DayRow {
        day: row.day,
        used: Used {
            byte_seconds: row.byte_seconds,
            partition_seconds: row.partition_seconds,
            messages_in: row.messages_in,
            messages_out: row.messages_out,
            bytes_in: row.bytes_in,
            bytes_out: row.bytes_out,
            estimated: row.estimated,
        },
    });
    Ok(days.fetch_all(Replanned(db)).await?)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct IdleTopic {
    pub cluster: String,
    /// Empty if no team owns it.
    pub team: String,
    pub topic: String,
    pub partitions: i32,
    pub storage_bytes: i64,
    /// The last write, or when the portal first saw a topic that keeps no message.
    #[serde(with = "time::serde::rfc3339")]
    pub idle_since: OffsetDateTime,
}

/// Topics with no live consumer group and no write since a time, the largest first.
pub async fn idle(db: &mut Db, scope: &Scope, since: OffsetDateTime) -> Result<Vec<IdleTopic>> {
    // Producers choose timestamps, so old ones don't make a topic idle whose log was seen to grow.
    let query = sqlx::query_as!(
        IdleTopic,
        r#"SELECT cluster AS "cluster!", team AS "team!", topic AS "topic!", partitions AS "partitions!",
            bytes AS "storage_bytes!", idle_since AS "idle_since!"
        FROM (SELECT *, least(written_at, (activity ->> 'last_write')::timestamptz) AS idle_since
            FROM measured_topics) t
        WHERE cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2))
            AND ($3 = '' OR namespace = $3) AND ($4 = '' OR topic = $4)
            AND activity IS NOT NULL AND NOT activity @? '$.groups[*] ? (@.state != "empty")' AND idle_since <= $5
            AND NOT EXISTS (SELECT FROM usage_days d
                WHERE d.cluster = t.cluster AND d.topic = t.topic AND messages_in > 0 AND day > $6)
        ORDER BY bytes DESC, partitions DESC, cluster, topic"#,
        &texts(&scope.clusters) as &[&str],
        scope.teams.as_deref().map(texts) as Option<Vec<&str>>,
        scope.namespace,
        scope.topic,
        since,
        since.date()
    );
    Ok(query.fetch_all(Replanned(db)).await?)
}
