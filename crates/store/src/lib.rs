//! All SQL. Each function takes a connection, so that its caller chooses the transaction.
//!
//! It never talks to anything but Postgres, and never decides whether a change is allowed.

pub mod access;
pub mod acls;
pub mod audit;
pub mod catalog;
pub mod changes;
pub mod clusters;
pub mod device_logins;
pub mod drift;
pub mod grants;
pub mod health;
pub mod meters;
pub mod observed;
pub mod outbox;
pub mod people;
pub mod recovery;
pub mod requests;
pub mod reservations;
pub mod sessions;
pub mod sources;
pub mod teams;
pub mod tokens;
pub mod topics;
pub mod trusts;
pub mod usage;
pub mod users;

use std::time::Duration;

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
pub use sqlx::{PgConnection as Db, PgPool, Result};

pub async fn connect(url: &SecretString, max_connections: u32) -> anyhow::Result<PgPool> {
    let options: PgConnectOptions = url.expose_secret().parse().context("database.url is not a Postgres URL")?;
    // A pool retries until it times out, and then hides the reason.
    let first = tokio::time::timeout(Duration::from_secs(10), <Db as sqlx::Connection>::connect_with(&options));
    sqlx::Connection::close(first.await.context("Postgres doesn't answer")?.context("can't connect to Postgres")?)
        .await?;
    Ok(PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(Duration::from_secs(15))
        // A connection is pinged as it is returned, so one that has only just been needs no second ping.
        .test_before_acquire(false)
        .before_acquire(|db, meta| {
            Box::pin(async move {
                Ok(meta.idle_for < Duration::from_millis(50) || sqlx::Connection::ping(db).await.is_ok())
            })
        })
        .connect_lazy_with(options))
}

pub async fn migrate(pool: &PgPool) -> anyhow::Result<()> {
    // Migrations only add, so a release runs on a database that a later one has migrated.
    sqlx::migrate!("../../migrations").set_ignore_missing(true).run(pool).await.context("can't migrate the database")
}

/// How many of this release's migrations the database has yet to run.
pub async fn pending_migrations(pool: &PgPool) -> Result<usize> {
    let started = sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL").fetch_one(pool).await?;
    let applied: Vec<i64> = if started {
        sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(pool).await?
    } else {
        Vec::new()
    };
    Ok(sqlx::migrate!("../../migrations").iter().filter(|migration| !applied.contains(&migration.version)).count())
}

/// For a transaction that is filling the tables. Postgres would go on planning for the few rows that it last counted,
/// and take quadratic time.
pub async fn refresh_statistics(db: &mut Db) -> Result<()> {
    let sql = "ANALYZE (SKIP_LOCKED) topics, kafka_users, credentials, grants, grant_rules, reservations, changes";
    sqlx::raw_sql(sql).execute(db).await.map(drop)
}

pub async fn ping(db: &mut Db) -> Result<()> {
    sqlx::query("SELECT 1").execute(db).await.map(drop)
}

/// A `LIKE` pattern for text that holds `part`. The best plan depends on how common that is, so a query that takes
/// one is planned each time.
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
