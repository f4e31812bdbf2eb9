//! A key, a value or a header's value, between its bytes and what is shown.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use model::message::{Content, Format, SchemaId};

use crate::json;

pub enum Part<'a> {
    /// It has no schema, and may be JSON.
    Plain(Cow<'a, str>),
    Decoded {
        format: Format,
        json: String,
        schema: SchemaId,
    },
    /// With the reason, if it names a schema.
    Bytes(&'a [u8], Option<String>),
    Hidden(&'static str),
}

/// All that a search or a reader may learn of a message.
pub struct Parts<'a> {
    pub key: Option<Part<'a>>,
    pub value: Option<Part<'a>>,
    pub headers: Vec<(Cow<'a, str>, Option<Part<'a>>)>,
}

impl<'a> Part<'a> {
    pub fn plain(bytes: &'a [u8]) -> Self {
        let is_control = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r' | 0x1b);
        // With no early exit, the compiler checks many bytes at once.
        let has_controls =
            bytes.iter().fold(false, |any, byte| any | (*byte < b' ')) && bytes.iter().copied().any(is_control);
        str::from_utf8(bytes)
            .ok()
            .filter(|_| !has_controls)
            .map_or(Self::Bytes(bytes, None), |text| Self::Plain(text.into()))
    }

    pub fn decoded(format: Format, json: String, schema: SchemaId) -> Self {
        Self::Decoded { format, json, schema }
    }

    pub fn undecoded(bytes: &'a [u8], why: String) -> Self {
        Self::Bytes(bytes, Some(why))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Plain(text) => Some(text),
            Self::Decoded { json, .. } => Some(json),
            Self::Bytes(..) | Self::Hidden(_) => None,
        }
    }

    pub fn into_content(self) -> Content {
        let content = |format, text| Content { format, text, schema: None, note: None, hidden: false };
        match self {
            Self::Plain(text) => content(if json::is_nested(&text) { Format::Json } else { Format::Text }, text.into()),
            Self::Decoded { format, json, schema } => {
                Content { schema: Some(schema.to_string()), ..content(format, json) }
            }
            Self::Bytes(bytes, why) => {
                let note = why.unwrap_or_else(|| "It is not text, and names no schema.".into());
                Content { note: Some(note), ..content(Format::Binary, BASE64_STANDARD.encode(bytes)) }
            }
            Self::Hidden(why) => {
                Content { note: Some(why.into()), hidden: true, ..content(Format::Binary, String::new()) }
            }
        }
    }
}
