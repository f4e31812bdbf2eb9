//! Finds the grants that don't work on the broker, as the last scan saw it.

use std::collections::BTreeSet;

use model::authorizer::Authorizer;
use model::record::{Grant, GrantStatus};
use model::typed::ClusterName;
use store::{Db, acls, clusters};

use crate::portal::Result;

pub async fn note_obstacles(db: &mut Db, cluster: &ClusterName, grants: &mut [Grant]) -> Result<()> {
    let names: BTreeSet<&str> = grants.iter().flat_map(|grant| &grant.acls).map(|rule| rule.name.as_str()).collect();
    if names.is_empty() {
        return Ok(());
    }
    let seen: Authorizer = acls::observed_on(db, cluster, &Vec::from_iter(names)).await?.into_iter().collect();
    for grant in grants.iter_mut().filter(|grant| grant.status == GrantStatus::Active) {
        grant.obstacle = seen.obstacle(&grant.principal, &grant.acls);
    }
    // Where ACLs can't be read, none was seen, and that says nothing.
    if grants.iter().any(|grant| grant.obstacle.is_some()) && !clusters::state(db, cluster).await?.facts.acls_readable {
        grants.iter_mut().for_each(|grant| grant.obstacle = None);
    }
    Ok(())
}
