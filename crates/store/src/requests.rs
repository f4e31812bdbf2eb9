//! Changes that wait for someone's approval.

use std::collections::BTreeMap;

use engine::request::{Approval, Filed, OpenRequest, Request, RequestState};
use engine::{Effect, Item, Line};
use model::audit::Author;
use model::typed::{ClusterName, SourceId, TeamName};
use serde::Serialize;
use uuid::Uuid;

use super::{Db, Page, Result};
use crate::column::{Json, Maybe, Word, texts};

#[derive(Serialize)]
pub struct NewRequest<'a> {
    pub team: Option<&'a str>,
    pub title: &'a str,
    pub reason: String,
    pub action: Filed,
    pub plan: &'a [Line],
    pub gains: Vec<Effect>,
    pub losses: Vec<Effect>,
    pub digest: String,
    pub approvals: Vec<Approval>,
}

/// Returns each one's id, and whether it is new. An open request is found again only by whoever asked, for the same
/// team, files, plan and approvers. It then belongs to this run. A pipeline has a new token for each job.
pub async fn open(
    db: &mut Db,
    cluster: &ClusterName,
    author: &Author,
    run: Uuid,
    all: &[NewRequest<'_>],
) -> Result<Vec<(i64, bool)>> {
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query!(
        r#"WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::requests, $6) WITH ORDINALITY),
        again AS (
            UPDATE requests r SET run = $5 FROM given g
            WHERE r.state = 'open' AND r.digest = g.digest AND r.cluster = $1 AND r.requester = $2
                AND (r.person_id, r.team, r.action -> 'source') IS NOT DISTINCT FROM ($3, g.team, g.action -> 'source')
                AND (r.token_id IS NOT DISTINCT FROM $4 OR g.action ->> 'source' IS NOT NULL
                    OR (SELECT trust_id FROM tokens WHERE id = r.token_id) = (SELECT trust_id FROM tokens WHERE id = $4))
                AND jsonb_path_query_array(r.approvals, '$[*].team') @> jsonb_path_query_array(g.approvals, '$[*].team')
                AND jsonb_path_query_array(r.approvals, '$[*].party') @> jsonb_path_query_array(g.approvals, '$[*].party')
            RETURNING r.id, r.digest),
        made AS (
            INSERT INTO requests (cluster, requester, person_id, token_id, run, team, title, reason, action, plan,
                gains, losses, digest, approvals)
            SELECT $1, $2, $3, $4, $5, team, title, reason, action, plan, gains, losses, digest, approvals
            FROM given WHERE digest NOT IN (SELECT digest FROM again)
                AND ordinality IN (SELECT min(ordinality) FROM given GROUP BY digest)
            ORDER BY ordinality RETURNING id, digest)
        SELECT id AS "id!", digest AS "digest!", false AS "is_new!" FROM again UNION ALL SELECT id, digest, true FROM made"#,
        cluster.as_str(),
        author.label,
        author.person_id,
        author.token_id,
        run,
        Json(all) as _
    );
    let found: BTreeMap<String, (i64, bool)> =
        query.fetch_all(db).await?.into_iter().map(|row| (row.digest, (row.id, row.is_new))).collect();
    all.iter().map(|new| Ok(*found.get(&new.digest).ok_or(sqlx::Error::RowNotFound)?)).collect()
}

/// A source's open requests. One that this release can't read is left out.
pub async fn of_source(db: &mut Db, cluster: &ClusterName, source: SourceId) -> Result<Vec<OpenRequest>> {
    let query = sqlx::query!(
        "SELECT id, title, team, digest, action FROM requests
        WHERE state = 'open' AND cluster = $1 AND action ->> 'source' = $2::uuid::text ORDER BY id",
        cluster.as_str(),
        source.0
    );
    let rows = query.fetch_all(db).await?.into_iter();
    let read = |action| serde_json::from_value::<Filed>(action).ok().map(|filed| filed.action);
    Ok(rows
        .filter_map(|row| {
            Some(OpenRequest {
                intent: read(row.action)?,
                id: row.id,
                title: row.title,
                team: row.team.map(TeamName::from),
                digest: row.digest,
            })
        })
        .collect())
}

/// For a source that no longer asks for them.
pub async fn withdraw(db: &mut Db, ids: &[i64]) -> Result<()> {
    if !ids.is_empty() {
        let note = "The files no longer ask for it.";
        sqlx::query!("UPDATE requests SET state = 'withdrawn', note = $2 WHERE id = ANY($1)", ids, note)
            .execute(db)
            .await?;
    }
    Ok(())
}

/// Gives a request that has no digest the plan that it stands for.
pub async fn stamp(db: &mut Db, id: i64, filed: &Filed, item: &Item) -> Result<()> {
    sqlx::query!(
        "UPDATE requests SET action = $2, plan = $3, gains = $4, losses = $5, digest = $6 WHERE id = $1",
        id,
        Json(filed) as _,
        Json(&item.lines) as _,
        Json(item.gains_in_words()) as _,
        Json(item.losses_in_words()) as _,
        item.digest()
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn open_on(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Request>> {
    let mut all = list(db, None, true, i64::MAX, i64::from(i32::MAX)).await?.items;
    all.retain(|request| request.cluster == *cluster);
    Ok(all)
}

/// An approved request whose change Kafka then refused reads as failed, here and in [`list`].
pub async fn by_id(db: &mut Db, id: i64) -> Result<Option<Request>> {
    let query = sqlx::query_as!(
        Request,
        r#"SELECT r.id, r.cluster, team AS "team!: Maybe<TeamName>", title, reason, action, plan AS "plan: Json<Vec<Line>>",
            approvals AS "approvals: Json<Vec<Approval>>", requester, person_id, token_id, r.created_at,
            digest, r.run, bundle, environment, gains AS "gains: Json<Vec<Effect>>", losses AS "losses: Json<Vec<Effect>>",
            CASE WHEN c.id IS NULL THEN r.state ELSE 'failed' END AS "state!: Word<RequestState>",
            coalesce('Kafka refused: ' || (c.refusal ->> 'message'), note) AS "note!"
        FROM requests r
        LEFT JOIN LATERAL (SELECT * FROM changes WHERE id = ANY(change_ids) AND state = 'refused' LIMIT 1) c ON true
        WHERE r.id = $1"#,
        id
    );
    Ok(query.fetch_optional(db).await?)
}

/// Newest first. With `teams`, only those that the teams made or must approve.
pub async fn list(
    db: &mut Db,
    teams: Option<&[TeamName]>,
    open_only: bool,
    before: i64,
    limit: i64,
) -> Result<Page<Request>> {
    let query = sqlx::query_as!(
        Request,
        r#"SELECT r.id, r.cluster, team AS "team!: Maybe<TeamName>", title, reason, action, plan AS "plan: Json<Vec<Line>>",
            approvals AS "approvals: Json<Vec<Approval>>", requester, person_id, token_id, r.created_at,
            digest, r.run, bundle, environment, gains AS "gains: Json<Vec<Effect>>", losses AS "losses: Json<Vec<Effect>>",
            CASE WHEN c.id IS NULL THEN r.state ELSE 'failed' END AS "state!: Word<RequestState>",
            coalesce('Kafka refused: ' || (c.refusal ->> 'message'), note) AS "note!"
        FROM requests r
        LEFT JOIN LATERAL (SELECT * FROM changes WHERE id = ANY(change_ids) AND state = 'refused' LIMIT 1) c ON true
        WHERE (NOT $2 OR r.state = 'open') AND r.id < $3 AND ($1::text[] IS NULL OR team = ANY($1)
            OR EXISTS (SELECT FROM jsonb_array_elements(approvals) a WHERE a ->> 'team' = ANY($1)))
        ORDER BY r.id DESC LIMIT $4"#,
        teams.map(texts) as Option<Vec<&str>>,
        open_only,
        before,
        limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, limit, |request| request.id.to_string()))
}

pub async fn save(db: &mut Db, request: &Request, changes: &[i64]) -> Result<()> {
    sqlx::query!(
        "UPDATE requests SET approvals = $2, state = $3, note = $4, change_ids = $5 WHERE id = $1",
        request.id,
        Json(&request.approvals) as _,
        request.state.to_string(),
        request.note,
        changes
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Makes one bundle of requests, each for its environment. One that is in another already takes the rest into that.
pub async fn bundle(db: &mut Db, ids: &[i64], environments: &[String], fresh: Uuid) -> Result<()> {
    sqlx::query!(
        "UPDATE requests r SET environment = given.environment,
             bundle = coalesce(r.bundle, (SELECT bundle FROM requests WHERE id = ANY($1) AND bundle IS NOT NULL LIMIT 1), $3)
         FROM unnest($1::bigint[], $2::text[]) AS given (id, environment) WHERE r.id = given.id",
        ids,
        environments,
        fresh
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Closes the open requests that are in a bundle with these.
pub async fn close_rest(db: &mut Db, ids: &[i64], state: RequestState, note: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE requests SET state = $2, note = $3
        WHERE state = 'open' AND id <> ALL($1) AND bundle IN (SELECT bundle FROM requests WHERE id = ANY($1))",
        ids,
        state.to_string(),
        note
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Oldest first.
pub async fn ids_in(db: &mut Db, bundle: Uuid) -> Result<Vec<i64>> {
    Ok(sqlx::query_scalar!("SELECT id FROM requests WHERE bundle = $1 ORDER BY id", bundle).fetch_all(db).await?)
}

/// The open requests that rely on a topic.
pub async fn relying_on(db: &mut Db, topic: Uuid) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar!(
        "SELECT id FROM requests WHERE state = 'open' AND action -> 'pins' ? $1::uuid::text ORDER BY id",
        topic
    );
    Ok(query.fetch_all(db).await?)
}

/// For a request that others decide now.
pub async fn redirect(db: &mut Db, request: &Request, filed: &Filed) -> Result<()> {
    sqlx::query!(
        "UPDATE requests SET approvals = $2, action = $3 WHERE id = $1",
        request.id,
        Json(&request.approvals) as _,
        Json(filed) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Whether any other request of a bundle is open. It waits for whoever is closing one just now.
pub async fn others_are_open(db: &mut Db, bundle: Uuid, id: i64) -> Result<bool> {
    let all = sqlx::query!("SELECT id, state FROM requests WHERE bundle = $1 ORDER BY id FOR UPDATE", bundle);
    Ok(all.fetch_all(db).await?.iter().any(|row| row.id != id && row.state == "open"))
}
