//! All SQL. Each function takes a connection, so that its caller chooses the transaction.
//!
//! It never talks to anything but Postgres, and never decides whether a change is allowed.

pub mod access;
pub mod acls;
pub mod audit;
pub mod catalog;
pub mod changes;
pub mod clusters;
mod column;
pub mod device_logins;
pub mod drift;
mod error;
pub mod grants;
pub mod health;
pub mod meters;
pub mod observed;
pub mod outbox;
pub mod people;
mod pool;
pub mod recovery;
mod replanned;
pub mod requests;
pub mod reservations;
pub mod sessions;
pub mod snapshot;
pub mod sources;
pub mod teams;
pub mod tokens;
pub mod topics;
pub mod trusts;
pub mod usage;
pub mod users;
pub mod writes;

use std::time::Duration;

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
pub use sqlx::PgConnection as Db;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};

pub use self::error::{Error, Result};
pub use self::pool::{PgPool, Tx};

// Makes cargo compile this crate again when `scripts/sql` names a folder for the macros to write to.
const _: Option<&str> = option_env!("SQLX_OFFLINE_DIR");

pub async fn connect(url: &SecretString, max_connections: u32) -> anyhow::Result<PgPool> {
    let options: PgConnectOptions = url.expose_secret().parse().context("database.url is not a Postgres URL")?;
    // A pool retries until it times out, and then hides the reason.
    let first = tokio::time::timeout(Duration::from_secs(10), <Db as sqlx::Connection>::connect_with(&options));
    sqlx::Connection::close(first.await.context("Postgres doesn't answer")?.context("can't connect to Postgres")?)
        .await?;
    let pool = PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(Duration::from_secs(15))
        // A connection is pinged as it is returned, so one that has only just been needs no second ping.
        .test_before_acquire(false)
        .before_acquire(|db, meta| {
            Box::pin(async move {
                Ok(meta.idle_for < Duration::from_millis(50) || sqlx::Connection::ping(db).await.is_ok())
            })
        })
        // Or each connection would come to keep room for the largest query of a scan.
        .after_release(|db, _| {
            shrink(db);
            Box::pin(async { Ok(true) })
        })
        .connect_lazy_with(options);
    Ok(PgPool(pool))
}

/// Frees the room that a connection has kept from large queries.
pub fn shrink(db: &mut Db) {
    sqlx::Connection::shrink_buffers(db);
}

pub async fn migrate(pool: &PgPool) -> anyhow::Result<()> {
    // Migrations only add, so a release runs on a database that a later one has migrated.
    sqlx::migrate!("../../migrations").set_ignore_missing(true).run(&pool.0).await.context("can't migrate the database")
}

/// How many of this release's migrations the database has yet to run.
pub async fn pending_migrations(pool: &PgPool) -> Result<usize> {
    let started = sqlx::query_scalar!(r#"SELECT to_regclass('_sqlx_migrations') IS NOT NULL AS "started!""#);
    let applied = if started.fetch_one(&pool.0).await? {
        sqlx::query_scalar!("SELECT version FROM _sqlx_migrations").fetch_all(&pool.0).await?
    } else {
        Vec::new()
    };
    Ok(sqlx::migrate!("../../migrations").iter().filter(|migration| !applied.contains(&migration.version)).count())
}

/// For tables that a large plan has just filled. Postgres would go on planning for the few rows that it last counted,
/// and take quadratic time.
pub async fn refresh_statistics(db: &mut Db) -> Result<()> {
    sqlx::query!("ANALYZE (SKIP_LOCKED) topics, kafka_users, credentials, grants, grant_rules, reservations, changes")
        .execute(db)
        .await?;
    Ok(())
}

pub async fn ping(db: &mut Db) -> Result<()> {
    sqlx::query!("SELECT").execute(db).await?;
    Ok(())
}

/// A `LIKE` pattern for text that holds `part`. The best plan depends on how common that is, so a query that takes
/// one runs on [`replanned::Replanned`].
fn containing(part: &str) -> String {
    format!("%{}%", part.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))
}

/// One page of a list, and where the next begins.
#[derive(Debug, Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// From a query that asked for one row more than `limit`.
    pub fn cut(mut items: Vec<T>, limit: i64, cursor: impl Fn(&T) -> String) -> Self {
        let more = items.len() as i64 > limit;
        items.truncate(limit as usize);
        Self { next_cursor: items.last().filter(|_| more).map(cursor), items }
    }
}
