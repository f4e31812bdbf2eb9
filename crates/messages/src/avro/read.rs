//! Prints a decoded Avro value as JSON.

use std::fmt::{Debug, Write};

use apache_avro::Schema;
use apache_avro::types::Value;
use base64::prelude::{BASE64_STANDARD, Engine};
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::Avro;
use crate::json::quoted;

pub const MILLI: i128 = 1_000_000;
pub const MICRO: i128 = 1000;
pub const DAY: i128 = 86_400_000 * MILLI;

/// A part of the time that is `count` units after 1970. What no calendar has stays a number.
fn time(count: impl Into<i64>, unit: i128, part: fn(&str) -> Option<&str>) -> String {
    let count = count.into();
    let at = OffsetDateTime::from_unix_timestamp_nanos(i128::from(count) * unit).ok();
    let text = at.and_then(|at| at.format(&Rfc3339).ok());
    text.as_deref().and_then(part).map_or_else(|| count.to_string(), quoted)
}

fn whole(text: &str) -> Option<&str> {
    Some(text)
}

fn local(text: &str) -> Option<&str> {
    text.strip_suffix('Z')
}

fn of_day(text: &str) -> Option<&str> {
    local(text)?.strip_prefix("1970-01-01T")
}

/// JSON has no number for these.
fn float(number: impl Debug + Into<f64> + Copy) -> String {
    match number.into() {
        f64::INFINITY => quoted("Infinity"),
        f64::NEG_INFINITY => quoted("-Infinity"),
        nan if nan.is_nan() => quoted("NaN"),
        _ => format!("{number:?}"),
    }
}

impl Avro {
    fn print_all<'a>(&self, all: impl Iterator<Item = (Option<&'a String>, &'a Value, &'a Schema)>, out: &mut String) {
        for (n, (name, value, schema)) in all.enumerate() {
            out.extend((n > 0).then_some(','));
            out.extend(name.map(|name| quoted(name) + ":"));
            self.print(value, schema, out);
        }
    }

    pub(super) fn print(&self, value: &Value, schema: &Schema, out: &mut String) {
        let text = match (value, self.resolve(schema)) {
            (Value::Record(values), Schema::Record(record)) => {
                out.push('{');
                self.print_all(values.iter().zip(&record.fields).map(|((name, v), f)| (Some(name), v, &f.schema)), out);
                "}".into()
            }
            (Value::Map(entries), Schema::Map(map)) => {
                let mut entries = Vec::from_iter(entries);
                entries.sort_by_key(|(name, _)| *name);
                out.push('{');
                self.print_all(entries.into_iter().map(|(name, value)| (Some(name), value, &*map.types)), out);
                "}".into()
            }
            (Value::Array(items), Schema::Array(array)) => {
                out.push('[');
                self.print_all(items.iter().map(|item| (None, item, &*array.items)), out);
                "]".into()
            }
            (Value::Union(n, inner), Schema::Union(union)) => {
                return self.print(inner, union.get_variant(*n as usize).unwrap_or(schema), out);
            }
            (Value::Decimal(unscaled), Schema::Decimal(decimal)) => {
                let digits = BigInt::from_signed_bytes_be(&Vec::try_from(unscaled).unwrap_or_default());
                BigDecimal::new(digits, decimal.scale as i64).to_plain_string()
            }
            (Value::BigDecimal(number), _) => number.to_string(),
            (Value::Boolean(flag), _) => flag.to_string(),
            (Value::Int(n), _) => n.to_string(),
            (Value::Long(n), _) => n.to_string(),
            (Value::Float(n), _) => float(*n),
            (Value::Double(n), _) => float(*n),
            (Value::String(text) | Value::Enum(_, text), _) => quoted(text),
            (Value::Bytes(bytes) | Value::Fixed(_, bytes), _) => quoted(&BASE64_STANDARD.encode(bytes)),
            (Value::Uuid(id), _) => quoted(&id.to_string()),
            (Value::Date(days), _) => time(*days, DAY, |text| text.get(..10)),
            (Value::TimeMillis(n), _) => time(*n, MILLI, of_day),
            (Value::TimeMicros(n), _) => time(*n, MICRO, of_day),
            (Value::TimestampMillis(n), _) => time(*n, MILLI, whole),
            (Value::TimestampMicros(n), _) => time(*n, MICRO, whole),
            (Value::TimestampNanos(n), _) => time(*n, 1, whole),
            (Value::LocalTimestampMillis(n), _) => time(*n, MILLI, local),
            (Value::LocalTimestampMicros(n), _) => time(*n, MICRO, local),
            (Value::LocalTimestampNanos(n), _) => time(*n, 1, local),
            (Value::Duration(span), _) => {
                let (months, days, millis): (u32, u32, u32) =
                    (span.months().into(), span.days().into(), span.millis().into());
                format!(r#"{{"months":{months},"days":{days},"millis":{millis}}}"#)
            }
            // The decoder gives none of these for another schema than its own.
            (
                Value::Null | Value::Record(_) | Value::Map(_) | Value::Array(_) | Value::Union(..) | Value::Decimal(_),
                _,
            ) => "null".into(),
        };
        let _ = out.write_str(&text);
    }
}
