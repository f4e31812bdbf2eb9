//! What the portal does by itself: expiring grants, ending quarantines, repairing drift and restarting failed connectors.
//! People agreed to each of these beforehand, so none waits for an approval.

use std::sync::Arc;

use engine::drift::DriftRow;
use engine::{Asker, Concern, Intent, Plan, Snapshot, Stance};
use model::audit::Author;
use model::typed::TopicName;
use store::retirements;
use store::{clusters, drift, grants, recovery, topics};
use time::OffsetDateTime;
use uuid::Uuid;

use super::road::Filing;
use super::{Actor, App, Cluster, Result};

pub(super) fn portal() -> Actor {
    Actor { author: Author::portal(), admin: true, ..Actor::default() }
}

fn all(snapshot: &mut Snapshot, intents: &[Intent]) -> Plan {
    engine::decide(snapshot, intents, Asker { actor: &portal(), stance: Stance::Approved })
}

/// Whatever has a loss waits for a person.
fn harmless(snapshot: &mut Snapshot, intents: &[Intent]) -> Plan {
    let actor = portal();
    let is_harmless = |intent: &&Intent| {
        let item = snapshot.try_out(intent, Asker { actor: &actor, stance: Stance::Approved });
        item.goes() && item.losses.is_empty()
    };
    let chosen: Vec<Intent> = intents.iter().filter(is_harmless).cloned().collect();
    all(snapshot, &chosen)
}

impl App {
    /// Queues the revocations, shut-outs, deletes and returns of retention whose time has come.
    pub async fn run_deadlines(&self, cluster: &Cluster) -> Result<()> {
        self.announce_expiries(&cluster.name).await?;
        let expired = grants::expired(&mut *self.db().await?, &cluster.name).await?;
        let due = topics::due_for_purge(&mut *self.db().await?, &cluster.name).await?;
        let held = topics::due_for_hold(&mut *self.db().await?, &cluster.name).await?;
        let (mut retiring, now) =
            (retirements::all(&mut *self.db().await?, &cluster.name).await?, OffsetDateTime::now_utc());
        retiring.retain(|topic| topic.deprecation.shut_out.is_some_and(|one| one.is_due(now)));
        let intents = expired.into_iter().map(|grant| Intent::Expire { grant });
        let intents = intents.chain(retiring.into_iter().map(|topic| Intent::TendShutOut { topic: topic.name }));
        let intents = intents.chain(held.into_iter().map(|topic| Intent::TendRetention { topic }));
        let intents: Vec<Intent> = intents.chain(due.into_iter().map(|topic| Intent::PurgeTopic { topic })).collect();
        self.do_duty(cluster, Concern::of(&intents), intents, all, true).await.map(drop)
    }

    /// Restores drift that has lasted two scans. After a restore from a backup the broker is the newer side, so this
    /// waits until people have settled what it would repair.
    pub async fn repair(&self, cluster: &Cluster, lasting: Vec<DriftRow>) -> Result<()> {
        let is_paused = clusters::state(&mut *self.db().await?, &cluster.name).await?.repair_paused;
        let rows = if is_paused { drift::all(&mut *self.db().await?, &cluster.name).await? } else { lasting };
        let repairable = rows.iter().filter(|row| row.finding.beyond_repair().is_none());
        let intents: Vec<Intent> = repairable.map(|row| Intent::RestoreDrift { finding: row.id }).collect();
        let concern = Concern { as_scanned: true, ..Concern::of(&intents) };
        if !self.do_duty(cluster, concern, intents, harmless, !is_paused).await? && is_paused {
            recovery::resume_repair(&mut *self.db().await?, &cluster.name).await?;
        }
        Ok(())
    }

    /// Restores drift that the portal's own late writes have caused. What that takes away was agreed to with the change
    /// that they overtook.
    pub async fn reassert(&self, cluster: &Cluster, late: &[DriftRow]) -> Result<()> {
        let intents: Vec<Intent> = late.iter().map(|row| Intent::RestoreDrift { finding: row.id }).collect();
        let concern = Concern { as_scanned: true, ..Concern::of(&intents) };
        self.do_duty(cluster, concern, intents, all, true).await.map(drop)
    }

    pub(super) async fn retire(&self, cluster: &Cluster, topic: TopicName) -> Result<()> {
        let intents = vec![Intent::Retire { topic }];
        self.do_duty(cluster, Concern::of(&intents), intents, all, true).await.map(drop)
    }

    pub(super) async fn restart_failed(&self, cluster: &Cluster, connectors: Vec<String>) -> Result<()> {
        let intents = Vec::from_iter(
            connectors.into_iter().map(|name| Intent::RestartConnector { name, what: engine::Restart::Failed }),
        );
        self.do_duty(cluster, Concern::of(&intents), intents, all, true).await.map(drop)
    }

    /// Returns whether there was anything to do. It doesn't wait for the worker, which is its caller.
    async fn do_duty(
        &self,
        cluster: &Cluster,
        concern: Concern,
        intents: Vec<Intent>,
        decide: fn(&mut Snapshot, &[Intent]) -> Plan,
        commits: bool,
    ) -> Result<bool> {
        if intents.is_empty() {
            return Ok(false);
        }
        let (sight, intents) = (self.look(cluster, concern).await?, Arc::new(intents));
        let decide = move |snapshot: &mut Snapshot| Ok(decide(snapshot, &intents));
        let first = self.decide(cluster, &sight, decide.clone()).await?;
        for (item, error) in first.value.items.iter().filter_map(|item| Some((&item.subject, item.failure()?))) {
            tracing::warn!(cluster = %cluster.name, item, %error, "can't do what is due");
        }
        let has_work = first.value.going().next().is_some();
        if has_work && commits {
            let (mut desk, plan) = self.lock_for(cluster, &sight, first, decide).await?;
            desk.write(&portal(), &plan, Filing { reason: "", run: Uuid::now_v7() }).await?;
            desk.commit().await?;
        }
        Ok(has_work)
    }
}
