//! Topics: their names, and their settings from defaults, presets and overrides.

use std::collections::BTreeMap;

use super::reader::last;
use model::about::{Labels, Link};
use model::choice;
use model::declaration::DeclaredTopic;
use model::retirement::Retirement;
use model::topic::TopicSpec;
use model::units::Quantity;
use model::{configs, names};

use super::reader::{PLACEHOLDER, Reader};
use super::syntax::FRIENDLY;
use crate::problems::{Position, Severity, quoted};
use crate::yaml::{Entry, Node};

impl Reader<'_> {
    /// Names come first, since a grant may name a topic that is declared further down.
    pub fn name_topics(&mut self) {
        let mut taken = BTreeMap::new();
        for (key, entry) in &self.outline.topics {
            if !self.applies(&entry.node) {
                continue;
            }
            if self.afford(entry.node.text_of("description").map_or(0, str::len), &entry.at).is_none() {
                return;
            }
            let name = self.final_name(entry);
            self.problems.check(&entry.at, names::check_topic(&name));
            if let Some((other, at)) = taken.insert(names::collision_key(&name), (name.clone(), &entry.at)) {
                self.problems
                    .error(&entry.at, format!("To Kafka, {} is the same name as {other} at {at}.", quoted(&name)));
            }
            self.places.topics.insert(name.clone(), entry.at.clone());
            self.topic_names.insert(key, name);
        }
    }

    fn final_name(&mut self, entry: &Entry) -> String {
        let exact = entry.node.flag_of("exact") == Some(true) || entry.key.contains(PLACEHOLDER);
        let Some(environment) = self.environment.filter(|_| !exact) else { return self.fill(&entry.key, &entry.at) };
        let suffix = self.outline.suffix.suffix(environment);
        if entry.key.is_empty() {
            self.problems.error(&entry.at, "Enter a name.");
        } else if !suffix.is_empty() && entry.key.ends_with(&suffix) {
            let advice = "Leave it off, or add “exact: true”.";
            self.problems.error(&entry.at, format!("The name would get the suffix {suffix} twice. {advice}"));
        }
        format!("{}{suffix}", entry.key)
    }

    pub fn read_topics(&mut self) {
        // Settings that no topic uses yet are checked all the same.
        for node in self.outline.presets.values().map(|entry| &entry.node).chain(self.outline.defaults) {
            self.settle(&mut DeclaredTopic::default(), node);
        }
        for (key, name) in self.topic_names.clone() {
            if self.is_spent() {
                return;
            }
            let node = &self.outline.topics[key].node;
            let layers = self.layers(node);
            let schemas = layers.iter().flat_map(|layer| self.read_schemas(&name, layer)).collect();
            let topic = DeclaredTopic { schemas, ..self.read_topic(node) };
            for layer in &layers {
                self.read_clients(&name, layer, node.get("dead_letter"));
            }
            if let Some(dead_letter) = node.get("dead_letter") {
                self.topic(dead_letter);
            }
            if layers.iter().rev().find_map(|layer| layer.flag_of("active")) == Some(false) {
                self.declaration.inactive.insert(name);
                continue;
            }
            if let Some(prefix) = self.declaration.ignore.iter().find(|prefix| name.starts_with(*prefix)) {
                let message = format!("This topic is left alone, because “ignore” has {prefix}.");
                self.problems.add(Severity::Warning, &self.outline.topics[key].at, message);
            }
            self.declaration.topics.insert(name, topic);
        }
    }

    pub(super) fn read_topic(&mut self, node: &Node) -> DeclaredTopic {
        let layers = self.layers(node);
        let mut topic = DeclaredTopic {
            team: self.team(&layers),
            organisation: self.line(last(&layers, "organisation")),
            description: self.description(&layers),
            labels: last(&layers, "labels").and_then(|node| self.labels(node)),
            links: last(&layers, "links").map(|list| list.items().iter().filter_map(|node| self.link(node)).collect()),
            classification: last(&layers, "classification")
                .and_then(|node| self.problems.check(&node.at, choice::read(node.text()?))),
            deprecated: last(&layers, "deprecated").and_then(|node| self.retirement(node)),
            ..DeclaredTopic::default()
        };
        if let Some(defaults) = self.outline.defaults {
            self.settle(&mut topic, defaults);
        }
        self.settle(&mut topic, node);
        topic.default_in_sync &= !topic.configs.contains_key(configs::MIN_ISR);
        if let Some(replication_factor) =
            topic.replication_factor.filter(|_| topic.configs.contains_key(configs::MIN_ISR))
        {
            let spec = TopicSpec { partitions: 1, replication_factor, configs: topic.configs.clone() };
            self.problems.check(&node.at, spec.check_in_sync());
        }
        if topic.configs.len() > configs::MAX_CONFIGS {
            self.problems.error(&node.at, format!("A topic has at most {} configs.", configs::MAX_CONFIGS));
        }
        topic
    }

    fn labels(&mut self, node: &Node) -> Option<Labels> {
        let labels = match node.entries() {
            [] => Labels::parse(node.items().iter().filter_map(Node::text)),
            entries => {
                Labels::of_pairs(entries.iter().map(|entry| (&*entry.key, entry.node.text().unwrap_or_default())))
            }
        };
        let labels = self.problems.check(&node.at, labels.and_then(|labels| labels.check().map(|()| labels)))?;
        self.afford(labels.each().concat().len(), &node.at).map(|()| labels)
    }

    fn retirement(&mut self, node: &Node) -> Option<Retirement> {
        let (date, reason) = (node.get("retire_at")?, node.text_of("reason")?.trim());
        self.afford(reason.len(), &node.at)?;
        let retire_at = self.problems.check(&date.at, model::times::read(date.text()?))?.truncate_to_second();
        Some(Retirement {
            reason: reason.into(),
            retire_at,
            successor: node.get("successor").and_then(|node| self.topic(node)),
        })
    }

    fn link(&mut self, node: &Node) -> Option<Link> {
        let whole = || {
            Some(Link {
                title: node.text_of("title").unwrap_or_default().trim().into(),
                url: node.text_of("url")?.trim().into(),
            })
        };
        let link = node.text().map(Link::parse).or_else(whole)?;
        self.afford(link.url.len(), &node.at)?;
        self.problems.check(&node.at, link.check()).map(|()| link)
    }

    /// Lays a node's preset, its own settings and its override over a topic.
    fn settle(&mut self, topic: &mut DeclaredTopic, node: &Node) {
        if let Some(preset) = node.get("preset") {
            self.use_preset(topic, preset);
        }
        for layer in self.layers(node) {
            self.overlay(topic, layer);
        }
    }

    fn use_preset(&mut self, topic: &mut DeclaredTopic, node: &Node) {
        let (Some(name), served) = (node.text(), self.context.presets.as_ref()) else { return };
        if let Some(own) = self.outline.presets.get(name) {
            self.layers(&own.node).into_iter().for_each(|layer| self.overlay(topic, layer));
        } else if let Some(preset) = served.and_then(|presets| presets.get(name)) {
            topic.partitions = preset.partitions.or(topic.partitions);
            topic.replication_factor = preset.replication_factor.or(topic.replication_factor);
            for (key, value) in &preset.configs {
                self.afford(value.len(), &node.at);
                topic.configs.insert(key.clone(), configs::normalise(key, value).unwrap_or_else(|_| value.clone()));
            }
        } else {
            let known = served.into_iter().flat_map(|presets| presets.keys().map(String::as_str));
            let hint = self.problems.suggest(name, known.chain(self.outline.presets.keys().copied()));
            let (severity, rest) = match served {
                Some(_) => (Severity::Error, "."),
                None => (Severity::Warning, " in these files, so the portal's cluster must have it."),
            };
            self.problems.add(severity, &node.at, format!("There is no preset {}{rest}{hint}", quoted(name)));
        }
    }

    fn overlay(&mut self, topic: &mut DeclaredTopic, layer: &Node) {
        let count = |key| layer.get(key)?.whole();
        topic.partitions = count("partitions").or(topic.partitions);
        topic.replication_factor = count("replication_factor").or(topic.replication_factor);
        for Entry { key, at, node } in layer.entries_of("configs") {
            if let Some((friendly, _)) = FRIENDLY.iter().find(|(name, own)| *own == &**key && layer.get(name).is_some())
            {
                self.problems.error(at, format!("“{friendly}” sets {key} too. Keep one of them."));
            } else if !is_known(key) {
                self.check_unknown_config(key, at);
            } else if let Err(why) = configs::require_unit(key, node.text().unwrap_or_default()) {
                self.problems.add(Severity::Warning, &node.at, format!("{why} It is taken as Kafka takes it."));
            }
            self.set_config(topic, key, node);
        }
        for (friendly, key) in FRIENDLY {
            let Some(node) = layer.get(friendly) else { continue };
            self.problems.check(&node.at, check_unit(key, node.text().unwrap_or_default()));
            self.set_config(topic, key, node);
        }
    }

    /// A key that Apache Kafka lacks may be a vendor's, unless it is nearly one of Kafka's.
    fn check_unknown_config(&mut self, key: &str, at: &Position) {
        let hint = match FRIENDLY.iter().find(|(friendly, _)| *friendly == key) {
            Some((_, own)) => format!(" Did you mean “{own}”?"),
            None => self.problems.suggest(key, configs::known_keys()),
        };
        if configs::THROTTLES.contains(&key) {
            self.problems.error(at, "This is set only for the length of a reassignment.");
        } else if !hint.is_empty() || names::check_label(key).is_err() {
            self.problems.error(at, format!("Kafka has no config {}.{hint}", quoted(key)));
        }
    }

    fn set_config(&mut self, topic: &mut DeclaredTopic, key: &str, node: &Node) {
        let Some(text) = node.text() else { return };
        if self.afford(key.len() + text.len(), &node.at).is_none() {
            return;
        }
        if text.eq_ignore_ascii_case("default") && is_known(key) {
            topic.configs.remove(key);
            topic.default_in_sync |= key == configs::MIN_ISR;
        } else if let Some(value) = self.problems.check(&node.at, configs::normalise(key, text)) {
            topic.configs.insert(key.into(), value);
        }
    }
}

fn is_known(key: &str) -> bool {
    configs::known_keys().any(|known| known == key)
}

/// Whoever writes `retention: 7` doesn't mean milliseconds, and would lose their data.
fn check_unit(key: &str, text: &str) -> Result<(), String> {
    match configs::quantity(key) {
        Some(Quantity::Duration) => Quantity::Duration.require_unit(text, 0..3_600_000),
        Some(Quantity::Size) => Quantity::Size.require_unit(text, 0..1 << 20),
        None => Ok(()),
    }
}
