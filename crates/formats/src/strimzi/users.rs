//! A KafkaUser's principal, quotas and ACLs.

use std::collections::BTreeSet;

use model::acl::{CLUSTER, Operation, Pattern, Permission, Resource, Rule};
use model::declaration::DeclaredUser;
use model::quota::{MUTATIONS, Quota};
use model::{choice, number, regroup};

use super::{Reader, as_stored, declare, syntax};
use crate::budget::weight;
use crate::yaml::Node;

/// The most that a certificate's common name holds.
const MAX_COMMON_NAME: usize = 64;
const QUOTAS: [(&str, &str); 4] = [
    ("producerByteRate", "producer_byte_rate"),
    ("consumerByteRate", "consumer_byte_rate"),
    ("requestPercentage", "request_percentage"),
    ("controllerMutationRate", MUTATIONS),
];
const OPERATIONS: [&str; 11] = [
    "Read",
    "Write",
    "Create",
    "Delete",
    "Alter",
    "Describe",
    "ClusterAction",
    "AlterConfigs",
    "DescribeConfigs",
    "IdempotentWrite",
    "All",
];

#[derive(PartialEq)]
pub struct User {
    pub declared: DeclaredUser,
    pub rules: BTreeSet<Rule>,
}

impl Reader {
    fn word(&mut self, node: &Node, words: &[&'static str]) -> Option<&'static str> {
        self.problems.check(&node.at, choice::among(node.text().unwrap_or_default(), words))
    }

    pub(super) fn read_user(&mut self, name: &Node, spec: &Node) {
        syntax::USER.check(spec, "spec", &spec.at, &mut self.problems);
        let (own, at) = (name.text().unwrap_or_default(), &name.at);
        let signs_in = spec
            .get("authentication")
            .and_then(|how| self.word(how.get("type").unwrap_or(how), &["scram-sha-512", "tls", "tls-external"]));
        if signs_in == Some("tls") && own.len() > MAX_COMMON_NAME {
            self.problems.error(at, format!("The name of a tls user has at most {MAX_COMMON_NAME} characters."));
        } else if !regroup::is_user(own) {
            self.problems.error(at, "This can't be the name of a Kafka user.");
        }
        let name = if matches!(signs_in, Some("tls" | "tls-external")) { format!("CN={own}") } else { own.into() };
        let mut rules = BTreeSet::new();
        if let Some(authorization) = spec.get("authorization") {
            authorization.get("type").and_then(|kind| self.word(kind, &["simple"]));
            rules.extend(authorization.items_of("acls").iter().filter_map(|acl| self.read_acl(acl)).flatten());
        }
        // Its credential is the operator's, which also removes the quotas that a manifest leaves out.
        let quota = Some(spec.get("quotas").map(|quotas| self.read_quotas(quotas)).unwrap_or_default());
        let declared = DeclaredUser { managed_elsewhere: true, quota, ..DeclaredUser::default() };
        declare(&mut self.users, name, User { declared, rules }, at, &mut self.problems);
    }

    fn read_quotas(&mut self, quotas: &Node) -> Quota {
        let values = QUOTAS.map(|(theirs, ours)| {
            let read = |node: &Node| {
                let expected = "Enter a whole number above 0.";
                let value = number::whole::<u32>(&as_stored(node.text()?), expected);
                self.problems.check(&node.at, value.and_then(|n| if n > 0 { Ok(n) } else { Err(expected.into()) }))
            };
            (ours, quotas.get(theirs).and_then(read))
        });
        Quota::from_entries(|key| values.iter().find(|(ours, _)| *ours == key)?.1.map(i64::from))
    }

    fn read_acl(&mut self, acl: &Node) -> Option<Vec<Rule>> {
        let operations = match (acl.get("operation"), acl.items_of("operations")) {
            (None, [_, ..]) => acl.items_of("operations"),
            (Some(one), []) => std::slice::from_ref(one),
            _ => {
                return self
                    .problems
                    .check(&acl.at, Err("Give this ACL either “operations” or one “operation”.".into()));
            }
        };
        let on = acl.get("resource")?;
        let resource =
            choice::read(self.word(on.get("type")?, &["topic", "group", "cluster", "transactionalId"])?).ok()?;
        let pattern = on.get("patternType").map_or(Some("literal"), |word| self.word(word, &["literal", "prefix"]))?;
        let permission = acl.get("type").map_or(Some("allow"), |word| self.word(word, &["allow", "deny"]))?;
        let (name, pattern) = match (resource, on.text_of("name")) {
            (Resource::Cluster, _) => (CLUSTER, Pattern::Literal),
            (_, Some(name)) => (name, if pattern == "prefix" { Pattern::Prefixed } else { Pattern::Literal }),
            (_, None) => return self.problems.check(&on.at, Err("This resource needs “name”.".into())),
        };
        let rule = Rule {
            permission: if permission == "deny" { Permission::Deny } else { Permission::Allow },
            host: acl.text_of("host").unwrap_or("*").into(),
            ..Rule::allow(Operation::All, resource, pattern, name)
        };
        self.budget.spend(weight(name.len()) * operations.len(), &acl.at, &mut self.problems)?;
        let each = |node: &Node| {
            let rule = Rule { operation: choice::read(self.word(node, &OPERATIONS)?).ok()?, ..rule.clone() };
            self.problems.check(&on.at, rule.check().map(|()| rule))
        };
        operations.iter().map(each).collect()
    }
}
