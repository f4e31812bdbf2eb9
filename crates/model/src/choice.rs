//! One of a fixed set of words, in any case and however its parts are joined: `Earliest`, `DescribeConfigs`.

use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer};
use strum::VariantNames;

fn letters(word: &str) -> impl Iterator<Item = char> {
    word.trim().chars().filter(|c| !"_- ".contains(*c)).map(|c| c.to_ascii_lowercase())
}

/// The word that was meant, as the list spells it.
pub fn find<'a>(text: &str, words: &[&'a str]) -> Option<&'a str> {
    words.iter().copied().find(|word| letters(word).eq(letters(text)))
}

/// [`find`], with an error that lists the words.
pub fn among<'a>(text: &str, words: &[&'a str]) -> Result<&'a str, String> {
    find(text, words).ok_or_else(|| format!("Choose one of: {}.", words.join(", ")))
}

pub fn read<T: VariantNames + FromStr>(text: &str) -> Result<T, String> {
    among(text, T::VARIANTS)?.parse().map_err(|_| "This can't be chosen.".into())
}

pub fn deserialize<'de, D: Deserializer<'de>, T: VariantNames + FromStr>(d: D) -> Result<T, D::Error> {
    let text = String::deserialize(d)?;
    text.parse().or_else(|_| read(&text)).map_err(|_| de::Error::unknown_variant(&text, T::VARIANTS))
}

pub fn flag(text: &str) -> Option<bool> {
    let word = find(text, &["true", "yes", "on", "false", "no", "off"])?;
    Some(["true", "yes", "on"].contains(&word))
}

/// A name that people gave, such as a team's or an environment's: the exact one, or else the only one that
/// differs from it just in case.
pub fn name<'a>(text: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = text.trim();
    match names.into_iter().filter(|name| name.eq_ignore_ascii_case(text)).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        ref several => several.iter().copied().find(|name| *name == text),
    }
}

/// Has serde read an enum as [`read`] does.
#[macro_export]
macro_rules! deserialize_as_choice {
    ($name:ident) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                $crate::choice::deserialize(deserializer)
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::acl::Operation;

    #[test]
    fn a_word_is_read_in_any_of_its_spellings() {
        for text in ["describe_configs", "DESCRIBE_CONFIGS", "DescribeConfigs", " describe configs "] {
            assert_eq!(serde_json::from_value::<Operation>(text.into()).unwrap(), Operation::DescribeConfigs);
        }
        assert!(super::read::<Operation>("describe_config").unwrap_err().contains("describe_configs"));
    }

    #[test]
    fn of_names_that_differ_in_case_only_an_exact_one_is_found() {
        let find = |text| super::name(text, ["payments", "sales", "Sales"]);
        assert_eq!([find(" Payments"), find("Sales"), find("SALES")], [Some("payments"), Some("Sales"), None]);
    }
}
