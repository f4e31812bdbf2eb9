//! Grants of every kind, whether written under a topic, under a user or on their own.

use std::str::FromStr;

use model::acl::{CLUSTER, Operation, Pattern, Permission, Resource, Rule};
use model::declaration::DeclaredGrant;
use model::grant::{Connector, GrantSpec, Role, check_prefix};
use model::{choice, names};
use strum::VariantNames;

use super::reader::Reader;
use super::syntax::GRANT_KINDS;
use crate::problems::quoted;
use crate::yaml::Node;

impl Reader<'_> {
    /// The producers, consumers and denied users that are listed under a topic.
    pub fn read_clients(&mut self, topic: &str, layer: &Node, dead_letter: Option<&Node>) {
        for (key, role) in [("producers", Some(Role::Producer)), ("consumers", Some(Role::Consumer)), ("deny", None)] {
            for node in layer.items_of(key) {
                if self.afford(0, &node.at).is_none() {
                    return;
                }
                let Some(user) = self.grantee(node.get("user").unwrap_or(node), false) else { continue };
                let (topic, (group, transactional_id)) = (topic.to_string(), self.client_ids(node));
                let grant = match role {
                    Some(role) => GrantSpec::Topic { topic, role, group, transactional_id },
                    None => GrantSpec::Deny { topic },
                };
                self.declaration.grants.push(DeclaredGrant { user: user.clone(), grant });
                if role == Some(Role::Consumer) {
                    self.allow_dead_letters(&user, node.get("dead_letter").or(dead_letter));
                }
            }
        }
    }

    pub fn read_grant(&mut self, user: &str, node: &Node) {
        let Some(kind) = self.kind_of(node).filter(|_| self.applies(node)) else { return };
        let grants = match kind {
            _ if self.is_spent() => return,
            "streams" => Vec::from_iter(self.streams(node)),
            "connect" => Vec::from_iter(self.connect(node)),
            "acls" => {
                let rules: Vec<Rule> = node.items_of(kind).iter().flat_map(|acl| self.rules(acl)).collect();
                Vec::from_iter((!rules.is_empty()).then_some(GrantSpec::Custom { rules }))
            }
            _ => node.items_of(kind).iter().filter_map(|target| self.simple(kind, target, node)).collect(),
        };
        for grant in grants {
            for (field, message) in grant.problems() {
                self.problems.error(&node.get(field).unwrap_or(node).at, message);
            }
            self.declaration.grants.push(DeclaredGrant { user: user.into(), grant });
        }
        self.allow_dead_letters(user, node.get("dead_letter"));
    }

    fn kind_of(&mut self, node: &Node) -> Option<&'static str> {
        let Some((kind, own)) = GRANT_KINDS.iter().find(|(kind, _)| node.get(kind).is_some()) else {
            let kinds = GRANT_KINDS.map(|(kind, _)| kind).join(", ");
            self.problems.error(&node.at, format!("A grant needs one of: {kinds}."));
            return None;
        };
        for entry in node.entries().iter().filter(|entry| &*entry.key != *kind && !own.contains(&&*entry.key)) {
            if GRANT_KINDS.iter().any(|(other, keys)| *other == &*entry.key || keys.contains(&&*entry.key)) {
                let message = format!("“{}” doesn't go with “{kind}”. Start another grant with “-”.", entry.key);
                self.problems.error(&entry.at, message);
            }
        }
        if node.items_of(kind).is_empty() {
            self.problems.error(&node.at, format!("“{kind}” names nothing."));
        }
        Some(kind)
    }

    fn client_ids(&mut self, node: &Node) -> (Option<String>, Option<String>) {
        ["group", "transactional_id"].map(|key| self.checked(node.get(key)?, names::check_id)).into()
    }

    fn allow_dead_letters(&mut self, user: &str, topic: Option<&Node>) {
        if let Some(topic) = topic.and_then(|node| self.afford(0, &node.at).and_then(|()| self.topic(node))) {
            let grant = GrantSpec::Topic { topic, role: Role::Producer, group: None, transactional_id: None };
            self.declaration.grants.push(DeclaredGrant { user: user.into(), grant });
        }
    }

    /// A grant on one topic or one prefix.
    fn simple(&mut self, kind: &str, target: &Node, node: &Node) -> Option<GrantSpec> {
        self.afford(0, &target.at)?;
        let role = if kind.starts_with("produce") { Role::Producer } else { Role::Consumer };
        let (group, transactional_id) = self.client_ids(node);
        Some(match kind {
            "produce" | "consume" => GrantSpec::Topic { topic: self.topic(target)?, role, group, transactional_id },
            "deny" => GrantSpec::Deny { topic: self.topic(target)? },
            "create_prefix" => GrantSpec::Create { prefix: self.checked(target, check_prefix)? },
            _ => GrantSpec::Prefix { prefix: self.checked(target, check_prefix)?, role, group, transactional_id },
        })
    }

    fn topics_of(&mut self, node: &Node, key: &str) -> Vec<String> {
        node.items_of(key)
            .iter()
            .filter_map(|topic| self.afford(0, &topic.at).and_then(|()| self.topic(topic)))
            .collect()
    }

    fn streams(&mut self, node: &Node) -> Option<GrantSpec> {
        self.afford(0, &node.at)?;
        let (inputs, outputs) = (self.topics_of(node, "inputs"), self.topics_of(node, "outputs"));
        let application_id = self.checked(node.get("streams")?, names::check_label)?;
        Some(GrantSpec::Streams {
            application_id,
            inputs,
            outputs,
            exactly_once: node.flag_of("exactly_once") == Some(true),
        })
    }

    fn connect(&mut self, node: &Node) -> Option<GrantSpec> {
        self.afford(0, &node.at)?;
        let connectors = node.items_of("connectors").iter().filter_map(|node| self.connector(node)).collect();
        let [config, offset, status] = ["config_topic", "offset_topic", "status_topic"].map(|key| {
            if node.get(key).is_none() {
                self.problems.error(&node.at, "A worker needs “config_topic”, “offset_topic” and “status_topic”.");
            }
            self.topic(node.get(key)?)
        });
        let group = self.checked(node.get("connect")?, names::check_id)?;
        Some(GrantSpec::Connect {
            group,
            config_topic: config?,
            offset_topic: offset?,
            status_topic: status?,
            connectors,
            exactly_once: node.flag_of("exactly_once") == Some(true),
        })
    }

    fn connector(&mut self, node: &Node) -> Option<Connector> {
        self.afford(0, &node.at)?;
        Some(Connector {
            reads: self.topics_of(node, "reads"),
            writes: self.topics_of(node, "writes"),
            dead_letter_topic: node.get("dead_letter").and_then(|topic| self.topic(topic)),
            name: self.checked(node.get("name")?, names::check_id)?,
        })
    }

    /// The rules of one custom ACL: one for each of its operations.
    fn rules(&mut self, node: &Node) -> Vec<Rule> {
        let mut operations = Vec::new();
        for (key, permission) in [("allow", Permission::Allow), ("deny", Permission::Deny)] {
            operations.extend(node.items_of(key).iter().filter_map(|word| Some((permission, self.word(word)?))));
        }
        if node.items_of("allow").is_empty() && node.items_of("deny").is_empty() {
            self.problems.error(&node.at, "An ACL needs operations under “allow” or “deny”.");
        }
        let Some(base) = self.target(node) else { return Vec::new() };
        let rules: Vec<Rule> = operations
            .into_iter()
            .map_while(|(permission, operation)| {
                self.afford(base.name.len() + base.host.len(), &node.at)?;
                Some(Rule { permission, operation, ..base.clone() })
            })
            .collect();
        self.problems.check(&node.at, rules.iter().try_for_each(Rule::check));
        rules
    }

    fn target(&mut self, node: &Node) -> Option<Rule> {
        let resource = self.word(node.get("resource")?)?;
        let (pattern, name) = match (node.get("name"), node.get("prefix")) {
            (None, None) if resource == Resource::Cluster => (Pattern::Literal, CLUSTER.into()),
            (Some(name), None)
                if resource == Resource::Topic && !name.text().is_some_and(|t| t == "*" || names::is_internal(t)) =>
            {
                (Pattern::Literal, self.topic(name)?)
            }
            (Some(name), None) => (Pattern::Literal, self.name(name)?),
            (None, Some(prefix)) => (Pattern::Prefixed, self.name(prefix)?),
            _ => {
                self.problems.error(&node.at, "An ACL needs either a “name” or a “prefix”.");
                return None;
            }
        };
        let host = node.text_of("host").unwrap_or("*").into();
        Some(Rule { host, ..Rule::allow(Operation::All, resource, pattern, &name) })
    }

    /// One of Kafka's words in any of its spellings: `describe_configs`, `DESCRIBE_CONFIGS` or `DescribeConfigs`.
    fn word<T: VariantNames + FromStr>(&mut self, node: &Node) -> Option<T> {
        let text = node.text()?;
        let words: Vec<&str> = T::VARIANTS.iter().copied().filter(|word| *word != "other").collect();
        let found = choice::find(text, &words).and_then(|word| word.parse().ok());
        if found.is_none() {
            let hint = self.problems.suggest(text, words.iter().copied());
            self.problems.error(&node.at, format!("{} is not one of: {}.{hint}", quoted(text), words.join(", ")));
        }
        found
    }
}
