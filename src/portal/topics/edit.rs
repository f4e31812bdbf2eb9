//! Editing a topic: only what the edit names is touched.

use std::collections::BTreeMap;

use engine::{Line, Sign, Step, plan_edit};
use model::audit::Entry;
use model::configs::same_override;
use model::record::{Status, TopicRecord};
use model::scalar::{self, Scalar};
use model::topic::{Delta, TopicSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use store::changes::Work;
use store::topics;
use utoipa::ToSchema;

use super::{Impact, TopicView};
use crate::portal::action::Action;
use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Cluster, Error, Mode, Outcome, Preview, Problems, Result, Standing};

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TopicEdit {
    #[serde(deserialize_with = "scalar::optional")]
    pub partitions: Option<i64>,
    #[serde(deserialize_with = "scalar::optional")]
    pub replication_factor: Option<i64>,
    /// Null returns a key to the cluster's default.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub configs: BTreeMap<String, Option<Scalar>>,
    pub description: Option<String>,
    /// An empty one removes it.
    pub organisation: Option<String>,
    /// The version that the edit was based on. If the topic has moved on, the edit is refused.
    #[serde(deserialize_with = "scalar::optional")]
    pub version: Option<i64>,
    /// For the approvers, where the cluster has any.
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct EditPreview {
    #[serde(flatten)]
    pub preview: Preview,
    /// The edit lets Kafka discard messages that it would have kept.
    pub discards_data: bool,
    /// Present when the edit discards data or adds partitions.
    pub impact: Option<Impact>,
}

impl TopicEdit {
    /// The change to Kafka's settings, and the description and organisation if the edit names them.
    fn parse(&self, cluster: &Cluster) -> Result<(Delta, Option<String>, Option<Option<String>>)> {
        let mut problems = Problems::default();
        let (partitions, replication_factor) = problems.counts(self.partitions, self.replication_factor);
        problems.config_count(self.configs.len());
        let values = self.configs.iter().take(200);
        let configs = values
            .map(|(key, value)| (key.clone(), problems.config(key, value.as_ref().map(|v| v.0.as_str()))))
            .collect();
        let description = self.description.as_deref().map(|text| problems.description(text));
        let organisation = self
            .organisation
            .as_deref()
            .map(|name| problems.organisation(Some(name), &cluster.name, cluster.is_external()));
        problems.finish().map(|()| (Delta { partitions, replication_factor, configs }, description, organisation))
    }
}

impl App {
    pub async fn preview_edit(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        edit: &TopicEdit,
    ) -> Result<EditPreview> {
        let on = self.cluster(cluster)?;
        let (_, effects) =
            self.trial(actor, on, &Action::EditTopic { topic: name.into(), edit: edit.clone() }, true).await?;
        let defaults = self.cluster_state(actor, cluster).await?.facts.defaults;
        let discards_data = effects.steps.iter().any(|step| step.discards_data(&defaults));
        let noticed = discards_data || effects.steps.iter().any(|step| matches!(step, Step::AddPartitions { .. }));
        let impact = if noticed { Some(self.impact(actor, cluster, name).await?) } else { None };
        Ok(EditPreview { preview: effects.into(), discards_data, impact })
    }

    pub async fn edit_topic(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        edit: &TopicEdit,
    ) -> Result<Outcome<TopicView>> {
        self.attempt(actor, Entry::new("topic.edit", name).on(cluster), async {
            let action = Action::EditTopic { topic: name.into(), edit: edit.clone() };
            let outcome = self.submit(actor, self.cluster(cluster)?, action, Mode::Do { reason: &edit.reason }).await?;
            outcome.load(self.topic(actor, cluster, name)).await
        })
        .await
    }
}

/// The parts of a spec that a delta names, for the audit log.
fn named_parts(spec: &TopicSpec, delta: &Delta) -> Value {
    let mut parts: Map<String, Value> =
        delta.configs.keys().map(|key| (key.clone(), json!(spec.configs.get(key)))).collect();
    parts.extend(delta.partitions.map(|_| ("partitions".into(), json!(spec.partitions))));
    parts.extend(delta.replication_factor.map(|_| ("replication_factor".into(), json!(spec.replication_factor))));
    parts.into()
}

impl Desk<'_> {
    pub(in crate::portal) async fn edit_topic(&mut self, name: &str, edit: &TopicEdit) -> Result<()> {
        let mut topic = self.topic(name, Standing::Member).await?;
        let (delta, description, organisation) = edit.parse(self.cluster)?;
        topic.require_usable()?;
        if edit.version.is_some_and(|version| version != topic.version) {
            return Err(Error::conflict(format!(
                "{name} has changed since you loaded it. Look at it again, and redo your edit."
            ))
            .at("version"));
        }
        let labels_changed = self.relabel(&mut topic, description, organisation).await?;
        if self.change_settings(&topic, delta).await? || labels_changed {
            self.require_unmanaged(topic.source.as_ref(), name)?;
            topics::save(&mut self.tx, &topic).await?;
        }
        Ok(())
    }

    async fn relabel(
        &mut self,
        topic: &mut TopicRecord,
        description: Option<String>,
        organisation: Option<Option<String>>,
    ) -> Result<bool> {
        let (mut before, mut after) = (Map::new(), Map::new());
        let mut note = |key: &str, from: Value, to: Value| {
            self.effects.plan.push(Line::new(
                Sign::Change,
                format!("{key}: {from} → {to}").replace(": null", ": none").replace("→ null", "→ none"),
            ));
            before.insert(key.into(), from);
            after.insert(key.into(), to);
        };
        if let Some(text) = description.filter(|text| *text != topic.description) {
            note("description", json!(topic.description), json!(text));
            topic.description = text;
        }
        if let Some(name) = organisation.filter(|name| *name != topic.organisation) {
            note("organisation", json!(topic.organisation), json!(name));
            topic.organisation = name;
            // It decides who may be granted the topic, so it counts as a permission.
            self.actor.require(Standing::Owner, topic.team.as_str())?;
            self.review_by(&self.cluster.approvals.edit);
            self.check_inherited_access(topic, false).await?;
        }
        if after.is_empty() {
            return Ok(false);
        }
        self.record(topic.entry("topic.edit").before(before).after(after)).await.map(|()| true)
    }

    async fn change_settings(&mut self, topic: &TopicRecord, mut delta: Delta) -> Result<bool> {
        let live = self.outside.topics.get(&topic.name).filter(|_| topic.status != Status::Pending);
        let intended = topic.intended();
        let actual =
            live.map_or(intended.clone(), |live| topic.edits.iter().fold(live.spec(), |spec, edit| spec.with(edit)));
        let asked = delta.clone();
        // A part is no change only if the record and the broker both have it already.
        delta.partitions.take_if(|n| *n == intended.partitions && *n == actual.partitions);
        delta.replication_factor.take_if(|n| *n == intended.replication_factor && *n == actual.replication_factor);
        delta.configs.retain(|key, value| {
            [&intended, &actual].iter().any(|spec| !same_override(key, spec.configs.get(key), value.as_ref()))
        });
        if delta.is_empty() {
            return Ok(false);
        }
        // Kafka may yet refuse an edit that is on its way, so this one repeats what it shares with that.
        for earlier in &topic.edits {
            delta.partitions = delta.partitions.or(earlier.partitions.and(asked.partitions));
            delta
                .configs
                .extend(asked.configs.clone().into_iter().filter(|(key, _)| earlier.configs.contains_key(key)));
        }
        if delta.partitions.is_some_and(|n| n < actual.partitions) {
            return Err(Error::invalid(
                "partitions",
                format!("The topic has {} partitions, and Kafka can't remove any.", actual.partitions),
            ));
        }
        if live.is_some_and(|live| !live.is(topic.kafka_id.as_ref())) {
            return Err(Error::conflict(format!(
                "Another tool deleted {} and made it anew. Accept that under drift first.",
                topic.name
            )));
        }
        let set_keys = delta
            .configs
            .iter()
            .filter(|(key, value)| value.is_some() && !actual.configs.contains_key(*key))
            .map(|(key, _)| key);
        self.fits_cluster(delta.replication_factor, set_keys)?;

        let steps = plan_edit(&topic.name, &actual, &delta);
        self.show(&steps);
        if live.is_some() {
            self.effects.steps.extend(steps);
        }
        let (cluster, after, budget) = (self.cluster, actual.with(&delta), self.budget(&topic.team).await?);
        let mut violations = cluster.policy.violations(&after, &self.state.facts.defaults, Some(&delta));
        let entry = |delta: &Delta| {
            topic.entry("topic.edit").before(named_parts(&actual, delta)).after(named_parts(&after, delta))
        };
        let replication = Delta { replication_factor: delta.replication_factor.take(), ..Delta::default() };
        if !delta.is_empty() {
            self.queue(Work::AlterTopic { delta: delta.clone() }, entry(&delta)).await?;
        }
        if let Some(factor) = replication.replication_factor {
            self.queue(Work::Replicate { factor, planned: None }, entry(&replication)).await?;
        }
        violations.extend(self.overspent(budget).await?);
        self.review_by(&cluster.approvals.edit);
        self.enforce(violations).await.map(|()| true)
    }
}
