//! A topology as a declaration, for `plan`, `apply` and `convert`.

use std::collections::BTreeMap;

use model::connector::secrets;
use model::declaration::{DeclaredConnector, DeclaredUser};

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

    /// A secret in a connector's file is left there, and a variable is named for it.
    fn declared_connectors(&mut self, settings: &Settings) -> BTreeMap<String, DeclaredConnector> {
        let is_only = settings.list("platform.servers.connect").len() < 2
            && self.connectors.iter().all(|one| one.server == self.connectors[0].server);
        let mut all = BTreeMap::new();
        for super::Connector { name, server, config, at, .. } in std::mem::take(&mut self.connectors) {
            let own = config.into_iter().filter(|(key, _)| key != "name");
            let (hidden, config): (BTreeMap<_, _>, _) =
                own.partition(|(key, value)| secrets::is_secret(key, value, false));
            let secrets =
                BTreeMap::from_iter(hidden.into_keys().map(|key| (key.clone(), secrets::variable(&name, &key))));
            if !secrets.is_empty() {
                let variables =
                    Vec::from_iter(secrets.iter().map(|(key, variable)| format!("{key} from {variable}"))).join(", ");
                self.warnings.add(
                    Severity::Warning,
                    &at,
                    format!("Its secrets are not read from its file, but from variables: {variables}."),
                );
            }
            let connector = DeclaredConnector {
                connect: (!is_only).then_some(server),
                config,
                secrets,
                ..DeclaredConnector::default()
            };
            if all.insert(name, connector).is_some() {
                self.blockers.error(
                    &at,
                    "Another connector has this name. Only `topicdesk julie` takes one name on several servers.",
                );
            }
        }
        all
    }

    pub fn into_foreign(mut self, settings: &Settings) -> Foreign {
        self.narrow(settings);
        let connectors = self.declared_connectors(settings);
        if let Some(at) = &self.statements {
            self.warnings.add(Severity::Warning, at, "ksqlDB statements are not supported, and are left out.");
        }
        let user = |quota| DeclaredUser { quota: Some(quota), managed_elsewhere: true, ..DeclaredUser::default() };
        Foreign {
            topics: self.topics,
            acls: self.acls,
            connectors,
            users: self.quotas.into_iter().map(|(name, quota)| (name, user(quota))).collect(),
            deletable: settings.topic_prefixes.clone(),
            spared: settings.internal_prefixes.iter().filter(|prefix| *prefix != "_").cloned().collect(),
            principals: Vec::new(),
            warnings: self.warnings,
            blockers: self.blockers,
        }
    }
}
