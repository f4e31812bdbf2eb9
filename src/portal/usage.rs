//! Usage per team, namespace and topic. Teams see their own; admins and auditors see all.

use std::collections::BTreeMap;
use std::fmt::Write;

use model::typed::ClusterName;
use serde::{Deserialize, Serialize};
use store::usage::{self, Grouping, Scope, UsageRow};
use time::{Date, Duration, OffsetDateTime};
use utoipa::{IntoParams, ToSchema};

use super::{Actor, App, Result};

pub const DAYS: i64 = 30;
const MAX_ROWS: i64 = 10_000;

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct UsageFilter {
    pub cluster: String,
    pub team: String,
    pub namespace: String,
    pub topic: String,
    /// `team` unless given.
    #[param(inline)]
    pub by: Option<Grouping>,
    /// The most rows to return: 100 unless given, and at most 10,000.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

/// What is held now, and what was used in the last 30 days.
#[derive(Debug, Serialize, ToSchema)]
pub struct Usage {
    pub total: UsageRow,
    /// The largest first.
    pub rows: Vec<UsageRow>,
    /// Whether there are more rows than the limit.
    pub truncated: bool,
    pub days: Vec<UsageDay>,
}

/// One UTC day. Storage and partitions are its mean, or for today their present value.
#[derive(Debug, Serialize, ToSchema)]
pub struct UsageDay {
    pub day: String,
    pub storage_bytes: i64,
    pub partitions: i64,
    pub messages_in: i64,
    pub messages_out: i64,
    pub bytes_in: i64,
    pub bytes_out: i64,
    pub estimated: bool,
}

impl App {
    /// The topics that an actor may count, within one cluster and one team where those are named.
    pub(super) fn usage_scope(&self, actor: &Actor, cluster: &str, team: &str) -> Result<Scope> {
        actor.require_reader()?;
        let teams = match team {
            "" => (!actor.sees_all()).then(|| actor.team_names()),
            team => actor.require_sees_team(team).map(|()| Some(vec![team.into()]))?,
        };
        Ok(Scope { clusters: self.clusters_in(cluster)?, teams, ..Scope::default() })
    }

    /// The cluster that a filter names, or every one if it is empty.
    pub(super) fn clusters_in(&self, filter: &str) -> Result<Vec<ClusterName>> {
        match filter {
            "" => Ok(self.cluster_names()),
            name => Ok(vec![self.cluster(name)?.name.clone()]),
        }
    }

    pub async fn usage(&self, actor: &Actor, filter: &UsageFilter) -> Result<Usage> {
        let mut scope = self.usage_scope(actor, &filter.cluster, &filter.team)?;
        (scope.namespace, scope.topic) = (filter.namespace.clone(), filter.topic.clone());
        let today = OffsetDateTime::now_utc().date();
        let from = today - Duration::days(DAYS - 1);
        let limit = filter.limit.unwrap_or(100).clamp(1, MAX_ROWS) as usize;
        let mut db = self.db().await?;
        let mut rows =
            usage::rows(&mut db, &scope, filter.by.unwrap_or(Grouping::Team), (from, after(today)), None).await?;
        let mut total = UsageRow::default();
        for row in &rows {
            total.topics += row.topics;
            total.partitions += row.partitions;
            total.storage_bytes += row.storage_bytes;
            total.used += row.used;
        }
        let truncated = rows.len() > limit;
        rows.truncate(limit);
        let recorded = usage::days(&mut db, &scope, from).await?;
        let days = (0..DAYS).map(|n| from + Duration::days(n)).map(|day| {
            let used = recorded.iter().find(|row| row.day == day).map(|row| row.used).unwrap_or_default();
            let level = |now: i64, seconds: f64| if day == today { now } else { (seconds / 86_400.0).round() as i64 };
            UsageDay {
                day: day.to_string(),
                storage_bytes: level(total.storage_bytes, used.byte_seconds),
                partitions: level(total.partitions, used.partition_seconds),
                messages_in: used.messages_in,
                messages_out: used.messages_out,
                bytes_in: used.bytes_in,
                bytes_out: used.bytes_out,
                estimated: used.estimated,
            }
        });
        Ok(Usage { days: days.collect(), total, rows, truncated })
    }

    /// Gauges in Prometheus's text format. They come from Postgres, so every replica gives the same.
    pub async fn usage_metrics(&self) -> Result<String> {
        // Names of teams, namespaces and topics are told only to a scraper that has signed in.
        let is_known = self.config.server.metrics_token.is_some();
        let by = if is_known { Grouping::Topic } else { Grouping::Team };
        let scope = Scope { clusters: self.cluster_names(), ..Scope::default() };
        let today = OffsetDateTime::now_utc().date();
        let rows = usage::rows(&mut *self.db().await?, &scope, by, (today, after(today)), None).await?;
        let mut text = String::new();
        for (name, help, value) in GAUGES {
            _ = writeln!(text, "# HELP topicdesk_usage_{name} {help}\n# TYPE topicdesk_usage_{name} gauge");
            let mut sums: BTreeMap<String, i64> = BTreeMap::new();
            for row @ UsageRow { cluster, team, namespace, topic, .. } in &rows {
                let names = is_known.then(|| format!(",team={team:?},namespace={namespace:?},topic={topic:?}"));
                *sums.entry(format!("cluster={cluster:?}{}", names.unwrap_or_default())).or_default() += value(row);
            }
            sums.iter().for_each(|(labels, sum)| _ = writeln!(text, "topicdesk_usage_{name}{{{labels}}} {sum}"));
        }
        Ok(text)
    }
}

type Gauge = (&'static str, &'static str, fn(&UsageRow) -> i64);

const GAUGES: [Gauge; 7] = [
    ("topics", "Topics on the cluster.", |row| row.topics),
    ("partitions", "Their partitions.", |row| row.partitions),
    ("storage_bytes", "Bytes on disk, over all replicas.", |row| row.storage_bytes),
    ("messages_in_today", "Messages written since midnight UTC.", |row| row.used.messages_in),
    ("messages_out_today", "Messages that groups have read since midnight UTC.", |row| row.used.messages_out),
    ("bytes_in_today", "Bytes written since midnight UTC; estimated without Prometheus.", |row| row.used.bytes_in),
    ("bytes_out_today", "Bytes read since midnight UTC; estimated without Prometheus.", |row| row.used.bytes_out),
];

fn after(day: Date) -> Date {
    day.saturating_add(Duration::DAY)
}
