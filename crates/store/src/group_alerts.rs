//! What groups' owners have chosen to be alerted of.

use std::collections::BTreeMap;

use model::alert::AlertSettings;
use model::typed::{ClusterName, TeamName};

use super::column::{Json, Maybe};
use super::{Db, Result};

/// By group and team: for all groups that have any, or for one.
pub async fn settings(
    db: &mut Db,
    cluster: &ClusterName,
    name: Option<&str>,
) -> Result<BTreeMap<(String, Option<TeamName>), AlertSettings>> {
    let query = sqlx::query!(
        r#"SELECT name, team AS "team!: Maybe<TeamName>", settings AS "settings: Json<AlertSettings>" FROM group_alerts
        WHERE cluster = $1 AND ($2::text IS NULL OR name = $2)"#,
        cluster.as_str(),
        name
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| ((row.name, row.team.0), row.settings.0)).collect())
}

pub async fn set(
    db: &mut Db,
    cluster: &ClusterName,
    name: &str,
    team: Option<&str>,
    settings: &AlertSettings,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO group_alerts VALUES ($1, $2, $3, $4)
        ON CONFLICT (cluster, name) DO UPDATE SET team = excluded.team, settings = excluded.settings",
        cluster.as_str(),
        name,
        team,
        Json(settings) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
