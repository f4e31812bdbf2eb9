//! Waits for a committed plan to reach the broker.

use std::time::{Duration, Instant};

use clients::kafka::Yield;
use engine::{Job, Plan, Work};
use store::{changes, clusters};

use super::commit::Written;
use crate::portal::{App, Cluster, Result};

impl Written {
    pub fn all(&self) -> Vec<i64> {
        self.changes.values().flatten().copied().collect()
    }

    fn jobs<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (i64, &'a Job)> {
        self.changes.iter().flat_map(|(position, ids)| ids.iter().copied().zip(&plan.items[*position].jobs))
    }
}

impl App {
    /// Runs a plan's prompt steps and waits for the rest. Returns whether all is on the broker, and the passwords that
    /// it made. Without `may_reveal` it makes none, since the caller is not who should see them.
    pub(in crate::portal) async fn see_through(
        &self,
        cluster: &Cluster,
        plan: &Plan,
        written: &Written,
        may_reveal: bool,
    ) -> Result<(bool, Yield)> {
        let (prompt, queued): (Vec<_>, Vec<_>) = written.jobs(plan).partition(|(_, job)| job.work == Work::Prompt);
        // A park that waits for consumers to stop is not waited for.
        // Nor is a Connect cluster that is down, or a removal that waits for it.
        let is_down =
            self.awaits_connect(cluster, queued.iter().filter_map(|(_, job)| job.work.connector()).collect()).await?;
        let lingers = |job: &Job| {
            let is_held = job.work.connector().is_some() || (job.turn.adds.is_none() && !job.turn.awaits.is_empty());
            (is_down && is_held)
                || matches!(&job.work, Work::Recover(it) if it.skip.as_ref().is_some_and(|skip| skip.waits))
        };
        let (lingering, queued): (Vec<_>, Vec<_>) = queued.into_iter().partition(|(_, job)| lingers(job));
        let ids = |is_early: bool| -> Vec<i64> {
            let chosen = queued.iter().filter(|(_, job)| (prompt.is_empty() || job.turn.awaits.is_empty()) == is_early);
            chosen.map(|(id, _)| *id).collect()
        };
        let early = self.settle(cluster, &ids(true)).await;
        let passwords = self.run_prompts(cluster, written.run, &prompt, may_reveal).await;
        let late = self.settle(cluster, &ids(false)).await;
        self.follow_own(cluster, prompt.iter().flat_map(|(_, job)| &job.steps).collect()).await;
        let (early, (all_sent, passwords), late) = (early?, passwords?, late?);
        Ok((early && all_sent && late && lingering.is_empty(), passwords))
    }

    /// Waits a few seconds for the worker. True once every change is on the broker, false while
    /// one is pending, and an error in the broker's words if it refused one.
    pub(in crate::portal) async fn settle(&self, cluster: &Cluster, ids: &[i64]) -> Result<bool> {
        if ids.is_empty() {
            return Ok(true);
        }
        let (deadline, mut settled) = (Instant::now() + self.config.server.wait, self.settled.subscribe());
        loop {
            let mut db = self.db().await?;
            let gives_up = Instant::now() >= deadline || clusters::state(&mut db, &cluster.name).await?.error.is_some();
            // Counting thousands at every look would slow their worker down, so it waits for the last one first.
            let mut standing = changes::standing(&mut db, &ids[ids.len() - 1..]).await?;
            if ids.len() > 1 && (standing.pending == 0 || gives_up) {
                standing = changes::standing(&mut db, ids).await?;
            }
            if standing.pending == 0 || gives_up {
                let Some(mut refusal) = standing.refusal else { return Ok(standing.pending == 0) };
                if (standing.refused as usize) < ids.len() {
                    refusal.message.push_str(" The request's other changes were not held back.");
                }
                return Err(refusal.into());
            }
            drop(db);
            let _ = tokio::time::timeout(Duration::from_millis(250), settled.changed()).await;
        }
    }
}
