//! Schemas, their subjects in a registry, and the topic that a subject belongs to.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{names, word_enum};
use crate::error::Error;

pub const MAX_SCHEMA_BYTES: usize = 256 << 10;
pub const MAX_REFERENCES: usize = 200;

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
    /// The other subjects that it uses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// What the schema calls it: an import's path, a type's full name or a `$ref`.
    pub name: String,
    pub subject: String,
    #[serde(deserialize_with = "crate::scalar::lenient")]
    pub version: i64,
}

impl Reference {
    pub fn check(&self) -> Result<(), String> {
        if self.name.trim().is_empty() {
            return Err("Give each reference a name.".into());
        } else if !(1..=i64::from(i32::MAX)).contains(&self.version) {
            return Err("A reference's version is a number from 1.".into());
        }
        names::check_line(&self.name, 1000).and(check_subject(&self.subject))
    }
}

/// A source's comments, strings, words and marks, without the space between them.
pub fn tokens(source: &str) -> impl Iterator<Item = regex::Match<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*\S|/\*(?s:.*?)(?:\*/|\z)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\S"#)
            .expect("a valid pattern")
    });
    TOKEN.find_iter(source)
}

/// Comments are laid out too.
fn words(source: &str) -> impl Iterator<Item = &str> {
    tokens(source).flat_map(|token| token.as_str().lines()).map(str::trim)
}

impl Schema {
    pub fn new(format: SchemaFormat, text: impl Into<String>) -> Self {
        Self { format, text: text.into(), references: Vec::new() }
    }

    /// Whether the two differ in layout at most.
    pub fn is_same(&self, other: &Self) -> bool {
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        let is_same_text = match self.format {
            SchemaFormat::Protobuf => words(&self.text).eq(words(&other.text)),
            SchemaFormat::Avro | SchemaFormat::Json => {
                self.text == other.text || json(&self.text).is_some_and(|own| json(&other.text) == Some(own))
            }
        };
        let [own, others] = [self, other].map(|schema| BTreeSet::from_iter(&schema.references));
        self.format == other.format && own == others && is_same_text
    }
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
    pub fn references(&self) -> &[Reference] {
        self.version.as_ref().map_or(&[], |schema| &schema.references)
    }

    pub fn action(&self) -> &'static str {
        match self.version {
            _ if self.delete => "schema.delete",
            Some(_) => "schema.register",
            None => "schema.compatibility",
        }
    }
}
