//! Finds the grants that don't work on the broker, as the last scan saw it.

use std::collections::BTreeSet;

use model::authorizer::Authorizer;
use model::iam;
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
    if !grants.iter().any(|grant| grant.obstacle.is_some() || iam::is_identity(&grant.principal)) {
        return Ok(());
    }
    let facts = clusters::state(db, cluster).await?.facts;
    for grant in grants {
        let is_iam = facts.platform.is_iam(&grant.principal);
        // Where ACLs can't be read, none was seen, and that says nothing.
        grant.obstacle.take_if(|_| is_iam || !facts.acls_readable);
        let arn = facts.platform.cluster_arn.as_deref().filter(|_| is_iam);
        grant.iam_policy = arn.and_then(|arn| iam::policy(arn, &grant.acls)).map(|policy| format!("{policy:#}"));
    }
    Ok(())
}
