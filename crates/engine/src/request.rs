//! A change that waits for others to agree, and who may decide on it.

use std::collections::{BTreeMap, BTreeSet};

use crate::kinds::grant;
use model::actor::{Actor, Party, Standing};
use model::audit::Entry;
use model::error::{Error, Result};
use model::typed::{ClusterName, SourceId, TeamName};
use model::units::Quantity;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::{Breach, Effect, Intent, Item, Line, legacy};

model::word_enum! {
    RequestState {
        Open,
        Approved,
        Declined,
        Withdrawn,
        /// Approved, but no longer possible as it was asked.
        Failed,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    #[serde(flatten)]
    pub party: Party,
    /// Who approved for this party, once someone has.
    pub by: Option<String>,
    pub person_id: Option<Uuid>,
    /// The latest expiry that this approver allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiry: Option<Expiry>,
}

/// A time, or a span in milliseconds that counts from the last approval.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Expiry {
    #[serde(with = "time::serde::rfc3339")]
    pub at: OffsetDateTime,
    pub span: Option<i64>,
}

impl Expiry {
    pub fn in_words(&self) -> String {
        self.span.map_or_else(|| grant::until(Some(self.at)), |ms| format!("for {}", Quantity::Duration.show(ms)))
    }
}

impl Approval {
    pub fn awaited(party: Party) -> Self {
        Self { party, by: None, person_id: None, expiry: None }
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub id: i64,
    pub cluster: ClusterName,
    pub team: Option<TeamName>,
    pub title: String,
    pub reason: String,
    pub action: serde_json::Value,
    /// Exactly what approving does. If that has changed by then, the request fails.
    pub plan: Vec<Line>,
    pub gains: Vec<Effect>,
    pub losses: Vec<Effect>,
    /// As the preview of the same change has it.
    pub digest: Option<String>,
    /// The apply that filed it, whose additions a removal waits for.
    pub run: Option<Uuid>,
    /// The requests for several environments that were asked for as one share it, and are decided together.
    pub bundle: Option<Uuid>,
    /// The one that it is for, in a bundle.
    pub environment: Option<String>,
    pub approvals: Vec<Approval>,
    pub requester: String,
    pub person_id: Option<Uuid>,
    pub token_id: Option<Uuid>,
    pub state: RequestState,
    /// Why it was declined, or failed.
    pub note: String,
    pub created_at: OffsetDateTime,
}

/// What a request keeps of its change.
#[derive(Debug, Serialize, Deserialize)]
pub struct Filed {
    pub action: Intent,
    /// The very topics and users involved, as opposed to later ones of the same names.
    pub pins: BTreeSet<Uuid>,
    /// Whose those are. A request from before this was kept has none.
    #[serde(default)]
    pub owners: BTreeMap<Uuid, TeamName>,
    /// The files that asked.
    #[serde(default)]
    pub source: Option<SourceId>,
    /// [`Item::effect`], as the approvers saw it.
    #[serde(default)]
    pub effect: Option<String>,
    #[serde(default)]
    pub breaches: Vec<Breach>,
    /// The present name of each team that its text calls by a former one. It has no `effect` then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<TeamName, TeamName>,
}

impl Filed {
    pub fn new(action: Intent, item: &Item, source: Option<SourceId>) -> Self {
        let (effect, breaches) = (Some(item.effect.clone()), item.breaches.clone());
        let (pins, owners) = (item.pins.keys().copied().collect(), item.owners());
        Self { action, pins, owners, source, effect, breaches, renamed: BTreeMap::new() }
    }
}

/// One that a source has filed.
#[derive(Debug, Clone)]
pub struct OpenRequest {
    pub id: i64,
    pub title: String,
    pub team: Option<TeamName>,
    pub digest: Option<String>,
    pub intent: Intent,
}

impl Request {
    pub fn filed(&self) -> Result<Filed> {
        serde_json::from_value(self.action.clone()).map_err(Error::internal)
    }

    /// Passes if doing the change now, as `item`, is what the approvers saw and are asked to agree to.
    pub fn still_holds(&self, filed: &Filed, item: &Item) -> Result<()> {
        if let Some(error) = item.failure() {
            let moved =
                item.owners().into_iter().find(|(id, team)| filed.owners.get(id).is_some_and(|old| old != team));
            let gone = |(_, team)| Error::conflict(format!("A topic or Kafka user in it has gone to the team {team}."));
            return Err(moved.map_or_else(|| error.clone(), gone));
        }
        let is_asked = |party: &&Party| self.approvals.iter().any(|approval| approval.party == **party);
        let is_shown = |breach: &&Breach| filed.breaches.iter().any(|shown| shown.rule == breach.rule);
        let is_same = match &filed.effect {
            Some(effect) => *effect == item.effect && (filed.owners.is_empty() || filed.owners == item.owners()),
            None => legacy::is_as_requested(item, self, &filed.renamed),
        };
        let why = if item.pins.keys().any(|id| !filed.pins.contains(id)) {
            match filed.pins.iter().all(|id| item.pins.contains_key(id)) {
                true => "It would now take in a topic or Kafka user that nobody was shown.".into(),
                false => "A topic or Kafka user in it was deleted, and another has its name now.".into(),
            }
        } else if let Some(party) = item.needs.iter().find(|party| !is_asked(party)) {
            format!("It now also needs {party}.")
        } else if !is_same {
            "What it would do has changed since it was asked for.".into()
        } else if let Some(breach) = item.breaches.iter().find(|breach| filed.effect.is_some() && !is_shown(breach)) {
            format!("It now goes beyond another rule, which nobody was shown. {}", breach.text)
        } else {
            return Ok(());
        };
        Err(Error::conflict(why))
    }

    /// Has a request for access follow a topic to another team, whose owners then decide. `None` if it is no such request.
    pub fn following(mut self, topic: Uuid, to: &TeamName) -> Option<(Self, Filed)> {
        let mut filed = self
            .filed()
            .ok()
            .filter(|filed| filed.action.grants() || matches!(filed.action, Intent::AllowReading(_)))?;
        let from = std::mem::replace(filed.owners.get_mut(&topic)?, to.clone());
        let keeps_a_say = filed.owners.values().any(|team| *team == from);
        self.approvals.retain(|one| {
            one.party != Party::Owners(to.clone()) && (keeps_a_say || one.party != Party::Owners(from.clone()))
        });
        self.approvals.push(Approval::awaited(Party::Owners(to.clone())));
        Some((self, filed))
    }

    /// What its approvers have set, for [`crate::Snapshot::expiries`].
    pub fn expiries(&self, now: OffsetDateTime) -> Vec<(Option<TeamName>, OffsetDateTime)> {
        let set = |approval: &Approval| {
            let Expiry { at, span } = approval.expiry?;
            let team = if let Party::Owners(team) = &approval.party { Some(team.clone()) } else { None };
            Some((team, span.and_then(|ms| now.checked_add(time::Duration::milliseconds(ms))).unwrap_or(at)))
        };
        self.approvals.iter().filter_map(set).collect()
    }

    /// Whether it shares the fate of its whole bundle.
    pub fn is_indivisible(&self) -> bool {
        self.filed().is_ok_and(|filed| filed.action.is_indivisible())
    }

    pub fn path(&self) -> String {
        format!("/requests/{}", self.id)
    }

    /// A request made with someone's token is theirs too.
    pub fn is_by(&self, actor: &Actor) -> bool {
        let same = |a: Option<uuid::Uuid>, b| a.is_some() && a == b;
        same(self.person_id, actor.author.person_id) || same(self.token_id, actor.author.token_id)
    }

    /// The approvals that this actor can give now. One person counts for one reviewing team at most.
    pub fn open_to(&self, actor: &Actor) -> Vec<usize> {
        if self.state != RequestState::Open || actor.is_token() || self.is_by(actor) || !actor.may_write() {
            return Vec::new();
        }
        let reviews = |approval: &Approval| matches!(approval.party, Party::Reviewers(_));
        let mut reviewed =
            self.approvals.iter().any(|approval| reviews(approval) && approval.person_id == actor.author.person_id);
        let speaks_for = |(_, approval): &(usize, &Approval)| match &approval.party {
            Party::Admin => actor.admin,
            Party::Owners(team) => actor.may(Standing::Owner, team.as_str()),
            Party::Reviewers(team) => actor.teams.contains_key(team) && !std::mem::replace(&mut reviewed, true),
        };
        self.approvals
            .iter()
            .enumerate()
            .filter(|(_, approval)| approval.by.is_none())
            .filter(speaks_for)
            .map(|(i, _)| i)
            .collect()
    }

    pub fn may_decide(&self, actor: &Actor) -> bool {
        !self.open_to(actor).is_empty()
    }

    pub fn may_withdraw(&self, actor: &Actor) -> bool {
        self.state == RequestState::Open
            && actor.may_write()
            && (self.is_by(actor) || actor.may(Standing::Owner, self.team.as_deref()))
    }

    pub fn approver_teams(&self) -> Vec<TeamName> {
        self.approvals.iter().filter_map(|approval| approval.party.team().cloned()).collect()
    }

    pub fn require_decider(&self, actor: &Actor) -> Result<()> {
        let waiting: Vec<String> =
            self.approvals.iter().filter(|a| a.by.is_none()).map(|a| a.party.to_string()).collect();
        match self.state {
            _ if actor.is_token() => {
                Err(Error::forbidden("A token approves and declines nothing. Sign in to the portal to decide."))
            }
            _ if self.is_by(actor) => {
                Err(Error::forbidden("Nobody decides on their own request, or on one made with their token."))
            }
            RequestState::Open if self.may_decide(actor) => Ok(()),
            RequestState::Open => Err(Error::forbidden(format!("This request waits for {}.", waiting.join(" and ")))),
            RequestState::Failed => Err(Error::conflict(format!(
                "This can no longer be done as asked, so the request has failed and nothing was changed. {}",
                self.note
            ))),
            state => Err(Error::conflict(format!("This request is {state} already."))),
        }
    }

    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, format!("#{} {}", self.id, self.title)).team(self.team.as_deref())
    }
}
