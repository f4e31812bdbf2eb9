//! After each scan, reviews the open requests and reads groups, offsets, sizes and schemas. It can be slow, so changes don't wait.

use std::time::Duration;

use store::{activity, observed};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::portal::{App, Cluster};

/// The most that is spent on reading schemas after one scan.
const INDEXING: Duration = Duration::from_secs(5);

pub async fn run(app: &App, cluster: &Cluster, scanned: &Notify) -> anyhow::Result<()> {
    let mut indexed_until = String::new();
    loop {
        scanned.notified().await;
        if let Err(error) = app.review_requests(cluster).await {
            tracing::warn!(cluster = %cluster.name, %error, "can't review the open requests");
        }
        let read = async {
            let topics = observed::partition_counts(&mut *app.db().await?, &cluster.name).await?;
            let mut scan = cluster.kafka.activity(&topics).await?;
            cluster.kafka.confirm_identity().await?;
            let watched = super::groups::watch(app, cluster, &mut scan).await;
            if let Err(error) = &watched {
                tracing::warn!(cluster = %cluster.name, error = format!("{error:#}"), "can't record the groups' lag");
            }
            activity::put(&mut *app.db().await?, &cluster.name, &scan.topics).await?;
            if watched.is_ok()
                && let Err(error) = app.follow_retirements(cluster, &scan.topics).await
            {
                tracing::warn!(cluster = %cluster.name, %error, "can't follow the retirements");
            }
            super::usage::sample(app, cluster, &scan).await
        };
        if let Err(error) = read.await {
            tracing::warn!(cluster = %cluster.name, error = format!("{error:#}"), "can't read topics' activity");
        }
        if let Err(error) = app.survey(cluster).await.and(app.remind_of_passwords(cluster).await) {
            tracing::warn!(cluster = %cluster.name, %error, "can't survey the topics and passwords");
        }
        if let Ok(Err(error)) = timeout(INDEXING, app.follow_schemas(cluster, &mut indexed_until)).await {
            tracing::debug!(cluster = %cluster.name, %error, "can't read the schemas for search");
        }
        crate::memory::release();
    }
}
