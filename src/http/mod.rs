//! The HTTP server: every route under one set of limits and headers, from start to shutdown.

pub mod api;
mod connections;
mod middleware;
pub mod pages;
mod probes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

use self::middleware::{headers, observe, rate_limit};
use crate::config::Config;
use crate::portal::App;

pub const BODY_LIMIT: usize = 1 << 20;
const BODY_STALL: Duration = Duration::from_secs(30);
/// Below Kubernetes' default grace period. Whatever is cut off is finished by the next worker.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

pub fn router(app: App) -> Router {
    Router::new()
        .merge(probes::router())
        .merge(api::router(app.clone()))
        .merge(pages::router(app.clone()))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(RequestBodyTimeoutLayer::new(BODY_STALL))
        .layer(from_fn_with_state((app.clone(), Arc::default()), rate_limit::count_request))
        .layer(CatchPanicLayer::new())
        .layer(from_fn_with_state(app.clone(), headers::secure))
        .layer(from_fn(observe::request))
        .with_state(app)
}

/// Runs until TERM or INT, then lets requests and workers finish.
pub async fn serve(config_file: &std::path::Path) -> anyhow::Result<()> {
    let (config, hangup) = (Config::load(config_file)?, signal(SignalKind::hangup())?);
    let address = config.server.listen;
    let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
    let app = App::open(config).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    probes::record_metrics()?;
    app.seal_stored_secrets().await?;
    app.record_prices().await?;

    let (stop, tasks) = (CancellationToken::new(), TaskTracker::new());
    crate::worker::spawn(&app, stop.clone(), &tasks);
    tasks.spawn(stop.clone().run_until_cancelled_owned(app.clone().follow_config(config_file.into(), hangup)));

    tracing::info!(address = %listener.local_addr()?, url = %app.config.server.public_url, "listening");
    let drain = CancellationToken::new();
    let server = tokio::spawn(connections::serve(listener, router(app), drain.clone()));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }

    tracing::info!("shutting down");
    // Requests first, since they may be waiting for a worker.
    drain.cancel();
    let answered = tokio::time::timeout(SHUTDOWN_GRACE, server).await;
    stop.cancel();
    tasks.close();
    let ended = tokio::time::timeout(SHUTDOWN_GRACE / 4, tasks.wait()).await;
    if answered.is_err() || ended.is_err() {
        tracing::warn!("stopped before all work had finished");
    }
    Ok(())
}
