//! Which clusters their workers have found down.

use super::{Db, Result};

/// Each cluster's name, with why it counts as down.
pub async fn down_clusters(db: &mut Db) -> Result<Vec<(String, String)>> {
    let query = sqlx::query!(r#"SELECT name, error AS "error!" FROM clusters WHERE error IS NOT NULL"#);
    Ok(query.map(|row| (row.name, row.error)).fetch_all(db).await?)
}
