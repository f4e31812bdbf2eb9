//! The services other than Kafka that the portal talks to.

pub mod http;
pub mod mail;
pub mod prometheus;
pub mod webhook;
