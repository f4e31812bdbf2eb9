//! Ties each cluster's records to Kafka's own id for it.

use model::typed::ClusterName;

use super::column::texts;
use super::{Db, Result};

/// The first id that a cluster shows, or the one that an admin has confirmed.
pub async fn record(db: &mut Db, cluster: &ClusterName, id: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET kafka_id = $2, found_id = NULL, error = NULL WHERE name = $1",
        cluster.as_str(),
        id
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Notes that another cluster answers at the address. Returns whether that is news.
pub async fn note_stranger(db: &mut Db, cluster: &ClusterName, id: &str) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE clusters SET found_id = $2 WHERE name = $1 AND kafka_id <> $2 AND found_id IS DISTINCT FROM $2",
        cluster.as_str(),
        id
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// The clusters that have an id and that the config file no longer lists, each with its id.
pub async fn unlisted(db: &mut Db, listed: &[ClusterName]) -> Result<Vec<(String, String)>> {
    let query = sqlx::query!(
        r#"SELECT name, kafka_id AS "id!" FROM clusters WHERE kafka_id IS NOT NULL AND name <> ALL($1)
        ORDER BY scanned_at DESC NULLS LAST"#,
        &texts(listed) as &[&str]
    );
    Ok(query.map(|row| (row.name, row.id)).fetch_all(db).await?)
}

/// Every cluster that there are records of, listed or not.
pub async fn all_names(db: &mut Db) -> Result<Vec<ClusterName>> {
    Ok(sqlx::query_scalar!("SELECT name FROM clusters").fetch_all(db).await?.into_iter().map(Into::into).collect())
}

/// Moves all that is recorded under `from` to a name that has no records yet. Run it in a transaction.
pub async fn rename(db: &mut Db, from: &str, to: &ClusterName) -> Result<()> {
    let to = to.as_str();
    // A digest covers the cluster's name, so each open request is recognised by its text once, and stamped again.
    sqlx::query!(
        "UPDATE requests SET digest = NULL, action = action - 'effect' WHERE cluster = $1 AND state = 'open'",
        from
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM prices WHERE cluster = $2 AND month = '-infinity' AND EXISTS (SELECT FROM prices WHERE cluster = $1)",
        from,
        to
    )
        .execute(&mut *db)
        .await?;
    sqlx::query!(
        "WITH
             moved_topics AS (UPDATE topics SET cluster = $2 WHERE cluster = $1),
             moved_kafka_users AS (UPDATE kafka_users SET cluster = $2 WHERE cluster = $1),
             moved_credentials AS (UPDATE credentials SET cluster = $2 WHERE cluster = $1),
             moved_grants AS (UPDATE grants SET cluster = $2 WHERE cluster = $1),
             moved_observed_acls AS (UPDATE observed_acls SET cluster = $2 WHERE cluster = $1),
             moved_managed_acls AS (UPDATE managed_acls SET cluster = $2 WHERE cluster = $1),
             moved_reservations AS (UPDATE reservations SET cluster = $2 WHERE cluster = $1),
             moved_changes AS (UPDATE changes SET cluster = $2 WHERE cluster = $1),
             moved_observed_topics AS (UPDATE observed_topics SET cluster = $2 WHERE cluster = $1),
             moved_observed_names AS (UPDATE observed_names SET cluster = $2 WHERE cluster = $1),
             moved_former_topics AS (UPDATE former_topics SET cluster = $2 WHERE cluster = $1),
             moved_echoes AS (UPDATE echoes SET cluster = $2 WHERE cluster = $1),
             moved_groups AS (UPDATE observed_groups SET cluster = $2 WHERE cluster = $1),
             moved_group_lags AS (UPDATE group_lags SET cluster = $2 WHERE cluster = $1),
             moved_group_alerts AS (UPDATE group_alerts SET cluster = $2 WHERE cluster = $1),
             moved_figures AS (UPDATE topic_figures SET cluster = $2 WHERE cluster = $1),
              moved_findings AS (UPDATE findings SET cluster = $2 WHERE cluster = $1),
              moved_connectors AS (UPDATE connectors SET cluster = $2 WHERE cluster = $1),
             old_connect AS (DELETE FROM connect_clusters WHERE cluster = $1),
             old_plugins AS (DELETE FROM connect_plugins WHERE cluster = $1),
             old_found AS (DELETE FROM observed_connectors WHERE cluster = $1),
             moved_access_history AS (UPDATE access_history SET cluster = $2 WHERE cluster = $1),
        moved_stale_origins AS (UPDATE stale_origins SET cluster = $2 WHERE cluster = $1),
        moved_history_gaps AS (UPDATE history_gaps SET cluster = $2 WHERE cluster = $1),
        moved_topic_history AS (UPDATE topic_history SET cluster = $2 WHERE cluster = $1),
        moved_uses AS (UPDATE uses SET cluster = $2 WHERE cluster = $1),
        moved_review_items AS (UPDATE review_items SET cluster = $2 WHERE cluster = $1),
        moved_reviews AS (UPDATE reviews SET terms = terms || jsonb_build_object('cluster', $2::text) WHERE terms ->> 'cluster' = $1),
        moved_drift AS (UPDATE drift SET cluster = $2 WHERE cluster = $1),
             moved_team_limits AS (UPDATE team_limits SET cluster = $2 WHERE cluster = $1),
             moved_requests AS (UPDATE requests SET cluster = $2 WHERE cluster = $1),
             moved_setbacks AS (UPDATE setbacks SET cluster = $2 WHERE cluster = $1),
             moved_outbox AS (UPDATE outbox SET cluster = $2 WHERE cluster = $1),
             moved_sources AS (UPDATE sources SET cluster = $2 WHERE cluster = $1),
             moved_usage_meters AS (UPDATE usage_meters SET cluster = $2 WHERE cluster = $1),
             moved_usage_clocks AS (UPDATE usage_clocks SET cluster = $2 WHERE cluster = $1),
             moved_usage_days AS (UPDATE usage_days SET cluster = $2 WHERE cluster = $1),
             past_prices AS (UPDATE prices SET cluster = $2
                 WHERE cluster = $1 AND month NOT IN (SELECT month FROM prices WHERE cluster = $2)),
             old_beat AS (DELETE FROM heartbeats WHERE cluster = $1 RETURNING xmin::text <> written_by AS restored)
         UPDATE heartbeats SET written_by = '' WHERE cluster = $2 AND (SELECT restored FROM old_beat)",
        from,
        to
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "WITH old AS (DELETE FROM clusters WHERE name = $1 RETURNING *), priced AS (DELETE FROM prices WHERE cluster = $1)
         UPDATE clusters c SET facts = old.facts, scanned_at = old.scanned_at, activity_at = old.activity_at,
             writing_until = old.writing_until, repair_paused = old.repair_paused,
            history_since = old.history_since, acls_read_at = old.acls_read_at,
             former_names = array_remove(old.former_names || old.name, c.name)
         FROM old WHERE c.name = $2",
        from,
        to
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Whether anything that people asked for is recorded under a name.
pub async fn has_records(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT scanned_at IS NOT NULL OR EXISTS (SELECT FROM topics WHERE cluster = $1)
            OR EXISTS (SELECT FROM kafka_users WHERE cluster = $1) OR EXISTS (SELECT FROM reservations WHERE cluster = $1)
            OR EXISTS (SELECT FROM team_limits WHERE cluster = $1) OR EXISTS (SELECT FROM sources WHERE cluster = $1) AS "has!"
        FROM clusters WHERE name = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_one(db).await?)
}
