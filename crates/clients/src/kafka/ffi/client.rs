//! The librdkafka handle that admin calls run on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use model::message::Position;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message};

use super::{Result, sys, text};
use crate::kafka::Connection;
use crate::kafka::oauth::Tokens;

/// A producer and not an `AdminClient`, because only a producer serves the queue on which
/// connection errors and OAuth refreshes arrive.
#[derive(Clone)]
pub struct Admin {
    handle: Arc<BaseProducer<Callbacks>>,
    for_groups: Arc<GroupHandle>,
    /// Only within [`Self::on_coordinators`].
    pub(super) borrowed: Option<Arc<Borrowed>>,
    pub timeout: Duration,
}

/// A second handle, which is made on first use and can be thrown away.
struct GroupHandle {
    settings: ClientConfig,
    current: Mutex<Option<Arc<BaseConsumer<Callbacks>>>>,
}

/// The second handle, for the length of some calls.
pub(super) struct Borrowed {
    consumer: Arc<BaseConsumer<Callbacks>>,
    /// A request has been left unanswered.
    pub gave_up: AtomicBool,
}

impl Borrowed {
    /// A consumer has no thread of its own for its OAuth refreshes and errors.
    pub fn serve(&self) {
        let _ = self.consumer.poll(Duration::ZERO);
    }
}

pub(super) struct Callbacks {
    oauth: Option<Tokens>,
    last_error: Mutex<Option<(Instant, String)>>,
    /// What became of each message, by its number.
    pub delivered: Mutex<Vec<(usize, Result<Position>)>>,
}

impl Callbacks {
    pub fn new(oauth: Option<Tokens>) -> Self {
        Self { oauth, last_error: Mutex::default(), delivered: Mutex::default() }
    }
}

/// It lets go of the handle between looks. `ThreadedProducer` doesn't, and so takes up to 100 ms to close.
fn serve_events(handle: &Weak<BaseProducer<Callbacks>>) {
    while let Some(producer) = handle.upgrade() {
        for _ in 0..=producer.in_flight_count() {
            producer.poll(Duration::ZERO);
        }
        drop(producer);
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Admin {
    pub fn connect(bootstrap: &str, connection: &Connection, timeout: Duration) -> Result<Self> {
        let mut settings = connection.settings(bootstrap)?;
        let callbacks = Callbacks::new(connection.tokens());
        let handle = Arc::new(settings.create_with_context(callbacks)?);
        let served = Arc::downgrade(&handle);
        let thread = std::thread::Builder::new().name("kafka events".into()).spawn(move || serve_events(&served));
        thread.map_err(|why| crate::kafka::KafkaError::unanswered(why.to_string()))?;
        settings.set("group.id", "topicdesk").set("enable.auto.commit", "false");
        let for_groups = Arc::new(GroupHandle { settings, current: Mutex::default() });
        Ok(Self { handle, for_groups, borrowed: None, timeout })
    }

    /// Makes calls that go to a group's coordinator, clear of two crashes in librdkafka 2.16.
    ///
    /// - When a coordinator has moved, it tells the handle's own group without checking that there is
    ///   one. So this handle is a consumer with a group, which it never joins.
    /// - If it times a request out and finds the coordinator later, as when a frozen broker wakes, it
    ///   uses freed memory. So we stop waiting first, and destroy the handle with whatever is still on it.
    pub(super) fn on_coordinators<T>(&self, calls: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let current = || self.for_groups.current.lock().unwrap_or_else(PoisonError::into_inner);
        let consumer = match &mut *current() {
            Some(consumer) => consumer.clone(),
            none => {
                let callbacks = Callbacks::new(self.handle.context().oauth.clone());
                none.insert(Arc::new(self.for_groups.settings.create_with_context(callbacks)?)).clone()
            }
        };
        let borrowed = Arc::new(Borrowed { consumer, gave_up: AtomicBool::new(false) });
        let result = calls(&Self { borrowed: Some(borrowed.clone()), ..self.clone() });
        if borrowed.gave_up.load(Ordering::Relaxed) {
            current().take_if(|consumer| Arc::ptr_eq(consumer, &borrowed.consumer));
        }
        result
    }

    pub(super) fn native(&self) -> *mut sys::rd_kafka_t {
        match &self.borrowed {
            Some(borrowed) => borrowed.consumer.client().native_ptr(),
            None => self.handle.client().native_ptr(),
        }
    }

    /// A recent connection error: all that tells a wrong password from a dead broker.
    pub fn recent_error(&self) -> Option<String> {
        let last = self.handle.context().last_error.lock().unwrap_or_else(PoisonError::into_inner);
        last.as_ref().filter(|(at, _)| at.elapsed() < Duration::from_secs(60)).map(|(_, why)| why.clone())
    }

    pub fn cluster_id(&self) -> Option<String> {
        // The safe wrapper never frees it.
        unsafe {
            let id = sys::rd_kafka_clusterid(self.native(), self.timeout.as_millis() as i32);
            let copy = text(id);
            sys::rd_kafka_mem_free(self.native(), id.cast());
            copy
        }
    }

    /// Admin calls go to the broker that the last metadata named as controller, which KRaft picks at random. If that
    /// one is down, librdkafka would wait five minutes before it asks again. Any topic's metadata names another.
    pub(super) fn look_for_controller(&self) {
        let _ = self.handle.client().fetch_metadata(Some("__consumer_offsets"), Duration::from_millis(250));
    }

    /// Every topic that the principal may describe.
    pub fn topic_names(&self) -> Result<Vec<String>> {
        let metadata = self.handle.client().fetch_metadata(None, self.timeout)?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_string()).collect())
    }
}

impl ClientContext for Callbacks {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, message, "librdkafka");
    }

    fn error(&self, error: rdkafka::error::KafkaError, reason: &str) {
        // "All brokers are down" follows the real reason, and would hide it.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.last_error.lock().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), reason.into()));
        }
    }

    fn generate_oauth_token(&self, _: Option<&str>) -> std::result::Result<OAuthToken, Box<dyn std::error::Error>> {
        let oauth = self.oauth.as_ref().ok_or("no OAuth client is configured")?;
        // On a thread of its own, since a consumer also calls this while it is dropped, which may be within a runtime.
        let fetch = || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|why| why.to_string())?;
            runtime.block_on(oauth.fetch()).map_err(|why| format!("{why:#}"))
        };
        let token =
            std::thread::scope(|scope| scope.spawn(fetch).join()).map_err(|_| "fetching the token panicked")??;
        Ok(OAuthToken {
            lifetime_ms: token.expires_at_ms(),
            token: token.access_token,
            principal_name: "topicdesk".into(),
        })
    }
}

impl ConsumerContext for Callbacks {}

impl ProducerContext for Callbacks {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, number: usize) {
        let ended = match result {
            Ok(message) => Ok(Position { partition: message.partition(), offset: message.offset() }),
            Err((error, _)) => Err(error.clone().into()),
        };
        self.delivered.lock().unwrap_or_else(PoisonError::into_inner).push((number, ended));
    }
}
