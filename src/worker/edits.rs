//! Carries out edits of configs and partitions. Kafka takes the two apart, and an edit is made whole or not at all.

use std::collections::BTreeMap;

use clients::kafka::{KafkaError, Topics};
use engine::drift::Drift;
use engine::{Step, Work, align};
use model::record::TopicRecord;
use model::topic::{Delta, LiveTopic, TopicSpec};
use store::changes::{self, Change};
use store::{drift, observed, topics};

use super::answer::Answer;
use super::leader::{Leader, locked};
use super::topics::{Job, Results, replaced};

fn delta(change: &Change) -> Delta {
    if let Work::AlterTopic { delta } = &change.work { delta.clone() } else { Delta::default() }
}

/// Configs are sent even if they look right, since a read can lag a write.
fn steps<'a>(edits: impl IntoIterator<Item = (&'a TopicRecord, Delta)>, seen: &Topics) -> Vec<Step> {
    let of_edit = |(topic, delta): (&TopicRecord, Delta)| {
        // One read that misses the topic proves nothing, so the controller gets to say.
        let current = seen.live.get(topic.name.as_str()).map_or(TopicSpec::default(), LiveTopic::spec);
        align(&topic.name, &current, &delta, true)
    };
    let mut all: Vec<Step> = edits.into_iter().flat_map(of_edit).collect();
    all.sort_by_key(Step::phase);
    all
}

/// Puts back the configs that an edit names. Once an earlier try may have set them, only the record has the old values.
fn reversal((change, topic): &Job<'_>, before: &Topics) -> Delta {
    let old =
        before.live.get(topic.name.as_str()).filter(|_| !change.sent).map_or(topic.spec(), LiveTopic::spec).configs;
    let configs = delta(change).configs.into_keys().map(|key| (key.clone(), old.get(&key).cloned())).collect();
    Delta { configs, ..Delta::default() }
}

fn answer(results: &Results, (_, topic): &Job<'_>) -> Answer {
    Answer::of(results.get(topic.name.as_str()).into_iter().flatten())
}

impl Leader {
    pub async fn alter(&mut self, jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let (jobs, before) = self.read(jobs, |_, _| true).await?;
        let same_topic = |topic: &TopicRecord| {
            before.live.get(topic.name.as_str()).is_none_or(|live| live.is(topic.kafka_id.as_ref()))
        };
        let jobs = self
            .sift(jobs, |(_, topic)| if same_topic(topic) { Answer::Accepted } else { Answer::Refused(replaced()) })
            .await?;
        let jobs = self.rehearse_partitions(jobs, &before).await?;

        // An override that only a broker has, left from an earlier topic, goes only once the controller has it too.
        let settings = jobs.iter().filter_map(|(change, topic)| {
            let (mut shown, asked) = (before.live.get(topic.name.as_str())?.spec().configs, delta(change).configs);
            shown.retain(|key, _| asked.get(key) == Some(&None) && !topic.configs.contains_key(key));
            let [setting, _] = clients::kafka::disinherit(&topic.name, &shown);
            (!shown.is_empty()).then_some(setting)
        });
        self.execute(&Vec::from_iter(settings)).await?;
        let steps = steps(jobs.iter().map(|(change, topic)| (topic, delta(change))), &before);
        let results = self.execute(&steps).await?;
        let mut results = self.by_topic(&jobs, &steps, results).await?;
        self.take_back_halves(&jobs, &before, &mut results).await?;
        let jobs = self.sift(jobs, |job| answer(&results, job)).await?;
        let shows = |(change, topic): &Job<'_>, live: Option<&LiveTopic>| {
            live.is_some_and(|live| align(&topic.name, &live.spec(), &delta(change), false).is_empty())
        };
        let (jobs, after) = self.read(jobs, shows).await?;
        self.record_edits(&jobs, &after).await
    }

    /// Configs go first, as they can be taken back. A shorter retention may have acted by then, so before an edit
    /// of both is first sent, the controller says whether it will take the partitions.
    async fn rehearse_partitions<'a>(&mut self, jobs: Vec<Job<'a>>, before: &Topics) -> anyhow::Result<Vec<Job<'a>>> {
        let is_of_both =
            |change: &Change| !change.sent && delta(change).partitions.is_some() && !delta(change).configs.is_empty();
        let growth = |change: &Change| Delta { partitions: delta(change).partitions, ..Delta::default() };
        let of_both = jobs.iter().filter(|(change, _)| is_of_both(change));
        let steps = steps(of_both.map(|(change, topic)| (topic, growth(change))), before);
        let results = self.by_topic(&jobs, &steps, self.rehearse(&steps).await).await?;
        let jobs = self.sift(jobs, |job| answer(&results, job)).await?;
        let ids: Vec<i64> = jobs.iter().filter(|(change, _)| is_of_both(change)).map(|(change, _)| change.id).collect();
        if !ids.is_empty() {
            changes::mark_sent(&mut self.db, &ids).await?;
        }
        Ok(jobs)
    }

    /// Undoes the configs of the edits whose partitions were refused all the same.
    async fn take_back_halves(
        &mut self,
        jobs: &[Job<'_>],
        before: &Topics,
        results: &mut Results,
    ) -> anyhow::Result<()> {
        let is_half = |(_, topic): &&Job<'_>| matches!(results.get(topic.name.as_str()).map(Vec::as_slice), Some([Ok(()), Err(why)]) if !why.is_transient());
        let halves: Vec<&Job<'_>> = jobs.iter().filter(is_half).collect();
        let steps = steps(halves.iter().map(|job| (&job.1, reversal(job, before))), before);
        let undone = self.execute(&steps).await?;
        let undone = self.by_topic(jobs, &steps, undone).await?;
        for job @ (change, topic) in halves {
            let Some(Err(refusal)) = results.get_mut(topic.name.as_str()).and_then(|each| each.last_mut()) else {
                continue;
            };
            match answer(&undone, job).to(change) {
                Answer::Accepted => {}
                Answer::Unknown(why) => *refusal = why,
                Answer::Refused(why) => {
                    topics::merge(&mut self.db, topic.id, &Delta { partitions: None, ..delta(change) }).await?;
                    let message = format!("{refusal} The edit's configs are set, and can't be taken back: {why}");
                    *refusal = KafkaError { message, code: refusal.code };
                }
            }
        }
        Ok(())
    }

    async fn record_edits(&mut self, jobs: &[Job<'_>], after: &Topics) -> anyhow::Result<()> {
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let deltas: BTreeMap<_, _> = jobs.iter().map(|(change, topic)| (topic.id, delta(change))).collect();
        for (id, delta) in &deltas {
            topics::merge(&mut tx, *id, delta).await?;
        }
        observed::put_topics(&mut tx, cluster, &after.live).await?;
        drift::remove_where(&mut tx, cluster, |row| {
            match (row.topic_id.and_then(|id| deltas.get(&id)), &row.finding) {
                (Some(delta), Drift::Config { key, .. }) => delta.configs.contains_key(key),
                (Some(delta), Drift::Partitions { .. }) => delta.partitions.is_some(),
                _ => false,
            }
        })
        .await?;
        changes::finish(&mut tx, &jobs.iter().map(|(change, _)| change.id).collect::<Vec<_>>()).await?;
        Ok(tx.commit().await?)
    }
}
