//! Parks and replays, which are changes like any other, and the dead letters that have been replayed.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::KafkaError;
use model::message::Position;
use model::recovery::Recovery;
use model::typed::ClusterName;

use super::column::Json;
use super::{Db, Result};

/// By their changes.
pub async fn pending(db: &mut Db, cluster: &ClusterName) -> Result<BTreeMap<i64, Recovery>> {
    let query = sqlx::query!(
        r#"SELECT id, work AS "recovery: Json<Recovery>" FROM changes
        WHERE cluster = $1 AND state = 'pending' AND work ->> 'kind' = 'recover'"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.id, row.recovery.0)).collect())
}

pub async fn cancel(db: &mut Db, change: i64) -> Result<()> {
    let why = KafkaError::invalid("It was cancelled.");
    sqlx::query!(
        "UPDATE changes SET state = 'refused', refusal = $2 WHERE id = $1 AND state = 'pending'",
        change,
        Json(why) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

fn columns<'a>(places: impl IntoIterator<Item = &'a Position>) -> (Vec<i32>, Vec<i64>) {
    places.into_iter().map(|at| (at.partition, at.offset)).unzip()
}

/// `topic` is Kafka's id, or the name where there is none. They are remembered for a year.
pub async fn note_replayed(db: &mut Db, topic: &str, places: &BTreeSet<Position>) -> Result<()> {
    let (partitions, offsets) = columns(places);
    sqlx::query!("DELETE FROM replayed WHERE at < now() - interval '1 year'").execute(&mut *db).await?;
    sqlx::query!(
        "INSERT INTO replayed SELECT $1, * FROM unnest($2::integer[], $3::bigint[]) ON CONFLICT DO NOTHING",
        topic,
        &partitions,
        &offsets
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn replayed_among(db: &mut Db, topic: &str, places: &BTreeSet<Position>) -> Result<BTreeSet<Position>> {
    let (partitions, offsets) = columns(places);
    let query = sqlx::query_as!(
        Position,
        r#"SELECT partition, "offset" FROM replayed
        WHERE topic = $1 AND (partition, "offset") IN (SELECT * FROM unnest($2::integer[], $3::bigint[]))"#,
        topic,
        &partitions,
        &offsets
    );
    Ok(query.fetch_all(db).await?.into_iter().collect())
}
