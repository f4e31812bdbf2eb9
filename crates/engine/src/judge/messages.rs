//! The rules for reading and writing messages.

use model::acl::Operation;
use model::acl::Resource;
use model::actor::{Party, Standing};
use model::error::{Error, Result};
use model::ownership::Name;
use model::reading::{self, Pass};
use model::record::TopicRecord;

use super::Judge;
use crate::record::Change;

impl Judge<'_> {
    pub(super) fn masks(&mut self, before: &TopicRecord, after: &TopicRecord) -> Result<()> {
        if before.masks != after.masks {
            self.actor.require(Standing::Owner, before.team.as_str())?;
        }
        if self.s.rules.is_production && before.masks.iter().any(|path| !after.masks.contains(path)) {
            self.verdict.needs.insert(Party::Owners(before.team.clone()));
        }
        Ok(())
    }

    /// Nobody approves their own request, so even an owner or an admin needs a second person.
    pub(super) fn pass(&mut self, topic: &str, change: &Change<Pass>) -> Result<()> {
        let (rules, owner) = (&self.s.rules, self.s.records.topic(topic).map(|topic| topic.team.clone()));
        let Some(pass) = &change.after else {
            let is_own = change.before.as_ref().is_some_and(|pass| pass.holder.is(self.actor));
            return if is_own { Ok(()) } else { self.actor.require(Standing::Owner, owner.as_deref()) };
        };
        rules.messages.require_reading(&rules.cluster)?;
        if !pass.holder.is(self.actor) {
            return Err(Error::forbidden("A pass is for whoever asks, and only while they stay in their teams."));
        }
        if !pass.emergency {
            self.verdict.needs.extend(owner.map(Party::Owners));
            self.review_by(&rules.approvals.grant);
            self.review_by_class(&Name::literal(Resource::Topic, topic));
            return Ok(());
        }
        if !reading::may_break_in(self.actor, &self.s.teams_that(Operation::Read, topic)) {
            let who = format!(
                "Only an owner of a team that owns or consumes {topic} may let themselves in, and no token may."
            );
            return Err(Error::forbidden(format!("{who} Ask for access instead.")));
        }
        Ok(())
    }

    pub(super) fn sending(&self, topic: &str) -> Result<()> {
        let rules = &self.s.rules;
        if rules.is_production {
            return Err(Error::forbidden("Nobody sends messages in production. Dead letters can be replayed there."));
        }
        if !reading::may_send(self.actor, &self.s.teams_that(Operation::Write, topic)) {
            return Err(Error::forbidden(format!(
                "Only the team that owns {topic}, and teams with a producer grant, may send to it."
            )));
        }
        rules.messages.require_writing(&rules.cluster)
    }

    /// Whose topics these are is among the touches.
    pub(super) fn copying(&self) -> Result<()> {
        let rules = &self.s.rules;
        rules.messages.require_reading(&rules.cluster).and(rules.messages.require_writing(&rules.cluster))
    }
}
