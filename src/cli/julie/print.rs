//! Prints each action as the JSON object that JulieOps prints for it.

use std::collections::BTreeMap;

use clients::kafka::Kafka;
use engine::Step;
use formats::julie::Topology;
use formats::julie::state::Record;
use serde_json::{Value, json};

use super::actions::Action;
use crate::cli::code::say;

/// With `Operation` first and a space before each colon, as scripts know it.
fn object(class: &str, fields: Value) {
    say("{");
    say(format!("  \"Operation\" : \"com.purbon.kafka.topology.actions.{class}\","));
    for line in format!("{fields:#}").lines().skip(1) {
        let is_field =
            line.split_once("\": ").is_some_and(|(key, _)| key.matches('"').count() == 1 && !key.ends_with('\\'));
        say(if is_field { line.replacen("\": ", "\" : ", 1) } else { line.into() });
    }
}

fn bindings(class: &str, records: Vec<Record>) {
    if !records.is_empty() {
        object(class, json!({"Bindings": records}));
    }
}

fn steps(steps: &[Step]) {
    let mut updates: BTreeMap<&str, Value> = BTreeMap::new();
    let (mut deleted, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::CreateTopic { topic, .. } => {
                object("topics.CreateTopicAction", json!({"Topic": topic, "Action": "create"}))
            }
            Step::AlterConfigs { topic, changes } => {
                for change in changes {
                    let (kind, value) = match (&change.from, &change.to) {
                        (None, to) => ("NewConfigs", to),
                        (from, None) => ("DeletedConfigs", from),
                        (_, to) => ("UpdatedConfigs", to),
                    };
                    updates.entry(topic).or_default()[kind][&change.key] = json!(value);
                }
            }
            Step::AddPartitions { topic, to, .. } => {
                updates.entry(topic).or_default()["UpdatedPartitionCount"] = json!(to)
            }
            Step::DeleteTopic { topic } => deleted.push(topic),
            Step::AddAcl { acl } => added.push(acl.into()),
            Step::RemoveAcl { acl } => removed.push(acl.into()),
            Step::KeepPartitions { .. } | Step::ChangeReplication { .. } => {}
        }
    }
    for (topic, changes) in updates {
        object("topics.UpdateTopicConfigAction", json!({"Topic": topic, "Action": "update", "Changes": changes}));
    }
    if !deleted.is_empty() {
        object("topics.DeleteTopics", json!({"topics": deleted}));
    }
    bindings("access.CreateBindings", added);
    bindings("access.ClearBindings", removed);
}

pub fn action(action: &Action, topology: &Topology) {
    match action {
        Action::Steps(all) => steps(all),
        Action::Subjects(topic, changes) => {
            let files: BTreeMap<_, _> =
                changes.iter().map(|c| (&c.subject, topology.schema_files.get(&c.subject))).collect();
            object("topics.RegisterSchemaAction", json!({"Topic": topic, "Schemas": files}));
        }
        Action::Bind(all) => bindings("access.CreateBindings", all.iter().map(Record::from).collect()),
        Action::Unbind(all) => bindings("access.ClearBindings", all.iter().map(Record::from).collect()),
        Action::PutConnector { entry, is_new: true, .. } => object("CreateArtefactAction", json!({"Artefact": entry})),
        Action::PutConnector { entry, .. } => object("SyncArtefactAction", json!({"Artefact": entry})),
        Action::DeleteConnector((server, name)) => {
            object("DeleteArtefactAction", json!({"Artefact": {"serverLabel": server, "name": name}}));
        }
        Action::SetQuotas(all) => {
            object("quotas.CreateQuotasAction", json!({"Quotas": BTreeMap::from_iter(all.iter().cloned())}))
        }
        Action::DeleteQuotas(users) => object("quotas.DeleteQuotasAction", json!({"Quotas": users})),
        Action::CreateAccounts(principals) => object("accounts.CreateAccounts", json!({"Principals": principals})),
        Action::DeleteAccounts(all) => {
            object(
                "accounts.ClearAccounts",
                json!({"Principals": all.iter().map(|(name, _)| name).collect::<Vec<_>>()}),
            );
        }
    }
}

/// The run has succeeded by now, so what can't be read is left out.
pub async fn listing(kafka: &Kafka) {
    if let Ok(mut topics) = kafka.topic_names().await {
        topics.sort();
        say("List of Topics:");
        topics.iter().for_each(say);
    }
    if let Ok(acls) = kafka.acls(None).await {
        say("List of ACLs:");
        acls.iter().for_each(|acl| say(acl.to_string()));
    }
}
