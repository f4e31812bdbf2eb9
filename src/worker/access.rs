//! Carries out changes to ACLs, credentials and quotas, and settles their records.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::{self, Kafka, KafkaError, Mechanism, until_visible};
use engine::{Scope, State, plan};
use model::acl::{self, Acl};
use model::names::user_name;
use model::quota::Quota;
use model::record::GrantStatus;
use model::record::Password;
use model::record::{Status, TopicRecord};
use store::acls::{self, Source};
use store::changes::{self, Change, Work};
use store::grants;
use store::observed::{self, NameKind};
use store::topics;
use store::users;
use store::{Db, drift};

use super::leader::{Answer, Leader, locked};

/// The ACLs that a change may add or remove. Which it does depends on the records when it runs.
pub async fn scope(db: &mut Db, cluster: &str, change: &Change) -> sqlx::Result<BTreeSet<Acl>> {
    let mut all = match &change.work {
        Work::Grant { grant } | Work::Revoke { grant } => acls::derived(db, Source::Grant(*grant)).await?,
        Work::AddCredential { principal } | Work::RetireCredential { principal } => {
            acls::derived(db, Source::Credential { cluster, principal }).await?
        }
        Work::DeleteUser { user } => acls::derived(db, Source::User(*user)).await?,
        Work::RepairAcls { acls } => acls.iter().cloned().collect(),
        Work::ClearTopic => acls::derived(db, Source::Topic(change.topic_id.unwrap_or_default())).await?,
        _ => BTreeSet::new(),
    };
    if matches!(change.work, Work::Quarantine | Work::Release | Work::ClearTopic) {
        all.extend(
            topics::by_id(db, change.topic_id.unwrap_or_default())
                .await?
                .into_iter()
                .flat_map(|topic| acl::quarantine(&topic.name)),
        );
    }
    Ok(all)
}

/// The broker's ACLs, or at least those of the principals in `wanted`.
async fn read(kafka: &Kafka, wanted: &BTreeSet<Acl>) -> kafka::Result<BTreeSet<Acl>> {
    let principals: BTreeSet<&str> = wanted.iter().map(|acl| acl.principal.as_str()).collect();
    match Vec::from_iter(principals)[..] {
        [] => Ok(BTreeSet::new()),
        [only] => kafka.acls(Some(only)).await,
        _ => kafka.acls(None).await,
    }
}

impl Leader {
    pub async fn change_access(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        let cluster = self.cluster.name.clone();
        let mut jobs = Vec::new();
        for change in changes {
            jobs.push((*change, scope(&mut self.db, &cluster, change).await?));
        }
        let everything: BTreeSet<Acl> = jobs.iter().flat_map(|(_, scope)| scope).cloned().collect();
        let desired = acls::desired_among(&mut self.db, &cluster, &everything).await?;
        // The union of a principal's grants decides, so revoking one never breaks another.
        let removable = acls::managed_among(&mut self.db, &cluster, &(&everything - &desired)).await?;
        let mut ready = Vec::new();
        for (change, mut scope) in jobs {
            if let Work::Grant { grant } = change.work
                && (scope.is_empty() || !scope.is_subset(&desired))
                && self.grant_must_wait(change, grant).await?
            {
                continue;
            }
            let adds = matches!(
                change.work,
                Work::Grant { .. } | Work::AddCredential { .. } | Work::Quarantine | Work::RepairAcls { .. }
            );
            let removes = !adds || matches!(change.work, Work::RepairAcls { .. });
            scope.retain(|acl| (adds && desired.contains(acl)) || (removes && removable.contains(acl)));
            ready.push((change, scope));
        }
        let (add, remove) = ready.iter().flat_map(|(_, scope)| scope).cloned().partition(|acl| desired.contains(acl));
        let results = self.write_acls(add, remove).await?;
        let mut done = Vec::new();
        for (change, scope) in ready {
            let mut answer = Answer::of(scope.iter().filter_map(|acl| results.get(acl)));
            if matches!(answer, Answer::Accepted) {
                answer = Answer::of([&self.write_user(change).await?]);
            }
            match answer {
                Answer::Unknown(why) => self.retry(change, &why).await?,
                // The name must not be freed while its old grants are on the broker.
                Answer::Refused(_) if change.work == Work::ClearTopic => {
                    changes::postpone(&mut self.db, change.id, 30.0, None).await?
                }
                Answer::Refused(why) if change.refusal.is_none() => self.undo(change, &why).await?,
                _ => done.push(change),
            }
        }
        let done = self.clear_subjects(done).await?;
        self.complete(&done).await
    }

    /// A grant waits for its topic to be created, and fails with it.
    async fn grant_must_wait(&mut self, change: &Change, id: uuid::Uuid) -> anyhow::Result<bool> {
        let Some(grant) = grants::by_id(&mut self.db, &self.cluster.name, id).await? else {
            changes::refuse(&mut self.db, change.id, &KafkaError::invalid("The grant's topic or Kafka user is gone."))
                .await?;
            return Ok(true);
        };
        for name in grant.acls.iter().filter_map(|rule| rule.topic()) {
            if topics::by_name(&mut self.db, &self.cluster.name, name)
                .await?
                .is_some_and(|topic| topic.status == Status::Pending)
            {
                changes::postpone(&mut self.db, change.id, 0.5, None).await?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds, then removes, and keeps track of which ACLs are the portal's.
    async fn write_acls(
        &mut self,
        add: BTreeSet<Acl>,
        remove: BTreeSet<Acl>,
    ) -> anyhow::Result<BTreeMap<Acl, kafka::Result<()>>> {
        let (kafka, cluster) = (self.cluster.kafka.clone(), self.cluster.name.clone());
        let mut add = add;
        let mut results = self.open_accounts(&mut add).await?;
        match read(&kafka, &add).await {
            Ok(present) => {
                // One that another tool made stays that tool's, and so outlives the grant.
                let lingering = acls::just_removed_among(&mut self.db, &cluster, &add).await?;
                acls::manage(&mut self.db, &cluster, &(&(&add - &present) | &lingering)).await?;
            }
            Err(why) => results.extend(std::mem::take(&mut add).into_iter().map(|acl| (acl, Err(why.clone())))),
        }
        let desired = State { acls: add.clone(), ..State::default() };
        // Two runs, because these changes are unrelated: a failed grant must not hold up a revocation.
        for acls in [&add, &remove].into_iter().filter(|acls| !acls.is_empty()) {
            let steps =
                plan(&desired, &State::default(), &Scope { acls: acls.clone(), resend: true, ..Scope::default() });
            let answers = self.execute(&steps).await?;
            results.extend(steps.iter().filter_map(|step| step.acl().cloned()).zip(answers));
        }
        let succeeded = |acls: BTreeSet<Acl>| -> BTreeSet<Acl> {
            acls.into_iter().filter(|acl| results.get(acl) == Some(&Ok(()))).collect()
        };
        let (added, removed) = (succeeded(add), succeeded(remove));
        let written = &added | &removed;
        if !written.is_empty() {
            let _ = until_visible(|| read(&kafka, &written), |seen| added.is_subset(seen) && removed.is_disjoint(seen))
                .await;
            acls::note_observed(&mut self.db, &cluster, &added).await?;
            acls::forget_observed(&mut self.db, &cluster, &removed).await?;
            acls::mark_removed(&mut self.db, &cluster, &removed).await?;
            drift::remove_where(&mut self.db, &cluster, |row| {
                row.finding.acls().iter().any(|acl| written.contains(acl))
            })
            .await?;
        }
        Ok(results)
    }

    /// The part of a change that is about a user's credentials and quota.
    async fn write_user(&mut self, change: &Change) -> anyhow::Result<kafka::Result<()>> {
        let (user, only) = match &change.work {
            Work::SetQuota { user, .. } | Work::DeleteUser { user } => (users::by_id(&mut self.db, *user).await?, None),
            Work::AddCredential { principal } | Work::RetireCredential { principal } => {
                (users::by_name(&mut self.db, &self.cluster.name, user_name(principal)).await?, Some(principal))
            }
            _ => (None, None),
        };
        let Some(user) = user else { return Ok(Ok(())) };
        let write = |kafka: Kafka| async move {
            for credential in
                user.credentials.iter().filter(|credential| only.is_none_or(|only| *only == credential.principal))
            {
                let name = user_name(&credential.principal);
                let quota = match change.work {
                    Work::SetQuota { quota, .. } => Some(quota).filter(|_| !credential.retiring),
                    _ if user.quota == Quota::default() => None,
                    Work::AddCredential { .. } => Some(user.quota),
                    _ => Some(Quota::default()),
                };
                if let Some(quota) = quota {
                    kafka.set_quota(name, quota).await?;
                    until_visible(|| kafka.quotas(), |seen| seen.get(name).copied().unwrap_or_default() == quota)
                        .await?;
                }
                let leaving = matches!(change.work, Work::DeleteUser { .. } | Work::RetireCredential { .. });
                if leaving && credential.password != Password::Elsewhere {
                    kafka.delete_credential(name, Mechanism::Scram512).await?;
                    kafka.delete_credential(name, Mechanism::Scram256).await?;
                    let _ = until_visible(|| kafka.scram_users(Some(vec![name.into()])), BTreeSet::is_empty).await;
                }
            }
            Ok(())
        };
        self.write(write).await
    }

    /// Takes back a change that Kafka refused. One that adds first removes what it did add.
    async fn undo(&mut self, change: &Change, why: &KafkaError) -> anyhow::Result<()> {
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        let topic = topics::by_id(&mut tx, change.topic_id.unwrap_or_default()).await?;
        let mut tidy = None;
        match (&change.work, topic) {
            (Work::Grant { grant }, _) => {
                grants::move_status(&mut tx, *grant, GrantStatus::Pending, GrantStatus::Revoking).await?;
                tidy = Some(Work::Revoke { grant: *grant });
            }
            (Work::AddCredential { principal }, _) => {
                users::set_retiring(&mut tx, cluster, principal, true).await?;
                tidy = Some(Work::RetireCredential { principal: principal.clone() });
            }
            (Work::Quarantine, Some(topic)) if topic.status == Status::Quarantined => {
                tidy = Some(Work::RepairAcls { acls: acl::quarantine(&topic.name).into() });
                topics::save(&mut tx, &TopicRecord { status: Status::Active, purge_at: None, ..topic }).await?;
            }
            (Work::Release, Some(topic)) if topic.status == Status::Active => {
                // Someone wanted it back, so it must not be purged while they find out what is wrong.
                topics::restart_quarantine(&mut tx, topic.id, self.cluster.quarantine).await?;
            }
            (Work::Revoke { grant }, _) => {
                grants::move_status(&mut tx, *grant, GrantStatus::Revoking, GrantStatus::Active).await?
            }
            (Work::RetireCredential { principal }, _) => {
                users::set_retiring(&mut tx, cluster, principal, false).await?
            }
            (Work::DeleteUser { user }, _) => users::set_deleting(&mut tx, *user, false).await?,
            _ => {}
        }
        match tidy {
            Some(work) => changes::advance(&mut tx, change.id, &work, Some(why)).await?,
            None => changes::refuse(&mut tx, change.id, why).await?,
        }
        Ok(tx.commit().await?)
    }

    async fn complete(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        for change in changes {
            match &change.work {
                Work::Grant { grant } => {
                    grants::move_status(&mut tx, *grant, GrantStatus::Pending, GrantStatus::Active).await?
                }
                Work::Revoke { grant } => grants::remove(&mut tx, *grant).await?,
                Work::ClearTopic => topics::remove(&mut tx, change.topic_id.unwrap_or_default()).await?,
                Work::SetQuota { user, quota } => users::set_quota(&mut tx, *user, *quota).await?,
                Work::RetireCredential { principal } => {
                    users::remove_credential(&mut tx, cluster, principal).await?;
                    observed::remove_names(&mut tx, cluster, NameKind::User, &[&user_name(principal).to_string()])
                        .await?;
                }
                Work::DeleteUser { user } => {
                    let own = users::by_id(&mut tx, *user)
                        .await?
                        .into_iter()
                        .flat_map(|user| user.credentials)
                        .filter(|c| c.password != Password::Elsewhere);
                    let names: Vec<String> = own.map(|credential| user_name(&credential.principal).into()).collect();
                    observed::remove_names(&mut tx, cluster, NameKind::User, &names.iter().collect::<Vec<_>>()).await?;
                    users::remove(&mut tx, *user).await?;
                }
                _ => {}
            }
            if let Some(why) = &change.refusal {
                changes::refuse(&mut tx, change.id, why).await?;
            }
        }
        users::prune_unowned(&mut tx, cluster).await?;
        changes::finish(&mut tx, &changes.iter().map(|change| change.id).collect::<Vec<_>>()).await?;
        Ok(tx.commit().await?)
    }
}
