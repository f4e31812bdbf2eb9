//! The admin client of one cluster, and the executor that runs plans on it.

mod activity;
mod connection;
pub mod error;
mod execute;
mod extra;
mod ffi;
mod oauth;
mod read;
mod reassign;

use std::sync::Arc;
use std::time::Duration;

pub use activity::{ActivityScan, Offsets};
pub use connection::{Connection, Mechanism, Pem, Protocol};
pub use error::{KafkaError, Result};
pub use extra::ReplicaSizes;
pub use ffi::{ClusterAccess, Group, Offset, OffsetQuery};
pub use oauth::OAuth;
pub use read::{Snapshot, Topics};
pub use reassign::{Move, Progress};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;
use tokio::time::Instant;

/// librdkafka matches results to requests in quadratic time, so requests stay this small.
const BATCH: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(15);

/// A cheap handle. It connects on first use, and again after the cluster has been away.
#[derive(Clone)]
pub struct Kafka {
    shared: Arc<Shared>,
    timeout: Duration,
}

struct Shared {
    bootstrap: String,
    connection: Connection,
    admin: OnceCell<ffi::Admin>,
    extra: OnceCell<krafka::Kafka>,
}

impl Kafka {
    pub fn new(bootstrap: &str, connection: Connection) -> Self {
        let shared = Shared { bootstrap: bootstrap.into(), connection, admin: OnceCell::new(), extra: OnceCell::new() };
        Self { shared: Arc::new(shared), timeout: TIMEOUT }
    }

    /// The same connection, with another time limit for each request.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { shared: self.shared.clone(), timeout }
    }

    async fn call<T: Send + 'static>(&self, call: impl FnOnce(&ffi::Admin) -> Result<T> + Send + 'static) -> Result<T> {
        let connect = || async { ffi::Admin::connect(&self.shared.bootstrap, &self.shared.connection, TIMEOUT) };
        let mut admin = self.shared.admin.get_or_try_init(connect).await?.clone();
        admin.timeout = self.timeout;
        let explained = move || {
            call(&admin).map_err(|error| match admin.recent_error() {
                Some(reason) if error.code < -1 && error.is_transient() => KafkaError::new(error.code, reason),
                _ => error,
            })
        };
        tokio::task::spawn_blocking(explained).await.unwrap_or_else(|why| Err(KafkaError::unanswered(why.to_string())))
    }

    /// One result for each item. Once a batch goes unanswered, the rest are not sent.
    async fn batched<I: Clone + Send + 'static, T: Send + 'static>(
        &self,
        batches: Vec<&[I]>,
        call: impl Fn(&ffi::Admin, &[I]) -> Result<Vec<Result<T>>> + Copy + Send + 'static,
    ) -> Vec<Result<T>> {
        let mut results = Vec::new();
        let mut outage: Option<KafkaError> = None;
        for batch in batches {
            let items = batch.to_vec();
            let answer = match &outage {
                Some(error) => Err(error.clone()),
                None => self.call(move |admin| call(admin, &items)).await,
            };
            match answer {
                Ok(each) => results.extend(each),
                Err(error) => {
                    results.extend(batch.iter().map(|_| Err(error.clone())));
                    outage = Some(error).filter(KafkaError::is_transient);
                }
            }
        }
        results
    }

    pub async fn set_password(&self, user: &str, password: &SecretString) -> Result<()> {
        let (user, password) = (user.to_string(), password.clone());
        self.call(move |admin| admin.alter_credential(&user, Mechanism::Scram512, Some(password.expose_secret()))).await
    }

    /// Deletes a user's credential for one mechanism. That there is none is no error.
    pub async fn delete_credential(&self, user: &str, mechanism: Mechanism) -> Result<()> {
        let user = user.to_string();
        let deleted = self.call(move |admin| admin.alter_credential(&user, mechanism, None)).await;
        deleted.or_else(|error| if error.code == error::NOT_FOUND { Ok(()) } else { Err(error) })
    }
}

fn batches<I>(items: &[I]) -> Vec<&[I]> {
    items.chunks(BATCH).collect()
}

/// Reads lag writes: reads again until `shows` is content or a few seconds pass, and returns the last read.
pub async fn until_visible<T, F: Future<Output = Result<T>>>(
    read: impl Fn() -> F,
    shows: impl Fn(&T) -> bool,
) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(3);
    let mut pause = Duration::from_millis(5);
    loop {
        let seen = read().await?;
        if shows(&seen) || Instant::now() >= deadline {
            return Ok(seen);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}
