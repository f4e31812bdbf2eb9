//! Fills `${VAR}`, `${VAR:-default}` and `${file:PATH}` into the config's strings.

use anyhow::{Context, anyhow};

/// Runs on parsed values, so a secret with quotes in it can't change the file's structure.
pub fn all(value: &mut toml::Value, path: &str) -> anyhow::Result<()> {
    match value {
        toml::Value::String(text) => *text = one(text).with_context(|| path.trim_start_matches('.').to_string())?,
        toml::Value::Array(items) => {
            items.iter_mut().enumerate().try_for_each(|(i, item)| all(item, &format!("{path}[{i}]")))?;
        }
        toml::Value::Table(table) => {
            table.iter_mut().try_for_each(|(key, item)| all(item, &format!("{path}.{key}")))?
        }
        _ => {}
    }
    Ok(())
}

fn one(mut rest: &str) -> anyhow::Result<String> {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        out.push_str(before);
        if before.ends_with('$') {
            out.push('{');
            rest = after;
            continue;
        }
        let (reference, tail) =
            after.split_once('}').context("a ${ has no closing }; write $${ for the characters themselves")?;
        out.push_str(&lookup(reference)?);
        rest = tail;
    }
    Ok(out + rest)
}

fn lookup(reference: &str) -> anyhow::Result<String> {
    if let Some(path) = reference.strip_prefix("file:") {
        let text = std::fs::read_to_string(path).with_context(|| format!("can't read {path}"))?;
        return Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into());
    }
    match reference.split_once(":-") {
        Some((name, default)) => {
            Ok(std::env::var(name).ok().filter(|v| !v.is_empty()).unwrap_or_else(|| default.into()))
        }
        None => std::env::var(reference).map_err(|_| anyhow!("the variable {reference} is not set")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fills_defaults_and_files_and_keeps_escapes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "s\"3${x}\r\n").unwrap();
        let text = format!("${{TOPICDESK_UNSET:-a}} $${{b}} ${{file:{}}}", file.path().display());
        assert_eq!(super::one(&text).unwrap(), "a ${b} s\"3${x}");
    }
}
