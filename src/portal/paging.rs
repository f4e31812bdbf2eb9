//! The page size and cursor that every list takes.

use super::{Error, Result};

pub const MAX_PAGE: i64 = 1000;

pub(super) fn page_size(limit: Option<i64>) -> Result<i64> {
    Some(limit.unwrap_or(50))
        .filter(|n| (1..=MAX_PAGE).contains(n))
        .ok_or_else(|| Error::invalid("limit", format!("Enter a number from 1 to {MAX_PAGE}.")))
}

/// The id that the page before ended on, in a list that is ordered by id.
pub(super) fn last_id(cursor: &str) -> Result<Option<i64>> {
    let id = (!cursor.is_empty()).then(|| cursor.parse()).transpose();
    id.map_err(|_| bad_cursor())
}

pub(super) fn bad_cursor() -> Error {
    Error::invalid("cursor", "Use the cursor of the page before.")
}
