//! Consumer groups: the list from the last scan, and one group as it is now.

mod alerts;
mod looks;
mod metrics;

use std::collections::BTreeSet;
use std::time::Duration;

use model::acl::{Pattern, Resource};
use model::alert::{Alert, AlertSettings};
use model::lag::{Clock, GroupLag, GroupStatus};
use model::ownership::Name;
use model::recovery::Recovery;
use model::times::millis;
use model::typed::{ClusterName, TeamName};
use model::{choice, names};
use serde::Deserialize;
use store::groups::{self, GroupFilter, GroupRow};
use store::{Page, clusters, group_alerts, recoveries, reservations};
use time::OffsetDateTime;
use utoipa::IntoParams;

use super::paging::{last_id, page_size};
use super::{Actor, App, Cluster, Error, Kind, Result};

pub use alerts::Alerts;

/// For a page's look at the first unread messages.
const LOOK: Duration = Duration::from_secs(3);

/// A group's page.
pub fn group_path(cluster: &str, name: &str) -> String {
    format!("/groups/{cluster}/{}", model::text::encode(name))
}

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct GroupListing {
    /// A literal part of the name, in any case.
    pub q: String,
    pub team: String,
    /// `keeping_up`, `falling_behind`, `stuck`, `stopped` or `expired`.
    pub state: String,
    /// Only those that a Kafka user's grants name. It needs a cluster.
    pub user: String,
    pub cursor: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

pub struct GroupView {
    pub cluster: ClusterName,
    pub team: Option<TeamName>,
    pub detail: GroupLag,
    /// It is just now, unless the cluster didn't answer.
    pub as_of: OffsetDateTime,
    pub settings: AlertSettings,
    pub firing: BTreeSet<Alert>,
    /// Times and the lag from each on, oldest first, for a day at most.
    pub history: Vec<(i64, i64)>,
    /// The parks that wait for its members to leave.
    pub parks: Vec<Recovery>,
}

impl Cluster {
    pub fn stuck_after(&self, settings: &AlertSettings) -> i64 {
        settings.stuck_after.unwrap_or(self.stuck_after.as_millis() as i64)
    }
}

impl App {
    /// The team that a group belongs to.
    pub async fn group_owner(&self, actor: &Actor, cluster: &str, group: &str) -> Result<Option<TeamName>> {
        actor.require_reader()?;
        let (cluster, name) = (&self.cluster(cluster)?.name, Name::literal(Resource::Group, group));
        let near = reservations::near(&mut *self.db().await?, cluster, [&name]).await?;
        Ok(near.into_iter().find(|held| held.name.overlaps(&name)).map(|held| held.team))
    }

    /// On one cluster or on all, the worst first.
    pub async fn groups(&self, actor: &Actor, cluster: Option<&str>, listing: &GroupListing) -> Result<Page<GroupRow>> {
        actor.require_reader()?;
        let state =
            Some(&listing.state).filter(|state| !state.is_empty()).map(|state| choice::read::<GroupStatus>(state));
        let mut filter = GroupFilter {
            clusters: cluster
                .map_or(Ok(self.cluster_names()), |name| self.cluster(name).map(|one| vec![one.name.clone()]))?,
            teams: (!listing.team.is_empty()).then(|| vec![listing.team.replace('\0', "").into()]),
            q: listing.q.trim().into(),
            severity: state.transpose().map_err(|why| Error::invalid("state", why))?.map(|status| status as i32),
            among: None,
            skipped: last_id(&listing.cursor)?.unwrap_or(0).clamp(0, i32::MAX.into()),
            limit: page_size(listing.limit)?,
        };
        if !listing.user.is_empty() {
            let cluster =
                cluster.ok_or_else(|| Error::invalid("user", "A Kafka user is on one cluster. Name that too."))?;
            let grants = self.user(actor, cluster, &listing.user).await?.grants;
            let rules = || grants.iter().flat_map(|grant| &grant.acls).filter(|rule| rule.resource == Resource::Group);
            let of = |pattern| rules().filter(|rule| rule.pattern == pattern).map(|rule| rule.name.clone()).collect();
            filter.among = Some((of(Pattern::Literal), of(Pattern::Prefixed)));
        }
        Ok(groups::list(&mut *self.db().await?, &filter).await?)
    }

    pub async fn group(&self, actor: &Actor, cluster: &str, name: &str) -> Result<GroupView> {
        actor.require_reader()?;
        let absent = || {
            Error::not_found(format!("There is no group {name} on {cluster}. One appears once it joins or commits."))
        };
        names::check_line(name, 1000).map_err(|_| absent())?;
        let (team, cluster) = (self.group_owner(actor, cluster, name).await?, self.cluster(cluster)?);
        let mut db = self.db().await?;
        let row = groups::named(&mut db, &cluster.name, &[name]).await?.pop();
        let settings =
            group_alerts::settings(&mut db, &cluster.name, Some(name)).await?.remove(&(name.into(), team.clone()));
        let (settings, points) = (settings.unwrap_or_default(), groups::history(&mut db, &cluster.name, name).await?);
        let mut parks = Vec::from_iter(recoveries::pending(&mut db, &cluster.name).await?.into_values());
        parks.retain(|park| park.skip.as_ref().is_some_and(|skip| skip.group == name));
        let scanned =
            clusters::state(&mut db, &cluster.name).await?.activity_at.unwrap_or_else(OffsetDateTime::now_utc);
        drop(db);

        let before = row.as_ref().map(|row| &row.detail);
        let sighting = match self.reachable(cluster).await? {
            Some(kafka) => kafka.sighting(name).await.ok(),
            None => None,
        };
        let (detail, as_of) = match sighting {
            Some(sighting) => {
                let sighting = sighting.ok_or_else(absent)?;
                let found = self.looks(cluster, sighting.worth_a_look(before, true), LOOK).await;
                let now = OffsetDateTime::now_utc();
                let clock =
                    Clock { now: millis(now), before: millis(scanned), stuck_after: cluster.stuck_after(&settings) };
                (sighting.assess(before, |place| found.at(place), clock), now)
            }
            None => (
                before
                    .cloned()
                    .ok_or_else(|| Error::new(Kind::Unavailable, format!("{} doesn't answer.", cluster.name)))?,
                scanned,
            ),
        };
        let earliest = points.first().map_or(row.as_ref().map(|row| row.plotted_lag), |point| point.before);
        let earliest = earliest.map(|lag| (millis(as_of - time::Duration::DAY), lag));
        let history = earliest
            .into_iter()
            .chain(points.iter().map(|point| (point.at, point.lag)))
            .chain([(millis(as_of), detail.lag())]);
        let (history, firing) = (history.collect(), row.map(|row| row.firing).unwrap_or_default());
        Ok(GroupView { cluster: cluster.name.clone(), team, detail, as_of, settings, firing, history, parks })
    }
}
