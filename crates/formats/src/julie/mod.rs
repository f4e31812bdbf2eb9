//! The descriptors of JulieOps. docs/julieops.md lists where this reader differs from it.

mod acls;
mod declare;
mod names;
mod needs;
mod rbac;
mod roles;
mod settings;
pub mod state;
mod syntax;
mod topics;
mod validations;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use model::acl::Acl;
use model::binding::Binding;
use model::count;
use model::declaration::ConnectorConfig;
use model::declaration::DeclaredTopic;
use model::quota::Quota;
pub use settings::Settings;

use self::names::{Namer, Place};
use super::budget::{Budget, weight};
use super::files::{self, File, Tree};
use super::problems::{Position, Problems, Severity, quoted};
use super::yaml::{self, Entry, Node, Value};

/// A topic's name has no room for more.
const MAX_EXTRAS: usize = 249;

/// All that the descriptors declare, before the managed prefixes narrow it.
#[derive(Debug, Default)]
pub struct Topology {
    /// Each as its context and its name.
    pub projects: Vec<(String, String)>,
    pub topics: BTreeMap<String, DeclaredTopic>,
    /// The file of each subject, as the descriptor names it.
    pub schema_files: BTreeMap<String, String>,
    pub acls: BTreeSet<Acl>,
    /// With RBAC, these take the place of the ACLs.
    pub bindings: BTreeSet<Binding>,
    pub principals: BTreeSet<String>,
    /// By user, without `User:`.
    pub quotas: BTreeMap<String, Quota>,
    pub connectors: Vec<Connector>,
    /// What the topics of Streams applications start with.
    pub streams_prefixes: Vec<String>,
    /// Where the first ksqlDB statement is named.
    pub statements: Option<Position>,
    pub warnings: Problems,
    /// What stops a run, though it passes `--validate` as it does in JulieOps.
    pub blockers: Problems,
}

pub struct Connector {
    pub name: String,
    pub server: String,
    pub path: String,
    pub config: ConnectorConfig,
    pub at: Position,
}

impl std::fmt::Debug for Connector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

struct Reader<'a> {
    settings: &'a Settings,
    tree: &'a dyn Tree,
    /// What the paths of schemas and connectors are relative to.
    base: &'a Path,
    namer: Namer<'a>,
    plans: Option<Node>,
    roles: Option<roles::Roles>,
    validations: validations::Validations,
    problems: Problems,
    budget: Budget,
    topology: Topology,
}

/// Whether a document is a descriptor, and none of the other formats.
pub fn recognises(document: &Node) -> bool {
    ["context", "projects", "special_topics", "platform"].iter().any(|key| document.get(key).is_some())
}

/// The folder that a file is in, or the folder itself.
pub fn base_of<'a>(tree: &dyn Tree, path: &'a Path) -> &'a Path {
    if tree.is_folder(path) { path } else { path.parent().unwrap_or(path) }
}

/// A file, or a folder's files of any name, and then those of its subfolders.
pub fn files_at(tree: &dyn Tree, path: &Path, recursive: bool) -> anyhow::Result<Vec<File>> {
    fn collect(tree: &dyn Tree, folder: &Path, recursive: bool, found: &mut Vec<PathBuf>) -> anyhow::Result<()> {
        let (folders, plain): (Vec<_>, Vec<_>) =
            files::listing(tree, folder)?.into_iter().partition(|path| tree.is_folder(path));
        found.extend(plain);
        ensure!(
            found.len() <= files::MAX_FILES,
            "{} is over the limit of {} files",
            folder.display(),
            files::MAX_FILES
        );
        for folder in folders.iter().filter(|_| recursive) {
            ensure!(!tree.is_link(folder), "{} is a link to a folder, which could loop", folder.display());
            collect(tree, folder, recursive, found)?;
        }
        Ok(())
    }
    let mut found = Vec::new();
    if tree.is_folder(path) {
        collect(tree, path, recursive, &mut found)?;
        ensure!(!found.is_empty(), "{} holds no descriptor", path.display());
    } else {
        found.push(path.into());
    }
    files::texts(tree, &found)
}

fn side_file(
    tree: &dyn Tree,
    path: &Path,
    shape: &super::shape::Shape,
    problems: &mut Problems,
) -> anyhow::Result<Node> {
    let document = yaml::single(&files::text(tree, path)?, problems);
    shape.check(&document, &document.at.file, &document.at, problems);
    Ok(document)
}

/// The error is [`Problems`] where the files could be opened and don't parse.
pub fn read(tree: &dyn Tree, files: &[File], base: &Path, settings: &Settings) -> anyhow::Result<Topology> {
    let mut problems = Problems::default();
    let plans =
        settings.plans.as_deref().map(|path| side_file(tree, path, &syntax::PLANS, &mut problems)).transpose()?;
    let roles =
        settings.roles.as_deref().map(|path| side_file(tree, path, &syntax::ROLES, &mut problems)).transpose()?;
    let roles = roles.map(|document| roles::Roles::read(&document, settings, &mut problems));
    let documents: Vec<Node> = files.iter().map(|file| yaml::single(file, &mut problems)).collect();
    let (namer, validations) = (Namer::new(settings)?, validations::Validations::new(settings)?);
    let (budget, topology) = Default::default();
    let mut reader = Reader { settings, tree, base, namer, plans, roles, validations, problems, budget, topology };
    let mut contexts = BTreeMap::new();
    for document in documents.iter().filter(|document| document.value != Value::Null) {
        reader.read_document(document, &mut contexts);
    }
    let Reader { problems, validations, topology, .. } = reader;
    if problems.errors() > 0 {
        return Err(problems.into());
    }
    let failed = validations.failures();
    ensure!(failed.is_empty(), "{} failed:\n{}", count(failed.len(), "validation"), failed.join("\n"));
    Ok(Topology { warnings: problems, ..topology })
}

/// The files of one context so far.
#[derive(Default)]
struct Context {
    /// Their extra keys together, each with its first value.
    extras: Vec<(String, String)>,
    /// By name in lower case.
    projects: BTreeMap<String, Position>,
}

impl Reader<'_> {
    fn warn(&mut self, at: &Position, message: impl Into<String>) {
        self.problems.add(Severity::Warning, at, message);
    }

    /// Pays for so many things, each with this much text, before they are made.
    fn afford(&mut self, things: usize, bytes: usize, at: &Position) -> Option<()> {
        self.budget.spend(things.saturating_mul(weight(bytes)), at, &mut self.problems)
    }

    fn read_document(&mut self, document: &Node, contexts: &mut BTreeMap<String, Context>) {
        let others = syntax::FILE.check_known(document, &document.at.file, &mut self.problems);
        let Some(name) = document.get("context").filter(|name| name.text().is_some()) else { return };
        let context = name.text().unwrap_or_default();
        self.validations.camel_case("context", name);
        let is_first = !contexts.contains_key(context);
        if is_first && !contexts.is_empty() && !self.settings.several_contexts {
            let advice = "Set julie.multiple.context.per.dir.enabled=true to allow that.";
            self.problems.error(&name.at, format!("{} is a second context. {advice}", quoted(context)));
        }
        if let Some(entry) = others.get(MAX_EXTRAS) {
            return self
                .problems
                .error(&entry.at, format!("A name has at most {MAX_EXTRAS} parts from keys at the top."));
        }
        let extras: Vec<_> = others.into_iter().map(|entry| self.extra(entry)).collect();
        let merged = contexts.entry(context.into()).or_default();
        let new: Vec<_> =
            extras.iter().filter(|(key, _)| merged.extras.iter().all(|(k, _)| k != key)).cloned().collect();
        merged.extras.extend(new);

        for node in document.items_of("projects") {
            let custom = syntax::PROJECT.check_known(node, "projects", &mut self.problems);
            let Some((name, project)) = node.get("name").and_then(|name| Some((name, name.text()?))) else { continue };
            let extra_bytes = merged.extras.iter().chain(&extras).map(|(key, value)| key.len() + value.len());
            if self.afford(1, context.len() + project.len() + extra_bytes.sum::<usize>(), &name.at).is_none() {
                return;
            }
            self.validations.camel_case("project", name);
            if let Some(first) = merged.projects.insert(project.to_lowercase(), name.at.clone())
                && first.file != name.at.file
            {
                self.problems.error(&name.at, format!("The project {} is also declared at {first}.", quoted(project)));
            }
            self.topology.projects.push((context.into(), project.into()));
            let place = Place { context, extras: &extras, project };
            let topics = self.read_topics(node, &place);
            self.read_project(node, &place, &Place { extras: &merged.extras, ..place }, &topics);
            self.read_custom_roles(&custom);
        }
        for entry in document.entries().iter().filter(|entry| ["platform", "special_topics"].contains(&&*entry.key)) {
            match &*entry.key {
                key if !is_first => self.warn(&entry.at, format!("Only a context's first file has its “{key}” read.")),
                "platform" => self.read_platform(&entry.node),
                _ => entry.node.items().iter().for_each(|node| self.read_special_topic(node)),
            }
        }
    }

    /// Any other key at the top is one more part of every name.
    fn extra(&mut self, Entry { key, at, node }: &Entry) -> (String, String) {
        let hint = self.problems.suggest(key, ["projects", "platform", "special_topics"]);
        match &node.value {
            Value::Text(_) => {}
            Value::Null => self.problems.error(at, format!("{} is part of every name, but has no value.", quoted(key))),
            _ if hint.is_empty() => self.warn(at, format!("{} adds an empty part to every name.", quoted(key))),
            _ => self.problems.error(at, format!("{} is not a key of a descriptor.{hint}", quoted(key))),
        }
        (key.to_string(), node.text().unwrap_or_default().into())
    }
}
