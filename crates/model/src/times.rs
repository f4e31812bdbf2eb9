//! Points in time as people write them. One with no zone is in UTC.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use time::{Date, Month, OffsetDateTime, Time, UtcOffset};

const DATES: [&str; 4] = [
    r"(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2})[-/.](?<day>[0-9]{1,2})",
    r"(?<year>[0-9]{4})(?<month>[0-9]{2})(?<day>[0-9]{2})",
    r"(?:[a-z]{3,9},? )?(?<day>[0-9]{1,2})[ -](?<month>[a-z]{3,9})\.?,?[ -](?<year>[0-9]{4})",
    r"(?:[a-z]{3,9},? )?(?<month>[a-z]{3,9})\.? (?<day>[0-9]{1,2}),? (?<year>[0-9]{4})",
];
const TIME: &str = concat!(
    r"(?:(?:t|,? (?:at )?)(?<hour>[0-9]{1,2}):?(?<minute>[0-9]{2})",
    r"(?::?(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)? ?(?<half>am|pm)?)?",
    r" ?(?<zone>[a-z(+-].*)?",
);

static SPELLINGS: LazyLock<[Regex; 4]> =
    LazyLock::new(|| DATES.map(|date| Regex::new(&format!("^{date}{TIME}$")).expect("a valid pattern")));
static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^\(?(?:z|(?:utc|gmt)? ?(?:(?<sign>[+-])(?<hours>[0-9]{1,2})(?::?(?<minutes>[0-9]{2}))?)?)\)?(?: utc)?$",
    )
    .expect("a valid pattern")
});
static YEAR_LAST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<first>[0-9]{1,2})[-/.](?<second>[0-9]{1,2})[-/.](?<year>[0-9]{2,4})(?<rest>\b.*)")
        .expect("a valid pattern")
});

fn number<T: std::str::FromStr + Default>(found: &Captures<'_>, name: &str) -> T {
    found.name(name).and_then(|part| part.as_str().parse().ok()).unwrap_or_default()
}

fn date(found: &Captures<'_>) -> Option<Date> {
    let mut months = (1..=12).filter_map(|n| Month::try_from(n).ok());
    let named = months.find(|month| month.to_string().to_lowercase().starts_with(&found["month"]));
    let month = named.or(Month::try_from(number::<u8>(found, "month")).ok())?;
    Date::from_calendar_date(number(found, "year"), month, number(found, "day")).ok()
}

fn time_of_day(found: &Captures<'_>) -> Option<Time> {
    let hour = match (number(found, "hour"), found.name("half").map(|half| half.as_str())) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + if half == "pm" { 12 } else { 0 },
        _ => return None,
    };
    let nanoseconds = format!("{:0<9.9}", found.name("fraction").map_or("", |digits| digits.as_str()));
    Time::from_hms_nano(hour, number(found, "minute"), number(found, "second"), nanoseconds.parse().ok()?).ok()
}

fn offset(zone: &str) -> Option<UtcOffset> {
    let found = OFFSET.captures(zone)?;
    let sign = if found.name("sign").is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    UtcOffset::from_hms(sign * number::<i8>(&found, "hours"), sign * number::<i8>(&found, "minutes"), 0).ok()
}

/// Reads RFC 3339, `2026-01-31 18:00 UTC`, `31 Jan 2026 6:00 pm +01:00` and the like. A date alone is its start.
/// `None` if the text doesn't look like a time at all, so that the caller can say what else it takes.
pub fn parse(text: &str) -> Option<Result<OffsetDateTime, String>> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if let Some(found) = YEAR_LAST.captures(&text) {
        let (first, second): (u8, u8) = (number(&found, "first"), number(&found, "second"));
        let (month, day) = (first.min(second), first.max(second));
        if found["year"].len() == 4 && (day > 12 || day == month) {
            return parse(&format!("{}-{month}-{day}{}", &found["year"], &found["rest"]));
        }
        let why = "This date is ambiguous, as the day or the month may come first. Write it as 2026-01-31.";
        return Some(Err(why.into()));
    }
    let found = SPELLINGS.iter().find_map(|spelling| spelling.captures(&text))?;
    let read = || {
        let date = date(&found).ok_or("The calendar has no such day. Write year, month and day, as in 2026-01-31.")?;
        let time = time_of_day(&found).ok_or("A day has no such time. Write it as 18:00.")?;
        // After a date alone, `-10` may as well be an hour.
        let zone = found.name("zone").map_or("", |zone| zone.as_str());
        let offset = offset(zone).filter(|offset| offset.is_utc() || found.name("hour").is_some()).ok_or(
            "The time zone is unknown or ambiguous, as names such as CST stand for several. \
             Write UTC or an offset, as in 2026-01-31 18:00 +01:00.",
        )?;
        date.with_time(time).assume_offset(offset).checked_to_offset(UtcOffset::UTC).ok_or("This time is too far away.")
    };
    Some(read().map_err(String::from))
}

/// `2026-01-31 18:00 UTC`, or the date alone for the start of a day. [`parse`] reads it back.
pub fn spelled(at: OffsetDateTime) -> String {
    let at = at.to_utc();
    match at.as_hms() {
        (0, 0, 0) => at.date().to_string(),
        (hour, minute, 0) => format!("{} {hour:02}:{minute:02} UTC", at.date()),
        (hour, minute, second) => format!("{} {hour:02}:{minute:02}:{second:02} UTC", at.date()),
    }
}

/// [`parse`], where nothing but a time will do.
pub fn read(text: &str) -> Result<OffsetDateTime, String> {
    let read = parse(text).filter(|read| !read.as_ref().is_ok_and(|at| at.year() < 1));
    read.unwrap_or_else(|| Err("Enter a date such as 2026-01-31, or a time such as 2026-01-31 18:00 UTC.".into()))
}

/// As Kafka counts time.
pub fn millis(at: OffsetDateTime) -> i64 {
    (at.unix_timestamp_nanos() / 1_000_000) as i64
}

#[cfg(test)]
mod tests {
    use time::macros::datetime;

    use super::parse;

    #[test]
    fn reads_what_people_type_and_paste() {
        for text in [
            "2026-01-02T10:00:00Z",
            "2026-01-02T10:00",
            "2026-01-02 10:00 UTC",
            " 2026-01-02\u{a0}10:00 (utc) ",
            "2026-01-02T11:00+01:00",
            "2026-01-02 11:00:00.000 +0100",
            "2026-01-02 04:30 UTC-5:30",
            "2026-01-02 10:00:00+00",
            "2026-01-02 10:00:00 +0000 UTC",
            "2026/1/2 10:00 AM",
            "20260102T100000Z",
            "Fri, 02 Jan 2026 10:00:00 GMT",
            "January 2, 2026 at 1:00 pm +03:00",
        ] {
            assert_eq!(parse(text), Some(Ok(datetime!(2026-01-02 10:00 UTC))), "{text}");
        }
        assert_eq!(parse("2026-01-02"), Some(Ok(datetime!(2026-01-02 00:00 UTC))));
        for text in ["31.01.2027 10:00", "1/31/2027 10:00 am"] {
            assert_eq!(parse(text), Some(Ok(datetime!(2027-01-31 10:00 UTC))), "{text}");
        }
        assert_eq!(parse("2026-01-02 12:00:00,25 am"), Some(Ok(datetime!(2026-01-02 00:00:00.25 UTC))));
    }

    #[test]
    fn what_it_would_have_to_guess_is_refused_with_its_cause() {
        for (text, cause) in [
            ("01/02/2026", "day or the month"),
            ("1.2.26 10:00", "day or the month"),
            ("2026-01-02 10:00 CST", "time zone"),
            ("2026-01-02-10", "time zone"),
            ("2026-02-30", "no such day"),
            ("2026-01-02 13:00 pm", "no such time"),
            ("9999-12-31 23:00 -05:00", "too far"),
        ] {
            assert!(parse(text).unwrap().unwrap_err().contains(cause), "{text}");
        }
        assert!(["", "soon", "30 days", "1767348000", "2026-01-02 10"].iter().all(|text| parse(text).is_none()));
    }
}
