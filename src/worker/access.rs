//! Carries out changes to access and quotas, and settles their records.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::{self, KafkaError, until_visible};
use engine::{Step, Work};
use model::acl::Acl;
use model::names::user_name;
use model::quota::Quota;
use model::record::{GrantStatus, Password};
use store::changes::{self, Change};
use store::observed::{self, NameKind};
use store::{acls, grants, history, topics, users};
use tokio_util::task::AbortOnDropHandle;

use super::answer::Answer;
use super::leader::{Leader, locked};
use super::queue::LARGE;
use super::scope::{self, Scope};

impl Leader {
    pub async fn change_access(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let cluster = self.cluster.name.clone();
        // For many changes the broker lists its ACLs while Postgres works out theirs.
        let kafka = self.cluster.kafka.clone();
        let early = (changes.len() > LARGE)
            .then(|| AbortOnDropHandle::new(tokio::spawn(async move { kafka.acls(None).await })));
        let scopes = scope::of(&mut self.db, &cluster, changes).await?;
        let everything: BTreeSet<Acl> = scopes.iter().flat_map(|scope| &scope.acls).cloned().collect();
        // The union of a principal's grants decides, so revoking one never breaks another.
        let desired = acls::desired_among(&mut self.db, &cluster, &everything).await?;
        let removable = acls::managed_among(&mut self.db, &cluster, &(&everything - &desired)).await?;
        let being_created = topics::pending(&mut self.db, &cluster).await?;

        let (mut ready, mut waiting, platform) = (Vec::new(), Vec::new(), self.cluster.kafka.platform());
        let (mut add, mut remove, mut copies) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (change, Scope { mut acls, adds, removes, borrowed }) in changes.iter().copied().zip(scopes) {
            // A grant waits for its topic to be created, and fails with it.
            if matches!(change.work, Work::Grant { .. }) {
                if acls.is_empty() {
                    let why = KafkaError::invalid(
                        "The grant was revoked before it reached the broker, or its topic or Kafka user is gone.",
                    );
                    changes::refuse(&mut self.db, change.id, &why).await?;
                    continue;
                } else if acls.iter().filter_map(|acl| acl.rule.topic()).any(|topic| being_created.contains(topic)) {
                    waiting.push(change.id);
                    continue;
                }
            }
            acls.retain(|acl| !platform.is_iam(&acl.principal));
            acls.retain(|acl| (adds && desired.contains(acl)) || (removes && removable.contains(acl)));
            add.extend(acls.intersection(&desired).cloned());
            remove.extend(acls.difference(&desired).cloned());
            if adds { &mut copies } else { &mut remove }.extend(borrowed.iter().cloned());
            ready.push((change, &acls | &borrowed));
        }
        if !waiting.is_empty() {
            changes::postpone(&mut self.db, &waiting, 0.5, None).await?;
        }
        let present = match early {
            Some(listing) => listing.await?.ok(),
            None => None,
        };
        let results = self.write_acls(&add | &copies, remove, &copies, present).await?;

        let mut done = Vec::new();
        for (change, acls) in ready {
            let mut answer = Answer::of(acls.iter().filter_map(|acl| results.get(acl)));
            if matches!(answer, Answer::Accepted) {
                answer = Answer::of([&self.write_user(change).await?]);
            }
            match answer.to(change) {
                Answer::Unknown(why) => self.retry(change, &why).await?,
                // The name must not be freed while its old grants are on the broker.
                Answer::Refused(_) if matches!(change.work, Work::ClearTopic { .. }) => {
                    changes::postpone(&mut self.db, &[change.id], 30.0, None).await?;
                }
                Answer::Refused(why) if change.refusal.is_none() => self.undo(change, &why).await?,
                Answer::Refused(_) | Answer::Accepted => done.push(change),
            }
        }
        let done = self.clear_subjects(done).await?;
        self.complete(&done).await
    }

    /// The part of a change that is about a user's credentials and quota.
    async fn write_user(&mut self, change: &Change) -> anyhow::Result<kafka::Result<()>> {
        let Some((user, credentials)) = scope::credentials(&mut self.db, &self.cluster.name, &change.work).await?
        else {
            return Ok(Ok(()));
        };
        let leaves = matches!(change.work, Work::DeleteUser { .. } | Work::RetireCredential { .. });
        for credential in credentials {
            let login = user_name(&credential.principal).to_string();
            let quota = if let Work::SetQuota { quota, .. } = change.work {
                Some(quota).filter(|_| !credential.retiring)
            } else {
                Some(if leaves { Quota::default() } else { user.quota }).filter(|_| user.quota != Quota::default())
            };
            let mut steps =
                Vec::from_iter(quota.map(|to| Step::SetQuota { user: login.clone(), from: user.quota, to }));
            steps.extend(
                (leaves && credential.password != Password::Elsewhere)
                    .then(|| Step::DeleteCredential { user: login.clone() }),
            );
            let mut answer = self.execute_all(&steps).await?;
            if let (Ok(()), Some(quota)) = (&answer, quota) {
                let shows = |seen: &BTreeMap<String, Quota>| {
                    let now = seen.get(&login).copied().unwrap_or_default();
                    now == quota.over(&now)
                };
                answer = until_visible(|| self.cluster.kafka.quotas(), shows).await.map(drop);
            }
            if answer.is_err() {
                return Ok(answer);
            }
        }
        Ok(Ok(()))
    }

    async fn complete(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let (mut granted, mut revoked) = (Vec::new(), Vec::new());
        for change in changes {
            match &change.work {
                Work::Grant { grant } => granted.push(*grant),
                Work::Revoke { grant } => revoked.push(*grant),
                Work::ClearTopic { .. } => topics::remove(&mut tx, change.topic_id.unwrap_or_default()).await?,
                Work::SetQuota { user, quota } => users::set_quota(&mut tx, *user, *quota).await?,
                Work::RetireCredential { .. } | Work::DeleteUser { .. } => {
                    let ended = scope::credentials(&mut tx, cluster, &change.work).await?.into_iter();
                    let own =
                        ended.flat_map(|(_, all)| all).filter(|credential| credential.password != Password::Elsewhere);
                    let names: Vec<String> = own.map(|credential| user_name(&credential.principal).into()).collect();
                    observed::remove_names(&mut tx, cluster, NameKind::User, &names.iter().collect::<Vec<_>>()).await?;
                    if let Work::RetireCredential { principal } = &change.work {
                        users::remove_credential(&mut tx, cluster, principal).await?;
                    } else if let Work::DeleteUser { user } = change.work {
                        users::remove(&mut tx, user).await?;
                    }
                }
                Work::Quarantine => {
                    store::retirements::lose_successor(&mut tx, change.topic_id.unwrap_or_default(), true).await?
                }
                // Their records are as they should be already.
                Work::Release | Work::AddCredential { .. } | Work::RepairAcls { .. } => {}
                Work::CreateTopic { .. }
                | Work::AlterTopic { .. }
                | Work::Hold { .. }
                | Work::Replicate { .. }
                | Work::DeleteTopic { .. }
                | Work::Recover(_)
                | Work::Connector { .. }
                | Work::DeleteConnector { .. }
                | Work::Prompt
                | Work::Scan { .. }
                | Work::Unknown => anyhow::bail!("change {} is not about access", change.id),
            }
            if let Some(why) = &change.refusal {
                changes::refuse(&mut tx, change.id, why).await?;
            }
        }
        grants::move_status(&mut tx, &granted, GrantStatus::Pending, GrantStatus::Active).await?;
        history::doubt_origins_of(&mut tx, &revoked).await?;
        grants::remove(&mut tx, &revoked).await?;
        users::prune_unowned(&mut tx, cluster).await?;
        changes::finish(&mut tx, &changes.iter().map(|change| change.id).collect::<Vec<_>>()).await?;
        Ok(tx.commit().await?)
    }
}
