//! A cluster's rules for topics.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::configs::{self, Configs, MIN_ISR};
use super::scalar::{self, Scalar};
use super::topic::{Delta, TopicSpec};
use crate::about::{About, Classification};
use crate::names;
use crate::typed::TeamName;

/// A regular expression that a whole topic name must match.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct NamePattern {
    pub source: String,
    whole: regex::Regex,
}

impl TryFrom<String> for NamePattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        regex::Regex::new(&source)?;
        Ok(Self { whole: regex::Regex::new(&format!("^(?:{source})$"))?, source })
    }
}

/// Bounds on one setting, written as the setting itself is: `3`, `"30 days"`, `"1 GiB"`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Range {
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
    pub one_of: Vec<Scalar>,
}

/// A number that is exact for every `i64`, with "no limit" above all others.
#[derive(PartialEq, PartialOrd)]
struct Magnitude(i128, f64);

fn magnitude(key: &str, value: &str) -> Option<Magnitude> {
    let value = configs::normalise(key, value).ok()?;
    match value.parse::<i64>() {
        Ok(-1) if configs::quantity(key).is_some() => Some(Magnitude(i128::MAX, 0.0)),
        Ok(n) => Some(Magnitude(n.into(), 0.0)),
        Err(_) => {
            value.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| Magnitude(n.floor() as i128, n - n.floor()))
        }
    }
}

impl Range {
    fn allows(&self, key: &str, value: &str) -> bool {
        let bound = |bound: &Option<Scalar>| bound.as_ref().and_then(|b| magnitude(key, &b.0));
        let n = magnitude(key, value);
        let listed = |option: &Scalar| configs::normalise(key, &option.0).is_ok_and(|o| configs::same(key, &o, value));
        bound(&self.min).is_none_or(|min| n.as_ref().is_some_and(|n| *n >= min))
            && bound(&self.max).is_none_or(|max| n.as_ref().is_some_and(|n| *n <= max))
            && (self.one_of.is_empty() || self.one_of.iter().any(listed))
    }

    /// The allowed count that is closest to `wanted`.
    pub fn nearest(&self, wanted: i32) -> i32 {
        let number = |value: &Scalar| value.0.trim().parse::<i32>().ok();
        let listed = self.one_of.iter().filter_map(number).min_by_key(|n| n.abs_diff(wanted));
        let (min, max) = (self.min.as_ref().and_then(number), self.max.as_ref().and_then(number));
        listed.unwrap_or(wanted).max(min.unwrap_or(1)).min(max.unwrap_or(i32::MAX))
    }

    /// `from 1 to 12`, `at most 30 days`, `zstd or lz4`.
    pub fn describe(&self, key: &str) -> Option<String> {
        let show = |value: &Scalar| configs::show(key, &value.0);
        match (&self.min, &self.max) {
            _ if !self.one_of.is_empty() => Some(self.one_of.iter().map(show).collect::<Vec<_>>().join(" or ")),
            (Some(min), Some(max)) if min == max => Some(show(min)),
            (Some(min), Some(max)) => Some(format!("from {} to {}", show(min), show(max))),
            (Some(min), None) => Some(format!("at least {}", show(min))),
            (None, Some(max)) => Some(format!("at most {}", show(max))),
            (None, None) => None,
        }
    }

    fn check(&self, key: &str) -> Result<(), String> {
        for value in self.min.iter().chain(&self.max).chain(&self.one_of) {
            configs::normalise(key, &value.0).map_err(|why| format!("{key}: {why}"))?;
        }
        let bounds: Option<Vec<_>> = self.min.iter().chain(&self.max).map(|b| magnitude(key, &b.0)).collect();
        match bounds.as_deref() {
            None => Err(format!("{key}: min and max are for numbers; use one_of")),
            Some([min, max]) if min > max => Err(format!("{key}: min is above max")),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub name_pattern: Option<NamePattern>,
    #[serde(deserialize_with = "scalar::lenient")]
    pub require_namespace: bool,
    pub partitions: Range,
    pub replication_factor: Range,
    pub configs: BTreeMap<String, Range>,
    /// Keys that teams may set beside retention, size limit and cleanup policy. Unset allows all.
    pub allowed_configs: Option<Vec<String>>,
    /// How many replicas a topic must have beyond `min.insync.replicas`.
    #[serde(deserialize_with = "scalar::optional")]
    pub spare_replicas: Option<i32>,
    /// Turns a change beyond the policy or a team's limits into a request for an admin.
    #[serde(deserialize_with = "scalar::lenient")]
    pub ask_admin: bool,
    /// What every topic must have in the catalogue.
    pub require: Vec<Required>,
    pub required_labels: Vec<String>,
    pub classifications: BTreeMap<Classification, ClassRules>,
    /// The age at which a Kafka user's team is asked to rotate its password.
    pub max_password_age: Option<Scalar>,
}

crate::word_enum! { Required { Description, Classification, Labels, Links } }

/// What holds for the topics of one classification.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassRules {
    /// The teams that must each approve access to such a topic, and giving it another classification.
    pub reviewers: Vec<TeamName>,
    pub max_retention: Option<Scalar>,
}

/// A field, and the rule that it breaks.
pub type Violation = (String, String);

impl Policy {
    /// Every range with its key, as written in the config file.
    pub fn ranges(&self) -> impl Iterator<Item = (&str, &Range)> {
        let own = [("partitions", &self.partitions), ("replication_factor", &self.replication_factor)];
        own.into_iter().chain(self.configs.iter().map(|(key, range)| (key.as_str(), range)))
    }

    pub fn check(&self) -> Result<(), String> {
        let mut labels = self.required_labels.iter();
        labels
            .try_for_each(|name| names::check_label(&name.replace('/', ".")))
            .map_err(|why| format!("required_labels: {why}"))?;
        for (class, ClassRules { reviewers, max_retention }) in &self.classifications {
            let read = |most: &Scalar| {
                configs::require_unit(configs::RETENTION, &most.0)
                    .and(configs::normalise(configs::RETENTION, &most.0).map(drop))
            };
            max_retention
                .iter()
                .try_for_each(read)
                .map_err(|why| format!("classifications.{class}.max_retention: {why}"))?;
            reviewers
                .iter()
                .try_for_each(|team| names::check_label(team))
                .map_err(|why| format!("classifications.{class}.reviewers: {why}"))?;
        }
        if self.max_password_age.is_some() && self.password_life().is_none() {
            return Err("max_password_age: Enter a time with its unit, such as “90 days”.".into());
        }
        self.ranges().try_for_each(|(key, range)| range.check(key))
    }

    /// In milliseconds.
    pub fn password_life(&self) -> Option<i64> {
        crate::units::span(&self.max_password_age.as_ref()?.0).ok()
    }

    pub fn reviewers_of(&self, class: Option<Classification>) -> &[TeamName] {
        class.and_then(|class| self.classifications.get(&class)).map_or(&[], |rules| &rules.reviewers)
    }

    /// What the catalogue must say of a topic, and doesn't.
    pub fn omissions(&self, description: &str, about: &About) -> Vec<Violation> {
        let lacking = self.require.iter().filter_map(|part| match part {
            Required::Description => description.is_empty().then_some((part, "a description")),
            Required::Classification => about.classification.is_none().then_some((part, "a classification")),
            Required::Labels => about.labels.0.is_empty().then_some((part, "a label")),
            Required::Links => about.links.is_empty().then_some((part, "a link")),
        });
        let wants = |what: &str| format!("This cluster's policy wants every topic to have {what}.");
        let labels = self.required_labels.iter().filter(|name| !about.labels.0.contains_key(&name.to_lowercase()));
        let labels = labels.map(|name| ("labels".into(), wants(&format!("the label {name}"))));
        lacking.map(|(part, what)| (part.to_string(), wants(what))).chain(labels).collect()
    }

    /// Whether a topic keeps messages for longer than its classification allows. Without `delete`, Kafka keeps them for good.
    pub fn overstay(&self, class: Option<Classification>, spec: &TopicSpec, defaults: &Configs) -> Option<Violation> {
        let (class, key) = (class?, configs::RETENTION);
        let range = Range { max: Some(self.classifications.get(&class)?.max_retention.clone()?), ..Range::default() };
        let effective = |key: &str| spec.configs.get(key).or(defaults.get(key));
        let deletes = effective(configs::CLEANUP).is_none_or(|policy| policy.contains("delete"));
        let (field, found) = match effective(key) {
            _ if !deletes => (configs::CLEANUP, "its cleanup policy keeps messages for good".into()),
            Some(value) if range.allows(key, value) => return None,
            Some(value) => (key, format!("its retention is {}", configs::show(key, value))),
            None => (key, "its retention is not set".into()),
        };
        let allowed = range.describe(key).filter(|_| !range.allows(key, "-1"))?;
        Some((
            format!("configs.{field}"),
            format!("This cluster's policy keeps {class} data for {allowed}, and {found}."),
        ))
    }

    /// Whether a new topic would still have its spare replicas with two in sync.
    pub fn may_guard(&self, spec: &TopicSpec) -> bool {
        self.spare_replicas.is_none_or(|spare| spec.replication_factor >= spare.saturating_add(2))
    }

    pub fn allows_key(&self, key: &str) -> bool {
        [configs::RETENTION, configs::SIZE_LIMIT, configs::CLEANUP].contains(&key)
            || self.allowed_configs.as_ref().is_none_or(|allowed| allowed.iter().any(|k| k == key))
    }

    pub fn name_violation(&self, topic: &str) -> Option<Violation> {
        let pattern = self.name_pattern.as_ref().filter(|pattern| !pattern.whole.is_match(topic))?;
        Some((
            "name".into(),
            format!("This cluster's policy wants names that match {}, and {topic} doesn't.", pattern.source),
        ))
    }

    /// The rules that a topic breaks. For an edit, only what it `changed` is judged.
    pub fn violations(&self, spec: &TopicSpec, defaults: &Configs, changed: Option<&Delta>) -> Vec<Violation> {
        // With no cleanup policy, Kafka keeps everything, whatever these two say.
        let is_lifted = |key: &str| {
            [configs::RETENTION, configs::SIZE_LIMIT].contains(&key)
                && spec.configs.get(configs::CLEANUP).is_some_and(String::is_empty)
        };
        let touched = |key: &str| {
            changed.is_none_or(|delta| match key {
                "partitions" => delta.partitions.is_some(),
                "replication_factor" => delta.replication_factor.is_some(),
                key => {
                    delta.configs.contains_key(key) || (is_lifted(key) && delta.configs.contains_key(configs::CLEANUP))
                }
            })
        };
        let effective = |key: &str| spec.configs.get(key).or(defaults.get(key)).cloned();
        let mut found = Vec::new();
        for (key, range) in self.ranges().filter(|(key, _)| touched(key)) {
            let (field, value) = match key {
                "partitions" => (key.to_string(), Some(spec.partitions.to_string())),
                "replication_factor" => (key.to_string(), Some(spec.replication_factor.to_string())),
                _ if is_lifted(key) => (format!("configs.{}", configs::CLEANUP), Some("-1".into())),
                _ => (format!("configs.{key}"), effective(key)),
            };
            let Some(allowed) = range.describe(key) else { continue };
            match value {
                Some(value) if range.allows(key, &value) => {}
                Some(value) => found.push((
                    field,
                    format!(
                        "This cluster's policy wants {key} to be {allowed}, and it would be {}.",
                        configs::show(key, &value)
                    ),
                )),
                None => found.push((field, format!("This cluster's policy wants {key} to be {allowed}. Set it."))),
            }
        }
        for key in spec.configs.keys().filter(|key| touched(key) && !self.allows_key(key)) {
            let allowed = self
                .allowed_configs
                .as_deref()
                .filter(|keys| !keys.is_empty())
                .map_or("none".into(), |keys| keys.join(", "));
            found.push((
                format!("configs.{key}"),
                format!("This cluster's policy doesn't allow {key}. Further configs allowed: {allowed}."),
            ));
        }
        let min_isr = effective(MIN_ISR).and_then(|n| n.parse::<i32>().ok()).unwrap_or(1);
        let judged = self.spare_replicas.filter(|_| touched(MIN_ISR) || touched("replication_factor"));
        if let Some(needed) = judged.map(|spare| min_isr.saturating_add(spare)).filter(|n| spec.replication_factor < *n)
        {
            found.push((
                "replication_factor".into(),
                format!(
                    "This cluster's policy wants a replication factor of at least {needed} when {MIN_ISR} is {min_isr}."
                ),
            ));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> Policy {
        let text = r#"
            name_pattern = "[a-z-]+"
            partitions = { max = 12 }
            spare_replicas = 1
            allowed_configs = ["min.insync.replicas"]
            configs."retention.ms" = { min = "1 hour", max = "30 days" }
        "#;
        toml::from_str(text).unwrap()
    }

    fn fields(spec: &TopicSpec, changed: Option<&Delta>) -> Vec<String> {
        let defaults = [("retention.ms".to_string(), "-1".to_string())].into();
        policy().violations(spec, &defaults, changed).into_iter().map(|(field, _)| field).collect()
    }

    #[test]
    fn no_cleanup_policy_is_a_retention_of_forever() {
        let configs = [("retention.ms".into(), "3600000".into()), ("cleanup.policy".into(), String::new())].into();
        let edit = Delta { configs: [("cleanup.policy".into(), Some(String::new()))].into(), ..Delta::default() };
        assert_eq!(
            fields(&TopicSpec { partitions: 1, replication_factor: 3, configs }, Some(&edit)),
            ["configs.cleanup.policy"]
        );
    }

    #[test]
    fn forever_is_above_any_maximum_and_a_default_counts() {
        let spec =
            TopicSpec { partitions: 13, replication_factor: 1, configs: [("flush.ms".into(), "1".into())].into() };
        assert_eq!(
            fields(&spec, None),
            ["partitions", "configs.retention.ms", "configs.flush.ms", "replication_factor"]
        );
        let only_partitions = Delta { partitions: Some(13), ..Delta::default() };
        assert_eq!(fields(&spec, Some(&only_partitions)), ["partitions"]);
    }

    #[test]
    fn the_pattern_covers_the_whole_name() {
        assert!(policy().name_violation("good-name").is_none());
        assert!(policy().name_violation("good-name1").is_some());
    }
}
