//! Lag for Prometheus, as of the last scan.

use std::collections::BTreeMap;
use std::fmt::Write;

use model::lag::GroupStatus;
use store::groups::{self, Summary};
use time::OffsetDateTime;

use crate::portal::{App, Result};

/// Its name, its help, its value for a group at a time, and how those add up for a cluster.
type Gauge = (&'static str, &'static str, fn(&Summary, i64) -> i64, fn(i64, i64) -> i64);

const GAUGES: [Gauge; 4] = [
    ("lag", "Unread offsets.", |group, _| group.lag, i64::saturating_add),
    (
        "lag_seconds",
        "The age of the oldest unread message.",
        |group, now| group.waiting_since.map_or(0, |since| (now - since).max(0) / 1000),
        i64::max,
    ),
    (
        "stuck",
        "1 while it is stuck.",
        |group, _| (group.severity == GroupStatus::Stuck as i32).into(),
        i64::saturating_add,
    ),
    (
        "expired",
        "1 while it is behind a log's start.",
        |group, _| (group.severity == GroupStatus::Expired as i32).into(),
        i64::saturating_add,
    ),
];

fn escaped(label: &str) -> String {
    label.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}

impl App {
    pub async fn group_metrics(&self) -> Result<String> {
        // A group's name tells its team, so only a scraper that has signed in gets more than each cluster's sum.
        let is_known = self.config.server.metrics_token.is_some();
        let (all, mut text) = (groups::summaries(&mut *self.db().await?, &self.cluster_names()).await?, String::new());
        let now = model::times::millis(OffsetDateTime::now_utc());
        for (name, help, value, combine) in GAUGES {
            _ = writeln!(text, "# HELP topicdesk_group_{name} {help}\n# TYPE topicdesk_group_{name} gauge");
            let mut series: BTreeMap<String, i64> = BTreeMap::new();
            for group in &all {
                let names = || {
                    format!(
                        r#",group="{}",team="{}""#,
                        escaped(&group.name),
                        escaped(group.team.as_deref().unwrap_or_default())
                    )
                };
                let sum = series
                    .entry(format!(r#"cluster="{}"{}"#, group.cluster, is_known.then(names).unwrap_or_default()))
                    .or_default();
                *sum = combine(*sum, value(group, now));
            }
            series.iter().for_each(|(labels, value)| _ = writeln!(text, "topicdesk_group_{name}{{{labels}}} {value}"));
        }
        Ok(text)
    }
}
