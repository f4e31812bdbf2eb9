//! The embedded stylesheet, script and icon, at URLs that change with their content.

use axum::extract::{Path, RawQuery};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use rust_embed::{Embed, EmbeddedFile};

use crate::portal::App;

#[derive(Embed)]
#[folder = "static/"]
struct Assets;

pub fn router() -> Router<App> {
    Router::new().route("/static/{name}", get(serve))
}

fn version(file: &EmbeddedFile) -> String {
    format!("v={}", hex::encode(&file.metadata.sha256_hash()[..6]))
}

pub fn url(name: &str) -> String {
    format!("/static/{name}?{}", Assets::get(name).as_ref().map(version).unwrap_or_default())
}

async fn serve(Path(name): Path<String>, RawQuery(query): RawQuery) -> Response {
    let Some(file) = Assets::get(&name) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // During an upgrade, an old replica must not be cached under the new version's URL.
    let cache = if query == Some(version(&file)) { "public, max-age=31536000, immutable" } else { "no-cache" };
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, cache)], file.data).into_response()
}
