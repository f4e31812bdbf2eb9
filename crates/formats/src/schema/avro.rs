//! Avro as Java's parser reads it, since that is what registries run.

use std::sync::Once;

use apache_avro::validator::{
    self, EnumSymbolNameValidator, RecordFieldNameValidator, SchemaNameValidator, SchemaNamespaceValidator,
};
use apache_avro::{AvroResult, error::Details};
use json_comments::CommentSettings;
use serde_json::Value;

/// Java takes the letters of every script, and any namespace.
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

impl SchemaNamespaceValidator for JavaNames {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}

fn is_simple(kind: &Value) -> bool {
    match kind {
        Value::Array(members) => members.iter().all(is_simple),
        _ => ["null", "boolean", "int", "long", "string", "enum"].iter().any(|simple| kind == simple),
    }
}

/// Rewrites a type, or a field, into what the Rust parser takes for the same.
fn as_in_java(json: &mut Value, logical: bool) {
    match json {
        Value::Array(members) => members.iter_mut().for_each(|member| as_in_java(member, logical)),
        Value::Object(keys) => {
            if keys.contains_key("fields") && keys.get("type").is_some_and(|kind| kind == "error") {
                keys.insert("type".into(), "record".into());
            }
            // Java passes over a logical type that it can't use, and takes any string for a UUID.
            let keeps = logical && keys.get("type").is_none_or(|kind| kind != "string");
            keys.retain(|key, _| (keeps || key != "logicalType") && key != "doc");
            // The two parsers agree only on the defaults of simple types. Java also takes "NaN" for a number.
            if !logical && keys.get("type").is_some_and(|kind| !is_simple(kind)) {
                keys.remove("default");
            }
            let nested =
                keys.iter_mut().filter(|(key, _)| ["type", "fields", "items", "values"].contains(&key.as_str()));
            nested.for_each(|(_, inner)| as_in_java(inner, logical));
        }
        _ => {}
    }
}

/// The schema as the Rust parser takes it. Without `logical`, it leaves out all that the two parsers may differ on.
pub fn read(text: &str, logical: bool) -> Result<Value, String> {
    static NAMES: Once = Once::new();
    NAMES.call_once(|| {
        let _ = validator::set_record_field_name_validator(Box::new(JavaNames));
        let _ = validator::set_enum_symbol_name_validator(Box::new(JavaNames));
        let _ = validator::set_schema_name_validator(Box::new(JavaNames));
        let _ = validator::set_schema_namespace_validator(Box::new(JavaNames));
    });
    // Comments become spaces, so an error keeps its column. The last line may be one.
    let text = format!("{text}\n");
    let plain = CommentSettings::c_style().strip_comments(text.as_bytes());
    let mut json = serde_json::from_reader(plain).map_err(|why| why.to_string())?;
    as_in_java(&mut json, logical);
    Ok(json)
}

/// Only the registry knows which names a schema's references define.
pub(super) fn check(text: &str, has_references: bool) -> Result<(), String> {
    let Err(error) = apache_avro::Schema::parse(read(text, false)?) else { return Ok(()) };
    match error.details() {
        Details::ParsePrimitive(_) if has_references => Ok(()),
        Details::ParsePrimitive(name) => {
            Err(format!("it defines no type {name}. One from another subject needs a reference"))
        }
        _ => Err(error.to_string()),
    }
}
