//! Opens connections to Postgres, each with time limits at both ends.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{Connection, PgConnection, Row};

use super::db::{Link, within};
use super::spare::Spare;
use super::{Db, Result, Tx};

const CONNECTING: Duration = Duration::from_secs(10);

/// All follow from the time that one statement may take.
#[derive(Debug, Clone, Copy)]
pub struct Limits(pub Duration);

impl Limits {
    /// For what takes Postgres no time.
    pub fn ping(self) -> Duration {
        self.0 / 6
    }

    /// By then Postgres would have said that it gave the statement up.
    pub fn answer(self) -> Duration {
        self.0 + self.ping()
    }

    /// How long a replica may be silent while it holds a lock.
    pub fn absence(self) -> Duration {
        self.0 / 2
    }

    async fn set(self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let [statement, absence] = [self.0, self.absence()].map(|limit| limit.as_millis().to_string());
        let query = sqlx::query!(
            "SELECT set_config(name, value, false) FROM (VALUES
                 ('statement_timeout', $1), ('idle_in_transaction_session_timeout', $2), ('tcp_user_timeout', $1),
                 ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'), ('jit', 'off'),
                 ('client_connection_check_interval', CASE WHEN version() ~ 'Visual C|mingw' THEN '0' ELSE '1000' END)
             ) AS wanted (name, value)",
            statement,
            absence
        );
        within(self.answer(), query.fetch_all(connection)).await.map(drop)
    }
}

#[derive(Debug, Clone)]
pub struct PgPool {
    pool: sqlx::PgPool,
    spare: Arc<Spare>,
    pub limits: Limits,
}

fn pool_options(limits: Limits) -> PgPoolOptions {
    PgPoolOptions::new()
        .acquire_timeout(Duration::from_secs(15))
        .after_connect(move |connection, _| Box::pin(limits.set(connection)))
        // A connection is pinged as it is returned, so one that has only just been needs no second ping.
        .test_before_acquire(false)
        .before_acquire(|connection, meta| {
            Box::pin(async move {
                if meta.idle_for > Duration::from_millis(50) {
                    // Brief, since after a break in the network every idle connection is dead, and each costs this.
                    within(Duration::from_secs(1), connection.ping()).await?;
                }
                Ok(true)
            })
        })
}

/// Whether each connection keeps a server process of its own, as the leaders' locks need.
#[expect(clippy::disallowed_methods, reason = "such a pooler may fail a prepared statement before this can tell why")]
async fn has_sessions(options: &PgConnectOptions) -> sqlx::Result<bool> {
    let mut both = [PgConnection::connect_with(options).await?, PgConnection::connect_with(options).await?];
    let mut processes = Vec::new();
    // A pooler gives the second the process that the first has let go of, or else hands its processes out in turn.
    for n in [0, 1, 0] {
        processes.push(sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(&mut both[n]).await?.try_get::<i32, _>(0)?);
    }
    for connection in both {
        connection.close().await?;
    }
    Ok(processes[0] != processes[1] && processes[0] == processes[2])
}

impl PgPool {
    pub async fn connect(url: &SecretString, max_connections: u32, limits: Limits) -> anyhow::Result<Self> {
        let options: PgConnectOptions = url.expose_secret().parse().context("database.url is not a Postgres URL")?;
        // PgBouncer refuses a connection that sets this.
        let options = options.extra_float_digits(None);
        // A pool retries until it times out, and then hides the reason.
        let is_direct = within(CONNECTING, has_sessions(&options)).await.context("can't connect to Postgres")?;
        anyhow::ensure!(
            is_direct,
            "database.url leads to a pooler in transaction mode, where two replicas could lead one cluster. \
             Use session mode, or connect to Postgres itself"
        );
        let pool = pool_options(limits).max_connections(max_connections).connect_lazy_with(options);
        Ok(Self { spare: Spare::new(pool.clone(), limits), pool, limits })
    }

    pub async fn acquire(&self) -> Result<Box<Db>> {
        Ok(Box::new(Db::new(Link::Pooled(self.spare.acquire().await?, self.spare.clone()), self.limits)))
    }

    pub(super) async fn unlimited(&self) -> Result<PgConnection> {
        Ok(within(CONNECTING, PgConnection::connect_with(&self.pool.connect_options())).await?)
    }

    /// A connection outside the pool, to hold a lock with.
    pub async fn dedicated(&self) -> Result<Db> {
        let mut connection = self.unlimited().await?;
        self.limits.set(&mut connection).await?;
        Ok(Db::new(Link::Own(connection), self.limits))
    }

    pub async fn begin(&self) -> Result<Tx<'static>> {
        Tx::owning(self.acquire().await?, "BEGIN").await
    }

    /// A transaction that gives way: it fails where it would have to wait for another's rows.
    pub async fn begin_yielding(&self) -> Result<Tx<'static>> {
        Tx::owning(self.acquire().await?, "BEGIN; SET LOCAL lock_timeout = '100ms'").await
    }

    /// A transaction that only reads, and sees one moment throughout.
    pub async fn begin_reading(&self) -> Result<Tx<'static>> {
        Tx::owning(self.acquire().await?, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY").await
    }

    /// Hands on the payload of each notification, until the connection fails or goes silent.
    pub async fn listen(&self, channels: [&str; 2], heard: impl Fn(&str)) -> Result<()> {
        let own = pool_options(self.limits).max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener =
            PgListener::connect_with(&own.connect_lazy_with((*self.pool.connect_options()).clone())).await?;
        within(self.limits.ping(), listener.listen_all(channels)).await?;
        loop {
            match tokio::time::timeout(self.limits.ping(), listener.recv()).await {
                Ok(notification) => heard(notification?.payload()),
                Err(_) => _ = within(self.limits.ping(), sqlx::query!("SELECT").execute(&mut listener)).await?,
            }
        }
    }
}
