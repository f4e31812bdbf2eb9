//! When a group's team is alerted, and in which words.

use serde::{Deserialize, Serialize};

use crate::lag::{GroupLag, PartitionLag};
use crate::units::{rough_duration, thousands};

crate::word_enum! { Alert { Stuck, Expired, Lag, Delay } }

/// What a group's owners have chosen. Times are in milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlertSettings {
    /// Unset, it is on in production.
    pub stuck: Option<bool>,
    pub expired: Option<bool>,
    /// Unset, it is the cluster's.
    pub stuck_after: Option<i64>,
    pub max_lag: Option<i64>,
    pub max_delay: Option<i64>,
}

/// Why an alert holds, and the partition to look at.
pub struct Cause<'a> {
    pub text: String,
    pub partition: Option<&'a PartitionLag>,
}

impl Alert {
    pub const ALL: [Self; 4] = [Self::Stuck, Self::Expired, Self::Lag, Self::Delay];

    pub fn kind(self, fires: bool) -> &'static str {
        match (self, fires) {
            (Self::Stuck, true) => "group.stuck",
            (Self::Expired, true) => "group.expired",
            (Self::Lag | Self::Delay, true) => "group.behind",
            (_, false) => "group.recovered",
        }
    }

    /// It follows the group's name.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Stuck => "is no longer stuck",
            Self::Expired => "is no longer behind the start of its topics",
            Self::Lag => "is back under its limit of lag",
            Self::Delay => "is back under its limit of delay",
        }
    }
}

impl AlertSettings {
    pub fn is_on(&self, alert: Alert, is_production: bool) -> bool {
        match alert {
            Alert::Stuck => self.stuck.unwrap_or(is_production),
            Alert::Expired => self.expired.unwrap_or(is_production),
            Alert::Lag => self.max_lag.is_some(),
            Alert::Delay => self.max_delay.is_some(),
        }
    }

    /// The text follows the group's name. A partition with no commit raises no alert.
    pub fn cause<'a>(&self, alert: Alert, group: &'a GroupLag, is_firing: bool, now: i64) -> Option<Cause<'a>> {
        let committed = || group.read().filter(|one| one.place.committed.is_some());
        // A figure that hovers at its limit fires only once.
        let is_over = |value: i64, limit: i64| value > if is_firing { limit - limit / 10 } else { limit };
        let (text, partition) = match alert {
            Alert::Stuck => {
                let one = committed().find(|one| one.is_blocked)?;
                let (place, lag) = (&one.place, thousands(one.lag));
                let at = format!("offset {} of {}, partition {}", place.unread(), place.topic, place.partition);
                (format!("is stuck at {at}, with up to {lag} unread there"), Some(one))
            }
            Alert::Expired => {
                let one = committed().find(|one| one.expired > 0)?;
                let lost = thousands(
                    committed().filter(|other| other.place.topic == one.place.topic).map(|o| o.expired).sum(),
                );
                (format!("has missed messages of {}: up to {lost} expired unread", one.place.topic), None)
            }
            Alert::Lag => {
                let (lag, limit) = (committed().map(|one| one.lag).sum(), self.max_lag?);
                let text =
                    format!("is up to {} messages behind, over its limit of {}", thousands(lag), thousands(limit));
                (is_over(lag, limit).then_some(text)?, None)
            }
            Alert::Delay => {
                let (delay, limit) = (now - committed().filter_map(|one| one.waiting_since).min()?, self.max_delay?);
                let text = format!("is {} behind, over its limit of {}", rough_duration(delay), rough_duration(limit));
                (is_over(delay, limit).then_some(text)?, None)
            }
        };
        Some(Cause { text, partition })
    }
}
