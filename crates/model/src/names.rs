//! What each kind of name may look like, and how an environment becomes a suffix.

use serde::{Deserialize, Serialize};

pub const MAX_NAME: usize = 249;
pub const MAX_PRINCIPAL: usize = 512;
pub const EVERYONE: &str = "User:*";

pub const INTERNAL_TOPICS: [&str; 4] =
    ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"];

/// Whether Kafka keeps this topic for itself.
pub fn is_internal(topic: &str) -> bool {
    INTERNAL_TOPICS.contains(&topic)
}

/// Kafka treats `.` and `_` as one character when it compares topic names.
pub fn collision_key(topic: &str) -> String {
    topic.replace('.', "_")
}

/// Whether a name fits a pattern in which `*` is any text and `?` any one character.
pub fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}

fn check_plain(name: &str, max: usize) -> Result<(), String> {
    if name.is_empty() {
        return Err("Enter a name.".into());
    }
    if let Some(bad) = name.chars().find(|c| !c.is_ascii_alphanumeric() && !"._-".contains(*c)) {
        let bad = if bad == ' ' { "A space".into() } else { format!("“{}”", bad.escape_debug()) };
        return Err(format!("{bad} is not allowed. Use letters a–z and A–Z, digits, “.”, “_” and “-”."));
    }
    if name.len() > max {
        return Err(format!("The name would have {} characters, and the limit is {max}.", name.len()));
    }
    if name == "." || name == ".." {
        return Err("A name can't be “.” or “..”.".into());
    }
    Ok(())
}

/// Checks a full topic name against Kafka's rules.
pub fn check_topic(name: &str) -> Result<(), String> {
    check_plain(name, MAX_NAME)?;
    if is_internal(&collision_key(name)) {
        return Err(format!("Kafka keeps the name {name} for itself."));
    }
    Ok(())
}

/// Checks the name of a team, cluster, environment or Kafka user.
pub fn check_label(name: &str) -> Result<(), String> {
    check_plain(name, 100)?;
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Err("Start the name with a letter or a digit.".into());
    }
    Ok(())
}

/// Checks one line of free text.
pub fn check_line(text: &str, max: usize) -> Result<(), String> {
    if text.chars().any(char::is_control) {
        return Err("Line breaks and control characters are not allowed.".into());
    }
    check_text(text, max)
}

/// Checks free text that may have several lines.
pub fn check_text(text: &str, max: usize) -> Result<(), String> {
    if text.chars().any(|c| c.is_control() && !"\r\n\t".contains(c)) {
        return Err("Control characters are not allowed.".into());
    }
    match text.chars().count() {
        n if n > max => Err(format!("This has {n} characters, and the limit is {max}.")),
        _ => Ok(()),
    }
}

/// Checks a group or transactional id, which Kafka lets be almost anything.
pub fn check_id(id: &str) -> Result<(), String> {
    if id.is_empty() {
        return Err("Enter a name.".into());
    }
    if id.contains('*') {
        return Err("“*” is not allowed. Wildcards take a custom ACL, which only admins make.".into());
    }
    if id.trim() != id {
        return Err("Remove the spaces around the name.".into());
    }
    check_line(id, MAX_NAME)
}

/// A principal as ACLs name it: `User:` and a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Principal(String);

impl Principal {
    /// Reads `User:name` or a bare name. The wildcard is refused.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let name = text.strip_prefix("User:").unwrap_or(text);
        if name.is_empty() {
            return Err("Name a Kafka user.".into());
        }
        if name == "*" {
            return Err("“*” means everyone. Name one Kafka user.".into());
        }
        if name.trim() != name {
            return Err("Remove the space after “User:”.".into());
        }
        check_line(name, MAX_PRINCIPAL)?;
        Ok(Self(format!("User:{name}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        user_name(&self.0)
    }
}

/// A principal without its `User:`.
pub fn user_name(principal: &str) -> &str {
    principal.strip_prefix("User:").unwrap_or(principal)
}

/// How an environment is appended to a topic's name: `-{env}`, or nothing at all.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct SuffixPattern(String);

impl Default for SuffixPattern {
    fn default() -> Self {
        Self("-{env}".into())
    }
}

impl TryFrom<String> for SuffixPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        if !pattern.is_empty() {
            if !pattern.contains("{env}") {
                return Err("a suffix is empty or contains {env}, such as \"-{env}\"".into());
            }
            check_plain(&pattern.replace("{env}", "x"), 50)?;
        }
        Ok(Self(pattern))
    }
}

impl SuffixPattern {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn suffix(&self, environment: &str) -> String {
        self.0.replace("{env}", environment)
    }

    /// Splits a name into its base and the environment whose suffix it ends in, if any.
    pub fn split<'a>(&self, name: &'a str, environments: &'a [String]) -> (&'a str, Option<&'a str>) {
        let endings = environments.iter().filter(|_| !self.is_empty());
        // The longest suffix wins, so that `x-pre-prod` is not read as `x-pre` in `prod`.
        endings
            .filter_map(|env| Some((name.strip_suffix(&self.suffix(env))?, Some(env.as_str()))))
            .min_by_key(|(base, _)| base.len())
            .unwrap_or((name, None))
    }

    /// A typed name without the suffix of one of the `chosen` environments. With that of another of `all`, the
    /// suffix may be a slip or part of the name.
    pub fn base<'a>(&self, name: &'a str, chosen: &[String], all: &'a [String]) -> Result<&'a str, String> {
        match (self.split(name.trim(), all), chosen.first()) {
            ((base, Some(other)), Some(first)) if !chosen.iter().any(|env| env == other) => Err(format!(
                "This name is ambiguous: it ends in the suffix of {other}, but the topic is for {}. \
                 Write “{base}” to leave that off, or “{}{}” to keep it.",
                chosen.join(" and "),
                name.trim(),
                self.suffix(first),
            )),
            ((base, _), _) => Ok(base),
        }
    }
}

/// The path of a Kafka user's page.
pub fn user_path(cluster: &str, user: &str) -> String {
    format!("/users/{cluster}/{}", crate::text::encode(user))
}

/// The path of the page that tracks a deprecated topic.
pub fn retirement_path(cluster: &str, topic: &str) -> String {
    format!("/topics/{cluster}/{topic}/deprecation")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topic_names_follow_kafkas_rules() {
        for good in ["a", "new", "A.b_c-9", "__mine", &"x".repeat(249)] {
            assert_eq!(check_topic(good), Ok(()), "{good}");
        }
        for bad in ["", ".", "..", "a b", "å", "a/b", "*", "__consumer.offsets", &"x".repeat(250)] {
            assert!(check_topic(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_typed_suffix_is_recognised() {
        let envs = ["prod".to_string(), "pre-prod".to_string()];
        let pattern = SuffixPattern::default();
        assert_eq!(pattern.split("x-prod", &envs), ("x", Some("prod")));
        assert_eq!(pattern.split("x-pre-prod", &envs), ("x", Some("pre-prod")));
        assert_eq!(pattern.split("xprod", &envs), ("xprod", None));
        let none = SuffixPattern::try_from(String::new()).unwrap();
        assert_eq!(none.split("x-prod", &envs), ("x-prod", None));
    }

    #[test]
    fn principals_keep_distinguished_names_and_refuse_the_wildcard() {
        let dn = Principal::parse("CN=billing app, O=Acme").unwrap();
        assert_eq!(dn.as_str(), "User:CN=billing app, O=Acme");
        assert_eq!(Principal::parse("User:app").unwrap().name(), "app");
        for bad in ["", "User:", "*", "User:*", "User: app", "a\nb", "a\0b"] {
            assert!(Principal::parse(bad).is_err(), "{bad:?}");
        }
    }
}
