//! Deleting a topic: at once on a test cluster, and through quarantine in production.

use engine::{Line, Reach, Scope, Sign, State, plan, plan_acls};
use model::acl::{self, Acl};
use model::actor::Party;
use model::audit::Entry;
use model::record::{Status, TopicRecord};
use model::units::Quantity;
use store::changes::{self, Work};
use store::topics;
use store::{acls, grants};
use time::OffsetDateTime;

use crate::portal::action::Action;
use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Error, Mode, Outcome, Preview, Result, Standing};

impl App {
    /// Pair it with [`App::impact`]. For a team in production, it says that an admin is needed.
    pub async fn preview_delete(&self, actor: &Actor, cluster: &str, name: &str, immediately: bool) -> Result<Preview> {
        self.preview(actor, self.cluster(cluster)?, &Action::DeleteTopic { topic: name.into(), immediately }).await
    }

    /// In production this quarantines, unless `immediately`. A team there can only ask.
    pub async fn delete_topic(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        immediately: bool,
        mode: Mode<'_>,
    ) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("topic.delete", name).on(cluster), async {
            self.submit(actor, self.cluster(cluster)?, Action::DeleteTopic { topic: name.into(), immediately }, mode)
                .await
        })
        .await
    }

    /// Ends a quarantine. The grants never left, so every client is let in again.
    pub async fn restore_topic(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("topic.restore", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let mut desk = Desk::open(self, actor, cluster).await?;
            desk.restore_topic(name).await?;
            Ok(Outcome::settled(self.settle(cluster, &desk.commit().await?).await?, ()))
        })
        .await
    }
}

impl Desk<'_> {
    pub(in crate::portal) async fn restore_topic(&mut self, name: &str) -> Result<TopicRecord> {
        let topic = self.topic(name, Standing::Member).await?;
        if topic.status != Status::Quarantined {
            return Err(Error::conflict(format!("{name} is not quarantined.")));
        }
        self.show(&plan_acls([], acl::quarantine(name)));
        self.queue(Work::Release, topic.entry("topic.restore")).await?;
        let text = format!("{} restored {name} from quarantine.", self.actor.author.label);
        self.tell("topic.restored", vec![topic.team.clone()], true, text, self.cluster.topic_path(name)).await?;
        let topic = TopicRecord { status: Status::Active, purge_at: None, ..topic };
        topics::save(&mut self.tx, &topic).await?;
        Ok(topic)
    }

    pub(in crate::portal) async fn delete_topic(&mut self, name: &str, immediately: bool) -> Result<()> {
        let mut topic = self.topic(name, Standing::Member).await?;
        let cluster = self.cluster;
        if topic.status != Status::Quarantined {
            self.require_unmanaged(topic.source.as_ref(), name)?;
        }
        if topic.status == Status::Pending && changes::cancel_unsent_create(&mut self.tx, topic.id).await? {
            self.effects.plan.push(Line::new(Sign::Remove, format!("topic {name}, which is not on the broker yet")));
            topics::abandon(&mut self.tx, &cluster.name, &topic).await?;
            return self.record(topic.entry("topic.delete").detail("Cancelled before it was created.")).await;
        }
        if cluster.is_production() && !self.actor.admin {
            let refusal = Error::forbidden("Only admins delete in production. You can ask one to.");
            self.allowed_or_ask(Err(refusal), Party::Admin)?;
        }
        let quarantine = cluster.is_production() && !immediately;
        match topic.status {
            Status::Pending => {
                return Err(Error::conflict(format!("{name} is being created just now. Delete it once it is there.")));
            }
            Status::Quarantined if !quarantine => {}
            Status::Quarantined => {
                return Err(Error::conflict(format!("{name} is quarantined already. An admin can delete it at once.")));
            }
            _ => topic.require_usable()?,
        }

        let affected = grants::touching(&mut self.tx, &cluster.name, &[name.to_string()]).await?;
        let mut lost: Vec<Acl> =
            acls::derived(&mut self.tx, acls::Source::Topic(topic.id)).await?.into_iter().collect();
        lost.extend(affected.iter().flat_map(|grant| grant.acls.iter().map(|rule| rule.of(&grant.principal))));
        lost.retain(|acl| acl.rule.topic() == Some(name));
        let entry = topic.entry("topic.delete").before(topic.spec());
        let text = if quarantine {
            if self.state.facts.authorizer == Some(false) {
                return Err(Error::conflict(
                    "This cluster has no authorizer, so nothing can be quarantined on it. Delete the topic at once instead.",
                ));
            }
            let period = Quantity::Duration.show(cluster.quarantine.as_millis() as i64);
            self.show(&plan_acls(acl::quarantine(name), []));
            self.effects
                .plan
                .push(Line::new(Sign::Change, format!("after {period} of quarantine, unless it is restored:")));
            (topic.status, topic.purge_at) =
                (Status::Quarantined, Some(OffsetDateTime::now_utc() + cluster.quarantine));
            self.queue(
                Work::Quarantine,
                Entry { action: "topic.quarantine", ..entry }.detail(format!("For {period}.")),
            )
            .await?;
            format!(
                "{name} is quarantined. Its clients are shut out, and it will be deleted in {period} unless it is restored."
            )
        } else {
            topic.status = Status::Deleting;
            self.queue(Work::DeleteTopic { expired: false }, entry).await?;
            format!("{} is deleting {name}.", self.actor.author.label)
        };
        self.show(&plan(
            &State::default(),
            &State::of_topic(name, topic.spec()),
            &Scope::of_topic(name, Reach::Removal),
        ));
        self.show(&plan_acls([], lost));
        topics::save(&mut self.tx, &topic).await?;
        let teams = affected
            .into_iter()
            .filter_map(|grant| grant.team)
            .chain([topic.team])
            .collect::<std::collections::BTreeSet<_>>();
        let kind = if quarantine { "topic.quarantined" } else { "topic.deleted" };
        self.tell(kind, teams.into_iter().collect(), cluster.is_production(), text, cluster.topic_path(name)).await
    }
}
