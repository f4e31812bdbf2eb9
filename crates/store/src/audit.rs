//! The append-only audit log.

use model::audit::{Author, Entry};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Db, Page, Result};

/// A refusal records whatever was sent, so its text is bounded and made fit for Postgres.
fn tame(text: &str, max: usize) -> String {
    text.chars().take(max).map(|c| if c == '\0' { '\u{fffd}' } else { c }).collect()
}

async fn insert(db: &mut Db, author: &Author, entry: &Entry, outcome: &str) -> Result<()> {
    // An entry that names a topic but not its team, as a refusal does, is filed under both.
    let sql = "INSERT INTO audit (actor, person_id, token_id, request_id, action, outcome, cluster, team, object, topic_id, change_id, detail, before, after)
        SELECT $1, $2, $3, $4, $5, $6, $7, coalesce($8, t.team), $9, coalesce($10, t.id), $11, $12, $13, $14
        FROM (SELECT) one LEFT JOIN topics t ON $6 = 'refused' AND t.cluster = $7 AND t.name = $9";
    let short = |text: &Option<String>| text.as_deref().map(|text| tame(text, 100));
    sqlx::query(sql)
        .bind(&author.label)
        .bind(author.person_id)
        .bind(author.token_id)
        .bind(&author.request_id)
        .bind(entry.action)
        .bind(outcome)
        .bind(short(&entry.cluster))
        .bind(short(&entry.team))
        .bind(tame(&entry.object, 600))
        .bind(entry.topic_id)
        .bind(entry.change_id)
        .bind(tame(&entry.detail, 4000))
        .bind(&entry.before)
        .bind(&entry.after)
        .execute(db)
        .await
        .map(drop)
}

/// Records something done, in the transaction that does it.
pub async fn record(db: &mut Db, author: &Author, entry: &Entry) -> Result<()> {
    insert(db, author, entry, "done").await
}

/// [`record`], for thousands of entries at once.
pub async fn record_all(db: &mut Db, author: &Author, entries: &[Entry]) -> Result<()> {
    let sql = "INSERT INTO audit (actor, person_id, token_id, request_id, outcome, action, cluster, team, object, topic_id, change_id, detail, before, after)
        SELECT $1, $2, $3, $4, 'done', action, cluster, team, object, topic_id, change_id, detail, before, after FROM jsonb_populate_recordset(NULL::audit, $5)";
    let query =
        sqlx::query(sql).bind(&author.label).bind(author.person_id).bind(author.token_id).bind(&author.request_id);
    query.bind(sqlx::types::Json(entries)).execute(db).await.map(drop)
}

pub async fn record_refusal(db: &mut Db, author: &Author, entry: &Entry) -> Result<()> {
    insert(db, author, entry, "refused").await
}

/// Follows a change's intent with Kafka's refusal of it.
pub async fn record_kafka_refusal(db: &mut Db, change: i64, why: &str) -> Result<()> {
    let sql = "INSERT INTO audit (actor, person_id, token_id, request_id, action, outcome, cluster, team, object, topic_id, detail)
        SELECT actor, person_id, token_id, request_id, action, 'refused', cluster, team, object, topic_id, $2 FROM audit WHERE change_id = $1";
    sqlx::query(sql).bind(change).bind(tame(why, 4000)).execute(db).await.map(drop)
}

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct AuditRow {
    pub id: i64,
    #[serde(with = "time::serde::rfc3339")]
    pub at: OffsetDateTime,
    pub actor: String,
    pub action: String,
    /// `done`, `refused`, `pending`, or `undone` for an intent that Kafka then refused.
    pub outcome: String,
    pub cluster: Option<String>,
    pub team: Option<String>,
    pub object: String,
    pub detail: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub request_id: Option<String>,
}

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub cluster: String,
    pub team: String,
    /// Part of the actor's name.
    pub actor: String,
    /// The start of an action, such as `topic` or `topic.delete`.
    pub action: String,
    /// Part of the name of what was changed.
    pub q: String,
    /// `done` or `refused`.
    pub outcome: String,
    /// The first day, as `2026-01-31`, in UTC.
    pub from: String,
    /// The last day.
    pub to: String,
    pub cursor: String,
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

/// The rows that a reader may see, within the parsed parts of a filter.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// `None` sees every row.
    pub teams: Option<Vec<String>>,
    pub person_id: Option<Uuid>,
    pub topic_id: Option<Uuid>,
    pub from: Option<OffsetDateTime>,
    pub until: Option<OffsetDateTime>,
    pub before_id: Option<i64>,
    pub limit: i64,
}

/// Newest first.
pub async fn list(db: &mut Db, filter: &AuditFilter, window: &Window) -> Result<Page<AuditRow>> {
    let mut query = sqlx::QueryBuilder::new(
        "SELECT a.id, at, actor, action, a.cluster, team, object, detail, before, after, request_id,
            CASE (SELECT state FROM changes WHERE id = a.change_id) WHEN 'pending' THEN 'pending' WHEN 'refused' THEN 'undone' ELSE outcome END AS outcome
        FROM audit a WHERE true",
    );
    for (start, value, end) in [
        (" AND cluster = ", &filter.cluster, ""),
        (" AND team = ", &filter.team, ""),
        (" AND outcome = ", &filter.outcome, ""),
        (" AND starts_with(action, ", &filter.action, ")"),
        (" AND strpos(lower(actor), lower(", &filter.actor, ")) > 0"),
    ] {
        if !value.is_empty() {
            query.push(start).push_bind(tame(value, 600)).push(end);
        }
    }
    if !filter.q.is_empty() {
        query.push(" AND lower(object) LIKE lower(").push_bind(super::containing(&tame(&filter.q, 600))).push(")");
    }
    if let Some(teams) = &window.teams {
        query
            .push(" AND (team = ANY(")
            .push_bind(teams)
            .push(") OR person_id = ")
            .push_bind(window.person_id)
            .push(")");
    }
    if let Some(topic) = window.topic_id {
        query.push(" AND topic_id = ").push_bind(topic);
    }
    for (test, time) in [(" AND at >= ", window.from), (" AND at < ", window.until)] {
        if let Some(time) = time {
            query.push(test).push_bind(time);
        }
    }
    query
        .push(" AND id < ")
        .push_bind(window.before_id.unwrap_or(i64::MAX))
        .push(" ORDER BY id DESC LIMIT ")
        .push_bind(window.limit + 1);
    let rows: Vec<AuditRow> = query.build_query_as().persistent(filter.q.is_empty()).fetch_all(db).await?;
    Ok(Page::cut(rows, window.limit, |row| row.id.to_string()))
}
