//! A topic's subjects. The registry is their only record.

use model::actor::Standing;
use model::error::{Error, Result};
use model::record::{Status, TopicRecord};
use model::schema::{self, Compatibility, DeclaredSubject};

use crate::diff::Draft;
use crate::{Line, Sign, Snapshot, Step, Turn};

/// What the registry says of a subject, and of the version that is wanted.
#[derive(Debug, Clone, Default)]
pub struct SubjectFacts {
    pub versions: usize,
    pub has_version: bool,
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
    let SubjectFacts { versions, has_version, doubt, level } = facts;
    let (topic, subject) = (topic.to_string(), subject.to_string());
    if wanted.delete {
        return Ok(Vec::from_iter((versions > 0).then_some(Step::DeleteSubject { topic, subject })));
    }
    let mut steps = Vec::new();
    if let Some(schema) = wanted.version.clone().filter(|_| !has_version) {
        steps.push(Step::RegisterSchema { topic: topic.clone(), subject: subject.clone(), schema, versions, doubt });
    }
    // Some registries report “none” for a subject that has no level, so a new version sets it anyway.
    let is_due = |to: &Compatibility| resend || level != Some(*to) || (*to == Compatibility::None && !steps.is_empty());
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
