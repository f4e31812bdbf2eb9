//! Checks the syntax of Avro, Protobuf and JSON Schema, with no network and no other file.

pub mod avro;
mod json;

use model::schema::{MAX_REFERENCES, MAX_SCHEMA_BYTES, Reference, Schema, SchemaFormat};
use model::units::rough_size;

use super::files::{self, Tree};

/// A parser may quote the whole schema.
const MAX_MESSAGE: usize = 1000;

/// The schema and its imports, by name.
struct Sources(Vec<(String, String)>);

/// Every registry has these built in.
fn is_built_in(import: &str) -> bool {
    ["google/protobuf/", "google/type/", "confluent/"].iter().any(|folder| import.starts_with(folder))
}

impl protox::file::FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<protox::file::File, protox::Error> {
        match self.0.iter().find(|(known, _)| known == name) {
            Some((_, text)) => protox::file::File::from_source(name, text),
            None => protox::file::GoogleFileResolver::new().open_file(name),
        }
    }
}

/// An import other than Google's own is the registry's to resolve, by a reference.
fn protobuf(Schema { text, references, .. }: &Schema, imports: &[(String, String)]) -> Result<(), String> {
    let is_known = |import: &&str| is_built_in(import) || references.iter().any(|to| to.name == *import);
    if let Ok(file) = protox::file::File::from_source("schema", text)
        && let Some(import) = file.file_descriptor_proto().dependency.iter().map(String::as_str).find(|i| !is_known(i))
    {
        return Err(format!("it imports “{import}”, and no reference has that name"));
    }
    match protox::Compiler::with_file_resolver(Sources([&[("schema".into(), text.clone())], imports].concat()))
        .open_file("schema")
    {
        Err(why) if !why.is_file_not_found() => Err(format!("{why:?}").replacen("schema:", "line ", 1)),
        _ => Ok(()),
    }
}

pub fn check_size(Schema { text, references, .. }: &Schema) -> Result<(), String> {
    if references.len() > MAX_REFERENCES {
        return Err(format!("A schema has at most {MAX_REFERENCES} references."));
    }
    references.iter().try_for_each(Reference::check)?;
    if text.trim().is_empty() {
        return Err("The schema is empty.".into());
    }
    if text.len() > MAX_SCHEMA_BYTES {
        return Err(format!("The schema is over the limit of {}.", rough_size(MAX_SCHEMA_BYTES as i64)));
    }
    Ok(())
}

/// The parsers recurse and allocate without limits of their own, so run this where a crash does no harm.
/// Names in Protobuf are checked only once `imports` has the text of each import.
pub fn check(schema: &Schema, imports: &[(String, String)]) -> Result<(), String> {
    check_size(schema)?;
    let checked = match schema.format {
        SchemaFormat::Avro if schema.text.trim_start().starts_with("syntax") => {
            Err("it looks like Protobuf, so set the format".into())
        }
        SchemaFormat::Avro => avro::check(&schema.text, !schema.references.is_empty()),
        SchemaFormat::Json => json::check(&schema.text),
        SchemaFormat::Protobuf => protobuf(schema, imports),
    };
    let label = schema.format.label();
    checked.map_err(|why| format!("This is not valid {label}: {:.MAX_MESSAGE$}.", why.trim_end_matches('.')))
}

/// Without a byte-order mark and with plain line ends, so that every checkout registers the same version.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

pub fn read(tree: &dyn Tree, path: &std::path::Path, format: SchemaFormat) -> Result<Schema, String> {
    let file = files::text(tree, path).map_err(|why| format!("{why:#}"))?;
    Ok(Schema::new(format, plain(&file.text)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use SchemaFormat::{Avro, Json, Protobuf};

    fn verdict(format: SchemaFormat, text: &str) -> Result<(), String> {
        check(&Schema::new(format, text), &[])
    }

    #[test]
    fn what_a_registry_takes_passes() {
        for (format, text) in [
            (Avro, r#""string""#),
            (Avro, r#"{"type": "record", "name": "a.Größe", "fields": [{"name": "Näme", "type": "int"}]}"#),
            (Json, r#"{"properties": {"a": {"$ref": "file:///etc/hostname"}}}"#),
            (Protobuf, "syntax = \"proto3\"; import \"google/type/date.proto\"; message A { google.type.Date b = 1; }"),
        ] {
            assert_eq!(verdict(format, text), Ok(()), "{text}");
        }
    }

    #[test]
    fn an_error_says_what_or_where() {
        for (format, text, words) in [
            (Avro, "{\n\"type\": }", "line 2"),
            (Avro, r#"{"type": "strng"}"#, "strng"),
            (Json, r#"{"type": "objekt"}"#, "/type"),
            (
                Protobuf,
                "syntax = \"proto3\"; import \"other.proto\"; message A { B b = 1; }",
                "no reference has that name",
            ),
            (Protobuf, "syntax = \"proto3\";\nmessage A { Missing b = 1; }", "line 2"),
            (Json, r#"{"properties": {"default": {"pattern": "(a"}}}"#, "unclosed group"),
            (Json, r##"{"$ref": "#/definitions/gone"}"##, "nothing is at #/definitions/gone"),
            (Json, &" 1".repeat(MAX_SCHEMA_BYTES), "over the limit"),
        ] {
            let why = verdict(format, text).unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}
