//! The state files of kafka-gitops. docs/kafka-gitops.md lists where this reader differs from it.

pub mod plan_file;
mod rules;
mod syntax;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use model::acl::{Acl, Rule};
use model::declaration::{DeclaredTopic, DeclaredUser};
use model::names;
use model::topic::TopicSpec;

use super::any::Foreign;
use super::budget::{Budget, weight};
use super::files::{self, Tree};
use super::problems::{Problems, Severity, quoted};
use super::yaml::{self, Entry, Node};

/// Lists keep the file's order, which a plan follows.
#[derive(Debug, Default)]
pub struct StateFile {
    pub topics: Vec<(String, TopicSpec)>,
    /// Each with its label. The same ACL can be there twice.
    pub acls: Vec<(String, Acl)>,
    /// Undeclared topics that start with one of these are kept.
    spared: Vec<String>,
    /// So are those that start with the name or the id of a Streams application.
    streams: Vec<String>,
    /// With `settings.ccloud`, the name and the description of each service account.
    pub accounts: Option<Vec<(String, String)>>,
    /// When there are any, only topics that start with one of these may be deleted.
    included: Vec<String>,
    pub warnings: Problems,
    /// What stops a plan, though it passes `validate` as it does in kafka-gitops.
    pub blockers: Problems,
}

impl StateFile {
    /// Whether a topic that the file doesn't declare is to be deleted.
    pub fn sweeps(&self, topic: &str) -> bool {
        let matches = |prefixes: &[String]| prefixes.iter().any(|prefix| topic.starts_with(prefix));
        let is_spared = names::is_internal(topic) || matches(&self.spared) || matches(&self.streams);
        !is_spared && (self.included.is_empty() || matches(&self.included))
    }

    pub fn into_foreign(self) -> Foreign {
        let declared = |(name, TopicSpec { partitions, replication_factor, configs })| {
            let (partitions, replication_factor) = (Some(partitions), Some(replication_factor));
            (name, DeclaredTopic { partitions, replication_factor, configs, ..DeclaredTopic::default() })
        };
        Foreign {
            topics: self.topics.into_iter().map(declared).collect(),
            acls: self.acls.into_iter().map(|(_, acl)| acl).collect(),
            users: self.accounts.into_iter().flatten().map(|(name, _)| (name, DeclaredUser::default())).collect(),
            deletable: self.included,
            spared: self.spared,
            principals: Vec::new(),
            connectors: Default::default(),
            warnings: self.warnings,
            blockers: self.blockers,
        }
    }
}

/// Whether a document has a key that only a state file has.
pub fn recognises(document: &Node) -> bool {
    let any_has = |section, key| document.entries_of(section).iter().any(|entry| entry.node.get(key).is_some());
    ["settings", "services", "customServiceAcls", "customUserAcls"].iter().any(|key| document.get(key).is_some())
        || any_has("topics", "replication")
        || any_has("users", "principal")
        || any_has("users", "roles")
}

fn at<'a>(node: &'a Node, path: &[&str]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

fn document(tree: &dyn Tree, path: &Path, problems: &mut Problems) -> anyhow::Result<Node> {
    let first = yaml::single(&files::text(tree, path)?, problems);
    syntax::FILE.check(&first, &first.at.file, &first.at, problems);
    Ok(first)
}

/// A section of the main file, with the entries of its side file added or put in their place.
fn section(
    tree: &dyn Tree,
    main: &Node,
    path: &Path,
    name: &str,
    problems: &mut Problems,
) -> anyhow::Result<Vec<Entry>> {
    let mut entries = main.entries_of(name).to_vec();
    let side_of = |section: &str| at(main, &["settings", "files", section]).and_then(Node::text);
    let Some(side_name) = side_of(name) else { return Ok(entries) };
    let side = document(tree, &path.parent().unwrap_or(path).join(side_name), problems)?;
    for unused in
        side.entries().iter().filter(|entry| side_of(&entry.key) != Some(side_name) && !entry.key.starts_with("x-"))
    {
        problems.add(
            Severity::Warning,
            &unused.at,
            format!("{} is not read from this side file.", quoted(&unused.key)),
        );
    }
    let positions: HashMap<_, _> = entries.iter().map(|entry| entry.key.clone()).zip(0..).collect();
    for entry in side.entries_of(name).iter().cloned() {
        match positions.get(&entry.key) {
            Some(position) => entries[*position] = entry,
            None => entries.push(entry),
        }
    }
    Ok(entries)
}

/// The error is [`Problems`] where the files could be opened.
pub fn read(tree: &dyn Tree, path: &Path) -> anyhow::Result<StateFile> {
    let (mut problems, mut state) = (Problems::default(), StateFile::default());
    let main = document(tree, path, &mut problems)?;
    let [topics, services, users] =
        ["topics", "services", "users"].map(|name| section(tree, &main, path, name, &mut problems));
    let (topics, services, users) = (topics?, services?, users?);
    let setting = |path: &[&str]| at(main.get("settings")?, path);

    let (number, mut budget) = (|node: Option<&Node>| node?.whole::<i32>(), Budget::default());
    let default_replication = setting(&["topics", "defaults", "replication"]);
    for Entry { key, at, node } in &topics {
        problems.check(at, names::check_topic(key));
        let replication = node.get("replication").or(default_replication);
        if replication.is_none() {
            problems.error(at, "This topic needs “replication”, or the file settings.topics.defaults.replication.");
        }
        let sizes = node.entries_of("configs").iter().map(|entry| entry.node.text().map_or(0, str::len));
        if budget.spend(sizes.chain([0]).map(weight).sum(), at, &mut problems).is_none() {
            return Err(problems.into());
        }
        let configs = node
            .entries_of("configs")
            .iter()
            .filter_map(|entry| Some((entry.key.to_string(), entry.node.text()?.to_string())))
            .collect();
        let counts = number(node.get("partitions")).zip(number(replication));
        state.topics.extend(counts.map(|(partitions, replication_factor)| {
            (key.to_string(), TopicSpec { partitions, replication_factor, configs })
        }));
    }
    let prefixes = |filter| {
        setting(&["topics", filter])
            .into_iter()
            .flat_map(|node| node.items_of("prefixed"))
            .filter_map(Node::text)
            .map(String::from)
    };
    state.included = prefixes("include").collect();
    let streams = services.iter().filter_map(|service| Some([&*service.key, rules::application_id(service)?]));
    state.streams = streams.flatten().map(String::from).collect();
    state.spared = prefixes("blacklist").chain(prefixes("exclude")).collect();
    state.accounts = setting(&["ccloud", "enabled"]).and_then(Node::flag).filter(|on| *on).map(|_| Vec::new());
    let describe = setting(&["services", "acls", "describeTopicEnabled"]).and_then(Node::flag).unwrap_or(false);
    for (owners, customs, is_user) in [(&services, "customServiceAcls", false), (&users, "customUserAcls", true)] {
        let names: HashSet<&str> = owners.iter().map(|owner| &*owner.key).collect();
        let by_owner: HashMap<&str, &Node> = main.entries_of(customs).iter().map(|e| (&*e.key, &e.node)).collect();
        for orphan in main.entries_of(customs).iter().filter(|custom| !names.contains(&*custom.key)) {
            orphan
                .node
                .entries()
                .iter()
                .for_each(|acl| drop(rules::custom(&acl.node, &mut problems, &mut Problems::default())));
            let noun = if is_user { "user" } else { "service" };
            problems.add(
                Severity::Warning,
                &orphan.at,
                format!("These ACLs are not made, since there is no {noun} {}.", quoted(&orphan.key)),
            );
        }
        for owner in owners {
            // kafka-gitops looks at role names only when it plans.
            let given = if is_user {
                rules::of_user(&owner.node, &mut state.blockers)
            } else {
                rules::of_service(owner, describe, &mut problems)
            };
            let account = state.accounts.as_mut().map(|accounts| {
                let (name, noun) = if is_user {
                    (format!("user-{}", owner.key), "User")
                } else {
                    (owner.key.to_string(), "Service account")
                };
                accounts.push((name.clone(), format!("{noun}: {}", owner.key)));
                format!("User:{name}")
            });
            let principal = owner.node.get("principal");
            if principal.is_none() && account.is_none() && (is_user || !given.is_empty()) {
                state.blockers.error(&owner.at, format!("{} needs a “principal”.", quoted(&owner.key)));
            }
            let mut all: Vec<(Option<&Node>, Rule)> = given.into_iter().map(|rule| (principal, rule)).collect();
            for custom in by_owner.get(&*owner.key).map_or(&[][..], |acls| acls.entries()) {
                let principal = custom.node.get("principal").or(principal.filter(|_| is_user));
                if principal.is_none() && account.is_none() {
                    state.blockers.error(&custom.at, "This ACL needs a “principal”.");
                }
                all.extend(
                    rules::custom(&custom.node, &mut problems, &mut state.blockers).map(|rule| (principal, rule)),
                );
            }
            for (n, (principal, rule)) in all.into_iter().enumerate() {
                let named = principal.and_then(|node| Some((&node.at, node.text()?)));
                let Some((at, text)) = account.as_deref().map(|account| (&owner.at, account)).or(named) else {
                    continue;
                };
                if budget.spend(weight(owner.key.len() + text.len() + rule.name.len()), at, &mut problems).is_none() {
                    return Err(problems.into());
                }
                if !text.contains(':') {
                    state
                        .blockers
                        .error(at, format!("A principal starts with its type, as in “User:{}”.", text.escape_debug()));
                }
                state.acls.push((format!("{}-{n}", owner.key), rule.of(text)));
            }
        }
    }
    if problems.errors() > 0 { Err(problems.into()) } else { Ok(StateFile { warnings: problems, ..state }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(text: &str) -> anyhow::Result<StateFile> {
        let file = files::File { name: "state.yaml".into(), text: text.into() };
        read(&files::Memory(&[file]), Path::new("state.yaml"))
    }

    #[test]
    fn filters_and_streams_ids_spare_topics() {
        let read = state(
            "settings: {topics: {include: {prefixed: [a, b, s]}, exclude: {prefixed: [ab]}, blacklist: {prefixed: [b]}}}\n\
             services: {svc: {type: kafka-streams, principal: 'User:s', application-id: app-x}}",
        );
        let read = read.unwrap();
        let swept = ["a1", "ab1", "b1", "c1", "app-x-changelog", "svc-changelog"].map(|topic| read.sweeps(topic));
        assert_eq!(swept, [true, false, false, false, false, false]);
    }

    #[test]
    fn a_service_and_a_user_of_one_name_both_get_their_acls() {
        let read = state(
            "services: {x: {type: application, principal: 'User:a', produces: [t]}}\n\
             users: {x: {principal: 'User:b', roles: [WRITER]}}\n\
             customUserAcls: {y: {one: {name: t, type: TOPIC, pattern: LITERAL, operation: READ}}}",
        );
        let read = read.unwrap();
        let acls: Vec<_> = read.acls.iter().map(|(label, acl)| format!("{label} {acl}")).collect();
        assert_eq!(acls, ["x-0 User:a: allow Write on topic t", "x-0 User:b: allow Write on every topic"]);
        assert!(read.warnings.lines().any(|line| line.contains("there is no user “y”")));
    }

    #[test]
    fn an_empty_file_and_another_types_key_are_errors() {
        for text in [
            "",
            "# nothing\n---\n",
            "services: {x: {type: kafka-connect, consumes: [t]}}",
            "topics: {}\n---\ntopics: {}",
        ] {
            assert!(state(text).unwrap_err().is::<Problems>(), "{text}");
        }
    }
}
