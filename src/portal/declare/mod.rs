//! Topics as code through the portal. A file's every item takes the same road as a form's.

mod access;
mod export;
mod prune;
mod release;
mod settled;
mod subjects;
mod topics;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use engine::report::{Item, ItemStatus, Report};
use engine::{Sign, Step};
use model::audit::Entry;
use model::declaration::{Declaration, Only};
use model::names;
pub use release::Managed;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::Executor;
use store::changes::{self, Work};
use store::sources;
use utoipa::ToSchema;

use self::walk::Walk;
use super::desk::Desk;
use super::outside::{Outside, PATIENCE, Wants};
use super::{Actor, App, Cluster, Error, Kind, Problems, Result, Standing};

const MAX_ITEMS: usize = 50_000;

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    pub declaration: Declaration,
    /// Deletes what the source made or took over, and no longer declares.
    pub prune: bool,
    pub only: Option<Only>,
    /// A plan's. If the plan would now be another, nothing is applied.
    pub fingerprint: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct ChangeStatus {
    pub pending: Vec<i64>,
    /// Kafka's words, by the change's id.
    pub refused: BTreeMap<String, String>,
}

/// What was read outside Postgres before the walk began.
struct Seen<'a> {
    outside: Outside,
    with_password: Option<BTreeSet<String>>,
    subjects: Vec<subjects::Planned<'a>>,
}

impl Run {
    fn includes(&self, part: Only) -> bool {
        self.only.is_none_or(|only| only == part)
    }

    fn check(&self) -> Result<()> {
        let (declared, mut problems) = (&self.declaration, Problems::default());
        if declared.topics.len() + declared.users.len() + declared.grants.len() > MAX_ITEMS {
            return Err(Error::new(
                Kind::TooLarge,
                format!("Declare at most {MAX_ITEMS} topics, users and grants in one run."),
            ));
        }
        if let Some(source) = &declared.source {
            problems.check(
                "source.name",
                if source.name.trim().is_empty() {
                    Err("Enter a name.".into())
                } else {
                    names::check_line(&source.name, 200)
                },
            );
            let is_web = |link: &String| {
                link.len() <= 2000
                    && url::Url::parse(link).is_ok_and(|url| {
                        ["http", "https"].contains(&url.scheme())
                            && url.password().is_none()
                            && url.username().is_empty()
                    })
            };
            if source.link.as_ref().is_some_and(|link| !is_web(link) || link.contains(char::is_control)) {
                problems.add("source.link", "Give an http or https address, with no user name or password in it.");
            }
        }
        if self.prune && declared.source.is_none() {
            problems.add(
                "source",
                "Pruning deletes only what a named source made or took over. Give the files a source name.",
            );
        }
        if self.prune && declared.is_empty() {
            problems.add(
                "prune",
                "Nothing is declared for this cluster, and an empty file never means “delete everything”.",
            );
        }
        problems.finish()
    }
}

impl App {
    async fn look_for<'a>(&self, cluster: &Cluster, run: &'a Run) -> Result<Seen<'a>> {
        let declared = &run.declaration;
        let granted = declared.grants.iter().filter_map(|declared| declared.grant.topic());
        let mut topics: BTreeSet<String> = declared
            .topics
            .keys()
            .map(String::as_str)
            .chain(granted)
            .filter(|name| names::check_topic(name).is_ok())
            .map(String::from)
            .collect();
        if let Some(source) = declared.source.as_ref().filter(|_| run.prune) {
            topics.extend(store::topics::managed_by(&mut *self.db().await?, &cluster.name, &source.name).await?);
        }
        let access = run.includes(Only::Acls) && !(declared.users.is_empty() && declared.grants.is_empty());
        let outside =
            self.look(cluster, &Wants { topic_names: true, access, topics: topics.into_iter().collect() }).await?;
        let users: Vec<String> =
            declared.users.keys().filter(|name| names::check_label(name).is_ok()).cloned().collect();
        let with_password =
            if outside.fresh && !users.is_empty() { cluster.kafka.taken_names(users).await.ok() } else { None };
        Ok(Seen { outside, with_password, subjects: subjects::plan(cluster, run).await? })
    }

    async fn walk<'a>(
        &self,
        actor: &'a Actor,
        cluster: &'a Cluster,
        run: &'a Run,
        seen: &'a Seen<'a>,
    ) -> Result<Walk<'a>> {
        let declared = &run.declaration;
        let team = match actor.acting_team(declared.team.as_deref(), Standing::Member) {
            Err(error) if error.kind == Kind::Invalid && (actor.admin || declared.source.is_none()) => None,
            other => Some(other?),
        };
        let mut desk = Desk::open(self, actor, cluster).await?.seeing(&seen.outside);
        desk.asking = true;
        // Postgres keeps the plan that it chose while a table was small, and one walk can fill that table.
        desk.tx.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off").await?;
        if let Some(team) = &team {
            desk.admitted("team", team).await?;
        }
        if let Some(source) = &declared.source {
            desk.source = Some(sources::put(&mut desk.tx, &cluster.name, team.as_deref(), source).await?);
        }
        let mut walk = Walk {
            desk,
            run,
            team,
            with_password: seen.with_password.clone(),
            report: Report::default(),
            fingerprint: Sha256::new_with_prefix(&cluster.name),
            steps: Vec::new(),
            destructive: BTreeMap::new(),
            awaited: BTreeSet::new(),
            matched: BTreeSet::new(),
            due: Vec::new(),
            begun: 0,
        };
        if !seen.outside.fresh {
            walk.report
                .warnings
                .push(format!("{} doesn't answer, so this is worked out from its last scan.", cluster.name));
        }
        let records = settled::Records::load(&mut walk).await?;
        if run.includes(Only::Topics) {
            Box::pin(walk.declared_topics(&records)).await?;
        }
        if run.includes(Only::Acls) {
            Box::pin(walk.declared_access(&records)).await?;
        }
        Box::pin(walk.subjects(&seen.subjects)).await?;
        Box::pin(walk.undeclared(records)).await?;
        walk.report.fingerprint = hex::encode(walk.fingerprint.clone().finalize());
        Ok(walk)
    }

    /// What applying would do. It changes nothing, so a read-only token may ask.
    pub async fn plan(&self, actor: &Actor, cluster: &str, run: &Run) -> Result<Report> {
        let planner = Actor { read_only: false, ..actor.clone() };
        planner.require_writer()?;
        let cluster = self.cluster(cluster)?;
        run.check()?;
        let seen = self.look_for(cluster, run).await?;
        let Walk { desk, mut report, mut steps, destructive, .. } = self.walk(&planner, cluster, run, &seen).await?;
        desk.tx.rollback().await?;
        steps.sort_by_key(Step::phase);
        let answers =
            if seen.outside.fresh { cluster.kafka.within(PATIENCE).rehearse(&steps).await } else { Vec::new() };
        let refusals = steps.iter().zip(answers).filter_map(|(step, answer)| {
            Some((format!("topic {}", step.topic()?), super::action::certain_refusal(answer)?))
        });
        let refusals: BTreeMap<_, _> = refusals.collect();
        for item in &mut report.items {
            item.changes.clear();
            match refusals.get(&item.subject) {
                Some(refusal) => {
                    (item.status, item.note) = (ItemStatus::Failed, Some(format!("Kafka refuses: {refusal}")))
                }
                None if item.status != ItemStatus::Failed => item.status = ItemStatus::Planned,
                None => {}
            }
        }
        let impacts = self
            .impacts(cluster, &destructive.values().cloned().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
            .await?;
        for (position, topic) in destructive {
            report.items[position].impact = impacts
                .get(&topic)
                .map(|impact| impact.in_words(report.items[position].subject.starts_with("topic ")))
                .unwrap_or_default();
        }
        Ok(report)
    }

    /// Commits every item that can be done, in one transaction under the cluster's lock. So applies
    /// to a cluster are serialised, and one that is cut off has either done nothing or is finished by the worker.
    pub async fn apply(&self, actor: &Actor, cluster: &str, run: &Run) -> Result<Report> {
        let name = run.declaration.source.as_ref().map_or("a file", |source| &source.name);
        self.attempt(actor, Entry::new("file.apply", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            run.check()?;
            let seen = self.look_for(cluster, run).await?;
            let Walk { mut desk, mut report, matched, due, .. } = self.walk(actor, cluster, run, &seen).await?;
            if run.fingerprint.as_ref().is_some_and(|planned| *planned != report.fingerprint) {
                return Err(Error::conflict(
                    "What this plan touches has changed since it was made, so nothing was applied. Plan again.",
                ));
            }
            for item in report.items.iter_mut().filter(|item| item.status == ItemStatus::Requested) {
                let request = item
                    .changes
                    .pop()
                    .map_or(String::new(), |id| format!(" {}", self.config.server.url(&format!("/requests/{id}"))));
                item.note.get_or_insert_default().push_str(&request);
            }
            let own: BTreeSet<i64> = report.items.iter().flat_map(|item| item.changes.clone()).collect();
            let ids = store::topics::ids(&mut desk.tx, &cluster.name).await?;
            let declared: BTreeSet<_> =
                run.declaration.topics.keys().filter_map(|name| ids.get(name).copied()).map(Some).collect();
            let mut earlier = changes::pending(&mut desk.tx, &cluster.name).await?;
            earlier.retain(|change| {
                !own.contains(&change.id)
                    && (declared.contains(&change.topic_id)
                        || matches!(change.work, Work::Grant { grant } if matched.contains(&grant)))
            });
            if !earlier.is_empty() {
                let item = Item::new("changes that were on their way already", Sign::Change, ItemStatus::Done);
                report.items.push(Item { changes: earlier.iter().map(|change| change.id).collect(), ..item });
            }
            desk.commit().await?;

            let all: Vec<i64> = report.items.iter().flat_map(|item| item.changes.clone()).collect();
            // A refusal is one item's, and is read back below.
            let _ = self.settle(cluster, &all).await;
            let status = self.change_status(actor, &cluster.name, &all).await?;
            let pending: BTreeSet<i64> = status.pending.into_iter().collect();
            for item in report.items.iter_mut().filter(|item| item.status == ItemStatus::Done) {
                let refusal = item.changes.iter().find_map(|id| status.refused.get(&id.to_string()));
                item.changes.retain(|id| pending.contains(id));
                match refusal {
                    Some(why) => (item.status, item.note) = (ItemStatus::Failed, Some(format!("Kafka refused: {why}"))),
                    None if !item.changes.is_empty() => item.status = ItemStatus::Pending,
                    None => {}
                }
            }
            self.send_subjects(actor, cluster, due, &mut report.items).await?;
            Ok(report)
        })
        .await
    }

    /// Those of the changes that are in neither list are on the broker.
    pub async fn change_status(&self, actor: &Actor, cluster: &str, ids: &[i64]) -> Result<ChangeStatus> {
        actor.require_reader()?;
        self.cluster(cluster)?;
        let mut status = ChangeStatus::default();
        for change in changes::unfinished(&mut *self.db().await?, ids).await? {
            match change.refusal {
                Some(why) => drop(status.refused.insert(change.id.to_string(), why.message)),
                None => status.pending.push(change.id),
            }
        }
        Ok(status)
    }
}
