//! One cluster's loop, run by whichever replica holds its lock.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use clients::kafka::KafkaError;
use engine::Work;
use model::typed::ClusterName;
use store::changes::{self, Change};
use store::{Db, clusters, locks};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::isolation::fault_of;
use super::queue::{self, Round};
use super::scan::Unscanned;
use super::{RETRY, lease};
use crate::portal::{App, Cluster};

/// How long a round waits for the cluster to say which it is.
const ROLL_CALL: Duration = Duration::from_secs(4);
/// The most time between scans while an unanswered write may still land.
const ECHO_WATCH: Duration = Duration::from_secs(10);
/// How long a large run waits for small ones before it starts.
const GIVE_WAY: Duration = Duration::from_millis(40);
/// The same while small runs keep coming. One that has waited for the lock must first be decided again.
const GIVE_WAY_IN_COMPANY: Duration = Duration::from_millis(250);
/// The longest that a large run waits for small ones in a row, or a busy cluster would never get to it.
const LARGE_RUNS_PATIENCE: Duration = Duration::from_millis(600);
/// For how long after a small run more are expected.
const COMPANY: Duration = Duration::from_secs(5);

/// It writes only through the connection that holds the lock, so a replica that has lost the lock
/// can record nothing more, and each write to Kafka is announced on that connection first.
pub struct Leader {
    pub app: App,
    pub cluster: Cluster,
    pub db: Db,
    /// Notified when a change is queued.
    pub wake: Arc<Notify>,
    /// The newest change that was known when the scan began. `None` while the cluster is down, since no round would follow.
    pub gives_way_after: Option<i64>,
    /// A call went unanswered, so the cluster may be down.
    suspect: bool,
    /// The last write went unanswered, so the next one is given longer.
    pub slow: bool,
    /// The newest change that Postgres' statistics have counted.
    counted_until: i64,
    /// Until when small runs are expected.
    company_until: Instant,
    /// Since when a large run has been giving way.
    put_off_since: Option<Instant>,
    /// The parts of a round that has failed, which are yet to be tried by themselves.
    pub suspects: Vec<BTreeSet<i64>>,
    /// The history of ACLs says what was last observed. A leader that was cut off may have recorded just one of them.
    pub history_is_in_step: bool,
}

/// Says in the metrics that this replica leads a cluster, until it is dropped.
struct Leading([(&'static str, String); 1]);

impl Leading {
    fn begin(cluster: &ClusterName) -> Self {
        tracing::info!(%cluster, "leading");
        let label = [("cluster", cluster.to_string())];
        metrics::gauge!("topicdesk_leader", &label).set(1);
        Self(label)
    }
}

impl Drop for Leading {
    fn drop(&mut self) {
        metrics::gauge!("topicdesk_leader", &self.0).set(0);
        // A gauge can't be removed, and its last value would keep an alert firing.
        for name in [
            "topicdesk_cluster_up",
            "topicdesk_pending_changes",
            "topicdesk_drift",
            "topicdesk_scan_seconds",
            "topicdesk_last_round_timestamp_seconds",
        ] {
            metrics::gauge!(name, &self.0).set(f64::NAN);
        }
    }
}

pub async fn run(app: App, cluster: Cluster, wake: Arc<Notify>) -> anyhow::Result<()> {
    let (db, pid) = lease::take(&app, &cluster).await?;
    let leading = Leading::begin(&cluster.name);
    let (scanned, connecting) = (Notify::new(), Notify::new());
    let mut leader = Leader {
        app: app.clone(),
        cluster: cluster.clone(),
        db,
        wake,
        gives_way_after: None,
        suspect: true,
        slow: false,
        counted_until: 0,
        company_until: Instant::now(),
        put_off_since: None,
        suspects: Vec::new(),
        history_is_in_step: false,
    };
    let ended = tokio::select! {
        ended = leader.work(&scanned, &connecting) => ended,
        ended = super::connectors::run(&app, &cluster, &connecting) => ended,
        ended = super::after_scans::run(&app, &cluster, &scanned) => ended,
        never = lease::keep(&app, &cluster, pid) => never,
    };
    drop((leading, leader));
    lease::give_up(&app, &cluster, pid).await;
    ended
}

impl Leader {
    async fn work(&mut self, scanned: &Notify, connecting: &Notify) -> anyhow::Result<()> {
        self.notice_restore().await?;
        self.await_earlier_writes().await?;
        let (mut up, mut next_scan, mut next_duties) = (false, Instant::now(), Instant::now());
        loop {
            if Instant::now() >= next_duties {
                // The quickest way to learn that the connection has gone silent.
                self.db.ping().await?;
                self.do_duties().await?;
                next_duties = Instant::now() + RETRY;
                metrics::gauge!("topicdesk_last_round_timestamp_seconds", "cluster" => self.cluster.name.to_string())
                    .set(time::OffsetDateTime::now_utc().unix_timestamp() as f64);
            }
            let pending = changes::pending(&mut self.db, &self.cluster.name).await?;
            // After the read, so that nothing from a backup restored under a running portal is acted on.
            if self.notice_restore().await? {
                continue;
            }
            metrics::gauge!("topicdesk_pending_changes", "cluster" => self.cluster.name.to_string())
                .set(pending.iter().filter(|change| !matches!(change.work, Work::Recover(_))).count() as f64);
            let (scans, pending): (Vec<Change>, Vec<Change>) =
                pending.into_iter().partition(|change| matches!(change.work, Work::Scan { .. }));
            if pending.iter().any(|change| change.due && change.work.connector().is_some()) {
                connecting.notify_one();
            }
            let mut again = up && self.round(&pending).await?;
            let is_asked_for = scans.iter().any(|scan| scan.work == Work::Scan { for_plan: false });
            let is_due = std::mem::take(&mut self.suspect) || !up || is_asked_for || Instant::now() >= next_scan;
            if is_due || !scans.is_empty() {
                self.gives_way_after = up.then(|| pending.last().map_or(0, |change| change.id));
                let Some(is_up) = self.refresh().await? else {
                    self.suspect = is_due;
                    continue;
                };
                let was_up = std::mem::replace(&mut up, is_up);
                again |= up && !was_up;
                if is_due {
                    next_scan = Instant::now() + self.cluster.scan_interval;
                }
                if up {
                    if self.undo_echoes().await? {
                        next_scan = next_scan.min(Instant::now() + ECHO_WATCH);
                    }
                    changes::finish(&mut self.db, &scans.iter().map(|scan| scan.id).collect::<Vec<_>>()).await?;
                    if is_due {
                        scanned.notify_one();
                    }
                }
            }
            if !again {
                let _ = timeout(RETRY, self.wake.notified()).await;
            }
        }
    }

    /// Works on the changes that are due. True if any was, since one stage leads to another.
    async fn round(&mut self, pending: &[Change]) -> anyhow::Result<bool> {
        let waiting: BTreeSet<_> =
            pending.iter().filter(|change| queue::may_wait(change)).filter_map(|change| change.run).collect();
        let (most, give_way) = match Instant::now() < self.company_until {
            true => (queue::SHORT_ROUND, GIVE_WAY_IN_COMPANY),
            false => (queue::ROUND, GIVE_WAY),
        };
        let since = self.put_off_since.take().unwrap_or_else(Instant::now);
        let is_overdue = since.elapsed() >= LARGE_RUNS_PATIENCE;
        let round =
            Round::of(pending, &changes::additions(&mut self.db, &Vec::from_iter(waiting)).await?, most, is_overdue);
        self.put_off_since = round.puts_off_large.then_some(since);
        if round.is_small {
            self.company_until = Instant::now() + COMPANY;
        }
        let uncounted = pending.iter().filter(|change| change.id > self.counted_until).count();
        if !round.is_small && uncounted > queue::LARGE {
            // Other teams' writes may have queued behind the large run's commit, and go first.
            if is_overdue || timeout(give_way, self.wake.notified()).await.is_err() {
                store::refresh_statistics(&mut self.db).await?;
                self.counted_until = pending.last().map_or(0, |change| change.id);
            } else {
                self.put_off_since = Some(since);
            }
            return Ok(true);
        }
        let has_work = !round.is_empty();
        // What another cluster shows must not settle a change, even one that has nothing to send.
        if has_work && self.cluster.kafka.within(ROLL_CALL).confirm_identity().await.is_err() {
            self.suspect = true;
            return Ok(false);
        }
        self.run_isolating(round).await.map(|()| has_work)
    }

    pub async fn run(&mut self, round: &Round<'_>) -> anyhow::Result<()> {
        for (change, why) in &round.called_off {
            self.undo(change, why).await?;
        }
        for change in &round.orphans {
            let why = KafkaError::unanswered("The portal stopped before it learned whether this went through.");
            match change.sent {
                true => changes::give_up(&mut self.db, change.id, &why).await?,
                false => changes::refuse(&mut self.db, change.id, &why).await?,
            }
        }
        self.change_topics(&round.on_topics).await?;
        self.change_access(&round.on_access).await?;
        if let Some(change) = round.moving {
            self.move_replicas(change).await?;
        }
        for change in &round.recovering {
            self.recover(change).await?;
        }
        Ok(())
    }

    /// Scans, and records whether the cluster is up. `None` if the scan gave way.
    async fn refresh(&mut self) -> anyhow::Result<Option<bool>> {
        let started = Instant::now();
        let mut scanned = self.recognise().await?.map_err(Unscanned::Down);
        if scanned.is_ok() {
            // Changes go on without the scan, if the cluster has something that the database won't take.
            let fault = fault_of(async { self.scan().await.map(|ended| scanned = ended) }).await?;
            fault.inspect(|fault| tracing::error!(cluster = %self.cluster.name, fault, "a scan can't be recorded"));
        }
        self.db.shrink();
        crate::memory::release();
        let label = [("cluster", self.cluster.name.to_string())];
        match &scanned {
            Err(Unscanned::GaveWay) => return Ok(None),
            Ok(()) => metrics::gauge!("topicdesk_scan_seconds", &label).set(started.elapsed()),
            Err(Unscanned::Down(error)) => {
                if clusters::state(&mut self.db, &self.cluster.name).await?.error.is_none() {
                    tracing::warn!(cluster = %self.cluster.name, %error, "the cluster is down");
                }
                clusters::mark_down(&mut self.db, &self.cluster.name, &error.message).await?;
            }
        }
        metrics::gauge!("topicdesk_cluster_up", &label).set(u8::from(scanned.is_ok()));
        Ok(Some(scanned.is_ok()))
    }

    /// Puts a change off, because Kafka didn't answer.
    pub async fn retry(&mut self, change: &Change, why: &KafkaError) -> anyhow::Result<()> {
        tracing::debug!(cluster = %self.cluster.name, change = change.id, %why, "trying again later");
        self.suspect = true;
        self.expect_echoes(&[change]).await?;
        Ok(changes::postpone(&mut self.db, &[change.id], RETRY.as_secs_f64(), None).await?)
    }
}

/// A transaction on the leader's connection that holds the cluster's write lock, to change its records.
pub async fn locked<'a>(db: &'a mut Db, cluster: &Cluster) -> store::Result<store::Tx<'a>> {
    let mut tx = store::Tx::begin(db).await?;
    locks::lock(&mut tx, &cluster.name).await?;
    locks::raise_revision(&mut tx, &cluster.name).await?;
    Ok(tx)
}
