//! All SQL. Each function takes a connection, so that its caller chooses the transaction.
//!
//! It never talks to anything but Postgres, and never decides whether a change is allowed.

pub mod access;
pub mod acls;
pub mod activity;
pub mod audit;
pub mod audit_chain;
pub mod catalog;
pub mod changes;
pub mod clusters;
mod column;
pub mod comments;
pub mod connect;
pub mod connectors;
mod db;
pub mod device_logins;
pub mod drift;
pub mod echoes;
pub mod entries;
mod error;
pub mod findings;
pub mod grants;
pub mod group_alerts;
pub mod groups;
pub mod health;
pub mod history;
pub mod identity;
pub mod leases;
pub mod limits;
pub mod locks;
pub mod members;
pub mod meters;
pub mod observed;
pub mod open_times;
pub mod outbox;
pub mod passes;
pub mod passwords;
pub mod people;
mod pool;
pub mod prices;
pub mod recoveries;
pub mod recovery;
mod replanned;
pub mod requests;
pub mod reservations;
pub mod retirements;
pub mod reviews;
pub mod search;
pub mod services;
pub mod sessions;
pub mod setbacks;
pub mod snapshot;
pub mod sources;
mod spare;
pub mod targets;
pub mod team_changes;
pub mod teams;
pub mod tokens;
pub mod topic_history;
pub mod topics;
pub mod trusts;
pub mod usage;
pub mod users;
pub mod uses;
pub mod write_keys;
pub mod writes;

use anyhow::Context;

pub use self::db::{Db, Tx};
pub use self::error::{Error, Result};
pub use self::pool::{Limits, PgPool};

// Makes cargo compile this crate again when `scripts/sql` names a folder for the macros to write to.
const _: Option<&str> = option_env!("SQLX_OFFLINE_DIR");

pub async fn migrate(pool: &PgPool) -> anyhow::Result<()> {
    // Building an index takes as long as it takes, and so does waiting for the replica that builds it.
    let mut connection = pool.unlimited().await?;
    // Migrations only add, so a release runs on a database that a later one has migrated.
    let mut all = sqlx::migrate!("../../migrations");
    all.set_ignore_missing(true).run(&mut connection).await.context("can't migrate the database")?;
    Ok(sqlx::Connection::close(connection).await?)
}

/// How many of this release's migrations the database has yet to run.
pub async fn pending_migrations(pool: &PgPool) -> Result<usize> {
    let db = &mut *pool.acquire().await?;
    let started = sqlx::query_scalar!(r#"SELECT to_regclass('_sqlx_migrations') IS NOT NULL AS "started!""#);
    let applied = if started.fetch_one(&mut *db).await? {
        sqlx::query_scalar!("SELECT version FROM _sqlx_migrations").fetch_all(db).await?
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
