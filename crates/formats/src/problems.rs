//! What is wrong with some files, and where. Readers collect all of it in one run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use model::{count, nearest, text};

/// A suggestion compares a word with every candidate, so only the first problems get one.
const MAX_SUGGESTIONS: usize = 100;
/// Of each severity. Each costs far more than the two characters that can cause it.
const MAX_KEPT: usize = 1000;
const MAX_MESSAGE: usize = 2000;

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
pub struct Problems {
    all: BTreeMap<(Position, Severity), String>,
    errors: usize,
    stopped: bool,
}

impl Problems {
    pub fn add(&mut self, severity: Severity, at: &Position, message: impl Into<String>) {
        let kept = if severity == Severity::Error { self.errors } else { self.all.len() - self.errors };
        if !self.stopped && kept < MAX_KEPT && !self.all.contains_key(&(at.clone(), severity)) {
            self.keep(severity, at, message.into());
        }
    }

    fn keep(&mut self, severity: Severity, at: &Position, message: String) {
        let is_new = self.all.insert((at.clone(), severity), format!("{message:.MAX_MESSAGE$}")).is_none();
        self.errors += usize::from(is_new && severity == Severity::Error);
    }

    /// An error that stops the reading. It is kept whatever came before it, and nothing after it is.
    pub fn fatal(&mut self, at: &Position, message: String) {
        self.keep(Severity::Error, at, message);
        self.stopped = true;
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
        if self.stopped || self.all.len() >= MAX_SUGGESTIONS {
            return String::new();
        }
        let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= 3);
        nearest(&word.to_lowercase(), near).map(|found| format!(" Did you mean “{found}”?")).unwrap_or_default()
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Each as `file:line:column: error: message`, in the files' order.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.all.iter().map(|((at, severity), message)| format!("{at}: {severity}: {message}"))
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "found {}{}", count(self.errors, "error"), if self.errors >= MAX_KEPT { " or more" } else { "" })
    }
}

impl std::error::Error for Problems {}

/// Someone's text in quotes, cut short and on one line.
pub fn quoted(typed: &str) -> String {
    let shown: String = typed.chars().take(80).map(|c| if text::is_unsafe(c) { '\u{fffd}' } else { c }).collect();
    format!("“{shown}{}”", if typed.chars().nth(80).is_some() { "…" } else { "" })
}
