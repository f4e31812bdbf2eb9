//! Works out from the calls what a topic must be by now. The audit log decides only where an answer didn't.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::{Call, Change, Grant};
use crate::support::Value;

/// The audit row of a change that the portal committed.
#[derive(Debug, sqlx::FromRow)]
pub struct Intent {
    pub object: String,
    pub action: String,
    pub team: Option<String>,
    pub request_id: Option<String>,
    pub detail: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// Why it was then undone, if it was.
    pub refusal: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Owned {
    pub team: String,
    pub partitions: u64,
    pub configs: BTreeMap<String, String>,
    pub grants: BTreeSet<Grant>,
}

impl Intent {
    /// Whether it is about the same change as a call.
    fn describes(&self, call: &Call) -> bool {
        let (before, after) = (self.before.clone().unwrap_or_default(), self.after.clone().unwrap_or_default());
        let names = |grant: &Grant, spec: &Value| {
            self.detail.starts_with(&format!("{}:", grant.user)) && spec["group"].as_str() == grant.group.as_deref()
        };
        let keeps = |configs: &Value, retention: &u64| configs["retention.ms"].as_str() == Some(&retention.to_string());
        self.action == call.change.action()
            && self.team.as_deref() == Some(call.team)
            && match &call.change {
                Change::Create { retention, .. } => keeps(&after["configs"], retention),
                Change::Edit { retention, .. } => keeps(&after, retention),
                Change::Grant(grant) => names(grant, &after),
                Change::Revoke { grant, .. } => names(grant, &before),
                Change::Delete => true,
            }
    }
}

/// Pairs each row with the call that caused it, in the order in which they were committed.
fn pair<'a>(calls: &[&'a Call], rows: &[&'a Intent], broken: &mut Vec<String>) -> Vec<(&'a Call, &'a Intent)> {
    let mut unpaired = calls.to_vec();
    let mut pairs = Vec::new();
    for row in rows {
        let by_id = unpaired.iter().position(|call| call.request_id == row.request_id);
        let lost = || unpaired.iter().position(|call| call.status.is_none() && row.describes(call));
        match by_id.or_else(lost).filter(|at| row.describes(unpaired[*at])) {
            Some(at) => pairs.push((unpaired.remove(at), *row)),
            None => broken.push(format!("a change that nobody asked for: {row:?}")),
        }
    }
    let unaudited = unpaired.iter().filter(|call| call.is_acknowledged());
    broken.extend(unaudited.map(|call| format!("an acknowledged change has no audit row: {call:?}")));
    pairs
}

fn ends(later: &Change, earlier: &Change) -> bool {
    match (later, earlier) {
        (Change::Revoke { grant, .. }, Change::Grant(made)) => grant == made,
        (later, _) => matches!(later, Change::Delete),
    }
}

/// The topic that one name's calls leave behind, if any.
pub fn replay(calls: &[&Call], rows: &[&Intent], broken: &mut Vec<String>) -> Option<Owned> {
    let pairs = pair(calls, rows, broken);
    let (mut topic, mut stillborn): (Option<Owned>, bool) = (None, false);
    for (at, (call, row)) in pairs.iter().enumerate() {
        if let Change::Create { .. } = call.change {
            stillborn = call.invalid;
        }
        if let Some(why) = &row.refusal {
            // A pending change may fail only by its own fault, because its topic never came, or because it was ended first.
            let mut life = pairs[at + 1..]
                .iter()
                .map(|(call, _)| &call.change)
                .take_while(|c| !matches!(c, Change::Create { .. }));
            let excused = call.invalid || stillborn || life.any(|later| ends(later, &call.change));
            if !excused || (call.is_acknowledged() && call.status != Some(202)) {
                broken.push(format!("a sound change was accepted and then undone ({why}): {call:?}"));
            }
            continue;
        }
        if call.is_refused() || call.invalid {
            broken.push(format!("a refused change was carried out: {call:?}"));
        }
        match (&call.change, &mut topic) {
            (Change::Create { .. }, Some(_)) => broken.push(format!("a name was given out twice: {call:?}")),
            (Change::Create { partitions, retention }, None) => {
                let configs = [("retention.ms".into(), retention.to_string())].into();
                topic = Some(Owned { team: call.team.into(), partitions: *partitions, configs, ..Owned::default() });
            }
            (_, None) => {}
            (Change::Edit { partitions, retention, message_limit }, Some(topic)) => {
                topic.partitions = partitions.unwrap_or(topic.partitions);
                topic.configs = [("retention.ms".into(), retention.to_string())].into();
                topic.configs.extend(message_limit.map(|limit| ("max.message.bytes".into(), limit.to_string())));
            }
            (Change::Grant(grant), Some(topic)) => drop(topic.grants.insert(grant.clone())),
            (Change::Revoke { grant, .. }, Some(topic)) => drop(topic.grants.remove(grant)),
            (Change::Delete, Some(_)) => topic = None,
        }
    }
    topic
}
