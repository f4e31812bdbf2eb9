//! Makes sure that the cluster at the configured address is the one that the records are about.

use std::time::Duration;

use clients::kafka::{self, KafkaError};
use engine::Notice;
use model::audit::{Author, Entry};
use serde_json::json;
use store::{audit, clusters, identity, leases, locks, outbox};

use super::leader::{Leader, locked};

/// How long a cluster may stay silent before it counts as down.
const SILENCE: Duration = Duration::from_secs(10);

impl Leader {
    /// The outer error is the database's. The inner one says why the cluster counts as down.
    pub async fn recognise(&mut self) -> anyhow::Result<kafka::Result<()>> {
        let known = clusters::state(&mut self.db, &self.cluster.name).await?.kafka_id;
        let kafka = self.cluster.kafka.within(SILENCE);
        kafka.expect(known.clone());
        let found = match kafka.identify().await {
            Ok(Some(found)) => found,
            other => return Ok(other.map(drop)),
        };
        if known.is_none() {
            return self.meet(&found).await;
        }
        let checked = kafka.check_id(Some(&found));
        if let Err(why) = &checked {
            let mut tx = locked(&mut self.db, &self.cluster).await?;
            if identity::note_stranger(&mut tx, &self.cluster.name, &found).await? {
                let text = format!("{}: {why}", self.cluster.name);
                let notice = Notice::new("cluster.swapped", Vec::new(), text, self.cluster.path());
                outbox::notify(&mut tx, &self.cluster.name, &[notice.to_admins(true)]).await?;
                tx.commit().await?;
            }
        }
        Ok(checked)
    }

    /// Records a cluster's first id. If it was another name's, which the config file has dropped, the records move over.
    async fn meet(&mut self, id: &str) -> anyhow::Result<kafka::Result<()>> {
        let (mut tx, name) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let unlisted = identity::unlisted(&mut tx, &self.app.cluster_names()).await?;
        if let Some((former, _)) = unlisted.iter().find(|(_, known)| known == id)
            && !identity::has_records(&mut tx, name).await?
        {
            if !leases::try_exclude(&mut tx, former).await? {
                let why = format!("It was renamed, and another replica still serves it as {former}.");
                return Ok(Err(KafkaError::unanswered(why)));
            }
            locks::lock(&mut tx, &former.as_str().into()).await?;
            identity::rename(&mut tx, former, name).await?;
            let entry = Entry::new("cluster.rename", name).on(name).before(json!({ "name": former }));
            audit::record(&mut tx, &Author::portal(), &entry.after(json!({ "name": name }))).await?;
        }
        identity::record(&mut tx, name, id).await?;
        tx.commit().await?;
        self.cluster.kafka.expect(Some(id.into()));
        self.notice_restore().await?;
        self.await_earlier_writes().await.map(Ok)
    }
}
