//! A form's values and what is wrong with them, so that it can come back filled in.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use askama::Template;
use axum::http::header;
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
    /// The label of each field that has been drawn, by its name.
    labels: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Form {
    pub fn decode(encoded: &[u8]) -> Self {
        Self {
            values: url::form_urlencoded::parse(encoded).into_owned().take(MAX_FIELDS + 1).collect(),
            ..Self::default()
        }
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

    pub fn note_label(&self, name: &str, label: &str) {
        if self.error.is_some() {
            self.labels.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), label.into());
        }
    }

    /// `None` for a field that the page doesn't have.
    pub fn label(&self, name: &str) -> Option<String> {
        self.labels.lock().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    /// The items of a field that holds a list, whatever is between them.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.get(name)
            .split([',', ';', ' ', '\t', '\r', '\n'])
            .filter(|item| !item.is_empty())
            .map(String::from)
            .collect()
    }

    /// [`Self::render`], for a step that Back returns to. The browser keeps it, so it must hold no secret.
    pub fn render_step(&self, page: &impl Template) -> Result {
        Ok(([(header::CACHE_CONTROL, "private, no-cache")], self.render(page)?).into_response())
    }

    /// Renders the page that holds this form, with the status of its error if it has one.
    pub fn render(&self, page: &impl Template) -> Result {
        if self.error.as_ref().is_some_and(|error| !error.fields.is_empty()) {
            // The summary comes before the fields whose labels it names, so a first pass collects those.
            page.render().map_err(Error::internal)?;
        }
        let response = error::render(page)?;
        Ok(match &self.error {
            Some(error) => (error::status_of(error), response).into_response(),
            None => response,
        })
    }
}
