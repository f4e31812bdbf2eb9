//! When a grant ends, and putting that off.

use model::acl::{Permission, Resource};
use model::error::{Error, Result};
use model::record::{Grant, GrantStatus};
use model::typed::GrantId;
use model::units::Quantity;
use time::{Duration, OffsetDateTime};

use crate::diff::Draft;
use crate::{Sign, Snapshot};

pub(crate) fn until(at: Option<OffsetDateTime>) -> String {
    let spelled = |at: OffsetDateTime| format!("until {} {:02}:{:02} UTC", at.date(), at.hour(), at.minute());
    at.map_or("with no expiry".into(), |at| spelled(at.to_offset(time::UtcOffset::UTC)))
}

/// A span counts from when the grant is given, which for a request is its approval.
pub(super) fn asked_for(s: &Snapshot, at: Option<OffsetDateTime>, span: Option<i64>) -> Option<OffsetDateTime> {
    span.and_then(|ms| s.now.checked_add(Duration::milliseconds(ms))).or(at)
}

/// For a plan, which holds no time that moves.
pub(super) fn term(at: Option<OffsetDateTime>, span: Option<i64>) -> String {
    span.map_or_else(|| until(at), |ms| format!("for {}, from when it is given", Quantity::Duration.show(ms)))
}

/// The earliest of what is wanted and of what the approvers have set.
pub(crate) fn allowed_expiry(s: &Snapshot, grant: &Grant, wanted: Option<OffsetDateTime>) -> Option<OffsetDateTime> {
    if grant.acls.iter().any(|rule| rule.permission == Permission::Deny) {
        return wanted;
    }
    let areas = || grant.acls.iter().filter(|rule| rule.resource == Resource::Topic).map(|rule| rule.area());
    let is_of = |team: &str| areas().any(|area| s.holders(area).teams().contains_key(team));
    let set = s.expiries.iter().filter(|(team, _)| team.as_deref().is_none_or(is_of));
    set.map(|(_, at)| *at).chain(wanted).min()
}

pub(crate) fn extend(d: &mut Draft<'_>, id: GrantId, at: Option<OffsetDateTime>, span: Option<i64>) -> Result<()> {
    let found = d.s.records.grant(id).filter(|grant| grant.status != GrantStatus::Revoking).cloned();
    let grant =
        found.ok_or_else(|| Error::not_found("There is no such grant. It may have expired, so ask for it anew."))?;
    let what = format!("{}: {}", grant.user, grant.spec.summary());
    d.label(Sign::Change, format!("grant {what}"), format!("Extend the access of {what}"));
    (d.item.team, d.item.span) = (grant.team.clone(), span);
    for topic in Vec::from_iter(grant.acls.iter().filter_map(|rule| d.s.records.topic(rule.topic()?).cloned())) {
        d.pin_topic(&topic);
    }
    let expires_at = allowed_expiry(d.s, &grant, asked_for(d.s, at, span));
    d.put_grant(Grant { expires_at, ..grant.clone() });
    let Some(before) = grant.expires_at else { return Err(Error::conflict("This grant doesn't expire.")) };
    if expires_at.is_some_and(|at| at <= before) {
        return Err(Error::invalid(
            "expires",
            format!("It lasts {} already. Choose a later end.", until(Some(before))),
        ));
    }
    d.say(Sign::Change, format!("{what}, {}, and no longer {}", term(at, span), until(Some(before))));
    d.record(super::entry(d.s, &grant, "grant.extend").detail(format!("{what}, {}", until(expires_at))));
    Ok(())
}
