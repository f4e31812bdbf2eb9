//! Carries out creates and deletes, and settles each one's record.

use std::collections::BTreeMap;

use clients::kafka::error::TOPIC_EXISTS;
use clients::kafka::{self, KafkaError, Topics, until_visible};
use engine::drift::Drift;
use engine::{Step, Work};
use model::acl;
use model::configs::{self, Configs};
use model::names::EVERYONE;
use model::record::TopicRecord;
use model::topic::{LiveTopic, TopicSpec};
use store::changes::{self, Change};
use store::{clusters, drift, grants, observed, topics};

use super::answer::Answer;
use super::leader::{Leader, locked};

/// For how many seconds a broker keeps trying to pass a write on to the controller.
const FORWARDING: f64 = 60.0;

/// A change with its topic. No two in a round have the same topic.
pub type Job<'a> = (&'a Change, TopicRecord);

fn names(jobs: &[Job<'_>]) -> Vec<String> {
    jobs.iter().map(|(_, topic)| topic.name.to_string()).collect()
}

/// The results of steps, by their topic.
pub type Results = BTreeMap<String, Vec<kafka::Result<()>>>;

fn creation(jobs: &[Job<'_>]) -> Vec<Step> {
    jobs.iter().map(|(_, topic)| Step::CreateTopic { topic: topic.name.to_string(), spec: topic.on_broker() }).collect()
}

/// Whether a topic on the broker looks like the one that was asked for.
fn resembles(live: &LiveTopic, wanted: &TopicSpec) -> bool {
    let found = live.spec();
    (found.partitions, found.replication_factor) == (wanted.partitions, wanted.replication_factor)
        && wanted.configs.iter().all(|(key, value)| configs::same_override(key, Some(value), found.configs.get(key)))
}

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

    async fn create(&mut self, mut jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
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
            let mut keys = passing.get(topic.name.as_str()).into_iter().flat_map(Configs::keys);
            live.is_some_and(|live| keys.all(|key| !live.overrides.contains_key(key)))
        };
        let (jobs, mut after) = self.read(jobs, is_clean).await?;
        after.live = seen.live.into_iter().chain(after.live).collect();
        Ok((jobs, after))
    }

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

    async fn delete(&mut self, jobs: Vec<Job<'_>>) -> anyhow::Result<()> {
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
