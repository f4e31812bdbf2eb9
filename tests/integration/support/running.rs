//! A producer and a consumer that stay connected, and note what the broker lets them do.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::client::Witness;
use super::{Client, Failure, eventually_ok};

const PAUSE: Duration = Duration::from_millis(50);

/// The messages that went through, and the refusals.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub messages: usize,
    pub refusals: usize,
}

/// Ends when dropped.
pub struct Running {
    tally: Arc<Mutex<Tally>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    /// `step` gives `None` if nothing has happened.
    fn start(mut step: impl FnMut() -> Option<Result<(), Failure>> + Send + 'static) -> Self {
        let mut running = Self { tally: Arc::default(), stop: Arc::default(), thread: None };
        let (tally, stop) = (running.tally.clone(), running.stop.clone());
        running.thread = Some(std::thread::spawn(move || {
            while !stop.load(Ordering::Relaxed) {
                match step() {
                    Some(Ok(())) => tally.lock().unwrap().messages += 1,
                    Some(Err(Failure::Refused(_))) => tally.lock().unwrap().refusals += 1,
                    Some(Err(_)) | None => {}
                }
            }
        }));
        running
    }

    pub fn producer(client: &Client, topic: &str) -> Self {
        let client = client.with("topic.metadata.refresh.interval.ms", "500").with("linger.ms", "0");
        let (producer, topic): (BaseProducer<Witness>, _) =
            (client.config.create_with_context(Witness::default()).unwrap(), topic.to_string());
        Self::start(move || {
            std::thread::sleep(PAUSE);
            if let Err((error, _)) = producer.send(BaseRecord::<(), _>::to(&topic).payload("tick")) {
                return Some(Err(error.into()));
            }
            producer.flush(Duration::from_secs(5)).ok()?;
            Some(producer.context().take())
        })
    }

    /// It commits each message.
    pub fn consumer(client: &Client, topic: &str, group: &str) -> Self {
        let client = client
            .with("topic.metadata.refresh.interval.ms", "500")
            .with("fetch.error.backoff.ms", "100")
            .with("heartbeat.interval.ms", "500");
        let consumer = client.consumer(topic, group);
        Self::start(move || {
            let polled = consumer.poll(PAUSE)?.and_then(|message| consumer.commit_message(&message, CommitMode::Async));
            Some(polled.map_err(Failure::from))
        })
    }

    pub fn tally(&self) -> Tally {
        *self.tally.lock().unwrap()
    }

    async fn until(&self, what: &str, holds: impl Fn(Tally) -> bool) {
        eventually_ok(what, async || Some(self.tally()).filter(|now| holds(*now)).ok_or_else(|| self.tally())).await;
    }

    /// Waits for further messages.
    pub async fn works(&self) {
        let before = self.tally();
        self.until("messages go through", |now| now.messages > before.messages + 2).await;
    }

    pub async fn is_refused(&self) {
        self.until("the client is refused", |now| now.refusals > 0).await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
