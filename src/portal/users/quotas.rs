//! A Kafka user's client quota, held under its team's ceiling.

use engine::{Line, Sign};
use model::audit::Entry;
use model::quota::Quota;
use model::record::KafkaUser;
use store::changes::Work;

use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Outcome, Problems, Result, rules};

impl App {
    /// Replaces the user's whole quota.
    pub async fn set_quota(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        quota: Quota,
    ) -> Result<Outcome<super::UserView>> {
        self.attempt(actor, Entry::new("user.quota", name).on(cluster), async {
            let on = self.cluster(cluster)?;
            let mut desk = Desk::open(self, actor, on).await?;
            desk.set_quota(name, quota).await?;
            let done = self.settle(on, &desk.commit().await?).await?;
            Ok(Outcome::settled(done, self.user(actor, cluster, name).await?))
        })
        .await
    }
}

impl Desk<'_> {
    async fn ceiling(&mut self, user: &KafkaUser) -> Result<Quota> {
        Ok(rules::limits(&mut self.tx, self.cluster, user.team.as_deref().unwrap_or_default()).await?.quota)
    }

    pub(in crate::portal) async fn set_quota(&mut self, name: &str, quota: Quota) -> Result<()> {
        let user = self.user(name).await?;
        self.require_unmanaged(user.source.as_ref(), name)?;
        let mut problems = Problems::default();
        problems.extend(quota.problems());
        problems.extend(quota.above(&self.ceiling(&user).await?));
        problems.finish()?;
        self.queue_quota(&user, quota).await
    }

    async fn queue_quota(&mut self, user: &KafkaUser, quota: Quota) -> Result<()> {
        for ((key, from), (_, to)) in
            user.quota.entries().into_iter().zip(quota.entries()).filter(|(from, to)| from != to)
        {
            self.effects.plan.push(Line::new(
                Sign::Change,
                format!("{key} of {}: {} → {}", user.name, Quota::show(key, from), Quota::show(key, to)),
            ));
        }
        self.queue(Work::SetQuota { user: user.id, quota }, user.entry("user.quota").before(user.quota).after(quota))
            .await
    }

    /// Starts a new user at its team's ceiling, since no quota at all would be above it.
    pub(in crate::portal) async fn fit_under_ceiling(&mut self, user: &KafkaUser) -> Result<()> {
        let ceiling = self.ceiling(user).await?;
        if ceiling == Quota::default() { Ok(()) } else { self.queue_quota(user, ceiling).await }
    }
}
