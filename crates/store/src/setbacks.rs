//! Changes that failed when nobody was waiting for them any more.

use model::actor::Actor;
use model::typed::{ClusterName, TeamName};
use time::OffsetDateTime;

use super::column::texts;
use super::{Db, Result};

#[derive(Debug, Clone)]
pub struct Setback {
    pub id: i64,
    pub cluster: String,
    pub team: Option<String>,
    /// As the audit log has these two.
    pub action: String,
    pub object: String,
    pub why: String,
    /// It may have gone through.
    pub is_unknown: bool,
    pub at: OffsetDateTime,
}

/// The request that made these changes answers with their failure, so nobody needs telling later.
pub async fn mark_told(db: &mut Db, changes: &[i64]) -> Result<()> {
    sqlx::query!("UPDATE changes SET untold_since = NULL WHERE id = ANY($1) AND untold_since IS NOT NULL", changes)
        .execute(db)
        .await?;
    Ok(())
}

/// Records the failures that no request has answered with, and returns them. What the portal tries by itself over and
/// over is recorded once.
pub async fn collect(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Setback>> {
    let query = sqlx::query_as!(
        Setback,
        "WITH due AS (
             UPDATE changes SET untold_since = NULL WHERE cluster = $1 AND untold_since < now() - interval '3 seconds'
             RETURNING id, left(refusal ->> 'message', 1000) AS why, is_unknown)
         INSERT INTO setbacks (cluster, team, person_id, for_team, action, object, why, is_unknown)
         SELECT DISTINCT $1, a.team, a.person_id, a.person_id IS NULL OR a.token_id IS NOT NULL, a.action, a.object, due.why,
             due.is_unknown
         FROM due JOIN audit a ON a.change_id = due.id
         WHERE a.person_id IS NOT NULL OR a.token_id IS NOT NULL OR NOT EXISTS (
             SELECT FROM setbacks s WHERE (s.cluster, s.object, s.action, s.why) = ($1, a.object, a.action, due.why))
         RETURNING id, cluster, team, action, object, why, is_unknown, at",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

/// The newest that a person has not dismissed: their own, and those of their teams' programs.
pub async fn of(db: &mut Db, actor: &Actor, limit: i64) -> Result<Vec<Setback>> {
    let teams = actor.team_names();
    let query = sqlx::query_as!(
        Setback,
        "SELECT id, cluster, team, action, object, why, is_unknown, at FROM setbacks
         WHERE NOT dismissed AND (person_id = $1 OR for_team AND team = ANY($2)) ORDER BY id DESC LIMIT $3",
        actor.author.person_id,
        &texts(&teams) as &[&str],
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Those up to the newest that the person saw.
pub async fn dismiss(db: &mut Db, actor: &Actor, newest: i64) -> Result<()> {
    let teams = actor.team_names();
    sqlx::query!(
        "UPDATE setbacks SET dismissed = true
         WHERE NOT dismissed AND (person_id = $1 OR for_team AND team = ANY($2)) AND id <= $3",
        actor.author.person_id,
        &texts(&teams) as &[&str],
        newest
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Why a topic was not created after all.
pub async fn of_creation(db: &mut Db, cluster: &ClusterName, topic: &str) -> Result<Option<Setback>> {
    let query = sqlx::query_as!(
        Setback,
        "SELECT id, cluster, team, action, object, why, is_unknown, at FROM setbacks s
         WHERE cluster = $1 AND object = $2 AND action = 'topic.create' AND NOT EXISTS (
             SELECT FROM audit a WHERE a.team = s.team AND a.cluster = $1 AND a.object = $2 AND a.action = 'topic.delete' AND a.at > s.at)
         ORDER BY id DESC LIMIT 1",
        cluster.as_str(),
        topic
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn prune(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!("DELETE FROM setbacks WHERE cluster = $1 AND at < now() - interval '30 days'", cluster.as_str())
        .execute(db)
        .await?;
    Ok(())
}

/// The newest of the last three days that are not dismissed: some teams', or all.
pub async fn recent(db: &mut Db, teams: Option<&[TeamName]>, limit: i64) -> Result<Vec<Setback>> {
    let query = sqlx::query_as!(
        Setback,
        "SELECT id, cluster, team, action, object, why, is_unknown, at FROM setbacks
        WHERE NOT dismissed AND at > now() - interval '3 days' AND ($1::text[] IS NULL OR team = ANY($1))
        ORDER BY id DESC LIMIT $2",
        teams.map(texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
