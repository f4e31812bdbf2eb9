//! Rebuilding a cluster from the records. It only adds what is missing, so it can be run again.

use std::collections::BTreeSet;

use engine::{Line, Sign, Step, plan_acls};
use model::audit::Entry;
use model::names::user_name;
use model::quota::Quota;
use model::record::Password;
use model::record::Status;
use model::{acl, count};
use serde::Serialize;
use store::acls;
use store::changes::{self, Work};
use store::topics;
use store::users;
use utoipa::ToSchema;

use super::desk::Desk;
use super::outside::Wants;
use super::{Actor, App, Error, Kind, Outcome, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Rebuild {
    pub plan: Vec<Line>,
    /// The Kafka users whose passwords need resetting, since the portal never had them.
    pub passwords: Vec<String>,
}

impl App {
    pub async fn preview_rebuild(&self, actor: &Actor, cluster: &str) -> Result<Rebuild> {
        self.rebuilding(actor, cluster, false).await.map(|(rebuild, _)| rebuild)
    }

    pub async fn rebuild(&self, actor: &Actor, cluster: &str) -> Result<Outcome<Rebuild>> {
        self.attempt(actor, Entry::new("cluster.rebuild", cluster).on(cluster), async {
            let (rebuild, changes) = self.rebuilding(actor, cluster, true).await?;
            Ok(Outcome::settled(self.settle(self.cluster(cluster)?, &changes).await?, rebuild))
        })
        .await
    }

    async fn rebuilding(&self, actor: &Actor, name: &str, commit: bool) -> Result<(Rebuild, Vec<i64>)> {
        actor.require_admin()?;
        let cluster = self.cluster(name)?;
        let outside = self.look(cluster, &Wants { topic_names: true, access: true, ..Wants::default() }).await?;
        if !outside.fresh {
            return Err(Error::new(
                Kind::Unavailable,
                format!(
                    "{name} doesn't answer. A new cluster first needs the portal's own user and ACLs; `topicdesk doctor` says what is missing."
                ),
            ));
        }
        let (with_password, quotas) = tokio::try_join!(cluster.kafka.scram_users(None), cluster.kafka.quotas())?;
        let mut desk = Desk::open(self, actor, cluster).await?;
        let missing: BTreeSet<_> = &acls::desired(&mut desk.tx, name).await? - &outside.acls;
        for topic in topics::all(&mut desk.tx, name, None)
            .await?
            .into_iter()
            .filter(|t| matches!(t.status, Status::Active | Status::Quarantined))
        {
            if !outside.topic_names.contains(&topic.name) && !changes::is_creating(&mut desk.tx, topic.id).await? {
                desk.show(&[Step::CreateTopic { topic: topic.name.clone(), spec: topic.spec() }]);
                desk.queue(
                    Work::CreateTopic { fit_replication: false, again: true },
                    topic.entry("cluster.rebuild").after(topic.spec()),
                )
                .await?;
            }
            // As with drift, a quarantine that had a gap starts over.
            if topic.status == Status::Quarantined
                && acl::quarantine(&topic.name).iter().any(|acl| missing.contains(acl))
            {
                topics::restart_quarantine(&mut desk.tx, topic.id, cluster.quarantine).await?;
            }
        }
        desk.show(&plan_acls(missing.clone(), []));
        for batch in Vec::from_iter(missing).chunks(2000) {
            desk.queue(
                Work::RepairAcls { acls: batch.into() },
                Entry::new("cluster.rebuild", name).detail(count(batch.len(), "ACL")),
            )
            .await?;
        }
        let mut passwords = Vec::new();
        for user in users::all(&mut desk.tx, name).await?.into_iter().filter(|user| !user.deleting) {
            let credentials =
                || user.credentials.iter().map(|credential| (credential, user_name(&credential.principal)));
            if user.quota != Quota::default() && credentials().any(|(_, login)| quotas.get(login) != Some(&user.quota))
            {
                desk.effects.plan.push(Line::new(Sign::Add, format!("the quota of {}", user.name)));
                desk.queue(
                    Work::SetQuota { user: user.id, quota: user.quota },
                    user.entry("cluster.rebuild").after(user.quota),
                )
                .await?;
            }
            for (credential, login) in credentials().filter(|(credential, login)| {
                credential.password != Password::Elsewhere && !with_password.contains(*login)
            }) {
                users::put_credential(&mut desk.tx, name, user.id, &credential.principal, Password::Unset).await?;
                passwords.extend((credential.principal == user.principal).then(|| login.to_string()));
            }
        }
        let rebuild = Rebuild { plan: std::mem::take(&mut desk.effects.plan), passwords };
        Ok((rebuild, if commit { desk.commit().await? } else { Vec::new() }))
    }
}
