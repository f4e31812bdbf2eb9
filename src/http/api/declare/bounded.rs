//! Counts what a large JSON body holds before any of it is built, since `{},` takes a hundred times its size in memory.

use axum::extract::{FromRequest, Request};
use serde::de::DeserializeOwned;

use crate::http::api::extract::{self, Body};
use crate::http::api::problem::{Failure, Result};
use crate::portal::{App, Error, Kind};

/// Both are more than 16 MiB of real topics and grants hold.
const MAX_OBJECTS: usize = 250_000;
const MAX_VALUES: usize = 2_000_000;

pub struct Bounded<T>(pub T);

fn is_within_limits(json: &[u8]) -> bool {
    let (mut objects, mut values, mut in_string, mut bytes) = (0, 1, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'{' => (objects, values) = (objects + 1, values + 1),
            b'[' | b',' => values += 1,
            _ => {}
        }
    }
    objects <= MAX_OBJECTS && values <= MAX_VALUES
}

impl<T: DeserializeOwned> FromRequest<App> for Bounded<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let json = extract::bytes(Request::from_parts(parts.clone(), body)).await?;
        if !is_within_limits(&json) {
            let why =
                format!("A declaration holds at most {MAX_OBJECTS} JSON objects and {MAX_VALUES} values. Split it.");
            return Err(Error::new(Kind::TooLarge, why).into());
        }
        Ok(Self(Body::from_request(Request::from_parts(parts, json.into()), app).await?.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_and_values_are_counted_and_text_is_not() {
        let list = |item: &str, count: usize| format!("[{}]", vec![item; count].join(",")).into_bytes();
        assert!(is_within_limits(&list("{}", MAX_OBJECTS)) && !is_within_limits(&list("{}", MAX_OBJECTS + 1)));
        assert!(is_within_limits(&list("0", MAX_VALUES - 1)) && !is_within_limits(&list("0", MAX_VALUES)));
        assert!(is_within_limits(&list(r#""\"{""#, MAX_OBJECTS + 1)));
    }
}
