//! What is known of each cluster as a whole.

use model::cluster::ClusterFacts;
use model::health::{Disks, Health};
use model::typed::ClusterName;
use time::OffsetDateTime;

use super::column::Json;
use super::{Db, Result};
use crate::column::texts;

#[derive(Debug, Clone, Default)]
pub struct ClusterState {
    pub name: ClusterName,
    pub facts: ClusterFacts,
    /// Why the cluster counts as down.
    pub error: Option<String>,
    pub scanned_at: Option<OffsetDateTime>,
    pub activity_at: Option<OffsetDateTime>,
    /// Since a restore, the records may be older than the broker.
    pub repair_paused: bool,
    pub kafka_id: Option<String>,
    /// The id of another cluster, while that one answers at the address.
    pub found_id: Option<String>,
    pub health: Health,
    pub disks: Disks,
}

pub async fn ensure(db: &mut Db, names: &[&str]) -> Result<()> {
    sqlx::query!(
        "WITH known AS (INSERT INTO clusters (name) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING)
        INSERT INTO heartbeats (cluster) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        names as &[&str]
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn state(db: &mut Db, cluster: &ClusterName) -> Result<ClusterState> {
    let query = sqlx::query_as!(
        ClusterState,
        r#"SELECT name, facts AS "facts: Json<ClusterFacts>", error, scanned_at, activity_at, repair_paused, kafka_id, found_id,
                  health AS "health: Json<Health>", disks AS "disks: Json<Disks>"
           FROM clusters WHERE name = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn mark_down(db: &mut Db, cluster: &ClusterName, why: &str) -> Result<()> {
    sqlx::query!("UPDATE clusters SET error = $2 WHERE name = $1", cluster.as_str(), why).execute(db).await?;
    Ok(())
}

pub async fn mark_scanned(db: &mut Db, cluster: &ClusterName, facts: &ClusterFacts, health: &Health) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET error = NULL, found_id = NULL, scanned_at = now(), facts = $2, health = $3 WHERE name = $1", cluster.as_str(), Json(facts) as _, Json(health) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_disks(db: &mut Db, cluster: &ClusterName, disks: &Disks) -> Result<()> {
    sqlx::query!("UPDATE clusters SET disks = $2 WHERE name = $1", cluster.as_str(), Json(disks) as _)
        .execute(db)
        .await?;
    Ok(())
}

/// Keeps the defaults that a new topic has shown, which on an empty cluster are the first known.
pub async fn learn_defaults(db: &mut Db, cluster: &ClusterName, defaults: &model::configs::Configs) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET facts = jsonb_set(facts, '{defaults}', coalesce(facts -> 'defaults', '{}') || $2)
        WHERE name = $1 AND NOT coalesce(facts -> 'defaults', '{}') @> $2",
        cluster.as_str(),
        Json(defaults) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Records for how long a write may still leave for Kafka, or that none may.
pub async fn set_writing(db: &mut Db, cluster: &ClusterName, limit: Option<std::time::Duration>) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET writing_until = now() + make_interval(secs => $2) WHERE name = $1",
        cluster.as_str(),
        limit.map(|limit| limit.as_secs_f64())
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn is_being_written(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM clusters WHERE name = $1 AND writing_until > now()) AS "exists!""#,
        cluster.as_str()
    );
    Ok(query.fetch_one(db).await?)
}

/// Whether the last leader stopped before its last write was answered.
pub async fn was_writing(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let query = sqlx::query!("SELECT FROM clusters WHERE name = $1 AND writing_until IS NOT NULL", cluster.as_str());
    Ok(query.fetch_optional(db).await?.is_some())
}

/// The oldest of some clusters' last reads of their topics' activity.
pub async fn measured_at(db: &mut Db, clusters: &[ClusterName]) -> Result<Option<OffsetDateTime>> {
    let query =
        sqlx::query_scalar!("SELECT min(activity_at) FROM clusters WHERE name = ANY($1)", &texts(clusters) as &[&str]);
    Ok(query.fetch_one(db).await?)
}
