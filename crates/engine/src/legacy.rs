//! Recognises plans that have no digest: saved plans of format 1, open requests of that time, and those whose team has
//! been renamed since. All that those hold of a plan is its text, so this is the one place that reads it.

use std::collections::BTreeMap;

use model::acl::Resource;
use model::typed::TeamName;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::report::ItemStatus;
use crate::request::Request;
use crate::{Fate, Item, Line, Plan, Seen, Step};

/// An item's lines, as they are without the two replicas in sync that format 1 gave no topic.
fn unguarded(item: &Item) -> Vec<Line> {
    let mut lines = item.lines.clone();
    for step in &item.steps {
        if let Step::CreateTopic { topic, mut spec } = step.clone()
            && item.guarded.contains(&topic)
        {
            spec.configs.remove(model::configs::MIN_ISR);
            let (now, then) = (step.lines(), Step::CreateTopic { topic, spec }.lines());
            lines.iter_mut().filter(|line| now.contains(line)).zip(then).for_each(|(line, then)| *line = then);
        }
    }
    lines
}

/// An item's lines, less the steps of a topic's or user's delete that format 1 took without showing.
fn lines(item: &Item) -> Vec<Line> {
    let all = || item.steps.iter().chain(&item.later);
    let deletes_topic = all().any(|step| matches!(step, Step::DeleteTopic { .. }));
    let was_unshown = |step: &&Step| match step.acl() {
        _ if item.subject.starts_with("user ") => item.sign == Some(crate::Sign::Remove),
        Some(acl) => deletes_topic && acl.rule.resource != Resource::Topic,
        None => deletes_topic && matches!(step, Step::DeleteSubject { .. } | Step::AlterConfigs { .. }),
    };
    let unshown: Vec<Line> = all().filter(was_unshown).flat_map(Step::lines).collect();
    unguarded(item).into_iter().filter(|line| !unshown.contains(line)).collect()
}

fn watched(item: &Item) -> Option<serde_json::Value> {
    let (_, seen) = item.watched.as_ref()?;
    Some(json!(seen.as_ref().map(|Seen { id, spec }| (id, spec))))
}

/// A text with one mark for all the names of each team that has been `renamed`.
fn nameless(text: &str, renamed: &BTreeMap<TeamName, TeamName>) -> String {
    let mut names = Vec::from_iter(renamed.iter().flat_map(|(old, new)| [(old, new), (new, new)]));
    // One name may be a part of another.
    names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    names.into_iter().fold(text.into(), |text, (name, team)| {
        let place = renamed.values().take_while(|one| *one != team).count();
        text.replace(name.as_str(), &format!("\u{1}{}\u{2}", "\0".repeat(place)))
    })
}

/// Whether a request that has no digest still does what its approvers read.
pub(crate) fn is_as_requested(item: &Item, request: &Request, renamed: &BTreeMap<TeamName, TeamName>) -> bool {
    let read = |lines: &[Line]| Vec::from_iter(lines.iter().map(|line| (line.sign, nameless(&line.text, renamed))));
    let (shown, reason) = (read(&request.plan), nameless(&request.reason, renamed));
    let is_named = |text: &str| reason.contains(&nameless(text.split(". ").next().unwrap_or_default(), renamed));
    (read(&lines(item)) == shown || read(&item.lines) == shown)
        && item.breaches.iter().all(|breach| is_named(&breach.text))
}

/// The fingerprint that format 1 gives a plan through the portal.
pub fn portal_fingerprint(cluster: &str, plan: &Plan) -> String {
    let mut hash = Sha256::new_with_prefix(cluster);
    for item in plan.items.iter().filter(|item| !matches!(item.fate, Fate::Waits(_))) {
        let needs: Vec<String> = item.needs.iter().map(ToString::to_string).collect();
        hash.update(json!([item.subject, lines(item), needs, item.failure().is_none()]).to_string());
        watched(item).into_iter().for_each(|topic| hash.update(topic.to_string()));
    }
    hex::encode(hash.finalize())
}

/// The fingerprint that format 1 gives a plan in direct mode.
pub fn direct_fingerprint(plan: &Plan) -> String {
    let mut hash = Sha256::new();
    for item in &plan.items {
        let status = if item.failure().is_some() { ItemStatus::Failed } else { ItemStatus::Planned };
        hash.update(json!([item.subject, unguarded(item), status, watched(item)]).to_string());
    }
    hex::encode(hash.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_teams_own_names_read_alike() {
        let renamed =
            [("pay", "pay2"), ("ads", "pay2"), ("shipping", "ship")].map(|(old, new)| (old.into(), new.into()));
        let read = |text| nameless(text, &renamed.clone().into());
        for same in ["pay-dev: pay2 → ship", "pay-dev: ads → shipping"] {
            assert_eq!(read("pay-dev: pay → shipping"), read(same));
        }
        for other in ["pay-dev: ship → pay2", "pay-dev: pay3 → ship", "pay-prod: pay2 → ship"] {
            assert_ne!(read("pay-dev: pay → shipping"), read(other));
        }
    }
}
