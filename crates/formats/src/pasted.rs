//! A connector's config as people paste it: Connect's JSON, with or without its envelope, or lines of `key=value`.

use model::declaration::ConnectorConfig;
use serde_json::Value;

fn of_json(text: &str) -> Result<ConnectorConfig, String> {
    // The parser's own words may quote a secret.
    let unreadable =
        |error: serde_json::Error| format!("Line {}, column {}: this is not valid JSON.", error.line(), error.column());
    let mut whole: serde_json::Map<String, Value> = serde_json::from_str(text).map_err(unreadable)?;
    if let Some(Value::Object(mut inner)) = whole.get("config").cloned() {
        inner.extend(whole.remove("name").filter(|_| !inner.contains_key("name")).map(|name| ("name".into(), name)));
        whole = inner;
    }
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let read = |(key, value): (String, Value)| match &value {
        Value::Object(_) => Err(format!("{key:.100} holds an object, and a setting is a single value.")),
        Value::Array(items) => Ok((key, Vec::from_iter(items.iter().map(plain)).join(","))),
        other => Ok((key, plain(other))),
    };
    whole.into_iter().filter(|(_, value)| !value.is_null()).map(read).collect()
}

/// A backslash stays, as in the form's fields. An error names its line, and quotes no value.
pub fn connector_config(text: &str) -> Result<ConnectorConfig, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['{', '[']) {
        return of_json(text);
    }
    let mut config = ConnectorConfig::new();
    for (n, line) in
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        let pair = line
            .split_once('=')
            .map(|(key, value)| (key.trim(), value.trim()))
            .filter(|(key, _)| !key.is_empty() && !key.contains([' ', '"']));
        let (key, value) = pair.ok_or(format!("Line {n}: write key=value, or paste JSON with its braces."))?;
        if config.insert(key.into(), value.into()).is_some_and(|other| other != value) {
            return Err(format!("Line {n}: {key:.100} has another value above."));
        }
    }
    Ok(config)
}
