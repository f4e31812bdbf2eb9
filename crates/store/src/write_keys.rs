//! The keys by which a write that is sent twice acts once.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::column::Json;
use super::{Db, Result};

/// What a write answered. It must hold no secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub location: Option<String>,
    /// As text, since JSON in Postgres takes no NUL.
    pub body: String,
    pub error: Option<String>,
}

/// The write that holds a key.
#[derive(Debug)]
pub struct Earlier {
    pub fingerprint: Vec<u8>,
    pub request_id: String,
    pub answer: Option<Answer>,
    /// Its replica has stopped before it answered.
    pub is_abandoned: bool,
}

/// True if the key was free. Keys are forgotten after a day.
pub async fn claim(db: &mut Db, key: &[u8], fingerprint: &[u8], request: &str) -> Result<bool> {
    let query = sqlx::query!(
        "WITH old AS (DELETE FROM write_keys WHERE key_hash IN (
             SELECT key_hash FROM write_keys WHERE seen_at < now() - interval '1 day' LIMIT 100 FOR UPDATE SKIP LOCKED))
         INSERT INTO write_keys (key_hash, fingerprint, request_id, audit_id)
         SELECT $1, $2, $3, coalesce(max(id), 0) FROM audit ON CONFLICT DO NOTHING",
        key,
        fingerprint,
        request
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

pub async fn earlier(db: &mut Db, key: &[u8], silence: std::time::Duration) -> Result<Option<Earlier>> {
    let query = sqlx::query!(
        r#"SELECT fingerprint, request_id, answer, seen_at < now() - make_interval(secs => $2) AS "is_abandoned!"
        FROM write_keys WHERE key_hash = $1"#,
        key,
        silence.as_secs_f64()
    );
    Ok(query.fetch_optional(db).await?.map(|row| Earlier {
        fingerprint: row.fingerprint,
        request_id: row.request_id,
        answer: row.answer.and_then(|answer: Value| serde_json::from_value(answer).ok()),
        is_abandoned: row.is_abandoned,
    }))
}

/// Shows that the write still runs, or with an answer that it has ended.
pub async fn note(db: &mut Db, key: &[u8], request: &str, answer: Option<&Answer>) -> Result<()> {
    sqlx::query!(
        "UPDATE write_keys SET seen_at = now(), answer = $3 WHERE key_hash = $1 AND request_id = $2",
        key,
        request,
        answer.map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Frees a key whose write has changed nothing, which the audit log tells. Returns whether it did.
pub async fn free_if_idle(db: &mut Db, key: &[u8], request: &str) -> Result<bool> {
    let query = sqlx::query!(
        "DELETE FROM write_keys k WHERE key_hash = $1 AND request_id = $2
             AND NOT EXISTS (SELECT FROM audit a WHERE a.id > k.audit_id AND a.request_id = $2 AND a.outcome = 'done' OFFSET 0)",
        key,
        request
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}
