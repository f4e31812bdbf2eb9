//! Reads the files for one environment, and gives every name its final form.

use std::collections::BTreeMap;

use model::declaration::Declaration;
use model::grant::check_prefix;
use model::names::{self, Principal};

use super::outline::Outline;
use super::{Context, Places};
use crate::budget::{Budget, MAX_IGNORED, weight};
use crate::files::Tree;
use crate::problems::{Position, Problems, Severity, quoted};
use crate::yaml::Node;

pub const PLACEHOLDER: &str = "{env}";
/// More than an ordinary mapping has.
const KEYS_PER_THING: usize = 64;
const MAX_DESCRIPTION: usize = 2000;

/// A key's value in the last layer that has it.
pub fn last<'n>(layers: &[&'n Node], key: &str) -> Option<&'n Node> {
    layers.iter().rev().find_map(|layer| layer.get(key))
}

pub struct Reader<'a> {
    pub tree: &'a dyn Tree,
    pub outline: &'a Outline<'a>,
    pub context: &'a Context,
    pub environment: Option<&'a str>,
    pub problems: &'a mut Problems,
    budget: &'a mut Budget,
    pub declaration: Declaration,
    pub places: Places,
    /// The final name of each topic in this environment, by the name that it is declared under.
    pub topic_names: BTreeMap<&'a str, String>,
}

impl<'a> Reader<'a> {
    pub fn new(
        tree: &'a dyn Tree,
        outline: &'a Outline<'a>,
        context: &'a Context,
        environment: Option<&'a str>,
        problems: &'a mut Problems,
        budget: &'a mut Budget,
    ) -> Self {
        let (declaration, places, topic_names) = Default::default();
        Self { tree, outline, context, environment, problems, budget, declaration, places, topic_names }
    }

    pub(super) fn read(mut self) -> (Declaration, Places) {
        let documents = self.outline.documents;
        for document in documents {
            self.read_limits(document);
        }
        self.name_topics();
        self.read_topics();
        self.read_users();
        self.read_services();
        self.read_connectors();
        for node in documents.iter().flat_map(|document| document.items_of("grants")) {
            if let Some(user) = node.get("user").and_then(|user| self.grantee(user, node.get("acls").is_some())) {
                self.read_grant(&user, node);
            }
        }
        (self.declaration, self.places)
    }

    /// Pays for one thing with this much text, before it is made.
    pub fn afford(&mut self, bytes: usize, at: &Position) -> Option<()> {
        self.budget.spend(weight(bytes), at, self.problems)
    }

    /// Pays for the text of a thing that is paid for.
    pub fn afford_text(&mut self, bytes: usize, at: &Position) -> Option<()> {
        self.budget.spend(weight(bytes) - 1, at, self.problems)
    }

    pub fn is_spent(&self) -> bool {
        self.budget.is_spent()
    }

    fn read_limits(&mut self, document: &Node) -> Option<()> {
        for node in document.items_of("ignore") {
            let prefix = self.checked(node, names::check_topic).filter(|new| !self.declaration.ignore.contains(new));
            self.declaration.ignore.extend(prefix);
            if self.declaration.ignore.len() > MAX_IGNORED {
                self.problems.error(&node.at, format!("“ignore” is over the limit of {MAX_IGNORED} prefixes."));
                return None;
            }
        }
        let scope = document.get("scope")?;
        for node in scope.items_of("prefixes") {
            self.afford(0, &node.at)?;
            let prefix = self.checked(node, check_prefix);
            self.declaration.scope.prefixes.extend(prefix);
        }
        for node in scope.items_of("principals") {
            self.afford(0, &node.at)?;
            let user = self.grantee(node, false);
            self.declaration.scope.principals.extend(user);
        }
        Some(())
    }

    /// Text with the environment's name in place of `{env}`.
    pub fn fill(&mut self, text: &str, at: &Position) -> String {
        if self.environment.is_none() && text.contains(PLACEHOLDER) {
            self.problems.error(at, "{env} needs a list of “environments” at the top of the file.");
        }
        // A name is paid for with its thing, unless it is longer than any name should be.
        if self.afford_text(text.len(), at).is_none() {
            return String::new();
        }
        text.replace(PLACEHOLDER, self.environment.unwrap_or("env"))
    }

    pub fn name(&mut self, node: &Node) -> Option<String> {
        Some(self.fill(node.text()?, &node.at))
    }

    pub fn checked(&mut self, node: &Node, check: fn(&str) -> Result<(), String>) -> Option<String> {
        let name = self.name(node)?;
        self.problems.check(&node.at, check(&name)).map(|()| name)
    }

    pub fn user_name(&mut self, text: &str, at: &Position) -> Option<String> {
        let name = self.fill(text, at);
        self.problems.check(at, Principal::parse(&name)).map(|principal| principal.name().into())
    }

    /// The user whom a grant is for. Only custom ACLs can be for everyone.
    pub fn grantee(&mut self, node: &Node, may_be_everyone: bool) -> Option<String> {
        let text = node.text()?;
        if may_be_everyone && names::user_name(text) == "*" { Some("*".into()) } else { self.user_name(text, &node.at) }
    }

    /// The final name of a topic that a grant or a dead-letter setting names.
    pub fn topic(&mut self, node: &Node) -> Option<String> {
        let text = node.text()?;
        if let Some(name) = self.topic_names.get(text) {
            return Some(name.clone());
        }
        if let Some(environment) = self.environment.filter(|_| self.outline.topics.contains_key(text)) {
            let advice = "Limit this with “environments”, or declare the topic there too.";
            self.problems.error(&node.at, format!("{} is not declared for {environment}. {advice}", quoted(text)));
            return None;
        }
        let name = self.checked(node, names::check_topic)?;
        if !self.places.topics.contains_key(&name) {
            let mut hint = self.problems.suggest(text, self.topic_names.keys().copied());
            if hint.is_empty() && self.environment.is_some() && name == text && !self.outline.suffix.is_empty() {
                hint = format!(
                    " It gets no suffix unless you write “{}”.",
                    name.clone() + &self.outline.suffix.suffix(PLACEHOLDER)
                );
            }
            let severity = if self.context.strict { Severity::Error } else { Severity::Warning };
            self.problems.add(severity, &node.at, format!("The topic {} is not declared.{hint}", quoted(text)));
        }
        Some(name)
    }

    fn check_environment(&mut self, name: &str, at: &Position) {
        if !self.outline.environments.contains(&name) {
            let hint = self.problems.suggest(name, self.outline.environments.iter().copied());
            self.problems.error(at, format!("{} is not among the file's “environments”.{hint}", quoted(name)));
        }
    }

    /// Whether something that may be limited to some environments is in this one.
    pub fn applies(&mut self, node: &Node) -> bool {
        let Some(list) = node.get("environments") else { return true };
        if list.items().is_empty() {
            self.problems.error(&list.at, "Name at least one environment, or leave the key out.");
        }
        for item in list.items() {
            item.text().inspect(|name| self.check_environment(name, &item.at));
        }
        list.items().iter().any(|item| item.text() == self.environment)
    }

    /// A node, and then its override for this environment.
    pub fn layers<'n>(&mut self, node: &'n Node) -> Vec<&'n Node> {
        let mut layers = vec![node];
        // Defaults and presets are gone through again for each topic.
        let keys = node.entries().len() + node.entries_of("overrides").len();
        if self.budget.spend(keys / KEYS_PER_THING, &node.at, self.problems).is_none() {
            return Vec::new();
        }
        for entry in node.entries_of("overrides") {
            self.check_environment(&entry.key, &entry.at);
            layers.extend(Some(&entry.node).filter(|_| self.environment == Some(&entry.key)));
        }
        layers
    }

    /// Free text on one line, such as an organisation's name.
    pub fn line(&mut self, node: Option<&Node>) -> Option<String> {
        let (node, text) = node.zip(node?.text())?;
        self.problems.check(&node.at, names::check_line(text, 200)).map(|()| text.into())
    }

    pub fn team(&mut self, layers: &[&Node]) -> Option<String> {
        super::outline::label(last(layers, "team")?, self.problems).map(String::from)
    }

    pub fn description(&mut self, layers: &[&Node]) -> Option<String> {
        let node = last(layers, "description")?;
        let text = node.text()?.trim();
        self.problems.check(&node.at, names::check_text(text, MAX_DESCRIPTION)).map(|()| text.into())
    }
}
