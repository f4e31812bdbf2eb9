//! API tokens, under the hashes of their secrets.

use model::actor::{Actor, Standing};
use model::audit::Author;
use model::typed::TeamName;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};
use crate::column::texts;

#[derive(Debug, Clone)]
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
    sqlx::query!(
        "INSERT INTO tokens
            (id, secret_hash, name, team, read_only, created_by, person_id, expires_at, personal, trust_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        token.id,
        secret_hash,
        token.name,
        token.team,
        token.read_only,
        token.created_by,
        token.person_id,
        token.expires_at,
        token.personal,
        token.trust_id
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Finds a token that is neither expired nor revoked, and notes its use, at most once a minute.
pub async fn present(db: &mut Db, secret_hash: &[u8]) -> Result<Option<Token>> {
    let query = sqlx::query_as!(
        Token,
        "WITH found AS (SELECT * FROM tokens WHERE secret_hash = $1 AND revoked_at IS NULL AND expires_at > now()),
        used AS (UPDATE tokens SET used_at = now()
            WHERE id = (SELECT id FROM found) AND (used_at IS NULL OR used_at < now() - interval '1 minute'))
        SELECT id, name, team, read_only, created_by, person_id, expires_at, used_at, personal, trust_id FROM found",
        secret_hash
    );
    Ok(query.fetch_optional(db).await?)
}

/// A token that is not revoked. It may have expired.
pub async fn get(db: &mut Db, id: Uuid) -> Result<Option<Token>> {
    find(db, id, false).await
}

/// [`get`], or with `or_lapsed` also one that was revoked because its maker left.
pub async fn find(db: &mut Db, id: Uuid, or_lapsed: bool) -> Result<Option<Token>> {
    let query = sqlx::query_as!(
        Token,
        "SELECT id, name, team, read_only, created_by, person_id, expires_at, used_at, personal, trust_id
        FROM tokens WHERE id = $1 AND (revoked_at IS NULL OR lapsed AND $2)",
        id,
        or_lapsed
    );
    Ok(query.fetch_optional(db).await?)
}

/// Newest first: the tokens of `teams`, with those that expired in the last month, and the person's live logins.
/// `None` lists everyone's. CI jobs' tokens are left out.
pub async fn list(db: &mut Db, teams: Option<Vec<TeamName>>, person: Option<Uuid>) -> Result<Vec<Token>> {
    let query = sqlx::query_as!(
        Token,
        "SELECT id, name, team, read_only, created_by, person_id, expires_at, used_at, personal, trust_id
        FROM tokens WHERE (revoked_at IS NULL OR lapsed AND revoked_at > now() - interval '30 days')
             AND expires_at > now() - interval '30 days'
            AND trust_id IS NULL AND (NOT personal OR expires_at > now())
            AND ($1::text[] IS NULL OR team = ANY($1) OR (personal AND person_id = $2))
        ORDER BY id DESC",
        teams.as_deref().map(texts) as Option<Vec<&str>>,
        person
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn revoke(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("UPDATE tokens SET revoked_at = now(), lapsed = false WHERE id = $1", id).execute(db).await?;
    Ok(())
}

/// The working tokens that people have made: those of one team, or else of one person.
pub async fn made(db: &mut Db, team: Option<&str>, person: Option<Uuid>) -> Result<Vec<Token>> {
    let query = sqlx::query_as!(
        Token,
        "SELECT id, name, team, read_only, created_by, person_id, expires_at, used_at, personal, trust_id FROM tokens
         WHERE revoked_at IS NULL AND expires_at > now() AND trust_id IS NULL AND NOT personal AND person_id IS NOT NULL
             AND (team = $1 OR person_id = $2)",
        team,
        person
    );
    Ok(query.fetch_all(db).await?)
}

/// Revokes a token in a way that [`take_over`] undoes.
pub async fn lapse(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("UPDATE tokens SET revoked_at = now(), lapsed = true WHERE id = $1 AND revoked_at IS NULL", id)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn lapsed(db: &mut Db) -> Result<Vec<Uuid>> {
    Ok(sqlx::query_scalar!("SELECT id FROM tokens WHERE lapsed").fetch_all(db).await?)
}

/// False if someone has revoked it meanwhile.
pub async fn take_over(db: &mut Db, id: Uuid, by: &Author) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE tokens SET revoked_at = NULL, lapsed = false, person_id = $2, created_by = $3
         WHERE id = $1 AND (revoked_at IS NULL OR lapsed)",
        id,
        by.person_id,
        by.label
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

/// Returns the login's name, or `None` if the token is no login.
pub async fn expire_login(db: &mut Db, id: Option<Uuid>) -> Result<Option<String>> {
    let query =
        sqlx::query_scalar!("UPDATE tokens SET expires_at = now() WHERE id = $1 AND personal RETURNING name", id);
    Ok(query.fetch_optional(db).await?)
}

/// Ends a person's logins, and those that they have allowed but that are not collected yet.
pub async fn expire_logins(db: &mut Db, person: Uuid) -> Result<()> {
    sqlx::query!(
        "WITH uncollected AS (DELETE FROM device_logins WHERE person_id = $1)
        UPDATE tokens SET expires_at = now() WHERE personal AND person_id = $1 AND expires_at > now()",
        person
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes a trust's long-expired tokens, but for those that an open request will need.
pub async fn forget_spent(db: &mut Db, trust: Uuid) -> Result<()> {
    sqlx::query!(
        "DELETE FROM tokens t WHERE trust_id = $1 AND expires_at < now() - interval '1 day'
            AND NOT EXISTS (SELECT FROM requests WHERE state = 'open' AND token_id = t.id)",
        trust
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The logins of a person and the tokens that they made, as far as those work or could be taken over.
pub async fn of_person(db: &mut Db, person: Uuid) -> Result<Vec<Token>> {
    let query = sqlx::query_as!(
        Token,
        "SELECT id, name, team, read_only, created_by, person_id, expires_at, used_at, personal, trust_id FROM tokens
        WHERE person_id = $1 AND trust_id IS NULL AND expires_at > now() AND (revoked_at IS NULL OR lapsed) ORDER BY id",
        person
    );
    Ok(query.fetch_all(db).await?)
}

impl Token {
    pub fn author(&self) -> Author {
        let label = match self.trust_id {
            _ if self.personal => format!("{} (command line)", self.created_by),
            Some(_) => format!("pipeline {}", self.name),
            None => format!("token {} (made by {})", self.name, self.created_by),
        };
        Author {
            label,
            person_id: self.person_id,
            token_id: Some(self.id),
            is_login: self.personal,
            ..Author::default()
        }
    }

    /// The person whose standing it rests on. A login acts as its person, and a job's token rests on its trust.
    pub fn maker(&self) -> Option<Uuid> {
        self.person_id.filter(|_| !self.personal && self.trust_id.is_none())
    }

    pub fn is_login_of(&self, actor: &Actor) -> bool {
        self.personal && !actor.is_token() && self.person_id == actor.author.person_id
    }

    pub fn may_revoke(&self, actor: &Actor) -> bool {
        self.is_login_of(actor) || actor.may(Standing::Owner, self.team.as_deref())
    }
}
