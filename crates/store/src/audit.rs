//! The append-only audit log.

use std::borrow::Cow;

use model::audit::{Author, Entry};
use model::typed::{TeamName, TopicId};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::replanned::Replanned;
use super::{Db, Page, Result};
use crate::column::Json;

const NAME: usize = 100;
const OBJECT: usize = 600;
const DETAIL: usize = 4000;

/// A refusal records whatever was sent, so its text is bounded and made fit for Postgres.
fn tame(text: &str, max: usize) -> String {
    text.chars().take(max).map(|c| if c == '\0' { '\u{fffd}' } else { c }).collect()
}

fn tamed(entry: &Entry) -> Cow<'_, Entry> {
    let Entry { cluster, team, object, detail, .. } = entry;
    let is_tame = |text: &String, max| text.len() <= max && !text.contains('\0');
    if cluster.iter().chain(team).all(|name| is_tame(name, NAME)) && is_tame(object, OBJECT) && is_tame(detail, DETAIL)
    {
        return Cow::Borrowed(entry);
    }
    let [cluster, team] = [cluster, team].map(|name| name.as_deref().map(|name| tame(name, NAME)));
    Cow::Owned(Entry { cluster, team, object: tame(object, OBJECT), detail: tame(detail, DETAIL), ..entry.clone() })
}

async fn insert(db: &mut Db, author: &Author, entries: &[Entry], outcome: &str) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    // An entry that names a topic but not its team, as a refusal does, is filed under both.
    sqlx::query!(
        "INSERT INTO audit (actor, person_id, token_id, request_id, outcome, action, cluster, team, object, topic_id,
            change_id, detail, before, after, approved_by)
         SELECT $1, $2, $3, $4, $5, action, n.cluster, coalesce(n.team, t.team), object, coalesce(topic_id, t.id),
            change_id, detail, before, after, $7
         FROM jsonb_populate_recordset(NULL::audit, $6) n
        LEFT JOIN LATERAL (SELECT id, team FROM topics WHERE $5 = 'refused' AND cluster = n.cluster AND name = object LIMIT 1) t ON true",
        author.label,
        author.person_id,
        author.token_id,
        author.request_id,
        outcome,
        Json(Vec::from_iter(entries.iter().map(tamed))) as _,
        &author.approved_by
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Records something done, in the transaction that does it.
pub async fn record(db: &mut Db, author: &Author, entry: &Entry) -> Result<()> {
    record_all(db, author, std::slice::from_ref(entry)).await
}

pub async fn record_all(db: &mut Db, author: &Author, entries: &[Entry]) -> Result<()> {
    insert(db, author, entries, "done").await
}

pub async fn record_refusal(db: &mut Db, author: &Author, entry: &Entry) -> Result<()> {
    record_refusals(db, author, std::slice::from_ref(entry)).await
}

pub async fn record_refusals(db: &mut Db, author: &Author, entries: &[Entry]) -> Result<()> {
    insert(db, author, entries, "refused").await
}

/// Follows a change's intent with Kafka's refusal of it.
pub async fn record_kafka_refusal(db: &mut Db, change: i64, why: &str) -> Result<()> {
    sqlx::query!(
        "INSERT INTO audit
            (actor, person_id, token_id, request_id, action, outcome, cluster, team, object, topic_id, detail)
        SELECT actor, person_id, token_id, request_id, action, 'refused', cluster, team, object, topic_id, $2
        FROM audit WHERE change_id = $1",
        change,
        tame(why, DETAIL)
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct AuditRow {
    pub id: i64,
    #[serde(with = "time::serde::rfc3339")]
    pub at: OffsetDateTime,
    pub actor: String,
    pub action: String,
    /// `done`, `refused`, `pending`, `undone` for an intent that then failed, or `unknown` if no answer came.
    pub outcome: String,
    pub cluster: Option<String>,
    pub team: Option<String>,
    pub object: String,
    pub detail: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub request_id: Option<String>,
    /// Who approved it, if it was a request.
    pub approved_by: Vec<String>,
}

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub cluster: String,
    pub team: String,
    /// Part of the name of the actor or of an approver.
    pub actor: String,
    /// The start of an action, such as `topic` or `topic.delete`.
    pub action: String,
    /// Part of the name of what was changed: a topic, a Kafka user, a subject or a group.
    pub q: String,
    /// One of those that a row can have.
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
    pub teams: Option<Vec<TeamName>>,
    pub person_id: Option<Uuid>,
    pub topic_id: Option<TopicId>,
    pub from: Option<OffsetDateTime>,
    pub until: Option<OffsetDateTime>,
    pub before_id: Option<i64>,
    pub limit: i64,
}

/// Newest first.
pub async fn list(db: &mut Db, filter: &AuditFilter, window: &Window) -> Result<Page<AuditRow>> {
    let given = |text: &str| (!text.is_empty()).then(|| tame(text, OBJECT));
    let former = match given(&filter.cluster) {
        Some(name) => {
            sqlx::query_scalar!("SELECT former_names FROM clusters WHERE name = $1 AND former_names <> '{}'", name)
                .fetch_optional(&mut *db)
                .await?
        }
        None => None,
    };
    let team_names = super::teams::with_former_names(db, given(&filter.team).as_slice()).await?;
    let teams = match &window.teams {
        Some(own) => Some(super::teams::with_former_names(db, own).await?),
        None => None,
    };
    let query = sqlx::query_as!(
        AuditRow,
        r#"SELECT id, at, actor, action, cluster, team, object, detail, before, after, request_id, approved_by,
            ended.outcome AS "outcome!"
        FROM audit a, LATERAL (SELECT coalesce(
            (SELECT CASE WHEN is_unknown THEN 'unknown' WHEN state = 'refused' THEN 'undone' ELSE state END
                FROM changes WHERE id = a.change_id),
            (SELECT CASE WHEN is_unknown THEN 'unknown' ELSE 'undone' END FROM failures WHERE change_id = a.change_id),
            a.outcome) AS outcome) ended
        WHERE ($1::text IS NULL OR cluster = $1 OR $14::text[] IS NOT NULL AND cluster = ANY($14))
            AND ($2::text IS NULL OR team = $2 OR $15::text[] IS NOT NULL AND team = ANY($15))
            AND ($3::text IS NULL OR (a.outcome = 'refused') = ($3 = 'refused') AND ended.outcome = $3)
            AND ($4::text IS NULL OR starts_with(action, $4))
            AND ($5::text IS NULL OR strpos(lower(actor || ' ' || array_to_string(approved_by, ' ')), lower($5)) > 0)
            AND ($6::text IS NULL OR audit_names(action, object, detail) LIKE lower($6))
            AND ($7::text[] IS NULL OR team = ANY($7) OR person_id = $8)
            AND ($9::uuid IS NULL OR topic_id = $9)
            AND ($10::timestamptz IS NULL OR at >= $10)
            AND ($11::timestamptz IS NULL OR at < $11)
            AND id < $12
        ORDER BY id DESC LIMIT $13"#,
        given(&filter.cluster),
        given(&filter.team),
        given(&filter.outcome),
        given(&filter.action),
        given(&filter.actor),
        given(&filter.q).map(|part| super::containing(&part)),
        teams.as_deref(),
        window.person_id,
        window.topic_id.map(Uuid::from),
        window.from,
        window.until,
        window.before_id.unwrap_or(i64::MAX),
        window.limit + 1,
        former.as_deref(),
        team_names.get(1..).filter(|former| !former.is_empty())
    );
    // A plain list stays prepared, which saves parsing it for every topic's page.
    let searched = [&filter.cluster, &filter.team, &filter.action, &filter.actor, &filter.q];
    let is_plain = searched.iter().all(|text| text.is_empty()) && window.from.or(window.until).is_none();
    let is_plain = is_plain && (filter.outcome.is_empty() || window.topic_id.is_some());
    let rows = if is_plain { query.fetch_all(db).await? } else { query.fetch_all(Replanned(db)).await? };
    Ok(Page::cut(rows, window.limit, |row| row.id.to_string()))
}
