//! Passes to read a topic's messages. The audit log keeps those that have ended.

use model::reading::{Holder, Pass};
use model::typed::TopicId;
use uuid::Uuid;

use super::column::{Json, uuids};
use super::{Db, Result};

/// Those that have not ended.
pub async fn of_topics(db: &mut Db, topics: &[TopicId]) -> Result<Vec<Pass>> {
    let query = sqlx::query_as!(
        Pass,
        r#"SELECT id, topic_id, holder AS "holder: Json<Holder>", unmasked, emergency, reason, until
        FROM passes WHERE topic_id = ANY($1) AND until > clock_timestamp() ORDER BY until"#,
        &uuids(topics)
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn insert(db: &mut Db, pass: &Pass) -> Result<()> {
    sqlx::query!(
        "WITH ended AS (DELETE FROM passes WHERE topic_id = $2 AND until < now())
        INSERT INTO passes (id, topic_id, holder, unmasked, emergency, reason, until) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        pass.id, pass.topic_id.0, Json(&pass.holder) as _, pass.unmasked, pass.emergency, pass.reason, pass.until
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM passes WHERE id = $1", id).execute(db).await?;
    Ok(())
}

/// A pass that has not ended, with its topic.
#[derive(Debug, Clone, serde::Serialize, utoipa::ToSchema)]
pub struct HeldPass {
    pub id: Uuid,
    pub cluster: String,
    pub topic: String,
    pub unmasked: bool,
    #[serde(with = "time::serde::rfc3339")]
    pub until: time::OffsetDateTime,
}

pub async fn of_holder(db: &mut Db, holder: Uuid) -> Result<Vec<HeldPass>> {
    let query = sqlx::query_as!(
        HeldPass,
        "SELECT p.id, cluster, name AS topic, unmasked, until FROM passes p JOIN topics t ON t.id = p.topic_id
        WHERE holder ->> 'id' = $1::uuid::text AND until > now() ORDER BY p.id",
        holder
    );
    Ok(query.fetch_all(db).await?)
}
