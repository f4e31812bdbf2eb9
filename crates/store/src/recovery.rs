//! Telling that the database was restored from a backup, and making its records safe to act on.

use std::time::Duration;

use model::typed::ClusterName;

use super::{Db, Result};

/// Whether the records may be older than what the portal has since done to the cluster.
///
/// A dump shows in the heartbeat's transaction id. A copy of Postgres's files keeps those, and
/// shows only as a server that started long after the last heartbeat.
pub async fn is_restored(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"WITH seen AS (
            SELECT at, xmin::text <> written_by OR pg_postmaster_start_time() > at + interval '10 minutes' AS restored
            FROM heartbeats WHERE cluster = $1),
        beat AS (
            UPDATE heartbeats SET written_by = DEFAULT, at = DEFAULT FROM seen
            WHERE cluster = $1 AND NOT restored AND seen.at < now() - interval '1 minute')
        SELECT restored AS "restored!" FROM seen"#,
        cluster.as_str()
    );
    Ok(query.fetch_one(db).await?)
}

/// Notes that a restore has been dealt with, and pauses automatic repair. Not for use under a savepoint.
pub async fn acknowledge(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "WITH beat AS (UPDATE heartbeats SET written_by = DEFAULT, at = DEFAULT WHERE cluster = $1),
             stale AS (DELETE FROM echoes WHERE cluster = $1)
         UPDATE clusters SET repair_paused = true WHERE name = $1",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn resume_repair(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!("UPDATE clusters SET repair_paused = false WHERE name = $1", cluster.as_str()).execute(db).await?;
    Ok(())
}

/// Puts back in force the grants that were on their way out.
pub async fn keep_grants(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!("UPDATE grants SET status = 'active' WHERE cluster = $1 AND status = 'revoking'", cluster.as_str())
        .execute(db)
        .await?;
    Ok(())
}

/// Gives more time to the grants whose time has passed, and counts them.
pub async fn defer_expiries(db: &mut Db, cluster: &ClusterName, by: Duration) -> Result<u64> {
    let query = sqlx::query!(
        "UPDATE grants SET expires_at = now() + make_interval(secs => $2) WHERE cluster = $1 AND expires_at <= now()",
        cluster.as_str(),
        by.as_secs_f64()
    );
    Ok(query.execute(db).await?.rows_affected())
}

/// Gives more time to the deprecated topics whose date has passed, and counts them. Each needs its approval again.
pub async fn defer_retirements(db: &mut Db, cluster: &ClusterName, by: Duration) -> Result<u64> {
    let query = sqlx::query!(
"UPDATE topics SET version = version + 1, deprecation = deprecation
            || jsonb_build_object('retire_at', date_trunc('second', now() + make_interval(secs => $2)), 'approved', false)
        WHERE cluster = $1 AND status = 'active' AND (deprecation ->> 'retire_at')::timestamptz <= now()",
cluster.as_str(), by.as_secs_f64());
    Ok(query.execute(db).await?.rows_affected())
}
