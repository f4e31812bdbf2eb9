//! Grants: giving them, and taking them back.

mod allow;
mod expiry;
mod names;
mod revoke;

pub use allow::GrantOrder;
pub(crate) use allow::{allow, iam_advice, new_grant, note_obstacle};
pub(crate) use expiry::{allowed_expiry, extend, until};
use model::audit::Entry;
use model::record::Grant;
pub(crate) use names::reserve_what_is_free;
pub use revoke::split;
pub(crate) use revoke::{detach, expire, note_what_remains, release, revoke};

use crate::Snapshot;

/// An audit entry under the grant's topic, or else under its user.
pub(crate) fn entry(s: &Snapshot, grant: &Grant, action: &'static str) -> Entry {
    let topic =
        grant.acls.iter().find_map(|rule| s.records.topic(rule.topic()?).filter(|t| Some(t.id) == grant.topic_id));
    topic.map_or_else(|| Entry::new(action, &grant.user).team(grant.team.as_deref()), |topic| topic.entry(action))
}
