//! Durations and sizes as people say them. Every shown value reads back exactly.

/// A family of units. Values are whole milliseconds or bytes, and -1 means no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Duration,
    Size,
}

const DAY: i64 = 86_400_000;
const TIME_UNITS: [(i64, &[&str]); 7] = [
    (365 * DAY, &["year", "years", "y"]),
    (7 * DAY, &["week", "weeks", "w"]),
    (DAY, &["day", "days", "d"]),
    (3_600_000, &["hour", "hours", "h", "hr", "hrs"]),
    (60_000, &["minute", "minutes", "m", "min", "mins"]),
    (1000, &["second", "seconds", "s", "sec", "secs"]),
    (1, &["ms", "millisecond", "milliseconds"]),
];
const SIZE_UNITS: [(i64, &[&str]); 9] = [
    (1 << 40, &["TiB"]),
    (1 << 30, &["GiB"]),
    (1 << 20, &["MiB"]),
    (1 << 10, &["KiB"]),
    (1_000_000_000_000, &["TB"]),
    (1_000_000_000, &["GB"]),
    (1_000_000, &["MB"]),
    (1000, &["kB"]),
    (1, &["bytes", "byte", "B"]),
];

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

    /// Reads `7 days`, `1h 30m`, `1.5 GiB`, `forever`, or a bare number of base units.
    pub fn parse(self, text: &str) -> Result<i64, String> {
        let text = text.trim();
        let unreadable = || format!("Enter {}.", self.example());
        let too_large = || format!("This is too large. The most that Kafka takes is {}.", i64::MAX);
        if ["-1", "forever", "unlimited", "infinite"].iter().any(|w| text.eq_ignore_ascii_case(w)) {
            return Ok(-1);
        }
        if text.is_empty() {
            return Err(unreadable());
        }
        if text.bytes().all(|b| b.is_ascii_digit()) {
            return text.parse().map_err(|_| too_large());
        }
        let (mut rest, mut total) = (text, 0_i64);
        while !rest.is_empty() {
            let (number, after) = split_while(rest, |c| c.is_ascii_digit() || c == '.');
            let (unit, after) = split_while(after.trim_start(), |c| c.is_ascii_alphabetic());
            // To some people `6M` is six months; reading it as minutes would delete their data.
            let named = |names: &[&str]| unit != "M" && names.iter().any(|n| n.eq_ignore_ascii_case(unit));
            let (scale, _) = self.units().iter().find(|(_, names)| named(names)).ok_or_else(unreadable)?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            if whole.is_empty() || fraction.contains('.') || fraction.len() > 12 {
                return Err(unreadable());
            }
            let digits: i128 = format!("{whole}{fraction}").parse().map_err(|_| too_large())?;
            let scaled = digits.checked_mul(i128::from(*scale)).ok_or_else(too_large)?;
            let divisor = 10_i128.pow(fraction.len() as u32);
            if *scale == 1 && scaled % divisor != 0 {
                return Err(unreadable());
            }
            let part = i64::try_from(scaled / divisor).map_err(|_| too_large())?;
            total = total.checked_add(part).ok_or_else(too_large)?;
            rest = after.trim_start();
        }
        Ok(total)
    }

    /// Refuses a small bare number: whoever types `7` into a form hardly means milliseconds or bytes.
    pub fn require_unit(self, text: &str) -> Result<(), String> {
        match (self, text.trim().parse::<u64>()) {
            (Self::Duration, Ok(n @ ..10_000)) => Err(format!("Add the unit, such as “{n} days” or “{n} ms”.")),
            (Self::Size, Ok(n @ ..10_000)) => Err(format!("Add the unit, such as “{n} MiB” or “{n} bytes”.")),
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
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        for bad in [
            "",
            "-2",
            "7 fortnights",
            "6M",
            "1,5 days",
            "1.2.3 d",
            "1.5",
            "0.5 ms",
            "1h 30",
            "9223372036854775808",
            "999999999999 years",
        ] {
            assert!(Duration.parse(bad).is_err(), "{bad}");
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
