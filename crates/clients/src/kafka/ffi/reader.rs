//! Fetches messages with librdkafka's simple consumer, which has no group and so can neither join nor commit.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use model::message::{Body, Position, Raw, RawHeader, Span};
use rdkafka::consumer::{BaseConsumer, Consumer};

use super::client::Callbacks;
use super::{KafkaError, Owned, Result, c_string, outcome, sys};
use crate::kafka::Reach;

const END_OF_PARTITION: i32 = -191;
/// A batch that can't be read, however often it is fetched.
const UNREADABLE: [i32; 3] = [-199, -198, -170];

/// Small queues keep a search's memory low. A full one is looked at again at once, and not after a second.
const SETTINGS: [(&str, &str); 8] = [
    ("enable.auto.commit", "false"),
    ("enable.partition.eof", "true"),
    ("auto.offset.reset", "earliest"),
    ("fetch.wait.max.ms", "10"),
    ("fetch.queue.backoff.ms", "1"),
    ("fetch.error.backoff.ms", "100"),
    ("fetch.max.bytes", "1048576"),
    ("queued.max.messages.kbytes", "1024"),
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Window {
    pub topic: String,
    pub span: Span,
}

/// It reads only what is committed. Its fields are dropped in this order, which librdkafka needs.
pub struct Reader {
    queue: Owned<sys::rd_kafka_queue_t>,
    topics: BTreeMap<String, Owned<sys::rd_kafka_topic_t>>,
    consumer: BaseConsumer<Callbacks>,
}

unsafe fn bytes(start: *const c_void, length: usize) -> Option<Vec<u8>> {
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec())
}

/// The safe wrapper panics on a name that is not UTF-8.
unsafe fn headers(message: *const sys::rd_kafka_message_t) -> Vec<RawHeader> {
    let (mut list, mut all) = (null_mut(), Vec::new());
    let (mut name, mut value, mut size) = (null(), null(), 0);
    unsafe {
        if sys::rd_kafka_message_headers(message, &raw mut list) as i32 == 0 {
            while sys::rd_kafka_header_get_all(list, all.len(), &raw mut name, &raw mut value, &raw mut size) as i32
                == 0
            {
                all.push((CStr::from_ptr(name).to_bytes().into(), bytes(value, size)));
            }
        }
    }
    all
}

unsafe fn copy(message: *const sys::rd_kafka_message_t) -> Raw {
    unsafe {
        Raw {
            at: Position { partition: (*message).partition, offset: (*message).offset },
            timestamp: sys::rd_kafka_message_timestamp(message, null_mut()),
            body: Body {
                key: bytes((*message).key, (*message).key_len),
                value: bytes((*message).payload, (*message).len),
                headers: headers(message),
            },
        }
    }
}

/// The windows that are being fetched, by topic and partition. Whatever is left is stopped when it is dropped.
#[derive(Default)]
struct Running(BTreeMap<(*mut sys::rd_kafka_topic_t, i32), usize>);

impl Running {
    fn stop(&mut self, key: (*mut sys::rd_kafka_topic_t, i32)) {
        if self.0.remove(&key).is_some() {
            unsafe { sys::rd_kafka_consume_stop(key.0, key.1) };
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        Vec::from_iter(self.0.keys().copied()).into_iter().for_each(|key| self.stop(key));
    }
}

impl Reader {
    pub fn connect(reach: &Reach) -> Result<Self> {
        let consumer: BaseConsumer<_> = reach.settings(&SETTINGS).create_with_context(Callbacks::new(reach.oauth()))?;
        let queue = unsafe {
            Owned::new(sys::rd_kafka_queue_new(consumer.client().native_ptr()), sys::rd_kafka_queue_destroy)
        }?;
        Ok(Self { queue, topics: BTreeMap::new(), consumer })
    }

    fn topic(&mut self, name: &str) -> Result<*mut sys::rd_kafka_topic_t> {
        if !self.topics.contains_key(name) {
            let topic = unsafe {
                sys::rd_kafka_topic_new(self.consumer.client().native_ptr(), c_string(name)?.as_ptr(), null_mut())
            };
            self.topics.insert(name.into(), unsafe { Owned::new(topic, sys::rd_kafka_topic_destroy) }?);
        }
        Ok(self.topics[name].ptr)
    }

    /// Gives `visit` each window's messages in their order, with the window's number, until it answers false for that
    /// window. No two windows are of one partition. Returns how each has ended; those that the deadline cut off have
    /// a transient error.
    pub fn sweep(
        &mut self,
        windows: &[Window],
        deadline: Instant,
        mut visit: impl FnMut(usize, Raw) -> bool,
    ) -> Result<Vec<Result<()>>> {
        let (mut running, mut ended) = (Running::default(), vec![Ok(()); windows.len()]);
        for (n, Window { topic, span }) in windows.iter().enumerate().filter(|(_, window)| window.span.width() > 0) {
            let handle = self.topic(topic)?;
            if span.partition < 0
                || unsafe {
                    sys::rd_kafka_consume_start_queue(handle, span.partition, span.from.max(0), self.queue.ptr)
                } != 0
            {
                return Err(KafkaError::invalid(format!("{topic} has no partition {}.", span.partition)));
            }
            running.0.insert((handle, span.partition), n);
            ended[n] =
                Err(KafkaError::unanswered(format!("Partition {} of {topic} didn't answer in time.", span.partition)));
        }
        while !running.0.is_empty() && Instant::now() < deadline {
            let next =
                unsafe { Owned::new(sys::rd_kafka_consume_queue(self.queue.ptr, 10), sys::rd_kafka_message_destroy) };
            let Ok(Owned { ptr: message, .. }) = &next else {
                // A consumer has no thread of its own for its OAuth refreshes and errors.
                let _ = self.consumer.poll(Duration::ZERO);
                continue;
            };
            // Through a raw pointer, since `err` is bound as an enum and may hold a code that it lacks.
            let (code, key, offset) = unsafe {
                (
                    (&raw const (**message).err).cast::<i32>().read(),
                    ((**message).rkt, (**message).partition),
                    (**message).offset,
                )
            };
            let Some(&n) = running.0.get(&key) else { continue };
            let Window { topic, span } = &windows[n];
            ended[n] = match unsafe { outcome(code, null()) } {
                Ok(()) if offset < span.from => continue,
                Ok(()) if offset < span.until && visit(n, unsafe { copy(*message) }) && offset + 1 < span.until => {
                    continue;
                }
                Ok(()) => Ok(()),
                Err(_) if code == END_OF_PARTITION => Ok(()),
                Err(why) if UNREADABLE.contains(&code) => Err(KafkaError::invalid(format!(
                    "Partition {} of {topic} can't be read at offset {offset}: {why}.",
                    span.partition
                ))),
                Err(why) if why.is_transient() => continue,
                Err(why) => Err(why),
            };
            running.stop(key);
        }
        Ok(ended)
    }
}
