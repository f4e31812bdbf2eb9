//! The services other than Kafka that Topicdesk talks to.

pub mod connect;
pub mod hosted;
pub mod http;
pub mod mail;
pub mod prometheus;
pub mod registry;
pub mod rest;
pub mod webhook;
