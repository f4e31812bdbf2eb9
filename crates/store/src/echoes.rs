//! What writes that went unanswered would do if they landed now.

use std::collections::BTreeSet;

use engine::drift::Echo;
use model::typed::ClusterName;

use super::column::Json;
use super::{Db, Result};

pub async fn note(db: &mut Db, cluster: &ClusterName, echoes: &[Echo]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO echoes (cluster, echo) SELECT $1, jsonb_array_elements($2)",
        cluster.as_str(),
        Json(echoes) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Gives them all, and forgets those that are a quarter of an hour old.
pub async fn recent(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Echo>> {
    let query = sqlx::query_scalar!(
        r#"WITH old AS (DELETE FROM echoes WHERE cluster = $1 AND sent_at < now() - interval '15 minutes')
        SELECT DISTINCT echo AS "echo: Json<Echo>" FROM echoes WHERE cluster = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|echo| echo.0).collect())
}
