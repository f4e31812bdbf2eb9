//! The keys and types of a format, stated once for both the checker and the JSON Schema.

use serde_json::{Map, Value as Json, json};

use super::problems::{Position, Problems, quoted};
use super::yaml::{Entry, Node, Value};

pub enum Shape {
    /// Whatever its reader will check.
    Any,
    Text,
    /// Text that may be left empty, since nothing depends on it.
    Remark,
    Flag,
    /// A whole number from 1 to this.
    Count(i32),
    List(&'static Shape),
    /// Names with values that may be empty, or a list of names.
    Labels,
    /// Any names as keys.
    Named(&'static Shape),
    /// A name for the schema, and groups of fields. Keys that start with `x-` are free, to hold anchors.
    Record(&'static str, &'static [&'static [Field]]),
    /// A record, or just the text of its first field.
    Short(&'static Shape),
}

pub struct Field {
    pub key: &'static str,
    shape: Shape,
    about: &'static str,
    required: bool,
}

pub const fn optional(key: &'static str, shape: Shape, about: &'static str) -> Field {
    Field { key, shape, about, required: false }
}

pub const fn required(key: &'static str, shape: Shape, about: &'static str) -> Field {
    Field { key, shape, about, required: true }
}

impl Shape {
    /// Reports every unknown key, missing key and value of the wrong type. `key` and `at` say where the node hangs.
    pub fn check(&self, node: &Node, key: &str, at: &Position, problems: &mut Problems) {
        let fits = match (self, &node.value) {
            (Self::Any, _)
            | (Self::Text | Self::Short(_), Value::Text(_))
            | (Self::Remark, Value::Text(_) | Value::Null) => true,
            (Self::Flag, _) => node.flag().is_some(),
            (Self::Labels, Value::Map(_)) => return Self::Named(&Self::Remark).check(node, key, at, problems),
            (Self::Labels, _) => return Self::List(&Self::Text).check(node, key, at, problems),
            (Self::Count(most), _) => node.whole().is_some_and(|n| (1..=*most).contains(&n)),
            (Self::Short(record), Value::Map(_)) => return record.check(node, key, at, problems),
            (Self::List(item), _) => {
                return node.items().iter().for_each(|node| item.check(node, key, &node.at, problems));
            }
            (Self::Named(value), Value::Map(_) | Value::Null) => {
                return node.entries().iter().for_each(|e| value.check(&e.node, &e.key, &e.at, problems));
            }
            (Self::Record(noun, groups), Value::Map(_) | Value::Null) => {
                return check_record(noun, groups, node, at, problems);
            }
            _ => false,
        };
        if !fits {
            let (at, found) = match &node.value {
                Value::Null => (at, "nothing".into()),
                Value::Text(text) => (&node.at, quoted(text)),
                Value::List(_) => (&node.at, "a list".into()),
                Value::Map(_) => (&node.at, "a mapping".into()),
            };
            problems.error(at, format!("{} takes {}, but has {found}.", quoted(key), self.expected()));
        }
    }

    /// A record's keys.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        fields(if let Self::Record(_, groups) = self { groups } else { &[] }).map(|field| field.key)
    }

    /// Checks a record in which other keys have a meaning too, and returns their entries.
    pub fn check_known<'n>(&self, node: &'n Node, key: &str, problems: &mut Problems) -> Vec<&'n Entry> {
        let (known, others): (Vec<_>, Vec<_>) =
            node.entries().iter().partition(|e| self.keys().any(|key| key == &*e.key));
        let value =
            if others.is_empty() { node.value.clone() } else { Value::Map(known.into_iter().cloned().collect()) };
        self.check(&Node { at: node.at.clone(), value }, key, &node.at, problems);
        others
    }

    fn expected(&self) -> String {
        match self {
            Self::Any | Self::Text | Self::Remark => "a single value".into(),
            Self::Flag => "true or false".into(),
            Self::Count(most) => format!("a whole number from 1 to {most}"),
            Self::List(_) => "a list".into(),
            Self::Labels | Self::Named(_) | Self::Record(..) => "lines of the form “key: value”".into(),
            Self::Short(_) => "a name or a mapping".into(),
        }
    }

    /// This shape's schema. Records go into `definitions`, and are referred to.
    pub fn schema(&self, definitions: &mut Map<String, Json>) -> Json {
        match self {
            Self::Any => json!({}),
            Self::Text => json!({"type": ["string", "number", "boolean"]}),
            Self::Remark => json!({"type": ["string", "null"]}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Labels => json!({"type": ["object", "array", "string", "null"]}),
            Self::Count(most) => json!({"type": "integer", "minimum": 1, "maximum": most}),
            Self::List(item) => {
                let item = item.schema(definitions);
                json!({"anyOf": [{"type": ["array", "null"], "items": item}, item]})
            }
            Self::Named(value) => {
                json!({"type": ["object", "null"], "additionalProperties": value.schema(definitions)})
            }
            Self::Short(record) => json!({"anyOf": [{"type": ["string", "number"]}, record.schema(definitions)]}),
            Self::Record(noun, groups) => {
                let describe = |field: &Field| {
                    let mut schema = field.shape.schema(definitions);
                    schema["description"] = field.about.into();
                    (field.key.to_string(), schema)
                };
                let properties: Map<_, _> = fields(groups).map(describe).collect();
                let required: Vec<_> = fields(groups).filter(|field| field.required).map(|field| field.key).collect();
                let name = noun.replace(' ', "_");
                let record = json!({
                    "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
                    "properties": properties,
                    "required": required,
                    "patternProperties": {"^x-": true},
                    "additionalProperties": false,
                });
                definitions.insert(name.clone(), record);
                json!({"$ref": format!("#/$defs/{name}")})
            }
        }
    }
}

fn fields(groups: &'static [&'static [Field]]) -> impl Iterator<Item = &'static Field> {
    groups.iter().copied().flatten()
}

fn check_record(noun: &str, groups: &'static [&'static [Field]], node: &Node, at: &Position, problems: &mut Problems) {
    for entry in node.entries().iter().filter(|entry| !entry.key.starts_with("x-")) {
        if let Some(field) = fields(groups).find(|field| field.key == &*entry.key) {
            field.shape.check(&entry.node, field.key, &entry.at, problems);
            continue;
        }
        let keys = || fields(groups).map(|field| field.key);
        let mut hint = problems.suggest(&entry.key, keys());
        if entry.key.contains('.') && keys().any(|key| key == "configs") {
            hint = " Kafka's own settings go under “configs”.".into();
        } else if hint.is_empty() {
            hint = format!(" The keys are: {}.", keys().collect::<Vec<_>>().join(", "));
        }
        problems.error(&entry.at, format!("{} is not a key of this {noun}.{hint}", quoted(&entry.key)));
    }
    let missing: Vec<_> =
        fields(groups).filter(|f| f.required && node.get(f.key).is_none()).map(|f| quoted(f.key)).collect();
    if !missing.is_empty() {
        problems.error(at, format!("This {noun} needs {}.", missing.join(" and ")));
    }
}
