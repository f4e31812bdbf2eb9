//! The audit log's hash chain. A link's hash is the SHA-256 of the hash before it and of its row's digest.

use sha2::{Digest, Sha256};

use crate::audit::AuditRow;
use crate::{Db, Result};

/// A place in the chain. The one before the first link has no hash.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    pub position: i64,
    pub hash: Vec<u8>,
}

impl Place {
    pub fn followed_by(&self, digest: &[u8]) -> Self {
        Self {
            position: self.position + 1,
            hash: Sha256::new().chain_update(&self.hash).chain_update(digest).finalize().to_vec(),
        }
    }
}

/// Chains up to `limit` committed rows, and returns how many. Run it in a transaction. While another is at it, it does nothing.
pub async fn extend(db: &mut Db, limit: i64) -> Result<usize> {
    let head = sqlx::query_as!(
        Place,
        "SELECT position, hash FROM audit_head WHERE EXISTS (SELECT FROM audit_links WHERE position IS NULL) FOR UPDATE SKIP LOCKED"
    );
    let Some(mut head) = head.fetch_optional(&mut *db).await? else { return Ok(0) };
    let loose = sqlx::query!(
        "SELECT audit_id, digest FROM audit_links WHERE position IS NULL ORDER BY audit_id LIMIT $1",
        limit
    );
    let (start, mut ids, mut hashes) = (head.position, Vec::new(), Vec::new());
    for row in loose.fetch_all(&mut *db).await? {
        head = head.followed_by(&row.digest);
        ids.push(row.audit_id);
        hashes.push(head.hash.clone());
    }
    sqlx::query!(
        "WITH moved AS (UPDATE audit_head SET position = $4, hash = $5)
        UPDATE audit_links l SET position = $3::bigint + n.ordinality, hash = n.hash
        FROM unnest($1::bigint[], $2::bytea[]) WITH ORDINALITY AS n (id, hash, ordinality) WHERE l.audit_id = n.id",
        &ids,
        &hashes,
        start,
        head.position,
        head.hash
    )
    .execute(db)
    .await?;
    Ok(ids.len())
}

pub async fn head(db: &mut Db) -> Result<Option<Place>> {
    Ok(sqlx::query_as!(Place, "SELECT position, hash FROM audit_head").fetch_optional(db).await?)
}

pub async fn has(db: &mut Db, place: &Place) -> Result<bool> {
    let query = sqlx::query!("SELECT FROM audit_links WHERE position = $1 AND hash = $2", place.position, place.hash);
    Ok(*place == Place::default() || query.fetch_optional(db).await?.is_some())
}

pub struct Link {
    pub audit_id: i64,
    /// `None` until it is chained.
    pub position: Option<i64>,
    pub hash: Option<Vec<u8>>,
    pub digest: Vec<u8>,
    /// What the digest is taken of, as the row is now. `None` if the row is gone.
    pub text: Option<String>,
}

impl Link {
    pub fn is_of_its_row(&self) -> bool {
        self.text.as_ref().is_some_and(|text| Sha256::digest(text)[..] == self.digest)
    }
}

/// The next links after a position, or with `loose` the next after a row's id among those that have yet to be chained.
///
/// It spells out what `audit_digest` does, since whoever can change a row can change that function.
pub async fn links(db: &mut Db, loose: bool, after: i64, limit: i64) -> Result<Vec<Link>> {
    let query = sqlx::query_as!(
        Link,
        r#"SELECT audit_id AS "audit_id!", position, hash, digest AS "digest!", (
            SELECT jsonb_build_array(a.id, (extract(epoch FROM a.at) * 1000000)::bigint, a.actor, a.person_id, a.token_id,
                a.request_id, a.action, a.outcome, a.cluster, a.team, a.object, a.topic_id, a.change_id, a.detail,
                a.before::text, a.after::text, a.approved_by)::text FROM audit a WHERE a.id = audit_id) AS text
        FROM ((SELECT * FROM audit_links WHERE NOT $1 AND position > $2 ORDER BY position LIMIT $3)
            UNION ALL (SELECT * FROM audit_links WHERE $1 AND position IS NULL AND audit_id > $2 ORDER BY audit_id LIMIT $3)) found
        ORDER BY position, audit_id"#,
        loose,
        after,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Among the next `limit` rows, those that have no link. Also returns the id to go on from, if there is one.
pub async fn strays(db: &mut Db, from: i64, limit: i64) -> Result<(Vec<i64>, Option<i64>)> {
    let query = sqlx::query!(
        r#"WITH some_rows AS (SELECT id FROM audit WHERE id > $1 ORDER BY id LIMIT $2)
        SELECT ARRAY(SELECT id FROM some_rows WHERE NOT EXISTS (SELECT FROM audit_links WHERE audit_id = id OFFSET 0)) AS "ids!",
            (SELECT max(id) FROM some_rows) AS last"#,
        from,
        limit
    );
    Ok(query.map(|row| (row.ids, row.last)).fetch_one(db).await?)
}

/// The rows after a position, as they were written, in the chain's order.
pub async fn rows_after(db: &mut Db, position: i64, limit: i64) -> Result<Vec<(Place, AuditRow)>> {
    let query = sqlx::query!(
        r#"SELECT position AS "position!", hash AS "hash!", id, at, actor, action, outcome, cluster, team, object, detail, before, after,
            request_id, approved_by
        FROM audit_links JOIN audit ON id = audit_id WHERE position > $1 ORDER BY position LIMIT $2"#,
        position,
        limit
    );
    let all = query.map(|r| {
        let row = AuditRow {
            id: r.id,
            at: r.at,
            actor: r.actor,
            action: r.action,
            outcome: r.outcome,
            cluster: r.cluster,
            team: r.team,
            object: r.object,
            detail: r.detail,
            before: r.before,
            after: r.after,
            request_id: r.request_id,
            approved_by: r.approved_by,
        };
        (Place { position: r.position, hash: r.hash }, row)
    });
    Ok(all.fetch_all(db).await?)
}
