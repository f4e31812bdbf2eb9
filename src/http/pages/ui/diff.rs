//! A schema, with what has changed since an earlier version of it.

use askama::Template;
use askama::filters::HtmlSafe;
use similar::{ChangeTag, TextDiff};

#[derive(Template)]
#[template(path = "ui/diff.html")]
pub struct Diff {
    /// Each with the word for its change, which is empty if it has none.
    lines: Vec<(&'static str, String)>,
}
impl HtmlSafe for Diff {}

/// Registries keep JSON on one line. This lays it out, and keeps its keys in their order.
pub fn laid_out(schema: &str) -> String {
    if serde_json::from_str::<serde::de::IgnoredAny>(schema).is_err() {
        return schema.into();
    }
    let (mut text, mut depth, mut in_string, mut is_escaped) = (String::new(), 0usize, false, false);
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(40)));
    for c in schema.chars() {
        match c {
            _ if in_string => {
                (in_string, is_escaped) = (c != '"' || is_escaped, c == '\\' && !is_escaped);
                text.push(c);
            }
            '{' | '[' => {
                depth += 1;
                text += &format!("{c}{}", new_line(depth));
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                text.truncate(text.trim_end().len());
                text += &if text.ends_with(['{', '[']) { c.into() } else { format!("{}{c}", new_line(depth)) };
            }
            ',' => text += &format!(",{}", new_line(depth)),
            ':' => text += ": ",
            _ if c.is_whitespace() => {}
            _ => {
                in_string = c == '"';
                text.push(c);
            }
        }
    }
    text
}

pub fn diff(before: Option<&str>, after: &str) -> Diff {
    let [before, after] = [before.unwrap_or(after), after].map(|text| laid_out(text).trim_end().to_string() + "\n");
    let changes = TextDiff::configure().timeout(std::time::Duration::from_millis(200)).diff_lines(&before, &after);
    let line = |change: similar::Change<&str>| {
        let word = match change.tag() {
            ChangeTag::Equal => "",
            ChangeTag::Insert => "add",
            ChangeTag::Delete => "remove",
        };
        (word, change.value().trim_end().to_string())
    };
    Diff { lines: changes.iter_all_changes().map(line).collect() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn laying_out_changes_no_value() {
        let compact = r#"{"z":"a \" {b}, \\","a":[1,{"x":[]}]}"#;
        let shown = super::laid_out(compact);
        assert!(shown.starts_with("{\n  \"z\": \"a \\\" {b}, \\\\\",\n  \"a\": [\n    1,"), "{shown}");
        let read = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(read(&shown), read(compact));
    }
}
