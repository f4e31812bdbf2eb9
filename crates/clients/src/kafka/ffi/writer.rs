//! Produces messages, with headers whose names may be any bytes.

use std::ffi::c_void;
use std::sync::PoisonError;
use std::time::Duration;

use model::message::{Body, Position};
use rdkafka::producer::{BaseProducer, Producer};
use sys::rd_kafka_vtype_t::*;

use super::client::Callbacks;
use super::{KafkaError, Owned, Result, c_string, outcome, sys};
use crate::kafka::Reach;

pub struct Outgoing {
    pub topic: String,
    /// `None` places it by its key, as Java's producer would.
    pub partition: Option<i32>,
    pub body: Body,
}

fn pointer(bytes: &Option<Vec<u8>>) -> (*const c_void, usize) {
    bytes.as_ref().map_or((std::ptr::null(), 0), |bytes| (bytes.as_ptr().cast(), bytes.len()))
}

fn enqueue(
    producer: &BaseProducer<Callbacks>,
    number: usize,
    Outgoing { topic, partition, body }: &Outgoing,
) -> Result<()> {
    let (topic, key, value) = (c_string(topic)?, pointer(&body.key), pointer(&body.value));
    unsafe {
        let headers = Owned::new(sys::rd_kafka_headers_new(body.headers.len()), sys::rd_kafka_headers_destroy)?;
        for (name, value) in &body.headers {
            let (value, size) = pointer(value);
            sys::rd_kafka_header_add(headers.ptr, name.as_ptr().cast(), name.len() as isize, value, size as isize);
        }
        #[rustfmt::skip]
        let code = sys::rd_kafka_producev(
            producer.client().native_ptr(),
            RD_KAFKA_VTYPE_TOPIC, topic.as_ptr(),
            RD_KAFKA_VTYPE_PARTITION, partition.unwrap_or(-1),
            RD_KAFKA_VTYPE_MSGFLAGS, sys::RD_KAFKA_MSG_F_COPY,
            RD_KAFKA_VTYPE_KEY, key.0, key.1,
            RD_KAFKA_VTYPE_VALUE, value.0, value.1,
            RD_KAFKA_VTYPE_OPAQUE, number,
            RD_KAFKA_VTYPE_HEADERS, headers.ptr,
            RD_KAFKA_VTYPE_END,
        );
        outcome(code as i32, std::ptr::null())?;
        // They are the message's now.
        std::mem::forget(headers);
    }
    Ok(())
}

/// Where each has landed, or the first failure. Then some may have landed all the same.
pub fn write(reach: &Reach, messages: &[Outgoing], timeout: Duration) -> Result<Vec<Position>> {
    let settings = [
        ("enable.idempotence", "true"),
        ("partitioner", "murmur2_random"),
        ("linger.ms", "0"),
        // A topic's limit is on a whole batch, and is the broker's to apply.
        ("batch.num.messages", "1"),
        ("message.max.bytes", "100000000"),
        // So that a message which fitted its topic only when compressed fits again.
        ("compression.type", if messages.iter().any(|one| one.body.size() > 1 << 16) { "gzip" } else { "none" }),
        ("message.timeout.ms", &timeout.as_millis().to_string()),
    ];
    let producer: BaseProducer<_> = reach.settings(&settings).create_with_context(Callbacks::new(reach.oauth()))?;
    messages.iter().enumerate().try_for_each(|(number, message)| enqueue(&producer, number, message))?;
    let delivered = || producer.context().delivered.lock().unwrap_or_else(PoisonError::into_inner);
    let deadline = std::time::Instant::now() + timeout + Duration::from_secs(1);
    while delivered().len() < messages.len() && std::time::Instant::now() < deadline {
        producer.poll(Duration::from_millis(5));
    }
    // A fatal error purges the queue, which would hide its cause.
    if let Some((code, why)) = producer.client().fatal_error() {
        return Err(KafkaError::new(code as i32, why));
    }
    let mut ended = std::mem::take(&mut *delivered());
    ended.sort_by_key(|(number, _)| *number);
    super::paired(ended, messages.len())?.into_iter().map(|(_, ended)| ended).collect()
}
