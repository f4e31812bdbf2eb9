//! What a change of a topic's configs can discard or weaken.

use crate::configs::{self, CLEANUP, Configs, MIN_ISR, RETENTION, SIZE_LIMIT, THROTTLES};
use crate::units::Quantity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HarmKind {
    /// Kafka may delete messages that it would have kept.
    Discards,
    /// Nothing is deleted, but a safeguard is gone or weaker.
    Weakens,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Harm {
    pub kind: HarmKind,
    pub key: String,
    /// One sentence, which doesn't name the topic.
    pub text: String,
}

const MIN_COMPACTION_LAG: &str = "min.compaction.lag.ms";
const TIMESTAMP_TYPE: &str = "message.timestamp.type";
const TIERING: &str = "remote.storage.enable";
const NO_REMOTE_COPY: &str = "remote.log.copy.disable";

const REMOTE_DELETED: &str = "Every message that is only in remote storage is deleted.";

/// Stands for "no limit", and for the greatest value of any number.
const UNLIMITED: i64 = i64::MAX;

#[derive(Clone, Copy)]
enum Class {
    Cleanup,
    Retention(Quantity),
    TombstoneRetention,
    CompactionDelay,
    /// The lower it is, the sooner compaction runs. It never touches the open segment, so a segment's limits count.
    CompactionTrigger,
    TimestampType,
    Tiering,
    DeleteOnUntiering,
    NoRemoteCopy,
    RemoteCopyLag,
    LocalRetention(Quantity),
    MinInSync,
    UncleanElection,
    Flush,
    DecompressedLimit,
    DeadLetterTarget,
    /// It changes how messages are stored, or which writes are refused. A producer hears of a refusal.
    Harmless,
}

/// Every topic config of Apache Kafka 4.4.
const CLASSES: &[(&str, Class)] = &[
    (CLEANUP, Class::Cleanup),
    ("compression.gzip.level", Class::Harmless),
    ("compression.lz4.level", Class::Harmless),
    ("compression.type", Class::Harmless),
    ("compression.zstd.level", Class::Harmless),
    ("delete.retention.ms", Class::TombstoneRetention),
    ("errors.deadletterqueue.group.enable", Class::DeadLetterTarget),
    // By then no client can read the file.
    ("file.delete.delay.ms", Class::Harmless),
    ("flush.messages", Class::Flush),
    ("flush.ms", Class::Flush),
    ("index.interval.bytes", Class::Harmless),
    ("internal.segment.bytes", Class::CompactionTrigger),
    ("local.retention.bytes", Class::LocalRetention(Quantity::Size)),
    ("local.retention.ms", Class::LocalRetention(Quantity::Duration)),
    ("max.compaction.lag.ms", Class::CompactionTrigger),
    ("max.decompressed.message.bytes", Class::DecompressedLimit),
    ("max.message.bytes", Class::Harmless),
    ("message.timestamp.after.max.ms", Class::Harmless),
    ("message.timestamp.before.max.ms", Class::Harmless),
    (TIMESTAMP_TYPE, Class::TimestampType),
    ("min.cleanable.dirty.ratio", Class::CompactionTrigger),
    (MIN_COMPACTION_LAG, Class::CompactionDelay),
    (MIN_ISR, Class::MinInSync),
    ("preallocate", Class::Harmless),
    ("remote.copy.lag.bytes", Class::RemoteCopyLag),
    ("remote.copy.lag.ms", Class::RemoteCopyLag),
    (NO_REMOTE_COPY, Class::NoRemoteCopy),
    ("remote.log.delete.on.disable", Class::DeleteOnUntiering),
    (TIERING, Class::Tiering),
    (SIZE_LIMIT, Class::Retention(Quantity::Size)),
    (RETENTION, Class::Retention(Quantity::Duration)),
    ("segment.bytes", Class::CompactionTrigger),
    ("segment.index.bytes", Class::CompactionTrigger),
    ("segment.jitter.ms", Class::Harmless),
    ("segment.ms", Class::CompactionTrigger),
    (THROTTLES[0], Class::Harmless),
    (THROTTLES[1], Class::Harmless),
    ("unclean.leader.election.enable", Class::UncleanElection),
];

fn class_of(key: &str) -> Option<Class> {
    CLASSES.iter().find(|(name, _)| *name == key).map(|(_, class)| *class)
}

/// Whether a change of this key is judged, and not just assumed to discard.
pub fn is_classed(key: &str) -> bool {
    class_of(key).is_some()
}

/// The harm of each key in `changed`, in that order.
///
/// `before` and `after` hold effective values: the override, or else the broker's default. A value that is missing or
/// can't be read is taken to be whichever makes the change worst.
pub fn of_change(before: &Configs, after: &Configs, changed: &[&str]) -> Vec<Harm> {
    let change = Change { before: Values(before), after: Values(after), changed };
    let stays = |key: &str| before.get(key).zip(after.get(key)).is_some_and(|(a, b)| configs::same(key, a, b));
    let harm = |key: &str| change.harm(key).map(|(kind, text)| Harm { kind, key: key.into(), text });
    changed.iter().filter(|key| !stays(key)).filter_map(|key| harm(key)).collect()
}

/// One side of a change. `None` is a value that isn't known.
#[derive(Clone, Copy)]
struct Values<'a>(&'a Configs);

impl Values<'_> {
    fn parsed<T: std::str::FromStr>(self, key: &str) -> Option<T> {
        self.0.get(key)?.trim().to_ascii_lowercase().parse().ok()
    }

    fn limit(self, key: &str) -> Option<i64> {
        self.parsed(key).map(|n: i64| if n < 0 { UNLIMITED } else { n })
    }

    fn local_limit(self, key: &str, quantity: Quantity) -> Option<i64> {
        match (self.parsed::<i64>(key)?, quantity) {
            (-2, Quantity::Duration) => self.limit(RETENTION),
            (-2, Quantity::Size) => self.limit(SIZE_LIMIT),
            _ => self.limit(key),
        }
    }

    /// Whether a flag has this value, or isn't known not to.
    fn may_be(self, key: &str, value: bool) -> bool {
        self.parsed(key) != Some(!value)
    }

    fn has_policy(self, policy: &str) -> Option<bool> {
        let policies = configs::list(self.0.get(CLEANUP)?);
        policies.iter().all(|name| ["compact", "delete"].contains(name)).then(|| policies.contains(policy))
    }

    fn may_delete(self) -> bool {
        self.has_policy("delete") != Some(false)
    }

    fn may_compact(self) -> bool {
        self.has_policy("compact") != Some(false)
    }

    fn may_copy_to_remote(self) -> bool {
        self.may_be(TIERING, true) && self.may_be(NO_REMOTE_COPY, false)
    }
}

fn may_fall(before: Option<i64>, after: Option<i64>, least: i64) -> bool {
    after.unwrap_or(least) < before.unwrap_or(UNLIMITED)
}

/// The messages that lie beyond a limit, as a sentence's subject.
fn beyond(quantity: Quantity, limit: i64) -> String {
    match quantity {
        Quantity::Duration => format!("Messages older than {}", quantity.show(limit)),
        Quantity::Size => format!("Messages beyond a partition's newest {}", quantity.show(limit)),
    }
}

type Finding = Option<(HarmKind, String)>;

fn discards(holds: bool, text: impl Into<String>) -> Finding {
    holds.then(|| (HarmKind::Discards, text.into()))
}

fn weakens(holds: bool, text: impl Into<String>) -> Finding {
    holds.then(|| (HarmKind::Weakens, text.into()))
}

struct Change<'a> {
    before: Values<'a>,
    after: Values<'a>,
    changed: &'a [&'a str],
}

impl Change<'_> {
    fn harm(&self, key: &str) -> Finding {
        let Some(class) = class_of(key) else {
            return discards(true, format!("Topicdesk doesn't know {key}, so this change may discard messages."));
        };
        let (before, after) = (self.before, self.after);
        let (from, to) = (before.limit(key), after.limit(key));
        let (falls, rises) = (may_fall(from, to, 0), may_fall(to, from, 0));
        let span = || to.map_or("a time that may be shorter".into(), |ms| Quantity::Duration.show(ms));
        match class {
            Class::Cleanup => self.cleanup(),
            Class::Retention(quantity) => discards(
                falls && after.may_delete(),
                to.map_or("Messages may be deleted sooner.".into(), |to| {
                    format!("{} are deleted.", beyond(quantity, to))
                }),
            ),
            Class::TombstoneRetention => discards(
                falls && after.may_compact(),
                format!("Tombstones are removed after {}, so a slower consumer misses deletes.", span()),
            ),
            Class::CompactionDelay => discards(
                falls && after.may_compact(),
                match to {
                    Some(0) => "A key's earlier messages can be compacted away at once.".into(),
                    _ => format!("A key's earlier messages can be compacted away after {}.", span()),
                },
            ),
            Class::CompactionTrigger => {
                // One of them is a ratio.
                let number = |side: Values| side.parsed::<f64>(key).filter(|n| n.is_finite());
                let is_lower = number(after).unwrap_or(0.0) < number(before).unwrap_or(f64::MAX);
                discards(is_lower && after.may_compact(), "A key's earlier messages are compacted away sooner.")
            }
            Class::TimestampType => self.timestamps(),
            // Apache Kafka refuses this without remote.log.delete.on.disable, so it has no harmless form.
            Class::Tiering => discards(self.turns(key, false), REMOTE_DELETED),
            Class::DeleteOnUntiering => {
                let is_told = self.changed.contains(&TIERING) && self.turns(TIERING, false);
                let is_armed = self.turns(key, true) && !is_told;
                discards(is_armed && after.may_be(TIERING, false), REMOTE_DELETED)
                    .or(weakens(is_armed, "Turning tiered storage off will delete the messages in it."))
            }
            Class::NoRemoteCopy => weakens(
                self.turns(key, true) && after.may_be(TIERING, true),
                "New messages are no longer copied to remote storage.",
            ),
            Class::RemoteCopyLag => {
                weakens(rises && after.may_copy_to_remote(), "Messages are copied to remote storage later.")
            }
            // Kafka deletes a local segment only once it is copied, and ignores these limits if nothing is.
            Class::LocalRetention(quantity) => {
                let to = after.local_limit(key, quantity);
                weakens(
                    may_fall(before.local_limit(key, quantity), to, 0) && after.may_copy_to_remote(),
                    format!(
                        "{} are kept only in remote storage.",
                        to.map_or("More messages".into(), |to| beyond(quantity, to))
                    ),
                )
            }
            Class::MinInSync => weakens(
                may_fall(from, to, 1),
                to.map_or("A write may be acknowledged by fewer replicas.".into(), |to| {
                    format!("A write can be acknowledged with only {} in sync.", crate::count(to, "replica"))
                }),
            ),
            Class::UncleanElection => weakens(
                self.turns(key, true),
                "A replica that is behind can become the leader, which loses acknowledged messages.",
            ),
            Class::Flush => weakens(rises, "Messages are forced to disk less often."),
            Class::DecompressedLimit => {
                weakens(falls, "A stored message above the new limit makes compaction and look-ups by time fail.")
            }
            Class::DeadLetterTarget => {
                weakens(self.turns(key, false), "Share groups can no longer put undeliverable messages here.")
            }
            Class::Harmless => None,
        }
    }

    /// Whether a flag may go to this value from the other.
    fn turns(&self, key: &str, to: bool) -> bool {
        self.before.may_be(key, !to) && self.after.may_be(key, to)
    }

    fn cleanup(&self) -> Finding {
        let (before, after) = (self.before, self.after);
        let compacts = after.may_compact() && before.has_policy("compact") != Some(true);
        let (age, size) = (after.limit(RETENTION), after.limit(SIZE_LIMIT));
        let is_limited = [age, size] != [Some(UNLIMITED); 2];
        let deletes = after.may_delete() && before.has_policy("delete") != Some(true) && is_limited;
        let expired = match (age, size) {
            (Some(age), Some(UNLIMITED)) => beyond(Quantity::Duration, age),
            (Some(UNLIMITED), Some(size)) => beyond(Quantity::Size, size),
            _ => "Messages beyond the retention limits".into(),
        };
        match (deletes, compacts) {
            (true, true) => discards(true, format!("{expired} are deleted, and so are each key's earlier ones.")),
            (true, false) => discards(true, format!("{expired} are deleted, even a key's latest.")),
            (false, true) => discards(true, "Only the latest message of each key is kept."),
            (false, false) => None,
        }
    }

    fn timestamps(&self) -> Finding {
        let after = self.after;
        let may_be = |side: Values, unlike: &str| side.0.get(TIMESTAMP_TYPE).is_none_or(|name| name.trim() != unlike);
        let turns = |from, to| may_be(self.before, to) && may_be(after, from);
        let goes_by_age = (after.may_delete() && after.limit(RETENTION) != Some(UNLIMITED))
            || (after.may_compact() && after.limit(MIN_COMPACTION_LAG) != Some(0));
        discards(
            turns("LogAppendTime", "CreateTime") && goes_by_age,
            "A message's age counts from its producer's timestamp, so a backdated one is deleted early.",
        )
        .or(weakens(turns("CreateTime", "LogAppendTime"), "The broker overwrites the timestamps that producers set."))
    }
}

#[cfg(test)]
mod tests {
    use super::HarmKind::{Discards, Weakens};
    use super::*;

    /// Apache Kafka's defaults for the keys by which others are judged.
    const PLAIN: &str = "cleanup.policy=delete retention.ms=604800000 retention.bytes=-1 min.compaction.lag.ms=0 \
        remote.storage.enable=false remote.log.copy.disable=false remote.log.delete.on.disable=false \
        local.retention.ms=-2 local.retention.bytes=-2";

    fn values(text: &str) -> Configs {
        text.split_whitespace().map(|pair| pair.split_once('=').unwrap()).map(|(k, v)| (k.into(), v.into())).collect()
    }

    /// The harms of an edit to a plain topic with some overrides.
    fn harms(overrides: &str, edit: &str) -> Vec<Harm> {
        let (before, after) = (format!("{PLAIN} {overrides}"), format!("{PLAIN} {overrides} {edit}"));
        of_change(&values(&before), &values(&after), &Vec::from_iter(values(edit).keys().map(String::as_str)))
    }

    #[track_caller]
    fn check(cases: &[(&str, &str, Option<HarmKind>)]) {
        for (overrides, edit, expected) in cases {
            let kinds: Vec<_> = harms(overrides, edit).iter().map(|harm| harm.kind).collect();
            assert_eq!(kinds, expected.as_slice(), "{overrides} → {edit}");
        }
    }

    #[test]
    fn retention_discards_when_it_shrinks_and_the_policy_deletes() {
        check(&[
            ("", "retention.ms=1000", Some(Discards)),
            ("retention.ms=-1", "retention.ms=315576000000", Some(Discards)),
            ("", "retention.bytes=100", Some(Discards)),
            ("cleanup.policy=compact,delete", "retention.ms=1000", Some(Discards)),
            ("", "retention.ms=-1", None),
            ("", "retention.ms=604800001", None),
            ("retention.bytes=100", "retention.bytes=-1", None),
            ("cleanup.policy=compact", "retention.ms=1000", None),
        ]);
        let text = "Messages older than 2 days are deleted.".into();
        assert_eq!(harms("", "retention.ms=172800000"), [Harm { kind: Discards, key: RETENTION.into(), text }]);
    }

    #[test]
    fn a_policy_discards_when_it_gains_a_way_to() {
        check(&[
            ("", "cleanup.policy=compact", Some(Discards)),
            ("", "cleanup.policy=compact,delete", Some(Discards)),
            ("cleanup.policy=compact", "cleanup.policy=compact,delete", Some(Discards)),
            ("cleanup.policy=", "cleanup.policy=delete", Some(Discards)),
            ("cleanup.policy=compact retention.ms=-1 retention.bytes=9", "cleanup.policy=delete", Some(Discards)),
            ("cleanup.policy=compact retention.ms=-1", "cleanup.policy=delete", None),
            ("cleanup.policy=compact,delete", "cleanup.policy=compact", None),
            ("cleanup.policy=compact,delete", "cleanup.policy=delete,compact", None),
            ("", "cleanup.policy=", None),
        ]);
        let text = &harms("cleanup.policy=compact", "cleanup.policy=delete")[0].text;
        assert_eq!(text, "Messages older than 7 days are deleted, even a key's latest.");
    }

    #[test]
    fn compaction_settings_matter_only_where_the_policy_compacts() {
        for (key, high, low) in [
            ("delete.retention.ms", "86400000", "0"),
            ("min.compaction.lag.ms", "60000", "0"),
            ("max.compaction.lag.ms", "9223372036854775807", "1000"),
            ("min.cleanable.dirty.ratio", "0.5", "1.0E-4"),
            ("segment.ms", "604800000", "1000"),
            ("segment.bytes", "1073741824", "1048576"),
        ] {
            let (high, low) = (format!("{key}={high}"), format!("{key}={low}"));
            check(&[
                (&format!("cleanup.policy=compact {high}"), &low, Some(Discards)),
                (&format!("cleanup.policy=compact {low}"), &high, None),
                (&high, &low, None),
            ]);
        }
    }

    #[test]
    fn the_timestamp_type_decides_what_retention_measures() {
        let (producers, brokers) = ("message.timestamp.type=CreateTime", "message.timestamp.type=LogAppendTime");
        check(&[
            (brokers, producers, Some(Discards)),
            (&format!("{brokers} cleanup.policy=compact min.compaction.lag.ms=5"), producers, Some(Discards)),
            (&format!("{brokers} cleanup.policy=compact"), producers, None),
            (&format!("{brokers} retention.ms=-1"), producers, None),
            (producers, brokers, Some(Weakens)),
        ]);
    }

    #[test]
    fn leaving_tiered_storage_discards_in_one_edit_or_in_two() {
        let (tiered, armed) = ("remote.storage.enable=true", "remote.log.delete.on.disable=true");
        check(&[
            (tiered, &format!("remote.storage.enable=false {armed}"), Some(Discards)),
            (tiered, armed, Some(Weakens)),
            (&format!("{tiered} {armed}"), "remote.storage.enable=FALSE", Some(Discards)),
            ("", armed, Some(Discards)),
            (&format!("{tiered} {armed}"), "remote.log.delete.on.disable=false", None),
            ("", tiered, None),
        ]);
    }

    #[test]
    fn fewer_copies_weaken_only_a_tiered_topic() {
        for (overrides, edit) in [
            ("", "remote.log.copy.disable=true"),
            ("remote.copy.lag.ms=0", "remote.copy.lag.ms=-1"),
            ("remote.copy.lag.bytes=5", "remote.copy.lag.bytes=6"),
            ("", "local.retention.ms=1000"),
            ("", "local.retention.bytes=1000"),
        ] {
            check(&[
                (&format!("remote.storage.enable=true {overrides}"), edit, Some(Weakens)),
                (overrides, edit, None),
            ]);
        }
        check(&[
            ("remote.storage.enable=true", "local.retention.ms=604800000", None),
            ("remote.storage.enable=true local.retention.ms=1000", "local.retention.ms=-2", None),
            ("remote.storage.enable=true remote.copy.lag.bytes=-1", "remote.copy.lag.bytes=6", None),
        ]);
    }

    #[test]
    fn a_safeguard_weakens_in_one_direction() {
        for (key, strong, weak) in [
            (MIN_ISR, "2", "1"),
            ("unclean.leader.election.enable", "false", "true"),
            ("flush.messages", "1", "9223372036854775807"),
            ("flush.ms", "0", "1000"),
            ("max.decompressed.message.bytes", "2147483639", "1000"),
            ("errors.deadletterqueue.group.enable", "true", "false"),
        ] {
            let (strong, weak) = (format!("{key}={strong}"), format!("{key}={weak}"));
            check(&[(&strong, &weak, Some(Weakens)), (&weak, &strong, None)]);
        }
    }

    #[test]
    fn storage_settings_and_limits_on_writes_harm_nothing() {
        let edit = "compression.type=zstd max.message.bytes=1 preallocate=true message.timestamp.after.max.ms=0";
        check(&[("", edit, None)]);
    }

    #[test]
    fn an_unknown_key_discards_unless_it_stays() {
        check(&[("", "confluent.tier.enable=false", Some(Discards)), ("vendor.x=1", "vendor.x=1", None)]);
        assert!(configs::known_keys().all(is_classed));
    }

    #[test]
    fn an_unknown_value_is_the_worst_that_it_can_be() {
        let is_harm = |before, after, key| !of_change(&values(before), &values(after), &[key]).is_empty();
        assert!(is_harm("", "retention.ms=315576000000", RETENTION));
        assert!(is_harm("retention.ms=1000", "", RETENTION));
        assert!(is_harm("retention.ms=1000", "retention.ms=soon", RETENTION));
        assert!(is_harm("cleanup.policy=compact", "cleanup.policy=delete retention.ms=-1", CLEANUP));
        assert!(is_harm("delete.retention.ms=9", "delete.retention.ms=8", "delete.retention.ms"));
        assert!(is_harm("", "remote.storage.enable=false", TIERING));
        assert!(is_harm("min.insync.replicas=2", "", MIN_ISR));
        assert!(!is_harm("min.insync.replicas=1", "", MIN_ISR));
        assert!(!is_harm("", "retention.ms=-1", RETENTION));
        for (key, class) in CLASSES {
            assert_eq!(is_harm("", "", key), !matches!(class, Class::Harmless), "{key}");
        }
    }
}
