//! The headers in which Spring, Connect and Streams say where a dead letter came from, and why.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::message::{Position, RawHeader};
use crate::names;

/// On each copy that Topicdesk makes: `TOPIC/PARTITION:OFFSET/ID`, of the original and of the park or replay.
pub const COPY: &str = "topicdesk-copy";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    Topic,
    Partition,
    Offset,
    Timestamp,
    Group,
    Error,
    /// The error that [`Self::Error`] wraps.
    Cause,
    Explanation,
    Trace,
}

/// What a header says, if it is one of a dead letter's.
pub fn fact(name: &[u8]) -> Option<Fact> {
    const ORIGINS: [&str; 2] = ["kafka_dlt-original-", "kafka_original-"];
    const ERRORS: [&str; 2] = ["kafka_dlt-exception-", "kafka_exception-"];
    const BOTH: [&str; 2] = ["__connect.errors.", "__streams.errors."];
    let rest = ORIGINS.iter().chain(&ERRORS).chain(&BOTH).find_map(|prefix| name.strip_prefix(prefix.as_bytes()))?;
    Some(match rest {
        b"topic" => Fact::Topic,
        b"partition" => Fact::Partition,
        b"offset" => Fact::Offset,
        b"timestamp" => Fact::Timestamp,
        b"consumer-group" | b"connector.name" => Fact::Group,
        b"fqcn" | b"exception" | b"exception.class.name" => Fact::Error,
        b"cause-fqcn" => Fact::Cause,
        b"message" | b"exception.message" => Fact::Explanation,
        b"stacktrace" | b"exception.stacktrace" => Fact::Trace,
        _ => return None,
    })
}

/// Spring writes numbers in binary, and the others as text.
pub fn number(name: &[u8], value: &[u8]) -> Option<i64> {
    fact(name).filter(|fact| matches!(fact, Fact::Partition | Fact::Offset | Fact::Timestamp))?;
    match value.len() {
        4 if name.starts_with(b"kafka_") => Some(i32::from_be_bytes(value.try_into().ok()?).into()),
        8 if name.starts_with(b"kafka_") => Some(i64::from_be_bytes(value.try_into().ok()?)),
        _ => str::from_utf8(value).ok()?.trim().parse().ok(),
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub offset: Option<i64>,
    /// The consumer group or connector that gave up on it.
    pub group: Option<String>,
    /// The exception's class.
    pub error: Option<String>,
    pub explanation: Option<String>,
}

impl Origin {
    /// Each failure appends its headers, so the last of a kind counts.
    pub fn of<'a>(headers: impl IntoIterator<Item = &'a RawHeader>) -> Option<Self> {
        let (mut origin, mut cause) = (Self::default(), None);
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))) {
            let text = || Some(String::from_utf8_lossy(value).into_owned());
            match fact(name) {
                Some(Fact::Topic) => {
                    (origin.topic, cause) = (text().filter(|name| names::check_topic(name).is_ok()), None);
                }
                Some(Fact::Partition) => origin.partition = number(name, value).and_then(|n| n.try_into().ok()),
                Some(Fact::Offset) => origin.offset = number(name, value),
                Some(Fact::Group) => origin.group = text(),
                Some(Fact::Error) => origin.error = text(),
                Some(Fact::Cause) => cause = text(),
                Some(Fact::Explanation) => origin.explanation = text(),
                Some(Fact::Timestamp | Fact::Trace) | None => {}
            }
        }
        // Spring wraps whatever a listener throws in one exception of its own.
        origin.error = cause.or(origin.error);
        (origin != Self::default()).then_some(origin)
    }
}

/// Every topic that a message says it has been in.
pub fn earlier_topics(headers: &[RawHeader]) -> impl Iterator<Item = &str> {
    let naming = headers.iter().filter(|(name, _)| name == COPY.as_bytes() || fact(name) == Some(Fact::Topic));
    naming.filter_map(|(_, value)| str::from_utf8(value.as_ref()?).ok()?.split('/').next())
}

/// The headers of a parked message, as Spring writes them, so that other tools read them too.
pub fn parked(topic: &str, at: Position, timestamp: i64, group: &str) -> Vec<RawHeader> {
    let all: [(&str, &[u8]); 7] = [
        ("original-topic", topic.as_bytes()),
        ("original-partition", &at.partition.to_be_bytes()),
        ("original-offset", &at.offset.to_be_bytes()),
        ("original-timestamp", &timestamp.to_be_bytes()),
        ("original-consumer-group", group.as_bytes()),
        ("exception-fqcn", b"Parked"),
        ("exception-message", b"It held its partition up, and was parked and skipped in Topicdesk."),
    ];
    all.iter().map(|(name, value)| (format!("kafka_dlt-{name}").into(), Some(value.to_vec()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(all: &[(&str, &[u8])]) -> Vec<RawHeader> {
        all.iter().map(|(name, value)| (name.as_bytes().into(), Some(value.to_vec()))).collect()
    }

    #[test]
    fn the_latest_failure_counts_whoever_wrote_it() {
        let mut all = headers(&[
            ("kafka_dlt-original-topic", b"first"),
            ("kafka_dlt-original-offset", b"12345678"),
            ("kafka_dlt-exception-fqcn", b"ListenerExecutionFailedException"),
            ("kafka_dlt-exception-cause-fqcn", b"BadAmount"),
        ]);
        let read = |all: &[RawHeader]| Origin::of(all).map(|o| (o.topic.unwrap(), o.offset.unwrap(), o.error.unwrap()));
        assert_eq!(read(&all), Some(("first".into(), 0x3132_3334_3536_3738, "BadAmount".into())));
        all.extend(headers(&[
            ("__connect.errors.topic", b"second"),
            ("__connect.errors.offset", b"12345678"),
            ("__connect.errors.exception.class.name", b"DataException"),
        ]));
        assert_eq!(read(&all), Some(("second".into(), 12_345_678, "DataException".into())));
        all.extend(parked("third", Position { partition: 1, offset: 7 }, 0, "g"));
        assert_eq!(read(&all), Some(("third".into(), 7, "Parked".into())));
        assert_eq!(Vec::from_iter(earlier_topics(&all)), ["first", "second", "third"]);
        assert!(Origin::of(&headers(&[("topic", b"x")])).is_none());
    }
}
