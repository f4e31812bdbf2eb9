//! Takes a cluster's lead, and keeps showing that its holder is alive.

use std::time::Duration;

use store::{Db, leases};
use tokio::time::sleep;

use super::RETRY;
use crate::portal::{App, Cluster};

/// Waits until this replica leads. Returns the connection that holds the lock, and its process in Postgres.
pub async fn take(app: &App, cluster: &Cluster) -> anyhow::Result<(Db, i32)> {
    let mut db = app.pool.dedicated().await?;
    loop {
        db.ping().await?;
        if let Some(pid) = leases::try_lead(&mut db, &cluster.name).await? {
            return Ok((db, pid));
        }
        if leases::evict(&mut db, &cluster.name, app.pool.limits.absence(), None).await? {
            tracing::warn!(cluster = %cluster.name, "its leader has gone silent, so its connection was closed");
        }
        sleep(RETRY).await;
    }
}

/// Never returns. It uses the pool, since the leader's own connection rests during long calls to Kafka.
pub async fn keep<T>(app: &App, cluster: &Cluster, pid: i32) -> T {
    let pause = app.pool.limits.absence() / 5;
    loop {
        sleep(pause).await;
        let renew = async { leases::renew(&mut *app.pool.acquire().await?, &cluster.name, pid).await };
        let _ = tokio::time::timeout(2 * pause, renew).await;
    }
}

/// Frees the lock of a leader that has failed, in case Postgres hasn't heard it hang up.
pub async fn give_up(app: &App, cluster: &Cluster, pid: i32) {
    let evict = async {
        leases::evict(&mut *app.pool.acquire().await?, &cluster.name, app.pool.limits.absence(), Some(pid)).await
    };
    let _ = tokio::time::timeout(Duration::from_secs(5), evict).await;
}
