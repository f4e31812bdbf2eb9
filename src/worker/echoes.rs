//! Undoes the portal's own writes that land late.
//!
//! A broker passes a write on to the controller, and may do so long after the portal has given up on it and sent it again
//! through another. If a later change has landed by then, the late one undoes it, and Kafka has no way to call it back.

use engine::Work;
use engine::drift::Echo;
use store::changes::Change;
use store::{acls, drift, echoes};

use super::leader::Leader;
use super::scope;

impl Leader {
    /// These changes may have been sent, and no answer came.
    pub async fn expect_echoes(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        let (db, cluster, mut all) = (&mut self.db, &self.cluster.name, Vec::new());
        for (change, scope) in changes.iter().zip(scope::of(db, cluster, changes).await?) {
            if let (Work::AlterTopic { delta } | Work::Hold { delta, .. }, Some(topic)) =
                (&change.work, change.topic_id)
            {
                all.extend(delta.configs.clone().into_iter().map(|(key, value)| Echo::Config { topic, key, value }));
            }
            // One that another tool made is never the portal's to remove.
            let own = &acls::managed_among(db, cluster, &scope.acls).await?
                | &acls::just_removed_among(db, cluster, &scope.acls).await?;
            all.extend(own.iter().filter(|_| scope.adds).cloned().map(Echo::Added));
            all.extend(own.into_iter().filter(|_| scope.removes).map(Echo::Removed));
        }
        if !all.is_empty() {
            echoes::note(db, cluster, &all).await?;
        }
        Ok(())
    }

    /// After a scan. Returns whether more may come.
    pub async fn undo_echoes(&mut self) -> anyhow::Result<bool> {
        let echoes = echoes::recent(&mut self.db, &self.cluster.name).await?;
        if echoes.is_empty() {
            return Ok(false);
        }
        let mut late = drift::all(&mut self.db, &self.cluster.name).await?;
        late.retain(|row| row.is_among(&echoes));
        if let Err(error) = self.app.reassert(&self.cluster, &late).await {
            tracing::warn!(cluster = %self.cluster.name, %error, "can't undo a write that landed late yet");
        }
        Ok(true)
    }
}
