//! Grants, and the rules that each holds.

use std::collections::BTreeSet;

use model::acl::Rule;
use model::grant::GrantSpec;
use model::record::{Grant, GrantStatus};
use serde::Serialize;
use sqlx::types::Json;
use time::OffsetDateTime;
use uuid::Uuid;

use super::sources::{self, source_sql};
use super::{Db, Result};

macro_rules! select {
    ($filter:literal) => {
        concat!(
            "SELECT", source_sql!("g"), ", g.*, u.name AS user, u.team, u.organisation,
                (SELECT principal FROM credentials WHERE user_id = u.id ORDER BY retiring, created_at DESC LIMIT 1),
                (SELECT coalesce(jsonb_agg(to_jsonb(r) - 'grant_id'), '[]') FROM grant_rules r WHERE grant_id = g.id) AS acls
            FROM grants g JOIN kafka_users u ON u.id = g.user_id WHERE g.cluster = $1 ",
            $filter,
            " ORDER BY u.name, g.id"
        )
    };
}

pub async fn by_id(db: &mut Db, cluster: &str, id: Uuid) -> Result<Option<Grant>> {
    sqlx::query_as(select!("AND g.id = $2")).bind(cluster).bind(id).fetch_optional(db).await
}

pub async fn all(db: &mut Db, cluster: &str) -> Result<Vec<Grant>> {
    sqlx::query_as(select!("")).bind(cluster).fetch_all(db).await
}

pub async fn of_user(db: &mut Db, cluster: &str, user: Uuid) -> Result<Vec<Grant>> {
    sqlx::query_as(select!("AND g.user_id = $2")).bind(cluster).bind(user).fetch_all(db).await
}

/// The grants that bear on any of these topics: by name, by prefix or by wildcard.
pub async fn touching(db: &mut Db, cluster: &str, topics: &[String]) -> Result<Vec<Grant>> {
    // The subqueries hide how many topics there are, so that Postgres plans this only once.
    let sql = select!("AND g.id = ANY(ARRAY(
        SELECT grant_id FROM grant_rules WHERE resource = 'topic' AND pattern = 'literal' AND name = ANY((SELECT $2::text[]) || '*'::text)
        UNION SELECT grant_id FROM grant_rules, unnest((SELECT $2::text[])) topic WHERE resource = 'topic' AND pattern = 'prefixed' AND starts_with(topic, name)))");
    sqlx::query_as(sql).bind(cluster).bind(topics).fetch_all(db).await
}

pub async fn expired(db: &mut Db, cluster: &str) -> Result<Vec<Grant>> {
    sqlx::query_as(select!("AND g.expires_at <= now() AND g.status <> 'revoking' AND NOT EXISTS (
        SELECT FROM changes WHERE state = 'refused' AND created_at > now() - interval '10 minutes' AND work ->> 'grant' = g.id::text)")).bind(cluster).fetch_all(db).await
}

#[derive(Debug, Clone, Serialize)]
pub struct NewGrant {
    pub id: Uuid,
    pub user_id: Uuid,
    pub topic_id: Option<Uuid>,
    pub spec: GrantSpec,
    pub rules: BTreeSet<Rule>,
    pub status: GrantStatus,
    #[serde(with = "time::serde::rfc3339::option")]
    pub expires_at: Option<OffsetDateTime>,
}

pub async fn insert(db: &mut Db, cluster: &str, grants: &[NewGrant]) -> Result<()> {
    let sql = "WITH made AS (
            INSERT INTO grants (id, cluster, user_id, topic_id, spec, status, expires_at)
            SELECT id, $1, user_id, topic_id, spec, status, expires_at FROM jsonb_populate_recordset(NULL::grants, $2))
        INSERT INTO grant_rules
        SELECT (g ->> 'id')::uuid, r.resource, r.name, r.pattern, r.operation, r.permission, r.host
        FROM jsonb_array_elements($2) g, jsonb_populate_recordset(NULL::grant_rules, g -> 'rules') r";
    sqlx::query(sql).bind(cluster).bind(Json(grants)).execute(db).await.map(drop)
}

/// Changes a grant's status, if it still is `from`.
pub async fn move_status(db: &mut Db, id: Uuid, from: GrantStatus, to: GrantStatus) -> Result<()> {
    sqlx::query("UPDATE grants SET status = $3 WHERE id = $1 AND status = $2")
        .bind(id)
        .bind(from)
        .bind(to)
        .execute(db)
        .await
        .map(drop)
}

pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM grants WHERE id = $1").bind(id).execute(db).await.map(drop)
}

/// Replaces a grant with one that holds only `rules`. With none left, the grant goes.
pub async fn narrow(db: &mut Db, cluster: &str, grant: &Grant, spec: GrantSpec, rules: BTreeSet<Rule>) -> Result<()> {
    remove(db, grant.id).await?;
    if rules.is_empty() {
        return Ok(());
    }
    let topic_id = grant.topic_id.filter(|_| rules.iter().any(|rule| rule.topic().is_some()));
    insert(
        db,
        cluster,
        &[NewGrant {
            id: grant.id,
            user_id: grant.user_id,
            topic_id,
            spec,
            rules,
            status: grant.status,
            expires_at: grant.expires_at,
        }],
    )
    .await?;
    sources::mark(db, grant.id, grant.source.as_ref().map(|by| by.id)).await
}

/// Starts revoking what a grant gives on one topic, and returns the grant that now holds that.
///
/// A grant of several topics is split, so that the rest of it keeps working.
pub async fn detach(
    db: &mut Db,
    cluster: &str,
    grant: &Grant,
    topic: &model::record::TopicRecord,
) -> Result<Option<Uuid>> {
    let (taken, kept): (BTreeSet<Rule>, BTreeSet<Rule>) =
        grant.acls.iter().cloned().partition(|rule| rule.topic() == Some(&topic.name));
    if grant.topic_id == Some(topic.id) {
        return move_status(db, grant.id, grant.status, GrantStatus::Revoking).await.map(|()| Some(grant.id));
    }
    if taken.is_empty() {
        return Ok(None);
    }
    narrow(db, cluster, grant, grant.spec.clone().without_topic(&topic.name), kept).await?;
    let (id, spec) = (Uuid::now_v7(), GrantSpec::Custom { rules: taken.iter().cloned().collect() });
    let part = NewGrant {
        id,
        user_id: grant.user_id,
        topic_id: Some(topic.id),
        spec,
        rules: taken,
        status: GrantStatus::Revoking,
        expires_at: grant.expires_at,
    };
    insert(db, cluster, &[part]).await.map(|()| Some(id))
}

/// Starts revoking every grant on a topic that is gone.
pub async fn detach_all(db: &mut Db, cluster: &str, topic: &model::record::TopicRecord) -> Result<()> {
    for grant in touching(db, cluster, std::slice::from_ref(&topic.name)).await? {
        detach(db, cluster, &grant, topic).await?;
    }
    Ok(())
}
