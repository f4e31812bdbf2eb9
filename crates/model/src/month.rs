//! A calendar month in UTC.

use std::fmt;

use time::{Date, Duration};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Month(Date);

impl Month {
    pub fn of(day: Date) -> Self {
        Self(day - Duration::days(i64::from(day.day()) - 1))
    }

    /// Reads `2026-01`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let first =
            Date::parse(&format!("{}-01", text.trim()), time::macros::format_description!("[year]-[month]-[day]"));
        let known = first.ok().filter(|first| (2000..3000).contains(&first.year()));
        known.map(Self).ok_or_else(|| "Write a month as 2026-01.".into())
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    pub fn next(self) -> Self {
        Self::of(self.0 + Duration::days(31))
    }

    pub fn previous(self) -> Self {
        Self::of(self.0 - Duration::DAY)
    }

    pub fn seconds(self) -> f64 {
        (self.next().0 - self.0).as_seconds_f64()
    }

    /// `January 2026`.
    pub fn name(self) -> String {
        format!("{} {}", self.0.month(), self.0.year())
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:02}", self.0.year(), u8::from(self.0.month()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_follow_the_calendar() {
        let leap = Month::parse("2028-02").unwrap();
        assert_eq!(leap.seconds(), 29.0 * 86_400.0);
        assert_eq!(leap.previous().previous().to_string(), "2027-12");
        assert_eq!(leap.next().name(), "March 2028");
        assert!(["", "2028", "2028-13", "2028-02-01", "9999-12"].iter().all(|text| Month::parse(text).is_err()));
    }
}
