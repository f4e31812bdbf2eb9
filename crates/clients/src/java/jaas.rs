//! Reads a login: a module, a flag and options, ended by a semicolon. It is `sasl.jaas.config`, or part of a JAAS file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use formats::files;
use regex::{Captures, Regex};

/// Quoted text, and what has a meaning only outside it: a comment, or the client's section of a file.
const QUOTED: &str = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"({QUOTED})|//.*|/\*(?s:.*?)\*/")).expect("a valid pattern"));
static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"{QUOTED}|\bKafkaClient\s*\{{((?:{QUOTED}|[^}}"'])*)\}}"#)).expect("a valid pattern")
});
static START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\w.$]+\s+(?i:required|requisite|sufficient|optional)\b").expect("a valid pattern"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#)
        .expect("a valid pattern")
});

#[derive(Default)]
pub struct Login(BTreeMap<String, String>);

impl Login {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let form = r#"the login is not of the form: LoginModule required name="value" …;"#;
        let mut rest = &text[START.find(text).context(form)?.end()..];
        let mut options = BTreeMap::new();
        while let Some(found) = OPTION.captures(rest) {
            let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
            options.insert(found[1].to_string(), unescape(value));
            rest = &rest[found[0].len()..];
        }
        ensure!(["", ";"].contains(&rest.trim()), form);
        Ok(Self(options))
    }

    /// The `KafkaClient` section of a JAAS file.
    pub fn read(path: &str) -> anyhow::Result<Self> {
        let text = files::text_of(std::fs::File::open(path), Path::new(path))?.text;
        let text = COMMENT.replace_all(&text, |found: &Captures| found.get(1).map_or(" ", |q| q.as_str()).to_string());
        let section = SECTION.captures_iter(&text).find_map(|found| found.get(1));
        let section = section.with_context(|| format!("{path} has no section KafkaClient {{ … }};"))?;
        Self::parse(section.as_str().trim()).with_context(|| format!("KafkaClient in {path}"))
    }

    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

fn unescape(value: &str) -> String {
    let (mut plain, mut chars) = (String::new(), value.chars());
    while let Some(c) = chars.next() {
        plain.push(match (c == '\\').then(|| chars.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some(escaped) => escaped,
            None => c,
        });
    }
    plain
}
