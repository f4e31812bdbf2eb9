//! Reads `sasl.jaas.config`: a login module, a flag and options, ended by a semicolon.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use regex::Regex;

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
        let form = r#"sasl.jaas.config is not of the form: LoginModule required name="value" …;"#;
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
