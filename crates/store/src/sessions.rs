//! Sign-ins under way and browser sessions, each under the hash of its secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use uuid::Uuid;

use super::{Db, Result};

/// How long someone may spend at the provider.
pub const ATTEMPT_LIFE: Duration = Duration::from_secs(30 * 60);

#[derive(sqlx::FromRow)]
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

#[derive(Clone, sqlx::FromRow)]
pub struct SessionRow {
    pub id_hash: Vec<u8>,
    pub person_id: Uuid,
    pub csrf: String,
    pub id_token: String,
    #[sqlx(json(nullable))]
    pub flash: Option<Flash>,
}

pub async fn begin_attempt(db: &mut Db, state: &[u8], browser: &[u8], attempt: &Attempt) -> Result<()> {
    let sql = "WITH old AS (DELETE FROM sign_in_attempts WHERE created_at < now() - make_interval(secs => $6))
        INSERT INTO sign_in_attempts (state_hash, browser_hash, nonce, verifier, return_to) VALUES ($1, $2, $3, $4, $5)";
    sqlx::query(sql)
        .bind(state)
        .bind(browser)
        .bind(&attempt.nonce)
        .bind(&attempt.verifier)
        .bind(&attempt.return_to)
        .bind(ATTEMPT_LIFE.as_secs_f64())
        .execute(db)
        .await
        .map(drop)
}

/// Gives an attempt out once, and only to the browser that began it.
pub async fn take_attempt(db: &mut Db, state: &[u8], browser: &[u8]) -> Result<Option<Attempt>> {
    let sql = "DELETE FROM sign_in_attempts
        WHERE state_hash = $1 AND browser_hash = $2 AND created_at > now() - make_interval(secs => $3) RETURNING *";
    sqlx::query_as(sql).bind(state).bind(browser).bind(ATTEMPT_LIFE.as_secs_f64()).fetch_optional(db).await
}

/// Starts a session, and clears away those past the absolute limit.
pub async fn create(db: &mut Db, session: &SessionRow, max: Duration) -> Result<()> {
    let sql = "WITH old AS (DELETE FROM sessions WHERE created_at < now() - make_interval(secs => $5))
        INSERT INTO sessions (id_hash, person_id, csrf, id_token) VALUES ($1, $2, $3, $4)";
    sqlx::query(sql)
        .bind(&session.id_hash)
        .bind(session.person_id)
        .bind(&session.csrf)
        .bind(&session.id_token)
        .bind(max.as_secs_f64())
        .execute(db)
        .await
        .map(drop)
}

/// Finds a session that is within both limits, and restarts its idle time once a hundredth of that is used.
/// So most pages write nothing.
pub async fn touch(db: &mut Db, id: &[u8], idle: Duration, max: Duration) -> Result<Option<SessionRow>> {
    let sql = "WITH live AS (SELECT * FROM sessions WHERE id_hash = $1
            AND seen_at > now() - make_interval(secs => $2) AND created_at > now() - make_interval(secs => $3)),
        touched AS (UPDATE sessions SET seen_at = now()
            WHERE id_hash = (SELECT id_hash FROM live) AND seen_at < now() - make_interval(secs => $2 / 100))
        SELECT * FROM live";
    sqlx::query_as(sql).bind(id).bind(idle.as_secs_f64()).bind(max.as_secs_f64()).fetch_optional(db).await
}

pub async fn set_flash(db: &mut Db, id: &[u8], flash: Option<&Flash>) -> Result<()> {
    let sql = "UPDATE sessions SET flash = $2 WHERE id_hash = $1";
    sqlx::query(sql).bind(id).bind(flash.map(Json)).execute(db).await.map(drop)
}

pub async fn end(db: &mut Db, id: &[u8]) -> Result<()> {
    sqlx::query("DELETE FROM sessions WHERE id_hash = $1").bind(id).execute(db).await.map(drop)
}

pub async fn end_all(db: &mut Db, person: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM sessions WHERE person_id = $1").bind(person).execute(db).await.map(drop)
}
