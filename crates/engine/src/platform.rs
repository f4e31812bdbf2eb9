//! Holds every item against what the cluster's platform can do, and says what follows there that no step shows.

use std::collections::BTreeSet;

use model::acl::{Operation, Permission, Resource};
use model::cluster::ClusterFacts;
use model::configs::CLEANUP;
use model::error::{Error, Kind, Result};
use model::names::user_name;
use model::platform::Feature;

use crate::{Item, Line, Sign, Snapshot, Step};

pub(crate) fn require(facts: &ClusterFacts, feature: Feature) -> Result<()> {
    facts.lacks(feature).map_or(Ok(()), |why| Err(Error::new(Kind::Invalid, why)))
}

fn check_config(facts: &ClusterFacts, key: &str, value: Option<&String>, exists: bool) -> Result<()> {
    let field = format!("configs.{key}");
    if let Some(keys) = facts.platform.topic_configs.as_ref().filter(|keys| !keys.contains(key)) {
        let keys = Vec::from_iter(keys.iter().map(String::as_str)).join(", ");
        return Err(Error::invalid(&field, format!("This cluster doesn't let a topic set {key}, but only {keys}.")));
    }
    let needs = [(exists, Feature::CleanupChange), (value.is_some_and(String::is_empty), Feature::NoCleanup)];
    let mut needs = needs.into_iter().filter(|(applies, _)| key == CLEANUP && *applies);
    needs.try_for_each(|(_, feature)| require(facts, feature)).map_err(|error| error.at(&field))
}

fn check_length(what: &str, name: &str, longest: Option<usize>) -> Result<()> {
    match longest.filter(|most| name.chars().count() > *most) {
        Some(most) => Err(Error::new(Kind::Invalid, format!("On this cluster {what} has at most {most} characters."))),
        None => Ok(()),
    }
}

pub(crate) fn check_user_name(facts: &ClusterFacts, name: &str) -> Result<()> {
    check_length("a user's name", name, facts.platform.longest_user_name).map_err(|error| error.at("name"))
}

/// Removals always pass, so that nothing is left that can't be taken away.
fn check_step(facts: &ClusterFacts, step: &Step) -> Result<()> {
    match step {
        Step::CreateTopic { spec, .. } => {
            spec.configs.iter().try_for_each(|(key, value)| check_config(facts, key, Some(value), false))
        }
        Step::AlterConfigs { changes, .. } => {
            let mut changes = changes.iter().filter(|change| change.from != change.to);
            changes.try_for_each(|change| check_config(facts, &change.key, change.to.as_ref(), true))
        }
        Step::ChangeReplication { .. } => {
            require(facts, Feature::Replication).map_err(|error| error.at("replication_factor"))
        }
        Step::AddAcl { acl } => require(facts, Feature::Acls).and(check_length(
            "a principal",
            &acl.principal,
            facts.platform.longest_principal,
        )),
        Step::SetQuota { to, .. } if to.controller_mutation_rate.is_some() => {
            require(facts, Feature::Quotas).and(require(facts, Feature::MutationQuota))
        }
        Step::SetQuota { to, .. } if *to != Default::default() => require(facts, Feature::Quotas),
        Step::SetPassword { user } | Step::OpenAccount { user, .. } => {
            require(facts, Feature::Passwords).and(check_user_name(facts, user))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check(s: &Snapshot, item: &Item) -> Result<()> {
    item.steps.iter().try_for_each(|step| check_step(&s.facts, step))
}

pub(crate) fn note(s: &Snapshot, item: &mut Item) {
    let platform = &s.facts.platform;
    if item.steps.iter().any(|step| matches!(step, Step::SetPassword { .. } | Step::DeleteCredential { .. })) {
        item.note = item.note.take().or(platform.password_delay.clone());
    }
    let in_registry = |step: &Step| {
        let acl = step.acl().filter(|acl| acl.rule.resource == Resource::Topic && acl.rule.gives_use())?;
        let verb = if acl.rule.operation == Operation::Read { "read" } else { "read and write" };
        let (user, area) = (user_name(&acl.principal), acl.rule.area());
        let is_given = acl.rule.permission == Permission::Allow && acl.rule.host == "*";
        let text = format!("in the schema registry, {user} may {verb} the subjects of the {area}");
        is_given.then_some((if step.removes() { Sign::Remove } else { Sign::Add }, text))
    };
    let lines = BTreeSet::from_iter(item.steps.iter().filter(|_| platform.grants_subjects).filter_map(in_registry));
    item.lines.extend(lines.into_iter().map(|(sign, text)| Line::new(sign, text)));
}
