//! A form's values and what is wrong with them, so that it can come back filled in.

use askama::Template;
use axum::response::IntoResponse;
use model::number;
use model::quota::Quota;

use super::error::{self, Result};
use crate::portal::{Error, Kind, Problems};

const MAX_FIELDS: usize = 5000;

#[derive(Clone, Default)]
pub struct Form {
    values: Vec<(String, String)>,
    error: Option<Error>,
}

impl Form {
    pub fn decode(encoded: &[u8]) -> Self {
        Self { values: url::form_urlencoded::parse(encoded).into_owned().take(MAX_FIELDS + 1).collect(), error: None }
    }

    pub fn is_overlong(&self) -> bool {
        self.values.len() > MAX_FIELDS
    }

    /// Adds a value. A name may have several.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.values.push((name.into(), value.to_string()));
        self
    }

    /// Replaces a name's values.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.values.retain(|(key, _)| key != name);
        self.with(name, value)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every value of a name, as it was sent.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.pairs().filter(|(key, _)| *key == name).map(|(_, value)| value.into()).collect()
    }

    /// The first value, trimmed. A missing field is empty.
    pub fn get(&self, name: &str) -> &str {
        self.pairs().find(|(key, _)| *key == name).map_or("", |(_, value)| value.trim())
    }

    /// `None` for an empty field.
    pub fn optional(&self, name: &str) -> Option<String> {
        Some(self.get(name)).filter(|value| !value.is_empty()).map(String::from)
    }

    /// Whether a box is ticked, or a named button was pressed.
    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// Reads a whole number that may be left empty, and notes `expected` if it is unreadable.
    pub fn parse<T: TryFrom<i128>>(&self, name: &str, expected: &str, problems: &mut Problems) -> Option<T> {
        problems.check(name, number::whole(&self.optional(name)?, expected))
    }

    /// Reads the fields that are named after a quota's entries.
    pub fn quota(&self, problems: &mut Problems) -> Quota {
        let read = |(key, _)| problems.check(key, Quota::read(key, &self.optional(key)?))?;
        let [producer_byte_rate, consumer_byte_rate, request_percentage] = Quota::default().entries().map(read);
        Quota { producer_byte_rate, consumer_byte_rate, request_percentage, ..Quota::default() }
    }

    /// Keeps an error that the visitor can mend or wait out. Any other becomes an error page.
    pub fn refused(self, error: Error) -> Result<Self> {
        match error.kind {
            Kind::Invalid | Kind::Conflict | Kind::Unavailable => Ok(Self { error: Some(error), ..self }),
            Kind::Forbidden if !error.fields.is_empty() => Ok(Self { error: Some(error), ..self }),
            _ => Err(error.into()),
        }
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// What is wrong with one field.
    pub fn problems(&self, name: &str) -> Vec<&str> {
        let all = self.error.iter().flat_map(|error| &error.fields);
        all.filter(|problem| problem.field == name).map(|problem| problem.message.as_str()).collect()
    }

    /// Renders the page that holds this form, with the status of its error if it has one.
    pub fn render(&self, page: &impl Template) -> Result {
        let response = error::render(page)?;
        Ok(match &self.error {
            Some(error) => (error::status_of(error), response).into_response(),
            None => response,
        })
    }
}
