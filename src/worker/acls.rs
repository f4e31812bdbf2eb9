//! Writes ACLs, and keeps track of which are the portal's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use clients::kafka::{self, Kafka, until_visible};
use engine::Step;
use model::acl::Acl;
use store::{acls, drift, history};

use super::leader::Leader;

/// The broker's ACLs, or at least those of the principals in `wanted`.
async fn read(kafka: &Kafka, wanted: &BTreeSet<Acl>) -> kafka::Result<BTreeSet<Acl>> {
    let principals: BTreeSet<&str> = wanted.iter().map(|acl| acl.principal.as_str()).collect();
    match Vec::from_iter(principals)[..] {
        [] => Ok(BTreeSet::new()),
        [only] => kafka.acls(Some(only)).await,
        _ => kafka.acls(None).await,
    }
}

impl Leader {
    /// Adds, then removes, and keeps track of which ACLs are the portal's. `copies` of another tool's never are.
    pub(super) async fn write_acls(
        &mut self,
        mut add: BTreeSet<Acl>,
        remove: BTreeSet<Acl>,
        copies: &BTreeSet<Acl>,
        present: Option<BTreeSet<Acl>>,
    ) -> anyhow::Result<BTreeMap<Acl, kafka::Result<()>>> {
        let (kafka, cluster) = (self.cluster.kafka.clone(), self.cluster.name.clone());
        let mut results = self.open_accounts(&mut add).await?;
        let present = match present {
            Some(all) => Ok(all),
            None => read(&kafka, &(&add | &remove)).await,
        };
        match present {
            Ok(present) => {
                // One that another tool made stays that tool's, and so outlives the grant.
                let lingering = acls::just_removed_among(&mut self.db, &cluster, &add).await?;
                let mut own = add.clone();
                own.retain(|acl| (!present.contains(acl) || lingering.contains(acl)) && !copies.contains(acl));
                acls::manage(&mut self.db, &cluster, &own).await?;
                let (there, absent): (BTreeSet<Acl>, _) =
                    add.union(&remove).cloned().partition(|acl| present.contains(acl) && !lingering.contains(acl));
                super::history::note_found(&mut self.db, &cluster, &there, &absent).await?;
                history::doubt_principals(&mut self.db, &cluster, &(&there & &add)).await?;
            }
            Err(why) => results.extend(std::mem::take(&mut add).into_iter().map(|acl| (acl, Err(why.clone())))),
        }
        // Two runs, because these changes are unrelated: a failed grant must not hold up a revocation.
        let adding = Vec::from_iter(add.iter().map(|acl| Step::AddAcl { acl: acl.clone() }));
        let removing = Vec::from_iter(remove.iter().map(|acl| Step::RemoveAcl { acl: acl.clone() }));
        for (acls, steps, adds) in [(&add, adding, true), (&remove, removing, false)] {
            let (began, mut done) = (Instant::now(), acls.clone());
            results.extend(acls.iter().cloned().zip(self.execute(&steps).await?));
            done.retain(|acl| results.get(acl) == Some(&Ok(())));
            match adds {
                true => history::begin(&mut self.db, &cluster, &done, Some(began.elapsed())).await?,
                false => history::end(&mut self.db, &cluster, &done, Some(began.elapsed())).await?,
            }
        }

        let [added, removed] = [add, remove].map(|mut acls| {
            acls.retain(|acl| results.get(acl) == Some(&Ok(())));
            acls
        });
        let written = &added | &removed;
        if !written.is_empty() {
            let shows = |seen: &BTreeSet<Acl>| added.is_subset(seen) && removed.is_disjoint(seen);
            let (_, noted) = tokio::join!(
                until_visible(|| read(&kafka, &written), shows),
                acls::note_observed(&mut self.db, &cluster, &added)
            );
            noted?;
            acls::forget_observed(&mut self.db, &cluster, &removed).await?;
            acls::mark_removed(&mut self.db, &cluster, &removed).await?;
            drift::remove_where(&mut self.db, &cluster, |row| {
                row.finding.acls().iter().any(|acl| written.contains(acl))
            })
            .await?;
        }
        Ok(results)
    }
}
