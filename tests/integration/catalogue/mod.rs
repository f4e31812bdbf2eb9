//! The catalogue, search, what needs attention, and onboarding.

mod attention;
mod entries;
mod onboarding;
mod search;

use crate::support::{Value, text};

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}
