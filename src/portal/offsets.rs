//! Where a move would put a group's offsets.

use clients::kafka::{self, Kafka, OffsetQuery};
use engine::{OffsetMove, OffsetOrder};
use model::{choice, names, number, times};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Error, Kind, Result};

#[derive(Clone, Copy)]
enum Goal {
    Earliest,
    Latest,
    Time(OffsetDateTime),
    Offset(i64),
    By(i64),
}

impl Goal {
    fn read(to: &str) -> std::result::Result<Self, String> {
        const EXPECTED: &str = "Enter “earliest”, “latest”, a time such as 2026-12-24 18:00 (UTC), an offset, or a count such as +1 or -100.";
        let to = to.trim().replace('−', "-");
        match (choice::find(&to, &["earliest", "oldest", "latest", "newest"]), to.strip_prefix('+')) {
            (Some("earliest" | "oldest"), _) => Ok(Self::Earliest),
            (Some(_), _) => Ok(Self::Latest),
            (None, Some(count)) => number::whole::<u32>(count, EXPECTED).map(|n| Self::By(n.into())),
            _ if to.starts_with('-') => number::whole::<i32>(&to, EXPECTED).map(|n| Self::By(n.into())),
            _ => match times::parse(&to).filter(|_| !to.bytes().all(|byte| byte.is_ascii_digit())) {
                Some(at) => at.map(Self::Time),
                None => number::whole(&to, EXPECTED).map(Self::Offset),
            },
        }
    }

    fn in_words(self) -> String {
        match self {
            Self::Earliest => "earliest".into(),
            Self::Latest => "latest".into(),
            Self::Time(at) => at.format(&Rfc3339).unwrap_or_default(),
            Self::Offset(offset) => format!("offset {offset}"),
            Self::By(count) => format!("{} {}", count.abs(), if count < 0 { "back" } else { "further on" }),
        }
    }
}

/// With the goal in words.
pub(super) async fn moves(
    kafka: &Kafka,
    OffsetOrder { topic, group, to, partitions: chosen }: &OffsetOrder,
) -> Result<(String, Vec<OffsetMove>)> {
    let goal = Goal::read(to).map_err(|why| Error::invalid("to", why))?;
    let (kafka, absent) = (kafka.within(kafka::TIMEOUT), || Error::not_found(format!("{topic} is not on the broker.")));
    names::check_id(group).and(names::check_topic(topic)).map_err(|_| absent())?;
    let live = kafka.topics(&[topic.to_string()]).await?.live.remove(topic.as_str()).ok_or_else(absent)?;
    let all = 0..live.partitions.len() as i32;
    if chosen.as_ref().is_some_and(|chosen| chosen.is_empty() || !chosen.iter().all(|one| all.contains(one))) {
        return Err(Error::invalid("partitions", format!("Choose among the partitions 0 to {}.", all.end - 1)));
    }
    let ids = Vec::from_iter(all.filter(|one| chosen.as_ref().is_none_or(|chosen| chosen.contains(one))));
    let partitions = Vec::from_iter(ids.iter().map(|one| (topic.to_string(), *one)));
    let committed = kafka.committed(group).await?;
    let starts = kafka.offsets(&partitions, OffsetQuery::Earliest).await;
    let by_time = match goal {
        // Kafka reads a negative time as one of its own words, such as “latest”.
        Goal::Time(at) => kafka.offsets(&partitions, OffsetQuery::At(times::millis(at).max(0))).await,
        _ => Default::default(),
    };
    let ends = kafka.offsets(&partitions, OffsetQuery::Latest).await;
    let step = |at: &(String, i32)| {
        let unanswered = || Error::new(Kind::Unavailable, "Some partitions don't answer. Try again in a moment.");
        let offset = |all: &kafka::Offsets| all.get(at).map(|found| found.offset).ok_or_else(unanswered);
        let (start, end) = (offset(&starts)?, offset(&ends)?.max(offset(&starts)?));
        let from = committed.iter().find(|c| c.topic == at.0 && c.partition == at.1).map(|c| c.offset);
        let to = match goal {
            Goal::Earliest => start,
            Goal::Latest => end,
            // No message is that late, so the group goes to the end.
            Goal::Time(_) => Some(offset(&by_time)?).filter(|offset| *offset >= 0).unwrap_or(end),
            Goal::Offset(offset) if (start..=end).contains(&offset) => offset,
            Goal::Offset(_) => {
                return Err(Error::invalid(
                    "to",
                    format!(
                        "Partition {} takes offsets from {start} to {end}. Choose another, or other partitions.",
                        at.1
                    ),
                ));
            }
            Goal::By(count) => (from.unwrap_or(0).clamp(start, end) + count).clamp(start, end),
        };
        Ok(OffsetMove { partition: at.1, from, to, start, end })
    };
    let named = Vec::from_iter(ids.iter().map(i32::to_string)).join(", ");
    let scope = if chosen.is_some() {
        format!(", in partition{} {named}", if ids.len() > 1 { "s" } else { "" })
    } else {
        String::new()
    };
    Ok((goal.in_words() + &scope, partitions.iter().map(step).collect::<Result<_>>()?))
}
