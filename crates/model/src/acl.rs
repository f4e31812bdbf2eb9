//! ACLs.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::names::{self, EVERYONE};
use super::ownership::Name;
use super::word_enum;

word_enum! {
    /// `Other` is a type that the client library can't name. It is read and never written.
    Resource { Topic, Group, Cluster, TransactionalId, Other }
}
word_enum! {
    /// `Glob` is for Aiven's own ACLs, whose names take `*` and `?`. They are read and never written.
    Pattern { Literal, Prefixed, Glob }
}
word_enum! {
    Operation { All, Read, Write, Create, Delete, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite, Other }
}
word_enum! {
    Permission { Allow, Deny }
}

pub const CLUSTER: &str = "kafka-cluster";

impl Resource {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Topic => "topic",
            Self::Group => "group",
            Self::Cluster => "cluster",
            Self::TransactionalId => "transactional id",
            Self::Other => "resource",
        }
    }
}

fn any_host() -> String {
    "*".into()
}

/// An ACL without its principal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    pub resource: Resource,
    pub name: String,
    pub pattern: Pattern,
    pub operation: Operation,
    pub permission: Permission,
    #[serde(default = "any_host")]
    pub host: String,
}

impl Rule {
    pub fn allow(operation: Operation, resource: Resource, pattern: Pattern, name: &str) -> Self {
        Self { resource, name: name.into(), pattern, operation, permission: Permission::Allow, host: any_host() }
    }

    /// The pair that shuts a principal out of one topic, whatever else allows it in.
    pub fn shut_out(topic: &str) -> [Self; 2] {
        [Operation::Read, Operation::Write].map(|operation| Self {
            permission: Permission::Deny,
            ..Self::allow(operation, Resource::Topic, Pattern::Literal, topic)
        })
    }

    pub fn of(&self, principal: &str) -> Acl {
        Acl { principal: principal.into(), rule: self.clone() }
    }

    pub fn is_wildcard(&self) -> bool {
        self.pattern != Pattern::Prefixed && self.name == "*"
    }

    /// All that the rule covers. A wildcard is the empty prefix.
    pub fn area(&self) -> Name {
        match (self.pattern, self.name.split_once(['*', '?'])) {
            _ if self.is_wildcard() => Name::prefix(self.resource, ""),
            (Pattern::Glob, Some((start, _))) => Name::prefix(self.resource, start),
            (Pattern::Glob | Pattern::Literal, _) => Name::literal(self.resource, &self.name),
            (Pattern::Prefixed, _) => Name::prefix(self.resource, &self.name),
        }
    }

    /// For a name or prefix within its area: whether it covers all of that. A glob may cover only a part of its area.
    pub fn fills(&self, on: &Name) -> bool {
        self.pattern != Pattern::Glob
            || (names::matches(&self.name, &on.name) && (!on.is_prefix() || self.name.ends_with('*')))
    }

    /// The one topic that this rule names, if it names just one.
    pub fn topic(&self) -> Option<&str> {
        let is_one = match self.pattern {
            Pattern::Literal => !self.is_wildcard(),
            Pattern::Prefixed => false,
            Pattern::Glob => !self.name.contains(['*', '?']),
        };
        (self.resource == Resource::Topic && is_one).then_some(&self.name)
    }

    /// Whether the rule lets a client use its resource, and not just look at or administer it.
    pub fn gives_use(&self) -> bool {
        self.permission == Permission::Allow
            && matches!(self.operation, Operation::Read | Operation::Write | Operation::All)
    }

    /// Whether the rule lets a client see that one topic exists, and no more.
    pub fn only_shows_a_topic(&self) -> bool {
        self.topic()
            .is_some_and(|topic| *self == Self::allow(Operation::Describe, Resource::Topic, Pattern::Literal, topic))
    }

    /// Whether the rule can be sent to a broker as it was read.
    pub fn is_writable(&self) -> bool {
        self.resource != Resource::Other && self.operation != Operation::Other && self.pattern != Pattern::Glob
    }

    pub fn covers(&self, resource: Resource, name: &str) -> bool {
        self.resource == resource
            && match self.pattern {
                Pattern::Literal => self.name == name || self.name == "*",
                Pattern::Prefixed => name.starts_with(&self.name),
                Pattern::Glob => names::matches(&self.name, name),
            }
    }

    /// Whether the rule speaks of an operation. Only ALLOW implies others.
    pub(super) fn concerns(&self, asked: Operation) -> bool {
        use Operation::{All, Alter, AlterConfigs, Delete, Describe, DescribeConfigs, Read, Write};
        let implied = matches!(
            (self.operation, asked),
            (Read | Write | Delete | Alter, Describe) | (AlterConfigs, DescribeConfigs)
        );
        self.operation == asked || self.operation == All || (implied && self.permission == Permission::Allow)
    }

    /// Checks a rule that an admin wrote by hand.
    pub fn check(&self) -> Result<(), String> {
        if !self.is_writable() {
            return Err("Choose a resource type, a pattern and an operation that Kafka knows.".into());
        }
        if self.host != "*" && self.host.parse::<std::net::IpAddr>().is_err() {
            return Err("A host is an IP address, or * for any.".into());
        }
        match self.resource {
            Resource::Cluster if self.name == CLUSTER && self.pattern == Pattern::Literal => Ok(()),
            Resource::Cluster => Err(format!("The cluster resource is the literal name {CLUSTER}.")),
            _ if self.is_wildcard() => Ok(()),
            _ if self.name == "*" => Err("A prefixed * is no wildcard to Kafka. Choose a literal *.".into()),
            // A schema registry asks for this on `__consumer_offsets`.
            Resource::Topic if self.operation == Operation::Describe && names::is_internal(&self.name) => Ok(()),
            Resource::Topic => names::check_topic(&self.name),
            _ => names::check_id(&self.name),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let permission = if self.permission == Permission::Allow { "allow" } else { "DENY" };
        let (noun, name) = (self.resource.noun(), &self.name);
        write!(f, "{permission} {:?} on ", self.operation)?;
        match self.pattern {
            _ if self.resource == Resource::Cluster => write!(f, "the cluster")?,
            _ if self.is_wildcard() => write!(f, "every {noun}")?,
            Pattern::Literal => write!(f, "{noun} {name}")?,
            Pattern::Prefixed => write!(f, "{noun}s that start with {name}")?,
            Pattern::Glob => write!(f, "{noun}s that match {name}")?,
        }
        if self.pattern == Pattern::Glob {
            write!(f, ", by one of Aiven's own ACLs")?;
        }
        if self.host == "*" { Ok(()) } else { write!(f, " from {}", self.host) }
    }
}

/// All seven fields of one ACL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Acl {
    pub principal: String,
    #[serde(flatten)]
    pub rule: Rule,
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.principal, self.rule)
    }
}

/// The ACLs that keep every client out of a quarantined topic, even one let in by a prefix.
pub fn quarantine(topic: &str) -> [Acl; 2] {
    Rule::shut_out(topic).map(|rule| rule.of(EVERYONE))
}
