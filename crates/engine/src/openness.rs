//! Where `allow.everyone.if.no.acl.found` is true, a name's first ACL closes it, and removing its last one opens it.
//!
//! Kafka says that the key is set, and hides its value. So the comparison of access takes it to be false, which skips
//! no reviewer, and this adds what follows if it is true.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Resource;
use model::ownership::Name;
use model::record::Status;

use crate::{Item, Loss, Snapshot, Step};

/// The names under an ACL that clients may be using.
fn in_use(s: &Snapshot, area: Name) -> Vec<Name> {
    let is_topic = area.resource == Resource::Topic;
    // A command with no portal lists no groups.
    if !is_topic && (area.resource != Resource::Group || !s.broker.lists_groups) {
        return vec![area];
    }
    let recorded = s.records.topics_under(&area).into_iter().filter(|topic| topic.status != Status::Pending);
    let read = s.broker.topics.get_key_value(&area.name).filter(|_| is_topic).map(|(name, _)| name);
    let all =
        s.broker.covered_by(&area).chain(read).map(String::as_str).chain(recorded.map(|topic| topic.name.as_str()));
    all.filter(|name| !model::names::is_internal(name)).map(|name| Name::literal(area.resource, name)).collect()
}

/// The names that an item's ACLs reach, each with whether an ACL guards it so far.
pub(crate) fn before(s: &Snapshot, item: &Item) -> BTreeMap<Name, bool> {
    let acls = item.steps.iter().filter_map(Step::acl).filter(|_| s.facts.allow_everyone_set);
    let areas: BTreeSet<Name> = acls.map(|acl| acl.rule.area()).collect();
    let reached = areas.into_iter().flat_map(|area| in_use(s, area));
    reached.map(|name| (name.clone(), s.acls().guards(&name))).collect()
}

pub(crate) fn note(s: &Snapshot, item: &mut Item, before: BTreeMap<Name, bool>) {
    for (on, was_guarded) in before {
        let deletes = |step: &Step| on.resource == Resource::Topic && step.removes() && step.topic() == Some(&on.name);
        match (was_guarded, s.acls().guards(&on)) {
            (false, true) => item.losses.push(Loss::Closed { on }),
            (true, false) if !item.steps.iter().any(deletes) => item.opened.push(on),
            _ => {}
        }
    }
}
