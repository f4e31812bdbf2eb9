//! A schema's fields, for a table and for search. A schema that can't be made out has none.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::schema::{self, SchemaFormat};

const MAX_FIELDS: usize = 1000;
/// Of a path, in bytes. What lies deeper is left out.
const MAX_PATH: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Field {
    /// Such as `customer.email`. In Protobuf it starts with the message's name.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub optional: bool,
    pub doc: String,
}

#[derive(Debug, Clone, Default)]
pub struct Outline {
    /// What the schema says of itself and of its types, with their names.
    pub docs: Vec<String>,
    pub fields: Vec<Field>,
}

fn joined(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.into() } else { format!("{parent}.{name}") }
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn avro_type(kind: &Value) -> String {
    match kind {
        Value::String(name) => name.clone(),
        Value::Array(all) => Vec::from_iter(all.iter().filter(|one| *one != "null").map(avro_type)).join(" or "),
        Value::Object(_) => match (text(kind, "logicalType"), text(kind, "type")) {
            ("", "array") => format!("list of {}", avro_type(&kind["items"])),
            ("", "map") => format!("map of {}", avro_type(&kind["values"])),
            ("", "enum") => Vec::from_iter(list(&kind["symbols"]).iter().filter_map(Value::as_str)).join(" | "),
            ("", "record" | "fixed") => text(kind, "name").into(),
            ("", _) => avro_type(&kind["type"]),
            (logical, _) => logical.into(),
        },
        _ => String::new(),
    }
}

fn json_type(kind: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let choices = || ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(&kind[key]));
    match (&kind["type"], text(kind, "$ref"), text(kind, "format")) {
        _ if kind["enum"].is_array() => Vec::from_iter(list(&kind["enum"]).iter().map(plain)).join(" | "),
        (Value::String(name), ..) if name == "array" => format!("list of {}", json_type(&kind["items"])),
        (Value::String(name), _, "") => name.clone(),
        (Value::String(name), _, format) => format!("{name} ({format})"),
        (Value::Array(all), ..) => Vec::from_iter(all.iter().map(plain)).join(" or "),
        _ if choices().next().is_some() => Vec::from_iter(choices().map(json_type)).join(" or "),
        (_, "", _) => "any".into(),
        (_, reference, _) => reference.rsplit('/').next().unwrap_or(reference).into(),
    }
}

impl Outline {
    pub fn of(format: SchemaFormat, source: &str) -> Self {
        let mut outline = Self::default();
        let json = || serde_json::from_str(source).unwrap_or_default();
        match format {
            SchemaFormat::Avro => outline.avro("", &json()),
            SchemaFormat::Json => outline.json("", &json(), true),
            SchemaFormat::Protobuf => outline.protobuf(source),
        }
        outline.docs.retain(|doc| !doc.is_empty());
        outline
    }

    /// False once there is no more room.
    fn add(&mut self, field: Field) -> bool {
        let fits = self.fields.len() < MAX_FIELDS && field.path.len() <= MAX_PATH;
        self.fields.extend(fits.then_some(field));
        fits
    }

    fn avro(&mut self, parent: &str, kind: &Value) {
        list(kind).iter().for_each(|one| self.avro(parent, one));
        if !kind.is_object() {
            return;
        }
        self.docs.extend([text(kind, "name").into(), text(kind, "doc").into()]);
        ["items", "values", "type"].into_iter().for_each(|key| self.avro(parent, &kind[key]));
        for field in list(&kind["fields"]) {
            let (path, kind) = (joined(parent, text(field, "name")), &field["type"]);
            let optional = list(kind).iter().any(|one| one == "null");
            if self.add(Field { path: path.clone(), kind: avro_type(kind), optional, doc: text(field, "doc").into() }) {
                self.avro(&path, kind);
            }
        }
    }

    fn json(&mut self, parent: &str, kind: &Value, is_top: bool) {
        if !kind.is_object() {
            return;
        } else if is_top {
            self.docs.extend([text(kind, "title").into(), text(kind, "description").into()]);
        }
        for (name, inner) in kind["properties"].as_object().into_iter().flatten() {
            let (path, optional) = (joined(parent, name), !list(&kind["required"]).iter().any(|one| one == name));
            let doc = ["description", "title"].into_iter().find_map(|key| inner[key].as_str()).unwrap_or_default();
            if self.add(Field { path: path.clone(), kind: json_type(inner), optional, doc: doc.into() }) {
                self.json(&path, inner, false);
            }
        }
        let parts = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(&kind[key]));
        parts.chain([&kind["items"]]).for_each(|part| self.json(parent, part, false));
        for (name, defined) in ["$defs", "definitions"].into_iter().filter_map(|key| kind[key].as_object()).flatten() {
            self.json(name, defined, true);
        }
    }

    /// By statements, since a parser of the whole language belongs in the sandbox.
    fn protobuf(&mut self, source: &str) {
        // For each open brace: the path of the message that it is in, and whether it holds fields.
        let mut blocks: Vec<(String, bool)> = Vec::new();
        let (mut words, mut doc, mut ended_at) = (Vec::new(), String::new(), None);
        for token in schema::tokens(source) {
            let (parent, has_fields) = blocks.last().map_or(("", false), |(path, has)| (path.as_str(), *has));
            let on_same_line = ended_at.take().is_some_and(|end| !source[end..token.start()].contains('\n'));
            match token.as_str() {
                comment if comment.starts_with("//") || comment.starts_with("/*") => {
                    let lines = comment.lines().map(|line| line.trim_matches(['/', '*', ' ', '\t']));
                    let own = self.fields.last_mut().filter(|_| on_same_line).map_or(&mut doc, |field| &mut field.doc);
                    lines
                        .filter(|line| !line.is_empty())
                        .for_each(|line| *own += &format!(" {line}")[usize::from(own.is_empty())..]);
                }
                "{" if !words.contains(&"[") => {
                    let name = words.get(1).copied().unwrap_or_default();
                    blocks.push(match words.first() {
                        Some(&"message") if parent.len() <= MAX_PATH => (joined(parent, name), true),
                        first => (parent.into(), first == Some(&"oneof")),
                    });
                    self.docs.extend([name.into(), std::mem::take(&mut doc)]);
                    words.clear();
                }
                "}" if !words.contains(&"[") => drop((blocks.pop(), std::mem::take(&mut words))),
                ";" => {
                    let (declared, doc) =
                        (words.split(|word| *word == "=").next().unwrap_or_default(), std::mem::take(&mut doc));
                    let is_field = has_fields && words.contains(&"=") && words[0] != "option";
                    if let (true, [kind @ .., name]) = (is_field, declared) {
                        let (optional, is_list) =
                            (kind.first() == Some(&"optional"), kind.first() == Some(&"repeated"));
                        let own = kind.iter().filter(|word| !["optional", "repeated", "required"].contains(word));
                        let kind =
                            format!("{}{}", if is_list { "list of " } else { "" }, String::from_iter(own.copied()));
                        ended_at =
                            self.add(Field { path: joined(parent, name), kind, optional, doc }).then_some(token.end());
                    }
                    words.clear();
                }
                word if words.len() < 100 => words.push(word),
                _ => {}
            }
        }
    }

    /// All that a search should find it by.
    pub fn words(&self) -> String {
        let of_field = |field: &Field| format!("{} {}", field.path.rsplit('.').next().unwrap_or_default(), field.doc);
        Vec::from_iter(self.fields.iter().map(of_field).chain(self.docs.clone())).join(" ").replace('\0', " ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(format: SchemaFormat, source: &str) -> Vec<String> {
        let row = |f: &Field| {
            format!("{}{}: {} {}", f.path, if f.optional { "?" } else { "" }, f.kind, f.doc).trim().to_string()
        };
        Outline::of(format, source).fields.iter().map(row).collect()
    }

    #[test]
    fn each_format_gives_its_nested_fields_with_their_docs() {
        let avro = r#"{"type": "record", "name": "A", "fields": [{"name": "to", "doc": "Where", "type": ["null",
            {"type": "record", "name": "Address", "fields": [{"name": "postcode", "type": {"type": "array", "items": "int"}}]}]}]}"#;
        assert_eq!(rows(SchemaFormat::Avro, avro), ["to?: Address Where", "to.postcode: list of int"]);
        let json = r#"{"required": ["to"], "properties": {"to": {"type": "object", "description": "Where",
            "properties": {"postcode": {"enum": ["a", 1]}}}}}"#;
        assert_eq!(rows(SchemaFormat::Json, json), ["to: object Where", "to.postcode?: a | 1"]);
        let protobuf = "syntax = \"proto3\";\nmessage A {\n option deprecated = true;\n /* Where\n * to */ repeated shop.Address to = 1 [(x) = {a: 1}];
            enum E { ONE = 0; }\n message B { oneof o { string postcode = 1; // Its code\n map<string, int32> n = 2; } } }";
        assert_eq!(
            rows(SchemaFormat::Protobuf, protobuf),
            ["A.to: list of shop.Address Where to", "A.B.postcode: string Its code", "A.B.n: map<string,int32>"]
        );
        assert!(rows(SchemaFormat::Protobuf, &"message A {".repeat(20_000)).is_empty());
    }
}
