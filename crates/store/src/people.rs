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
}

pub async fn upsert(db: &mut Db, issuer: &str, identity: &Identity) -> Result<Person> {
    let query = sqlx::query_as!(
        Person,
        r#"INSERT INTO people (id, issuer, subject, name, email, groups) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (issuer, subject) DO UPDATE SET name = $4, email = $5, groups = $6, signed_in_at = now()
        RETURNING id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at"#,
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
        r#"SELECT id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at
        FROM people WHERE id = $1"#,
        id
    );
    Ok(query.fetch_optional(db).await?)
}

/// Everyone known through one provider, by name.
pub async fn all(db: &mut Db, issuer: &str) -> Result<Vec<Person>> {
    let query = sqlx::query_as!(
        Person,
        r#"SELECT id, issuer, subject, name, email, groups AS "groups: Json<Groups>", signed_in_at
        FROM people WHERE issuer = $1 ORDER BY lower(name), id"#,
        issuer
    );
    Ok(query.fetch_all(db).await?)
}
