//! What the tests share: a running portal, its callers, and real Kafka clients and brokers.

pub mod api;
pub mod browser;
pub mod cli;
pub mod client;
pub mod cluster;
pub mod inbox;
pub mod java;
mod listen;
pub mod portal;
pub mod process;
pub mod provider;
pub mod records;
pub mod relay;
pub mod running;
pub mod scratch;
pub mod session;
pub mod sieve;
pub mod stack;
pub mod team;
pub mod tls;

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use cli::Cli;
pub use client::{Client, Failure};
pub use cluster::{Cluster, allow, deny};
pub use inbox::Inbox;
pub use portal::Portal;
pub use process::free_port;
pub use relay::Relay;
pub use running::Running;
pub use scratch::ScratchBroker;
pub use serde_json::{Value, json};
pub use session::{Page, Session};
pub use team::{Team, text};

/// Long, since only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Tries until the attempt gives `Ok`. After [`PATIENCE`], fails the test with the last `Err`.
pub async fn eventually_ok<T, E: Debug>(what: &str, mut attempt: impl AsyncFnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(25);
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(last) => assert!(Instant::now() < deadline, "gave up waiting until {what}; last seen: {last:?}"),
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}

/// Waits until a condition holds: `eventually("the topic is gone", async || ...).await`.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually_ok(what, async || if holds().await { Ok(()) } else { Err(false) }).await;
}

/// Ten characters that no other test run uses, fit for any kind of name.
pub fn unique_id() -> String {
    format!("t{:09x}", rand::random::<u64>() >> 28)
}

/// A number that the environment may change, for a longer run than CI's.
pub fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// So many seconds from now, in RFC 3339.
pub fn in_seconds(seconds: i64) -> String {
    (time::OffsetDateTime::now_utc() + time::Duration::seconds(seconds))
        .format(&time::format_description::well_known::Rfc3339)
        .unwrap()
}

/// The rows of a CSV file, each by its columns' names.
pub fn sheet(text: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}
