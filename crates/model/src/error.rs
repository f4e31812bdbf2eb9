//! The one error type of the use cases. Pages and the API each render it their own way.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unauthenticated = 401,
    Forbidden = 403,
    NotFound = 404,
    /// Taken, colliding or stale.
    Conflict = 409,
    TooLarge = 413,
    /// Invalid, or refused by Kafka.
    Invalid = 422,
    TooMany = 429,
    Internal = 500,
    Unavailable = 503,
}

/// A problem with one field. A topic config's field is `configs.KEY`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct FieldError {
    pub field: String,
    pub message: String,
}

/// Its text is always fit to show. Internal causes go to the log when it is made.
#[derive(Debug, Clone)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub fields: Vec<FieldError>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), fields: Vec::new() }
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Kind::Forbidden, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Kind::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, message)
    }

    pub fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, message).at(field)
    }

    /// Says which field the message is about.
    pub fn at(mut self, field: &str) -> Self {
        self.fields = vec![FieldError { field: field.into(), message: self.message.clone() }];
        self
    }

    pub fn internal(cause: impl Into<anyhow::Error>) -> Self {
        tracing::error!(error = format!("{:#}", cause.into()), "internal error");
        Self::new(
            Kind::Internal,
            "Something went wrong on our side. Try again, and if it persists, give the request id to an admin.",
        )
    }

    pub fn status(&self) -> u16 {
        self.kind as u16
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.fields.is_empty() {
            return f.write_str(&self.message);
        }
        let all: Vec<String> = self.fields.iter().map(|e| format!("{}: {}", e.field, e.message)).collect();
        f.write_str(&all.join(" "))
    }
}

impl std::error::Error for Error {}

/// Gathers every problem with an input, so that one answer names them all.
#[derive(Debug, Default)]
pub struct Problems(Vec<FieldError>);

impl Problems {
    pub fn add(&mut self, field: &str, message: impl Into<String>) {
        let error = FieldError { field: field.into(), message: message.into() };
        if !self.0.contains(&error) {
            self.0.push(error);
        }
    }

    pub fn extend<F: AsRef<str>>(&mut self, all: impl IntoIterator<Item = (F, String)>) {
        all.into_iter().for_each(|(field, message)| self.add(field.as_ref(), message));
    }

    pub fn check<T>(&mut self, field: &str, result: std::result::Result<T, String>) -> Option<T> {
        result.map_err(|message| self.add(field, message)).ok()
    }

    /// [`Self::check`], for a result whose error names its fields.
    pub fn absorb<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.extend(error.fields.into_iter().map(|e| (e.field, e.message)))).ok()
    }

    pub fn finish(self) -> Result<()> {
        match self.0.first() {
            None => Ok(()),
            Some(first) => Err(Error { kind: Kind::Invalid, message: first.message.clone(), fields: self.0 }),
        }
    }
}
