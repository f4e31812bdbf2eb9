//! Kafka users and their credentials.

use std::collections::{BTreeMap, BTreeSet};

use model::quota::Quota;
use model::record::{KafkaUser, Password};
use sqlx::types::Json;
use uuid::Uuid;

use super::sources::source_sql;
use super::{Db, Page, Result};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT u.*, c.*,", source_sql!("u"), "FROM kafka_users u, LATERAL (
                SELECT jsonb_agg(to_jsonb(c) ORDER BY created_at) AS credentials, (array_agg(principal ORDER BY retiring, created_at DESC))[1] AS principal
                FROM credentials c WHERE user_id = u.id) c ",
            $rest
        )
    };
}

/// By its own name, or by that of one of its credentials.
pub async fn by_name(db: &mut Db, cluster: &str, name: &str) -> Result<Option<KafkaUser>> {
    let sql = select!(
        "WHERE u.id IN (SELECT id FROM kafka_users WHERE cluster = $1 AND name = $2
        UNION SELECT user_id FROM credentials WHERE cluster = $1 AND principal = 'User:' || $2)"
    );
    sqlx::query_as(sql).bind(cluster).bind(name).fetch_optional(db).await
}

pub async fn by_id(db: &mut Db, id: Uuid) -> Result<Option<KafkaUser>> {
    sqlx::query_as(select!("WHERE u.id = $1")).bind(id).fetch_optional(db).await
}

pub async fn all(db: &mut Db, cluster: &str) -> Result<Vec<KafkaUser>> {
    sqlx::query_as(select!("WHERE cluster = $1 ORDER BY name")).bind(cluster).fetch_all(db).await
}

/// Owned users by name, under the same terms as a search for topics.
pub async fn search(db: &mut Db, search: &super::catalog::Search) -> Result<Page<KafkaUser>> {
    let (after_name, after_cluster) = search.cursor.rsplit_once('/').unwrap_or((&search.cursor, ""));
    let sql = select!(
        "WHERE cluster = ANY($1) AND team IS NOT NULL AND ($2::text[] IS NULL OR team = ANY($2))
        AND strpos(lower(name), $3) > 0 AND (name, cluster) > ($4, $5) ORDER BY name, cluster LIMIT $6"
    );
    let query = sqlx::query_as(sql).bind(&search.clusters).bind(&search.teams).bind(search.q.to_ascii_lowercase());
    let users: Vec<KafkaUser> = query.bind(after_name).bind(after_cluster).bind(search.limit + 1).fetch_all(db).await?;
    Ok(Page::cut(users, search.limit, |user| format!("{}/{}", user.name, user.cluster)))
}

/// Makes an unowned user whose sign-in is managed elsewhere, unless the name is known.
pub async fn ensure(db: &mut Db, cluster: &str, name: &str) -> Result<KafkaUser> {
    ensure_all(db, cluster, [name].into()).await?;
    by_name(db, cluster, name).await?.ok_or(sqlx::Error::RowNotFound)
}

/// [`ensure`], for thousands of names at once. Returns each one's user, as its id and its own name.
pub async fn ensure_all(db: &mut Db, cluster: &str, names: BTreeSet<&str>) -> Result<BTreeMap<String, (Uuid, String)>> {
    let sql = "WITH given AS (SELECT * FROM unnest($2::text[], $3::uuid[]) AS given (name, id)),
        known AS (
            SELECT g.name, u.id, u.name AS own FROM given g JOIN kafka_users u ON u.cluster = $1 AND u.name = g.name
            UNION SELECT g.name, u.id, u.name FROM given g
            JOIN credentials c ON c.cluster = $1 AND c.principal = 'User:' || g.name JOIN kafka_users u ON u.id = c.user_id),
        fresh AS (SELECT * FROM given WHERE name NOT IN (SELECT name FROM known)),
        made AS (INSERT INTO kafka_users (id, cluster, name) SELECT id, $1, name FROM fresh),
        signing_in AS (INSERT INTO credentials (cluster, principal, user_id, password) SELECT $1, 'User:' || name, id, $4 FROM fresh)
        SELECT * FROM known UNION ALL SELECT name, id, name FROM fresh";
    let ids: Vec<Uuid> = names.iter().map(|_| Uuid::now_v7()).collect();
    let query = sqlx::query_as(sql).bind(cluster).bind(Vec::from_iter(names)).bind(ids).bind(Password::Elsewhere);
    Ok(query.fetch_all(db).await?.into_iter().map(|(name, id, own)| (name, (id, own))).collect())
}

/// Saves all but the credentials and the quota.
pub async fn save(db: &mut Db, user: &KafkaUser) -> Result<()> {
    let sql = "UPDATE kafka_users SET team = $2, organisation = $3, generation = $4 WHERE id = $1";
    sqlx::query(sql)
        .bind(user.id)
        .bind(&user.team)
        .bind(&user.organisation)
        .bind(user.generation)
        .execute(db)
        .await
        .map(drop)
}

pub async fn set_quota(db: &mut Db, id: Uuid, quota: Quota) -> Result<()> {
    sqlx::query("UPDATE kafka_users SET quota = $2 WHERE id = $1")
        .bind(id)
        .bind(Json(quota))
        .execute(db)
        .await
        .map(drop)
}

pub async fn set_deleting(db: &mut Db, id: Uuid, deleting: bool) -> Result<()> {
    let sql = "WITH marked AS (UPDATE kafka_users SET deleting = $2 WHERE id = $1) UPDATE credentials SET retiring = $2 WHERE user_id = $1";
    sqlx::query(sql).bind(id).bind(deleting).execute(db).await.map(drop)
}

pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM kafka_users WHERE id = $1").bind(id).execute(db).await.map(drop)
}

/// Forgets unowned principals that no grant mentions any more.
pub async fn prune_unowned(db: &mut Db, cluster: &str) -> Result<()> {
    let sql = "DELETE FROM kafka_users u WHERE cluster = $1 AND team IS NULL AND NOT EXISTS (SELECT FROM grants WHERE user_id = u.id)";
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

pub async fn put_credential(db: &mut Db, cluster: &str, user: Uuid, principal: &str, password: Password) -> Result<()> {
    let sql = "INSERT INTO credentials (cluster, principal, user_id, password) VALUES ($1, $2, $3, $4)
        ON CONFLICT (cluster, principal) DO UPDATE SET password = $4 WHERE credentials.user_id = $3";
    sqlx::query(sql).bind(cluster).bind(principal).bind(user).bind(password).execute(db).await.map(drop)
}

/// Keeps a credential from being retired until the transaction ends. False if it already is.
pub async fn hold_credential(db: &mut Db, user: Uuid, principal: &str) -> Result<bool> {
    let sql = "SELECT FROM credentials WHERE user_id = $1 AND principal = $2 AND NOT retiring FOR UPDATE";
    Ok(sqlx::query(sql).bind(user).bind(principal).fetch_optional(db).await?.is_some())
}

pub async fn set_retiring(db: &mut Db, cluster: &str, principal: &str, retiring: bool) -> Result<()> {
    let sql = "UPDATE credentials SET retiring = $3 WHERE cluster = $1 AND principal = $2";
    sqlx::query(sql).bind(cluster).bind(principal).bind(retiring).execute(db).await.map(drop)
}

pub async fn remove_credential(db: &mut Db, cluster: &str, principal: &str) -> Result<()> {
    sqlx::query("DELETE FROM credentials WHERE cluster = $1 AND principal = $2")
        .bind(cluster)
        .bind(principal)
        .execute(db)
        .await
        .map(drop)
}
