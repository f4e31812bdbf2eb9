//! The people who have signed in, as their provider last described them.

use model::identity::{Groups, Identity};
use time::OffsetDateTime;
use uuid::Uuid;

use super::column::Json;
use super::{Db, Result};

#[derive(Debug, Clone)]
pub struct Person {
    pub id: Uuid,
    pub issuer: String,
    pub subject: String,
    pub name: String,
    /// Only an address that the provider has verified.
    pub email: Option<String>,
    pub groups: Groups,
    pub signed_in_at: OffsetDateTime,
    /// From then on they have no standing, whatever their groups.
    pub offboarded_at: Option<OffsetDateTime>,
}

pub async fn upsert(db: &mut Db, issuer: &str, identity: &Identity) -> Result<Person> {
    let query = sqlx::query_as!(
        Person,
        r#"INSERT INTO people (id, issuer, subject, name, email, groups) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (issuer, subject) DO UPDATE SET name = $4, email = $5, groups = $6, signed_in_at = now()
        RETURNING id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at, offboarded_at"#,
        Uuid::now_v7(),
        issuer,
        identity.subject,
        identity.name,
        identity.email,
        Json(&identity.groups) as _
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn get(db: &mut Db, id: Uuid) -> Result<Option<Person>> {
    let query = sqlx::query_as!(
        Person,
        r#"SELECT id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at, offboarded_at
        FROM people WHERE id = $1"#,
        id
    );
    Ok(query.fetch_optional(db).await?)
}

/// Everyone known through one provider, by name.
pub async fn all(db: &mut Db, issuer: &str) -> Result<Vec<Person>> {
    let query = sqlx::query_as!(
        Person,
        r#"SELECT id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at, offboarded_at
        FROM people WHERE issuer = $1 ORDER BY lower(name), id"#,
        issuer
    );
    Ok(query.fetch_all(db).await?)
}

/// The teams that admins have added a person to.
pub async fn added_to(db: &mut Db, id: Uuid) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!("SELECT team FROM team_members WHERE person_id = $1 ORDER BY team", id)
        .fetch_all(db)
        .await?)
}

/// Ends their memberships, sessions, logins and tokens too. A token can't be taken over, since they know its secret.
pub async fn offboard(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!(
        "WITH seats AS (DELETE FROM team_members WHERE person_id = $1), browsers AS (DELETE FROM sessions WHERE person_id = $1),
        uncollected AS (DELETE FROM device_logins WHERE person_id = $1),
        made AS (UPDATE tokens SET revoked_at = coalesce(revoked_at, now()), lapsed = false WHERE person_id = $1 AND trust_id IS NULL)
        UPDATE people SET offboarded_at = coalesce(offboarded_at, now()) WHERE id = $1",
        id
    ).execute(db).await?;
    Ok(())
}

/// Returns whether they were offboarded.
pub async fn reinstate(db: &mut Db, id: Uuid) -> Result<bool> {
    let query = sqlx::query!("UPDATE people SET offboarded_at = NULL WHERE id = $1 AND offboarded_at IS NOT NULL", id);
    Ok(query.execute(db).await?.rows_affected() > 0)
}
