//! The actions of a run, and carrying each out. The saved state gains only what succeeded.

use anyhow::{Context, ensure};
use clients::hosted::cloud::Account;
use clients::kafka::Access;
use clients::registry::SubjectChange;
use engine::Step;
use formats::julie::Connector;
use formats::julie::state::{Record, Saved};
use model::binding::Binding;
use model::declaration::ConnectorConfig;
use model::names::user_name;
use model::quota::Quota;
use serde_json::{Value, json};

use super::services::Services;

/// The description by which JulieOps knows its own service accounts.
pub const ACCOUNT_MARK: &str = "Managed by JulieOps";

/// A connector's key is its server's label and its name.
pub enum Action {
    CreateAccounts(Vec<String>),
    /// They are all about topics or all about ACLs, and either all remove or none does.
    Steps(Vec<Step>),
    Subjects(String, Vec<SubjectChange>),
    Bind(Vec<Binding>),
    PutConnector {
        key: (String, String),
        entry: Value,
        config: ConnectorConfig,
        is_new: bool,
    },
    SetQuotas(Vec<(String, Quota)>),
    Unbind(Vec<Binding>),
    DeleteConnector((String, String)),
    DeleteQuotas(Vec<String>),
    DeleteAccounts(Vec<(String, Account)>),
}

pub fn connector_entry(connector: &Connector) -> Value {
    json!({"path": connector.path, "serverLabel": connector.server, "name": connector.name})
}

pub fn account_entry(principal: &str) -> Value {
    json!({"id": "-1", "name": principal, "description": ACCOUNT_MARK})
}

/// What Kafka and the registry say beforehand that they would refuse.
pub async fn refusals(actions: &[Action], services: &Services) -> Vec<String> {
    let mut all = Vec::new();
    for action in actions {
        match action {
            Action::Steps(steps) => {
                let answers = steps.iter().zip(services.kafka.rehearse(steps).await);
                let refused =
                    answers.filter_map(|(step, answer)| Some((step, answer.err().filter(|e| !e.is_transient())?)));
                all.extend(refused.map(|(step, why)| format!("Kafka refuses {}: {why}", step.subject())));
            }
            Action::Subjects(_, changes) => all.extend(changes.iter().filter_map(|change| change.refusal.clone())),
            _ => {}
        }
    }
    all
}

impl Action {
    /// 0 unless it deletes. Accounts go last, after their ACLs.
    pub fn deletes(&self) -> u8 {
        match self {
            Self::Steps(steps) => {
                matches!(steps.first(), Some(Step::DeleteTopic { .. } | Step::RemoveAcl { .. })).into()
            }
            Self::Unbind(_) | Self::DeleteConnector(_) | Self::DeleteQuotas(_) => 1,
            Self::DeleteAccounts(_) => 2,
            _ => 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::CreateAccounts(names) | Self::DeleteQuotas(names) => names.is_empty(),
            Self::Steps(steps) => steps.is_empty(),
            Self::Subjects(_, changes) => changes.is_empty(),
            Self::Bind(bindings) | Self::Unbind(bindings) => bindings.is_empty(),
            Self::SetQuotas(quotas) => quotas.is_empty(),
            Self::DeleteAccounts(accounts) => accounts.is_empty(),
            Self::PutConnector { .. } | Self::DeleteConnector(_) => false,
        }
    }

    pub async fn run(&self, services: &Services, saved: &mut Saved) -> anyhow::Result<()> {
        let kafka = &services.kafka;
        match (self, kafka.provider()) {
            (Self::Steps(steps), _) => run_steps(steps, services, saved).await?,
            (Self::Subjects(_, changes), _) => {
                for (change, registry) in changes.iter().zip(services.registry.iter().cycle()) {
                    registry.apply(change).await.with_context(|| format!("subject {}", change.subject))?;
                }
            }
            (Self::Bind(bindings), Access::Mds(mds)) => {
                for (binding, record) in bindings.iter().map(|binding| (binding, Record::from(binding))) {
                    mds.bind(binding).await.with_context(|| binding.to_string())?;
                    saved.bindings.insert(record.key(), record);
                }
            }
            (Self::Unbind(bindings), Access::Mds(mds)) => {
                for binding in bindings {
                    mds.unbind(binding).await.with_context(|| binding.to_string())?;
                    saved.bindings.remove(&Record::from(binding).key());
                }
            }
            (Self::PutConnector { key, entry, config, .. }, _) => {
                services.connect[&key.0].put(&key.1, config).await.with_context(|| format!("connector {}", key.1))?;
                saved.connectors.insert(key.clone(), entry.clone());
            }
            (Self::DeleteConnector(key), _) => {
                services.connect[&key.0].delete(&key.1).await.with_context(|| format!("connector {}", key.1))?;
                saved.connectors.remove(key);
            }
            (Self::SetQuotas(quotas), _) => set_quotas(services, quotas).await?,
            (Self::DeleteQuotas(users), _) => {
                set_quotas(services, &users.iter().map(|user| (user.clone(), Quota::default())).collect::<Vec<_>>())
                    .await?;
            }
            (Self::CreateAccounts(principals), _) => {
                for principal in principals {
                    kafka
                        .open_account(user_name(principal), Some(ACCOUNT_MARK))
                        .await
                        .with_context(|| principal.clone())?;
                    saved.accounts.insert(principal.clone(), account_entry(principal));
                }
            }
            (Self::DeleteAccounts(accounts), Access::Cloud(cloud)) => {
                for (principal, account) in accounts {
                    cloud.delete_account(account).await.with_context(|| principal.clone())?;
                    saved.accounts.remove(principal);
                }
            }
            (Self::Bind(_) | Self::Unbind(_) | Self::DeleteAccounts(_), _) => {
                anyhow::bail!("this cluster has no such service")
            }
        }
        Ok(())
    }
}

async fn set_quotas(services: &Services, quotas: &[(String, Quota)]) -> anyhow::Result<()> {
    for (user, quota) in quotas {
        services.kafka.set_quota(user, *quota).await.with_context(|| format!("the quota of {user}"))?;
    }
    services.kafka.await_quotas(quotas).await;
    Ok(())
}

async fn run_steps(steps: &[Step], services: &Services, saved: &mut Saved) -> anyhow::Result<()> {
    let (mut done, mut failures) = (Vec::new(), Vec::new());
    for (step, result) in steps.iter().zip(services.kafka.execute(steps).await) {
        if let Err(why) = result {
            failures.push(format!("{} failed: {why}", step.subject()));
            continue;
        }
        match step {
            Step::CreateTopic { topic, .. } => drop(saved.topics.insert(topic.clone())),
            Step::DeleteTopic { topic } => drop(saved.topics.remove(topic)),
            Step::AddAcl { acl } => drop(saved.bindings.insert(Record::from(acl).key(), acl.into())),
            Step::RemoveAcl { acl } => drop(saved.bindings.remove(&Record::from(acl).key())),
            _ => {}
        }
        done.push(step);
    }
    services.kafka.await_steps(&done).await;
    ensure!(failures.is_empty(), "{}\nThe run stopped here.", failures.join("\n"));
    Ok(())
}
