//! What needs somebody's attention, each with its remedy: a team's own, and for admins and auditors everyone's.

mod survey;
mod upkeep;

use std::collections::BTreeSet;

use super::connectors::Connector;
use model::cluster::ClusterFacts;
use model::count;
use model::lag::GroupStatus;
use model::record::TopicRecord;
use model::typed::{ClusterName, TeamName};
use model::units::{rough_duration, thousands};
use serde::Serialize;
use store::clusters::{self, ClusterState};
use store::findings::{self, Kind as Finding};
use store::setbacks::Setback;
use store::{Db, drift, grants, groups, topics};
use time::OffsetDateTime;
use utoipa::ToSchema;

use super::grants::extension_path;
use super::groups::group_path;
use super::paging::page_size;
use super::{Actor, App, Cluster, Result, Standing};

model::word_enum! {
    /// The most urgent first.
    MatterKind { Cluster, Request, Group, Connector, Refused, Drift, Retiring, Expiring, Review, Password, Policy, Unowned, Idle }
}

/// A disk that is this many percent full needs attention.
pub const FULL: i64 = 85;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Matter {
    pub kind: MatterKind,
    pub cluster: String,
    /// What it is about.
    pub name: String,
    pub text: String,
    /// What to do, and the portal's page for that.
    pub remedy: &'static str,
    pub path: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct SetupStep {
    pub text: String,
    pub remedy: &'static str,
    pub path: String,
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Attention {
    pub matters: Vec<Matter>,
    /// The kinds that have more than the limit.
    pub truncated: BTreeSet<MatterKind>,
    /// For an admin, until the installation is set up.
    pub next_step: Option<SetupStep>,
}

/// One person's list in the making.
struct Gathering<'a> {
    actor: &'a Actor,
    /// `None` for all.
    teams: Option<Vec<TeamName>>,
    limit: usize,
    matters: Vec<Matter>,
}

impl Gathering<'_> {
    /// How many more of a kind to look for, which includes one that tells whether there are more.
    fn room(&self, kind: MatterKind) -> Option<i64> {
        (self.limit + 1)
            .checked_sub(self.matters.iter().filter(|one| one.kind == kind).count())
            .filter(|n| *n > 0)
            .map(|n| n as i64)
    }

    fn add(
        &mut self,
        kind: MatterKind,
        (cluster, name): (&str, &str),
        text: String,
        (remedy, path): (&'static str, String),
    ) {
        self.matters.push(Matter { kind, cluster: cluster.into(), name: name.into(), text, remedy, path });
    }

    /// A page of a topic, for those who can use it.
    fn on_topic(
        &self,
        cluster: &Cluster,
        topic: &TopicRecord,
        remedy: &'static str,
        page: &str,
    ) -> (&'static str, String) {
        match topic.source.is_none() && self.actor.may(Standing::Member, topic.team.as_str()) {
            true => (remedy, format!("/topics/{}/{}/{page}", cluster.name, topic.name)),
            false => ("Open", cluster.topic_path(&topic.name)),
        }
    }

    fn health(&mut self, cluster: &Cluster, state: &ClusterState) {
        let full = state.disks.iter().filter_map(|(id, disk)| Some((id, disk.fullness().filter(|n| *n >= FULL)?)));
        let mut troubles = state.health.troubles();
        troubles.extend(full.map(|(id, percent)| format!("the disk of broker {id} is {percent}% full")));
        let text = state.error.as_ref().map(|why| format!("It is down. {why}"));
        if let Some(text) = text.or((!troubles.is_empty()).then(|| troubles.join(", ") + ".")) {
            self.add(MatterKind::Cluster, (&cluster.name, &cluster.name), text, ("See its brokers", cluster.path()));
        }
    }

    fn connectors(&mut self, all: Vec<Connector>) {
        for one in
            all.iter().filter(|one| one.state() == "failed" && self.actor.sees_team(one.team().unwrap_or_default()))
        {
            let cause = one.found.as_ref().and_then(|found| found.status.failure()?.cause()).unwrap_or_default();
            self.add(
                MatterKind::Connector,
                (&one.cluster, &one.name),
                format!("It has failed. {cause:.200}"),
                ("See why", one.path()),
            );
        }
        let down = all.iter().find_map(|one| Some((one, one.server.error.as_ref().filter(|_| self.actor.sees_all())?)));
        if let Some((one, why)) = down {
            let name = format!("Connect cluster {}", one.connect);
            self.add(
                MatterKind::Cluster,
                (&one.cluster, &name),
                why.clone(),
                ("See its connectors", format!("/connectors?cluster={}", one.cluster)),
            );
        }
    }

    async fn changes(&mut self, db: &mut Db, cluster: &Cluster) -> Result<()> {
        let (on, teams) = (&cluster.name, self.teams.clone());
        let Some(room) = self.room(MatterKind::Drift) else { return Ok(()) };
        let ids = drift::ids_of(db, on, teams.as_deref(), room).await?;
        for row in if ids.is_empty() { Vec::new() } else { drift::by_ids(db, on, &ids).await? } {
            let name = row.topic.as_deref().or(row.finding.principal()).or(row.finding.connector()).unwrap_or(on);
            let path =
                format!("/drift/{on}{}", row.topic.as_ref().map(|topic| format!("?topic={topic}")).unwrap_or_default());
            self.add(MatterKind::Drift, (on, name), row.finding.summary(), ("Restore or accept", path));
        }
        Ok(())
    }

    async fn expiries(&mut self, db: &mut Db, on: &ClusterName) -> Result<()> {
        let Some(room) = self.room(MatterKind::Expiring) else { return Ok(()) };
        let ids = grants::expiring(db, on, self.teams.as_deref(), room).await?;
        for grant in if ids.is_empty() { Vec::new() } else { grants::by_ids(db, on, &ids).await? } {
            let left = grant.expires_at.map_or(0, |at| (at - OffsetDateTime::now_utc()).whole_milliseconds() as i64);
            let text = format!("Its grant as {} ends in {}.", grant.spec.label(), rough_duration(left.max(1000)));
            let open = ("Open", model::names::user_path(on, &grant.user));
            let remedy = if self.actor.may_write() { ("Extend", extension_path(on, grant.id)) } else { open };
            self.add(MatterKind::Expiring, (on, &grant.user), text, remedy);
        }
        Ok(())
    }

    /// What the last survey found, as far as it still holds.
    async fn findings(&mut self, db: &mut Db, cluster: &Cluster, facts: &ClusterFacts) -> Result<()> {
        let (on, rules) = (&cluster.name, cluster.rules());
        for (kind, found) in [(MatterKind::Policy, Finding::Flawed), (MatterKind::Idle, Finding::Idle)] {
            let Some(room) = self.room(kind) else { continue };
            let ids = findings::topics(db, on, found, self.teams.as_deref(), room).await?;
            let mut all = if ids.is_empty() { Vec::new() } else { topics::by_ids(db, &ids).await? };
            all.sort_by(|a, b| a.name.cmp(&b.name));
            for topic in all {
                let (text, remedy) = match found {
                    Finding::Flawed => {
                        (engine::flaws(&rules, facts, &topic).join(" "), self.on_topic(cluster, &topic, "Edit", "edit"))
                    }
                    Finding::Idle => (
                        format!("Nobody has written it for {} days, and no group is reading it.", survey::IDLE_DAYS),
                        self.on_topic(cluster, &topic, "Delete", "delete"),
                    ),
                };
                if !text.is_empty() {
                    self.add(kind, (on, &topic.name), text, remedy);
                }
            }
        }
        Ok(())
    }

    async fn unowned(&mut self, db: &mut Db, on: &ClusterName) -> Result<()> {
        let counts =
            findings::unowned(db, on).await?.into_iter().zip(["topic", "Kafka user", "group"]).filter(|(n, _)| *n > 0);
        let counted =
            |(n, noun)| format!("{}{}", count(n as usize, noun), if n == findings::MANY { " or more" } else { "" });
        let all = Vec::from_iter(counts.map(counted));
        if !all.is_empty() {
            let remedy = if self.actor.may_administer() {
                ("Give them owners", format!("/onboard/{on}"))
            } else {
                ("See them", format!("/adopt/{on}"))
            };
            self.add(MatterKind::Unowned, (on, on), format!("Without an owner: {}.", all.join(", ")), remedy);
        }
        Ok(())
    }
}

async fn next_step(db: &mut Db, matters: &[Matter]) -> Result<Option<SetupStep>> {
    let (progress, unowned) =
        (findings::progress(db).await?, matters.iter().find(|one| one.kind == MatterKind::Unowned));
    let step = |text: &str, remedy, path: &str| Some(SetupStep { text: text.into(), remedy, path: path.into() });
    Ok(match unowned {
        Some(Matter { cluster, path, .. }) if !progress.has_topic => step(
            &format!(
                "{cluster} is in use already. Topicdesk suggests a team for each thing on it, and changes nothing on the broker."
            ),
            "Onboard teams",
            path,
        ),
        _ if !progress.has_team => step("Teams own everything here, so admit the first one.", "Admit a team", "/teams"),
        _ if !progress.has_user => {
            step("One form makes a service's topics, Kafka users and grants.", "Launch a service", "/services/new")
        }
        _ => None,
    })
}

impl App {
    /// Up to `limit` of each kind. `told` are the setbacks that the caller shows otherwise.
    pub async fn attention(&self, actor: &Actor, limit: Option<i64>, told: &[Setback]) -> Result<Attention> {
        let (limit, inbox) = (page_size(limit)?, self.inbox(actor).await?);
        let teams = (!actor.sees_all()).then(|| actor.team_names());
        let (mut all, db) = (
            Gathering { actor, teams: teams.clone(), limit: limit as usize, matters: Vec::new() },
            &mut *self.db().await?,
        );
        for request in inbox.iter().flat_map(|bundle| bundle.first()) {
            all.add(
                MatterKind::Request,
                (&request.cluster, &request.title),
                format!("{} asks.", request.requester),
                ("Decide", request.path()),
            );
        }
        for group in groups::in_trouble(db, &self.cluster_names(), teams.as_deref(), limit + 1).await? {
            let what = if group.severity == GroupStatus::Stuck as i32 {
                "It is stuck"
            } else {
                "Messages have expired before it read them"
            };
            let text = format!("{what}, with a lag of {}.", thousands(group.lag));
            all.add(
                MatterKind::Group,
                (&group.cluster, &group.name),
                text,
                ("See why", group_path(&group.cluster, &group.name)),
            );
        }
        for one in store::setbacks::recent(db, teams.as_deref(), limit + 1 + told.len() as i64).await? {
            if told.iter().all(|other| other.id != one.id) {
                let path = format!("/audit?cluster={}&q={}", one.cluster, model::text::encode(&one.object));
                all.add(
                    MatterKind::Refused,
                    (&one.cluster, &one.object),
                    super::setbacks::in_words(&one),
                    ("See what was asked", path),
                );
            }
        }
        all.reviews(db).await?;
        all.known_to_leavers(db).await?;
        let mut by_weight = Vec::from_iter(self.clusters.iter());
        by_weight.sort_by_key(|cluster| !cluster.is_production());
        for cluster in by_weight {
            let state = clusters::state(db, &cluster.name).await?;
            if !cluster.workers.is_empty() {
                all.connectors(self.connectors_on(db, cluster, None).await?);
            }
            all.changes(db, cluster).await?;
            all.expiries(db, &cluster.name).await?;
            all.retirements(db, cluster).await?;
            all.aged_passwords(db, cluster).await?;
            all.findings(db, cluster, &state.facts).await?;
            if actor.sees_all() {
                all.health(cluster, &state);
                all.unowned(db, &cluster.name).await?;
            }
        }
        all.matters.sort_by_key(|one| one.kind);
        let next_step = if actor.may_administer() { next_step(db, &all.matters).await? } else { None };
        let mut attention = Attention { next_step, ..Attention::default() };
        for some in all.matters.chunk_by(|a, b| a.kind == b.kind) {
            attention.matters.extend(some.iter().take(all.limit).cloned());
            attention.truncated.extend(some.get(all.limit).map(|one| one.kind));
        }
        Ok(attention)
    }
}
