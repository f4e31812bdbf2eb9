//! Writes the usage history: each topic's last reading, and the days that readings add up to.

use std::collections::BTreeMap;

use model::usage::{Reading, Used};
use sqlx::types::Json;
use time::{Date, OffsetDateTime};

use super::{Db, Result};

#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct Clock {
    pub sampled_at: OffsetDateTime,
    pub traffic_at: OffsetDateTime,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Meter {
    pub topic: String,
    #[sqlx(json)]
    pub reading: Reading,
    pub read_at: OffsetDateTime,
}

/// Use to add, by day, topic and team, with the topic's namespace.
pub type Additions = BTreeMap<(Date, String, String), (String, Used)>;

pub async fn clock(db: &mut Db, cluster: &str) -> Result<Option<Clock>> {
    sqlx::query_as("SELECT * FROM usage_clocks WHERE cluster = $1").bind(cluster).fetch_optional(db).await
}

/// Moves the clock, unless another replica has since `seen` was read. Then the same time is not counted twice.
pub async fn advance(db: &mut Db, cluster: &str, seen: Option<Clock>, to: Clock) -> Result<bool> {
    let sql = "INSERT INTO usage_clocks AS c VALUES ($1, $2, $3)
        ON CONFLICT (cluster) DO UPDATE SET sampled_at = $2, traffic_at = $3 WHERE c.sampled_at = $4";
    let query = sqlx::query(sql).bind(cluster).bind(to.sampled_at).bind(to.traffic_at);
    Ok(query.bind(seen.map(|clock| clock.sampled_at)).execute(db).await?.rows_affected() == 1)
}

/// The topics as the last scan saw them, without counters.
pub async fn topics(db: &mut Db, cluster: &str) -> Result<BTreeMap<String, Reading>> {
    let sql = "SELECT topic, jsonb_build_object('team', team, 'namespace', namespace, 'kafka_id', kafka_id, 'partitions', partitions, 'bytes', bytes)
        FROM measured_topics WHERE cluster = $1";
    let rows: Vec<(String, Json<Reading>)> = sqlx::query_as(sql).bind(cluster).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(topic, reading)| (topic, reading.0)).collect())
}

pub async fn set_sizes(db: &mut Db, cluster: &str, sizes: &BTreeMap<&str, i64>) -> Result<()> {
    let sql = "UPDATE observed_topics o SET bytes = s.value::bigint FROM jsonb_each_text($2) s
        WHERE o.cluster = $1 AND o.name = s.key COLLATE \"C\" AND o.bytes IS DISTINCT FROM s.value::bigint";
    sqlx::query(sql).bind(cluster).bind(Json(sizes)).execute(db).await.map(drop)
}

pub async fn meters(db: &mut Db, cluster: &str) -> Result<Vec<Meter>> {
    sqlx::query_as("SELECT * FROM usage_meters WHERE cluster = $1").bind(cluster).fetch_all(db).await
}

pub async fn save(
    db: &mut Db,
    cluster: &str,
    readings: &BTreeMap<String, Reading>,
    gone: &[String],
    at: OffsetDateTime,
) -> Result<()> {
    let sql = "WITH gone AS (DELETE FROM usage_meters WHERE cluster = $1 AND topic = ANY($3))
        INSERT INTO usage_meters SELECT $1, key, value, $4 FROM jsonb_each($2)
        ON CONFLICT (cluster, topic) DO UPDATE SET reading = excluded.reading, read_at = $4";
    sqlx::query(sql).bind(cluster).bind(Json(readings)).bind(gone).bind(at).execute(db).await.map(drop)
}

macro_rules! adding {
    ($insert:literal) => {
        concat!(
            $insert,
            " ON CONFLICT (cluster, day, topic, team) DO UPDATE SET namespace = excluded.namespace,
                byte_seconds = d.byte_seconds + excluded.byte_seconds, partition_seconds = d.partition_seconds + excluded.partition_seconds,
                messages_in = d.messages_in + excluded.messages_in, messages_out = d.messages_out + excluded.messages_out,
                bytes_in = d.bytes_in + excluded.bytes_in, bytes_out = d.bytes_out + excluded.bytes_out,
                estimated = d.estimated OR excluded.estimated"
        )
    };
}

pub async fn add(db: &mut Db, cluster: &str, additions: &Additions) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Row<'a> {
        day: String,
        cluster: &'a str,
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
    let sql = adding!("INSERT INTO usage_days AS d SELECT * FROM jsonb_populate_recordset(NULL::usage_days, $1)");
    sqlx::query(sql).bind(Json(rows.collect::<Vec<_>>())).execute(db).await.map(drop)
}

/// Folds each month that ended over 31 days ago into its first day, and forgets those over two years old.
pub async fn compact(db: &mut Db, cluster: &str, today: Date) -> Result<()> {
    let fold = adding!(
        "WITH old AS (
            DELETE FROM usage_days WHERE cluster = $1 AND day < date_trunc('month', ($2 - 31)::timestamp) AND extract(day FROM day) > 1 RETURNING *)
        INSERT INTO usage_days AS d
        SELECT date_trunc('month', day::timestamp)::date, cluster, topic, team, max(namespace), sum(byte_seconds), sum(partition_seconds),
            sum(messages_in), sum(messages_out), sum(bytes_in), sum(bytes_out), bool_or(estimated)
        FROM old GROUP BY 1, 2, 3, 4"
    );
    let forget =
        "DELETE FROM usage_days WHERE cluster = $1 AND day < date_trunc('month', $2::timestamp) - interval '24 months'";
    for sql in [fold, forget] {
        sqlx::query(sql).bind(cluster).bind(today).execute(&mut *db).await?;
    }
    Ok(())
}
