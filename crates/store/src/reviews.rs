//! Access reviews, and what was decided in them.

use model::acl::Pattern;
use model::review::{ReviewTerms, ReviewedGrant, Ruling};
use model::typed::{ClusterName, TeamName};
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::column::{Json, Word, texts};
use crate::replanned::Replanned;
use crate::{Db, Page, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Review {
    pub id: i64,
    #[serde(flatten)]
    pub terms: ReviewTerms,
    pub started_by: String,
    #[serde(with = "time::serde::rfc3339")]
    pub started_at: OffsetDateTime,
    #[serde(with = "time::serde::rfc3339::option")]
    pub closed_at: Option<OffsetDateTime>,
    /// When the next one starts, and closes this.
    #[serde(with = "time::serde::rfc3339::option")]
    pub next_at: Option<OffsetDateTime>,
}

/// What one grant gives on one topic or prefix.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ReviewItem {
    pub id: i64,
    pub cluster: String,
    pub grant_id: Uuid,
    /// A topic's name, a prefix, or `*`.
    pub name: String,
    pub pattern: Pattern,
    /// Whose owners decide. Null is the admins.
    pub team: Option<String>,
    #[serde(flatten)]
    pub facts: ReviewedGrant,
    pub decision: Option<Ruling>,
    pub decided_by: Option<String>,
    #[serde(with = "time::serde::rfc3339::option")]
    pub decided_at: Option<OffsetDateTime>,
    /// Whether the grant still gives this: now, or when the review was closed.
    pub is_in_force: bool,
}

/// Lists every grant that the terms cover, and returns the review's id. A Streams application's own prefix is no access to decide on.
pub async fn start(db: &mut Db, terms: &ReviewTerms, clusters: &[ClusterName], by: &str) -> Result<i64> {
    let query = sqlx::query_scalar!(
        "INSERT INTO reviews (terms, started_by, next_at) VALUES ($1, $2, now() + $3::bigint * interval '1 ms') RETURNING id",
        Json(terms) as _,
        by,
        terms.every
    );
    let id = query.fetch_one(&mut *db).await?;
    let items = sqlx::query!(
        r#"INSERT INTO review_items (review_id, cluster, grant_id, name, pattern, team, facts)
        SELECT $1, g.cluster, g.id, r.name, r.pattern,
            coalesce(own.team, (SELECT min(team) FROM reservations h WHERE r.pattern = 'prefixed'
                AND (h.cluster, h.resource, h.pattern) = (g.cluster, 'topic', 'prefixed') AND r.name ^@ h.name)),
            jsonb_build_object('user', u.name, 'user_team', u.team, 'asked_by', g.asked_by, 'approved_by', g.approved_by,
                'roles', array_remove(ARRAY[CASE WHEN writes THEN 'producer' END, CASE WHEN reads THEN 'consumer' END], NULL),
                'classification', coalesce($3, own.about ->> 'classification'), 'last_read_at', seen.at,
                'groups', ARRAY(SELECT name FROM grant_rules WHERE grant_id = g.id AND resource = 'group' AND reads GROUP BY name ORDER BY name),
                'is_idle', reads AND NOT writes AND c.history_since IS NOT NULL
                    AND greatest(seen.at, g.created_at, c.history_since) < now() - $4::bigint * interval '1 ms')
        FROM grants g JOIN kafka_users u ON u.id = g.user_id JOIN clusters c ON c.name = g.cluster
        CROSS JOIN LATERAL (
            SELECT name, pattern, bool_or(operation <> 'write') AS reads, bool_or(operation <> 'read') AS writes,
                CASE name WHEN '*' THEN '' ELSE name END AS first,
                CASE WHEN name = '*' THEN chr(127) WHEN pattern = 'prefixed' THEN name || chr(127) ELSE name END AS last
            FROM grant_rules WHERE grant_id = g.id AND (resource, permission) = ('topic', 'allow') AND operation IN ('read', 'write', 'all')
                AND (pattern = 'literal' OR g.spec ->> 'kind' <> 'streams')
            GROUP BY name, pattern) r
        LEFT JOIN topics own ON r.pattern = 'literal' AND (own.cluster, own.name) = (g.cluster, r.name)
        CROSS JOIN LATERAL (
            SELECT max(used.at) AS at FROM observed_topics t, last_uses(t.cluster, t.name, now()) used
            WHERE reads AND t.cluster = g.cluster AND t.name BETWEEN r.first AND r.last AND used.reader <> '' AND EXISTS (
                SELECT FROM credentials login JOIN observed_acls a ON a.cluster = login.cluster AND a.principal IN (login.principal, 'User:*')
                WHERE login.user_id = u.id AND (a.resource, a.permission) = ('group', 'allow')
                    AND (a.name IN (used.reader, '*') OR a.pattern = 'prefixed' AND used.reader ^@ a.name))) seen
        WHERE g.cluster = ANY($2) AND g.status <> 'revoking' AND ($3::text IS NULL OR EXISTS (
            SELECT FROM topics t WHERE t.cluster = g.cluster AND t.name BETWEEN r.first AND r.last AND t.about ->> 'classification' = $3))
        ORDER BY g.cluster, r.name, u.name"#,
        id,
        &texts(clusters) as &[&str],
        terms.classification.map(|class| class.to_string()),
        terms.idle_after
    );
    items.execute(Replanned(db)).await?;
    Ok(id)
}

/// The newest first, or just one.
pub async fn list(db: &mut Db, id: Option<i64>) -> Result<Vec<Review>> {
    let query = sqlx::query_as!(
        Review,
        r#"SELECT id, terms AS "terms: Json<ReviewTerms>", started_by, started_at, closed_at, next_at FROM reviews
        WHERE $1::bigint IS NULL OR id = $1 ORDER BY id DESC LIMIT 200"#,
        id
    );
    Ok(query.fetch_all(db).await?)
}

#[derive(Default)]
pub struct Among<'a> {
    /// `None` is every team's, and the admins'.
    pub teams: Option<&'a [TeamName]>,
    pub undecided: bool,
    pub after: i64,
    pub limit: i64,
}

pub async fn items(db: &mut Db, review: i64, among: &Among<'_>) -> Result<Page<ReviewItem>> {
    let query = sqlx::query_as!(
        ReviewItem,
        r#"SELECT id AS "id!", cluster AS "cluster!", grant_id AS "grant_id!", name AS "name!", pattern AS "pattern!: Word<Pattern>", team,
            facts AS "facts!: Json<ReviewedGrant>", to_jsonb(decision) AS "decision!: Json<Option<Ruling>>", decided_by, decided_at,
            is_in_force AS "is_in_force!"
        FROM review_rows WHERE review_id = $1 AND id > $2 AND ($3::text[] IS NULL OR team = ANY($3))
            AND (NOT $4 OR decision IS NULL AND is_in_force)
        ORDER BY id LIMIT $5"#,
        review,
        among.after,
        among.teams.map(texts) as Option<Vec<&str>>,
        among.undecided,
        among.limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, among.limit, |item| item.id.to_string()))
}

/// How many items of an open review wait for one team on one cluster.
pub struct Waiting {
    pub review: i64,
    pub title: String,
    pub cluster: String,
    pub team: Option<String>,
    pub count: i64,
}

/// By review.
pub async fn waiting(db: &mut Db) -> Result<Vec<Waiting>> {
    let query = sqlx::query_as!(
        Waiting,
        r#"SELECT r.id AS review, terms ->> 'title' AS "title!", cluster AS "cluster!", team, count AS "count!" FROM reviews r, LATERAL (
            SELECT cluster, team, count(*) FROM review_rows WHERE review_id = r.id AND decision IS NULL AND is_in_force GROUP BY 1, 2) open
        WHERE closed_at IS NULL ORDER BY 1, 3, 4"#
    );
    Ok(query.fetch_all(db).await?)
}

/// False if the review has been closed, or the grant revoked in it.
pub async fn decide(db: &mut Db, item: &ReviewItem, ruling: Ruling, by: &str) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE review_items SET decision = $2, decided_by = $3, decided_at = now(), team = $4
        WHERE id = $1 AND was_in_force IS NULL AND (decision IS DISTINCT FROM 'revoke' OR $5)",
        item.id,
        ruling.to_string(),
        by,
        item.team,
        item.decision == Some(Ruling::Revoke)
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// Fixes its result. False if it was closed already.
pub async fn close(db: &mut Db, id: i64) -> Result<bool> {
    let query = sqlx::query!(
        "WITH fixed AS (UPDATE review_items i SET was_in_force = r.is_in_force, team = r.team FROM review_rows r
            WHERE r.id = i.id AND i.review_id = $1 AND i.was_in_force IS NULL)
        UPDATE reviews SET closed_at = now() WHERE id = $1 AND closed_at IS NULL",
        id
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// False if none was to follow it.
pub async fn stop_repeating(db: &mut Db, id: i64) -> Result<bool> {
    Ok(sqlx::query!("UPDATE reviews SET next_at = NULL WHERE id = $1 AND next_at IS NOT NULL", id)
        .execute(db)
        .await?
        .rows_affected()
        > 0)
}

/// The reviews whose successors are due.
pub async fn due(db: &mut Db) -> Result<Vec<i64>> {
    Ok(sqlx::query_scalar!("SELECT id FROM reviews WHERE next_at <= now() ORDER BY id").fetch_all(db).await?)
}
