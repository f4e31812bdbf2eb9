//! Carries out deletes of topics, and settles each one's record.

use std::collections::BTreeMap;

use clients::kafka::{self, KafkaError};
use engine::{Step, Work};
use model::acl;
use model::names::EVERYONE;
use model::record::TopicRecord;
use model::topic::LiveTopic;
use store::{changes, grants, observed, topics};

use super::answer::Answer;
use super::leader::{Leader, locked};
use super::topics::{FORWARDING, Job, names, replaced};

impl Leader {
    /// Whether the broker's topic may be deleted now. `Ok(false)` means that ours is gone already.
    async fn may_delete(&self, (change, topic): &Job<'_>, live: Option<&LiveTopic>) -> kafka::Result<bool> {
        let kafka = &self.cluster.kafka;
        let Some(live) = live else {
            let gone = self.cluster.confirms_absence(&topic.name).await?;
            return if gone { Ok(false) } else { Err(KafkaError::unanswered("The topic is not visible yet.")) };
        };
        if !live.is(topic.kafka_id.as_ref()) {
            return if change.sent { Ok(false) } else { Err(replaced()) };
        }
        if matches!(change.work, Work::DeleteTopic { expired: true, .. }) {
            let present = kafka.acls(Some(EVERYONE)).await?;
            if !acl::quarantine(&topic.name).iter().all(|acl| present.contains(acl)) {
                return Err(KafkaError::invalid(
                    "The topic's quarantine ACLs are gone from the broker, so it may be in use. It was kept.",
                ));
            }
        }
        Ok(true)
    }

    pub(super) async fn delete(&mut self, jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        // Kafka deletes by name, so the id is compared just before.
        let (jobs, before) = self.read(jobs, |_, _| true).await?;
        let mut checks = BTreeMap::new();
        for job in &jobs {
            checks.insert(job.1.name.clone(), self.may_delete(job, before.live.get(job.1.name.as_str())).await);
        }
        let jobs = self.sift(jobs, |(_, topic)| Answer::of([&checks[&topic.name].clone().map(drop)])).await?;
        let is_there = |topic: &TopicRecord| checks[&topic.name] == Ok(true);
        let doomed = jobs.iter().filter(|(_, topic)| is_there(topic));
        let steps: Vec<Step> = doomed.map(|(_, topic)| Step::DeleteTopic { topic: topic.name.to_string() }).collect();
        changes::mark_sent(&mut self.db, &jobs.iter().map(|(change, _)| change.id).collect::<Vec<_>>()).await?;
        let results = self.execute(&steps).await?;
        let results = self.by_topic(&jobs, &steps, results).await?;
        let jobs =
            self.sift(jobs, |(_, topic)| Answer::of(results.get(topic.name.as_str()).into_iter().flatten())).await?;
        let (jobs, _) = self.read(jobs, |(_, topic), live| live.is_none() || !is_there(topic)).await?;

        // The ACLs go only now, so that a refused delete breaks no client.
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        observed::put_topics(&mut tx, cluster, &before.live).await?;
        observed::remove_topics(&mut tx, cluster, &names(&jobs)).await?;
        for (change, topic) in jobs {
            grants::detach_all(&mut tx, cluster, &topic).await?;
            topics::save(&mut tx, &TopicRecord { purge_at: None, ..topic.clone() }).await?;
            let subjects = if let Work::DeleteTopic { subjects, .. } = &change.work { subjects.clone() } else { None };
            changes::advance(&mut tx, change.id, &Work::ClearTopic { subjects }, None).await?;
            // An earlier try went unanswered and had not landed. It must not meet the next topic of the name.
            if change.sent && is_there(&topic) {
                changes::postpone(&mut tx, &[change.id], FORWARDING, None).await?;
            }
        }
        Ok(tx.commit().await?)
    }
}
