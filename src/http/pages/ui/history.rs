//! Audit rows as sentences.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use askama::filters::HtmlSafe;
use model::configs;
use serde_json::Value;
use store::audit::AuditRow;

use crate::http::pages::ui;

#[derive(Template)]
#[template(path = "ui/history.html")]
pub struct History<'a> {
    rows: &'a [AuditRow],
}
impl HtmlSafe for History<'_> {}

pub fn history(rows: &[AuditRow]) -> History<'_> {
    History { rows }
}

#[derive(Debug, PartialEq)]
struct Difference {
    what: String,
    from: Option<String>,
    to: Option<String>,
}

impl Difference {
    fn is_plural(&self) -> bool {
        self.what.ends_with('s') && !self.what.contains('.') && !["partitions", "expires"].contains(&self.what.as_str())
    }
}

/// How a sentence starts that is about a field.
fn subject(key: &str) -> String {
    match key {
        "" => "It".into(),
        configs::RETENTION => "Retention".into(),
        configs::SIZE_LIMIT => "The size limit".into(),
        configs::CLEANUP => "The cleanup policy".into(),
        "partitions" => "The partition count".into(),
        "expires" => "The expiry".into(),
        "made by" => "The maker".into(),
        "admin" => "Admin access".into(),
        "read only" => "Read-only access".into(),
        _ if key.contains('.') => key.into(),
        _ => format!("The {key}"),
    }
}

/// What a grant is, its row's detail says.
fn told(row: &AuditRow) -> Vec<Difference> {
    let mut all = differences(&row.before, &row.after);
    all.retain(|one| !row.action.starts_with("grant.") || ["group", "transactional id"].contains(&one.what.as_str()));
    // The verb says it.
    all.retain(|one| one.what != "admitted");
    all
}

fn flatten(name: &str, value: &Value, into: &mut BTreeMap<String, String>) {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let text = match value {
        Value::Null => return,
        Value::Object(fields) => {
            for (key, value) in fields {
                let key = if ["", "configs"].contains(&name) { key.clone() } else { format!("{name} {key}") };
                flatten(&key, value, into);
            }
            return;
        }
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(", "),
        Value::Bool(is_on) => if *is_on { "on" } else { "off" }.into(),
        _ => configs::show(name, &plain(value)),
    };
    if !text.is_empty() {
        into.insert(name.replace('_', " "), text);
    }
}

fn differences(before: &Option<Value>, after: &Option<Value>) -> Vec<Difference> {
    let [from, to] = [before, after].map(|side| {
        let mut flat = BTreeMap::new();
        side.iter().for_each(|value| flatten("", value, &mut flat));
        flat
    });
    // Where both sides were recorded, a key that one lacks was unset there.
    let unset = (before.is_some() && after.is_some()).then(|| "not set".to_string());
    let side = |flat: &BTreeMap<String, String>, key| flat.get(key).cloned().or_else(|| unset.clone());
    let keys: BTreeSet<&String> = from.keys().chain(to.keys()).collect();
    let all = keys.into_iter().map(|key| Difference { what: key.clone(), from: side(&from, key), to: side(&to, key) });
    all.filter(|difference| difference.from != difference.to).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_changed_is_shown_and_as_people_say_it() {
        let before = json!({"partitions": 3, "configs": {"retention.ms": "86400000"}});
        let after = json!({"partitions": 3, "configs": {"retention.ms": "-1", "retention.bytes": "1024"}});
        let change = |what: &str, from: &str, to: &str| Difference {
            what: what.into(),
            from: Some(from.into()),
            to: Some(to.into()),
        };
        assert_eq!(
            differences(&Some(before), &Some(after)),
            [change("retention.bytes", "not set", "1 KiB"), change("retention.ms", "1 day", "forever")]
        );
    }
}
