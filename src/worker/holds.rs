//! Suspends topics' retention and gives it back. Only the broker changes: a record keeps what its team chose.

use clients::kafka::error::UNKNOWN_TOPIC;
use engine::drift::Drift;
use engine::{Work, align};
use model::topic::{Delta, LiveTopic};
use store::changes::{self, Change};
use store::{drift, observed};

use super::answer::Answer;
use super::leader::{Leader, locked};
use super::topics::Job;

fn delta(change: &Change) -> Delta {
    if let Work::Hold { delta, .. } = &change.work { delta.clone() } else { Delta::default() }
}

impl Leader {
    pub async fn hold(&mut self, jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        // A topic that is gone has nothing to keep, and another of its name is not ours to change.
        let (jobs, before) = self.read(jobs, |_, _| true).await?;
        let is_ours = |(_, topic): &&Job<'_>| {
            before.live.get(topic.name.as_str()).is_none_or(|live| live.is(topic.kafka_id.as_ref()))
        };
        let of_job = |(change, topic): &Job<'_>| align(&topic.name, &topic.spec(), &delta(change), true);
        let steps = Vec::from_iter(jobs.iter().filter(is_ours).flat_map(of_job));
        let results = self.execute(&steps).await?;
        let results = self.by_topic(&jobs, &steps, results).await?;
        let answer = |(_, topic): &Job<'_>| {
            let own = results.get(topic.name.as_str()).into_iter().flatten();
            Answer::of(own.filter(|result| !result.as_ref().is_err_and(|why| why.code == UNKNOWN_TOPIC)))
        };
        let jobs = self.sift(jobs, answer).await?;
        let shows = |job @ (change, topic): &Job<'_>, live: Option<&LiveTopic>| {
            !is_ours(&job) || live.is_none_or(|live| align(&topic.name, &live.spec(), &delta(change), false).is_empty())
        };
        let (jobs, after) = self.read(jobs, shows).await?;

        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        observed::put_topics(&mut tx, cluster, &after.live).await?;
        for (change, topic) in jobs {
            let is_mended = |finding: &Drift| matches!(finding, Drift::Config { key, .. } if delta(change).configs.contains_key(key));
            drift::remove_where(&mut tx, cluster, |row| row.topic_id == Some(topic.id) && is_mended(&row.finding))
                .await?;
            match change.work {
                Work::Hold { quarantines: true, .. } => {
                    changes::advance(&mut tx, change.id, &Work::Quarantine, None).await?
                }
                _ => changes::finish(&mut tx, &[change.id]).await?,
            }
        }
        Ok(tx.commit().await?)
    }
}
