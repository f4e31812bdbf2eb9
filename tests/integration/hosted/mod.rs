//! Hosted and commercial Kafka. The vendors' APIs can't run here, so each has a stand-in that follows its
//! published requests, replies and errors. The brokers behind them are real.

mod aiven;
mod cloud;
mod mds;
mod msk;
pub mod stand_in;
