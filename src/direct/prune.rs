//! What is in a declaration's scope without being declared, and what must stay all the same.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use model::acl::{Acl, Operation, Permission, Resource, Rule};
use model::declaration::{Declaration, Only};
use model::{count, names};

use super::changes::{acls_of, is_left_alone};
use super::{Live, Run};

pub fn check(run: &Run) -> anyhow::Result<()> {
    let scope = &run.declaration.scope;
    ensure!(
        !run.declaration.is_empty(),
        "--prune is refused: nothing is declared, and an empty file never means “delete everything”"
    );
    ensure!(
        (run.includes(Only::Topics) && !scope.prefixes.is_empty())
            || (run.includes(Only::Acls) && !scope.principals.is_empty()),
        "--prune is refused: say what is yours to delete, as topic prefixes and principals under “scope”"
    );
    let is_boundless = |name: &String| name.is_empty() || name == "*";
    ensure!(
        !scope.prefixes.iter().chain(&scope.principals).any(is_boundless),
        "--prune is refused: a scope has no wildcard"
    );
    Ok(())
}

pub fn in_scope(declaration: &Declaration, topic: &str) -> bool {
    declaration.scope.prefixes.iter().any(|prefix| topic.starts_with(prefix))
}

/// Why a topic is never deleted, whatever the files say.
pub fn belongs_to_a_system(topic: &str) -> Option<&'static str> {
    let is_streams = ["-changelog", "-repartition"].iter().any(|end| topic.ends_with(end))
        || ["-subscription-registration", "-subscription-response"]
            .iter()
            .any(|part| topic.to_lowercase().contains(part));
    if topic.starts_with('_') {
        Some("a name that starts with “_” is internal")
    } else {
        is_streams.then_some("it is named like a Kafka Streams application's own")
    }
}

pub struct Guards<'a> {
    declared: &'a Declaration,
    live: &'a Live,
    /// The declaration, and the other environments that are on this cluster too.
    present: Vec<&'a Declaration>,
    /// What those need.
    needed: BTreeSet<Acl>,
}

fn all_acls(declaration: &Declaration) -> BTreeSet<Acl> {
    declaration.grants.iter().flat_map(acls_of).collect()
}

impl<'a> Guards<'a> {
    pub fn new(run: &'a Run, live: &'a Live) -> Self {
        let declared = &run.declaration;
        let mut guards = Self { declared, live, present: vec![declared], needed: all_acls(declared) };
        let neighbours: Vec<_> = run.others.iter().filter(|other| guards.is_here(other)).collect();
        guards.needed.extend(neighbours.iter().flat_map(|other| all_acls(other)));
        guards.present.extend(neighbours);
        guards
    }

    /// Whether the cluster has a topic that only another environment accounts for.
    fn is_here(&self, other: &Declaration) -> bool {
        let (acls, declared) = (all_acls(other), self.declared);
        let is_foreign = |name: &str| !declared.topics.contains_key(name) && !declared.inactive.contains(name);
        let reaches = |rule: &Rule| {
            let from_name = self.live.broker.topic_names.range(rule.name.clone()..);
            from_name.take_while(|name| rule.covers(Resource::Topic, name)).any(|name| is_foreign(name))
        };
        other
            .topics
            .keys()
            .chain(&other.inactive)
            .any(|name| is_foreign(name) && self.live.broker.topic_names.contains(name))
            || acls.difference(&self.needed).any(|acl| !acl.rule.is_wildcard() && reaches(&acl.rule))
    }

    pub fn undeclared_topics(&self, warnings: &mut Vec<String>) -> Vec<&'a String> {
        let rules = || self.needed.iter().map(|acl| &acl.rule).filter(|rule| !rule.is_wildcard());
        let named: BTreeSet<&str> = rules().filter_map(Rule::topic).collect();
        let creators: Vec<&Rule> = rules()
            .filter(|rule| {
                matches!(rule.operation, Operation::Create | Operation::All) && rule.permission == Permission::Allow
            })
            .collect();
        let reason_to_keep = |name: &str| {
            if self.declared.topics.is_empty() {
                Some("no topic at all is declared")
            } else if creators.iter().any(|rule| rule.covers(Resource::Topic, name)) {
                Some("a declared application may have made it")
            } else if named.contains(name) {
                Some("a grant still names it")
            } else {
                belongs_to_a_system(name)
            }
        };
        let is_known = |name: &str| self.present.iter().any(|d| d.topics.contains_key(name) || d.leaves_alone(name));
        let mut doomed = Vec::new();
        for name in self.live.broker.topic_names.iter().filter(|name| in_scope(self.declared, name) && !is_known(name))
        {
            match reason_to_keep(name) {
                Some(why) => warnings.push(format!("The undeclared topic {name} is never pruned, because {why}.")),
                None => doomed.push(name),
            }
        }
        doomed
    }

    /// By user.
    pub fn undeclared_acls(&self, warnings: &mut Vec<String>) -> BTreeMap<String, Vec<Acl>> {
        let mut held: BTreeMap<String, Vec<&Acl>> =
            self.declared.scope.principals.iter().map(|user| (format!("User:{user}"), Vec::new())).collect();
        for acl in &self.live.broker.acls {
            held.get_mut(&acl.principal).into_iter().for_each(|all| all.push(acl));
        }
        let mut by_user = BTreeMap::new();
        for (principal, acls) in held {
            let (user, doomed) = (names::user_name(&principal), self.dispensable(&acls));
            if doomed.is_empty() {
                continue;
            }
            if self.live.caller.contains(&user.to_lowercase()) {
                let kept = count(doomed.len(), "undeclared ACL");
                warnings.push(format!("The caller's own ACLs are never pruned: {user} keeps {kept}."));
            } else {
                by_user.insert(user.to_string(), doomed);
            }
        }
        by_user
    }

    /// Among one principal's ACLs. A client of a topic that is left alone keeps its groups and transactional ids.
    fn dispensable(&self, acls: &[&Acl]) -> Vec<Acl> {
        let left_alone = |acl: &Acl| self.present.iter().any(|declaration| is_left_alone(declaration, acl));
        let still = |operation| {
            let uses = |rule: &Rule| rule.gives_use() && [operation, Operation::All].contains(&rule.operation);
            acls.iter().any(|acl| left_alone(acl) && uses(&acl.rule))
        };
        let (reads, writes) = (still(Operation::Read), still(Operation::Write));
        let is_spared = |acl: &Acl| match acl.rule.resource {
            Resource::Group => reads,
            Resource::TransactionalId => writes,
            _ => left_alone(acl),
        };
        let all = acls.iter().copied();
        all.filter(|acl| acl.rule.is_writable() && !self.needed.contains(acl) && !is_spared(acl)).cloned().collect()
    }
}
