//! The audit log as a hash chain: extending it, following it, and checking it.

use serde::{Deserialize, Serialize};
use store::Db;
use store::audit::AuditRow;
use store::audit_chain::{self, Link, Place};
use utoipa::{IntoParams, ToSchema};

use super::paging::page_size;
use super::{Actor, App, Error, Result};

const BATCH: i64 = 5000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Following {
    /// The `next_cursor` of the last answer. Without it, the log starts at its first row.
    pub cursor: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ChainedRow {
    #[serde(flatten)]
    pub row: AuditRow,
    /// Its position in the chain, and the chain's hash there.
    pub cursor: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AuditFeed {
    pub rows: Vec<ChainedRow>,
    /// Never null. Once `rows` is empty, ask with it again later.
    pub next_cursor: String,
}

fn cursor(place: &Place) -> String {
    format!("{}-{}", place.position, hex::encode(&place.hash))
}

fn place(field: &str, cursor: &str) -> Result<Place> {
    let read = || {
        let (position, hash) = cursor.trim().split_once('-')?;
        Some(Place { position: position.parse().ok()?, hash: hex::decode(hash).ok()? })
    };
    if cursor.is_empty() {
        Ok(Place::default())
    } else {
        read().ok_or_else(|| Error::invalid(field, "Use a cursor that the audit feed or a verification gave."))
    }
}

const NOT_IN_CHAIN: &str = "The chain doesn't pass through that cursor. Since it was given, the log has been rewritten or restored from a backup.";

impl App {
    /// Chains one batch of rows. Returns whether more may be waiting.
    pub async fn chain_audit(&self) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        let chained = audit_chain::extend(&mut tx, BATCH).await?;
        tx.commit().await?;
        Ok(chained as i64 == BATCH)
    }

    /// In the chain's order, since rows don't commit in the order of their ids.
    pub async fn audit_feed(&self, actor: &Actor, following: &Following) -> Result<AuditFeed> {
        actor.require_sees_all()?;
        let (start, limit) = (place("cursor", &following.cursor)?, page_size(following.limit)?);
        self.chain_audit().await?;
        let db = &mut *self.db().await?;
        if !audit_chain::has(db, &start).await? {
            return Err(Error::conflict(NOT_IN_CHAIN).at("cursor"));
        }
        let rows = audit_chain::rows_after(db, start.position, limit).await?;
        let next_cursor = cursor(rows.last().map_or(&start, |(place, _)| place));
        Ok(AuditFeed {
            rows: rows.into_iter().map(|(place, row)| ChainedRow { row, cursor: cursor(&place) }).collect(),
            next_cursor,
        })
    }
}

#[derive(Debug, Default)]
pub struct Verification {
    pub rows: usize,
    /// The chain's end.
    pub cursor: String,
    pub faults: Vec<String>,
}

impl Verification {
    fn check_row(&mut self, link: &Link) {
        self.rows += 1;
        if !link.is_of_its_row() {
            let fate = if link.text.is_some() { "has been changed" } else { "is missing" };
            self.faults.push(format!("Row {} {fate}.", link.audit_id));
        }
    }

    /// Returns where the chain ends.
    async fn walk(&mut self, db: &mut Db) -> Result<Place> {
        let mut end = Place::default();
        loop {
            let links = audit_chain::links(db, false, end.position, BATCH).await?;
            for link in &links {
                let found =
                    Place { position: link.position.unwrap_or_default(), hash: link.hash.clone().unwrap_or_default() };
                if found.position != end.position + 1 {
                    let lost = model::count(found.position - end.position - 1, "row");
                    self.faults.push(format!("The chain is missing {lost} before row {}.", link.audit_id));
                } else if found != end.followed_by(&link.digest) {
                    self.faults.push(format!(
                        "The chain is broken at row {}, so that row or the one before has been changed.",
                        link.audit_id
                    ));
                }
                self.check_row(link);
                end = found;
            }
            if links.is_empty() {
                return Ok(end);
            }
        }
    }

    /// Run it in one snapshot of the database. `through` is a cursor that was kept elsewhere, or empty.
    pub async fn of(db: &mut Db, through: &str) -> Result<Self> {
        let (mut all, kept) = (Self::default(), place("--through", through)?);
        let end = all.walk(db).await?;
        if audit_chain::head(db).await?.as_ref() != Some(&end) {
            all.faults.push("The chain doesn't end where it should, so its last rows are missing.".into());
        }
        if !audit_chain::has(db, &kept).await? {
            all.faults.push(NOT_IN_CHAIN.into());
        }
        let mut after = Some(0);
        while let Some(id) = after {
            let loose = audit_chain::links(db, true, id, BATCH).await?;
            loose.iter().for_each(|link| all.check_row(link));
            after = loose.last().map(|link| link.audit_id);
        }
        after = Some(i64::MIN);
        while let Some(id) = after {
            let (strays, last) = audit_chain::strays(db, id, BATCH).await?;
            all.faults.extend(strays.into_iter().map(|id| format!("Row {id} is not in the chain.")));
            after = last;
        }
        Ok(Self { cursor: cursor(&end), ..all })
    }
}
