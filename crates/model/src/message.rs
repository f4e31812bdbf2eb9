//! Messages as Kafka holds them and as people see them. Contents have no `Debug`, so that none can reach a log.

use std::fmt;

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::dead_letter::Origin;
use crate::schema::Schema;

pub type RawHeader = (Vec<u8>, Option<Vec<u8>>);

/// What a producer sends.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// In their order, twins included.
    pub headers: Vec<RawHeader>,
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} bytes]", self.size())
    }
}

impl Body {
    pub fn size(&self) -> usize {
        let len = |part: &Option<Vec<u8>>| part.as_ref().map_or(0, Vec::len);
        len(&self.key)
            + len(&self.value)
            + self.headers.iter().map(|(name, value)| name.len() + len(value)).sum::<usize>()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Raw {
    pub at: Position,
    /// In milliseconds. Negative if it has none.
    pub timestamp: i64,
    pub body: Body,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Position {
    pub partition: i32,
    pub offset: i64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.partition, self.offset)
    }
}

impl std::str::FromStr for Position {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (partition, offset) = text.split_once(':').unwrap_or_default();
        let both = partition.trim().parse().ok().zip(offset.trim().parse().ok());
        let (partition, offset) = both.ok_or("Give a message as its partition and offset, such as 0:42.")?;
        Ok(Self { partition, offset })
    }
}

/// The offsets of one partition from `from` up to, but not including, `until`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub partition: i32,
    pub from: i64,
    pub until: i64,
}

impl Span {
    pub fn of(Position { partition, offset }: Position) -> Self {
        Self { partition, from: offset, until: offset.saturating_add(1) }
    }

    pub fn width(&self) -> i64 {
        self.until.saturating_sub(self.from).max(0)
    }
}

/// What may be known of a message by someone who may not read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Glimpse {
    pub at: Position,
    pub timestamp: i64,
    /// The topic and partition that it says it was a dead letter of.
    pub origin: Option<(String, Option<i32>)>,
}

crate::word_enum! { Format { Text, Json, Avro, Protobuf, Binary } }

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Content {
    pub format: Format,
    /// JSON for a decoded value, and base64 for a binary one.
    pub text: String,
    /// The registry's id of its schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// Why it is not decoded, or not shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A mask hides all of it, and the text is empty.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Header {
    pub name: String,
    pub value: Option<Content>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Message {
    pub partition: i32,
    pub offset: i64,
    #[serde(with = "time::serde::rfc3339::option")]
    pub timestamp: Option<OffsetDateTime>,
    pub key: Option<Content>,
    /// Null is a tombstone.
    pub value: Option<Content>,
    pub headers: Vec<Header>,
    /// What a dead letter's headers say of it. Any producer can write those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Masks were applied to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
}

/// How a message names its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SchemaId {
    Plain(i64),
    Guid(Uuid),
    /// Apicurio's id of one version.
    Global(i64),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(id) | Self::Global(id) => id.fmt(f),
            Self::Guid(id) => id.fmt(f),
        }
    }
}

/// A schema with all that it refers to: each by its name, and before whatever needs it.
#[derive(Debug, Clone)]
pub struct WholeSchema {
    pub schema: Schema,
    pub references: Vec<(String, String)>,
}
