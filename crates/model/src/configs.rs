//! Topic configs: their types, how they are checked, and when two spellings are one value.

mod map;

use std::collections::BTreeSet;

use super::units::{LEAST_BARE, LEAST_KEPT, Quantity};
use super::{choice, number};

pub use self::map::Configs;

pub const RETENTION: &str = "retention.ms";
pub const SIZE_LIMIT: &str = "retention.bytes";
pub const CLEANUP: &str = "cleanup.policy";
pub const MIN_ISR: &str = "min.insync.replicas";
pub const UNCLEAN: &str = "unclean.leader.election.enable";
/// Set for the length of a reassignment, so never a team's to choose and never drift.
pub const THROTTLES: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];
pub const MAX_CONFIGS: usize = 100;
/// How people see an empty `cleanup.policy`, under which Kafka removes nothing.
const NO_CLEANUP: &str = "none";

#[derive(Clone, Copy)]
enum Type {
    /// A quantity, with its least and greatest value.
    Amount(Quantity, i64, i64),
    Integer(i64, i64),
    Ratio,
    Flag,
    Choice(&'static [&'static str]),
    Policies,
}

const INT: i64 = i32::MAX as i64;
const LONG: i64 = i64::MAX;

const fn time(least: i64) -> Type {
    Type::Amount(Quantity::Duration, least, LONG)
}

const fn size(least: i64, most: i64) -> Type {
    Type::Amount(Quantity::Size, least, most)
}

const KNOWN: &[(&str, Type)] = &[
    (CLEANUP, Type::Policies),
    ("compression.gzip.level", Type::Integer(-1, 9)),
    ("compression.lz4.level", Type::Integer(1, 17)),
    ("compression.type", Type::Choice(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"])),
    ("compression.zstd.level", Type::Integer(-131_072, 22)),
    ("delete.retention.ms", time(0)),
    ("file.delete.delay.ms", time(0)),
    ("flush.messages", Type::Integer(1, LONG)),
    ("flush.ms", time(0)),
    ("index.interval.bytes", size(0, INT)),
    ("local.retention.bytes", size(-2, LONG)),
    ("local.retention.ms", time(-2)),
    ("max.compaction.lag.ms", time(1)),
    ("max.message.bytes", size(0, INT)),
    ("message.timestamp.after.max.ms", time(0)),
    ("message.timestamp.before.max.ms", time(0)),
    ("message.timestamp.type", Type::Choice(&["CreateTime", "LogAppendTime"])),
    ("min.cleanable.dirty.ratio", Type::Ratio),
    ("min.compaction.lag.ms", time(0)),
    (MIN_ISR, Type::Integer(1, INT)),
    ("preallocate", Type::Flag),
    ("remote.log.copy.disable", Type::Flag),
    ("remote.log.delete.on.disable", Type::Flag),
    ("remote.storage.enable", Type::Flag),
    (SIZE_LIMIT, size(-1, LONG)),
    (RETENTION, time(-1)),
    ("segment.bytes", size(14, INT)),
    ("segment.index.bytes", size(4, INT)),
    ("segment.jitter.ms", time(0)),
    ("segment.ms", time(1)),
    (UNCLEAN, Type::Flag),
];

fn type_of(key: &str) -> Option<Type> {
    KNOWN.iter().find(|(name, _)| *name == key).map(|(_, kind)| *kind)
}

/// The keys that Apache Kafka defines and a team may set.
pub fn known_keys() -> impl Iterator<Item = &'static str> {
    KNOWN.iter().map(|(name, _)| *name)
}

/// Whether a key holds a duration or a size.
pub fn quantity(key: &str) -> Option<Quantity> {
    match type_of(key)? {
        Type::Amount(quantity, ..) => Some(quantity),
        _ => None,
    }
}

/// Refuses a small number that someone has typed with no unit. Records and declarations hold exact ones.
pub fn require_unit(key: &str, typed: &str) -> Result<(), String> {
    let doubtful = match key {
        // To many, 0 is no limit. To Kafka it keeps nothing.
        RETENTION | SIZE_LIMIT | "local.retention.ms" | "local.retention.bytes" => 0..LEAST_KEPT,
        _ => 1..LEAST_BARE,
    };
    quantity(key).map_or(Ok(()), |quantity| quantity.require_unit(typed, doubtful))
}

/// Checks a value and returns it as Kafka spells it. Keys that Kafka alone knows pass as text.
pub fn normalise(key: &str, value: &str) -> Result<String, String> {
    let value = value.trim();
    super::names::check_line(value, 1000)?;
    if key == CLEANUP && ["", "[]", NO_CLEANUP].contains(&value.to_lowercase().as_str()) {
        return Ok(String::new());
    }
    if value.is_empty() {
        return Err("Enter a value, or leave the setting out.".into());
    }
    match type_of(key) {
        None => Ok(value.into()),
        Some(Type::Amount(quantity, least, most)) => match value.parse().or_else(|_| quantity.parse(value))? {
            n if n > most => Err(format!("This is too large. The most that Kafka takes is {most}.")),
            n if n < least && least < 0 => Err(format!("Enter {}.", quantity.example())),
            n if n < least => Err(format!("Enter at least {}.", quantity.show(least))),
            n => Ok(n.to_string()),
        },
        Some(Type::Integer(least, most)) => {
            let expected = format!("Enter a whole number from {least} to {most}.");
            let n: i64 = number::whole(value, &expected)?;
            if (least..=most).contains(&n) { Ok(n.to_string()) } else { Err(expected) }
        }
        Some(Type::Ratio) => {
            let (number, whole) = value.strip_suffix('%').map_or((value, 1.0), |number| (number.trim_end(), 100.0));
            match number.replacen(',', ".", 1).parse::<f64>().map(|n| n / whole) {
                Ok(n) if (0.0..=1.0).contains(&n) => Ok(n.to_string()),
                _ => Err("Enter a number from 0 to 1.".into()),
            }
        }
        Some(Type::Flag) => choice::flag(value).map(|on| on.to_string()).ok_or("Choose one of: true, false.".into()),
        Some(Type::Choice(choices)) => choice::among(value, choices).map(String::from),
        Some(Type::Policies) => {
            // Kafka's own tool wants a list in brackets.
            let words = value.split([',', ' ', '[', ']']).filter(|word| !["", "and"].contains(word));
            match words.map(|word| choice::find(word, &["compact", "delete"])).collect::<Option<BTreeSet<_>>>() {
                Some(policies) if !policies.is_empty() => Ok(Vec::from_iter(policies).join(",")),
                _ => Err("Choose “delete”, “compact”, “compact,delete” or “none”.".into()),
            }
        }
    }
}

pub(crate) fn list(value: &str) -> BTreeSet<&str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// Whether two spellings are the same value to Kafka.
pub fn same(key: &str, a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    if key == CLEANUP {
        return list(a) == list(b);
    }
    // Integers first: as floats, neighbours near 2^63 would be equal.
    if let (Ok(a), Ok(b)) = (a.parse::<i128>(), b.parse::<i128>()) {
        return a == b;
    }
    if let (Ok(a), Ok(b)) = (a.parse::<f64>(), b.parse::<f64>()) {
        return a == b;
    }
    let flag = |word: &str| a.eq_ignore_ascii_case(word) && b.eq_ignore_ascii_case(word);
    flag("true") || flag("false") || a.split(',').map(str::trim).eq(b.split(',').map(str::trim))
}

/// [`same`], for overrides that may be absent.
pub fn same_override(key: &str, a: Option<&String>, b: Option<&String>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same(key, a, b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// A value as people say it, in a form that [`normalise`] reads back exactly.
pub fn show(key: &str, value: &str) -> String {
    let value = normalise(key, value).unwrap_or_else(|_| value.into());
    match (quantity(key), value.parse()) {
        (Some(quantity), Ok(n)) => quantity.show(n),
        _ if key == CLEANUP && value.is_empty() => NO_CLEANUP.into(),
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_that_kafka_reprints_are_the_same() {
        assert!(same(CLEANUP, "delete, compact", "compact,delete"));
        assert!(same("preallocate", "TRUE", "true"));
        assert!(same("min.cleanable.dirty.ratio", "0.0001", "1.0E-4"));
        assert!(same("min.cleanable.dirty.ratio", "1", "1.0"));
        assert!(!same(RETENTION, "9223372036854775807", "9223372036854775806"));
        assert!(!same(CLEANUP, "compact", "compact,delete"));
    }

    #[test]
    fn values_are_checked_by_type() {
        assert_eq!(normalise(RETENTION, "7 days").unwrap(), "604800000");
        assert_eq!(normalise(CLEANUP, "delete, compact").unwrap(), "compact,delete");
        assert_eq!(normalise("local.retention.ms", "-2").unwrap(), "-2");
        for (key, typed, exact) in [
            (CLEANUP, "[Delete, Compact]", "compact,delete"),
            (CLEANUP, "Compact and delete", "compact,delete"),
            ("message.timestamp.type", "LOG_APPEND_TIME", "LogAppendTime"),
            ("preallocate", "Yes", "true"),
            (CLEANUP, "", ""),
            (CLEANUP, "None", ""),
            ("min.cleanable.dirty.ratio", "25 %", "0.25"),
            ("flush.messages", "10,000", "10000"),
        ] {
            assert_eq!(normalise(key, typed).as_deref(), Ok(exact));
        }
        for (key, bad) in [
            (RETENTION, "9223372036854775808"),
            (RETENTION, "-2"),
            (SIZE_LIMIT, ""),
            (CLEANUP, ","),
            (MIN_ISR, "0"),
            ("max.message.bytes", "2 GiB"),
            ("min.cleanable.dirty.ratio", "NaN"),
        ] {
            assert!(normalise(key, bad).is_err(), "{key}={bad}");
        }
    }
}
