//! A live cluster as a declaration whose plan is empty.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use super::Direct;
use crate::model::acl::{Operation, Pattern, Resource, Rule};
use crate::model::configs;
use crate::model::declaration::{Declaration, DeclaredGrant, DeclaredTopic, DeclaredUser};
use crate::model::grant::{GrantSpec, Role};
use crate::model::names::Principal;
use crate::model::quota::Quota;
use crate::model::topic::{MAX_PARTITIONS, TopicSpec};

const RULES_PER_GRANT: usize = 100;

impl Direct {
    /// Also says what a declaration can't hold, and is left out.
    pub async fn export(&self) -> anyhow::Result<(Declaration, Vec<String>)> {
        let snapshot = self.kafka.snapshot().await.context("can't read the cluster")?;
        let (mut declaration, mut warnings) = (Declaration::default(), Vec::new());
        for (name, topic) in snapshot.topics {
            let TopicSpec { partitions, replication_factor, configs } = topic.spec();
            // Without one of its overrides, applying the export would reset it.
            if let Some((key, _)) = configs.iter().find(|(key, value)| configs::normalise(key, value).is_err()) {
                warnings.push(format!("The topic {name} is inactive, because a file can't hold its {key}."));
                declaration.inactive.insert(name);
                continue;
            }
            let (partitions, replication_factor) =
                (Some(partitions).filter(|n| *n <= MAX_PARTITIONS), Some(replication_factor));
            declaration
                .topics
                .insert(name, DeclaredTopic { partitions, replication_factor, configs, ..Default::default() });
        }
        if snapshot.acls.is_none() {
            warnings.push("The caller may not read ACLs, so no grant is exported.".into());
        }
        let mut held: BTreeMap<String, BTreeSet<Rule>> = BTreeMap::new();
        for acl in snapshot.acls.unwrap_or_default() {
            match acl.principal.strip_prefix("User:").filter(|user| *user == "*" || is_user(user)) {
                Some(user) if acl.rule.check().is_ok() => drop(held.entry(user.into()).or_default().insert(acl.rule)),
                _ => warnings.push(format!("A file can't hold this ACL, so it is left out: {acl}")),
            }
        }
        for (user, rules) in held {
            let grants = into_grants(&user, &rules).into_iter();
            declaration.grants.extend(grants.map(|grant| DeclaredGrant { user: user.clone(), grant }));
        }
        let quotas = self.kafka.quotas().await.unwrap_or_else(|why| {
            warnings.push(format!("No quota is exported: {why}"));
            BTreeMap::new()
        });
        for (user, quota) in quotas.into_iter().filter(|(_, quota)| *quota != Quota::default()) {
            if is_user(&user) && quota.problems().is_empty() {
                declaration.users.insert(user, DeclaredUser { quota: Some(quota), ..DeclaredUser::default() });
            } else {
                warnings.push(format!("A file can't hold the quota of {user}, so it is left out."));
            }
        }
        Ok((declaration, warnings))
    }
}

fn is_user(name: &str) -> bool {
    Principal::parse(name).is_ok_and(|principal| principal.name() == name)
}

/// Grants that together hold exactly these rules: producers and consumers where they fit, and the rest as they are.
pub(super) fn into_grants(user: &str, rules: &BTreeSet<Rule>) -> Vec<GrantSpec> {
    let is_group = |rule: &&Rule| **rule == Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, &rule.name);
    let groups: Vec<&String> = rules.iter().filter(is_group).map(|rule| &rule.name).collect();
    // Kafka doesn't record which group reads which topic, so only a sole group is named.
    let group = match groups[..] {
        [only] if only != user => Some(only.clone()),
        _ => None,
    };
    let (mut grants, mut rest) = (Vec::new(), rules.clone());
    for rule in rules.iter().filter(|rule| user != "*" && rule.resource == Resource::Topic) {
        let (role, group) =
            if rule.operation == Operation::Read { (Role::Consumer, group.clone()) } else { (Role::Producer, None) };
        let grant = match rule.pattern {
            Pattern::Literal => GrantSpec::Topic { topic: rule.name.clone(), role, group, transactional_id: None },
            Pattern::Prefixed => GrantSpec::Prefix { prefix: rule.name.clone(), role, group, transactional_id: None },
        };
        let given = grant.clone().with_default_group(user).rules();
        if given.contains(rule) && given.is_subset(rules) && grant.problems().is_empty() {
            for rule in &given {
                rest.remove(rule);
            }
            grants.push(grant);
        }
    }
    grants.extend(Vec::from_iter(rest).chunks(RULES_PER_GRANT).map(|rules| GrantSpec::Custom { rules: rules.into() }));
    grants
}
