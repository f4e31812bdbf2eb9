//! Settling an outside change: restoring the record on the broker, or accepting the broker's state.

use std::collections::BTreeSet;

use model::acl::{self, Acl, Resource, Rule};
use model::audit::Entry;
use model::error::{Error, Result};
use model::grant::GrantSpec;
use model::names::user_name;
use model::record::{Grant, Status, TopicRecord};
use model::topic::Delta;

use super::{adoption, grant, topic, user};
use crate::diff::Draft;
use crate::drift::{self, Drift};
use crate::record::{Change, Record};
use crate::step::difference;
use crate::{Line, Sign, Work, align};

fn settled() -> Error {
    Error::not_found("This difference is gone or has changed. Look at the list again.")
}

/// Takes a finding off the list.
fn finding(
    d: &mut Draft<'_>,
    id: i64,
    verb: &str,
    action: &'static str,
) -> Result<(Drift, Option<TopicRecord>, Entry)> {
    let row = d.s.records.drift.get(&id).cloned().ok_or_else(settled)?;
    let principal = row.finding.principal().or(row.finding.connector()).unwrap_or_default();
    let object = row.topic.as_deref().unwrap_or(principal);
    d.label(Sign::Change, format!("drift of {object}"), format!("{verb} an outside change to {object}"));
    d.act_for(row.standing(), row.team.as_deref());
    d.item.team.clone_from(&row.team);
    d.item.unrehearsed = true;
    let topic = row.topic.as_ref().map(|name| d.topic(name, row.standing())).transpose()?;
    if topic.as_ref().is_some_and(|topic| topic.status == Status::Deleting || !topic.edits.is_empty()) {
        return Err(Error::conflict("Another change to this topic is on its way. Try again once it is through."));
    }
    let entry = topic.as_ref().map_or(Entry::new(action, principal).team(row.team.as_deref()), |t| t.entry(action));
    let entry = entry.detail(row.finding.summary()).before(&row.finding);
    d.put(Record::Settled(row.clone()));
    Ok((row.finding, topic, entry))
}

/// A setting's finding, as the change to the recorded value and as the change to the broker's.
fn parts(finding: &Drift) -> Option<[Delta; 2]> {
    let none = Delta::default;
    Some(match finding.clone() {
        Drift::Config { key, expected, actual } => {
            [expected, actual].map(|value| Delta { configs: [(key.clone(), value)].into(), ..none() })
        }
        Drift::Partitions { expected, actual } => [expected, actual].map(|n| Delta { partitions: Some(n), ..none() }),
        Drift::Replication { expected, actual } => {
            [expected, actual].map(|n| Delta { replication_factor: Some(n), ..none() })
        }
        Drift::MissingTopic
        | Drift::ReplacedTopic
        | Drift::MissingAcl { .. }
        | Drift::ForeignAcl { .. }
        | Drift::MissingPassword { .. }
        | Drift::MissingConnector { .. }
        | Drift::ChangedConnector { .. }
        | Drift::ConnectorState { .. } => return None,
    })
}

fn is_of_quarantine(topic: &TopicRecord, acls: &[Acl]) -> bool {
    topic.is_shut() && acls.iter().any(|acl| acl::quarantine(&topic.name).contains(acl))
}

pub(crate) fn restore(d: &mut Draft<'_>, id: i64) -> Result<()> {
    let (finding, topic, entry) = finding(d, id, "Undo", "drift.restore")?;
    if let Some(name) = finding.connector() {
        return super::connector::restore(d, name, &finding, entry);
    } else if let Some(why) = finding.beyond_repair() {
        return Err(Error::conflict(format!("{why} This can only be accepted.")));
    }
    match (&finding, topic) {
        (Drift::MissingAcl { acls, .. }, topic) => {
            let wanted: Vec<Acl> = acls.iter().filter(|acl| d.s.records.is_desired(acl)).cloned().collect();
            // A quarantine that had a gap starts over, or mending it would delete the topic at once.
            if let Some(topic) = topic.filter(|t| t.status == Status::Quarantined && is_of_quarantine(t, acls)) {
                topic::restart_quarantine(d, topic);
            }
            d.add_acls(wanted.clone());
            d.queue(Work::RepairAcls { acls: wanted }, entry);
        }
        (Drift::ForeignAcl { acls, .. }, _) => {
            let mut unwanted = [acls.clone(), user::twins(d.s, acls)].concat();
            unwanted.retain(|acl| !d.s.records.is_desired(acl));
            d.manage(unwanted.clone(), true);
            d.remove_acls(unwanted.clone());
            d.queue(Work::RepairAcls { acls: unwanted }, entry);
        }
        (Drift::MissingTopic, Some(topic)) => topic::recreate(d, &topic, entry),
        (_, topic) => {
            let (topic, [recorded, found]) = topic.zip(parts(&finding)).ok_or_else(settled)?;
            let now =
                d.s.broker
                    .topics
                    .get(topic.name.as_str())
                    .map_or_else(|| topic.spec().with(&found), |seen| seen.spec.clone());
            if !difference(&topic.on_broker(), &topic.on_broker().with(&recorded)).is_empty() {
                return Err(settled());
            }
            if recorded.configs.keys().any(|key| topic.holds(key)) {
                topic::send_hold(d, &topic.name, &now, recorded, entry);
                return Ok(());
            }
            topic::send(d, &topic.name, &now, &recorded, |_| entry.clone());
        }
    }
    Ok(())
}

pub(crate) fn accept(d: &mut Draft<'_>, id: i64) -> Result<()> {
    let (finding, topic, entry) = finding(d, id, "Accept", "drift.accept")?;
    if let Some(name) = finding.connector() {
        return super::connector::accept(d, name, &finding, entry);
    }
    // The records must not come to promise what the broker has dropped again since the scan.
    let still_holds = match (&finding, &topic) {
        (Drift::ForeignAcl { acls, .. }, _) => acls.iter().all(|acl| d.s.broker.acls.contains(acl)),
        (Drift::MissingAcl { acls, .. }, _) => !acls.iter().any(|acl| d.s.broker.acls.contains(acl)),
        (Drift::MissingPassword { principal }, _) => {
            d.s.broker.passwords.as_ref().is_some_and(|all| !all.contains(user_name(principal)))
        }
        (Drift::MissingTopic, Some(topic)) => {
            d.s.broker.absent.get(topic.name.as_str()).cloned().ok_or_else(settled)??
        }
        (_, Some(topic)) => drift::of_topic(topic, d.s.broker.topics.get(topic.name.as_str())).contains(&finding),
        (_, None) => false,
    };
    if !still_holds {
        return Err(settled());
    }
    match (&finding, topic) {
        (Drift::ForeignAcl { principal, acls }, _) => keep(d, principal, acls),
        (Drift::MissingAcl { .. }, Some(topic)) if is_of_quarantine(&topic, finding.acls()) => {
            let why = "These ACLs are the topic's quarantine or shut-out. End that on the topic's page.";
            return Err(Error::conflict(why));
        }
        (Drift::MissingAcl { acls, .. }, _) if acls.iter().any(|acl| d.s.records.is_of_block(acl)) => {
            return Err(Error::conflict(
                "These ACLs block a Kafka user. Restore them, or lift the block on the user's page.",
            ));
        }
        (Drift::MissingAcl { principal, acls }, _) => give_up(d, principal, acls)?,
        (Drift::MissingPassword { principal }, _) => user::give_up_password(d, principal)?,
        (Drift::MissingTopic, Some(topic)) => {
            topic::forget(d, topic, entry);
            return Ok(());
        }
        (_, topic) => record_settings(d, topic.ok_or_else(settled)?, &finding)?,
    }
    d.record(entry);
    Ok(())
}

fn record_settings(d: &mut Draft<'_>, mut topic: TopicRecord, finding: &Drift) -> Result<()> {
    let (spec, kafka_id) = match parts(finding) {
        Some([_, found]) => {
            if found.configs.keys().any(|key| topic.holds(key)) {
                topic.require_usable()?;
                topic.let_go_of(found.configs.keys());
            }
            (topic.spec().with(&found), topic.kafka_id.clone())
        }
        None => {
            // The request to delete was for the earlier topic.
            topic.require_usable()?;
            d.say(Sign::Change, format!("the record of {} is tied to the topic that has its name now", topic.name));
            let seen = d.s.broker.topics.get(topic.name.as_str()).cloned().ok_or_else(settled)?;
            topic.hold = None;
            (seen.spec, seen.id)
        }
    };
    let steps = align(&topic.name, &topic.spec(), &difference(&topic.spec(), &spec), false);
    Line::all(&steps).into_iter().for_each(|line| d.say(line.sign, format!("in the record, {}", line.text)));
    let (partitions, replication_factor) = (spec.partitions, spec.replication_factor);
    d.save_topic(TopicRecord { partitions, replication_factor, configs: spec.configs, kafka_id, ..topic });
    Ok(())
}

fn keep(d: &mut Draft<'_>, principal: &str, acls: &[Acl]) {
    let unexplained: BTreeSet<Acl> = acls.iter().filter(|acl| !d.s.records.is_desired(acl)).cloned().collect();
    let user = d.s.records.user(user_name(principal)).cloned();
    user.iter().for_each(|user| d.pin_user(user));
    let rules: BTreeSet<Rule> = unexplained.iter().map(|acl| acl.rule.clone()).collect();
    grant::reserve_what_is_free(d, &rules, user.as_ref().and_then(|user| user.team.as_deref()));
    d.item.promises.extend(unexplained.iter().map(|acl| (acl.clone(), true)));
    let twins = user::twins(d.s, &Vec::from_iter(unexplained.iter().cloned()));
    adoption::adopt_acls(d, unexplained);
    if !twins.is_empty() {
        d.manage(twins, true);
    }
}

/// Drops missing ACLs from the grants that held them. What those still hold stays on the broker.
fn give_up(d: &mut Draft<'_>, principal: &str, missing: &[Acl]) -> Result<()> {
    let user = d.s.records.user(user_name(principal)).cloned().ok_or_else(settled)?;
    if user.credentials.len() > 1 {
        let advice = "Retire one first, or restore the ACLs.";
        return Err(Error::conflict(format!("{} has two credentials, which share its grants. {advice}", user.name)));
    }
    for grant in d.s.records.grants_of(user.id).into_iter().cloned().collect::<Vec<_>>() {
        let kept: BTreeSet<Rule> =
            grant.acls.iter().filter(|rule| !missing.contains(&rule.of(principal))).cloned().collect();
        if kept.len() < grant.acls.len() {
            let after = (!kept.is_empty()).then(|| narrowed(&grant, kept));
            d.put(Record::Grant(Box::new(Change { before: Some(grant), after })));
        }
    }
    missing.iter().for_each(|acl| d.say(Sign::Remove, format!("from its grants: {acl}")));
    d.item.promises.extend(missing.iter().map(|acl| (acl.clone(), false)));
    d.manage(missing.iter().cloned(), false);
    Ok(())
}

fn narrowed(grant: &Grant, kept: BTreeSet<Rule>) -> Grant {
    let has = |resource| kept.iter().any(|rule| rule.resource == resource && rule.gives_use());
    let spec = match grant.spec.clone() {
        GrantSpec::Topic { topic, role, group, transactional_id } if has(Resource::Topic) => {
            let transactional_id = transactional_id.filter(|_| has(Resource::TransactionalId));
            GrantSpec::Topic { topic, role, group: group.filter(|_| has(Resource::Group)), transactional_id }
        }
        _ => GrantSpec::Custom { rules: kept.iter().cloned().collect() },
    };
    let topic_id = grant.topic_id.filter(|_| kept.iter().any(|rule| rule.topic().is_some()));
    Grant { spec, topic_id, acls: kept, ..grant.clone() }
}
