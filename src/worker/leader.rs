//! One cluster's loop, run by whichever replica holds its lock.

use std::sync::Arc;
use std::time::Duration;

use clients::kafka::{self, KafkaError};
use sqlx::Connection;
use store::changes::{self, Change, Work};
use store::observed::{self, NameKind};
use store::{Db, clusters};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::RETRY;
use crate::portal::{App, Cluster};

/// How long a cluster may stay silent before it counts as down.
const SILENCE: Duration = Duration::from_secs(10);
/// The most changes in one round, so that a large apply reports progress as it goes.
const ROUND: usize = 2000;

/// It writes only through the connection that holds the lock, so a replica that has lost the lock
/// can record nothing more, and each write to Kafka is announced on that connection first.
pub struct Leader {
    pub app: App,
    pub cluster: Cluster,
    pub db: Db,
    /// A call went unanswered, so the cluster may be down.
    suspect: bool,
    /// The last write went unanswered, so the next one is given longer.
    pub slow: bool,
}

/// Says in the metrics that this replica leads a cluster, until it is dropped.
struct Leading([(&'static str, String); 1]);

impl Leading {
    fn begin(cluster: &str) -> Self {
        tracing::info!(cluster, "leading");
        let label = [("cluster", cluster.to_string())];
        metrics::gauge!("topicdesk_leader", &label).set(1);
        Self(label)
    }
}

impl Drop for Leading {
    fn drop(&mut self) {
        metrics::gauge!("topicdesk_leader", &self.0).set(0);
        // A gauge can't be removed, and its last value would keep an alert firing.
        for name in ["topicdesk_cluster_up", "topicdesk_pending_changes", "topicdesk_drift", "topicdesk_scan_seconds"] {
            metrics::gauge!(name, &self.0).set(f64::NAN);
        }
    }
}

/// How a change went on Kafka.
pub enum Answer {
    Accepted,
    Refused(KafkaError),
    /// It may or may not have happened, so it is tried again.
    Unknown(KafkaError),
}

impl Answer {
    /// One answer for a change of several steps.
    pub fn of<'a>(results: impl IntoIterator<Item = &'a kafka::Result<()>>) -> Self {
        let errors: Vec<&KafkaError> = results.into_iter().filter_map(|result| result.as_ref().err()).collect();
        match (errors.iter().find(|error| error.is_transient()), errors.first()) {
            (Some(error), _) => Self::Unknown((*error).clone()),
            (None, Some(error)) => Self::Refused((*error).clone()),
            (None, None) => Self::Accepted,
        }
    }
}

pub async fn run(app: App, cluster: Cluster, wake: Arc<Notify>) -> anyhow::Result<()> {
    let mut db = Db::connect_with(&app.pool.connect_options()).await?;
    while !clusters::try_lead(&mut db, &cluster.name).await? {
        sleep(RETRY).await;
    }
    let _leading = Leading::begin(&cluster.name);
    let scanned = Notify::new();
    let mut leader = Leader { app: app.clone(), cluster: cluster.clone(), db, suspect: true, slow: false };
    leader.notice_restore().await?;
    leader.await_earlier_writes().await?;
    tokio::select! {
        ended = leader.work(&wake, &scanned) => ended,
        ended = watch_activity(&app, &cluster, &scanned) => ended,
    }
}

impl Leader {
    async fn work(&mut self, wake: &Notify, scanned: &Notify) -> anyhow::Result<()> {
        let (mut up, mut next_scan, mut next_duties) = (false, Instant::now(), Instant::now());
        loop {
            if Instant::now() >= next_duties {
                self.app.run_deadlines(&self.cluster).await?;
                next_duties = Instant::now() + RETRY;
            }
            let pending = changes::pending(&mut self.db, &self.cluster.name).await?;
            // After the read, so that nothing from a backup restored under a running portal is acted on.
            if self.notice_restore().await? {
                continue;
            }
            metrics::gauge!("topicdesk_pending_changes", "cluster" => self.cluster.name.clone())
                .set(pending.len() as f64);
            let (scans, pending): (Vec<Change>, Vec<Change>) =
                pending.into_iter().partition(|change| change.work == Work::Scan);
            let mut again = up && self.round(&pending).await?;
            if std::mem::take(&mut self.suspect) || !up || !scans.is_empty() || Instant::now() >= next_scan {
                let was_up = std::mem::replace(&mut up, self.refresh().await?);
                again |= up && !was_up;
                next_scan = Instant::now() + self.cluster.scan_interval;
                if up {
                    changes::finish(&mut self.db, &scans.iter().map(|scan| scan.id).collect::<Vec<_>>()).await?;
                    scanned.notify_one();
                }
            }
            if !again {
                let _ = timeout(RETRY, wake.notified()).await;
            }
        }
    }

    /// Works on the changes that are due. True if any was, since one stage leads to another.
    async fn round(&mut self, pending: &[Change]) -> anyhow::Result<bool> {
        let mut busy = std::collections::BTreeSet::new();
        let (mut on_topics, mut moves, mut on_access) = (Vec::new(), Vec::new(), Vec::new());
        for change in pending {
            // A topic's own changes go one by one, in order. Those to ACLs read the records as they
            // are by then, so their order doesn't matter.
            match change.work {
                Work::Replicate { .. } if !busy.contains(&change.topic_id) => moves.push(change),
                Work::Replicate { .. } => {}
                Work::Unknown => busy.extend([change.topic_id]),
                Work::CreateTopic { .. } | Work::AlterTopic { .. } | Work::DeleteTopic { .. } => {
                    on_topics.extend((busy.insert(change.topic_id) && change.due).then_some(change));
                }
                _ => on_access.extend(change.due.then_some(change)),
            }
        }
        // Grants wait for their topics, so they would only be put off while creates are left over.
        let all_topics_fit = on_topics.len() <= ROUND;
        on_topics.truncate(ROUND);
        on_access.truncate(if all_topics_fit { ROUND } else { 0 });
        self.change_topics(&on_topics).await?;
        self.change_access(&on_access).await?;
        // Brokers have one throttle rate, so one topic moves at a time.
        let started = moves.iter().find(|change| matches!(change.work, Work::Replicate { planned: Some(_), .. }));
        let moving = started.or(moves.first()).filter(|change| change.due);
        if let Some(change) = moving {
            self.move_replicas(change).await?;
        }
        Ok(!on_topics.is_empty() || !on_access.is_empty() || moving.is_some())
    }

    /// Scans, and records whether the cluster is up.
    async fn refresh(&mut self) -> anyhow::Result<bool> {
        let started = Instant::now();
        let scanned = match self.cluster.kafka.within(SILENCE).access().await {
            Ok(_) => self.scan().await?,
            Err(error) => Err(error),
        };
        crate::memory::release();
        let label = [("cluster", self.cluster.name.clone())];
        metrics::gauge!("topicdesk_cluster_up", &label).set(u8::from(scanned.is_ok()));
        match &scanned {
            Ok(()) => metrics::gauge!("topicdesk_scan_seconds", &label).set(started.elapsed()),
            Err(error) => {
                if clusters::state(&mut self.db, &self.cluster.name).await?.error.is_none() {
                    tracing::warn!(cluster = self.cluster.name, %error, "the cluster is down");
                }
                clusters::mark_down(&mut self.db, &self.cluster.name, &error.message).await?;
            }
        }
        Ok(scanned.is_ok())
    }

    /// Puts a change off, because Kafka didn't answer.
    pub async fn retry(&mut self, change: &Change, why: &KafkaError) -> anyhow::Result<()> {
        tracing::debug!(cluster = self.cluster.name, change = change.id, %why, "trying again later");
        self.suspect = true;
        Ok(changes::postpone(&mut self.db, change.id, RETRY.as_secs_f64(), None).await?)
    }
}

/// A transaction on the leader's connection that holds the cluster's write lock.
pub async fn locked<'a>(db: &'a mut Db, cluster: &Cluster) -> sqlx::Result<sqlx::PgTransaction<'a>> {
    let mut tx = db.begin().await?;
    clusters::lock(&mut tx, &cluster.name).await?;
    Ok(tx)
}

/// Reads groups, offsets and sizes after each scan. It can be slow, so changes don't wait for it.
async fn watch_activity(app: &App, cluster: &Cluster, scanned: &Notify) -> anyhow::Result<()> {
    loop {
        scanned.notified().await;
        let read = async {
            // Whoever asked for the scan is about to write, as an adoption is, and goes first.
            sleep(Duration::from_millis(100)).await;
            locked(&mut *app.db().await?, cluster).await?.rollback().await?;
            let topics = observed::partition_counts(&mut *app.db().await?, &cluster.name).await?;
            let scan = cluster.kafka.activity(&topics).await?;
            observed::put_activity(&mut *app.db().await?, &cluster.name, &scan.topics).await?;
            super::usage::sample(app, cluster, &scan).await
        };
        if let Err(error) = read.await {
            tracing::warn!(cluster = cluster.name, error = format!("{error:#}"), "can't read topics' activity");
        }
        crate::memory::release();
    }
}

impl Leader {
    /// Records the groups and SCRAM users. Either may be closed to the portal, which costs only that list.
    pub async fn note_names(&mut self) -> anyhow::Result<()> {
        let kafka = self.cluster.kafka.within(Duration::from_secs(3));
        let (groups, users) = tokio::join!(kafka.groups(), kafka.scram_users(None));
        let groups = groups.map(|all| all.into_iter().map(|group| group.name).collect());
        for (kind, names) in [(NameKind::Group, groups), (NameKind::User, users)] {
            match names {
                Ok(names) => observed::replace_names(&mut self.db, &self.cluster.name, kind, names).await?,
                Err(error) => tracing::debug!(cluster = self.cluster.name, %kind, %error, "can't list names"),
            }
        }
        Ok(())
    }
}
