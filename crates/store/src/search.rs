//! Finds things by their words, with Postgres' own text search.

use std::collections::BTreeSet;

use model::typed::{ClusterName, TopicId};

use super::column::{Word, texts};
use super::replanned::Replanned;
use super::{Db, Result};

model::word_enum! { Kind { Service, Team, Topic, Connector, User, Group } }

#[derive(Debug, Clone)]
pub struct Hit {
    pub kind: Kind,
    pub name: String,
    /// Empty for a team or a service.
    pub cluster: String,
    pub team: Option<String>,
    /// A topic's or a service's.
    pub description: String,
}

/// Each word's stem. A word too common to mean anything has none.
pub async fn stems(db: &mut Db, words: &[String]) -> Result<Vec<Option<String>>> {
    let query = sqlx::query_scalar!(
        "SELECT (ts_lexize('english_stem', word))[1] FROM unnest($1::text[]) WITH ORDINALITY AS given (word, n) ORDER BY n",
        words
    );
    Ok(query.fetch_all(db).await?)
}

/// Those of the words that something has, or once had.
pub async fn known(db: &mut Db, words: &[String]) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "SELECT DISTINCT word FROM known_words WHERE word = ANY((SELECT $1::text[])::text[])",
        words
    );
    Ok(query.fetch_all(db).await?)
}

/// Up to `limit` of each kind that match a `tsquery`, in no order.
pub async fn by_words(db: &mut Db, clusters: &[ClusterName], query: &str, limit: i64) -> Result<Vec<Hit>> {
    let query = sqlx::query_as!(
        Hit,
        r#"SELECT kind AS "kind!: Word<Kind>", name AS "name!", cluster AS "cluster!", team, description AS "description!" FROM (
               (SELECT 'topic' AS kind, name, cluster, team, description FROM topics
                WHERE with_stems(plain_words(topic_text(name, description, about, schema_words))) @@ $2::text::tsquery AND cluster = ANY($1) LIMIT $3)
               UNION ALL
               (SELECT 'topic', o.name, o.cluster, t.team, coalesce(t.description, '')
                FROM (SELECT name, cluster FROM observed_topics WHERE with_stems(plain_words(name)) @@ $2::text::tsquery AND cluster = ANY($1) LIMIT $3) o
                     LEFT JOIN topics t USING (cluster, name))
               UNION ALL
               (SELECT one.* FROM (SELECT * FROM kafka_users
                                   WHERE with_stems(plain_words(user_text(name, service))) @@ $2::text::tsquery AND cluster = ANY($1) LIMIT $3) u,
                     LATERAL (VALUES ('user', name, cluster, team, ''), ('service', service ->> 'name', '', team, service ->> 'description'))
                         AS one (kind, name, cluster, team, description)
                WHERE one.name IS NOT NULL)
               UNION ALL
               (SELECT 'group', name, cluster, team, '' FROM observed_groups
                WHERE with_stems(plain_words(name)) @@ $2::text::tsquery AND cluster = ANY($1) LIMIT $3)
               UNION ALL
               (SELECT 'connector', name, cluster, team, '' FROM connectors
                WHERE plain_words(name || ' ' || coalesce(settings #>> '{config,connector.class}', '')) @@ $2::text::tsquery
                    AND cluster = ANY($1) LIMIT $3)
            UNION ALL (SELECT 'team', name, '', NULL, '' FROM teams WHERE plain_words(name) @@ $2::text::tsquery LIMIT $3)) found"#,
        &texts(clusters) as &[&str],
        query,
        limit
    );
    Ok(query.fetch_all(Replanned(db)).await?)
}

/// The names of a cluster's owned topics: those whose schemas' words are on record, and all.
pub async fn topics(db: &mut Db, cluster: &ClusterName) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
    let query = sqlx::query!(
        r#"SELECT name, schema_words <> '' AS "indexed!" FROM topics WHERE cluster = $1"#,
        cluster.as_str()
    );
    let all = query.fetch_all(db).await?;
    let indexed = all.iter().filter(|row| row.indexed).map(|row| row.name.clone()).collect();
    Ok((indexed, all.into_iter().map(|row| row.name).collect()))
}

pub async fn set_schema_words(db: &mut Db, topic: TopicId, words: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE topics SET schema_words = left($2, 20000) WHERE id = $1 AND schema_words <> left($2, 20000)",
        topic.0,
        words
    )
    .execute(db)
    .await?;
    Ok(())
}
