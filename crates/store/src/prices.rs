//! The prices that each month had, so that a new one leaves past statements as they were.

use std::collections::BTreeMap;

use model::month::Month;
use model::typed::ClusterName;
use serde::{Deserialize, Serialize};

use super::column::Json;
use super::{Db, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prices {
    pub currency: String,
    /// Of a GiB-month, a partition-month, a GiB in and a GiB out.
    pub each: [f64; 4],
}

/// They hold from the start of this month. A cluster's very first prices also hold for the months before.
pub async fn record(db: &mut Db, cluster: &ClusterName, month: Month, prices: Option<&Prices>) -> Result<()> {
    sqlx::query!(
        "WITH first AS (
             INSERT INTO prices SELECT $1, '-infinity', $3 WHERE $3::jsonb IS NOT NULL ON CONFLICT DO NOTHING)
         INSERT INTO prices SELECT $1, $2, $3 WHERE $3 IS NOT NULL OR EXISTS (SELECT FROM prices WHERE cluster = $1)
         ON CONFLICT (cluster, month) DO UPDATE SET prices = excluded.prices",
        cluster.as_str(),
        month.first_day(),
        prices.map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// By cluster.
pub async fn of(db: &mut Db, month: Month) -> Result<BTreeMap<String, Prices>> {
    let query = sqlx::query!(
        r#"SELECT DISTINCT ON (cluster) cluster, prices AS "prices: Json<Prices>" FROM prices WHERE month <= $1
        ORDER BY cluster, month DESC"#,
        month.first_day()
    );
    Ok(query.fetch_all(db).await?.into_iter().filter_map(|row| Some((row.cluster, row.prices?.0))).collect())
}
