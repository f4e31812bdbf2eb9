//! Strimzi's KafkaTopic and KafkaUser manifests, read as its operators would. docs/strimzi.md describes it.

mod syntax;
#[cfg(test)]
mod tests;
mod users;

use std::collections::btree_map::{BTreeMap, Entry as Slot};

use model::configs::{self, MIN_ISR, THROTTLES};
use model::declaration::DeclaredTopic;
use model::{choice, names};

use super::any::Foreign;
use super::budget::{Budget, weight};
use super::problems::{Position, Problems, Severity, quoted};
use super::yaml::{Node, Value};

const GROUP: &str = "kafka.strimzi.io/";

/// Whether a document is a manifest of Kubernetes.
pub fn recognises(document: &Node) -> bool {
    document.get("apiVersion").is_some() && document.get("kind").is_some()
}

/// By name, each with where it was first declared.
type Declared<T> = BTreeMap<String, (T, Position)>;

#[derive(Default)]
struct Reader {
    topics: Declared<DeclaredTopic>,
    users: Declared<users::User>,
    cluster: Option<(String, Position)>,
    problems: Problems,
    budget: Budget,
}

/// A number as Kubernetes hands it on. Its YAML reads `1_000` and Helm's `6.048e+08` as whole numbers.
fn as_stored(text: &str) -> String {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit())
        && text.bytes().all(|b| b.is_ascii_digit() || b"_.eE+".contains(&b));
    let plain = text.replace('_', "");
    match plain.parse::<f64>() {
        _ if !is_number => text.into(),
        Ok(n) if (text.contains(['e', 'E']) || text.ends_with(".0")) && n.fract() == 0.0 => format!("{n:.0}"),
        _ => plain,
    }
}

/// Folders often hold one manifest several times, which is no conflict.
fn declare<T: PartialEq>(all: &mut Declared<T>, name: String, new: T, at: &Position, problems: &mut Problems) {
    match all.entry(name) {
        Slot::Vacant(slot) => drop(slot.insert((new, at.clone()))),
        Slot::Occupied(slot) if slot.get().0 == new => {}
        Slot::Occupied(slot) => {
            problems.error(at, format!("{} is also declared at {}, in another way.", slot.key(), slot.get().1));
        }
    }
}

impl Reader {
    fn read(&mut self, document: &Node) {
        let (Some(version), Some(kind)) = (document.text_of("apiVersion"), document.text_of("kind")) else {
            if document.value != Value::Null && !document.at.file.contains("kustomization.") {
                self.problems.error(
                    &document.at,
                    "The other documents are manifests, and this one lacks “apiVersion” or “kind”.",
                );
            }
            return;
        };
        if kind.ends_with("List") && document.get("items").is_some() {
            return document.items_of("items").iter().for_each(|item| self.read(item));
        }
        let Some(kind) = choice::find(kind, &["KafkaTopic", "KafkaUser"]) else { return };
        match version.strip_prefix(GROUP) {
            Some("v1" | "v1beta2") => self.read_own(document, kind),
            _ => {
                let why = format!("{} is not read. A {kind} is {GROUP}v1 or {GROUP}v1beta2.", quoted(version));
                self.problems.error(&document.at, why);
            }
        }
    }

    fn read_own(&mut self, document: &Node, kind: &str) {
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        // A line that has lost its indent would otherwise drop out of the spec unnoticed.
        for stray in document.entries().iter().filter(|entry| !known.contains(&&*entry.key)) {
            self.problems
                .error(&stray.at, format!("{} is not a key of a manifest. Check its indent.", quoted(&stray.key)));
        }
        let metadata = document.get("metadata");
        let Some(name) = metadata.and_then(|metadata| metadata.get("name")).filter(|name| name.text().is_some()) else {
            return self.problems.error(&document.at, format!("This {kind} needs metadata.name."));
        };
        let Some(spec) = document.get("spec") else {
            return self.problems.error(&document.at, format!("This {kind} needs a “spec”, which may be {{}}."));
        };
        metadata.and_then(|all| all.get("labels")?.get("strimzi.io/cluster")).inspect(|label| self.note_cluster(label));
        match kind {
            "KafkaTopic" => self.read_topic(name, spec),
            _ => self.read_user(name, spec),
        }
    }

    fn note_cluster(&mut self, label: &Node) {
        let name = label.text().unwrap_or_default();
        let (first, at) = self.cluster.get_or_insert_with(|| (name.into(), label.at.clone()));
        if first != name {
            let both = format!("This is for the cluster {}, and the one at {at} for {}.", quoted(name), quoted(first));
            self.problems.error(&label.at, format!("{both} Give one cluster's manifests at a time."));
        }
    }

    fn read_topic(&mut self, name: &Node, spec: &Node) {
        syntax::TOPIC.check(spec, "spec", &spec.at, &mut self.problems);
        let name = spec.get("topicName").unwrap_or(name);
        let (text, at) = (name.text().unwrap_or_default(), &name.at);
        self.problems.check(at, names::check_topic(text));
        let mut topic = DeclaredTopic {
            partitions: spec.get("partitions").and_then(Node::whole),
            replication_factor: spec.get("replicas").and_then(Node::whole),
            broker_counts: true,
            ..DeclaredTopic::default()
        };
        for entry in spec.entries_of("config") {
            let value = Vec::from_iter(entry.node.items().iter().filter_map(Node::text).map(as_stored)).join(",");
            if self.budget.spend(weight(value.len()), &entry.at, &mut self.problems).is_none() {
                return;
            } else if THROTTLES.contains(&&*entry.key) {
                self.problems.add(
                    Severity::Warning,
                    &entry.at,
                    "This is left out. Topicdesk sets it while replicas move.",
                );
            } else if let Some(value) = self.problems.check(&entry.at, configs::normalise(&entry.key, &value)) {
                topic.configs.insert(entry.key.to_string(), value);
            }
        }
        topic.default_in_sync = !topic.configs.contains_key(MIN_ISR);
        declare(&mut self.topics, text.into(), topic, at, &mut self.problems);
    }
}

/// `problems` are those of parsing the documents.
pub fn read(documents: &[Node], problems: Problems) -> Foreign {
    let mut reader = Reader { problems, ..Reader::default() };
    documents.iter().for_each(|document| reader.read(document));
    let Reader { topics, users, problems, .. } = reader;
    let topics = topics.into_iter().map(|(name, (topic, _))| (name, topic)).collect();
    let mut foreign = Foreign { topics, principals: users.keys().cloned().collect(), ..Foreign::default() };
    for (name, (user, _)) in users {
        foreign.acls.extend(user.rules.iter().map(|rule| rule.of(&format!("User:{name}"))));
        foreign.users.insert(name, user.declared);
    }
    match problems.errors() {
        0 => Foreign { warnings: problems, ..foreign },
        _ => Foreign { blockers: problems, ..foreign },
    }
}
