//! The topics of a list that has one row for all of a topic's environments.

use model::about::About;
use model::record::Status;
use model::typed::{ClusterName, TeamName};

use super::column::{Json, Maybe, Word, texts};
use super::replanned::Replanned;
use super::{Db, Result};

model::word_enum! {
    /// The busiest and the most behind come first.
    #[derive(Default)]
    Order { #[default] Name, Traffic, Lag }
}

/// A topic's place in a list.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The figure that the list is ordered by, negated.
    pub rank: i64,
    pub name: String,
    pub cluster: String,
}

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub clusters: Vec<ClusterName>,
    pub teams: Option<Vec<TeamName>>,
    pub unowned: bool,
    /// A literal part of the name, in lower case.
    pub part: String,
    /// What a topic's labels and classification must contain.
    pub about: Option<serde_json::Value>,
    pub order: Order,
}

/// What a list shows of one topic.
#[derive(Debug, Clone)]
pub struct Brief {
    pub cluster: ClusterName,
    pub name: String,
    pub team: Option<TeamName>,
    pub status: Status,
    pub description: String,
    pub about: About,
    pub drifted: bool,
    pub deprecated: bool,
    /// Messages an hour.
    pub traffic: i64,
    pub lag: i64,
    pub bytes: Option<i64>,
}

/// Those that exist of the topics with these clusters and names, which pair up by position.
pub async fn briefs(db: &mut Db, clusters: &[&str], names: &[&str]) -> Result<Vec<Brief>> {
    // The subqueries hide how many there are, so that Postgres plans this only once.
    let query = sqlx::query_as!(
        Brief,
        r#"SELECT given.cluster AS "cluster!", given.name AS "name!", t.team AS "team!: Maybe<TeamName>",
                  coalesce(t.status, 'unowned') AS "status!: Word<Status>", coalesce(t.description, '') AS "description!",
                  coalesce(t.about, '{}') AS "about!: Json<About>", EXISTS (SELECT FROM drift WHERE topic_id = t.id) AS "drifted!", t.deprecation IS NOT NULL AS "deprecated!",
                  coalesce(f.traffic, 0) AS "traffic!", coalesce(f.lag, 0) AS "lag!", o.bytes
           FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) AS given (cluster, name)
                LEFT JOIN topics t ON (t.cluster, t.name) = (given.cluster, given.name)
                LEFT JOIN observed_topics o ON (o.cluster, o.name) = (given.cluster, given.name)
                LEFT JOIN topic_figures f ON (f.cluster, f.name) = (given.cluster, given.name)
           WHERE t.id IS NOT NULL OR o.name IS NOT NULL"#,
        clusters as &[&str],
        names as &[&str]
    );
    Ok(query.fetch_all(db).await?)
}

/// The next topics that have the figure which the list is ordered by.
pub async fn ranked(db: &mut Db, filter: &Filter, after: &Key, limit: i64) -> Result<Vec<Key>> {
    let query = sqlx::query_as!(
        Key,
        r#"SELECT rank AS "rank!", f.name AS "name!", f.cluster AS "cluster!"
           FROM (SELECT CASE WHEN $1 = 'lag' THEN -lag ELSE -traffic END AS rank, name, cluster FROM topic_figures
                 WHERE CASE WHEN $1 = 'lag' THEN lag > 0 ELSE traffic > 0 END) f
                LEFT JOIN topics t USING (cluster, name)
           WHERE (rank, f.name, f.cluster) > ($2, $3, $4) AND f.cluster = ANY($5) AND ($6::text[] IS NULL OR team = ANY($6))
             AND (NOT $7 OR t.id IS NULL) AND ($8 = '%%' OR lower(f.name) LIKE $8) AND ($9::jsonb IS NULL OR about @> $9)
           ORDER BY 1, 2, 3 LIMIT $10"#,
        filter.order.to_string(),
        after.rank,
        after.name,
        after.cluster,
        &texts(&filter.clusters) as &[&str],
        filter.teams.as_deref().map(texts) as Option<Vec<&str>>,
        filter.unowned,
        super::containing(&filter.part),
        filter.about,
        limit
    );
    Ok(query.fetch_all(Replanned(db)).await?)
}

/// The next topics by name.
pub async fn named(db: &mut Db, filter: &Filter, after: &Key, limit: i64) -> Result<Vec<Key>> {
    let Some(about) = &filter.about else {
        let search = super::catalog::Search {
            clusters: filter.clusters.clone(),
            q: filter.part.clone(),
            teams: filter.teams.clone(),
            unowned_only: filter.unowned,
            limit: limit - 1,
            ..Default::default()
        };
        let found = super::catalog::keys(db, &search, (&after.name, &after.cluster)).await?;
        return Ok(found.into_iter().map(|key| Key { rank: 0, name: key.name, cluster: key.cluster }).collect());
    };
    let query = sqlx::query_as!(
        Key,
        r#"SELECT 0::bigint AS "rank!", name, cluster FROM topics
           WHERE (name, cluster) > ($1, $2) AND cluster = ANY($3) AND ($4::text[] IS NULL OR team = ANY($4)) AND NOT $5
             AND ($6 = '%%' OR lower(name) LIKE $6) AND about <> '{}' AND about @> $7
           ORDER BY name, cluster LIMIT $8"#,
        after.name,
        after.cluster,
        &texts(&filter.clusters) as &[&str],
        filter.teams.as_deref().map(texts) as Option<Vec<&str>>,
        filter.unowned,
        super::containing(&filter.part),
        about,
        limit
    );
    Ok(query.fetch_all(Replanned(db)).await?)
}
