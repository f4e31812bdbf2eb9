//! Checks the syntax of Avro, Protobuf and JSON Schema, with no network and no other file.

use std::sync::Once;

use apache_avro::validator::{self, EnumSymbolNameValidator, RecordFieldNameValidator, SchemaNameValidator};
use apache_avro::{AvroResult, error::Details};
use model::schema::{MAX_SCHEMA_BYTES, Schema, SchemaFormat};
use model::units::rough_size;
use serde_json::Value;

use super::files::{self, Tree};

/// The Protobuf parser recurses without a limit of its own.
const MAX_NESTING: usize = 64;

/// Java's Avro, which registries run, takes the letters of every script.
struct JavaNames;

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl RecordFieldNameValidator for JavaNames {
    fn validate(&self, name: &str) -> AvroResult<()> {
        if is_name(name) { Ok(()) } else { Err(Details::FieldName(name.into()).into()) }
    }
}

impl EnumSymbolNameValidator for JavaNames {
    fn validate(&self, name: &str) -> AvroResult<()> {
        if is_name(name) { Ok(()) } else { Err(Details::EnumSymbolName(name.into()).into()) }
    }
}

impl SchemaNameValidator for JavaNames {
    /// Where the name starts, after its namespace.
    fn validate(&self, full: &str) -> AvroResult<usize> {
        let start = full.rfind('.').map_or(0, |dot| dot + 1);
        let invalid = || Details::InvalidSchemaName(full.into(), "letters, digits and _").into();
        if is_name(&full[start..]) { Ok(start) } else { Err(invalid()) }
    }
}

fn avro(json: Value) -> Result<(), String> {
    static NAMES: Once = Once::new();
    NAMES.call_once(|| {
        let _ = validator::set_record_field_name_validator(Box::new(JavaNames));
        let _ = validator::set_enum_symbol_name_validator(Box::new(JavaNames));
        let _ = validator::set_schema_name_validator(Box::new(JavaNames));
    });
    apache_avro::Schema::parse(json).map(drop).map_err(|why| why.to_string())
}

/// A reference to another document is the registry's to resolve.
fn json_schema(json: Value) -> Result<(), String> {
    let (mut compiler, location) = (boon::Compiler::new(), "urn:schema");
    compiler.set_default_draft(boon::Draft::V7);
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let added = compiler.add_resource(location, json);
    match added.err().or_else(|| compiler.compile(location, &mut boon::Schemas::new()).err()) {
        None | Some(boon::CompileError::LoadUrlError { .. } | boon::CompileError::UnsupportedUrlScheme { .. }) => {
            Ok(())
        }
        Some(why) => Err(format!("{why:#}").split_whitespace().collect::<Vec<_>>().join(" ")),
    }
}

struct OneFile(String);

impl protox::file::FileResolver for OneFile {
    fn open_file(&self, name: &str) -> Result<protox::file::File, protox::Error> {
        match name {
            "schema" => protox::file::File::from_source(name, &self.0),
            _ => protox::file::GoogleFileResolver::new().open_file(name),
        }
    }
}

/// An import other than Google's own is the registry's to resolve.
fn protobuf(text: &str) -> Result<(), String> {
    let depths = text.chars().scan(0usize, |depth, c| {
        *depth = if c == '{' { *depth + 1 } else { depth.saturating_sub(usize::from(c == '}')) };
        Some(*depth)
    });
    if depths.max() > Some(MAX_NESTING) {
        return Err(format!("it is nested deeper than the limit of {MAX_NESTING} levels"));
    }
    match protox::Compiler::with_file_resolver(OneFile(text.into())).open_file("schema") {
        Err(why) if !why.is_file_not_found() => Err(format!("{why:?}").replacen("schema:", "line ", 1)),
        _ => Ok(()),
    }
}

pub fn check(Schema { format, text }: &Schema) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err("The schema is empty.".into());
    }
    if text.len() > MAX_SCHEMA_BYTES {
        return Err(format!("The schema is over the limit of {}.", rough_size(MAX_SCHEMA_BYTES as i64)));
    }
    let json = || serde_json::from_str(text).map_err(|why| why.to_string());
    let checked = match format {
        SchemaFormat::Avro => json().and_then(avro),
        SchemaFormat::Json => json().and_then(json_schema),
        SchemaFormat::Protobuf => protobuf(text),
    };
    checked.map_err(|why| format!("This is not valid {}: {}.", format.label(), why.trim_end_matches('.')))
}

/// Without a byte-order mark and with plain line ends, so that every checkout registers the same version.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

pub fn read(tree: &dyn Tree, path: &std::path::Path, format: SchemaFormat) -> Result<Schema, String> {
    let file = files::text(tree, path).map_err(|why| format!("{why:#}"))?;
    Ok(Schema { format, text: plain(&file.text) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use SchemaFormat::{Avro, Json, Protobuf};

    fn verdict(format: SchemaFormat, text: &str) -> Result<(), String> {
        check(&Schema { format, text: text.into() })
    }

    #[test]
    fn what_a_registry_takes_passes() {
        for (format, text) in [
            (Avro, r#""string""#),
            (Avro, r#"{"type": "record", "name": "a.Größe", "fields": [{"name": "Näme", "type": "int"}]}"#),
            (Json, r#"{"properties": {"a": {"$ref": "file:///etc/hostname"}}}"#),
            (Protobuf, "syntax = \"proto3\"; import \"other.proto\"; message A { B b = 1; }"),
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
            (Protobuf, "syntax = \"proto3\";\nmessage A { Missing b = 1; }", "line 2"),
            (Protobuf, &"message A {".repeat(10_000), "nested deeper"),
            (Json, &" 1".repeat(MAX_SCHEMA_BYTES), "over the limit"),
        ] {
            let why = verdict(format, text).unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}
