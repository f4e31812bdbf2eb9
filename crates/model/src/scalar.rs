//! Reads a number or a flag the same whether or not it is quoted.

use std::{fmt, str::FromStr};

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::configs::Configs;
use super::units::Quantity;

/// A string, number or flag, as text.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Scalar(pub String);

struct AsText;

macro_rules! visit_as_text {
    ($($method:ident: $type:ty),+) => {
        $(fn $method<E: de::Error>(self, value: $type) -> Result<Scalar, E> {
            Ok(Scalar(value.to_string()))
        })+
    };
}

impl Visitor<'_> for AsText {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a number")
    }

    visit_as_text!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsText)
    }
}

impl Scalar {
    fn read<T: FromStr<Err: fmt::Display>, E: de::Error>(&self) -> Result<T, E> {
        self.0.trim().parse().map_err(|why| E::custom(format!("can't read {:?}: {why}", self.0)))
    }
}

pub fn lenient<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(d: D) -> Result<T, D::Error> {
    Scalar::deserialize(d)?.read()
}

pub fn optional<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(d: D) -> Result<Option<T>, D::Error> {
    Option::<Scalar>::deserialize(d)?.map(|scalar| scalar.read()).transpose()
}

/// A size in bytes, where absent and `unlimited` are both `None`.
pub fn size<'de, D: Deserializer<'de>>(d: D) -> Result<Option<i64>, D::Error> {
    let parsed = Option::<Scalar>::deserialize(d)?.map(|s| Quantity::Size.parse(&s.0)).transpose();
    Ok(parsed.map_err(de::Error::custom)?.filter(|bytes| *bytes >= 0))
}

/// A span of time with its unit, from a second to ten years.
pub fn duration<'de, D: Deserializer<'de>>(d: D) -> Result<std::time::Duration, D::Error> {
    let text = Scalar::deserialize(d)?.0;
    match Quantity::Duration.parse(&text) {
        Ok(ms @ 1000..=315_576_000_000) if text.trim().parse::<i64>().is_err() => {
            Ok(std::time::Duration::from_millis(ms as u64))
        }
        _ => Err(de::Error::custom(
            "write a time with its unit, such as \"30 seconds\" or \"7 days\", from 1 second to 10 years",
        )),
    }
}

pub fn configs<'de, D: Deserializer<'de>>(d: D) -> Result<Configs, D::Error> {
    let values = Option::<std::collections::BTreeMap<String, Scalar>>::deserialize(d)?.unwrap_or_default();
    Ok(values.into_iter().map(|(key, value)| (key, value.0)).collect())
}
