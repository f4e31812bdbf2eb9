//! Reading the namespaces and limits that admins have given to teams.

use model::acl::Resource;
use model::limits::{Footprint, Limits};
use serde::Serialize;
use store::{limits, observed, reservations, teams, topics};
use utoipa::ToSchema;

use super::{Actor, App, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Namespace {
    pub prefix: String,
    pub team: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Allowance {
    pub team: String,
    pub limits: Limits,
    /// False while the team has the cluster's default limits.
    pub own_limits: bool,
    pub used: Footprint,
}

impl App {
    pub async fn namespaces(&self, actor: &Actor, cluster: &str) -> Result<Vec<Namespace>> {
        actor.require_reader()?;
        let held = reservations::all(&mut *self.db().await?, &self.cluster(cluster)?.name).await?.into_iter();
        Ok(held
            .filter(|held| held.is_namespace && held.name.resource == Resource::Topic)
            .map(|held| Namespace { prefix: held.name.name, team: held.team.into() })
            .collect())
    }

    /// The limits and use of every admitted team that the actor may see.
    pub async fn allowances(&self, actor: &Actor, cluster: &str) -> Result<Vec<Allowance>> {
        actor.require_reader()?;
        let (on, db) = (self.cluster(cluster)?, &mut *self.db().await?);
        let (mut all, limits) = (Vec::new(), limits::all(db, &on.name).await?);
        for team in teams::admitted(db).await?.into_iter().filter(|team| actor.sees_team(team)) {
            let (own, sizes) =
                (limits.get(&team).copied(), observed::sizes(db, &on.name, std::slice::from_ref(&team)).await?);
            all.push(Allowance {
                limits: own.unwrap_or(on.rules().limits),
                own_limits: own.is_some(),
                used: engine::footprint(&topics::all(db, &on.name, Some(&team)).await?, &sizes),
                team: team.into(),
            });
        }
        Ok(all)
    }
}
