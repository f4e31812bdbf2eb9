//! The people who have signed in, as their provider last described them.

use model::identity::{Groups, Identity};
use sqlx::types::Json;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Person {
    pub id: Uuid,
    pub issuer: String,
    pub subject: String,
    pub name: String,
    /// Only an address that the provider has verified.
    pub email: Option<String>,
    #[sqlx(json)]
    pub groups: Groups,
    pub signed_in_at: OffsetDateTime,
}

pub async fn upsert(db: &mut Db, issuer: &str, identity: &Identity) -> Result<Person> {
    let sql = "INSERT INTO people (id, issuer, subject, name, email, groups) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (issuer, subject) DO UPDATE SET name = $4, email = $5, groups = $6, signed_in_at = now()
        RETURNING *";
    sqlx::query_as(sql)
        .bind(Uuid::now_v7())
        .bind(issuer)
        .bind(&identity.subject)
        .bind(&identity.name)
        .bind(&identity.email)
        .bind(Json(&identity.groups))
        .fetch_one(db)
        .await
}

pub async fn get(db: &mut Db, id: Uuid) -> Result<Option<Person>> {
    sqlx::query_as("SELECT * FROM people WHERE id = $1").bind(id).fetch_optional(db).await
}

/// Everyone known through one provider, by name.
pub async fn all(db: &mut Db, issuer: &str) -> Result<Vec<Person>> {
    sqlx::query_as("SELECT * FROM people WHERE issuer = $1 ORDER BY lower(name), id").bind(issuer).fetch_all(db).await
}
