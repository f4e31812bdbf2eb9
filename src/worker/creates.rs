//! Carries out creates of topics, and settles each one's record.

use std::collections::BTreeMap;

use clients::kafka::error::TOPIC_EXISTS;
use clients::kafka::{self, KafkaError, Topics};
use engine::drift::Drift;
use engine::{Step, Work};
use model::configs::{self, Configs};
use model::record::TopicRecord;
use model::topic::{LiveTopic, TopicSpec};
use store::changes::{self, Change};
use store::{clusters, drift, observed, topics};

use super::answer::Answer;
use super::leader::{Leader, locked};
use super::topics::{Job, names};

fn creation(jobs: &[Job<'_>]) -> Vec<Step> {
    jobs.iter().map(|(_, topic)| Step::CreateTopic { topic: topic.name.to_string(), spec: topic.on_broker() }).collect()
}

/// Whether a topic on the broker looks like the one that was asked for.
fn resembles(live: &LiveTopic, wanted: &TopicSpec) -> bool {
    let found = live.spec();
    (found.partitions, found.replication_factor) == (wanted.partitions, wanted.replication_factor)
        && wanted.configs.iter().all(|(key, value)| configs::same_override(key, Some(value), found.configs.get(key)))
}

impl Leader {
    pub(super) async fn create(&mut self, mut jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let facts = clusters::state(&mut self.db, &self.cluster.name).await?.facts;
        for (change, topic) in &mut jobs {
            if matches!(change.work, Work::CreateTopic { fit_replication: true, .. }) {
                let mut spec = TopicSpec { replication_factor: facts.default_replication(), ..topic.spec() };
                if self.cluster.rules().policy.may_guard(&spec) {
                    spec.guard_writes(&facts);
                }
                (topic.replication_factor, topic.configs) = (spec.replication_factor, spec.configs);
            }
        }
        // "Seen absent, create sent" is recorded first. Without it, a topic that exists is not ours.
        let (resumed, fresh): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|(change, _)| change.sent);
        let steps = creation(&fresh);
        let absent = self.by_topic(&fresh, &steps, self.rehearse(&steps).await).await?;
        let mut jobs = self.sift(fresh, |(_, topic)| Answer::of(&absent[topic.name.as_str()])).await?;
        let sent =
            changes::mark_sent(&mut self.db, &jobs.iter().map(|(change, _)| change.id).collect::<Vec<_>>()).await?;
        let sent: std::collections::BTreeSet<i64> = sent.into_iter().collect();
        jobs.retain(|(change, _)| sent.contains(&change.id));
        jobs.extend(resumed);

        let steps = creation(&jobs);
        let results = self.execute(&steps).await?;
        let results = self.by_topic(&jobs, &steps, results).await?;
        let exists = |topic: &TopicRecord| {
            results[topic.name.as_str()].iter().find_map(|r| r.as_ref().err().filter(|e| e.code == TOPIC_EXISTS))
        };
        let earlier_try = |(change, topic): &Job<'_>| change.sent && exists(topic).is_some();
        let jobs =
            self.sift(jobs, |job| {
                if earlier_try(job) { Answer::Accepted } else { Answer::of(&results[job.1.name.as_str()]) }
            })
            .await?;
        let (jobs, seen) =
            self.read(jobs, |(_, topic), live| live.is_some_and(|live| resembles(live, &topic.on_broker()))).await?;
        let is_ours = |(_, topic): &Job<'_>| match (seen.live.get(topic.name.as_str()), exists(topic)) {
            (None, _) => Answer::Unknown(KafkaError::unanswered("The new topic is not visible yet.")),
            (Some(live), Some(conflict)) if !resembles(live, &topic.on_broker()) => Answer::Refused(conflict.clone()),
            _ => Answer::Accepted,
        };
        let jobs = self.sift(jobs, is_ours).await?;
        let (jobs, seen) = self.disinherit(jobs, seen, &facts.defaults).await?;
        let (done, mut made): (Vec<&Change>, Vec<TopicRecord>) = jobs.into_iter().unzip();

        made.iter_mut()
            .for_each(|topic| topic.kafka_id = seen.live.get(topic.name.as_str()).and_then(|live| live.id.clone()));
        let ids: std::collections::BTreeSet<_> = made.iter().map(|topic| Some(topic.id)).collect();
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        topics::confirm(&mut tx, &made).await?;
        clusters::learn_defaults(&mut tx, cluster, &seen.defaults).await?;
        observed::put_topics(&mut tx, cluster, &seen.live).await?;
        drift::remove_where(&mut tx, cluster, |row| row.finding == Drift::MissingTopic && ids.contains(&row.topic_id))
            .await?;
        changes::finish(&mut tx, &done.iter().map(|change| change.id).collect::<Vec<_>>()).await?;
        Ok(tx.commit().await?)
    }

    /// Rids new topics of the overrides that earlier ones of their names had, which a broker may keep or bring back.
    async fn disinherit<'a>(
        &mut self,
        jobs: Vec<Job<'a>>,
        seen: Topics,
        defaults: &Configs,
    ) -> anyhow::Result<(Vec<Job<'a>>, Topics)> {
        let mut inherited: BTreeMap<String, Configs> = BTreeMap::new();
        let former = observed::former_overrides(&mut self.db, &self.cluster.name, &names(&jobs)).await?;
        let shown = seen.live.iter().map(|(name, live)| (name.clone(), live.spec().configs));
        former
            .into_iter()
            .chain(shown)
            .for_each(|(name, overrides)| inherited.entry(name).or_default().extend(overrides));
        let mut passing = BTreeMap::new();
        for (_, topic) in &jobs {
            let (mut keys, own) =
                (inherited.remove(topic.name.as_str()).unwrap_or_default(), topic.on_broker().configs);
            keys.retain(|key, _| !own.contains_key(key) && !configs::THROTTLES.contains(&key.as_str()));
            // Setting the default changes nothing, where that is known.
            let default = |key: &String| seen.defaults.get(key).or(defaults.get(key)).cloned();
            let keys: Configs =
                keys.into_iter().map(|(key, old)| (key.clone(), default(&key).unwrap_or(old))).collect();
            passing.extend((!keys.is_empty()).then(|| (topic.name.to_string(), keys)));
        }
        if passing.is_empty() {
            return Ok((jobs, seen));
        }
        let (setting, removing): (Vec<_>, Vec<_>) =
            passing.iter().map(|(name, keys)| <(Step, Step)>::from(kafka::disinherit(name, keys))).unzip();
        let mut results = self.execute(&setting).await?;
        results.extend(self.execute(&removing).await?);
        let results = self.by_topic(&jobs, &[setting, removing].concat(), results).await?;
        // The topic is there, so a refusal must not undo it. What is left then shows as drift.
        let answer = |(_, topic): &Job<'_>| match Answer::of(results.get(topic.name.as_str()).into_iter().flatten()) {
            Answer::Refused(_) => Answer::Accepted,
            other => other,
        };
        let jobs = self.sift(jobs, answer).await?;
        let is_clean = |(_, topic): &Job<'_>, live: Option<&LiveTopic>| {
            let mut keys = passing.get(topic.name.as_str()).into_iter().flat_map(|configs| configs.keys());
            live.is_some_and(|live| keys.all(|key| !live.overrides.contains_key(key)))
        };
        let (jobs, mut after) = self.read(jobs, is_clean).await?;
        after.live = seen.live.into_iter().chain(after.live).collect();
        Ok((jobs, after))
    }
}
