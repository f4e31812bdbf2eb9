//! Topicdesk: a self-service portal for Apache Kafka. docs/architecture.md maps the modules.

pub mod auth;
pub mod cli;
pub mod config;
pub mod direct;
pub mod http;
pub mod memory;
pub mod portal;
pub mod sandbox;
pub mod worker;
