//! JSON Schema. Whatever only this validator can't do is left to the registry.

use boon::{CompileError, Compiler, Draft, Schemas, SchemeUrlLoader};
use regex_syntax::ast::{ErrorKind, parse::Parser};
use serde_json::Value;

use crate::problems::quoted;

/// Refuses what is wrong in every dialect. Registries also take look-around, back-references and any repetition.
fn check_pattern(pattern: &str) -> Result<(), String> {
    let Err(error) = Parser::new().parse(pattern) else { return Ok(()) };
    let is_wrong = match error.kind() {
        ErrorKind::GroupUnclosed | ErrorKind::GroupUnopened | ErrorKind::RepetitionCountInvalid => true,
        ErrorKind::ClassUnclosed => !pattern.contains(']'),
        _ => false,
    };
    if is_wrong { Err(format!("the pattern {} has an error: {}", quoted(pattern), error.kind())) } else { Ok(()) }
}

/// Takes out what this validator is stricter about than registries. It would compile each pattern in its own dialect.
fn relax(json: &mut Value) -> Result<(), String> {
    let keys = match json {
        Value::Array(items) => return items.iter_mut().try_for_each(relax),
        Value::Object(keys) => keys,
        _ => return Ok(()),
    };
    keys.retain(|key, value| match key.as_str() {
        "const" | "default" | "examples" => false,
        "enum" => !value.is_array(),
        // This names no draft.
        "$schema" => !value.as_str().is_some_and(|url| url.trim_end_matches('#').ends_with("json-schema.org/schema")),
        _ => true,
    });
    for (key, value) in keys {
        match (key.as_str(), value) {
            ("required" | "type", Value::Array(names)) => {
                names.sort_by_cached_key(Value::to_string);
                names.dedup();
            }
            ("pattern", Value::String(pattern)) => check_pattern(&std::mem::take(pattern))?,
            ("patternProperties", Value::Object(named)) => {
                named.keys().try_for_each(|pattern| check_pattern(pattern))?;
                *named = (0..).map(|n: usize| n.to_string()).zip(std::mem::take(named).into_values()).collect();
                named.values_mut().try_for_each(relax)?;
            }
            // Here `default` and `pattern` are names like any other.
            ("properties" | "definitions" | "$defs" | "dependencies" | "dependentSchemas", Value::Object(named)) => {
                named.values_mut().try_for_each(relax)?;
            }
            (_, value) => relax(value)?,
        }
    }
    Ok(())
}

fn compile(json: Value, draft: Draft) -> Result<(), String> {
    let (mut compiler, location) = (Compiler::new(), "urn:schema");
    compiler.set_default_draft(draft);
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let added = compiler.add_resource(location, json);
    let why = match added.err().or_else(|| compiler.compile(location, &mut Schemas::new()).err()) {
        Some(why @ CompileError::ValidationError { .. }) => format!("{why:#}"),
        Some(CompileError::JsonPointerNotFound(to)) if !to.contains("/patternProperties/") => {
            format!("nothing is at {}", to.trim_start_matches(location))
        }
        // Such as a reference to another document, or an id that appears twice.
        _ => return Ok(()),
    };
    Err(why.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn check(text: &str) -> Result<(), String> {
    let mut json: Value = serde_json::from_str(text).map_err(|why| why.to_string())?;
    relax(&mut json)?;
    // Registries differ in the draft that they assume where none is named.
    compile(json.clone(), Draft::V7).or_else(|why| compile(json, Draft::V4).map_err(|_| why))
}
