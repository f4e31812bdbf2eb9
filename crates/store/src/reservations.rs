//! The groups, transactional ids, prefixes and namespaces that teams hold, and teams' limits.

use model::ownership::Name;
use model::quota::Limits;
use model::record::Reservation;
use sqlx::types::Json;

use super::{Db, Result};

pub async fn all(db: &mut Db, cluster: &str) -> Result<Vec<Reservation>> {
    sqlx::query_as("SELECT * FROM reservations WHERE cluster = $1 ORDER BY name").bind(cluster).fetch_all(db).await
}

pub async fn of_topics(db: &mut Db, cluster: &str) -> Result<Vec<Reservation>> {
    let sql = "SELECT * FROM reservations WHERE cluster = $1 AND resource = 'topic' ORDER BY name";
    sqlx::query_as(sql).bind(cluster).fetch_all(db).await
}

pub async fn overlapping(db: &mut Db, cluster: &str, name: &Name) -> Result<Vec<Reservation>> {
    // SQL narrows it down, and the model has the last word.
    let sql = "SELECT * FROM reservations WHERE cluster = $1 AND resource = $2 AND pattern = 'prefixed'
        UNION ALL SELECT * FROM reservations WHERE cluster = $1 AND resource = $2 AND pattern = 'literal'
            AND replace(name, '.', '_') BETWEEN $3 AND $4 ORDER BY name";
    let first = name.name.replace('.', "_");
    let last = if name.is_prefix() { format!("{first}{}", char::MAX) } else { first.clone() };
    let mut found: Vec<Reservation> =
        sqlx::query_as(sql).bind(cluster).bind(name.resource).bind(first).bind(last).fetch_all(db).await?;
    found.retain(|held| held.name.overlaps(name));
    Ok(found)
}

/// The caller has checked, under the cluster's lock, that the name may go to this team.
pub async fn put(db: &mut Db, cluster: &str, name: &Name, team: &str, is_namespace: bool) -> Result<()> {
    let sql = "INSERT INTO reservations VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT ON CONSTRAINT reservations_pkey DO UPDATE SET team = $5, is_namespace = reservations.is_namespace OR $6, released_at = NULL";
    sqlx::query(sql)
        .bind(cluster)
        .bind(name.resource)
        .bind(name.pattern)
        .bind(&name.name)
        .bind(team)
        .bind(is_namespace)
        .execute(db)
        .await
        .map(drop)
}

pub async fn remove(db: &mut Db, cluster: &str, name: &Name) -> Result<()> {
    let sql = "DELETE FROM reservations WHERE (cluster, resource, pattern, name) = ($1, $2, $3, $4)";
    sqlx::query(sql).bind(cluster).bind(name.resource).bind(name.pattern).bind(&name.name).execute(db).await.map(drop)
}

/// Frees what has gone unused for a day: no grant names it, and it is no namespace, no group on the
/// broker and no Kafka user's default group.
pub async fn prune(db: &mut Db, cluster: &str) -> Result<()> {
    let sql =
        "DELETE FROM reservations h WHERE cluster = $1 AND NOT is_namespace AND released_at < now() - interval '1 day'";
    let mark = "UPDATE reservations h SET released_at = CASE WHEN released_at IS NULL THEN now() END
        WHERE cluster = $1 AND NOT is_namespace AND (released_at IS NOT NULL) = (
            EXISTS (SELECT FROM grant_rules r JOIN grants g ON g.id = r.grant_id
                    WHERE g.cluster = $1 AND r.resource = h.resource AND r.name >= h.name AND r.name <= h.name || chr(1114111)
                      AND (r.name = h.name OR h.pattern = 'prefixed'))
            OR h.resource = 'group' AND (h.pattern = 'prefixed'
                OR EXISTS (SELECT FROM observed_names WHERE cluster = $1 AND kind = 'group' AND name = h.name)
                OR EXISTS (SELECT FROM kafka_users WHERE cluster = $1 AND name = h.name)))";
    sqlx::query(mark).bind(cluster).execute(&mut *db).await?;
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

pub async fn limits(db: &mut Db, cluster: &str, team: &str) -> Result<Option<Limits>> {
    let sql = "SELECT limits FROM team_limits WHERE cluster = $1 AND team = $2";
    let row: Option<Json<Limits>> = sqlx::query_scalar(sql).bind(cluster).bind(team).fetch_optional(db).await?;
    Ok(row.map(|limits| limits.0))
}

/// With `None`, the team returns to the cluster's default.
pub async fn set_limits(db: &mut Db, cluster: &str, team: &str, limits: Option<Limits>) -> Result<()> {
    sqlx::query("DELETE FROM team_limits WHERE cluster = $1 AND team = $2")
        .bind(cluster)
        .bind(team)
        .execute(&mut *db)
        .await?;
    let sql = "INSERT INTO team_limits SELECT $1, $2, $3 WHERE $3::jsonb IS NOT NULL";
    sqlx::query(sql).bind(cluster).bind(team).bind(limits.map(Json)).execute(db).await.map(drop)
}
