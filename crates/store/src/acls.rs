//! Three sets of ACLs: those that grants call for, those seen on the broker, and those we may delete.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Acl, Rule};
use model::typed::{ClusterName, GrantId, TopicId, UserId};

use super::{Db, Result};
use crate::column::{Json, uuids};

pub(super) struct Row {
    pub principal: String,
    pub resource: String,
    pub name: String,
    pub pattern: String,
    pub operation: String,
    pub permission: String,
    pub host: String,
}

impl Row {
    fn parse(self) -> std::result::Result<Acl, strum::ParseError> {
        let rule = Rule {
            resource: self.resource.parse()?,
            name: self.name,
            pattern: self.pattern.parse()?,
            operation: self.operation.parse()?,
            permission: self.permission.parse()?,
            host: self.host,
        };
        Ok(Acl { principal: self.principal, rule })
    }
}

pub(super) fn set(rows: Vec<Row>) -> Result<BTreeSet<Acl>> {
    rows.into_iter().map(|row| Ok(row.parse().map_err(sqlx::Error::decode)?)).collect()
}

pub async fn desired(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        r#"SELECT principal AS "principal!", resource AS "resource!", name AS "name!", pattern AS "pattern!",
            operation AS "operation!", permission AS "permission!", host AS "host!"
        FROM desired_acls WHERE cluster = $1"#,
        cluster.as_str()
    );
    set(query.fetch_all(db).await?)
}

pub async fn desired_among(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    if acls.is_empty() {
        return Ok(BTreeSet::new());
    }
    let query = sqlx::query_as!(
        Row,
        r#"SELECT principal AS "principal!", resource AS "resource!", name AS "name!", pattern AS "pattern!",
            operation AS "operation!", permission AS "permission!", host AS "host!"
        FROM desired_acls a JOIN jsonb_populate_recordset(NULL::observed_acls, $2) n
            USING (principal, resource, name, pattern, operation, permission, host)
        WHERE a.cluster = $1"#,
        cluster.as_str(),
        Json(acls) as _
    );
    set(query.fetch_all(db).await?)
}

pub async fn observed(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        "SELECT principal, resource, name, pattern, operation, permission, host FROM observed_acls WHERE cluster = $1",
        cluster.as_str()
    );
    set(query.fetch_all(db).await?)
}

/// Those of the last scan that may bear on these names: theirs, every prefix and every wildcard.
pub async fn observed_on(db: &mut Db, cluster: &ClusterName, names: &[&str]) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        r#"SELECT principal AS "principal!", resource AS "resource!", name AS "name!", pattern AS "pattern!",
            operation AS "operation!", permission AS "permission!", host AS "host!"
        FROM (
            SELECT a.* FROM unnest((SELECT $2::text[]) || '*'::text) AS given (name),
                LATERAL (SELECT * FROM observed_acls WHERE cluster = $1 AND name = given.name COLLATE "C" OFFSET 0) a
            UNION ALL SELECT * FROM observed_acls WHERE cluster = $1 AND pattern = 'prefixed'
            UNION ALL SELECT * FROM observed_acls WHERE cluster = $1 AND pattern = 'glob') found"#,
        cluster.as_str(),
        names as &[&str]
    );
    set(query.fetch_all(db).await?)
}

/// The ACLs on topics that the portal removed so lately that a read may still show them.
pub async fn just_removed(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        "SELECT principal, resource, name, pattern, operation, permission, host FROM managed_acls
         WHERE cluster = $1 AND removed_at > now() - interval '10 seconds' AND resource = 'topic'",
        cluster.as_str()
    );
    set(query.fetch_all(db).await?)
}

pub async fn forget_observed(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "DELETE FROM observed_acls a USING jsonb_populate_recordset(NULL::observed_acls, $2) n
        WHERE (a.cluster, a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
            = ($1, n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host)",
        cluster.as_str(),
        Json(acls) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn note_observed(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO observed_acls (cluster, principal, resource, name, pattern, operation, permission, host)
        SELECT $1::text, principal, resource, name, pattern, operation, permission, host
        FROM jsonb_populate_recordset(NULL::observed_acls, $2) n
        WHERE NOT EXISTS (SELECT FROM observed_acls a
            WHERE (a.cluster, a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
                = ($1, n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host))",
        cluster.as_str(),
        Json(acls) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Every ACL that the portal created or adopted, and has not removed.
pub async fn managed(db: &mut Db, cluster: &ClusterName) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        "SELECT principal, resource, name, pattern, operation, permission, host
        FROM managed_acls WHERE cluster = $1 AND removed_at IS NULL",
        cluster.as_str()
    );
    set(query.fetch_all(db).await?)
}

/// [`managed`], for some principals.
pub async fn managed_of(db: &mut Db, cluster: &ClusterName, principals: &[String]) -> Result<BTreeSet<Acl>> {
    let query = sqlx::query_as!(
        Row,
        "SELECT principal, resource, name, pattern, operation, permission, host FROM managed_acls
        WHERE cluster = $1 AND principal = ANY($2) AND removed_at IS NULL",
        cluster.as_str(),
        principals
    );
    set(query.fetch_all(db).await?)
}

pub async fn managed_among(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    if acls.is_empty() {
        return Ok(BTreeSet::new());
    }
    let query = sqlx::query_as!(
        Row,
        "SELECT a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host
        FROM managed_acls a JOIN jsonb_populate_recordset(NULL::observed_acls, $2) n
            USING (principal, resource, name, pattern, operation, permission, host)
        WHERE a.cluster = $1 AND removed_at IS NULL",
        cluster.as_str(),
        Json(acls) as _
    );
    set(query.fetch_all(db).await?)
}

/// Those that the portal removed so lately that a read may still show them.
pub async fn just_removed_among(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<BTreeSet<Acl>> {
    if acls.is_empty() {
        return Ok(BTreeSet::new());
    }
    let query = sqlx::query_as!(
        Row,
        "SELECT a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host
        FROM managed_acls a JOIN jsonb_populate_recordset(NULL::observed_acls, $2) n
            USING (principal, resource, name, pattern, operation, permission, host)
        WHERE a.cluster = $1 AND removed_at IS NOT NULL",
        cluster.as_str(),
        Json(acls) as _
    );
    set(query.fetch_all(db).await?)
}

pub async fn manage(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO managed_acls (cluster, principal, resource, name, pattern, operation, permission, host)
        SELECT $1, principal, resource, name, pattern, operation, permission, host
        FROM jsonb_populate_recordset(NULL::observed_acls, $2) n
        ON CONFLICT ON CONSTRAINT managed_acls_pkey DO UPDATE SET removed_at = NULL",
        cluster.as_str(),
        Json(acls) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn mark_removed(db: &mut Db, cluster: &ClusterName, acls: &BTreeSet<Acl>) -> Result<()> {
    if acls.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE managed_acls a SET removed_at = now() FROM jsonb_populate_recordset(NULL::observed_acls, $2) n
        WHERE (a.cluster, a.principal, a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
            = ($1, n.principal, n.resource, n.name, n.pattern, n.operation, n.permission, n.host)",
        cluster.as_str(),
        Json(acls) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn prune_removed(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "DELETE FROM managed_acls WHERE cluster = $1 AND removed_at < now() - interval '2 minutes'",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// [`derived`], by grant.
pub async fn of_grants(db: &mut Db, ids: &[GrantId]) -> Result<BTreeMap<GrantId, BTreeSet<Acl>>> {
    let mut all: BTreeMap<GrantId, BTreeSet<Acl>> = BTreeMap::new();
    if ids.is_empty() {
        return Ok(all);
    }
    let query = sqlx::query!(
        "SELECT g.id, principal, resource, name, pattern, operation, permission, host
        FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id
        WHERE g.id = ANY($1)",
        &uuids(ids)
    );
    for found in query.fetch_all(db).await? {
        let (principal, resource, name, pattern) = (found.principal, found.resource, found.name, found.pattern);
        let row = Row {
            principal,
            resource,
            name,
            pattern,
            operation: found.operation,
            permission: found.permission,
            host: found.host,
        };
        all.entry(found.id.into()).or_default().insert(row.parse().map_err(sqlx::Error::decode)?);
    }
    Ok(all)
}

/// Whose ACLs to list.
#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    Topic(TopicId),
    User(UserId),
    Credential { cluster: &'a ClusterName, principal: &'a str },
}

/// The ACLs that grants derive, whether those are in force or on their way out.
pub async fn derived(db: &mut Db, source: Source<'_>) -> Result<BTreeSet<Acl>> {
    set(match source {
        Source::Topic(id) => {
            let query = sqlx::query_as!(
                Row,
                "SELECT principal, resource, name, pattern, operation, permission, host
                FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id
                WHERE g.topic_id = $1",
                id.0
            );
            query.fetch_all(db).await?
        }
        Source::User(id) => {
            let query = sqlx::query_as!(
                Row,
                "SELECT principal, resource, name, pattern, operation, permission, host
                FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id
                WHERE g.user_id = $1",
                id.0
            );
            query.fetch_all(db).await?
        }
        Source::Credential { cluster, principal } => {
            let query = sqlx::query_as!(
                Row,
                "SELECT principal, resource, name, pattern, operation, permission, host
                FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id
                WHERE c.cluster = $1 AND c.principal = $2",
                cluster.as_str(),
                principal
            );
            query.fetch_all(db).await?
        }
    })
}
