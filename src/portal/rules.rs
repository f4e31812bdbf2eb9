//! Holds a change to the cluster's policy and the team's limits.

use model::actor::Party;
use model::audit::Entry;
use model::configs::{self, SIZE_LIMIT};
use model::policy::Violation;
use model::quota::{Footprint, Limits};
use model::record::Status;
use store::topics;
use store::{Db, observed, reservations};

use super::desk::Desk;
use super::{Cluster, Error, Problems, Result};

pub(super) async fn limits(db: &mut Db, cluster: &Cluster, team: &str) -> Result<Limits> {
    Ok(reservations::limits(db, &cluster.name, team).await?.unwrap_or(cluster.limits))
}

/// What a team has, pending changes included.
pub(super) async fn footprint(db: &mut Db, cluster: &str, team: &str) -> Result<Footprint> {
    let sizes = observed::sizes(db, cluster, team).await?;
    let mut total = Footprint::default();
    for topic in topics::all(db, cluster, Some(team)).await?.iter().filter(|topic| topic.status != Status::Deleting) {
        let spec = topic.intended();
        let per_replica = spec.configs.get(SIZE_LIMIT).and_then(|bytes| bytes.parse::<i64>().ok()).unwrap_or(0);
        let allowed = per_replica.saturating_mul(i64::from(spec.partitions) * i64::from(spec.replication_factor));
        let held = sizes
            .get(&topic.name)
            .map_or(0, |bytes| bytes / i64::from(topic.replication_factor.max(1)) * i64::from(spec.replication_factor));
        total.topics += 1;
        total.partitions += i64::from(spec.partitions);
        total.storage = total.storage.saturating_add(allowed.max(held));
    }
    Ok(total)
}

/// A team's footprint before a change, kept only if the team has a limit to hold it to.
pub(super) struct Budget(Option<(String, Limits, Footprint)>);

impl Desk<'_> {
    pub async fn budget(&mut self, team: &str) -> Result<Budget> {
        let limits = limits(&mut self.tx, self.cluster, team).await?;
        if limits.topics.or(limits.partitions).or(limits.storage).is_none() {
            return Ok(Budget(None));
        }
        Ok(Budget(Some((team.into(), limits, footprint(&mut self.tx, &self.cluster.name, team).await?))))
    }

    /// The limits that the team has gone beyond since its budget was taken.
    pub async fn overspent(&mut self, budget: Budget) -> Result<Vec<Violation>> {
        let Some((team, limits, before)) = budget.0 else { return Ok(Vec::new()) };
        let after = footprint(&mut self.tx, &self.cluster.name, &team).await?;
        Ok(limits.broken(before, after).into_iter().map(|(field, why)| (field.to_string(), why)).collect())
    }

    /// Refuses a change that breaks rules, or where the cluster says so, leaves it to an admin.
    pub async fn enforce(&mut self, violations: Vec<Violation>) -> Result<()> {
        if !self.cluster.policy.ask_admin {
            let mut problems = Problems::default();
            problems.extend(violations);
            return problems.finish();
        }
        if !violations.is_empty() && !self.actor.admin {
            self.effects.needs.insert(Party::Admin);
        }
        for (_, rule) in violations {
            if !self.effects.exceptions.contains(&rule) {
                let team = self.effects.team.clone();
                self.record(Entry::new("policy.exception", &self.cluster.name).team(team.as_deref()).detail(&rule))
                    .await?;
                self.effects.exceptions.push(rule);
            }
        }
        Ok(())
    }

    /// Checks what only the cluster can tell: that it has the brokers, and knows the keys.
    pub fn fits_cluster<'k>(&self, replication: Option<i32>, keys: impl IntoIterator<Item = &'k String>) -> Result<()> {
        let facts = &self.state.facts;
        if replication.is_some_and(|factor| facts.broker_count > 0 && factor > facts.broker_count) {
            let brokers = model::count(facts.broker_count, "broker");
            return Err(Error::invalid(
                "replication_factor",
                format!("This cluster has {brokers}, and the replication factor can't be more than that."),
            ));
        }
        let mut known = self
            .cluster
            .policy
            .allowed_configs
            .iter()
            .flatten()
            .chain(facts.defaults.keys())
            .map(String::as_str)
            .collect::<Vec<_>>();
        known.extend(configs::known_keys().map(|key| -> &str { key }));
        let mut problems = Problems::default();
        for key in keys.into_iter().filter(|key| !known.contains(&key.as_str())) {
            let hint = model::nearest(key, known.iter().copied())
                .map_or(String::new(), |near| format!(" Did you mean {near}?"));
            problems.add(&format!("configs.{key}"), format!("This cluster knows no topic config {key}.{hint}"));
        }
        problems.finish()
    }
}
