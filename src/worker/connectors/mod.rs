//! Works on connectors beside the leader's own loop, and on each by itself, so that a slow Connect holds up nothing else.

mod records;
mod steps;

pub use records::{findings, put_back, take_back};

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use engine::Work;
use futures_util::future::try_join_all;
use store::changes::{self, Change};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use uuid::Uuid;

use super::queue::may_wait;
use crate::portal::connectors::Workers;
use crate::portal::{App, Cluster};

/// The most time between two reads of a Connect cluster.
const POLL: Duration = Duration::from_secs(5);
/// How often its plugins are read again.
const REDESCRIBE: Duration = Duration::from_secs(600);
const AT_ONCE: usize = 8;

/// `wake` is told while changes to connectors are due.
pub async fn run(app: &App, cluster: &Cluster, wake: &Notify) -> anyhow::Result<()> {
    let watching = try_join_all(Vec::from_iter(cluster.workers.iter().map(|workers| watch(app, cluster, workers))));
    tokio::try_join!(watching, work(app, cluster, wake)).map(drop)
}

async fn watch(app: &App, cluster: &Cluster, workers: &Workers) -> anyhow::Result<()> {
    let (config, mut described, mut known) = (&workers.config, None::<Instant>, Vec::new());
    let mut look = async || {
        let is_up = app.observe(cluster, workers).await?;
        metrics::gauge!("topicdesk_connect_up", "cluster" => cluster.name.to_string(), "connect" => config.name.clone()).set(u8::from(is_up));
        if is_up && described.is_none_or(|at| at.elapsed() > REDESCRIBE) {
            app.describe(
                cluster,
                workers,
                &Vec::from_iter(config.classes.iter().chain(&config.transforms).map(String::as_str)),
            )
            .await?;
            described = Some(Instant::now());
        }
        // A scan lists drift, and need not wait for its turn.
        let db = &mut *app.db().await?;
        let found = findings(db, cluster).await?;
        if std::mem::replace(&mut known, found.clone()) != found {
            changes::queue(db, &cluster.name, None, &Work::Scan { for_plan: true }).await?;
        }
        anyhow::Ok(())
    };
    loop {
        if let Err(error) = look().await {
            tracing::warn!(cluster = %cluster.name, connect = config.name, %error, "can't record what Connect has");
        }
        tokio::time::sleep(POLL.min(cluster.scan_interval)).await;
    }
}

/// By connector, the changes that may go now. Its record has the latest settings, so all of those wait for the last one's grants.
async fn due(app: &App, cluster: &Cluster) -> anyhow::Result<BTreeMap<Uuid, Vec<Change>>> {
    let db = &mut *app.db().await?;
    let pending = Vec::from_iter(
        changes::pending(db, &cluster.name).await?.into_iter().filter(|change| change.work.connector().is_some()),
    );
    let additions = changes::additions(db, &Vec::from_iter(pending.iter().filter_map(|change| change.run))).await?;
    let (mut all, mut held) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for change in pending {
        let run = change.run.and_then(|run| additions.get(&run)).filter(|_| may_wait(&change));
        let (id, deletes) =
            (change.work.connector().unwrap_or_default(), matches!(change.work, Work::DeleteConnector { .. }));
        match run.and_then(|run| run.obstacle(&change.awaits)) {
            Some(_) => held.extend((!deletes).then_some(id)),
            None => all.entry(id).or_default().push(change),
        }
    }
    all.retain(|id, batch| !held.contains(id) && batch.iter().any(|change| change.due));
    Ok(all)
}

async fn work(app: &App, cluster: &Cluster, wake: &Notify) -> anyhow::Result<()> {
    let (mut running, mut busy) = (JoinSet::new(), BTreeSet::new());
    loop {
        wake.notified().await;
        // Before the read, so that it shows none of the changes that these have settled.
        while let Some(ended) = running.try_join_next() {
            busy.remove(&ended?);
        }
        for (id, batch) in due(app, cluster).await? {
            if busy.len() < AT_ONCE && busy.insert(id) {
                let (app, cluster) = (app.clone(), cluster.clone());
                running.spawn(async move {
                    if let Err(error) = steps::settle(&app, &cluster, id, &batch).await {
                        tracing::warn!(cluster = %cluster.name, %error, "can't record a change to a connector yet");
                    }
                    id
                });
            }
        }
    }
}
