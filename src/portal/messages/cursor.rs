//! Where a read goes on: what is left of each partition. It holds no search term, and grants nothing.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use clients::kafka::Course;
use model::message::Span;

use crate::portal::Result;
use crate::portal::paging::bad_cursor;

#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    /// Kafka's id of the topic, since a later one of its name has other messages at these offsets.
    pub topic_id: Option<String>,
    pub course: Course,
    /// The offsets that the whole read covers.
    pub total: i64,
}

impl Cursor {
    pub fn left(&self) -> i64 {
        self.course.spans.iter().fold(0, |sum, span| sum.saturating_add(span.width()))
    }

    /// In hexadecimal, as it goes into a URL for each partition.
    pub fn write(&self) -> String {
        let id = BASE64_URL_SAFE_NO_PAD.encode(self.topic_id.as_deref().unwrap_or_default());
        let spans =
            self.course.spans.iter().map(|span| format!(".{:x}-{:x}-{:x}", span.partition, span.from, span.width()));
        format!("{}{id}.{:x}{}", if self.course.backward { 'b' } else { 'f' }, self.total, spans.collect::<String>())
    }

    pub fn read(text: &str) -> Result<Self> {
        let number = |digits: &str| i64::from_str_radix(digits, 16).ok().filter(|n| *n >= 0);
        let span = |text: &str| {
            let [partition, from, width] = text.split('-').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?;
            Some(Span { partition: partition.try_into().ok()?, from, until: from.checked_add(width)? })
        };
        let read = || {
            let mut parts = text.split('.');
            let (direction, id) =
                parts.next()?.split_at_checked(1).filter(|(direction, _)| ["b", "f"].contains(direction))?;
            let topic_id =
                Some(String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(id).ok()?).ok()?).filter(|id| !id.is_empty());
            let (total, spans) = (number(parts.next()?)?, parts.map(span).collect::<Option<Vec<_>>>()?);
            let course = Course { spans, backward: direction == "b" };
            course.spans.is_sorted_by(|a, b| a.partition < b.partition).then_some(Self { topic_id, course, total })
        };
        read().ok_or_else(bad_cursor)
    }
}
