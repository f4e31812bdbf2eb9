//! Named sets of files, and the mark on what each one manages.

use model::declaration::Source;
use uuid::Uuid;

use super::{Db, Result};

/// SQL for the source of the row with this alias.
macro_rules! source_sql {
    ($alias:literal) => {
        concat!(" (SELECT to_jsonb(src) FROM sources src WHERE src.id = ", $alias, ".source_id) AS source ")
    };
}
pub(super) use source_sql;

/// Finds or makes a source, and keeps its link current.
pub async fn put(db: &mut Db, cluster: &str, team: Option<&str>, source: &Source) -> Result<Uuid> {
    let sql = "INSERT INTO sources VALUES ($1, $2, $3, $4, $5) ON CONFLICT (cluster, team, name) DO UPDATE SET link = $5 RETURNING id";
    sqlx::query_scalar(sql)
        .bind(Uuid::now_v7())
        .bind(cluster)
        .bind(team)
        .bind(&source.name)
        .bind(&source.link)
        .fetch_one(db)
        .await
}

/// Marks the topic, Kafka user or grant with this id, or with `None` releases it.
pub async fn mark(db: &mut Db, id: Uuid, source: Option<Uuid>) -> Result<()> {
    let sql = "WITH t AS (UPDATE topics SET source_id = $2 WHERE id = $1), u AS (UPDATE kafka_users SET source_id = $2 WHERE id = $1)
        UPDATE grants SET source_id = $2 WHERE id = $1";
    sqlx::query(sql).bind(id).bind(source).execute(db).await.map(drop)
}
