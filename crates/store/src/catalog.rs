//! Topics as people see them: the records and the last scan, side by side.

use model::about::About;
use model::activity::Activity;
use model::configs::Configs;
use model::record::Hold;
use model::record::ManagedBy;
use model::record::Status;
use model::replicas::Progress;
use model::retirement::Deprecation;
use model::topic::{Delta, LiveTopic, TopicSpec};
use model::typed::{ClusterName, TeamName, TopicId, TopicName};
use time::OffsetDateTime;
use uuid::Uuid;

use super::replanned::Replanned;
use super::{Db, Page, Result};
use crate::column::{Json, Word, texts};

#[derive(Debug, Clone)]
pub struct Topic {
    pub id: Option<TopicId>,
    pub cluster: ClusterName,
    pub name: TopicName,
    pub team: Option<TeamName>,
    pub status: Status,
    pub description: String,
    /// The external organisation whose data the topic holds.
    pub organisation: Option<String>,
    /// As intended, pending edits included. An unowned topic's are the broker's.
    pub spec: TopicSpec,
    /// Send it with an edit to have the edit refused if the topic has changed since.
    pub version: i64,
    /// When a quarantined topic is deleted for good.
    pub purge_at: Option<OffsetDateTime>,
    pub hold: Option<Hold>,
    /// Made by an application, whose changes to it are followed and are no drift.
    pub by_application: bool,
    pub source: Option<ManagedBy>,
    pub masks: Vec<String>,
    pub about: About,
    pub deprecation: Option<Deprecation>,
    /// Present while replicas are moving.
    pub replication_progress: Option<Progress>,
    pub activity: Option<Activity>,
    /// On disk, over all replicas.
    pub bytes: Option<i64>,
    pub drifted: bool,
    /// As the broker last showed it.
    pub live: Option<LiveTopic>,
}

struct Row {
    id: Option<Uuid>,
    cluster: String,
    name: String,
    team: Option<String>,
    status: Option<Word<Status>>,
    description: Option<String>,
    organisation: Option<String>,
    partitions: Option<i32>,
    replication_factor: Option<i32>,
    configs: Option<Json<Configs>>,
    version: Option<i64>,
    purge_at: Option<OffsetDateTime>,
    by_application: Option<bool>,
    hold: Option<Hold>,
    source: Option<ManagedBy>,
    masks: Option<Vec<String>>,
    about: Option<Json<About>>,
    deprecation: Option<Deprecation>,
    edits: Vec<Delta>,
    progress: Option<Json<Progress>>,
    live: Option<Json<LiveTopic>>,
    activity: Option<Json<Activity>>,
    bytes: Option<i64>,
    drifted: bool,
}

impl From<Row> for Topic {
    fn from(row: Row) -> Self {
        let live = row.live.map(|live| live.0);
        let recorded = row.partitions.zip(row.replication_factor).zip(row.configs);
        let spec = recorded.map(|((partitions, replication_factor), Json(configs))| TopicSpec {
            partitions,
            replication_factor,
            configs,
        });
        let spec = spec.or_else(|| live.as_ref().map(LiveTopic::spec)).unwrap_or_default();
        let status = match row.status.map(Status::from) {
            Some(Status::Active) if !row.edits.is_empty() => Status::Changing,
            status => status.unwrap_or(Status::Unowned),
        };
        Self {
            id: row.id.map(TopicId),
            cluster: row.cluster.into(),
            name: row.name.into(),
            team: row.team.map(TeamName::from),
            status,
            description: row.description.unwrap_or_default(),
            organisation: row.organisation,
            spec: row.edits.iter().fold(spec, |spec, edit| spec.with(edit)),
            version: row.version.unwrap_or(0),
            purge_at: row.purge_at,
            hold: row.hold.filter(|hold| !hold.configs.is_empty()),
            by_application: row.by_application.unwrap_or(false),
            source: row.source,
            masks: row.masks.unwrap_or_default(),
            about: row.about.map(|about| about.0).unwrap_or_default(),
            deprecation: row.deprecation,
            replication_progress: row.progress.map(|progress| progress.0),
            activity: row.activity.map(|activity| activity.0),
            bytes: row.bytes,
            drifted: row.drifted,
            live,
        }
    }
}

/// Those that exist of the topics with these clusters and names, which pair up by position.
async fn details(db: &mut Db, clusters: &[&str], names: &[&str]) -> Result<Vec<Topic>> {
    // The subqueries hide how many there are, so that Postgres plans this only once.
    let query = sqlx::query_as!(
        Row,
        r#"SELECT t.id, found.cluster AS "cluster!", found.name AS "name!", t.team, t.status AS "status: Word<Status>",
            t.description, t.organisation, t.partitions, t.replication_factor, t.configs AS "configs: Json<Configs>",
            t.version, t.masks, t.about AS "about: Json<About>", t.purge_at, t.by_application, t.source AS "source!: Json<Option<ManagedBy>>",
            coalesce(t.edits, '[]') AS "edits!: Json<Vec<Delta>>", t.hold AS "hold!: Json<Option<Hold>>",
            t.deprecation AS "deprecation!: Json<Option<Deprecation>>",
            o.live AS "live?: Json<LiveTopic>", o.activity AS "activity: Json<Activity>", o.bytes,
            EXISTS (SELECT FROM drift WHERE topic_id = t.id) AS "drifted!",
            (SELECT progress FROM changes
                WHERE topic_id = t.id AND state = 'pending' AND progress IS NOT NULL LIMIT 1)
                AS "progress: Json<Progress>"
        FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) AS found (cluster, name)
        LEFT JOIN topic_records t ON (t.cluster, t.name) = (found.cluster, found.name)
        LEFT JOIN observed_topics o ON (o.cluster, o.name) = (found.cluster, found.name)
        WHERE t.id IS NOT NULL OR o.name IS NOT NULL
        ORDER BY found.name COLLATE "C", found.cluster COLLATE "C""#,
        clusters as &[&str],
        names as &[&str]
    );
    Ok(query.fetch_all(db).await?.into_iter().map(Topic::from).collect())
}

/// Those of the named topics that exist.
pub async fn named(db: &mut Db, cluster: &ClusterName, names: &[impl AsRef<str>]) -> Result<Vec<Topic>> {
    details(db, &vec![cluster.as_str(); names.len()], &texts(names)).await
}

#[derive(Debug, Clone, Default)]
pub struct Search {
    pub clusters: Vec<ClusterName>,
    /// A literal part of the name, in any case.
    pub q: String,
    pub teams: Option<Vec<TeamName>>,
    pub unowned_only: bool,

    /// `name/cluster` of the last topic of the page before.
    pub cursor: String,
    pub limit: i64,
}

pub(super) struct Key {
    pub cluster: String,
    pub name: String,
}

/// A plain list is the page that is asked for most. The subqueries hide its values, so that Postgres plans it only once.
async fn listed(db: &mut Db, search: &Search, (name, cluster): (&str, &str)) -> Result<Vec<Key>> {
    let query = sqlx::query_as!(
        Key,
        r#"SELECT cluster AS "cluster!", name AS "name!" FROM (
            SELECT found.* FROM unnest((SELECT $1::text[] WHERE $4::text[] IS NULL)) given, LATERAL (
                (SELECT cluster, name FROM topics
                WHERE (cluster, name) >= (given, $2) AND cluster <= given AND (name <> $2 OR cluster > $3)
                ORDER BY cluster, name LIMIT (SELECT $5::bigint))
                UNION
                (SELECT cluster, name FROM observed_topics
                WHERE (cluster, name) >= (given, $2) AND cluster <= given AND (name <> $2 OR cluster > $3)
                ORDER BY cluster, name LIMIT (SELECT $5))) found
            UNION ALL
            SELECT found.* FROM unnest((SELECT $4)) given, LATERAL (
                SELECT cluster, name FROM topics
                WHERE team = given AND array_position($1, cluster) IS NOT NULL AND name >= $2 AND (name <> $2 OR cluster > $3)
                ORDER BY name, cluster LIMIT (SELECT $5)) found) firsts
        ORDER BY name, cluster LIMIT (SELECT $5)"#,
        &texts(&search.clusters) as &[&str],
        name,
        cluster,
        search.teams.as_deref().map(texts) as Option<Vec<&str>>,
        search.limit + 1
    );
    Ok(query.fetch_all(db).await?)
}

async fn searched(db: &mut Db, search: &Search, (after_name, after_cluster): (&str, &str)) -> Result<Vec<Key>> {
    // Each source gives its own first page from its index, so a page costs the same at any size.
    let query = sqlx::query_as!(
        Key,
        r#"SELECT cluster AS "cluster!", name AS "name!" FROM (
            (SELECT cluster, name FROM topics
            WHERE cluster = ANY($1) AND (name, cluster) > ($2, $3) AND ($4::text IS NULL OR lower(name) LIKE $4)
                AND NOT $6 AND ($5::text[] IS NULL OR team = ANY($5))
            ORDER BY name, cluster LIMIT $7)
            UNION
            (SELECT cluster, name FROM observed_topics
            WHERE cluster = ANY($1) AND (name, cluster) > ($2, $3) AND ($4::text IS NULL OR lower(name) LIKE $4)
                AND NOT $6 AND $5 IS NULL
            ORDER BY name, cluster LIMIT $7)
            UNION
            (SELECT cluster, name FROM observed_topics o
            WHERE cluster = ANY($1) AND (name, cluster) > ($2, $3) AND ($4::text IS NULL OR lower(name) LIKE $4)
                AND $6 AND NOT EXISTS (SELECT FROM topics t WHERE (t.cluster, t.name) = (o.cluster, o.name))
            ORDER BY name, cluster LIMIT $7)) firsts
        ORDER BY name, cluster LIMIT $7"#,
        &texts(&search.clusters) as &[&str],
        after_name,
        after_cluster,
        (!search.q.is_empty()).then(|| super::containing(&search.q.to_ascii_lowercase())),
        search.teams.as_deref().map(texts) as Option<Vec<&str>>,
        search.unowned_only,
        search.limit + 1
    );
    Ok(query.fetch_all(Replanned(db)).await?)
}

/// One more than the limit, if there are as many.
pub(super) async fn keys(db: &mut Db, search: &Search, after: (&str, &str)) -> Result<Vec<Key>> {
    if search.q.is_empty() && !search.unowned_only {
        listed(db, search, after).await
    } else {
        searched(db, search, after).await
    }
}

/// By name.
pub async fn search(db: &mut Db, search: &Search) -> Result<Page<Topic>> {
    let after = search.cursor.split_once('/').unwrap_or((&search.cursor, ""));
    let page = Page::cut(keys(db, search, after).await?, search.limit, |row| format!("{}/{}", row.name, row.cluster));
    let (clusters, names): (Vec<_>, Vec<_>) =
        page.items.iter().map(|row| (row.cluster.as_str(), row.name.as_str())).unzip();
    Ok(Page { items: details(db, &clusters, &names).await?, next_cursor: page.next_cursor })
}

impl Topic {
    pub fn partitions(&self) -> &[model::topic::Partition] {
        self.live.as_ref().map_or(&[], |live| &live.partitions)
    }
}
