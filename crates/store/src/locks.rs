//! The lock that orders the changes to one cluster's records, and the revision that counts them.

use model::typed::ClusterName;

use super::{Db, Result};

const WRITE_LOCK: i32 = 1;

/// Orders every change to one cluster's records, until the transaction ends.
pub async fn lock(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock($1, hashtext($2))", WRITE_LOCK, cluster.as_str()).execute(db).await?;
    Ok(())
}

/// [`lock`], unless someone else has it.
pub async fn try_lock(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT pg_try_advisory_xact_lock($1, hashtext($2)) AS "has!""#,
        WRITE_LOCK,
        cluster.as_str()
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn revision(db: &mut Db, cluster: &ClusterName) -> Result<i64> {
    Ok(sqlx::query_scalar!("SELECT revision FROM clusters WHERE name = $1", cluster.as_str()).fetch_one(db).await?)
}

/// Whoever changes a cluster's records does this under its lock, so that plans made meanwhile are made again.
pub async fn raise_revision(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!("UPDATE clusters SET revision = revision + 1 WHERE name = $1", cluster.as_str()).execute(db).await?;
    Ok(())
}
