//! The outside changes that the last scan confirmed.

use engine::drift::{Drift, DriftRow};
use sqlx::types::Json;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Page, Result};

type Row = (i64, Option<String>, Option<Uuid>, Option<String>, Json<Drift>, OffsetDateTime);

fn read((id, team, topic_id, topic, Json(finding), since): Row) -> DriftRow {
    DriftRow { id, team, topic_id, topic, finding, since }
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT d.id, coalesce(t.team, d.team) AS team, d.topic_id, t.name AS topic, d.finding, d.since
            FROM drift d LEFT JOIN topics t ON t.id = d.topic_id WHERE d.cluster = $1 ",
            $rest
        )
    };
}

pub async fn all(db: &mut Db, cluster: &str) -> Result<Vec<DriftRow>> {
    Ok(sqlx::query_as(select!("ORDER BY d.id")).bind(cluster).fetch_all(db).await?.into_iter().map(read).collect())
}

pub async fn page(db: &mut Db, cluster: &str, topic: Option<&str>, after: i64, limit: i64) -> Result<Page<DriftRow>> {
    let sql = select!("AND ($2::text IS NULL OR t.name = $2) AND d.id > $3 ORDER BY d.id LIMIT $4");
    let rows: Vec<DriftRow> = sqlx::query_as(sql)
        .bind(cluster)
        .bind(topic)
        .bind(after)
        .bind(limit + 1)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(read)
        .collect();
    Ok(Page::cut(rows, limit, |row| row.id.to_string()))
}

pub async fn of_topics(db: &mut Db, cluster: &str, topics: &[Uuid]) -> Result<Vec<DriftRow>> {
    Ok(sqlx::query_as(select!("AND d.topic_id = ANY($2) ORDER BY d.id"))
        .bind(cluster)
        .bind(topics)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(read)
        .collect())
}

pub async fn by_id(db: &mut Db, cluster: &str, id: i64) -> Result<Option<DriftRow>> {
    Ok(sqlx::query_as(select!("AND d.id = $2")).bind(cluster).bind(id).fetch_optional(db).await?.map(read))
}

pub async fn count(db: &mut Db, cluster: &str) -> Result<i64> {
    sqlx::query_scalar("SELECT count(*) FROM drift WHERE cluster = $1").bind(cluster).fetch_one(db).await
}

pub async fn insert(
    db: &mut Db,
    cluster: &str,
    team: Option<&str>,
    topic: Option<Uuid>,
    finding: &Drift,
) -> Result<()> {
    let sql = "INSERT INTO drift (cluster, team, topic_id, finding) VALUES ($1, $2, $3, $4)";
    sqlx::query(sql).bind(cluster).bind(team).bind(topic).bind(Json(finding)).execute(db).await.map(drop)
}

pub async fn remove(db: &mut Db, ids: &[i64]) -> Result<()> {
    sqlx::query("DELETE FROM drift WHERE id = ANY($1)").bind(ids).execute(db).await.map(drop)
}

/// Removes the findings that a change has overtaken. The next scan brings back any that still hold.
pub async fn remove_where(db: &mut Db, cluster: &str, overtaken: impl Fn(&DriftRow) -> bool) -> Result<()> {
    let ids: Vec<i64> = all(db, cluster).await?.iter().filter(|row| overtaken(row)).map(|row| row.id).collect();
    remove(db, &ids).await
}
