//! Handing a topic to another team.

use engine::{Line, Sign};
use model::acl::Resource;
use model::audit::Entry;
use model::ownership::Name;
use serde_json::json;
use store::{reservations, topics};

use crate::portal::action::Action;
use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Error, Mode, Outcome, Result, Standing};

impl App {
    /// It waits for an owner of the receiving team, unless the actor is one, or an admin.
    pub async fn transfer_topic(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        to: &str,
        reason: &str,
    ) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("topic.transfer", name).on(cluster), async {
            self.submit(
                actor,
                self.cluster(cluster)?,
                Action::Transfer { topic: name.into(), to: to.trim().into() },
                Mode::Ask { reason },
            )
            .await
        })
        .await
    }
}

impl Desk<'_> {
    pub(in crate::portal) async fn transfer(&mut self, name: &str, to: &str) -> Result<()> {
        let mut topic = self.topic(name, Standing::Owner).await?;
        topic.require_usable()?;
        self.require_unmanaged(topic.source.as_ref(), name)?;
        self.admitted("team", to).await?;
        if topic.team == to {
            return Err(Error::invalid("team", format!("{to} owns {name} already.")));
        }
        let holders = self.holders(Name::literal(Resource::Topic, name), to).await?;
        if let Some(held) = holders.reservations.iter().find(|held| held.name.is_prefix()) {
            return Err(Error::conflict(format!(
                "{name} lies under the {} of the team {}, so it can't belong to another team.",
                held.name, held.team
            )));
        }
        self.consent_of(to)?;
        let budget = self.budget(to).await?;
        let from = std::mem::replace(&mut topic.team, to.into());
        self.effects.plan.push(Line::new(Sign::Change, format!("owner of {name}: {from} → {to}. Its grants stay.")));
        topics::save(&mut self.tx, &topic).await?;
        for held in &holders.reservations {
            reservations::put(&mut self.tx, &self.cluster.name, &held.name, to, false).await?;
        }
        self.record(topic.entry("topic.transfer").before(json!({ "team": from })).after(json!({ "team": to }))).await?;
        let over = self.overspent(budget).await?.into_iter().map(|(_, why)| ("team".to_string(), why)).collect();
        self.enforce(over).await
    }
}
