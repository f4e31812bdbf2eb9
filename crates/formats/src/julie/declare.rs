//! A topology as a declaration, for `plan`, `apply` and `convert`.

use model::declaration::DeclaredUser;

use super::{Settings, Topology};
use crate::any::Foreign;
use crate::problems::Severity;

impl Topology {
    /// Drops what is outside the managed prefixes, which JulieOps never makes even if it is declared.
    pub fn narrow(&mut self, settings: &Settings) {
        self.topics.retain(|name, _| settings.manages_topic(name));
        self.principals.retain(|principal| settings.manages_principal(principal));
        self.acls.retain(|acl| settings.manages(&acl.principal, &acl.rule.resource.to_string(), &acl.rule.name));
        self.bindings.retain(|binding| match &binding.target {
            Some(target) => settings.manages(&binding.principal, &target.kind, &target.name),
            None => settings.manages_principal(&binding.principal),
        });
    }

    pub fn into_foreign(mut self, settings: &Settings) -> Foreign {
        self.narrow(settings);
        let left_out = "are left out. `topicdesk julie` or the service's own API manages those.";
        if let Some(connector) = self.connectors.first() {
            self.warnings.add(Severity::Warning, &connector.at, format!("Connectors {left_out}"));
        }
        if let Some(at) = &self.statements {
            self.warnings.add(Severity::Warning, at, "ksqlDB statements are not supported, and are left out.");
        }
        let user = |quota| DeclaredUser { quota: Some(quota), managed_elsewhere: true, ..DeclaredUser::default() };
        Foreign {
            topics: self.topics,
            acls: self.acls,
            users: self.quotas.into_iter().map(|(name, quota)| (name, user(quota))).collect(),
            deletable: settings.topic_prefixes.clone(),
            spared: settings.internal_prefixes.iter().filter(|prefix| *prefix != "_").cloned().collect(),
            principals: Vec::new(),
            warnings: self.warnings,
            blockers: self.blockers,
        }
    }
}
