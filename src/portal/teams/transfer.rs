//! The wish to hand some or all of what a team has to another.

use std::collections::BTreeSet;

use engine::{Holdings, Intent};
use model::audit::Entry;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::portal::road::Part;
use crate::portal::stages::Stage;
use crate::portal::{Actor, App, Error, JointWish, Result, Standing};

/// Services move on every cluster. The other names are of one.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Handover {
    /// The team that gets it.
    #[schema(required)]
    pub to: String,
    /// All that the team has, on every cluster.
    pub everything: bool,
    pub services: BTreeSet<String>,
    pub cluster: String,
    pub topics: BTreeSet<String>,
    pub users: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub namespaces: BTreeSet<String>,
    pub connectors: BTreeSet<String>,
    /// For those who must agree.
    pub reason: String,
}

impl App {
    pub async fn wish_transfer(&self, actor: &Actor, from: &str, input: &Handover) -> JointWish {
        let parts = self.transfer_parts(actor, from, input.clone()).await;
        JointWish { attempt: Entry::new("team.transfer", from).team(from), parts }
    }

    async fn transfer_parts(&self, actor: &Actor, from: &str, input: Handover) -> Result<Vec<Part>> {
        let Handover { to, everything, services, cluster, topics, users, groups, namespaces, connectors, .. } = input;
        let (from, to) = (self.team_spelling(from).await?, self.team_spelling(to.trim()).await?);
        actor.require(Standing::Owner, from.as_str())?;
        self.team(actor, &from).await?;
        let local = Holdings { topics, users, groups, namespaces, connectors, ..Holdings::default() };
        let names_local = local != Holdings::default();
        if to.is_empty() {
            return Err(Error::invalid("to", "Choose the team that gets it."));
        } else if everything == (names_local || !services.is_empty()) {
            return Err(Error::invalid("everything", "Choose everything, or else name what to transfer."));
        } else if everything && !cluster.is_empty() {
            return Err(Error::invalid("cluster", "Everything is on every cluster, so name none."));
        } else if names_local && self.cluster(&cluster).is_err() {
            return Err(Error::invalid("cluster", "Choose the cluster that they are on."));
        }
        for name in &services {
            let is_theirs = self.service(actor, name).await.is_ok_and(|found| {
                found.name == *name && found.instances.iter().any(|one| one.user.team.as_deref() == Some(&from))
            });
            if !is_theirs {
                return Err(Error::invalid("services", format!("The team {from} has no service {name:.300}.")));
            }
        }
        // Also where a service doesn't run, since it may by the time that the locks are taken.
        let is_concerned = |name: &String| everything || !services.is_empty() || *name == cluster;
        let part = |name: String| {
            let named = if name == cluster { local.clone() } else { Holdings::default() };
            let what = Holdings { everything, services: services.clone(), ..named };
            let intent = Intent::TransferHoldings { from: from.as_str().into(), to: to.as_str().into(), what };
            Part { stage: Stage { cluster: name.clone(), environment: name }, intent }
        };
        Ok(self.cluster_names().into_iter().map(String::from).filter(is_concerned).map(part).collect())
    }
}
