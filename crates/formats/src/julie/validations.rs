//! The checks that `topology.validations` turns on.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::{Context, bail};
use model::configs;
use model::declaration::DeclaredTopic;
use regex::Regex;

use super::{Settings, names};
use crate::problems::quoted;
use crate::yaml::Node;

const COMPARISONS: [(&str, &str, &[Ordering]); 6] = [
    ("gt", "more than", &[Greater]),
    ("lt", "less than", &[Less]),
    ("eq", "exactly", &[Equal]),
    ("gte", "at least", &[Greater, Equal]),
    ("lte", "at most", &[Less, Equal]),
    ("ne", "other than", &[Less, Greater]),
];

struct Bound {
    words: &'static str,
    passing: &'static [Ordering],
    value: i32,
}

#[derive(Default)]
pub struct Validations {
    /// Gone after its first miss, the only one that JulieOps reports.
    camel_case: Option<Regex>,
    short_name: Option<Regex>,
    partitions: Option<Bound>,
    replication: Option<Bound>,
    min_in_sync: bool,
    config_keys: bool,
    failures: Vec<String>,
}

impl Bound {
    fn new(settings: &Settings, key: &str, operator: &str, value: &str) -> anyhow::Result<Self> {
        let operator = settings.text(&format!("{key}.op"), operator);
        let found = COMPARISONS.into_iter().find(|(known, ..)| *known == operator);
        let (_, words, passing) = found.with_context(|| format!("{key}.op is gt, lt, eq, gte, lte or ne"))?;
        let value = settings.text(&format!("{key}.value"), value).parse().ok();
        Ok(Self { words, passing, value: value.with_context(|| format!("{key}.value needs a whole number"))? })
    }

    fn miss(&self, noun: &str, number: Option<i32>) -> Option<String> {
        let number = number.filter(|number| !self.passing.contains(&number.cmp(&self.value)))?;
        Some(format!("has {number} as its {noun}, which must be {} {}", self.words, self.value))
    }
}

impl Validations {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let (mut all, camel_case) = (Self::default(), || Regex::new("^[a-z]+[A-Z][A-Za-z0-9_]+$"));
        for class in settings.list("topology.validations") {
            match class.rsplit('.').next().unwrap_or_default() {
                "CamelCaseNameFormatValidation" => all.camel_case = Some(camel_case()?),
                "TopicNameRegexValidation" => {
                    let key = "validations.topic.name.regexp";
                    let pattern = settings.properties.get(key).with_context(|| format!("{class} needs {key}"))?;
                    all.short_name = Some(names::whole(key, pattern)?);
                }
                "PartitionNumberValidation" => {
                    all.partitions = Some(Bound::new(settings, "validations.partition.number", "gte", "3")?)
                }
                "ReplicationFactorValidation" => {
                    all.replication = Some(Bound::new(settings, "validations.replication.factor", "ne", "")?)
                }
                "MinInSyncReplicasValidation" => all.min_in_sync = true,
                "ConfigurationKeyValidation" => all.config_keys = true,
                _ => bail!("topology.validations: {class} is not supported. Only JulieOps' own six are."),
            }
        }
        Ok(all)
    }

    pub fn camel_case(&mut self, noun: &str, name: &Node) {
        let text = name.text().unwrap_or_default();
        if self.camel_case.take_if(|pattern| !pattern.is_match(text)).is_some() {
            self.failures.insert(0, format!("{}: The {noun} {} is not named in camelCase.", name.at, quoted(text)));
        }
    }

    pub fn topic(&mut self, node: &Node, full_name: &str, topic: &DeclaredTopic) {
        let name = node.get("name").unwrap_or(node);
        self.camel_case("topic", name);
        let pattern = self.short_name.as_ref().filter(|pattern| !pattern.is_match(name.text().unwrap_or_default()));
        let min_in_sync = topic.configs.get(configs::MIN_ISR).and_then(|value| value.trim().parse::<i32>().ok());
        let too_many =
            min_in_sync.zip(topic.replication_factor).filter(|(least, all)| self.min_in_sync && least >= all);
        let is_unknown = |key: &&String| self.config_keys && !configs::known_keys().any(|known| known.contains(*key));
        let misses = [
            pattern.map(|_| "has a name that doesn't match validations.topic.name.regexp".into()),
            self.partitions.as_ref().and_then(|bound| bound.miss("number of partitions", topic.partitions)),
            self.replication.as_ref().and_then(|bound| bound.miss("replication factor", topic.replication_factor)),
            too_many.map(|(least, all)| {
                format!("has min.insync.replicas {least}, which must be below its replication factor {all}")
            }),
        ];
        let unknown =
            topic.configs.keys().filter(is_unknown).map(|key| format!("has the unknown config {}", quoted(key)));
        let all: Vec<String> = misses.into_iter().flatten().chain(unknown).collect();
        self.failures.extend(all.iter().map(|miss| format!("{}: The topic {full_name:.300} {miss}.", name.at)));
    }

    pub fn failures(self) -> Vec<String> {
        self.failures
    }
}
