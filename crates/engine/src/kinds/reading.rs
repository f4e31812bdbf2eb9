//! Passes, which let one person or token read a topic's messages for a while.

use model::actor::Standing;
use model::audit::Entry;
use model::error::{Error, Problems, Result};
use model::names;
use model::reading::{Holder, Pass};
use model::typed::TopicName;
use model::units::rough_duration;
use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};
use uuid::Uuid;

use crate::diff::Draft;
use crate::record::{Change, Record};
use crate::{Notice, Sign};

const EMERGENCY: Duration = Duration::HOUR;
const LONGEST: Duration = Duration::days(30);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PassOrder {
    pub topic: TopicName,
    pub holder: Holder,
    pub reason: String,
    pub until: Option<OffsetDateTime>,
    /// In milliseconds, if the end was given as a span. That counts from the approval.
    pub span: Option<i64>,
    pub unmasked: bool,
    pub emergency: bool,
}

pub(crate) fn allow(d: &mut Draft<'_>, order: &PassOrder) -> Result<()> {
    let PassOrder { topic: name, holder, unmasked, emergency, .. } = order;
    let what = format!("the messages of {name}{}", if *unmasked { ", through its masks" } else { "" });
    d.label(Sign::Add, format!("pass for {}", holder.label), format!("Let {} read {what}", holder.label));
    let Some(topic) = d.used_topic(name)? else {
        return Err(Error::conflict(format!(
            "No team owns {name}, so there is nobody to ask. An admin can assign it."
        )));
    };
    d.item.span = if *emergency { Some(EMERGENCY.whole_milliseconds() as i64) } else { order.span };
    let until = d.item.span.and_then(|ms| d.s.now.checked_add(Duration::milliseconds(ms))).or(order.until);
    let pass = Pass {
        id: d.s.new_id(),
        topic_id: topic.id,
        holder: holder.clone(),
        unmasked: *unmasked,
        emergency: *emergency,
        reason: order.reason.trim().into(),
        until: until.unwrap_or(d.s.now),
    };
    d.put(Record::Pass { topic: name.clone(), change: Change { before: None, after: Some(pass.clone()) } });

    let mut problems = Problems::default();
    let has_reason = if pass.reason.is_empty() { Err("Say why you need to read it.".into()) } else { Ok(()) };
    problems.check("reason", has_reason.and(names::check_text(&pass.reason, 2000)));
    match until {
        Some(_) if *emergency && order.until.is_some() => {
            problems.add("expires", "Emergency access lasts an hour. Leave this out.")
        }
        None => problems.add("expires", "Say when it ends, such as “4 hours”."),
        Some(at) if at <= d.s.now => problems.add("expires", "That time has passed."),
        Some(at) if at - d.s.now > LONGEST => problems.add("expires", "It may last 30 days at most."),
        Some(_) => {}
    }
    if *emergency && *unmasked {
        problems.add("unmasked", "Seeing through masks is always a request.");
    }
    problems.finish()?;

    let at = pass.until.to_utc();
    let end = format!("until {} {:02}:{:02} UTC", at.date(), at.hour(), at.minute());
    let term = d.item.span.map_or(end.clone(), |ms| format!("for {}", rough_duration(ms)));
    d.item.team =
        Some(holder.teams.first().filter(|_| !holder.teams.contains(&topic.team)).unwrap_or(&topic.team).clone());
    d.say(Sign::Add, format!("{} reads {what} {term}", holder.label));
    d.item.shown_to = Some(format!("{} can read {what} in the portal.", holder.label));
    let action = if *emergency { "messages.emergency" } else { "messages.allow" };
    d.record(
        Entry { topic_id: None, ..topic.entry(action) }
            .detail(format!("For {}, {what} {end}. {}", holder.label, pass.reason)),
    );
    if *emergency {
        let text =
            format!("{} has let themselves read {name} for an hour, in an emergency: {}", holder.label, pass.reason);
        let path = format!("/topics/{}/{name}/messages/access", d.s.rules.cluster);
        d.item.notices.push(Notice::new("messages.emergency", vec![topic.team], text, path).to_admins(true));
    }
    Ok(())
}

pub(crate) fn end(d: &mut Draft<'_>, name: &str, id: Uuid) -> Result<()> {
    d.label(Sign::Remove, format!("pass for {name}"), format!("End a pass for {name}"));
    let Some(topic) = d.s.records.topic(name).cloned() else { return Err(d.no_topic(name, Standing::Owner)) };
    let Some(pass) = d.s.records.passes.iter().find(|pass| (pass.id, pass.topic_id) == (id, topic.id)).cloned() else {
        d.act_for(Standing::Member, topic.team.as_str());
        return Err(Error::not_found("There is no such pass. It may have ended."));
    };
    d.say(Sign::Remove, format!("the pass of {} for {name}", pass.holder.label));
    d.record(Entry { topic_id: None, ..topic.entry("messages.end") }.detail(format!("For {}.", pass.holder.label)));
    d.put(Record::Pass { topic: topic.name, change: Change { before: Some(pass), after: None } });
    Ok(())
}
