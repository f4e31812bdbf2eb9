//! Turns Kafka's bytes into what a person may see, and what a person types into bytes.
//!
//! It does no I/O. It runs parsers that we don't control, so call it where a crash or a loop does no harm.

mod avro;
mod codec;
mod filter;
mod framing;
mod json;
mod lens;
mod masking;
mod part;
mod protobuf;

pub use codec::{Fetch, encode};
pub use lens::{Lens, Search, Tally};
