//! YAML as a tree in which every value knows its position and every scalar stays the text that was typed.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use model::{choice, number};

use super::files::File;
use super::problems::{Position, Problems, quoted};

pub const MAX_DEPTH: usize = 32;
/// How many values aliases may add to all the files of one run.
pub const MAX_ALIASED: usize = 500_000;
/// A long text counts as one more value for each so many bytes.
const BYTES_PER_VALUE: usize = 64;

#[derive(Debug, Clone)]
pub struct Node {
    pub at: Position,
    pub value: Value,
}

/// Cheap to clone, so an alias costs nothing until it is read.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Rc<str>,
    /// Of the key.
    pub at: Position,
    pub node: Node,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.node == other.node
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        choice::flag(self.text()?)
    }

    pub fn whole<T: TryFrom<i128>>(&self) -> Option<T> {
        number::whole(self.text()?, "").ok()
    }

    /// A list's items. A lone value is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| &*entry.key == key).map(|entry| &entry.node)
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn flag_of(&self, key: &str) -> Option<bool> {
        self.get(key)?.flag()
    }

    pub fn items_of(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn entries_of(&self, key: &str) -> &[Entry] {
        self.get(key).map_or(&[], Self::entries)
    }
}

/// Every document of every file that is YAML at all.
pub fn parse(files: &[File], problems: &mut Problems) -> Vec<Node> {
    let (mut documents, mut aliased) = (Vec::new(), 0);
    for file in files {
        let mut builder = Builder { open: Vec::new(), anchors: HashMap::new(), aliased: &mut aliased, problems };
        match builder.read(file) {
            Ok(found) => documents.extend(found),
            Err((at, message)) => problems.error(&at, message),
        }
    }
    documents
}

/// The one document of a file that must have just one. It is null where there is none.
pub fn single(file: &File, problems: &mut Problems) -> Node {
    let (start, errors) = (Position { file: file.name.as_str().into(), line: 1, column: 1 }, problems.errors());
    let mut documents =
        parse(std::slice::from_ref(file), problems).into_iter().filter(|node| node.value != Value::Null);
    let first = documents.next().unwrap_or_else(|| {
        if problems.errors() == errors {
            problems.error(&start, "The file is empty, and an empty file never means “delete everything”.");
        }
        Node { at: start, value: Value::Null }
    });
    if let Some(second) = documents.next() {
        problems.error(&second.at, "This file is one YAML document, and this starts a second.");
    }
    first
}

/// A node with what it would cost if its aliases were written out.
#[derive(Clone)]
struct Built {
    node: Node,
    values: usize,
    depth: usize,
}

struct Open {
    at: Position,
    anchor: usize,
    is_map: bool,
    children: Vec<Built>,
}

struct Builder<'a> {
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    aliased: &'a mut usize,
    problems: &'a mut Problems,
}

type Fatal = (Position, String);

impl Builder<'_> {
    fn read(&mut self, file: &File) -> Result<Vec<Node>, Fatal> {
        let name: Arc<str> = file.name.as_str().into();
        let position = |mark: &Marker| Position { file: name.clone(), line: mark.line(), column: mark.col() + 1 };
        let mut documents = Vec::new();
        for event in Parser::new_from_str(&file.text) {
            let (event, span) = event.map_err(|error| (position(error.marker()), explain(&error, &file.text)))?;
            let Some((built, anchor)) = self.take(event, position(&span.start))? else { continue };
            if anchor != 0 {
                self.anchors.insert(anchor, built.clone());
            }
            match self.open.last_mut() {
                Some(parent) => parent.children.push(built),
                None => documents.push(built.node),
            }
        }
        Ok(documents)
    }

    /// The node that an event completes, if any, with its anchor.
    fn take(&mut self, event: Event<'_>, at: Position) -> Result<Option<(Built, usize)>, Fatal> {
        let is_map = matches!(event, Event::MappingStart { .. });
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.refuse_tag(tag.as_deref(), &at);
                let bare = matches!(style, ScalarStyle::Plain { .. }) && tag.is_none_or(|tag| tag.suffix() == "null");
                let in_key = self.open.last().is_some_and(|open| open.is_map && open.children.len() % 2 == 0);
                let null = bare && !in_key && ["", "~", "null", "Null", "NULL"].contains(&&*value);
                let values = 1 + value.len() / BYTES_PER_VALUE;
                let value = if null { Value::Null } else { Value::Text(value.into()) };
                Ok(Some((Built { node: Node { at, value }, values, depth: 0 }, anchor_id)))
            }
            Event::Alias { anchor_id, .. } => {
                let Some(built) = self.anchors.get(&anchor_id).cloned() else {
                    return Err((at, "An alias can't be inside the value that it names.".into()));
                };
                *self.aliased += built.values;
                if *self.aliased > MAX_ALIASED {
                    return Err((at, format!("Aliases repeat more than the limit of {MAX_ALIASED} values.")));
                }
                self.check_depth(built.depth, &at)?;
                Ok(Some((built, 0)))
            }
            Event::SequenceStart { anchor_id, tag, .. } | Event::MappingStart { anchor_id, tag, .. } => {
                self.refuse_tag(tag.as_deref(), &at);
                self.check_depth(1, &at)?;
                self.open.push(Open { at, anchor: anchor_id, is_map, children: Vec::new() });
                Ok(None)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => Ok(self.open.pop().map(|open| self.close(open))),
            _ => Ok(None),
        }
    }

    fn check_depth(&self, more: usize, at: &Position) -> Result<(), Fatal> {
        if self.open.len() + more > MAX_DEPTH { Err((at.clone(), too_deep())) } else { Ok(()) }
    }

    fn refuse_tag(&mut self, tag: Option<&Tag>, at: &Position) {
        let known = ["str", "int", "float", "bool", "null", "seq", "map"];
        if let Some(tag) = tag.filter(|tag| !tag.core_suffix().is_some_and(|suffix| known.contains(&suffix))) {
            self.problems.error(at, format!("The tag {} has no meaning here.", quoted(&tag.original())));
        }
    }

    fn close(&mut self, open: Open) -> (Built, usize) {
        let values = 1 + open.children.iter().map(|child| child.values).sum::<usize>();
        let depth = 1 + open.children.iter().map(|child| child.depth).max().unwrap_or(0);
        let nodes = open.children.into_iter().map(|child| child.node);
        let value = if open.is_map { Value::Map(self.entries(nodes).into()) } else { Value::List(nodes.collect()) };
        (Built { node: Node { at: open.at, value }, values, depth }, open.anchor)
    }

    fn entries(&mut self, mut nodes: impl Iterator<Item = Node>) -> Vec<Entry> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some((Node { at, value }, node)) = nodes.next().zip(nodes.next()) {
            match value {
                Value::Text(key) if &*key == "<<" => {
                    if node.items().iter().any(|item| !matches!(item.value, Value::Map(_))) {
                        self.problems.error(&at, "“<<” merges a mapping, or a list of mappings.");
                    }
                    merged.extend(node.items().iter().flat_map(Node::entries).cloned());
                }
                Value::Text(key) if seen.insert(key.clone()) => entries.push(Entry { key, at, node }),
                Value::Text(key) => self.problems.error(&at, format!("{} appears twice here.", quoted(&key))),
                _ => self.problems.error(&at, "A key is plain text. Put quotes around one that starts with { or [."),
            }
        }
        entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
        entries
    }
}

fn too_deep() -> String {
    format!("This is nested deeper than the limit of {MAX_DEPTH} levels.")
}

fn explain(error: &ScanError, text: &str) -> String {
    let (reason, line) = (error.info(), error.marker().line());
    // The parser looks ahead, so it can reach a limit of its own before it reports a level.
    if reason.contains("recursion limit") || reason.contains("nesting") {
        return too_deep();
    }
    // The parser may stumble only on the line after the cause.
    let nearby = (1..=line).zip(text.lines()).skip(line.saturating_sub(2));
    let hint = |(number, text): (usize, &str)| {
        if text.contains('\u{a0}') {
            Some(format!(" Line {number} has a no-break space. Type a plain one."))
        } else {
            (number == line && text.contains("{env}")).then(|| " Put quotes around a name with {env} in it.".into())
        }
    };
    format!("This is not valid YAML: {reason}.{}", nearby.filter_map(hint).next().unwrap_or_default())
}
