//! Turns how a change ended into a status and a body.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::BASE;
use super::views::Request;
use crate::portal::Outcome;

fn reply<T>(outcome: Outcome<T>, done: StatusCode, body: impl FnOnce(T) -> Response) -> Response {
    match outcome {
        Outcome::Done(value) => (done, body(value)).into_response(),
        Outcome::Pending(value) => (StatusCode::ACCEPTED, body(value)).into_response(),
        Outcome::Requested(request) => (
            StatusCode::ACCEPTED,
            [(header::LOCATION, format!("{BASE}{}", request.path()))],
            Json(Request::from(*request)),
        )
            .into_response(),
    }
}

pub fn created<T: Serialize>(outcome: Outcome<T>) -> Response {
    reply(outcome, StatusCode::CREATED, |value| Json(value).into_response())
}

pub fn ok<T: Serialize>(outcome: Outcome<T>) -> Response {
    reply(outcome, StatusCode::OK, |value| Json(value).into_response())
}

pub fn no_content<T>(outcome: Outcome<T>) -> Response {
    reply(outcome, StatusCode::NO_CONTENT, |_| ().into_response())
}
