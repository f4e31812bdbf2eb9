//! What the platform team has set for one cluster.

use std::time::Duration;

use model::acl::Acl;
use model::connector::ConnectRules;
use model::limits::Limits;
use model::names::{EVERYONE, user_name};
use model::policy::Policy;
use model::reading::MessageSwitches;
use model::typed::{ClusterName, TeamName};
use serde::Deserialize;

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub cluster: ClusterName,
    /// The cluster's page.
    pub path: String,
    pub environments: Vec<String>,
    pub suffix: model::names::SuffixPattern,
    pub is_production: bool,
    pub is_external: bool,
    pub has_registry: bool,
    pub connect: Vec<ConnectRules>,
    pub messages: MessageSwitches,
    pub quarantine: Duration,
    pub approvals: Approvals,
    pub policy: Policy,
    /// For each team that has no limits of its own.
    pub limits: Limits,
    /// The portal's own principal.
    pub own: Option<String>,
    pub reserved: Vec<String>,
}

/// The teams that must each approve a kind of change.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    pub create: Vec<TeamName>,
    pub edit: Vec<TeamName>,
    pub grant: Vec<TeamName>,
}

impl Rules {
    /// Three, moved into the policy's range.
    pub fn default_partitions(&self) -> i32 {
        self.policy.partitions.nearest(3)
    }

    /// Whether a principal is the portal's own, whose ACLs it never touches.
    pub fn is_own(&self, principal: &str) -> bool {
        self.own.as_ref().is_some_and(|own| user_name(own) == user_name(principal))
    }

    /// Whether no team may have a principal, because of the rights that it has anyway.
    pub fn is_reserved(&self, principal: &str) -> bool {
        let listed = self.reserved.iter().map(String::as_str).chain(["ANONYMOUS", EVERYONE]);
        self.is_own(principal) || listed.map(user_name).any(|name| name == user_name(principal))
    }

    /// Whether a grant could hold this ACL. The portal's own never become grants, so none can revoke them.
    pub fn can_adopt(&self, acl: &Acl) -> bool {
        let short = acl.principal.len() + acl.rule.name.len() + acl.rule.host.len() <= 2000;
        short && acl.rule.is_writable() && acl.principal.starts_with("User:") && !self.is_own(&acl.principal)
    }

    pub(crate) fn topic_path(&self, topic: &str) -> String {
        format!("{}/{topic}", self.path)
    }
}
