//! The librdkafka handle that admin calls run on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext};

use super::{Result, sys, text};
use crate::kafka::Connection;
use crate::kafka::oauth::OAuth;

/// A producer and not an `AdminClient`, because only a producer serves the queue on which
/// connection errors and OAuth refreshes arrive.
#[derive(Clone)]
pub struct Admin {
    handle: Arc<Handle>,
    for_groups: Arc<GroupHandle>,
    /// Only within [`Self::on_coordinators`]. Set once a request has been left unanswered.
    pub(super) gave_up: Option<Arc<AtomicBool>>,
    pub timeout: Duration,
}

type Handle = ThreadedProducer<Callbacks>;

/// A second handle, which is made on first use and can be thrown away.
struct GroupHandle {
    settings: ClientConfig,
    current: Mutex<Option<Arc<Handle>>>,
}

fn open(settings: &ClientConfig, oauth: Option<OAuth>) -> Result<Arc<Handle>> {
    Ok(Arc::new(settings.create_with_context(Callbacks { oauth, last_error: Mutex::default() })?))
}

struct Callbacks {
    oauth: Option<OAuth>,
    last_error: Mutex<Option<(Instant, String)>>,
}

impl Admin {
    pub fn connect(bootstrap: &str, connection: &Connection, timeout: Duration) -> Result<Self> {
        let settings = connection.settings(bootstrap)?;
        let handle = open(&settings, connection.oauth.clone())?;
        let for_groups = Arc::new(GroupHandle { settings, current: Mutex::default() });
        Ok(Self { handle, for_groups, gave_up: None, timeout })
    }

    /// Makes calls that go to a group's coordinator.
    ///
    /// If librdkafka times such a request out and finds the coordinator later, as when a frozen broker
    /// wakes, it uses freed memory and aborts. So it is never left to time one out. We stop waiting
    /// instead, and destroy the handle with whatever is still on it.
    pub(super) fn on_coordinators<T>(&self, calls: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let current = || self.for_groups.current.lock().unwrap_or_else(PoisonError::into_inner);
        let handle = match &mut *current() {
            Some(handle) => handle.clone(),
            none => none.insert(open(&self.for_groups.settings, self.handle.context().oauth.clone())?).clone(),
        };
        let gave_up = Arc::new(AtomicBool::new(false));
        let admin = Self { handle, gave_up: Some(gave_up.clone()), ..self.clone() };
        let result = calls(&admin);
        if gave_up.load(Ordering::Relaxed) {
            current().take_if(|handle| Arc::ptr_eq(handle, &admin.handle));
        }
        result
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
        // The safe wrapper never frees it.
        unsafe {
            let id = sys::rd_kafka_clusterid(self.native(), self.timeout.as_millis() as i32);
            let copy = text(id);
            sys::rd_kafka_mem_free(self.native(), id.cast());
            copy
        }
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
        // This runs on the producer's own thread, outside any runtime.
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
