//! Topics as people see them: the records and the last scan, side by side.

use model::activity::Activity;
use model::configs::Configs;
use model::record::ManagedBy;
use model::record::Status;
use model::replicas::Progress;
use model::topic::{Delta, LiveTopic, TopicSpec};
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sources::source_sql;
use super::topics::edits_sql;
use super::{Db, Page, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Topic {
    #[serde(skip)]
    pub id: Option<Uuid>,
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
    pub status: Status,
    pub description: String,
    /// The external organisation whose data the topic holds.
    pub organisation: Option<String>,
    /// As intended, pending edits included. An unowned topic's are the broker's.
    #[serde(flatten)]
    pub spec: TopicSpec,
    /// Send it with an edit to have the edit refused if the topic has changed since.
    pub version: i64,
    /// When a quarantined topic is deleted for good.
    #[serde(with = "time::serde::rfc3339::option")]
    pub purge_at: Option<OffsetDateTime>,
    /// Made by an application, whose changes to it are followed and are no drift.
    pub by_application: bool,
    pub source: Option<ManagedBy>,
    /// Present while replicas are moving.
    pub replication_progress: Option<Progress>,
    pub activity: Option<Activity>,
    /// On disk, over all replicas.
    pub bytes: Option<i64>,
    #[serde(skip)]
    pub drifted: bool,
    /// As the broker last showed it.
    #[serde(skip)]
    pub live: Option<LiveTopic>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: Option<Uuid>,
    cluster: String,
    name: String,
    team: Option<String>,
    status: Option<Status>,
    description: Option<String>,
    organisation: Option<String>,
    partitions: Option<i32>,
    replication_factor: Option<i32>,
    #[sqlx(json(nullable))]
    configs: Option<Configs>,
    version: Option<i64>,
    purge_at: Option<OffsetDateTime>,
    by_application: Option<bool>,
    #[sqlx(json(nullable))]
    source: Option<ManagedBy>,
    #[sqlx(json)]
    edits: Vec<Delta>,
    #[sqlx(json(nullable))]
    progress: Option<Progress>,
    #[sqlx(json(nullable))]
    live: Option<LiveTopic>,
    #[sqlx(json(nullable))]
    activity: Option<Activity>,
    bytes: Option<i64>,
    drifted: bool,
}

impl From<Row> for Topic {
    fn from(row: Row) -> Self {
        let recorded = row.partitions.zip(row.replication_factor).zip(row.configs);
        let spec = recorded.map(|((partitions, replication_factor), configs)| TopicSpec {
            partitions,
            replication_factor,
            configs,
        });
        let spec = spec.or_else(|| row.live.as_ref().map(LiveTopic::spec)).unwrap_or_default();
        let status = match row.status {
            Some(Status::Active) if !row.edits.is_empty() => Status::Changing,
            status => status.unwrap_or(Status::Unowned),
        };
        Self {
            id: row.id,
            cluster: row.cluster,
            name: row.name,
            team: row.team,
            status,
            description: row.description.unwrap_or_default(),
            organisation: row.organisation,
            spec: row.edits.iter().fold(spec, |spec, edit| spec.with(edit)),
            version: row.version.unwrap_or(0),
            purge_at: row.purge_at,
            by_application: row.by_application.unwrap_or(false),
            source: row.source,
            replication_progress: row.progress,
            activity: row.activity,
            bytes: row.bytes,
            drifted: row.drifted,
            live: row.live,
        }
    }
}

/// Completes a query `found (cluster, name)` into rows.
const DETAILS: &str = concat!(
    " SELECT t.id, found.cluster, found.name, t.team, t.status, t.description, t.organisation, t.partitions, t.replication_factor,
        t.configs, t.version, t.purge_at, t.by_application, o.live, o.activity, o.bytes,
        EXISTS (SELECT FROM drift WHERE topic_id = t.id) AS drifted,
        (SELECT progress FROM changes WHERE topic_id = t.id AND state = 'pending' AND progress IS NOT NULL LIMIT 1) AS progress, ",
    edits_sql!(),
    " AS edits,", source_sql!("t"), "FROM found
    LEFT JOIN topics t ON (t.cluster, t.name) = (found.cluster, found.name)
    LEFT JOIN observed_topics o ON (o.cluster, o.name) = (found.cluster, found.name)
    WHERE t.id IS NOT NULL OR o.name IS NOT NULL ORDER BY found.name, found.cluster"
);

/// Those of the named topics that exist. The subquery hides their number, so that Postgres plans this only once.
pub async fn named(db: &mut Db, cluster: &str, names: &[String]) -> Result<Vec<Topic>> {
    let mut query = sqlx::QueryBuilder::new("WITH found AS (SELECT ");
    query
        .push_bind(cluster)
        .push("::text AS cluster, unnest((SELECT ")
        .push_bind(names)
        .push("::text[])) AS name)")
        .push(DETAILS);
    Ok(query.build_query_as::<Row>().fetch_all(db).await?.into_iter().map(Topic::from).collect())
}

#[derive(Debug, Clone, Default)]
pub struct Search {
    pub clusters: Vec<String>,
    /// A literal part of the name, in any case.
    pub q: String,
    pub teams: Option<Vec<String>>,
    pub unowned_only: bool,
    /// `name/cluster` of the last topic of the page before.
    pub cursor: String,
    pub limit: i64,
}

/// By name.
pub async fn search(db: &mut Db, search: &Search) -> Result<Page<Topic>> {
    let (after_name, after_cluster) = search.cursor.split_once('/').unwrap_or((&search.cursor, ""));
    let mut query = sqlx::QueryBuilder::new("WITH found AS (SELECT * FROM (");
    let sources =
        [("topics", !search.unowned_only), ("observed_topics", search.teams.is_none() || search.unowned_only)];
    // Each source gives its own first page from its index, so a page costs the same at any size.
    // With the limit as a parameter, Postgres would plan the query anew each time.
    for (i, (table, _)) in sources.into_iter().filter(|(_, wanted)| *wanted).enumerate() {
        query.push(if i > 0 { " UNION " } else { "" }).push("(SELECT cluster, name FROM ").push(table);
        query
            .push(" s WHERE cluster = ANY(")
            .push_bind(&search.clusters)
            .push(") AND (name, cluster) > (")
            .push_bind(after_name)
            .push(", ")
            .push_bind(after_cluster)
            .push(")");
        if !search.q.is_empty() {
            query.push(" AND lower(name) LIKE ").push_bind(super::containing(&search.q.to_ascii_lowercase()));
        }
        if search.unowned_only {
            query.push(" AND NOT EXISTS (SELECT FROM topics t WHERE (t.cluster, t.name) = (s.cluster, s.name))");
        } else if let Some(teams) = &search.teams {
            query.push(" AND team = ANY(").push_bind(teams).push(")");
        }
        query.push(" ORDER BY name, cluster LIMIT ").push(search.limit + 1).push(")");
    }
    query.push(") firsts ORDER BY 2, 1 LIMIT ").push(search.limit + 1).push(")").push(DETAILS);
    let rows = query.build_query_as::<Row>().persistent(search.q.is_empty()).fetch_all(db).await?;
    let topics = rows.into_iter().map(Topic::from).collect();
    Ok(Page::cut(topics, search.limit, |topic| format!("{}/{}", topic.name, topic.cluster)))
}

impl Topic {
    pub fn partitions(&self) -> &[model::topic::Partition] {
        self.live.as_ref().map_or(&[], |live| &live.partitions)
    }
}
