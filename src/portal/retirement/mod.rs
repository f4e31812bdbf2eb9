//! The wishes that take a topic from its deprecation to its end.

mod duties;
mod tracker;

use engine::{GrantOrder, Intent};
use model::audit::Entry;
use model::grant::{GrantSpec, Role};
use model::record::{Grant, GrantStatus};
use model::retirement::Retirement;
use model::{times, units};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Actor, App, Error, Problems, Result, Standing, Wish};
pub use tracker::{ClientState, RetiringClient, Tracker};

/// What a request to approve a retirement says. The deprecation has the reason.
pub const APPROVAL_REASON: &str = "So that it can retire on its date.";

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDeprecation {
    pub reason: String,
    /// A date, or a time in RFC 3339.
    pub retire_at: String,
    /// The topic to use in its place, on the same cluster.
    #[serde(default)]
    pub successor: Option<String>,
}

impl NewDeprecation {
    pub fn wish(&self, cluster: &str, topic: &str) -> Wish {
        let successor = self.successor.as_deref().map(str::trim).filter(|name| !name.is_empty()).map(String::from);
        let terms = date(&self.retire_at).map(|retire_at| Retirement {
            reason: self.reason.trim().into(),
            retire_at,
            successor,
        });
        Wish::checked(
            cluster,
            Entry::new("topic.deprecate", topic),
            terms.map(|terms| Intent::Deprecate { topic: topic.into(), terms: Some(terms) }),
        )
    }
}

fn date(text: &str) -> Result<time::OffsetDateTime> {
    // To the second, as files have it.
    times::read(text.trim())
        .map(time::OffsetDateTime::truncate_to_second)
        .map_err(|why| Error::invalid("retire_at", why))
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShutOut {
    /// A time in RFC 3339.
    pub starts_at: String,
    /// Such as `15 minutes`.
    pub lasts: String,
}

impl NewShutOut {
    pub fn wish(&self, cluster: &str, topic: &str) -> Wish {
        let mut problems = Problems::default();
        let (from, lasts) = (
            problems.check("starts_at", times::read(self.starts_at.trim())),
            problems.check("lasts", units::span(self.lasts.trim())),
        );
        let times = from.zip(lasts).map(|(from, ms)| (from, from.saturating_add(time::Duration::milliseconds(ms))));
        Wish::checked(
            cluster,
            Entry::new("topic.plan_shut_out", topic),
            problems.finish().map(|()| Intent::ScheduleShutOut { topic: topic.into(), times }),
        )
    }
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoreTime {
    /// A later date.
    pub retire_at: String,
    /// The team that asks. Needed only when the caller has several, or is an admin.
    #[serde(default)]
    pub team: Option<String>,
    #[serde(default)]
    pub reason: String,
}

impl MoreTime {
    pub fn wish(&self, actor: &Actor, cluster: &str, topic: &str) -> Wish {
        let intent = || {
            Ok(Intent::PostponeRetirement {
                topic: topic.into(),
                team: actor.acting_team(self.team.as_deref(), Standing::Member)?,
                until: date(&self.retire_at)?,
            })
        };
        Wish::checked(cluster, Entry::new("topic.postpone", topic), intent())
    }
}

/// The same role on another topic, with the same group or transactional id, and until the same time.
fn carried_over(grant: &Grant, role: Role, topic: &str, problems: &mut Problems) -> Intent {
    let group = grant.spec.group().filter(|_| role == Role::Consumer).map(String::from);
    let transactional_id = grant.spec.transactional_id().filter(|_| role == Role::Producer).map(String::from);
    let spec = GrantSpec::Topic { topic: topic.into(), role, group, transactional_id };
    Intent::Grant(GrantOrder { expires_at: grant.expires_at, ..GrantOrder::checked(&grant.user, &spec, problems) })
}

impl App {
    /// For pages that have been allowed to read the cluster's topics.
    pub async fn deprecated_topics(&self, cluster: &str) -> Result<Vec<String>> {
        let all = store::retirements::all(&mut *self.db().await?, &cluster.into()).await?;
        Ok(all.into_iter().map(|topic| topic.name.into()).collect())
    }

    /// What a Kafka user's grants give it on a deprecated topic, on the successor too. Also returns a reason for the approver.
    pub async fn wish_successor(&self, actor: &Actor, cluster: &str, topic: &str, user: &str) -> (Wish, String) {
        let intent = async {
            let view = self.topic(actor, cluster, topic).await?;
            let heir = view
                .topic
                .deprecation
                .and_then(|one| one.terms.successor)
                .ok_or_else(|| Error::conflict(format!("{topic} has no successor.")))?;
            let (mut problems, mut actions) = (Problems::default(), Vec::new());
            let own = Vec::from_iter(
                view.grants.iter().filter(|grant| grant.user == user && grant.status != GrantStatus::Revoking),
            );
            let had = self.user(actor, cluster, user).await?.grants;
            for (grant, role) in own.iter().flat_map(|grant| [(grant, Role::Consumer), (grant, Role::Producer)]) {
                let is_had =
                    had.iter().any(|other| other.makes(role, &heir) && other.spec.group() == grant.spec.group());
                actions.extend(
                    (grant.makes(role, topic) && !is_had).then(|| carried_over(grant, role, &heir, &mut problems)),
                );
            }
            problems.finish()?;
            match actions.len() {
                0 => {
                    Err(Error::conflict(format!("{user} has no grant on {topic} that it lacks on {heir}.")).at("user"))
                }
                1 => Ok(actions.remove(0)),
                _ => Ok(Intent::Several { title: format!("Access to {heir} for {user}"), actions }),
            }
        };
        (
            Wish::checked(cluster, Entry::new("grant.create", topic), intent.await),
            format!("It takes the place of {topic}, which is deprecated."),
        )
    }
}
