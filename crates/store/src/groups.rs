//! Consumer groups as the last scan saw them, with a day of their lag. Times are milliseconds since 1970.

use std::collections::BTreeSet;

use model::alert::Alert;
use model::lag::GroupLag;
use model::typed::{ClusterName, TeamName};
use serde::Serialize;

use super::column::{Json, Maybe, texts};
use super::{Db, Page, Result};

const DAY: i64 = 86_400_000;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GroupRow {
    pub cluster: ClusterName,
    pub team: Option<TeamName>,
    pub detail: GroupLag,
    /// The alerts that have fired and are not over.
    pub firing: BTreeSet<Alert>,
    pub plotted_at: i64,
    pub plotted_lag: i64,
}

/// A change of a group's lag.
#[derive(Debug, Clone, Serialize)]
pub struct Point {
    pub name: String,
    pub at: i64,
    /// `None` where it was first seen.
    pub before: Option<i64>,
    pub lag: i64,
}

pub async fn named(db: &mut Db, cluster: &ClusterName, names: &[impl AsRef<str>]) -> Result<Vec<GroupRow>> {
    let query = sqlx::query_as!(
        GroupRow,
        r#"SELECT cluster, team AS "team!: Maybe<TeamName>", detail AS "detail: Json<GroupLag>",
            firing AS "firing: Json<BTreeSet<Alert>>", plotted_at, plotted_lag
        FROM observed_groups WHERE cluster = $1 AND name = ANY($2)"#,
        cluster.as_str(),
        &texts(names) as &[&str]
    );
    Ok(query.fetch_all(db).await?)
}

#[derive(Debug, Default)]
pub struct GroupFilter {
    pub clusters: Vec<ClusterName>,
    pub teams: Option<Vec<TeamName>>,
    /// A literal part of the name, in any case.
    pub q: String,
    pub severity: Option<i32>,
    /// Only these names, and those with these prefixes.
    pub among: Option<(Vec<String>, Vec<String>)>,
    /// How many come before the page.
    pub skipped: i64,
    pub limit: i64,
}

/// The worst first.
pub async fn list(db: &mut Db, filter: &GroupFilter) -> Result<Page<GroupRow>> {
    let (names, prefixes) = filter.among.clone().unzip();
    let query = sqlx::query_as!(
        GroupRow,
        r#"SELECT cluster, team AS "team!: Maybe<TeamName>", detail AS "detail: Json<GroupLag>",
            firing AS "firing: Json<BTreeSet<Alert>>", plotted_at, plotted_lag
        FROM observed_groups WHERE cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2)) AND lower(name) LIKE $3
            AND ($4::integer IS NULL OR severity = $4) AND ($5::text[] IS NULL OR name = ANY($5) OR name ^@ ANY($6))
        ORDER BY severity DESC, name, cluster OFFSET $7 LIMIT $8"#,
        &texts(&filter.clusters) as &[&str],
        filter.teams.as_deref().map(texts) as Option<Vec<&str>>,
        super::containing(&filter.q.to_ascii_lowercase().replace('\0', "")),
        filter.severity,
        names.as_deref(),
        prefixes.as_deref(),
        filter.skipped,
        filter.limit + 1
    );
    Ok(Page::cut(query.fetch_all(db).await?, filter.limit, |_| (filter.skipped + filter.limit).to_string()))
}

pub struct Summary {
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
    pub severity: i32,
    pub lag: i64,
    pub waiting_since: Option<i64>,
}

pub async fn summaries(db: &mut Db, clusters: &[ClusterName]) -> Result<Vec<Summary>> {
    let query = sqlx::query_as!(
        Summary,
        "SELECT cluster, name, team, severity, lag, waiting_since FROM observed_groups WHERE cluster = ANY($1)",
        &texts(clusters) as &[&str]
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn put(db: &mut Db, cluster: &ClusterName, rows: &[GroupRow], points: &[Point]) -> Result<()> {
    #[derive(Serialize)]
    struct Columns<'a> {
        name: &'a str,
        severity: i32,
        lag: i64,
        waiting_since: Option<i64>,
        #[serde(flatten)]
        row: &'a GroupRow,
    }
    let columns = rows.iter().map(|row @ GroupRow { detail, .. }| Columns {
        name: &detail.name,
        severity: detail.status as i32,
        lag: detail.lag(),
        waiting_since: detail.waiting_since(),
        row,
    });
    sqlx::query!(
        "WITH plotted AS (INSERT INTO group_lags SELECT $1, name, at, before, lag
            FROM jsonb_populate_recordset(NULL::group_lags, $3) ON CONFLICT DO NOTHING)
        INSERT INTO observed_groups SELECT * FROM jsonb_populate_recordset(NULL::observed_groups, $2)
        ON CONFLICT (cluster, name) DO UPDATE SET team = excluded.team, severity = excluded.severity, lag = excluded.lag,
            waiting_since = excluded.waiting_since, detail = excluded.detail, firing = excluded.firing,
            plotted_at = excluded.plotted_at, plotted_lag = excluded.plotted_lag",
        cluster.as_str(),
        Json(Vec::from_iter(columns)) as _,
        Json(points) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Between scans. Its alerts stay as the last scan left them.
pub async fn set_detail(db: &mut Db, GroupRow { cluster, detail, .. }: &GroupRow) -> Result<()> {
    sqlx::query!(
        "UPDATE observed_groups SET severity = $3, lag = $4, waiting_since = $5, detail = $6 WHERE cluster = $1 AND name = $2",
        cluster.as_str(), detail.name, detail.status as i32, detail.lag(), detail.waiting_since(), Json(detail) as _
    ).execute(db).await?;
    Ok(())
}

/// Forgets the groups that are not among these, and returns them. Old points go too.
pub async fn keep_only(db: &mut Db, cluster: &ClusterName, names: &[&str], now: i64) -> Result<Vec<GroupRow>> {
    let query = sqlx::query_as!(
        GroupRow,
        r#"WITH gone AS (DELETE FROM observed_groups WHERE cluster = $1
                AND name IN (SELECT name FROM observed_groups WHERE cluster = $1 EXCEPT SELECT unnest($2::text[])) RETURNING *),
            old AS (DELETE FROM group_lags WHERE cluster = $1 AND at < $3),
            theirs AS (DELETE FROM group_lags WHERE cluster = $1 AND at >= $3 AND name = ANY(ARRAY(SELECT name FROM gone)))
        SELECT cluster AS "cluster!", team AS "team!: Maybe<TeamName>", detail AS "detail!: Json<GroupLag>",
            firing AS "firing!: Json<BTreeSet<Alert>>", plotted_at AS "plotted_at!", plotted_lag AS "plotted_lag!" FROM gone"#,
        cluster.as_str(),
        names as &[&str],
        now - DAY
    );
    Ok(query.fetch_all(db).await?)
}

/// Oldest first.
pub async fn history(db: &mut Db, cluster: &ClusterName, name: &str) -> Result<Vec<Point>> {
    let query = sqlx::query_as!(
        Point,
        "SELECT name, at, before, lag FROM group_lags WHERE cluster = $1 AND name = $2 ORDER BY at",
        cluster.as_str(),
        name
    );
    Ok(query.fetch_all(db).await?)
}

/// Those that are stuck, or whose messages have expired unread. The worst come first.
pub async fn in_trouble(
    db: &mut Db,
    clusters: &[ClusterName],
    teams: Option<&[TeamName]>,
    limit: i64,
) -> Result<Vec<Summary>> {
    let query = sqlx::query_as!(
        Summary,
        "SELECT cluster, name, team, severity, lag, waiting_since FROM observed_groups
         WHERE severity >= 3 AND cluster = ANY($1) AND ($2::text[] IS NULL OR team = ANY($2))
         ORDER BY severity DESC, lag DESC, name LIMIT $3",
        &texts(clusters) as &[&str],
        teams.map(texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn remove(db: &mut Db, cluster: &ClusterName, name: &str) -> Result<()> {
    sqlx::query!("DELETE FROM observed_groups WHERE cluster = $1 AND name = $2", cluster.as_str(), name)
        .execute(db)
        .await?;
    Ok(())
}
