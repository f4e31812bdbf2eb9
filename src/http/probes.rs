//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::OnceLock;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use secrecy::ExposeSecret;

use crate::auth::secret;
use crate::portal::App;

static METRICS: OnceLock<PrometheusHandle> = OnceLock::new();
const BUCKETS: [f64; 9] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];

pub fn router() -> Router<App> {
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}

/// Installs the process's one recorder.
pub fn record_metrics() -> anyhow::Result<()> {
    let handle = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    let handle = METRICS.get_or_init(|| handle);
    // Without this, samples pile up where nobody scrapes.
    tokio::spawn(async {
        loop {
            tokio::time::sleep(Duration::from_secs(10)).await;
            handle.run_upkeep();
        }
    });
    Ok(())
}

/// Only the database counts: the portal is of use while a cluster or the provider is down.
async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    let ping = async { app.pool.acquire().await?.ping().await };
    match tokio::time::timeout(Duration::from_secs(3), ping).await {
        Ok(Ok(())) => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the database doesn't answer\n"),
    }
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Response {
    if let Some(token) = &app.config.server.metrics_token {
        let sent = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        if !sent.is_some_and(|sent| secret::same(sent, token.expose_secret())) {
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            return (StatusCode::UNAUTHORIZED, challenge, "send server.metrics_token as a bearer token\n")
                .into_response();
        }
    }
    let mut text = METRICS.get().map(PrometheusHandle::render).unwrap_or_default();
    // The process's own metrics matter most when the database is away.
    let within = Duration::from_secs(3);
    let (usage, groups) = tokio::join!(
        tokio::time::timeout(within, app.usage_metrics()),
        tokio::time::timeout(within, app.group_metrics())
    );
    text.extend([usage, groups].into_iter().flatten().flatten());
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response()
}
