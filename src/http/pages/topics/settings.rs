//! A topic's settings as form fields, shared by the forms that add and edit topics.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use askama::filters::HtmlSafe;
use model::cluster::ClusterFacts;
use model::configs::{self, CLEANUP, Configs, RETENTION, SIZE_LIMIT, THROTTLES};
use model::platform::Feature;
use model::topic::{Delta, TopicSpec};

use crate::http::pages::Form;
use crate::portal::Problems;

const WHOLE_NUMBER: &str = "Enter a whole number.";

/// Fills a form's fields with settings, spelled as people say them.
pub fn fill(form: Form, spec: &TopicSpec) -> Form {
    let form = form.set("partitions", spec.partitions).set("replication_factor", spec.replication_factor);
    fill_configs(form, &spec.configs)
}

pub fn fill_configs(form: Form, overrides: &Configs) -> Form {
    overrides.iter().fold(form, |form, (key, value)| form.set(&format!("configs.{key}"), configs::show(key, value)))
}

/// The settings whose fields are `wanted`. An empty config field means no override.
pub fn read(form: &Form, wanted: impl Fn(&str) -> bool, problems: &mut Problems) -> Delta {
    let mut number = |name| wanted(name).then(|| form.parse(name, WHOLE_NUMBER, problems)).flatten();
    let (partitions, replication_factor) = (number("partitions"), number("replication_factor"));
    let mut configs = BTreeMap::new();
    for (name, key) in form.pairs().filter_map(|(name, _)| Some((name, name.strip_prefix("configs.")?))) {
        if wanted(name) {
            let value = form.optional(name);
            if let Some(value) = &value {
                problems.check(name, configs::require_unit(key, value));
            }
            configs.insert(key.to_string(), value);
        }
    }
    Delta { partitions, replication_factor, configs }
}

#[derive(Template)]
#[template(path = "topics/settings.html")]
pub struct Fields<'a> {
    pub form: &'a Form,
    pub rules: std::sync::Arc<engine::Rules>,
    pub facts: &'a ClusterFacts,
    pub editing: bool,
}
impl HtmlSafe for Fields<'_> {}

impl Fields<'_> {
    fn rule(&self, key: &str) -> String {
        let range = self.rules.policy.ranges().find(|(name, _)| *name == key);
        range.and_then(|(_, range)| range.describe(key)).map(|rule| format!("Policy here: {rule}.")).unwrap_or_default()
    }

    fn default_of(&self, key: &str) -> String {
        self.facts.defaults.get(key).map(|value| configs::show(key, value)).unwrap_or_default()
    }

    fn default_note(&self, key: &str) -> String {
        match self.default_of(key).as_str() {
            "" => "Empty follows the cluster.".into(),
            value => format!("Empty follows the cluster: {value}."),
        }
    }

    fn brokers_note(&self) -> String {
        match self.facts.broker_count {
            0 => String::new(),
            n => format!("At most {n}, the number of brokers."),
        }
    }

    fn copy_note(&self) -> &'static str {
        if self.editing {
            "A change copies data between brokers, which takes a while. Clients keep running."
        } else {
            ""
        }
    }

    /// Why a setting of a topic that exists can't be changed.
    fn fixed(&self, feature: Feature) -> Option<&str> {
        self.facts.lacks(feature).filter(|_| self.editing)
    }

    fn offers_no_cleanup(&self) -> bool {
        self.facts.lacks(Feature::NoCleanup).is_none() || self.form.get("configs.cleanup.policy") == "none"
    }

    fn default_cleanup(&self) -> String {
        self.facts.defaults.get(CLEANUP).map(|policy| format!("That is “{policy}” now.")).unwrap_or_default()
    }

    /// The configs that have no field of their own: those allowed here, and those that the form already holds.
    fn further(&self) -> BTreeSet<&str> {
        let policy = &self.rules.policy;
        let mut keys: BTreeSet<&str> = configs::known_keys().collect();
        keys.extend(self.facts.defaults.keys().chain(policy.allowed_configs.iter().flatten()).map(String::as_str));
        keys.retain(|key| policy.allows_key(key) && self.facts.platform.takes_config(key));
        let held = self.form.pairs().filter(|(_, value)| !value.is_empty());
        keys.extend(held.filter_map(|(name, _)| name.trim_start_matches("was.").strip_prefix("configs.")));
        keys.retain(|key| ![RETENTION, SIZE_LIMIT, CLEANUP].contains(key) && !THROTTLES.contains(key));
        keys
    }

    /// The further configs that need to be seen, or the rest.
    fn further_in_use(&self, in_use: bool) -> Vec<&str> {
        let used = |key: &&str| {
            let name = format!("configs.{key}");
            self.form.has(&name) || self.form.has(&format!("was.{name}")) || !self.form.problems(&name).is_empty()
        };
        self.further().into_iter().filter(|key| used(key) == in_use).collect()
    }
}
