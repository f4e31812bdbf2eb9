//! Gives each request an id, a log line and its count in the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderValue, Method};
use axum::{middleware::Next, response::Response};
use tracing::Instrument;
use uuid::Uuid;

/// A request extension. It goes into the audit log, so it is never taken from the client.
#[derive(Debug, Clone, Default)]
pub struct RequestId(pub String);

const METHODS: [Method; 6] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

pub async fn request(mut request: Request, next: Next) -> Response {
    let (id, started) = (Uuid::now_v7().to_string(), Instant::now());
    request.extensions_mut().insert(RequestId(id.clone()));
    // Labels come from closed sets, or a client could grow the metrics without end.
    let method = METHODS.iter().find(|known| *known == request.method()).map_or("other".into(), Method::to_string);
    let route = request.extensions().get::<MatchedPath>().map_or("unmatched", MatchedPath::as_str).to_string();
    // Never the query, which holds the code during a sign-in.
    let path: String = request.uri().path().chars().take(500).collect();

    let span = tracing::info_span!("request", id);
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, elapsed) = (response.status(), started.elapsed());
    if !(super::is_routine(&route) && status.is_success()) {
        let ms = elapsed.as_millis() as u64;
        span.in_scope(|| tracing::info!(method, path, status = status.as_u16(), ms, "answered"));
    }
    metrics::histogram!("topicdesk_http_request_seconds", "route" => route.clone()).record(elapsed);
    let labels = [("method", method), ("route", route), ("status", status.as_str().to_string())];
    metrics::counter!("topicdesk_http_requests_total", &labels).increment(1);
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert("x-request-id", id);
    }
    response
}
