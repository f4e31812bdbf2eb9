//! The top level of several files, joined into one.

use std::collections::BTreeMap;

use model::declaration::{Declaration, Source};
use model::names::{self, SuffixPattern};

use super::{Context, Selection};
use crate::problems::{Problems, quoted};
use crate::yaml::{Entry, Node};

const MAX_ENVIRONMENTS: usize = 20;

pub struct Outline<'a> {
    pub documents: &'a [Node],
    source: Option<Source>,
    team: Option<String>,
    listed: Option<&'a Node>,
    pub environments: Vec<&'a str>,
    pub suffix: SuffixPattern,
    pub defaults: Option<&'a Node>,
    pub presets: BTreeMap<&'a str, &'a Entry>,
    pub topics: BTreeMap<&'a str, &'a Entry>,
    pub users: BTreeMap<&'a str, &'a Entry>,
    pub services: BTreeMap<&'a str, &'a Entry>,
    pub connectors: BTreeMap<&'a str, &'a Entry>,
}

impl<'a> Outline<'a> {
    pub fn of(documents: &'a [Node], context: &Context, problems: &mut Problems) -> Self {
        let [source, team, listed, suffix, defaults] =
            ["source", "team", "environments", "suffix", "defaults"].map(|key| once(documents, key, problems));
        let [presets, topics, users, services, connectors] =
            ["presets", "topics", "users", "services", "connectors"].map(|key| named(documents, key, problems));
        Self {
            documents,
            source: source.and_then(|node| read_source(node, problems)),
            team: team.and_then(|node| label(node, problems)).map(String::from),
            listed,
            environments: listed.map(|node| read_environments(node, problems)).unwrap_or_default(),
            suffix: read_suffix(suffix, context, problems),
            defaults,
            presets,
            topics,
            users,
            services,
            connectors,
        }
    }

    pub fn header(&self) -> Declaration {
        Declaration { source: self.source.clone(), team: self.team.clone(), ..Declaration::default() }
    }

    /// Files without environments are read once, with none.
    pub fn each_environment(&self) -> Vec<Option<&'a str>> {
        if self.environments.is_empty() { vec![None] } else { self.environments.iter().copied().map(Some).collect() }
    }

    pub fn select(&self, selection: &Selection, problems: &mut Problems) -> Vec<&'a str> {
        let mut selected = self.environments.clone();
        let (Selection::Named(wanted) | Selection::Served(wanted)) = selection else { return selected };
        selected.retain(|name| wanted.iter().any(|other| other == name));
        let Some(Node { at, .. }) = self.listed.or(self.documents.first()) else { return selected };
        if matches!(selection, Selection::Named(_)) {
            for name in wanted.iter().filter(|name| !selected.contains(&name.as_str())) {
                let hint = problems.suggest(name, self.environments.iter().copied());
                problems.error(at, format!("These files have no environment {}.{hint}", quoted(name)));
            }
        } else if selected.is_empty() && !self.environments.is_empty() {
            problems.error(at, format!("The cluster serves none of these environments, only {}.", wanted.join(", ")));
        }
        selected
    }
}

/// A key that holds for all the files, so any that repeat it must agree.
fn once<'a>(documents: &'a [Node], key: &str, problems: &mut Problems) -> Option<&'a Node> {
    let mut all = documents.iter().filter_map(|document| document.get(key));
    let first = all.next()?;
    let is_same_team = |other: &Node| other.text().zip(first.text()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
    for other in all.filter(|other| *other != first && !(key == "team" && is_same_team(other))) {
        problems.error(&other.at, format!("“{key}” holds for all the files, and is different at {}.", first.at));
    }
    Some(first)
}

fn named<'a>(documents: &'a [Node], key: &str, problems: &mut Problems) -> BTreeMap<&'a str, &'a Entry> {
    let mut all = BTreeMap::new();
    for entry in documents.iter().flat_map(|document| document.entries_of(key)) {
        if let Some(first) = all.insert(&*entry.key, entry) {
            problems.error(&entry.at, format!("{} is also declared at {}.", quoted(&entry.key), first.at));
        }
    }
    all
}

pub fn label<'a>(node: &'a Node, problems: &mut Problems) -> Option<&'a str> {
    let text = node.text()?;
    problems.check(&node.at, names::check_label(text)).map(|()| text)
}

fn read_source(node: &Node, problems: &mut Problems) -> Option<Source> {
    let link = node.get("link").and_then(|link| {
        let text = link.text()?;
        if !url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) {
            problems.error(&link.at, "A link starts with https:// or http://.");
        }
        Some(text.to_string())
    });
    let name = node.get("name").unwrap_or(node);
    let text = name.text()?;
    let valid = if text.trim().is_empty() { Err("Enter a name.".into()) } else { names::check_line(text, 200) };
    problems.check(&name.at, valid).map(|()| Source { name: text.into(), link })
}

fn read_environments<'a>(list: &'a Node, problems: &mut Problems) -> Vec<&'a str> {
    if !(1..=MAX_ENVIRONMENTS).contains(&list.items().len()) {
        problems.error(&list.at, format!("Name from 1 to {MAX_ENVIRONMENTS} environments, or leave the key out."));
    }
    let mut environments = Vec::new();
    for node in list.items().iter().take(MAX_ENVIRONMENTS) {
        environments.extend(label(node, problems).filter(|name| !environments.contains(name)));
    }
    environments
}

fn read_suffix(node: Option<&Node>, context: &Context, problems: &mut Problems) -> SuffixPattern {
    let stated = node.and_then(|node| {
        let pattern = problems.check(&node.at, SuffixPattern::try_from(node.text()?.to_string()))?;
        let shown = |pattern: &SuffixPattern| pattern.suffix("{env}");
        if let Some(served) = context.suffix.as_ref().filter(|served| shown(served) != shown(&pattern)) {
            problems.error(&node.at, format!("The cluster's suffix is {}.", quoted(&shown(served))));
        }
        Some(pattern)
    });
    context.suffix.clone().or(stated).unwrap_or_default()
}
