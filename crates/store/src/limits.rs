//! The limits that admins have set for teams.

use model::limits::Limits;
use model::typed::{ClusterName, TeamName};

use super::column::Json;
use super::{Db, Result};

/// By team, for those that have limits of their own.
pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<std::collections::BTreeMap<TeamName, Limits>> {
    let query = sqlx::query!(
        r#"SELECT team, limits AS "limits: Json<Limits>" FROM team_limits WHERE cluster = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.team.into(), row.limits.0)).collect())
}

/// With `None`, the team returns to the cluster's default.
pub async fn set(db: &mut Db, cluster: &ClusterName, team: &str, limits: Option<Limits>) -> Result<()> {
    sqlx::query!("DELETE FROM team_limits WHERE cluster = $1 AND team = $2", cluster.as_str(), team)
        .execute(&mut *db)
        .await?;
    sqlx::query!(
        "INSERT INTO team_limits SELECT $1, $2, $3 WHERE $3::jsonb IS NOT NULL",
        cluster.as_str(),
        team,
        limits.map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
