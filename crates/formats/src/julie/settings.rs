//! The properties of JulieOps, from a properties file or from HOCON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use model::{choice, nearest};
use serde_json::Value;

use crate::java::Properties;

const TOPIC_PREFIXES: &str = "topology.topic.managed.prefixes";
const GROUP_PREFIXES: &str = "topology.group.managed.prefixes";
const SUBJECT_PREFIXES: &str = "topology.subject.managed.prefixes";
const ACCOUNT_PREFIXES: &str = "topology.service.accounts.managed.prefixes";
const INTERNAL_PREFIXES: &str = "kafka.internal.topic.prefixes";

#[derive(Default)]
pub struct Settings {
    pub properties: Properties,
    pub plans: Option<PathBuf>,
    pub roles: Option<PathBuf>,
    pub several_contexts: bool,
    pub optimised: bool,
    pub connectors_create_topics: bool,
    pub rbac: bool,
    pub warn_of_read_only_streams: bool,
    pub warn_of_empty_projects: bool,
    pub topic_prefixes: Vec<String>,
    group_prefixes: Vec<String>,
    subject_prefixes: Vec<String>,
    account_prefixes: Vec<String>,
    pub internal_prefixes: Vec<String>,
}

/// A list becomes `key.0`, `key.1` and so on, as it is written in a properties file.
fn flatten(key: String, value: Value, into: &mut BTreeMap<String, String>) {
    let below =
        |part: &dyn ToString| if key.is_empty() { part.to_string() } else { format!("{key}.{}", part.to_string()) };
    match value {
        Value::Object(fields) => fields.into_iter().for_each(|(part, value)| flatten(below(&part), value, into)),
        Value::Array(items) => items.into_iter().enumerate().for_each(|(n, value)| flatten(below(&n), value, into)),
        Value::String(text) => drop(into.insert(key, text)),
        Value::Null => {}
        other => drop(into.insert(key, other.to_string())),
    }
}

fn starts_with_any(prefixes: &[String], name: &str) -> bool {
    prefixes.is_empty() || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Settings {
    /// The properties that a parsed HOCON file holds.
    pub fn flatten(tree: Value) -> Properties {
        let mut values = BTreeMap::new();
        flatten(String::new(), tree, &mut values);
        Properties(values)
    }

    /// Later files win.
    pub fn merge(files: impl IntoIterator<Item = Properties>) -> Properties {
        let mut all = Properties::default();
        for next in files {
            // A list is replaced whole.
            let list_of = |key: &str| {
                key.rsplit_once('.').filter(|(_, n)| n.parse::<u32>().is_ok()).map(|(list, _)| list.to_string())
            };
            let lists: Vec<String> = next.0.keys().filter_map(|key| list_of(key)).collect();
            all.0.retain(|key, _| list_of(key).is_none_or(|list| !lists.contains(&list)));
            all.0.extend(next.0);
        }
        all
    }

    pub fn new(properties: Properties, plans: Option<PathBuf>) -> anyhow::Result<Self> {
        let given = Self { properties, ..Self::default() };
        let prefixes = |key| {
            let list = given.list(key);
            ensure!(
                list.iter().all(|prefix| !prefix.is_empty()),
                "{key} holds an empty prefix, which would match everything"
            );
            Ok(list)
        };
        for key in [TOPIC_PREFIXES, INTERNAL_PREFIXES] {
            let is_quoted = given.list(key).iter().any(|prefix| prefix.contains(['"', '\'']));
            ensure!(
                !is_quoted,
                "{key} holds a quote, so it would match no topic. Write one prefix each as {key}.0 and so on."
            );
        }
        let internal = Some(given.list(INTERNAL_PREFIXES)).filter(|list| !list.is_empty());
        let class = given.properties.get("topology.builder.access.control.class");
        Ok(Self {
            plans,
            roles: given.properties.get("julie.roles").map(PathBuf::from),
            several_contexts: given.flag("julie.multiple.context.per.dir.enabled", false)?,
            optimised: given.flag("topology.acls.optimized", false)?,
            connectors_create_topics: given.flag("topology.connector.allow.topic.create", true)?,
            rbac: class.is_some_and(|class| class.ends_with("RBACProvider")),
            warn_of_read_only_streams: given.flag("streams.warn-if.read-only", true)?,
            warn_of_empty_projects: true,
            topic_prefixes: prefixes(TOPIC_PREFIXES)?,
            group_prefixes: prefixes(GROUP_PREFIXES)?,
            subject_prefixes: prefixes(SUBJECT_PREFIXES)?,
            account_prefixes: prefixes(ACCOUNT_PREFIXES)?,
            internal_prefixes: internal.unwrap_or_else(|| vec!["_".into()]),
            properties: given.properties,
        })
    }

    /// A value that may be empty on purpose.
    pub fn text<'a>(&'a self, key: &str, default: &'a str) -> &'a str {
        self.properties.0.get(key).map_or(default, |value| value.trim())
    }

    pub fn flag(&self, key: &str, default: bool) -> anyhow::Result<bool> {
        self.properties
            .get(key)
            .map_or(Some(default), choice::flag)
            .with_context(|| format!("{key} is true or false, with no quotes"))
    }

    /// `key.0`, `key.1` and so on. The bare key is a list of one.
    pub fn list(&self, key: &str) -> Vec<String> {
        let numbered = self.properties.0.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix(key)?.strip_prefix('.')?.parse::<u32>().ok()?, value.trim()))
        });
        let ordered: BTreeMap<u32, &str> = numbered.collect();
        self.properties.get(key).into_iter().chain(ordered.into_values()).map(String::from).collect()
    }

    /// Whether any delete switch is on.
    pub fn deletes(&self) -> bool {
        self.properties.0.keys().any(|key| key.starts_with("allow.delete.") && self.flag(key, false).unwrap_or(true))
    }

    /// A misspelt limit on what is managed would widen what may be deleted.
    pub fn misspellings(&self) -> Vec<String> {
        let known = [TOPIC_PREFIXES, GROUP_PREFIXES, SUBJECT_PREFIXES, ACCOUNT_PREFIXES, INTERNAL_PREFIXES];
        let near = |key: &String| {
            let list = key.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.');
            let meant = nearest(list, known).filter(|meant| *meant != list)?;
            Some(format!("The property {key} is not read. Did you mean {meant}?"))
        };
        self.properties.0.keys().filter_map(near).collect()
    }

    pub fn manages_topic(&self, name: &str) -> bool {
        starts_with_any(&self.topic_prefixes, name)
    }

    pub fn manages_principal(&self, principal: &str) -> bool {
        starts_with_any(&self.account_prefixes, principal)
    }

    /// Whether an ACL or a role binding on this kind of resource is within the managed prefixes.
    pub fn manages(&self, principal: &str, kind: &str, name: &str) -> bool {
        let prefixes = match kind.to_lowercase().as_str() {
            _ if name == "*" => &[][..],
            "topic" => &self.topic_prefixes,
            "group" => &self.group_prefixes,
            "subject" => &self.subject_prefixes,
            _ => &[],
        };
        self.manages_principal(principal) && starts_with_any(prefixes, name)
    }
}
