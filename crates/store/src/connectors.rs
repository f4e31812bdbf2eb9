//! The connectors that teams own.

use model::connector::{ConnectorRecord, Settings};
use model::typed::ClusterName;
use serde_json::json;
use uuid::Uuid;

use super::column::Json;
use super::{Db, Result};

/// Which of a cluster's connectors are wanted.
pub enum Wanted<'a> {
    All,
    Named(&'a str),
    Id(Uuid),
    OfUsers(&'a [&'a str]),
}

/// By name.
pub async fn some(db: &mut Db, cluster: &ClusterName, wanted: Wanted<'_>) -> Result<Vec<ConnectorRecord>> {
    let (name, id, users) = match wanted {
        Wanted::All => (None, None, None),
        Wanted::Named(name) => (Some(name.replace('\0', " ")), None, None),
        Wanted::Id(id) => (None, Some(id), None),
        Wanted::OfUsers([]) => return Ok(Vec::new()),
        Wanted::OfUsers(users) => (None, None, Some(users)),
    };
    let query = sqlx::query_scalar!(
        r#"SELECT to_jsonb(c) || jsonb_build_object('source', (SELECT to_jsonb(s) FROM sources s WHERE s.id = source_id))
            AS "record!: Json<ConnectorRecord>"
        FROM connectors c
        WHERE cluster = $1 AND ($2::text IS NULL OR name = $2) AND ($3::uuid IS NULL OR id = $3)
            AND ($4::text[] IS NULL OR user_name = ANY($4))
        ORDER BY name"#,
        cluster.as_str(),
        name,
        id,
        users as Option<&[&str]>
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|record| record.0).collect())
}

pub async fn one(db: &mut Db, cluster: &ClusterName, wanted: Wanted<'_>) -> Result<Option<ConnectorRecord>> {
    Ok(some(db, cluster, wanted).await?.pop())
}

/// What the worker has recorded of one stays.
pub async fn put(db: &mut Db, cluster: &ClusterName, all: &[&ConnectorRecord]) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    let row = |record: &&ConnectorRecord| {
        let mut row = json!(record);
        (row["cluster"], row["source_id"]) = (json!(cluster), json!(record.source.as_ref().map(|by| by.id)));
        row
    };
    sqlx::query!(
        "INSERT INTO connectors SELECT * FROM jsonb_populate_recordset(NULL::connectors, $1)
        ON CONFLICT (id) DO UPDATE SET team = excluded.team, settings = excluded.settings, state = excluded.state,
            user_name = excluded.user_name, deleting = excluded.deleting, version = excluded.version,
            source_id = excluded.source_id",
        Json(Vec::from_iter(all.iter().map(row))) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_sent(db: &mut Db, id: Uuid, sent: bool) -> Result<()> {
    sqlx::query!("UPDATE connectors SET sent = $2 WHERE id = $1", id, sent).execute(db).await?;
    Ok(())
}

pub async fn set_applied(db: &mut Db, id: Uuid, settings: &Settings) -> Result<()> {
    sqlx::query!("UPDATE connectors SET applied = $2 WHERE id = $1", id, Json(settings) as _).execute(db).await?;
    Ok(())
}

pub async fn set_problem(db: &mut Db, id: Uuid, problem: Option<&str>) -> Result<()> {
    sqlx::query!("UPDATE connectors SET problem = $2 WHERE id = $1", id, problem).execute(db).await?;
    Ok(())
}

/// Puts the same settings, sealed anew, wherever the connector still has the old ones.
pub async fn reseal(db: &mut Db, id: Uuid, old: &Settings, new: &Settings) -> Result<()> {
    sqlx::query!(
        "UPDATE connectors SET settings = CASE WHEN settings = $2 THEN $3 ELSE settings END,
            applied = CASE WHEN applied = $2 THEN $3 ELSE applied END
        WHERE id = $1",
        id,
        Json(old) as _,
        Json(new) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM connectors WHERE id = $1", id).execute(db).await?;
    Ok(())
}
