//! Compares connectors' records with Connect, and puts them back after a refusal.

use clients::kafka::KafkaError;
use engine::Work;
use engine::drift::{Drift, of_connector};
use model::record::GrantStatus;
use model::typed::{ClusterName, TeamName};
use store::changes::{self, Change};
use store::connectors::{self, Wanted};
use store::{Db, Result, grants, users};

use crate::portal::Cluster;

/// The drift of those with no change on its way, each with its team.
pub async fn findings(db: &mut Db, cluster: &Cluster) -> Result<Vec<(Drift, TeamName)>> {
    if cluster.workers.is_empty() {
        return Ok(Vec::new());
    }
    // In this order: a change is settled only once Connect has been read after it.
    let records = connectors::some(db, &cluster.name, Wanted::All).await?;
    let (busy, states) =
        (changes::busy_connectors(db, &cluster.name).await?, store::connect::states(db, &cluster.name).await?);
    let is_read = |name: &&str| states.get(*name).is_some_and(|state| state.read_at.is_some());
    let read = Vec::from_iter(cluster.workers.iter().map(|one| one.config.name.as_str()).filter(is_read));
    let (seen, mut all) = (store::connect::found(db, &cluster.name, &read, None).await?, Vec::new());
    for record in records.iter().filter(|one| {
        one.applied.is_some() && !one.deleting && !busy.contains(&one.id) && read.contains(&one.connect.as_str())
    }) {
        let found = seen.iter().find(|one| (&one.connect, &one.name) == (&record.connect, &record.name));
        all.extend(of_connector(record, found).into_iter().map(|finding| (finding, record.team.clone())));
    }
    Ok(all)
}

/// Makes the record what Connect last took, and returns the work that tidies up after that.
pub async fn put_back(db: &mut Db, cluster: &ClusterName, work: &Work) -> Result<Vec<Work>> {
    let Some(mut record) = connectors::one(db, cluster, Wanted::Id(work.connector().unwrap_or_default())).await? else {
        return Ok(Vec::new());
    };
    let own = users::some(db, cluster, &Vec::from_iter(record.user_name.clone()), &[]).await?.pop().map(|user| user.id);
    let mut tidy = Vec::new();
    match (work, record.applied.clone()) {
        (Work::DeleteConnector { user, .. }, _) => {
            record.deleting = false;
            if let Some(user) = user {
                users::set_deleting(db, *user, false).await?;
            }
        }
        (_, None) if !record.sent && !record.deleting => {
            if let Some(user) = own {
                users::set_deleting(db, user, true).await?;
            }
            return connectors::remove(db, record.id)
                .await
                .map(|()| Vec::from_iter(own.map(|user| Work::DeleteUser { user })));
        }
        (Work::Connector { put: true, grants, .. }, Some(applied))
            if applied != record.settings || !grants.is_empty() =>
        {
            (record.settings, record.version) = (applied, record.version + 1);
            for from in [GrantStatus::Pending, GrantStatus::Active] {
                grants::move_status(db, grants, from, GrantStatus::Revoking).await?;
            }
            tidy.extend(grants.iter().map(|grant| Work::Revoke { grant: *grant }));
        }
        _ => {}
    }
    connectors::put(db, cluster, &[&record]).await.map(|()| tidy)
}

/// Refuses changes to one connector. Run it under the cluster's lock.
pub async fn take_back(db: &mut Db, cluster: &ClusterName, batch: &[&Change], why: &KafkaError) -> Result<()> {
    for change in batch {
        for work in put_back(db, cluster, &change.work).await? {
            changes::queue(db, cluster, None, &work).await?;
        }
        changes::refuse(db, change.id, why).await?;
    }
    Ok(())
}
