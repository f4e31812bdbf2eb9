//! What is wrong with some files, and where. Readers collect all of it in one run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use model::{count, nearest};

/// A suggestion compares a word with every candidate, so only the first problems get one.
const MAX_SUGGESTIONS: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub file: Arc<str>,
    /// Both count from 1.
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Keeps the first error and the first warning at each position, since an alias or a second
/// environment leads a reader past the same spot again.
#[derive(Debug, Default)]
pub struct Problems(BTreeMap<(Position, Severity), String>);

impl Problems {
    pub fn add(&mut self, severity: Severity, at: &Position, message: impl Into<String>) {
        self.0.entry((at.clone(), severity)).or_insert_with(|| message.into());
    }

    pub fn error(&mut self, at: &Position, message: impl Into<String>) {
        self.add(Severity::Error, at, message);
    }

    /// The value, or else nothing and an error.
    pub fn check<T>(&mut self, at: &Position, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.error(at, message)).ok()
    }

    /// ` Did you mean “x”?`, or nothing.
    pub fn suggest<'a>(&self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
        if self.0.len() >= MAX_SUGGESTIONS {
            return String::new();
        }
        let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= 3);
        nearest(&word.to_lowercase(), near).map(|found| format!(" Did you mean “{found}”?")).unwrap_or_default()
    }

    pub fn errors(&self) -> usize {
        self.0.keys().filter(|(_, severity)| *severity == Severity::Error).count()
    }

    /// Each as `file:line:column: error: message`, in the files' order.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|((at, severity), message)| format!("{at}: {severity}: {message}"))
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "found {}", count(self.errors(), "error"))
    }
}

impl std::error::Error for Problems {}

/// Someone's text in quotes, cut short and on one line.
pub fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(80).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("“{shown}{}”", if text.chars().nth(80).is_some() { "…" } else { "" })
}
