//! The librdkafka handle that admin calls run on.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer, ProducerContext};

use super::{Result, sys};
use crate::kafka::Connection;
use crate::kafka::oauth::OAuth;

/// A producer and not an `AdminClient`, because only a producer serves the queue on which
/// connection errors and OAuth refreshes arrive.
#[derive(Clone)]
pub struct Admin {
    handle: Arc<BaseProducer<Callbacks>>,
    pub timeout: Duration,
}

struct Callbacks {
    oauth: Option<OAuth>,
    last_error: Mutex<Option<(Instant, String)>>,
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
        let callbacks = Callbacks { oauth: connection.oauth.clone(), last_error: Mutex::default() };
        let handle = Arc::new(connection.settings(bootstrap)?.create_with_context(callbacks)?);
        let served = Arc::downgrade(&handle);
        let thread = std::thread::Builder::new().name("kafka events".into()).spawn(move || serve_events(&served));
        thread.map_err(|why| crate::kafka::KafkaError::unanswered(why.to_string()))?;
        Ok(Self { handle, timeout })
    }

    pub(super) fn native(&self) -> *mut sys::rd_kafka_t {
        self.handle.client().native_ptr()
    }

    /// A recent connection error: all that tells a wrong password from a dead broker.
    pub fn recent_error(&self) -> Option<String> {
        let last = self.handle.context().last_error.lock().unwrap_or_else(PoisonError::into_inner);
        last.as_ref().filter(|(at, _)| at.elapsed() < Duration::from_secs(60)).map(|(_, why)| why.clone())
    }

    pub fn cluster_id(&self) -> Option<String> {
        self.handle.client().fetch_cluster_id(self.timeout)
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
        // This runs on the thread of `serve_events`, outside any runtime.
        let token = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(oauth.fetch())?;
        Ok(OAuthToken {
            lifetime_ms: token.expires_at_ms(),
            token: token.access_token,
            principal_name: oauth.client_id.clone(),
        })
    }
}

impl ProducerContext for Callbacks {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}
