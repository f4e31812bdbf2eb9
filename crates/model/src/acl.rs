//! ACLs, and the decision that Kafka's authorizer makes from them.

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
    fn concerns(&self, asked: Operation) -> bool {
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

word_enum! {
    Answer {
        Allowed,
        Denied,
        /// ACLs for particular hosts decide, and no host was given.
        DependsOnHost,
        /// No ACL names the resource, and the broker hides `allow.everyone.if.no.acl.found`.
        DependsOnBroker,
        /// It is an AWS IAM identity, whose policy decides.
        DependsOnPolicy,
        /// The time that was asked about is before the history of access began.
        Unknown,
    }
}

/// Whether a principal may do one thing, and the ACLs that bear on it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Verdict {
    pub operation: Operation,
    pub answer: Answer,
    pub allowed_by: Vec<Acl>,
    pub denied_by: Vec<Acl>,
}

/// Who asks, from where, about which topic.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub principal: &'a str,
    pub host: Option<&'a str>,
    pub topic: &'a str,
}

/// Decides as Kafka's standard authorizer does for anyone but a super user.
pub fn decide(acls: &[Acl], question: Question<'_>, operation: Operation, allow_everyone_set: bool) -> Verdict {
    let on_topic = || acls.iter().filter(|acl| acl.rule.covers(Resource::Topic, question.topic));
    let own = on_topic().filter(|acl| acl.principal == question.principal || acl.principal == EVERYONE);
    let verdict = weigh(own, question.host, operation);
    let is_open = allow_everyone_set && on_topic().next().is_none();
    Verdict { answer: if is_open { Answer::DependsOnBroker } else { verdict.answer }, ..verdict }
}

/// The answer of the ACLs that cover one resource for one principal.
pub fn weigh<'a>(acls: impl Iterator<Item = &'a Acl>, host: Option<&str>, operation: Operation) -> Verdict {
    let (allowed_by, denied_by): (Vec<Acl>, Vec<Acl>) = acls
        .filter(|acl| acl.rule.host == "*" || host.is_none_or(|host| host == acl.rule.host))
        .filter(|acl| acl.rule.concerns(operation))
        .cloned()
        .partition(|acl| acl.rule.permission == Permission::Allow);
    let certain = |acls: &[Acl]| acls.iter().any(|acl| acl.rule.host == "*" || host.is_some());
    let answer = if certain(&denied_by) || allowed_by.is_empty() {
        Answer::Denied
    } else if certain(&allowed_by) && denied_by.is_empty() {
        Answer::Allowed
    } else {
        Answer::DependsOnHost
    };
    Verdict { operation, answer, allowed_by, denied_by }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(acls: &[Acl], host: Option<&str>, operation: Operation) -> Answer {
        decide(acls, Question { principal: "User:a", host, topic: "payroll" }, operation, false).answer
    }

    #[test]
    fn a_deny_wins_and_implies_nothing() {
        let mut acls = vec![Rule::allow(Operation::Read, Resource::Topic, Pattern::Prefixed, "pay").of("User:a")];
        assert_eq!(answer(&acls, None, Operation::Read), Answer::Allowed);
        assert_eq!(answer(&acls, None, Operation::Write), Answer::Denied);
        acls.extend(quarantine("payroll"));
        assert_eq!(answer(&acls, None, Operation::Read), Answer::Denied);
        assert_eq!(answer(&acls, None, Operation::Describe), Answer::Allowed);
    }

    #[test]
    fn a_glob_covers_what_it_matches_and_no_more() {
        let glob = |name| Rule::allow(Operation::Read, Resource::Topic, Pattern::Glob, name).of("User:a");
        let acls: crate::authorizer::Authorizer = ["pay*-dev", "log?", "eu.*", "one"].map(glob).into_iter().collect();
        let allows = |on: Name| acls.allows("User:a", "*", &on, Operation::Read);
        for (name, is_covered) in [
            ("payroll-dev", true),
            ("payroll-prod", false),
            ("logs", true),
            ("logs2", false),
            ("eu.x", true),
            ("eu_x", false),
            ("one", true),
            ("ones", false),
        ] {
            assert_eq!(allows(Name::literal(Resource::Topic, name)), is_covered, "{name}");
        }
        assert!(allows(Name::prefix(Resource::Topic, "eu.x")) && !allows(Name::prefix(Resource::Topic, "pay-dev")));
    }

    #[test]
    fn it_says_when_it_cannot_know() {
        let rule =
            Rule { host: "10.0.0.1".into(), ..Rule::allow(Operation::All, Resource::Topic, Pattern::Literal, "*") };
        let acls = [rule.of("User:a")];
        assert_eq!(answer(&acls, None, Operation::Read), Answer::DependsOnHost);
        assert_eq!(answer(&acls, Some("10.0.0.1"), Operation::Read), Answer::Allowed);
        assert_eq!(answer(&acls, Some("10.0.0.2"), Operation::Read), Answer::Denied);
        let question = Question { principal: "User:a", host: None, topic: "t" };
        assert_eq!(decide(&[], question, Operation::Read, true).answer, Answer::DependsOnBroker);
    }
}
