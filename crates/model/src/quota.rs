//! Client quotas of a Kafka user.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::units::{self, Quantity};
use super::{number, scalar};

/// Each applies per broker. An absent one follows the cluster's default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    #[serde(deserialize_with = "exact_rate")]
    pub producer_byte_rate: Option<i64>,
    #[serde(deserialize_with = "exact_rate")]
    pub consumer_byte_rate: Option<i64>,
    #[serde(deserialize_with = "share")]
    pub request_percentage: Option<i64>,
    /// Partitions that it may create or delete in a second. Only files set it. Absent, it is left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_mutation_rate: Option<i64>,
}

/// Kafka holds quotas as doubles, which are exact up to here.
const MAX_QUOTA: i64 = 1 << 53;

const SHARE: &str = "request_percentage";
pub const MUTATIONS: &str = "controller_mutation_rate";

pub(super) fn limited(amount: i64) -> Option<i64> {
    Some(amount).filter(|n| *n >= 0)
}

/// A record or a declaration holds bytes, however few.
fn exact_rate<'de, D: Deserializer<'de>>(d: D) -> Result<Option<i64>, D::Error> {
    scalar::limit(d, |text| units::rate(text).map(limited))
}

fn share<'de, D: Deserializer<'de>>(d: D) -> Result<Option<i64>, D::Error> {
    scalar::limit(d, |text| Quota::read(SHARE, text))
}

/// A [`Quota`] as someone gives it in a call or in the config, where a small bare number is refused.
#[derive(Deserialize)]
#[serde(remote = "Quota", deny_unknown_fields)]
pub(super) struct QuotaAsTyped {
    #[serde(default, deserialize_with = "scalar::rate")]
    producer_byte_rate: Option<i64>,
    #[serde(default, deserialize_with = "scalar::rate")]
    consumer_byte_rate: Option<i64>,
    #[serde(default, deserialize_with = "share")]
    request_percentage: Option<i64>,
    #[serde(skip)]
    controller_mutation_rate: Option<i64>,
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct TypedQuota(#[serde(with = "QuotaAsTyped")] pub Quota);

impl Quota {
    /// One entry as someone has typed it: `5 MiB/s`, `50%`. `unlimited` is none.
    pub fn read(key: &str, text: &str) -> Result<Option<i64>, String> {
        match key {
            SHARE => number::whole(text.trim().trim_end_matches('%'), "Enter a whole percentage.").map(Some),
            MUTATIONS => number::whole(text, "Enter a whole number of partitions for each second.").map(Some),
            _ => units::typed_rate(text).map(limited),
        }
    }

    pub fn entries(&self) -> [(&'static str, Option<i64>); 3] {
        [
            ("producer_byte_rate", self.producer_byte_rate),
            ("consumer_byte_rate", self.consumer_byte_rate),
            ("request_percentage", self.request_percentage),
        ]
    }

    pub fn from_entries(value: impl Fn(&str) -> Option<i64>) -> Self {
        let [producer_byte_rate, consumer_byte_rate, request_percentage] =
            Self::default().entries().map(|(key, _)| value(key));
        Self { producer_byte_rate, consumer_byte_rate, request_percentage, controller_mutation_rate: value(MUTATIONS) }
    }

    /// [`Self::entries`], and the rate of mutations where there is one.
    pub fn all_entries(&self) -> impl Iterator<Item = (&'static str, Option<i64>)> + use<> {
        self.entries().into_iter().chain(self.controller_mutation_rate.map(|rate| (MUTATIONS, Some(rate))))
    }

    /// What a user that has `now` would have after this is set.
    pub fn over(self, now: &Self) -> Self {
        Self { controller_mutation_rate: self.controller_mutation_rate.or(now.controller_mutation_rate), ..self }
    }

    pub fn show(key: &str, value: Option<i64>) -> String {
        match value {
            None => "none".into(),
            Some(n) if key == SHARE => format!("{n}%"),
            Some(n) if key == MUTATIONS => n.to_string(),
            Some(n) => format!("{}/s", Quantity::Size.show(n)),
        }
    }

    pub fn problems(&self) -> Vec<(&'static str, String)> {
        let out_of_range = self.all_entries().filter(|(_, v)| v.is_some_and(|n| !(1..=MAX_QUOTA).contains(&n)));
        out_of_range
            .map(|(key, _)| (key, format!("Enter a number from 1 to {MAX_QUOTA}, or leave it empty.")))
            .collect()
    }

    /// Where this is above a ceiling. No quota at all is above any ceiling.
    pub fn above(&self, ceiling: &Self) -> Vec<(&'static str, String)> {
        let pairs = self.entries().into_iter().zip(ceiling.entries());
        pairs
            .filter(|((_, value), (_, most))| most.is_some_and(|most| value.is_none_or(|n| n > most)))
            .map(|((key, _), (_, most))| {
                (key, format!("The team's ceiling for {key} is {}. Enter that or less.", Self::show(key, most)))
            })
            .collect()
    }
}
