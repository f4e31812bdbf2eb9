//! The outside changes that the last scan confirmed.

use std::collections::BTreeSet;

use engine::drift::{Drift, DriftRow};
use model::typed::{ClusterName, TeamName, TopicId, TopicName};
use uuid::Uuid;

use super::{Db, Page, Result};
use crate::column::{Json, Maybe, uuids};

pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<DriftRow>> {
    let query = sqlx::query_as!(
        DriftRow,
        r#"SELECT d.id, coalesce(t.team, d.team) AS "team!: Maybe<TeamName>", since, has_returned,
            topic_id AS "topic_id!: Maybe<TopicId>", t.name AS "topic!: Maybe<TopicName>",
            finding AS "finding: Json<Drift>"
        FROM drift d LEFT JOIN topics t ON t.id = d.topic_id
        WHERE d.cluster = $1 ORDER BY d.id"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn page(
    db: &mut Db,
    cluster: &ClusterName,
    topic: Option<&str>,
    after: i64,
    limit: i64,
) -> Result<Page<DriftRow>> {
    let query = sqlx::query_as!(
        DriftRow,
        r#"SELECT d.id, coalesce(t.team, d.team) AS "team!: Maybe<TeamName>", since, has_returned,
            topic_id AS "topic_id!: Maybe<TopicId>", t.name AS "topic!: Maybe<TopicName>",
            finding AS "finding: Json<Drift>"
        FROM drift d LEFT JOIN topics t ON t.id = d.topic_id
        WHERE d.cluster = $1 AND ($2::text IS NULL OR t.name = $2) AND d.id > $3 ORDER BY d.id LIMIT $4"#,
        cluster.as_str(),
        topic,
        after,
        limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, limit, |row| row.id.to_string()))
}

pub async fn of_topics(db: &mut Db, cluster: &ClusterName, topics: &[TopicId]) -> Result<Vec<DriftRow>> {
    let query = sqlx::query_as!(
        DriftRow,
        r#"SELECT d.id, coalesce(t.team, d.team) AS "team!: Maybe<TeamName>", since, has_returned,
            topic_id AS "topic_id!: Maybe<TopicId>", t.name AS "topic!: Maybe<TopicName>",
            finding AS "finding: Json<Drift>"
        FROM drift d LEFT JOIN topics t ON t.id = d.topic_id
        WHERE d.cluster = $1 AND d.topic_id = ANY($2) ORDER BY d.id"#,
        cluster.as_str(),
        &uuids(topics)
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn by_ids(db: &mut Db, cluster: &ClusterName, ids: &[i64]) -> Result<Vec<DriftRow>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as!(
        DriftRow,
        r#"SELECT d.id, coalesce(t.team, d.team) AS "team!: Maybe<TeamName>", since, has_returned,
            topic_id AS "topic_id!: Maybe<TopicId>", t.name AS "topic!: Maybe<TopicName>",
            finding AS "finding: Json<Drift>"
        FROM drift d LEFT JOIN topics t ON t.id = d.topic_id
        WHERE d.cluster = $1 AND d.id = ANY($2)"#,
        cluster.as_str(),
        ids
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn count(db: &mut Db, cluster: &ClusterName) -> Result<i64> {
    let query = sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM drift WHERE cluster = $1"#, cluster.as_str());
    Ok(query.fetch_one(db).await?)
}

/// The findings that were put right in the last day, as far as the cluster's latest audit rows tell.
pub async fn lately_mended(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<(Option<TopicId>, Drift)>> {
    let query = sqlx::query!(
        r#"SELECT topic_id, before, detail AS "detail!", action AS "action!"
        FROM (SELECT * FROM audit WHERE cluster = $1 ORDER BY id DESC LIMIT 5000) latest
        WHERE action IN ('drift.restore', 'user.reset') AND outcome = 'done' AND at > now() - interval '1 day'"#,
        cluster.as_str()
    );
    let findings = query.fetch_all(db).await?.into_iter().filter_map(|row| match row.action.as_str() {
        "user.reset" => Some((None, Drift::MissingPassword { principal: row.detail })),
        _ => Some((row.topic_id.map(TopicId::from), serde_json::from_value(row.before?).ok()?)),
    });
    Ok(findings.collect())
}

pub async fn insert(
    db: &mut Db,
    cluster: &ClusterName,
    team: Option<&str>,
    topic: Option<TopicId>,
    finding: &Drift,
    has_returned: bool,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO drift (cluster, team, topic_id, finding, has_returned) VALUES ($1, $2, $3, $4, $5)",
        cluster.as_str(),
        team,
        topic.map(Uuid::from),
        Json(finding) as _,
        has_returned
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, ids: &[i64]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    sqlx::query!("DELETE FROM drift WHERE id = ANY($1)", ids).execute(db).await?;
    Ok(())
}

/// Removes the findings that a change has overtaken. The next scan brings back any that still hold.
pub async fn remove_where(db: &mut Db, cluster: &ClusterName, overtaken: impl Fn(&DriftRow) -> bool) -> Result<()> {
    let ids: Vec<i64> = all(db, cluster).await?.iter().filter(|row| overtaken(row)).map(|row| row.id).collect();
    remove(db, &ids).await
}

/// The oldest findings of some teams, or of all.
pub async fn ids_of(db: &mut Db, cluster: &ClusterName, teams: Option<&[TeamName]>, limit: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT d.id FROM drift d LEFT JOIN topics t ON t.id = d.topic_id
         WHERE d.cluster = $1 AND ($2::text[] IS NULL OR coalesce(t.team, d.team) = ANY($2)) ORDER BY d.id LIMIT $3",
        cluster.as_str(),
        teams.map(super::column::texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?)
}
