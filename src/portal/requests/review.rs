//! Closes the open requests that can only fail.

use std::sync::Arc;
use std::time::Duration;

use engine::request::{Filed, Request, RequestState};
use engine::{Concern, Snapshot};
use store::requests;

use super::case::{Case, cause};
use crate::portal::duties::portal;
use crate::portal::{App, Cluster, Result};

/// Time for a write to reach every broker, between the look that finds a request hopeless and the one that confirms it.
const SECOND_LOOK: Duration = Duration::from_secs(1);

impl App {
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
