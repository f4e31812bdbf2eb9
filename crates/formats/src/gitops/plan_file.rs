//! The plan JSON of kafka-gitops, to and from the engine's steps.

use std::collections::{BTreeMap, BTreeSet};

use engine::{Bare, Broker, Seen, Step};
use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::configs::Configs;
use model::topic::{Delta, TopicSpec};
use serde::{Deserialize, Serialize};

use super::StateFile;

/// The upper-case spelling of an ACL's words.
pub(crate) mod word {
    use serde::{Deserialize, Deserializer, Serializer};

    pub trait Word: std::fmt::Display + std::str::FromStr + strum::VariantNames {}
    impl<T: std::fmt::Display + std::str::FromStr + strum::VariantNames> Word for T {}

    pub fn read<T: Word>(text: &str) -> Result<T, String> {
        let known: Vec<String> =
            T::VARIANTS.iter().filter(|name| **name != "other").map(|name| name.to_uppercase()).collect();
        let parsed =
            model::choice::find(text, T::VARIANTS).filter(|name| *name != "other").and_then(|name| name.parse().ok());
        parsed.ok_or_else(|| format!("Choose one of: {}.", known.join(", ")))
    }

    pub fn serialize<T: Word, S: Serializer>(word: &T, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&word.to_string().to_uppercase())
    }

    pub fn deserialize<'de, T: Word, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        read(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Action {
    Add,
    Update,
    Remove,
    NoChange,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanFile {
    pub topic_plans: Vec<TopicPlan>,
    pub acl_plans: Vec<AclPlan>,
    /// The Confluent Cloud service accounts to make first, each with its description. kafka-gitops has no such field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicPlan {
    pub name: String,
    pub action: Action,
    pub topic_details_plan: Option<DetailsPlan>,
    /// What release 0.2.15 wrote instead.
    #[serde(skip_serializing)]
    topic_details: Option<Details>,
    #[serde(default)]
    pub topic_config_plans: Vec<ConfigPlan>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DetailsPlan {
    pub partitions: Option<i32>,
    pub previous_partitions: Option<i32>,
    pub partitions_action: Action,
    pub replication: Option<i32>,
    pub previous_replication: Option<i32>,
    pub replication_action: Action,
}

#[derive(Debug, Deserialize)]
struct Details {
    partitions: Option<i32>,
    replication: Option<i32>,
    #[serde(default, deserialize_with = "model::scalar::configs")]
    configs: Configs,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigPlan {
    pub key: String,
    pub value: Option<String>,
    pub previous_value: Option<String>,
    pub action: Action,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AclPlan {
    /// Its label.
    pub name: String,
    acl_details: AclDetails,
    pub action: Action,
}

#[derive(Debug, Serialize, Deserialize)]
struct AclDetails {
    name: String,
    #[serde(rename = "type", with = "word")]
    resource: Resource,
    #[serde(with = "word")]
    pattern: Pattern,
    principal: String,
    host: String,
    #[serde(with = "word")]
    operation: Operation,
    #[serde(with = "word")]
    permission: Permission,
}

impl AclPlan {
    fn new(label: &str, acl: &Acl, action: Action) -> Self {
        let Rule { resource, name, pattern, operation, permission, host } = acl.rule.clone();
        let acl_details =
            AclDetails { name, resource, pattern, principal: acl.principal.clone(), host, operation, permission };
        Self { name: label.into(), acl_details, action }
    }

    pub fn principal_mut(&mut self) -> &mut String {
        &mut self.acl_details.principal
    }

    pub fn acl(&self) -> Acl {
        let d = &self.acl_details;
        Rule {
            resource: d.resource,
            name: d.name.clone(),
            pattern: d.pattern,
            operation: d.operation,
            permission: d.permission,
            host: d.host.clone(),
        }
        .of(&d.principal)
    }
}

impl TopicPlan {
    fn new(name: &str, action: Action) -> Self {
        Self {
            name: name.into(),
            action,
            topic_details_plan: None,
            topic_details: None,
            topic_config_plans: Vec::new(),
        }
    }

    /// A declared topic, with what is unchanged about it too.
    fn declared(name: &str, spec: &TopicSpec, steps: &[Step]) -> Result<Self, String> {
        let is_new = matches!(steps, [Step::CreateTopic { .. }]);
        let action = if is_new { Action::Add } else { Action::NoChange };
        let config = |key: &String, value, previous_value, action| {
            (key.clone(), ConfigPlan { key: key.clone(), value, previous_value, action })
        };
        let mut configs: BTreeMap<_, _> =
            spec.configs.iter().map(|(key, value)| config(key, Some(value.clone()), None, action)).collect();
        let (partitions, replication) = (Some(spec.partitions), Some(spec.replication_factor));
        let mut details = DetailsPlan {
            partitions,
            previous_partitions: None,
            partitions_action: action,
            replication,
            previous_replication: None,
            replication_action: action,
        };
        for step in steps {
            match step {
                Step::AlterConfigs { changes, .. } => configs.extend(changes.iter().map(|change| {
                    let action = match (&change.from, &change.to) {
                        (None, _) => Action::Add,
                        (_, None) => Action::Remove,
                        _ => Action::Update,
                    };
                    config(&change.key, change.to.clone(), change.from.clone(), action)
                })),
                Step::AddPartitions { from, .. } => {
                    (details.previous_partitions, details.partitions_action) = (Some(*from), Action::Update)
                }
                Step::ChangeReplication { from, .. } => {
                    (details.previous_replication, details.replication_action) = (Some(*from), Action::Update)
                }
                Step::KeepPartitions { actual, wanted, .. } => {
                    return Err(format!(
                        "{name} has {actual} partitions, and Kafka can't bring that down to {wanted}."
                    ));
                }
                // A topic's entry has no field for these.
                Step::CreateTopic { .. }
                | Step::DeleteTopic { .. }
                | Step::StartMove { .. }
                | Step::EndMove { .. }
                | Step::RegisterSchema { .. }
                | Step::SetCompatibility { .. }
                | Step::DeleteSubject { .. }
                | Step::AddAcl { .. }
                | Step::RemoveAcl { .. }
                | Step::Bind { .. }
                | Step::Unbind { .. }
                | Step::OpenAccount { .. }
                | Step::CloseAccount { .. }
                | Step::SetQuota { .. }
                | Step::SetPassword { .. }
                | Step::DeleteCredential { .. }
                | Step::MoveOffsets { .. }
                | Step::SendMessage { .. }
                | Step::CopyMessages { .. }
                | Step::DeleteGroup { .. }
                | Step::PutConnector { .. }
                | Step::DeleteConnector { .. } => {}
            }
        }
        let action = if is_new || steps.is_empty() { action } else { Action::Update };
        Ok(Self {
            topic_details_plan: Some(details),
            topic_config_plans: configs.into_values().collect(),
            ..Self::new(name, action)
        })
    }

    /// The settings that the plan sets. For a new topic, that is all of them.
    pub fn delta(&self) -> Delta {
        let changed = |number: Option<i32>, action| number.filter(|_| action != Action::NoChange);
        let mut delta = Delta::default();
        if let Some(details) = &self.topic_details_plan {
            delta.partitions = changed(details.partitions, details.partitions_action);
            delta.replication_factor = changed(details.replication, details.replication_action);
        } else if let Some(old) = self.topic_details.as_ref().filter(|_| self.action == Action::Add) {
            (delta.partitions, delta.replication_factor) = (old.partitions, old.replication);
            delta.configs = old.configs.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect();
        }
        let configs = self.topic_config_plans.iter().filter(|config| config.action != Action::NoChange);
        delta.configs.extend(
            configs
                .map(|config| (config.key.clone(), config.value.clone().filter(|_| config.action != Action::Remove))),
        );
        delta
    }
}

impl PlanFile {
    /// Everything that the file declares and everything that it would remove, changed or not.
    pub fn new(file: &StateFile, broker: Broker) -> Result<Self, String> {
        let topics: BTreeMap<&String, &TopicSpec> = file.topics.iter().map(|(name, spec)| (name, spec)).collect();
        let swept = broker.topic_names.iter().filter(|name| !topics.contains_key(name) && file.sweeps(name));
        let mut changes: Vec<Bare> = swept.map(|name| Bare::DeleteTopic { name: name.clone() }).collect();
        let differing =
            topics.iter().filter(|(name, spec)| !broker.topics.get(**name).is_some_and(|seen| seen.has(spec)));
        changes.extend(differing.map(|(name, spec)| Bare::whole(name, spec)));
        let declared: BTreeSet<Acl> = file.acls.iter().map(|(_, acl)| acl.clone()).collect();
        let undeclared = broker.acls.difference(&declared).filter(|acl| acl.rule.is_writable()).cloned().collect();
        changes.extend(Bare::acls(declared.into_iter().filter(|acl| acl.rule.is_writable()).collect(), undeclared));
        let (mut by_topic, mut added, mut whole) =
            (BTreeMap::<String, Vec<Step>>::new(), BTreeSet::new(), Self::default());
        let mut removed = Vec::new();
        for step in engine::steps(broker, &changes) {
            match step {
                Step::AddAcl { acl } => added.extend([acl]),
                Step::RemoveAcl { acl } => whole.acl_plans.push(AclPlan::new("Unnamed ACL", &acl, Action::Remove)),
                Step::DeleteTopic { topic } => removed.push(TopicPlan::new(&topic, Action::Remove)),
                step => by_topic.entry(step.topic().unwrap_or_default().into()).or_default().push(step),
            }
        }
        for (name, spec) in &file.topics {
            whole.topic_plans.push(TopicPlan::declared(name, spec, by_topic.get(name).map_or(&[], Vec::as_slice))?);
        }
        whole.topic_plans.extend(removed);
        // An ACL that exists is listed once, under its first label. One to add is listed each time it is declared.
        let mut listed = BTreeSet::new();
        let kept = file.acls.iter().filter(|(_, acl)| !added.contains(acl) && listed.insert(acl));
        whole.acl_plans.extend(kept.map(|(label, acl)| AclPlan::new(label, acl, Action::NoChange)));
        whole.acl_plans.extend(
            file.acls
                .iter()
                .filter(|(_, acl)| added.contains(acl))
                .map(|(label, acl)| AclPlan::new(label, acl, Action::Add)),
        );
        Ok(whole)
    }

    pub fn drop_unchanged(&mut self) {
        self.acl_plans.retain(|acl| acl.action != Action::NoChange);
        self.topic_plans.retain(|topic| topic.action != Action::NoChange);
        for topic in &mut self.topic_plans {
            let Delta { partitions, replication_factor: replication, .. } = topic.delta();
            topic.topic_config_plans.retain(|config| config.action != Action::NoChange);
            let details = topic.topic_details_plan.take().filter(|_| partitions.or(replication).is_some());
            topic.topic_details_plan = details.map(|details| DetailsPlan { partitions, replication, ..details });
        }
    }

    /// Config overrides are still removed, as in kafka-gitops.
    pub fn drop_removals(&mut self) {
        self.topic_plans.retain(|topic| topic.action != Action::Remove);
        self.acl_plans.retain(|acl| acl.action != Action::Remove);
    }

    /// The steps that carry the plan out. `existing` holds those of the topics to update that are on the broker.
    pub fn steps(&self, mut existing: BTreeMap<String, Seen>) -> Result<Vec<Step>, String> {
        let (mut changes, mut named, mut broker) = (Vec::new(), BTreeSet::new(), Broker::default());
        for topic in self.topic_plans.iter().filter(|topic| topic.action != Action::NoChange) {
            let (name, delta) = (topic.name.clone(), topic.delta());
            model::names::check_topic(&name).map_err(|why| format!("The plan names the topic {name:?}. {why}"))?;
            if !named.insert(&topic.name) {
                return Err(format!("The plan names the topic {name} twice."));
            }
            changes.push(match topic.action {
                Action::Add if delta.partitions.and(delta.replication_factor).is_none() => {
                    return Err(format!("The plan gives the new topic {name} no partitions or no replication."));
                }
                Action::Add => Bare::whole(&name, &TopicSpec::default().with(&delta)),
                Action::Remove => Bare::DeleteTopic { name },
                Action::Update | Action::NoChange => {
                    let missing = || format!("The plan updates {name}, which is not on the cluster.");
                    broker.topics.insert(name.clone(), existing.remove(&name).ok_or_else(missing)?);
                    Bare::Edit { name, delta, resend: true }
                }
            });
        }
        let acls = |action| -> BTreeSet<Acl> {
            self.acl_plans.iter().filter(|entry| entry.action == action).map(AclPlan::acl).collect()
        };
        let (added, removed) = (acls(Action::Add), acls(Action::Remove));
        changes.extend(Bare::acls(added.iter().cloned().collect(), removed.difference(&added).cloned().collect()));
        let accounts = self.accounts.iter().map(|(user, description)| Bare::account(user, Some(description)));
        Ok(engine::steps(broker, &accounts.chain(changes).collect::<Vec<_>>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_plan_of_release_0_2_15() {
        let old = r#"{"aclPlans": [], "topicPlans": [
            {"name": "a", "action": "ADD", "topicDetails": {"partitions": 2, "replication": 1, "configs": {"retention.ms": "5"}}, "topicConfigPlans": []},
            {"name": "b", "action": "UPDATE", "topicDetails": {"partitions": 9, "replication": 3, "configs": {}},
             "topicConfigPlans": [{"key": "segment.ms", "value": null, "action": "REMOVE"}]},
            {"name": "c", "action": "REMOVE", "topicDetails": null, "topicConfigPlans": []}]}"#;
        let b =
            TopicSpec { partitions: 1, replication_factor: 1, configs: [("segment.ms".into(), "60000".into())].into() };
        let existing = [("b".into(), Seen { id: None, spec: b })].into();
        let steps = serde_json::from_str::<PlanFile>(old).unwrap().steps(existing).unwrap();
        let lines: Vec<_> = engine::Line::all(&steps).into_iter().map(|line| line.text).collect();
        assert_eq!(
            lines,
            [
                "topic a: 2 partitions, 1 replica, retention.ms = 5 ms",
                "segment.ms: 1 minute → the cluster's default",
                "topic c and all its messages"
            ]
        );
    }
}
