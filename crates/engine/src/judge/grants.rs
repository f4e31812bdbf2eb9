//! The rules for access: whoever owns a name that a grant touches has to agree to it.

use std::collections::BTreeSet;

use crate::Access;
use model::acl::{Acl, Operation, Permission, Resource, Rule};
use model::actor::{Party, Standing};
use model::error::{Error, Result};
use model::grant::GrantSpec;
use model::names::EVERYONE;
use model::ownership::Name;
use model::record::{Grant, GrantStatus, TopicRecord};
use model::typed::{TeamName, TopicName};

use super::Judge;
use crate::item::Touch;
use crate::record::{Change, Record};

/// A user's organisation, if the topic holds the data of a different one.
pub(super) fn other_organisation<'a>(user: Option<&'a str>, topic: &TopicRecord) -> Option<&'a str> {
    user.filter(|user| topic.organisation.as_ref().is_some_and(|own| own.to_lowercase() != user.to_lowercase()))
}

fn denies(rule: &Rule) -> bool {
    rule.permission == Permission::Deny
}

fn is_live(grant: &&Grant) -> bool {
    grant.status != GrantStatus::Revoking
}

impl Judge<'_> {
    pub(super) fn grant(&mut self, change: &Change<Grant>) -> Result<()> {
        match (change.before.as_ref().filter(is_live), change.after.as_ref().filter(is_live)) {
            (None, Some(grant)) => self.given(grant).and_then(|()| self.newcomer(grant)),
            (Some(before), None) => self.taken(before, &before.acls),
            (Some(before), Some(after)) => {
                self.source(&before.source, &after.source, "This grant")?;
                if before.expires_at != after.expires_at {
                    self.given(after)?;
                }
                let lost = &before.acls - &after.acls;
                if lost.is_empty() { Ok(()) } else { self.taken(before, &lost) }
            }
            (None, None) => Ok(()),
        }
    }

    fn given(&mut self, grant: &Grant) -> Result<()> {
        self.review_by(&self.s.rules.approvals.grant);
        let opens = |rule: &&Rule| rule.resource == Resource::Topic && rule.permission == Permission::Allow;
        grant.acls.iter().filter(opens).for_each(|rule| self.review_by_class(&rule.area()));
        // What an admin assigns comes with the ACLs that it has.
        if !self.item.touches.contains(&Touch::Unowned) {
            self.owners_consent(grant)?;
        }
        self.within_organisation(grant)?;
        if matches!(grant.spec, GrantSpec::Streams { .. } | GrantSpec::Connect { .. }) {
            self.application(grant)?;
        }
        Ok(())
    }

    /// What an admin assigns was there already.
    fn newcomer(&self, grant: &Grant) -> Result<()> {
        if self.item.touches.contains(&Touch::Unowned) {
            return Ok(());
        }
        // There, a block names only what its user was allowed at the time.
        let user = self.s.records.user_by_id(grant.user_id).filter(|_| self.s.facts.allow_everyone_set);
        if user.is_some_and(|user| user.block().is_some()) && !grant.acls.iter().all(denies) {
            return Err(Error::conflict(format!("{} is blocked. Lift that first.", grant.user)));
        }
        self.no_new_clients(grant)
    }

    /// The reviewers that the classifications of the topics under a name bring.
    pub(super) fn review_by_class(&mut self, on: &Name) {
        let s = self.s;
        if !s.rules.policy.classifications.is_empty() {
            s.records
                .topics_under(on)
                .iter()
                .for_each(|topic| self.review_by(s.rules.policy.reviewers_of(topic.about.classification)));
        }
    }

    fn owners_consent(&mut self, grant: &Grant) -> Result<()> {
        let (actor, spec) = (self.actor, &grant.spec);
        let is_custom = matches!(spec, GrantSpec::Custom { .. });
        if actor.admin {
            return Ok(());
        } else if let GrantSpec::Deny { topic } = spec {
            return actor.require(Standing::Owner, self.s.records.topic(topic).map(|topic| topic.team.as_str()));
        }
        // The files of other tools spell out Describe beside Read and Write, so a topic's owners may give that.
        let is_for_strangers = grant.status == GrantStatus::Pending && grant.team.is_none();
        if grant.principal == EVERYONE
            || (is_custom && (is_for_strangers || !grant.acls.iter().all(Rule::only_shows_a_topic)))
        {
            return self.only_admins("Only admins make custom ACLs, such as wildcards and ACLs on the cluster.");
        }

        let names: BTreeSet<Name> =
            grant.acls.iter().filter_map(Name::of).filter(|n| n.resource == Resource::Topic).collect();
        let is_whole = self.item.failure().is_none();
        let mut owners = BTreeSet::new();
        for holders in names.into_iter().map(|name| self.s.holders(name)) {
            let is_held = is_whole || matches!(spec, GrantSpec::Prefix { .. } | GrantSpec::Create { .. });
            let holder = holders.enclosing().filter(|_| is_held).map(|held| &held.team);
            match holders.topic().map(|topic| &topic.team).or(holder) {
                Some(team) => drop(owners.insert(team.as_str())),
                None if is_whole => {
                    self.only_admins(format!(
                        "No team owns the {}, so only an admin may give access to it.",
                        holders.name
                    ))?;
                }
                None => {}
            }
        }
        if !owners.iter().any(|team| actor.may(Standing::Member, *team)) {
            actor.require(Standing::Member, grant.team.as_deref())?;
        }
        // A team has agreed beforehand to its user reading or writing a topic under the user's own name.
        let is_plain =
            spec.role().is_some() && spec.transactional_id().is_none() && spec.group().is_none_or(|g| g == grant.user);
        if let Some(team) = grant.team.as_deref().filter(|_| !is_plain && !is_custom) {
            let advice = "so one of its owners must agree. Use the user's default group, or make a request.";
            let refusal = |_| Error::forbidden(format!("This grant names a group or id of the team {team}, {advice}"));
            self.allowed_or_ask(actor.require(Standing::Owner, team).map_err(refusal), Party::Owners(team.into()))?;
        }
        owners.into_iter().try_for_each(|team| self.consent_of(team))
    }

    pub(super) fn within_organisation(&self, grant: &Grant) -> Result<()> {
        let (Some(organisation), user) = (&grant.organisation, &grant.user) else { return Ok(()) };
        for rule in grant.acls.iter().filter(|rule| !denies(rule)) {
            if !self.s.rules.is_external {
                let why = format!("{user} belongs to {organisation}, and can be granted on external clusters only.");
                return Err(Error::invalid("principal", why));
            }
            let covered = self.s.records.topics_of(rule);
            if let Some(topic) = covered.iter().find(|topic| other_organisation(Some(organisation), topic).is_some()) {
                let own = topic.organisation.as_deref().unwrap_or_default();
                let why = format!("{} holds the data of {own}, and {user} belongs to {organisation}.", topic.name);
                return Err(Error::invalid("principal", why));
            }
        }
        Ok(())
    }

    /// An application makes and deletes topics of its own, past the rules for topics.
    fn application(&mut self, grant: &Grant) -> Result<()> {
        let (s, team) = (self.s, grant.team.as_deref().unwrap_or_default());
        let field = if matches!(grant.spec, GrantSpec::Streams { .. }) { "application_id" } else { "topic" };
        for name in grant.acls.iter().filter(|rule| rule.operation == Operation::Create).filter_map(Name::of) {
            let holders = s.holders(name);
            if holders.topic().is_some() {
                continue;
            } else if s.rules.policy.require_namespace && holders.namespace().is_none() {
                return Err(Error::invalid(field, s.namespace_rule(team)));
            }
            if let Some(topic) = holders.topics.iter().find(|topic| s.rules.is_production && !topic.by_application) {
                let advice = "and in production only admins delete. Choose another id, or make a request.";
                let why = format!("The application could delete {}, {advice}", topic.name);
                self.admins_consent(Error::conflict(why).at(field))?;
            }
        }
        Ok(())
    }

    /// A team may give up its own user's access, and take back what others have on its topics and in its namespaces.
    fn taken(&mut self, grant: &Grant, lost: &BTreeSet<Rule>) -> Result<()> {
        let (actor, has_deny) = (self.actor, grant.acls.iter().any(denies));
        let gives_up = !has_deny && actor.may(Standing::Owner, grant.team.as_deref());
        if matches!(grant.spec, GrantSpec::Custom { .. }) && (has_deny || grant.principal == EVERYONE) {
            actor.require(Standing::Owner, None)?;
        } else if !gives_up {
            let owner = self.owner_of(grant, lost);
            actor.require(Standing::Owner, owner.or(grant.team.as_deref().filter(|_| !has_deny)))?;
        }
        // Another team's files don't keep a topic's owners from taking access back, nor does any file outlast an expiry.
        let is_foreign = |team: &TeamName| !gives_up && !actor.teams.contains_key(team);
        let has_expired = grant.expires_at.is_some_and(|at| at <= self.s.now);
        let by = grant.source.as_ref().filter(|by| !has_expired && !by.team.as_ref().is_some_and(is_foreign));
        self.unmanaged(by, "This grant")?;
        if lost.iter().any(denies) {
            self.review_by(&self.s.rules.approvals.grant);
            self.none_let_in(grant, lost)?;
        }
        Ok(())
    }

    /// The team whose topic or namespace is all that these rules of a grant are about.
    fn owner_of(&self, grant: &Grant, lost: &BTreeSet<Rule>) -> Option<&str> {
        if let GrantSpec::Prefix { prefix, .. } | GrantSpec::Create { prefix } = &grant.spec {
            return self.s.holders(Name::prefix(Resource::Topic, prefix)).enclosing().map(|held| held.team.as_str());
        }
        let name = grant.spec.topic().or_else(|| lost.iter().find_map(Rule::topic))?;
        let topic = self.s.records.topic(name)?;
        let is_all = grant.topic_id == Some(topic.id) || lost.iter().all(|rule| rule.topic() == Some(name));
        is_all.then_some(topic.team.as_str())
    }

    /// Another tool's DENY is an admin's to keep or to take away.
    pub(super) fn managed(&self, acls: &[Acl], now: bool) -> Result<()> {
        match now && acls.iter().any(|acl| denies(&acl.rule)) && !self.item.touches.contains(&Touch::Unowned) {
            true => self.only_admins(
                "These are not a plain producer's or consumer's ACLs, so only an admin may decide on them.",
            ),
            false => Ok(()),
        }
    }

    /// Whatever lets someone in is reviewed as a grant is. The end of a quarantine or a shut-out only brings back what was.
    pub(super) fn gains(&mut self) {
        let restored = |record: &'_ Record| -> Option<TopicName> {
            let Record::Topic(change) = record else { return None };
            let (before, after) = (change.before.as_ref()?, change.after.as_ref()?);
            (before.is_shut() && !after.is_shut()).then(|| after.name.clone())
        };
        let restored: BTreeSet<TopicName> = self.item.changes().filter_map(restored).collect();
        let is_new = |gain: &&Access| gain.on.resource != Resource::Topic || !restored.contains(gain.on.name.as_str());
        for gain in self.item.gains.iter().filter(is_new) {
            self.review_by(&self.s.rules.approvals.grant);
            self.review_by_class(&gain.on);
        }
    }
}
