//! Who may read a topic's messages now, and through which masks.

use std::collections::BTreeMap;

use engine::{Intent, PassOrder};
use futures_util::future::try_join_all;
use model::acl::Operation;
use model::audit::Entry;
use model::mask;
use model::reading::{self, Holder, Pass};
use model::record::Status;
use serde::Deserialize;
use store::catalog::Topic;
use store::{passes, topics};
use time::OffsetDateTime;
use utoipa::ToSchema;

use crate::portal::grants::read_expiry;
use crate::portal::schemas::PAGE_PATIENCE;
use crate::portal::topics::TopicView;
use crate::portal::{Actor, App, Error, Result, Wish};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewPass {
    #[schema(required)]
    pub reason: String,
    /// When it ends: a time, or a span from its approval such as `4 hours`. At most 30 days.
    pub expires: Option<String>,
    /// Also see through the topic's masks.
    pub unmasked: bool,
    /// Let yourself in for an hour, at once. The topic's owners are told.
    pub emergency: bool,
}

impl NewPass {
    pub fn wish(&self, actor: &Actor, cluster: &str, topic: &str) -> Wish {
        let order = |(until, span)| PassOrder {
            topic: topic.into(),
            holder: Holder::of(actor),
            reason: self.reason.clone(),
            unmasked: self.unmasked,
            emergency: self.emergency,
            until,
            span,
        };
        Wish::checked(
            cluster,
            Entry::new("messages.allow", topic),
            read_expiry(self.expires.as_deref()).map(|end| Intent::AllowReading(order(end))),
        )
    }
}

/// What one actor may do with one topic's messages.
pub struct Reach {
    pub topic: Topic,
    /// Why they may not read them.
    pub refusal: Option<Error>,
    /// Whether a pass would change that.
    pub may_ask: bool,
    pub may_break_in: bool,
    pub may_send: bool,
    /// Their own, that lasts longest or sees most.
    pub pass: Option<Pass>,
    /// Their own, or all for those who see the topic's team's affairs.
    pub passes: Vec<Pass>,
}

impl App {
    pub async fn reach(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Reach> {
        let (TopicView { topic, grants, .. }, cluster) =
            (self.topic(actor, cluster, name).await?, self.cluster(cluster)?);
        let mut passes = passes::of_topics(&mut *self.db().await?, topic.id.as_slice()).await?;
        let pass =
            passes.iter().filter(|pass| pass.holder.is(actor)).max_by_key(|pass| (pass.unmasked, pass.until)).cloned();
        passes.retain(|pass| pass.holder.is(actor) || topic.team.as_deref().is_some_and(|team| actor.sees_team(team)));
        let teams =
            |operation| reading::teams_that(operation, name, topic.team.as_ref(), &grants, OffsetDateTime::now_utc());
        let is_reader =
            actor.may_administer() || teams(Operation::Read).iter().any(|team| actor.teams.contains_key(*team));

        let closed = cluster.messages.require_reading(&cluster.name).err().or_else(|| match topic.status {
            _ if name.starts_with("__") => Some(Error::forbidden("Kafka's own topics are not shown.")),
            Status::Quarantined => Some(Error::conflict(format!("{name} is quarantined. Restore it first."))),
            Status::Deleting => Some(Error::conflict(format!("{name} is being deleted."))),
            _ => None,
        });
        let unentitled = match cluster.is_production() {
            _ if pass.is_some() => None,
            true => {
                Some("In production, messages are read only with a pass: ask for one on the topic's page, or with `topicdesk pass`.".into())
            }
            false if is_reader => None,
            false => {
                Some(format!("Only the team that owns {name}, and teams with a consumer grant, may read its messages."))
            }
        };
        let may_ask = closed.is_none() && topic.team.is_some() && actor.may_write();
        Ok(Reach {
            may_break_in: may_ask && unentitled.is_some() && reading::may_break_in(actor, teams(Operation::Read)),
            may_send: cluster.messages.write
                && !cluster.is_production()
                && reading::may_send(actor, teams(Operation::Write)),
            refusal: closed.or(unentitled.map(Error::forbidden)),
            topic,
            may_ask,
            pass,
            passes,
        })
    }

    /// The topic's masks whose field none of its schemas has, as after a typing mistake. With no schema there is no telling.
    pub async fn stray_masks(&self, topic: &Topic) -> Vec<String> {
        let read = async {
            let registry = self.cluster(&topic.cluster).ok().filter(|_| !topic.masks.is_empty())?.registry.as_ref()?;
            let subjects = registry.subjects_of(&topic.name).await.ok()?;
            try_join_all(subjects.iter().map(|subject| registry.latest(subject))).await.ok()
        };
        let schemas = tokio::time::timeout(PAGE_PATIENCE, read).await.ok().flatten().unwrap_or_default();
        let texts = schemas
            .iter()
            .flatten()
            .flat_map(|(_, whole)| whole.references.iter().map(|(_, text)| text).chain([&whole.schema.text]));
        mask::strays(&topic.masks, texts)
    }

    /// By topic, those that hold for this actor. Another topic's hold for the dead letters that came from it.
    pub(super) async fn masks(&self, actor: &Actor, topic: &Topic) -> Result<BTreeMap<String, Vec<String>>> {
        let db = &mut *self.db().await?;
        let masked = topics::masked(db, &topic.cluster).await?;
        let mut lifting = passes::of_topics(db, &Vec::from_iter(masked.iter().map(|(id, ..)| *id))).await?;
        lifting.retain(|pass| pass.unmasked && pass.holder.is(actor));
        let holding = masked.into_iter().filter(|(id, ..)| lifting.iter().all(|pass| pass.topic_id != *id));
        Ok(holding.map(|(_, name, masks)| (name, masks)).collect())
    }
}
