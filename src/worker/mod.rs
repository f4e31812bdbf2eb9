//! The background work of a running portal.

mod access;
mod acls;
mod after_scans;
mod answer;
mod applications;
mod connectors;
mod creates;
mod deletes;
mod drift;
mod duties;
mod echoes;
mod edits;
mod evidence;
mod fence;
mod groups;
mod history;
mod holds;
mod identity;
mod isolation;
mod leader;
mod lease;
mod moves;
pub mod outbox;
mod queue;
mod reads;
mod recovery;
mod restore;
mod scan;
mod scope;
mod topics;
mod undo;
pub mod usage;
mod vendors;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use model::typed::ClusterName;
use store::changes::{SETTLED_CHANNEL, WORK_CHANNEL};
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::portal::App;

const RETRY: Duration = Duration::from_secs(1);

/// Starts a worker for each cluster, and the outbox. Any step may be cut off: the next leader finishes it.
pub fn spawn(app: &App, stop: CancellationToken, tasks: &TaskTracker) {
    let mut wakers = HashMap::new();
    for cluster in app.clusters.iter().cloned() {
        let (app, wake) = (app.clone(), Arc::new(Notify::new()));
        wakers.insert(cluster.name.clone(), wake.clone());
        let name = cluster.name.clone();
        tasks.spawn(keep_running(name.into(), stop.clone(), move || {
            leader::run(app.clone(), cluster.clone(), wake.clone())
        }));
    }
    let (listening, wakers) = (app.clone(), Arc::new(wakers));
    tasks.spawn(keep_running("listener".into(), stop.clone(), move || listen(listening.clone(), wakers.clone())));
    tasks.spawn(evidence::run(app.clone(), stop.clone()));
    tasks.spawn(outbox::run(app.clone(), stop));
}

/// Starts a job again whenever it fails or panics, until the portal stops. It returns only once the job's thread has,
/// since a timer panics there if the runtime has gone.
async fn keep_running<F: Future<Output = anyhow::Result<()>> + Send + 'static>(
    name: String,
    stop: CancellationToken,
    job: impl Fn() -> F,
) {
    while !stop.is_cancelled() {
        // On a thread of its own, since a scan computes for long stretches, and would hold up pages.
        let (runtime, job) = (tokio::runtime::Handle::current(), stop.clone().run_until_cancelled_owned(job()));
        let ended = tokio::task::spawn_blocking(move || runtime.block_on(job).unwrap_or(Ok(()))).await;
        if let Err(error) = ended.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::warn!(worker = name, error = format!("{error:#}"), "restarting");
            metrics::counter!("topicdesk_worker_restarts_total", "worker" => name.clone()).increment(1);
        }
        stop.run_until_cancelled(tokio::time::sleep(RETRY)).await;
    }
}

/// Passes Postgres' notifications on. They only save waiting: everyone also polls.
async fn listen(app: App, wakers: Arc<HashMap<ClusterName, Arc<Notify>>>) -> anyhow::Result<()> {
    let pass_on = |payload: &str| match wakers.get(payload) {
        Some(worker) => worker.notify_one(),
        None => app.settled.send_replace(()),
    };
    Ok(app.pool.listen([WORK_CHANNEL, SETTLED_CHANNEL], pass_on).await?)
}
