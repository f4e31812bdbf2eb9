//! Topicdesk: a self-service portal for Apache Kafka. docs/architecture.md maps the modules.

pub mod api;
pub mod app;
pub mod auth;
pub mod cli;
pub mod config;
pub mod direct;
pub mod formats;
pub mod kafka;
pub mod memory;
pub mod model;
pub mod plan;
pub mod server;
pub mod store;
pub mod vendors;
pub mod web;
pub mod worker;
