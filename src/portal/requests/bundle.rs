//! Requests for several environments, which each party decides on at once. A request by itself is a bundle of one.

use std::collections::{BTreeMap, BTreeSet};

use engine::request::{Expiry, Request, RequestState};
use store::requests;
use time::OffsetDateTime;

use crate::portal::grants::read_expiry;
use crate::portal::{Actor, App, Error, Outcome, Result};

/// What an approver says.
#[derive(Default)]
pub struct Decision<'a> {
    /// By a request's id, the digest that the approver saw. With any here, the other requests are left alone.
    pub seen: BTreeMap<i64, &'a str>,
    /// These are declined.
    pub left_out: BTreeSet<i64>,
    /// When its grants end at the latest.
    pub expires: &'a str,
}

/// Puts together those of one bundle, the oldest first.
pub fn bundled(requests: Vec<Request>) -> Vec<Vec<Request>> {
    let (mut all, mut places) = (Vec::<Vec<Request>>::new(), BTreeMap::new());
    for request in requests {
        match request.bundle.map(|bundle| *places.entry(bundle).or_insert(all.len())).and_then(|n| all.get_mut(n)) {
            Some(own) => own.insert(0, request),
            None => all.push(vec![request]),
        }
    }
    all
}

fn expiry(text: &str) -> Result<Option<Expiry>> {
    let (at, span) = read_expiry(Some(text))?;
    match at {
        Some(at) if at <= OffsetDateTime::now_utc() => Err(Error::invalid("expires", "That time has passed.")),
        at => Ok(at.map(|at| Expiry { at, span })),
    }
}

impl App {
    pub(super) async fn bundle_of(&self, request: &Request) -> Result<Vec<Request>> {
        let Some(bundle) = request.bundle else { return Ok(vec![request.clone()]) };
        let (db, mut all) = (&mut *self.db().await?, Vec::new());
        for id in requests::ids_in(db, bundle).await? {
            all.extend(requests::by_id(db, id).await?);
        }
        Ok(all)
    }

    /// The ids of a bundle's requests that are `wanted`. With none it is `id`, whose use then says what is wrong.
    async fn chosen(&self, actor: &Actor, id: i64, wanted: impl Fn(&Request) -> bool) -> Vec<i64> {
        let all = async { self.bundle_of(&self.find_request(actor, id).await?.0).await }.await.unwrap_or_default();
        // Closing one of an indivisible bundle closes all.
        let most = if all.iter().any(Request::is_indivisible) { 1 } else { all.len() };
        let ids = Vec::from_iter(all.iter().filter(|one| wanted(one)).map(|one| one.id).take(most));
        if ids.is_empty() { vec![id] } else { ids }
    }

    /// Each environment runs by itself, so one that fails holds up no other. The outcome is true once all are approved.
    pub async fn approve(&self, actor: &Actor, id: i64, decision: &Decision<'_>) -> Result<Outcome<bool>> {
        if let Ok((asked, _)) = self.find_request(actor, id).await
            && asked.is_indivisible()
        {
            return Box::pin(self.approve_together(actor, &asked, decision)).await.map(Outcome::Done);
        }
        let is_shown = |one: &Request| decision.seen.is_empty() || decision.seen.contains_key(&one.id);
        let all = self.chosen(actor, id, |one| one.may_decide(actor) && is_shown(one)).await;
        let (left_out, kept): (Vec<i64>, Vec<i64>) = all.into_iter().partition(|id| decision.left_out.contains(id));
        let expiry = expiry(decision.expires)?;
        if kept.is_empty() {
            return Err(Error::invalid("environments", "Tick at least one, or decline the request."));
        }

        // First, so that nobody else approves them meanwhile.
        for id in left_out {
            let note = format!("{} left this environment out.", actor.author.label);
            self.close_request(actor, id, RequestState::Declined, &note).await?;
        }
        let (mut is_done, mut is_approved, mut failures) = (true, true, Vec::new());
        for &id in &kept {
            match self.approve_one(actor, id, decision.seen.get(&id).copied(), expiry).await {
                Ok(Outcome::Done(request)) => is_approved &= request.state == RequestState::Approved,
                Ok(_) => is_done = false,
                Err(error) => failures.push((id, error)),
            }
        }
        let is_partly_approved = failures.len() < kept.len();
        let Some((id, mut error)) = failures.into_iter().next() else {
            return Ok(Outcome::settled(is_done, is_approved));
        };
        if is_partly_approved {
            let environment = self.stored_request(id).await?.environment.unwrap_or_default();
            error.message = format!("Only some environments are approved. For {environment}: {}", error.message);
        }
        Err(error)
    }

    pub async fn decline(&self, actor: &Actor, id: i64, note: &str) -> Result<()> {
        for id in self.chosen(actor, id, |one| one.may_decide(actor)).await {
            self.close_request(actor, id, RequestState::Declined, note).await?;
        }
        Ok(())
    }

    pub async fn withdraw(&self, actor: &Actor, id: i64) -> Result<Request> {
        for id in self.chosen(actor, id, |one| one.may_withdraw(actor)).await {
            self.close_request(actor, id, RequestState::Withdrawn, "").await?;
        }
        self.stored_request(id).await
    }
}
