//! The records of owned topics.

use std::collections::BTreeSet;

use engine::Work;
use model::about::About;
use model::acl::Resource;
use model::audit::{Author, Entry};
use model::configs::Configs;
use model::ownership::Name;
use model::record::Hold;
use model::record::{ManagedBy, Status, TopicRecord};
use model::retirement::Deprecation;
use model::topic::Delta;
use model::typed::{ClusterName, SourceId, TeamName, TopicId, TopicName};
use serde::Serialize;
use uuid::Uuid;

use super::audit;
use super::changes;
use super::{Db, Result, acls, grants};
use crate::column::{Json, Word, texts, uuids};

#[derive(Serialize)]
pub(super) struct Row<'a> {
    #[serde(flatten)]
    topic: &'a TopicRecord,
    source_id: Option<SourceId>,
}

pub(super) fn row(topic: &TopicRecord) -> Row<'_> {
    Row { topic, source_id: topic.source.as_ref().map(|by| by.id) }
}

pub async fn insert(db: &mut Db, cluster: &ClusterName, topics: &[&TopicRecord]) -> Result<()> {
    if topics.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO topics (id, cluster, name, team, status, description, organisation, partitions,
            replication_factor, configs, kafka_id, by_application, source_id, prior_subjects, masks, about, deprecation)
        SELECT id, $1, name, team, status, description, organisation, partitions,
            replication_factor, configs, kafka_id, by_application, source_id, prior_subjects, masks, about, deprecation
        FROM jsonb_populate_recordset(NULL::topics, $2)",
        cluster.as_str(),
        Json(Vec::from_iter(topics.iter().copied().map(row))) as _
    )
    .execute(&mut *db)
    .await?;
    let ids: Vec<Uuid> = topics.iter().map(|topic| topic.id.0).collect();
    // Adopted ACLs can name a topic before it has a record.
    sqlx::query!(
        "UPDATE grants g SET topic_id = t.id FROM topics t JOIN grant_rules r ON r.name = t.name
        WHERE t.id = ANY($2) AND g.id = r.grant_id AND g.cluster = $1 AND g.topic_id IS NULL
            AND g.spec ->> 'topic' = t.name",
        cluster.as_str(),
        &ids
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn by_name(db: &mut Db, cluster: &ClusterName, name: &str) -> Result<Option<TopicRecord>> {
    let ids = ids_under(db, cluster, [&Name::literal(Resource::Topic, name)]).await?;
    Ok(by_ids(db, &ids).await?.into_iter().find(|topic| topic.name == name))
}

/// Of the topics that any of these names or prefixes touches, with `.` and `_` as one character.
pub async fn ids_under<'a>(
    db: &mut Db,
    cluster: &ClusterName,
    names: impl IntoIterator<Item = &'a Name>,
) -> Result<Vec<TopicId>> {
    // Topic names are ASCII, and all of it sorts before DEL.
    let range = |name: &Name| (name.key(), name.key() + if name.is_prefix() { "\x7f" } else { "" });
    let (firsts, lasts): (Vec<String>, Vec<String>) = names.into_iter().map(range).unzip();
    if firsts.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_scalar!(
        "SELECT DISTINCT id FROM unnest($2::text[], $3::text[]) AS given (first, last),
            LATERAL (SELECT id FROM topics WHERE cluster = $1 AND collision_key BETWEEN first AND last OFFSET 0) found",
        cluster.as_str(),
        &firsts,
        &lasts
    );
    Ok(query.fetch_all(db).await?.into_iter().map(TopicId).collect())
}

pub async fn ids_of_teams(db: &mut Db, cluster: &ClusterName, teams: &[TeamName]) -> Result<Vec<TopicId>> {
    let query = sqlx::query_scalar!(
        "SELECT id FROM topics WHERE cluster = $1 AND team = ANY($2)",
        cluster.as_str(),
        &texts(teams) as &[&str]
    );
    Ok(query.fetch_all(db).await?.into_iter().map(TopicId).collect())
}

/// The names of those that are still being created.
pub async fn pending(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<String>> {
    let query =
        sqlx::query_scalar!("SELECT name FROM topics WHERE cluster = $1 AND status = 'pending'", cluster.as_str());
    Ok(query.fetch_all(db).await?.into_iter().collect())
}

pub async fn by_ids(db: &mut Db, ids: &[TopicId]) -> Result<Vec<TopicRecord>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as!(
        TopicRecord,
        r#"SELECT id AS "id!", name AS "name!", team AS "team!", status AS "status!: Word<Status>",
            description AS "description!", organisation, partitions AS "partitions!",
            replication_factor AS "replication_factor!", configs AS "configs!: Json<Configs>", kafka_id, purge_at,
            by_application AS "by_application!", version AS "version!", prior_subjects, source AS "source!: Json<Option<ManagedBy>>",
            edits AS "edits!: Json<Vec<Delta>>", hold AS "hold!: Json<Option<Hold>>", masks AS "masks!",
                  about AS "about!: Json<About>",
            deprecation AS "deprecation!: Json<Option<Deprecation>>"
        FROM topic_records t WHERE id = ANY($1)"#,
        &uuids(ids)
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn by_id(db: &mut Db, id: TopicId) -> Result<Option<TopicRecord>> {
    Ok(by_ids(db, &[id]).await?.pop())
}

/// All of a cluster's, or one team's there.
pub async fn all(db: &mut Db, cluster: &ClusterName, team: Option<&str>) -> Result<Vec<TopicRecord>> {
    let query = sqlx::query_as!(
        TopicRecord,
        r#"SELECT id AS "id!", name AS "name!", team AS "team!", status AS "status!: Word<Status>",
            description AS "description!", organisation, partitions AS "partitions!",
            replication_factor AS "replication_factor!", configs AS "configs!: Json<Configs>", kafka_id, purge_at,
            by_application AS "by_application!", version AS "version!", prior_subjects, source AS "source!: Json<Option<ManagedBy>>",
            edits AS "edits!: Json<Vec<Delta>>", hold AS "hold!: Json<Option<Hold>>", masks AS "masks!",
                  about AS "about!: Json<About>",
            deprecation AS "deprecation!: Json<Option<Deprecation>>"
        FROM topic_records t WHERE cluster = $1 AND ($2::text IS NULL OR team = $2) ORDER BY name"#,
        cluster.as_str(),
        team
    );
    Ok(query.fetch_all(db).await?)
}

/// The names of the topics that a source manages.
pub async fn managed_by(db: &mut Db, cluster: &ClusterName, source: &str) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "SELECT t.name FROM topics t JOIN sources s ON s.id = t.source_id WHERE t.cluster = $1 AND s.name = $2",
        cluster.as_str(),
        source
    );
    Ok(query.fetch_all(db).await?)
}

/// The names of quarantined topics whose time is up. One with a gap in its quarantine or a change on its way is not yet due.
pub async fn due_for_purge(db: &mut Db, cluster: &ClusterName) -> Result<Vec<TopicName>> {
    let query = sqlx::query_scalar!(
        "SELECT name FROM topics t WHERE cluster = $1 AND status = 'quarantined' AND purge_at <= now()
            AND NOT EXISTS (SELECT FROM drift
                WHERE topic_id = t.id AND finding ->> 'principal' = 'User:*' AND finding ->> 'kind' = 'missing_acl')
            AND NOT EXISTS (SELECT FROM changes WHERE topic_id = t.id AND state = 'pending')",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(TopicName::from).collect())
}

/// The names of the topics whose retention is to be suspended, or to return.
pub async fn due_for_hold(db: &mut Db, cluster: &ClusterName) -> Result<Vec<TopicName>> {
    let query = sqlx::query_scalar!(
        "SELECT name FROM topics WHERE cluster = $1 AND (status = 'quarantined' AND purge_at > now() AND hold IS NULL
             OR status = 'active' AND hold IS NOT NULL AND (hold -> 'until') <> 'null'
                 AND (hold ->> 'until')::bigint <= extract(epoch FROM now()))",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(TopicName::from).collect())
}

/// Saves what people decide about a topic, which makes open forms stale.
pub async fn save(db: &mut Db, topic: &TopicRecord) -> Result<()> {
    sqlx::query!(
        "UPDATE topics SET team = $2, status = $3, description = $4, organisation = $5, purge_at = $6, hold = $7, about = $8,
             version = version + 1
        WHERE id = $1",
        topic.id.0,
        topic.team.as_str(),
        topic.status.to_string(),
        topic.description,
        topic.organisation,
        topic.purge_at,
        topic.hold.as_ref().map(Json) as _, Json(&topic.about) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Quarantines a topic for a whole period from now, whatever part of one it has served.
pub async fn restart_quarantine(db: &mut Db, id: TopicId, period: std::time::Duration) -> Result<()> {
    sqlx::query!(
        "UPDATE topics SET status = 'quarantined', purge_at = now() + make_interval(secs => $2),
             hold = hold - 'until', version = version + 1
        WHERE id = $1",
        id.0,
        period.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Records settings that the broker has.
pub async fn merge(db: &mut Db, id: TopicId, delta: &Delta) -> Result<()> {
    sqlx::query!(
        "UPDATE topics SET partitions = coalesce($2, partitions), replication_factor = coalesce($3, replication_factor),
            configs = jsonb_strip_nulls(configs || $4)
        WHERE id = $1",
        id.0, delta.partitions, delta.replication_factor, Json(&delta.configs) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Ties records to the topics on the broker, and takes over their settings.
pub async fn confirm(db: &mut Db, topics: &[TopicRecord]) -> Result<()> {
    sqlx::query!(
        "UPDATE topics t SET status = CASE t.status WHEN 'pending' THEN 'active' ELSE t.status END,
            kafka_id = n.kafka_id, partitions = n.partitions, replication_factor = n.replication_factor,
            configs = n.configs
        FROM jsonb_populate_recordset(NULL::topics, $1) n WHERE t.id = n.id",
        Json(topics) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Forgets a topic with its grants, and frees its name. Whoever has that next takes no deprecated topic's place.
pub async fn remove(db: &mut Db, id: TopicId) -> Result<()> {
    super::retirements::lose_successor(db, id, false).await?;
    sqlx::query!(
        "WITH gone AS (DELETE FROM topics WHERE id = $1 RETURNING cluster, name, status),
        waiting AS (
            DELETE FROM grants g USING gone, grant_rules r
            WHERE gone.status = 'pending' AND g.status = 'pending' AND r.grant_id = g.id
                AND (g.cluster, r.resource, r.pattern, r.name) = (gone.cluster, 'topic', 'literal', gone.name))
        DELETE FROM reservations r USING gone
        WHERE gone.status <> 'pending'
            AND (r.cluster, r.resource, r.pattern, r.name) = (gone.cluster, 'topic', 'literal', gone.name)",
        id.0
    )
    .execute(db)
    .await?;
    Ok(())
}

/// [`remove`], for a topic that was never created. Its grants may by now be all that keeps an ACL on
/// the broker, such as one on a group that they shared with a revoked grant, so those are queued to go.
pub async fn abandon(db: &mut Db, cluster: &ClusterName, topic: &TopicRecord) -> Result<()> {
    let reaching = grants::touching(db, cluster, std::slice::from_ref(&topic.name)).await?;
    let ids = Vec::from_iter(reaching.iter().map(|grant| grant.id));
    let held: BTreeSet<_> = acls::of_grants(db, &ids).await?.into_values().flatten().collect();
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

/// Each topic that has masks, with them.
pub async fn masked(db: &mut Db, cluster: &ClusterName) -> Result<Vec<(TopicId, String, Vec<String>)>> {
    let query =
        sqlx::query!("SELECT id, name, masks FROM topics WHERE cluster = $1 AND masks <> '{}'", cluster.as_str());
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (TopicId(row.id), row.name, row.masks)).collect())
}
