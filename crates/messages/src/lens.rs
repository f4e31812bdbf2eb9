//! The one way from a message to a reader or a search: both get it decoded and masked alike.

use std::collections::BTreeMap;

use memchr::memmem::Finder;
use model::dead_letter::{self, Origin};
use model::mask::Mask;
use model::message::{Body, Header, Message, Raw};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use crate::codec::{Codecs, Fetch};
use crate::filter::Filter;
use crate::json::{self, Node};
use crate::masking;
use crate::part::{Part, Parts};

/// A message must meet all that is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Search {
    pub key: Option<String>,
    pub contains: Option<String>,
    pub filter: Option<String>,
}

impl Search {
    pub fn is_empty(&self) -> bool {
        self.key.is_none() && self.contains.is_none() && self.filter.is_none()
    }
}

/// The messages that a search could not do justice to.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub undecoded: u64,
    pub unevaluated: u64,
}

pub struct Lens<'a> {
    codecs: Codecs<'a>,
    topic: &'a str,
    /// By topic. A dead letter is masked as its origin is, too.
    masks: BTreeMap<&'a str, Vec<Mask>>,
    search: &'a Search,
    finder: Option<Finder<'a>>,
    filter: Option<Filter>,
    pub tally: Tally,
}

fn has_key(key: Option<&Part<'_>>, wanted: &str) -> bool {
    let Some(text) = key.and_then(Part::text) else { return false };
    let value = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    text == wanted
        || json::looks_nested(text) && json::is_nested(wanted) && value(text) == value(wanted)
        || matches!((key, json::open(text)), (Some(Part::Decoded { .. }), Some(Node::Text(inner))) if inner == wanted)
}

/// Kafka Connect's workers keep configs, traces and their signing key in topics of any name, with every secret in the clear.
fn is_connects_own(key: &[u8], value: &[u8]) -> bool {
    let kinds = [("connector-", "properties"), ("task-", "properties"), ("status-", "state"), ("session-key", "key")];
    let first_field = value.strip_prefix(b"{\"").unwrap_or_default();
    kinds.iter().any(|(kind, field)| key.starts_with(kind.as_bytes()) && first_field.starts_with(field.as_bytes()))
        && (!key.starts_with(b"status-") || memchr::memmem::find(value, b"\"trace\":\"").is_some())
}

impl<'a> Lens<'a> {
    /// The error is the filter's.
    pub fn new(
        topic: &'a str,
        masks: &'a BTreeMap<String, Vec<String>>,
        search: &'a Search,
        fetch: Fetch<'a>,
    ) -> Result<Self, String> {
        let parsed = |(topic, paths): (&'a String, &Vec<String>)| {
            (topic.as_str(), paths.iter().map(|path| Mask::new(path)).collect())
        };
        Ok(Self {
            codecs: Codecs::new(fetch),
            masks: masks.iter().map(parsed).collect(),
            finder: search.contains.as_ref().map(Finder::new),
            filter: search.filter.as_deref().map(Filter::new).transpose()?,
            tally: Tally::default(),
            topic,
            search,
        })
    }

    /// With whether masks were applied.
    fn parts<'m>(&mut self, Body { key, value, headers }: &'m Body) -> (Parts<'m>, bool) {
        let parts = Parts {
            key: key.as_deref().map(|key| self.codecs.decode(key, "key", headers)),
            value: value.as_deref().map(|value| match key.as_deref().is_some_and(|key| is_connects_own(key, value)) {
                true => Part::Hidden("This is Kafka Connect's own record, which may hold a connector's secrets."),
                false => self.codecs.decode(value, "value", headers),
            }),
            headers: headers
                .iter()
                .map(|(name, value)| (String::from_utf8_lossy(name), value.as_deref().map(Part::plain)))
                .collect(),
        };
        let topics = dead_letter::earlier_topics(headers).chain([self.topic]);
        let masks: Vec<&Mask> = topics.filter_map(|topic| self.masks.get(topic)).flatten().collect();
        if masks.is_empty() { (parts, false) } else { (masking::apply(&masks, &parts, headers), true) }
    }

    fn contains(&self, parts: &Parts<'_>) -> bool {
        let (Some(finder), Some(wanted)) = (&self.finder, &self.search.contains) else { return true };
        let holds = |part: &Part<'_>| match (part, part.text()) {
            (Part::Bytes(bytes, _), _) => finder.find(bytes).is_some(),
            (_, Some(text)) => {
                finder.find(text.as_bytes()).is_some() || text.contains('\\') && json::holds(text, wanted, 0)
            }
            (_, None) => false,
        };
        parts.value.iter().chain(&parts.key).any(holds)
            || parts.headers.iter().any(|(name, value)| name.contains(wanted) || value.iter().any(holds))
    }

    /// The error is the filter's.
    pub fn matches(&mut self, raw: &Raw) -> Result<bool, String> {
        if self.search.is_empty() {
            return Ok(true);
        }
        let (parts, _) = self.parts(&raw.body);
        self.tally.undecoded += u64::from(matches!(parts.value, Some(Part::Bytes(_, Some(_)) | Part::Hidden(_))));
        if !(self.search.key.as_ref().is_none_or(|key| has_key(parts.key.as_ref(), key)) && self.contains(&parts)) {
            return Ok(false);
        }
        let verdict = self.filter.as_mut().map_or(Ok(Some(true)), |filter| filter.matches(&parts))?;
        self.tally.unevaluated += u64::from(verdict.is_none());
        Ok(verdict == Some(true))
    }

    pub fn show(&mut self, raw: &Raw) -> Message {
        let (Parts { key, value, headers }, masked) = self.parts(&raw.body);
        let shown =
            raw.body.headers.iter().zip(&headers).filter(|(_, (_, part))| !matches!(part, Some(Part::Hidden(_))));
        let origin = Origin::of(shown.map(|(header, _)| header));
        let header = |((name, part), (raw_name, bytes)): (
            (std::borrow::Cow<'_, str>, Option<Part<'_>>),
            &model::message::RawHeader,
        )| {
            let part = match (part, bytes.as_deref().and_then(|bytes| dead_letter::number(raw_name, bytes))) {
                (Some(Part::Bytes(bytes, _)), Some(number)) => {
                    Some(Part::undecoded(bytes, format!("The number {number}.")))
                }
                (part, _) => part,
            };
            Header { name: name.into(), value: part.map(Part::into_content) }
        };
        let time = OffsetDateTime::from_unix_timestamp_nanos(i128::from(raw.timestamp) * 1_000_000);
        Message {
            partition: raw.at.partition,
            offset: raw.at.offset,
            timestamp: time.ok().filter(|_| raw.timestamp >= 0),
            key: key.map(Part::into_content),
            value: value.map(Part::into_content),
            headers: headers.into_iter().zip(&raw.body.headers).map(header).collect(),
            origin,
            masked,
        }
    }
}

#[cfg(test)]
mod tests;
