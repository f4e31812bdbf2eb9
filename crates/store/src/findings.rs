//! What each cluster's last survey found to need attention.

use model::typed::{ClusterName, TeamName, TopicId};
use time::OffsetDateTime;

use super::column::texts;
use super::{Db, Result};

/// Counting stops here.
pub const MANY: i64 = 1000;

model::word_enum! { Kind { Flawed, Idle } }

/// Replaces a cluster's findings, and adds what no team owns. `reserved` are the users that none may. Unchanged rows stay.
pub async fn replace(
    db: &mut Db,
    cluster: &ClusterName,
    flawed: &[&str],
    idle: &[&str],
    reserved: &[&str],
    as_of: OffsetDateTime,
) -> Result<()> {
    sqlx::query!(
        "WITH found AS MATERIALIZED (
             SELECT 'flawed' AS kind, name, team FROM topics JOIN unnest($2::text[]) AS given (name) USING (name) WHERE cluster = $1
             UNION SELECT 'idle', name, team FROM topics JOIN unnest($3::text[]) AS given (name) USING (name) WHERE cluster = $1 AND NOT by_application
             UNION SELECT 'unowned_topic', name, NULL FROM observed_topics o
                   WHERE cluster = $1 AND NOT name ^@ '_' AND NOT EXISTS (SELECT FROM topics t WHERE (t.cluster, t.name) = ($1, o.name))
             UNION SELECT 'unowned_group', name, NULL FROM observed_groups WHERE cluster = $1 AND team IS NULL
             UNION SELECT 'unowned_user', name, NULL FROM observed_names o
                   WHERE cluster = $1 AND kind = 'user' AND name <> ALL($4) AND octet_length(name) <= 2000
                     AND NOT EXISTS (SELECT FROM credentials c JOIN kafka_users u ON u.id = c.user_id
                                     WHERE c.cluster = $1 AND principal = 'User:' || o.name AND team IS NOT NULL)),
         gone AS (DELETE FROM findings WHERE cluster = $1 AND (kind, name) IN (
                      SELECT kind, name FROM findings WHERE cluster = $1 EXCEPT SELECT kind, name FROM found))
         INSERT INTO findings SELECT $1, * FROM (SELECT * FROM found EXCEPT SELECT kind, name, team FROM findings WHERE cluster = $1) new
         ON CONFLICT (kind, cluster, name) DO UPDATE SET team = excluded.team",
        cluster.as_str(),
        flawed as &[&str],
        idle as &[&str],
        reserved as &[&str]
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!("UPDATE clusters SET surveyed_at = $2 WHERE name = $1", cluster.as_str(), as_of).execute(db).await?;
    Ok(())
}

/// The active topics with such a finding. Those that were adopted since the survey may be flawed too, and come first.
pub async fn topics(
    db: &mut Db,
    cluster: &ClusterName,
    kind: Kind,
    teams: Option<&[TeamName]>,
    limit: i64,
) -> Result<Vec<TopicId>> {
    // Each team's come from its own part of the index.
    let query = sqlx::query_scalar!(
        r#"(SELECT id AS "id!" FROM topics
            WHERE $2 = 'flawed' AND cluster = $1 AND created_at >= (SELECT coalesce(surveyed_at, '-infinity') FROM clusters WHERE name = $1)
              AND status = 'active' AND ($3::text[] IS NULL OR team = ANY($3)) ORDER BY created_at DESC LIMIT 100)
           UNION ALL
           SELECT t.id FROM ((SELECT name FROM findings WHERE $3::text[] IS NULL AND (kind, cluster) = ($2, $1) ORDER BY name LIMIT $4::bigint + 20)
                             UNION ALL
                             SELECT own.name FROM unnest($3) given,
                                 LATERAL (SELECT name FROM findings WHERE team = given AND (kind, cluster) = ($2, $1) ORDER BY name LIMIT $4 + 20) own) f,
                LATERAL (SELECT id FROM topics WHERE cluster = $1 AND name = f.name AND status = 'active' AND ($3 IS NULL OR team = ANY($3)) OFFSET 0) t"#,
        cluster.as_str(),
        kind.to_string(),
        teams.map(texts) as Option<Vec<&str>>,
        limit
    );
    Ok(query.fetch_all(db).await?.into_iter().map(TopicId).collect())
}

/// How many topics, Kafka users and groups no team owns, each up to [`MANY`].
pub async fn unowned(db: &mut Db, cluster: &ClusterName) -> Result<[i64; 3]> {
    let query = sqlx::query!(
        r#"SELECT (SELECT count(*) FROM (SELECT FROM findings f WHERE (kind, cluster) = ('unowned_topic', $1)
                       AND NOT EXISTS (SELECT FROM topics t WHERE (t.cluster, t.name) = ($1, f.name) OFFSET 0) LIMIT $2) few) AS "topics!",
                  (SELECT count(*) FROM (SELECT FROM findings f WHERE (kind, cluster) = ('unowned_user', $1)
                       AND NOT EXISTS (SELECT FROM kafka_users u WHERE (u.cluster, u.name) = ($1, f.name) AND u.team IS NOT NULL OFFSET 0) LIMIT $2) few) AS "users!",
                  (SELECT count(*) FROM (SELECT FROM findings f WHERE (kind, cluster) = ('unowned_group', $1)
                       AND NOT EXISTS (SELECT FROM reservations r WHERE (r.cluster, r.resource, r.pattern, r.name) = ($1, 'group', 'literal', f.name) OFFSET 0)
                       LIMIT $2) few) AS "groups!""#,
        cluster.as_str(),
        MANY
    );
    Ok(query.map(|row| [row.topics, row.users, row.groups]).fetch_one(db).await?)
}

/// How far an installation has been set up.
pub struct Progress {
    pub has_team: bool,
    pub has_topic: bool,
    pub has_user: bool,
}

pub async fn progress(db: &mut Db) -> Result<Progress> {
    let query = sqlx::query_as!(
        Progress,
        r#"SELECT EXISTS (SELECT FROM teams WHERE admitted) AS "has_team!", EXISTS (SELECT FROM topics) AS "has_topic!",
                  EXISTS (SELECT FROM kafka_users WHERE team IS NOT NULL) AS "has_user!""#
    );
    Ok(query.fetch_one(db).await?)
}
