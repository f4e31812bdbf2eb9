//! Decides with no lock, and takes the cluster's lock only to write.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use engine::request::{Approval, Filed};
use engine::{Fate, Item, Notice, Plan, Snapshot};
use model::actor::Party;
use model::audit::Entry;
use store::requests::{self, NewRequest};
use store::{Db, Tx, audit, changes, locks, outbox, services, snapshot, sources, writes};
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

use super::Sight;
use crate::portal::{Actor, App, Cluster, Error, Kind, Result};

/// How long a write waits for its cluster's lock.
const LOCK_WAIT: Duration = Duration::from_secs(20);
/// How often a decision that others have overtaken is made again, before it is made under the lock.
const TRIES: usize = 2;

/// A decision, with the revision of the records that it was made on.
pub struct Decided<T> {
    pub value: T,
    pub(super) revision: i64,
}

/// A transaction that changes a cluster's records. It holds the cluster's write lock when it commits.
pub struct Desk<'a> {
    pub tx: Tx<'static>,
    pub cluster: &'a Cluster,
    /// Every cluster that it holds the lock of. It writes to one at a time.
    held: Vec<&'a Cluster>,
    gates: Vec<OwnedMutexGuard<()>>,
    /// Where the notices of new requests are kept, to be sent as one.
    pub(super) openings: Option<Vec<Notice>>,
}

/// What a plan is written with.
#[derive(Clone, Copy)]
pub struct Filing<'a> {
    /// For the approvers of the items that become requests.
    pub reason: &'a str,
    /// Ties together the changes that may wait for each other.
    pub run: Uuid,
}

/// By the position of a plan's item: its jobs' changes, or its request.
pub struct Written {
    pub run: Uuid,
    pub changes: BTreeMap<usize, Vec<i64>>,
    pub requests: BTreeMap<usize, i64>,
}

async fn read(db: &mut Db, cluster: &Cluster, sight: &Sight) -> Result<snapshot::Read> {
    let (rules, peers, age) = (&cluster.rules(), &*cluster.registry_peers, sight.read_at.elapsed());
    Ok(snapshot::load(
        db,
        &snapshot::Query { rules, peers, age, concern: &sight.concern, files: &sight.source, seed: sight.seed },
    )
    .await?)
}

/// On a thread of its own, since a large plan computes for a while.
async fn think<T: Send + 'static>(
    cluster: &Cluster,
    sight: &Sight,
    read: snapshot::Read,
    decide: impl FnOnce(&mut Snapshot) -> Result<T> + Send + 'static,
) -> Result<Decided<T>> {
    let (rules, broker, seed) = (cluster.rules(), sight.broker.clone(), sight.seed);
    let (answer, decided) = tokio::sync::oneshot::channel();
    // It answers before it frees the snapshot, which may take as long as a small write.
    tokio::task::spawn_blocking(move || {
        let mut snapshot = Snapshot::new(rules, read.stored, broker, read.now, seed);
        snapshot.source = read.source;
        drop(answer.send(decide(&mut snapshot).map(|value| Decided { value, revision: read.revision })));
    });
    decided.await.map_err(Error::internal)?
}

impl App {
    /// Decides on the records as they are at one moment.
    pub(in crate::portal) async fn decide<T: Send + 'static>(
        &self,
        cluster: &Cluster,
        sight: &Sight,
        decide: impl FnOnce(&mut Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<Decided<T>> {
        let mut tx = self.pool.begin_reading().await?;
        let read = read(&mut tx, cluster, sight).await?;
        tx.commit().await?;
        think(cluster, sight, read, decide).await
    }

    pub(in crate::portal) async fn lock<'a>(&self, cluster: &'a Cluster) -> Result<Desk<'a>> {
        self.lock_all(cluster, &[]).await
    }

    /// Takes the locks in the order of the clusters' names. Writes queue here, in the process, so that none holds a
    /// connection while it waits.
    pub(in crate::portal) async fn lock_all<'a>(
        &self,
        cluster: &'a Cluster,
        others: &[&'a Cluster],
    ) -> Result<Desk<'a>> {
        let (deadline, mut held, mut gates) = (Instant::now() + LOCK_WAIT, [&[cluster], others].concat(), Vec::new());
        held.sort_by_key(|cluster| &cluster.name);
        let busy = |cluster: &Cluster| {
            Error::new(
                Kind::Unavailable,
                format!("{} is busy with other changes. Try again in a moment.", cluster.name),
            )
        };
        for cluster in &held {
            let left = deadline.saturating_duration_since(Instant::now());
            gates.push(tokio::time::timeout(left, cluster.gate.clone().lock_owned()).await.map_err(|_| busy(cluster))?);
        }
        'again: loop {
            let mut tx = self.pool.begin().await?;
            for cluster in &held {
                if !locks::try_lock(&mut tx, &cluster.name).await? {
                    tx.rollback().await?;
                    let left = deadline.checked_duration_since(Instant::now()).ok_or_else(|| busy(cluster))?;
                    let pause = (LOCK_WAIT - left) / 10;
                    tokio::time::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(100))).await;
                    continue 'again;
                }
            }
            return Ok(Desk { held, gates, ..Desk::unlocked(tx, cluster) });
        }
    }

    /// Takes the lock, with a decision that holds for the records as they then are.
    pub(in crate::portal) async fn lock_for<'a, T: Send + 'static>(
        &self,
        cluster: &'a Cluster,
        sight: &Sight,
        mut decided: Decided<T>,
        decide: impl FnOnce(&mut Snapshot) -> Result<T> + Clone + Send + 'static,
    ) -> Result<(Desk<'a>, T)> {
        let mut tries = 0;
        loop {
            let mut desk = self.lock(cluster).await?;
            if locks::revision(&mut desk.tx, &cluster.name).await? == decided.revision {
                return Ok((desk, decided.value));
            } else if tries == TRIES {
                return desk.decide(sight, decide).await.map(|value| (desk, value));
            }
            desk.tx.rollback().await?;
            drop(desk.gates);
            (decided, tries) = (self.decide(cluster, sight, decide.clone()).await?, tries + 1);
        }
    }
}

impl<'a> Desk<'a> {
    pub(super) fn unlocked(tx: Tx<'static>, cluster: &'a Cluster) -> Self {
        Self { tx, cluster, held: vec![cluster], gates: Vec::new(), openings: None }
    }

    /// Decides under the lock.
    pub(in crate::portal) async fn decide<T: Send + 'static>(
        &mut self,
        sight: &Sight,
        decide: impl FnOnce(&mut Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let read = read(&mut self.tx, self.cluster, sight).await?;
        Ok(self.tx.kept_open(think(self.cluster, sight, read, decide)).await??.value)
    }

    /// Takes the lock for a desk that was opened without it.
    pub(super) async fn lock_within(&mut self, limit: Duration) -> Result<bool> {
        let started = Instant::now();
        let gate = self.tx.kept_open(tokio::time::timeout(limit, self.cluster.gate.clone().lock_owned())).await?;
        self.gates.extend(gate);
        while !self.gates.is_empty() && started.elapsed() < limit {
            if locks::try_lock(&mut self.tx, &self.cluster.name).await? {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(false)
    }

    /// Writes the records, work, audit rows and notices of the items that go ahead, and files those that ask.
    pub async fn write(&mut self, actor: &Actor, plan: &Plan, filing: Filing<'_>) -> Result<Written> {
        let (db, cluster) = (&mut *self.tx, &self.cluster.name);
        if let Some(source) = &plan.source {
            sources::put(db, cluster, source).await?;
        }
        let writes = plan.writes();
        if !writes::apply(db, cluster, &writes, &actor.author).await? {
            return Err(Error::conflict("The topic is being created just now. Delete it once it is there."));
        }
        if let Some(name) = services::contested(db, &writes).await? {
            return Err(Error::conflict(format!("Another team has just taken the name {name}.")).at("name"));
        }
        let jobs: Vec<_> = plan.going().flat_map(|item| &item.jobs).collect();
        let mut ids = changes::queue_jobs(db, cluster, filing.run, &jobs).await?.into_iter();
        let (mut entries, mut written) = (Vec::new(), BTreeMap::new());
        for (position, item) in plan.items.iter().enumerate().filter(|(_, item)| item.goes()) {
            let own: Vec<i64> = ids.by_ref().take(item.jobs.len()).collect();
            entries.extend(item.entries.iter().cloned());
            entries.extend(
                item.jobs.iter().zip(&own).map(|(job, id)| Entry { change_id: Some(*id), ..job.entry.clone() }),
            );
            let exception = |text| Entry::new("policy.exception", cluster).team(item.team.as_deref()).detail(text);
            entries.extend(item.breaches.iter().map(|breach| exception(&breach.text)));
            written.insert(position, own);
        }
        self.record(actor, entries).await?;
        self.tell(&plan.notices).await?;
        self.follow_transfers(&writes).await?;
        Ok(Written { run: filing.run, changes: written, requests: self.file(actor, plan, &filing).await? })
    }

    /// Asking again for the very same thing finds the open request.
    async fn file(&mut self, actor: &Actor, plan: &Plan, filing: &Filing<'_>) -> Result<BTreeMap<usize, i64>> {
        let (mut positions, mut all) = (Vec::new(), Vec::new());
        for (position, item) in plan.items.iter().map(Item::as_filed).enumerate() {
            if let Fate::Ask(intent) = &item.fate {
                let filed = Filed::new((**intent).clone(), item, plan.source.as_ref().map(|source| source.id));
                positions.push(position);
                all.push(new_request(item, filed, filing.reason));
            }
        }
        let ids = requests::open(&mut self.tx, &self.cluster.name, &actor.author, filing.run, &all).await?;
        let (mut entries, mut notices) = (Vec::new(), Vec::new());
        for (new, (id, _)) in all.iter().zip(&ids).filter(|(_, (_, is_new))| *is_new) {
            entries
                .push(Entry::new("request.create", format!("#{id} {}", new.title)).team(new.team).detail(&new.reason));
            let teams = new.approvals.iter().filter_map(|approval| approval.party.team().cloned()).collect();
            let text = format!("{} asks: {}. {}", actor.author.label, new.title, new.reason);
            let notice = Notice::new("request.opened", teams, text.trim().into(), format!("/requests/{id}"));
            notices.push(notice.to_admins(new.approvals.iter().any(|approval| approval.party == Party::Admin)));
        }
        self.record(actor, entries).await?;
        match &mut self.openings {
            Some(kept) => kept.extend(notices),
            None => self.tell(&notices).await?,
        }
        Ok(positions.into_iter().zip(ids.into_iter().map(|(id, _)| id)).collect())
    }

    pub async fn record(&mut self, actor: &Actor, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        let entries: Vec<Entry> = entries.into_iter().map(|entry| entry.on(&self.cluster.name)).collect();
        Ok(audit::record_all(&mut self.tx, &actor.author, &entries).await?)
    }

    pub async fn tell(&mut self, notices: &[Notice]) -> Result<()> {
        Ok(outbox::notify(&mut self.tx, &self.cluster.name, notices).await?)
    }

    pub async fn commit(mut self) -> Result<()> {
        for cluster in &self.held {
            locks::raise_revision(&mut self.tx, &cluster.name).await?;
        }
        Ok(self.tx.commit().await?)
    }
}

fn new_request<'a>(item: &'a Item, action: Filed, reason: &str) -> NewRequest<'a> {
    let beyond = item.breaches.iter().map(|breach| format!("\nBeyond the rules: {}", breach.text));
    NewRequest {
        team: item.team.as_deref(),
        title: &item.title,
        reason: format!("{reason}{}", beyond.collect::<String>()).trim().into(),
        plan: &item.lines,
        gains: item.gains_in_words(),
        losses: item.losses_in_words(),
        digest: item.digest(),
        approvals: item.needs.iter().cloned().map(Approval::awaited).collect(),
        action,
    }
}
