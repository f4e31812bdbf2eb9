//! API tokens, under the hashes of their secrets.

use model::actor::{Actor, Standing};
use model::audit::Author;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    /// `None` for an admin token or a personal one.
    pub team: Option<String>,
    pub read_only: bool,
    pub created_by: String,
    pub person_id: Option<Uuid>,
    pub expires_at: OffsetDateTime,
    pub used_at: Option<OffsetDateTime>,
    /// A command-line login, which acts as its person.
    pub personal: bool,
    /// The trust through which a CI job got it.
    pub trust_id: Option<Uuid>,
}

pub async fn insert(db: &mut Db, token: &Token, secret_hash: &[u8]) -> Result<()> {
    let sql = "INSERT INTO tokens (id, secret_hash, name, team, read_only, created_by, person_id, expires_at, personal, trust_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
    sqlx::query(sql)
        .bind(token.id)
        .bind(secret_hash)
        .bind(&token.name)
        .bind(&token.team)
        .bind(token.read_only)
        .bind(&token.created_by)
        .bind(token.person_id)
        .bind(token.expires_at)
        .bind(token.personal)
        .bind(token.trust_id)
        .execute(db)
        .await
        .map(drop)
}

/// Finds a token that is neither expired nor revoked, and notes its use, at most once a minute.
pub async fn present(db: &mut Db, secret_hash: &[u8]) -> Result<Option<Token>> {
    let sql =
        "WITH found AS (SELECT * FROM tokens WHERE secret_hash = $1 AND revoked_at IS NULL AND expires_at > now()),
        used AS (UPDATE tokens SET used_at = now()
            WHERE id = (SELECT id FROM found) AND (used_at IS NULL OR used_at < now() - interval '1 minute'))
        SELECT * FROM found";
    sqlx::query_as(sql).bind(secret_hash).fetch_optional(db).await
}

/// A token that is not revoked. It may have expired.
pub async fn get(db: &mut Db, id: Uuid) -> Result<Option<Token>> {
    sqlx::query_as("SELECT * FROM tokens WHERE id = $1 AND revoked_at IS NULL").bind(id).fetch_optional(db).await
}

/// Newest first: the tokens of `teams`, with those that expired in the last month, and the person's live logins.
/// `None` lists everyone's. CI jobs' tokens are left out.
pub async fn list(db: &mut Db, teams: Option<Vec<String>>, person: Option<Uuid>) -> Result<Vec<Token>> {
    let sql = "SELECT * FROM tokens WHERE revoked_at IS NULL AND expires_at > now() - interval '30 days'
        AND trust_id IS NULL AND (NOT personal OR expires_at > now())
        AND ($1::text[] IS NULL OR team = ANY($1) OR (personal AND person_id = $2)) ORDER BY id DESC";
    sqlx::query_as(sql).bind(teams).bind(person).fetch_all(db).await
}

pub async fn revoke(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("UPDATE tokens SET revoked_at = now() WHERE id = $1").bind(id).execute(db).await.map(drop)
}

/// Returns the login's name, or `None` if the token is no login.
pub async fn expire_login(db: &mut Db, id: Option<Uuid>) -> Result<Option<String>> {
    let sql = "UPDATE tokens SET expires_at = now() WHERE id = $1 AND personal RETURNING name";
    sqlx::query_scalar(sql).bind(id).fetch_optional(db).await
}

/// Ends a person's logins, and those that they have allowed but that are not collected yet.
pub async fn expire_logins(db: &mut Db, person: Uuid) -> Result<()> {
    let sql = "WITH uncollected AS (DELETE FROM device_logins WHERE person_id = $1)
        UPDATE tokens SET expires_at = now() WHERE personal AND person_id = $1 AND expires_at > now()";
    sqlx::query(sql).bind(person).execute(db).await.map(drop)
}

/// Deletes a trust's long-expired tokens, but for those that an open request will need.
pub async fn forget_spent(db: &mut Db, trust: Uuid) -> Result<()> {
    let sql = "DELETE FROM tokens t WHERE trust_id = $1 AND expires_at < now() - interval '1 day'
        AND NOT EXISTS (SELECT FROM requests WHERE state = 'open' AND token_id = t.id)";
    sqlx::query(sql).bind(trust).execute(db).await.map(drop)
}

impl Token {
    pub fn author(&self) -> Author {
        let label = match self.trust_id {
            _ if self.personal => format!("{} (command line)", self.created_by),
            Some(_) => format!("pipeline {}", self.name),
            None => format!("token {} (made by {})", self.name, self.created_by),
        };
        Author { label, person_id: self.person_id, token_id: Some(self.id), request_id: None }
    }

    pub fn is_login_of(&self, actor: &Actor) -> bool {
        self.personal && !actor.is_token() && self.person_id == actor.author.person_id
    }

    pub fn may_revoke(&self, actor: &Actor) -> bool {
        self.is_login_of(actor) || actor.may(Standing::Owner, self.team.as_deref())
    }
}
