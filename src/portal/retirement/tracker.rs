//! Who has moved off a deprecated topic, and what its retirement still waits for.

use std::collections::BTreeMap;

use model::acl::{self, Resource};
use model::grant::Role;
use model::history::Period;
use model::platform::Feature;
use model::retirement::Deprecation;
use model::units::rough_duration;
use serde::Serialize;
use store::uses::{self, Use};
use store::{Db, catalog, groups, history};
use time::OffsetDateTime;
use utoipa::ToSchema;

use crate::portal::report::{Access, Lens, TopicAccess, attribute};
use crate::portal::{Actor, App, Cluster, Error, Result};

model::word_enum! {
/// `Quiet` still has access, and has not used it lately. `Left` has lost its access, and was not seen on the successor.
ClientState { Using, Quiet, Moved, Left }
}

/// One Kafka user, or another principal, in one role.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct RetiringClient {
    pub name: String,
    /// Whether the portal knows it as a Kafka user.
    pub is_user: bool,
    pub team: Option<String>,
    pub role: Role,
    pub state: ClientState,
    pub groups: Vec<String>,
    /// For a producer, anyone's last write, since Kafka doesn't say whose that was.
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_used_at: Option<OffsetDateTime>,
    /// It may do the same on the successor.
    pub has_successor: bool,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = RetirementProgress)]
pub struct Tracker {
    #[serde(flatten)]
    pub deprecation: Deprecation,
    /// All that have had access since it was deprecated. Those that still use it come first.
    pub clients: Vec<RetiringClient>,
    /// For how long nobody may have used it.
    pub quiet_seconds: i64,
    /// What would hold the quarantine up if the date were now.
    pub waits_for: Vec<String>,
}

/// By client and role, each with the time of its last use.
fn clients(rows: &[TopicAccess]) -> BTreeMap<(&str, Role), (&Access, Option<OffsetDateTime>)> {
    let mut all = BTreeMap::new();
    for row in rows {
        let producers = row.producers.iter().map(|access| (Role::Producer, access, row.last_written_at));
        for (role, access, at) in
            producers.chain(row.consumers.iter().map(|access| (Role::Consumer, access, access.last_used_at)))
        {
            let name = access.user.as_deref().unwrap_or(&access.principal);
            let latest = all.entry((name, role)).or_insert((access, at));
            if at >= latest.1 {
                *latest = (access, at);
            }
        }
    }
    all
}

/// A topic's last uses. A group whose members read it, or are trying to, uses it `now`.
async fn uses_of(db: &mut Db, cluster: &Cluster, topic: &str, now: OffsetDateTime) -> Result<Vec<Use>> {
    let activity =
        catalog::named(db, &cluster.name, &[topic]).await?.pop().and_then(|found| found.activity).unwrap_or_default();
    let mut last = BTreeMap::from_iter(
        uses::last(db, &cluster.name, &[topic], now).await?.into_iter().map(|one| (one.reader, one.at)),
    );
    if let Some(at) = activity.last_write.filter(|at| *at <= now) {
        last.entry(String::new()).and_modify(|seen| *seen = at.max(*seen)).or_insert(at);
    }
    let known =
        groups::named(db, &cluster.name, &Vec::from_iter(activity.groups.iter().map(|group| &group.name))).await?;
    let reading = known
        .into_iter()
        .map(|row| row.detail)
        .filter(|group| !group.members.is_empty() && group.read().any(|one| one.place.topic == topic));
    last.extend(reading.map(|group| (group.name, now)));
    Ok(last.into_iter().map(|(reader, at)| Use { topic: topic.into(), reader, at }).collect())
}

fn in_words(Use { reader, at, .. }: &Use, now: OffsetDateTime) -> String {
    let ago = rough_duration(((now - *at).whole_milliseconds() as i64).max(1000));
    match reader.as_str() {
        "" => format!("It was written {ago} ago."),
        group if *at == now => format!("The group {group} is reading it."),
        group => format!("The group {group} read it {ago} ago."),
    }
}

impl App {
    /// The rows of the report, with the uses that go on just now. Also returns all the topic's uses.
    async fn users_of(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        topic: &str,
        period: Period,
    ) -> Result<(Vec<TopicAccess>, Vec<Use>)> {
        let mut rows = self.topic_flow(actor, &cluster.name, topic, Lens::of(Some(period))).await?.topics;
        let db = &mut *self.db().await?;
        let seen = uses_of(db, cluster, topic, period.to).await?;
        attribute(db, &cluster.name, &mut rows, period, &seen).await.map(|()| (rows, seen))
    }

    /// What holds it up beside its users.
    async fn hindrances(
        &self,
        cluster: &Cluster,
        topic: &str,
        deprecation: &Deprecation,
        lately: Period,
    ) -> Result<Vec<String>> {
        let db = &mut *self.db().await?;
        let (facts, denies) = (store::clusters::state(db, &cluster.name).await?.facts, acl::quarantine(topic));
        let was_shut = history::spans(db, &cluster.name, Resource::Topic, &[topic], lately)
            .await?
            .iter()
            .any(|span| denies.contains(&span.acl));
        let all = [
            (was_shut, "Its clients are shut out, or were lately, so their silence says nothing."),
            (cluster.is_production() && !deprecation.approved, "No admin has approved it yet."),
            (
                facts.lacks(Feature::Acls).is_some(),
                "This cluster can't quarantine a topic, so it has to be deleted by hand.",
            ),
        ];
        Ok(all.into_iter().filter(|(holds, _)| *holds).map(|(_, why)| why.into()).collect())
    }

    /// As of the last scan.
    pub async fn track_retirement(&self, actor: &Actor, cluster: &str, topic: &str) -> Result<Tracker> {
        let (view, cluster, now) =
            (self.topic(actor, cluster, topic).await?, self.cluster(cluster)?, OffsetDateTime::now_utc());
        let deprecation =
            view.topic.deprecation.ok_or_else(|| Error::not_found(format!("{topic} is not deprecated.")))?;
        let (quiet, since) =
            (deprecation.quiet(cluster.is_production()), Period { from: deprecation.since.min(now), to: now });
        let (old, seen) = self.users_of(actor, cluster, topic, since).await?;
        let new = match &deprecation.terms.successor {
            Some(heir) => self.users_of(actor, cluster, heir, Period::at(now)).await?.0,
            None => Vec::new(),
        };
        let is_recent = |at: OffsetDateTime| now - at < quiet;
        let (heirs, mut all) = (clients(&new), Vec::new());
        for ((name, role), (access, last_used_at)) in clients(&old) {
            // By its grants too, since a shut-out or a block ends no more than its ACLs' effect.
            let is_own = |other: &&Access| other.user.as_deref().unwrap_or(&other.principal) == name;
            let has_access = view.grants.iter().any(|grant| grant.user == name && grant.makes(role, topic))
                || old
                    .iter()
                    .flat_map(|row| if role == Role::Producer { &row.producers } else { &row.consumers })
                    .filter(is_own)
                    .any(|one| one.until.is_none());
            let there = heirs.get(&(name, role)).map(|(_, at)| *at);
            let is_using = has_access && last_used_at.is_some_and(is_recent);
            let has_gone_on = there.flatten().is_some_and(|at| match role {
                Role::Consumer => !has_access || last_used_at.is_none_or(|old| old <= at && old < now),
                Role::Producer => !is_using,
            });
            let state = match (has_gone_on, is_using, has_access) {
                (true, ..) => ClientState::Moved,
                (_, true, _) => ClientState::Using,
                (.., true) => ClientState::Quiet,
                _ => ClientState::Left,
            };
            let (is_user, team, groups) = (access.user.is_some(), access.team.clone(), access.groups.clone());
            all.push(RetiringClient {
                name: name.into(),
                is_user,
                team,
                role,
                state,
                groups,
                last_used_at,
                has_successor: there.is_some(),
            });
        }
        all.sort_by_key(|client| client.state);
        let mut waits_for = Vec::from_iter(seen.iter().filter(|one| is_recent(one.at)).map(|one| in_words(one, now)));
        waits_for.extend(self.hindrances(cluster, topic, &deprecation, Period { from: now - quiet, to: now }).await?);
        Ok(Tracker { deprecation, clients: all, quiet_seconds: quiet.whole_seconds(), waits_for })
    }
}
