//! When a grant ends: reading that, announcing it, and putting it off.

use std::collections::BTreeSet;

use engine::{Intent, Notice};
use model::audit::Entry;
use model::times;
use model::typed::{ClusterName, GrantId};
use model::units::{Quantity, rough_duration};
use store::{grants, outbox, topics};
use time::OffsetDateTime;

use crate::portal::{App, Error, Result, Wish};

/// The time, and the span in milliseconds if it was given as one.
fn parse_expiry(text: &str) -> std::result::Result<(Option<OffsetDateTime>, Option<i64>), String> {
    let unreadable = || "Enter a date such as 2027-03-31, or a span such as “30 days”.".to_string();
    if let Some(at) = times::parse(text) {
        return at.map(|at| (Some(at), None));
    }
    match Quantity::Duration.parse(text) {
        _ if text.eq_ignore_ascii_case("never") => Ok((None, None)),
        Ok(-1) => Ok((None, None)),
        Ok(ms) if text.contains(char::is_alphabetic) => {
            let at = OffsetDateTime::now_utc().checked_add(time::Duration::milliseconds(ms));
            Ok((Some(at.ok_or_else(unreadable)?), Some(ms)))
        }
        Err(why) if why != Quantity::Duration.unreadable() => Err(why),
        _ => Err(unreadable()),
    }
}

/// The field `expires`, which may be empty.
pub fn read_expiry(text: Option<&str>) -> Result<(Option<OffsetDateTime>, Option<i64>)> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    text.map_or(Ok((None, None)), parse_expiry).map_err(|why| Error::invalid("expires", why))
}

pub fn extension_path(cluster: &str, grant: GrantId) -> String {
    format!("/grants/{cluster}/{grant}/extend")
}

pub fn extension(cluster: &str, grant: GrantId, expires: &str) -> Wish {
    let end = match expires.trim() {
        "" => Err(Error::invalid("expires", "Enter a date, a span such as “30 days”, or “never”.")),
        text => read_expiry(Some(text)),
    };
    let intent = end.map(|(expires_at, span)| Intent::ExtendGrant { grant, expires_at, span });
    Wish::checked(cluster, Entry::new("grant.extend", grant.to_string()), intent)
}

impl App {
    /// Tells a grant's team and its topic's, once for each expiry.
    pub(in crate::portal) async fn announce_expiries(&self, cluster: &ClusterName) -> Result<()> {
        let (mut tx, mut notices) = (self.pool.begin().await?, Vec::new());
        let due = grants::announce_expiries(&mut tx, cluster).await?;
        if due.is_empty() {
            return Ok(tx.commit().await?);
        }
        for grant in grants::by_ids(&mut tx, cluster, &due).await? {
            let topic = topics::by_id(&mut tx, grant.topic_id.unwrap_or_default()).await?;
            let teams = BTreeSet::from_iter(grant.team.into_iter().chain(topic.map(|topic| topic.team)));
            let left = grant.expires_at.map_or(0, |at| (at - OffsetDateTime::now_utc()).whole_milliseconds() as i64);
            let (what, left) = (grant.spec.label(), rough_duration(left.max(1000)));
            let text =
                format!("{} on {cluster} is {what} for another {left}. Extend that if it is still needed.", grant.user);
            notices.push(Notice::new(
                "grant.expiring",
                teams.into_iter().collect(),
                text,
                extension_path(cluster, grant.id),
            ));
        }
        outbox::notify(&mut tx, cluster, &notices).await?;
        Ok(tx.commit().await?)
    }
}
