//! Approving a request, and closing those that can only fail.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;
use std::sync::Arc;
use std::time::Duration;

use engine::request::{Expiry, Filed, Request, RequestState};
use engine::{Asker, Concern, Item, Plan, Snapshot, Stance};
use model::audit::Entry;
use model::record::ManagedBy;
use store::changes::{self, Additions};
use store::{requests, sources};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::portal::duties::portal;
use crate::portal::road::{Filing, decide_one, stale};
use crate::portal::{Actor, App, Cluster, Error, Kind, Outcome, Result};

/// Time for a write to reach every broker, between the look that finds a request hopeless and the one that confirms it.
const SECOND_LOOK: Duration = Duration::from_secs(1);

/// An open request, with all that it takes to decide it again.
struct Case {
    request: Request,
    filed: Filed,
    /// With the standing that they have now.
    requester: Result<Actor>,
    source: Option<ManagedBy>,
    /// Those of the apply that filed it.
    additions: Additions,
    /// What the approver at hand sets.
    expiry: Option<(Vec<usize>, Expiry)>,
}

impl Case {
    /// Readies the snapshot for this request, and returns who it runs as.
    fn enter(&self, snapshot: &mut Snapshot) -> Result<&Actor> {
        let requester = self.requester.as_ref().map_err(Error::clone)?;
        snapshot.source.clone_from(&self.source);
        snapshot.speak_for(requester);
        Ok(requester)
    }

    fn still_holds(&self, item: &Item) -> Result<()> {
        self.request.still_holds(&self.filed, item)?;
        let called_off = self.additions.obstacle(&item.turn.awaits).filter(|why| !why.is_transient());
        called_off.map_or(Ok(()), |why| Err(Error::conflict(why.message)))
    }

    fn plan(&self, snapshot: &mut Snapshot) -> Result<Plan> {
        let requester = self.enter(snapshot)?;
        let mut request = self.request.clone();
        if let Some((parties, expiry)) = &self.expiry {
            parties.iter().for_each(|n| request.approvals[*n].expiry = Some(*expiry));
        }
        let expiries = request.expiries(snapshot.now);
        if expiries.is_empty() {
            let plan = decide_one(snapshot, &self.filed.action, requester, Stance::Approved)?;
            return self.still_holds(plan.items.first().unwrap_or(&Item::default())).map(|()| plan);
        }
        // What was asked for must hold as it was shown, before it is cut short.
        self.still_holds(&snapshot.try_out(&self.filed.action, Asker { actor: requester, stance: Stance::Approved }))?;
        snapshot.expiries = expiries;
        decide_one(snapshot, &self.filed.action, requester, Stance::Approved)
    }

    /// `None` if it is too early to say. The snapshot stays as it is.
    fn prospect(&self, snapshot: &mut Snapshot) -> Option<Result<Item>> {
        let item = match self.enter(snapshot) {
            Ok(actor) => snapshot.try_out(&self.filed.action, Asker { actor, stance: Stance::Approved }),
            Err(error) => return Some(Err(error)),
        };
        match self.still_holds(&item) {
            Err(error) if item.is_in_flux || is_passing(&error) => None,
            outcome => Some(outcome.map(|()| item)),
        }
    }
}

/// A refusal is of the requester, and would read as one of the approver.
fn cause(error: &Error) -> String {
    format!(
        "{}{}",
        if error.kind == Kind::Forbidden { "Whoever asked for it no longer may. " } else { "" },
        error.message
    )
}

fn is_passing(error: &Error) -> bool {
    matches!(error.kind, Kind::Internal | Kind::Unavailable)
}

impl App {
    async fn cases(&self, cluster: &Cluster, all: Vec<Request>) -> Result<Vec<Case>> {
        let (db, mut requesters, mut cases) = (&mut *self.db().await?, BTreeMap::new(), Vec::new());
        let known = sources::all(db, &cluster.name).await?;
        let additions =
            changes::additions(db, &all.iter().filter_map(|request| request.run).collect::<Vec<_>>()).await?;
        for request in all {
            // One that a later release has filed is left to that release.
            let (Ok(filed), by) = (request.filed(), (request.person_id, request.token_id)) else { continue };
            if let Vacant(unknown) = requesters.entry(by) {
                unknown.insert(self.actor_of(db, by.0, by.1).await?.filter(Actor::may_write));
            }
            cases.push(Case {
                expiry: None,
                requester: requesters[&by]
                    .clone()
                    .ok_or_else(|| Error::conflict("Whoever asked for it no longer may.")),
                source: known.iter().find(|source| Some(source.id) == filed.source).cloned(),
                additions: request.run.and_then(|run| additions.get(&run)).cloned().unwrap_or_default(),
                request,
                filed,
            });
        }
        Ok(cases)
    }

    /// The last approval runs the change, as its requester. If it can no longer be done as asked, the request fails,
    /// and the error says why. `expect` is the digest that the approver saw.
    pub(super) async fn approve_one(
        &self,
        actor: &Actor,
        id: i64,
        expect: Option<&str>,
        expiry: Option<Expiry>,
    ) -> Result<Outcome<Request>> {
        self.attempt(actor, Entry::new("request.approve", format!("#{id}")), async {
            let (request, cluster) = self.find_request(actor, id).await?;
            request.require_decider(actor)?;
            if expect.is_some_and(|seen| request.digest.as_deref() != Some(seen)) {
                return Err(stale());
            }
            let unreadable =
                || Error::conflict("A later release of Topicdesk filed this request, and only that can run it.");
            let mut case = self.cases(cluster, vec![request]).await?.pop().ok_or_else(unreadable)?;
            case.requester.iter_mut().for_each(|who| who.author.request_id.clone_from(&actor.author.request_id));
            if expiry.is_some() && !case.filed.action.grants() {
                return Err(Error::invalid("expires", "This request makes no grant, so nothing can expire."));
            }
            case.expiry = expiry.map(|expiry| (case.request.open_to(actor), expiry));
            self.decide_on(actor, cluster, Arc::new(case)).await
        })
        .await
    }

    async fn decide_on(&self, actor: &Actor, cluster: &Cluster, case: Arc<Case>) -> Result<Outcome<Request>> {
        let (sight, asked) = (self.look_anew(cluster, Concern::of([&case.filed.action])).await?, case.clone());
        let decide = move |snapshot: &mut Snapshot| Ok(asked.plan(snapshot));
        let first = self.decide(cluster, &sight, decide.clone()).await?;
        let rehearsed = match &first.value {
            Ok(plan) => self.rehearse_whole(cluster, &sight, plan).await,
            Err(_) => Ok(()),
        };
        let (mut desk, plan) = self.lock_for(cluster, &sight, first, decide).await?;
        let plan = match rehearsed.and(plan) {
            Err(error) if is_passing(&error) => return Err(error),
            // What can't be seen just now may be all that differs.
            Err(error) if !sight.is_whole(cluster) && case.requester.is_ok() => {
                let why = format!(
                    "{} or its registry doesn't answer, so this can't be checked. {}",
                    cluster.name, error.message
                );
                return Err(Error::new(Kind::Unavailable, why));
            }
            plan => plan,
        };

        let mut request = desk.request(case.request.id).await?;
        request.require_decider(actor)?;
        // Meanwhile the request may have followed its topic, or another approver may have set an expiry.
        let now = OffsetDateTime::now_utc();
        if request.action != case.request.action || request.expiries(now) != case.request.expiries(now) {
            return Err(stale());
        }
        for n in request.open_to(actor) {
            let approval = &mut request.approvals[n];
            (approval.by, approval.person_id) = (Some(actor.author.label.clone()), actor.author.person_id);
            approval.expiry = case.expiry.as_ref().map(|(_, expiry)| *expiry);
        }
        let term = case.expiry.as_ref().map(|(_, expiry)| format!("Only {}.", expiry.in_words()));
        desk.record(actor, [request.entry("request.approve").detail(term.unwrap_or_default())]).await?;
        let mut written = None;
        match (&plan, &case.requester) {
            (Err(error), _) => (request.state, request.note) = (RequestState::Failed, cause(error)),
            (Ok(plan), Ok(requester)) if request.approvals.iter().all(|approval| approval.by.is_some()) => {
                let run = request.run.unwrap_or_else(Uuid::now_v7);
                let mut requester = requester.clone();
                requester.author.approved_by = request.approvals.iter().filter_map(|one| one.by.clone()).collect();
                requester.author.approved_by.dedup();
                written = Some(desk.write(&requester, plan, Filing { reason: "", run }).await?);
                request.state = RequestState::Approved;
            }
            (Ok(_), _) => {}
        }
        desk.conclude(&request, &written.as_ref().map(|written| written.all()).unwrap_or_default()).await?;
        desk.commit().await?;

        let failed = |error: Error| {
            Error::conflict(format!("This can no longer be done as asked, so nothing was changed. {}", cause(&error)))
        };
        let is_done = match (plan.map_err(failed)?, written) {
            (plan, Some(written)) => self.see_through(cluster, &plan, &written, false).await?.0,
            (_, None) => true,
        };
        Ok(Outcome::settled(is_done, request))
    }

    /// Closes each open request that can only fail, with the reason. One that has no digest yet gets it.
    pub async fn review_requests(&self, cluster: &Cluster) -> Result<()> {
        let open = requests::open_on(&mut *self.db().await?, &cluster.name).await?;
        if open.is_empty() {
            return Ok(());
        }
        let by_scan = |case: &Arc<Case>| Concern::of([&case.filed.action]).as_scanned;
        let (scanned, others) = self.cases(cluster, open).await?.into_iter().map(Arc::new).partition(by_scan);
        for cases in [scanned, others] {
            let due = self.review(cluster, cases, false).await?;
            if !due.is_empty() {
                tokio::time::sleep(SECOND_LOOK).await;
                self.review(cluster, due, true).await?;
            }
        }
        Ok(())
    }

    /// Returns the cases that something is to be done about, and with `acts` does it.
    async fn review(&self, cluster: &Cluster, cases: Vec<Arc<Case>>, acts: bool) -> Result<Vec<Arc<Case>>> {
        if cases.is_empty() {
            return Ok(cases);
        }
        let sight = self.look(cluster, Concern::of(cases.iter().map(|case| &case.filed.action))).await?;
        if !sight.is_whole(cluster) {
            return Ok(Vec::new());
        }
        let decide = move |snapshot: &mut Snapshot| {
            let prospects = cases.iter().filter_map(|case| Some((case.clone(), case.prospect(snapshot)?)));
            Ok(prospects.filter(|(case, item)| item.is_err() || case.filed.effect.is_none()).collect::<Vec<_>>())
        };
        let first = self.decide(cluster, &sight, decide.clone()).await?;
        if !acts || first.value.is_empty() {
            return Ok(first.value.into_iter().map(|(case, _)| case).collect());
        }
        let (mut desk, due) = self.lock_for(cluster, &sight, first, decide).await?;
        for (case, prospect) in due {
            let request = desk.request(case.request.id).await?;
            match prospect {
                // It was decided meanwhile, has followed its topic, or a later apply has asked for it again.
                _ if request.state != RequestState::Open
                    || (request.run, &request.action) != (case.request.run, &case.request.action) => {}
                Ok(item) => {
                    let filed = Filed::new(case.filed.action.clone(), &item, case.filed.source);
                    requests::stamp(&mut desk.tx, request.id, &filed, &item).await?;
                }
                Err(error) => {
                    let request = Request { state: RequestState::Failed, note: cause(&error), ..request };
                    desk.record(&portal(), [request.entry("request.fail").detail(&request.note)]).await?;
                    desk.conclude(&request, &[]).await?;
                }
            }
        }
        desk.commit().await.map(|()| Vec::new())
    }
}
