//! What other tools have made or changed, as the last scan found it.

use clients::kafka::error::{TOPIC_DENIED, TOPIC_EXISTS};
use engine::drift::DriftRow;
use engine::{Concern, Step, Unowned};
use model::topic::TopicSpec;
use store::{Page, drift};

use super::paging::{last_id, page_size};
use super::{Actor, App, Cluster, Result};

impl Cluster {
    /// Asks the controller whether a topic is gone. A broker's read can't prove that, since it lags.
    pub async fn confirms_absence(&self, topic: &str) -> clients::kafka::Result<bool> {
        let spec = TopicSpec { partitions: 1, replication_factor: 1, ..TopicSpec::default() };
        let executor = self.executor(clients::kafka::TIMEOUT);
        match executor.rehearse(&[Step::CreateTopic { topic: topic.into(), spec }]).await.remove(0) {
            Err(why) if why.code == TOPIC_EXISTS => Ok(false),
            Err(why) if why.is_transient() || why.code == TOPIC_DENIED => Err(why),
            _ => Ok(true),
        }
    }
}

impl App {
    pub async fn drift(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: Option<&str>,
        cursor: &str,
        limit: Option<i64>,
    ) -> Result<Page<DriftRow>> {
        actor.require_reader()?;
        let (cluster, after) = (&self.cluster(cluster)?.name, last_id(cursor)?.unwrap_or(0));
        Ok(drift::page(&mut *self.db().await?, cluster, topic, after, page_size(limit)?).await?)
    }

    pub async fn drift_count(&self, actor: &Actor, cluster: &str) -> Result<i64> {
        actor.require_reader()?;
        Ok(drift::count(&mut *self.db().await?, &self.cluster(cluster)?.name).await?)
    }

    pub async fn unowned(&self, actor: &Actor, cluster: &str) -> Result<Unowned> {
        actor.require_reader()?;
        let cluster = self.cluster(cluster)?;
        let sight = self.look(cluster, Concern::whole_scan()).await?;
        Ok(self.decide(cluster, &sight, |snapshot| Ok(Unowned::of(snapshot))).await?.value)
    }
}
