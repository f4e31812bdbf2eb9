//! After a restore from a backup, takes back all that the backup had yet to do. The broker has moved on since.

use std::time::Duration;

use clients::kafka::KafkaError;
use engine::{Notice, Work};
use model::audit::{Author, Entry};
use model::count;
use model::record::{Status, TopicRecord};
use model::typed::ClusterName;
use store::audit;
use store::changes::{self, Change};
use store::outbox;
use store::topics;
use store::{Db, grants, recovery, users};

use super::leader::{Leader, locked};

/// Time to look at a grant that has expired in the backup, and may have been given anew since.
const EXPIRY_GRACE: Duration = Duration::from_secs(86_400);

/// Puts the records back as they were before a change. It asks nothing of Kafka.
async fn withdraw(db: &mut Db, cluster: &ClusterName, change: &Change) -> store::Result<()> {
    let why = KafkaError::invalid(
        "Topicdesk's database was restored from a backup, in which this change was still on its way. It was withdrawn: ask again if it is still wanted.",
    );
    // With a refusal, the change was already undoing something that never took effect.
    let undoing = change.refusal.is_some();
    let topic = topics::by_id(db, change.topic_id.unwrap_or_default()).await?;
    match &change.work {
        Work::CreateTopic { again: false, .. } => topics::remove(db, change.topic_id.unwrap_or_default()).await?,
        Work::DeleteTopic { .. }
        | Work::ClearTopic { .. }
        | Work::Quarantine
        | Work::Hold { quarantines: true, .. } => {
            if let Some(topic) = topic {
                let is_of_quarantine = matches!(change.work, Work::Quarantine | Work::Hold { .. });
                let purge_at = topic.purge_at.filter(|_| !is_of_quarantine);
                // What the broker has of a hold then shows as drift.
                let hold = topic.hold.clone().filter(|_| !is_of_quarantine);
                let status = if purge_at.is_some() { Status::Quarantined } else { Status::Active };
                topics::save(db, &TopicRecord { status, purge_at, hold, ..topic }).await?;
            }
        }
        // Its throttle may be on the brokers, and the next step removes that.
        Work::Replicate { planned: Some(_), .. } => {
            return changes::advance(db, change.id, &change.work, Some(&why)).await;
        }
        Work::Grant { grant } => grants::remove(db, &[*grant]).await?,
        Work::Revoke { grant } if undoing => grants::remove(db, &[*grant]).await?,
        Work::RetireCredential { principal } if !undoing => users::set_retiring(db, cluster, principal, false).await?,
        Work::AddCredential { principal } | Work::RetireCredential { principal } => {
            users::remove_credential(db, cluster, principal).await?;
        }
        Work::DeleteUser { user } => users::set_deleting(db, *user, false).await?,
        // Whatever it had made on the broker is found by the next scan, for an admin to settle.
        Work::Connector { .. } | Work::DeleteConnector { .. } => {
            for left in super::connectors::put_back(db, cluster, &change.work).await? {
                match left {
                    Work::DeleteUser { user } => users::set_deleting(db, user, false).await?,
                    Work::Revoke { grant } => grants::remove(db, &[grant]).await?,
                    _ => {}
                }
            }
        }
        // Every grant that was being revoked is kept, all at once. The rest have changed no record that matters.
        Work::Revoke { .. }
        | Work::CreateTopic { again: true, .. }
        | Work::AlterTopic { .. }
        | Work::Hold { quarantines: false, .. }
        | Work::Replicate { planned: None, .. }
        | Work::Release
        | Work::RepairAcls { .. }
        | Work::SetQuota { .. }
        | Work::Recover(_)
        | Work::Prompt
        | Work::Scan { .. }
        | Work::Unknown => {}
    }
    changes::refuse(db, change.id, &why).await
}

impl Leader {
    /// True if the database was restored, in which case what was read from it before no longer holds.
    pub async fn notice_restore(&mut self) -> anyhow::Result<bool> {
        if !recovery::is_restored(&mut self.db, &self.cluster.name).await? {
            return Ok(false);
        }
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let mut pending = changes::all_pending(&mut tx, cluster).await?;
        pending.retain(|change| !matches!(change.work, Work::Scan { .. }));
        for change in pending.iter().rev() {
            withdraw(&mut tx, cluster, change).await?;
        }
        recovery::keep_grants(&mut tx, cluster).await?;
        let expired = recovery::defer_expiries(&mut tx, cluster, EXPIRY_GRACE).await?;
        let retiring = recovery::defer_retirements(&mut tx, cluster, self.cluster.quarantine).await?;
        let mut quarantined = topics::all(&mut tx, cluster, None).await?;
        quarantined.retain(|topic| topic.status == Status::Quarantined);
        for topic in &quarantined {
            topics::restart_quarantine(&mut tx, topic.id, self.cluster.quarantine).await?;
        }
        recovery::acknowledge(&mut tx, cluster).await?;

        let mut text = format!(
            "The database was restored from a backup, or was off for a long time. Withdrew {}, restarted {} and gave {} one more day.",
            count(pending.len(), "pending change"),
            count(quarantined.len(), "quarantine"),
            count(expired, "expired grant"),
        );
        text.extend((retiring > 0).then(|| format!(" Put off {}.", count(retiring, "retirement"))));
        tracing::warn!(%cluster, "{text}");
        if !pending.is_empty() || !quarantined.is_empty() || expired + retiring > 0 {
            let entry = Entry::new("cluster.recover", cluster).on(cluster).detail(&text);
            audit::record(&mut tx, &Author::portal(), &entry).await?;
            let notice = Notice::new("cluster.recovered", Vec::new(), text, format!("/audit?cluster={cluster}"));
            outbox::notify(&mut tx, cluster, &[notice.to_admins(true)]).await?;
        }
        tx.commit().await?;
        Ok(true)
    }
}
