//! Prints each action as the JSON object that JulieOps prints for it.

use std::collections::BTreeMap;

use clients::kafka::Kafka;
use engine::Step;
use formats::julie::Topology;
use formats::julie::state::Record;
use serde_json::{Value, json};

use super::actions::{Action, declared_connector};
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

pub fn action(action: &Action, topology: &Topology) {
    let mut updates: BTreeMap<&str, Value> = BTreeMap::new();
    let (mut deleted, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
    let (mut schemas, mut quotas) = (BTreeMap::<_, BTreeMap<_, _>>::new(), BTreeMap::new());
    let mut principals = Vec::new();
    for step in &action.steps {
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
            Step::Bind { binding } => added.push(binding.into()),
            Step::Unbind { binding } => removed.push(binding.into()),
            Step::RegisterSchema { topic, subject, .. }
            | Step::SetCompatibility { topic, subject, .. }
            | Step::DeleteSubject { topic, subject } => {
                schemas.entry(topic).or_default().insert(subject, topology.schema_files.get(subject));
            }
            Step::PutConnector { server, name, is_new, .. } => {
                let class = if *is_new { "CreateArtefactAction" } else { "SyncArtefactAction" };
                object(class, json!({"Artefact": declared_connector(topology, server, name)}));
            }
            Step::DeleteConnector { server, name } => {
                object("DeleteArtefactAction", json!({"Artefact": {"serverLabel": server, "name": name}}));
            }
            Step::SetQuota { user, to, .. } => drop(quotas.insert(user, to)),
            Step::OpenAccount { user, .. } | Step::CloseAccount { user } => principals.push(format!("User:{user}")),
            // JulieOps has no such action.
            Step::KeepPartitions { .. }
            | Step::ChangeReplication { .. }
            | Step::StartMove { .. }
            | Step::EndMove { .. }
            | Step::SetPassword { .. }
            | Step::DeleteCredential { .. }
            | Step::MoveOffsets { .. }
            | Step::SendMessage { .. }
            | Step::CopyMessages { .. }
            | Step::DeleteGroup { .. } => {}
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
    for (topic, files) in schemas {
        object("topics.RegisterSchemaAction", json!({"Topic": topic, "Schemas": files}));
    }
    match (quotas.is_empty(), action.removes) {
        (true, _) => {}
        (false, true) => object("quotas.DeleteQuotasAction", json!({"Quotas": Vec::from_iter(quotas.keys())})),
        (false, false) => object("quotas.CreateQuotasAction", json!({"Quotas": quotas})),
    }
    if !principals.is_empty() {
        let class = if action.removes { "accounts.ClearAccounts" } else { "accounts.CreateAccounts" };
        object(class, json!({"Principals": principals}));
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
