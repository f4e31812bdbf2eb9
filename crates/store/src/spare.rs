//! Keeps the connection that was used last at hand for a moment.
//!
//! A page takes a connection for each of its reads. sqlx's pool pings each that it gets back, and hands them out in
//! turn, so every read would cost a second round trip and meet a Postgres process whose caches are cold.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::{Connection, Postgres};
use tokio::time::{Instant, sleep_until, timeout};

use super::pool::Limits;

const AT_HAND: Duration = Duration::from_millis(20);

type Pooled = PoolConnection<Postgres>;

#[derive(Debug)]
pub(super) struct Spare {
    pool: sqlx::PgPool,
    limits: Limits,
    /// With when it goes back to the pool.
    held: Mutex<Option<(Pooled, Instant)>>,
}

impl Spare {
    pub fn new(pool: sqlx::PgPool, limits: Limits) -> Arc<Self> {
        Arc::new(Self { pool, limits, held: Mutex::default() })
    }

    fn held(&self) -> MutexGuard<'_, Option<(Pooled, Instant)>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn acquire(&self) -> sqlx::Result<Pooled> {
        let at_hand = self.held().take_if(|(_, until)| Instant::now() < *until);
        match at_hand {
            Some((pooled, _)) => Ok(pooled),
            None => self.pool.acquire().await,
        }
    }

    /// Takes a connection whose last query was answered. Call it within the runtime.
    pub fn keep(self: Arc<Self>, pooled: Pooled) {
        let until = Instant::now() + AT_HAND;
        // Where others may be waiting for the pool, it is their turn.
        let has_room = self.pool.num_idle() > 0 || self.pool.size() < self.pool.options().get_max_connections();
        let other = if has_room { self.held().replace((pooled, until)).map(|(other, _)| other) } else { Some(pooled) };
        tokio::spawn(async move {
            self.give_back(other).await;
            sleep_until(until).await;
            let unclaimed = self.held().take_if(|(_, own)| *own <= until).map(|(pooled, _)| pooled);
            self.give_back(unclaimed).await;
        });
    }

    async fn give_back(&self, pooled: Option<Pooled>) {
        let Some(mut pooled) = pooled else { return };
        // Or each connection would come to keep room for the largest query of a scan.
        pooled.shrink_buffers();
        let _ = timeout(self.limits.ping(), pooled.return_to_pool()).await;
    }
}
