//! Topics as code through the portal. A file's every item takes the same road as a form's.

mod export;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use engine::report::{Item, ItemStatus, Report};
use engine::{Fate, Plan, Run, Sign, Snapshot, Work, legacy};
use formats::budget::MAX_IGNORED;
use model::audit::Entry;
use model::typed::GrantId;
use serde::Serialize;
use store::snapshot::Files;
use store::{audit, changes, topics};
use utoipa::ToSchema;
use uuid::Uuid;

use super::road::{Decided, Filing, Sight};
use super::{Actor, App, Cluster, Error, Result};

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct ChangeStatus {
    pub pending: Vec<i64>,
    /// Kafka's words, by the change's id.
    pub refused: BTreeMap<String, String>,
}

/// The values of connectors' secrets, by the variables that the files name for them.
pub type Variables = BTreeMap<String, String>;

/// Plans one run, as often as it takes.
#[derive(Clone)]
struct Planning {
    run: Arc<Run>,
    actor: Actor,
    /// What Kafka has said that it would refuse.
    refusals: BTreeMap<String, String>,
    /// The digests that the plan must have.
    expect: Vec<String>,
}

/// A sentence for each variable that an apply can't do without.
fn unset_variables(run: &Run) -> Vec<String> {
    let mut all = Vec::new();
    for order in run.connectors.iter().filter(|_| run.only.is_none()) {
        let named = |key| run.declaration.connectors.get(&order.name)?.secrets.get(key).zip(Some(key));
        let say = |(variable, key)| format!("To apply, set {variable} to the {key} of the connector {}.", order.name);
        all.extend(order.settings.blanks().filter_map(named).map(say));
    }
    all
}

fn as_expected(plan: Plan, expect: &[String]) -> Result<Plan> {
    let mut why =
        "What this plan touches has changed since it was made, so nothing was applied. Plan again.".to_string();
    if plan.items.iter().flat_map(|item| item.connectors()).any(|one| !one.settings.secrets.is_empty()) {
        why += " A saved plan also needs the values that its connectors' variables had.";
    }
    if expect.iter().all(|seen| *seen == plan.digest()) { Ok(plan) } else { Err(Error::conflict(why)) }
}

impl Planning {
    fn decider(&self) -> impl FnOnce(&mut Snapshot) -> Result<Plan> + Clone + Send + use<> {
        let Self { run, actor, refusals, expect } = self.clone();
        move |snapshot| {
            snapshot.refusals = refusals;
            engine::decide_files(snapshot, &run, &actor).and_then(|plan| as_expected(plan, &expect))
        }
    }
}

impl App {
    async fn look_for(&self, actor: &Actor, cluster: &Cluster, run: &mut Run, variables: &Variables) -> Result<Sight> {
        if run.declaration.ignore.len() > MAX_IGNORED {
            return Err(Error::invalid("ignore", format!("Ignore at most {MAX_IGNORED} prefixes.")));
        }
        run.check()?;
        self.spell_teams(&mut run.declaration).await?;
        let (source, mut managed) = (run.declaration.source.clone(), Vec::new());
        if let Some(source) = source.as_ref().filter(|_| run.prune) {
            managed = topics::managed_by(&mut *self.db().await?, &cluster.name, &source.name).await?;
        }
        let files = Files { source, team: run.team(actor)? };
        run.connectors = self.declared_connectors(cluster, &run.declaration, files.team.as_deref(), variables).await?;
        Ok(Sight { source: files, ..self.look_anew(cluster, run.concern(&managed)).await? })
    }

    /// Has Kafka rehearse a plan. If it would refuse anything, plans again knowing that, so that removals are held.
    async fn rehearsed(
        &self,
        cluster: &Cluster,
        sight: &Sight,
        planning: &mut Planning,
        first: Decided<Plan>,
    ) -> Result<Decided<Plan>> {
        let refusals = self.rehearse(cluster, sight, &first.value).await;
        planning.refusals = refusals.into_iter().map(|(topic, why)| (topic, format!("Kafka refuses: {why}"))).collect();
        let by_connect = self.rehearse_connectors(cluster, &first.value).await?;
        planning
            .refusals
            .extend(by_connect.into_iter().map(|(subject, why)| (subject, format!("Connect refuses: {why}"))));
        if planning.refusals.is_empty() { Ok(first) } else { self.decide(cluster, sight, planning.decider()).await }
    }

    /// What applying would do. It changes nothing, so a read-only token may ask.
    pub async fn plan(&self, actor: &Actor, cluster: &str, mut run: Run, variables: &Variables) -> Result<Report> {
        let actor = Actor { read_only: false, ..actor.clone() };
        actor.require_writer()?;
        let cluster = self.cluster(cluster)?;
        let sight = self.look_for(&actor, cluster, &mut run, variables).await?;
        let mut planning = Planning { run: Arc::new(run), actor, refusals: BTreeMap::new(), expect: Vec::new() };
        let first = self.decide(cluster, &sight, planning.decider()).await?;
        let plan = self.rehearsed(cluster, &sight, &mut planning, first).await?.value;

        let hurts = |item: &engine::Item| item.discards_data() || item.sign == Some(Sign::Remove);
        let hurt = |item: &engine::Item| item.watched.clone().filter(|_| hurts(item)).map(|(topic, _)| topic);
        let topics = Vec::from_iter(plan.items.iter().filter_map(hurt).collect::<BTreeSet<_>>());
        let (impacts, mut report) = (self.impacts(cluster, &topics).await?, plan.report());
        report.warnings.extend(unset_variables(&planning.run));
        for (shown, item) in report.items.iter_mut().zip(&plan.items) {
            if let Some(impact) = hurt(item).and_then(|topic| impacts.get(topic.as_str())) {
                shown.impact = impact.in_words(item.revoked.is_none());
            }
        }
        Ok(report)
    }

    /// Commits every item that can be done, in one transaction. So an apply that is cut off has either done nothing
    /// or is finished by the worker. `expect` holds the digests of the plan that the caller saw.
    pub async fn apply(
        &self,
        actor: &Actor,
        cluster: &str,
        mut run: Run,
        variables: &Variables,
        expect: Vec<String>,
    ) -> Result<Report> {
        let name = run.declaration.source.as_ref().map_or("a file", |source| &source.name).to_string();
        self.attempt(actor, Entry::new("file.apply", &name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let sight = self.look_for(actor, cluster, &mut run, variables).await?;
            if let Some(why) = unset_variables(&run).into_iter().next() {
                return Err(Error::invalid("secrets", why));
            }
            let mut planning =
                Planning { run: Arc::new(run), actor: actor.clone(), refusals: BTreeMap::new(), expect: Vec::new() };
            let mut decided = self.decide(cluster, &sight, planning.decider()).await?;

            let plan = &decided.value;
            let is_saved = |seen: &String| *seen == legacy::portal_fingerprint(&cluster.name, plan);
            let is_of_format_1 = expect.len() == 1 && expect[0] != plan.digest() && is_saved(&expect[0]);
            // A create is refused whole, so it needs no rehearsal unless something hangs on it.
            let only_creates = plan.rehearsal().iter().all(|step| matches!(step, engine::Step::CreateTopic { .. }));
            let asks = plan.items.iter().any(|item| matches!(item.fate, Fate::Ask(_)));
            if !only_creates || !planning.run.connectors.is_empty() || plan.has_removals() || asks || !expect.is_empty()
            {
                decided = self.rehearsed(cluster, &sight, &mut planning, decided).await?;
            }
            planning.expect = if is_of_format_1 { vec![decided.value.digest()] } else { expect };
            decided.value = as_expected(decided.value, &planning.expect)?;

            let filing = Filing { reason: &format!("Declared in {name}."), run: Uuid::now_v7() };
            let (mut desk, plan, written) =
                self.write_for(cluster, &sight, decided, planning.decider(), (actor, filing)).await?;
            let refusal = |item: &engine::Item| {
                let entry =
                    Entry::new("file.apply", &item.subject).on(&cluster.name).team(sight.source.team.as_deref());
                Some(entry.detail(item.failure()?.to_string()))
            };
            audit::record_refusals(
                &mut desk.tx,
                &actor.author,
                &plan.items.iter().filter_map(refusal).collect::<Vec<_>>(),
            )
            .await?;
            desk.commit().await?;

            let earlier = self.on_their_way(cluster, &planning.run, &plan.declared_grants, written.run).await?;
            // A refusal is one item's, and is read back below.
            let _ = tokio::join!(self.see_through(cluster, &plan, &written, false), self.settle(cluster, &earlier));

            let mut report = plan.report();
            for (position, (shown, item)) in report.items.iter_mut().zip(&plan.items).enumerate() {
                match item.fate {
                    Fate::Go => shown.status = ItemStatus::Done,
                    Fate::Ask(_) | Fate::Waits(_) => shown.status = ItemStatus::Requested,
                    Fate::Failed(_) => {}
                }
                shown.changes = written.changes.get(&position).cloned().unwrap_or_default();
                if let Some(id) = written.requests.get(&position) {
                    shown
                        .note
                        .get_or_insert_default()
                        .push_str(&format!(" {}", self.config.server.url(&format!("/requests/{id}"))));
                }
            }
            if !earlier.is_empty() {
                let item = Item::new("changes that were on their way already", Sign::Change, ItemStatus::Done);
                report.items.push(Item { changes: earlier, ..item });
            }
            let all: Vec<i64> = report.items.iter().flat_map(|item| item.changes.clone()).collect();
            store::setbacks::mark_told(&mut *self.db().await?, &written.all()).await?;
            let status = self.change_status(actor, &cluster.name, &all).await?;
            let pending = status.pending.into_iter().collect();
            report.items.iter_mut().for_each(|item| item.follow(&pending, &status.refused));
            Ok(report)
        })
        .await
    }

    /// Other runs' pending changes to what the files declare.
    async fn on_their_way(
        &self,
        cluster: &Cluster,
        run: &Run,
        grants: &BTreeSet<GrantId>,
        own: Uuid,
    ) -> Result<Vec<i64>> {
        let others = changes::pending_beside(&mut *self.db().await?, &cluster.name, own).await?;
        let mut connectors = Vec::new();
        if !others.is_empty() && !run.connectors.is_empty() {
            connectors =
                store::connectors::some(&mut *self.db().await?, &cluster.name, store::connectors::Wanted::All).await?;
            connectors.retain(|one| run.declaration.connectors.contains_key(&one.name));
        }
        let is_declared = |(_, topic, work): &(i64, Option<String>, Work)| {
            topic.as_ref().is_some_and(|name| run.declaration.topics.contains_key(name))
                || matches!(work, Work::Grant { grant } if grants.contains(grant))
                || connectors.iter().any(|one| work.connector() == Some(one.id))
        };
        Ok(others.into_iter().filter(is_declared).map(|(id, ..)| id).collect())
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
