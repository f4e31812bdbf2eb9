//! A cluster's health, and scanning it on demand.

use engine::Work;
use model::audit::Entry;
use model::cluster::ClusterFacts;
use store::changes;
use store::clusters::{self, ClusterState};
use time::OffsetDateTime;

use super::{Actor, App, Cluster, Outcome, Result};

impl App {
    pub async fn cluster_state(&self, actor: &Actor, cluster: &str) -> Result<ClusterState> {
        actor.require_reader()?;
        Ok(clusters::state(&mut *self.db().await?, &self.cluster(cluster)?.name).await?)
    }

    /// Whether a name with no ACL may be open to every client, so that even a grant can take access away.
    pub async fn may_be_open(&self, actor: &Actor, cluster: &str) -> Result<bool> {
        Ok(self.cluster_state(actor, cluster).await?.facts.allow_everyone_set)
    }

    /// What the cluster can do, as of its last scan.
    pub async fn facts(&self, actor: &Actor, cluster: &str) -> Result<ClusterFacts> {
        Ok(self.cluster_state(actor, cluster).await?.facts)
    }

    /// When the traffic and lag of one cluster, or with an empty name of all, were last measured at the earliest.
    pub async fn measured_at(&self, cluster: &str) -> Result<Option<OffsetDateTime>> {
        Ok(clusters::measured_at(&mut *self.db().await?, &self.clusters_in(cluster)?).await?)
    }

    /// Has the worker scan now. False if the cluster is down or slow.
    pub(super) async fn scan_now(&self, cluster: &Cluster, for_plan: bool) -> Result<bool> {
        if clusters::state(&mut *self.db().await?, &cluster.name).await?.error.is_some() {
            return Ok(false);
        }
        let id = changes::queue(&mut *self.db().await?, &cluster.name, None, &Work::Scan { for_plan }).await?;
        self.settle(cluster, &[id]).await
    }

    pub async fn scan(&self, actor: &Actor, cluster: &str) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("cluster.scan", cluster).on(cluster), async {
            Ok(Outcome::settled(self.scan_now(self.cluster(cluster)?, false).await?, ()))
        })
        .await
    }
}
