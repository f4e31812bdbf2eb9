//! A schema as a table of its fields, and the colours of its source.

use std::borrow::Borrow;

use askama::Template;
use askama::filters::HtmlSafe;
use model::fields::Outline;
use model::schema::SchemaFormat;

const KEYWORDS: [&str; 16] = [
    "syntax", "package", "import", "option", "message", "enum", "oneof", "map", "repeated", "optional", "required",
    "reserved", "service", "true", "false", "null",
];

#[derive(Template)]
#[template(path = "ui/fields.html")]
pub struct Fields {
    outline: Outline,
}
impl HtmlSafe for Fields {}

pub fn fields(format: impl Borrow<SchemaFormat>, source: &str) -> Fields {
    Fields { outline: Outline::of(*format.borrow(), source) }
}

/// One line in pieces, each with the class that colours it, which is empty for most.
pub(super) fn highlighted(line: &str) -> Vec<(&'static str, String)> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    for token in model::schema::tokens(line) {
        let class = match token.as_str() {
            text if text.starts_with("//") || text.starts_with("/*") => "remark",
            text if text.starts_with(['"', '\'']) => {
                if line[token.end()..].starts_with(':') {
                    "word"
                } else {
                    "string"
                }
            }
            text if KEYWORDS.contains(&text) => "word",
            text if text.starts_with(|c: char| c.is_ascii_digit()) => "digits",
            _ => continue,
        };
        pieces.extend([("", line[end..token.start()].into()), (class, token.as_str().into())]);
        end = token.end();
    }
    pieces.push(("", line[end..].into()));
    pieces
}
