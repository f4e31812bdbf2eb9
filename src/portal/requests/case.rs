//! An open request, decided again on the records as they are now.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;

use engine::request::{Expiry, Filed, Request};
use engine::{Asker, Intent, Item, Plan, Snapshot, Stance};
use model::record::ManagedBy;
use store::changes::{self, Additions};
use store::sources;

use crate::portal::road::decide_one;
use crate::portal::{Actor, App, Cluster, Error, Kind, Result};

/// With all that it takes to decide it again.
pub(super) struct Case {
    pub request: Request,
    pub filed: Filed,
    /// With the standing that they have now.
    pub requester: Result<Actor>,
    source: Option<ManagedBy>,
    /// Those of the apply that filed it.
    additions: Additions,
    /// What the approver at hand sets.
    pub expiry: Option<(Vec<usize>, Expiry)>,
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

    pub fn plan(&self, snapshot: &mut Snapshot) -> Result<Plan> {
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

    /// Fails if `rest`, the same change on a cluster that has no request for it, has something to do there by now.
    pub fn leaves_nothing(&self, snapshot: &mut Snapshot, rest: &Intent, cluster: &str) -> Result<()> {
        let actor = self.enter(snapshot)?;
        let item = snapshot.try_out(rest, Asker { actor, stance: Stance::Approved });
        if item.is_empty() {
            return Ok(());
        }
        let what = item.lines.first().map(|line| format!(" ({})", line.text)).unwrap_or_default();
        Err(Error::conflict(format!("It would now take in something on {cluster} that nobody was shown{what}.")))
    }

    /// `None` if it is too early to say. The snapshot stays as it is.
    pub fn prospect(&self, snapshot: &mut Snapshot) -> Option<Result<Item>> {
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
pub(super) fn cause(error: &Error) -> String {
    format!(
        "{}{}",
        if error.kind == Kind::Forbidden { "Whoever asked for it no longer may. " } else { "" },
        error.message
    )
}

pub(super) fn is_passing(error: &Error) -> bool {
    matches!(error.kind, Kind::Internal | Kind::Unavailable)
}

impl App {
    pub(super) async fn cases(&self, cluster: &Cluster, all: Vec<Request>) -> Result<Vec<Case>> {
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
}
