//! The notifications that are still to be sent.

use std::time::Duration;

use model::typed::ClusterName;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};

/// Queues each notice for each target that wants it, in the transaction that makes it happen.
pub async fn notify(db: &mut Db, cluster: &ClusterName, notices: &[engine::Notice]) -> Result<()> {
    if notices.is_empty() {
        return Ok(());
    }
    // The lock keeps a target that is deleted just now from failing the caller's change.
    sqlx::query!(
        "WITH targets AS (SELECT id, audience, team FROM notification_targets FOR KEY SHARE)
        INSERT INTO outbox (target_id, kind, cluster, teams, text, path)
        SELECT t.id, kind, $1, teams, left(text, 3000), path
        FROM ROWS FROM (jsonb_to_recordset($2) AS (kind text, teams text[], for_admins boolean, text text, path text))
            WITH ORDINALITY AS n
        JOIN targets t ON audience = 'everything' OR (audience = 'admins' AND for_admins) OR team = ANY(teams)
        ORDER BY n.ordinality",
        cluster.as_str(),
        super::column::Json(notices) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// One event on its way to one target.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub id: Uuid,
    pub target_id: Uuid,
    pub kind: String,
    pub cluster: String,
    pub teams: Vec<String>,
    pub text: String,
    pub path: String,
    /// Including this one.
    pub attempts: i32,
    pub created_at: OffsetDateTime,
}

/// Takes the next due delivery of each target but the busy ones. If the caller dies, it is due again after `lease`.
pub async fn claim(db: &mut Db, busy: &[Uuid], lease: Duration) -> Result<Vec<Delivery>> {
    let query = sqlx::query_as!(
        Delivery,
        "WITH next AS MATERIALIZED (
            SELECT due.id FROM notification_targets t, LATERAL (
                SELECT id FROM outbox WHERE target_id = t.id AND due_at <= now()
                ORDER BY due_at, created_at LIMIT 1 FOR UPDATE SKIP LOCKED) due
            WHERE t.id <> ALL($1))
        UPDATE outbox o SET attempts = attempts + 1, due_at = now() + make_interval(secs => $2)
        FROM next WHERE o.id = next.id
        RETURNING o.id, target_id, kind, cluster, teams, text, path, attempts, created_at",
        busy,
        lease.as_secs_f64()
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn retry(db: &mut Db, id: Uuid, after: Duration) -> Result<()> {
    sqlx::query!("UPDATE outbox SET due_at = now() + make_interval(secs => $2) WHERE id = $1", id, after.as_secs_f64())
        .execute(db)
        .await?;
    Ok(())
}

pub async fn finish(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM outbox WHERE id = $1", id).execute(db).await?;
    Ok(())
}

/// Drops what has waited too long, so that a dead target's backlog is bounded.
pub async fn prune(db: &mut Db, older_than: Duration) -> Result<()> {
    sqlx::query!("DELETE FROM outbox WHERE created_at < now() - make_interval(secs => $1)", older_than.as_secs_f64())
        .execute(db)
        .await?;
    Ok(())
}
