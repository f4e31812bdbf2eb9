//! A deprecated topic's terms, and the shut-out that may come before its end.

use serde::{Deserialize, Deserializer, Serialize};
use time::{Duration, OffsetDateTime};
use utoipa::ToSchema;

use crate::times;

/// What a topic's owner announces.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Retirement {
    pub reason: String,
    #[serde(with = "time::serde::rfc3339")]
    pub retire_at: OffsetDateTime,
    /// The topic to use in its place, on the same cluster.
    #[serde(default)]
    pub successor: Option<String>,
}

/// Refuses unknown fields, which the type itself can't, since a [`Deprecation`] has its own beside them.
pub(crate) fn exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Retirement>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Exact {
        #[serde(flatten)]
        terms: Retirement,
    }
    Ok(Option::<Exact>::deserialize(deserializer)?.map(|exact| exact.terms))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ShutOut {
    #[serde(with = "time::serde::rfc3339")]
    pub from: OffsetDateTime,
    #[serde(with = "time::serde::rfc3339")]
    pub until: OffsetDateTime,
    /// Its DENY ACLs should be on the broker.
    pub is_on: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deprecation {
    #[serde(flatten)]
    pub terms: Retirement,
    #[serde(with = "time::serde::rfc3339")]
    pub since: OffsetDateTime,
    /// An admin has agreed to the quarantine, which production needs.
    pub approved: bool,
    pub shut_out: Option<ShutOut>,
}

/// How long before the date the teams are reminded.
const REMINDERS: [Duration; 3] = [Duration::days(30), Duration::WEEK, Duration::DAY];

impl Retirement {
    /// `retires on 2027-03-31, and orders-v2 takes its place`.
    pub fn outlook(&self) -> String {
        let heir = self.successor.as_ref().map(|name| format!(", and {name} takes its place"));
        format!("retires on {}{}", times::spelled(self.retire_at), heir.unwrap_or_default())
    }
}

impl ShutOut {
    pub fn in_words(&self) -> String {
        format!("from {} to {}", times::spelled(self.from), times::spelled(self.until))
    }

    /// Whether it has to begin or to end.
    pub fn is_due(&self, now: OffsetDateTime) -> bool {
        now >= if self.is_on { self.until } else { self.from }
    }
}

impl Deprecation {
    pub fn is_due(&self, now: OffsetDateTime) -> bool {
        self.terms.retire_at <= now
    }

    /// For how long nobody may have used the topic: a quarter of the notice, and at most a week.
    pub fn quiet(&self, is_production: bool) -> Duration {
        let least = if is_production { Duration::DAY } else { Duration::MINUTE };
        ((self.terms.retire_at - self.since) / 4_i32).clamp(least, Duration::WEEK)
    }

    /// Whether to tell its teams again. Past the date, that is daily.
    pub fn wants_reminder(&self, told: Option<OffsetDateTime>, now: OffsetDateTime) -> bool {
        let (told, at) = (told.unwrap_or(self.since).max(self.since), self.terms.retire_at);
        let has_passed = |ahead: Duration| at.checked_sub(ahead).is_some_and(|mark| told < mark && mark <= now);
        REMINDERS.into_iter().chain([Duration::ZERO]).any(has_passed) || (at <= now && now - told >= Duration::DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reminders_come_a_month_a_week_and_a_day_ahead_and_then_daily() {
        let day = |n: i64| OffsetDateTime::UNIX_EPOCH + Duration::days(n);
        let terms = Retirement { reason: String::new(), retire_at: day(40), successor: None };
        let (deprecation, mut told) = (Deprecation { terms, since: day(0), approved: false, shut_out: None }, None);
        let reminds = |n: &i64| deprecation.wants_reminder(told, day(*n)).then(|| told = Some(day(*n))).is_some();
        assert_eq!(Vec::from_iter((0..43).filter(reminds)), [10, 33, 39, 40, 41, 42]);
    }
}
