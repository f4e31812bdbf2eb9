//! A descriptor's topics, with their plans, schemas and dead-letter topics.

use model::declaration::DeclaredTopic;
use model::names;
use model::schema::{self, DeclaredSubject, SchemaFormat};

use super::names::Place;
use super::{Reader, syntax};
use crate::problems::quoted;
use crate::schema as schema_syntax;
use crate::yaml::Node;

const STRATEGIES: [&str; 3] = ["TopicNameStrategy", "RecordNameStrategy", "TopicRecordNameStrategy"];

impl Reader<'_> {
    /// The full name of each of a project's topics, with its entry.
    pub(super) fn read_topics<'n>(&mut self, project: &'n Node, place: &Place) -> Vec<(String, &'n Node)> {
        let mut all = Vec::new();
        for node in project.items_of("topics") {
            if self.budget.is_spent() {
                break;
            }
            let Some((short, topic)) = self.read_settings(node) else { continue };
            let data_type = node.text_of("dataType");
            let Some(name) = self.problems.check(&node.at, self.namer.topic(place, short, data_type)) else { continue };
            self.validations.topic(node, &name, &topic);
            let dead_letter = self.namer.dead_letter(place, short, data_type, &name);
            for name in
                [Some(name), dead_letter.and_then(|name| self.problems.check(&node.at, name))].into_iter().flatten()
            {
                self.declare(&name, node, topic.clone());
                all.push((name, node));
            }
        }
        all
    }

    pub(super) fn read_special_topic(&mut self, node: &Node) {
        if let Some((name, topic)) = self.read_settings(node) {
            self.declare(name, node, topic);
            self.read_clients(node, &Ok(vec![super::needs::literal(name)]));
        }
    }

    /// A topic's short name, and its plan's settings under its own.
    fn read_settings<'n>(&mut self, node: &'n Node) -> Option<(&'n str, DeclaredTopic)> {
        for unknown in syntax::TOPIC.check_known(node, "topics", &mut self.problems) {
            let hint = self.problems.suggest(&unknown.key, syntax::TOPIC.keys());
            self.warn(&unknown.at, format!("{} is not a key of a topic, and is not read.{hint}", quoted(&unknown.key)));
        }
        let mut topic = DeclaredTopic::default();
        let plan = node.get("plan").and_then(|plan| self.plan(plan));
        for entry in plan.iter().chain([node]).flat_map(|layer| layer.entries_of("config")) {
            let Some(text) = entry.node.text() else { continue };
            self.afford(1, entry.key.len() + text.len(), &node.at)?;
            let mut number = || match entry.node.whole() {
                Some(-1) => None,
                other => {
                    let why = || format!("{} is a whole number from 1.", quoted(&entry.key));
                    self.problems.check(&entry.node.at, other.filter(|n| *n > 0).ok_or_else(why))
                }
            };
            match &*entry.key {
                "num.partitions" => topic.partitions = number(),
                "replication.factor" => topic.replication_factor = number(),
                key => drop(topic.configs.insert(key.into(), text.into())),
            }
        }
        Some((node.text_of("name")?, topic))
    }

    fn plan(&mut self, name: &Node) -> Option<Node> {
        let text = name.text()?;
        let found = match &self.plans {
            None => Err("This topic has a plan, so name the plans file with --plans.".into()),
            Some(file) => file.get("plans").and_then(|plans| plans.get(text)).cloned().ok_or_else(|| {
                let hint = self.problems.suggest(text, file.entries_of("plans").iter().map(|plan| &*plan.key));
                format!("There is no plan {}.{hint}", quoted(text))
            }),
        };
        self.problems.check(&name.at, found)
    }

    fn declare(&mut self, name: &str, node: &Node, mut topic: DeclaredTopic) {
        let at = &node.get("name").unwrap_or(node).at;
        if self.afford(1, name.len(), at).is_none() {
            return;
        }
        if let Err(why) = names::check_topic(name) {
            // JulieOps itself checks only for ASCII.
            let problems = if name.is_ascii() { &mut self.topology.blockers } else { &mut self.problems };
            problems.error(at, format!("Kafka takes no topic {}. {why}", quoted(name)));
        }
        self.read_schemas(name, node, &mut topic);
        if self.topology.topics.get(name).is_some_and(|earlier| *earlier != topic) {
            self.warn(at, format!("{} is also declared earlier, with other settings. These win.", quoted(name)));
        }
        self.topology.topics.insert(name.into(), topic);
    }

    fn read_schemas(&mut self, name: &str, node: &Node, topic: &mut DeclaredTopic) {
        let strategy = node.text_of("subject.name.strategy").unwrap_or(STRATEGIES[0]);
        let Some(strategy) = STRATEGIES.iter().position(|known| known.eq_ignore_ascii_case(strategy)) else {
            return self
                .problems
                .error(&node.at, format!("subject.name.strategy is one of: {}.", STRATEGIES.join(", ")));
        };
        if let (0, [_, second, ..]) = (strategy, node.items_of("schemas")) {
            self.problems.error(&second.at, "Several schemas need a subject.name.strategy that goes by the record.");
        }
        for (entry, side) in node.items_of("schemas").iter().flat_map(|entry| [(entry, "key"), (entry, "value")]) {
            let field = |key: &str| entry.get(&format!("{side}.{key}")).and_then(|node| Some((&node.at, node.text()?)));
            let Some((at, file)) = field("schema.file") else { continue };
            let subject = match (strategy, field("record.type")) {
                (0, _) => format!("{name}-{side}"),
                (1, Some((_, record))) => record.into(),
                (_, Some((_, record))) => format!("{name}-{record}"),
                (_, None) => {
                    self.problems.error(at, format!("With this subject.name.strategy, it needs {side}.record.type."));
                    continue;
                }
            };
            self.problems.check(at, schema::check_subject(&subject));
            let format = field("format").and_then(|(at, word)| self.problems.check(at, schema::word(word)));
            let compatibility =
                field("compatibility").and_then(|(at, word)| self.problems.check(at, schema::word(word)));
            let read = schema_syntax::read(self.tree, &self.base.join(file), format.unwrap_or(SchemaFormat::Avro));
            let version = self.topology.blockers.check(at, read);
            if self.afford(1, subject.len() + version.as_ref().map_or(0, |schema| schema.text.len()), at).is_none() {
                return;
            }
            if let Some(Err(why)) = version.as_ref().map(|schema| self.tree.check_schema(schema)) {
                self.problems.error(at, format!("{}: {why}", quoted(file)));
            }
            self.topology.schema_files.insert(subject.clone(), file.into());
            topic.schemas.insert(subject, DeclaredSubject { version, compatibility, delete: false });
        }
    }
}
