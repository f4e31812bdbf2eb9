//! Browser sessions, each under the hash of its secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::column::Json;
use super::{Db, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Good,
    Info,
    Warn,
    Bad,
}

/// A message for the next page. It is stored, so it must hold no secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Flash {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone)]
pub struct SessionRow {
    pub id_hash: Vec<u8>,
    pub person_id: Uuid,
    pub csrf: String,
    /// Sealed, or empty where there is no key.
    pub id_token: String,
    pub flash: Option<Flash>,
}

/// Whether a sign-in has led to a session already.
pub async fn has_begun(db: &mut Db, sign_in: &[u8]) -> Result<bool> {
    Ok(sqlx::query!("SELECT FROM sessions WHERE sign_in_hash = $1", sign_in).fetch_optional(db).await?.is_some())
}

/// Each session's id, with its ID token as it is stored.
pub async fn id_tokens(db: &mut Db) -> Result<Vec<(Vec<u8>, String)>> {
    let query = sqlx::query!("SELECT id_hash, id_token FROM sessions WHERE id_token <> ''");
    Ok(query.map(|row| (row.id_hash, row.id_token)).fetch_all(db).await?)
}

pub async fn set_id_token(db: &mut Db, id: &[u8], sealed: &str) -> Result<()> {
    sqlx::query!("UPDATE sessions SET id_token = $2 WHERE id_hash = $1", id, sealed).execute(db).await?;
    Ok(())
}

/// Starts a session, and clears away those past the absolute limit.
pub async fn create(db: &mut Db, session: &SessionRow, sign_in: &[u8], max: Duration) -> Result<()> {
    sqlx::query!(
        "WITH old AS (DELETE FROM sessions WHERE created_at < now() - make_interval(secs => $5))
        INSERT INTO sessions (id_hash, person_id, csrf, id_token, sign_in_hash) VALUES ($1, $2, $3, $4, $6)",
        session.id_hash,
        session.person_id,
        session.csrf,
        session.id_token,
        max.as_secs_f64(),
        sign_in
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Finds a session that is within both limits, and restarts its idle time once a hundredth of that is used.
/// So most pages write nothing.
pub async fn touch(db: &mut Db, id: &[u8], idle: Duration, max: Duration) -> Result<Option<SessionRow>> {
    let query = sqlx::query_as!(
        SessionRow,
        r#"WITH live AS (SELECT * FROM sessions WHERE id_hash = $1
            AND seen_at > now() - make_interval(secs => $2) AND created_at > now() - make_interval(secs => $3)),
        touched AS (UPDATE sessions SET seen_at = now()
            WHERE id_hash = (SELECT id_hash FROM live) AND seen_at < now() - make_interval(secs => $2 / 100))
        SELECT id_hash, person_id, csrf, id_token, flash AS "flash!: Json<Option<Flash>>" FROM live"#,
        id,
        idle.as_secs_f64(),
        max.as_secs_f64()
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn set_flash(db: &mut Db, id: &[u8], flash: Option<&Flash>) -> Result<()> {
    sqlx::query!("UPDATE sessions SET flash = $2 WHERE id_hash = $1", id, flash.map(Json) as _).execute(db).await?;
    Ok(())
}

pub async fn end(db: &mut Db, id: &[u8]) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE id_hash = $1", id).execute(db).await?;
    Ok(())
}

pub async fn end_all(db: &mut Db, person: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM sessions WHERE person_id = $1", person).execute(db).await?;
    Ok(())
}

/// When each of a person's sessions that are within both limits was last used, the latest first.
pub async fn of_person(db: &mut Db, person: Uuid, idle: Duration, max: Duration) -> Result<Vec<time::OffsetDateTime>> {
    let query = sqlx::query_scalar!(
        "SELECT seen_at FROM sessions WHERE person_id = $1 AND seen_at > now() - make_interval(secs => $2)
            AND created_at > now() - make_interval(secs => $3) ORDER BY seen_at DESC",
        person,
        idle.as_secs_f64(),
        max.as_secs_f64()
    );
    Ok(query.fetch_all(db).await?)
}
