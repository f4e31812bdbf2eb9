//! Turns two readings of a topic into what it used between them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use time::{Date, OffsetDateTime};
use utoipa::ToSchema;

/// A topic at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub team: String,
    pub namespace: String,
    pub kafka_id: Option<String>,
    pub partitions: i32,
    /// On disk, over all replicas.
    pub bytes: i64,
    /// Absent until every partition has answered once.
    pub counters: Option<Counters>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub written: i64,
    pub kept: i64,
    /// The size of one copy of the messages that are kept.
    pub kept_bytes: i64,
    /// The sum of each group's committed offsets.
    pub consumed: BTreeMap<String, i64>,
}

/// What was used over some time. Storage and partitions are weighted by how long they were held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
pub struct Used {
    pub byte_seconds: f64,
    pub partition_seconds: f64,
    pub messages_in: i64,
    pub messages_out: i64,
    pub bytes_in: i64,
    pub bytes_out: i64,
    /// Whether any of the bytes in or out are an estimate from message counts and sizes.
    pub estimated: bool,
}

impl std::ops::AddAssign for Used {
    fn add_assign(&mut self, more: Self) {
        self.byte_seconds += more.byte_seconds;
        self.partition_seconds += more.partition_seconds;
        self.messages_in += more.messages_in;
        self.messages_out += more.messages_out;
        self.bytes_in += more.bytes_in;
        self.bytes_out += more.bytes_out;
        self.estimated |= more.estimated;
    }
}

impl Reading {
    /// The storage and partitions held from one time to another, for each UTC day in between.
    pub fn held(&self, mut from: OffsetDateTime, until: OffsetDateTime) -> Vec<(Date, Used)> {
        let mut days = Vec::new();
        while from < until {
            let end = from.date().next_day().map_or(until, |next| until.min(next.midnight().assume_utc()));
            let seconds = (end - from).as_seconds_f64();
            let (byte_seconds, partition_seconds) = (self.bytes as f64 * seconds, f64::from(self.partitions) * seconds);
            days.push((from.date(), Used { byte_seconds, partition_seconds, ..Used::default() }));
            from = end;
        }
        days
    }

    /// Whether this reading is of a later topic with the same name.
    pub fn replaces(&self, earlier: &Self) -> bool {
        matches!((&self.kafka_id, &earlier.kafka_id), (Some(now), Some(then)) if now != then)
    }
}

impl Counters {
    /// The messages that came and went since an earlier reading. A counter that went back adds nothing.
    pub fn since(&self, earlier: &Self, estimate_bytes: bool) -> Used {
        let messages_in = (self.written - earlier.written).max(0);
        // A group that is new can't have read what had already expired.
        let log_start = self.written - self.kept;
        let read = |(group, now): (&String, &i64)| (now - earlier.consumed.get(group).unwrap_or(&log_start)).max(0);
        let messages_out = self.consumed.iter().map(read).sum();
        let mut used = Used { messages_in, messages_out, ..Used::default() };
        if estimate_bytes {
            let sample = [self, earlier].into_iter().find(|counters| counters.kept > 0);
            let each = sample.map_or(0.0, |counters| counters.kept_bytes as f64 / counters.kept as f64);
            used.bytes_in = (messages_in as f64 * each).round() as i64;
            used.bytes_out = (messages_out as f64 * each).round() as i64;
            used.estimated = messages_in + messages_out > 0;
        }
        used
    }
}

#[cfg(test)]
mod tests {
    use time::macros::{date, datetime};

    use super::*;

    fn counters(written: i64, kept: i64, consumed: &[(&str, i64)]) -> Counters {
        let consumed = consumed.iter().map(|(group, sum)| (group.to_string(), *sum)).collect();
        Counters { written, kept, kept_bytes: kept * 100, consumed }
    }

    #[test]
    fn time_is_split_at_midnight() {
        let reading = Reading { bytes: 10, partitions: 2, ..Reading::default() };
        let days = reading.held(datetime!(2026-01-31 23:59 UTC), datetime!(2026-02-02 00:00:30 UTC));
        let days: Vec<_> = days.iter().map(|(day, used)| (*day, used.byte_seconds, used.partition_seconds)).collect();
        let expected = [
            (date!(2026 - 01 - 31), 600.0, 120.0),
            (date!(2026 - 02 - 01), 864_000.0, 172_800.0),
            (date!(2026 - 02 - 02), 300.0, 60.0),
        ];
        assert_eq!(days, expected);
    }

    #[test]
    fn a_rewound_group_subtracts_nothing_and_a_new_one_starts_at_the_logs_start() {
        let before = counters(1000, 200, &[("steady", 990), ("rewound", 1000)]);
        let used = counters(1050, 250, &[("steady", 1050), ("rewound", 800), ("new", 900)]).since(&before, true);
        assert_eq!((used.messages_in, used.messages_out), (50, 60 + 100));
        assert_eq!((used.bytes_in, used.bytes_out, used.estimated), (5000, 16_000, true));
        assert_eq!(counters(10, 10, &[]).since(&before, true), Used::default());
    }
}
