//! Topics that files deprecate.

use std::borrow::Cow;

use model::declaration::{DeclaredTopic, Only};

use super::{Run, Walk};
use crate::{Intent, Snapshot};

/// The run with the topics that have retired left alone, or it would bring them back. Also returns those.
pub(super) fn without_retired<'a>(s: &Snapshot, run: &'a Run) -> (Cow<'a, Run>, Vec<String>) {
    let has_retired = |(name, topic): &(&String, &DeclaredTopic)| {
        topic.deprecated.as_ref().is_some_and(|terms| terms.retire_at <= s.now)
            && s.records.topic(name).is_none_or(|record| record.require_usable().is_err())
    };
    let (mut kept, retired) = (
        Cow::Borrowed(run),
        Vec::from_iter(run.declaration.topics.iter().filter(has_retired).map(|(name, _)| name.clone())),
    );
    for name in &retired {
        kept.to_mut().declaration.inactive.insert(name.clone());
    }
    (kept, retired)
}

impl Walk<'_> {
    /// After all else, so that a successor is there and the grants that the same files declare are no new ones.
    pub(super) fn deprecations(&mut self) {
        let (run, all) = (self.run, &self.run.declaration);
        for (name, topic) in all.topics.iter().filter(|(name, _)| run.includes(Only::Topics) && !all.leaves_alone(name))
        {
            let (s, terms) = (&*self.planner.s, &topic.deprecated);
            let Some(record) = s.records.topic(name) else { continue };
            let is_theirs = terms.is_some() || super::prune::is_ours(s, &record.source);
            if is_theirs && record.deprecation.as_ref().map(|one| &one.terms) != terms.as_ref() {
                self.declared(&Intent::Deprecate { topic: name.as_str().into(), terms: terms.clone() });
            }
        }
    }
}
