//! The changes that are committed, and on their way to Kafka.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clients::kafka::KafkaError;
use engine::report::CALLED_OFF;
use engine::{Job, Relabel, Turn, Work};
use model::audit::Entry;
use model::replicas::Progress;
use model::typed::{ClusterName, TopicId};
use serde::Serialize;
use uuid::Uuid;

use super::{Db, Result};
use crate::column::{Json, Maybe, uuids};

/// Its payload is a cluster with new work.
pub const WORK_CHANNEL: &str = "topicdesk_work";
pub const SETTLED_CHANNEL: &str = "topicdesk_settled";

/// How long a request has for its prompt steps, before the leader takes it to have died.
pub const PROMPT_LEASE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Change {
    pub id: i64,
    pub topic_id: Option<TopicId>,
    pub work: Work,
    pub sent: bool,
    pub refusal: Option<KafkaError>,
    /// False while the change waits before another try.
    pub due: bool,
    /// Asked for in the last ten minutes.
    pub recent: bool,
    pub run: Option<Uuid>,
    pub awaits: Vec<String>,
    pub relabel: Option<Relabel>,
}

/// A run's additions that are not done, by what they add.
#[derive(Debug, Clone, Default)]
pub struct Additions {
    failed: BTreeMap<String, ()>,
    pending: BTreeMap<String, ()>,
}

impl Additions {
    /// Why a change can't go: for good, or with a transient error for now.
    pub fn obstacle(&self, awaits: &[String]) -> Option<KafkaError> {
        let failed =
            engine::awaited(awaits, &self.failed).map(|(what, ())| format!("{CALLED_OFF}, because the {what} failed."));
        let pending =
            || engine::awaited(awaits, &self.pending).map(|(what, ())| format!("The {what} is not on the broker yet."));
        failed.map(KafkaError::invalid).or_else(|| pending().map(KafkaError::unanswered))
    }
}

pub async fn additions(db: &mut Db, runs: &[Uuid]) -> Result<BTreeMap<Uuid, Additions>> {
    let mut all: BTreeMap<Uuid, Additions> = BTreeMap::new();
    if runs.is_empty() {
        return Ok(all);
    }
    let query = sqlx::query!(
        r#"SELECT DISTINCT run AS "run!", adds AS "adds!", refusal IS NOT NULL AS "has_failed!" FROM changes
        WHERE run = ANY($1) AND state <> 'done' AND adds IS NOT NULL"#,
        runs
    );
    for row in query.fetch_all(db).await? {
        let Additions { failed, pending } = all.entry(row.run).or_default();
        if row.has_failed { failed } else { pending }.insert(row.adds, ());
    }
    Ok(all)
}

async fn notify(db: &mut Db, channel: &str, payload: &str) -> Result<()> {
    sqlx::query!("SELECT pg_notify($1, $2)", channel, payload).execute(db).await?;
    Ok(())
}

/// Tells the cluster's worker that it has work.
pub async fn wake(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    notify(db, WORK_CHANNEL, cluster).await
}

/// One change that waits for no other.
pub async fn queue(db: &mut Db, cluster: &ClusterName, topic: Option<TopicId>, work: &Work) -> Result<i64> {
    let entry = Entry::default().topic(topic);
    let job = Job { work: work.clone(), entry, turn: Turn::default(), steps: Vec::new(), relabel: None };
    Ok(queue_jobs(db, cluster, Uuid::now_v7(), &[&job]).await?.pop().ok_or(sqlx::Error::RowNotFound)?)
}

/// The ids are in the order given.
pub async fn queue_jobs(db: &mut Db, cluster: &ClusterName, run: Uuid, jobs: &[&Job]) -> Result<Vec<i64>> {
    #[derive(Serialize)]
    struct Row<'a> {
        topic_id: Option<TopicId>,
        work: &'a Work,
        #[serde(flatten)]
        turn: &'a Turn,
        relabel: &'a Option<Relabel>,
    }
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let rows = jobs.iter().map(|Job { work, entry, turn, relabel, .. }| Row {
        topic_id: entry.topic_id.filter(|_| *work != Work::Prompt),
        work,
        turn,
        relabel,
    });
    let query = sqlx::query_scalar!(
        "WITH made AS (
            INSERT INTO changes (cluster, run, topic_id, work, adds, awaits, relabel, not_before)
            SELECT $1, $2, topic_id, work, adds, awaits, relabel,
                CASE WHEN work ->> 'kind' = 'prompt' THEN now() + make_interval(secs => $4) ELSE now() END
            FROM jsonb_populate_recordset(NULL::changes, $3) WITH ORDINALITY ORDER BY ordinality RETURNING id)
        SELECT id FROM made ORDER BY id",
        cluster.as_str(),
        run,
        Json(Vec::from_iter(rows)) as _,
        PROMPT_LEASE.as_secs_f64()
    );
    let ids = query.fetch_all(&mut *db).await?;
    wake(db, cluster).await.map(|()| ids)
}

pub async fn renew_prompts(db: &mut Db, run: Uuid) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET not_before = now() + make_interval(secs => $2)
        WHERE run = $1 AND state = 'pending' AND work ->> 'kind' = 'prompt'",
        run,
        PROMPT_LEASE.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(())
}

async fn oldest(db: &mut Db, cluster: &ClusterName, limit: Option<i64>) -> Result<Vec<Change>> {
    let query = sqlx::query_as!(
        Change,
        r#"SELECT id, topic_id AS "topic_id!: Maybe<TopicId>", work AS "work: Json<Work>", sent, refusal AS "refusal!: Json<Option<KafkaError>>",
            not_before <= now() AS "due!", created_at > now() - interval '10 minutes' AS "recent!",
            run, awaits, relabel AS "relabel!: Json<Option<Relabel>>"
        FROM changes WHERE cluster = $1 AND state = 'pending' ORDER BY id LIMIT $2"#,
        cluster.as_str(),
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Oldest first, and as many as a worker has use for.
pub async fn pending(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Change>> {
    oldest(db, cluster, Some(20_000)).await
}

pub async fn all_pending(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Change>> {
    oldest(db, cluster, None).await
}

/// Whether a block, a shut-out or another repair of ACLs has been queued since the change `known`.
pub async fn repairs_acls_after(db: &mut Db, cluster: &ClusterName, known: i64) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (
            SELECT FROM changes WHERE cluster = $1 AND state = 'pending' AND id > $2 AND work ->> 'kind' = 'repair_acls') AS "any!""#,
        cluster.as_str(),
        known
    );
    Ok(query.fetch_one(db).await?)
}

/// The connectors that have a change on its way.
pub async fn busy_connectors(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar!(
        r#"SELECT (work ->> 'connector')::uuid AS "id!" FROM changes WHERE cluster = $1 AND state = 'pending' AND work ? 'connector'"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

/// The pending creates of these topics and all pending quotas, oldest first, each with whether it is sent.
pub async fn creates_and_quotas(
    db: &mut Db,
    cluster: &ClusterName,
    topics: &[TopicId],
) -> Result<Vec<(Option<TopicId>, Work, bool)>> {
    let query = sqlx::query!(
        r#"SELECT topic_id, work AS "work: Json<Work>", sent FROM changes WHERE cluster = $1 AND state = 'pending'
            AND (work ->> 'kind' = 'set_quota' OR work ->> 'kind' = 'create_topic' AND topic_id IN (SELECT unnest($2::uuid[])))
        ORDER BY id"#,
        cluster.as_str(),
        &uuids(topics)
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.topic_id.map(TopicId), row.work.0, row.sent)).collect())
}

/// The pending changes of other runs, each with its topic's name.
pub async fn pending_beside(db: &mut Db, cluster: &ClusterName, run: Uuid) -> Result<Vec<(i64, Option<String>, Work)>> {
    let query = sqlx::query!(
        r#"SELECT c.id, (SELECT name FROM topics WHERE id = c.topic_id) AS topic, work AS "work: Json<Work>" FROM changes c
        WHERE cluster = $1 AND state = 'pending' AND run IS DISTINCT FROM $2 ORDER BY id"#,
        cluster.as_str(),
        run
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.id, row.topic, row.work.0)).collect())
}

/// The topics with a change that went through within `age`, which a read of that age may not show.
/// `None` stands for changes to no topic.
pub async fn settled_within(db: &mut Db, cluster: &ClusterName, age: Duration) -> Result<BTreeSet<Option<TopicId>>> {
    let query = sqlx::query_scalar!(
        "SELECT DISTINCT topic_id FROM changes
        WHERE cluster = $1 AND settled_at > statement_timestamp() - make_interval(secs => $2) AND work ->> 'kind' <> 'scan'",
        cluster.as_str(),
        age.as_secs_f64()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|id| id.map(TopicId)).collect())
}

/// Marks changes as sent, and returns those that had not been cancelled.
pub async fn mark_sent(db: &mut Db, ids: &[i64]) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "UPDATE changes SET sent = true WHERE id = ANY($1) AND state = 'pending' RETURNING id",
        ids
    );
    Ok(query.fetch_all(db).await?)
}

/// Cancels a topic's creation, if Kafka has not heard of it.
pub async fn cancel_unsent_create(db: &mut Db, topic: TopicId) -> Result<bool> {
    let why = KafkaError::invalid("The topic was deleted before it was created.");
    let query = sqlx::query!(
        r#"UPDATE changes SET state = 'refused', refusal = $2
        WHERE topic_id = $1 AND state = 'pending' AND NOT sent AND work @> '{"kind": "create_topic", "again": false}'"#,
        topic.0,
        Json(why) as _
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// Moves a change on to its next stage. With a refusal, that stage undoes the earlier one.
pub async fn advance(db: &mut Db, id: i64, work: &Work, refusal: Option<&KafkaError>) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET work = $2, sent = false, refusal = coalesce(refusal, $3) WHERE id = $1",
        id,
        Json(work) as _,
        refusal.map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn postpone(db: &mut Db, ids: &[i64], seconds: f64, progress: Option<Progress>) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET not_before = now() + make_interval(secs => $2), progress = coalesce($3, progress)
        WHERE id = ANY($1)",
        ids,
        seconds,
        progress.map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn finish(db: &mut Db, ids: &[i64]) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET state = 'done', settled_at = clock_timestamp() WHERE id = ANY($1) AND state = 'pending'",
        ids
    )
    .execute(&mut *db)
    .await?;
    notify(db, SETTLED_CHANNEL, "").await
}

pub async fn refuse(db: &mut Db, id: i64, why: &KafkaError) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET state = 'refused', refusal = $2, untold_since = now() WHERE id = $1",
        id,
        Json(why) as _
    )
    .execute(&mut *db)
    .await?;
    super::audit::record_kafka_refusal(db, id, &why.message).await?;
    notify(db, SETTLED_CHANNEL, "").await
}

/// Ends a change that was sent and never answered. It may have gone through, so no refusal is audited.
pub async fn give_up(db: &mut Db, id: i64, why: &KafkaError) -> Result<()> {
    sqlx::query!(
        "UPDATE changes SET state = 'refused', refusal = $2, is_unknown = true, untold_since = now()
         WHERE id = $1 AND state = 'pending'",
        id,
        Json(why) as _
    )
    .execute(&mut *db)
    .await?;
    notify(db, SETTLED_CHANNEL, "").await
}

/// How some changes stand together.
pub struct Standing {
    pub pending: i64,
    pub refused: i64,
    /// The first.
    pub refusal: Option<KafkaError>,
}

pub async fn standing(db: &mut Db, ids: &[i64]) -> Result<Standing> {
    let query = sqlx::query_as!(
        Standing,
        r#"SELECT count(*) FILTER (WHERE state = 'pending') AS "pending!",
            count(*) FILTER (WHERE state = 'refused') AS "refused!",
            (array_agg(refusal ORDER BY id) FILTER (WHERE state = 'refused'))[1] AS "refusal!: Json<Option<KafkaError>>"
        FROM changes WHERE id = ANY($1) AND state <> 'done'"#,
        ids
    );
    Ok(query.fetch_one(db).await?)
}

/// A change that has not succeeded: refused, or else still pending.
#[derive(Debug, Clone)]
pub struct Unfinished {
    pub id: i64,
    pub refusal: Option<KafkaError>,
}

pub async fn unfinished(db: &mut Db, ids: &[i64]) -> Result<Vec<Unfinished>> {
    let query = sqlx::query_as!(
        Unfinished,
        r#"SELECT id AS "id!", CASE state WHEN 'refused' THEN refusal END AS "refusal!: Json<Option<KafkaError>>"
        FROM changes WHERE id = ANY($1) AND state <> 'done'
        UNION ALL SELECT change_id, $2::jsonb FROM failures WHERE change_id = ANY($1) ORDER BY 1"#,
        ids,
        Json(KafkaError::invalid("It failed. The audit log says why.")) as _
    );
    Ok(query.fetch_all(db).await?)
}

/// Forgets successes after a day, and failures after a week. One stays while a removal of its run must not go ahead.
pub async fn prune(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "WITH done AS (DELETE FROM changes WHERE cluster = $1 AND state = 'done' AND created_at < now() - interval '1 day'),
             failed AS (
                 DELETE FROM changes c
                 WHERE cluster = $1 AND state = 'refused' AND created_at < now() - interval '7 days' AND untold_since IS NULL
                     AND NOT EXISTS (SELECT FROM requests WHERE state = 'open' AND run = c.run)
                     AND NOT EXISTS (SELECT FROM changes WHERE state = 'pending' AND run = c.run)
                 RETURNING id, is_unknown, refusal),
             asked AS (UPDATE requests r SET state = 'failed', note = 'Kafka refused: ' || (f.refusal ->> 'message') FROM failed f
                 WHERE r.cluster = $1 AND r.state = 'approved' AND f.id = ANY(r.change_ids))
         INSERT INTO failures SELECT id, is_unknown FROM failed",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}
