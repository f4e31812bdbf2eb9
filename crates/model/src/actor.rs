//! Who is asking, and what their standing lets them do.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::audit::Author;
use crate::error::{Error, Result};
use crate::typed::TeamName;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Creates, edits and deletes topics.
    Member,
    /// Also manages permissions, Kafka users and tokens.
    Owner,
}

#[derive(Debug, Clone, Default)]
pub struct Actor {
    pub author: Author,
    pub admin: bool,
    pub auditor: bool,
    pub read_only: bool,
    /// Admitted teams only.
    pub teams: BTreeMap<TeamName, Standing>,
}

impl Actor {
    pub fn is_token(&self) -> bool {
        self.author.token_id.is_some()
    }

    /// In a browser, or signed in from the command line.
    pub fn is_person(&self) -> bool {
        !self.is_token() || self.author.is_login
    }

    pub fn sees_all(&self) -> bool {
        self.admin || self.auditor
    }

    /// Whether the catalogue of topics, users and grants is open to this actor.
    pub fn may_read(&self) -> bool {
        self.sees_all() || !self.teams.is_empty()
    }

    /// Whether the actor may change anything at all.
    pub fn may_write(&self) -> bool {
        !self.read_only && (self.admin || !self.teams.is_empty())
    }

    /// Whether there is any team that the actor may act as an owner of.
    pub fn owns_any(&self) -> bool {
        self.may_administer() || self.teams.keys().any(|team| self.may(Standing::Owner, team.as_str()))
    }

    pub fn may_administer(&self) -> bool {
        self.admin && !self.read_only
    }

    /// Whether the actor may act for a team. What no team owns is for admins.
    pub fn may<'a>(&self, standing: Standing, team: impl Into<Option<&'a str>>) -> bool {
        let held = team.into().and_then(|team| self.teams.get(team));
        !self.read_only && (self.admin || held.is_some_and(|held| *held >= standing))
    }

    /// Whether the actor may see a team's own affairs: its audit rows, usage and requests.
    pub fn sees_team(&self, team: &str) -> bool {
        self.sees_all() || self.teams.contains_key(team)
    }

    pub fn team_names(&self) -> Vec<TeamName> {
        self.teams.keys().cloned().collect()
    }

    pub fn require_reader(&self) -> Result<()> {
        if self.may_read() { Ok(()) } else { Err(Error::forbidden("None of your teams is admitted to this platform.")) }
    }

    pub fn require_writer(&self) -> Result<()> {
        self.require_reader()?;
        if self.may_write() { Ok(()) } else { Err(Error::forbidden("You may read here, but change nothing.")) }
    }

    pub fn require_admin(&self) -> Result<()> {
        self.require_writer()?;
        if self.admin { Ok(()) } else { Err(Error::forbidden("Only an admin may do this.")) }
    }

    pub fn require_sees_all(&self) -> Result<()> {
        if self.sees_all() { Ok(()) } else { Err(Error::forbidden("Only admins and auditors may see this.")) }
    }

    pub fn require_sees_team(&self, team: &str) -> Result<()> {
        if self.sees_team(team) {
            Ok(())
        } else {
            Err(Error::forbidden(format!("Only the team {team}, admins and auditors may see this.")))
        }
    }

    pub fn require<'a>(&self, standing: Standing, team: impl Into<Option<&'a str>>) -> Result<()> {
        self.require_writer()?;
        let team = team.into();
        match (team, standing) {
            _ if self.may(standing, team) => Ok(()),
            (None, _) => Err(Error::forbidden("No team owns this, so only an admin may change it.")),
            (Some(team), Standing::Member) => {
                Err(Error::forbidden(format!("Only members of the team {team} may do this.")))
            }
            (Some(team), Standing::Owner) => {
                Err(Error::forbidden(format!("Only owners of the team {team} may do this.")))
            }
        }
    }

    /// The team that the actor named, or its only one.
    pub fn acting_team(&self, named: Option<&str>, standing: Standing) -> Result<TeamName> {
        let team = match (named.map(str::trim).filter(|team| !team.is_empty()), &self.team_names()[..]) {
            // An admin may mean any team, which only the records know.
            (Some(team), _) if self.admin => team.into(),
            (Some(team), own) => crate::choice::name(team, own.iter().map(TeamName::as_str)).unwrap_or(team).into(),
            (None, [only]) => only.clone(),
            (None, _) => return Err(Error::invalid("team", "Choose the team that will own it.")),
        };
        self.require(standing, team.as_str()).map(|()| team)
    }
}

/// Someone whose agreement a change needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(tag = "party", content = "team", rename_all = "snake_case")]
pub enum Party {
    Admin,
    /// The owners of a team whose things the change touches. An admin may stand in.
    #[schema(value_type = String)]
    Owners(TeamName),
    /// A team that the cluster names as a reviewer. Nobody stands in.
    #[schema(value_type = String)]
    Reviewers(TeamName),
}

impl Party {
    pub fn team(&self) -> Option<&TeamName> {
        match self {
            Self::Owners(team) | Self::Reviewers(team) => Some(team),
            Self::Admin => None,
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admin => f.write_str("an admin"),
            Self::Owners(team) => write!(f, "an owner of {team}"),
            Self::Reviewers(team) => write!(f, "a member of {team}"),
        }
    }
}
