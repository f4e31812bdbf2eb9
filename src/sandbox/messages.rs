//! The child's side of reading and encoding messages. A compressed batch, a schema or a filter can each take any
//! amount of time or memory, and contents stay out of the portal's process until they are masked.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use clients::kafka::{Course, KafkaError, Reach, Reader, Window};
use clients::registry::Registry;
use clients::registry::RegistryConfig;
use messages::{Lens, Search, Tally};
use model::dead_letter::Origin;
use model::message::{Glimpse, Message, Span};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const REGISTRY_WAIT: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub reach: Reach,
    /// As [`RegistryConfig::exposed`] gives it.
    pub registry: Option<Value>,
    pub brokers: u64,
    pub task: Task,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    /// Answers with a [`Read`].
    Read(Reading),
    /// Answers with the first message of each window, or with why it couldn't be read.
    Glimpse { windows: Vec<Window>, within: Duration },
    /// Answers with the bytes of each text, by the latest schema of its subject. Each comes with its field's name.
    Encode(Vec<(String, String, String)>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    pub topic: String,
    pub course: Course,
    pub limit: usize,
    pub search: Search,
    /// By topic.
    pub masks: BTreeMap<String, Vec<String>>,
    /// Why no schema is to be used.
    pub without_schemas: Option<String>,
    pub with_bytes: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Read {
    pub messages: Vec<Message>,
    /// The first message's key and value in base64, if they were asked for and no mask applies.
    pub bytes: Option<[Option<String>; 2]>,
    pub left: Vec<Span>,
    pub scanned: u64,
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub enum Fault {
    Kafka(KafkaError),
    Field(String, String),
}

impl From<KafkaError> for Fault {
    fn from(error: KafkaError) -> Self {
        Self::Kafka(error)
    }
}

struct Schemas {
    registry: Option<Registry>,
    runtime: tokio::runtime::Runtime,
}

impl Schemas {
    fn ask<T>(&self, call: impl AsyncFnOnce(&Registry) -> clients::rest::Result<T>) -> clients::rest::Result<T> {
        let none = || clients::rest::RestError::refused("This cluster has no schema registry.");
        let late = |_| clients::rest::RestError { status: None, message: "The schema registry doesn't answer.".into() };
        let registry = self.registry.as_ref().ok_or_else(none)?;
        self.runtime.block_on(async { tokio::time::timeout(REGISTRY_WAIT, call(registry)).await.map_err(late)? })
    }
}

/// So that pages stay quick beside searches.
#[allow(unsafe_code)]
fn give_way() {
    // SAFETY: it takes no pointer.
    unsafe { libc::nice(5) };
}

impl Errand {
    pub fn is_search(&self) -> bool {
        matches!(&self.task, Task::Read(reading) if !reading.search.is_empty())
    }

    /// The process ends next, so nobody waits for it to close.
    fn reader(&self) -> Result<ManuallyDrop<Reader>, Fault> {
        Ok(ManuallyDrop::new(Reader::connect(&self.reach)?))
    }

    fn schemas(&self) -> Result<Schemas, Fault> {
        let open = || {
            let config: Option<RegistryConfig> = self.registry.clone().map(serde_json::from_value).transpose()?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            anyhow::Ok(Schemas { registry: config.as_ref().map(RegistryConfig::open).transpose()?, runtime })
        };
        open().map_err(|why| KafkaError::unanswered(why.to_string()).into())
    }

    fn read(&self, reading: &Reading) -> Result<Read, Fault> {
        let (schemas, mut outage) = (self.schemas()?, reading.without_schemas.clone());
        let fetch = |id| {
            outage.clone().map_or(Ok(()), Err)?;
            let found = schemas.ask(async |registry| registry.by_id(id).await);
            outage = found.as_ref().err().filter(|error| error.status.is_none()).map(ToString::to_string);
            found.map_err(|error| error.message)
        };
        let of_filter = |why| Fault::Field("filter".into(), why);
        let mut lens =
            Lens::new(&reading.topic, &reading.masks, &reading.search, Box::new(fetch)).map_err(of_filter)?;
        let mut fault = None;
        // After a fault everything matches, which ends the page soonest.
        let matches = |raw: &_| fault.is_some() || lens.matches(raw).map_err(|why| fault = Some(why)).unwrap_or(true);
        let paged = self.reader()?.page(&reading.topic, &reading.course, reading.limit, matches)?;
        fault.map(of_filter).map_or(Ok(()), Err)?;
        let messages = Vec::from_iter(paged.messages.iter().map(|raw| lens.show(raw)));
        let bare = paged.messages.first().filter(|_| reading.with_bytes && !messages[0].masked);
        let bytes = bare.map(|raw| {
            [&raw.body.key, &raw.body.value].map(|part| part.as_ref().map(|part| BASE64_STANDARD.encode(part)))
        });
        Ok(Read { messages, bytes, left: paged.left, scanned: paged.scanned, tally: lens.tally })
    }

    fn glimpse(&self, windows: &[Window], within: Duration) -> Result<Vec<Result<Option<Glimpse>, KafkaError>>, Fault> {
        let mut found = vec![None; windows.len()];
        let ended = self.reader()?.firsts(windows, Instant::now() + within, |n, raw| {
            let origin = Origin::of(&raw.body.headers).and_then(|origin| Some((origin.topic?, origin.partition)));
            found[n] = Some(Glimpse { at: raw.at, timestamp: raw.timestamp, origin });
        })?;
        Ok(ended.into_iter().zip(found).map(|(ended, found)| ended.map(|()| found)).collect())
    }

    fn encode(&self, field: &str, subject: &str, text: &str) -> Result<Vec<u8>, Fault> {
        let latest =
            self.schemas()?.ask(async |registry| registry.latest(subject).await).map_err(KafkaError::of_service)?;
        let Some((id, whole)) = latest else { return Ok(text.into()) };
        let refused = |why| Fault::Field(field.into(), format!("It doesn't fit the schema of {subject}. {why}"));
        messages::encode(id, &whole, text).map_err(refused)
    }

    pub(super) fn run(self) -> Result<Value, Fault> {
        if self.is_search() {
            give_way();
        }
        Ok(match &self.task {
            Task::Read(reading) => json!(self.read(reading)?),
            Task::Glimpse { windows, within } => json!(self.glimpse(windows, *within)?),
            Task::Encode(all) => {
                json!(
                    all.iter()
                        .map(|(field, subject, text)| self.encode(field, subject, text))
                        .collect::<Result<Vec<_>, _>>()?
                )
            }
        })
    }
}
