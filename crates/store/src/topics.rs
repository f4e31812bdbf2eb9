//! The records of owned topics.

use model::audit::{Author, Entry};
use model::record::TopicRecord;
use model::topic::Delta;
use sqlx::types::Json;
use uuid::Uuid;

use super::audit;
use super::changes::{self, Work};
use super::sources::source_sql;
use super::{Db, Result, acls, grants};

/// SQL for the pending edits of the topic `t`, as a JSON list of deltas.
macro_rules! edits_sql {
    () => {
        "(SELECT coalesce(jsonb_agg(coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
          FROM changes c WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate'))"
    };
}
pub(super) use edits_sql;

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT t.*, ", edits_sql!(), " AS edits,", source_sql!("t"), "FROM topics t ", $rest)
    };
}

pub async fn insert(db: &mut Db, cluster: &str, topics: &[TopicRecord], source: Option<Uuid>) -> Result<()> {
    let sql = "INSERT INTO topics (id, cluster, name, team, status, description, organisation, partitions, replication_factor, configs, kafka_id, by_application, source_id)
        SELECT id, $1, name, team, status, description, organisation, partitions, replication_factor, configs, kafka_id, by_application, $3
        FROM jsonb_populate_recordset(NULL::topics, $2)";
    sqlx::query(sql).bind(cluster).bind(Json(topics)).bind(source).execute(&mut *db).await?;
    // Adopted ACLs can name a topic before it has a record.
    let link = "UPDATE grants g SET topic_id = t.id FROM topics t JOIN grant_rules r ON r.name = t.name
        WHERE t.id = ANY($2) AND g.id = r.grant_id AND g.cluster = $1 AND g.topic_id IS NULL AND g.spec ->> 'topic' = t.name";
    sqlx::query(link).bind(cluster).bind(topics.iter().map(|t| t.id).collect::<Vec<_>>()).execute(db).await.map(drop)
}

pub async fn by_name(db: &mut Db, cluster: &str, name: &str) -> Result<Option<TopicRecord>> {
    sqlx::query_as(select!("WHERE cluster = $1 AND name = $2")).bind(cluster).bind(name).fetch_optional(db).await
}

pub async fn by_ids(db: &mut Db, ids: &[Uuid]) -> Result<Vec<TopicRecord>> {
    sqlx::query_as(select!("WHERE t.id = ANY($1)")).bind(ids).fetch_all(db).await
}

pub async fn by_id(db: &mut Db, id: Uuid) -> Result<Option<TopicRecord>> {
    Ok(by_ids(db, &[id]).await?.pop())
}

/// All of a cluster's, or one team's there.
pub async fn all(db: &mut Db, cluster: &str, team: Option<&str>) -> Result<Vec<TopicRecord>> {
    sqlx::query_as(select!("WHERE cluster = $1 AND ($2::text IS NULL OR team = $2) ORDER BY name"))
        .bind(cluster)
        .bind(team)
        .fetch_all(db)
        .await
}

/// The names of the topics that a source manages.
pub async fn managed_by(db: &mut Db, cluster: &str, source: &str) -> Result<Vec<String>> {
    let sql = "SELECT t.name FROM topics t JOIN sources s ON s.id = t.source_id WHERE t.cluster = $1 AND s.name = $2";
    sqlx::query_scalar(sql).bind(cluster).bind(source).fetch_all(db).await
}

/// The id of each of a cluster's topics, by its name.
pub async fn ids(db: &mut Db, cluster: &str) -> Result<std::collections::BTreeMap<String, Uuid>> {
    let sql = "SELECT name, id FROM topics WHERE cluster = $1";
    Ok(sqlx::query_as::<_, (String, Uuid)>(sql).bind(cluster).fetch_all(db).await?.into_iter().collect())
}

/// The topics whose names have any of these collision keys.
pub async fn colliding(db: &mut Db, cluster: &str, keys: &[String]) -> Result<Vec<TopicRecord>> {
    sqlx::query_as(select!("WHERE cluster = $1 AND collision_key = ANY($2) ORDER BY name"))
        .bind(cluster)
        .bind(keys)
        .fetch_all(db)
        .await
}

/// Quarantined topics whose time is up. One with a gap in its quarantine or a change on its way is not yet due.
pub async fn due_for_purge(db: &mut Db, cluster: &str) -> Result<Vec<TopicRecord>> {
    let sql = select!(
        "WHERE cluster = $1 AND status = 'quarantined' AND purge_at <= now()
        AND NOT EXISTS (SELECT FROM drift WHERE topic_id = t.id AND finding ->> 'principal' = 'User:*' AND finding ->> 'kind' = 'missing_acl')
        AND NOT EXISTS (SELECT FROM changes WHERE topic_id = t.id AND state = 'pending')"
    );
    sqlx::query_as(sql).bind(cluster).fetch_all(db).await
}

/// The topics that a name or prefix touches, with `.` and `_` as one character.
pub async fn overlapping(db: &mut Db, cluster: &str, name: &model::ownership::Name) -> Result<Vec<TopicRecord>> {
    // Topic names are ASCII, and all of it sorts before DEL.
    let last = if name.is_prefix() { format!("{}\x7f", name.key()) } else { name.key() };
    sqlx::query_as(select!("WHERE cluster = $1 AND collision_key BETWEEN $2 AND $3 ORDER BY name"))
        .bind(cluster)
        .bind(name.key())
        .bind(last)
        .fetch_all(db)
        .await
}

/// Saves what people decide about a topic, which makes open forms stale.
pub async fn save(db: &mut Db, topic: &TopicRecord) -> Result<()> {
    let sql = "UPDATE topics SET team = $2, status = $3, description = $4, organisation = $5, purge_at = $6, version = version + 1 WHERE id = $1";
    sqlx::query(sql)
        .bind(topic.id)
        .bind(&topic.team)
        .bind(topic.status)
        .bind(&topic.description)
        .bind(&topic.organisation)
        .bind(topic.purge_at)
        .execute(db)
        .await
        .map(drop)
}

/// Quarantines a topic for a whole period from now, whatever part of one it has served.
pub async fn restart_quarantine(db: &mut Db, id: Uuid, period: std::time::Duration) -> Result<()> {
    let sql = "UPDATE topics SET status = 'quarantined', purge_at = now() + make_interval(secs => $2), version = version + 1 WHERE id = $1";
    sqlx::query(sql).bind(id).bind(period.as_secs_f64()).execute(db).await.map(drop)
}

/// Records settings that the broker has.
pub async fn merge(db: &mut Db, id: Uuid, delta: &Delta) -> Result<()> {
    let sql = "UPDATE topics SET partitions = coalesce($2, partitions), replication_factor = coalesce($3, replication_factor),
        configs = jsonb_strip_nulls(configs || $4) WHERE id = $1";
    sqlx::query(sql)
        .bind(id)
        .bind(delta.partitions)
        .bind(delta.replication_factor)
        .bind(Json(&delta.configs))
        .execute(db)
        .await
        .map(drop)
}

/// Ties records to the topics on the broker, and takes over their settings.
pub async fn confirm(db: &mut Db, topics: &[TopicRecord]) -> Result<()> {
    let sql = "UPDATE topics t SET status = CASE t.status WHEN 'pending' THEN 'active' ELSE t.status END, kafka_id = n.kafka_id,
        partitions = n.partitions, replication_factor = n.replication_factor, configs = n.configs
        FROM jsonb_populate_recordset(NULL::topics, $1) n WHERE t.id = n.id";
    sqlx::query(sql).bind(Json(topics)).execute(db).await.map(drop)
}

/// Forgets a topic with its grants, and frees its name.
pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
    let sql = "WITH gone AS (DELETE FROM topics WHERE id = $1 RETURNING cluster, name, status),
        waiting AS (DELETE FROM grants g USING gone, grant_rules r WHERE gone.status = 'pending' AND g.status = 'pending'
            AND r.grant_id = g.id AND (g.cluster, r.resource, r.pattern, r.name) = (gone.cluster, 'topic', 'literal', gone.name))
        DELETE FROM reservations r USING gone
        WHERE gone.status <> 'pending' AND (r.cluster, r.resource, r.pattern, r.name) = (gone.cluster, 'topic', 'literal', gone.name)";
    sqlx::query(sql).bind(id).execute(db).await.map(drop)
}

/// [`remove`], for a topic that was never created. Its grants may by now be all that keeps an ACL on
/// the broker, such as one on a group that they shared with a revoked grant, so those are queued to go.
pub async fn abandon(db: &mut Db, cluster: &str, topic: &TopicRecord) -> Result<()> {
    let mut held = std::collections::BTreeSet::new();
    for grant in grants::touching(db, cluster, std::slice::from_ref(&topic.name)).await? {
        held.extend(acls::derived(db, acls::Source::Grant(grant.id)).await?);
    }
    remove(db, topic.id).await?;
    let unneeded = &held - &acls::desired_among(db, cluster, &held).await?;
    let left = Vec::from_iter(acls::managed_among(db, cluster, &unneeded).await?);
    if left.is_empty() {
        return Ok(());
    }
    let entry = Entry::new("grant.clear", &topic.name).on(cluster).team(topic.team.as_str()).before(&left);
    let change = changes::queue(db, cluster, None, &Work::RepairAcls { acls: left }).await?;
    audit::record(
        db,
        &Author::portal(),
        &Entry { change_id: Some(change), ..entry.detail("The topic was never created.") },
    )
    .await
}
