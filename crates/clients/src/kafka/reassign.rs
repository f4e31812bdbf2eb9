//! Changes a topic's replication factor, under a throttle, in steps that are safe to repeat.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::configs::THROTTLES;
use model::replicas::{self, DEFAULT_THROTTLE, Move, Progress};
use model::topic::{LiveTopic, Partition};

use super::error::UNKNOWN_TOPIC;
use super::ffi::ConfigTarget;
use super::{Access, Kafka, KafkaError, Result};

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];

pub(super) fn too_few_brokers(factor: i32) -> KafkaError {
    KafkaError::invalid(format!(
        "A replication factor of {factor} needs that many brokers up, and a leader for every partition."
    ))
}

impl Kafka {
    pub async fn plan_move(&self, name: &str, topic: &LiveTopic, factor: i32, throttle: Option<i64>) -> Result<Move> {
        let brokers = self.access().await?.brokers;
        let to =
            replicas::assign(&topic.partitions, &brokers, factor as usize).ok_or_else(|| too_few_brokers(factor))?;
        let from = topic.partitions.iter().map(|p| (p.id, p.replicas.clone())).collect();
        let mut planned = Move { topic: name.into(), from, to, throttle: None, throttled: BTreeSet::new() };
        if throttle.is_some() && !matches!(self.provider(), Access::Aiven(_)) && planned.added().next().is_some() {
            planned.throttle = throttle;
            for broker in planned.brokers().into_iter().filter(|id| brokers.iter().any(|b| b.id == *id)) {
                if !self
                    .broker_configs(broker)
                    .await?
                    .iter()
                    .any(|entry| entry.is_override && RATES.contains(&entry.key.as_str()))
                {
                    planned.throttled.insert(broker);
                }
            }
        }
        Ok(planned)
    }

    async fn set_pair(&self, target: ConfigTarget, keys: [&str; 2], values: [Option<String>; 2]) -> Result<()> {
        let change = [(target, keys.map(String::from).into_iter().zip(values).collect())];
        self.call(move |admin| admin.alter_configs(&change, false)?.remove(0)).await
    }

    pub(super) async fn start_move(&self, planned: &Move) -> Result<()> {
        if let Access::Aiven(aiven) = self.provider() {
            return self
                .ask(aiven.set_replication(&planned.topic, planned.to.values().next().map_or(0, Vec::len)))
                .await;
        }
        if let Some(rate) = planned.throttle {
            let list = |pairs: Vec<(i32, i32)>| {
                Some(pairs.iter().map(|(p, broker)| format!("{p}:{broker}")).collect::<Vec<_>>().join(","))
            };
            let sources = planned.from.iter().flat_map(|(p, brokers)| brokers.iter().map(|broker| (*p, *broker)));
            let lists = [list(sources.collect()), list(planned.added().collect())];
            self.set_pair(ConfigTarget::Topic(planned.topic.clone()), THROTTLES, lists).await?;
            for broker in &planned.throttled {
                self.set_pair(ConfigTarget::Broker(*broker), RATES, [Some(rate.to_string()), Some(rate.to_string())])
                    .await?;
            }
        }
        self.reassign(&planned.topic, &planned.to).await
    }

    /// How many partitions have yet to get their new replicas. Aiven chooses the brokers, so there only the numbers tell.
    async fn still_moving(&self, planned: &Move) -> Result<usize> {
        if !matches!(self.provider(), Access::Aiven(_)) {
            return Ok(self.reassigning().await?.into_iter().filter(|(topic, _)| *topic == planned.topic).count());
        }
        let topic = self.topics(std::slice::from_ref(&planned.topic)).await?.live.remove(&planned.topic);
        let is_behind = |now: &&Partition| {
            planned.to.get(&now.id).is_some_and(|to| now.replicas.len() != to.len() || now.in_sync.len() < to.len())
        };
        Ok(topic.unwrap_or_default().partitions.iter().filter(is_behind).count())
    }

    pub async fn move_progress(&self, planned: &Move) -> Result<Progress> {
        let moving = self.still_moving(planned).await?;
        let mut progress = Progress {
            partitions: planned.to.len(),
            partitions_done: planned.to.len().saturating_sub(moving),
            ..Progress::default()
        };
        // Sizes only refine the figure, so a broker that withholds them stops nothing.
        let sizes = if moving > 0 {
            self.log_dirs(planned.brokers().into_iter().collect()).await.unwrap_or_default().0
        } else {
            BTreeMap::new()
        };
        let size =
            |partition: i32, broker: i32| sizes.get(&(planned.topic.clone(), partition, broker)).copied().unwrap_or(0);
        for (partition, broker) in planned.added() {
            let whole =
                planned.from.get(&partition).into_iter().flatten().map(|old| size(partition, *old)).max().unwrap_or(0);
            progress.bytes += whole;
            progress.bytes_copied += size(partition, broker).min(whole);
        }
        Ok(progress)
    }

    pub(super) async fn remove_throttle(&self, planned: &Move) -> Result<()> {
        for broker in &planned.throttled {
            self.set_pair(ConfigTarget::Broker(*broker), RATES, [None, None]).await?;
        }
        if planned.throttle.is_none() {
            return Ok(());
        }
        let removed = self.set_pair(ConfigTarget::Topic(planned.topic.clone()), THROTTLES, [None, None]).await;
        removed.or_else(|error| if error.code == UNKNOWN_TOPIC { Ok(()) } else { Err(error) })
    }

    /// A whole move, for a caller that has nowhere to record one.
    pub(super) async fn change_replication(&self, name: &str, factor: i32) -> Result<()> {
        let topics = self.topics(&[name.to_string()]).await?;
        let topic = topics.live.get(name).ok_or_else(|| KafkaError::new(UNKNOWN_TOPIC, "The topic is gone."))?;
        let planned = self.plan_move(name, topic, factor, Some(DEFAULT_THROTTLE)).await?;
        let started = self.start_move(&planned).await;
        while started.is_ok() && self.still_moving(&planned).await? > 0 {
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        started.and(self.remove_throttle(&planned).await)
    }

    /// What an interrupted [`Self::change_replication`] has left on these topics, once no replica moves any more.
    pub async fn leftover_throttles(&self, topics: &BTreeMap<String, LiveTopic>) -> Result<Vec<Move>> {
        let names: Vec<&String> = topics.iter().filter(|(_, live)| live.is_throttled()).map(|(name, _)| name).collect();
        if names.is_empty() || !self.reassigning().await?.is_empty() {
            return Ok(Vec::new());
        }
        let (mut throttled, rate) = (BTreeSet::new(), Some(DEFAULT_THROTTLE.to_string()));
        for broker in self.access().await?.brokers {
            let entries = self.broker_configs(broker.id).await?;
            let is_ours = entries.iter().any(|entry| entry.is_override && entry.key == RATES[0] && entry.value == rate);
            throttled.extend(is_ours.then_some(broker.id));
        }
        let (from, to, throttle) = (BTreeMap::new(), BTreeMap::new(), Some(DEFAULT_THROTTLE));
        let left = Move { topic: String::new(), from, to, throttle, throttled };
        Ok(names.into_iter().map(|name| Move { topic: name.clone(), ..left.clone() }).collect())
    }
}
