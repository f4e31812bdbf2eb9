//! sqlx's pool and transaction, failing with the store's [`Error`](super::Error).

use std::ops::{Deref, DerefMut};

use sqlx::Postgres;
use sqlx::pool::PoolConnection;

use super::{Db, Result};

#[derive(Debug, Clone)]
pub struct PgPool(pub(super) sqlx::PgPool);

impl PgPool {
    pub async fn acquire(&self) -> Result<PoolConnection<Postgres>> {
        Ok(self.0.acquire().await?)
    }

    pub async fn begin(&self) -> Result<Tx<'static>> {
        Ok(Tx(self.0.begin().await?))
    }

    /// A transaction that gives way: it fails where it would have to wait for another's rows.
    pub async fn begin_yielding(&self) -> Result<Tx<'static>> {
        let mut tx = self.begin().await?;
        sqlx::query!("SET LOCAL lock_timeout = '100ms'").execute(&mut *tx).await?;
        Ok(tx)
    }

    /// A transaction that only reads, and sees one moment throughout.
    pub async fn begin_reading(&self) -> Result<Tx<'static>> {
        Ok(Tx(self.0.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?))
    }
}

impl Deref for PgPool {
    type Target = sqlx::PgPool;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A transaction. Dropping it rolls it back.
#[derive(Debug)]
pub struct Tx<'a>(sqlx::PgTransaction<'a>);

impl<'a> Tx<'a> {
    /// On a connection that is in a transaction already, this is a savepoint.
    pub async fn begin(db: &'a mut Db) -> Result<Self> {
        Ok(Self(sqlx::Connection::begin(db).await?))
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }

    pub async fn rollback(self) -> Result<()> {
        Ok(self.0.rollback().await?)
    }
}

impl Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.0
    }
}

impl DerefMut for Tx<'_> {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.0
    }
}
