//! Writes a large plan before it takes the lock, so that other teams don't wait for its rows.
//!
//! The rows show to nobody until the commit, and the plan is checked under the lock all the same. If anything is in
//! the way, they are given up, and the plan is written as any other.

use std::time::Duration;

use engine::{Plan, Snapshot};
use store::locks;

use super::Sight;
use super::commit::{Decided, Desk, Filing, Written};
use crate::portal::{Actor, App, Cluster, Result};

/// The fewest audit rows and changes that are worth writing ahead.
const LARGE: usize = 1000;
/// Whoever has the lock may be waiting for one of the rows, so they are not held for long.
const LOCK_WAIT: Duration = Duration::from_secs(1);

fn is_large(plan: &Plan) -> bool {
    // A request is matched with the open ones as it is written, which needs the lock.
    let asks = plan.items.iter().any(|item| matches!(item.fate, engine::Fate::Ask(_)));
    !asks && plan.going().map(|item| item.jobs.len() + item.entries.len()).sum::<usize>() >= LARGE
}

impl App {
    /// Writes a plan that holds for the records as they are under the lock. It is left to the caller to commit.
    pub(in crate::portal) async fn write_for<'a>(
        &self,
        cluster: &'a Cluster,
        sight: &Sight,
        decided: Decided<Plan>,
        decide: impl FnOnce(&mut Snapshot) -> Result<Plan> + Clone + Send + 'static,
        (actor, filing): (&Actor, Filing<'_>),
    ) -> Result<(Desk<'a>, Plan, Written)> {
        // One at a time, since it holds a connection while it waits.
        if let (true, Ok(_turn)) = (is_large(&decided.value), cluster.ahead.try_lock()) {
            let mut desk = Desk::unlocked(self.pool.begin_yielding().await?, cluster);
            if let Ok(written) = desk.write(actor, &decided.value, filing).await
                && self.lock_behind(&mut desk, sight, &decided, decide.clone()).await?
            {
                return Ok((desk, decided.value, written));
            }
            desk.tx.rollback().await?;
        }
        let (mut desk, plan) = self.lock_for(cluster, sight, decided, decide).await?;
        let written = desk.write(actor, &plan, filing).await?;
        Ok((desk, plan, written))
    }

    /// Takes the lock for a desk that has written a plan. False if it is not to be had, or the plan is now another.
    async fn lock_behind(
        &self,
        desk: &mut Desk<'_>,
        sight: &Sight,
        decided: &Decided<Plan>,
        decide: impl FnOnce(&mut Snapshot) -> Result<Plan> + Send + 'static,
    ) -> Result<bool> {
        let cluster = desk.cluster;
        if !desk.lock_within(LOCK_WAIT).await? {
            return Ok(false);
        }
        if locks::revision(&mut desk.tx, &cluster.name).await? == decided.revision {
            return Ok(true);
        }
        // On another connection, which doesn't see the plan's own rows.
        let again = desk.tx.kept_open(self.decide(cluster, sight, decide)).await??.value;
        let holds = again.writes_as(&decided.value);
        // Freeing it now would slow down the writes that have queued meanwhile.
        tokio::spawn(async move {
            tokio::time::sleep(LOCK_WAIT).await;
            tokio::task::spawn_blocking(move || drop(again));
        });
        Ok(holds)
    }
}
