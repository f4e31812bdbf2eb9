//! Kafka, and the services beside it. Nothing here decides anything, or knows the database.

pub mod connect;
pub mod hosted;
pub mod http;
pub mod java;
pub mod kafka;
pub mod prometheus;
pub mod registry;
pub mod rest;
