//! What the catalogue says of a topic beside its description: labels, links and a classification.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::error::Problems;
use crate::names;
use crate::scalar::Scalar;

const MAX_LABELS: usize = 30;
const MAX_LINKS: usize = 10;

crate::word_enum! {
    /// From the least guarded to the most.
    Classification { Public, Internal, Confidential, Personal }
}

/// Names with values. A value may be empty. A list of `name=value` is read too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Labels(pub BTreeMap<String, String>);

/// An address alone is read too, and so is a title followed by one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub title: String,
    pub url: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct About {
    pub labels: Labels,
    pub links: Vec<Link>,
    pub classification: Option<Classification>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AboutEdit<'a> {
    pub labels: Option<&'a Labels>,
    pub links: Option<&'a [Link]>,
    /// An empty one removes it.
    pub classification: Option<&'a str>,
}

impl Labels {
    /// From `name`, `name=value` or `name: value`. A name that is given two values is an error.
    pub fn parse<'a>(items: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let items = items.into_iter().filter(|item| !item.trim().is_empty());
        Self::of_pairs(items.map(|item| item.split_once(['=', ':']).unwrap_or((item, ""))))
    }

    pub fn of_pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, String> {
        let mut all = BTreeMap::new();
        for (name, value) in pairs {
            let (name, value) = (name.trim().to_lowercase(), value.trim());
            if all.insert(name.clone(), value.to_string()).is_some_and(|other| other != value) {
                return Err(format!("The label {name:.100} has two values. Keep one."));
            }
        }
        Ok(Self(all))
    }

    pub fn check(&self) -> Result<(), String> {
        if self.0.len() > MAX_LABELS {
            return Err(format!("A topic has at most {MAX_LABELS} labels."));
        }
        self.0.iter().try_for_each(|(name, value)| {
            let checked = names::check_label(&name.replace('/', ".")).and(names::check_line(value, 100));
            checked.map_err(|why| format!("In the label “{name:.100}”: {why}"))
        })
    }

    /// Each as it is typed.
    pub fn each(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|(name, value)| if value.is_empty() { name.clone() } else { format!("{name}={value}") })
            .collect()
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "give an object of names and values, or a list such as [\"domain=orders\"]")]
        enum Given {
            Pairs(BTreeMap<String, Scalar>),
            List(Vec<String>),
        }
        match Given::deserialize(deserializer)? {
            Given::Pairs(all) => Self::of_pairs(all.iter().map(|(name, value)| (name.as_str(), value.0.as_str()))),
            Given::List(all) => Self::parse(all.iter().map(String::as_str)),
        }
        .map_err(serde::de::Error::custom)
    }
}

/// Whether an address leads to a web page, and holds no login.
pub fn is_web_address(text: &str) -> bool {
    let is_web = |url: url::Url| ["http", "https"].contains(&url.scheme()) && !url.authority().contains('@');
    text.len() <= 2000 && !text.contains(char::is_control) && url::Url::parse(text).is_ok_and(is_web)
}

impl Link {
    /// From `Runbook https://…`, `[Runbook](https://…)` or an address alone.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let markdown = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(')')?.rsplit_once("]("));
        let (title, url) = markdown.or(text.rsplit_once(char::is_whitespace)).unwrap_or(("", text));
        Self { title: title.trim().into(), url: url.into() }
    }

    pub fn check(&self) -> Result<(), String> {
        if !is_web_address(&self.url) || self.url.contains(' ') {
            return Err("End each link in an http or https address, with no user name or password in it.".into());
        }
        names::check_line(&self.title, 100)
    }

    pub fn label(&self) -> &str {
        if self.title.is_empty() { self.url.split_once("://").map_or(&self.url, |(_, rest)| rest) } else { &self.title }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.title, self.url).trim())
    }
}

impl<'de> Deserialize<'de> for Link {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields, expecting = "give an address, or an object with `title` and `url`")]
        enum Given {
            Text(String),
            Whole {
                #[serde(default)]
                title: String,
                url: String,
            },
        }
        Ok(match Given::deserialize(deserializer)? {
            Given::Text(text) => Self::parse(&text),
            Given::Whole { title, url } => Self { title: title.trim().into(), url: url.trim().into() },
        })
    }
}

impl About {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn with(mut self, edit: &AboutEdit<'_>, problems: &mut Problems) -> Self {
        if let Some(labels) = edit.labels {
            problems.check("labels", labels.check());
            self.labels = labels.clone();
        }
        if let Some(links) = edit.links {
            let too_many = (links.len() > MAX_LINKS).then(|| format!("A topic has at most {MAX_LINKS} links."));
            problems.check("links", too_many.map_or_else(|| links.iter().try_for_each(Link::check), Err));
            self.links = links.to_vec();
        }
        if let Some(word) = edit.classification {
            let word = Some(word).filter(|word| !word.trim().is_empty());
            self.classification = word.and_then(|word| problems.check("classification", crate::choice::read(word)));
        }
        self
    }

    /// Each part's name, and what it holds in words.
    pub fn parts(&self) -> [(&'static str, Option<String>); 3] {
        let listed = |all: Vec<String>| (!all.is_empty()).then(|| all.join(", "));
        [
            ("classification", self.classification.map(|class| class.to_string())),
            ("labels", listed(self.labels.each())),
            ("links", listed(self.links.iter().map(Link::to_string).collect())),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_and_links_read_as_people_type_them() {
        let read = |json: &str| serde_json::from_str::<Labels>(json).map(|labels| labels.each());
        assert_eq!(read(r#"{"Domain": "orders", "tier": 1, "pii": ""}"#).unwrap(), ["domain=orders", "pii", "tier=1"]);
        assert_eq!(read(r#"["domain: orders", " pii ", "tier=1"]"#).unwrap(), ["domain=orders", "pii", "tier=1"]);
        assert!(read(r#"["a=1", "A=2"]"#).is_err());
        for typed in ["The runbook https://x.example/a", "[The runbook](https://x.example/a)"] {
            assert_eq!(Link::parse(typed), Link { title: "The runbook".into(), url: "https://x.example/a".into() });
        }
        for bad in ["javascript:alert(1)", "https://me:secret@x.example", "wiki page"] {
            assert!(Link::parse(bad).check().is_err(), "{bad}");
        }
    }
}
