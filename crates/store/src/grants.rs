//! Grants, and the rules that each holds.

use std::collections::BTreeSet;

use model::acl::Rule;
use model::audit::Author;
use model::grant::GrantSpec;
use model::record::{Grant, GrantStatus, ManagedBy, TopicRecord};
use model::typed::{ClusterName, GrantId, SourceId, TeamName, TopicId, UserId};
use serde::Serialize;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Db, Result};
use crate::column::{Json, Maybe, Word, texts, uuids};

pub async fn by_ids(db: &mut Db, cluster: &ClusterName, ids: &[GrantId]) -> Result<Vec<Grant>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as!(
        Grant,
        r#"SELECT id AS "id!", user_id AS "user_id!", user_name AS "user!", principal AS "principal!",
            topic_id AS "topic_id!: Maybe<TopicId>", team AS "team!: Maybe<TeamName>", organisation,
            spec AS "spec!: Json<GrantSpec>", status AS "status!: Word<GrantStatus>", expires_at,
            acls AS "acls!: Json<BTreeSet<Rule>>", source AS "source!: Json<Option<ManagedBy>>",
            NULL::text AS obstacle, NULL::text AS iam_policy
        FROM grant_records g WHERE cluster = $1 AND id = ANY($2)"#,
        cluster.as_str(),
        &uuids(ids)
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Grant>> {
    let query = sqlx::query_as!(
        Grant,
        r#"SELECT id AS "id!", user_id AS "user_id!", user_name AS "user!", principal AS "principal!",
            topic_id AS "topic_id!: Maybe<TopicId>", team AS "team!: Maybe<TeamName>", organisation,
            spec AS "spec!: Json<GrantSpec>", status AS "status!: Word<GrantStatus>", expires_at,
            acls AS "acls!: Json<BTreeSet<Rule>>", source AS "source!: Json<Option<ManagedBy>>",
            NULL::text AS obstacle, NULL::text AS iam_policy
        FROM grant_records g WHERE cluster = $1 ORDER BY user_name, id"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn of_users(db: &mut Db, cluster: &ClusterName, users: &[UserId]) -> Result<Vec<Grant>> {
    let query = sqlx::query_as!(
        Grant,
        r#"SELECT id AS "id!", user_id AS "user_id!", user_name AS "user!", principal AS "principal!",
            topic_id AS "topic_id!: Maybe<TopicId>", team AS "team!: Maybe<TeamName>", organisation,
            spec AS "spec!: Json<GrantSpec>", status AS "status!: Word<GrantStatus>", expires_at,
            acls AS "acls!: Json<BTreeSet<Rule>>", source AS "source!: Json<Option<ManagedBy>>",
            NULL::text AS obstacle, NULL::text AS iam_policy
        FROM grant_records g WHERE cluster = $1 AND user_id = ANY($2) ORDER BY user_name, id"#,
        cluster.as_str(),
        &uuids(users)
    );
    Ok(query.fetch_all(db).await?)
}

/// The grants that bear on any of these topics: by name, by prefix or by wildcard.
pub async fn touching(db: &mut Db, cluster: &ClusterName, topics: &[impl AsRef<str>]) -> Result<Vec<Grant>> {
    // The subqueries hide how many topics there are, so that Postgres plans this only once.
    let query = sqlx::query_as!(
        Grant,
        r#"SELECT id AS "id!", user_id AS "user_id!", user_name AS "user!", principal AS "principal!",
            topic_id AS "topic_id!: Maybe<TopicId>", team AS "team!: Maybe<TeamName>", organisation,
            spec AS "spec!: Json<GrantSpec>", status AS "status!: Word<GrantStatus>", expires_at,
            acls AS "acls!: Json<BTreeSet<Rule>>", source AS "source!: Json<Option<ManagedBy>>",
            NULL::text AS obstacle, NULL::text AS iam_policy
        FROM grant_records g WHERE cluster = $1 AND id = ANY(ARRAY(
            SELECT grant_id FROM grant_rules
            WHERE resource = 'topic' AND pattern = 'literal' AND name = ANY((SELECT $2::text[]) || '*'::text)
            UNION
            SELECT grant_id FROM grant_rules, unnest((SELECT $2::text[])) topic
            WHERE resource = 'topic' AND pattern = 'prefixed' AND starts_with(topic, name)))
        ORDER BY user_name, id"#,
        cluster.as_str(),
        &texts(topics) as &[&str]
    );
    Ok(query.fetch_all(db).await?)
}

/// One whose revoke Kafka has refused lately waits a while.
pub async fn expired(db: &mut Db, cluster: &ClusterName) -> Result<Vec<GrantId>> {
    let query = sqlx::query_scalar!(
        "SELECT id FROM grants g WHERE cluster = $1 AND expires_at <= now() AND status <> 'revoking' AND NOT EXISTS (
            SELECT FROM changes
            WHERE state = 'refused' AND created_at > now() - interval '10 minutes' AND work ->> 'grant' = g.id::text)
        ORDER BY id",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(GrantId).collect())
}

#[derive(Serialize)]
struct Row<'a> {
    id: GrantId,
    user_id: UserId,
    topic_id: Option<TopicId>,
    spec: &'a GrantSpec,
    status: GrantStatus,
    #[serde(with = "time::serde::rfc3339::option")]
    expires_at: Option<OffsetDateTime>,
    source_id: Option<SourceId>,
}

fn row(grant: &Grant) -> Row<'_> {
    let Grant { id, user_id, topic_id, status, expires_at, .. } = *grant;
    Row {
        id,
        user_id,
        topic_id,
        status,
        expires_at,
        spec: &grant.spec,
        source_id: grant.source.as_ref().map(|by| by.id),
    }
}

async fn insert_rules(db: &mut Db, grants: &[&Grant]) -> Result<()> {
    #[derive(Serialize)]
    struct Held<'a> {
        grant_id: GrantId,
        #[serde(flatten)]
        rule: &'a Rule,
    }
    let rules = grants.iter().flat_map(|grant| grant.acls.iter().map(|rule| Held { grant_id: grant.id, rule }));
    sqlx::query!(
        "INSERT INTO grant_rules SELECT * FROM jsonb_populate_recordset(NULL::grant_rules, $1)",
        Json(Vec::from_iter(rules)) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn insert(db: &mut Db, cluster: &ClusterName, grants: &[&Grant], by: Option<&Author>) -> Result<()> {
    if grants.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO grants (id, cluster, user_id, topic_id, spec, status, expires_at, source_id, asked_by, approved_by)
        SELECT id, $1, user_id, topic_id, spec, status, expires_at, source_id, $3, $4
        FROM jsonb_populate_recordset(NULL::grants, $2)",
        cluster.as_str(),
        Json(Vec::from_iter(grants.iter().copied().map(row))) as _, by.map(|by| &by.label), by.map_or(&[][..], |by| &by.approved_by)
    )
    .execute(&mut *db)
    .await?;
    insert_rules(db, grants).await
}

/// Each grant as it was, and as it is to be.
pub async fn update(db: &mut Db, grants: &[(&Grant, &Grant)]) -> Result<()> {
    if grants.is_empty() {
        return Ok(());
    }
    let reruled: Vec<&Grant> = grants.iter().filter(|(old, new)| old.acls != new.acls).map(|(_, new)| *new).collect();
    sqlx::query!(
        "WITH cleared AS (DELETE FROM grant_rules WHERE grant_id = ANY($2))
        UPDATE grants g SET topic_id = n.topic_id, spec = n.spec, status = n.status, expires_at = n.expires_at,
            source_id = n.source_id
        FROM jsonb_populate_recordset(NULL::grants, $1) n WHERE g.id = n.id",
        Json(Vec::from_iter(grants.iter().map(|(_, new)| row(new)))) as _,
        &Vec::from_iter(reruled.iter().map(|grant| grant.id.0))
    )
    .execute(&mut *db)
    .await?;
    insert_rules(db, &reruled).await
}

/// Changes the status of those that still have `from`.
pub async fn move_status(db: &mut Db, ids: &[GrantId], from: GrantStatus, to: GrantStatus) -> Result<()> {
    let (from, to) = (from.to_string(), to.to_string());
    if !ids.is_empty() {
        sqlx::query!("UPDATE grants SET status = $3 WHERE id = ANY($1) AND status = $2", &uuids(ids), from, to)
            .execute(db)
            .await?;
    }
    Ok(())
}

pub async fn remove(db: &mut Db, ids: &[GrantId]) -> Result<()> {
    if !ids.is_empty() {
        sqlx::query!("DELETE FROM grants WHERE id = ANY($1)", &uuids(ids)).execute(db).await?;
    }
    Ok(())
}

/// Starts revoking every grant on a topic that is gone.
pub async fn detach_all(db: &mut Db, cluster: &ClusterName, topic: &TopicRecord) -> Result<()> {
    for grant in touching(db, cluster, std::slice::from_ref(&topic.name)).await? {
        match engine::split_grant(&grant, &topic.name, Some(topic.id), Uuid::now_v7().into()) {
            Some((Some(rest), leaving)) => {
                update(db, &[(&grant, &rest)]).await?;
                insert(db, cluster, &[&leaving], None).await?;
            }
            Some((None, leaving)) => update(db, &[(&grant, &leaving)]).await?,
            None => {}
        }
    }
    Ok(())
}

/// Marks the grants whose end is near and has not been announced, and returns them. Near is a week, or half a grant's life.
pub async fn announce_expiries(db: &mut Db, cluster: &ClusterName) -> Result<Vec<GrantId>> {
    let query = sqlx::query_scalar!(
        "UPDATE grants SET announced = expires_at WHERE id IN (
             SELECT id FROM grants
             WHERE cluster = $1 AND expires_at BETWEEN now() AND now() + interval '7 days' AND status = 'active'
               AND announced IS DISTINCT FROM expires_at AND expires_at - now() < now() - created_at
             LIMIT 200 FOR UPDATE SKIP LOCKED)
         RETURNING id",
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?.into_iter().map(GrantId).collect())
}

/// Those that end within a week, the soonest first. With `teams`, only their users' and those on their topics.
pub async fn expiring(
    db: &mut Db,
    cluster: &ClusterName,
    teams: Option<&[TeamName]>,
    limit: i64,
) -> Result<Vec<GrantId>> {
    let query = sqlx::query_scalar!(
        "SELECT g.id FROM grants g JOIN kafka_users u ON u.id = g.user_id LEFT JOIN topics t ON t.id = g.topic_id
         WHERE g.cluster = $1 AND expires_at BETWEEN now() AND now() + interval '7 days' AND g.status <> 'revoking'
           AND ($2::text[] IS NULL OR u.team = ANY($2) OR t.team = ANY($2))
         ORDER BY expires_at LIMIT $3",
        cluster.as_str(),
        teams.map(texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?.into_iter().map(GrantId).collect())
}
