//! A use case's error on its way out of a handler.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::portal::Error;

pub struct Failure(Error);

pub type Result<T = Response> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

/// The body needs the visitor or the request's id, so the middleware that knows them writes it.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (status_of(&self.0), axum::Extension(self.0)).into_response()
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
