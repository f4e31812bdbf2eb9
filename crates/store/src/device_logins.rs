//! Command-line logins that wait for their person, under the hashes of their two codes.

use std::time::Duration;

use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};

#[derive(Debug, Clone)]
pub struct DeviceLogin {
    pub name: String,
    pub read_only: bool,
    pub poll_interval: i32,
    pub person_id: Option<Uuid>,
    pub allowed: Option<bool>,
    pub created_at: OffsetDateTime,
}

/// Forgets the expired ones, and counts those that began in the last minute.
pub async fn count_recent(db: &mut Db) -> Result<i64> {
    let query = sqlx::query_scalar!(
        r#"WITH old AS (DELETE FROM device_logins WHERE expires_at < now())
        SELECT count(*) AS "count!" FROM device_logins WHERE created_at > now() - interval '1 minute'"#
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn insert(db: &mut Db, device: &[u8], code: &[u8], login: &DeviceLogin, life: Duration) -> Result<()> {
    sqlx::query!(
        "INSERT INTO device_logins (device_hash, code_hash, name, read_only, poll_interval, expires_at)
        VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))",
        device,
        code,
        login.name,
        login.read_only,
        login.poll_interval,
        life.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Locks it until the transaction ends.
pub async fn undecided(db: &mut Db, code: &[u8]) -> Result<Option<DeviceLogin>> {
    let query = sqlx::query_as!(
        DeviceLogin,
        "SELECT name, read_only, poll_interval, person_id, allowed, created_at FROM device_logins
        WHERE code_hash = $1 AND allowed IS NULL AND expires_at > now() FOR UPDATE",
        code
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn decide(db: &mut Db, code: &[u8], person: Uuid, allowed: bool) -> Result<()> {
    sqlx::query!("UPDATE device_logins SET person_id = $2, allowed = $3 WHERE code_hash = $1", code, person, allowed)
        .execute(db)
        .await?;
    Ok(())
}

/// Deletes it, so that only one caller ever learns the decision.
pub async fn take_decided(db: &mut Db, device: &[u8]) -> Result<Option<DeviceLogin>> {
    let query = sqlx::query_as!(
        DeviceLogin,
        "DELETE FROM device_logins WHERE device_hash = $1 AND allowed IS NOT NULL AND expires_at > now()
        RETURNING name, read_only, poll_interval, person_id, allowed, created_at",
        device
    );
    Ok(query.fetch_optional(db).await?)
}

/// Notes a poll. Returns the interval, which grows by `penalty` if the poll came too soon, and whether it did.
pub async fn poll(db: &mut Db, device: &[u8], penalty: i32) -> Result<Option<(i32, bool)>> {
    let query = sqlx::query!(
        r#"WITH found AS (
            SELECT device_hash, coalesce(polled_at > now() - make_interval(secs => poll_interval), false) AS soon
            FROM device_logins WHERE device_hash = $1 AND expires_at > now())
        UPDATE device_logins d SET polled_at = now(), poll_interval = least(poll_interval + soon::int * $2, 60)
        FROM found WHERE d.device_hash = found.device_hash RETURNING poll_interval, soon AS "soon!""#,
        device,
        penalty
    );
    Ok(query.fetch_optional(db).await?.map(|row| (row.poll_interval, row.soon)))
}

/// Counts a person's wrong codes, which the audit log holds as refusals of `action`. Their next try waits for this one.
pub async fn misses(db: &mut Db, person: Uuid, action: &str, within: Duration) -> Result<i64> {
    sqlx::query!("SELECT FROM people WHERE id = $1 FOR NO KEY UPDATE", person).execute(&mut *db).await?;
    let query = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM audit
        WHERE person_id = $1 AND action = $2 AND outcome = 'refused' AND at > now() - make_interval(secs => $3)"#,
        person,
        action,
        within.as_secs_f64()
    );
    Ok(query.fetch_one(db).await?)
}
