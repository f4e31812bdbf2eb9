//! Notification targets, and the outbox of what is still to be sent to them.

use std::time::Duration;

use model::typed::ClusterName;
use model::word_enum;
use secrecy::{ExposeSecret, SecretString};
use time::OffsetDateTime;
use uuid::Uuid;

use super::column::Word;
use super::{Db, Result};

word_enum! {
    /// `Teams` is a webhook that takes Microsoft Teams' cards.
    Channel { Webhook, Teams, Email }
}
word_enum! {
    /// Whose events a target receives.
    Audience { Team, Admins, Everything }
}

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

/// A target without its secrets.
#[derive(Debug, Clone)]
pub struct Target {
    pub id: Uuid,
    pub channel: Channel,
    /// The e-mail address, or the webhook's host.
    pub label: String,
    pub audience: Audience,
    pub team: Option<String>,
    /// An owner of the team has added it, and not an admin.
    pub by_team: bool,
    pub tried_at: Option<OffsetDateTime>,
    /// Why the last attempt failed.
    pub error: Option<String>,
    /// Notifications that are still to be delivered.
    pub waiting: i64,
}

/// What it takes to reach a target. A webhook's URL and signing secret are sealed.
#[derive(Debug, Clone)]
pub struct Destination {
    pub channel: Channel,
    pub address: SecretString,
    pub signing_secret: Option<SecretString>,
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

/// Every target, or just one.
pub async fn targets(db: &mut Db, id: Option<Uuid>) -> Result<Vec<Target>> {
    let query = sqlx::query_as!(
        Target,
        r#"SELECT id, channel AS "channel: Word<Channel>", label, audience AS "audience: Word<Audience>", team,
            by_team, tried_at, error, (SELECT count(*) FROM outbox WHERE target_id = t.id) AS "waiting!"
        FROM notification_targets t WHERE $1::uuid IS NULL OR id = $1 ORDER BY audience, team, created_at"#,
        id
    );
    Ok(query.fetch_all(db).await?)
}

/// Returns false if the target names a team that doesn't exist.
pub async fn add_target(db: &mut Db, target: &Target, to: &Destination) -> Result<bool> {
    let query = sqlx::query!(
        "INSERT INTO notification_targets (id, channel, label, audience, team, address, signing_secret, by_team)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE $5::text IS NULL OR EXISTS (SELECT FROM teams WHERE name = $5)",
        target.id,
        target.channel.to_string(),
        target.label,
        target.audience.to_string(),
        target.team,
        to.address.expose_secret(),
        to.signing_secret.as_ref().map(ExposeSecret::expose_secret),
        target.by_team
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

pub async fn remove_target(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM notification_targets WHERE id = $1", id).execute(db).await?;
    Ok(())
}

pub async fn destination(db: &mut Db, target: Uuid) -> Result<Option<Destination>> {
    let query = sqlx::query!(
        r#"SELECT channel AS "channel: Word<Channel>", address, signing_secret
        FROM notification_targets WHERE id = $1"#,
        target
    );
    Ok(query.fetch_optional(db).await?.map(|row| Destination {
        channel: row.channel.0,
        address: row.address.into(),
        signing_secret: row.signing_secret.map(Into::into),
    }))
}

pub async fn set_destination(db: &mut Db, target: Uuid, to: &Destination) -> Result<()> {
    sqlx::query!(
        "UPDATE notification_targets SET address = $2, signing_secret = $3 WHERE id = $1",
        target,
        to.address.expose_secret(),
        to.signing_secret.as_ref().map(ExposeSecret::expose_secret)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn note_attempt(db: &mut Db, target: Uuid, error: Option<&str>) -> Result<()> {
    sqlx::query!("UPDATE notification_targets SET tried_at = now(), error = $2 WHERE id = $1", target, error)
        .execute(db)
        .await?;
    Ok(())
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
