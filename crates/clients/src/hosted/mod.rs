//! The services that keep a cluster's users or rights in place of its brokers.

pub mod aiven;
pub mod aws;
pub mod cloud;
pub mod mds;
pub mod msk;
