//! Deprecating a topic, and what may change before its date.

use model::actor::Standing;
use model::error::{Error, Problems, Result};
use model::record::TopicRecord;
use model::retirement::{Deprecation, Retirement};
use model::{names, times};
use time::OffsetDateTime;

use super::delete::{notice, tell};
use crate::Sign;
use crate::diff::Draft;
use crate::item::Touch;

pub(super) fn deprecation(topic: &TopicRecord) -> Result<Deprecation> {
    topic.require_usable()?;
    topic.deprecation.clone().ok_or_else(|| Error::conflict(format!("{} is not deprecated.", topic.name)))
}

fn check(d: &Draft<'_>, topic: &TopicRecord, Retirement { reason, retire_at, successor }: &Retirement) -> Result<()> {
    let (mut problems, old) = (Problems::default(), topic.deprecation.as_ref().map(|one| &one.terms));
    let has_reason = if reason.is_empty() { Err("Say why, for the teams that use it.".into()) } else { Ok(()) };
    problems.check("reason", has_reason.and(names::check_text(reason, 1000)));
    if *retire_at <= d.s.now && old.is_none_or(|old| old.retire_at != *retire_at) {
        problems.add("retire_at", "That time has passed.");
    }
    if let Some(name) = successor.as_ref().filter(|_| old.is_none_or(|old| old.successor != *successor)) {
        let why = match d.s.records.topic(name) {
            None => Some(format!("No team has a topic {name:.300} on {}.", d.s.rules.cluster)),
            Some(heir) if heir.id == topic.id => Some("A topic can't take its own place.".into()),
            Some(heir) if heir.deprecation.is_some() => Some(format!("{name} is deprecated itself.")),
            Some(heir) => heir.require_usable().err().map(|error| error.message),
        };
        problems.extend(why.map(|why| ("successor", why)));
    }
    problems.finish()
}

fn announce(d: &mut Draft<'_>, topic: TopicRecord, terms: Retirement, action: &'static str) {
    let (name, old) = (&topic.name, topic.deprecation.clone());
    // An admin has agreed to that date, and to no earlier one.
    let approved = old.as_ref().is_some_and(|old| old.approved && old.terms.retire_at <= terms.retire_at);
    d.say(Sign::Change, format!("{name} takes no new readers or writers, and {}", terms.outlook()));
    d.say(Sign::Change, format!("reason: {:?}", terms.reason));
    if d.s.rules.is_production && !approved {
        d.item.note = Some(
            "In production it retires only once an admin has approved, which they can do at any time from now.".into(),
        );
    }
    let text = format!("{name} is deprecated. It {}. {}", terms.outlook(), terms.reason);
    d.record(topic.entry(action).detail(format!("It {}. {}", terms.outlook(), terms.reason)));
    tell(d, &topic, notice("topic.deprecated", text));
    let (since, shut_out) = (old.as_ref().map_or(d.s.now, |old| old.since), old.and_then(|old| old.shut_out));
    d.save_topic(TopicRecord { deprecation: Some(Deprecation { terms, since, approved, shut_out }), ..topic });
}

pub(crate) fn deprecate(d: &mut Draft<'_>, name: &str, terms: Option<&Retirement>) -> Result<()> {
    d.label(Sign::Change, format!("deprecation of {name}"), format!("Deprecate {name}"));
    let topic = d.topic(name, Standing::Owner)?;
    topic.require_usable()?;
    match terms {
        Some(terms) if topic.deprecation.as_ref().is_some_and(|old| old.terms == *terms) => {}
        Some(terms) => check(d, &topic, terms).map(|()| announce(d, topic, terms.clone(), "topic.deprecate"))?,
        None => {
            deprecation(&topic)?;
            super::shut_out::end(d, &topic);
            d.say(Sign::Remove, format!("the deprecation of {name}"));
            d.record(topic.entry("topic.keep"));
            tell(d, &topic, notice("topic.kept", format!("{name} is no longer deprecated, and stays.")));
            d.save_topic(TopicRecord { deprecation: None, ..topic });
        }
    }
    Ok(())
}

pub(crate) fn approve_retirement(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("deprecation of {name}"), format!("Retire {name}"));
    let topic = d.topic(name, Standing::Member)?;
    let old = deprecation(&topic)?;
    if old.approved || !d.s.rules.is_production {
        return Err(Error::conflict(format!("{name} needs no further approval to retire.")));
    }
    d.say(Sign::Change, format!("{name} {}, with no further approval", old.terms.outlook()));
    d.record(topic.entry("topic.approve_retirement").detail(format!("It {}.", old.terms.outlook())));
    // With its date, which the approver must have seen.
    d.item.relies_on.push(times::spelled(old.terms.retire_at));
    d.save_topic(TopicRecord { deprecation: Some(Deprecation { approved: true, ..old }), ..topic });
    Ok(())
}

pub(crate) fn postpone(d: &mut Draft<'_>, name: &str, team: &str, until: OffsetDateTime) -> Result<()> {
    d.label(
        Sign::Change,
        format!("deprecation of {name}"),
        format!("Keep {name} until {} for {team}", times::spelled(until)),
    );
    d.act_for(Standing::Member, team);
    let Some(topic) = d.s.records.topic(name).cloned() else { return Err(d.no_topic(name, Standing::Owner)) };
    d.touch(Touch::Lent(topic.team.clone()));
    d.pin_topic(&topic);
    d.item.team = Some(team.into());
    let old = deprecation(&topic)?.terms;
    if until <= old.retire_at.max(d.s.now) {
        return Err(Error::invalid(
            "retire_at",
            format!("Choose a date after {} that is still to come.", times::spelled(old.retire_at)),
        ));
    }
    announce(d, topic, Retirement { retire_at: until, ..old }, "topic.postpone");
    d.item.notices.iter_mut().for_each(|one| one.kind = "topic.postponed");
    Ok(())
}
