//! Writes a principal's ACLs as the grants that give exactly those.

use std::collections::{BTreeMap, BTreeSet};

use super::acl::{Acl, Operation, Pattern, Resource, Rule};
use super::declaration::DeclaredGrant;
use super::grant::{GrantSpec, Role};
use super::names::Principal;

const RULES_PER_GRANT: usize = 100;

/// Whether a file can name this user.
pub fn is_user(name: &str) -> bool {
    Principal::parse(name).is_ok_and(|principal| principal.name() == name)
}

/// Grants for these ACLs, and the ACLs that no file can hold.
pub fn into_declared(acls: impl IntoIterator<Item = Acl>) -> (Vec<DeclaredGrant>, Vec<Acl>) {
    let (mut held, mut unfit) = (BTreeMap::<String, BTreeSet<Rule>>::new(), Vec::new());
    for acl in acls {
        match acl.principal.strip_prefix("User:").filter(|user| *user == "*" || is_user(user)) {
            Some(user) if acl.rule.check().is_ok() => drop(held.entry(user.into()).or_default().insert(acl.rule)),
            _ => unfit.push(acl),
        }
    }
    let of_user = |(user, rules): (String, BTreeSet<Rule>)| {
        into_grants(&user, &rules).into_iter().map(move |grant| DeclaredGrant { user: user.clone(), grant })
    };
    (held.into_iter().flat_map(of_user).collect(), unfit)
}

/// Producers and consumers where they fit, and the rest as they are.
pub fn into_grants(user: &str, rules: &BTreeSet<Rule>) -> Vec<GrantSpec> {
    let is_group = |rule: &&Rule| **rule == Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, &rule.name);
    let mut groups: Vec<&String> =
        rules.iter().filter(is_group).filter(|r| !r.is_wildcard()).map(|r| &r.name).collect();
    groups.sort_by_key(|group| *group != user);
    let (mut grants, mut rest) = (Vec::new(), rules.clone());
    for rule in rules.iter().filter(|rule| user != "*" && rule.resource == Resource::Topic) {
        let role = if rule.operation == Operation::Read { Role::Consumer } else { Role::Producer };
        // Kafka doesn't record which group reads which topic, so the first topic gets all the groups.
        let is_first = !grants.iter().any(|grant: &GrantSpec| grant.role() == Some(Role::Consumer));
        let named = groups.iter().take(if is_first { groups.len() } else { 1 });
        let choices: Vec<Option<String>> = match role {
            Role::Consumer => named.map(|group| Some(group.to_string()).filter(|group| group != user)).collect(),
            Role::Producer => vec![None],
        };
        for group in choices {
            let (name, transactional_id) = (rule.name.clone(), None);
            let grant = match rule.pattern {
                Pattern::Literal => GrantSpec::Topic { topic: name, role, group, transactional_id },
                Pattern::Prefixed | Pattern::Glob => GrantSpec::Prefix { prefix: name, role, group, transactional_id },
            };
            let given = grant.clone().with_default_group(user).rules();
            if given.contains(rule) && given.is_subset(rules) && grant.problems().is_empty() {
                for rule in &given {
                    rest.remove(rule);
                }
                grants.push(grant);
            }
        }
    }
    // Apart, because a topic's owners may give these, and only admins the others.
    let (sights, others): (Vec<Rule>, Vec<Rule>) = rest.into_iter().partition(Rule::only_shows_a_topic);
    let custom = sights.chunks(RULES_PER_GRANT).chain(others.chunks(RULES_PER_GRANT));
    grants.extend(custom.map(|rules| GrantSpec::Custom { rules: rules.into() }));
    grants
}
