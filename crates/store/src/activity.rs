//! How much each topic is written and read, as it was last measured.

use std::collections::BTreeMap;

use model::activity::Activity;
use model::typed::ClusterName;

use super::column::Json;
use super::{Db, Result};

/// After a scan of all topics.
pub async fn put(db: &mut Db, cluster: &ClusterName, activity: &BTreeMap<String, Activity>) -> Result<()> {
    write(db, cluster, activity, true).await?;
    sqlx::query!(
        "WITH gone AS (DELETE FROM topic_figures f WHERE cluster = $1 AND (traffic = 0 AND lag = 0
                           OR NOT EXISTS (SELECT FROM observed_topics o WHERE (o.cluster, o.name) = (f.cluster, f.name))))
         UPDATE clusters SET activity_at = now() WHERE name = $1",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Traffic is measured from one scan to the next, and so only with `is_scan`.
pub async fn write(
    db: &mut Db,
    cluster: &ClusterName,
    activity: &BTreeMap<String, Activity>,
    is_scan: bool,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO topic_figures AS f
         SELECT $1, key, now.traffic, now.lag
         FROM jsonb_each($2) JOIN observed_topics o ON (o.cluster, o.name) = ($1, key)
              LEFT JOIN topic_figures old ON (old.cluster, old.name) = ($1, key),
              LATERAL (SELECT CASE WHEN NOT $3 THEN coalesce(old.traffic, 0)
                                   ELSE least(1e15, greatest(0, ceil(((value -> 'written')::numeric - (activity -> 'written')::numeric) * 3600
                                       / (SELECT greatest(1, extract(epoch FROM now() - activity_at)) FROM clusters WHERE name = $1)))) END AS traffic,
                              (SELECT least(1e18, coalesce(sum((one ->> 'lag')::numeric), 0)) FROM jsonb_array_elements(value -> 'groups') one) AS lag) now
         WHERE (now.traffic, now.lag) <> (coalesce(old.traffic, 0), coalesce(old.lag, 0))
         ON CONFLICT (cluster, name) DO UPDATE SET traffic = excluded.traffic, lag = excluded.lag",
        cluster.as_str(),
        Json(activity) as _,
        is_scan
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "WITH changed AS (
            UPDATE observed_topics SET activity = value,
                written_at = CASE WHEN activity -> 'written' <> value -> 'written' THEN now() ELSE written_at END
            FROM jsonb_each($2) WHERE cluster = $1 AND name = key AND activity IS DISTINCT FROM value
            RETURNING name, written_at)
        INSERT INTO uses SELECT $1, name, '' FROM changed WHERE written_at = now()
        ON CONFLICT (cluster, topic, reader, day) DO UPDATE SET at = now()",
        cluster.as_str(),
        Json(activity) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
