//! The background work of a running portal.

pub mod outbox;
pub mod usage;
