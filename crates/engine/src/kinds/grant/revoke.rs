//! Revoking a grant, and saying what that does and doesn't stop.

use std::collections::BTreeSet;

use model::acl::{Acl, Operation, Permission, Resource, Rule};
use model::actor::Standing;
use model::error::{Error, Result};
use model::grant::GrantSpec;
use model::record::{Grant, GrantStatus};
use model::typed::{GrantId, TopicId};
use model::verdict::{self, Answer, Verdict};

use crate::diff::Draft;
use crate::record::{Change, Record};
use crate::{Item, Notice, Sign, Snapshot, Turn, Work};

fn no_grant() -> Error {
    Error::not_found("There is no such grant. It may have been revoked.")
}

/// With a topic, only what the grant gives on that topic by name is taken back.
pub(crate) fn revoke(d: &mut Draft<'_>, id: GrantId, topic: Option<&str>) -> Result<()> {
    let found = d.s.records.grant(id).cloned();
    let Some(grant) = found.filter(|grant| topic.is_none_or(|name| grant.touches(name))) else {
        // A topic's owners are the only ones to learn that it has no such grant.
        if let Some(owned) = topic.filter(|name| d.s.records.topic(name).is_some()) {
            d.topic(owned, Standing::Owner)?;
        }
        return Err(no_grant());
    };
    let text = format!("{}: {}", grant.user, grant.spec.summary());
    d.label(Sign::Remove, format!("grant {text}"), format!("Revoke from {text}"));
    (d.item.turn, d.item.team) = (Turn::after(Turn::user(&grant.user)), grant.team.clone());
    grant.spec.topic().into_iter().for_each(|name| d.watch(name));
    if grant.status == GrantStatus::Revoking {
        return Err(Error::conflict("This grant is being revoked already."));
    }

    let leaving = match topic {
        None => whole(d, &grant),
        Some(name) => {
            let record = d.s.records.topic(name).map(|topic| topic.id);
            let Some(part) = detach(d, &grant, name, record) else {
                if record.is_none() && !d.s.is_on_broker(name) {
                    return Err(d.no_topic(name, Standing::Owner));
                }
                let advice = "Revoke all of it on the Kafka user's page, or add an explicit DENY.";
                return Err(Error::conflict(format!(
                    "This grant ({}) covers more than {name}. {advice}",
                    grant.spec.summary()
                )));
            };
            part
        }
    };
    let acls = release(d, std::slice::from_ref(&leaving));
    d.remove_acls(acls);
    let entry = super::entry(d.s, &leaving, "grant.revoke").detail(&text).before(&grant.spec);
    d.queue(Work::Revoke { grant: leaving.id }, entry);

    let path = topic.or(grant.spec.topic()).map_or("/users".into(), |name| d.s.rules.topic_path(name));
    let (teams, text) = (grant.team.iter().cloned().collect(), format!("revoked a grant of {text}."));
    let notice = Notice { kind: "grant.revoked", teams, text, path, ..Notice::default() };
    d.item.notices.push(Notice { names_actor: true, for_others: true, ..notice });
    d.item.revoked = Some((grant, Vec::new()));
    Ok(())
}

pub(crate) fn expire(d: &mut Draft<'_>, id: GrantId) -> Result<()> {
    let has_expired = d.s.records.grant(id).and_then(|grant| grant.expires_at).is_some_and(|at| at <= d.s.now);
    if has_expired { revoke(d, id, None) } else { Ok(()) }
}

fn whole(d: &mut Draft<'_>, grant: &Grant) -> Grant {
    let leaving = Grant { status: GrantStatus::Revoking, ..grant.clone() };
    d.put_grant(leaving.clone());
    leaving
}

/// What is left of a grant that loses a topic, and what of it is being revoked. `None` if it doesn't name the topic.
///
/// A grant of several topics is split, so that the rest of it keeps working. The part that leaves gets `new_id`.
pub fn split(grant: &Grant, topic: &str, topic_id: Option<TopicId>, new_id: GrantId) -> Option<(Option<Grant>, Grant)> {
    let leaving = Grant { status: GrantStatus::Revoking, ..grant.clone() };
    let (taken, kept): (BTreeSet<Rule>, BTreeSet<Rule>) =
        grant.acls.iter().cloned().partition(|rule| rule.topic() == Some(topic));
    if grant.spec.topic() == Some(topic) || (topic_id.is_some() && grant.topic_id == topic_id) || kept.is_empty() {
        return Some((None, Grant { topic_id: topic_id.or(grant.topic_id), ..leaving }));
    }
    let rest = Grant { spec: grant.spec.clone().without_topic(topic), acls: kept, ..grant.clone() };
    let spec = GrantSpec::Custom { rules: taken.iter().cloned().collect() };
    (!taken.is_empty())
        .then_some((Some(rest), Grant { id: new_id, topic_id, spec, acls: taken, source: None, ..leaving }))
}

/// Starts revoking what a grant gives on one topic, and returns the grant that now holds that.
pub(crate) fn detach(d: &mut Draft<'_>, grant: &Grant, topic: &str, topic_id: Option<TopicId>) -> Option<Grant> {
    let (rest, leaving) = split(grant, topic, topic_id, d.s.new_id())?;
    rest.into_iter().chain([leaving.clone()]).for_each(|grant| d.put_grant(grant));
    Some(leaving)
}

fn reads(rules: &BTreeSet<Rule>, resource: Resource) -> impl Iterator<Item = &Rule> {
    let reading = |rule: &Rule| rule.gives_use() && rule.operation != Operation::Write;
    rules.iter().filter(move |rule| rule.resource == resource && reading(rule))
}

/// The ACLs that leave the broker with these grants. One that another grant needs, or another tool made, stays.
///
/// Kafka doesn't record which group reads which topic. So a consumer that was adopted without a group may be using
/// the one that would leave, and holds it from now on.
pub(crate) fn release(d: &mut Draft<'_>, leaving: &[Grant]) -> BTreeSet<Acl> {
    for grant in leaving.iter().filter(|grant| reads(&grant.acls, Resource::Topic).next().is_some()) {
        let last = reads(&grant.acls, Resource::Group).filter(|rule| !d.s.records.holds(grant.user_id, rule));
        let groups: Vec<Rule> = last.cloned().collect();
        let relies = |other: &&Grant| {
            let has = |resource| reads(&other.acls, resource).next().is_some();
            other.status != GrantStatus::Revoking && has(Resource::Topic) && !has(Resource::Group)
        };
        let others = if groups.is_empty() { Vec::new() } else { d.s.records.grants_of(grant.user_id) };
        for heir in others.into_iter().filter(relies).cloned().collect::<Vec<_>>() {
            let after = Grant { acls: heir.acls.iter().chain(&groups).cloned().collect(), ..heir.clone() };
            d.put_along(Record::Grant(Box::new(Change { before: Some(heir), after: Some(after) })));
        }
    }
    let records = &d.s.records;
    let held = leaving.iter().flat_map(|grant| records.acls_of(grant));
    held.filter(|acl| records.managed.contains(acl) && !records.is_desired(acl)).collect()
}

/// Once a revoke's ACLs are gone: what its user can still read and write. If another tool's ACL is why, the teams
/// hear that, and not that the access is revoked.
pub(crate) fn note_what_remains(s: &Snapshot, item: &mut Item) {
    let Some((grant, _)) = &item.revoked else { return };
    let leaving = item.changes().filter_map(|record| match record {
        Record::Grant(change) => change.after.as_ref().filter(|grant| grant.status == GrantStatus::Revoking),
        _ => None,
    });
    let lost =
        leaving.flat_map(|grant| &grant.acls).filter(|rule| rule.resource == Resource::Topic && rule.gives_use());
    let questions: BTreeSet<_> = lost
        .flat_map(|rule| [Operation::Read, Operation::Write].map(|operation| (rule, operation)))
        .filter(|(rule, operation)| [*operation, Operation::All].contains(&rule.operation))
        .map(|(rule, operation)| (rule.area(), operation))
        .collect();
    let logins: Vec<&String> = s.records.user_by_id(grant.user_id).into_iter().flat_map(|user| user.logins()).collect();

    let (mut remaining, mut outside): (Vec<Verdict>, Vec<String>) = Default::default();
    for (on, operation) in questions {
        let mut verdicts =
            logins.iter().rev().map(|login| verdict::weigh(s.acls().bearing_on(login, &on), None, operation));
        let Some(verdict) = verdicts.find(|verdict| verdict.answer != Answer::Denied) else { continue };
        let is_foreign = |acl: &&Acl| acl.rule.permission == Permission::Allow && !s.records.is_desired(acl);
        outside.extend(verdict.allowed_by.iter().filter(is_foreign).map(|acl| format!("“{acl}”")));
        remaining.push(verdict);
    }
    let is_iam = s.facts.platform.is_iam(&grant.principal);
    if is_iam {
        remaining.clear();
    }
    if is_iam || !outside.is_empty() {
        let (user, summary) = (&grant.user, grant.spec.summary());
        let why = match is_iam {
            true => format!("{user} still has that access, until it is taken out of its IAM policy."),
            false => format!("{user} still has that access, by an ACL that another tool made: {}.", outside.join(", ")),
        };
        let owner = grant.spec.topic().and_then(|name| s.records.topic(name)).map(|topic| topic.team.clone());
        let teams = Vec::from_iter(grant.team.iter().cloned().chain(owner).collect::<BTreeSet<_>>());
        let text = format!("The grant of {user} ({summary}) has ended, but {why}");
        for notice in &mut item.notices {
            let (teams, text, path) = (teams.clone(), text.clone(), notice.path.clone());
            *notice = Notice { kind: "grant.outlived", teams, text, path, ..Notice::default() };
        }
        item.jobs.iter_mut().for_each(|job| job.entry.detail = format!("{}. {why}", job.entry.detail));
        item.note = Some(why);
    }
    item.revoked.iter_mut().for_each(|(_, verdicts)| *verdicts = std::mem::take(&mut remaining));
}
