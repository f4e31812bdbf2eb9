//! Services, which are marks on Kafka users.

use engine::{Deployment, Writes};
use model::typed::TeamName;

use super::column::texts;
use super::{Db, Page, Result};

const NAME_LOCK: i32 = 3;

/// The users of the services with these names, in any case.
pub async fn deployments(db: &mut Db, names: &[String]) -> Result<Vec<Deployment>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as!(
        Deployment,
        r#"SELECT service ->> 'name' AS "service!", service ->> 'environment' AS "environment!", cluster, name AS "user", team AS "team!"
           FROM kafka_users WHERE service IS NOT NULL AND lower(service ->> 'name') = ANY($1) AND team IS NOT NULL"#,
        &Vec::from_iter(names.iter().map(|name| name.to_lowercase()))
    );
    Ok(query.fetch_all(db).await?)
}

/// A service's name is one team's on every cluster, and a plan holds only its own clusters' locks. So this keeps others
/// from the names that a plan has just written, and returns one that another team has taken meanwhile.
pub async fn contested(db: &mut Db, writes: &Writes<'_>) -> Result<Option<String>> {
    let placed = writes
        .users
        .values()
        .filter(|change| change.before.map(|user| &user.service) != change.after.map(|user| &user.service));
    let names = Vec::from_iter(placed.filter_map(|change| Some(change.after?.service.as_ref()?.name.clone())));
    if names.is_empty() {
        return Ok(None);
    }
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 0)", NAME_LOCK).execute(&mut *db).await?;
    let all = deployments(db, &names).await?;
    let clashes = |one: &Deployment| {
        all.iter().any(|other| {
            other.service.eq_ignore_ascii_case(&one.service)
                && (&other.team, &other.service) != (&one.team, &one.service)
        })
    };
    Ok(all.iter().find(|one| clashes(one)).map(|one| one.service.clone()))
}

#[derive(Debug, Clone)]
pub struct Summary {
    pub name: String,
    pub team: String,
    pub description: String,
    /// They pair up by position.
    pub clusters: Vec<String>,
    pub environments: Vec<String>,
}

/// By name.
pub async fn list(
    db: &mut Db,
    clusters: &[impl AsRef<str>],
    teams: Option<&[TeamName]>,
    after: &str,
    limit: i64,
) -> Result<Page<Summary>> {
    let query = sqlx::query_as!(
        Summary,
        r#"SELECT min(service ->> 'name') AS "name!", min(team) AS "team!", max(service ->> 'description') AS "description!",
                  array_agg(cluster ORDER BY id) AS "clusters!", array_agg(service ->> 'environment' ORDER BY id) AS "environments!"
           FROM kafka_users
           WHERE service IS NOT NULL AND lower(service ->> 'name') > lower($3) AND cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2))
           GROUP BY lower(service ->> 'name') ORDER BY lower(service ->> 'name') LIMIT $4"#,
        &texts(clusters) as &[&str],
        teams.map(texts) as Option<Vec<&str>>,
        after,
        limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, limit, |service| service.name.clone()))
}
