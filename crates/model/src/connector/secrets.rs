//! Tells a connector's secrets from its other settings, and keeps them out of text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::confinement::Reach;

/// Stands for a secret wherever a config is shown. Sent back, it means the one that is stored.
pub const MASK: &str = "********";

/// A value that only the portal can open.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub sealed: String,
    /// A keyed hash. Unlike the sealed text, it is the same for the same value.
    pub mark: String,
    pub reach: Reach,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let endings = r"password|passwd|pwd|passphrase|[._-]pass|connection[._-]?string|secret|token|credentials?(\.json)?|jaas\.config|user\.info|authorization";
    pattern(&format!(
        r"(?i)({endings}|(secret|private|api|access|account|auth|license|store|sas|shared|signing|encryption|subscription)[._-]?key(\.id)?)$"
    ))
});

/// A login in a URL, or a password among its parameters.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)://[^/@\s:]*:([^@\s]+)@|(?:\b(?:password|pwd|secret|token|api_?key|sig)|accountkey|accesskey)="?([^&;\s"]+)|(?:authorization|api-key)"?\s*[:=]\s*"?(?:\w+ )?([^\s,;"]+)|\b(?:bearer|basic) (\S{12,})"#,
    )
});

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([^}]*:[^}]*)\}"));

/// What Connect looks up in a worker's config provider: each `provider:path:key`.
pub fn references(value: &str) -> impl Iterator<Item = &str> {
    REFERENCE.captures_iter(value).filter_map(|found| Some(found.get(1)?.as_str()))
}

fn is_reference(value: &str) -> bool {
    REFERENCE.find(value.trim()).is_some_and(|found| found.len() == value.trim().len())
}

/// As this portal masks, and as some vendors' Connect does.
pub fn is_mask(value: &str) -> bool {
    value == "[hidden]" || (value.len() > 3 && value.chars().all(|c| "*•".contains(c)))
}

pub fn is_secret_key(key: &str) -> bool {
    SECRET_KEY.is_match(key)
}

fn embedded(value: &str) -> impl Iterator<Item = &str> {
    let parts = EMBEDDED.captures_iter(value).filter_map(|found| found.iter().skip(1).flatten().next());
    parts.map(|part| part.as_str()).filter(|part| !is_reference(part))
}

/// `is_password` is whether the plugin says so. A reference to a worker's secret is none itself.
pub fn is_secret(key: &str, value: &str, is_password: bool) -> bool {
    !value.trim().is_empty()
        && !is_reference(value)
        && (is_password || is_secret_key(key) || embedded(value).next().is_some())
}

/// A text with every one of these values masked, and the passwords within them.
pub fn scrub<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let parts = BTreeSet::from_iter(secrets.into_iter().flat_map(|value| embedded(value).chain([value.trim()])));
    let mut parts = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty() && !is_mask(part)));
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts.into_iter().fold(text.replace('\0', ""), |text, part| text.replace(part, MASK))
}

/// Pasted text that can't be read as a config, with whatever looks like a secret taken out.
pub fn blank_out(text: &str, is_password: impl Fn(&str) -> bool) -> String {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([\w.-]+)(["'“”]?[ \t]*[:=][ \t]*)("(?:\\.|[^"\\\n])*"|[^\s{][^\n]*)"#));
    let blank = |found: &regex::Captures| match is_secret(&found[1], &found[3], is_password(&found[1])) {
        true => format!("{}{}{}", &found[1], &found[2], if found[3].starts_with('"') { "\"\"" } else { "" }),
        false => found[0].to_string(),
    };
    PAIR.replace_all(text, blank).into()
}

/// The variable that a written file names for a secret, such as `ORDERS_CDC_DATABASE_PASSWORD`.
pub fn variable(connector: &str, key: &str) -> String {
    let name = format!("{connector}_{key}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if check_variable(&name).is_ok() { name } else { format!("_{name}") }
}

/// A file must not be able to send the command's own token to a database.
pub fn check_variable(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if !is_plain || !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return Err("Name the environment variable that holds the secret, in capitals, such as DB_PASSWORD.".into());
    }
    if name.starts_with("TOPICDESK_") {
        Err("Variables that start with TOPICDESK_ are the command's own.".into())
    } else {
        Ok(())
    }
}
