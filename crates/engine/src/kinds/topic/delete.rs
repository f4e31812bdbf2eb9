//! Deleting a topic: at once on a test cluster, and through quarantine in production.

use std::collections::BTreeSet;

use model::acl::Resource;
use model::acl::{self, Acl};
use model::actor::Standing;
use model::audit::Entry;
use model::error::{Error, Result};
use model::ownership::Name;
use model::platform::Feature;
use model::record::{Grant, GrantStatus, Status, TopicRecord};
use model::retirement::Deprecation;
use model::units::Quantity;

use crate::diff::{Draft, take_back};
use crate::kinds::{grant, subject};
use crate::record::{Change, Record};
use crate::{Item, Line, Notice, Sign, Step, Turn, Work};

pub(crate) fn delete(d: &mut Draft<'_>, name: &str, immediately: bool) -> Result<()> {
    let topic = doomed(d, name)?;
    let quarantines = d.s.rules.is_production && !immediately;
    match topic.status {
        Status::Pending if d.s.records.creating.get(&topic.id) == Some(&true) => {
            cancel(d, topic);
            return Ok(());
        }
        Status::Pending => {
            return Err(Error::conflict(format!("{name} is being created just now. Delete it once it is there.")));
        }
        Status::Quarantined if quarantines => {
            return Err(Error::conflict(format!("{name} is quarantined already. An admin can delete it at once.")));
        }
        Status::Quarantined => {}
        Status::Active | Status::Changing | Status::Deleting | Status::Unowned => topic.require_usable()?,
    }
    if quarantines {
        return quarantine(d, topic);
    }
    tell(d, &topic, Notice { names_actor: true, ..notice("topic.deleted", format!("is deleting {name}.")) });
    destroy(d, topic, false, "");
    Ok(())
}

pub(crate) fn purge(d: &mut Draft<'_>, name: &str) -> Result<()> {
    let topic = doomed(d, name)?;
    if topic.status != Status::Quarantined || topic.purge_at.is_none_or(|at| at > d.s.now) {
        return Err(Error::conflict(format!("The quarantine of {name} has not run out.")));
    }
    // Each purge stands alone.
    d.item.turn = Turn::default();
    destroy(d, topic, true, "Its quarantine has ended.");
    Ok(())
}

/// Its caller has seen to it that nobody uses the topic.
pub(crate) fn retire(d: &mut Draft<'_>, name: &str) -> Result<()> {
    let topic = doomed(d, name)?;
    let is_agreed = |one: &Deprecation| one.is_due(d.s.now) && (one.approved || !d.s.rules.is_production);
    if topic.status != Status::Active || !topic.deprecation.as_ref().is_some_and(is_agreed) {
        return Err(Error::conflict(format!("{name} is not due to retire.")));
    }
    d.item.turn = Turn::default();
    quarantine(d, topic)
}

fn doomed(d: &mut Draft<'_>, name: &str) -> Result<TopicRecord> {
    d.label(Sign::Remove, format!("topic {name}"), format!("Delete {name}"));
    d.item.turn = Turn::last();
    d.watch(name);
    d.topic(name, Standing::Member)
}

pub(super) fn notice(kind: &'static str, text: String) -> Notice {
    Notice { kind, text, ..Notice::default() }
}

/// Tells the topic's team, and all whose users have a grant or an ACL on it.
pub(super) fn tell(d: &mut Draft<'_>, topic: &TopicRecord, notice: Notice) {
    let holders = d.s.records.grants_on(&topic.name).into_iter().filter_map(|grant| grant.team.clone());
    let on = Name::literal(Resource::Topic, &topic.name);
    let by_acl =
        d.s.acls()
            .overlapping(&on)
            .filter(|acl| acl.rule.gives_use())
            .filter_map(|acl| d.s.records.holder(&acl.principal).1.cloned());
    let teams = Vec::from_iter(holders.chain(by_acl).chain([topic.team.clone()]).collect::<BTreeSet<_>>());
    let (for_admins, path) = (d.s.rules.is_production, d.s.rules.topic_path(&topic.name));
    d.item.notices.push(Notice { teams, for_admins, path, ..notice });
}

/// Says which deprecated topics send their clients to one that ends.
fn orphan(d: &mut Draft<'_>, topic: &TopicRecord) {
    for old in d.s.records.forerunners.get(topic.name.as_str()).cloned().unwrap_or_default() {
        d.say(Sign::Remove, format!("the successor of the deprecated topic {old}"));
    }
}

/// Kafka has not heard of the topic.
fn cancel(d: &mut Draft<'_>, topic: TopicRecord) {
    d.say(Sign::Remove, format!("topic {}, which is not on the broker yet", topic.name));
    orphan(d, &topic);
    d.record(topic.entry("topic.delete").detail("Cancelled before it was created."));
    ends(d, &topic, false);
    d.put(Record::Topic(Box::new(Change { before: Some(topic), after: None })));
}

fn quarantine(d: &mut Draft<'_>, topic: TopicRecord) -> Result<()> {
    let (name, period) = (&topic.name, Quantity::Duration.show(d.s.rules.quarantine.as_millis() as i64));
    if let Some(why) = d.s.facts.lacks(Feature::Acls) {
        return Err(Error::conflict(format!(
            "{why} So nothing can be quarantined on it. Delete the topic at once instead."
        )));
    }
    orphan(d, &topic);
    let (hold, delta) = super::hold::suspend(d, &topic);
    d.add_acls(acl::quarantine(name));
    let but = if d.s.facts.platform.has_iam { " but for those that sign in through IAM," } else { "" };
    d.item.note = d.s.facts.platform.has_iam.then(|| model::iam::UNBOUND.into());
    d.say(Sign::Change, format!("after {period} of quarantine, unless it is restored:"));
    let mut then = Draft { s: d.s, item: Item::default() };
    let (steps, _) = ends(&mut then, &topic, false);
    take_back(then.s, &then.item);
    d.item.later = [Step::DeleteTopic { topic: name.to_string() }].into_iter().chain(steps).collect();
    d.item.lines.extend(Line::all(&d.item.later));

    let work = if delta.is_empty() { Work::Quarantine } else { Work::Hold { delta, quarantines: true } };
    d.queue(work, topic.entry("topic.quarantine").before(topic.spec()).detail(format!("For {period}.")));
    let fate = format!("Its clients are shut out,{but} and it will be deleted in {period} unless it is restored.");
    tell(d, &topic, notice("topic.quarantined", format!("{name} is quarantined. {fate}")));
    // The quarantine takes over the ACLs of a shut-out.
    let deprecation = topic.deprecation.clone().map(|one| Deprecation { shut_out: None, ..one });
    restart_quarantine(d, TopicRecord { hold: Some(hold), deprecation, ..topic });
    Ok(())
}

/// Quarantines a topic for a whole period from now, whatever part of one it has served.
pub(crate) fn restart_quarantine(d: &mut Draft<'_>, topic: TopicRecord) {
    let purge_at = Some(d.s.now + d.s.rules.quarantine);
    d.save_topic(TopicRecord { status: Status::Quarantined, purge_at, ..topic });
}

fn destroy(d: &mut Draft<'_>, topic: TopicRecord, expired: bool, why: &str) {
    orphan(d, &topic);
    d.step(Step::DeleteTopic { topic: topic.name.to_string() });
    let subjects = go_along(d, &topic, false);
    d.queue(Work::DeleteTopic { expired, subjects }, topic.entry("topic.delete").before(topic.spec()).detail(why));
    d.save_topic(TopicRecord { status: Status::Deleting, ..topic });
}

/// Gives up a topic that is gone from the broker.
pub(crate) fn forget(d: &mut Draft<'_>, topic: TopicRecord, entry: Entry) {
    d.say(Sign::Remove, format!("the record of the topic {}", topic.name));
    orphan(d, &topic);
    let subjects = go_along(d, &topic, true);
    d.queue(Work::ClearTopic { subjects }, entry);
    d.save_topic(TopicRecord { status: Status::Deleting, purge_at: None, ..topic });
}

/// Adds what goes with a topic, and returns its subjects.
fn go_along(d: &mut Draft<'_>, topic: &TopicRecord, is_gone: bool) -> Option<Vec<String>> {
    let (steps, subjects) = ends(d, topic, is_gone);
    d.steps(steps);
    if subjects.is_none() && d.s.rules.has_registry {
        d.say(Sign::Remove, "its subjects, which can't be listed, since the registry doesn't answer");
    }
    subjects
}

/// The steps that follow a topic's end, and its subjects. Unless it `is_gone`, its grants stay as they are for now,
/// so that a refused delete breaks no client.
fn ends(d: &mut Draft<'_>, topic: &TopicRecord, is_gone: bool) -> (Vec<Step>, Option<Vec<String>>) {
    let live = |grant: &&Grant| grant.status != GrantStatus::Revoking;
    let grants: Vec<Grant> = d.s.records.grants_on(&topic.name).into_iter().filter(live).cloned().collect();
    let mut then = Draft { s: d.s, item: Item::default() };
    let leaving: Vec<Grant> =
        grants.iter().filter_map(|one| grant::detach(&mut then, one, &topic.name, Some(topic.id))).collect();
    let acls: BTreeSet<Acl> = grant::release(&mut then, &leaving);
    let Draft { item: outcome, .. } = then;
    take_back(d.s, &outcome);
    for (record, is_handover) in outcome.records {
        let is_split =
            |heir: &Option<Grant>| heir.as_ref().is_some_and(|heir| grants.iter().any(|one| one.id == heir.id));
        if is_gone || (is_handover && !matches!(&record, Record::Grant(change) if is_split(&change.before))) {
            d.put_along(record);
        }
    }

    let subjects = subject::going_with(d.s, topic).map(|all| subject::unless_referred_to(d, all));
    let deletes =
        subjects.iter().flatten().map(|s| Step::DeleteSubject { topic: topic.name.to_string(), subject: s.clone() });
    (acls.into_iter().map(|acl| Step::RemoveAcl { acl }).chain(deletes).collect(), subjects)
}

/// Ends a quarantine. The grants never left, so every client is let in again.
pub(crate) fn restore(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("topic {name}"), format!("Restore {name}"));
    d.adds(Turn::edit(name));
    let topic = d.topic(name, Standing::Member)?;
    if topic.status != Status::Quarantined {
        return Err(Error::conflict(format!("{name} is not quarantined.")));
    }
    d.remove_acls(acl::quarantine(name));
    d.queue(Work::Release, topic.entry("topic.restore"));
    d.item.notices.push(Notice {
        teams: vec![topic.team.clone()],
        for_admins: true,
        path: d.s.rules.topic_path(name),
        names_actor: true,
        ..notice("topic.restored", format!("restored {name} from quarantine."))
    });
    let hold = super::hold::after_restore(d, &topic);
    if topic.deprecation.is_some() {
        d.say(Sign::Remove, "its deprecation, or it would retire again");
    }
    d.save_topic(TopicRecord { status: Status::Active, purge_at: None, hold, deprecation: None, ..topic });
    Ok(())
}
