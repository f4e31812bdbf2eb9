//! The groups, transactional ids, prefixes and namespaces that teams hold.

use model::acl::{Pattern, Resource};
use model::ownership::Name;
use model::record::Reservation;
use model::typed::{ClusterName, TeamName};

use super::column::{Json, Word};
use super::{Db, Result};

struct Row {
    resource: Resource,
    pattern: Pattern,
    name: String,
    team: TeamName,
    is_namespace: bool,
}

impl From<Row> for Reservation {
    fn from(Row { resource, pattern, name, team, is_namespace }: Row) -> Self {
        Self { name: Name { resource, pattern, name }, team, is_namespace }
    }
}

pub async fn all(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Reservation>> {
    let query = sqlx::query_as!(
        Row,
        r#"SELECT resource AS "resource: Word<Resource>", pattern AS "pattern: Word<Pattern>", name, team, is_namespace
        FROM reservations WHERE cluster = $1 ORDER BY name"#,
        cluster.as_str()
    );
    Ok(query.map(Reservation::from).fetch_all(db).await?)
}

pub async fn of_topics(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Reservation>> {
    let query = sqlx::query_as!(
        Row,
        r#"SELECT resource AS "resource: Word<Resource>", pattern AS "pattern: Word<Pattern>", name, team, is_namespace
        FROM reservations WHERE cluster = $1 AND resource = 'topic' ORDER BY name"#,
        cluster.as_str()
    );
    Ok(query.map(Reservation::from).fetch_all(db).await?)
}

/// Every prefix, and each name that lies under one of these.
pub async fn near<'a>(
    db: &mut Db,
    cluster: &ClusterName,
    names: impl IntoIterator<Item = &'a Name>,
) -> Result<Vec<Reservation>> {
    let (mut resources, mut firsts, mut lasts) = (Vec::new(), Vec::new(), Vec::new());
    for name in names {
        let first = name.name.replace('.', "_");
        resources.push(name.resource.to_string());
        lasts.push(if name.is_prefix() { format!("{first}{}", char::MAX) } else { first.clone() });
        firsts.push(first);
    }
    let query = sqlx::query_as!(
        Row,
        r#"SELECT resource AS "resource!: Word<Resource>", pattern AS "pattern!: Word<Pattern>", name AS "name!",
            team AS "team!", is_namespace AS "is_namespace!"
        FROM (
            SELECT * FROM reservations WHERE cluster = $1 AND pattern = 'prefixed'
                AND resource IN ('topic', 'group', 'transactional_id')
            UNION
            SELECT found.* FROM unnest($2::text[], $3::text[], $4::text[]) AS given (kind, first, last), LATERAL (
                SELECT * FROM reservations WHERE cluster = $1 AND resource = kind AND pattern = 'literal'
                    AND replace(name, '.', '_') BETWEEN first AND last OFFSET 0) found) near
        ORDER BY name"#,
        cluster.as_str(),
        &resources,
        &firsts,
        &lasts
    );
    Ok(query.map(Reservation::from).fetch_all(db).await?)
}

pub async fn put(db: &mut Db, cluster: &ClusterName, all: &[&Reservation]) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO reservations SELECT $1, resource, pattern, name, team, is_namespace
        FROM jsonb_populate_recordset(NULL::reservations, $2)
        ON CONFLICT ON CONSTRAINT reservations_pkey
        DO UPDATE SET team = excluded.team, is_namespace = excluded.is_namespace, released_at = NULL",
        cluster.as_str(),
        Json(all) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, cluster: &ClusterName, name: &Name) -> Result<()> {
    sqlx::query!(
        "DELETE FROM reservations WHERE (cluster, resource, pattern, name) = ($1, $2, $3, $4)",
        cluster.as_str(),
        name.resource.to_string(),
        name.pattern.to_string(),
        name.name
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Frees what has gone unused for a day: no grant names it, and it is no namespace, no group on the
/// broker and no Kafka user's default group.
pub async fn prune(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    sqlx::query!(
        "UPDATE reservations h SET released_at = CASE WHEN released_at IS NULL THEN now() END
        WHERE cluster = $1 AND NOT is_namespace AND (released_at IS NOT NULL) = (
            EXISTS (SELECT FROM grant_rules r JOIN grants g ON g.id = r.grant_id
                WHERE g.cluster = $1 AND r.resource = h.resource
                    AND r.name >= h.name AND r.name <= h.name || chr(1114111)
                    AND (r.name = h.name OR h.pattern = 'prefixed'))
            OR h.resource = 'group' AND (h.pattern = 'prefixed'
                OR EXISTS (SELECT FROM observed_names WHERE cluster = $1 AND kind = 'group' AND name = h.name)
                OR EXISTS (SELECT FROM kafka_users WHERE cluster = $1 AND name = h.name)))",
        cluster.as_str()
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM reservations WHERE cluster = $1 AND NOT is_namespace AND released_at < now() - interval '1 day'",
        cluster.as_str()
    )
    .execute(db)
    .await?;
    Ok(())
}
