//! The admin client of one cluster, and the executor that runs plans on it.

mod access;
mod activity;
mod carry_out;
mod connection;
mod copying;
pub mod error;
mod execute;
mod extra;
mod ffi;
mod groups;
mod heirs;
mod identity;
mod oauth;
mod paging;
mod platform;
mod reach;
mod read;
mod reassign;
mod visibility;

use std::sync::Arc;
use std::time::Duration;

pub use access::{Access, AccessConfig, Provider, SignIn, Welcome, new_password};
pub use activity::{ActivityScan, Offsets};
pub use connection::{Connection, Mechanism, Pem, Protocol};
pub use error::{KafkaError, Result};
pub use execute::{Executor, Yield};
pub use extra::ReplicaSizes;
pub use ffi::{ClusterAccess, Group, Offset, OffsetQuery, Reader, Window};
pub use heirs::disinherit;
pub use oauth::OAuth;
pub use paging::{Course, Paged};
pub use reach::Reach;
pub use read::{Snapshot, Topics};
use tokio::sync::OnceCell;
pub use visibility::until_visible;

/// librdkafka matches results to requests in quadratic time, so requests stay this small.
const BATCH: usize = 500;
pub const TIMEOUT: Duration = Duration::from_secs(15);

/// A cheap handle. It connects on first use, and again after the cluster has been away.
#[derive(Clone)]
pub struct Kafka {
    shared: Arc<Shared>,
    timeout: Duration,
}

struct Shared {
    bootstrap: String,
    connection: Connection,
    access: Access,
    /// A broker answers one request at a time on each connection, so large reads use a second client too.
    admins: [OnceCell<ffi::Admin>; 2],
    extra: OnceCell<krafka::Kafka>,
    /// The only cluster that this may act on, by Kafka's id.
    expected: std::sync::Mutex<Option<String>>,
}

impl Kafka {
    pub fn new(bootstrap: &str, connection: Connection) -> Self {
        Self::open(bootstrap, connection, Access::Brokers)
    }

    /// For a cluster whose users or rights a vendor's service may keep.
    pub fn with_access(
        bootstrap: &str,
        connection: Connection,
        config: Option<&AccessConfig>,
    ) -> std::result::Result<Self, String> {
        let access = config.map(|config| config.build(bootstrap, &connection)).transpose()?;
        Ok(Self::open(bootstrap, connection, access.unwrap_or_default()))
    }

    fn open(bootstrap: &str, mut connection: Connection, access: Access) -> Self {
        if let Some(iam) = connection.iam.as_mut().filter(|iam| iam.region.is_none()) {
            let of_arn =
                if let Access::Msk(msk) = &access { model::iam::region_and_name(&msk.cluster_arn) } else { None };
            iam.region =
                crate::hosted::aws::region_of(bootstrap).or(of_arn.map(|(region, _)| region)).map(String::from);
        }
        let (admins, extra, expected) = Default::default();
        let shared = Shared { bootstrap: bootstrap.into(), connection, access, admins, extra, expected };
        Self { shared: Arc::new(shared), timeout: TIMEOUT }
    }

    pub fn connection(&self) -> &Connection {
        &self.shared.connection
    }

    /// The same connection, with another time limit for each request.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { shared: self.shared.clone(), timeout }
    }

    async fn call<T: Send + 'static>(&self, call: impl FnOnce(&ffi::Admin) -> Result<T> + Send + 'static) -> Result<T> {
        self.call_on(0, call).await
    }

    /// The clients take turns.
    async fn call_on<T: Send + 'static>(
        &self,
        turn: usize,
        call: impl FnOnce(&ffi::Admin) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let connect = || async { ffi::Admin::connect(&self.shared.bootstrap, &self.shared.connection, TIMEOUT) };
        let mut admin = self.shared.admins[turn % self.shared.admins.len()].get_or_try_init(connect).await?.clone();
        admin.timeout = self.timeout;
        let bootstrap = self.shared.bootstrap.clone();
        let explained = move || {
            call(&admin).map_err(|error| match admin.recent_error() {
                Some(reason) if error.code < -1 && error.is_transient() => KafkaError::new(error.code, reason),
                None if error.code == error::TRANSPORT => {
                    let advice =
                        format!("{bootstrap} hangs up or doesn't answer. Check the address and the security protocol.");
                    KafkaError::new(error.code, advice)
                }
                _ => error,
            })
        };
        blocking(explained).await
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
}

fn batches<I>(items: &[I]) -> Vec<&[I]> {
    items.chunks(BATCH).collect()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|why| Err(KafkaError::unanswered(why.to_string())))
}
