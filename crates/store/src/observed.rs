//! Topics, groups and SCRAM users as the last scan saw them. Unchanged rows are not rewritten.

use std::collections::{BTreeMap, BTreeSet};

use model::activity::Activity;
use model::topic::LiveTopic;
use sqlx::types::Json;

use super::{Db, Result};

model::word_enum! {
    NameKind { Group, User }
}
model::stored_as_text!(NameKind);

pub async fn topics(db: &mut Db, cluster: &str) -> Result<BTreeMap<String, LiveTopic>> {
    let rows: Vec<(String, Json<LiveTopic>)> =
        sqlx::query_as("SELECT name, live FROM observed_topics WHERE cluster = $1").bind(cluster).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(name, live)| (name, live.0)).collect())
}

pub async fn topic(db: &mut Db, cluster: &str, name: &str) -> Result<Option<LiveTopic>> {
    let sql = "SELECT live FROM observed_topics WHERE cluster = $1 AND name = $2";
    let row: Option<Json<LiveTopic>> = sqlx::query_scalar(sql).bind(cluster).bind(name).fetch_optional(db).await?;
    Ok(row.map(|live| live.0))
}

pub async fn partition_counts(db: &mut Db, cluster: &str) -> Result<BTreeMap<String, i32>> {
    let sql = "SELECT name, jsonb_array_length(live -> 'partitions') FROM observed_topics WHERE cluster = $1";
    Ok(sqlx::query_as::<_, (String, i32)>(sql).bind(cluster).fetch_all(db).await?.into_iter().collect())
}

/// Bytes on disk of one team's topics.
pub async fn sizes(db: &mut Db, cluster: &str, team: &str) -> Result<BTreeMap<String, i64>> {
    let sql = "SELECT name, bytes FROM observed_topics JOIN topics USING (cluster, name) WHERE cluster = $1 AND team = $2 AND bytes IS NOT NULL";
    Ok(sqlx::query_as::<_, (String, i64)>(sql).bind(cluster).bind(team).fetch_all(db).await?.into_iter().collect())
}

pub async fn put_topics(db: &mut Db, cluster: &str, topics: &BTreeMap<String, LiveTopic>) -> Result<()> {
    // An upsert alone would lock, and so write to, every row that it leaves as it is.
    let sql = "INSERT INTO observed_topics (cluster, name, live)
        SELECT $1, key, value FROM jsonb_each($2)
        WHERE NOT EXISTS (SELECT FROM observed_topics WHERE cluster = $1 AND name = key AND live = value)
        ON CONFLICT (cluster, name) DO UPDATE SET live = excluded.live";
    sqlx::query(sql).bind(cluster).bind(Json(topics)).execute(db).await.map(drop)
}

pub async fn remove_topics(db: &mut Db, cluster: &str, names: &[String]) -> Result<()> {
    sqlx::query("DELETE FROM observed_topics WHERE cluster = $1 AND name = ANY($2)")
        .bind(cluster)
        .bind(names)
        .execute(db)
        .await
        .map(drop)
}

pub async fn put_activity(db: &mut Db, cluster: &str, activity: &BTreeMap<String, Activity>) -> Result<()> {
    let sql = "UPDATE observed_topics SET activity = value,
            written_at = CASE WHEN activity -> 'written' <> value -> 'written' THEN now() ELSE written_at END
        FROM jsonb_each($2) WHERE cluster = $1 AND name = key AND activity IS DISTINCT FROM value";
    sqlx::query(sql).bind(cluster).bind(Json(activity)).execute(&mut *db).await?;
    sqlx::query("UPDATE clusters SET activity_at = now() WHERE name = $1").bind(cluster).execute(db).await.map(drop)
}

pub async fn names(db: &mut Db, cluster: &str, kind: NameKind) -> Result<BTreeSet<String>> {
    let sql = "SELECT name FROM observed_names WHERE cluster = $1 AND kind = $2";
    Ok(sqlx::query_scalar::<_, String>(sql).bind(cluster).bind(kind).fetch_all(db).await?.into_iter().collect())
}

pub async fn remove_names(db: &mut Db, cluster: &str, kind: NameKind, gone: &[&String]) -> Result<()> {
    let sql = "DELETE FROM observed_names WHERE cluster = $1 AND kind = $2 AND name = ANY($3)";
    sqlx::query(sql).bind(cluster).bind(kind).bind(gone).execute(db).await.map(drop)
}

pub async fn replace_names(db: &mut Db, cluster: &str, kind: NameKind, mut seen: BTreeSet<String>) -> Result<()> {
    // Kafka allows a NUL in a name. Postgres doesn't, and nobody can ask for such a name here.
    seen.retain(|name| !name.contains('\0'));
    let known = names(db, cluster, kind).await?;
    remove_names(db, cluster, kind, &known.difference(&seen).collect::<Vec<_>>()).await?;
    let sql = "INSERT INTO observed_names SELECT $1, $2, unnest($3::text[])";
    sqlx::query(sql)
        .bind(cluster)
        .bind(kind)
        .bind(seen.difference(&known).collect::<Vec<_>>())
        .execute(db)
        .await
        .map(drop)
}
