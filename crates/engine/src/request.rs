//! A change that waits for others to agree, and who may decide on it.

use model::actor::{Actor, Party, Standing};
use model::audit::Entry;
use model::error::{Error, Result};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Line;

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

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    #[serde(flatten)]
    pub party: Party,
    /// Who approved for this party, once someone has.
    pub by: Option<String>,
    pub person_id: Option<Uuid>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Request {
    pub id: i64,
    pub cluster: String,
    pub team: Option<String>,
    pub title: String,
    pub reason: String,
    #[serde(skip)]
    pub action: serde_json::Value,
    /// Exactly what approving does. If that has changed by then, the request fails.
    pub plan: Vec<Line>,
    pub approvals: Vec<Approval>,
    pub requester: String,
    #[serde(skip)]
    pub person_id: Option<Uuid>,
    #[serde(skip)]
    pub token_id: Option<Uuid>,
    pub state: RequestState,
    /// Why it was declined, or failed.
    pub note: String,
    #[serde(with = "time::serde::rfc3339")]
    pub created_at: OffsetDateTime,
}

impl Request {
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

    pub fn approver_teams(&self) -> Vec<String> {
        let team = |approval: &Approval| match &approval.party {
            Party::Owners(team) | Party::Reviewers(team) => Some(team.clone()),
            Party::Admin => None,
        };
        self.approvals.iter().filter_map(team).collect()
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
            state => Err(Error::conflict(format!("This request is {state} already."))),
        }
    }

    pub fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, format!("#{} {}", self.id, self.title)).team(self.team.as_deref())
    }
}
