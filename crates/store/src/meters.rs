//! Writes the usage history: each topic's last reading, and the days that readings add up to.

use std::collections::BTreeMap;

use model::typed::ClusterName;
use model::usage::{Reading, Used};
use time::{Date, OffsetDateTime};

use super::column::Json;
use super::{Db, Result};

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub sampled_at: OffsetDateTime,
    pub traffic_at: OffsetDateTime,
}

#[derive(Debug, Clone)]
pub struct Meter {
    pub topic: String,
    pub reading: Reading,
    pub read_at: OffsetDateTime,
}

/// Use to add, by day, topic and team, with the topic's namespace.
pub type Additions = BTreeMap<(Date, String, String), (String, Used)>;

pub async fn clock(db: &mut Db, cluster: &ClusterName) -> Result<Option<Clock>> {
    let query =
        sqlx::query_as!(Clock, "SELECT sampled_at, traffic_at FROM usage_clocks WHERE cluster = $1", cluster.as_str());
    Ok(query.fetch_optional(db).await?)
}

/// Moves the clock, unless another replica has since `seen` was read. Then the same time is not counted twice.
pub async fn advance(db: &mut Db, cluster: &ClusterName, seen: Option<Clock>, to: Clock) -> Result<bool> {
    let query = sqlx::query!(
        "INSERT INTO usage_clocks AS c VALUES ($1, $2, $3)
        ON CONFLICT (cluster) DO UPDATE SET sampled_at = $2, traffic_at = $3 WHERE c.sampled_at = $4",
        cluster.as_str(),
        to.sampled_at,
        to.traffic_at,
        seen.map(|clock| clock.sampled_at)
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

/// The topics as the last scan saw them, without counters.
pub async fn topics(db: &mut Db, cluster: &ClusterName) -> Result<BTreeMap<String, Reading>> {
    let query = sqlx::query!(
        r#"SELECT topic AS "topic!", team AS "team!", namespace AS "namespace!", kafka_id, partitions AS "partitions!",
            bytes AS "bytes!"
        FROM measured_topics WHERE cluster = $1"#,
        cluster.as_str()
    );
    let readings = query.map(|row| {
        let reading = Reading {
            team: row.team,
            namespace: row.namespace,
            kafka_id: row.kafka_id,
            partitions: row.partitions,
            bytes: row.bytes,
            counters: None,
        };
        (row.topic, reading)
    });
    Ok(readings.fetch_all(db).await?.into_iter().collect())
}

pub async fn set_sizes(db: &mut Db, cluster: &ClusterName, sizes: &BTreeMap<&str, i64>) -> Result<()> {
    sqlx::query!(
        r#"UPDATE observed_topics o SET bytes = s.value::bigint FROM jsonb_each_text($2) s
        WHERE o.cluster = $1 AND o.name = s.key COLLATE "C" AND o.bytes IS DISTINCT FROM s.value::bigint"#,
        cluster.as_str(),
        Json(sizes) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn meters(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Meter>> {
    let query = sqlx::query_as!(
        Meter,
        r#"SELECT topic, reading AS "reading: Json<Reading>", read_at FROM usage_meters WHERE cluster = $1"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn save(
    db: &mut Db,
    cluster: &ClusterName,
    readings: &BTreeMap<String, Reading>,
    gone: &[String],
    at: OffsetDateTime,
) -> Result<()> {
    sqlx::query!(
        "WITH gone AS (DELETE FROM usage_meters WHERE cluster = $1 AND topic = ANY($3))
        INSERT INTO usage_meters SELECT $1, key, value, $4::timestamptz FROM jsonb_each($2)
        ON CONFLICT (cluster, topic) DO UPDATE SET reading = excluded.reading, read_at = $4",
        cluster.as_str(),
        Json(readings) as _,
        gone,
        at
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn add(db: &mut Db, cluster: &ClusterName, additions: &Additions) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Row<'a> {
        day: String,
        cluster: &'a ClusterName,
        topic: &'a str,
        team: &'a str,
        namespace: &'a str,
        #[serde(flatten)]
        used: &'a Used,
    }
    let rows = additions.iter().map(|((day, topic, team), (namespace, used))| Row {
        day: day.to_string(),
        cluster,
        topic,
        team,
        namespace,
        used,
    });
    sqlx::query!(
        "INSERT INTO usage_days AS d SELECT * FROM jsonb_populate_recordset(NULL::usage_days, $1)
        ON CONFLICT (cluster, day, topic, team) DO UPDATE SET namespace = excluded.namespace,
            byte_seconds = d.byte_seconds + excluded.byte_seconds,
            partition_seconds = d.partition_seconds + excluded.partition_seconds,
            messages_in = d.messages_in + excluded.messages_in, messages_out = d.messages_out + excluded.messages_out,
            bytes_in = d.bytes_in + excluded.bytes_in, bytes_out = d.bytes_out + excluded.bytes_out,
            estimated = d.estimated OR excluded.estimated",
        Json(rows.collect::<Vec<_>>()) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Folds each month that ended over 31 days ago into its first day, and forgets those over two years old.
pub async fn compact(db: &mut Db, cluster: &ClusterName, today: Date) -> Result<()> {
    sqlx::query!(
        "WITH old AS (
            DELETE FROM usage_days
            WHERE cluster = $1 AND day < date_trunc('month', ($2::date - 31)::timestamp) AND extract(day FROM day) > 1
            RETURNING *)
        INSERT INTO usage_days AS d
        SELECT date_trunc('month', day::timestamp)::date, cluster, topic, team, max(namespace), sum(byte_seconds),
            sum(partition_seconds), sum(messages_in), sum(messages_out), sum(bytes_in), sum(bytes_out),
            bool_or(estimated)
        FROM old GROUP BY 1, 2, 3, 4
        ON CONFLICT (cluster, day, topic, team) DO UPDATE SET namespace = excluded.namespace,
            byte_seconds = d.byte_seconds + excluded.byte_seconds,
            partition_seconds = d.partition_seconds + excluded.partition_seconds,
            messages_in = d.messages_in + excluded.messages_in, messages_out = d.messages_out + excluded.messages_out,
            bytes_in = d.bytes_in + excluded.bytes_in, bytes_out = d.bytes_out + excluded.bytes_out,
            estimated = d.estimated OR excluded.estimated",
        cluster.as_str(),
        today
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM usage_days
        WHERE cluster = $1 AND day < date_trunc('month', $2::date::timestamp) - interval '24 months'",
        cluster.as_str(),
        today
    )
    .execute(db)
    .await?;
    Ok(())
}
