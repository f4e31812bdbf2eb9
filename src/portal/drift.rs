//! Settling an outside change: restoring the record on the broker, or accepting the broker's state.

use std::collections::BTreeSet;

use clients::kafka::error::{TOPIC_DENIED, TOPIC_EXISTS};
use engine::Step;
use engine::drift::Drift;
use engine::drift::DriftRow;
use model::acl::{self, Acl, Resource};
use model::adoption::into_grants;
use model::audit::Entry;
use model::grant::GrantSpec;
use model::names::user_name;
use model::record::{Status, TopicRecord};
use model::topic::{Delta, TopicSpec};
use store::changes::Work;
use store::drift;
use store::topics;
use store::{Page, acls, grants, observed, users};

use super::desk::Desk;
use super::{Actor, App, Cluster, Error, Outcome, Result};

/// The part of a topic that a finding is about, with its value in `spec`.
fn part(finding: &Drift, spec: &TopicSpec) -> Delta {
    match finding {
        Drift::Config { key, .. } => {
            Delta { configs: [(key.clone(), spec.configs.get(key).cloned())].into(), ..Delta::default() }
        }
        Drift::Partitions { .. } => Delta { partitions: Some(spec.partitions), ..Delta::default() },
        _ => Delta { replication_factor: Some(spec.replication_factor), ..Delta::default() },
    }
}

fn settled() -> Error {
    Error::not_found("This difference is gone or has changed. Look at the list again.")
}

impl Cluster {
    /// Asks the controller whether a topic is gone. A broker's read can't prove that, since it lags.
    pub async fn confirms_absence(&self, topic: &str) -> clients::kafka::Result<bool> {
        let spec = TopicSpec { partitions: 1, replication_factor: 1, ..TopicSpec::default() };
        match self.kafka.rehearse(&[Step::CreateTopic { topic: topic.into(), spec }]).await.remove(0) {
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
        let after = super::paging::last_id(cursor)?.unwrap_or(0);
        Ok(drift::page(
            &mut *self.db().await?,
            &self.cluster(cluster)?.name,
            topic,
            after,
            super::paging::page_size(limit)?,
        )
        .await?)
    }

    pub async fn drift_count(&self, actor: &Actor, cluster: &str) -> Result<i64> {
        actor.require_reader()?;
        Ok(drift::count(&mut *self.db().await?, &self.cluster(cluster)?.name).await?)
    }

    pub async fn restore_drift(&self, actor: &Actor, cluster: &str, id: i64) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("drift.restore", id.to_string()).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            Ok(Outcome::settled(self.settle(cluster, &self.queue_restore(actor, cluster, id).await?).await?, ()))
        })
        .await
    }

    /// Commits a restore without waiting for it, as automatic repair needs.
    pub async fn queue_restore(&self, actor: &Actor, cluster: &Cluster, id: i64) -> Result<Vec<i64>> {
        let mut desk = Desk::open(self, actor, cluster).await?;
        desk.restore_drift(id).await?;
        desk.commit().await
    }

    pub async fn accept_drift(&self, actor: &Actor, cluster: &str, id: i64) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("drift.accept", id.to_string()).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let (row, topic, _) = Desk::open(self, actor, cluster).await?.finding(id).await?;
            // This takes the topic's grants away, so the controller must confirm that it is gone.
            if let (Drift::MissingTopic, Some(topic)) = (&row.finding, topic)
                && !cluster.confirms_absence(&topic.name).await?
            {
                return Err(settled());
            }
            let mut desk = Desk::open(self, actor, cluster).await?;
            desk.accept_drift(id).await?;
            Ok(Outcome::settled(self.settle(cluster, &desk.commit().await?).await?, ()))
        })
        .await
    }
}

impl Desk<'_> {
    /// Takes a finding off the list, for an actor who may settle it.
    async fn finding(&mut self, id: i64) -> Result<(DriftRow, Option<TopicRecord>, Entry)> {
        let (db, cluster) = self.db();
        let row = drift::by_id(db, cluster, id).await?.ok_or_else(settled)?;
        self.actor.require(row.standing(), row.team.as_deref())?;
        drift::remove(&mut self.tx, &[id]).await?;
        let topic = match &row.topic {
            Some(name) => Some(self.topic(name, row.standing()).await?),
            None => None,
        };
        if topic.as_ref().is_some_and(|topic| topic.status == Status::Deleting || !topic.edits.is_empty()) {
            return Err(Error::conflict("Another change to this topic is on its way. Try again once it is through."));
        }
        let principal = row.finding.acls().first().map_or("", |acl| &acl.principal);
        let entry = topic.as_ref().map_or(Entry::new("", principal).team(row.team.as_deref()), |topic| topic.entry(""));
        let entry = entry.detail(row.finding.summary()).before(&row.finding);
        Ok((row, topic, entry))
    }

    /// ACLs that grants can't give are an admin's to take away or to keep.
    fn require_plain(&self, acls: &[Acl], keeping: bool) -> Result<()> {
        let custom =
            into_grants(acls.iter().cloned()).iter().any(|grant| matches!(grant.spec, GrantSpec::Custom { .. }));
        let denies = acls.iter().any(|acl| acl.rule.permission == acl::Permission::Deny);
        let for_everyone = acls.iter().any(|acl| acl.principal == model::names::EVERYONE);
        if !self.actor.admin && (denies || (keeping && (custom || for_everyone))) {
            return Err(Error::forbidden(
                "These are not a plain producer's or consumer's ACLs, so only an admin may decide on them.",
            ));
        }
        Ok(())
    }

    async fn restore_drift(&mut self, id: i64) -> Result<()> {
        let (row, topic, entry) = self.finding(id).await?;
        if let Some(why) = row.finding.beyond_repair() {
            return Err(Error::conflict(format!("{why} This can only be accepted.")));
        }
        let work = match (&row.finding, topic) {
            (Drift::MissingAcl { acls, .. }, topic) => {
                // A quarantine that had a gap starts over, or mending it would delete the topic at once.
                if let Some(topic) = topic.filter(|topic| {
                    topic.status == Status::Quarantined && acls.iter().any(|a| acl::quarantine(&topic.name).contains(a))
                }) {
                    topics::restart_quarantine(&mut self.tx, topic.id, self.cluster.quarantine).await?;
                }
                Work::RepairAcls { acls: acls.clone() }
            }
            (Drift::ForeignAcl { acls, .. }, _) => {
                self.require_plain(acls, false)?;
                acls::manage(&mut self.tx, &self.cluster.name, &acls.iter().cloned().collect()).await?;
                Work::RepairAcls { acls: acls.clone() }
            }
            (Drift::MissingTopic, _) => Work::CreateTopic { fit_replication: false, again: true },
            (Drift::Replication { .. }, Some(topic)) => {
                Work::Replicate { factor: topic.replication_factor, planned: None }
            }
            (finding, topic) => Work::AlterTopic { delta: part(finding, &topic.ok_or_else(settled)?.spec()) },
        };
        self.queue(work, Entry { action: "drift.restore", ..entry }).await
    }

    async fn accept_drift(&mut self, id: i64) -> Result<()> {
        let (row, topic, entry) = self.finding(id).await?;
        let (entry, cluster) = (Entry { action: "drift.accept", ..entry }, self.cluster.name.as_str());
        match (&row.finding, topic) {
            (Drift::ForeignAcl { acls, .. }, _) => {
                self.require_plain(acls, true)?;
                let found: BTreeSet<Acl> = acls.iter().cloned().collect();
                let unexplained = &found - &acls::desired_among(&mut self.tx, cluster, &found).await?;
                let team = users::by_name(&mut self.tx, cluster, user_name(&acls[0].principal))
                    .await?
                    .and_then(|user| user.team);
                self.reserve_what_is_free(&unexplained.iter().map(|acl| acl.rule.clone()).collect(), team.as_deref())
                    .await?;
                self.adopt_acls(unexplained).await?;
            }
            (Drift::MissingAcl { principal, acls }, topic) => self.give_up(principal, acls, topic).await?,
            (Drift::MissingTopic, Some(topic)) => {
                grants::detach_all(&mut self.tx, cluster, &topic).await?;
                topics::save(&mut self.tx, &TopicRecord { status: Status::Deleting, purge_at: None, ..topic }).await?;
                return self.queue(Work::ClearTopic, entry).await;
            }
            (finding, topic) => {
                let topic = topic.ok_or_else(settled)?;
                let live = observed::topic(&mut self.tx, cluster, &topic.name).await?.ok_or_else(settled)?;
                if *finding == Drift::ReplacedTopic {
                    // The request to delete was for the earlier topic.
                    topic.require_usable()?;
                    let fresh = TopicRecord::new(&topic.name, &topic.team, topic.status, live.spec());
                    topics::confirm(&mut self.tx, &[TopicRecord { id: topic.id, kafka_id: live.id, ..fresh }]).await?;
                } else {
                    topics::merge(&mut self.tx, topic.id, &part(finding, &live.spec())).await?;
                }
                topics::save(&mut self.tx, &topic).await?;
            }
        }
        self.record(entry).await
    }

    /// Drops missing ACLs from the grants that held them. What those still hold stays on the broker.
    async fn give_up(&mut self, principal: &str, missing: &[Acl], topic: Option<TopicRecord>) -> Result<()> {
        let cluster = self.cluster.name.as_str();
        if topic.is_some_and(|topic| {
            topic.purge_at.is_some() && missing.iter().any(|acl| acl::quarantine(&topic.name).contains(acl))
        }) {
            return Err(Error::conflict(
                "These ACLs are the topic's quarantine. To end it, restore the topic on its page.",
            ));
        }
        let user = users::by_name(&mut self.tx, cluster, user_name(principal)).await?.ok_or_else(settled)?;
        if user.credentials.len() > 1 {
            return Err(Error::conflict(format!(
                "{} has two credentials, which share its grants. Retire one first, or restore the ACLs.",
                user.name
            )));
        }
        for grant in grants::of_user(&mut self.tx, cluster, user.id).await? {
            let kept: BTreeSet<_> =
                grant.acls.iter().filter(|rule| !missing.contains(&rule.of(principal))).cloned().collect();
            if kept.len() < grant.acls.len() {
                let still_a_role = grant.spec.role().is_some()
                    && kept.iter().any(|rule| rule.resource == Resource::Topic && rule.gives_use());
                let spec = match (still_a_role, grant.spec.clone()) {
                    (true, GrantSpec::Topic { topic, role, group, transactional_id }) => {
                        let held = |resource, name: Option<String>| {
                            name.filter(|_| kept.iter().any(|rule| rule.resource == resource))
                        };
                        GrantSpec::Topic {
                            topic,
                            role,
                            group: held(Resource::Group, group),
                            transactional_id: held(Resource::TransactionalId, transactional_id),
                        }
                    }
                    _ => GrantSpec::Custom { rules: kept.iter().cloned().collect() },
                };
                grants::narrow(&mut self.tx, cluster, &grant, spec, kept).await?;
            }
        }
        Ok(acls::mark_removed(&mut self.tx, cluster, &missing.iter().cloned().collect()).await?)
    }
}
