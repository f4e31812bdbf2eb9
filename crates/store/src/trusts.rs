//! The CI projects that admins have trusted for teams.

use model::audit::Entry;
use model::pipeline::{Job, Platform};
use model::typed::TeamName;
use serde_json::json;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};
use crate::column::{Word, texts};

#[derive(Debug, Clone)]
pub struct Trust {
    pub id: Uuid,
    pub team: String,
    pub platform: Platform,
    pub issuer: String,
    pub project_id: String,
    pub project: String,
    /// `None` until an admin or the project's first job names it.
    pub owner_id: Option<String>,
    pub git_ref: Option<String>,
    pub environment: Option<String>,
    pub created_by: String,
    pub used_at: Option<OffsetDateTime>,
}

/// Says whether it is new.
pub async fn insert(db: &mut Db, trust: &Trust) -> Result<bool> {
    let platform = match trust.platform {
        Platform::GitHub => "github",
        Platform::GitLab => "gitlab",
    };
    let query = sqlx::query!(
        "INSERT INTO trusts (id, team, platform, issuer, project_id, project, git_ref, environment, created_by,
            owner_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
        trust.id,
        trust.team,
        platform,
        trust.issuer,
        trust.project_id,
        trust.project,
        trust.git_ref,
        trust.environment,
        trust.created_by,
        trust.owner_id
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// `None` lists every team's.
pub async fn list(db: &mut Db, teams: Option<Vec<TeamName>>) -> Result<Vec<Trust>> {
    let query = sqlx::query_as!(
        Trust,
        r#"SELECT id, team, platform AS "platform: Word<Platform>", issuer, project_id, project, git_ref, environment,
            created_by, used_at, owner_id
        FROM trusts WHERE $1::text[] IS NULL OR team = ANY($1) ORDER BY team, project, id"#,
        teams.as_deref().map(texts) as Option<Vec<&str>>
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn of_issuer(db: &mut Db, issuer: &str) -> Result<Vec<Trust>> {
    let query = sqlx::query_as!(
        Trust,
        r#"SELECT id, team, platform AS "platform: Word<Platform>", issuer, project_id, project, git_ref, environment,
            created_by, used_at, owner_id
        FROM trusts WHERE issuer = $1 ORDER BY team, id"#,
        issuer
    );
    Ok(query.fetch_all(db).await?)
}

/// Binds the project's trusts that have no owner yet to this one.
pub async fn bind_owner(db: &mut Db, trust: &Trust, owner_id: &str) -> Result<()> {
    let query = sqlx::query!(
        "UPDATE trusts SET owner_id = $3 WHERE issuer = $1 AND project_id = $2 AND owner_id IS NULL",
        trust.issuer,
        trust.project_id,
        owner_id
    );
    query.execute(db).await?;
    Ok(())
}

/// Says whether the trust still exists for this owner, and keeps it so until the transaction ends.
pub async fn note_use(db: &mut Db, id: Uuid, owner_id: Option<&str>) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE trusts SET used_at = now() WHERE id = $1 AND owner_id IS NOT DISTINCT FROM $2",
        id,
        owner_id
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// Its tokens go with it.
pub async fn remove(db: &mut Db, id: Uuid) -> Result<Option<Trust>> {
    let query = sqlx::query_as!(
        Trust,
        r#"DELETE FROM trusts WHERE id = $1
        RETURNING id, team, platform AS "platform: Word<Platform>", issuer, project_id, project, git_ref, environment,
            created_by, used_at, owner_id"#,
        id
    );
    Ok(query.fetch_optional(db).await?)
}

impl Trust {
    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.project).team(self.team.as_str())
    }

    pub fn terms(&self) -> serde_json::Value {
        json!({
            "issuer": self.issuer, "project_id": self.project_id, "owner_id": self.owner_id,
            "ref": self.git_ref, "environment": self.environment,
        })
    }

    /// False once the project has moved to another account or group.
    pub fn knows_owner_of(&self, job: &Job) -> bool {
        self.owner_id.is_none() || self.owner_id == job.owner_id
    }

    pub fn read_only_because(&self, job: &Job) -> Option<String> {
        job.read_only_because(self.git_ref.as_deref(), self.environment.as_deref())
    }
}
