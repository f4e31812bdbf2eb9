//! Editing a topic: only what the edit names is touched.

use std::collections::BTreeMap;

use model::about::{self, AboutEdit, Link};
use model::actor::Standing;
use model::audit::Entry;
use model::configs::same_override;
use model::error::{Error, Problems, Result};
use model::record::{Status, TopicRecord};
use model::scalar::{self, Scalar};
use model::topic::{Delta, TopicSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::diff::Draft;
use crate::{Labels, Relabel, Rules, Sign, Turn, Work, align};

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
    /// It replaces them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<about::Labels>,
    /// It replaces them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<Link>>,
    /// `public`, `internal`, `confidential` or `personal`. An empty one removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification: Option<String>,
    /// The paths of the fields that readers of its messages don't see, such as `customer.email`. It replaces the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masks: Option<Vec<String>>,
    /// The version that the edit was based on. If the topic has moved on, the edit is refused.
    #[serde(deserialize_with = "scalar::optional")]
    pub version: Option<i64>,
    /// For the approvers, where the cluster has any.
    pub reason: String,
}

impl TopicEdit {
    /// The change to Kafka's settings, and the labels as the edit leaves them.
    fn parse(&self, rules: &Rules, mut labels: Labels) -> Result<(Delta, Labels)> {
        let mut problems = Problems::default();
        let (partitions, replication_factor) = problems.counts(self.partitions, self.replication_factor);
        problems.config_count(self.configs.len());
        let values = self.configs.iter().take(200).map(|(key, value)| (key, value.as_ref().map(|v| v.0.as_str())));
        let configs = values.map(|(key, value)| (key.clone(), problems.config(key, value))).collect();
        if let Some(text) = &self.description {
            labels.description = problems.description(text);
        }
        if let Some(name) = &self.organisation {
            labels.organisation = problems.organisation(Some(name), &rules.cluster, rules.is_external);
        }
        let edit = AboutEdit {
            labels: self.labels.as_ref(),
            links: self.links.as_deref(),
            classification: self.classification.as_deref(),
        };
        labels.about = labels.about.with(&edit, &mut problems);
        problems.finish().map(|()| (Delta { partitions, replication_factor, configs }, labels))
    }
}

pub(crate) fn edit(d: &mut Draft<'_>, name: &str, edit: &TopicEdit) -> Result<()> {
    d.label(Sign::Change, format!("topic {name}"), format!("Edit {name}"));
    d.adds(Turn::edit(name));
    let mut topic = d.topic(name, Standing::Member)?;
    let from = Labels {
        description: topic.description.clone(),
        organisation: topic.organisation.clone(),
        about: topic.about.clone(),
    };
    let (delta, to) = edit.parse(&d.s.rules, from.clone())?;
    topic.require_usable()?;
    if edit.version.is_some_and(|version| version != topic.version) {
        let why = format!("{name} has changed since you loaded it. Look at it again, and redo your edit.");
        return Err(Error::conflict(why).at("version"));
    }

    let relabel = Some(Relabel { from, to: to.clone() }).filter(|relabel| relabel.from != relabel.to);
    relabel.iter().for_each(|relabel| show_labels(d, &topic, relabel));
    let is_remasked = edit.masks.as_ref().map_or(Ok(false), |paths| set_masks(d, &mut topic, paths))?;
    let first_job = d.item.jobs.len();
    let sent = change_settings(d, &topic, delta)?;
    if is_remasked || relabel.is_some() || sent.is_some() {
        topic.let_go_of(sent.iter().flat_map(|delta| delta.configs.keys()));
        let edits = topic.edits.iter().cloned().chain(sent).collect();
        d.save_topic(TopicRecord {
            description: to.description,
            organisation: to.organisation,
            about: to.about,
            edits,
            ..topic
        });
    }
    if let Some(job) = d.item.jobs.get_mut(first_job) {
        job.relabel = relabel;
    }
    Ok(())
}

/// Returns whether that changes them.
fn set_masks(d: &mut Draft<'_>, topic: &mut TopicRecord, paths: &[String]) -> Result<bool> {
    let masks = model::mask::checked(paths).map_err(|why| Error::invalid("masks", why))?;
    for (sign, these, those) in [(Sign::Add, &masks, &topic.masks), (Sign::Remove, &topic.masks, &masks)] {
        these.iter().filter(|path| !those.contains(path)).for_each(|path| d.say(sign, format!("mask on {path}")));
    }
    let changes = masks != topic.masks;
    if changes {
        d.record(topic.entry("topic.mask").before(json!({"masks": topic.masks})).after(json!({"masks": masks})));
    }
    topic.masks = masks;
    Ok(changes)
}

fn show_labels(d: &mut Draft<'_>, topic: &TopicRecord, Relabel { from, to }: &Relabel) {
    let pairs = [
        ("description", json!(from.description), json!(to.description)),
        ("organisation", json!(from.organisation), json!(to.organisation)),
    ];
    let (mut before, mut after) = (Map::new(), Map::new());
    let parts = from
        .about
        .parts()
        .into_iter()
        .zip(to.about.parts())
        .map(|((key, from), (_, to))| (key, json!(from), json!(to)));
    for (key, from, to) in pairs.into_iter().chain(parts).filter(|(_, from, to)| from != to) {
        let show = |value: &Value| if value.is_null() { "none".into() } else { value.to_string() };
        d.say(Sign::Change, format!("{key}: {} → {}", show(&from), show(&to)));
        before.insert(key.into(), from);
        after.insert(key.into(), to);
    }
    d.record(topic.entry("topic.edit").before(before).after(after));
}

/// The parts of a spec that a delta names, for the audit log.
fn named_parts(spec: &TopicSpec, delta: &Delta) -> Value {
    let mut parts: Map<String, Value> =
        delta.configs.keys().map(|key| (key.clone(), json!(spec.configs.get(key)))).collect();
    parts.extend(delta.partitions.map(|_| ("partitions".into(), json!(spec.partitions))));
    parts.extend(delta.replication_factor.map(|_| ("replication_factor".into(), json!(spec.replication_factor))));
    parts.into()
}

/// Returns what is sent to Kafka, if anything is.
fn change_settings(d: &mut Draft<'_>, topic: &TopicRecord, asked: Delta) -> Result<Option<Delta>> {
    let live = d.s.broker.topics.get(topic.name.as_str()).filter(|_| topic.status != Status::Pending);
    let intended = topic.intended();
    let with_edits = |spec: &TopicSpec| topic.edits.iter().fold(spec.clone(), |spec, edit| spec.with(edit));
    let actual = live.map_or(intended.clone(), |live| with_edits(&live.spec));

    // A part is no change only if the record and the broker both have it already.
    let mut delta = asked.clone();
    delta.partitions.take_if(|n| *n == intended.partitions && *n == actual.partitions);
    delta.replication_factor.take_if(|n| *n == intended.replication_factor && *n == actual.replication_factor);
    delta.configs.retain(|key, value| {
        // A hold is no reason to send the topic's own value.
        let sides = [&intended, &actual].into_iter().take(if topic.holds(key) { 1 } else { 2 });
        sides.map(|spec| spec.configs.get(key)).any(|own| !same_override(key, own, value.as_ref()))
    });
    if delta.is_empty() {
        return Ok(None);
    }
    // Kafka may yet refuse an edit that is on its way, so this one repeats what it shares with that.
    for earlier in &topic.edits {
        delta.partitions = delta.partitions.or(earlier.partitions.and(asked.partitions));
        delta.configs.extend(asked.configs.clone().into_iter().filter(|(key, _)| earlier.configs.contains_key(key)));
    }

    if delta.partitions.is_some_and(|n| n < actual.partitions) {
        let why = format!("The topic has {} partitions, and Kafka can't remove any.", actual.partitions);
        return Err(Error::invalid("partitions", why));
    }
    if live.is_some_and(|live| !live.is(topic.kafka_id.as_ref())) {
        let why = format!("Another tool deleted {} and made it anew. Accept that under drift first.", topic.name);
        return Err(Error::conflict(why));
    }
    let new_keys = delta.configs.iter().filter(|(key, value)| value.is_some() && !actual.configs.contains_key(*key));
    super::fits_cluster(d.s, delta.replication_factor, new_keys.map(|(key, _)| key))?;

    d.item.unrehearsed |= live.is_none();
    let after = actual.with(&delta);
    if delta.touches_replicas() {
        super::check_in_sync(&after)?;
    }
    send(d, &topic.name, &actual, &delta, |part| {
        topic.entry("topic.edit").before(named_parts(&actual, part)).after(named_parts(&after, part))
    });
    Ok(Some(delta))
}

/// Has Kafka change a topic's settings. Replicas move only once the rest of the edit is through.
pub(crate) fn send(d: &mut Draft<'_>, name: &str, actual: &TopicSpec, delta: &Delta, entry: impl Fn(&Delta) -> Entry) {
    d.steps(align(name, actual, delta, false));
    let rest = Delta { replication_factor: None, ..delta.clone() };
    if !rest.is_empty() {
        d.queue(Work::AlterTopic { delta: rest.clone() }, entry(&rest)).turn = Turn::adding(Turn::edit(name));
    }
    if let Some(factor) = delta.replication_factor {
        let entry = entry(&Delta { replication_factor: Some(factor), ..Delta::default() });
        d.queue(Work::Replicate { factor, planned: None }, entry).turn = Turn::after(Turn::edit(name));
    }
}
