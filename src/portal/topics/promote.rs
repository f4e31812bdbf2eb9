//! Carrying a topic to the next environment or cluster.

use engine::{Intent, TopicEdit, TopicOrder};
use model::audit::Entry;
use model::record::Status;
use model::scalar::Scalar;
use model::{configs, names};
use store::catalog::Topic;
use store::topics;

use super::carry::Way;
use super::{Stage, TopicView};
use crate::portal::{Actor, App, Cluster, Error, Result, Standing, Wish};

/// What goes along with the settings.
#[derive(Debug, Clone, Copy)]
pub struct Carried {
    pub schemas: bool,
    pub grants: bool,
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
    pub(in crate::portal) async fn promotion(
        &self,
        actor: &Actor,
        source: Topic,
        to: &Stage,
    ) -> Result<(String, Intent)> {
        let (cluster, name) = (source.cluster.as_str(), source.name.as_str());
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
        let intent = match existing.filter(|existing| existing.team == team) {
            Some(existing) => {
                let current = existing.intended();
                let removed =
                    current.configs.keys().filter(|key| *key != configs::MIN_ISR).map(|key| (key.clone(), None));
                let edit = TopicEdit {
                    partitions: (source.spec.partitions > current.partitions).then_some(source.spec.partitions.into()),
                    configs: removed
                        .chain(carried.into_iter().map(|(key, value)| (key, Some(Scalar(value)))))
                        .collect(),
                    description: Some(source.description).filter(|text| !text.is_empty()),
                    labels: Some(source.about.labels).filter(|labels| !labels.0.is_empty()),
                    links: Some(source.about.links).filter(|links| !links.is_empty()),
                    // It is raised, and never lowered.
                    classification: source
                        .about
                        .classification
                        .max(existing.about.classification)
                        .map(|class| class.to_string()),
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
                    about: source.about,
                    organisation: source.organisation.filter(|_| target.is_external()),
                    ..TopicOrder::default()
                };
                Intent::CreateTopics { team, topics: vec![order] }
            }
        };
        Ok((target_name, intent))
    }

    async fn whole_promotion(
        &self,
        actor: &Actor,
        view: TopicView,
        to: &Stage,
        carried: Carried,
        notes: &mut Vec<String>,
    ) -> Result<Intent> {
        let (from, name) = (self.cluster(&view.topic.cluster)?, view.topic.name.to_string());
        let is_owner = actor.may(Standing::Owner, view.topic.team.as_deref());
        let (there, settings) = self.promotion(actor, view.topic, to).await?;
        let (way, mut actions) = (Way::new(self, from, &from.stage_name(&name), to)?, vec![settings]);
        if !is_owner && (carried.schemas || carried.grants) {
            notes.push("Schemas and grants go along only when an owner of the team promotes.".into());
        }
        if is_owner && carried.schemas {
            actions.extend(way.schemas(&[(name.clone(), there.clone())], notes).await?);
        }
        if is_owner && carried.grants {
            let own = Vec::from_iter(view.grants.into_iter().filter(|grant| grant.spec.topic() == Some(&name)));
            actions.extend(way.grants(actor, own, &there, notes).await?);
        }
        Ok(if actions.len() == 1 {
            actions.remove(0)
        } else {
            Intent::Several { title: format!("Promote {name} to {there}"), actions }
        })
    }

    /// The settings are the source's as they are now, so the digest is what ties a click to the ones that were shown.
    pub async fn wish_promotion(&self, actor: &Actor, cluster: &str, name: &str, to: &Stage, carried: Carried) -> Wish {
        let mut notes = Vec::new();
        let intent = async {
            self.whole_promotion(actor, self.topic(actor, cluster, name).await?, to, carried, &mut notes).await
        }
        .await;
        let target = if intent.is_ok() { &to.cluster } else { cluster };
        let mut wish = Wish::checked(cluster, Entry::new("topic.promote", name), intent).onto(target);
        wish.notes = notes;
        wish
    }
}
