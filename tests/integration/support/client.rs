//! Real producers and consumers, which tell a refusal by the broker from any other failure.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message};

use super::eventually_ok;

const ATTEMPT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The authorizer said no.
    Refused(Code),
    BadCredentials,
    /// A timeout, or anything else that proves nothing about rights.
    Other(String),
}

impl Failure {
    fn of(code: Code) -> Self {
        match code {
            Code::TopicAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::TransactionalIdAuthorizationFailed => Self::Refused(code),
            Code::Authentication | Code::SaslAuthenticationFailed => Self::BadCredentials,
            _ => Self::Other(code.to_string()),
        }
    }
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        match &error {
            KafkaError::Transaction(inner) => Self::of(inner.code()),
            _ => error.rdkafka_error_code().map_or_else(|| Self::Other(error.to_string()), Self::of),
        }
    }
}

/// Keeps the first failure that arrives by callback.
#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<Option<Failure>>>);

impl Witness {
    fn note(&self, failure: Failure) {
        self.0.lock().unwrap().get_or_insert(failure);
    }

    /// [`Self::check`], which also forgets the failure.
    pub fn take(&self) -> Result<(), Failure> {
        self.0.lock().unwrap().take().map_or(Ok(()), Err)
    }

    pub fn check(&self) -> Result<(), Failure> {
        self.0.lock().unwrap().clone().map_or(Ok(()), Err)
    }
}

impl ClientContext for Witness {
    fn error(&self, error: KafkaError, _: &str) {
        match Failure::from(error) {
            Failure::Other(_) => {}
            failure => self.note(failure),
        }
    }
}

impl ConsumerContext for Witness {}

impl ProducerContext for Witness {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            self.note(error.clone().into());
        }
    }
}

/// Settings for a client. Every call connects anew.
#[derive(Clone)]
pub struct Client {
    pub config: ClientConfig,
}

impl Client {
    pub fn new(bootstrap: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", bootstrap).set_log_level(RDKafkaLogLevel::Emerg);
        Self { config }.with("allow.auto.create.topics", "false").with("enable.metrics.push", "false")
    }

    pub fn scram(bootstrap: &str, user: &str, password: &str) -> Self {
        let client = Self::new(bootstrap).with("security.protocol", "SASL_PLAINTEXT");
        client.with("sasl.mechanism", "SCRAM-SHA-512").with("sasl.username", user).with("sasl.password", password)
    }

    /// The same client with one more librdkafka setting.
    pub fn with(&self, key: &str, value: &str) -> Self {
        let mut config = self.config.clone();
        config.set(key, value);
        Self { config }
    }

    pub fn idempotent(&self) -> Self {
        self.with("enable.idempotence", "true")
    }

    pub fn transactional(&self, id: &str) -> Self {
        self.with("transactional.id", id)
    }

    /// A SCRAM client's settings for Java.
    pub fn java_properties(&self) -> String {
        let [bootstrap, user, password] =
            ["bootstrap.servers", "sasl.username", "sasl.password"].map(|key| self.config.get(key).unwrap());
        format!(
            "bootstrap.servers={bootstrap}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n\
             sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
             username=\"{user}\" password=\"{password}\";\n"
        )
    }

    /// One attempt to write messages, each its own key.
    pub async fn try_produce(&self, topic: &str, messages: &[impl AsRef<str>]) -> Result<(), Failure> {
        let (client, topic) = (self.clone(), topic.to_string());
        let messages: Vec<String> = messages.iter().map(|message| message.as_ref().into()).collect();
        let attempt = move || {
            let producer: BaseProducer<Witness> = client.config.create_with_context(Witness::default())?;
            let sent = send(&producer, client.config.get("transactional.id").is_some(), &topic, &messages);
            // A fatal error purges the queue, which would hide its cause.
            producer.client().fatal_error().map_or(sent, |(code, _)| Err(Failure::of(code)))
        };
        tokio::task::spawn_blocking(attempt).await.unwrap()
    }

    /// A member of `group` that starts at the group's offsets, or else at the beginning, and commits only when told.
    pub fn consumer(&self, topic: &str, group: &str) -> BaseConsumer<Witness> {
        let client = self.with("group.id", group).with("auto.offset.reset", "earliest");
        let client = client.with("enable.auto.commit", "false").with("fetch.wait.max.ms", "50");
        let consumer: BaseConsumer<_> = client.config.create_with_context(Witness::default()).unwrap();
        consumer.subscribe(&[topic]).unwrap();
        consumer
    }

    /// One attempt to read a topic to its end.
    pub async fn try_consume(&self, topic: &str, group: &str) -> Result<Vec<String>, Failure> {
        self.read(topic, group, false).await
    }

    async fn read(&self, topic: &str, group: &str, commit: bool) -> Result<Vec<String>, Failure> {
        let consumer = self.with("enable.partition.eof", "true").consumer(topic, group);
        let attempt = move || {
            let messages = drain(&consumer)?;
            if commit && !messages.is_empty() {
                consumer.commit_consumer_state(CommitMode::Sync)?;
            }
            Ok(messages)
        };
        tokio::task::spawn_blocking(attempt).await.unwrap()
    }

    /// Writes messages, as soon as the broker has heard of the right to.
    pub async fn produce(&self, topic: &str, messages: &[impl AsRef<str>]) {
        eventually_ok(&format!("a client writes {topic}"), async || self.try_produce(topic, messages).await).await;
    }

    /// Reads a topic to its end, as soon as the broker has heard of the right to. Commits nothing.
    pub async fn consume(&self, topic: &str, group: &str) -> Vec<String> {
        eventually_ok(&format!("a client reads {topic}"), async || self.read(topic, group, false).await).await
    }

    pub async fn consume_and_commit(&self, topic: &str, group: &str) -> Vec<String> {
        eventually_ok(&format!("a client reads {topic}"), async || self.read(topic, group, true).await).await
    }

    /// Whether a write is let in now. Unlike [`Self::produce`], it takes the authorizer's first answer.
    pub async fn can_produce(&self, topic: &str) -> bool {
        let what = format!("the authorizer decides on writing {topic}");
        eventually_ok(&what, async || verdict(self.try_produce(topic, &["stray"]).await)).await
    }

    /// Whether a read is let in now.
    pub async fn can_consume(&self, topic: &str, group: &str) -> bool {
        let what = format!("the authorizer decides on reading {topic}");
        eventually_ok(&what, async || verdict(self.try_consume(topic, group).await)).await
    }

    /// Waits until the authorizer refuses a write. Until then, attempts write `stray`.
    pub async fn assert_cannot_produce(&self, topic: &str) -> Code {
        let what = format!("writing {topic} is refused");
        eventually_ok(&what, async || refusal(self.try_produce(topic, &["stray"]).await)).await
    }

    /// Waits until the authorizer refuses a read.
    pub async fn assert_cannot_consume(&self, topic: &str, group: &str) -> Code {
        let what = format!("reading {topic} is refused");
        eventually_ok(&what, async || refusal(self.try_consume(topic, group).await)).await
    }

    /// Whether the broker takes the password now.
    pub async fn signs_in(&self) -> bool {
        eventually_ok("the broker decides on the password", async || {
            match self.try_produce("nobodys", &["stray"]).await {
                Err(Failure::BadCredentials) => Ok(false),
                Err(Failure::Other(why)) => Err(why),
                Ok(()) | Err(Failure::Refused(_)) => Ok(true),
            }
        })
        .await
    }

    /// Waits until the broker refuses the password.
    pub async fn assert_cannot_sign_in(&self, topic: &str) {
        eventually_ok("the password is refused", async || match self.try_produce(topic, &["stray"]).await {
            Err(Failure::BadCredentials) => Ok(()),
            other => Err(other),
        })
        .await;
    }
}

fn refusal<T>(outcome: Result<T, Failure>) -> Result<Code, Result<T, Failure>> {
    match outcome {
        Err(Failure::Refused(code)) => Ok(code),
        other => Err(other),
    }
}

fn verdict<T>(outcome: Result<T, Failure>) -> Result<bool, Failure> {
    match outcome {
        Ok(_) => Ok(true),
        Err(Failure::Refused(_)) => Ok(false),
        Err(other) => Err(other),
    }
}

fn in_time(deadline: Instant) -> Result<(), Failure> {
    if Instant::now() < deadline { Ok(()) } else { Err(Failure::Other("timed out".into())) }
}

fn send(producer: &BaseProducer<Witness>, transaction: bool, topic: &str, messages: &[String]) -> Result<(), Failure> {
    if transaction {
        producer.init_transactions(ATTEMPT)?;
        producer.begin_transaction()?;
    }
    for message in messages {
        producer.send(BaseRecord::to(topic).key(message).payload(message)).map_err(|(error, _)| error)?;
    }
    let deadline = Instant::now() + ATTEMPT;
    while producer.in_flight_count() > 0 {
        producer.poll(POLL);
        producer.context().check()?;
        in_time(deadline)?;
    }
    if transaction {
        producer.commit_transaction(ATTEMPT)?;
    }
    Ok(())
}

fn drain(consumer: &BaseConsumer<Witness>) -> Result<Vec<String>, Failure> {
    let (mut messages, mut ended) = (Vec::new(), BTreeSet::new());
    let deadline = Instant::now() + ATTEMPT;
    while ended.is_empty() || ended.len() < consumer.assignment()?.count() {
        match consumer.poll(POLL) {
            Some(Ok(message)) => messages.push(String::from_utf8_lossy(message.payload().unwrap_or_default()).into()),
            Some(Err(KafkaError::PartitionEOF(partition))) => drop(ended.insert(partition)),
            Some(Err(error)) => return Err(error.into()),
            None => consumer.context().check().and(in_time(deadline))?,
        }
    }
    Ok(messages)
}
