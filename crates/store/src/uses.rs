//! When topics were seen to be read and written.

use model::typed::ClusterName;
use time::OffsetDateTime;

use crate::{Db, Result};

#[derive(Debug, Clone)]
pub struct Use {
    pub topic: String,
    /// Empty for a write, since Kafka doesn't say whose that was.
    pub reader: String,
    pub at: OffsetDateTime,
}

/// Each pair is a topic, and a group that has read it since the last scan.
pub async fn note_reads(db: &mut Db, cluster: &ClusterName, reads: &[(&str, &str)]) -> Result<()> {
    let (topics, groups): (Vec<&str>, Vec<&str>) = reads.iter().copied().filter(|(_, group)| !group.is_empty()).unzip();
    if !topics.is_empty() {
        sqlx::query!(
            "INSERT INTO uses SELECT $1, * FROM unnest($2::text[], $3::text[]) ON CONFLICT (cluster, topic, reader, day) DO UPDATE SET at = now()",
            cluster.as_str(), &topics as &[&str], &groups as &[&str]
        ).execute(db).await?;
    }
    Ok(())
}

/// Each reader's last use of these topics up to a time, and their last write.
pub async fn last(db: &mut Db, cluster: &ClusterName, topics: &[&str], up_to: OffsetDateTime) -> Result<Vec<Use>> {
    let query = sqlx::query_as!(
        Use,
        r#"SELECT topic AS "topic!", reader AS "reader!", at AS "at!" FROM unnest((SELECT $2::text[])) topic, last_uses($1, topic, $3)"#,
        cluster.as_str(),
        topics as &[&str],
        up_to
    );
    Ok(query.fetch_all(db).await?)
}
