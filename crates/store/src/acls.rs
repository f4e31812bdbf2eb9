//! Three sets of ACLs: those that grants call for, those seen on the broker, and those we may delete.

use std::collections::BTreeSet;

use model::acl::Acl;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Db, Result};

/// The ACLs in the JSON list `$2`, as the relation `n`.
macro_rules! given {
    () => {
        " jsonb_to_recordset($2) AS n (principal text, resource text, name text, pattern text, operation text, permission text, host text) "
    };
}
/// Pairs each row `a` on cluster `$1` with the same ACL in `n`.
macro_rules! same {
    () => {
        " (a.cluster, a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
            = ($1, n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host) "
    };
}

async fn all(db: &mut Db, sql: &'static str, cluster: &str) -> Result<BTreeSet<Acl>> {
    Ok(sqlx::query_as::<_, Acl>(sql).bind(cluster).fetch_all(db).await?.into_iter().collect())
}

async fn among(db: &mut Db, sql: &'static str, cluster: &str, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    if acls.is_empty() {
        return Ok(BTreeSet::new());
    }
    Ok(sqlx::query_as::<_, Acl>(sql).bind(cluster).bind(Json(acls)).fetch_all(db).await?.into_iter().collect())
}

async fn write(db: &mut Db, sql: &'static str, cluster: &str, acls: &BTreeSet<Acl>) -> Result<()> {
    among(db, sql, cluster, acls).await.map(drop)
}

pub async fn desired(db: &mut Db, cluster: &str) -> Result<BTreeSet<Acl>> {
    all(db, "SELECT * FROM desired_acls WHERE cluster = $1", cluster).await
}

pub async fn desired_among(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    among(db, concat!("SELECT a.* FROM desired_acls a,", given!(), "WHERE", same!()), cluster, acls).await
}

pub async fn observed(db: &mut Db, cluster: &str) -> Result<BTreeSet<Acl>> {
    all(db, "SELECT * FROM observed_acls WHERE cluster = $1", cluster).await
}

pub async fn forget_observed(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<()> {
    write(db, concat!("DELETE FROM observed_acls a USING", given!(), "WHERE", same!()), cluster, acls).await
}

pub async fn note_observed(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<()> {
    let sql = concat!(
        "INSERT INTO observed_acls SELECT $1, n.* FROM",
        given!(),
        "WHERE NOT EXISTS (SELECT FROM observed_acls a WHERE",
        same!(),
        ")"
    );
    write(db, sql, cluster, acls).await
}

/// Every ACL that the portal created or adopted, and has not removed.
pub async fn managed(db: &mut Db, cluster: &str) -> Result<BTreeSet<Acl>> {
    all(db, "SELECT * FROM managed_acls WHERE cluster = $1 AND removed_at IS NULL", cluster).await
}

pub async fn managed_among(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    among(
        db,
        concat!("SELECT a.* FROM managed_acls a,", given!(), "WHERE removed_at IS NULL AND", same!()),
        cluster,
        acls,
    )
    .await
}

/// Those that the portal removed so lately that a read may still show them.
pub async fn just_removed_among(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    among(
        db,
        concat!("SELECT a.* FROM managed_acls a,", given!(), "WHERE removed_at IS NOT NULL AND", same!()),
        cluster,
        acls,
    )
    .await
}

pub async fn manage(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<()> {
    let sql = concat!(
        "INSERT INTO managed_acls SELECT $1, n.* FROM",
        given!(),
        "ON CONFLICT ON CONSTRAINT managed_acls_pkey DO UPDATE SET removed_at = NULL"
    );
    write(db, sql, cluster, acls).await
}

pub async fn mark_removed(db: &mut Db, cluster: &str, acls: &BTreeSet<Acl>) -> Result<()> {
    write(db, concat!("UPDATE managed_acls a SET removed_at = now() FROM", given!(), "WHERE", same!()), cluster, acls)
        .await
}

pub async fn prune_removed(db: &mut Db, cluster: &str) -> Result<()> {
    let sql = "DELETE FROM managed_acls WHERE cluster = $1 AND removed_at < now() - interval '2 minutes'";
    sqlx::query(sql).bind(cluster).execute(db).await.map(drop)
}

/// Whose ACLs to list.
#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    Grant(Uuid),
    Topic(Uuid),
    User(Uuid),
    Credential { cluster: &'a str, principal: &'a str },
}

/// The ACLs that grants derive, whether those are in force or on their way out.
pub async fn derived(db: &mut Db, source: Source<'_>) -> Result<BTreeSet<Acl>> {
    let mut query = sqlx::QueryBuilder::new(
        "SELECT c.principal, r.* FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id WHERE ",
    );
    match source {
        Source::Grant(id) => query.push("g.id = ").push_bind(id),
        Source::Topic(id) => query.push("g.topic_id = ").push_bind(id),
        Source::User(id) => query.push("g.user_id = ").push_bind(id),
        Source::Credential { cluster, principal } => {
            query.push("c.cluster = ").push_bind(cluster).push(" AND c.principal = ").push_bind(principal)
        }
    };
    Ok(query.build_query_as::<Acl>().fetch_all(db).await?.into_iter().collect())
}
