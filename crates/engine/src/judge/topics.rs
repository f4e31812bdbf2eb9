//! The rules for topics and their subjects.

use crate::Rules;
use model::acl::{Operation, Resource};
use model::actor::Standing;
use model::cluster::ClusterFacts;
use model::configs::MIN_ISR;
use model::configs::{CLEANUP, RETENTION};
use model::error::{Error, Result};
use model::grant::GrantSpec;
use model::ownership::Name;
use model::record::{Status, TopicRecord};
use model::schema;
use model::topic::Delta;

use super::Judge;
use super::grants::other_organisation;
use crate::record::{Change, Record};
use crate::step::difference;
use crate::work::Work;
use crate::{Loss, Step, goes_with_topic};

/// What is wrong with a topic as it stands, whoever made it. Its name can't be mended, and so is not among that.
pub fn flaws(rules: &Rules, facts: &ClusterFacts, topic: &TopicRecord) -> Vec<String> {
    let (policy, spec) = (&rules.policy, topic.intended());
    let mut found = policy.violations(&spec, &facts.defaults, None);
    // The portal sets this itself, and an application those of its own topics.
    let is_set_for_it = |field: &str| {
        let key = field.strip_prefix("configs.").filter(|key| !policy.allows_key(key));
        key.is_some_and(|key| key == MIN_ISR || topic.by_application)
    };
    found.retain(|(field, _)| !is_set_for_it(field));
    found.extend(policy.omissions(&topic.description, &topic.about).into_iter().filter(|_| !topic.by_application));
    found.extend(policy.overstay(topic.about.classification, &spec, &facts.defaults));
    let is_fragile = rules.is_production && spec.replication_factor == 1 && facts.broker_count > 1;
    let fragile =
        is_fragile.then(|| "It has one replica in production, so losing one broker loses its messages.".into());
    fragile.into_iter().chain(found.into_iter().map(|(_, text)| text.replace("it would be", "it is"))).collect()
}

impl Judge<'_> {
    pub(super) fn topic(&mut self, change: &Change<TopicRecord>) -> Result<()> {
        match (&change.before, &change.after) {
            (None, Some(topic)) if topic.status == Status::Pending => self.new_topic(topic),
            (Some(before), Some(after)) => self.changed_topic(before, after),
            (Some(topic), None) => self.unmanaged(topic.source.as_ref(), &topic.name),
            // One that is on the broker already is taken as it is, with an admin's consent.
            (None, _) => Ok(()),
        }
    }

    fn new_topic(&mut self, topic: &TopicRecord) -> Result<()> {
        let (s, name) = (self.s, &topic.name);
        if let Some((field, text)) = s.rules.policy.name_violation(name) {
            self.breach("name pattern".into(), &field, text);
        }
        if s.rules.policy.require_namespace && s.holders(Name::literal(Resource::Topic, name)).namespace().is_none() {
            self.breach("namespace".into(), "name", s.namespace_rule(&topic.team));
        }
        self.policy(topic, None);
        self.catalogued(None, topic, None);
        if !self.item.inherited.is_empty() {
            self.review_by(s.rules.policy.reviewers_of(topic.about.classification));
        }
        self.organisation_of(topic)?;

        let grants = if s.rules.is_production { s.records.grants_on(name) } else { Vec::new() };
        let mut deleters = grants.iter().filter(|grant| grant.allows(Operation::Delete, name));
        let Some(grant) = deleters.find(|grant| matches!(grant.spec, GrantSpec::Streams { .. })) else { return Ok(()) };
        let advice = "and in production only admins delete. Choose a name outside its prefix.";
        self.admins_consent(
            Error::conflict(format!("The {} could delete {name}, {advice}", grant.spec.summary())).at("name"),
        )
    }

    fn changed_topic(&mut self, before: &TopicRecord, after: &TopicRecord) -> Result<()> {
        let rules = &self.s.rules;
        let edit = after.edits.last().filter(|_| after.edits.len() > before.edits.len());
        let delta = edit.cloned().unwrap_or_else(|| difference(&before.spec(), &after.spec()));
        let ends = before.status != after.status && before.status != Status::Quarantined;
        let labels = |topic: &TopicRecord| {
            (topic.team.clone(), topic.description.clone(), topic.organisation.clone(), topic.about.clone())
        };
        // Files that deprecate a topic have agreed to its end.
        let retires = after.status == Status::Quarantined
            && before.deprecation.as_ref().is_some_and(|one| one.is_due(self.s.now));
        if (ends && !retires) || !delta.is_empty() || labels(before) != labels(after) {
            self.unmanaged(before.source.as_ref(), &after.name)?;
        }
        self.source(&before.source, &after.source, &after.name)?;
        self.masks(before, after)?;
        self.deprecation(before, after)?;
        self.catalogued(Some(before), after, Some(&delta));
        if before.about.classification != after.about.classification {
            self.review_by(rules.policy.reviewers_of(before.about.classification));
        }
        if after.about.classification < before.about.classification {
            // It decides who reviews access, so lowering it counts as a permission.
            self.actor.require(Standing::Owner, after.team.as_str())?;
        }

        if ends && after.status == Status::Quarantined {
            self.production_delete()?;
        }
        if before.team != after.team {
            self.consent_of(&after.team)?;
        }
        if before.organisation != after.organisation {
            // It decides who may be granted the topic, so it counts as a permission.
            self.actor.require(Standing::Owner, after.team.as_str())?;
            self.review_by(&rules.approvals.edit);
            self.organisation_of(after)?;
        }
        if before.kafka_id != after.kafka_id {
            self.review_by(&rules.approvals.create);
        }
        if !delta.is_empty() {
            self.is_past_mending |= before.kafka_id != after.kafka_id || before.partitions < after.partitions;
            self.review_by(&rules.approvals.edit);
            self.policy(after, Some(&delta));
        }
        Ok(())
    }

    fn policy(&mut self, topic: &TopicRecord, changed: Option<&Delta>) {
        for (field, text) in self.s.rules.policy.violations(&topic.intended(), &self.s.facts.defaults, changed) {
            // The portal's own default is no choice of the team's.
            let is_guard = field == format!("configs.{MIN_ISR}") && self.item.guarded.contains(&topic.name.to_string());
            if !is_guard || self.s.rules.policy.allows_key(MIN_ISR) {
                self.breach(format!("policy on {field}"), &field, text);
            }
        }
    }

    /// For an edit, only what it changes is judged.
    fn catalogued(&mut self, before: Option<&TopicRecord>, topic: &TopicRecord, changed: Option<&Delta>) {
        let (policy, class) = (&self.s.rules.policy, topic.about.classification);
        let known = before.map(|before| policy.omissions(&before.description, &before.about)).unwrap_or_default();
        let mut found = policy.omissions(&topic.description, &topic.about);
        found.retain(|omission| !known.contains(omission) && (before.is_some() || !topic.by_application));
        let keeps_otherwise =
            changed.is_some_and(|delta| [RETENTION, CLEANUP].iter().any(|key| delta.configs.contains_key(*key)));
        if keeps_otherwise || before.is_none_or(|before| before.about.classification != class) {
            found.extend(policy.overstay(class, &topic.intended(), &self.s.facts.defaults));
        }
        found.into_iter().for_each(|(field, text)| self.breach(format!("catalogue on {field}"), &field, text));
    }

    /// Checks the grants that reach a topic without having been made for it as it now is.
    fn organisation_of(&self, topic: &TopicRecord) -> Result<()> {
        for grant in topic.organisation.iter().flat_map(|_| self.s.records.grants_on(&topic.name)) {
            if let Some(other) = other_organisation(grant.organisation.as_deref(), topic)
                && [Operation::Read, Operation::Write].into_iter().any(|operation| grant.allows(operation, &topic.name))
            {
                let found =
                    format!("{} of {other} has access to {} ({})", grant.user, topic.name, grant.spec.summary());
                return Err(Error::conflict(format!("{found}. Revoke that first.")).at("organisation"));
            }
        }
        Ok(())
    }

    pub(super) fn production_delete(&mut self) -> Result<()> {
        match self.s.rules.is_production {
            true => self.admins_consent(Error::forbidden("Only admins delete in production. You can ask one to.")),
            false => Ok(()),
        }
    }

    /// A quarantine is there to keep a topic's messages, so no setting may put them at risk meanwhile.
    pub(super) fn quarantines(&self) -> Result<()> {
        let by_settings =
            self.item.losses.iter().filter(|loss| matches!(loss, Loss::Setting { .. } | Loss::Replicas { .. }));
        by_settings.filter_map(|loss| self.s.records.topic(loss.topic()?)).try_for_each(TopicRecord::require_usable)
    }

    /// The limits that each team has gone beyond.
    pub(super) fn limits(&mut self) {
        let changes =
            || self.item.changes().filter_map(|r| if let Record::Topic(change) = r { Some(change) } else { None });
        let is_adopted = |change: &Change<TopicRecord>| {
            change.before.is_none() && change.after.as_ref().is_some_and(|topic| topic.status != Status::Pending)
        };
        if changes().any(|change| is_adopted(change)) {
            return;
        }
        let teams =
            |change: &Change<TopicRecord>| [&change.before, &change.after].map(|t| t.as_ref().map(|t| t.team.clone()));
        let is_transfer = changes().any(|change| matches!(teams(change), [Some(from), Some(to)] if from != to));
        for (team, before) in &self.item.footprints {
            for (field, text) in self.s.limits(Some(team)).broken(*before, self.s.records.footprint(team)) {
                self.breach(format!("limit on {field}"), if is_transfer { "team" } else { field }, text);
            }
        }
    }

    pub(super) fn step(&mut self, step: &Step) -> Result<()> {
        let approvals = &self.s.rules.approvals;
        match step {
            Step::CreateTopic { .. } => self.review_by(&approvals.create),
            // A hold is part of its quarantine, and was agreed to with that.
            Step::AlterConfigs { .. } if self.item.jobs.iter().any(|job| matches!(job.work, Work::Hold { .. })) => {}
            Step::AlterConfigs { .. } | Step::AddPartitions { .. } | Step::ChangeReplication { .. } => {
                self.review_by(&approvals.edit);
            }
            Step::DeleteTopic { .. } => self.production_delete()?,
            Step::RegisterSchema { topic, subject, .. } | Step::SetCompatibility { topic, subject, .. } => {
                self.subject(topic, subject, false)?;
            }
            Step::DeleteSubject { topic, subject } => {
                self.subject(topic, subject, true)?;
                self.production_delete()?;
            }
            Step::SendMessage { topic, .. } => self.sending(topic)?,
            Step::CopyMessages { .. } => self.copying()?,
            Step::SetPassword { user } | Step::DeleteCredential { user } => self.no_connectors(user)?,
            // These are judged by the records that they follow from, and by what they give.
            Step::AddAcl { .. }
            | Step::RemoveAcl { .. }
            | Step::SetQuota { .. }
            | Step::MoveOffsets { .. }
            | Step::DeleteGroup { .. } => {}
            // Only a cluster with no portal has these.
            Step::KeepPartitions { .. }
            | Step::StartMove { .. }
            | Step::EndMove { .. }
            | Step::OpenAccount { .. }
            | Step::CloseAccount { .. }
            | Step::Bind { .. }
            | Step::Unbind { .. }
            | Step::PutConnector { .. }
            | Step::DeleteConnector { .. } => self.actor.require_admin()?,
        }
        Ok(())
    }

    fn subject(&self, name: &str, subject: &str, deletes: bool) -> Result<()> {
        let Some(topic) = self.s.records.topic(name).filter(|topic| topic.status != Status::Deleting) else {
            return Ok(());
        };
        if deletes {
            self.unmanaged(topic.source.as_ref(), name)?;
        }
        if schema::topic_of(subject) != Some(name) {
            return self.only_admins(format!("{subject} is not named after {name}, so only an admin may change it."));
        }
        let is_prior = topic.prior_subjects.iter().flatten().any(|prior| prior == subject);
        if is_prior && (deletes || !goes_with_topic(subject, None)) {
            return self.only_admins(format!("{subject} was there before {name}, so only an admin may do this."));
        }
        let namesakes = self.s.records.namesakes.get(name).into_iter().flatten();
        match namesakes.into_iter().find(|(_, team)| deletes || team.as_ref() != Some(&topic.team)) {
            Some((peer, _)) => self.only_admins(format!(
                "{peer} shares this registry and has a topic {name} too, so only an admin may do this."
            )),
            None => Ok(()),
        }
    }
}
