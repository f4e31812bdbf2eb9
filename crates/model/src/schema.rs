//! Schemas, their subjects in a registry, and the topic that a subject belongs to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{names, word_enum};
use crate::error::Error;

pub const MAX_SCHEMA_BYTES: usize = 256 << 10;

word_enum! {
    SchemaFormat { Avro, Protobuf, Json }
}
word_enum! {
    Compatibility { None, Backward, BackwardTransitive, Forward, ForwardTransitive, Full, FullTransitive }
}

/// One of a registry's words, in any case.
pub use crate::choice::read as word;

impl SchemaFormat {
    pub fn label(self) -> &'static str {
        match self {
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::Json => "JSON Schema",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    #[serde(default = "avro")]
    pub format: SchemaFormat,
    /// The schema's source.
    #[serde(rename = "schema")]
    pub text: String,
}

fn avro() -> SchemaFormat {
    SchemaFormat::Avro
}

/// What is wanted of one subject. A part that is left out is left alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredSubject {
    pub version: Option<Schema>,
    pub compatibility: Option<Compatibility>,
    pub delete: bool,
}

/// The topic of `orders-key`, `orders-value` or `orders-com.example.Order`. No record's name has a dash.
pub fn topic_of(subject: &str) -> Option<&str> {
    subject.rsplit_once('-').map(|(topic, _)| topic)
}

/// Checks what follows the topic in a subject: `key`, `value` or a record's full name.
pub fn check_part(part: &str) -> Result<(), String> {
    if part.is_empty() || !part.chars().all(|c| c.is_alphanumeric() || "._".contains(c)) {
        return Err("Enter “value”, “key”, or a record's full name such as com.example.Order.".into());
    }
    names::check_line(part, names::MAX_NAME)
}

/// Checks that a subject is named after a topic.
pub fn check_subject_of(topic: &str, subject: &str) -> crate::error::Result<()> {
    let part = subject.strip_prefix(topic).and_then(|rest| rest.strip_prefix('-'));
    let foreign =
        || Error::not_found(format!("The subjects of {topic} are named {topic}-value, {topic}-key and so on."));
    check_part(part.ok_or_else(foreign)?).map_err(|why| Error::invalid("subject", why))
}

/// Checks a whole subject. It becomes one segment of a URL, where dots alone would mean another path.
pub fn check_subject(subject: &str) -> Result<(), String> {
    if subject.trim_matches('.').is_empty() {
        return Err("Name a subject.".into());
    }
    names::check_line(subject, 2 * names::MAX_NAME + 1)
}

impl DeclaredSubject {
    pub fn action(&self) -> &'static str {
        match self.version {
            _ if self.delete => "schema.delete",
            Some(_) => "schema.register",
            None => "schema.compatibility",
        }
    }
}
