//! librdkafka's calls, and the crate's only `unsafe`.
//!
//! The safe wrapper lacks most of these calls and drops the broker's words from the rest. Every
//! function here blocks, and keeps three rules:
//!
//! - What librdkafka allocates for us is put in an [`Owned`] at once, and so is freed exactly once.
//! - librdkafka copies its arguments during a call, so they need only live through it.
//! - What a result lends is copied out while the event that owns it is alive.
#![allow(unsafe_code)]

mod acls;
mod client;
mod configs;
mod groups;
mod offsets;
mod raw;
mod reader;
mod scram;
mod topics;
mod writer;

use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub use client::Admin;
pub use configs::{ConfigEntry, ConfigTarget};
pub use groups::Group;
pub use offsets::{Offset, OffsetQuery};
use rdkafka::bindings as sys;
pub use reader::{Reader, Window};
pub use topics::ClusterAccess;
pub use writer::{Outgoing, write};

use super::error::{KafkaError, Result};

/// A C object with its destructor.
struct Owned<T> {
    ptr: *mut T,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// `ptr` must be null, or ours to release with `free`.
    unsafe fn new(ptr: *mut T, free: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        if ptr.is_null() {
            Err(KafkaError::invalid("The Kafka client refuses this request's arguments."))
        } else {
            Ok(Self { ptr, free })
        }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        unsafe { (self.free)(self.ptr) }
    }
}

type Event = Owned<sys::rd_kafka_event_t>;

fn pointers<T>(objects: &[Owned<T>]) -> Vec<*mut T> {
    objects.iter().map(|object| object.ptr).collect()
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| KafkaError::invalid("A name contains a NUL character."))
}

/// Copies a C string, which may be null.
unsafe fn text(ptr: *const c_char) -> Option<String> {
    (!ptr.is_null()).then(|| unsafe { CStr::from_ptr(ptr) }.to_string_lossy().into_owned())
}

/// Copies the array that a `result_…(object, &mut count)` accessor lends.
unsafe fn items<T: Copy>(accessor: impl FnOnce(*mut usize) -> *const T) -> Vec<T> {
    let mut count = 0;
    let first = accessor(&raw mut count);
    if first.is_null() { Vec::new() } else { unsafe { std::slice::from_raw_parts(first, count) }.to_vec() }
}

/// An error code and its message, which may be null.
unsafe fn outcome(code: i32, message: *const c_char) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let message = unsafe { text(message).filter(|m| !m.is_empty()).or_else(|| text(raw::rd_kafka_err2str(code))) };
    Err(KafkaError::new(code, message.unwrap_or_default()))
}

/// An error object that a result lends. Null is success.
unsafe fn lent_error(error: *const sys::rd_kafka_error_t) -> Result<()> {
    if error.is_null() {
        Ok(())
    } else {
        unsafe { outcome(raw::rd_kafka_error_code(error), sys::rd_kafka_error_string(error)) }
    }
}

/// An error object that is ours to free. Null is success.
unsafe fn given_error(error: *mut sys::rd_kafka_error_t) -> Result<()> {
    match unsafe { Owned::new(error, sys::rd_kafka_error_destroy) } {
        Ok(error) => unsafe { lent_error(error.ptr) },
        Err(_) => Ok(()),
    }
}

/// Fails unless there is one result for each request, so that pairing them by position is sound.
fn paired<T>(results: Vec<T>, asked: usize) -> Result<Vec<T>> {
    if results.len() == asked {
        Ok(results)
    } else {
        Err(KafkaError::unanswered("Kafka answered only part of the request."))
    }
}

/// A request on its way. Its answer comes on a queue of its own.
struct Sent {
    queue: Owned<sys::rd_kafka_queue_t>,
    deadline: Instant,
    admin: Admin,
}

/// After this long, a request may be waiting for a broker that is down.
const STALLED: Duration = Duration::from_millis(500);

/// The most that librdkafka takes.
const LONGEST_TIMEOUT_MS: i32 = 3_600_000;

type Options = *mut sys::rd_kafka_AdminOptions_t;

impl Admin {
    fn send(
        &self,
        validate_only: bool,
        request: impl FnOnce(*mut sys::rd_kafka_t, Options, *mut sys::rd_kafka_queue_t),
    ) -> Result<Sent> {
        let (client, ms) = (self.native(), self.timeout.as_millis() as i32);
        // Where librdkafka times the request out itself, the margin only guards against it not doing so.
        let (request_ms, margin) = if self.borrowed.is_some() { (LONGEST_TIMEOUT_MS, 0) } else { (ms, 2) };
        let deadline = Instant::now() + self.timeout + Duration::from_secs(margin);
        let mut why = [0 as c_char; 256];
        unsafe {
            let any = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
            let options = Owned::new(sys::rd_kafka_AdminOptions_new(client, any), sys::rd_kafka_AdminOptions_destroy)?;
            let (buffer, size) = (why.as_mut_ptr(), why.len());
            outcome(
                sys::rd_kafka_AdminOptions_set_request_timeout(options.ptr, request_ms, buffer, size) as i32,
                buffer,
            )?;
            outcome(sys::rd_kafka_AdminOptions_set_operation_timeout(options.ptr, ms, buffer, size) as i32, buffer)?;
            outcome(
                sys::rd_kafka_AdminOptions_set_validate_only(options.ptr, validate_only.into(), buffer, size) as i32,
                buffer,
            )?;
            let queue = Owned::new(sys::rd_kafka_queue_new(client), sys::rd_kafka_queue_destroy)?;
            request(client, options.ptr, queue.ptr);
            Ok(Sent { queue, deadline, admin: self.clone() })
        }
    }

    fn call(
        &self,
        validate_only: bool,
        request: impl FnOnce(*mut sys::rd_kafka_t, Options, *mut sys::rd_kafka_queue_t),
    ) -> Result<Event> {
        self.send(validate_only, request)?.answer()
    }
}

impl Sent {
    fn wait(&self) -> Option<Event> {
        let mut looked = Instant::now();
        loop {
            match &self.admin.borrowed {
                Some(handle) => handle.serve(),
                None if looked.elapsed() > STALLED => {
                    self.admin.look_for_controller();
                    looked = Instant::now();
                }
                None => {}
            }
            let left = self.deadline.saturating_duration_since(Instant::now());
            let ms = left.as_millis().min(100) as i32;
            let event =
                unsafe { Owned::new(sys::rd_kafka_queue_poll(self.queue.ptr, ms), sys::rd_kafka_event_destroy) };
            if event.is_ok() || ms == 0 {
                return event.ok();
            }
        }
    }

    fn answer(self) -> Result<Event> {
        let Some(event) = self.wait() else {
            self.admin.borrowed.iter().for_each(|handle| handle.gave_up.store(true, Ordering::Relaxed));
            return Err(KafkaError::unanswered("The cluster didn't answer in time."));
        };
        unsafe {
            outcome(raw::rd_kafka_event_error(event.ptr), sys::rd_kafka_event_error_string(event.ptr))?;
            Ok(event)
        }
    }
}
