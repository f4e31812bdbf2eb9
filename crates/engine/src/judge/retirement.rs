//! The rules for deprecated topics.

use std::collections::BTreeSet;

use model::acl::{Operation, Permission, Resource, Rule};
use model::error::{Error, Result};
use model::record::{Grant, GrantStatus, TopicRecord};

use super::Judge;

fn keeps_out(grant: &Grant, topic: &str) -> bool {
    grant.status != GrantStatus::Revoking
        && grant.acls.iter().any(|rule| rule.permission == Permission::Deny && rule.covers(Resource::Topic, topic))
}

impl Judge<'_> {
    /// Taking a DENY away lets its user in, if a grant allows it. One that expires was agreed to beforehand.
    pub(super) fn none_let_in(&self, grant: &Grant, lost: &BTreeSet<Rule>) -> Result<()> {
        let (records, has_expired) = (&self.s.records, grant.expires_at.is_some_and(|at| at <= self.s.now));
        let denies = lost
            .iter()
            .filter(|rule| rule.resource == Resource::Topic && rule.permission == Permission::Deny && !has_expired);
        for topic in denies
            .flat_map(|rule| records.topics_of(rule))
            .filter(|topic| topic.deprecation.is_some() && topic.require_usable().is_ok())
        {
            let (name, left) = (&topic.name, records.grants_of(grant.user_id));
            let is_allowed = left
                .iter()
                .filter(|other| other.status != GrantStatus::Revoking)
                .any(|other| other.allows(Operation::Read, name) || other.allows(Operation::Write, name));
            if is_allowed && !left.iter().any(|other| keeps_out(other, name)) {
                let why =
                    "takes no new readers or writers, so its block stays while it has a grant that covers the topic";
                return Err(Error::conflict(format!(
                    "This would let {} in. {name} is deprecated and {why}.",
                    grant.user
                )));
            }
        }
        Ok(())
    }

    pub(super) fn deprecation(&mut self, before: &TopicRecord, after: &TopicRecord) -> Result<()> {
        let [old, new] = [before, after].map(|topic| topic.deprecation.as_ref());
        if before.status == after.status && old.map(|one| &one.terms) != new.map(|one| &one.terms) {
            self.unmanaged(before.source.as_ref(), &after.name)?;
        }
        let [was, is] = [old, new].map(|one| one.is_some_and(|one| one.approved));
        if is && !was { self.production_delete() } else { Ok(()) }
    }

    /// By name or by prefix. A wildcard is the platform's, and a user that could do as much already is not new.
    pub(super) fn no_new_clients(&self, grant: &Grant) -> Result<()> {
        let records = &self.s.records;
        for rule in
            grant.acls.iter().filter(|rule| rule.resource == Resource::Topic && rule.gives_use() && !rule.is_wildcard())
        {
            for topic in records.topics_of(rule) {
                let (name, Some(deprecation)) = (&topic.name, &topic.deprecation) else { continue };
                let mut others = records.grants_of(grant.user_id);
                others.retain(|other| other.id != grant.id && other.touches(name));
                let denies = |other: &&Grant| other.expires_at.is_none() && keeps_out(other, name);
                let is_new = |operation| {
                    grant.allows(operation, name) && !others.iter().any(|other| other.allows(operation, name))
                };
                let is_kept_out = rule.topic().is_none() && others.iter().any(denies);
                if (is_new(Operation::Read) || is_new(Operation::Write)) && !is_kept_out {
                    let advice = if rule.topic().is_none() {
                        " To allow the rest of the prefix, have its owner block the user from it first."
                    } else {
                        ""
                    };
                    let outlook = deprecation.terms.outlook();
                    return Err(Error::conflict(format!(
                        "{name} is deprecated, and takes no new readers or writers. It {outlook}.{advice}"
                    )));
                }
            }
        }
        Ok(())
    }
}
