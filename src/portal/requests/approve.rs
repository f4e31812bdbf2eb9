//! Approving a request.

use std::sync::Arc;

use engine::request::{Expiry, Request, RequestState};
use engine::{Concern, Plan, Snapshot};
use model::audit::Entry;
use time::OffsetDateTime;
use uuid::Uuid;

use super::case::{Case, cause, is_passing};
use crate::portal::road::{Desk, Filing, Sight, Written, stale};
use crate::portal::{Actor, App, Cluster, Error, Kind, Outcome, Result};

/// A request that is about to be approved, with its cluster as it is now.
pub(super) struct Hearing<'a> {
    pub cluster: &'a Cluster,
    pub case: Arc<Case>,
    pub sight: Sight,
}

impl Hearing<'_> {
    pub fn decider(&self) -> impl FnOnce(&mut Snapshot) -> Result<Result<Plan>> + Clone + Send + use<> {
        let case = self.case.clone();
        move |snapshot| Ok(case.plan(snapshot))
    }

    /// The inner error fails the request. With the outer one, it stays open.
    pub fn settled(&self, plan: Result<Plan>) -> Result<Result<Plan>> {
        match plan {
            Err(error) if is_passing(&error) => Err(error),
            // What can't be seen just now may be all that differs.
            Err(error) if !self.sight.is_whole(self.cluster) && self.case.requester.is_ok() => {
                let why = format!(
                    "{} or its registry doesn't answer, so this can't be checked. {}",
                    self.cluster.name, error.message
                );
                Err(Error::new(Kind::Unavailable, why))
            }
            plan => Ok(plan),
        }
    }
}

pub(super) fn failed(error: &Error) -> Error {
    Error::conflict(format!("This can no longer be done as asked, so nothing was changed. {}", cause(error)))
}

impl Desk<'_> {
    /// Records an approval. The last one writes the plan, and one with no plan fails the request.
    pub(super) async fn sign(
        &mut self,
        actor: &Actor,
        case: &Case,
        plan: &Result<Plan>,
    ) -> Result<(Request, Option<Written>)> {
        let mut request = self.request(case.request.id).await?;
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
        self.record(actor, [request.entry("request.approve").detail(term.unwrap_or_default())]).await?;
        let mut written = None;
        match (plan, &case.requester) {
            (Err(error), _) => (request.state, request.note) = (RequestState::Failed, cause(error)),
            (Ok(plan), Ok(requester)) if request.approvals.iter().all(|approval| approval.by.is_some()) => {
                let run = request.run.unwrap_or_else(Uuid::now_v7);
                let mut requester = requester.clone();
                requester.author.approved_by = request.approvals.iter().filter_map(|one| one.by.clone()).collect();
                requester.author.approved_by.dedup();
                written = Some(self.write(&requester, plan, Filing { reason: "", run }).await?);
                request.state = RequestState::Approved;
            }
            (Ok(_), _) => {}
        }
        self.conclude(&request, &written.as_ref().map(|written| written.all()).unwrap_or_default()).await?;
        Ok((request, written))
    }
}

impl App {
    /// `expect` is the digest that the approver saw.
    pub(super) async fn hear(
        &self,
        actor: &Actor,
        request: Request,
        expect: Option<&str>,
        expiry: Option<Expiry>,
    ) -> Result<Hearing<'_>> {
        request.require_decider(actor)?;
        let cluster = self.cluster(&request.cluster)?;
        if expect.is_some_and(|seen| request.digest.as_deref().unwrap_or_default() != seen) {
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
        let sight = self.look_anew(cluster, Concern::of([&case.filed.action])).await?;
        Ok(Hearing { cluster, case: Arc::new(case), sight })
    }

    /// The last approval runs the change, as its requester. If it can no longer be done as asked, the request fails,
    /// and the error says why.
    pub(super) async fn approve_one(
        &self,
        actor: &Actor,
        id: i64,
        expect: Option<&str>,
        expiry: Option<Expiry>,
    ) -> Result<Outcome<Request>> {
        self.attempt(actor, Entry::new("request.approve", format!("#{id}")), async {
            let hearing = self.hear(actor, self.find_request(actor, id).await?.0, expect, expiry).await?;
            let Hearing { cluster, case, sight } = &hearing;
            let first = self.decide(cluster, sight, hearing.decider()).await?;
            let rehearsed = match &first.value {
                Ok(plan) => self.rehearse_whole(cluster, sight, plan).await,
                Err(_) => Ok(()),
            };
            let (mut desk, plan) = self.lock_for(cluster, sight, first, hearing.decider()).await?;
            let plan = hearing.settled(rehearsed.and(plan))?;
            let (request, written) = desk.sign(actor, case, &plan).await?;
            desk.commit().await?;
            let is_done = match (plan.map_err(|error| failed(&error))?, written) {
                (plan, Some(written)) => self.see_through(cluster, &plan, &written, false).await?.0,
                (_, None) => true,
            };
            Ok(Outcome::settled(is_done, request))
        })
        .await
    }
}
