//! Kafka users and their credentials.

use std::collections::HashMap;

use engine::Login;
use model::quota::Quota;
use model::record::Block;
use model::record::{Credential, KafkaUser, ManagedBy};
use model::service::Membership;
use model::typed::{ClusterName, TeamName, UserId};

use super::{Db, Page, Result};
use crate::column::{Json, Maybe, texts, uuids};

/// By its own name, or by that of one of its credentials.
pub async fn by_name(db: &mut Db, cluster: &ClusterName, name: &str) -> Result<Option<KafkaUser>> {
    Ok(some(db, cluster, &[name.into()], &[]).await?.pop())
}

/// Those with any of these names, as [`by_name`] finds them, or of these ids.
pub async fn some(db: &mut Db, cluster: &ClusterName, names: &[String], ids: &[UserId]) -> Result<Vec<KafkaUser>> {
    if names.is_empty() && ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as!(
        KafkaUser,
        r#"SELECT id AS "id!", cluster AS "cluster!", name AS "name!", principal AS "principal!",
            team AS "team!: Maybe<TeamName>", organisation,
            quota AS "quota!: Json<Quota>", deleting AS "deleting!", source AS "source!: Json<Option<ManagedBy>>",
            generation AS "generation!", credentials AS "credentials!: Json<Vec<Credential>>",
                  service AS "service!: Json<Option<Membership>>",
            blocks AS "blocks!: Json<Vec<Block>>"
        FROM user_records WHERE id IN (
            SELECT id FROM kafka_users WHERE cluster = $1 AND name = ANY($2)
            UNION SELECT user_id FROM credentials WHERE cluster = $1 AND principal = ANY(ARRAY(SELECT 'User:' || unnest($2)))
            UNION SELECT id FROM kafka_users, blocked_acls(blocks) b
                WHERE cluster = $1 AND blocks <> '[]' AND substr(b.principal, 6) = ANY($2)
            UNION SELECT unnest($3::uuid[]))"#,
        cluster.as_str(),
        names,
        &uuids(ids)
    );
    Ok(query.fetch_all(db).await?)
}

/// Whose each principal is.
pub async fn logins(db: &mut Db, cluster: &ClusterName) -> Result<HashMap<String, Login>> {
    let query = sqlx::query!(
        "SELECT principal, name, team FROM credentials c JOIN kafka_users u ON u.id = c.user_id WHERE u.cluster = $1",
        cluster.as_str()
    );
    let rows = query.fetch_all(db).await?.into_iter();
    Ok(rows.map(|row| (row.principal, Login { user: row.name, team: row.team.map(TeamName::from) })).collect())
}

pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<KafkaUser>> {
    let query = sqlx::query_as!(
        KafkaUser,
        r#"SELECT id AS "id!", cluster AS "cluster!", name AS "name!", principal AS "principal!",
            team AS "team!: Maybe<TeamName>", organisation,
            quota AS "quota!: Json<Quota>", deleting AS "deleting!", source AS "source!: Json<Option<ManagedBy>>",
            generation AS "generation!", credentials AS "credentials!: Json<Vec<Credential>>",
                  service AS "service!: Json<Option<Membership>>",
            blocks AS "blocks!: Json<Vec<Block>>"
        FROM user_records WHERE cluster = $1 ORDER BY name"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

/// Owned users by name, under the same terms as a search for topics.
pub async fn search(db: &mut Db, search: &super::catalog::Search) -> Result<Page<KafkaUser>> {
    let (after_name, after_cluster) = search.cursor.rsplit_once('/').unwrap_or((&search.cursor, ""));
    let query = sqlx::query_as!(
        KafkaUser,
        r#"SELECT id AS "id!", cluster AS "cluster!", name AS "name!", principal AS "principal!",
            team AS "team!: Maybe<TeamName>", organisation,
            quota AS "quota!: Json<Quota>", deleting AS "deleting!", source AS "source!: Json<Option<ManagedBy>>",
            generation AS "generation!", credentials AS "credentials!: Json<Vec<Credential>>",
                  service AS "service!: Json<Option<Membership>>",
            blocks AS "blocks!: Json<Vec<Block>>"
        FROM user_records WHERE cluster = ANY($1) AND team IS NOT NULL AND ($2::text[] IS NULL OR team = ANY($2))
            AND strpos(lower(name), $3) > 0 AND (name, cluster) > ($4, $5)
        ORDER BY name, cluster LIMIT $6"#,
        &texts(&search.clusters) as &[&str],
        search.teams.as_deref().map(texts) as Option<Vec<&str>>,
        search.q.to_ascii_lowercase(),
        after_name,
        after_cluster,
        search.limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, search.limit, |user| format!("{}/{}", user.name, user.cluster)))
}

pub async fn set_quota(db: &mut Db, id: UserId, quota: Quota) -> Result<()> {
    sqlx::query!("UPDATE kafka_users SET quota = $2 WHERE id = $1", id.0, Json(quota) as _).execute(db).await?;
    Ok(())
}

pub async fn set_deleting(db: &mut Db, id: UserId, deleting: bool) -> Result<()> {
    sqlx::query!(
        "WITH marked AS (UPDATE kafka_users SET deleting = $2 WHERE id = $1)
        UPDATE credentials SET retiring = $2 WHERE user_id = $1",
        id.0,
        deleting
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, id: UserId) -> Result<()> {
    sqlx::query!("DELETE FROM kafka_users WHERE id = $1", id.0).execute(db).await?;
    Ok(())
}

/// Forgets unowned principals that no grant mentions any more.
pub async fn prune_unowned(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "DELETE FROM kafka_users u
        WHERE cluster = $1 AND team IS NULL AND NOT EXISTS (SELECT FROM grants WHERE user_id = u.id)",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Keeps a credential from being retired until the transaction ends. False if it already is.
/// Returns how often its password has been reset.
pub async fn hold_credential(db: &mut Db, cluster: &ClusterName, principal: &str) -> Result<Option<i32>> {
    let query = sqlx::query_scalar!(
        "SELECT resets FROM credentials WHERE cluster = $1 AND principal = $2 AND NOT retiring FOR UPDATE",
        cluster.as_str(),
        principal
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn set_retiring(db: &mut Db, cluster: &ClusterName, principal: &str, retiring: bool) -> Result<()> {
    sqlx::query!(
        "UPDATE credentials SET retiring = $3 WHERE cluster = $1 AND principal = $2",
        cluster.as_str(),
        principal,
        retiring
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove_credential(db: &mut Db, cluster: &ClusterName, principal: &str) -> Result<()> {
    sqlx::query!("DELETE FROM credentials WHERE cluster = $1 AND principal = $2", cluster.as_str(), principal)
        .execute(db)
        .await?;
    Ok(())
}
