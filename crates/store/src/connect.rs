//! What each Connect cluster last said of itself, its plugins and its connectors.

use std::collections::BTreeMap;

use model::connector::{Found, Plugin};
use model::typed::ClusterName;
use time::OffsetDateTime;

use super::column::Json;
use super::{Db, Result};

#[derive(Debug, Clone, Default)]
pub struct ConnectState {
    /// Why it is down.
    pub error: Option<String>,
    pub read_at: Option<OffsetDateTime>,
}

/// By the Connect cluster's name.
pub async fn states(db: &mut Db, cluster: &ClusterName) -> Result<BTreeMap<String, ConnectState>> {
    let query =
        sqlx::query!("SELECT connect, error, read_at FROM connect_clusters WHERE cluster = $1", cluster.as_str());
    let all = query.fetch_all(db).await?.into_iter();
    Ok(all.map(|row| (row.connect, ConnectState { error: row.error, read_at: row.read_at })).collect())
}

/// With no error, it has just been read.
pub async fn set_state(db: &mut Db, cluster: &ClusterName, connect: &str, error: Option<&str>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO connect_clusters AS c VALUES ($1, $2, $3, CASE WHEN $3::text IS NULL THEN now() END)
        ON CONFLICT (cluster, connect) DO UPDATE SET error = $3, read_at = coalesce(excluded.read_at, c.read_at)",
        cluster.as_str(),
        connect,
        error
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Those on the Connect clusters that are named, or with `name` just the ones of that name.
pub async fn found(db: &mut Db, cluster: &ClusterName, on: &[&str], name: Option<&str>) -> Result<Vec<Found>> {
    let query = sqlx::query_scalar!(
        r#"SELECT found AS "found: Json<Found>" FROM observed_connectors
        WHERE cluster = $1 AND connect = ANY($2) AND ($3::text IS NULL OR name = $3) ORDER BY name, connect"#,
        cluster.as_str(),
        on as &[&str],
        name.map(|name| name.replace('\0', " "))
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|found| found.0).collect())
}

/// Writes those that have `changed`, and forgets any that is not among the `names`.
pub async fn put_found(
    db: &mut Db,
    cluster: &ClusterName,
    connect: &str,
    names: &[&str],
    changed: &[&Found],
) -> Result<()> {
    sqlx::query!(
        "WITH gone AS (DELETE FROM observed_connectors WHERE cluster = $1 AND connect = $2 AND name <> ALL($3))
        INSERT INTO observed_connectors SELECT $1, $2, found ->> 'name', found FROM jsonb_array_elements($4) found
        ON CONFLICT (cluster, name, connect) DO UPDATE SET found = excluded.found",
        cluster.as_str(),
        connect,
        names as &[&str],
        Json(changed) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// By class.
pub async fn plugins(
    db: &mut Db,
    cluster: &ClusterName,
    connect: &str,
    classes: &[&str],
) -> Result<BTreeMap<String, Plugin>> {
    let query = sqlx::query!(
        r#"SELECT class, plugin AS "plugin: Json<Plugin>" FROM connect_plugins WHERE cluster = $1 AND connect = $2 AND class = ANY($3)"#,
        cluster.as_str(),
        connect,
        &Vec::from_iter(classes.iter().map(|class| class.replace('\0', " ")))
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.class, row.plugin.0)).collect())
}

pub async fn put_plugin(db: &mut Db, cluster: &ClusterName, connect: &str, class: &str, plugin: &Plugin) -> Result<()> {
    sqlx::query!(
        "INSERT INTO connect_plugins VALUES ($1, $2, $3, $4) ON CONFLICT (cluster, connect, class) DO UPDATE SET plugin = $4",
        cluster.as_str(),
        connect,
        class,
        Json(plugin) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
