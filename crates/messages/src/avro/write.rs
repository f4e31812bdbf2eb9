//! Reads JSON as an Avro value. An error names the field, and never quotes a value.

use std::borrow::Cow;
use std::str::FromStr;

use apache_avro::schema::{RecordSchema, UnionSchema};
use apache_avro::types::Value;
use apache_avro::{Days, Decimal, Duration, Millis, Months, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use bigdecimal::BigDecimal;

use super::Avro;
use super::read::{DAY, MICRO, MILLI};
use crate::json::{self, MAX_DEPTH, Node};

fn below(path: &str, name: &str, depth: usize) -> String {
    if depth == 0 { format!("{name:.100}") } else { format!("{path}.{name:.100}") }
}

fn literal<T: FromStr>(node: &Node<'_>) -> Option<T> {
    if let Node::Literal(text) = node { text.parse().ok() } else { None }
}

fn text<'a>(node: &'a Node<'_>) -> Option<&'a str> {
    if let Node::Text(text) = node { Some(text) } else { None }
}

fn float<T: FromStr>(node: &Node<'_>) -> Option<T> {
    literal(node).or_else(|| text(node).filter(|word| ["NaN", "Infinity", "-Infinity"].contains(word))?.parse().ok())
}

fn bytes(node: &Node<'_>) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text(node)?).ok()
}

/// A count of units, or a time that is a whole count of them after 1970.
fn time<T: FromStr + TryFrom<i128>>(node: &Node<'_>, unit: i128, day: &str) -> Option<T> {
    literal(node).or_else(|| {
        let nanos = model::times::parse(&format!("{day}{}", text(node)?))?.ok()?.unix_timestamp_nanos();
        (nanos % unit == 0).then(|| (nanos / unit).try_into().ok())?
    })
}

fn number(node: &Node<'_>) -> Option<BigDecimal> {
    let number: BigDecimal = literal(node).or_else(|| text(node)?.parse().ok())?;
    (number.fractional_digit_count().abs() < 1000).then_some(number)
}

fn decimal(node: &Node<'_>, precision: usize, scale: usize) -> Option<Value> {
    let exact = number(node)?;
    let scaled = Some(exact.with_scale(scale as i64)).filter(|n| *n == exact && n.digits() <= precision as u64)?;
    Decimal::new(scaled.into_bigint_and_exponent().0.to_signed_bytes_be()).ok().map(Value::Decimal)
}

fn duration(node: &Node<'_>) -> Option<Value> {
    let Node::Object(fields) = node else { return None };
    let part = |name| fields.iter().find(|(key, _)| key == name)?.1.parse().ok();
    Some(Value::Duration(Duration::new(
        Months::new(part("months")?),
        Days::new(part("days")?),
        Millis::new(part("millis")?),
    )))
}

impl Avro {
    pub(super) fn parse(&self, json: &str, schema: &Schema, path: &str, depth: usize) -> Result<Value, String> {
        let node =
            &json::open(json).filter(|_| depth < MAX_DEPTH).ok_or("This is not JSON, or is nested too deeply.")?;
        let (moment, clock, first_day) =
            ("a time such as 2026-01-31T18:00:00Z", "a time of day such as 18:00:00", "1970-01-01 ");
        let (value, expected) = match (self.resolve(schema), node) {
            (Schema::Record(record), Node::Object(fields)) => return self.record(fields, record, path, depth),
            (Schema::Union(union), _) => return self.union(json, node, union, path, depth),
            (Schema::Map(map), Node::Object(fields)) => {
                let entry = |(name, value): &(Cow<'_, str>, &str)| {
                    Ok((name.to_string(), self.parse(value, &map.types, &below(path, "*", depth), depth + 1)?))
                };
                return fields.iter().map(entry).collect::<Result<_, _>>().map(Value::Map);
            }
            (Schema::Array(array), Node::Array(items)) => {
                let item = |(n, item): (usize, &&str)| {
                    self.parse(item, &array.items, &below(path, &n.to_string(), depth), depth + 1)
                };
                return items.iter().enumerate().map(item).collect::<Result<_, _>>().map(Value::Array);
            }
            (Schema::Record(_) | Schema::Map(_) | Schema::Ref { .. }, _) => (None, "an object"),
            (Schema::Array(_), _) => (None, "a list"),
            (Schema::Null, _) => (matches!(node, Node::Literal("null")).then_some(Value::Null), "null"),
            (Schema::Boolean, _) => (literal(node).map(Value::Boolean), "true or false"),
            (Schema::Int, _) => (literal(node).map(Value::Int), "a whole number of 32 bits"),
            (Schema::Long, _) => (literal(node).map(Value::Long), "a whole number"),
            (Schema::Float, _) => (float(node).map(Value::Float), "a number"),
            (Schema::Double, _) => (float(node).map(Value::Double), "a number"),
            (Schema::String, _) => (text(node).map(|text| Value::String(text.into())), "a string"),
            (Schema::Bytes, _) => (bytes(node).map(Value::Bytes), "base64"),
            (Schema::Fixed(fixed), _) => {
                let bytes = bytes(node).filter(|bytes| bytes.len() == fixed.size);
                (bytes.map(|bytes| Value::Fixed(fixed.size, bytes)), "base64 of the schema's size")
            }
            (Schema::Enum(choice), _) => {
                let found = choice.symbols.iter().zip(0..).find(|(symbol, _)| text(node) == Some(symbol));
                let refusal = || format!("{path} must be one of {}.", choice.symbols.join(", "));
                return found.map(|(symbol, n)| Value::Enum(n, symbol.clone())).ok_or_else(refusal);
            }
            (Schema::Decimal(own), _) => {
                (decimal(node, own.precision.get(), own.scale), "a number within the schema's precision and scale")
            }
            (Schema::BigDecimal, _) => (number(node).map(Value::BigDecimal), "a number"),
            (Schema::Uuid(_), _) => (text(node).and_then(|id| id.parse().ok()).map(Value::Uuid), "a UUID"),
            (Schema::Duration(_), _) => (duration(node), "an object of months, days and millis"),
            (Schema::Date, _) => (time(node, DAY, "").map(Value::Date), "a date such as 2026-01-31"),
            (Schema::TimeMillis, _) => (time(node, MILLI, first_day).map(Value::TimeMillis), clock),
            (Schema::TimeMicros, _) => (time(node, MICRO, first_day).map(Value::TimeMicros), clock),
            (Schema::TimestampMillis, _) => (time(node, MILLI, "").map(Value::TimestampMillis), moment),
            (Schema::TimestampMicros, _) => (time(node, MICRO, "").map(Value::TimestampMicros), moment),
            (Schema::TimestampNanos, _) => (time(node, 1, "").map(Value::TimestampNanos), moment),
            (Schema::LocalTimestampMillis, _) => (time(node, MILLI, "").map(Value::LocalTimestampMillis), moment),
            (Schema::LocalTimestampMicros, _) => (time(node, MICRO, "").map(Value::LocalTimestampMicros), moment),
            (Schema::LocalTimestampNanos, _) => (time(node, 1, "").map(Value::LocalTimestampNanos), moment),
        };
        value.ok_or_else(|| format!("{path} must be {expected}."))
    }

    fn record(
        &self,
        given: &[(Cow<'_, str>, &str)],
        record: &RecordSchema,
        path: &str,
        depth: usize,
    ) -> Result<Value, String> {
        if let Some((name, _)) = given.iter().find(|(name, _)| record.fields.iter().all(|field| field.name != *name)) {
            return Err(format!("The schema has no field {}.", below(path, name, depth)));
        }
        let mut values = Vec::new();
        for field in &record.fields {
            let (path, default) = (below(path, &field.name, depth), field.default.as_ref().map(ToString::to_string));
            let json =
                given.iter().rfind(|(name, _)| *name == field.name).map(|(_, json)| *json).or(default.as_deref());
            let value = self.parse(json.unwrap_or("null"), &field.schema, &path, depth + 1);
            values
                .push((field.name.clone(), value.map_err(|why| json.map_or(format!("{path} is missing."), |_| why))?));
        }
        Ok(Value::Record(values))
    }

    /// The first branch that takes it. Avro's own JSON, which names the branch, is read too.
    fn union(
        &self,
        json: &str,
        node: &Node<'_>,
        union: &UnionSchema,
        path: &str,
        depth: usize,
    ) -> Result<Value, String> {
        let branches = || union.variants().iter().zip(0..);
        let is_named = |schema: &Schema, label: &str| match self.resolve(schema).name() {
            Some(name) => name.name() == label || name.fullname(None) == label,
            None => serde_json::to_value(schema).is_ok_and(|own| own == label || own["type"] == label),
        };
        let mut refusal = None;
        let named = match node {
            Node::Object(fields) if fields.len() == 1 => {
                branches().find(|(schema, _)| is_named(schema, &fields[0].0)).map(|found| (found, fields[0].1))
            }
            _ => None,
        };
        for ((schema, n), json) in branches().map(|branch| (branch, json)).chain(named) {
            match self.parse(json, schema, path, depth) {
                Ok(value) => return Ok(Value::Union(n, Box::new(value))),
                Err(why) if refusal.is_none() || !matches!(schema, Schema::Null) => refusal = Some(why),
                Err(_) => {}
            }
        }
        Err(refusal.unwrap_or_default())
    }
}
