//! Durations and sizes as people say them. Every shown value reads back exactly.

use crate::choice;
use crate::number::{self, Decimal, Unread};

/// A family of units. Values are whole milliseconds or bytes, and -1 means no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Duration,
    Size,
}

const DAY: i64 = 86_400_000;
const TIME_UNITS: [(i64, &[&str]); 7] = [
    (365 * DAY, &["year", "years", "y", "yr", "yrs"]),
    (7 * DAY, &["week", "weeks", "w", "wk", "wks"]),
    (DAY, &["day", "days", "d"]),
    (3_600_000, &["hour", "hours", "h", "hr", "hrs"]),
    (60_000, &["minute", "minutes", "m", "min", "mins"]),
    (1000, &["second", "seconds", "s", "sec", "secs"]),
    (1, &["ms", "millisecond", "milliseconds", "millis", "msec"]),
];
const SIZE_UNITS: [(i64, &[&str]); 11] = [
    (1 << 40, &["TiB", "Ti", "tebibyte", "tebibytes"]),
    (1 << 30, &["GiB", "Gi", "gibibyte", "gibibytes"]),
    (1 << 20, &["MiB", "Mi", "mebibyte", "mebibytes"]),
    (1 << 10, &["KiB", "Ki", "kibibyte", "kibibytes"]),
    (1_000_000_000_000, &["TB", "terabyte", "terabytes"]),
    (1_000_000_000, &["GB", "gigabyte", "gigabytes"]),
    (1_000_000, &["MB", "megabyte", "megabytes"]),
    (1000, &["kB", "kilobyte", "kilobytes"]),
    (1, &["bytes", "byte", "B"]),
    (1 << 50, &["PiB", "Pi", "pebibyte", "pebibytes"]),
    (1_000_000_000_000_000, &["PB", "petabyte", "petabytes"]),
];
const NO_LIMIT: [&str; 5] = ["forever", "unlimited", "infinite", "infinity", "no limit"];
const MONTHS: &str = "A month has no fixed length. Write days, such as “30 days”.";

/// Typed alone, a number below this hardly means milliseconds or bytes to keep.
pub const LEAST_KEPT: i64 = 10_000;
/// The same for any other amount.
pub const LEAST_BARE: i64 = 1000;

impl Quantity {
    fn units(self) -> &'static [(i64, &'static [&'static str])] {
        match self {
            Self::Duration => &TIME_UNITS,
            Self::Size => &SIZE_UNITS,
        }
    }

    pub fn example(self) -> &'static str {
        match self {
            Self::Duration => "a duration such as “7 days”, “12 hours” or “forever”",
            Self::Size => "a size such as “500 MiB”, “1.5 GiB” or “unlimited”",
        }
    }

    /// What [`Self::parse`] says of text that is no such amount at all.
    pub fn unreadable(self) -> String {
        format!("Enter {}.", self.example())
    }

    /// Reads `7 days`, `1h 30m`, `P7D`, `1.5 GiB`, `512Mi`, `forever`, or a bare number of base units.
    pub fn parse(self, text: &str) -> Result<i64, String> {
        let text = text.trim();
        if ["-1", "−1", "∞"].contains(&text) || choice::find(text, &NO_LIMIT).is_some() {
            return Ok(-1);
        }
        if text.chars().all(number::is_part) {
            return self.part(text, 1);
        }
        match text.strip_prefix(['P', 'p']).filter(|_| self == Self::Duration) {
            // ISO 8601, where `M` is a month before the `T` and a minute after it.
            Some(period) => match period.to_lowercase().split_once('t').unwrap_or((&period.to_lowercase(), "")) {
                (date, _) if date.contains('m') => Err(MONTHS.into()),
                (date, time) => self.sum(&format!("{date}{time}")),
            },
            None => self.sum(text),
        }
    }

    /// Numbers with their units, one after the other.
    fn sum(self, mut rest: &str) -> Result<i64, String> {
        let mut total = 0_i64;
        loop {
            let (number, after) = split_while(rest, number::is_part);
            let (unit, after) = split_while(after.trim_start(), |c| c.is_ascii_alphabetic());
            total = total.checked_add(self.part(number.trim_end(), self.scale(unit)?)?).ok_or_else(too_large)?;
            if after.is_empty() {
                return Ok(total);
            }
            let after = after.strip_prefix(", ").unwrap_or(after).trim_start();
            rest = after.strip_prefix("and ").unwrap_or(after);
        }
    }

    fn scale(self, unit: &str) -> Result<i64, String> {
        match (self, unit.to_ascii_lowercase().as_str()) {
            // Reading six months as six minutes would delete someone's data.
            (Self::Duration, _) if unit == "M" => {
                Err("“M” is ambiguous, as it may mean minutes or months. Write “minutes”, or a number of days.".into())
            }
            (Self::Duration, "mo" | "mos" | "month" | "months") => Err(MONTHS.into()),
            (Self::Size, "k" | "m" | "g" | "t" | "p") => Err(format!(
                "“{unit}” is ambiguous, as some tools count it in thousands and others in 1,024s. Write “{0}B” or “{0}iB”.",
                unit.to_uppercase()
            )),
            _ => {
                let found = self.units().iter().find(|(_, names)| names.iter().any(|n| n.eq_ignore_ascii_case(unit)));
                found.map(|(scale, _)| *scale).ok_or_else(|| self.unreadable())
            }
        }
    }

    fn part(self, number: &str, scale: i64) -> Result<i64, String> {
        let Decimal { digits, divisor } = Decimal::parse(number).map_err(|why| match why {
            Unread::Malformed => self.unreadable(),
            Unread::TooLarge => too_large(),
            Unread::Ambiguous(why) => why,
        })?;
        let scaled = digits.checked_mul(i128::from(scale)).ok_or_else(too_large)?;
        if scale == 1 && scaled % divisor != 0 {
            return Err(self.unreadable());
        }
        i64::try_from(scaled / divisor).map_err(|_| too_large())
    }

    /// Refuses a bare number in this range: whoever types `7` hardly means milliseconds or bytes.
    pub fn require_unit(self, text: &str, doubtful: std::ops::Range<i64>) -> Result<(), String> {
        let [large, small] = if self == Self::Duration { ["days", "ms"] } else { ["MiB", "bytes"] };
        match number::whole::<i64>(text, "") {
            Ok(n) if doubtful.contains(&n) => {
                Err(format!("A bare {n} is ambiguous. Add the unit, such as “{n} {large}” or “{n} {small}”."))
            }
            _ => Ok(()),
        }
    }

    /// The shortest natural spelling that [`Self::parse`] reads back as the same value.
    pub fn show(self, value: i64) -> String {
        match (self, value) {
            (Self::Duration, -1) => "forever".into(),
            (Self::Size, -1) => "unlimited".into(),
            (_, ..0) => value.to_string(),
            (Self::Duration, _) => show_duration(value),
            (Self::Size, _) => show_size(value),
        }
    }
}

fn too_large() -> String {
    format!("This is too large. The most that Kafka takes is {}.", i64::MAX)
}

/// Bytes a second: `5 MiB/s`, `5 MBps`, or just the size. -1 is no limit.
pub fn rate(text: &str) -> Result<i64, String> {
    let size = size_of_rate(text);
    let unit = &size[size.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    let is_bits = ["Kb", "Mb", "Gb", "Tb"].contains(&unit)
        || (unit.ends_with('b') && text.trim().ends_with("ps"))
        || unit.to_ascii_lowercase().trim_end_matches('s').ends_with("bit");
    if is_bits {
        return Err(format!(
            "“{unit}” is ambiguous or means bits, and Kafka counts bytes. Write a rate such as “5 MB/s”."
        ));
    }
    let reword =
        |why| if why == Quantity::Size.unreadable() { "Enter a rate such as “5 MiB/s”.".into() } else { why };
    Quantity::Size.parse(size).map_err(reword)
}

/// [`rate`], as someone has just typed it.
pub fn typed_rate(text: &str) -> Result<i64, String> {
    Quantity::Size.require_unit(size_of_rate(text), 1..LEAST_BARE).and_then(|()| rate(text))
}

/// Without its "per second".
fn size_of_rate(text: &str) -> &str {
    let (text, lower) = (text.trim(), text.trim().to_ascii_lowercase());
    let each_second = |end: &str| choice::find(end, &["s", "sec", "second"]).is_some();
    let per = ["/", " per "].iter().find_map(|mark| lower.rsplit_once(mark).filter(|(_, end)| each_second(end)));
    let size = per.map(|(size, _)| size).or(lower.strip_suffix("ps").filter(|size| size.ends_with('b')));
    text[..size.map_or(text.len(), str::len)].trim_end()
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

fn show_duration(ms: i64) -> String {
    let mut rest = ms;
    let mut parts = Vec::new();
    // From days down to seconds: people say "30 days", not "4 weeks 2 days".
    for (scale, names) in &TIME_UNITS[2..6] {
        if rest >= *scale {
            parts.push(super::count(rest / scale, names[0]));
            rest %= scale;
        }
    }
    if rest == 0 && (1..=2).contains(&parts.len()) { parts.join(" ") } else { format!("{ms} ms") }
}

fn show_size(bytes: i64) -> String {
    let exact = SIZE_UNITS[..8].iter().filter(|(scale, _)| bytes >= *scale).filter_map(|(scale, names)| {
        let hundredths = i128::from(bytes) * 100;
        let (n, rest) = (hundredths / i128::from(*scale), hundredths % i128::from(*scale));
        let number = format!("{}.{:02}", n / 100, n % 100);
        (rest == 0).then(|| format!("{} {}", number.trim_end_matches('0').trim_end_matches('.'), names[0]))
    });
    exact.min_by_key(String::len).unwrap_or_else(|| super::count(bytes, "byte"))
}

/// A measured size, rounded for reading: `1.4 GiB`.
pub fn rough_size(bytes: i64) -> String {
    match SIZE_UNITS[..4].iter().find(|(scale, _)| bytes >= *scale) {
        Some((scale, names)) => format!("{:.1} {}", bytes as f64 / *scale as f64, names[0]),
        None => super::count(bytes, "byte"),
    }
}

/// A span of time in its largest unit, rounded: `3 hours`.
pub fn rough_duration(ms: i64) -> String {
    let (scale, names) = TIME_UNITS[2..6].iter().find(|(scale, _)| ms >= *scale).unwrap_or(&TIME_UNITS[5]);
    super::count(ms.saturating_add(scale / 2) / scale, names[0])
}

/// `1,234,567`.
pub fn thousands(n: i64) -> String {
    let digits = n.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if n < 0 { "-" } else { "" }, groups.join(","))
}

/// In milliseconds: a length of time that has its unit, from a second to a century.
pub fn span(text: &str) -> Result<i64, String> {
    let read = Quantity::Duration.parse(text).ok().filter(|ms| (1000..=3_153_600_000_000).contains(ms));
    read.filter(|_| text.contains(char::is_alphabetic)).ok_or_else(|| {
        "Enter a time with its unit, such as “15 minutes” or “90 days”, from a second to a century.".into()
    })
}

#[cfg(test)]
mod tests {
    use super::Quantity::{Duration, Size};
    use rand::{Rng, SeedableRng, rngs::StdRng};

    #[test]
    fn reads_what_people_type() {
        assert_eq!(Duration.parse("7 days"), Ok(604_800_000));
        assert_eq!(Duration.parse(" 1h30m "), Ok(5_400_000));
        assert_eq!(Duration.parse("Forever"), Ok(-1));
        assert_eq!(Duration.parse("9223372036854775807"), Ok(i64::MAX));
        assert_eq!(Size.parse("1.5 GiB"), Ok(1_610_612_736));
        assert_eq!(Size.parse("2gb"), Ok(2_000_000_000));
        for text in ["P7D", "p1w", "P6DT23H60M", "PT168H", "6 days, 24 hours", "6d and 24h", "604,800,000", "7,0 days"]
        {
            assert_eq!(Duration.parse(text), Ok(604_800_000), "{text}");
        }
        for text in ["512Mi", "0.5Gi", "0,5 GiB", "0.500 GiB", "512\u{a0}mebibytes", "524 288 KiB", "536870912.0"] {
            assert_eq!(Size.parse(text), Ok(512 << 20), "{text}");
        }
        for text in ["5 MB/s", "5MBps", "5 mb / sec", "5 MB per second", "5 MB", "5000000/s"] {
            assert_eq!(super::typed_rate(text), Ok(5_000_000), "{text}");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        let too_large = ["9223372036854775808", "999999999999 years"];
        for bad in ["", "-2", "7 fortnights", "1.2.3 d", "1.5", "0.5 ms", "1h 30", "P", "P7"].iter().chain(&too_large) {
            assert!(Duration.parse(bad).is_err(), "{bad}");
        }
        for (refused, cause) in [
            (Duration.parse("1.000 days"), "Write “1000” or “1”"),
            (Duration.parse("1,500 hours"), "Write “1500” or “1.5”"),
            (Size.parse("1.125 GiB"), "Write “1125” or “1.1250”"),
            (Duration.parse("6M"), "minutes or months"),
            (Duration.parse("P6M"), "no fixed length"),
            (Duration.parse("6 months"), "no fixed length"),
            (Size.parse("512M"), "“MB” or “MiB”"),
            (super::rate("5 Mbps"), "bits"),
            (super::rate("5 Mb/s"), "bits"),
            (super::rate("5 Mbit/s"), "bits"),
            (super::rate("5 MiB/min"), "a rate such as"),
            (super::typed_rate("5/s"), "Add the unit"),
        ] {
            assert!(refused.clone().unwrap_err().contains(cause), "{refused:?}");
        }
    }

    #[test]
    fn shows_round_values_naturally() {
        assert_eq!(Duration.show(315_576_000_000), "3652 days 12 hours");
        assert_eq!(Duration.show(i64::MAX), "9223372036854775807 ms");
        assert_eq!(Size.show(1_610_612_736), "1.5 GiB");
        assert_eq!(Size.show(1_048_588), "1048588 bytes");
        assert_eq!(Size.show(10 << 20), "10 MiB");
    }

    #[test]
    fn every_shown_value_reads_back_exactly() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let scale = [1, 1000, 1024, 60_000, 1 << 28, 3_600_000][rng.gen_range(0..6)];
            let value = (rng.gen_range(0..=i64::MAX) >> rng.gen_range(0..63)).saturating_mul(scale);
            for quantity in [Duration, Size] {
                assert_eq!(quantity.parse(&quantity.show(value)), Ok(value));
            }
        }
    }
}
