//! The deprecated topics that have yet to retire.

use model::names::retirement_path;
use model::retirement::Deprecation;
use model::typed::{ClusterName, TeamName, TopicId, TopicName};
use time::OffsetDateTime;

use crate::column::Json;
use crate::{Db, Result};

#[derive(Debug, Clone)]
pub struct Retiring {
    pub id: TopicId,
    pub name: TopicName,
    pub team: TeamName,
    pub deprecation: Deprecation,
    pub reminded_at: Option<OffsetDateTime>,
}

/// By name.
pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Retiring>> {
    let query = sqlx::query_as!(
        Retiring,
        r#"SELECT id, name, team, deprecation AS "deprecation!: Json<Deprecation>", reminded_at FROM topics
        WHERE cluster = $1 AND deprecation IS NOT NULL AND status = 'active' ORDER BY name"#,
        cluster.as_str()
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn mark_reminded(db: &mut Db, topic: TopicId) -> Result<()> {
    sqlx::query!("UPDATE topics SET reminded_at = now() WHERE id = $1", topic.0).execute(db).await?;
    Ok(())
}

/// Whether a change to the topic is on its way, or Kafka has refused one within the hour.
pub async fn is_unsettled(db: &mut Db, topic: TopicId) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM changes WHERE topic_id = $1 AND state = 'pending')
            OR EXISTS (SELECT FROM changes WHERE topic_id = $1 AND state = 'refused' AND created_at > now() - interval '1 hour'
                AND work ->> 'kind' IN ('hold', 'quarantine', 'repair_acls')) AS "is!""#,
        topic.0
    );
    Ok(query.fetch_one(db).await?)
}

/// Leaves the deprecated topics that name this one with no successor, and tells their teams.
pub async fn lose_successor(db: &mut Db, heir: TopicId, only_if_quarantined: bool) -> Result<()> {
    let query = sqlx::query!(
        "UPDATE topics t SET deprecation = t.deprecation - 'successor', version = t.version + 1 FROM topics heir
        WHERE heir.id = $1 AND (heir.status = 'quarantined' OR NOT $2)
            AND t.cluster = heir.cluster AND t.deprecation IS NOT NULL AND t.deprecation ->> 'successor' = heir.name
        RETURNING t.cluster, t.name, t.team, heir.name AS heir",
        heir.0,
        only_if_quarantined
    );
    let fate = if only_if_quarantined { "quarantined" } else { "gone" };
    for old in query.fetch_all(&mut *db).await? {
        let text =
            format!("{}, which was to take the place of {}, is {fate}. Name another successor.", old.heir, old.name);
        let path = retirement_path(&old.cluster, &old.name);
        let notice = engine::Notice::new("topic.successor_deleted", vec![old.team.into()], text, path);
        super::outbox::notify(db, &old.cluster.into(), &[notice]).await?;
    }
    Ok(())
}
