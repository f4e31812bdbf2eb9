//! When each credential's password was set, and who was shown it. No password is stored.

use model::typed::{ClusterName, TeamName};
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::column::texts;
use crate::{Db, Result};

/// A password that still works.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct LivePassword {
    pub cluster: String,
    /// The Kafka user.
    pub user: String,
    pub principal: String,
    pub team: Option<String>,
    #[serde(with = "time::serde::rfc3339::option")]
    pub set_at: Option<OffsetDateTime>,
}

/// Before a change sends a password, since one that goes unanswered is shown too.
pub async fn note_shown(db: &mut Db, cluster: &ClusterName, principal: &str, change: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE credentials c SET shown_to = shown_to || person_id FROM audit a
        WHERE (c.cluster, principal, change_id) = ($1, $2, $3) AND person_id <> ALL(shown_to) AND person_id IS NOT NULL",
        cluster.as_str(), principal, change
    ).execute(db).await?;
    Ok(())
}

/// Records that Kafka has a password of the portal's for a credential. Only whoever asked for `change` knows it.
pub async fn note_set(db: &mut Db, cluster: &ClusterName, principal: &str, change: Option<i64>) -> Result<()> {
    sqlx::query!(
        "WITH mended AS (
            DELETE FROM drift WHERE cluster = $1 AND finding ->> 'kind' = 'missing_password' AND finding ->> 'principal' = $2)
        UPDATE credentials SET password = 'set', password_at = now(), reminded = false,
            shown_to = ARRAY(SELECT person_id FROM audit WHERE change_id = $3 AND person_id IS NOT NULL)
        WHERE cluster = $1 AND principal = $2",
        cluster.as_str(), principal, change
    ).execute(db).await?;
    Ok(())
}

/// The principals whose password a request is sending to Kafka.
pub async fn on_their_way(db: &mut Db, cluster: &ClusterName) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "SELECT detail FROM changes c JOIN audit a ON a.change_id = c.id
        WHERE c.cluster = $1 AND state = 'pending' AND action IN ('user.password', 'user.reset')",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

/// Those that one person was shown, or with `None` anyone who has been offboarded.
pub async fn shown_to(db: &mut Db, person: Option<Uuid>) -> Result<Vec<LivePassword>> {
    let query = sqlx::query_as!(
        LivePassword,
        r#"WITH chosen AS (SELECT id FROM people WHERE id = $1 OR $1 IS NULL AND offboarded_at IS NOT NULL)
        SELECT c.cluster, name AS "user", principal, team, password_at AS set_at
        FROM credentials c JOIN kafka_users u ON u.id = c.user_id
        WHERE EXISTS (SELECT FROM chosen) AND shown_to && ARRAY(SELECT id FROM chosen) AND NOT retiring ORDER BY 1, 3"#,
        person
    );
    Ok(query.fetch_all(db).await?)
}

/// Those older than `life` milliseconds, the oldest first.
pub async fn aged(
    db: &mut Db,
    cluster: &ClusterName,
    life: i64,
    teams: Option<&[TeamName]>,
    limit: i64,
) -> Result<Vec<LivePassword>> {
    let query = sqlx::query_as!(
        LivePassword,
        r#"SELECT c.cluster AS "cluster!", name AS "user", principal AS "principal!", team, password_at AS set_at
        FROM rotatable_passwords c JOIN kafka_users u ON u.id = c.user_id
        WHERE c.cluster = $1 AND password_at < now() - $2::bigint * interval '1 ms' AND ($3::text[] IS NULL OR team = ANY($3))
        ORDER BY password_at LIMIT $4"#,
        cluster.as_str(),
        life,
        teams.map(texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Marks those of [`aged`] whose teams have not been told yet, and returns them.
pub async fn mark_reminded(db: &mut Db, cluster: &ClusterName, life: i64) -> Result<Vec<LivePassword>> {
    let query = sqlx::query_as!(
        LivePassword,
        r#"UPDATE credentials c SET reminded = true FROM kafka_users u
        WHERE u.id = c.user_id AND c.cluster = $1 AND principal IN (
            SELECT principal FROM rotatable_passwords
            WHERE cluster = $1 AND password_at < now() - $2::bigint * interval '1 ms' AND NOT reminded FOR UPDATE SKIP LOCKED)
        RETURNING c.cluster, name AS "user", principal, team, password_at AS set_at"#,
        cluster.as_str(),
        life
    );
    Ok(query.fetch_all(db).await?)
}
