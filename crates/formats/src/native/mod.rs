//! Topicdesk's own file format. docs/file-format.md describes it.

mod block;
mod connectors;
mod fold;
mod grants;
mod outline;
mod reader;
mod schemas;
mod services;
mod syntax;
#[cfg(test)]
mod tests;
mod topics;
mod users;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use model::declaration::{Declaration, DeclaredTopic};
use model::names::SuffixPattern;

use self::outline::Outline;
use self::reader::Reader;
use super::budget::Budget;
use super::files::{File, Tree};
use super::problems::{Position, Problems};
use super::yaml::{self, Node};
use crate::problems::Severity;

pub use fold::{Part, fold};
pub use syntax::schema;
pub use write::{write, write_for};

/// Which of the files' environments are wanted.
#[derive(Debug, Clone, Default)]
pub enum Selection {
    #[default]
    All,
    /// Each of these, which the files must have.
    Named(Vec<String>),
    /// Those that a cluster serves. The files must have one of them.
    Served(Vec<String>),
    /// Each on its own, to check files that are meant for several clusters.
    Apart,
}

/// What reading depends on, beside the files.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub selection: Selection,
    /// The portal's name for the cluster. Documents that are for others are passed over.
    pub cluster: Option<String>,
    /// The cluster's, which the files may not contradict.
    pub suffix: Option<SuffixPattern>,
    /// The cluster's. `None` where they can't be known, so an unknown preset is only a warning.
    pub presets: Option<BTreeMap<String, DeclaredTopic>>,
    /// Naming an undeclared topic is an error.
    pub strict: bool,
}

#[derive(Debug)]
pub struct Reading {
    pub declaration: Declaration,
    /// What each environment that was not selected declares.
    pub others: Vec<Declaration>,
    pub warnings: Problems,
    /// The files are those of another tool, which names principals without declaring them.
    pub is_foreign: bool,
}

/// Reads files as one declaration. Every environment is checked, selected or not. Schema files come from the tree.
pub fn read(tree: &dyn Tree, files: &[File], context: &Context) -> Result<Reading, Problems> {
    let mut problems = Problems::default();
    read_documents(tree, &yaml::parse(files, &mut problems), problems, context)
}

/// Whether a document has a key at the top that only this format has.
pub(super) fn recognises(document: &Node) -> bool {
    // In a descriptor, any key at the top is allowed.
    let is_own = |key: &&str| {
        document.get(key).is_some() && document.get("context").is_none() && document.get("projects").is_none()
    };
    [
        "grants",
        "source",
        "team",
        "environments",
        "suffix",
        "defaults",
        "presets",
        "ignore",
        "scope",
        "clusters",
        "connectors",
    ]
    .iter()
    .any(is_own)
}

pub(super) fn read_documents(
    tree: &dyn Tree,
    documents: &[Node],
    mut problems: Problems,
    context: &Context,
) -> Result<Reading, Problems> {
    for document in documents {
        syntax::FILE.check(document, &document.at.file, &document.at, &mut problems);
    }
    let named = BTreeSet::from_iter(documents.iter().flat_map(clusters_of));
    match (&context.cluster, &context.selection) {
        (Some(cluster), _) => read_for(tree, documents, cluster, problems, context),
        (None, Selection::Apart) if !named.is_empty() => {
            let mut all = Declaration::default();
            for cluster in named {
                let reading = read_for(tree, documents, cluster, problems, context)?;
                merge(&mut all, reading.declaration, &Places::default());
                problems = reading.warnings;
            }
            tidy(&mut all);
            Ok(Reading { declaration: all, others: Vec::new(), warnings: problems, is_foreign: false })
        }
        (None, _) => {
            let mut lists = documents.iter().filter_map(|document| document.get("clusters"));
            if let Some(other) = lists.next().and_then(|first| lists.find(|other| *other != first)) {
                let advice = "Direct mode can't tell which one this is, so give it only one cluster's.";
                problems.error(&other.at, format!("The documents are for different “clusters”. {advice}"));
                return Err(problems);
            }
            read_together(tree, documents, problems, context)
        }
    }
}

fn clusters_of(document: &Node) -> impl Iterator<Item = &str> {
    document.items_of("clusters").iter().filter_map(Node::text)
}

fn read_for(
    tree: &dyn Tree,
    documents: &[Node],
    cluster: &str,
    mut problems: Problems,
    context: &Context,
) -> Result<Reading, Problems> {
    let is_for = |document: &&Node| {
        document.get("clusters").is_none() || clusters_of(document).any(|name| name.eq_ignore_ascii_case(cluster))
    };
    let own = Vec::from_iter(documents.iter().filter(is_for).cloned());
    if let Some(list) = documents.first().and_then(|first| first.get("clusters")).filter(|_| own.is_empty()) {
        problems.add(
            Severity::Warning,
            &list.at,
            format!("{cluster} is not among the “clusters” of these files, so they declare nothing for it."),
        );
    }
    read_together(tree, &own, problems, context)
}

fn read_together(
    tree: &dyn Tree,
    documents: &[Node],
    mut problems: Problems,
    context: &Context,
) -> Result<Reading, Problems> {
    let outline = Outline::of(documents, context, &mut problems);
    let selected = outline.select(&context.selection, &mut problems);

    let (mut declaration, mut others, mut budget) = (outline.header(), Vec::new(), Budget::default());
    for environment in outline.each_environment() {
        let (part, places) = Reader::new(tree, &outline, context, environment, &mut problems, &mut budget).read();
        if budget.is_spent() {
            return Err(problems);
        }
        if environment.is_none_or(|name| selected.contains(&name)) {
            let clashes = merge(&mut declaration, part, &places);
            for (name, at) in clashes.into_iter().filter(|_| !matches!(context.selection, Selection::Apart)) {
                let advice = "Give each environment a name of its own, or apply one environment at a time.";
                problems.error(at, format!("Two environments on one cluster want {name} to differ. {advice}"));
            }
        } else {
            others.push(part);
        }
    }
    if problems.errors() > 0 {
        return Err(problems);
    }
    tidy(&mut declaration);
    Ok(Reading { declaration, others, warnings: problems, is_foreign: false })
}

/// Where each topic, user and connector is declared, by its final name.
#[derive(Default)]
struct Places {
    topics: BTreeMap<String, Position>,
    users: BTreeMap<String, Position>,
    connectors: BTreeMap<String, Position>,
}

/// Adds one environment to the others, and returns the names on which they disagree.
fn merge<'a>(all: &mut Declaration, mut part: Declaration, places: &'a Places) -> Vec<(&'a String, &'a Position)> {
    let topic_differs = |name: &String| match part.topics.get(name) {
        Some(topic) => all.inactive.contains(name) || all.topics.get(name).is_some_and(|other| other != topic),
        None => all.topics.contains_key(name),
    };
    let user_differs = |name: &String| all.users.get(name).is_some_and(|other| part.users.get(name) != Some(other));
    let mut clashes: Vec<_> = places.topics.iter().filter(|(name, _)| topic_differs(name)).collect();
    clashes.extend(places.users.iter().filter(|(name, _)| user_differs(name)));
    let connector_differs =
        |name: &String| all.connectors.get(name).is_some_and(|other| part.connectors.get(name) != Some(other));
    clashes.extend(places.connectors.iter().filter(|(name, _)| connector_differs(name)));
    all.connectors.extend(part.connectors);
    // Inserted one by one in their order, they would leave each of the map's nodes half empty.
    match all.topics.len() < part.topics.len() {
        true => all.topics.append(&mut part.topics),
        false => all.topics.extend(part.topics),
    }
    all.users.extend(part.users);
    all.grants.extend(part.grants);
    all.inactive.extend(part.inactive);
    all.ignore.extend(part.ignore);
    all.scope.prefixes.extend(part.scope.prefixes);
    all.scope.principals.extend(part.scope.principals);
    clashes
}

/// Puts lists in one order, without repeats, however the files were arranged.
fn tidy(declaration: &mut Declaration) {
    declaration.grants.sort_by_cached_key(|grant| format!("{grant:?}"));
    declaration.grants.dedup();
    for list in [&mut declaration.ignore, &mut declaration.scope.prefixes, &mut declaration.scope.principals] {
        list.sort();
        list.dedup();
    }
}
