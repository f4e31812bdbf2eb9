//! Permission, ownership, policy, limits, and who must agree. It looks at what an item does, never at its intent.

mod connectors;
mod grants;
mod messages;
mod retirement;
mod topics;
mod users;

pub use topics::flaws;

use std::collections::BTreeSet;

use model::actor::{Actor, Party, Standing};
use model::error::{Error, Problems, Result};
use model::record::ManagedBy;
use model::typed::TeamName;
use serde::{Deserialize, Serialize};

use crate::item::Touch;
use crate::record::Record;
use crate::{Item, Snapshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    /// A permission that the actor lacks is a refusal.
    Doing,
    /// A permission that the actor lacks becomes an approval to get.
    Asking,
    /// As when asking, but the item goes ahead: the caller sees to it that all whom it needs have agreed.
    Approved,
}

#[derive(Debug, Clone, Copy)]
pub struct Asker<'a> {
    pub actor: &'a Actor,
    pub stance: Stance,
}

/// A policy rule or a limit that an item goes beyond.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breach {
    /// Which rule. Unlike the text, it holds no figure that moves.
    pub rule: String,
    pub field: String,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub needs: BTreeSet<Party>,
    pub breaches: Vec<Breach>,
}

struct Judge<'a> {
    /// As the item leaves it.
    s: &'a Snapshot,
    item: &'a Item,
    actor: &'a Actor,
    asking: bool,
    verdict: Verdict,
    /// The item records what Kafka can't take back, so an admin has to be able to pass its breaches.
    is_past_mending: bool,
}

/// An item that has failed is judged as far as it got.
pub(crate) fn judge(s: &Snapshot, item: &Item, Asker { actor, stance }: Asker<'_>) -> Result<Verdict> {
    let asking = stance != Stance::Doing;
    let mut judge = Judge { s, item, actor, asking, verdict: Verdict::default(), is_past_mending: false };
    item.touches.iter().try_for_each(|touch| judge.touch(touch))?;
    for record in item.changes() {
        match record {
            Record::Topic(change) => judge.topic(change)?,
            Record::User(change) => judge.user(change)?,
            Record::Grant(change) => judge.grant(change)?,
            Record::Connector(change) => judge.connector(change)?,
            Record::Managed { acls, now } => judge.managed(acls, *now)?,
            Record::Pass { topic, change } => judge.pass(topic, change)?,
            // Whose these are is among the touches.
            Record::Reservation(_)
            | Record::Settled(_)
            | Record::Team(_)
            | Record::Limits { .. }
            | Record::Withdrawn(_)
            | Record::Cancelled(_)
            | Record::Cluster { .. } => {}
        }
    }
    item.steps.iter().try_for_each(|step| judge.step(step))?;
    judge.quarantines()?;
    judge.gains();
    judge.limits();
    judge.enforce()
}

impl Judge<'_> {
    fn touch(&mut self, touch: &Touch) -> Result<()> {
        match touch {
            Touch::Own(standing, team) => self.actor.require(*standing, team.as_deref()),
            Touch::Lent(team) => self.consent_of(team),
            Touch::Unowned => self.allowed_or_ask(self.actor.require_admin(), Party::Admin),
            Touch::Platform => self.actor.require_admin(),
        }
    }

    /// Passes if `allowed`. Otherwise it fails, or for an actor who is asking, waits for `party`.
    fn allowed_or_ask(&mut self, allowed: Result<()>, party: Party) -> Result<()> {
        match allowed {
            Err(_) if self.asking => drop(self.verdict.needs.insert(party)),
            other => other?,
        }
        Ok(())
    }

    /// Requires an owner of a team to be the actor, or to agree.
    fn consent_of(&mut self, team: &str) -> Result<()> {
        self.allowed_or_ask(self.actor.require(Standing::Owner, team), Party::Owners(team.into()))
    }

    /// Requires an admin to be the actor, or to agree.
    fn admins_consent(&mut self, refusal: Error) -> Result<()> {
        self.allowed_or_ask(if self.actor.admin { Ok(()) } else { Err(refusal) }, Party::Admin)
    }

    fn only_admins(&self, why: impl Into<String>) -> Result<()> {
        if self.actor.admin { Ok(()) } else { Err(Error::forbidden(why)) }
    }

    fn review_by(&mut self, teams: &[TeamName]) {
        self.verdict.needs.extend(teams.iter().cloned().map(Party::Reviewers));
    }

    fn breach(&mut self, rule: String, field: &str, text: String) {
        if !self.verdict.breaches.iter().any(|known| known.text == text) {
            self.verdict.breaches.push(Breach { rule, field: field.into(), text });
        }
    }

    /// Passes unless files other than those being applied manage `name`.
    fn unmanaged(&self, by: Option<&ManagedBy>, name: &str) -> Result<()> {
        let Some(by) = by.filter(|by| self.s.source.as_ref().is_none_or(|own| own.id != by.id)) else { return Ok(()) };
        Err(Error::conflict(format!("{name} is managed by {}. Change it there, or release it first.", by.name)))
    }

    /// A change of the files that manage `name`. Only their team lets go of it.
    fn source(&self, before: &Option<ManagedBy>, after: &Option<ManagedBy>, name: &str) -> Result<()> {
        match (before, after) {
            (Some(by), None) => self.actor.require(Standing::Owner, by.team.as_deref()),
            (Some(by), Some(next)) if by.id != next.id => self.unmanaged(Some(by), name),
            (None, _) | (Some(_), Some(_)) => Ok(()),
        }
    }

    /// Refuses a change that breaks rules, or where the cluster says so, leaves it to an admin.
    fn enforce(mut self) -> Result<Verdict> {
        if !(self.s.rules.policy.ask_admin || (self.is_past_mending && self.actor.admin)) {
            let mut problems = Problems::default();
            problems.extend(self.verdict.breaches.iter().map(|breach| (&breach.field, breach.text.clone())));
            problems.finish()?;
        }
        if !self.verdict.breaches.is_empty() && !self.actor.admin {
            self.verdict.needs.insert(Party::Admin);
        }
        Ok(self.verdict)
    }
}
