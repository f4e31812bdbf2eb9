//! API tokens, under the hashes of their secrets.

use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    /// `None` for an admin token.
    pub team: Option<String>,
    pub read_only: bool,
    pub created_by: String,
    pub person_id: Option<Uuid>,
    pub expires_at: OffsetDateTime,
    pub used_at: Option<OffsetDateTime>,
}

pub async fn insert(db: &mut Db, token: &Token, secret_hash: &[u8]) -> Result<()> {
    let sql = "INSERT INTO tokens (id, secret_hash, name, team, read_only, created_by, person_id, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    sqlx::query(sql)
        .bind(token.id)
        .bind(secret_hash)
        .bind(&token.name)
        .bind(&token.team)
        .bind(token.read_only)
        .bind(&token.created_by)
        .bind(token.person_id)
        .bind(token.expires_at)
        .execute(db)
        .await
        .map(drop)
}

/// Finds a token that is neither expired nor revoked, and notes its use, at most once a minute.
pub async fn present(db: &mut Db, secret_hash: &[u8]) -> Result<Option<Token>> {
    let sql =
        "WITH found AS (SELECT * FROM tokens WHERE secret_hash = $1 AND revoked_at IS NULL AND expires_at > now()),
        used AS (UPDATE tokens SET used_at = now()
            WHERE id = (SELECT id FROM found) AND (used_at IS NULL OR used_at < now() - interval '1 minute'))
        SELECT * FROM found";
    sqlx::query_as(sql).bind(secret_hash).fetch_optional(db).await
}

/// A token that is not revoked. It may have expired.
pub async fn get(db: &mut Db, id: Uuid) -> Result<Option<Token>> {
    sqlx::query_as("SELECT * FROM tokens WHERE id = $1 AND revoked_at IS NULL").bind(id).fetch_optional(db).await
}

/// Newest first, with those that expired in the last month. `None` lists every team's and the admins'.
pub async fn list(db: &mut Db, teams: Option<Vec<String>>) -> Result<Vec<Token>> {
    let sql = "SELECT * FROM tokens WHERE revoked_at IS NULL AND expires_at > now() - interval '30 days'
        AND ($1::text[] IS NULL OR team = ANY($1)) ORDER BY id DESC";
    sqlx::query_as(sql).bind(teams).fetch_all(db).await
}

pub async fn revoke(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("UPDATE tokens SET revoked_at = now() WHERE id = $1").bind(id).execute(db).await.map(drop)
}
