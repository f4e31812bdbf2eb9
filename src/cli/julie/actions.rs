//! The actions of a run, and carrying each out. The saved state gains only what succeeded.

use anyhow::ensure;
use clients::kafka::Executor;
use engine::Step;
use formats::julie::state::{Record, Saved};
use formats::julie::{Connector, Topology};
use serde_json::{Value, json};

/// The description by which JulieOps knows its own service accounts.
pub const ACCOUNT_MARK: &str = "Managed by JulieOps";

/// Steps about one kind of thing, which JulieOps runs and prints together.
pub struct Action {
    pub steps: Vec<Step>,
    pub removes: bool,
}

pub fn connector_entry(connector: &Connector) -> Value {
    json!({"path": connector.path, "serverLabel": connector.server, "name": connector.name})
}

pub fn declared_connector(topology: &Topology, server: &str, name: &str) -> Value {
    let found = topology.connectors.iter().find(|connector| connector.server == server && connector.name == name);
    found.map(connector_entry).unwrap_or_default()
}

pub fn account_entry(principal: &str) -> Value {
    json!({"id": "-1", "name": principal, "description": ACCOUNT_MARK})
}

/// What Kafka and the registry say beforehand that they would refuse.
pub async fn refusals(actions: &[Action], executor: &Executor) -> Vec<String> {
    let mut all = Vec::new();
    for Action { steps, .. } in actions {
        for (step, answer) in steps.iter().zip(executor.rehearse(steps).await) {
            let refusal = answer.err().filter(|error| !error.is_transient());
            all.extend(refusal.map(|why| format!("Kafka refuses {}: {why}", step.subject())).or(step.doubt().cloned()));
        }
    }
    all
}

impl Action {
    /// 0 unless it deletes. Accounts go last, after their ACLs.
    pub fn deletes(&self) -> u8 {
        u8::from(self.removes) + u8::from(matches!(self.steps.first(), Some(Step::CloseAccount { .. })))
    }

    pub async fn run(&self, executor: &Executor, topology: &Topology, saved: &mut Saved) -> anyhow::Result<()> {
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (step, result) in self.steps.iter().zip(executor.execute(&self.steps).await) {
            match result {
                Ok(()) => done.push(step),
                Err(why) => failures.push(format!("{} failed: {why}", step.subject())),
            }
        }
        done.iter().for_each(|step| note(step, topology, saved));
        executor.kafka.await_steps(&done).await;
        ensure!(failures.is_empty(), "{}\nThe run stopped here.", failures.join("\n"));
        Ok(())
    }
}

fn note(step: &Step, topology: &Topology, saved: &mut Saved) {
    let mut keep = |record: Record| drop(saved.bindings.insert(record.key(), record));
    match step {
        Step::AddAcl { acl } => keep(acl.into()),
        Step::Bind { binding } => keep(binding.into()),
        Step::RemoveAcl { acl } => drop(saved.bindings.remove(&Record::from(acl).key())),
        Step::Unbind { binding } => drop(saved.bindings.remove(&Record::from(binding).key())),
        Step::CreateTopic { topic, .. } => drop(saved.topics.insert(topic.clone())),
        Step::DeleteTopic { topic } => drop(saved.topics.remove(topic)),
        Step::PutConnector { server, name, .. } => {
            saved.connectors.insert((server.clone(), name.clone()), declared_connector(topology, server, name));
        }
        Step::DeleteConnector { server, name } => drop(saved.connectors.remove(&(server.clone(), name.clone()))),
        Step::OpenAccount { user, .. } => {
            saved.accounts.insert(format!("User:{user}"), account_entry(&format!("User:{user}")));
        }
        Step::CloseAccount { user } => drop(saved.accounts.remove(&format!("User:{user}"))),
        // JulieOps keeps no record of these.
        Step::AlterConfigs { .. }
        | Step::AddPartitions { .. }
        | Step::KeepPartitions { .. }
        | Step::ChangeReplication { .. }
        | Step::StartMove { .. }
        | Step::EndMove { .. }
        | Step::RegisterSchema { .. }
        | Step::SetCompatibility { .. }
        | Step::DeleteSubject { .. }
        | Step::SetQuota { .. }
        | Step::SetPassword { .. }
        | Step::DeleteCredential { .. }
        | Step::MoveOffsets { .. }
        | Step::SendMessage { .. }
        | Step::CopyMessages { .. }
        | Step::DeleteGroup { .. } => {}
    }
}
