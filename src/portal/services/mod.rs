//! Services: a team's programs, each with a Kafka user in every environment that it runs in.

mod launch;
mod promote;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use model::acl::Rule;
use model::record::{Grant, GrantStatus, KafkaUser, Password};
use model::service::Wiring;
use model::typed::TeamName;
use store::catalog::Search;
use store::groups::{self, GroupRow};
use store::services::{self, Summary};
use store::{Page, clusters, grants, users};
use time::OffsetDateTime;

use super::stages::Stage;
use super::topics::Listing;
use super::{Actor, App, Error, Result};

pub use launch::{Launched, Member, ServiceInput};

pub fn service_path(name: &str) -> String {
    format!("/services/{}", model::text::encode(name))
}

#[derive(Debug, Clone)]
pub struct Service {
    pub name: String,
    pub team: TeamName,
    pub description: String,
    /// In the order of promotion. There is at least one.
    pub instances: Vec<Instance>,
}

/// A service in one environment.
#[derive(Debug, Clone)]
pub struct Instance {
    pub stage: Stage,
    pub suffix: String,
    pub user: KafkaUser,
    pub grants: Vec<Grant>,
    pub wiring: Wiring,
    /// Those that its grants name, as of `as_of`.
    pub groups: Vec<GroupRow>,
    pub as_of: Option<OffsetDateTime>,
}

impl Instance {
    pub fn lacks_password(&self) -> bool {
        self.user.credentials.iter().any(|credential| credential.password == Password::Unset)
    }

    /// The groups, or the Streams application's id, that it may use.
    pub fn group_names(&self) -> BTreeSet<&str> {
        self.grants.iter().filter_map(|grant| grant.spec.group()).collect()
    }

    /// The final names of all that it produces and consumes.
    pub fn topics(&self) -> BTreeSet<&str> {
        self.grants.iter().flat_map(|grant| &grant.acls).filter_map(Rule::topic).collect()
    }
}

impl Service {
    pub fn instance(&self, stage: &Stage) -> Option<&Instance> {
        self.instances.iter().find(|one| one.stage == *stage)
    }
}

impl App {
    pub async fn services(&self, actor: &Actor, listing: &Listing) -> Result<Page<Summary>> {
        let Search { clusters, teams, cursor, limit, .. } = self.search(actor, None, listing)?;
        Ok(services::list(&mut *self.db().await?, &clusters, teams.as_deref(), &cursor.replace('\0', ""), limit)
            .await?)
    }

    /// By cluster and topic, the latest version of the value's schema, as far as the registries say in time.
    pub async fn schema_versions(&self, service: &Service) -> BTreeMap<(String, String), i64> {
        let topics = service.instances.iter().flat_map(|one| {
            one.topics().into_iter().take(20).map(|topic| (one.stage.cluster.clone(), topic.to_string()))
        });
        let latest = |(cluster, topic): (String, String)| async move {
            let (registry, subject) = (self.cluster(&cluster).ok()?.registry.as_ref()?, format!("{topic}-value"));
            let version = tokio::time::timeout(super::schemas::PAGE_PATIENCE, registry.versions(&subject))
                .await
                .ok()?
                .ok()?
                .pop()?;
            Some(((cluster, topic), version))
        };
        join_all(Vec::from_iter(topics).into_iter().map(latest)).await.into_iter().flatten().collect()
    }

    pub async fn service(&self, actor: &Actor, name: &str) -> Result<Service> {
        actor.require_reader()?;
        let (db, mut instances) = (&mut *self.db().await?, Vec::new());
        let all = services::deployments(db, &[name.replace('\0', "")]).await?;
        for (cluster, stage) in self.stages() {
            let found = all.iter().find(|one| one.cluster == cluster.name && one.environment == stage.environment);
            let Some(found) = found else { continue };
            let Some(user) = users::by_name(db, &cluster.name, &found.user).await? else { continue };
            let mut grants = grants::of_users(db, &cluster.name, &[user.id]).await?;
            grants.retain(|grant| grant.status != GrantStatus::Revoking);
            super::grants::note_obstacles(db, &cluster.name, &mut grants).await?;
            let suffix = cluster.suffix.suffix(&stage.environment);
            let names = Vec::from_iter(grants.iter().filter_map(|grant| grant.spec.group()));
            instances.push(Instance {
                wiring: Wiring::of(&found.service, &suffix, grants.iter().map(|grant| &grant.spec)),
                groups: groups::named(db, &cluster.name, &names).await?,
                as_of: clusters::state(db, &cluster.name).await?.activity_at,
                stage,
                suffix,
                user,
                grants,
            });
        }
        let found = instances.first().and_then(|first| first.user.service.clone().zip(first.user.team.clone()));
        let (own, team) = found.ok_or_else(|| Error::not_found(format!("There is no service named {name}.")))?;
        Ok(Service { name: own.name, team, description: own.description, instances })
    }
}
