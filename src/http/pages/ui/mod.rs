//! The small parts that pages are made of. Each escapes the text that it is given.

mod diff;
mod entries;
mod evidence;
mod field;
pub mod flow_map;
mod history;
mod icon;
mod impact;
mod lag;
mod link;
mod managed;
mod markdown;
mod message;
pub mod plot;
mod schema;
mod sentences;

use std::borrow::Borrow;
use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
pub use diff::{Diff, diff, laid_out};
use engine::Line;
pub use entries::entries;
pub use evidence::{evidence, origin, question, unsure};
pub use field::Field;
pub use history::history;
pub use icon::icon;
pub use impact::{effects, expect, groups, impact, preview};
pub use lag::{lag_plot, status, waited};
pub use link::transfer_path;
pub use managed::{managed, source};
pub use markdown::{excerpt, markdown};
pub use message::{content, message};
use model::about::Classification;
pub use model::count;
use model::units::rough_duration;
pub use schema::fields;

pub use model::text::encode;
use time::{OffsetDateTime, format_description::well_known::Rfc3339, macros::format_description};

use super::Form;
pub use super::assets::url as asset;

pub fn thousands(n: impl Borrow<i64>) -> String {
    model::units::thousands(*n.borrow())
}

#[derive(Template)]
#[template(ext = "html", source = r#"<span class="badge {{ tone }}">{{ text }}</span>"#)]
pub struct Badge {
    tone: &'static str,
    text: String,
}
impl HtmlSafe for Badge {}

/// The tones are `plain`, `good`, `info`, `warn`, `bad` and `production`.
pub fn badge(tone: &'static str, text: impl Display) -> Badge {
    Badge { tone, text: text.to_string() }
}

/// A cluster's name, marked if it is production.
pub fn cluster(app: &crate::portal::App, name: &str) -> Badge {
    badge(if app.cluster(name).is_ok_and(|cluster| cluster.is_production()) { "production" } else { "plain" }, name)
}

pub fn classification(class: impl Borrow<Classification>) -> Badge {
    let tone = match class.borrow() {
        Classification::Public => "good",
        Classification::Internal => "plain",
        Classification::Confidential | Classification::Personal => "warn",
    };
    badge(tone, class.borrow())
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(href) = href %}<a href="{{ href }}" rel="noreferrer">{{ text }}</a>{% else %}{{ text }}{% endif %}"#
)]
pub struct Contact<'a> {
    text: &'a str,
    href: Option<String>,
}
impl HtmlSafe for Contact<'_> {}

/// A team's contact or channel, as a link if it is a web or e-mail address.
pub fn contact(text: &str) -> Contact<'_> {
    let is_mail = text
        .split_once('@')
        .is_some_and(|(name, host)| !name.is_empty() && host.contains('.') && !text.contains([' ', '?', ':']));
    Contact {
        text,
        href: model::about::is_web_address(text).then(|| text.into()).or(is_mail.then(|| format!("mailto:{text}"))),
    }
}

/// A state's word, in the tone that it has everywhere.
pub fn state(word: impl Display) -> Badge {
    let text = word.to_string();
    let tone = match text.as_str() {
        "running" | "active" | "done" | "approved" | "admitted" | "delivered" => "good",
        "pending" | "open" | "restarting" | "unassigned" => "info",
        "deprecated" | "paused" | "quarantined" | "deleting" | "revoking" | "retiring" | "suspended" | "undone"
        | "unknown" | "expired" => "warn",
        "blocked" | "offboarded" | "missing" | "refused" | "declined" | "failed" | "down" => "bad",
        "production" => "production",
        _ => "plain",
    };
    Badge { tone, text }
}

#[derive(Template)]
#[template(ext = "html", source = r#"<time datetime="{{ exact }}" title="{{ title }}">{{ text }}</time>"#)]
pub struct Time {
    exact: String,
    title: String,
    text: String,
}
impl HtmlSafe for Time {}

/// `2026-01-31 14:05 UTC`.
pub fn moment(at: impl Borrow<OffsetDateTime>) -> Time {
    let at = at.borrow().to_utc().truncate_to_second();
    let title = at.format(format_description!("[year]-[month]-[day] [hour]:[minute] UTC")).unwrap_or_default();
    Time { exact: at.format(&Rfc3339).unwrap_or_default(), text: title.clone(), title }
}

/// `2026-01-31 14:05:09.120`, in UTC.
pub fn instant(at: impl Borrow<OffsetDateTime>) -> Time {
    let text = at
        .borrow()
        .to_utc()
        .format(format_description!("[year]-[month]-[day] [hour]:[minute]:[second].[subsecond digits:3]"));
    Time { text: text.unwrap_or_default(), ..moment(at) }
}

/// `3 hours ago` or `in 2 days`.
pub fn ago(at: impl Borrow<OffsetDateTime>) -> Time {
    let text = match (OffsetDateTime::now_utc() - *at.borrow()).whole_seconds() {
        -2..5 => "just now".into(),
        past @ 0.. => format!("{} ago", rough_duration(past * 1000)),
        future => format!("in {}", rough_duration(-future * 1000)),
    };
    Time { text, ..moment(at) }
}

#[derive(Template)]
#[template(path = "ui/plan.html")]
pub struct Plan<'a> {
    lines: &'a [Line],
}
impl HtmlSafe for Plan<'_> {}

pub fn plan(lines: &[Line]) -> Plan<'_> {
    Plan { lines }
}

#[derive(Template)]
#[template(ext = "html", source = r#"<div class="empty"><p><strong>{{ title }}</strong></p><p>{{ next }}</p></div>"#)]
pub struct Empty {
    title: String,
    next: String,
}
impl HtmlSafe for Empty {}

/// Stands in for an empty list, and says what to do next.
pub fn empty(title: impl Display, next: impl Display) -> Empty {
    Empty { title: title.to_string(), next: next.to_string() }
}

#[derive(Template)]
#[template(path = "ui/snippet.html")]
pub struct Snippet {
    label: String,
    text: String,
    file: Option<String>,
}

impl Snippet {
    /// Offers it as a file too. The link holds the text, so a password needs no second request.
    pub fn file(self, name: impl Display) -> Self {
        Self { file: Some(name.to_string()), ..self }
    }
}

impl HtmlSafe for Snippet {}

/// Text to be copied.
pub fn snippet(label: impl Display, text: impl Display) -> Snippet {
    Snippet { label: label.to_string(), text: text.to_string(), file: None }
}

#[derive(Template)]
#[template(path = "ui/pager.html")]
pub struct Pager {
    first: Option<String>,
    next: Option<String>,
}
impl HtmlSafe for Pager {}

/// Links that keep the rest of the query and change its `cursor`.
pub fn pager(query: &Form, next_cursor: &Option<String>) -> Pager {
    let link = |cursor: &str| {
        let kept = query.pairs().filter(|(name, _)| *name != "cursor").chain([("cursor", cursor)]);
        let mut link = url::form_urlencoded::Serializer::new(String::new());
        format!("?{}", link.extend_pairs(kept.filter(|(_, value)| !value.is_empty())).finish())
    };
    Pager { first: query.has("cursor").then(|| link("")), next: next_cursor.as_deref().map(link) }
}
