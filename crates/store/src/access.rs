//! Reads the broker's ACLs on topics as the last scan saw them, each with the grant that holds it.

use crate::column::Json;
use model::about::Classification;
use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::typed::ClusterName;
use time::OffsetDateTime;

use super::column::{Word, texts};
use super::{Db, Result};

#[derive(Debug, Clone)]
pub struct ListedTopic {
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
    pub classification: Option<Classification>,
    pub deprecated: bool,
}

/// An empty field filters nothing.
#[derive(Debug, Clone, Default)]
pub struct Selection<'a> {
    pub clusters: Vec<ClusterName>,
    pub team: &'a str,
    /// Also takes other teams' topics on which `team`'s Kafka users have an ACL.
    pub and_used: bool,
    pub classification: Option<Classification>,
    pub part: &'a str,
    pub name: &'a str,
    /// A cluster and a topic.
    pub after: (&'a str, &'a str),
    pub limit: i64,
}

/// Owned and unowned topics, by cluster and name.
pub async fn topics(db: &mut Db, selection: &Selection<'_>) -> Result<Vec<ListedTopic>> {
    let Selection { clusters, team, and_used, classification, part, name, after, limit } = selection;
    let query = sqlx::query_as!(
        ListedTopic,
        r#"WITH used AS MATERIALIZED (
            SELECT DISTINCT u.cluster, a.name, a.pattern
            FROM kafka_users u JOIN credentials c ON c.user_id = u.id
                JOIN observed_acls a ON (a.cluster, a.principal) = (c.cluster, c.principal)
            WHERE $3 AND u.team = $2 AND a.resource = 'topic' AND a.permission = 'allow'),
        prefixes AS MATERIALIZED (SELECT * FROM used WHERE pattern <> 'literal' OR name = '*')
        SELECT cluster AS "cluster!", name AS "name!", team AS "team?", deprecated AS "deprecated!",
            to_jsonb(class) AS "classification!: Json<Option<Classification>>"
        FROM (
            SELECT cluster, name, team, about ->> 'classification' AS class, deprecation IS NOT NULL AS deprecated FROM topics
            UNION ALL
            SELECT cluster, name, NULL, NULL, false FROM observed_topics o
            WHERE NOT EXISTS (SELECT FROM topics WHERE cluster = o.cluster AND name = o.name)) t
        WHERE cluster = ANY($1) AND strpos(lower(name), lower($4)) > 0 AND $5 IN ('', name)
            AND (cluster, name) > ($6, $7)
            AND ($9::text IS NULL OR class = $9)
            AND ($2 IN ('', team) OR (cluster, name) IN (SELECT cluster, name FROM used) OR EXISTS (
                SELECT FROM prefixes p WHERE p.cluster = t.cluster AND CASE p.pattern
                    WHEN 'prefixed' THEN starts_with(t.name, p.name)
                    ELSE t.name LIKE translate(replace(p.name, '_', '\_'), '*?', '%_') END))
        ORDER BY cluster, name LIMIT $8"#,
        &texts(clusters) as &[&str],
        team,
        and_used,
        part,
        name,
        after.0,
        after.1,
        limit,
        classification.map(|class| class.to_string())
    );
    Ok(query.fetch_all(db).await?)
}

/// An ACL on topics, with where it comes from.
#[derive(Debug, Clone)]
pub struct Route {
    pub acl: Acl,
    pub user_name: Option<String>,
    pub team: Option<String>,
    pub organisation: Option<String>,
    /// The kind of grant, or `outside` for an ACL that no grant holds.
    pub via: String,
    pub expires_at: Option<OffsetDateTime>,
    pub asked_by: Option<String>,
    pub approved_by: Vec<String>,
}

/// Every ACL on the broker that may bear on some topics.
pub async fn routes(db: &mut Db, cluster: &ClusterName, topics: &[&str]) -> Result<Vec<Route>> {
    let query = sqlx::query!(
        r#"SELECT
            a.principal AS "principal!", resource AS "resource!: Word<Resource>", a.name AS "name!",
            pattern AS "pattern!: Word<Pattern>", operation AS "operation!: Word<Operation>",
            permission AS "permission!: Word<Permission>", host AS "host!", coalesce(held.via, 'outside') AS "via!", held.expires_at AS "expires_at?",
            held.asked_by AS "asked_by?", held.approved_by AS "approved_by?",
            u.name AS "user_name?", u.team, u.organisation
        FROM (SELECT a.* FROM unnest((SELECT $2::text[]) || '*'::text) AS given (name), LATERAL (
                SELECT * FROM observed_acls WHERE cluster = $1 AND name = given.name COLLATE "C" AND pattern = 'literal' OFFSET 0) a
            UNION ALL SELECT * FROM observed_acls WHERE cluster = $1 AND pattern = 'prefixed'
            UNION ALL SELECT * FROM observed_acls WHERE cluster = $1 AND pattern = 'glob') a
        LEFT JOIN credentials c ON c.cluster = $1 AND c.principal = a.principal
        LEFT JOIN kafka_users u ON u.id = c.user_id
        LEFT JOIN LATERAL (
            SELECT g.spec ->> 'kind' AS via, g.expires_at, g.asked_by, g.approved_by FROM grants g JOIN grant_rules r ON r.grant_id = g.id
            WHERE g.user_id = u.id AND (r.resource, r.name, r.pattern, r.operation, r.permission, r.host)
                = (a.resource, a.name, a.pattern, a.operation, a.permission, a.host)
            ORDER BY g.expires_at DESC LIMIT 1) held ON true
        WHERE resource = 'topic'
        ORDER BY a.principal, a.name, pattern, operation, permission, host"#,
        cluster.as_str(),
        topics as &[&str]
    );
    let routes = query.map(|row| Route {
        acl: Acl {
            principal: row.principal,
            rule: Rule {
                resource: row.resource.0,
                name: row.name,
                pattern: row.pattern.0,
                operation: row.operation.0,
                permission: row.permission.0,
                host: row.host,
            },
        },
        user_name: row.user_name,
        team: row.team,
        organisation: row.organisation,
        via: row.via,
        expires_at: row.expires_at,
        asked_by: row.asked_by,
        approved_by: row.approved_by.unwrap_or_default(),
    });
    Ok(routes.fetch_all(db).await?)
}
