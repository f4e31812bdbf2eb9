//! The changes that are committed, and on their way to Kafka.

use clients::kafka::KafkaError;
use model::acl::Acl;
use model::quota::Quota;
use model::replicas::{Move, Progress};
use model::topic::Delta;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use uuid::Uuid;

use super::{Db, Result};

/// Its payload is a cluster with new work.
pub const WORK_CHANNEL: &str = "topicdesk_work";
pub const SETTLED_CHANNEL: &str = "topicdesk_settled";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    /// With `fit_replication`, nobody chose the factor, and the number of brokers was unknown.
    /// With `again`, the topic is being restored, so its record outlives a refusal.
    CreateTopic {
        fit_replication: bool,
        again: bool,
    },
    AlterTopic {
        delta: Delta,
    },
    Replicate {
        factor: i32,
        planned: Option<Move>,
    },
    /// With `expired`, no person asked just now, so the quarantine must still hold.
    DeleteTopic {
        expired: bool,
    },
    /// The topic is gone: remove its ACLs, and only then free its name.
    ClearTopic,
    Quarantine,
    Release,
    Grant {
        grant: Uuid,
    },
    Revoke {
        grant: Uuid,
    },
    AddCredential {
        principal: String,
    },
    RetireCredential {
        principal: String,
    },
    DeleteUser {
        user: Uuid,
    },
    /// Makes the broker agree with the records about these ACLs.
    RepairAcls {
        acls: Vec<Acl>,
    },
    SetQuota {
        user: Uuid,
        quota: Quota,
    },
    Scan,
    /// Queued by a later release during an upgrade. It waits for a leader that knows it.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Change {
    pub id: i64,
    pub topic_id: Option<Uuid>,
    #[sqlx(json)]
    pub work: Work,
    pub sent: bool,
    #[sqlx(json(nullable))]
    pub refusal: Option<KafkaError>,
    /// False while the change waits before another try.
    pub due: bool,
    /// Asked for in the last ten minutes.
    pub recent: bool,
}

async fn notify(db: &mut Db, channel: &str, payload: &str) -> Result<()> {
    sqlx::query("SELECT pg_notify($1, $2)").bind(channel).bind(payload).execute(db).await.map(drop)
}

pub async fn queue(db: &mut Db, cluster: &str, topic: Option<Uuid>, work: &Work) -> Result<i64> {
    queue_all(db, cluster, &[(topic, work)]).await?.pop().ok_or(sqlx::Error::RowNotFound)
}

/// [`queue`], for thousands of changes at once. The ids are in the order given.
pub async fn queue_all(db: &mut Db, cluster: &str, all: &[(Option<Uuid>, &Work)]) -> Result<Vec<i64>> {
    let sql = "WITH made AS (INSERT INTO changes (cluster, topic_id, work)
            SELECT $1, (pair ->> 0)::uuid, pair -> 1 FROM jsonb_array_elements($2) WITH ORDINALITY AS given (pair, n) ORDER BY n
            RETURNING id)
        SELECT id, pg_notify($3, $1)::text FROM made ORDER BY id";
    sqlx::query_scalar(sql).bind(cluster).bind(Json(all)).bind(WORK_CHANNEL).fetch_all(db).await
}

async fn oldest(db: &mut Db, cluster: &str, limit: Option<i64>) -> Result<Vec<Change>> {
    let sql = "SELECT *, not_before <= now() AS due, created_at > now() - interval '10 minutes' AS recent
        FROM changes WHERE cluster = $1 AND state = 'pending' ORDER BY id LIMIT $2";
    sqlx::query_as(sql).bind(cluster).bind(limit).fetch_all(db).await
}

/// Oldest first, and as many as a worker has use for.
pub async fn pending(db: &mut Db, cluster: &str) -> Result<Vec<Change>> {
    oldest(db, cluster, Some(20_000)).await
}

pub async fn all_pending(db: &mut Db, cluster: &str) -> Result<Vec<Change>> {
    oldest(db, cluster, None).await
}

pub async fn is_creating(db: &mut Db, topic: Uuid) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM changes WHERE topic_id = $1 AND state = 'pending' AND work ->> 'kind' = 'create_topic')";
    sqlx::query_scalar(sql).bind(topic).fetch_one(db).await
}

/// The quota that a user will have once its pending changes are through, if any is pending.
pub async fn pending_quota(db: &mut Db, user: Uuid) -> Result<Option<Quota>> {
    let sql = "SELECT work -> 'quota' FROM changes WHERE state = 'pending' AND work ->> 'kind' = 'set_quota' AND work ->> 'user' = $1::text ORDER BY id DESC LIMIT 1";
    Ok(sqlx::query_scalar::<_, Json<Quota>>(sql).bind(user).fetch_optional(db).await?.map(|quota| quota.0))
}

/// Whether a change to a topic, or to no topic, went through within `age`. A read of that age may not show it.
pub async fn settled_since(db: &mut Db, cluster: &str, topic: Option<Uuid>, age: std::time::Duration) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM changes WHERE cluster = $1 AND topic_id IS NOT DISTINCT FROM $2 AND settled_at > clock_timestamp() - make_interval(secs => $3))";
    sqlx::query_scalar(sql).bind(cluster).bind(topic).bind(age.as_secs_f64()).fetch_one(db).await
}

/// Marks changes as sent, and returns those that had not been cancelled.
pub async fn mark_sent(db: &mut Db, ids: &[i64]) -> Result<Vec<i64>> {
    sqlx::query_scalar("UPDATE changes SET sent = true WHERE id = ANY($1) AND state = 'pending' RETURNING id")
        .bind(ids)
        .fetch_all(db)
        .await
}

/// Cancels a topic's creation, if Kafka has not heard of it.
pub async fn cancel_unsent_create(db: &mut Db, topic: Uuid) -> Result<bool> {
    let sql = "UPDATE changes SET state = 'refused', refusal = $2
        WHERE topic_id = $1 AND state = 'pending' AND NOT sent AND work @> '{\"kind\": \"create_topic\", \"again\": false}'";
    let why = KafkaError::invalid("The topic was deleted before it was created.");
    Ok(sqlx::query(sql).bind(topic).bind(Json(why)).execute(db).await?.rows_affected() > 0)
}

/// Moves a change on to its next stage. With a refusal, that stage undoes the earlier one.
pub async fn advance(db: &mut Db, id: i64, work: &Work, refusal: Option<&KafkaError>) -> Result<()> {
    let sql = "UPDATE changes SET work = $2, sent = false, refusal = coalesce(refusal, $3) WHERE id = $1";
    sqlx::query(sql).bind(id).bind(Json(work)).bind(refusal.map(Json)).execute(db).await.map(drop)
}

pub async fn postpone(db: &mut Db, id: i64, seconds: f64, progress: Option<Progress>) -> Result<()> {
    let sql = "UPDATE changes SET not_before = now() + make_interval(secs => $2), progress = coalesce($3, progress) WHERE id = $1";
    sqlx::query(sql).bind(id).bind(seconds).bind(progress.map(Json)).execute(db).await.map(drop)
}

pub async fn finish(db: &mut Db, ids: &[i64]) -> Result<()> {
    sqlx::query(
        "UPDATE changes SET state = 'done', settled_at = clock_timestamp() WHERE id = ANY($1) AND state = 'pending'",
    )
    .bind(ids)
    .execute(&mut *db)
    .await?;
    notify(db, SETTLED_CHANNEL, "").await
}

pub async fn refuse(db: &mut Db, id: i64, why: &KafkaError) -> Result<()> {
    sqlx::query("UPDATE changes SET state = 'refused', refusal = $2 WHERE id = $1")
        .bind(id)
        .bind(Json(why))
        .execute(&mut *db)
        .await?;
    super::audit::record_kafka_refusal(db, id, &why.message).await?;
    notify(db, SETTLED_CHANNEL, "").await
}

/// A change that has not succeeded: refused, or else still pending.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Unfinished {
    pub id: i64,
    #[sqlx(json(nullable))]
    pub refusal: Option<KafkaError>,
}

pub async fn unfinished(db: &mut Db, ids: &[i64]) -> Result<Vec<Unfinished>> {
    let sql = "SELECT id, CASE state WHEN 'refused' THEN refusal END AS refusal FROM changes WHERE id = ANY($1) AND state <> 'done' ORDER BY id";
    sqlx::query_as(sql).bind(ids).fetch_all(db).await
}

/// Forgets old successes. Refusals stay, since the audit log reads them.
pub async fn prune(db: &mut Db, cluster: &str) -> Result<()> {
    let sql = "DELETE FROM changes WHERE cluster = $1 AND state = 'done' AND created_at < now() - interval '1 day'";
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_reads_back_as_it_was_stored() {
        let replicas = |list: &[i32]| [(0, list.to_vec())].into();
        let planned = Move {
            topic: "t".into(),
            from: replicas(&[1]),
            to: replicas(&[1, 2]),
            throttle: Some(5),
            throttled: [1].into(),
        };
        let delta = Delta { configs: [("a".into(), None)].into(), ..Delta::default() };
        for work in [
            Work::Replicate { factor: 2, planned: Some(planned) },
            Work::AlterTopic { delta },
            Work::RepairAcls { acls: model::acl::quarantine("t").into() },
            Work::SetQuota { user: Uuid::nil(), quota: Quota { producer_byte_rate: Some(1), ..Quota::default() } },
        ] {
            assert_eq!(serde_json::from_str::<Work>(&serde_json::to_string(&work).unwrap()).unwrap(), work);
        }
        assert_eq!(serde_json::from_str::<Work>(r#"{"kind": "later", "x": 1}"#).unwrap(), Work::Unknown);
    }
}
