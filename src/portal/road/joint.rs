//! One plan for several environments, on one cluster or more. It is committed whole, or not at all.

use std::collections::BTreeSet;
use std::sync::Arc;

use engine::request::{Request, RequestState};
use engine::{Asker, Concern, Intent, Plan, Snapshot, Stance};
use futures_util::future::join_all;
use model::actor::Party;
use model::audit::Entry;
use model::names;
use sha2::{Digest, Sha256};
use store::{locks, requests, setbacks};
use uuid::Uuid;

use super::commit::{Decided, Filing, Written};
use super::{Outcome, Preview, Sight, Terms, no_reason, stale};
use crate::portal::topics::Stage;
use crate::portal::{Actor, App, Cluster, Error, Result};

#[derive(Clone)]
pub struct Part {
    pub stage: Stage,
    pub intent: Intent,
}

/// The parts that need approval become a bundle of requests, one for each. The others go ahead at once, unless the
/// change is indivisible.
#[derive(Clone)]
pub struct JointWish {
    /// What the audit log is told if it is refused.
    pub attempt: Entry,
    pub parts: Result<Vec<Part>>,
}

pub struct JointPreview {
    pub parts: Vec<(Stage, Preview)>,
    pub digest: String,
}

pub struct JointOutcome {
    /// The parts that are committed, those that changed nothing among them. None while an indivisible change waits.
    pub made: Vec<Stage>,
    /// Whether they are all on the brokers.
    pub is_done: bool,
    /// What Kafka or a registry has refused of them.
    pub refusal: Option<Error>,
    /// The first of the bundle.
    pub request: Option<Request>,
}

/// One cluster's share.
struct Lane<'a> {
    cluster: &'a Cluster,
    parts: Arc<Vec<Part>>,
    sight: Sight,
    decided: Decided<Plan>,
}

fn decider(
    parts: &Arc<Vec<Part>>,
    actor: &Actor,
    also_needs: &BTreeSet<Party>,
) -> impl FnOnce(&mut Snapshot) -> Result<Plan> + Send + use<> {
    let (parts, actor, also_needs) = (parts.clone(), actor.clone(), also_needs.clone());
    move |snapshot| {
        snapshot.also_needs = also_needs;
        let asker = Asker { actor: &actor, stance: Stance::Asking };
        let plan = engine::decide(snapshot, parts.iter().map(|part| &part.intent), asker);
        plan.items.iter().find_map(|item| item.failure().cloned()).map_or(Ok(()), Err).map(|()| plan)
    }
}

impl Lane<'_> {
    /// Each part with its item's position, unless it changes nothing.
    fn items(&self) -> impl Iterator<Item = (&Stage, Option<usize>)> {
        let position = |ordinal| self.decided.value.items.iter().position(|item| item.ordinal == ordinal);
        self.parts.iter().enumerate().map(move |(ordinal, part)| (&part.stage, position(ordinal)))
    }
}

fn is_indivisible(lanes: &[Lane<'_>]) -> bool {
    lanes.iter().flat_map(|lane| lane.parts.iter()).any(|part| part.intent.is_indivisible())
}

/// Whom every part of an indivisible change must wait for. See [`Snapshot::also_needs`].
fn common_needs(lanes: &[Lane<'_>]) -> BTreeSet<Party> {
    if !is_indivisible(lanes) {
        return BTreeSet::new();
    }
    lanes.iter().flat_map(|lane| &lane.decided.value.items).flat_map(|item| item.needs.clone()).collect()
}

/// [`common_needs`], if a part doesn't yet wait for them all.
fn uneven_needs(lanes: &[Lane<'_>]) -> Option<BTreeSet<Party>> {
    let (all, mut items) = (common_needs(lanes), lanes.iter().flat_map(|lane| &lane.decided.value.items));
    items.any(|item| !item.needs.is_superset(&all)).then_some(all)
}

/// It covers who must agree, since that decides what happens at once.
fn digest(lanes: &[Lane<'_>]) -> String {
    let items = lanes.iter().flat_map(|lane| &lane.decided.value.items);
    hex::encode(Sha256::digest(String::from_iter(items.map(|item| format!("{}{:?}", item.digest(), item.needs)))))
}

impl JointOutcome {
    /// As the outcome of one change.
    pub fn whole(self) -> Result<Outcome<()>> {
        self.refusal.map_or(Ok(()), Err)?;
        Ok(self.request.map_or(Outcome::settled(self.is_done, ()), |request| Outcome::Requested(request.into())))
    }
}

impl JointPreview {
    pub fn needs(&self) -> BTreeSet<&Party> {
        self.parts.iter().flat_map(|(_, part)| &part.needs).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(|(_, part)| part.plan.is_empty())
    }

    /// All its parts as one.
    pub fn whole(self) -> Preview {
        let mut all =
            Preview { needs: self.needs().into_iter().cloned().collect(), digest: self.digest, ..Preview::default() };
        for (_, part) in self.parts {
            all.plan.extend(part.plan);
            all.exceptions.extend(part.exceptions);
            all.gains.extend(part.gains);
            all.losses.extend(part.losses);
            all.discards_data |= part.discards_data;
            all.note = all.note.or(part.note);
        }
        all
    }
}

impl App {
    async fn lanes(&self, actor: &Actor, parts: Vec<Part>) -> Result<Vec<Lane<'_>>> {
        let mut shares: Vec<(&Cluster, Vec<Part>)> = Vec::new();
        for part in parts {
            match shares.iter_mut().find(|(cluster, _)| cluster.name == part.stage.cluster.as_str()) {
                Some((_, share)) => share.push(part),
                None => shares.push((self.cluster(&part.stage.cluster)?, vec![part])),
            }
        }
        let lanes =
            Vec::from_iter(shares.into_iter().map(|(cluster, parts)| self.lane(actor, cluster, Arc::new(parts))));
        // Not the first to fail, so that the same input always gets the same error.
        let mut lanes = join_all(lanes).await.into_iter().collect::<Result<Vec<_>>>()?;
        if let Some(all) = uneven_needs(&lanes) {
            for lane in &mut lanes {
                lane.decided = self.decide(lane.cluster, &lane.sight, decider(&lane.parts, actor, &all)).await?;
            }
        }
        Ok(lanes)
    }

    async fn lane<'a>(&self, actor: &Actor, cluster: &'a Cluster, parts: Arc<Vec<Part>>) -> Result<Lane<'a>> {
        let sight = self.look_anew(cluster, Concern::of(parts.iter().map(|part| &part.intent))).await?;
        let decided = self.decide(cluster, &sight, decider(&parts, actor, &BTreeSet::new())).await?;
        self.rehearse_whole(cluster, &sight, &decided.value).await?;
        Ok(Lane { cluster, parts, sight, decided })
    }

    pub async fn preview_jointly(&self, actor: &Actor, wish: JointWish) -> Result<JointPreview> {
        actor.require_writer()?;
        let (lanes, mut parts) = (self.lanes(actor, wish.parts?).await?, Vec::new());
        for lane in &lanes {
            let preview = |position: usize| Preview::of_item(&lane.decided.value.items[position]);
            parts.extend(
                lane.items().map(|(stage, position)| (stage.clone(), position.map(preview).unwrap_or_default())),
            );
        }
        Ok(JointPreview { parts, digest: digest(&lanes) })
    }

    /// What needs approval is always asked for. With `terms.ask`, that takes a reason.
    pub async fn submit_jointly(&self, actor: &Actor, wish: JointWish, terms: Terms<'_>) -> Result<JointOutcome> {
        self.attempt(actor, wish.attempt, async {
            names::check_text(terms.reason, 2000).map_err(|why| Error::invalid("reason", why))?;
            let mut lanes = self.lanes(actor, wish.parts?).await?;
            let (written, request) = self.commit_lanes(actor, &mut lanes, terms).await?;
            let follow = |n: usize| self.see_through(lanes[n].cluster, &lanes[n].decided.value, &written[n], false);
            let ends = join_all(Vec::from_iter((0..lanes.len()).map(follow))).await;
            let all_wait = request.is_some() && is_indivisible(&lanes);
            let mut outcome = JointOutcome { made: Vec::new(), is_done: true, refusal: None, request: None };
            for ((lane, written), end) in lanes.iter().zip(&written).zip(ends) {
                let is_made =
                    |position: Option<usize>| !all_wait && position.is_none_or(|n| !written.requests.contains_key(&n));
                outcome
                    .made
                    .extend(lane.items().filter(|(_, position)| is_made(*position)).map(|(stage, _)| stage.clone()));
                outcome.is_done &= matches!(end, Ok((true, _)));
                if let (Err(error), None) = (end, &outcome.refusal) {
                    setbacks::mark_told(&mut *self.db().await?, &written.all()).await?;
                    outcome.refusal = Some(error);
                }
            }
            if let Some(id) = request {
                outcome.request = Some(self.stored_request(id).await?);
            }
            Ok(outcome)
        })
        .await
    }

    /// Returns what each lane has written, and the first request.
    async fn commit_lanes(
        &self,
        actor: &Actor,
        lanes: &mut [Lane<'_>],
        terms: Terms<'_>,
    ) -> Result<(Vec<Written>, Option<i64>)> {
        let all = Vec::from_iter(lanes.iter().map(|lane| lane.cluster));
        let (first, others) =
            all.split_first().ok_or_else(|| Error::invalid("environments", "Choose at least one."))?;
        let (mut desk, also_needs) = (self.lock_all(first, others).await?, common_needs(lanes));
        for lane in lanes.iter_mut() {
            desk.cluster = lane.cluster;
            if locks::revision(&mut desk.tx, &lane.cluster.name).await? != lane.decided.revision {
                lane.decided.value = desk.decide(&lane.sight, decider(&lane.parts, actor, &also_needs)).await?;
            }
        }
        if terms.expect.is_some_and(|seen| seen != digest(lanes)) || uneven_needs(lanes).is_some() {
            return Err(stale());
        }
        let (reason, mut written, mut ids, mut environments) =
            (terms.reason.trim(), Vec::new(), Vec::new(), Vec::new());
        desk.openings = Some(Vec::new());
        for lane in lanes.iter() {
            desk.cluster = lane.cluster;
            let own = desk.write(actor, &lane.decided.value, Filing { reason, run: Uuid::now_v7() }).await?;
            for (stage, id) in lane.items().filter_map(|(stage, position)| Some((stage, own.requests.get(&position?)?)))
            {
                ids.push(*id);
                environments.push(stage.environment.clone());
            }
            written.push(own);
        }
        if !ids.is_empty() {
            if terms.ask && reason.is_empty() {
                return Err(no_reason());
            }
            requests::bundle(&mut desk.tx, &ids, &environments, Uuid::now_v7()).await?;
            if is_indivisible(lanes) {
                // A part that was asked for before has brought its bundle along.
                requests::close_rest(
                    &mut desk.tx,
                    &ids,
                    RequestState::Withdrawn,
                    "It was asked for again, with other things in it.",
                )
                .await?;
            }
        }
        let openings = desk.openings.take().unwrap_or_default();
        if let Some(mut notice) = openings.first().cloned() {
            notice.teams = Vec::from_iter(BTreeSet::from_iter(openings.iter().flat_map(|one| one.teams.clone())));
            notice.for_admins = openings.iter().any(|one| one.for_admins);
            notice.text += &format!(" It is for {}.", environments.join(", "));
            desk.tell(&[notice]).await?;
        }
        desk.commit().await.map(|()| (written, ids.first().copied()))
    }
}
