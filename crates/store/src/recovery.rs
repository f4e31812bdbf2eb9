//! Telling that the database was restored from a backup, and making its records safe to act on.

use std::time::Duration;

use super::{Db, Result};

/// Whether the records may be older than what the portal has since done to the cluster.
///
/// A dump shows in the heartbeat's transaction id. A copy of Postgres's files keeps those, and
/// shows only as a server that started long after the last heartbeat.
pub async fn is_restored(db: &mut Db, cluster: &str) -> Result<bool> {
    let sql = "WITH seen AS (
            SELECT at, xmin::text <> written_by OR pg_postmaster_start_time() > at + interval '10 minutes' AS restored
            FROM heartbeats WHERE cluster = $1),
        beat AS (
            UPDATE heartbeats SET written_by = DEFAULT, at = DEFAULT FROM seen
            WHERE cluster = $1 AND NOT restored AND seen.at < now() - interval '1 minute')
        SELECT restored FROM seen";
    sqlx::query_scalar(sql).bind(cluster).fetch_one(db).await
}

/// Notes that a restore has been dealt with, and pauses automatic repair. Not for use under a savepoint.
pub async fn acknowledge(db: &mut Db, cluster: &str) -> Result<()> {
    let sql = "WITH beat AS (UPDATE heartbeats SET written_by = DEFAULT, at = DEFAULT WHERE cluster = $1)
        UPDATE clusters SET repair_paused = true WHERE name = $1";
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

pub async fn resume_repair(db: &mut Db, cluster: &str) -> Result<()> {
    sqlx::query("UPDATE clusters SET repair_paused = false WHERE name = $1").bind(cluster).execute(db).await.map(drop)
}

/// Puts back in force the grants that were on their way out.
pub async fn keep_grants(db: &mut Db, cluster: &str) -> Result<()> {
    let sql = "UPDATE grants SET status = 'active' WHERE cluster = $1 AND status = 'revoking'";
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

/// Gives more time to the grants whose time has passed, and counts them.
pub async fn defer_expiries(db: &mut Db, cluster: &str, by: Duration) -> Result<u64> {
    let sql =
        "UPDATE grants SET expires_at = now() + make_interval(secs => $2) WHERE cluster = $1 AND expires_at <= now()";
    Ok(sqlx::query(sql).bind(cluster).bind(by.as_secs_f64()).execute(db).await?.rows_affected())
}
