//! Who leads each cluster: a lock that one connection holds, and a lease that shows its replica to be alive.
//!
//! Postgres frees the lock when the connection closes. One that only goes silent keeps it, so the lease decides then.

use std::time::Duration;

use model::typed::ClusterName;

use super::{Db, Result};

const LEADER_LOCK: i32 = 2;

/// Makes this connection the cluster's leader for as long as it lives, unless another is. Returns its process id.
pub async fn try_lead(db: &mut Db, cluster: &ClusterName) -> Result<Option<i32>> {
    let query = sqlx::query_scalar!(
        "INSERT INTO leases (cluster, pid) SELECT $2, pg_backend_pid() WHERE (SELECT pg_try_advisory_lock($1, hashtext($2)))
         ON CONFLICT (cluster) DO UPDATE SET pid = excluded.pid, renewed_at = now() RETURNING pid",
        LEADER_LOCK,
        cluster.as_str()
    );
    Ok(query.fetch_optional(db).await?)
}

/// Keeps anyone from leading a cluster until the transaction ends. False if someone does.
pub async fn try_exclude(db: &mut Db, cluster: &str) -> Result<bool> {
    let query =
        sqlx::query_scalar!(r#"SELECT pg_try_advisory_xact_lock($1, hashtext($2)) AS "has!""#, LEADER_LOCK, cluster);
    Ok(query.fetch_one(db).await?)
}

pub async fn renew(db: &mut Db, cluster: &ClusterName, pid: i32) -> Result<()> {
    sqlx::query!("UPDATE leases SET renewed_at = now() WHERE cluster = $1 AND pid = $2", cluster.as_str(), pid)
        .execute(db)
        .await?;
    Ok(())
}

/// Closes the leader's connection if its lease is older than `age`, or if it is the process `failed`.
pub async fn evict(db: &mut Db, cluster: &ClusterName, age: Duration, failed: Option<i32>) -> Result<bool> {
    let query = sqlx::query!(
        "SELECT pg_terminate_backend(s.pid) FROM leases s
         WHERE s.cluster = $2 AND (s.renewed_at < now() - make_interval(secs => $3) OR s.pid = $4)
             AND EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                 WHERE d.datname = current_database() AND l.pid = s.pid AND l.locktype = 'advisory'
                     AND (l.classid, l.objid) = ($1::int::oid, hashtext($2)::oid))",
        LEADER_LOCK,
        cluster.as_str(),
        age.as_secs_f64(),
        failed
    );
    Ok(query.fetch_optional(db).await?.is_some())
}
