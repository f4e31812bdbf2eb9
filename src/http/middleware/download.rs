//! Sends an export or a part of a message as a file, from a page and from the API alike.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use model::text;

use crate::portal::export::{Download, Format};

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let media_type = match self.format {
            Format::Csv => "text/csv; charset=utf-8",
            Format::Json => "application/json",
        };
        let disposition = format!("attachment; filename=\"{}\"", self.file_name);
        // Files end up in terminals. Each piece holds whole rows, so no character is cut in two.
        let body = self.body.map_ok(|rows| text::visible(&String::from_utf8_lossy(&rows)).into_owned());
        ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], Body::from_stream(body)).into_response()
    }
}

/// A file's name, which needs no escaping, and what it holds.
pub struct Bytes(pub (String, Vec<u8>));

impl IntoResponse for Bytes {
    fn into_response(self) -> Response {
        let (name, bytes) = self.0;
        let disposition = format!("attachment; filename=\"{name}\"");
        ([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
    }
}
