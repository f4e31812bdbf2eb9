//! Sends an export or a part of a message as a file, from a page and from the API alike.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use model::text;

use crate::portal::export::{Download, Format};

fn send(Download { file_name, format, body }: Download, mark: &'static str) -> Response {
    let (media_type, mark) = match format {
        Format::Csv => ("text/csv; charset=utf-8", mark),
        Format::Json => ("application/json", ""),
    };
    let disposition = format!("attachment; filename=\"{file_name}\"");
    // Files end up in terminals. Each piece holds whole rows, so no character is cut in two.
    let rows = body.map_ok(|rows| text::visible(&String::from_utf8_lossy(&rows)).into_owned());
    let body = Body::from_stream(stream::iter([Ok(mark.into())]).chain(rows));
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], body).into_response()
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        send(self, "")
    }
}

impl Download {
    /// Excel reads CSV as UTF-8 only after a byte order mark, which a program would take for part of the first column.
    pub fn for_spreadsheet(self) -> Response {
        send(self, "\u{feff}")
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
