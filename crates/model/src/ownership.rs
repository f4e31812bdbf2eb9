//! Names and prefixes that a team can hold, and when two of them clash.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::acl::{Pattern, Resource, Rule};
use super::names::collision_key;

/// A topic, group or transactional id, or a prefix of them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct Name {
    pub resource: Resource,
    pub pattern: Pattern,
    pub name: String,
}

impl Name {
    pub fn literal(resource: Resource, name: &str) -> Self {
        Self { resource, pattern: Pattern::Literal, name: name.into() }
    }

    pub fn prefix(resource: Resource, name: &str) -> Self {
        Self { resource, pattern: Pattern::Prefixed, name: name.into() }
    }

    /// The name that a rule touches. Wildcards and the cluster are nobody's.
    pub fn of(rule: &Rule) -> Option<Self> {
        let ownable = !rule.is_wildcard() && !matches!(rule.resource, Resource::Cluster | Resource::Other);
        ownable.then(|| rule.area())
    }

    pub fn is_prefix(&self) -> bool {
        self.pattern == Pattern::Prefixed
    }

    /// With `*` after a prefix.
    pub fn starred(&self) -> String {
        format!("{}{}", self.name, if self.is_prefix() { "*" } else { "" })
    }

    /// The spelling under which names are compared.
    pub fn key(&self) -> String {
        if self.resource == Resource::Topic { collision_key(&self.name) } else { self.name.clone() }
    }

    /// Whether this names `other`, which is one name of the same kind.
    pub fn covers(&self, other: &str) -> bool {
        let same = |(a, b): (u8, u8)| {
            a == b || (self.resource == Resource::Topic && matches!((a, b), (b'.', b'_') | (b'_', b'.')))
        };
        let fits = if self.is_prefix() { other.len() >= self.name.len() } else { other.len() == self.name.len() };
        fits && self.name.bytes().zip(other.bytes()).all(same)
    }

    /// Whether everything that `other` names is also named by this.
    pub fn contains(&self, other: &Self) -> bool {
        self.resource == other.resource && (self.is_prefix() || !other.is_prefix()) && self.covers(&other.name)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(other) || other.contains(self)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} {}", self.resource.noun(), if self.is_prefix() { " prefix" } else { "" }, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_cover_plainly_and_dots_collide_only_in_topics() {
        let topic = |name| Name::literal(Resource::Topic, name);
        assert!(!Name::prefix(Resource::Topic, "pay-").overlaps(&topic("payroll-x")));
        assert!(Name::prefix(Resource::Topic, "pay.").overlaps(&topic("pay_x")));
        assert!(Name::prefix(Resource::Topic, "pay-eu-").overlaps(&Name::prefix(Resource::Topic, "pay-")));
        assert!(!Name::literal(Resource::Group, "a.b").overlaps(&Name::literal(Resource::Group, "a_b")));
        assert!(!topic("a").overlaps(&Name::literal(Resource::Group, "a")));
    }
}
