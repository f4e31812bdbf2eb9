//! Reads who may write and read topics, from grants and from the broker's other ACLs.

use model::acl::Acl;
use time::OffsetDateTime;

use super::{Db, Result};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct ListedTopic {
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
}

/// An empty field filters nothing.
#[derive(Debug, Clone, Default)]
pub struct Selection<'a> {
    pub clusters: Vec<String>,
    pub team: &'a str,
    /// Also takes other teams' topics on which `team`'s Kafka users have a grant.
    pub and_used: bool,
    pub part: &'a str,
    pub name: &'a str,
    /// A cluster and a topic.
    pub after: (&'a str, &'a str),
    pub limit: i64,
}

/// Owned and unowned topics, by cluster and name.
pub async fn topics(db: &mut Db, selection: &Selection<'_>) -> Result<Vec<ListedTopic>> {
    let sql = "WITH used AS MATERIALIZED (
            SELECT DISTINCT u.cluster, r.name, r.pattern FROM kafka_users u JOIN grants g ON g.user_id = u.id JOIN grant_rules r ON r.grant_id = g.id
            WHERE $3 AND u.team = $2 AND r.resource = 'topic'),
        prefixes AS MATERIALIZED (SELECT * FROM used WHERE pattern = 'prefixed' OR name = '*')
        SELECT * FROM (
            SELECT cluster, name, team FROM topics
            UNION ALL
            SELECT cluster, name, NULL FROM observed_topics o WHERE NOT EXISTS (SELECT FROM topics WHERE cluster = o.cluster AND name = o.name)) t
        WHERE cluster = ANY($1) AND strpos(lower(name), lower($4)) > 0 AND $5 IN ('', name) AND (cluster, name) > ($6, $7)
            AND ($2 IN ('', team) OR (cluster, name) IN (SELECT cluster, name FROM used)
                OR EXISTS (SELECT FROM prefixes p WHERE p.cluster = t.cluster AND (p.name = '*' OR starts_with(t.name, p.name))))
        ORDER BY cluster, name LIMIT $8";
    let Selection { clusters, team, and_used, part, name, after, limit } = selection;
    let query = sqlx::query_as(sql).bind(clusters).bind(team).bind(and_used).bind(part).bind(name);
    query.bind(after.0).bind(after.1).bind(limit).fetch_all(db).await
}

/// An ACL on reading or writing, with where it comes from.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Route {
    #[sqlx(flatten)]
    pub acl: Acl,
    pub user_name: Option<String>,
    pub team: Option<String>,
    pub organisation: Option<String>,
    /// The kind of grant, or `outside` for an ACL that no grant holds.
    pub via: String,
    pub expires_at: Option<OffsetDateTime>,
}

/// Every ACL that may bear on reading or writing some topics. A DENY counts only while the broker has it.
pub async fn routes(db: &mut Db, cluster: &str, topics: &[&str]) -> Result<Vec<Route>> {
    let sql = "SELECT DISTINCT ON (a.principal, a.name, pattern, operation, permission, host)
            a.*, u.name AS user_name, u.team, u.organisation
        FROM (
            SELECT c.principal, r.resource, r.name, r.pattern, r.operation, r.permission, r.host, g.spec ->> 'kind' AS via, g.expires_at
            FROM grants g JOIN grant_rules r ON r.grant_id = g.id JOIN credentials c ON c.user_id = g.user_id
            WHERE g.cluster = $1 AND g.status <> 'revoking' AND NOT c.retiring AND r.permission = 'allow'
            UNION ALL
            SELECT principal, resource, name, pattern, operation, permission, host, 'outside', NULL FROM observed_acls WHERE cluster = $1) a
        LEFT JOIN credentials c ON c.cluster = $1 AND c.principal = a.principal
        LEFT JOIN kafka_users u ON u.id = c.user_id
        WHERE resource = 'topic' AND operation IN ('read', 'write', 'all') AND (a.name = ANY($2) OR a.name = '*' OR pattern = 'prefixed')
        ORDER BY a.principal, a.name, pattern, operation, permission, host, via = 'outside', expires_at DESC";
    sqlx::query_as(sql).bind(cluster).bind(topics).fetch_all(db).await
}
