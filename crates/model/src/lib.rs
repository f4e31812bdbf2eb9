//! Pure values and rules: names, configs, ACLs and grants.
//!
//! It never does I/O, and depends on no other crate of the workspace.

pub mod about;
pub mod acl;
pub mod activity;
pub mod actor;
pub mod adoption;
pub mod alert;
pub mod audit;
pub mod authorizer;
pub mod binding;
pub mod brokers;
pub mod choice;
pub mod client_settings;
pub mod cluster;
pub mod configs;
pub mod connector;
pub mod dead_letter;
pub mod declaration;
pub mod error;
pub mod fields;
pub mod grant;
pub mod harm;
pub mod health;
pub mod history;
pub mod iam;
pub mod identity;
mod input;
pub mod lag;
pub mod limits;
pub mod mask;
pub mod message;
pub mod month;
pub mod names;
pub mod number;
pub mod onboarding;
pub mod ownership;
pub mod pipeline;
pub mod platform;
pub mod plugin;
pub mod policy;
pub mod preset;
pub mod quota;
pub mod reading;
pub mod record;
pub mod recovery;
pub mod regroup;
pub mod replicas;
pub mod retirement;
pub mod review;
pub mod scalar;
pub mod schema;
pub mod service;
pub mod text;
pub mod times;
pub mod topic;
pub mod typed;
pub mod units;
pub mod usage;
pub mod verdict;

/// Declares a field-less enum that has one snake_case spelling in JSON, SQL, forms and text. It is read as a [`choice`].
#[macro_export]
macro_rules! word_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$vmeta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, utoipa::ToSchema,
            strum::Display, strum::EnumString, strum::VariantNames,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$vmeta])* $variant),+ }
        $crate::deserialize_as_choice!($name);
    };
}

/// The candidate nearest to a mistyped word, if any is near enough to suggest.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|c| (strsim::damerau_levenshtein(word, c), c));
    scored.filter(|(distance, _)| *distance <= 3).min().map(|(_, c)| c)
}

/// `1 topic`, `2 topics`.
pub fn count(n: impl std::fmt::Display, noun: &str) -> String {
    let n = n.to_string();
    format!("{n} {noun}{}", if n == "1" { "" } else { "s" })
}
