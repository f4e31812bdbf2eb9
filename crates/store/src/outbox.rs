//! Notification targets, and the outbox of what is still to be sent to them.

use std::time::Duration;

use model::word_enum;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Db, Result};

word_enum! {
    Channel { Webhook, Email }
}
word_enum! {
    /// Whose events a target receives.
    Audience { Team, Admins, Everything }
}
model::stored_as_text!(Channel, Audience);

/// Something that people should hear of.
#[derive(Debug, Clone)]
pub struct Event {
    /// `noun.verb`, such as `request.open`.
    pub kind: &'static str,
    pub cluster: String,
    pub teams: Vec<String>,
    pub for_admins: bool,
    pub text: String,
    /// The portal's page that shows it.
    pub path: String,
}

/// Queues an event for each target that wants it, in the transaction that makes it happen.
pub async fn notify(db: &mut Db, event: &Event) -> Result<()> {
    // The lock keeps a target that is deleted just now from failing the caller's change.
    let sql = "INSERT INTO outbox (target_id, kind, cluster, teams, text, path)
        SELECT id, $1, $2, $3, left($4, 3000), $5 FROM notification_targets
        WHERE audience = 'everything' OR (audience = 'admins' AND $6) OR team = ANY($3) FOR KEY SHARE";
    let query = sqlx::query(sql).bind(event.kind).bind(&event.cluster).bind(&event.teams);
    query.bind(&event.text).bind(&event.path).bind(event.for_admins).execute(db).await.map(drop)
}

/// A target without its secrets.
#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct Target {
    pub id: Uuid,
    pub channel: Channel,
    /// The e-mail address, or the webhook's host.
    pub label: String,
    pub audience: Audience,
    pub team: Option<String>,
    #[serde(with = "time::serde::rfc3339::option")]
    pub tried_at: Option<OffsetDateTime>,
    /// Why the last attempt failed.
    pub error: Option<String>,
    /// Notifications that are still to be delivered.
    pub waiting: i64,
}

/// What it takes to reach a target.
#[derive(Debug, Clone)]
pub struct Destination {
    pub channel: Channel,
    pub address: SecretString,
    pub signing_secret: Option<SecretString>,
}

/// One event on its way to one target.
#[derive(Debug, Clone, sqlx::FromRow)]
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

/// Every target, or just one.
pub async fn targets(db: &mut Db, id: Option<Uuid>) -> Result<Vec<Target>> {
    let sql = "SELECT id, channel, label, audience, team, tried_at, error,
            (SELECT count(*) FROM outbox WHERE target_id = t.id) AS waiting
        FROM notification_targets t WHERE $1::uuid IS NULL OR id = $1 ORDER BY audience, team, created_at";
    sqlx::query_as(sql).bind(id).fetch_all(db).await
}

/// Returns false if the target names a team that doesn't exist.
pub async fn add_target(db: &mut Db, target: &Target, to: &Destination) -> Result<bool> {
    let sql = "INSERT INTO notification_targets (id, channel, label, audience, team, address, signing_secret)
        SELECT $1, $2, $3, $4, $5, $6, $7 WHERE $5::text IS NULL OR EXISTS (SELECT FROM teams WHERE name = $5)";
    let query = sqlx::query(sql).bind(target.id).bind(target.channel).bind(&target.label).bind(target.audience);
    let secret = to.signing_secret.as_ref().map(ExposeSecret::expose_secret);
    let done = query.bind(&target.team).bind(to.address.expose_secret()).bind(secret).execute(db).await?;
    Ok(done.rows_affected() == 1)
}

pub async fn remove_target(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM notification_targets WHERE id = $1").bind(id).execute(db).await.map(drop)
}

pub async fn destination(db: &mut Db, target: Uuid) -> Result<Option<Destination>> {
    let sql = "SELECT channel, address, signing_secret FROM notification_targets WHERE id = $1";
    let row: Option<(Channel, String, Option<String>)> = sqlx::query_as(sql).bind(target).fetch_optional(db).await?;
    Ok(row.map(|(channel, address, secret)| Destination {
        channel,
        address: address.into(),
        signing_secret: secret.map(Into::into),
    }))
}

pub async fn note_attempt(db: &mut Db, target: Uuid, error: Option<&str>) -> Result<()> {
    let sql = "UPDATE notification_targets SET tried_at = now(), error = $2 WHERE id = $1";
    sqlx::query(sql).bind(target).bind(error).execute(db).await.map(drop)
}

/// Takes the next due delivery of each target but the busy ones. If the caller dies, it is due again after `lease`.
pub async fn claim(db: &mut Db, busy: &[Uuid], lease: Duration) -> Result<Vec<Delivery>> {
    let sql = "WITH next AS MATERIALIZED (
            SELECT due.id FROM notification_targets t, LATERAL (
                SELECT id FROM outbox WHERE target_id = t.id AND due_at <= now()
                ORDER BY due_at, created_at LIMIT 1 FOR UPDATE SKIP LOCKED) due
            WHERE t.id <> ALL($1))
        UPDATE outbox o SET attempts = attempts + 1, due_at = now() + $2 FROM next WHERE o.id = next.id RETURNING o.*";
    sqlx::query_as(sql).bind(busy).bind(lease).fetch_all(db).await
}

pub async fn retry(db: &mut Db, id: Uuid, after: Duration) -> Result<()> {
    sqlx::query("UPDATE outbox SET due_at = now() + $2 WHERE id = $1").bind(id).bind(after).execute(db).await.map(drop)
}

pub async fn finish(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM outbox WHERE id = $1").bind(id).execute(db).await.map(drop)
}

/// Drops what has waited too long, so that a dead target's backlog is bounded.
pub async fn prune(db: &mut Db, older_than: Duration) -> Result<()> {
    sqlx::query("DELETE FROM outbox WHERE created_at < now() - $1").bind(older_than).execute(db).await.map(drop)
}
