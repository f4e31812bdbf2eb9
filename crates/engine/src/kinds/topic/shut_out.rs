//! A short, announced shut-out of a deprecated topic's clients, to find those that everyone has forgotten.

use model::acl;
use model::actor::Standing;
use model::configs::RETENTION;
use model::error::{Error, Result};
use model::platform::Feature;
use model::record::TopicRecord;
use model::retirement::{Deprecation, ShutOut};
use model::units::Quantity;
use time::{Duration, OffsetDateTime};

use super::delete::{notice, tell};
use super::retirement::deprecation;
use crate::diff::Draft;
use crate::{Sign, Work};

const LONGEST: Duration = Duration::hours(4);
/// The least warning that teams get in production.
const NOTICE: Duration = Duration::HOUR;

fn check(d: &Draft<'_>, topic: &TopicRecord, from: OffsetDateTime, until: OffsetDateTime) -> Result<()> {
    crate::platform::require(&d.s.facts, Feature::Acls)?;
    // Nobody writes meanwhile, so only age can take a message from a reader.
    let kept = topic
        .intended()
        .configs
        .get(RETENTION)
        .or(d.s.facts.defaults.get(RETENTION))
        .and_then(|ms| ms.parse::<i64>().ok());
    let longest = kept.filter(|ms| *ms >= 0).map_or(LONGEST, |ms| LONGEST.min(Duration::milliseconds(ms / 4)));
    if d.s.rules.is_production && from < d.s.now + NOTICE {
        Err(Error::invalid(
            "starts_at",
            "In production it starts an hour from now at the earliest, so that teams hear of it first.",
        ))
    } else if from < d.s.now - Duration::MINUTE || until <= d.s.now {
        Err(Error::invalid("starts_at", "That time has passed."))
    } else if let Some(at) =
        topic.deprecation.as_ref().map(|one| one.terms.retire_at).filter(|at| d.s.now < *at && *at <= from)
    {
        Err(Error::invalid(
            "starts_at",
            format!("The topic retires on {}. Choose a time before that.", model::times::spelled(at)),
        ))
    } else if until <= from || until - from > longest {
        let most = Quantity::Duration.show(longest.whole_milliseconds() as i64);
        Err(Error::invalid(
            "lasts",
            format!(
                "It may last at most {most}{}.",
                if longest < LONGEST { ", which is a quarter of the topic's retention" } else { "" }
            ),
        ))
    } else {
        Ok(())
    }
}

fn put(d: &mut Draft<'_>, topic: TopicRecord, shut_out: Option<ShutOut>) {
    let deprecation = topic.deprecation.clone().map(|one| Deprecation { shut_out, ..one });
    d.put_topic(TopicRecord { deprecation, ..topic });
}

/// Lets clients in again, if they are shut out. The caller changes the record.
pub(super) fn end(d: &mut Draft<'_>, topic: &TopicRecord) {
    if topic.is_shut() {
        d.remove_acls(acl::quarantine(&topic.name));
        d.queue(Work::RepairAcls { acls: acl::quarantine(&topic.name).into() }, topic.entry("topic.let_in"));
        tell(d, topic, notice("topic.let_in", format!("The shut-out of {} has ended.", topic.name)));
    }
}

pub(crate) fn schedule_shut_out(
    d: &mut Draft<'_>,
    name: &str,
    times: Option<(OffsetDateTime, OffsetDateTime)>,
) -> Result<()> {
    d.label(Sign::Change, format!("shut-out of {name}"), format!("Change the shut-out of {name}"));
    let topic = d.topic(name, Standing::Owner)?;
    let wanted = times.map(|(from, until)| ShutOut { from, until, is_on: false });
    match (deprecation(&topic)?.shut_out, wanted) {
        (None, None) => return Err(Error::conflict(format!("{name} has no shut-out ahead."))),
        (Some(old), Some(_)) if old.is_on => {
            return Err(Error::conflict(format!("{name} is shut out just now. End that first.")));
        }
        (Some(old), None) if old.is_on => end(d, &topic),
        (Some(old), None) => {
            d.say(Sign::Remove, format!("the shut-out {}", old.in_words()));
            d.record(topic.entry("topic.call_off").detail(format!("It was to be {}.", old.in_words())));
            tell(
                d,
                &topic,
                notice("topic.let_in", format!("The shut-out of {name} {} is called off.", old.in_words())),
            );
        }
        (_, Some(new)) => {
            check(d, &topic, new.from, new.until)?;
            d.say(Sign::Add, format!("every client is shut out of {name} {}", new.in_words()));
            d.item.note = d.s.facts.platform.has_iam.then(|| model::iam::UNBOUND.into());
            d.record(topic.entry("topic.plan_shut_out").detail(format!("It lasts {}.", new.in_words())));
            let text = format!("{name} is deprecated, and every client will be shut out of it {}.", new.in_words());
            tell(d, &topic, notice("topic.shut_out_planned", text));
        }
    }
    put(d, topic, wanted);
    Ok(())
}

/// One that the portal has missed altogether is dropped, since it was announced for another time.
pub(crate) fn tend_shut_out(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("shut-out of {name}"), format!("Tend the shut-out of {name}"));
    let topic = d.topic(name, Standing::Owner)?;
    let Some(due) = deprecation(&topic)?.shut_out.filter(|one| one.is_due(d.s.now)) else { return Ok(()) };
    let begins = d.s.now < due.until;
    if begins {
        d.add_acls(acl::quarantine(name));
        let entry = topic.entry("topic.shut_out").detail(format!("It lasts {}.", due.in_words()));
        d.queue(Work::RepairAcls { acls: acl::quarantine(name).into() }, entry);
        tell(
            d,
            &topic,
            notice("topic.shut_out", format!("Every client is shut out of {name} now, {}.", due.in_words())),
        );
    } else if due.is_on {
        end(d, &topic);
    } else {
        d.record(topic.entry("topic.call_off").detail("Topicdesk was not running at the time."));
    }
    put(d, topic, begins.then_some(ShutOut { is_on: true, ..due }));
    Ok(())
}
