//! Named sets of files.

use model::record::ManagedBy;
use model::typed::{ClusterName, TeamName};

use super::{Db, Result};
use crate::column::Maybe;

pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<ManagedBy>> {
    let query = sqlx::query_as!(
        ManagedBy,
        r#"SELECT id, name, link, team AS "team!: Maybe<TeamName>" FROM sources WHERE cluster = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

/// Makes a source, or keeps its link current.
pub async fn put(db: &mut Db, cluster: &ClusterName, source: &ManagedBy) -> Result<()> {
    sqlx::query!(
        "INSERT INTO sources VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET link = $5",
        source.id.0,
        cluster.as_str(),
        source.team.as_deref(),
        source.name,
        source.link
    )
    .execute(db)
    .await?;
    Ok(())
}
