//! Bounds what files expand to. Environments, aliases, presets and projects multiply, so a small file can declare
//! more than any machine holds. Readers pay for each thing before they make it.

use super::problems::{Position, Problems};

pub const MAX_DECLARED: usize = 1_000_000;
/// Every topic and grant is compared with each.
pub const MAX_IGNORED: usize = 1000;
/// Longer than any topic's name.
const BYTES_PER_THING: usize = 256;

#[derive(Debug, Default)]
pub struct Budget {
    spent: usize,
}

/// What one thing with this much text counts as.
pub fn weight(bytes: usize) -> usize {
    1 + bytes / BYTES_PER_THING
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.spent > MAX_DECLARED
    }

    /// `None` once the limit is passed, which is an error at the place that passed it.
    pub fn spend(&mut self, things: usize, at: &Position, problems: &mut Problems) -> Option<()> {
        let was_spent = self.is_spent();
        self.spent = self.spent.saturating_add(things);
        if self.is_spent() && !was_spent {
            problems.fatal(at, format!(
                "The files expand to more than the limit of {MAX_DECLARED} topics, settings, users, grants and ACLs, \
                 over all their environments. Split them, or grant on a prefix."
            ));
        }
        (!self.is_spent()).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{File, Memory};
    use crate::{any, julie, native};

    fn refusal(text: String) -> String {
        let files = [File { name: "a.yaml".into(), text }];
        let settings = |_: &[File]| julie::Settings::new(Default::default(), None);
        let error = any::read(&Memory(&files), &["a.yaml".into()], &native::Context::default(), settings).unwrap_err();
        error.downcast_ref::<Problems>().unwrap().lines().collect()
    }

    fn each(count: usize, item: impl Fn(usize) -> String) -> String {
        (0..count).map(item).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn long_text_counts_wherever_it_is_repeated() {
        let (long, topics) = ("x".repeat(200_000), each(2000, |n| format!("t{n}: {{}}")));
        let (names, named) = (each(2000, |n| format!("t{n}")), each(2000, |n| format!("{{name: t{n}}}")));
        for text in [
            format!("defaults: {{configs: {{vendor.key: {long}}}}}\ntopics: {{{topics}}}"),
            format!("grants: [{{user: a, group: {long}, consume: [{names}]}}]"),
            format!(
                "grants: [{{user: a, acls: {{resource: group, name: {long}, allow: [{}]}}}}]",
                each(2000, |_| "read".into())
            ),
            format!("context: {long}\nprojects: [{{name: p, topics: [{named}]}}]"),
            format!("context: {long}\nprojects: [{named}]"),
            format!("context: c\nprojects: [{{name: p, topics: [{named}], consumers: {{principal: 'User:{long}'}}}}]"),
            format!("services: {{s: {{type: application, principal: 'User:{long}', produces: [{names}]}}}}"),
        ] {
            let refused = refusal(text.clone());
            assert!(
                refused.contains("expand to more than the limit"),
                "{}: {refused:.300}",
                text.replace(&long, "LONG")
            );
        }
    }

    #[test]
    fn only_the_first_thousand_errors_are_kept() {
        let refused = refusal(format!("grants: [{}]", each(5000, |_| "a".into())));
        assert_eq!(refused.matches(": error: ").count(), 1000);
    }
}
