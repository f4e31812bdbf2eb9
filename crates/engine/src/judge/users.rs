//! The rules for Kafka users.

use model::acl::Permission;
use model::acl::Resource;
use model::error::{Error, Problems, Result};
use model::record::{Grant, KafkaUser, Password};

use super::Judge;
use crate::record::Change;

impl Judge<'_> {
    pub(super) fn user(&mut self, change: &Change<KafkaUser>) -> Result<()> {
        let (Some(before), Some(after)) = (&change.before, &change.after) else { return Ok(()) };
        let (name, grants) = (&after.name, || self.s.records.grants_of(after.id));
        if before.quota != after.quota || before.deleting != after.deleting || before.service != after.service {
            self.unmanaged(before.source.as_ref(), name)?;
        }
        self.source(&before.source, &after.source, name)?;
        if before.team.is_some() && before.team != after.team {
            self.unmanaged(before.source.as_ref(), name)?;
            self.handed_over(before, after)?;
        }
        if [before, after].map(|user| user.block().is_some_and(|block| block.by_admin)) == [true, false] {
            self.only_admins(format!("An admin has blocked {name}, so only an admin may lift that."))?;
        }
        if before.service != after.service || before.source != after.source {
            self.no_connectors(name)?;
        }

        if before.organisation != after.organisation {
            self.only_admins("Only an admin registers an external organisation's principal.")?;
            let as_now = |grant: &Grant| Grant { organisation: after.organisation.clone(), ..grant.clone() };
            grants().into_iter().try_for_each(|grant| self.within_organisation(&as_now(grant)))?;
        }
        if after.deleting
            && after.credentials.iter().any(|credential| credential.password == Password::Elsewhere)
            && grants().iter().flat_map(|grant| &grant.acls).any(|rule| rule.permission == Permission::Deny)
        {
            let why = "and deleting it would lift a DENY. Only an admin may do that.";
            self.only_admins(format!("{name} could still sign in, {why}"))?;
        }
        if !after.deleting && after.logins().count() < before.logins().count() && !self.item.gains.is_empty() {
            let why = format!("Another tool has denied this credential of {name} something that the other may do.");
            self.admins_consent(Error::forbidden(format!("{why} Retiring it lifts that, so an admin must agree.")))?;
        }
        let mut problems = Problems::default();
        if before.quota != after.quota {
            problems.extend(after.quota.above(&self.s.limits(after.team.as_deref()).quota));
        }
        problems.finish()
    }

    /// The new team can reset its password, and so gets all that it may do. Whoever would agree to that grant must agree.
    fn handed_over(&mut self, before: &KafkaUser, after: &KafkaUser) -> Result<()> {
        let s = self.s;
        let rules = s.records.grants_of(after.id).into_iter().flat_map(|grant| &grant.acls);
        for area in rules
            .filter(|rule| rule.resource == Resource::Topic && rule.permission == Permission::Allow)
            .map(|rule| rule.area())
        {
            self.review_by(&s.rules.approvals.grant);
            self.review_by_class(&area);
            let mut owners = s.holders(area.clone()).teams();
            if area.name.is_empty() || owners.is_empty() {
                self.admins_consent(Error::forbidden(format!("{} has access that only an admin gives.", after.name)))?;
                continue;
            }
            owners.retain(|team, _| [before, after].iter().all(|user| user.team.as_deref() != Some(*team)));
            owners.into_keys().try_for_each(|team| self.consent_of(team))?;
        }
        Ok(())
    }
}
