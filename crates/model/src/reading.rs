//! Who may read a topic's messages.

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::acl::Operation;
use crate::actor::{Actor, Standing};
use crate::error::{Error, Result};
use crate::record::{Grant, GrantStatus};
use crate::scalar;
use crate::typed::{TeamName, TopicId};

/// What a cluster's config lets the portal do with messages.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MessageSwitches {
    #[serde(deserialize_with = "scalar::lenient")]
    pub read: bool,
    /// Sending on a test cluster, and parking and replaying on any.
    #[serde(deserialize_with = "scalar::lenient")]
    pub write: bool,
}

impl MessageSwitches {
    pub fn require_reading(self, cluster: &str) -> Result<()> {
        require(self.read, "Reading", cluster, "read")
    }

    pub fn require_writing(self, cluster: &str) -> Result<()> {
        require(self.write, "Writing", cluster, "write")
    }
}

fn require(is_on: bool, what: &str, cluster: &str, key: &str) -> Result<()> {
    let why = format!("{what} messages is off for {cluster}. An admin turns it on with messages.{key} in its config.");
    if is_on { Ok(()) } else { Err(Error::forbidden(why)) }
}

/// Lets one person or token read one topic for a while, where they otherwise could not.
#[derive(Debug, Clone, PartialEq)]
pub struct Pass {
    pub id: Uuid,
    pub topic_id: TopicId,
    pub holder: Holder,
    /// It sees through the topic's masks.
    pub unmasked: bool,
    /// Its holder let themselves in.
    pub emergency: bool,
    pub reason: String,
    pub until: OffsetDateTime,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// A person's or a token's. A token never has its maker's passes.
    pub id: Uuid,
    pub label: String,
    /// The teams that they were in. Leaving one ends the pass.
    pub teams: Vec<TeamName>,
}

impl Holder {
    pub fn of(actor: &Actor) -> Self {
        let id = if actor.is_person() { actor.author.person_id } else { actor.author.token_id };
        Self { id: id.unwrap_or_default(), label: actor.author.label.clone(), teams: actor.team_names() }
    }

    pub fn is(&self, actor: &Actor) -> bool {
        self.id == Self::of(actor).id && self.teams.iter().all(|team| actor.teams.contains_key(team))
    }
}

/// The topic's owner, and the teams with a grant that lets them do this to it and that nothing stands in the way of.
pub fn teams_that<'a>(
    operation: Operation,
    topic: &str,
    owner: Option<&'a TeamName>,
    grants: impl IntoIterator<Item = &'a Grant>,
    now: OffsetDateTime,
) -> Vec<&'a TeamName> {
    let holds = |grant: &&Grant| {
        let is_current = grant.status == GrantStatus::Active && grant.expires_at.is_none_or(|at| at > now);
        is_current && grant.obstacle.is_none() && grant.allows(operation, topic)
    };
    owner.into_iter().chain(grants.into_iter().filter(holds).filter_map(|grant| grant.team.as_ref())).collect()
}

/// Whether the actor may let themselves in. `readers` are the teams that may read the topic.
pub fn may_break_in<'a>(actor: &Actor, readers: impl IntoIterator<Item = &'a TeamName>) -> bool {
    actor.is_person() && readers.into_iter().any(|team| actor.teams.get(team) == Some(&Standing::Owner))
}

/// Whether the actor may send to a topic of a test cluster. `writers` are the teams that may write to it.
pub fn may_send<'a>(actor: &Actor, writers: impl IntoIterator<Item = &'a TeamName>) -> bool {
    actor.may(Standing::Member, None) || writers.into_iter().any(|team| actor.may(Standing::Member, team.as_str()))
}
