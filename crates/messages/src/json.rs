//! JSON, one level at a time and with its text kept, so that no number is rounded and no field moved or lost.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub const MAX_DEPTH: usize = 64;

pub enum Node<'a> {
    Object(Vec<(Cow<'a, str>, &'a str)>),
    Array(Vec<&'a str>),
    Text(Cow<'a, str>),
    /// A number, a flag or null, as it is written.
    Literal(&'a str),
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Node<'a>, A::Error> {
        let mut fields = Vec::with_capacity(16);
        while let Some((Text(name), value)) = map.next_entry::<Text<'a>, &RawValue>()? {
            fields.push((name, value.get()));
        }
        Ok(Node::Object(fields))
    }
}

/// `None` unless all of the text is JSON.
pub fn open(text: &str) -> Option<Node<'_>> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let node = match text.trim_ascii_start().as_bytes().first()? {
        b'{' => reader.deserialize_map(Fields),
        b'[' => Vec::<&RawValue>::deserialize(&mut reader)
            .map(|all| Node::Array(all.into_iter().map(RawValue::get).collect())),
        b'"' => Text::deserialize(&mut reader).map(|Text(text)| Node::Text(text)),
        _ => <&RawValue>::deserialize(&mut reader).map(|literal| Node::Literal(literal.get())),
    };
    node.ok().filter(|_| reader.end().is_ok())
}

/// Whether it begins as an object or a list does. A lone number or word is taken for text.
pub fn looks_nested(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '['])
}

pub fn is_nested(text: &str) -> bool {
    looks_nested(text) && open(text).is_some()
}

pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// Whether any name or string holds `part`, once its escapes are read.
pub fn holds(text: &str, part: &str, depth: usize) -> bool {
    match open(text).filter(|_| depth < MAX_DEPTH) {
        Some(Node::Object(all)) => all.iter().any(|(name, value)| name.contains(part) || holds(value, part, depth + 1)),
        Some(Node::Array(all)) => all.iter().any(|item| holds(item, part, depth + 1)),
        Some(Node::Text(text)) => text.contains(part),
        Some(Node::Literal(_)) | None => false,
    }
}
