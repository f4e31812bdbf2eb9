//! Reads a cluster's topics, ACLs and settings.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use model::acl::Acl;
use model::cluster::ClusterFacts;
use model::configs::{self, Configs};
use model::names;
use model::platform::Feature;
use model::topic::LiveTopic;

use super::error::{TOPIC_DENIED, UNKNOWN_TOPIC};
use super::ffi::{ConfigEntry, ConfigTarget};
use super::{Access, ClusterAccess, Kafka, KafkaError, Result};

/// A topic's configs take librdkafka over 10 kB, so few are read at a time.
const READ_BATCH: usize = 125;

/// The topics that exist among those asked for.
#[derive(Debug, Clone, Default)]
pub struct Topics {
    pub live: BTreeMap<String, LiveTopic>,
    /// Each config's value on a topic that doesn't override it.
    pub defaults: Configs,
    /// Those that the principal may not read, each with the refusal. They are not known to be absent.
    pub denied: BTreeMap<String, KafkaError>,
}

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub facts: ClusterFacts,
    pub topics: BTreeMap<String, LiveTopic>,
    /// Topics that exist, and whose settings the principal may not read.
    pub unreadable: BTreeSet<String>,
    /// `None` where they can't be read, which is not the same as there being none.
    pub acls: Option<BTreeSet<Acl>>,
}

/// Broker settings that give a topic config its default, for a cluster with no topic to learn from.
const BROKER_DEFAULTS: [(&str, &str, i64); 7] = [
    ("log.retention.hours", configs::RETENTION, 3_600_000),
    ("log.retention.minutes", configs::RETENTION, 60_000),
    ("log.retention.ms", configs::RETENTION, 1),
    ("log.retention.bytes", configs::SIZE_LIMIT, 1),
    ("log.cleanup.policy", configs::CLEANUP, 1),
    (configs::MIN_ISR, configs::MIN_ISR, 1),
    (configs::UNCLEAN, configs::UNCLEAN, 1),
];

impl Kafka {
    pub async fn access(&self) -> Result<ClusterAccess> {
        self.call(|admin| admin.describe_cluster()).await
    }

    pub async fn cluster_id(&self) -> Result<String> {
        self.call(|admin| admin.cluster_id().ok_or_else(|| KafkaError::unanswered("The cluster didn't tell its id.")))
            .await
    }

    /// Every topic but Kafka's own.
    pub async fn topic_names(&self) -> Result<Vec<String>> {
        let mut all = self.call(|admin| admin.topic_names()).await?;
        all.retain(|name| !names::is_internal(name));
        Ok(all)
    }

    /// The named topics that exist. No name may appear twice.
    pub async fn topics(&self, names: &[String]) -> Result<Topics> {
        let mut all = self.readable_topics(names).await?;
        all.denied.pop_first().map_or(Ok(all), |(_, error)| Err(error))
    }

    /// [`Self::topics`], where one that is closed to the principal doesn't cost the others.
    pub async fn readable_topics(&self, names: &[String]) -> Result<Topics> {
        let mut all = Topics::default();
        let read = |turn: usize| async move {
            let batch = &names[turn * READ_BATCH..names.len().min((turn + 1) * READ_BATCH)];
            let (for_layout, targets) =
                (batch.to_vec(), batch.iter().cloned().map(ConfigTarget::Topic).collect::<Vec<_>>());
            let answers = tokio::try_join!(
                self.call_on(turn, move |admin| admin.describe_topics(&for_layout)),
                self.call_on(turn, move |admin| admin.describe_configs(&targets)),
            );
            answers.map(|(layouts, configs)| (batch, layouts, configs))
        };
        // Two for each client, so that the broker works on one answer while the client reads the other.
        let mut answers = stream::iter(0..names.len().div_ceil(READ_BATCH)).map(read).buffered(4);
        while let Some((batch, layouts, configs)) = answers.try_next().await? {
            let mut layouts: BTreeMap<_, _> = layouts.into_iter().collect();
            for (name, entries) in batch.iter().zip(configs) {
                let layout = layouts
                    .remove(name)
                    .unwrap_or_else(|| Err(KafkaError::unanswered("Kafka left a topic out of its answer.")));
                match layout.and_then(|topic| Ok((topic, entries?))) {
                    Ok((topic, entries)) => all.add(name, topic, entries),
                    Err(error) if error.code == UNKNOWN_TOPIC => {}
                    Err(error) => {
                        let error = KafkaError { message: format!("{name}: {error}"), ..error };
                        if error.code != TOPIC_DENIED {
                            return Err(error);
                        }
                        all.denied.insert(name.clone(), error);
                    }
                }
            }
        }
        Ok(all)
    }

    /// Every topic's name, and those of the wanted topics that are among them.
    pub async fn names_and_topics(&self, wanted: &[String]) -> Result<(BTreeSet<String>, Topics)> {
        let (names, mut topics) = tokio::try_join!(self.topic_names(), self.readable_topics(wanted))?;
        let names = BTreeSet::from_iter(names);
        let denied = std::mem::take(&mut topics.denied).into_iter().find(|(name, _)| names.contains(name));
        denied.map_or(Ok((names, topics)), |(_, error)| Err(error))
    }

    /// Whether the broker shows each of these. It costs a fraction of reading their configs.
    pub(super) async fn shows_topics(&self, names: &[String]) -> Result<bool> {
        // The last were made last, so they are the first to ask about.
        for batch in super::batches(names).into_iter().rev() {
            let batch = batch.to_vec();
            for (_, layout) in self.call(move |admin| admin.describe_topics(&batch)).await? {
                match layout {
                    Err(error) if error.code == UNKNOWN_TOPIC => return Ok(false),
                    other => drop(other?),
                }
            }
        }
        Ok(true)
    }

    pub(super) async fn broker_configs(&self, broker: i32) -> Result<Vec<ConfigEntry>> {
        self.call(move |admin| admin.describe_configs(&[ConfigTarget::Broker(broker)])?.remove(0)).await
    }

    /// What can be known without reading any topic.
    pub async fn facts(&self) -> Result<ClusterFacts> {
        let access = self.access().await?;
        let first =
            access.brokers.first().ok_or_else(|| KafkaError::unanswered("The cluster has no broker that is up."))?;
        let settings = match self.broker_configs(first.id).await {
            Err(error) if error.is_transient() => return Err(error),
            other => other.unwrap_or_default(),
        };
        let entry = |key: &str| settings.iter().find(|entry| entry.key == key);
        let value = |key: &str| entry(key).and_then(|entry| entry.value.as_deref());
        let default = |(broker_key, key, scale): (&str, &str, i64)| {
            let value = value(broker_key)?;
            let scaled = value.parse::<i64>().map(|n| n.saturating_mul(scale).max(-1).to_string());
            Some((key.to_string(), scaled.unwrap_or_else(|_| value.into())))
        };
        let count = |key| value(key)?.parse().ok();
        let platform = self.platform_with(access.id.as_deref(), &settings);
        let has_api = matches!(self.provider(), Access::Cloud(_) | Access::Aiven(_));
        Ok(ClusterFacts {
            broker_count: access.brokers.len() as i32,
            brokers: access.brokers,
            authorizer: value("authorizer.class.name").map(|class| !class.is_empty()),
            acls_readable: (access.may_describe || has_api) && !platform.lacks.contains_key(&Feature::Acls),
            auto_create: value("auto.create.topics.enable") == Some("true"),
            allow_everyone_set: entry("allow.everyone.if.no.acl.found").is_some(),
            defaults: BROKER_DEFAULTS.into_iter().filter_map(default).collect(),
            platform,
            default_counts: count("num.partitions").zip(count("default.replication.factor")),
        })
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        let mut facts = self.facts().await?;
        let (topics, acls) =
            tokio::try_join!(async { self.readable_topics(&self.topic_names().await?).await }, async {
                if facts.acls_readable { self.acls(None).await.map(Some) } else { Ok(None) }
            })?;
        let replicas =
            topics.live.values().flat_map(|topic| &topic.partitions).flat_map(|p| p.replicas.iter().copied());
        facts.broker_count = replicas.chain(facts.brokers.iter().map(|b| b.id)).collect::<BTreeSet<_>>().len() as i32;
        facts.defaults.extend(topics.defaults);
        Ok(Snapshot { facts, topics: topics.live, unreadable: topics.denied.into_keys().collect(), acls })
    }
}

impl Topics {
    fn add(&mut self, name: &str, mut topic: LiveTopic, entries: Vec<ConfigEntry>) {
        for ConfigEntry { key, value, is_override } in entries {
            let Some(value) = value else { continue };
            // Confluent Cloud reports this as an override, though nobody can set it.
            if is_override && key != "confluent.topic.type" {
                topic.overrides.insert(key, value);
            } else if !is_override {
                self.defaults.entry(key).or_insert(value);
            }
        }
        self.live.insert(name.into(), topic);
    }
}
