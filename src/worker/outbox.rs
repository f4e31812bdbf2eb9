//! Delivers queued notifications, one at a time for each target, so that a slow target delays no other.

use std::collections::HashMap;
use std::time::Duration;

use store::outbox::{self, Delivery};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::portal::{App, Result};

/// Longer than any attempt takes.
const LEASE: Duration = Duration::from_secs(60);
/// With the waits below, about a day.
const MAX_ATTEMPTS: i32 = 30;
const MAX_AGE: Duration = Duration::from_secs(3 * 86_400);

/// Runs on every replica.
pub async fn run(app: App, stop: CancellationToken) {
    let mut sending = JoinSet::new();
    let mut targets = HashMap::new();
    let (mut poll, mut prune) = (interval(Duration::from_secs(1)), interval(Duration::from_secs(3600)));
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let pruning = tokio::select! {
            () = stop.cancelled() => return,
            Some(done) = sending.join_next_with_id() => {
                targets.remove(&done.map_or_else(|panic| panic.id(), |(task, ())| task));
                false
            }
            _ = poll.tick() => false,
            _ = prune.tick() => true,
        };
        let busy: Vec<Uuid> = targets.values().copied().collect();
        // A database error is logged where it is made, and the next tick tries again.
        let due = stop.run_until_cancelled(claim(&app, &busy, pruning)).await.and_then(Result::ok);
        for delivery in due.unwrap_or_default() {
            let (app, target) = (app.clone(), delivery.target_id);
            targets.insert(sending.spawn(async move { drop(attempt(&app, &delivery).await) }).id(), target);
        }
    }
}

async fn claim(app: &App, busy: &[Uuid], pruning: bool) -> Result<Vec<Delivery>> {
    let mut db = app.db().await?;
    if pruning {
        outbox::prune(&mut db, MAX_AGE).await?;
    }
    Ok(outbox::claim(&mut db, busy, LEASE).await?)
}

async fn attempt(app: &App, delivery: &Delivery) -> Result<()> {
    let delivered = app.deliver(delivery).await?;
    let mut db = app.db().await?;
    if !delivered && delivery.attempts < MAX_ATTEMPTS {
        return Ok(outbox::retry(&mut db, delivery.id, backoff(delivery.attempts)).await?);
    }
    if !delivered {
        tracing::warn!(target_id = %delivery.target_id, kind = delivery.kind, "gave up on a notification");
    }
    Ok(outbox::finish(&mut db, delivery.id).await?)
}

/// 3 seconds, tripling up to an hour.
fn backoff(attempts: i32) -> Duration {
    Duration::from_secs(3_u64.saturating_pow(attempts.unsigned_abs()).min(3600))
}
