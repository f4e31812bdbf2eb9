//! The one road for changes that may need approval: try it, ask Kafka, then do it or file a request.

use std::collections::BTreeSet;

use clients::kafka::{self, KafkaError};
use engine::Line;
use engine::request::Request;
use model::actor::Party;
use model::names;
use serde::{Deserialize, Serialize};
use sqlx::Executor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::adoption::Selection;
use super::desk::{Desk, Effects};
use super::grants::GrantOrder;
use super::outside::{Outside, Wants};
use super::topics::{TopicEdit, TopicOrder};
use super::{Actor, App, Cluster, Error, Result};

/// How a change ended, for now.
#[derive(Debug, Clone)]
pub enum Outcome<T> {
    /// It is on the broker.
    Done(T),
    /// It is committed, and will reach the broker when the cluster answers.
    Pending(T),
    /// It waits for approval. Nothing has changed.
    Requested(Box<Request>),
}

impl<T> Outcome<T> {
    pub fn settled(done: bool, value: T) -> Self {
        if done { Self::Done(value) } else { Self::Pending(value) }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(value) => Outcome::Done(convert(value)),
            Self::Pending(value) => Outcome::Pending(convert(value)),
            Self::Requested(request) => Outcome::Requested(request),
        }
    }

    /// Replaces the value with one that has to be loaded.
    pub(super) async fn load<U>(self, load: impl Future<Output = Result<U>>) -> Result<Outcome<U>> {
        match self {
            Self::Requested(request) => Ok(Outcome::Requested(request)),
            settled => load.await.map(|value| settled.map(|_| value)),
        }
    }
}

/// What a change would do.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Preview {
    pub plan: Vec<Line>,
    /// Who would have to approve.
    pub needs: Vec<Party>,
    /// The policy rules and limits that it goes beyond.
    pub exceptions: Vec<String>,
}

impl From<Effects> for Preview {
    fn from(effects: Effects) -> Self {
        Self { plan: effects.plan, needs: effects.needs.into_iter().collect(), exceptions: effects.exceptions }
    }
}

/// Whether the actor asks for approvals that it would otherwise be refused for lacking, and why.
#[derive(Debug, Clone, Copy)]
pub enum Mode<'a> {
    /// The reason is used only if the cluster requires approval.
    Do {
        reason: &'a str,
    },
    Ask {
        reason: &'a str,
    },
}

impl Mode<'_> {
    pub const DO: Self = Self::Do { reason: "" };
}

/// A change, as a request stores it. Its input has been checked for form, and for nothing else.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Action {
    CreateTopics {
        team: String,
        topics: Vec<TopicOrder>,
    },
    EditTopic {
        topic: String,
        edit: TopicEdit,
    },
    DeleteTopic {
        topic: String,
        immediately: bool,
    },
    Grant(GrantOrder),
    Claim {
        team: String,
        selection: Selection,
    },
    Transfer {
        topic: String,
        to: String,
    },
    /// All or nothing.
    Several {
        title: String,
        actions: Vec<Action>,
    },
}

/// What a request keeps of its change.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Filed {
    pub action: Action,
    pub pins: BTreeSet<Uuid>,
    #[serde(default)]
    pub source: Option<Uuid>,
}

impl Action {
    pub fn title(&self) -> String {
        match self {
            Self::CreateTopics { topics, .. } => {
                format!("Create {}", topics.iter().map(|t| t.name.as_str()).collect::<Vec<_>>().join(", "))
            }
            Self::EditTopic { topic, .. } => format!("Edit {topic}"),
            Self::DeleteTopic { topic, .. } => format!("Delete {topic}"),
            Self::Grant(order) => format!("Access for {}: {}", order.principal, order.spec.summary()),
            Self::Claim { team, selection } => format!("Assign {} to {team}", selection.summary()),
            Self::Transfer { topic, to } => format!("Transfer {topic} to {to}"),
            Self::Several { title, .. } => title.clone(),
        }
    }

    /// The one topic that it is about, if there is one.
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::EditTopic { topic, .. } | Self::DeleteTopic { topic, .. } | Self::Transfer { topic, .. } => {
                Some(topic)
            }
            Self::Grant(order) => order.spec.topic(),
            _ => None,
        }
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Several { actions, .. } => actions,
            single => std::slice::from_ref(single),
        }
    }

    pub fn wants(&self) -> Wants {
        let mut wants = Wants::default();
        for part in self.parts() {
            wants.topic_names |= matches!(part, Self::CreateTopics { .. } | Self::Grant(_));
            wants.access |= matches!(part, Self::Grant(_));
            if let Self::EditTopic { topic, .. } = part
                && names::check_topic(topic).is_ok()
            {
                wants.topics.push(topic.clone());
            }
        }
        wants
    }
}

impl Desk<'_> {
    pub async fn perform(&mut self, action: &Action) -> Result<()> {
        for part in action.parts() {
            match part {
                Action::CreateTopics { team, topics } => Box::pin(self.create_topics(team, topics)).await?,
                Action::EditTopic { topic, edit } => Box::pin(self.edit_topic(topic, edit)).await?,
                Action::DeleteTopic { topic, immediately } => Box::pin(self.delete_topic(topic, *immediately)).await?,
                Action::Grant(order) => Box::pin(self.grant(order)).await?,
                Action::Claim { team, selection } => Box::pin(self.adopt(team, selection)).await?,
                Action::Transfer { topic, to } => Box::pin(self.transfer(topic, to)).await?,
                Action::Several { .. } => return Err(Error::internal(anyhow::anyhow!("actions don't nest"))),
            }
        }
        Ok(())
    }

    /// Performs an action, and takes it back unless it succeeds and `keep` is content with it.
    pub async fn perform_if(&mut self, action: &Action, keep: impl FnOnce(&Effects) -> bool) -> Result<bool> {
        self.tx.execute("SAVEPOINT action").await?;
        let kept = self.perform(action).await.map(|()| keep(&self.effects));
        if !matches!(kept, Ok(true)) {
            self.tx.execute("ROLLBACK TO action").await?;
            self.effects.changes.clear();
        }
        kept
    }
}

/// A rehearsal's refusal, unless it may pass. The factor was checked against the known brokers, so too few is one that may.
pub(super) fn certain_refusal(answer: kafka::Result<()>) -> Option<KafkaError> {
    answer.err().filter(|error| !error.is_transient() && !error.lacks_brokers())
}

impl App {
    /// Runs an action and rolls it back, then has Kafka check it too. So all of a change is known
    /// to be possible before any of it is done.
    pub(super) async fn trial(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        action: &Action,
        asking: bool,
    ) -> Result<(Outside, Effects)> {
        self.trial_from(None, actor, cluster, action, asking).await
    }

    /// [`Self::trial`], for an action that files declared.
    pub(super) async fn trial_from(
        &self,
        source: Option<Uuid>,
        actor: &Actor,
        cluster: &Cluster,
        action: &Action,
        asking: bool,
    ) -> Result<(Outside, Effects)> {
        actor.require_writer()?;
        let outside = self.look(cluster, &action.wants()).await?;
        let mut desk = Desk::open(self, actor, cluster).await?.seeing(&outside);
        (desk.asking, desk.source) = (asking, source);
        desk.perform(action).await?;
        let Desk { tx, mut effects, .. } = desk;
        tx.rollback().await?;
        if outside.fresh {
            effects.steps.sort_by_key(engine::Step::phase);
            let answers = cluster.kafka.within(super::outside::PATIENCE).rehearse(&effects.steps).await;
            if let Some(refusal) = answers.into_iter().find_map(certain_refusal) {
                return Err(refusal.into());
            }
        }
        Ok((outside, effects))
    }

    pub(super) async fn preview(&self, actor: &Actor, cluster: &Cluster, action: &Action) -> Result<Preview> {
        Ok(self.trial(actor, cluster, action, true).await?.1.into())
    }

    pub(super) async fn submit(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        action: Action,
        mode: Mode<'_>,
    ) -> Result<Outcome<()>> {
        let (outside, _) = self.trial(actor, cluster, &action, matches!(mode, Mode::Ask { .. })).await?;
        Ok(self.carry_out(actor, cluster, action, mode, &outside).await?.map(drop))
    }

    /// [`Self::submit`] without the trial, which an action that asks nothing of Kafka doesn't need.
    pub(super) async fn carry_out(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        action: Action,
        mode: Mode<'_>,
        outside: &Outside,
    ) -> Result<Outcome<Preview>> {
        actor.require_writer()?;
        let (Mode::Do { reason } | Mode::Ask { reason }) = mode;
        let asking = matches!(mode, Mode::Ask { .. });
        names::check_text(reason, 2000).map_err(|why| Error::invalid("reason", why))?;
        let mut desk = Desk::open(self, actor, cluster).await?.seeing(outside);
        desk.asking = asking;
        if desk.perform_if(&action, |effects| effects.needs.is_empty()).await? {
            let mut effects = std::mem::take(&mut desk.effects);
            desk.commit().await?;
            let done = self.settle(cluster, &std::mem::take(&mut effects.changes)).await?;
            return Ok(Outcome::settled(done, effects.into()));
        }
        if asking && reason.trim().is_empty() {
            return Err(Error::invalid("reason", "Say why, so that the approver can decide."));
        }
        let request = desk.file_request(action, reason.trim()).await?;
        desk.commit().await?;
        Ok(Outcome::Requested(Box::new(request)))
    }
}
