//! Topics: creating, editing, deleting and transferring them.

mod copies;
mod create;
mod delete;
mod edit;
mod hold;
mod retirement;
mod shut_out;
mod transfer;

pub(crate) use copies::guard_copies;
pub use create::TopicOrder;
pub(crate) use create::{create, recreate};
pub(crate) use delete::{delete, forget, purge, restart_quarantine, restore, retire};
pub use edit::TopicEdit;
pub(crate) use edit::{edit, send};
pub(crate) use hold::{send_hold, tend_retention};
use model::configs;
use model::error::{Error, Problems, Result};
use model::topic::TopicSpec;
pub(crate) use retirement::{approve_retirement, deprecate, postpone};
pub(crate) use shut_out::{schedule_shut_out, tend_shut_out};
pub(crate) use transfer::transfer;

use crate::Snapshot;

/// Checks what only the cluster can tell: that it has the brokers, and knows the keys.
fn fits_cluster<'k>(s: &Snapshot, replication: Option<i32>, keys: impl IntoIterator<Item = &'k String>) -> Result<()> {
    let brokers = s.facts.broker_count;
    if replication.is_some_and(|factor| brokers > 0 && factor > brokers) {
        let brokers = model::count(brokers, "broker");
        let why = format!("This cluster has {brokers}, and the replication factor can't be more than that.");
        return Err(Error::invalid("replication_factor", why));
    }
    let known = || {
        let own = s.rules.policy.allowed_configs.iter().flatten().chain(s.facts.defaults.keys());
        configs::known_keys().map(|key| -> &str { key }).chain(own.map(String::as_str))
    };
    let mut problems = Problems::default();
    for key in keys.into_iter().filter(|key| !known().any(|known| known == *key)) {
        let hint = model::nearest(key, known()).map_or(String::new(), |near| format!(" Did you mean {near}?"));
        problems.add(&format!("configs.{key}"), format!("This cluster knows no topic config {key}.{hint}"));
    }
    problems.finish()
}

/// Passes unless more replicas must be in sync than there are.
pub(crate) fn check_in_sync(spec: &TopicSpec) -> Result<()> {
    spec.check_in_sync().map_err(|why| Error::invalid(&format!("configs.{}", configs::MIN_ISR), why))
}
