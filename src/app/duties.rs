//! What the portal does by itself: expiring grants, ending quarantines and repairing drift.

use super::desk::Desk;
use super::{Actor, App, Cluster, Result};
use crate::model::configs::{self, Configs};
use crate::plan::drift::Drift;
use crate::store::audit::Author;
use crate::store::changes::Work;
use crate::store::drift::DriftRow;
use crate::store::grants;
use crate::store::topics::{self, Status};

fn portal() -> Actor {
    Actor { author: Author::portal(), admin: true, ..Actor::default() }
}

/// Whether a restore can do no harm. Removing another tool's ACL may break a client, and
/// shortening retention loses data, so those wait for a person.
fn is_harmless(finding: &Drift, defaults: &Configs) -> bool {
    match finding {
        Drift::Config { key, expected, actual } => {
            let (from, to) = (actual.as_ref().or(defaults.get(key)), expected.as_ref().or(defaults.get(key)));
            !from.zip(to).is_some_and(|(from, to)| configs::discards_more(key, from, to))
        }
        Drift::ForeignAcl { .. } => false,
        other => other.beyond_repair().is_none(),
    }
}

impl App {
    /// Queues the revocations and deletes whose time has come.
    pub async fn run_deadlines(&self, cluster: &Cluster) -> Result<()> {
        {
            let db = &mut *self.db().await?;
            if grants::expired(db, &cluster.name).await?.is_empty()
                && topics::due_for_purge(db, &cluster.name).await?.is_empty()
            {
                return Ok(());
            }
        }
        let actor = portal();
        let mut desk = Desk::open(self, &actor, cluster).await?;
        for grant in grants::expired(&mut desk.tx, &cluster.name).await? {
            desk.revoke(None, grant.id).await?;
        }
        for mut topic in topics::due_for_purge(&mut desk.tx, &cluster.name).await? {
            topic.status = Status::Deleting;
            topics::save(&mut desk.tx, &topic).await?;
            desk.queue(
                Work::DeleteTopic { expired: true },
                topic.entry("topic.delete").detail("Its quarantine has ended.").before(topic.spec()),
            )
            .await?;
        }
        desk.commit().await.map(drop)
    }

    /// Restores drift that has lasted two scans.
    pub async fn repair(&self, cluster: &Cluster, lasting: &[DriftRow], defaults: &Configs) {
        for row in lasting.iter().filter(|row| is_harmless(&row.finding, defaults)) {
            if let Err(error) = self.queue_restore(&portal(), cluster, row.id).await {
                tracing::debug!(cluster = cluster.name, %error, "not repaired in this scan");
            }
        }
    }
}
