//! Reads a number or a flag the same whether or not it is quoted.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::units::{self, Quantity};
use super::{choice, number};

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
    /// Also `Yes` for a flag, and `1,000` or `3.0` for a count.
    fn read<T: FromStr<Err: fmt::Display>, E: de::Error>(&self) -> Result<T, E> {
        let text = self.0.trim();
        text.parse().or_else(|why: T::Err| {
            let flag = choice::flag(text).map(|flag| flag.to_string());
            let plain = flag.map_or_else(|| number::whole::<i64>(text, &why.to_string()).map(|n| n.to_string()), Ok);
            let read = plain.and_then(|plain| plain.parse().map_err(|_| why.to_string()));
            read.map_err(|why| E::custom(format!("can't read {:?}: {why}", self.0)))
        })
    }
}

pub fn lenient<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(d: D) -> Result<T, D::Error> {
    Scalar::deserialize(d)?.read()
}

pub fn optional<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(d: D) -> Result<Option<T>, D::Error> {
    Option::<Scalar>::deserialize(d)?.map(|scalar| scalar.read()).transpose()
}

/// An amount that `read` knows. An absent one is `None`.
pub fn limit<'de, D: Deserializer<'de>>(
    d: D,
    read: impl Fn(&str) -> Result<Option<i64>, String>,
) -> Result<Option<i64>, D::Error> {
    Option::<Scalar>::deserialize(d)?.map_or(Ok(None), |scalar| read(&scalar.0)).map_err(de::Error::custom)
}

/// Bytes a second, as someone has typed them.
pub fn rate<'de, D: Deserializer<'de>>(d: D) -> Result<Option<i64>, D::Error> {
    limit(d, |text| Ok(Some(units::typed_rate(text)?).filter(|n| *n >= 0)))
}

/// A span of time with its unit, from a second to ten years.
pub fn duration<'de, D: Deserializer<'de>>(d: D) -> Result<std::time::Duration, D::Error> {
    let text = Scalar::deserialize(d)?.0;
    match Quantity::Duration.parse(&text) {
        Ok(ms @ 1000..=315_576_000_000) if text.contains(char::is_alphabetic) => {
            Ok(std::time::Duration::from_millis(ms as u64))
        }
        Err(why) => Err(de::Error::custom(why)),
        _ => Err(de::Error::custom(
            "write a time with its unit, such as \"30 seconds\" or \"7 days\", from 1 second to 10 years",
        )),
    }
}

pub fn configs<'de, D: Deserializer<'de>, C: FromIterator<(String, String)>>(d: D) -> Result<C, D::Error> {
    let values = Option::<std::collections::BTreeMap<String, Scalar>>::deserialize(d)?.unwrap_or_default();
    Ok(values.into_iter().map(|(key, value)| (key, value.0)).collect())
}
