//! A topic's schemas.

use std::collections::BTreeMap;
use std::path::Path;

use model::nearest;
use model::schema::{self, DeclaredSubject, Reference, Schema, SchemaFormat};

use super::reader::Reader;
use crate::problems::{Severity, quoted};
use crate::schema as syntax;
use crate::yaml::{Entry, Node};

fn format_of(file: &str) -> SchemaFormat {
    match Path::new(&file.to_lowercase()).extension().and_then(|end| end.to_str()) {
        Some("proto") => SchemaFormat::Protobuf,
        Some("json") => SchemaFormat::Json,
        _ => SchemaFormat::Avro,
    }
}

impl Reader<'_> {
    /// By subject.
    pub fn read_schemas(&mut self, topic: &str, node: &Node) -> BTreeMap<String, DeclaredSubject> {
        let mut all = BTreeMap::new();
        for Entry { key, at, node } in node.entries_of("schemas") {
            if self.afford(key.len(), at).is_none() {
                break;
            }
            let subject = node.get("subject").and_then(|name| self.checked(name, schema::check_subject));
            let subject = subject.unwrap_or_else(|| {
                self.problems.check(at, schema::check_part(key));
                if let Some(meant) =
                    nearest(key, ["key", "value"]).filter(|meant| *meant != &**key && key.starts_with(&meant[..1]))
                {
                    let doubt = format!("{} is taken for a record's name. Did you mean “{meant}”?", quoted(key));
                    self.problems.add(Severity::Warning, at, doubt);
                }
                format!("{topic}-{key}")
            });
            let level = node.get("compatibility");
            let compatibility = level.and_then(|level| self.problems.check(&level.at, schema::word(level.text()?)));
            let (version, delete) = (self.read_schema(node), node.flag_of("delete") == Some(true));
            let has_more =
                node.text().is_some() || ["file", "text", "compatibility"].iter().any(|k| node.get(k).is_some());
            if delete == has_more {
                self.problems.error(at, "Give either a “file”, “text” or “compatibility”, or else “delete: true”.");
            }
            all.insert(subject, DeclaredSubject { version, compatibility, delete });
        }
        all
    }

    fn reference(&mut self, node: &Node) -> Option<Reference> {
        let (name, subject, version) =
            (node.text_of("name")?, self.name(node.get("subject")?)?, node.text_of("version"));
        self.afford(name.len(), &node.at)?;
        let version = model::number::whole(version?, "A reference's version is a number from 1.");
        let reference = Reference { name: name.into(), subject, version: self.problems.check(&node.at, version)? };
        self.problems.check(&node.at, reference.check()).map(|()| reference)
    }

    fn read_schema(&mut self, node: &Node) -> Option<Schema> {
        let format = node.get("format").and_then(|word| self.problems.check(&word.at, schema::word(word.text()?)));
        let references = Vec::from_iter(node.items_of("references").iter().filter_map(|node| self.reference(node)));
        if references.len() < node.items_of("references").len() {
            return None;
        }
        let (source, read) = match (node.get("file").or(node.text().map(|_| node)), node.get("text")) {
            (Some(_), Some(text)) => (text, Err("Give a “file” or a “text”, but not both.".into())),
            (None, Some(text)) => {
                let schema = Schema {
                    format: format.unwrap_or(SchemaFormat::Avro),
                    text: syntax::plain(text.text()?),
                    references,
                };
                (text, self.tree.check_schema(&schema).map(|()| schema))
            }
            (Some(file), None) => {
                let (name, declaring) = (file.text()?, Path::new(&*file.at.file));
                let read = syntax::read(self.tree, &declaring.with_file_name(name), format.unwrap_or(format_of(name)));
                let checked = |schema| {
                    self.tree.check_schema(&schema).map(|()| schema).map_err(|why| format!("{}: {why}", quoted(name)))
                };
                (file, read.map(|schema| Schema { references, ..schema }).and_then(checked))
            }
            (None, None) if references.is_empty() => return None,
            (None, None) => (node, Err("References belong to a “file” or a “text”.".into())),
        };
        let schema = self.problems.check(&source.at, read)?;
        self.afford_text(schema.text.len(), &source.at).map(|()| schema)
    }
}
