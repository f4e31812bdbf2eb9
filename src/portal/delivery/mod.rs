//! The channels that a notification is sent by.

pub mod mail;
pub mod webhook;
