//! Turns ACLs that another tool made into grants that hold exactly those ACLs.

use std::collections::{BTreeMap, BTreeSet};

use super::acl::{Acl, Operation, Permission, Rule};
use super::grant::{GrantSpec, Role};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AdoptedGrant {
    pub principal: String,
    /// The topic that the grant belongs to, when its rules name just that one.
    pub topic: Option<String>,
    pub spec: GrantSpec,
    pub rules: BTreeSet<Rule>,
}

/// Groups ACLs into grants without adding or dropping one.
///
/// Group and transactional-id ACLs stay apart from any topic's grant. The client may use them for
/// topics that the portal doesn't know, so revoking one topic must leave them.
pub fn into_grants(acls: impl IntoIterator<Item = Acl>) -> Vec<AdoptedGrant> {
    let mut sets: BTreeMap<(String, Option<String>), BTreeSet<Rule>> = BTreeMap::new();
    for Acl { principal, rule } in acls {
        sets.entry((principal, rule.topic().map(String::from))).or_default().insert(rule);
    }
    let mut grants = Vec::new();
    for ((principal, topic), rules) in sets {
        let mut rest = rules.clone();
        for (role, main, companions) in ROLES {
            let plain = |rule: &&Rule| rule.permission == Permission::Allow && rule.host == "*";
            let Some(name) = topic.as_ref().filter(|_| rules.iter().filter(plain).any(|r| r.operation == main)) else {
                continue;
            };
            let belongs = |rule: &&Rule| rule.operation == main || companions.contains(&rule.operation);
            let held: BTreeSet<Rule> = rules.iter().filter(plain).filter(belongs).cloned().collect();
            rest.retain(|rule| !held.contains(rule));
            let spec = GrantSpec::Topic { topic: name.clone(), role, group: None, transactional_id: None };
            grants.push(AdoptedGrant { principal: principal.clone(), topic: topic.clone(), spec, rules: held });
        }
        if !rest.is_empty() {
            let spec = GrantSpec::Custom { rules: rest.iter().cloned().collect() };
            grants.push(AdoptedGrant { principal, topic, spec, rules: rest });
        }
    }
    grants
}

/// Each role, the operation that defines it, and those that tools commonly add beside it.
const ROLES: [(Role, Operation, &[Operation]); 2] = [
    (Role::Producer, Operation::Write, &[Operation::Describe, Operation::DescribeConfigs, Operation::Create]),
    (Role::Consumer, Operation::Read, &[Operation::Describe, Operation::DescribeConfigs]),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::acl::{Pattern, Resource};

    #[test]
    fn the_grants_hold_exactly_the_acls() {
        let on = |resource, name, operation| Rule::allow(operation, resource, Pattern::Literal, name).of("User:a");
        let mut acls = BTreeSet::from([
            on(Resource::Topic, "t", Operation::Read),
            on(Resource::Topic, "t", Operation::Write),
            on(Resource::Topic, "t", Operation::Describe),
            on(Resource::Topic, "u", Operation::All),
            on(Resource::Group, "g", Operation::Read),
        ]);
        acls.extend(Rule::shut_out("t").map(|rule| rule.of("User:b")));
        let grants = into_grants(acls.clone());
        let held: BTreeSet<Acl> = grants.iter().flat_map(|g| g.rules.iter().map(|r| r.of(&g.principal))).collect();
        assert_eq!(held, acls);
        let summaries: Vec<_> = grants.iter().map(|g| g.spec.summary()).collect();
        assert_eq!(summaries, ["1 custom ACL", "producer of t", "consumer of t", "1 custom ACL", "2 custom ACLs"]);
    }
}
