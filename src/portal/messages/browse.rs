//! A page of messages, or one message. Each read is audited before it is shown.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clients::kafka::{self, Course, Kafka, OffsetQuery};
use messages::Search;
use model::audit::Entry;
use model::message::{Message, Position, Span};
use model::times::millis;
use model::units::Quantity;
use model::{choice, count, scalar, times};
use serde::{Deserialize, Serialize};
use store::audit;
use store::catalog::Topic;
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};

use super::cursor::Cursor;
use crate::portal::paging::page_size;
use crate::portal::{Actor, App, Error, Kind, Problems, Result};
use crate::sandbox::messages::{Read, Reading, Task};

const MAX_TERM: usize = 2000;
/// How often, and how long apart, a follower's call looks for news before it answers with none.
const LOOKS: (usize, Duration) = (4, Duration::from_millis(500));

/// An empty field filters nothing. It has no `Debug`, since it holds search terms.
#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Browse {
    /// `newest`, the default, reads backward. `oldest` and a time read forward.
    pub from: String,
    #[serde(deserialize_with = "scalar::optional")]
    pub partition: Option<i32>,
    /// Where to begin in the partition. It reads forward, unless `from` is `newest`.
    #[serde(deserialize_with = "scalar::optional")]
    pub offset: Option<i64>,
    /// The whole key.
    pub key: String,
    /// Text in the key, the value or a header, in this very case.
    pub contains: String,
    /// CEL over `key`, `value` and `headers`.
    pub filter: String,
    /// Waits a moment for new messages, and always gives a cursor. By default it begins at the end.
    #[serde(deserialize_with = "scalar::lenient")]
    pub follow: bool,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "scalar::optional")]
    pub limit: Option<i64>,
    /// Send the other parameters along with it.
    pub cursor: String,
}

#[derive(Default, Serialize, ToSchema)]
pub struct MessagePage {
    pub messages: Vec<Message>,
    /// How many this call has looked at.
    pub scanned: u64,
    /// Null once the range is done. A page may be short or empty before that.
    pub next_cursor: Option<String>,
    /// How much of the range is done, from 0 to 1.
    pub progress: f64,
    /// Those that a search saw only as bytes, or not at all.
    pub undecoded: u64,
    /// Those on which the filter failed, as for a missing field. They don't match.
    pub unevaluated: u64,
}

model::word_enum! { Side { Key, Value } }

enum Start {
    Newest,
    Oldest,
    At(i64),
}

impl Browse {
    fn parse(&self) -> Result<(Option<Start>, Search, usize)> {
        let mut problems = Problems::default();
        let start = Some(self.from.trim()).filter(|from| !from.is_empty()).and_then(|from| {
            let unreadable =
                || Err("Enter “newest”, “oldest”, a time such as 2026-12-24 18:00 (UTC), or “10 minutes ago”.".into());
            problems.check(
                "from",
                match choice::find(from, &["newest", "latest", "oldest", "earliest"]) {
                    Some("newest" | "latest") => Ok(Start::Newest),
                    Some(_) => Ok(Start::Oldest),
                    None => match from.to_lowercase().strip_suffix("ago") {
                        Some(span) => Quantity::Duration
                            .require_unit(span.trim(), 0..i64::MAX)
                            .and_then(|()| Quantity::Duration.parse(span.trim()))
                            .map(|ms| millis(OffsetDateTime::now_utc()).saturating_sub(ms.max(0))),
                        None => times::parse(from).unwrap_or_else(unreadable).map(millis),
                        // Kafka reads a negative time as one of its own words, such as “latest”.
                    }
                    .map(|at| Start::At(at.max(0))),
                },
            )
        });
        let [key, contains, filter] =
            [("key", &*self.key), ("contains", &self.contains), ("filter", self.filter.trim())].map(|(field, term)| {
                let is_short = if term.len() > MAX_TERM {
                    Err(format!("The limit is {MAX_TERM} bytes."))
                } else {
                    Ok(term.to_string())
                };
                problems.check(field, is_short).filter(|term| !term.is_empty())
            });
        match (self.offset, &start) {
            (Some(..0), _) => problems.add("offset", "An offset is 0 or more."),
            (Some(_), Some(Start::At(_))) => problems.add("offset", "Give a time or an offset, and not both."),
            _ => {}
        }
        let limit = problems.absorb(page_size(self.limit)).unwrap_or(1) as usize;
        problems.finish().map(|()| (start, Search { key, contains, filter }, limit))
    }

    /// `logs` is what the chosen partitions hold now.
    async fn course(&self, start: Option<Start>, kafka: &Kafka, topic: &str, mut spans: Vec<Span>) -> Result<Course> {
        let backward =
            !self.follow && start.as_ref().map_or(self.offset.is_none(), |start| matches!(start, Start::Newest));
        match (self.offset, start, &mut spans[..]) {
            (Some(offset), _, [only]) if backward => {
                only.until = only.until.min(offset.saturating_add(1)).max(only.from)
            }
            (Some(offset), _, [only]) => only.from = offset.clamp(only.from, only.until),
            (Some(_), ..) => {
                return Err(Error::invalid("partition", "Each partition has offsets of its own. Name one."));
            }
            (None, Some(Start::At(time)), spans) => {
                let partitions = Vec::from_iter(spans.iter().map(|span| (topic.to_string(), span.partition)));
                let found = kafka.offsets(&partitions, OffsetQuery::At(time)).await;
                for (span, at) in spans.iter_mut().zip(&partitions) {
                    let silent = || Error::new(Kind::Unavailable, format!("Partition {} doesn't answer.", at.1));
                    let offset = found.get(at).ok_or_else(silent)?.offset;
                    span.from = if offset < 0 { span.until } else { offset.clamp(span.from, span.until) };
                }
            }
            (None, None | Some(Start::Newest), spans) if self.follow => {
                spans.iter_mut().for_each(|span| span.from = span.until)
            }
            (None, ..) => {}
        }
        Ok(Course { spans, backward })
    }
}

/// Fits a cursor to what the logs hold now. A follower gets all that is new, new partitions too.
fn resume(cursor: &mut Cursor, logs: &[Span], follows: bool) {
    let before = cursor.course.spans.clone();
    let own = |log: &Span| before.binary_search_by_key(&log.partition, |span| span.partition).ok().map(|n| before[n]);
    let fitted = |log: &Span| match own(log) {
        Some(span) => {
            let until = if follows { log.until } else { span.until };
            let from = span.from.max(log.from);
            Some(Span { from, until: until.max(from), ..span })
        }
        None => follows.then_some(*log),
    };
    cursor.course.spans = logs.iter().filter_map(fitted).collect();
}

/// The offsets between what was to be read and what is left.
fn covered(course: &Course, left: &[Span]) -> Vec<String> {
    let range = |(all, left): (&Span, &Span)| {
        let (from, until) = if course.backward { (left.until, all.until) } else { (all.from, left.from) };
        (from < until).then(|| format!("partition {}: {from}–{}", all.partition, until - 1))
    };
    course.spans.iter().zip(left).filter_map(range).collect()
}

impl App {
    /// The topic and its cluster's connection, for an actor who may read it.
    async fn open_topic(&self, actor: &Actor, cluster: &str, name: &str) -> Result<(Topic, Kafka)> {
        let (reach, cluster) = (self.reach(actor, cluster, name).await?, self.cluster(cluster)?);
        if let Some(refusal) = reach.refusal {
            let entry = Entry::new("messages.read", name).on(&cluster.name).detail(&refusal.message);
            audit::record_refusal(&mut *self.db().await?, &actor.author, &entry).await?;
            return Err(refusal);
        }
        let down =
            || Error::new(Kind::Unavailable, format!("{} doesn't answer, so no message can be read.", cluster.name));
        Ok((reach.topic, self.reachable(cluster).await?.ok_or_else(down)?.within(kafka::TIMEOUT)))
    }

    async fn logs(&self, kafka: &Kafka, topic: &Topic, partition: Option<i32>) -> Result<(Option<String>, Vec<Span>)> {
        let (id, logs) = kafka.spans(&topic.name, partition).await.map_err(super::explained)?;
        let recorded = store::topics::by_ids(&mut *self.db().await?, topic.id.as_slice()).await?.pop();
        // Its grants and masks were for the topic before it.
        if recorded
            .and_then(|record| record.kafka_id)
            .zip(id.as_ref())
            .is_some_and(|(recorded, live)| recorded != *live)
        {
            return Err(Error::conflict(format!(
                "Another tool deleted {} and made it anew. Accept that under drift first.",
                topic.name
            )));
        } else if logs.is_empty() {
            return Err(Error::invalid("partition", format!("{} has no such partition.", topic.name)));
        }
        Ok((id, logs))
    }

    async fn read(
        &self,
        actor: &Actor,
        topic: &Topic,
        course: &Course,
        limit: usize,
        search: Search,
        with_bytes: bool,
    ) -> Result<Read> {
        let (cluster, masks, is_search) =
            (self.cluster(&topic.cluster)?, self.masks(actor, topic).await?, !search.is_empty());
        let is_unmasked = !topic.masks.is_empty() && !masks.contains_key(topic.name.as_str());
        let reading = Reading {
            topic: topic.name.to_string(),
            course: course.clone(),
            limit,
            search,
            masks,
            without_schemas: None,
            with_bytes,
        };
        let read: Read = match self.errand(cluster, Task::Read(reading.clone())).await {
            // So that one schema or message can't close the rest to everybody.
            Err(error) if error.kind == Kind::TooLarge && !is_search => {
                let without_schemas = Some(format!("{} So none of them is decoded.", error.message));
                self.errand(cluster, Task::Read(Reading { without_schemas, ..reading })).await?
            }
            other => other?,
        };
        let ranges = covered(course, &read.left);
        if !ranges.is_empty() {
            let how =
                [(is_search, ", by a search"), (is_unmasked, ", through its masks"), (with_bytes, ", as a download")];
            let how = String::from_iter(how.into_iter().filter_map(|(is_so, words)| is_so.then_some(words)));
            let detail = format!("{}{how}. Offsets of {}.", count(read.messages.len(), "message"), ranges.join(", "));
            let entry = Entry::new("messages.read", &topic.name).on(&cluster.name).team(topic.team.as_deref());
            // The detail is cut where a topic has very many partitions.
            let entry = if detail.len() > 3000 { entry.after(serde_json::json!({"offsets": ranges})) } else { entry };
            audit::record(&mut *self.db().await?, &actor.author, &entry.detail(detail)).await?;
        }
        Ok(read)
    }

    pub async fn messages(&self, actor: &Actor, cluster: &str, name: &str, browse: &Browse) -> Result<MessagePage> {
        let (topic, kafka) = self.open_topic(actor, cluster, name).await?;
        let (start, search, limit) = browse.parse()?;
        let (topic_id, logs) = self.logs(&kafka, &topic, browse.partition).await?;
        let mut cursor = if browse.cursor.is_empty() {
            Cursor { topic_id, course: browse.course(start, &kafka, name, logs).await?, total: 0 }
        } else {
            let mut cursor = Cursor::read(&browse.cursor)?;
            if cursor.topic_id != topic_id || browse.follow && cursor.course.backward {
                return Err(Error::conflict("This cursor is of another topic or direction. Start again.").at("cursor"));
            }
            resume(&mut cursor, &logs, browse.follow);
            for _ in 0..if browse.follow { LOOKS.0 } else { 0 } {
                if cursor.left() == 0 {
                    tokio::time::sleep(LOOKS.1).await;
                    resume(&mut cursor, &kafka.spans(name, browse.partition).await?.1, true);
                }
            }
            cursor
        };
        cursor.total = cursor.total.max(cursor.left());
        // A filter is checked even where there is nothing to read.
        let read = match cursor.left() > 0 || search.filter.is_some() && browse.cursor.is_empty() {
            true => self.read(actor, &topic, &cursor.course, limit, search, false).await?,
            false => Read { left: cursor.course.spans.clone(), ..Read::default() },
        };
        cursor.course.spans = read.left.into_iter().filter(|span| browse.follow || span.width() > 0).collect();
        Ok(MessagePage {
            messages: read.messages,
            scanned: read.scanned,
            next_cursor: (browse.follow || cursor.left() > 0).then(|| cursor.write()),
            progress: 1.0 - cursor.left() as f64 / cursor.total.max(1) as f64,
            undecoded: read.tally.undecoded,
            unevaluated: read.tally.unevaluated,
        })
    }

    async fn one(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        at: Position,
        with_bytes: bool,
    ) -> Result<(Message, Option<[Option<String>; 2]>)> {
        let (topic, kafka) = self.open_topic(actor, cluster, name).await?;
        let log = self.logs(&kafka, &topic, Some(at.partition)).await?.1[0];
        let why = match at.offset {
            offset if offset < log.from => "It has expired.",
            offset if offset >= log.until => "The partition doesn't reach that far.",
            _ => {
                let course = Course { spans: vec![Span::of(at)], backward: false };
                let mut read = self.read(actor, &topic, &course, 1, Search::default(), with_bytes).await?;
                if let Some(message) = read.messages.pop() {
                    return Ok((message, read.bytes));
                }
                "It was compacted away, or is a transaction's marker or an aborted message."
            }
        };
        Err(Error::not_found(format!("Partition {} has no message at offset {}. {why}", at.partition, at.offset)))
    }

    pub async fn message(&self, actor: &Actor, cluster: &str, name: &str, at: Position) -> Result<Message> {
        Ok(self.one(actor, cluster, name, at, false).await?.0)
    }

    /// The very bytes, or where masks apply, the text that is shown. With the file's name.
    pub async fn message_file(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        at: Position,
        side: Side,
    ) -> Result<(String, Vec<u8>)> {
        let (message, bytes) = self.one(actor, cluster, name, at, true).await?;
        let content = if side == Side::Key { message.key } else { message.value };
        let content = content.ok_or_else(|| Error::not_found(format!("Its {side} is null.")))?;
        let file = |ending| format!("{name}-{}-{}-{side}.{ending}", at.partition, at.offset);
        match bytes.and_then(|both| both.into_iter().nth(side as usize)?) {
            Some(bytes) => Ok((file("bin"), BASE64_STANDARD.decode(bytes).map_err(Error::internal)?)),
            None if content.hidden => Err(Error::forbidden(content.note.unwrap_or_default())),
            None => Ok((file("masked.txt"), content.text.into())),
        }
    }
}
