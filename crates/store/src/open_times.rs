//! When a cluster's brokers let clients in with no ACL, or may have.

use model::cluster::Openness;
use model::history::{Period, Seen, Stretch};
use model::typed::ClusterName;

use crate::column::Word;
use crate::{Db, Result};

/// Call it before the scan is marked, since a change happened after the scan before.
pub async fn note(db: &mut Db, cluster: &ClusterName, openness: Option<Openness>) -> Result<()> {
    sqlx::query!(
        "WITH seen AS (
            SELECT coalesce(ceil(extract(epoch FROM statement_timestamp() - scanned_at) * 1000), 0) AS margin FROM clusters WHERE name = $1),
        ended AS (
            UPDATE open_times SET until = statement_timestamp(), until_margin = margin FROM seen
            WHERE cluster = $1 AND until = 'infinity' AND openness IS DISTINCT FROM $2)
        INSERT INTO open_times SELECT $1, $2, statement_timestamp(), margin FROM seen
        WHERE $2 IS NOT NULL AND NOT EXISTS (SELECT FROM open_times WHERE cluster = $1 AND until = 'infinity' AND openness = $2)",
        cluster.as_str(),
        openness.map(|one| one.to_string())
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Those that reach into a period, oldest first.
pub async fn during(db: &mut Db, cluster: &ClusterName, period: Period) -> Result<Vec<(Openness, Stretch)>> {
    let query = sqlx::query!(
        r#"SELECT openness AS "openness: Word<Openness>", since, since_margin, nullif(until, 'infinity') AS until, until_margin
        FROM open_times WHERE cluster = $1 AND until > $2 AND since <= $3 ORDER BY since"#,
        cluster.as_str(),
        period.from,
        period.to
    );
    let all = query.map(|row| {
        let until = row.until.map(|at| Seen { at, margin: row.until_margin });
        (row.openness.0, Stretch { from: Seen { at: row.since, margin: row.since_margin }, until })
    });
    Ok(all.fetch_all(db).await?)
}
