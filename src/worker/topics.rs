//! Hands out a round's changes to topics, with what all kinds of them share.

use std::collections::BTreeMap;

use clients::kafka::{self, KafkaError, Topics, until_visible};
use engine::{Step, Work};
use model::record::TopicRecord;
use model::topic::LiveTopic;
use store::changes::{self, Change};
use store::{clusters, topics};

use super::answer::Answer;
use super::leader::Leader;

/// For how many seconds a broker keeps trying to pass a write on to the controller.
pub(super) const FORWARDING: f64 = 60.0;

/// A change with its topic. No two in a round have the same topic.
pub type Job<'a> = (&'a Change, TopicRecord);

pub(super) fn names(jobs: &[Job<'_>]) -> Vec<String> {
    jobs.iter().map(|(_, topic)| topic.name.to_string()).collect()
}

/// The results of steps, by their topic.
pub type Results = BTreeMap<String, Vec<kafka::Result<()>>>;

pub fn replaced() -> KafkaError {
    KafkaError::invalid(
        "Another tool deleted this topic and made a new one of its name, which was left alone. Accept that under drift first.",
    )
}

impl Leader {
    pub async fn change_topics(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = changes.iter().filter_map(|change| change.topic_id).collect();
        let mut records: BTreeMap<_, _> =
            topics::by_ids(&mut self.db, &ids).await?.into_iter().map(|t| (Some(t.id), t)).collect();
        let [mut creates, mut alters, mut holds, mut deletes] = <[Vec<Job<'_>>; 4]>::default();
        for change in changes {
            let Some(topic) = records.remove(&change.topic_id) else {
                changes::refuse(&mut self.db, change.id, &KafkaError::invalid("The topic is gone.")).await?;
                continue;
            };
            let job = || (*change, topic.clone());
            creates.extend(matches!(change.work, Work::CreateTopic { .. }).then(job));
            alters.extend(matches!(change.work, Work::AlterTopic { .. }).then(job));
            holds.extend(matches!(change.work, Work::Hold { .. }).then(job));
            deletes.extend(matches!(change.work, Work::DeleteTopic { .. }).then(job));
        }
        self.create(creates).await?;
        self.alter(alters).await?;
        self.hold(holds).await?;
        self.delete(deletes).await
    }

    /// A broker that is shutting down counts as missing for some seconds. So where the cluster is known to have
    /// enough of them, a recent change takes "too few brokers" for no answer.
    pub async fn by_topic(
        &mut self,
        jobs: &[Job<'_>],
        steps: &[Step],
        results: Vec<kafka::Result<()>>,
    ) -> anyhow::Result<Results> {
        let mut all = Results::new();
        for (step, result) in steps.iter().zip(results) {
            all.entry(step.topic().unwrap_or_default().into()).or_default().push(result);
        }
        let lacks_brokers = |result: &kafka::Result<()>| result.as_ref().is_err_and(KafkaError::lacks_brokers);
        if all.values().flatten().any(lacks_brokers) {
            let brokers = clusters::state(&mut self.db, &self.cluster.name).await?.facts.broker_count;
            for (_, topic) in jobs.iter().filter(|(change, topic)| change.recent && topic.replication_factor <= brokers)
            {
                for result in
                    all.get_mut(topic.name.as_str()).into_iter().flatten().filter(|result| lacks_brokers(result))
                {
                    *result = result.clone().map_err(|why| KafkaError::unanswered(why.message));
                }
            }
        }
        Ok(all)
    }

    /// Settles the jobs that Kafka didn't accept, and returns the others.
    pub async fn sift<'a>(
        &mut self,
        jobs: Vec<Job<'a>>,
        answer: impl Fn(&Job<'a>) -> Answer,
    ) -> anyhow::Result<Vec<Job<'a>>> {
        let mut accepted = Vec::new();
        for job in jobs {
            match answer(&job).to(job.0) {
                Answer::Accepted => accepted.push(job),
                Answer::Unknown(why) => self.retry(job.0, &why).await?,
                Answer::Refused(why) => self.undo(job.0, &why).await?,
            }
        }
        Ok(accepted)
    }

    /// The jobs' topics on the broker, read until `shows` holds for each. If they can't be read, no job is left.
    pub async fn read<'a>(
        &mut self,
        jobs: Vec<Job<'a>>,
        shows: impl Fn(&Job<'a>, Option<&LiveTopic>) -> bool,
    ) -> anyhow::Result<(Vec<Job<'a>>, Topics)> {
        let (kafka, wanted) = (&self.cluster.kafka, names(&jobs));
        let seen = until_visible(
            || kafka.readable_topics(&wanted),
            |seen| jobs.iter().all(|job| shows(job, seen.live.get(job.1.name.as_str()))),
        )
        .await;
        match seen {
            Ok(seen) => {
                // Once a change may have been sent, only seeing the topic can settle it.
                let answer = |(change, topic): &Job<'a>| match seen.denied.get(topic.name.as_str()).cloned() {
                    Some(why) if change.sent || matches!(change.work, Work::CreateTopic { .. }) => Answer::Unknown(why),
                    Some(why) => Answer::Refused(why),
                    None => Answer::Accepted,
                };
                Ok((self.sift(jobs, answer).await?, seen))
            }
            Err(why) => Ok((self.sift(jobs, |_| Answer::Unknown(why.clone())).await?, Topics::default())),
        }
    }
}
