//! Where notifications go.

use secrecy::{ExposeSecret, SecretString};
use time::OffsetDateTime;
use uuid::Uuid;

use super::column::Word;
use super::{Db, Result};
use model::word_enum;

word_enum! {
    /// `Teams` is a webhook that takes Microsoft Teams' cards.
    Channel { Webhook, Teams, Email }
}
word_enum! {
    /// Whose events a target receives.
    Audience { Team, Admins, Everything }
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

/// Every target, or just one.
pub async fn list(db: &mut Db, id: Option<Uuid>) -> Result<Vec<Target>> {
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
pub async fn add(db: &mut Db, target: &Target, to: &Destination) -> Result<bool> {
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

pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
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
