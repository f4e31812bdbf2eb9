//! Namespaces and limits, which admins give to teams.

use model::acl::Resource;
use model::audit::Entry;
use model::grant::check_prefix;
use model::ownership::Name;
use model::quota::{Footprint, Limits};
use serde::Serialize;
use store::{grants, reservations, teams};
use utoipa::ToSchema;

use super::desk::Desk;
use super::outside::Wants;
use super::{Actor, App, Error, Problems, Result, rules};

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

/// A namespace takes in the groups and transactional ids under its prefix too, as Streams names all three alike.
const KINDS: [Resource; 3] = [Resource::Topic, Resource::Group, Resource::TransactionalId];

impl App {
    pub async fn namespaces(&self, actor: &Actor, cluster: &str) -> Result<Vec<Namespace>> {
        actor.require_reader()?;
        let held = reservations::all(&mut *self.db().await?, &self.cluster(cluster)?.name).await?.into_iter();
        Ok(held
            .filter(|held| held.is_namespace && held.name.resource == Resource::Topic)
            .map(|held| Namespace { prefix: held.name.name, team: held.team })
            .collect())
    }

    pub async fn create_namespace(&self, actor: &Actor, cluster: &str, prefix: &str, team: &str) -> Result<Namespace> {
        self.attempt(actor, Entry::new("namespace.create", prefix).on(cluster).team(team), async {
            actor.require_admin()?;
            let (cluster, prefix) = (self.cluster(cluster)?, prefix.trim());
            check_prefix(prefix).map_err(|why| Error::invalid("prefix", why))?;
            let outside = self.look(cluster, &Wants { topic_names: true, access: true, ..Wants::default() }).await?;
            let mut desk = Desk::open(self, actor, cluster).await?.seeing(&outside);
            desk.admitted("team", team).await?;
            for resource in KINDS {
                let holders = desk.holders(Name::prefix(resource, prefix), team).await?;
                holders.open_to(team).map_err(|error| error.at("prefix"))?;
                if let Some(held) = holders.reservations.iter().find(|held| held.is_namespace) {
                    return Err(Error::conflict(format!(
                        "{team} has the namespace {} already, which overlaps this.",
                        held.name.name
                    ))
                    .at("prefix"));
                }
                reservations::put(&mut desk.tx, &cluster.name, &holders.name, team, true).await?;
            }
            desk.record(Entry::new("namespace.create", prefix).team(team)).await?;
            desk.commit().await.map(|_| Namespace { prefix: prefix.into(), team: team.into() })
        })
        .await
    }

    /// The team keeps its topics, and the groups and ids that its grants name.
    pub async fn delete_namespace(&self, actor: &Actor, cluster: &str, prefix: &str) -> Result<()> {
        self.attempt(actor, Entry::new("namespace.delete", prefix).on(cluster), async {
            actor.require_admin()?;
            let mut desk = Desk::open(self, actor, self.cluster(cluster)?).await?;
            let held = reservations::all(&mut desk.tx, cluster)
                .await?
                .into_iter()
                .find(|held| held.is_namespace && held.name.name == prefix);
            let team =
                held.ok_or_else(|| Error::not_found(format!("There is no namespace {prefix} on {cluster}.")))?.team;
            for resource in KINDS {
                reservations::remove(&mut desk.tx, cluster, &Name::prefix(resource, prefix)).await?;
            }
            for grant in grants::all(&mut desk.tx, cluster).await? {
                for name in grant
                    .acls
                    .iter()
                    .filter_map(Name::of)
                    .filter(|name| Name::prefix(name.resource, prefix).contains(name))
                {
                    if name.is_prefix() && name.resource == Resource::Topic {
                        return Err(Error::conflict(format!(
                            "{} has a grant on this prefix ({}). Revoke it first.",
                            grant.user,
                            grant.spec.summary()
                        )));
                    }
                    reservations::put(&mut desk.tx, cluster, &name, &team, false).await?;
                }
            }
            desk.record(Entry::new("namespace.delete", prefix).team(team.as_str())).await?;
            desk.commit().await.map(drop)
        })
        .await
    }

    /// The limits and use of every admitted team that the actor may see.
    pub async fn allowances(&self, actor: &Actor, cluster: &str) -> Result<Vec<Allowance>> {
        actor.require_reader()?;
        let (on, db) = (self.cluster(cluster)?, &mut *self.db().await?);
        let mut all = Vec::new();
        for team in teams::admitted(db).await?.into_iter().filter(|team| actor.sees_team(team)) {
            let own = reservations::limits(db, cluster, &team).await?;
            all.push(Allowance {
                limits: own.unwrap_or(on.limits),
                own_limits: own.is_some(),
                used: rules::footprint(db, cluster, &team).await?,
                team,
            });
        }
        Ok(all)
    }

    /// With `None`, the team returns to the cluster's default. What it has already is left as it is.
    pub async fn set_limits(&self, actor: &Actor, cluster: &str, team: &str, limits: Option<Limits>) -> Result<()> {
        self.attempt(actor, Entry::new("limits.set", team).on(cluster).team(team), async {
            actor.require_admin()?;
            let mut problems = Problems::default();
            let given = limits.unwrap_or_default();
            let counts = [("topics", given.topics), ("partitions", given.partitions)].into_iter();
            problems.extend(
                counts
                    .filter(|(_, n)| n.is_some_and(|n| n < 0))
                    .map(|(field, _)| (field, "Enter 0 or more, or leave it empty.".to_string())),
            );
            problems.extend(given.quota.problems());
            problems.finish()?;
            let mut desk = Desk::open(self, actor, self.cluster(cluster)?).await?;
            desk.admitted("team", team).await?;
            let before = reservations::limits(&mut desk.tx, cluster, team).await?;
            reservations::set_limits(&mut desk.tx, cluster, team, limits).await?;
            desk.record(Entry::new("limits.set", team).team(team).before(before).after(limits)).await?;
            desk.commit().await.map(drop)
        })
        .await
    }
}

impl Desk<'_> {
    /// The refusal for a name outside the team's namespaces, where the cluster requires one.
    pub async fn namespace_rule(&mut self, team: &str) -> Result<String> {
        let mut held = reservations::all(&mut self.tx, &self.cluster.name).await?;
        held.retain(|held| held.is_namespace && held.team == team && held.name.resource == Resource::Topic);
        let prefixes: Vec<&str> = held.iter().map(|held| held.name.name.as_str()).collect();
        let advice = if prefixes.is_empty() {
            format!("{team} has none yet, and an admin can reserve one")
        } else {
            format!("Start the name with {}", prefixes.join(" or "))
        };
        Ok(format!("This cluster's policy wants every topic in a namespace. {advice}."))
    }
}
