//! Creating a topic in one or more environments.

use std::collections::BTreeMap;

use engine::{Reach, Scope, State, plan};
use model::acl::{Operation, Resource};
use model::actor::Party;
use model::audit::Entry;
use model::configs::Configs;
use model::ownership::Name;
use model::record::{Status, TopicRecord};
use model::topic::TopicSpec;
use model::{names, scalar};
use serde::{Deserialize, Serialize};
use store::changes::Work;
use store::grants;
use store::topics;
use utoipa::ToSchema;

use super::TopicView;
use crate::portal::action::Action;
use crate::portal::desk::Desk;
use crate::portal::ownership::Holders;
use crate::portal::{Actor, App, Cluster, Error, Mode, Outcome, Problems, Result, Standing};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTopic {
    /// With or without an environment's suffix.
    #[schema(required)]
    pub name: String,
    /// Needed only when the caller has several teams, or is an admin.
    pub team: Option<String>,
    /// The default is all of the cluster's.
    pub environments: Option<Vec<String>>,
    /// One of the cluster's presets. It fills in what is left out here.
    pub preset: Option<String>,
    #[serde(deserialize_with = "scalar::optional")]
    pub partitions: Option<i64>,
    #[serde(deserialize_with = "scalar::optional")]
    pub replication_factor: Option<i64>,
    #[serde(deserialize_with = "scalar::configs")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub configs: Configs,
    pub description: String,
    /// The external organisation whose data the topic holds.
    pub organisation: Option<String>,
    /// For the approvers, where the cluster has any.
    pub reason: String,
}

/// One topic under its final name. A count that is left out takes the cluster's default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::portal) struct TopicOrder {
    pub name: String,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i32>,
    pub configs: Configs,
    pub description: String,
    pub organisation: Option<String>,
}

impl NewTopic {
    /// The settings, checked and with the preset filled in, under a final name.
    pub(in crate::portal) fn order(&self, name: &str, cluster: &Cluster, problems: &mut Problems) -> TopicOrder {
        let wanted = self.preset.as_deref().filter(|name| !name.is_empty());
        let found =
            wanted.map(|name| cluster.presets.get(name).ok_or_else(|| format!("This cluster has no preset {name}.")));
        let preset = found.and_then(|found| problems.check("preset", found)).cloned().unwrap_or_default();
        let (partitions, replication_factor) = problems.counts(
            self.partitions.or(preset.partitions.map(i64::from)),
            self.replication_factor.or(preset.replication_factor.map(i64::from)),
        );
        let given: BTreeMap<&String, &String> = preset.configs.iter().chain(&self.configs).collect();
        problems.config_count(given.len());
        TopicOrder {
            name: name.into(),
            partitions,
            replication_factor,
            configs: given
                .into_iter()
                .take(200)
                .filter_map(|(key, value)| Some((key.clone(), problems.config(key, Some(value))?)))
                .collect(),
            description: problems.description(&self.description),
            organisation: problems.organisation(self.organisation.as_deref(), &cluster.name, cluster.is_external()),
        }
    }
}

impl App {
    /// The suffixes that a typed name may end in: those of every environment in the cluster's group.
    pub fn group_environments(&self, cluster: &Cluster) -> Vec<String> {
        let all = self
            .clusters
            .iter()
            .filter(|other| other.group == cluster.group)
            .flat_map(|other| other.environments.clone());
        all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// A name without the suffix that it was typed with.
    pub fn base_name(&self, cluster: &Cluster, name: &str) -> String {
        cluster.suffix.split(name.trim(), &self.group_environments(cluster)).0.into()
    }

    fn orders(&self, cluster: &Cluster, input: &NewTopic) -> Result<Vec<TopicOrder>> {
        let mut problems = Problems::default();
        let environments = input.environments.as_ref().unwrap_or(&cluster.environments);
        if environments.is_empty() || environments.iter().any(|env| !cluster.environments.contains(env)) {
            problems.add("environments", format!("Choose one or more of: {}.", cluster.environments.join(", ")));
        }
        let base = self.base_name(cluster, &input.name);
        let ticked = cluster.environments.iter().filter(|env| environments.contains(env));
        let final_names: Vec<String> = ticked.map(|env| format!("{base}{}", cluster.suffix.suffix(env))).collect();
        let longest = final_names.iter().max_by_key(|name| name.len());
        problems.check(
            "name",
            longest.map_or(Ok(()), |name| names::check_topic(name)).and_then(|()| names::check_topic(&base)),
        );

        let order = input.order(&base, cluster, &mut problems);
        problems.finish()?;
        Ok(final_names.into_iter().map(|name| TopicOrder { name, ..order.clone() }).collect())
    }

    pub async fn create_topics(
        &self,
        actor: &Actor,
        cluster: &str,
        input: &NewTopic,
    ) -> Result<Outcome<Vec<TopicView>>> {
        self.attempt(actor, Entry::new("topic.create", &input.name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let team = actor.acting_team(input.team.as_deref(), Standing::Member)?;
            let topics = self.orders(cluster, input)?;
            let names: Vec<String> = topics.iter().map(|topic| topic.name.clone()).collect();
            let outcome = self
                .submit(actor, cluster, Action::CreateTopics { team, topics }, Mode::Do { reason: &input.reason })
                .await?;
            outcome.load(self.views_named(&cluster.name, &names)).await
        })
        .await
    }
}

impl Cluster {
    /// Three, moved into the policy's range.
    pub fn default_partitions(&self) -> i32 {
        self.policy.partitions.nearest(3)
    }
}

/// Passes when a team may create a topic under this name.
fn name_is_free(holders: &Holders, team: &str) -> Result<()> {
    let name = &holders.name.name;
    match holders.topics.first() {
        Some(topic) if topic.name == *name && topic.status == Status::Quarantined => {
            Err(Error::conflict(format!("{name} is quarantined, and keeps its name until it is deleted for good.")))
        }
        Some(topic) if topic.name == *name => {
            Err(Error::conflict(format!("{name} exists already, and belongs to the team {}.", topic.team)))
        }
        Some(topic) => {
            Err(Error::conflict(format!("{name} collides with {}: to Kafka, “.” and “_” are the same.", topic.name)))
        }
        None => holders.open_to(team),
    }
}

impl Desk<'_> {
    pub(in crate::portal) async fn create_topics(&mut self, team: &str, orders: &[TopicOrder]) -> Result<()> {
        self.actor.require(Standing::Member, team)?;
        self.admitted("team", team).await?;
        self.effects.team = Some(team.into());
        let (cluster, budget) = (self.cluster, self.budget(team).await?);
        let (mut violations, mut work) = (Vec::new(), Vec::new());
        let mut made: BTreeMap<String, TopicRecord> = BTreeMap::new();
        let names = orders.iter().map(|order| Name::literal(Resource::Topic, &order.name)).collect();
        for (order, mut holders) in orders.iter().zip(self.holders_of_topics(names).await?) {
            holders.topics.extend(made.get(&holders.name.key()).cloned());
            name_is_free(&holders, team).map_err(|error| error.at("name"))?;
            self.fits_cluster(order.replication_factor, order.configs.keys())?;
            let spec = TopicSpec {
                partitions: order.partitions.unwrap_or(cluster.default_partitions()),
                replication_factor: order.replication_factor.unwrap_or(self.state.facts.default_replication()),
                configs: order.configs.clone(),
            };
            violations.extend(cluster.policy.name_violation(&order.name));
            if cluster.policy.require_namespace && holders.namespace().is_none() {
                violations.push(("name".into(), self.namespace_rule(team).await?));
            }
            violations.extend(cluster.policy.violations(&spec, &self.state.facts.defaults, None));

            let (description, organisation) = (order.description.clone(), order.organisation.clone());
            let topic = TopicRecord {
                description,
                organisation,
                ..TopicRecord::new(&order.name, team, Status::Pending, spec.clone())
            };
            if holders.enclosing().is_some() || topic.organisation.is_some() {
                self.check_inherited_access(&topic, true).await?;
            }

            let steps = plan(
                &State::of_topic(&topic.name, spec.clone()),
                &State::default(),
                &Scope::of_topic(&topic.name, Reach::Whole),
            );
            self.show(&steps);
            let fit_replication = order.replication_factor.is_none() && self.state.facts.broker_count == 0;
            if !fit_replication {
                self.effects.steps.extend(steps);
            }
            work.push((Work::CreateTopic { fit_replication, again: false }, topic.entry("topic.create").after(&spec)));
            made.insert(holders.name.key(), topic);
        }
        topics::insert(&mut self.tx, &cluster.name, &Vec::from_iter(made.into_values()), self.source).await?;
        self.queue_all(work).await?;
        violations.extend(self.overspent(budget).await?);
        self.review_by(&cluster.approvals.create);
        self.enforce(violations).await
    }

    /// Checks the grants that reach a topic without having been made for it as it now is.
    pub(in crate::portal) async fn check_inherited_access(&mut self, topic: &TopicRecord, is_new: bool) -> Result<()> {
        let (db, cluster) = self.db();
        for grant in grants::touching(db, cluster, std::slice::from_ref(&topic.name)).await? {
            let reaches = |operation| grant.allows(operation, &topic.name);
            if let Some(other) = crate::portal::grants::other_organisation(grant.organisation.as_deref(), topic)
                && (reaches(Operation::Read) || reaches(Operation::Write))
            {
                let message = format!(
                    "{} of {other} has access to {} ({}). Revoke that first.",
                    grant.user,
                    topic.name,
                    grant.spec.summary()
                );
                return Err(Error::conflict(message).at("organisation"));
            }
            let by_streams =
                matches!(grant.spec, model::grant::GrantSpec::Streams { .. }) && reaches(Operation::Delete);
            if is_new && by_streams && self.cluster.is_production() && !self.actor.admin {
                let message = format!(
                    "The {} could delete {}, and in production only admins delete. Choose a name outside its prefix.",
                    grant.spec.summary(),
                    topic.name
                );
                self.allowed_or_ask(Err(Error::conflict(message).at("name")), Party::Admin)?;
            }
        }
        Ok(())
    }
}
