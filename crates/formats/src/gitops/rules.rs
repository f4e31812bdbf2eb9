//! The ACLs that kafka-gitops gives services and users, in its order, since they are numbered by it.

use model::acl::Operation::{Alter, AlterConfigs, Create, Delete, Describe, DescribeConfigs, Read, Write};
use model::acl::Resource::{Cluster, Group, Topic};
use model::acl::{CLUSTER, Operation, Pattern, Permission, Resource, Rule};

use super::plan_file::word;
use super::syntax::SERVICE_KEYS;
use crate::problems::{Problems, quoted};
use crate::yaml::{Entry, Node};

#[derive(Default)]
struct Rules(Vec<Rule>);

fn names<'a>(node: &'a Node, key: &str) -> Vec<&'a str> {
    node.items_of(key).iter().filter_map(Node::text).collect()
}

impl Rules {
    fn allow(&mut self, operations: &[Operation], resource: Resource, name: &str) {
        self.0.extend(operations.iter().map(|operation| Rule::allow(*operation, resource, Pattern::Literal, name)));
    }

    /// What a service or a connector produces and consumes. True if it consumes anything.
    fn flows(&mut self, node: &Node, describe: bool) -> bool {
        let (produces, consumes) = (names(node, "produces"), names(node, "consumes"));
        produces.iter().for_each(|topic| self.allow(&[Write], Topic, topic));
        consumes.iter().for_each(|topic| self.allow(&[Read], Topic, topic));
        let mut seen = std::collections::HashSet::new();
        for topic in consumes.iter().chain(&produces).filter(|topic| describe && seen.insert(**topic)) {
            self.allow(&[Describe], Topic, topic);
        }
        !consumes.is_empty()
    }
}

/// The id that a Streams service's own topics start with. Other services have none.
pub fn application_id(service: &Entry) -> Option<&str> {
    service
        .node
        .text_of("type")?
        .eq_ignore_ascii_case("kafka-streams")
        .then(|| service.node.text_of("application-id").unwrap_or(&service.key))
}

pub fn of_service(service: &Entry, describe: bool, problems: &mut Problems) -> Vec<Rule> {
    let (name, node, mut rules) = (&*service.key, &service.node, Rules::default());
    let Some(kind) = node.get("type") else { return Vec::new() };
    let Some((kind, own_keys)) =
        SERVICE_KEYS.iter().find(|(known, _)| kind.text().is_some_and(|text| known.eq_ignore_ascii_case(text)))
    else {
        problems.error(&kind.at, "A service's type is application, kafka-streams or kafka-connect.");
        return Vec::new();
    };
    for entry in node.entries().iter().filter(|entry| SERVICE_KEYS.iter().any(|(_, keys)| keys.contains(&&*entry.key)))
    {
        if !own_keys.contains(&&*entry.key) {
            problems.error(&entry.at, format!("{} is not a key of a service of type {kind}.", quoted(&entry.key)));
        }
    }
    let (consumes, group) = (rules.flows(node, describe), node.text_of("group-id").unwrap_or(name));
    if let Some(id) = application_id(service) {
        let own = [Read, Write, Describe, Delete, Create, Alter, AlterConfigs, DescribeConfigs];
        rules.0.extend(own.map(|operation| Rule::allow(operation, Topic, Pattern::Prefixed, id)));
        rules.allow(&[Read, Describe, Delete], Group, id);
        rules.allow(&[DescribeConfigs], Cluster, CLUSTER);
    } else if *kind == "kafka-connect" {
        let storage = [("config", "configs"), ("offset", "offsets"), ("status", "status")].map(|(key, word)| {
            let given = node.get("storage-topics").and_then(|topics| topics.text_of(key));
            given.map_or_else(|| format!("connect-{word}-{name}"), String::from)
        });
        for operation in [Read, Write] {
            storage.iter().for_each(|topic| rules.allow(&[operation], Topic, topic));
        }
        rules.allow(&[Read], Group, group);
        for connector in node.entries_of("connectors") {
            if rules.flows(&connector.node, describe) {
                rules.allow(&[Read], Group, &format!("connect-{}", connector.key));
            }
        }
    } else if consumes {
        rules.allow(&[Read], Group, group);
    }
    rules.0
}

pub fn of_user(user: &Node, problems: &mut Problems) -> Vec<Rule> {
    let mut rules = Rules::default();
    for role in user.items_of("roles") {
        match role.text().unwrap_or_default().to_lowercase().as_str() {
            "reader" => [Topic, Group].into_iter().for_each(|resource| rules.allow(&[Read], resource, "*")),
            "writer" => rules.allow(&[Write], Topic, "*"),
            "operator" => {
                rules.allow(&[Describe], Cluster, CLUSTER);
                rules.allow(&[Describe, DescribeConfigs], Topic, "*");
                rules.allow(&[Read, Describe], Group, "*");
            }
            _ => problems.error(&role.at, "A role is reader, writer or operator."),
        }
    }
    rules.0
}

/// A custom ACL. Two words pass kafka-gitops' validation and can't be written here, so they only stop a plan.
pub fn custom(node: &Node, problems: &mut Problems, blockers: &mut Problems) -> Option<Rule> {
    for (key, unusable) in [("type", "DELEGATION_TOKEN"), ("pattern", "MATCH")] {
        if let Some(value) = node.get(key).filter(|value| value.text() == Some(unusable)) {
            blockers.error(&value.at, format!("An ACL with the {key} {unusable} is not supported."));
            return None;
        }
    }
    fn read<T: word::Word>(node: &Node, key: &str, problems: &mut Problems) -> Option<T> {
        let value = node.get(key)?;
        problems.check(&value.at, word::read(value.text()?))
    }
    let (resource, pattern) = (read(node, "type", problems), read(node, "pattern", problems));
    let (operation, permission) = (read(node, "operation", problems), read(node, "permission", problems));
    let (name, host) = (node.text_of("name")?.into(), node.text_of("host").unwrap_or("*").into());
    Some(Rule {
        resource: resource?,
        name,
        pattern: pattern?,
        operation: operation?,
        permission: permission.unwrap_or(Permission::Allow),
        host,
    })
}
