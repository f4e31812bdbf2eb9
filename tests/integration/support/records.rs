//! Messages in full, as plain producers write them and plain consumers read them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Header, Headers, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::client::Witness;
use super::{Client, PATIENCE, eventually_ok};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub partition: i32,
    /// Kafka sets it.
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

/// A message for partition 0, with no key.
pub fn record(value: impl AsRef<[u8]>) -> Record {
    Record { value: Some(value.as_ref().into()), ..Record::default() }
}

impl Record {
    pub fn at(self, partition: i32) -> Self {
        Self { partition, ..self }
    }

    pub fn key(self, key: impl AsRef<[u8]>) -> Self {
        Self { key: Some(key.as_ref().into()), ..self }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.into(), Some(value.as_ref().into())));
        self
    }

    pub fn of(message: &BorrowedMessage<'_>) -> Self {
        let headers = message.headers().into_iter().flat_map(Headers::iter);
        Self {
            partition: message.partition(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
            key: message.key().map(Vec::from),
            value: message.payload().map(Vec::from),
            headers: headers.map(|header| (header.key.into(), header.value.map(Vec::from))).collect(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.value.as_deref().unwrap_or_default()).into()
    }
}

/// Blocks until the broker has them all.
pub fn send(producer: &BaseProducer<Witness>, topic: &str, records: &[Record]) {
    for Record { partition, timestamp, key, value, headers, .. } in records {
        let add = |all: OwnedHeaders, (key, value): &(String, Option<Vec<u8>>)| {
            all.insert(Header { key, value: value.as_ref() })
        };
        let mut one =
            BaseRecord::to(topic).partition(*partition).headers(headers.iter().fold(OwnedHeaders::new(), add));
        (one.key, one.payload, one.timestamp) = (key.as_ref(), value.as_ref(), *timestamp);
        producer.send(one).map_err(|(error, _)| error).unwrap();
    }
    while producer.in_flight_count() > 0 {
        producer.poll(Duration::from_millis(2));
    }
    producer.context().check().unwrap();
}

impl Client {
    pub fn producer(&self) -> BaseProducer<Witness> {
        let client = self.idempotent().with("message.max.bytes", "20000000");
        client.config.create_with_context(Witness::default()).unwrap()
    }

    pub async fn write(&self, topic: &str, records: &[Record]) {
        let (producer, topic, records) = (self.producer(), topic.to_string(), records.to_vec());
        tokio::task::spawn_blocking(move || send(&producer, &topic, &records)).await.unwrap();
    }

    /// All that is committed, by partition and offset.
    pub async fn records(&self, topic: &str) -> Vec<Record> {
        let client = self.with("group.id", "nobody").with("enable.auto.commit", "false");
        let client = client.with("enable.partition.eof", "true").with("fetch.wait.max.ms", "10");
        let (consumer, topic): (BaseConsumer, _) = (client.config.create().unwrap(), topic.to_string());
        let read = move || {
            let (mut wanted, mut all, mut ended) = (TopicPartitionList::new(), Vec::new(), BTreeSet::new());
            for partition in consumer.fetch_metadata(Some(&topic), PATIENCE).unwrap().topics()[0].partitions() {
                wanted.add_partition_offset(&topic, partition.id(), Offset::Beginning).unwrap();
            }
            consumer.assign(&wanted).unwrap();
            let deadline = Instant::now() + PATIENCE;
            while ended.len() < wanted.count() {
                assert!(Instant::now() < deadline, "{topic} was not read to its end");
                match consumer.poll(Duration::from_millis(20)) {
                    Some(Err(KafkaError::PartitionEOF(partition))) => drop(ended.insert(partition)),
                    Some(message) => all.push(Record::of(&message.unwrap())),
                    None => {}
                }
            }
            all.sort_by_key(|one| (one.partition, one.offset));
            all
        };
        tokio::task::spawn_blocking(read).await.unwrap()
    }

    /// Commits offsets by partition for a group that has no members.
    pub async fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) {
        let mut list = TopicPartitionList::new();
        offsets.iter().for_each(|(n, offset)| list.add_partition_offset(topic, *n, Offset::Offset(*offset)).unwrap());
        eventually_ok("the offsets are committed", async || {
            let (consumer, list): (BaseConsumer, _) =
                (self.with("group.id", group).config.create().unwrap(), list.clone());
            tokio::task::spawn_blocking(move || consumer.commit(&list, CommitMode::Sync)).await.unwrap()
        })
        .await;
    }
}
