//! Which clusters their workers have found down.

use super::{Db, Result};

/// Each cluster's name, with why it counts as down.
pub async fn down_clusters(db: &mut Db) -> Result<Vec<(String, String)>> {
    sqlx::query_as("SELECT name, error FROM clusters WHERE error IS NOT NULL").fetch_all(db).await
}
