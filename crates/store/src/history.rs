//! The history of each cluster's ACLs.

use std::collections::BTreeSet;
use std::time::Duration;

use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::history::{Origin, Period, Seen, Span, Stretch};
use model::typed::{ClusterName, GrantId, UserId};
use time::OffsetDateTime;

use crate::column::{Json, Word, uuids};
use crate::{Db, Result};

/// Records that ACLs have come. With `within`, they were not there that long ago. Otherwise the last scan was the last to miss them.
pub async fn begin(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>, within: Option<Duration>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "INSERT INTO access_history
        SELECT c.name, n.principal, resource, n.name, pattern, operation, permission, host, origin_of(n, owner, grants),
            statement_timestamp(),
            coalesce(ceil(coalesce($3::float8, extract(epoch FROM statement_timestamp() - acls_read_at)) * 1000), 0)
        FROM (
            SELECT principal, array_agg(n) AS acls FROM jsonb_populate_recordset(NULL::access_history, $2) n
            WHERE NOT EXISTS (SELECT FROM access_history a WHERE a.cluster = $1 AND a.until = 'infinity'
                AND (left(a.principal, 250), left(a.name, 250)) = (left(n.principal, 250), left(n.name, 250))
                AND (a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
                    = (n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host) OFFSET 0)
            GROUP BY principal) p
        LEFT JOIN LATERAL origins_of($1, p.principal) ON true, unnest(acls) n, clusters c
        WHERE c.name = $1",
        cluster.as_str(),
        Json(acls) as _,
        within.map(|age| age.as_secs_f64())
    );
    query.execute(db).await?;
    Ok(())
}

/// Records that ACLs have gone. `within` is as for [`begin`].
pub async fn end(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>, within: Option<Duration>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "UPDATE access_history SET until = statement_timestamp(), until_margin = (
            SELECT coalesce(ceil(coalesce($3::float8, extract(epoch FROM statement_timestamp() - acls_read_at)) * 1000), 0)
            FROM clusters WHERE name = $1)
        WHERE ctid = ANY(ARRAY(SELECT found.ctid FROM jsonb_populate_recordset(NULL::access_history, $2) n, LATERAL (
            SELECT ctid FROM access_history a WHERE a.cluster = $1 AND a.until = 'infinity'
                AND (left(a.principal, 250), left(a.name, 250)) = (left(n.principal, 250), left(n.name, 250))
                AND (a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
                    = (n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host) OFFSET 0) found))",
        cluster.as_str(), Json(acls) as _, within.map(|age| age.as_secs_f64())
    );
    query.execute(db).await?;
    Ok(())
}

/// The ACLs that it takes to be on the broker now.
pub async fn current(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        crate::acls::Row,
        "SELECT principal, resource, name, pattern, operation, permission, host FROM access_history WHERE cluster = $1 AND until = 'infinity'",
        cluster.as_str()
    );
    crate::acls::set(query.fetch_all(db).await?)
}

/// After a read of all ACLs that began `age` ago. More than `patience` since the one before is a gap.
pub async fn mark_read(db: &mut Db, cluster: &ClusterName, age: Duration, patience: Duration) -> Result<()> {
    sqlx::query!(
        "WITH gap AS (INSERT INTO history_gaps SELECT name, acls_read_at, statement_timestamp() FROM clusters
            WHERE name = $1 AND acls_read_at < statement_timestamp() - make_interval(secs => $3))
        UPDATE clusters SET acls_read_at = statement_timestamp() - make_interval(secs => $2),
            history_since = coalesce(history_since, statement_timestamp())
        WHERE name = $1",
        cluster.as_str(),
        age.as_secs_f64(),
        patience.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Has the leader look again at whose these users' ACLs are, and which grants hold them.
pub async fn doubt_origins(db: &mut Db, users: &[UserId]) -> Result<()> {
    if !users.is_empty() {
        sqlx::query!(
            "INSERT INTO stale_origins SELECT cluster, principal FROM credentials WHERE user_id = ANY($1)",
            &uuids(users)
        )
        .execute(db)
        .await?;
    }
    Ok(())
}

/// [`doubt_origins`], for the principals of some ACLs.
pub async fn doubt_principals(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<()> {
    if !acls.is_empty() {
        let principals = Vec::from_iter(acls.iter().map(|acl| acl.principal.as_str()));
        sqlx::query!(
            "INSERT INTO stale_origins SELECT DISTINCT $1::text, unnest($2::text[])",
            cluster.as_str(),
            &principals as &[&str]
        )
        .execute(db)
        .await?;
    }
    Ok(())
}

/// [`doubt_origins`], for the users of some grants.
pub async fn doubt_origins_of(db: &mut Db, grants: &[GrantId]) -> Result<()> {
    if !grants.is_empty() {
        sqlx::query!(
            "INSERT INTO stale_origins SELECT cluster, principal FROM credentials WHERE user_id IN (SELECT user_id FROM grants WHERE id = ANY($1))",
            &uuids(grants)
        ).execute(db).await?;
    }
    Ok(())
}

/// Begins another row for each ACL whose origin was in doubt and has changed, as of when that was.
pub async fn renew_origins(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "WITH stale AS (DELETE FROM stale_origins WHERE cluster = $1 RETURNING principal, at),
        changed AS MATERIALIZED (
            SELECT found.* FROM (SELECT principal, max(at) AS at FROM stale GROUP BY principal) s
            LEFT JOIN LATERAL origins_of($1, s.principal) ON true, LATERAL (
                SELECT ctid AS place, a.cluster, a.principal, resource, name, pattern, operation, permission, host, origin_of(a, owner, grants) AS origin,
                    greatest(s.at, since) AS at
                FROM access_history a
                WHERE a.cluster = $1 AND a.until = 'infinity' AND left(a.principal, 250) = left(s.principal, 250)
                    AND a.principal = s.principal AND origin IS DISTINCT FROM origin_of(a, owner, grants) OFFSET 0) found),
        ended AS (UPDATE access_history h SET until = c.at FROM changed c WHERE h.ctid = c.place)
        INSERT INTO access_history
        SELECT cluster, principal, resource, name, pattern, operation, permission, host, origin, at, 0 FROM changed",
        cluster.as_str()
    ).execute(db).await?;
    Ok(())
}

/// The ACLs that may have borne on some topics or groups in a period.
pub async fn spans(
    db: &mut Db,
    cluster: &ClusterName,
    resource: Resource,
    names: &[&str],
    period: Period,
) -> Result<Vec<Span>> {
    let query = sqlx::query!(
        r#"SELECT principal AS "principal!", name AS "name!", pattern AS "pattern!: Word<Pattern>",
            operation AS "operation!: Word<Operation>", permission AS "permission!: Word<Permission>", host AS "host!",
            origin AS "origin!: Json<Option<Origin>>", since AS "since!", since_margin AS "since_margin!",
            nullif(until, 'infinity') AS until, until_margin AS "until_margin!"
        FROM (SELECT a.* FROM unnest((SELECT $3::text[]) || '*'::text) AS given (name), LATERAL (
                SELECT * FROM access_history WHERE cluster = $1 AND left(name, 250) = left(given.name, 250) COLLATE "C"
                    AND until > $4 AND since <= $5 AND resource = $2 AND pattern = 'literal' OFFSET 0) a
            UNION ALL
            SELECT * FROM access_history WHERE (cluster, resource) = ($1, $2) AND pattern <> 'literal' AND until > $4 AND since <= $5) found"#,
        cluster.as_str(),
        resource.to_string(),
        names as &[&str],
        period.from,
        period.to
    );
    let all = query.map(|row| {
        let rule = Rule {
            resource,
            name: row.name,
            pattern: row.pattern.0,
            operation: row.operation.0,
            permission: row.permission.0,
            host: row.host,
        };
        let (from, until) = (
            Seen { at: row.since, margin: row.since_margin },
            row.until.map(|at| Seen { at, margin: row.until_margin }),
        );
        Span {
            acl: Acl { principal: row.principal, rule },
            origin: row.origin.0.unwrap_or_default(),
            stretch: Stretch { from, until },
        }
    });
    Ok(all.fetch_all(db).await?)
}

/// When a cluster's ACLs were watched.
pub struct Coverage {
    pub since: Option<OffsetDateTime>,
    pub read_at: Option<OffsetDateTime>,
    /// Those that reach into the period, oldest first.
    pub gaps: Vec<Period>,
}

pub async fn coverage(db: &mut Db, cluster: &ClusterName, period: Period) -> Result<Coverage> {
    let query = sqlx::query!(
        r#"SELECT history_since, acls_read_at, g.since AS "from?", g.until AS "to?" FROM clusters c
        LEFT JOIN history_gaps g ON g.cluster = c.name AND g.until > $2 AND g.since <= $3 WHERE c.name = $1 ORDER BY g.since"#,
        cluster.as_str(),
        period.from,
        period.to
    );
    let rows = query.fetch_all(db).await?;
    let (since, read_at) = rows.first().map(|row| (row.history_since, row.acls_read_at)).unwrap_or_default();
    Ok(Coverage {
        since,
        read_at,
        gaps: rows.iter().filter_map(|row| Some(Period { from: row.from?, to: row.to? })).collect(),
    })
}
