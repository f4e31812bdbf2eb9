//! Approving an indivisible bundle, in one transaction. Its requests have the same approvers, and change only records.

use engine::request::{Request, RequestState};
use engine::{Concern, Intent, Snapshot};
use model::audit::Entry;

use super::Decision;
use super::approve::{Hearing, failed};
use crate::portal::road::{Desk, Sight, stale};
use crate::portal::{Actor, App, Cluster, Error, Result};

/// A cluster where the change had nothing to do when it was asked for, and so has no request.
struct Bystander<'a> {
    cluster: &'a Cluster,
    rest: Intent,
    sight: Sight,
}

impl Desk<'_> {
    /// Fails the hearing's request, and with that its bundle.
    async fn fail(mut self, actor: &Actor, hearing: &Hearing<'_>, error: Error) -> Result<bool> {
        self.sign(actor, &hearing.case, &Err(error.clone())).await?;
        self.commit().await.and(Err(failed(&error)))
    }
}

impl App {
    async fn hear_all(&self, actor: &Actor, asked: &Request, decision: &Decision<'_>) -> Result<Vec<Hearing<'_>>> {
        let mut hearings = Vec::new();
        for one in self.bundle_of(asked).await? {
            if one.id != asked.id && one.state != RequestState::Open {
                continue;
            }
            let expect = decision.seen.get(&one.id).copied();
            if expect.is_none() && !decision.seen.is_empty() {
                return Err(stale());
            }
            hearings.push(self.hear(actor, one, expect, None).await?);
        }
        Ok(hearings)
    }

    async fn bystanders(&self, hearings: &[Hearing<'_>]) -> Result<Vec<Bystander<'_>>> {
        let mut all = Vec::new();
        let Some(rest) = hearings.first().and_then(|one| one.case.filed.action.elsewhere()) else { return Ok(all) };
        for name in self.cluster_names() {
            let cluster = self.cluster(&name)?;
            if hearings.iter().all(|one| one.cluster.name != cluster.name) {
                let sight = self.look(cluster, Concern::of([&rest])).await?;
                all.push(Bystander { cluster, rest: rest.clone(), sight });
            }
        }
        Ok(all)
    }

    /// Returns whether the requests have run.
    pub(super) async fn approve_together(
        &self,
        actor: &Actor,
        asked: &Request,
        decision: &Decision<'_>,
    ) -> Result<bool> {
        self.attempt(actor, Entry::new("request.approve", format!("#{}", asked.id)), async {
            asked.require_decider(actor)?;
            if !decision.left_out.is_empty() {
                return Err(Error::invalid(
                    "environments",
                    "A transfer is accepted on every cluster, or else declined.",
                ));
            }
            let hearings = self.hear_all(actor, asked, decision).await?;
            let (bystanders, (first, others)) =
                (self.bystanders(&hearings).await?, hearings.split_first().ok_or_else(stale)?);
            let others =
                Vec::from_iter(others.iter().map(|one| one.cluster).chain(bystanders.iter().map(|one| one.cluster)));
            let (mut desk, mut plans) = (self.lock_all(first.cluster, &others).await?, Vec::new());
            for one in &hearings {
                desk.cluster = one.cluster;
                match one.settled(desk.decide(&one.sight, one.decider()).await?)? {
                    Ok(plan) => plans.push(Ok(plan)),
                    Err(error) => return desk.fail(actor, one, error).await,
                }
            }
            for Bystander { cluster, rest, sight } in bystanders {
                desk.cluster = cluster;
                let (case, name) = (first.case.clone(), cluster.name.clone());
                let check = move |snapshot: &mut Snapshot| Ok(case.leaves_nothing(snapshot, &rest, &name));
                if let Err(error) = desk.decide(&sight, check).await? {
                    desk.cluster = first.cluster;
                    return desk.fail(actor, first, error).await;
                }
            }
            let mut has_run = false;
            for (one, plan) in hearings.iter().zip(&plans) {
                desk.cluster = one.cluster;
                has_run = desk.sign(actor, &one.case, plan).await?.1.is_some();
            }
            desk.commit().await.map(|()| has_run)
        })
        .await
    }
}
