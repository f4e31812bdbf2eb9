//! A cluster's policy as settings for the broker plug-in.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::configs;
use super::policy::Policy;
use super::scalar::Scalar;

/// The lines to add to each controller's `server.properties`.
pub fn settings(policy: &Policy) -> String {
    let mut text = String::from("create.topic.policy.class.name=topicdesk.policy.TopicPolicy\n");
    let mut set =
        |key: &str, value: &str| text += &format!("topicdesk.policy.{}={}\n", escape(key, ":= "), escape(value, ""));
    if let Some(pattern) = &policy.name_pattern {
        set("name.pattern", &java_regex(&pattern.source));
    }
    for (key, range) in policy.ranges() {
        let raw = |value: &Scalar| configs::normalise(key, &value.0).unwrap_or_else(|_| value.0.clone());
        for (bound, values) in [("min", range.min.as_slice()), ("max", range.max.as_slice()), ("one_of", &range.one_of)]
        {
            if !values.is_empty() {
                set(&format!("{key}.{bound}"), &values.iter().map(raw).collect::<Vec<_>>().join("|"));
            }
        }
    }
    text
}

/// Java spells named groups and POSIX classes otherwise, and would read `[[:lower:]]` as a few letters.
fn java_regex(pattern: &str) -> String {
    static DIFFERENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\.|(\(\?P?<[^>]+>)|\[:(\^?)([a-z]+):\]").expect("a valid pattern"));
    let translate = |found: &Captures| {
        let Some(class) = found.get(3) else {
            return if found.get(1).is_some() { "(".into() } else { found[0].to_string() };
        };
        let negated = !found[2].is_empty();
        let name = match class.as_str() {
            "word" => return if negated { r"\W" } else { r"\w" }.into(),
            "ascii" => "ASCII".into(),
            "xdigit" => "XDigit".into(),
            other => other[..1].to_uppercase() + &other[1..],
        };
        format!(r"\{}{{{name}}}", if negated { 'P' } else { 'p' })
    };
    DIFFERENT.replace_all(pattern, translate).into()
}

/// A properties file is Latin-1, and a backslash in it escapes what follows.
fn escape(text: &str, special: &str) -> String {
    let unit = |unit: u16| match char::from_u32(unit.into()) {
        Some(c) if c == '\\' || special.contains(c) => format!("\\{c}"),
        Some(c @ ' '..='~') => c.into(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(unit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_raw_and_escaped() {
        let policy = r#"
            name_pattern = '[a-z]+\.v\d'
            partitions = { min = 2, max = 12 }
            configs."retention.ms" = { min = "1 hour", max = "forever" }
            configs."cleanup.policy" = { one_of = ["delete", "delete, compact"] }
        "#;
        let text = settings(&toml::from_str(policy).unwrap());
        assert_eq!(
            Vec::from_iter(text.lines()),
            [
                "create.topic.policy.class.name=topicdesk.policy.TopicPolicy",
                r"topicdesk.policy.name.pattern=[a-z]+\\.v\\d",
                "topicdesk.policy.partitions.min=2",
                "topicdesk.policy.partitions.max=12",
                "topicdesk.policy.cleanup.policy.one_of=delete|compact,delete",
                "topicdesk.policy.retention.ms.min=3600000",
                "topicdesk.policy.retention.ms.max=-1",
            ]
        );
    }

    #[test]
    fn no_text_can_start_another_setting() {
        assert_eq!(escape("a=b\né", ":= "), r"a\=b\u000a\u00e9");
    }

    #[test]
    fn patterns_mean_the_same_in_java() {
        assert_eq!(java_regex(r"(?P<team_id>[[:lower:][:^word:]]+)\(?<x>"), r"([\p{Lower}\W]+)\(?<x>");
    }
}
