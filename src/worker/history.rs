//! Keeps the history of a cluster's ACLs.

use std::collections::BTreeSet;

use model::acl::Acl;
use model::typed::ClusterName;
use store::{Db, Result, history};

/// After a read of all ACLs. `recorded` is what the history has, if that is known without asking.
pub async fn note_scan(
    db: &mut Db,
    cluster: &ClusterName,
    recorded: Option<&BTreeSet<Acl>>,
    seen: &BTreeSet<Acl>,
) -> Result<()> {
    let asked = if recorded.is_some() { BTreeSet::new() } else { history::current(db, cluster).await? };
    let recorded = recorded.unwrap_or(&asked);
    history::end(db, cluster, &(recorded - seen), None).await?;
    history::begin(db, cluster, &(seen - recorded), None).await
}

/// Before ACLs are written. Another tool may have made or removed them since the last scan, and at another time than ours.
pub async fn note_found(
    db: &mut Db,
    cluster: &ClusterName,
    there: &BTreeSet<Acl>,
    absent: &BTreeSet<Acl>,
) -> Result<()> {
    history::begin(db, cluster, there, None).await?;
    history::end(db, cluster, absent, None).await
}
