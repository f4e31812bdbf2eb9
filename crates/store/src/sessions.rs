//! Sign-ins under way and browser sessions, each under the hash of its secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::column::Json;
use super::{Db, Result};

/// How long someone may spend at the provider.
pub const ATTEMPT_LIFE: Duration = Duration::from_secs(30 * 60);

pub struct Attempt {
    pub nonce: String,
    pub verifier: String,
    pub return_to: String,
}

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
    pub id_token: String,
    pub flash: Option<Flash>,
}

pub async fn begin_attempt(db: &mut Db, state: &[u8], browser: &[u8], attempt: &Attempt) -> Result<()> {
    sqlx::query!(
        "WITH old AS (DELETE FROM sign_in_attempts WHERE created_at < now() - make_interval(secs => $6))
        INSERT INTO sign_in_attempts (state_hash, browser_hash, nonce, verifier, return_to)
        VALUES ($1, $2, $3, $4, $5)",
        state,
        browser,
        attempt.nonce,
        attempt.verifier,
        attempt.return_to,
        ATTEMPT_LIFE.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Gives an attempt out once, and only to the browser that began it.
pub async fn take_attempt(db: &mut Db, state: &[u8], browser: &[u8]) -> Result<Option<Attempt>> {
    let query = sqlx::query_as!(
        Attempt,
        "DELETE FROM sign_in_attempts
        WHERE state_hash = $1 AND browser_hash = $2 AND created_at > now() - make_interval(secs => $3)
        RETURNING nonce, verifier, return_to",
        state,
        browser,
        ATTEMPT_LIFE.as_secs_f64()
    );
    Ok(query.fetch_optional(db).await?)
}

/// Starts a session, and clears away those past the absolute limit.
pub async fn create(db: &mut Db, session: &SessionRow, max: Duration) -> Result<()> {
    sqlx::query!(
        "WITH old AS (DELETE FROM sessions WHERE created_at < now() - make_interval(secs => $5))
        INSERT INTO sessions (id_hash, person_id, csrf, id_token) VALUES ($1, $2, $3, $4)",
        session.id_hash,
        session.person_id,
        session.csrf,
        session.id_token,
        max.as_secs_f64()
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
