//! Errors as `application/problem+json`.

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, middleware::Next};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::http::middleware::RequestId;
pub use crate::http::middleware::failure::{Failure, Result};
use crate::portal::{Error, FieldError};

const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    detail: String,
    /// One for each field that is at fault.
    errors: Vec<FieldError>,
    request_id: String,
}

/// Gives every error the same shape, the router's own included.
pub async fn render(request: Request, next: Next) -> Response {
    let request_id = request.extensions().get::<RequestId>().cloned().unwrap_or_default().0;
    let response = next.run(request).await;
    if !response.status().is_client_error() && !response.status().is_server_error() {
        return response;
    }
    let (mut parts, _) = response.into_parts();
    let (detail, errors) = match parts.extensions.remove::<Error>() {
        Some(error) => (error.to_string(), error.fields),
        None if parts.status == StatusCode::METHOD_NOT_ALLOWED => {
            ("This route doesn't take that method.".into(), Vec::new())
        }
        None => {
            parts.status = StatusCode::NOT_FOUND;
            ("Part of the path can't be read as a name or an id.".into(), Vec::new())
        }
    };
    if parts.status == StatusCode::UNAUTHORIZED {
        parts.headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE));
    let (title, status) = (parts.status.canonical_reason().unwrap_or("Error"), parts.status.as_u16());
    (parts, Json(Problem { title, status, detail, errors, request_id })).into_response()
}

/// Adds the error response to every operation.
pub fn describe(document: &mut OpenApi) {
    let failure = ResponseBuilder::new()
        .description("401, 403, 404, 409 (taken, colliding or stale), 413, 422 (invalid, or refused by Kafka) or 503")
        .content(MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
}
