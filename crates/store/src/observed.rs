//! Topics, groups and SCRAM users as the last scan saw them. Unchanged rows are not rewritten.

use std::collections::{BTreeMap, BTreeSet};

use model::configs::Configs;
use model::topic::LiveTopic;
use model::typed::{ClusterName, TeamName};

use super::column::Json;
use super::{Db, Result};

model::word_enum! {
    NameKind { Group, User }
}

/// All, or those that are named.
pub async fn topics(
    db: &mut Db,
    cluster: &ClusterName,
    named: Option<&[String]>,
) -> Result<BTreeMap<String, LiveTopic>> {
    let query = sqlx::query!(
        r#"SELECT name AS "name!", live AS "live!: Json<LiveTopic>" FROM observed_topics WHERE cluster = $1 AND $2::text[] IS NULL
        UNION ALL SELECT name, live FROM observed_topics WHERE cluster = $1 AND name = ANY($2)"#,
        cluster.as_str(),
        named
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.name, row.live.0)).collect())
}

pub async fn partition_counts(db: &mut Db, cluster: &ClusterName) -> Result<BTreeMap<String, i32>> {
    let query = sqlx::query!(
        r#"SELECT name, jsonb_array_length(live -> 'partitions') AS "count!" FROM observed_topics WHERE cluster = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.name, row.count)).collect())
}

/// Bytes on disk of some teams' topics.
pub async fn sizes(db: &mut Db, cluster: &ClusterName, teams: &[TeamName]) -> Result<BTreeMap<String, i64>> {
    let query = sqlx::query!(
        r#"SELECT o.name, bytes AS "bytes!" FROM observed_topics o JOIN topics USING (cluster, name)
        WHERE cluster = $1 AND team = ANY($2) AND bytes IS NOT NULL"#,
        cluster.as_str(),
        &crate::column::texts(teams) as &[&str]
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.name, row.bytes)).collect())
}

pub async fn put_topics(db: &mut Db, cluster: &ClusterName, topics: &BTreeMap<String, LiveTopic>) -> Result<()> {
    // An upsert alone would lock, and so write to, every row that it leaves as it is.
    sqlx::query!(
        "INSERT INTO observed_topics (cluster, name, live)
        SELECT $1, key, value FROM jsonb_each($2)
        WHERE NOT EXISTS (SELECT FROM observed_topics WHERE cluster = $1 AND name = key AND live = value)
        ON CONFLICT (cluster, name) DO UPDATE SET live = excluded.live",
        cluster.as_str(),
        Json(topics) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Their overrides are kept, for [`former_overrides`].
pub async fn remove_topics(db: &mut Db, cluster: &ClusterName, names: &[String]) -> Result<()> {
    sqlx::query!(
        "WITH gone AS (DELETE FROM observed_topics WHERE cluster = $1 AND name = ANY($2) RETURNING name, live -> 'overrides' AS own),
             old AS (DELETE FROM former_topics WHERE cluster = $1 AND gone_at < now() - interval '1 year' AND name <> ALL($2))
         INSERT INTO former_topics AS f (cluster, name, overrides) SELECT $1, name, own FROM gone WHERE own <> '{}'
         ON CONFLICT (cluster, name) DO UPDATE SET overrides = f.overrides || excluded.overrides, gone_at = now()",
        cluster.as_str(),
        names
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The overrides that earlier topics of these names were seen to have.
pub async fn former_overrides(db: &mut Db, cluster: &ClusterName, names: &[String]) -> Result<Vec<(String, Configs)>> {
    let query = sqlx::query!(
        r#"SELECT name AS "name!", overrides AS "overrides!: Json<Configs>" FROM former_topics WHERE cluster = $1 AND name = ANY($2)
        UNION ALL SELECT name, live -> 'overrides' FROM observed_topics WHERE cluster = $1 AND name = ANY($2)"#,
        cluster.as_str(),
        names
    );
    Ok(query.map(|row| (row.name, row.overrides.0)).fetch_all(db).await?)
}

pub async fn names(db: &mut Db, cluster: &ClusterName, kind: NameKind) -> Result<BTreeSet<String>> {
    let query = sqlx::query_scalar!(
        "SELECT name FROM observed_names WHERE cluster = $1 AND kind = $2",
        cluster.as_str(),
        kind.to_string()
    );
    Ok(query.fetch_all(db).await?.into_iter().collect())
}

pub async fn remove_names(db: &mut Db, cluster: &ClusterName, kind: NameKind, gone: &[&String]) -> Result<()> {
    sqlx::query!(
        "DELETE FROM observed_names WHERE cluster = $1 AND kind = $2 AND name = ANY($3)",
        cluster.as_str(),
        kind.to_string(),
        gone as &[&String]
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn replace_names(
    db: &mut Db,
    cluster: &ClusterName,
    kind: NameKind,
    mut seen: BTreeSet<String>,
) -> Result<()> {
    // Kafka allows a NUL in a name. Postgres doesn't, and nobody can ask for such a name here.
    seen.retain(|name| !name.contains('\0'));
    let known = names(db, cluster, kind).await?;
    remove_names(db, cluster, kind, &known.difference(&seen).collect::<Vec<_>>()).await?;
    let new: Vec<String> = seen.difference(&known).cloned().collect();
    sqlx::query!(
        "INSERT INTO observed_names SELECT $1, $2, unnest($3::text[])",
        cluster.as_str(),
        kind.to_string(),
        &new
    )
    .execute(db)
    .await?;
    Ok(())
}
