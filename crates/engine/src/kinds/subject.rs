//! A topic's subjects. The registry is their only record.

use std::collections::BTreeSet;

use model::actor::Standing;
use model::error::{Error, Result};
use model::record::{Status, TopicRecord};
use model::schema::{self, Compatibility, DeclaredSubject, Reference};

use crate::diff::Draft;
use crate::{Broker, Line, Sign, Snapshot, Step, Turn};

/// What the registry says of a subject, and of the version that is wanted.
#[derive(Debug, Clone, Default)]
pub struct SubjectFacts {
    pub versions: usize,
    pub has_version: bool,
    pub latest: i64,
    /// The version that the wanted schema is, if a later one has followed it.
    pub superseded: Option<i64>,
    /// The wanted schema's references that the registry lacks.
    pub unmet: Vec<Reference>,
    /// For a delete: the other subjects that refer to it.
    pub referrers: BTreeSet<String>,
    /// Why it would refuse the version.
    pub doubt: Option<String>,
    /// The level that is set on the subject itself.
    pub level: Option<Compatibility>,
}

/// Whether a subject that is named after a topic is deleted with it. `prior` are those that were there before it.
///
/// Where that is not known, only names that a serializer would choose count: `common-types` may be anyone's.
pub fn goes_with_topic(subject: &str, prior: Option<&[String]>) -> bool {
    let part = subject.rsplit_once('-').map_or("", |(_, part)| part);
    prior.map_or(["key", "value"].contains(&part) || part.contains('.'), |prior| !prior.iter().any(|s| s == subject))
}

/// `None` if the registry didn't say. A topic of the same name on a cluster that shares it keeps them all.
pub(crate) fn going_with(s: &Snapshot, topic: &TopicRecord) -> Option<Vec<String>> {
    let mut subjects = s.broker.subjects_of(&topic.name)?;
    let is_shared = s.records.namesakes.contains_key(&topic.name);
    subjects.retain(|subject| !is_shared && goes_with_topic(subject, topic.prior_subjects.as_deref()));
    Some(subjects)
}

fn refer(subjects: &BTreeSet<String>) -> String {
    let verb = if subjects.len() == 1 { "refers" } else { "refer" };
    format!("{} {verb}", Vec::from_iter(subjects.iter().map(String::as_str)).join(", "))
}

/// Of the subjects that would go with a topic, those that no subject which stays refers to, in the order to delete them.
pub(crate) fn unless_referred_to(d: &mut Draft<'_>, mut left: Vec<String>) -> Vec<String> {
    let (broker, mut going) = (d.s.broker.clone(), Vec::new());
    // A subject that is deleted by name may go after the topics do.
    let gone =
        BTreeSet::from_iter(d.s.deleting.iter().filter(|subject| !broker.schemas.contains_key(*subject)).cloned());
    let staying = |subject: &String, going: &[String]| {
        let all = broker.referrers.get(subject).into_iter().flatten();
        BTreeSet::from_iter(all.filter(|by| !going.contains(by) && !gone.contains(*by)).cloned())
    };
    while let Some(at) = left.iter().position(|subject| staying(subject, &going).is_empty()) {
        going.push(left.remove(at));
    }
    for subject in left {
        d.say(Sign::Change, format!("the subject {subject} stays, since {} to it", refer(&staying(&subject, &going))));
    }
    going
}

/// Puts each thing after those that refer to it. Those that refer to each other keep their order, at the end.
fn referrers_first<T>(all: &mut Vec<T>, name: impl Fn(&T) -> &str, referrers: impl Fn(&str) -> Vec<String>) {
    let mut left = std::mem::take(all);
    while !left.is_empty() {
        let waiting = BTreeSet::from_iter(left.iter().map(|one| name(one).to_string()));
        let is_free = |one: &T| referrers(name(one)).iter().all(|by| by == name(one) || !waiting.contains(by));
        let (free, held): (Vec<T>, Vec<T>) = left.into_iter().partition(is_free);
        left = held;
        if free.is_empty() {
            all.append(&mut left);
        }
        all.extend(free);
    }
}

impl Broker {
    /// Orders topics so that their subjects can be deleted with them.
    pub fn order_for_deletion<T: AsRef<str>>(&self, topics: &mut Vec<T>) {
        referrers_first(topics, T::as_ref, |topic| {
            let subjects = self.subjects_of(topic).unwrap_or_default();
            let all = subjects.iter().filter_map(|subject| self.referrers.get(subject)).flatten();
            all.filter_map(|by| schema::topic_of(by)).map(String::from).collect()
        });
    }

    /// Moves the subjects that are to be deleted to the end, in an order in which they can be.
    pub fn order_subjects(&self, subjects: &mut Vec<(&str, &str, &DeclaredSubject)>) {
        let mut doomed = Vec::from_iter(subjects.extract_if(.., |(.., wanted)| wanted.delete));
        referrers_first(
            &mut doomed,
            |(_, subject, _)| subject,
            |subject| {
                self.schemas.get(subject).into_iter().flatten().flat_map(|facts| facts.referrers.clone()).collect()
            },
        );
        subjects.extend(doomed);
    }
}

/// A first version may refer to one that an earlier item registers. A later one could not be checked beforehand.
fn await_reference(d: &mut Draft<'_>, to: &Reference, versions: usize) -> Result<()> {
    let is_coming = d.s.registering.contains(&(to.subject.clone(), to.version));
    if is_coming && versions == 0 {
        d.item.turn.awaits.push(format!("subject {}", to.subject));
        return Ok(());
    }
    let advice = if is_coming { " yet, so it can't be checked. Apply again once that is there" } else { "" };
    let why =
        format!("It refers to version {} of {}, which the registry doesn't have{advice}.", to.version, to.subject);
    Err(Error::invalid("references", why))
}

/// The steps that bring a subject in line, and what it is now. With `resend`, a level is set even if it looks right.
pub(super) fn steps(
    d: &mut Draft<'_>,
    topic: &str,
    subject: &str,
    wanted: &DeclaredSubject,
    resend: bool,
) -> Result<Vec<Step>> {
    let no_registry = || Err(Error::not_found(format!("{} has no schema registry.", d.s.rules.cluster)));
    let facts = d.s.broker.schemas.get(subject).cloned().unwrap_or_else(no_registry)?;
    let SubjectFacts { versions, has_version, latest, superseded, unmet, mut referrers, doubt, level } = facts;
    referrers.retain(|by| !d.s.deleting.contains(by));
    if !referrers.is_empty() {
        return Err(Error::conflict(format!("{subject} can't be deleted while {} to it.", refer(&referrers))));
    }
    unmet.iter().try_for_each(|to| await_reference(d, to, versions))?;
    d.item.differences.extend(superseded.map(|version| {
        let advice = "A registry never goes back, so to return to it, register it with a change such as a doc.";
        format!("The schema of {subject} is its version {version}, but the latest is {latest}. {advice}")
    }));
    let (topic, subject) = (topic.to_string(), subject.to_string());
    if wanted.delete {
        return Ok(Vec::from_iter((versions > 0).then_some(Step::DeleteSubject { topic, subject })));
    }
    let mut steps = Vec::new();
    if let Some(schema) = wanted.version.clone().filter(|_| !has_version) {
        d.s.registering.insert((subject.clone(), latest + 1));
        steps.push(Step::RegisterSchema { topic: topic.clone(), subject: subject.clone(), schema, versions, doubt });
    }
    let is_due = |to: &Compatibility| resend || level != Some(*to);
    let level =
        wanted.compatibility.filter(is_due).map(|to| Step::SetCompatibility { topic, subject, from: level, to });
    Ok(steps.into_iter().chain(level).collect())
}

pub(super) fn label(d: &mut Draft<'_>, topic: &str, subject: &str, wanted: &DeclaredSubject) {
    let is_new = matches!(d.s.broker.schemas.get(subject), Some(Ok(SubjectFacts { versions: 0, .. })));
    let (sign, verb, turn) = match wanted.delete {
        true => (Sign::Remove, "Delete", Turn::last()),
        false => {
            let turn = Turn { adds: Some(format!("subject {subject}")), awaits: vec![Turn::topic(topic)] };
            (if is_new { Sign::Add } else { Sign::Change }, "Change", turn)
        }
    };
    d.label(sign, format!("subject {subject}"), format!("{verb} the subject {subject}"));
    d.item.turn = turn;
}

/// Fails if the registry has said that it would refuse.
pub(super) fn heed_doubt(steps: &[Step]) -> Result<()> {
    steps.iter().find_map(Step::doubt).map_or(Ok(()), |why| Err(Error::conflict(why)))
}

fn own_topic(d: &mut Draft<'_>, name: &str, subject: &str, wanted: &DeclaredSubject) -> Result<TopicRecord> {
    label(d, name, subject, wanted);
    let topic = d.topic(name, Standing::Owner)?;
    topic.require_usable()?;
    // Until a create is through, the name may yet turn out to be someone else's topic.
    if topic.status == Status::Pending && !d.s.is_made(topic.id) {
        return Err(Error::conflict(format!("{name} is not on the broker yet.")));
    }
    Ok(topic)
}

fn send(d: &mut Draft<'_>, topic: &TopicRecord, subject: &str, wanted: &DeclaredSubject, steps: Vec<Step>) {
    if !steps.is_empty() {
        let lines: Vec<String> = Line::all(&steps).into_iter().map(|line| line.text).collect();
        // The item is about something larger, so its lines don't say whose they are.
        if d.item.subject != format!("subject {subject}") {
            d.say(Sign::Change, format!("subject {subject}:"));
        }
        d.prompt(steps, topic.entry(wanted.action()).detail(format!("{subject}: {}", lines.join("; "))));
    }
}

/// A version that the registry doubts is sent all the same, since some registries say why only then.
pub(crate) fn change(d: &mut Draft<'_>, name: &str, subject: &str, wanted: &DeclaredSubject) -> Result<()> {
    let topic = own_topic(d, name, subject, wanted)?;
    let steps = steps(d, name, subject, wanted, true);
    if let Err(error) = schema::check_subject_of(name, subject) {
        // Whoever reaches for another topic's subject hears first that it isn't theirs.
        d.steps(steps.into_iter().flatten().filter(Step::removes));
        return Err(error);
    }
    let steps = steps?;
    if wanted.version.is_none() && matches!(d.s.broker.schemas.get(subject), Some(Ok(SubjectFacts { versions: 0, .. })))
    {
        return Err(Error::not_found(format!("The registry has no such version of {subject}.")));
    }
    send(d, &topic, subject, wanted, steps);
    Ok(())
}

pub(crate) fn declare(d: &mut Draft<'_>, name: &str, subject: &str, wanted: &DeclaredSubject) -> Result<()> {
    label(d, name, subject, wanted);
    let steps = steps(d, name, subject, wanted, false);
    if steps.as_ref().is_ok_and(Vec::is_empty) {
        return Ok(());
    }
    let (topic, steps) = (own_topic(d, name, subject, wanted)?, steps?);
    heed_doubt(&steps)?;
    send(d, &topic, subject, wanted, steps);
    Ok(())
}
