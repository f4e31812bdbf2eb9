//! What the portal does by itself: expiring grants, ending quarantines and repairing drift.

use engine::ConfigChange;
use engine::drift::Drift;
use engine::drift::DriftRow;
use model::audit::Author;
use model::configs::Configs;
use model::record::Status;
use store::changes::Work;
use store::drift;
use store::topics;
use store::{clusters, grants, recovery};

use super::desk::Desk;
use super::{Actor, App, Cluster, Result};

fn portal() -> Actor {
    Actor { author: Author::portal(), admin: true, ..Actor::default() }
}

/// Whether a restore can do no harm. Removing another tool's ACL may break a client, and
/// shortening retention loses data, so those wait for a person.
fn is_harmless(finding: &Drift, defaults: &Configs) -> bool {
    match finding {
        Drift::Config { key, expected, actual } => {
            ConfigChange { key: key.clone(), from: actual.clone(), to: expected.clone() }.harms(defaults).is_empty()
        }
        Drift::ForeignAcl { .. } => false,
        other => other.beyond_repair().is_none(),
    }
}

impl App {
    /// Queues the revocations and deletes whose time has come.
    pub async fn run_deadlines(&self, cluster: &Cluster) -> Result<()> {
        let actor = portal();
        let expired = grants::expired(&mut *self.db().await?, &cluster.name).await?;
        for grant in expired {
            // One transaction each, so that a grant which can't be revoked holds up nothing else.
            let mut desk = Desk::open(self, &actor, cluster).await?;
            match desk.revoke(None, grant.id).await {
                Ok(_) => drop(desk.commit().await?),
                Err(error) => {
                    tracing::warn!(cluster = cluster.name, grant = %grant.id, %error, "can't revoke an expired grant")
                }
            }
        }
        if topics::due_for_purge(&mut *self.db().await?, &cluster.name).await?.is_empty() {
            return Ok(());
        }
        // Read again under the lock, since someone may be restoring one just now.
        let mut desk = Desk::open(self, &actor, cluster).await?;
        for mut topic in topics::due_for_purge(&mut desk.tx, &cluster.name).await? {
            topic.status = Status::Deleting;
            topics::save(&mut desk.tx, &topic).await?;
            let entry = topic.entry("topic.delete").detail("Its quarantine has ended.").before(topic.spec());
            desk.queue(Work::DeleteTopic { expired: true }, entry).await?;
        }
        desk.commit().await.map(drop)
    }

    /// After a restore from a backup the broker is the newer side, so repair waits until people have settled what differs.
    async fn may_repair(&self, cluster: &Cluster, defaults: &Configs) -> Result<bool> {
        let db = &mut *self.db().await?;
        let paused = clusters::state(db, &cluster.name).await?.repair_paused;
        if paused && !drift::all(db, &cluster.name).await?.iter().any(|row| is_harmless(&row.finding, defaults)) {
            recovery::resume_repair(db, &cluster.name).await?;
        }
        Ok(!paused)
    }

    /// Restores drift that has lasted two scans.
    pub async fn repair(&self, cluster: &Cluster, lasting: &[DriftRow], defaults: &Configs) {
        if !self.may_repair(cluster, defaults).await.unwrap_or(false) {
            return;
        }
        for row in lasting.iter().filter(|row| is_harmless(&row.finding, defaults)) {
            if let Err(error) = self.queue_restore(&portal(), cluster, row.id).await {
                tracing::debug!(cluster = cluster.name, %error, "not repaired in this scan");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repair_never_shortens_retention_even_where_the_default_is_unknown() {
        let drift = |expected: Option<&str>, actual: Option<&str>| Drift::Config {
            key: "retention.ms".into(),
            expected: expected.map(String::from),
            actual: actual.map(String::from),
        };
        let week = Configs::from([("retention.ms".into(), "604800000".into())]);
        assert!(is_harmless(&drift(None, Some("1000")), &week));
        assert!(!is_harmless(&drift(None, Some("-1")), &week));
        assert!(!is_harmless(&drift(None, Some("-1")), &Configs::new()));
        assert!(!is_harmless(&drift(Some("1000"), None), &Configs::new()));
    }
}
