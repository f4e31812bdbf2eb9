//! A message, and its key, value and headers. What is huge is cut, so that no page can crash a tab.

use askama::Template;
use askama::filters::HtmlSafe;
use base64::prelude::{BASE64_STANDARD, Engine};
use model::message::{Content, Format, Message};
use model::units::rough_size;

use crate::http::pages::ui;

/// The bytes of a key or value that a message's own page shows, and those of a header.
const SHOWN: (usize, usize) = (64 << 10, 8 << 10);
const SHOWN_HEADERS: usize = 200;

#[derive(Template)]
#[template(path = "ui/content.html")]
pub struct ContentText {
    text: String,
    /// What stands in for a text that isn't there.
    lack: Option<&'static str>,
    /// The whole size, if it is cut.
    cut_from: Option<String>,
}
impl HtmlSafe for ContentText {}

fn shown(content: &Option<Content>, most: usize, laid_out: bool) -> ContentText {
    let lacking = |word| ContentText { text: String::new(), lack: Some(word), cut_from: None };
    let content = match content {
        None => return lacking("null"),
        Some(content) if content.hidden => return lacking("hidden"),
        Some(content) if content.text.is_empty() => return lacking("empty"),
        Some(content) => content,
    };
    let (text, size, most) = match content.format {
        Format::Binary => {
            let bytes = BASE64_STANDARD.decode(&content.text).unwrap_or_default();
            (
                Vec::from_iter(bytes.iter().take(most / 3).map(|byte| format!("{byte:02x}"))).join(" "),
                bytes.len(),
                most / 3,
            )
        }
        _ if content.text.len() > most => {
            (content.text[..content.text.floor_char_boundary(most)].into(), content.text.len(), most)
        }
        Format::Json | Format::Avro | Format::Protobuf if laid_out => (ui::laid_out(&content.text), 0, most),
        _ => (content.text.clone(), 0, most),
    };
    ContentText { text, lack: None, cut_from: (size > most).then(|| rough_size(size as i64)) }
}

/// For a row of a list.
pub fn content(content: &Option<Content>, most: usize) -> ContentText {
    shown(content, most, false)
}

#[derive(Template)]
#[template(path = "ui/message.html")]
pub struct MessageCard<'a> {
    message: &'a Message,
    /// The message's own page.
    path: String,
}
impl HtmlSafe for MessageCard<'_> {}

impl MessageCard<'_> {
    fn sides(&self) -> [(&str, &Option<Content>, ContentText); 2] {
        [("key", &self.message.key), ("value", &self.message.value)]
            .map(|(name, side)| (name, side, shown(side, SHOWN.0, true)))
    }

    fn headers(&self) -> impl Iterator<Item = (String, ContentText, Option<&String>)> {
        self.message.headers.iter().take(SHOWN_HEADERS).map(|header| {
            (
                format!("{:.200}", header.name),
                content(&header.value, SHOWN.1),
                header.value.as_ref().and_then(|value| value.note.as_ref()),
            )
        })
    }
}

/// `base` is the topic's page of messages.
pub fn message<'a>(message: &'a Message, base: &str) -> MessageCard<'a> {
    MessageCard { message, path: format!("{base}/{}/{}", message.partition, message.offset) }
}
