//! AWS IAM identities on Amazon MSK. Kafka's ACLs don't bind them, so a grant is a policy for their role.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::acl::{Operation, Pattern, Permission, Resource, Rule};
use super::names::user_name;

pub const UNBOUND: &str = "No ACL or quarantine binds a client that signs in through AWS IAM. Only its policy does.";

/// Whether a principal is the ARN of a role, a user or a role's session.
pub fn is_identity(principal: &str) -> bool {
    matches!(Vec::from_iter(user_name(principal).splitn(5, ':'))[..], ["arn", _, "iam" | "sts", "", _])
}

/// What precedes `:cluster/` in a cluster's ARN, and the name and id that follow.
fn parts(arn: &str) -> Option<(&str, &str)> {
    let (head, rest) = arn.split_once(":cluster/")?;
    let is_msk = matches!(Vec::from_iter(head.split(':'))[..], ["arn", _, "kafka", _, _]);
    (is_msk && rest.split('/').filter(|part| !part.is_empty()).count() == 2).then_some((head, rest))
}

/// The region and the name in a cluster's ARN.
pub fn region_and_name(arn: &str) -> Option<(&str, &str)> {
    let (head, rest) = parts(arn)?;
    head.split(':').nth(3).zip(rest.split('/').next())
}

fn actions(rule: &Rule) -> &'static [&'static str] {
    match (rule.resource, rule.operation) {
        (Resource::Topic, Operation::Read) => &["DescribeTopic", "ReadData"],
        (Resource::Topic, Operation::Write) => &["DescribeTopic", "WriteData"],
        (Resource::Topic, Operation::Create) => &["CreateTopic"],
        (Resource::Topic, Operation::Delete) => &["DescribeTopic", "DeleteTopic"],
        (Resource::Topic, Operation::Describe) => &["DescribeTopic"],
        (Resource::Topic, Operation::DescribeConfigs) => &["DescribeTopicDynamicConfiguration"],
        (Resource::Group, Operation::Read) => &["DescribeGroup", "AlterGroup"],
        (Resource::TransactionalId, Operation::Write) => &["DescribeTransactionalId", "AlterTransactionalId"],
        _ => &[],
    }
}

/// IAM reads `*`, `?` and `${…}` in a name as wildcards and variables.
fn literally(name: &str) -> String {
    name.chars().map(|c| if "*?$".contains(c) { format!("${{{c}}}") } else { c.into() }).collect()
}

/// The policy that allows just what these rules would. `None` if `arn` is no cluster's.
pub fn policy<'a>(arn: &str, rules: impl IntoIterator<Item = &'a Rule>) -> Option<Value> {
    let (head, cluster) = parts(arn)?;
    let mut allowed: BTreeMap<String, BTreeSet<&str>> = [(arn.to_string(), ["Connect"].into())].into();
    for rule in rules.into_iter().filter(|rule| rule.permission == Permission::Allow && !actions(rule).is_empty()) {
        let (kind, rest) =
            (rule.resource.noun().replace(' ', "-"), if rule.pattern == Pattern::Prefixed { "*" } else { "" });
        let resource = format!("{head}:{kind}/{cluster}/{}{rest}", literally(&rule.name));
        allowed.entry(resource).or_default().extend(actions(rule));
        if rule.operation == Operation::Write {
            allowed.entry(arn.into()).or_default().insert("WriteDataIdempotently");
        }
    }
    let statement = |(resource, actions): (String, BTreeSet<&str>)| {
        let actions = Vec::from_iter(actions.into_iter().map(|action| format!("kafka-cluster:{action}")));
        json!({"Effect": "Allow", "Action": actions, "Resource": resource})
    };
    let statements = Vec::from_iter(allowed.into_iter().map(statement));
    Some(json!({"Version": "2012-10-17", "Statement": statements}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_groups_name_is_no_wildcard_or_variable() {
        let rule = Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, "a?${aws:username}");
        let policy = policy("arn:aws:kafka:eu-north-1:1:cluster/shop/id-2", [&rule]).unwrap().to_string();
        assert!(policy.contains(r#""arn:aws:kafka:eu-north-1:1:group/shop/id-2/a${?}${$}{aws:username}""#), "{policy}");
    }
}
