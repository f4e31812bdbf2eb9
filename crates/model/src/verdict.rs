//! The decision that Kafka's authorizer makes from ACLs.

use serde::Serialize;
use utoipa::ToSchema;

use super::acl::{Acl, Operation, Permission, Resource};
use super::names::EVERYONE;
use super::word_enum;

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
    use crate::acl::*;
    use crate::ownership::Name;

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
