//! Takes a change back, because Kafka has refused it or an addition that it waited for has failed.

use clients::kafka::KafkaError;
use engine::{Labels, Notice, Relabel, Work};
use model::acl;
use model::record::{GrantStatus, Hold, Status, TopicRecord};
use store::changes::{self, Change};
use store::{Db, acls, grants, outbox, topics, users};
use time::{Duration, OffsetDateTime};

use super::leader::{Leader, locked};

/// An edit is made whole or not at all. A label that someone has changed since is theirs.
async fn take_back_labels(db: &mut Db, topic: TopicRecord, Relabel { from, to }: Relabel) -> store::Result<()> {
    let Labels { description, organisation, about } = from;
    let about = if topic.about == to.about { about } else { topic.about.clone() };
    let description = if topic.description == to.description { description } else { topic.description.clone() };
    let organisation = if topic.organisation == to.organisation { organisation } else { topic.organisation.clone() };
    topics::save(db, &TopicRecord { description, organisation, about, ..topic }).await
}

impl Leader {
    /// Puts the records back. A change that adds goes on to remove what it did add.
    pub async fn undo(&mut self, change: &Change, why: &KafkaError) -> anyhow::Result<()> {
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let (topic, mut tidy) = (topics::by_id(&mut tx, change.topic_id.unwrap_or_default()).await?, None);
        let was_announced = matches!(
            change.work,
            Work::DeleteTopic { expired: false, .. } | Work::Quarantine | Work::Hold { quarantines: true, .. }
        );
        if let Some(topic) = topic.as_ref().filter(|_| was_announced) {
            let holders = grants::touching(&mut tx, cluster, std::slice::from_ref(&topic.name)).await?;
            let teams = holders.into_iter().filter_map(|grant| grant.team).chain([topic.team.clone()]);
            let teams = Vec::from_iter(teams.collect::<std::collections::BTreeSet<_>>());
            let (text, path) =
                (format!("{} is kept after all. {why}", topic.name), self.cluster.topic_path(&topic.name));
            let notice = Notice::new("topic.kept", teams, text, path).to_admins(self.cluster.is_production());
            outbox::notify(&mut tx, cluster, &[notice]).await?;
        }

        match &change.work {
            Work::CreateTopic { again, .. } => {
                if let Some(topic) = topic.filter(|_| !again) {
                    topics::abandon(&mut tx, cluster, &topic).await?;
                }
            }
            Work::AlterTopic { .. } | Work::Replicate { .. } => {
                if let Some((topic, relabel)) = topic.zip(change.relabel.clone()) {
                    take_back_labels(&mut tx, topic, relabel).await?;
                }
            }
            Work::DeleteTopic { .. } => {
                if let Some(mut topic) = topic {
                    topic.status = if topic.purge_at.is_some() { Status::Quarantined } else { Status::Active };
                    topic.purge_at = topic.purge_at.map(|at| at.max(OffsetDateTime::now_utc() + Duration::HOUR));
                    topics::save(&mut tx, &topic).await?;
                }
            }
            Work::Quarantine => {
                if let Some(topic) = topic.filter(|topic| topic.status == Status::Quarantined) {
                    tidy = Some(Work::RepairAcls { acls: acl::quarantine(&topic.name).into() });
                    let hold = topic.hold.clone().map(|hold| Hold { until: Some(OffsetDateTime::now_utc()), ..hold });
                    topics::save(&mut tx, &TopicRecord { status: Status::Active, purge_at: None, hold, ..topic })
                        .await?;
                }
            }
            // A quarantine that can't keep the messages doesn't begin. One that has begun stays, and asks no more.
            Work::Hold { delta, quarantines } => {
                if let Some(mut topic) = topic {
                    topic.let_go_of(delta.configs.keys());
                    if *quarantines && topic.status == Status::Quarantined {
                        (topic.status, topic.purge_at, topic.hold) = (Status::Active, None, None);
                    }
                    topics::save(&mut tx, &topic).await?;
                }
            }
            Work::Release => {
                // Someone wanted it back, so it must not be purged while they find out what is wrong.
                if let Some(topic) = topic.filter(|topic| topic.status == Status::Active) {
                    topics::restart_quarantine(&mut tx, topic.id, self.cluster.quarantine).await?;
                }
            }
            Work::Grant { grant } => {
                grants::move_status(&mut tx, &[*grant], GrantStatus::Pending, GrantStatus::Revoking).await?;
                tidy = Some(Work::Revoke { grant: *grant });
            }
            Work::Revoke { grant } => {
                grants::move_status(&mut tx, &[*grant], GrantStatus::Revoking, GrantStatus::Active).await?;
                // While it waited, another revoke may have taken an ACL that the two shared.
                let held = acls::of_grants(&mut tx, &[*grant]).await?.into_values().flatten();
                tidy = Some(Work::RepairAcls { acls: held.collect() });
            }
            Work::AddCredential { principal } => {
                users::set_retiring(&mut tx, cluster, principal, true).await?;
                tidy = Some(Work::RetireCredential { principal: principal.clone() });
            }
            Work::RetireCredential { principal } => users::set_retiring(&mut tx, cluster, principal, false).await?,
            Work::DeleteUser { user } => users::set_deleting(&mut tx, *user, false).await?,
            // Its other edits build on this one.
            Work::Connector { .. } | Work::DeleteConnector { .. } => {
                let (pending, is_edit) = (changes::pending(&mut tx, cluster).await?, |one: &Change| {
                    matches!(one.work, Work::Connector { .. })
                });
                let goes_along = |other: &&Change| {
                    other.id == change.id
                        || (is_edit(change) && is_edit(other) && other.work.connector() == change.work.connector())
                };
                super::connectors::take_back(&mut tx, cluster, &Vec::from_iter(pending.iter().filter(goes_along)), why)
                    .await?;
                return Ok(tx.commit().await?);
            }
            // These have changed no record yet.
            Work::ClearTopic { .. }
            | Work::RepairAcls { .. }
            | Work::SetQuota { .. }
            | Work::Recover(_)
            | Work::Prompt
            | Work::Scan { .. }
            | Work::Unknown => {}
        }
        match tidy {
            Some(work) => changes::advance(&mut tx, change.id, &work, Some(why)).await?,
            None => changes::refuse(&mut tx, change.id, why).await?,
        }
        Ok(tx.commit().await?)
    }
}
