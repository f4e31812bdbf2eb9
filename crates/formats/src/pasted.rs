//! A connector's config as people paste it: Connect's JSON, with or without its envelope, or lines of `key=value`.

use model::declaration::ConnectorConfig;
use serde_json::Value;

fn of_json(text: &str) -> Result<ConnectorConfig, String> {
    // Only where the syntax is sound may the parser's words quote a secret.
    let unreadable = |error: serde_json::Error| match error.is_data() {
        true => "Paste one connector's config, as an object in braces.".to_string(),
        false => format!("This is not valid JSON: {error}."),
    };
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

/// Each with its number, and with the lines that a backslash at its end adds to it.
fn lines(text: &str) -> Vec<(usize, String)> {
    let (mut all, mut goes_on) = (Vec::<(usize, String)>::new(), false);
    for (n, line) in (1..).zip(text.lines().map(str::trim)) {
        let continues = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        let own = &line[..line.len() - usize::from(continues)];
        match all.last_mut().filter(|_| goes_on) {
            Some((_, whole)) => *whole += own,
            None if line.is_empty() || line.starts_with(['#', '!']) => continue,
            None => all.push((n, own.into())),
        }
        goes_on = continues;
    }
    all
}

/// Unlike in a Java properties file, a lone backslash stays, so `\d` means the same as in the form's fields.
/// An error names its line, and quotes no value.
pub fn connector_config(text: &str) -> Result<ConnectorConfig, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['{', '[']) {
        return of_json(text);
    } else if text.trim_start().trim_start_matches("$ ").starts_with("curl ") {
        return Err("This is a whole command. Paste only its JSON, from the first brace to the last.".into());
    }
    let mut config = ConnectorConfig::new();
    for (n, line) in lines(text) {
        let (key, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        if key.is_empty() || key.contains('"') || rest.is_empty() {
            return Err(format!("Line {n}: write key=value, or paste JSON with its braces."));
        }
        let written = rest.trim_start().strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
        let value =
            Vec::from_iter(written.split(r"\\").map(|part| part.replace(r"\:", ":").replace(r"\=", "="))).join(r"\");
        if config.insert(key.into(), value.clone()).is_some_and(|other| other != value) {
            return Err(format!("Line {n}: {key:.100} has another value above."));
        }
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_reads_the_same_however_it_was_pasted() {
        let clean =
            connector_config(r#"{"name": "a", "tasks.max": "2", "topics": "x,y", "regex": "p\\.\\d", "url": "a:b"}"#);
        for pasted in [
            "\u{feff} {\"name\": \"a\",\r\n\"config\": {\"tasks.max\": 2, \"topics\": [\"x\", \"y\"], \"regex\": \"p\\\\.\\\\d\", \"url\": \"a:b\", \"none\": null}}",
            "name=a\ntasks.max=2\ntopics=x,y\nregex=p\\.\\d\nurl=a:b",
            "! A sink\r\nname a\r\n\r\ntasks.max : 2\r\n# Both\r\ntopics = x,\\\r\n    y\r\nregex=p\\\\.\\\\d\r\nurl=a\\:b\r\n",
        ] {
            assert_eq!(connector_config(pasted), clean, "{pasted}");
        }
        assert_eq!(clean.unwrap().len(), 5);
        for (pasted, words) in [
            ("{\"a\": \"b\",}", "trailing comma"),
            ("curl -d '{}'", "command"),
            ("a=1\na=2", "Line 2"),
            ("\"a\": 1", "braces"),
        ] {
            assert!(connector_config(pasted).unwrap_err().contains(words), "{pasted}");
        }
    }
}
