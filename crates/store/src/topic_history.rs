//! The history of topics' owners and classifications.

use std::collections::BTreeMap;

use model::about::Classification;
use model::history::{Period, Seen, Stretch, Tenure};
use model::typed::ClusterName;

use crate::column::Json;
use crate::replanned::Replanned;
use crate::{Db, Result};

/// Which of a cluster's topics are wanted. An empty field filters nothing.
pub struct Among<'a> {
    /// A team's name, with those that it has had.
    pub teams: &'a [String],
    /// Also takes other teams' topics on which its Kafka users had an ACL.
    pub and_used: bool,
    pub classification: Option<Classification>,
    pub part: &'a str,
    pub name: &'a str,
    pub after: &'a str,
    pub limit: i64,
}

/// By name, the topics that matched at some time of a period, each with all its tenures then.
pub async fn topics(
    db: &mut Db,
    cluster: &ClusterName,
    among: &Among<'_>,
    period: Period,
) -> Result<BTreeMap<String, Vec<Tenure>>> {
    let query = sqlx::query!(
        r#"WITH used AS MATERIALIZED (
            SELECT DISTINCT name, pattern FROM access_history
            WHERE $5 AND cluster = $1 AND origin ->> 'team' = ANY($4) AND until > $2 AND since <= $3),
        prefixes AS MATERIALIZED (SELECT * FROM used WHERE pattern <> 'literal' OR name = '*')
        SELECT h.name AS "name!", team, to_jsonb(classification) AS "classification!: Json<Option<Classification>>",
            since AS "since!", nullif(until, 'infinity') AS until
        FROM (SELECT DISTINCT name FROM topic_history t
            WHERE cluster = $1 AND name > $9 AND until > $2 AND since <= $3 AND ($6::text IS NULL OR classification = $6)
                AND ($7 = '' OR strpos(lower(name), lower($7)) > 0) AND ($8 = '' OR name = $8)
                AND (cardinality($4) = 0 OR team = ANY($4) OR $5 AND (name IN (SELECT name FROM used) OR EXISTS (
                    SELECT FROM prefixes p WHERE CASE p.pattern WHEN 'prefixed' THEN starts_with(t.name, p.name)
                        ELSE t.name LIKE translate(replace(p.name, '_', '\_'), '*?', '%_') END)))
            ORDER BY name LIMIT $10) chosen,
        LATERAL (SELECT * FROM topic_history WHERE (cluster, name) = ($1, chosen.name) AND until > $2 AND since <= $3 OFFSET 0) h"#,
        cluster.as_str(),
        period.from,
        period.to,
        among.teams,
        among.and_used,
        among.classification.map(|class| class.to_string()),
        among.part,
        among.name,
        among.after,
        among.limit
    );
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for row in query.fetch_all(Replanned(db)).await? {
        let stretch = Stretch { from: Seen::exactly(row.since), until: row.until.map(Seen::exactly) };
        all.entry(row.name).or_default().push(Tenure { team: row.team, classification: row.classification.0, stretch });
    }
    Ok(all)
}
