//! Kafka, and the services beside it.
//!
//! It never decides whether a change is allowed, and never touches the database.

pub mod connect;
pub mod hosted;
pub mod http;
pub mod java;
pub mod kafka;
pub mod prometheus;
pub mod registry;
pub mod rest;
