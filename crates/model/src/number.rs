//! Numbers as people and spreadsheets write them: `1.5`, `1,5`, `604,800,000`, `604_800_000`.

/// Marks that only ever group digits.
const SPACERS: [char; 6] = ['_', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
const MAX_PLACES: usize = 12;

/// `digits` over `divisor`, exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    pub digits: i128,
    pub divisor: i128,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unread {
    Malformed,
    TooLarge,
    /// With its cause and its remedy.
    Ambiguous(String),
}

/// Whether a character can be part of a number.
pub fn is_part(c: char) -> bool {
    c.is_ascii_digit() || c == '.' || c == ',' || SPACERS.contains(&c)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// The digits of `1234567`, or of `1,234,567` with any one mark.
fn ungrouped(text: &str) -> Option<String> {
    let Some(mark) = text.chars().find(|c| !c.is_ascii_digit()) else { return is_digits(text).then(|| text.into()) };
    let mut groups = text.split(mark);
    let first = groups.next().filter(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'));
    (first.is_some() && is_part(mark) && groups.all(|group| is_digits(group) && group.len() == 3))
        .then(|| text.replace(mark, ""))
}

impl Decimal {
    pub fn parse(text: &str) -> Result<Self, Unread> {
        // The last point or comma starts the fraction, unless it comes several times.
        let point = text.rfind(['.', ',']).filter(|at| !text[..*at].contains(&text[*at..=*at]));
        let (whole, fraction) = point.map_or((text, "0"), |at| (&text[..at], &text[at + 1..]));
        if point.is_some() && is_digits(whole) && ungrouped(text).is_some() {
            let exact = format!("{whole}.{fraction}");
            let short = exact.trim_end_matches('0').trim_end_matches('.');
            let small = if short == exact { format!("{exact}0") } else { short.into() };
            return Err(Unread::Ambiguous(format!(
                "“{text}” is ambiguous, as its mark may group thousands or start a fraction. \
                 Write “{whole}{fraction}” or “{small}”."
            )));
        }
        let whole = ungrouped(whole).filter(|_| is_digits(fraction)).ok_or(Unread::Malformed)?;
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > MAX_PLACES {
            return Err(Unread::Malformed);
        }
        let digits = format!("{whole}{fraction}").parse().map_err(|_| Unread::TooLarge)?;
        Ok(Self { digits, divisor: 10_i128.pow(fraction.len() as u32) })
    }
}

/// A whole number, which may be negative. Anything else gets `expected`, unless there is more to say.
pub fn whole<T: TryFrom<i128>>(text: &str, expected: &str) -> Result<T, String> {
    let text = text.trim();
    let (sign, rest) = text.strip_prefix(['-', '−']).map_or((1, text.strip_prefix('+').unwrap_or(text)), |r| (-1, r));
    match Decimal::parse(rest) {
        Ok(Decimal { digits, divisor: 1 }) => T::try_from(sign * digits).map_err(|_| expected.into()),
        // Half of a thing can't be meant, but a spreadsheet does write 1 as `1.000`.
        Err(Unread::Ambiguous(_)) if rest.contains(',') => whole(&text.replace(',', ""), expected),
        Err(Unread::Ambiguous(why)) => Err(why),
        _ => Err(expected.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_are_read_with_their_marks() {
        for text in ["1234567", "1,234,567", "1.234.567", "1 234 567", "1_234_567", "1'234'567", "+1234567.0"] {
            assert_eq!(whole(text, ""), Ok(1_234_567), "{text}");
        }
        assert_eq!([whole("−2", ""), whole("1,000", ""), whole("007", "")], [Ok(-2), Ok(1000), Ok(7)]);
        assert!(whole::<i32>("1.000", "").unwrap_err().contains("Write “1000” or “1”"));
        for bad in ["", "-", "1.5", "1,5", "12,34,567", "1 2", "1,234 567", "1e3", "2147483648", "١٢"] {
            assert_eq!(whole::<i32>(bad, "no"), Err("no".into()), "{bad}");
        }
    }
}
