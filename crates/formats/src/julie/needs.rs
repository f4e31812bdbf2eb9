//! Walks projects and the platform, and says what each principal is. ACLs and RBAC each turn that into rights.

use model::acl::Pattern;
use model::binding::RESOURCE_ROLES;
use model::declaration::ConnectorConfig;
use model::names::user_name;
use model::quota::Quota;
use serde_json::Value as Json;

use super::names::Place;
use super::{Connector, Reader, acls, rbac, syntax};
use crate::files::{self, Tree};
use crate::problems::quoted;
use crate::shape::Shape;
use crate::yaml::{Node, Value};

/// A role binding holds its clusters' ids too, and counts as this many ACLs.
pub const BINDING: usize = 4;

pub type Name = (Pattern, String);
/// A project's prefix, or why no grant can use it.
pub type Prefix = Result<String, String>;

/// What an entry's principal is. The entry holds the rest.
pub enum Need<'a> {
    Consumer(&'a [Name]),
    Producer(&'a [Name]),
    /// With the prefix of its own topics.
    Streams(String),
    KsqlApp(String),
    Worker(&'a Prefix),
    Subjects(&'a Prefix),
    ProjectRole(&'a str, &'a Prefix),
    /// With the key of the component under `platform`.
    PlatformRole(&'a str, &'a str),
    Registry,
    ControlCenter,
    KsqlServer,
}

pub fn literal(name: &str) -> Name {
    (Pattern::Literal, name.into())
}

pub fn prefixed(name: &str) -> Name {
    (Pattern::Prefixed, name.into())
}

/// `orders*` is a prefix, and a lone `*` the wildcard.
pub fn starred(name: &str) -> Name {
    name.strip_suffix('*').filter(|prefix| !prefix.is_empty()).map_or(literal(name), prefixed)
}

/// The topics under `topics.read` or `topics.write`.
pub fn flow<'a>(entry: &'a Node, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    entry.get("topics").map_or(&[][..], |topics| topics.items_of(key)).iter().filter_map(Node::text)
}

/// A Connect worker's own topics.
pub fn storage(entry: &Node) -> [&str; 3] {
    [("status_topic", "connect-status"), ("offset_topic", "connect-offsets"), ("configs_topic", "connect-configs")]
        .map(|(key, default)| entry.text_of(key).unwrap_or(default))
}

fn connector_config(tree: &dyn Tree, path: &std::path::Path, name: &str) -> Result<ConnectorConfig, String> {
    let file = files::text(tree, path).map_err(|why| format!("{why:#}"))?;
    let json: Json = serde_json::from_str(&file.text).map_err(|why| format!("{} is not JSON: {why}", file.name))?;
    let fields =
        json["config"].as_object().or(json.as_object()).ok_or(format!("{} holds no JSON object", file.name))?;
    let as_text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
    let given = fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), as_text(value)));
    Ok(given.chain([("name".into(), name.into())]).collect())
}

impl Reader<'_> {
    pub(super) fn principal<'n>(&mut self, entry: &'n Node) -> Option<&'n str> {
        let (node, principal) = entry.get("principal").and_then(|node| Some((node, node.text()?)))?;
        if !principal.contains(':') {
            let example = quoted(&format!("User:{principal}"));
            self.topology.blockers.error(&node.at, format!("A principal starts with its type, as in {example}."));
        }
        self.topology.principals.insert(principal.into());
        Some(principal)
    }

    fn grant(&mut self, entry: &Node, need: &Need) {
        let Some(principal) = self.principal(entry) else { return };
        if self.budget.is_spent() {
            return;
        }
        if self.settings.rbac {
            let targets = if let Need::Consumer(topics) | Need::Producer(topics) = need { *topics } else { &[] };
            let listed = ["connectors", "subjects"].iter().flat_map(|key| entry.items_of(key)).filter_map(Node::text);
            let names = targets.iter().map(|(_, name)| name.as_str()).chain(listed);
            let mut names = names.chain(flow(entry, "read")).chain(flow(entry, "write")).chain([""]);
            if names.try_for_each(|name| self.afford(BINDING, principal.len() + name.len(), &entry.at)).is_none() {
                return;
            }
            let bindings = self.topology.blockers.check(&entry.at, rbac::of(need, entry, principal, self.settings));
            self.topology.bindings.extend(bindings.into_iter().flatten());
        } else if matches!(need, Need::Subjects(_) | Need::ProjectRole(..) | Need::PlatformRole(..)) {
            self.warn(&entry.at, "This gives nothing, since it is for RBAC and the cluster has ACLs.");
        } else {
            let rules = acls::of(need, entry, self.settings);
            if rules.iter().all(|rule| self.afford(1, principal.len() + rule.name.len(), &entry.at).is_some()) {
                self.topology.acls.extend(rules.iter().map(|rule| rule.of(principal)));
            }
        }
    }

    /// The consumers and producers of a project or of a topic.
    pub(super) fn read_clients(&mut self, holder: &Node, topics: &Result<Vec<Name>, String>) {
        for key in ["consumers", "producers"] {
            for entry in holder.items_of(key) {
                match self.problems.check(&entry.at, topics.as_deref().map_err(String::clone)) {
                    Some([]) => drop(self.principal(entry)),
                    Some(topics) if key == "consumers" => self.grant(entry, &Need::Consumer(topics)),
                    Some(topics) => self.grant(entry, &Need::Producer(topics)),
                    None => {}
                }
            }
        }
    }

    /// `merged` is the place as JulieOps sees it once it has merged a folder's files.
    pub(super) fn read_project(&mut self, project: &Node, place: &Place, merged: &Place, topics: &[(String, &Node)]) {
        let (prefix, merged) = (self.namer.prefix(place), self.namer.prefix(merged).ok());
        let has_clients = ["consumers", "producers"].iter().any(|key| !project.items_of(key).is_empty());
        let mut uses_prefix = has_clients && self.settings.optimised;
        if has_clients && topics.is_empty() && !uses_prefix && self.settings.warn_of_empty_projects {
            self.warn(&project.at, "This project has no topics, so its consumers and producers get nothing.");
        }
        let whole = match self.settings.optimised {
            true => prefix.clone().map(|prefix| vec![prefixed(&prefix)]),
            false => Ok(topics.iter().map(|(name, _)| literal(name)).collect()),
        };
        self.read_clients(project, &whole);
        for (name, topic) in topics {
            self.read_clients(topic, &Ok(vec![literal(name)]));
        }

        let (workers, connectors) = self.section(project, "connectors", &syntax::WORKERS, &syntax::CONNECT);
        let (ksql_apps, statements) = self.section(project, "ksql", &syntax::KSQL_APPS, &syntax::KSQL);
        let streams = project.items_of("streams");
        for (entry, is_streams) in streams.iter().map(|e| (e, true)).chain(ksql_apps.iter().map(|e| (e, false))) {
            if self.budget.is_spent() {
                return;
            }
            let id = entry.text_of("applicationId").filter(|id| !id.is_empty());
            uses_prefix |= id.is_none();
            let Some(own) = self.problems.check(&entry.at, id.map_or(prefix.clone(), |id| Ok(id.into()))) else {
                continue;
            };
            if is_streams {
                self.check_streams(entry);
                self.topology
                    .streams_prefixes
                    .extend([own.clone()].into_iter().chain(merged.clone().filter(|_| id.is_none())));
            }
            self.grant(entry, &if is_streams { Need::Streams(own) } else { Need::KsqlApp(own) });
        }
        workers.iter().for_each(|entry| self.grant(entry, &Need::Worker(&prefix)));
        connectors.iter().flat_map(|list| list.items()).for_each(|entry| self.read_connector(entry));
        let statements = statements.iter().flat_map(|all| all.items_of("streams").iter().chain(all.items_of("tables")));
        self.topology.statements = self.topology.statements.take().or(statements.map(|node| node.at.clone()).next());
        project.items_of("schemas").iter().for_each(|entry| self.grant(entry, &Need::Subjects(&prefix)));
        for role in project.items_of("rbac").iter().flat_map(Node::entries) {
            if self.settings.rbac && !RESOURCE_ROLES.contains(&&*role.key) {
                self.warn(
                    &role.at,
                    format!("{} is granted on the whole cluster, not just this project.", quoted(&role.key)),
                );
            }
            role.node.items().iter().for_each(|entry| self.grant(entry, &Need::ProjectRole(&role.key, &prefix)));
        }
        if let (Ok(own), Some(merged)) = (&prefix, merged.filter(|merged| uses_prefix && Ok(merged) != prefix.as_ref()))
        {
            let why = "JulieOps mixed in the keys of other files, and used";
            self.warn(&project.at, format!("This project's prefix is {}. {why} {}.", quoted(own), quoted(&merged)));
        }
    }

    fn check_streams(&mut self, entry: &Node) {
        if flow(entry, "read").next().is_none() {
            self.problems.error(&entry.at, "A Streams application needs at least one topic under topics.read.");
        } else if flow(entry, "write").next().is_none() && self.settings.warn_of_read_only_streams {
            self.warn(&entry.at, "This Streams application writes no topic.");
        }
    }

    /// A key that holds a list of principals, or a mapping with that list and artefacts.
    fn section<'n>(
        &mut self,
        project: &'n Node,
        key: &str,
        list: &Shape,
        map: &Shape,
    ) -> (&'n [Node], Option<&'n Node>) {
        let Some(node) = project.get(key) else { return (&[], None) };
        if !matches!(node.value, Value::Map(_)) {
            list.check(node, key, &node.at, &mut self.problems);
            return (node.items(), None);
        }
        map.check(node, key, &node.at, &mut self.problems);
        if let (Some(_), Some(second)) = (node.get("artefacts"), node.get("artifacts")) {
            self.problems.error(&second.at, "“artefacts” and “artifacts” are one key. Keep one of them.");
        }
        (node.items_of("access_control"), node.get("artefacts").or(node.get("artifacts")))
    }

    fn read_connector(&mut self, entry: &Node) {
        let [Some(name), Some(server), Some(path)] = ["name", "server", "path"].map(|key| entry.text_of(key)) else {
            return;
        };
        if name.trim_matches('.').is_empty() {
            self.problems.error(&entry.at, "Give the connector a name.");
        }
        if self.afford(1, 0, &entry.at).is_none() {
            return;
        }
        let config = self.topology.blockers.check(&entry.at, connector_config(self.tree, &self.base.join(path), name));
        for (key, value) in config.iter().flatten() {
            self.afford(1, key.len() + value.len(), &entry.at);
        }
        let (name, server, path, at) = (name.into(), server.into(), path.into(), entry.at.clone());
        self.topology.connectors.push(Connector { name, server, path, config: config.unwrap_or_default(), at });
    }

    pub(super) fn read_platform(&mut self, platform: &Node) {
        syntax::PLATFORM.check(platform, "platform", &platform.at, &mut self.problems);
        for component in platform.entries() {
            for role in component.node.entries_of("rbac") {
                role.node
                    .items()
                    .iter()
                    .for_each(|entry| self.grant(entry, &Need::PlatformRole(&role.key, &component.key)));
            }
            component.node.items_of("quotas").iter().for_each(|entry| self.read_quota(entry));
            let need = match &*component.key {
                "schema_registry" => Need::Registry,
                "control_center" => Need::ControlCenter,
                "ksql" => Need::KsqlServer,
                _ => continue,
            };
            component.node.items_of("instances").iter().for_each(|entry| self.grant(entry, &need));
        }
    }

    fn read_quota(&mut self, entry: &Node) {
        // JulieOps reads each as a Java double.
        let double = |text: &str| text.trim().parse::<f64>().ok().filter(|n| n.fract() == 0.0).map(|n| n as i64);
        let number =
            |key: &str| entry.text_of(key).and_then(|text| double(text).or_else(|| Quota::read(key, text).ok()?));
        let quota = Quota::from_entries(|key| entry.get(key).map(|_| number(key).unwrap_or(0)));
        for (key, _) in quota.problems() {
            self.problems.error(&entry.get(key).unwrap_or(entry).at, format!("“{key}” is a whole number from 1."));
        }
        self.topology.quotas.extend(entry.text_of("principal").map(|principal| (user_name(principal).into(), quota)));
    }
}
