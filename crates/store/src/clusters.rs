//! Each cluster's health, and the locks that order work on it.

use model::cluster::ClusterFacts;
use sqlx::types::Json;
use time::OffsetDateTime;

use super::{Db, Result};

const WRITE_LOCK: i32 = 1;
const LEADER_LOCK: i32 = 2;

#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct ClusterState {
    pub name: String,
    #[sqlx(json)]
    pub facts: ClusterFacts,
    /// Why the cluster counts as down.
    pub error: Option<String>,
    pub scanned_at: Option<OffsetDateTime>,
    pub activity_at: Option<OffsetDateTime>,
    /// Since a restore, the records may be older than the broker.
    pub repair_paused: bool,
}

pub async fn ensure(db: &mut Db, names: &[&str]) -> Result<()> {
    let sql = "WITH known AS (INSERT INTO clusters (name) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING)
        INSERT INTO heartbeats (cluster) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(names).execute(db).await.map(drop)
}

pub async fn state(db: &mut Db, cluster: &str) -> Result<ClusterState> {
    sqlx::query_as("SELECT * FROM clusters WHERE name = $1").bind(cluster).fetch_one(db).await
}

pub async fn mark_down(db: &mut Db, cluster: &str, why: &str) -> Result<()> {
    sqlx::query("UPDATE clusters SET error = $2 WHERE name = $1").bind(cluster).bind(why).execute(db).await.map(drop)
}

pub async fn mark_scanned(db: &mut Db, cluster: &str, facts: &ClusterFacts) -> Result<()> {
    let sql = "UPDATE clusters SET error = NULL, scanned_at = now(), facts = $2 WHERE name = $1";
    sqlx::query(sql).bind(cluster).bind(Json(facts)).execute(db).await.map(drop)
}

/// Keeps the defaults that a new topic has shown, which on an empty cluster are the first known.
pub async fn learn_defaults(db: &mut Db, cluster: &str, defaults: &model::configs::Configs) -> Result<()> {
    let sql = "UPDATE clusters SET facts = jsonb_set(facts, '{defaults}', coalesce(facts -> 'defaults', '{}') || $2)
        WHERE name = $1 AND NOT coalesce(facts -> 'defaults', '{}') @> $2";
    sqlx::query(sql).bind(cluster).bind(Json(defaults)).execute(db).await.map(drop)
}

/// Orders every change to one cluster's records, until the transaction ends.
pub async fn lock(db: &mut Db, cluster: &str) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1, hashtext($2))")
        .bind(WRITE_LOCK)
        .bind(cluster)
        .execute(db)
        .await
        .map(drop)
}

/// Makes this connection the cluster's leader for as long as it lives, unless another is.
pub async fn try_lead(db: &mut Db, cluster: &str) -> Result<bool> {
    // So that Postgres notices within seconds when the leader's machine has vanished.
    sqlx::raw_sql("SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3")
        .execute(&mut *db)
        .await?;
    sqlx::query_scalar("SELECT pg_try_advisory_lock($1, hashtext($2))")
        .bind(LEADER_LOCK)
        .bind(cluster)
        .fetch_one(db)
        .await
}

/// Records for how long a write may still leave for Kafka, or that none may.
pub async fn set_writing(db: &mut Db, cluster: &str, limit: Option<std::time::Duration>) -> Result<()> {
    let sql = "UPDATE clusters SET writing_until = now() + make_interval(secs => $2) WHERE name = $1";
    sqlx::query(sql).bind(cluster).bind(limit.map(|limit| limit.as_secs_f64())).execute(db).await.map(drop)
}

pub async fn is_being_written(db: &mut Db, cluster: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM clusters WHERE name = $1 AND writing_until > now())";
    sqlx::query_scalar(sql).bind(cluster).fetch_one(db).await
}
