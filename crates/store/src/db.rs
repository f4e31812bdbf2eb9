//! A connection on which no query waits for ever, and a transaction on it.
//!
//! sqlx has no time limit for an answer, and sets no keepalive. So a connection that goes silent would hold its caller
//! and its place in the pool until TCP gives up.

use std::io;
use std::ops::{Deref, DerefMut};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Connection, Describe, Either, Execute, Executor, PgConnection, Postgres, SqlStr};
use tokio::time::timeout;

use super::Result;
use super::pool::Limits;
use super::spare::Spare;

#[derive(Debug)]
pub(super) enum Link {
    Pooled(PoolConnection<Postgres>, Arc<Spare>),
    Own(PgConnection),
    Closed,
}

#[derive(Debug)]
pub struct Db {
    link: Link,
    limits: Limits,
    /// A query has not been answered. If its caller has left, the connection is of no more use.
    is_busy: bool,
    /// A transaction was dropped.
    owes_rollback: bool,
}

pub(super) fn silence() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "Postgres didn't answer in time").into()
}

pub(super) async fn within<T>(limit: Duration, answer: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    timeout(limit, answer).await.unwrap_or_else(|_| Err(silence()))
}

fn is_answer<T>(outcome: &sqlx::Result<T>) -> bool {
    matches!(outcome, Ok(_) | Err(sqlx::Error::Database(_)))
}

#[expect(clippy::disallowed_methods, reason = "these only begin and end transactions")]
async fn say(connection: &mut PgConnection, limit: Duration, statement: &'static str) -> sqlx::Result<()> {
    within(limit, connection.execute(statement)).await.map(drop)
}

impl Link {
    fn connection(&mut self) -> sqlx::Result<&mut PgConnection> {
        match self {
            Self::Pooled(pooled, _) => Ok(pooled),
            Self::Own(own) => Ok(own),
            Self::Closed => Err(silence()),
        }
    }
}

impl Db {
    pub(super) fn new(link: Link, limits: Limits) -> Self {
        Self { link, limits, is_busy: false, owes_rollback: false }
    }

    /// Readies the connection for one query. The caller clears the flag once that is answered.
    async fn engage(&mut self) -> sqlx::Result<(&mut PgConnection, &mut bool)> {
        if std::mem::replace(&mut self.is_busy, true) {
            return Err(silence());
        }
        if std::mem::take(&mut self.owes_rollback) {
            say(self.link.connection()?, self.limits.answer(), "ROLLBACK").await?;
        }
        Ok((self.link.connection()?, &mut self.is_busy))
    }

    async fn command(&mut self, limit: Duration, statement: &'static str) -> Result<()> {
        let (connection, is_busy) = self.engage().await?;
        let outcome = say(connection, limit, statement).await;
        *is_busy = !is_answer(&outcome);
        Ok(outcome?)
    }

    /// Fails sooner than a query would, since Postgres has nothing to work out.
    pub async fn ping(&mut self) -> Result<()> {
        self.command(self.limits.ping(), "").await
    }

    /// Frees the room that the connection has kept from large queries.
    pub fn shrink(&mut self) {
        self.link.connection().into_iter().for_each(Connection::shrink_buffers);
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let Link::Pooled(mut pooled, spare) = std::mem::replace(&mut self.link, Link::Closed) else { return };
        // Hanging up frees its place at once, and Postgres then ends what it was waiting for.
        let (false, Ok(runtime)) = (self.is_busy, tokio::runtime::Handle::try_current()) else {
            return drop(pooled.detach());
        };
        if !self.owes_rollback {
            return spare.keep(pooled);
        }
        let limit = self.limits.ping();
        runtime.spawn(async move {
            match say(&mut pooled, limit, "ROLLBACK").await {
                Ok(()) => spare.keep(pooled),
                Err(_) => drop(pooled.detach()),
            }
        });
    }
}

impl<'c> Executor<'c> for &'c mut Db {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let limit = self.limits.answer();
        let start = async move {
            let (connection, is_busy) = self.engage().await?;
            let parts =
                stream::try_unfold((connection.fetch_many(query), is_busy), move |(mut parts, is_busy)| async move {
                    let next = within(limit, parts.try_next()).await;
                    *is_busy = matches!(next, Ok(Some(_))) || !is_answer(&next);
                    Ok::<_, sqlx::Error>(next?.map(|part| (part, (parts, is_busy))))
                });
            Ok::<_, sqlx::Error>(parts)
        };
        stream::once(start).try_flatten().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let limit = self.limits.answer();
        Box::pin(async move {
            let (connection, is_busy) = self.engage().await?;
            let row = within(limit, connection.fetch_optional(query)).await;
            *is_busy = !is_answer(&row);
            row
        })
    }

    fn prepare_with<'e>(self, sql: SqlStr, parameters: &'e [PgTypeInfo]) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        Box::pin(
            async move { within(self.limits.answer(), self.link.connection()?.prepare_with(sql, parameters)).await },
        )
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        Box::pin(async move { within(self.limits.answer(), self.link.connection()?.describe(sql)).await })
    }
}

#[derive(Debug)]
enum Held<'a> {
    Owned(Box<Db>),
    Borrowed(&'a mut Db),
}

/// A transaction. Dropping it rolls it back. They don't nest.
#[derive(Debug)]
pub struct Tx<'a> {
    db: Held<'a>,
    is_open: bool,
}

impl<'a> Tx<'a> {
    pub async fn begin(db: &'a mut Db) -> Result<Self> {
        Self { db: Held::Borrowed(db), is_open: true }.opened("BEGIN").await
    }

    pub(super) async fn owning(db: Box<Db>, statement: &'static str) -> Result<Self> {
        Self { db: Held::Owned(db), is_open: true }.opened(statement).await
    }

    async fn opened(mut self, statement: &'static str) -> Result<Self> {
        let limit = self.limits.answer();
        self.command(limit, statement).await.map(|()| self)
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
        self.is_open = false;
        let limit = self.limits.answer();
        self.command(limit, statement).await
    }

    pub async fn commit(self) -> Result<()> {
        self.end("COMMIT").await
    }

    pub async fn rollback(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    /// Waits for other work. Postgres ends a transaction that it hears nothing of, so this tells it to hold on.
    pub async fn kept_open<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            match timeout(self.limits.ping(), &mut work).await {
                Ok(done) => return Ok(done),
                Err(_) => self.ping().await?,
            }
        }
    }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        self.owes_rollback = self.is_open;
    }
}

impl Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        match &self.db {
            Held::Owned(db) => db,
            Held::Borrowed(db) => db,
        }
    }
}

impl DerefMut for Tx<'_> {
    fn deref_mut(&mut self) -> &mut Db {
        match &mut self.db {
            Held::Owned(db) => db,
            Held::Borrowed(db) => db,
        }
    }
}
