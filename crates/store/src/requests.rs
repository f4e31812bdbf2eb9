//! Changes that wait for someone's approval.

use engine::Line;
use engine::request::{Approval, Request};
use model::audit::Author;
use sqlx::types::Json;

use super::{Db, Page, Result};

fn read(row: &sqlx::postgres::PgRow) -> Result<Request> {
    use sqlx::Row;
    Ok(Request {
        id: row.try_get("id")?,
        cluster: row.try_get("cluster")?,
        team: row.try_get("team")?,
        title: row.try_get("title")?,
        reason: row.try_get("reason")?,
        action: row.try_get("action")?,
        plan: row.try_get::<Json<_>, _>("plan")?.0,
        approvals: row.try_get::<Json<_>, _>("approvals")?.0,
        requester: row.try_get("requester")?,
        person_id: row.try_get("person_id")?,
        token_id: row.try_get("token_id")?,
        state: row.try_get::<&str, _>("state")?.parse().map_err(|why| sqlx::Error::Decode(Box::new(why)))?,
        note: row.try_get("note")?,
        created_at: row.try_get("created_at")?,
    })
}

pub struct NewRequest<'a> {
    pub cluster: &'a str,
    pub team: Option<&'a str>,
    pub title: &'a str,
    pub reason: &'a str,
    pub action: serde_json::Value,
    pub plan: &'a [Line],
    pub approvals: Vec<Approval>,
}

/// An approved request whose change Kafka then refused reads as failed.
macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT r.id, r.cluster, team, title, reason, action, plan, approvals, requester, person_id, token_id, r.created_at,
                CASE WHEN c.id IS NULL THEN r.state ELSE 'failed' END AS state, coalesce('Kafka refused: ' || (c.refusal ->> 'message'), note) AS note
            FROM requests r LEFT JOIN LATERAL (SELECT * FROM changes WHERE id = ANY(change_ids) AND state = 'refused' LIMIT 1) c ON true ",
            $rest
        )
    };
}

/// Returns the id, and whether it is new: asking again for the same thing finds the open request.
pub async fn open(db: &mut Db, author: &Author, new: &NewRequest<'_>) -> Result<(i64, bool)> {
    let same = "SELECT id FROM requests WHERE state = 'open' AND cluster = $1 AND title = $2 AND plan = $3 AND action -> 'pins' = $5 -> 'pins' AND requester = $4";
    let found = sqlx::query_scalar(same)
        .bind(new.cluster)
        .bind(new.title)
        .bind(Json(new.plan))
        .bind(&author.label)
        .bind(&new.action)
        .fetch_optional(&mut *db)
        .await?;
    if let Some(id) = found {
        return Ok((id, false));
    }
    let sql =
        "INSERT INTO requests (cluster, team, title, reason, action, plan, approvals, requester, person_id, token_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id";
    let query = sqlx::query_scalar(sql)
        .bind(new.cluster)
        .bind(new.team)
        .bind(new.title)
        .bind(new.reason)
        .bind(&new.action)
        .bind(Json(new.plan));
    Ok((
        query
            .bind(Json(&new.approvals))
            .bind(&author.label)
            .bind(author.person_id)
            .bind(author.token_id)
            .fetch_one(db)
            .await?,
        true,
    ))
}

pub async fn by_id(db: &mut Db, id: i64) -> Result<Option<Request>> {
    sqlx::query(select!("WHERE r.id = $1")).bind(id).try_map(|row| read(&row)).fetch_optional(db).await
}

/// Newest first. With `teams`, only those that the teams made or must approve.
pub async fn list(
    db: &mut Db,
    teams: Option<&[String]>,
    open_only: bool,
    before: i64,
    limit: i64,
) -> Result<Page<Request>> {
    let sql = select!("WHERE (NOT $2 OR r.state = 'open') AND r.id < $3
        AND ($1::text[] IS NULL OR team = ANY($1) OR EXISTS (SELECT FROM jsonb_array_elements(approvals) a WHERE a ->> 'team' = ANY($1)))
        ORDER BY r.id DESC LIMIT $4");
    let rows: Vec<Request> = sqlx::query(sql)
        .bind(teams)
        .bind(open_only)
        .bind(before)
        .bind(limit + 1)
        .try_map(|row| read(&row))
        .fetch_all(db)
        .await?;
    Ok(Page::cut(rows, limit, |request| request.id.to_string()))
}

pub async fn save(db: &mut Db, request: &Request, changes: &[i64]) -> Result<()> {
    let sql = "UPDATE requests SET approvals = $2, state = $3, note = $4, change_ids = $5 WHERE id = $1";
    sqlx::query(sql)
        .bind(request.id)
        .bind(Json(&request.approvals))
        .bind(request.state.to_string())
        .bind(&request.note)
        .bind(changes)
        .execute(db)
        .await
        .map(drop)
}
