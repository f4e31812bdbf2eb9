//! Aiven's three kinds of ACL: Kafka's, which are written here, its own, which are only read, and the registry's.

use std::collections::BTreeSet;

use model::acl::Operation::{All, Delete, Read, Write};
use model::acl::{Acl, Operation, Pattern, Resource, Rule};
use model::names::{self, EVERYONE, user_name};
use model::schema::word;
use serde::Deserialize;
use serde_json::json;

use super::Aiven;
use crate::rest::Result;

const NATIVE: [&str; 2] = ["kafka", "acl"];
const REGISTRY: [&str; 3] = ["kafka", "schema-registry", "acl"];

#[derive(Deserialize)]
struct Native {
    id: String,
    principal: String,
    host: Option<String>,
    resource_type: String,
    resource_name: String,
    pattern_type: String,
    operation: String,
    permission_type: String,
}

/// One of Aiven's own, or of the registry's.
#[derive(Deserialize)]
struct Own {
    #[serde(default)]
    id: String,
    username: String,
    #[serde(alias = "topic")]
    resource: String,
    permission: String,
}

#[derive(Deserialize)]
struct Listed {
    kafka_acl: Option<Vec<Native>>,
    acl: Option<Vec<Own>>,
}

/// All three kinds as they were, for some writes in a row.
pub struct Ledger {
    native: Vec<(String, Acl)>,
    own: Vec<Own>,
    registry: Vec<Own>,
}

impl Native {
    fn read(self) -> Option<(String, Acl)> {
        let rule = Rule {
            resource: word(&self.resource_type).unwrap_or(Resource::Other),
            name: self.resource_name,
            pattern: word(&self.pattern_type).ok()?,
            operation: word(&self.operation).unwrap_or(Operation::Other),
            permission: word(&self.permission_type).ok()?,
            host: self.host.unwrap_or("*".into()),
        };
        Some((self.id, rule.of(&self.principal)))
    }
}

impl Own {
    /// Whatever its topic, one that reads also opens every group, and one that writes every transactional id.
    fn rules(&self) -> Vec<Rule> {
        let on_topics: &[Operation] = match self.permission.as_str() {
            _ if names::check_topic(&self.resource.replace(['*', '?'], "x")).is_err()
                && !names::is_internal(&self.resource) =>
            {
                &[]
            }
            "read" => &[Read],
            "write" => &[Write],
            "readwrite" => &[Read, Write],
            _ => &[All],
        };
        let rule = |operation, resource, name| Rule::allow(operation, resource, Pattern::Glob, name);
        let mut rules =
            Vec::from_iter(on_topics.iter().map(|operation| rule(*operation, Resource::Topic, &self.resource)));
        if self.permission != "write" {
            rules.extend([Read, Delete].map(|operation| rule(operation, Resource::Group, "*")));
        }
        rules.extend((self.permission != "read").then(|| rule(Write, Resource::TransactionalId, "*")));
        rules
    }
}

fn is_pattern(user: &str) -> bool {
    user != "*" && user.contains(['*', '?'])
}

/// The registry's ACLs that go with a right on topics: a user, a resource and a permission. They name the key's and the
/// value's subject, since `orders-*` would take in those of `orders-eu`.
fn on_subjects(Acl { principal, rule }: &Acl) -> Vec<[String; 3]> {
    let subjects = match rule.topic() {
        _ if rule.resource != Resource::Topic || !rule.gives_use() || rule.host != "*" => Vec::new(),
        Some(topic) => vec![format!("{topic}-key"), format!("{topic}-value")],
        None => vec![format!("{}*", rule.area().name)],
    };
    let permission = if rule.operation == Read { "schema_registry_read" } else { "schema_registry_write" };
    subjects
        .iter()
        .map(|subject| [user_name(principal).into(), format!("Subject:{subject}"), permission.into()])
        .collect()
}

impl Ledger {
    /// Each with the name, or the pattern of names, that it is for.
    fn rules(&self) -> impl Iterator<Item = (&str, Rule)> {
        let own = self.own.iter().flat_map(|own| own.rules().into_iter().map(|rule| (own.username.as_str(), rule)));
        self.native.iter().map(|(_, acl)| (user_name(&acl.principal), acl.rule.clone())).chain(own)
    }
}

impl Aiven {
    async fn ledger_with(&self, registry: bool) -> Result<Ledger> {
        let listed: Listed = self.api.get(&self.path(&NATIVE)).await?;
        let registry = if registry { self.api.get::<Listed>(&self.path(&REGISTRY)).await?.acl } else { None };
        let native = listed.kafka_acl.into_iter().flatten().filter_map(Native::read).collect();
        Ok(Ledger { native, own: listed.acl.unwrap_or_default(), registry: registry.unwrap_or_default() })
    }

    pub async fn ledger(&self) -> Result<Ledger> {
        self.ledger_with(self.grants_subjects).await
    }

    /// One for a pattern of users is given for each user that it matches, as a glob, so that it is never removed for one.
    pub async fn acls(&self) -> Result<BTreeSet<Acl>> {
        let ledger = self.ledger_with(false).await?;
        let users = if ledger.rules().any(|(who, _)| is_pattern(who)) { self.users().await? } else { BTreeSet::new() };
        let mut all = BTreeSet::new();
        for (who, mut rule) in ledger.rules() {
            if !is_pattern(who) {
                all.insert(rule.of(&format!("User:{who}")));
                continue;
            }
            if std::mem::replace(&mut rule.pattern, Pattern::Glob) == Pattern::Prefixed {
                rule.name.push('*');
            }
            all.extend(
                users.iter().filter(|user| names::matches(who, user)).map(|user| rule.of(&format!("User:{user}"))),
            );
        }
        Ok(all)
    }

    /// Those of the names that ACLs of any kind would give more than everyone has.
    pub async fn with_rights(&self, wanted: &[String]) -> Result<BTreeSet<String>> {
        let ledger = self.ledger().await?;
        let holders = ledger.rules().map(|(who, _)| who).chain(ledger.registry.iter().map(|own| own.username.as_str()));
        let holders = BTreeSet::from_iter(holders.filter(|who| *who != user_name(EVERYONE)));
        Ok(wanted.iter().filter(|name| holders.iter().any(|who| names::matches(who, name))).cloned().collect())
    }

    /// Kafka's ACL comes last, so while it is there, so are the registry's.
    pub async fn add_acl(&self, acl: &Acl) -> Result<()> {
        for [username, resource, permission] in on_subjects(acl).into_iter().filter(|_| self.grants_subjects) {
            self.ensure(&REGISTRY, &json!({"username": username, "resource": resource, "permission": permission}))
                .await?;
        }
        let Rule { resource, name, pattern, operation, permission, host } = &acl.rule;
        let body = json!({
            "principal": acl.principal,
            "host": host,
            "resource_type": format!("{resource:?}"),
            "resource_name": name,
            "pattern_type": pattern.to_string().to_uppercase(),
            "operation": format!("{operation:?}"),
            "permission_type": permission.to_string().to_uppercase(),
        });
        self.ensure(&NATIVE, &body).await
    }

    /// The registry's go first, so that none is left once Kafka's is gone. `leaving` are all that go with it.
    pub async fn remove_acl(&self, ledger: &Ledger, leaving: &[Acl], acl: &Acl) -> Result<()> {
        let own = ledger.native.iter().filter(|(_, other)| other.principal == acl.principal);
        let staying = own.clone().map(|(_, other)| other).filter(|other| !leaving.contains(other));
        let ending = &BTreeSet::from_iter(on_subjects(acl)) - &staying.flat_map(on_subjects).collect();
        for Own { id, username, resource, permission } in &ledger.registry {
            if ending.iter().any(|one| one.iter().eq([username, resource, permission])) {
                self.api.delete(&self.path(&[&REGISTRY[..], &[id]].concat()), None).await?;
            }
        }
        for (id, _) in own.filter(|(_, other)| other == acl) {
            self.api.delete(&self.path(&[&NATIVE[..], &[id]].concat()), None).await?;
        }
        Ok(())
    }
}
