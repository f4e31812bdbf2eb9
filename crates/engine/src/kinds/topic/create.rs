//! Creating a topic.

use model::about::About;
use model::acl::Resource;
use model::actor::Standing;
use model::audit::Entry;
use model::configs::Configs;
use model::error::{Error, Problems, Result};
use model::ownership::Name;
use model::record::{Status, TopicRecord};
use model::topic::TopicSpec;
use model::typed::TopicName;
use serde::{Deserialize, Serialize};

use crate::diff::Draft;
use crate::snapshot::Holders;
use crate::{Rules, Sign, Step, Turn, Work};

/// One topic under its final name. A count that is left out takes the cluster's default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TopicOrder {
    pub name: TopicName,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i32>,
    pub configs: Configs,
    pub description: String,
    pub organisation: Option<String>,
    /// It asks for the cluster's `min.insync.replicas`, however low that is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub default_in_sync: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<String>,
    #[serde(default, skip_serializing_if = "About::is_empty")]
    pub about: About,
    /// A connector writes it, so it is no part of any files.
    #[serde(skip)]
    pub by_application: bool,
}

impl TopicOrder {
    pub fn has_settings(&self) -> bool {
        self.partitions.or(self.replication_factor).is_some()
            || !(self.configs.is_empty() && self.description.is_empty() && self.about.is_empty())
    }

    /// Takes in settings as someone gave them, spelled as Kafka does.
    pub fn checked(self, counts: (Option<i64>, Option<i64>), rules: &Rules, problems: &mut Problems) -> Self {
        let (partitions, replication_factor) = problems.counts(counts.0, counts.1);
        problems.config_count(self.configs.len());
        let given = self.configs.iter().take(200);
        Self {
            default_in_sync: self.default_in_sync,
            by_application: self.by_application,
            masks: self.masks.clone(),
            about: self.about.clone(),
            configs: given.filter_map(|(key, value)| Some((key.clone(), problems.config(key, Some(value))?))).collect(),
            description: problems.description(&self.description),
            organisation: problems.organisation(self.organisation.as_deref(), &rules.cluster, rules.is_external),
            name: self.name,
            partitions,
            replication_factor,
        }
    }
}

/// Passes when a team may create a topic under this name.
fn name_is_free(holders: &Holders<'_>, team: &str) -> Result<()> {
    let name = &holders.name.name;
    let why = match holders.topic().or(holders.topics.first().copied()) {
        None => return holders.open_to(team).and_then(|()| holders.without_strangers(team)),
        Some(topic) if topic.name != *name => {
            format!("{name} collides with {}: to Kafka, “.” and “_” are the same.", topic.name)
        }
        Some(topic) if topic.status == Status::Quarantined => {
            format!("{name} is quarantined, and keeps its name until it is deleted for good.")
        }
        Some(topic) => format!("{name} exists already, and belongs to the team {}.", topic.team),
    };
    Err(Error::conflict(why))
}

pub(crate) fn create(d: &mut Draft<'_>, team: &str, orders: &[TopicOrder]) -> Result<()> {
    let names = Vec::from_iter(orders.iter().map(|order| order.name.as_str())).join(", ");
    d.label(Sign::Add, format!("topic {names}"), format!("Create {names}"));
    d.adds(Turn::topic(&names));
    d.act_for(Standing::Member, team);
    d.admitted(team)?;
    d.item.team = Some(team.into());
    for order in orders {
        let holders = d.s.holders(Name::literal(Resource::Topic, &order.name));
        name_is_free(&holders, team).map_err(|e| e.at("name"))?;
        d.item.inherited.extend(holders.inherited());
        super::fits_cluster(d.s, order.replication_factor, order.configs.keys())?;
        let mut spec = TopicSpec {
            partitions: order.partitions.unwrap_or_else(|| d.s.rules.default_partitions()),
            replication_factor: order.replication_factor.unwrap_or(d.s.facts.default_replication()),
            configs: order.configs.clone(),
        };
        let fit_replication = order.replication_factor.is_none() && d.s.facts.broker_count == 0;
        super::check_in_sync(&spec)?;
        // Where the factor is yet to be fitted, the worker decides this too.
        let may_guard = !fit_replication && !order.default_in_sync && d.s.rules.policy.may_guard(&spec);
        if may_guard && spec.guard_writes(&d.s.facts) {
            d.item.guarded.push(order.name.to_string());
        }
        let topic = TopicRecord {
            description: order.description.clone(),
            organisation: order.organisation.clone(),
            source: d.s.source.clone(),
            masks: order.masks.clone(),
            by_application: order.by_application,
            about: order.about.clone(),
            prior_subjects: d.s.broker.subjects_of(&order.name),
            ..TopicRecord::new(d.s.new_id(), &order.name, team, Status::Pending, spec.clone())
        };
        d.queue(Work::CreateTopic { fit_replication, again: false }, topic.entry("topic.create").after(&spec));
        d.step(Step::CreateTopic { topic: order.name.to_string(), spec });
        for (key, value) in topic.about.parts() {
            value.into_iter().for_each(|value| d.say(Sign::Add, format!("{key}: {value}")));
        }
        topic.masks.iter().for_each(|path| d.say(Sign::Add, format!("mask on {path}")));
        d.put_topic(topic);
    }
    Ok(())
}

/// Makes a recorded topic anew, empty.
pub(crate) fn recreate(d: &mut Draft<'_>, topic: &TopicRecord, entry: Entry) {
    d.item.unrehearsed = true;
    d.step(Step::CreateTopic { topic: topic.name.to_string(), spec: topic.on_broker() });
    d.queue(Work::CreateTopic { fit_replication: false, again: true }, entry);
}
