//! Compares a topology with the live cluster. It deletes only what JulieOps would have been allowed to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use clients::hosted::cloud;
use clients::kafka::{Access, Executor};
use engine::{Bare, Broker, Seen, Step};
use formats::julie::state::{FILE, Saved};
use formats::julie::{Settings, Topology};
use model::configs::same_override;
use model::declaration::Declaration;
use model::names::user_name;
use model::quota::Quota;
use model::topic::TopicSpec;

use super::actions::{self, ACCOUNT_MARK, Action};
use super::{may_delete, warn};
use crate::direct::caller;

/// Kafka reads this as "the broker's default".
const UNSTATED: i32 = -1;

pub struct Planner<'a> {
    pub settings: &'a Settings,
    pub services: &'a Executor,
    /// It gains what is declared and already there.
    pub saved: &'a mut Saved,
    /// What is on the cluster may be deleted, whether or not the saved state has it.
    pub from_cluster: bool,
    /// Something in the saved state that the cluster lacks is an error.
    pub verifies: bool,
    /// The caller's names and the internal principal, in lower case and without `User:`.
    untouchable: BTreeSet<String>,
    pub actions: Vec<Action>,
}

impl<'a> Planner<'a> {
    pub async fn new(settings: &'a Settings, services: &'a Executor, saved: &'a mut Saved) -> anyhow::Result<Self> {
        let mut untouchable = caller::names(&services.kafka).await?;
        let internal = ["julie.internal.principal", "topology.builder.internal.principal"];
        let internal: BTreeSet<&str> = internal.iter().filter_map(|key| settings.properties.get(key)).collect();
        let aliases = services.kafka.aliases(internal.clone()).await?;
        untouchable.extend(
            internal.into_iter().chain(aliases.values().map(String::as_str)).map(|p| user_name(p).to_lowercase()),
        );
        let from_cluster = settings.flag("topology.state.cluster.enabled", false)?;
        let verifies = settings.flag("julie.verify.remote.state", false)? && may_delete(settings, "topics")?;
        Ok(Self { settings, services, saved, from_cluster, verifies, untouchable, actions: Vec::new() })
    }

    pub fn is_untouchable(&self, principal: &str) -> bool {
        self.untouchable.contains(&user_name(principal).to_lowercase())
    }

    /// Everything that adds comes before anything that deletes.
    pub async fn plan(mut self, topology: &Topology) -> anyhow::Result<Vec<Action>> {
        self.accounts(topology).await?;
        self.topics(topology).await.context("can't read the cluster's topics")?;
        self.schemas(topology).await?;
        self.rights(topology).await?;
        self.connectors(topology).await?;
        self.quotas(topology).await.context("can't read the cluster's quotas")?;
        self.actions.sort_by_key(Action::deletes);
        Ok(self.actions)
    }

    async fn topics(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let (kafka, settings) = (&self.services.kafka, self.settings);
        let names: BTreeSet<String> = kafka.topic_names().await?.into_iter().collect();
        let lost = self.saved.topics.iter().find(|name| settings.manages_topic(name) && !names.contains(*name));
        if let Some(name) = lost.filter(|_| self.verifies) {
            anyhow::bail!("julie.verify.remote.state: {FILE} has the topic {name}, and the cluster doesn't");
        }
        let found = kafka
            .topics(&topology.topics.keys().filter(|name| names.contains(*name)).cloned().collect::<Vec<_>>())
            .await?;
        let (mut changes, broker) = (Vec::new(), Broker { topics: Seen::all(found.live.clone()), ..Broker::default() });
        for (name, declared) in &topology.topics {
            let (partitions, replicas) =
                (declared.partitions.unwrap_or(UNSTATED), declared.replication_factor.unwrap_or(UNSTATED));
            let mut wanted = TopicSpec { partitions, replication_factor: replicas, configs: declared.configs.clone() };
            if let Some(now) = found.live.get(name).map(|live| live.spec()) {
                if (1..now.partitions).contains(&partitions) {
                    warn(format!("{name} keeps its {} partitions: they can't shrink to {partitions}.", now.partitions));
                }
                if ![UNSTATED, now.replication_factor].contains(&replicas) {
                    warn(format!(
                        "{name} keeps its replication factor of {}. `topicdesk apply` changes it.",
                        now.replication_factor
                    ));
                }
                (wanted.partitions, wanted.replication_factor) =
                    (partitions.max(now.partitions), now.replication_factor);
                // Declaring the value that a topic has by default is no change.
                wanted.configs.retain(|key, value| {
                    now.configs.contains_key(key) || !same_override(key, Some(value), found.defaults.get(key))
                });
                self.saved.topics.insert(name.clone());
            }
            changes.push(Bare::whole(name, &wanted));
        }
        if may_delete(settings, "topics")? {
            let any = self.from_cluster || settings.flag("topology.state.topics.cluster.enabled", true)?;
            let spared = settings.internal_prefixes.iter().chain(&topology.streams_prefixes);
            let is_spared =
                |name: &str| !settings.manages_topic(name) || spared.clone().any(|prefix| name.starts_with(prefix));
            self.saved.topics.retain(|name| names.contains(name) || is_spared(name));
            let undeclared = names.iter().filter(|name| !topology.topics.contains_key(*name) && !is_spared(name));
            for name in undeclared.filter(|name| any || self.saved.topics.contains(*name)) {
                changes.push(Bare::DeleteTopic { name: name.clone() });
            }
        }
        self.push(broker, &changes);
        Ok(())
    }

    /// Makes one action of what these changes add, and one of what they remove.
    pub fn push(&mut self, broker: Broker, changes: &[Bare]) {
        let (removing, others): (Vec<_>, Vec<_>) = engine::steps(broker, changes).into_iter().partition(Step::removes);
        let actions = [(others, false), (removing, true)].into_iter().filter(|(steps, _)| !steps.is_empty());
        self.actions.extend(actions.map(|(steps, removes)| Action { steps, removes }));
    }

    pub fn push_steps(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.push(Broker::default(), &steps.into_iter().map(Bare::from).collect::<Vec<_>>());
    }

    async fn schemas(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let Some(registry) = &self.services.registry else { return Ok(()) };
        let declaration = Declaration { topics: topology.topics.clone(), ..Declaration::default() };
        for of_topic in declaration.subjects().chunk_by(|a, b| a.0 == b.0) {
            let (mut schemas, mut changes) = (BTreeMap::new(), Vec::new());
            for (topic, subject, wanted) in of_topic.iter().copied() {
                schemas.insert(subject.to_string(), Ok(registry.facts(subject, wanted).await?));
                changes.push(Bare::Subject { topic: topic.into(), subject: subject.into(), wanted: wanted.clone() });
            }
            self.push(Broker { schemas, ..Broker::default() }, &changes);
        }
        Ok(())
    }

    async fn connectors(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let mut declared = BTreeSet::new();
        for connector in &topology.connectors {
            let key = (connector.server.clone(), connector.name.clone());
            ensure!(declared.insert(key.clone()), "{}: this connector is declared twice", connector.at);
            let now = self.services.connect[&connector.server].config(&connector.name).await?;
            if now.as_ref() == Some(&connector.config) {
                self.saved.connectors.insert(key, actions::connector_entry(connector));
            } else {
                let ((server, name), config) = (key, connector.config.clone());
                self.push_steps([Step::PutConnector { server, name, config, is_new: now.is_none() }]);
            }
        }
        if may_delete(self.settings, "artefacts.connect")? {
            for (label, server) in &self.services.connect {
                let all = server.names().await?.into_iter().map(|name| (label.clone(), name));
                let ours = all.filter(|key| self.from_cluster || self.saved.connectors.contains_key(key));
                let undeclared: Vec<_> = ours.filter(|key| !declared.contains(key)).collect();
                undeclared
                    .into_iter()
                    .for_each(|(server, name)| self.push_steps([Step::DeleteConnector { server, name }]));
            }
        }
        Ok(())
    }

    async fn quotas(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let deletes = may_delete(self.settings, "quotas")?;
        if topology.quotas.is_empty() && !deletes {
            return Ok(());
        }
        let live = self.services.kafka.quotas().await?;
        let broker = || Broker { quotas: Some(live.clone()), ..Broker::default() };
        let set = |user: &String, quota| Bare::Quota { user: user.clone(), quota };
        self.push(broker(), &topology.quotas.iter().map(|(user, quota)| set(user, *quota)).collect::<Vec<_>>());

        let undeclared = live.keys().filter(|user| deletes && !topology.quotas.contains_key(*user));
        let steps = engine::steps(broker(), &undeclared.map(|user| set(user, Quota::default())).collect::<Vec<_>>());
        self.actions.extend((!steps.is_empty()).then_some(Action { steps, removes: true }));
        Ok(())
    }

    async fn accounts(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let Access::Cloud(cloud) = self.services.kafka.provider() else { return Ok(()) };
        if !self.settings.flag("julie.enable.principal.management", false)? {
            return Ok(());
        }
        let accounts = cloud.accounts_for(&topology.principals.iter().map(String::as_str).collect()).await?;
        let declared: BTreeSet<String> =
            topology.principals.iter().map(|principal| accounts.by_id(principal)).collect();
        let mut missing = Vec::new();
        for principal in declared.iter().filter(|principal| principal.starts_with("User:")) {
            match (accounts.by_name.get(user_name(principal)), user_name(principal)) {
                (Some(account), _) if account.description.as_deref() == Some(ACCOUNT_MARK) => {
                    self.saved.accounts.entry(principal.clone()).or_insert(actions::account_entry(principal));
                }
                (None, name) if name != "*" && !cloud::is_id(name) => {
                    missing.push(Bare::account(name, Some(ACCOUNT_MARK)))
                }
                _ => {}
            }
        }
        self.push(Broker::default(), &missing);
        if may_delete(self.settings, "principals")? {
            let mut all: Vec<_> =
                accounts.by_name.into_iter().map(|(name, account)| (format!("User:{name}"), account)).collect();
            all.retain(|(principal, account)| {
                let is_ours = self.from_cluster || self.saved.accounts.contains_key(principal);
                let is_free = !declared.contains(principal) && !self.is_untouchable(principal);
                is_ours
                    && is_free
                    && self.settings.manages_principal(principal)
                    && account.description.as_deref() == Some(ACCOUNT_MARK)
            });
            self.push_steps(all.iter().map(|(principal, _)| Step::CloseAccount { user: user_name(principal).into() }));
        }
        Ok(())
    }
}
