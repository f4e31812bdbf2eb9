//! Carrying a topic's settings to the next environment or cluster.

use engine::{Intent, TopicEdit, TopicOrder};
use model::audit::Entry;
use model::record::Status;
use model::scalar::Scalar;
use model::{configs, names};
use store::topics;

use crate::portal::{Actor, App, Cluster, Error, Result, Standing, Wish};

/// An environment on a cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stage {
    pub cluster: String,
    pub environment: String,
}

impl App {
    /// Where a topic can be promoted to, each with the name it has there. The natural next one is first.
    pub fn stages_after(&self, from: &Cluster, topic: &str) -> Vec<(Stage, String)> {
        let (_, current) = from.suffix.split(topic, &from.environments);
        let position = |cluster: &Cluster, env: Option<&str>| {
            (cluster.tier, cluster.environments.iter().position(|e| Some(e.as_str()) == env))
        };
        let base = self.base_name(from, topic);
        let mut stages = Vec::new();
        for cluster in self.clusters.iter().filter(|cluster| cluster.group == from.group) {
            for env in &cluster.environments {
                let name = format!("{base}{}", cluster.suffix.suffix(env));
                let there = position(cluster, Some(env));
                let same_exposure = cluster.exposure == from.exposure;
                let is_later =
                    if cluster.name == from.name { there > position(from, current) } else { cluster.tier >= from.tier };
                if is_later && (cluster.name != from.name || name != topic) {
                    stages.push((
                        (!same_exposure, there),
                        Stage { cluster: cluster.name.to_string(), environment: env.clone() },
                        name,
                    ));
                }
            }
        }
        stages.sort_by_key(|(order, ..)| *order);
        stages.into_iter().map(|(_, stage, name)| (stage, name)).collect()
    }

    /// Creates the topic there, or edits the one that is there. Replication stays the target's own.
    async fn promotion(&self, actor: &Actor, cluster: &str, name: &str, to: &Stage) -> Result<Intent> {
        let source = self.topic(actor, cluster, name).await?.topic;
        actor.require(Standing::Member, source.team.as_deref())?;
        let team = source.team.filter(|_| matches!(source.status, Status::Active | Status::Changing));
        let team = team.ok_or_else(|| Error::conflict("Only an active topic that a team owns can be promoted."))?;
        let found = self.stages_after(self.cluster(cluster)?, name).into_iter().find(|(stage, _)| stage == to);
        let (_, target_name) =
            found.ok_or_else(|| Error::invalid("environment", "Choose an environment that comes after this one."))?;
        names::check_topic(&target_name).map_err(|why| Error::invalid("environment", why))?;
        let target = self.cluster(&to.cluster)?;
        let mut carried = source.spec.configs;
        // It goes with the replication factor, which is not carried.
        carried.remove(configs::MIN_ISR);

        let existing = topics::by_name(&mut *self.db().await?, &target.name, &target_name).await?;
        Ok(match existing.filter(|existing| existing.team == team) {
            Some(existing) => {
                let current = existing.intended();
                let removed = current.configs.into_keys().filter(|key| key != configs::MIN_ISR).map(|key| (key, None));
                let edit = TopicEdit {
                    partitions: (source.spec.partitions > current.partitions).then_some(source.spec.partitions.into()),
                    configs: removed
                        .chain(carried.into_iter().map(|(key, value)| (key, Some(Scalar(value)))))
                        .collect(),
                    description: Some(source.description).filter(|text| !text.is_empty()),
                    // Masks are added and never lifted, and only owners change them.
                    masks: Some([existing.masks, source.masks.clone()].concat())
                        .filter(|_| !source.masks.is_empty() && actor.may(Standing::Owner, team.as_str())),
                    ..TopicEdit::default()
                };
                Intent::EditTopic { topic: target_name.as_str().into(), edit }
            }
            None => {
                let order = TopicOrder {
                    name: target_name.as_str().into(),
                    partitions: Some(source.spec.partitions),
                    replication_factor: None,
                    configs: carried,
                    description: source.description,
                    masks: source.masks,
                    organisation: source.organisation.filter(|_| target.is_external()),
                    ..TopicOrder::default()
                };
                Intent::CreateTopics { team, topics: vec![order] }
            }
        })
    }

    /// The settings are the source's as they are now, so the digest is what ties a click to the ones that were shown.
    pub async fn wish_promotion(&self, actor: &Actor, cluster: &str, name: &str, to: &Stage) -> Wish {
        let intent = self.promotion(actor, cluster, name, to).await;
        let target = if intent.is_ok() { &to.cluster } else { cluster };
        Wish::checked(cluster, Entry::new("topic.promote", name), intent).onto(target)
    }
}
