//! Applies masks to a message. Whatever can't be checked is hidden.

use std::collections::BTreeSet;

use model::dead_letter::{self, Fact};
use model::mask::{Mask, plain};
use model::message::RawHeader;

use crate::framing;
use crate::json::{self, MAX_DEPTH, Node};
use crate::part::{Part, Parts};

const BLANK: &str = "***";
/// A shorter value would be found in anything, and hiding that would tell what it is. So one of three characters is
/// looked for only as a whole field, and a still shorter one only as a whole key or header.
const TELLING: usize = 4;

const MASKED: &str = "A mask hides it.";
const UNDECODED: &str = "It can't be decoded, so the topic's masks hide all of it.";
const UNCHECKED: &str = "It may repeat a masked field, and there is no value to check that by.";
const QUOTES: &str = "An error's text may quote a masked field.";

struct Masker<'a> {
    masks: &'a [&'a Mask],
    /// What the masked fields hold. It is hidden wherever else the message has it.
    secrets: BTreeSet<String>,
    path: Vec<String>,
}

impl Masker<'_> {
    /// Keys and headers have shapes of their own, so there a field's last name is enough.
    fn is_masked(&self) -> bool {
        let by_name =
            |mask: &Mask| self.path[0] != "value" && self.path.last().is_some_and(|name| name.ends_with(mask.last()));
        self.masks.iter().any(|mask| mask.ends(&self.path) || by_name(mask) && self.path.len() > 1)
    }

    fn repeats(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| {
            if secret.len() >= TELLING { text.contains(secret) } else { secret.len() == 3 && text == secret }
        })
    }

    /// Runs `inside` with a name added to the path, and tells it whether a mask has begun on the way.
    fn enter<T>(&mut self, name: &str, inside: impl FnOnce(&mut Self, bool) -> T) -> T {
        let (depth, mut is_masked) = (self.path.len(), false);
        for step in name.split('.') {
            self.path.push(plain(step));
            is_masked |= self.is_masked();
        }
        let result = inside(self, is_masked);
        self.path.truncate(depth);
        result
    }

    /// The JSON with its masked fields blanked. `None` if it can't all be read.
    fn json(&mut self, text: &str, is_masked: bool, depth: usize) -> Option<String> {
        let shown = match json::open(text).filter(|_| depth < MAX_DEPTH)? {
            Node::Object(fields) => {
                let mut all = Vec::new();
                for (name, value) in &fields {
                    let value = self.enter(name, |this, begins| this.json(value, is_masked || begins, depth + 1))?;
                    all.push(format!("{}:{value}", json::quoted(if self.repeats(name) { BLANK } else { name })));
                }
                format!("{{{}}}", all.join(","))
            }
            Node::Array(items) => {
                let items = items.iter().map(|item| self.json(item, is_masked, depth + 1));
                format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","))
            }
            // JSON within a string, as an outbox table or Debezium gives it.
            Node::Text(inner) if json::looks_nested(&inner) && inner.contains('"') => {
                json::quoted(self.json(&inner, is_masked, depth + 1).as_deref().unwrap_or(BLANK))
            }
            Node::Text(inner) => self.scalar(&inner, text, is_masked),
            Node::Literal("null" | "true" | "false") => text.into(),
            Node::Literal(number) => self.scalar(number, text, is_masked),
        };
        Some(if is_masked { json::quoted(BLANK) } else { shown })
    }

    fn scalar(&mut self, value: &str, written: &str, is_masked: bool) -> String {
        if is_masked && !value.is_empty() {
            self.secrets.insert(value.into());
        }
        if self.repeats(value) { json::quoted(BLANK) } else { written.into() }
    }

    /// `bare` is why to hide it if it has no fields.
    fn part<'m>(&mut self, name: &str, part: &Part<'m>, bare: Option<&'static str>) -> Part<'m> {
        self.enter(name, |this, is_masked| {
            let Some(text) = part.text() else { return Part::Hidden(UNDECODED) };
            if !json::looks_nested(text) {
                let inner = match (part, json::open(text)) {
                    (Part::Decoded { .. }, Some(Node::Text(inner))) => inner,
                    _ => text.into(),
                };
                this.secrets.extend(Some(inner.to_string()).filter(|inner| is_masked && !inner.is_empty()));
                let names_one =
                    inner.contains(['=', ':']) && this.masks.iter().any(|mask| plain(&inner).contains(mask.last()));
                if is_masked || names_one || this.secrets.contains(&*inner) || this.repeats(&inner) {
                    return Part::Hidden(MASKED);
                } else if let Some(why) = bare {
                    return Part::Hidden(why);
                }
            }
            let shown = if json::looks_nested(text) { this.json(text, is_masked, 0) } else { Some(text.into()) };
            match (part, shown) {
                (_, None) => Part::Hidden(UNDECODED),
                _ if is_masked => Part::Hidden(MASKED),
                (Part::Decoded { format, schema, .. }, Some(json)) => Part::decoded(*format, json, *schema),
                (_, Some(text)) => Part::Plain(text.into()),
            }
        })
    }

    fn parts<'m>(&mut self, parts: &Parts<'m>, raw: &'m [RawHeader]) -> Parts<'m> {
        let value = parts.value.as_ref().map(|value| self.part("value", value, Some(UNDECODED)));
        let unchecked = value.as_ref().and_then(Part::text).is_none().then_some(UNCHECKED);
        let key = parts.key.as_ref().map(|key| self.part("key", key, unchecked));
        let mut headers = Vec::new();
        for ((name, part), (raw_name, bytes)) in parts.headers.iter().zip(raw) {
            let (bytes, path) = (bytes.as_deref().unwrap_or_default(), format!("headers.{name}"));
            let is_number = dead_letter::number(raw_name, bytes).is_some() && matches!(part, Some(Part::Bytes(..)));
            let shown = part.as_ref().map(|part| match dead_letter::fact(raw_name) {
                Some(Fact::Explanation | Fact::Trace) => Part::Hidden(QUOTES),
                _ if is_number || framing::is_header(raw_name) => Part::plain(bytes),
                fact => self.part(&path, part, unchecked.filter(|_| fact.is_none())),
            });
            headers.push((if self.repeats(name) { BLANK.into() } else { name.clone() }, shown));
        }
        Parts { key, value, headers }
    }
}

pub fn apply<'m>(masks: &[&Mask], parts: &Parts<'m>, raw: &'m [RawHeader]) -> Parts<'m> {
    let mut masker = Masker { masks, secrets: BTreeSet::new(), path: Vec::new() };
    let first = masker.parts(parts, raw);
    // Only now are all the secrets known.
    if masker.secrets.is_empty() { first } else { masker.parts(parts, raw) }
}
