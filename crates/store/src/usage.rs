//! Reads the usage history.

use model::usage::Used;
use model::word_enum;
use serde::Serialize;
use sqlx::{Postgres, QueryBuilder};
use time::{Date, OffsetDateTime};
use utoipa::ToSchema;

use super::{Db, Result};

word_enum! {
    /// What each row of a usage table adds up.
    Grouping { Team, Namespace, Topic }
}

/// Which topics to count. An empty field filters nothing.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub clusters: Vec<String>,
    /// `None` counts every team's, and those of none.
    pub teams: Option<Vec<String>>,
    pub namespace: String,
    pub topic: String,
}

impl Scope {
    fn restrict(&self, query: &mut QueryBuilder<Postgres>) {
        query.push(" WHERE cluster = ANY(").push_bind(&self.clusters).push(")");
        if let Some(teams) = &self.teams {
            query.push(" AND team = ANY(").push_bind(teams).push(")");
        }
        for (test, value) in [(" AND namespace = ", &self.namespace), (" AND topic = ", &self.topic)] {
            if !value.is_empty() {
                query.push(test).push_bind(value);
            }
        }
    }
}

const SUMS: &str = "sum(byte_seconds) AS byte_seconds, sum(partition_seconds) AS partition_seconds,
    sum(messages_in)::bigint AS messages_in, sum(messages_out)::bigint AS messages_out,
    sum(bytes_in)::bigint AS bytes_in, sum(bytes_out)::bigint AS bytes_out, bool_or(estimated) AS estimated";

/// What a team, a namespace or a topic holds now, and what it used over a period.
#[derive(Debug, Clone, Default, Serialize, ToSchema, sqlx::FromRow)]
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
    #[sqlx(flatten)]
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
    let mut query = QueryBuilder::new("SELECT cluster, team, ");
    query.push(match by {
        Grouping::Team => "'' AS namespace, '' AS topic",
        Grouping::Namespace => "namespace, '' AS topic",
        Grouping::Topic => "max(namespace) AS namespace, topic",
    });
    query
        .push(", sum(topics) AS topics, sum(partitions) AS partitions, sum(bytes)::bigint AS storage_bytes, ")
        .push(SUMS);
    query.push(
        " FROM (SELECT cluster, team, namespace, topic, 0 AS topics, 0 AS partitions, 0 AS bytes,
                byte_seconds, partition_seconds, messages_in, messages_out, bytes_in, bytes_out, estimated
            FROM usage_days",
    );
    scope.restrict(&mut query);
    query.push(" AND day >= ").push_bind(days.0).push(" AND day < ").push_bind(days.1);
    query.push(" UNION ALL SELECT cluster, team, namespace, topic, 1, partitions, bytes, 0, 0, 0, 0, 0, 0, false FROM measured_topics");
    scope.restrict(&mut query);
    query.push(") u GROUP BY cluster, team").push(match by {
        Grouping::Team => "",
        Grouping::Namespace => ", namespace",
        Grouping::Topic => ", topic",
    });
    query.push(" ORDER BY storage_bytes DESC, 1, 2, 3, 4 LIMIT ").push_bind(limit);
    query.build_query_as().fetch_all(db).await
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct DayRow {
    pub day: Date,
    #[sqlx(flatten)]
    pub used: Used,
}

pub async fn days(db: &mut Db, scope: &Scope, from: Date) -> Result<Vec<DayRow>> {
    let mut query = QueryBuilder::new("SELECT day, ");
    query.push(SUMS).push(" FROM usage_days");
    scope.restrict(&mut query);
    query.push(" AND day >= ").push_bind(from).push(" GROUP BY day ORDER BY day");
    query.build_query_as().fetch_all(db).await
}

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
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
    let mut query = QueryBuilder::new(
        "SELECT * FROM (SELECT cluster, team, topic, partitions, bytes AS storage_bytes,
            least(written_at, (activity ->> 'last_write')::timestamptz) AS idle_since
        FROM measured_topics",
    );
    scope.restrict(&mut query);
    query.push(
        " AND activity IS NOT NULL AND NOT activity @? '$.groups[*] ? (@.state != \"empty\")') t WHERE idle_since <= ",
    );
    // Producers choose timestamps, so old ones don't make a topic idle whose log was seen to grow.
    query.push_bind(since).push(
        " AND NOT EXISTS (SELECT FROM usage_days d WHERE d.cluster = t.cluster AND d.topic = t.topic AND messages_in > 0 AND day > ",
    );
    query.push_bind(since.date()).push(") ORDER BY storage_bytes DESC, partitions DESC, cluster, topic");
    query.build_query_as().fetch_all(db).await
}
