//! Reads a whole cluster, and stores what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::{Duration, Instant};

use clients::kafka::{self, Snapshot};
use engine::drift::Drift;
use model::health::Health;
use model::platform::Feature;
use model::typed::ClusterName;
use store::observed::{self, NameKind};
use store::{Db, acls, changes, clusters, drift, locks, reservations};

use super::applications::follow_applications;
use super::drift::{Findings, compare, key, store_drift};
use super::leader::Leader;

/// Time for a write to reach every broker, between the read that finds drift and the one that confirms it.
const SECOND_LOOK: Duration = Duration::from_millis(500);

/// Why a scan has recorded nothing.
pub enum Unscanned {
    Down(kafka::KafkaError),
    /// To a change that can't wait, after which what it had read would be out of date.
    GaveWay,
}

/// One read of a cluster.
pub(super) struct Look {
    pub snapshot: Snapshot,
    /// The users with a password or an account, unless that list is closed to the portal.
    pub passwords: Option<BTreeSet<String>>,
    began: Instant,
}

/// Unless `is_in_step`, the history may differ from what was last observed.
async fn store_snapshot(
    db: &mut Db,
    cluster: &ClusterName,
    snapshot: &Snapshot,
    is_in_step: bool,
) -> store::Result<()> {
    let known = observed::topics(db, cluster, None).await?;
    let changed = snapshot.topics.iter().filter(|(name, live)| known.get(*name) != Some(live));
    let changed: BTreeMap<_, _> = changed.map(|(name, live)| (name.clone(), live.clone())).collect();
    let is_replaced = |name: &&String| known.get(*name).is_some_and(|old| !changed[*name].is(old.id.as_ref()));
    let replaced = Vec::from_iter(changed.keys().filter(is_replaced).cloned());
    let gone: Vec<String> = known
        .into_keys()
        .filter(|name| !snapshot.topics.contains_key(name) && !snapshot.unreadable.contains(name))
        .collect();
    observed::remove_topics(db, cluster, &[gone, replaced].concat()).await?;
    observed::put_topics(db, cluster, &changed).await?;
    if let Some(seen) = &snapshot.acls {
        let known = acls::observed(db, cluster).await?;
        super::history::note_scan(db, cluster, Some(&known).filter(|_| is_in_step), seen).await?;
        acls::forget_observed(db, cluster, &(&known - seen)).await?;
        acls::note_observed(db, cluster, &(seen - &known)).await?;
    }
    Ok(())
}

impl Leader {
    /// Waits for a read of the cluster, which can take many seconds. `None` if a block or a shut-out is queued meanwhile.
    async fn unless_urgent<T>(&mut self, read: impl Future<Output = T>) -> store::Result<Option<T>> {
        let Some(known) = self.gives_way_after else { return Ok(Some(read.await)) };
        let (mut read, wake, mut was_woken) = (pin!(read), self.wake.clone(), false);
        let ended = loop {
            tokio::select! {
                done = &mut read => break Some(done),
                () = wake.notified() => was_woken = true,
            }
            if changes::repairs_acls_after(&mut self.db, &self.cluster.name, known).await? {
                break None;
            }
        };
        if was_woken {
            wake.notify_one();
        }
        Ok(ended)
    }

    /// Reads the cluster after a pause. The outer error is the database's.
    async fn look(&mut self, pause: Duration) -> anyhow::Result<Result<Look, Unscanned>> {
        let kafka = self.cluster.kafka.clone();
        let read = async {
            tokio::time::sleep(pause).await;
            let (began, snapshot, brief) =
                (Instant::now(), kafka.snapshot().await?, kafka.within(Duration::from_secs(3)));
            Ok((began, snapshot, tokio::join!(brief.groups(), brief.scram_users(None))))
        };
        let (began, mut snapshot, (groups, users)) = match self.unless_urgent(read).await? {
            Some(Ok(all)) => all,
            Some(Err(error)) => return Ok(Err(Unscanned::Down(error))),
            None => return Ok(Err(Unscanned::GaveWay)),
        };
        // Another cluster may have taken the address while this one was read.
        if let Err(error) = self.recognise().await? {
            return Ok(Err(Unscanned::Down(error)));
        }
        if users.as_ref().is_err_and(kafka::KafkaError::is_unsupported) {
            let why = "These brokers can't keep passwords. With KRaft, that takes Kafka 3.5.";
            snapshot.facts.platform.lacks.insert(Feature::Passwords, why.into());
        }
        // Either list may be closed to the portal, which costs only that list.
        let groups = groups.map(|all| all.into_iter().map(|group| group.name).collect());
        for (kind, names) in [(NameKind::Group, groups), (NameKind::User, users.clone())] {
            match names {
                Ok(names) => observed::replace_names(&mut self.db, &self.cluster.name, kind, names).await?,
                Err(error) => tracing::debug!(cluster = %self.cluster.name, %kind, %error, "can't list names"),
            }
        }
        Ok(Ok(Look { snapshot, passwords: users.ok(), began }))
    }

    /// The outer error is the database's.
    pub async fn scan(&mut self) -> anyhow::Result<Result<(), Unscanned>> {
        let mut look = match self.look(Duration::ZERO).await? {
            Ok(look) => look,
            Err(error) => return Ok(Err(error)),
        };
        // One read proves nothing, so new drift counts only if a second read shows it too.
        let first = compare(&mut self.db, &self.cluster, &look).await?;
        let known: BTreeSet<_> = drift::all(&mut self.db, &self.cluster.name).await?.iter().map(key).collect();
        if first.keys().any(|finding| !known.contains(finding)) {
            look = match self.look(SECOND_LOOK).await? {
                Ok(look) => look,
                Err(error) => return Ok(Err(error)),
            };
        }
        let snapshot = &look.snapshot;

        // Only the leader writes what was observed, so that needs no lock until the records are compared with it.
        let (mut tx, cluster) = (store::Tx::begin(&mut self.db).await?, &self.cluster.name);
        store_snapshot(&mut tx, cluster, snapshot, self.history_is_in_step).await?;
        locks::lock(&mut tx, cluster).await?;
        // Not before the lock: whoever holds that writes the cluster's row too, and the two would wait for each other.
        if snapshot.acls.is_some() {
            store::history::mark_read(&mut tx, cluster, look.began.elapsed(), self.cluster.scan_patience()).await?;
        }
        // Where the brokers' settings can't be read, nothing says that they have changed.
        if snapshot.facts.shows_settings() {
            store::open_times::note(&mut tx, cluster, snapshot.facts.openness()).await?;
        }
        clusters::mark_scanned(
            &mut tx,
            cluster,
            &snapshot.facts,
            &Health::of(&snapshot.facts.brokers, &snapshot.topics),
        )
        .await?;
        // Again under the lock, since someone may have accepted or changed something meanwhile.
        let mut findings =
            if first.is_empty() { Findings::new() } else { compare(&mut tx, &self.cluster, &look).await? };
        findings.retain(|finding, _| first.contains_key(finding));
        let followed = follow_applications(&mut tx, cluster, snapshot, &findings).await?;
        findings.retain(|(topic, finding), _| {
            !topic.is_some_and(|id| {
                followed.contains(&id) && (finding.acls().is_empty() || matches!(finding, Drift::ForeignAcl { .. }))
            })
        });
        let lasting = store_drift(&mut tx, cluster, findings).await?;
        acls::prune_removed(&mut tx, cluster).await?;
        reservations::prune(&mut tx, cluster).await?;
        locks::raise_revision(&mut tx, cluster).await?;
        tx.commit().await?;
        self.history_is_in_step |= snapshot.acls.is_some();
        if let Err(error) = self.cluster.kafka.end_replaced_keys().await {
            tracing::warn!(%cluster, %error, "can't delete the keys that resets have replaced");
        }
        changes::prune(&mut self.db, cluster).await?;
        store::setbacks::prune(&mut self.db, cluster).await?;
        if self.cluster.auto_repair
            && let Err(error) = self.app.repair(&self.cluster, lasting).await
        {
            tracing::warn!(%cluster, %error, "not repaired in this scan");
        }
        Ok(Ok(()))
    }
}
