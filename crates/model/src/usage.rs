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
    /// How many bytes had been written by some counts of `written`, oldest first. Sizes are even between two marks.
    #[serde(default)]
    pub marks: Vec<(i64, i64)>,
    /// The estimate of bytes in and out that stands in if Prometheus has no figure.
    #[serde(default)]
    pub unbilled: (i64, i64),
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
    /// Whether any of the bytes in or out are an estimate from the growth of the log.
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

impl Used {
    /// Takes an estimate of bytes in and out for each figure that is missing. A monitor with no data says none too.
    pub fn or_estimate(mut self, (bytes_in, bytes_out): (i64, i64)) -> Self {
        for (measured, estimate) in [(&mut self.bytes_in, bytes_in), (&mut self.bytes_out, bytes_out)] {
            if *measured == 0 && estimate > 0 {
                (*measured, self.estimated) = (estimate, true);
            }
        }
        self
    }
}

impl Reading {
    pub fn unbilled(&self) -> (i64, i64) {
        self.counters.as_ref().map_or((0, 0), |counters| counters.unbilled)
    }

    /// Whether the brokers say the same as they did.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let read = |counters: Counters| Counters { marks: Vec::new(), unbilled: (0, 0), ..counters };
        *self == Self { counters: earlier.counters.clone().map(read), ..earlier.clone() }
    }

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

/// How many changes in the size of a topic's messages are remembered, for readers that lag.
const MARKS: usize = 12;

fn slope([from, to]: [(i64, i64); 2]) -> f64 {
    (to.1 - from.1) as f64 / (to.0 - from.0).max(1) as f64
}

impl Counters {
    fn log_start(&self) -> i64 {
        self.written - self.kept
    }

    /// The size of the messages between two counts.
    fn bytes_between(&self, from: i64, to: i64) -> f64 {
        let part =
            |pair: &[(i64, i64)]| (to.min(pair[1].0) - from.max(pair[0].0)).max(0) as f64 * slope([pair[0], pair[1]]);
        self.marks.windows(2).map(part).sum()
    }

    /// What has been written since an earlier reading: the log's growth, unless Kafka has also removed some of it.
    fn growth(&self, earlier: &Self, messages: i64) -> i64 {
        let grown = self.kept_bytes - earlier.kept_bytes;
        if self.log_start() <= earlier.log_start() && grown >= 0 {
            return grown;
        }
        let mean = slope([(0, 0), (self.kept, self.kept_bytes)]);
        let each = self.marks.last_chunk().map_or(mean, |last| slope(*last));
        let estimate = ((messages as f64 * each).round() as i64).max(grown);
        if messages <= self.kept { estimate.min(self.kept_bytes) } else { estimate }
    }

    fn mark(&mut self, bytes: i64) {
        let Some(last) = self.marks.pop() else { return };
        // A size can show a moment after its messages do.
        let next = (self.written.max(last.0), last.1 + bytes);
        let is_alike = |before: &(i64, i64)| (0.8..1.25).contains(&(slope([last, next]) / slope([*before, last])));
        let replaces = self.marks.last().is_some_and(|before| next.0 == last.0 || is_alike(before));
        self.marks.extend((!replaces).then_some(last).into_iter().chain([next]));
        self.marks.dedup_by_key(|mark| mark.0);
        if self.marks.len() > MARKS {
            self.marks.remove(1);
        }
    }

    /// Carries on from an earlier reading, and returns what came and went since. A counter that went back adds nothing.
    pub fn follow(&mut self, earlier: &Self) -> Used {
        let messages_in = (self.written - earlier.written).max(0);
        (self.marks, self.unbilled) = (earlier.marks.clone(), earlier.unbilled);
        if self.marks.last().is_none_or(|last| last.0 > self.written) {
            self.marks = vec![(earlier.log_start(), 0), (earlier.written, earlier.kept_bytes)];
            self.marks.dedup_by_key(|mark| mark.0);
        }
        let bytes_in = self.growth(earlier, messages_in);
        self.mark(bytes_in);

        let (mut messages_out, mut bytes_out) = (0, 0.0);
        for (group, now) in &self.consumed {
            // A group that is new can't have read what had already expired.
            let from = earlier.consumed.get(group).copied().unwrap_or(self.log_start());
            messages_out += (now - from).max(0);
            bytes_out += self.bytes_between(from, *now);
        }
        let bytes_out = bytes_out.round() as i64;
        Used { messages_in, messages_out, bytes_in, bytes_out, estimated: bytes_in + bytes_out > 0, ..Used::default() }
    }
}

#[cfg(test)]
mod tests {
    use time::macros::{date, datetime};

    use super::*;

    fn counters(written: i64, kept: i64, consumed: &[(&str, i64)]) -> Counters {
        let consumed = consumed.iter().map(|(group, sum)| (group.to_string(), *sum)).collect();
        Counters { written, kept, kept_bytes: kept * 100, consumed, ..Counters::default() }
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
        let used = counters(1050, 250, &[("steady", 1050), ("rewound", 800), ("new", 900)]).follow(&before);
        assert_eq!((used.messages_in, used.messages_out), (50, 60 + 100));
        assert_eq!((used.bytes_in, used.bytes_out, used.estimated), (5000, 16_000, true));
        assert_eq!(counters(10, 10, &[]).follow(&before), Used::default());
    }

    #[test]
    fn bytes_follow_the_logs_growth_when_messages_change_size() {
        let reading =
            |written, kept, kept_bytes, read| Counters { kept_bytes, ..counters(written, kept, &[("g", read)]) };
        let mut earlier = reading(1_000_000, 1_000_000, 10_000_000, 1_000_000);
        let steps = [
            // A hundred large messages, which their reader gets to only after some small ones have followed.
            (reading(1_000_100, 1_000_100, 11_000_000, 1_000_000), (1_000_000, 0)),
            (reading(1_000_200, 1_000_200, 11_001_000, 1_000_000), (1000, 0)),
            (reading(1_000_200, 1_000_200, 11_001_000, 1_000_200), (0, 1_001_000)),
            // Retention takes the first million while a hundred more small ones come.
            (reading(1_000_300, 300, 1_002_000, 1_000_300), (1000, 1000)),
        ];
        for (mut now, expected) in steps {
            let used = now.follow(&earlier);
            assert_eq!((used.bytes_in, used.bytes_out), expected, "{now:?}");
            earlier = now;
        }
    }
}
