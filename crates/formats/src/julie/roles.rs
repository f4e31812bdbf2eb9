//! Custom roles: named lists of ACLs or role bindings, whose resource names are templates.

use std::collections::BTreeMap;

use minijinja::Value;
use model::acl::{Pattern, Permission, Resource, Rule};

use super::rbac::Binder;
use super::{Reader, Settings, names, syntax};
use crate::gitops::plan_file::word;
use crate::problems::{Problems, Severity, quoted};
use crate::yaml::{Entry, Node};

const KINDS: [(&str, Option<Resource>); 7] = [
    ("Topic", Some(Resource::Topic)),
    ("Group", Some(Resource::Group)),
    ("Cluster", Some(Resource::Cluster)),
    ("TransactionalId", Some(Resource::TransactionalId)),
    ("Subject", None),
    ("Connector", None),
    ("KsqlCluster", None),
];

pub struct Roles(BTreeMap<String, Vec<Template>>);

#[derive(Clone)]
struct Template {
    name: String,
    right: Right,
}

#[derive(Clone)]
enum Right {
    /// With no name yet.
    Acl(Rule),
    Role {
        role: String,
        kind: &'static str,
        pattern: Pattern,
    },
}

fn template(acl: &Node, settings: &Settings, problems: &mut Problems) -> Result<Option<Template>, String> {
    let text = |key| acl.text_of(key).map(str::trim).filter(|text| !text.is_empty());
    let mut warn = |message: &str| problems.add(Severity::Warning, &acl.at, message);
    let given = text("resourceType").unwrap_or_default().replace('_', "");
    let Some((kind, resource)) = KINDS.into_iter().find(|(kind, _)| kind.eq_ignore_ascii_case(&given)) else {
        return Err(format!("resourceType is one of: {}.", KINDS.map(|(kind, _)| kind).join(", ")));
    };
    let (Some(name), Some(operation)) = (text("resourceName"), text("operation").or(text("role"))) else {
        warn("This gives nothing, since it has no resourceName or no operation.");
        return Ok(None);
    };
    names::templates()
        .template_from_str(name)
        .map_err(|why| format!("resourceName is not a valid template: {why}."))?;
    let pattern = word::read(&text("patternType").unwrap_or("LITERAL").to_uppercase());
    let pattern = pattern.map_err(|why| format!("patternType: {why}"))?;
    let permission = match text("permissionType").unwrap_or("ALLOW").to_uppercase().as_str() {
        "ALLOW" => Permission::Allow,
        "DENY" if settings.rbac => return Err("RBAC has no DENY, and this would grant the role.".into()),
        "DENY" => Permission::Deny,
        // JulieOps' own examples have these.
        "READ" | "WRITE" => {
            warn("permissionType is ALLOW or DENY. This allows the whole operation, as it does in JulieOps.");
            Permission::Allow
        }
        _ => return Err("permissionType is ALLOW or DENY.".into()),
    };
    let right = match resource {
        _ if settings.rbac => Right::Role { role: operation.into(), kind, pattern },
        Some(resource) => {
            let operation = word::read(&operation.to_uppercase()).map_err(|why| format!("operation: {why}"))?;
            let host = text("host").unwrap_or("*").into();
            Right::Acl(Rule { permission, host, ..Rule::allow(operation, resource, pattern, "") })
        }
        None => {
            warn("This gives nothing, since it is for RBAC and the cluster has ACLs.");
            return Ok(None);
        }
    };
    Ok(Some(Template { name: name.into(), right }))
}

impl Roles {
    pub fn read(document: &Node, settings: &Settings, problems: &mut Problems) -> Self {
        let mut roles = BTreeMap::new();
        for role in document.items_of("roles") {
            let read =
                |acl: &Node| template(acl, settings, problems).map_err(|why| problems.error(&acl.at, why)).ok()?;
            let templates = role.items_of("acls").iter().filter_map(read).collect();
            roles.insert(role.text_of("name").unwrap_or_default().into(), templates);
        }
        Self(roles)
    }
}

impl Reader<'_> {
    /// Every key of a project that means nothing else is the name of a role.
    pub(super) fn read_custom_roles(&mut self, uses: &[&Entry]) {
        for Entry { key, at, node } in uses.iter().filter(|entry| !entry.node.items().is_empty()) {
            let unknown = |defined: &[&str]| {
                let keys: Vec<&str> = syntax::PROJECT.keys().collect();
                let hint = self.problems.suggest(key, keys.iter().chain(defined).copied());
                format!("{} is no key of a project, and no role in the file that julie.roles names.{hint}", quoted(key))
            };
            let templates = match &self.roles {
                Some(Roles(roles)) => roles
                    .get(&**key)
                    .cloned()
                    .ok_or_else(|| (Severity::Error, unknown(&roles.keys().map(String::as_str).collect::<Vec<_>>()))),
                // A misspelt `topics` would make every topic look undeclared, and `consumers` their ACLs.
                None if node.items().iter().any(|entry| entry.get("principal").is_none())
                    || (self.settings.deletes()
                        && model::nearest(key, syntax::PROJECT.keys().filter(|key| key.len() > 5)).is_some()) =>
                {
                    Err((Severity::Error, unknown(&[])))
                }
                None => Err((Severity::Warning, unknown(&[]))),
            };
            match templates {
                Err((severity, message)) => self.problems.add(severity, at, message),
                Ok(templates) => {
                    syntax::CUSTOM_ROLE.check(node, key, at, &mut self.problems);
                    node.items().iter().for_each(|entry| self.use_role(entry, &templates));
                }
            }
        }
    }

    fn use_role(&mut self, entry: &Node, templates: &[Template]) {
        let Some(principal) = self.principal(entry) else { return };
        let given = syntax::ROLE_VARIABLES.into_iter().filter_map(|key| Some((key, entry.text_of(key)?)));
        let variables = Value::from_pairs([("group", "*")].into_iter().chain(given));
        let (renderer, mut binder) = (names::templates(), Binder::new(self.settings, entry, principal));
        for Template { name, right } in templates {
            if self.budget.is_spent() {
                return;
            }
            let rendered =
                renderer.render_str(name, variables.clone()).map_err(|why| format!("{name} fails here: {why}."));
            let (things, more) = match right {
                Right::Acl(rule) => (1, &rule.host),
                Right::Role { role, .. } => (super::needs::BINDING, role),
            };
            self.afford(things, principal.len() + more.len() + rendered.as_ref().map_or(0, String::len), &entry.at);
            let Some(rendered) = self.problems.check(&entry.at, rendered) else { continue };
            match right {
                _ if rendered.is_empty() => {
                    self.warn(&entry.at, format!("{} is empty here, and is left out.", quoted(name)))
                }
                Right::Acl(rule) => self.topology.acls.extend([Rule { name: rendered, ..rule.clone() }.of(principal)]),
                Right::Role { role, kind, pattern } => {
                    let name = rendered.strip_prefix(&format!("{kind}:")).unwrap_or(&rendered);
                    self.topology.blockers.check(&entry.at, binder.on(role, kind, (*pattern, name.into())));
                }
            }
        }
        self.topology.bindings.extend(binder.bindings);
    }
}
