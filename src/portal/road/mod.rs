//! The one road for every change: look, decide, commit, and wait for the worker.

mod ahead;
mod commit;
mod figures;
mod joint;
mod look;
mod password;
mod preview;
mod prompt;
mod settle;
mod wish;

use std::sync::Arc;

use clients::kafka::SignIn;
pub(super) use commit::{Decided, Desk, Filing, Written};
use engine::request::Request;
use engine::{Asker, Concern, Intent, Plan, Snapshot, Stance, Work};
pub use joint::{JointOutcome, JointPreview, JointWish, Part};
pub(super) use look::{PATIENCE, Sight};
use model::message::Position;
use model::names;
use model::typed::{ClusterName, GrantId};
pub use preview::Preview;
use uuid::Uuid;
pub use wish::Wish;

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

    /// [`Self::map`], for a value that has to be loaded.
    pub async fn load<U, F: Future<Output = Result<U>>>(self, load: impl FnOnce(T) -> F) -> Result<Outcome<U>> {
        Ok(match self {
            Self::Done(value) => Outcome::Done(load(value).await?),
            Self::Pending(value) => Outcome::Pending(load(value).await?),
            Self::Requested(request) => Outcome::Requested(request),
        })
    }
}

/// On what terms a wish is submitted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Terms<'a> {
    /// Asks for the approvals that the actor would otherwise be refused for lacking.
    pub ask: bool,
    /// For the approvers, if it needs any.
    pub reason: &'a str,
    /// The digest of the plan that the actor saw. If the plan would now be another, nothing happens.
    pub expect: Option<&'a str>,
}

impl<'a> Terms<'a> {
    pub fn asking(self) -> Self {
        Self { ask: true, ..self }
    }

    pub fn because(self, reason: &'a str) -> Self {
        Self { reason, ..self }
    }
}

/// A change that is committed.
pub struct Made {
    pub cluster: ClusterName,
    pub preview: Preview,
    /// The topics that it creates, or else the one that it is about.
    pub topics: Vec<String>,
    /// The connector that it is about.
    pub connector: Option<String>,
    /// The grant that it makes.
    pub grant: Option<GrantId>,
    /// The principal whose password it sets, and that password unless it couldn't be sent.
    pub password: Option<(String, Option<SignIn>)>,
    /// Where the message that it sends has landed.
    pub landed: Option<Position>,
}

/// The field under which a stale plan is refused.
pub const EXPECT: &str = "expect";

pub(super) fn stale() -> Error {
    Error::conflict("What this would do has changed since you saw it, so nothing was done. Look at it again.")
        .at(EXPECT)
}

fn no_reason() -> Error {
    Error::invalid("reason", "Say why, so that the approver can decide.")
}

/// The plan of one intent. It fails as the intent does.
pub(super) fn decide_one(snapshot: &mut Snapshot, intent: &Intent, actor: &Actor, stance: Stance) -> Result<Plan> {
    let plan = engine::decide(snapshot, [intent], Asker { actor, stance });
    plan.items.iter().find_map(|item| item.failure().cloned()).map_or(Ok(()), Err)?;
    Ok(plan)
}

impl App {
    /// What a wish would do, and who would have to agree. It fails as submitting it would.
    pub async fn preview(&self, actor: &Actor, wish: Wish) -> Result<Preview> {
        let (cluster, topic) =
            (wish.cluster.clone(), wish.intent.as_ref().ok().and_then(|i| i.topic().map(String::from)));
        let mut preview = self.preview_briefly(actor, wish).await?;
        let revoked = preview.revoked.as_ref().and_then(|(grant, _)| topic.as_deref().or(grant.spec.topic()));
        if let Some(topic) = revoked.or(preview.topic_at_risk.as_deref()) {
            preview.impact = self.impact(actor, &cluster, topic).await.ok();
        }
        Ok(preview)
    }

    /// [`Self::preview`], without asking the cluster who uses a topic.
    pub async fn preview_briefly(&self, actor: &Actor, wish: Wish) -> Result<Preview> {
        actor.require_writer()?;
        let (cluster, intent, actor) =
            (self.cluster(&wish.cluster)?, self.spell_team(wish.intent?).await?, actor.clone());
        let sight = self.look_anew(cluster, Concern::of([&intent])).await?;
        let plan = self.decide(cluster, &sight, move |s| decide_one(s, &intent, &actor, Stance::Asking)).await?.value;
        if let Some(why) = plan.items.iter().flat_map(|item| &item.steps).find_map(|step| step.doubt()) {
            return Err(Error::conflict(why).at("schema"));
        }
        self.rehearse_whole(cluster, &sight, &plan).await?;
        self.rehearse_connectors(cluster, &plan).await?.pop_first().map_or(Ok(()), |(_, refusal)| Err(refusal))?;
        let preview = Preview::of(&plan);
        let notes = Vec::from_iter(preview.note.iter().cloned().chain(wish.notes)).join(" ");
        Ok(Preview { note: Some(notes).filter(|text| !text.is_empty()), ..preview })
    }

    /// Does it, or files a request to those who must agree. A refusal is audited.
    pub async fn submit(&self, actor: &Actor, wish: Wish, terms: Terms<'_>) -> Result<Outcome<Made>> {
        let Wish { cluster, attempt, intent, .. } = wish;
        self.attempt(actor, attempt, async { self.carry_out(actor, self.cluster(&cluster)?, intent?, terms).await })
            .await
    }

    async fn carry_out(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        intent: Intent,
        terms: Terms<'_>,
    ) -> Result<Outcome<Made>> {
        names::check_text(terms.reason, 2000).map_err(|why| Error::invalid("reason", why))?;
        let intent = self.spell_team(intent).await?;
        let sight = self.look_anew(cluster, Concern::of([&intent])).await?;
        let (topic, reason) = (intent.topic().map(String::from), terms.reason.trim());
        let connector = intent.connector().map(String::from);
        let wanted = Arc::new((intent, actor.clone(), terms.expect.map(String::from)));
        let stance = if terms.ask { Stance::Asking } else { Stance::Doing };
        let decide = move |snapshot: &mut Snapshot| {
            let (intent, actor, expect) = &*wanted;
            let plan = decide_one(snapshot, intent, actor, stance)?;
            if expect.as_ref().is_some_and(|seen| *seen != preview::digest(&plan)) { Err(stale()) } else { Ok(plan) }
        };
        let first = self.decide(cluster, &sight, decide.clone()).await?;
        self.rehearse_whole(cluster, &sight, &first.value).await?;
        self.rehearse_connectors(cluster, &first.value)
            .await?
            .pop_first()
            .map_or(Ok(()), |(_, refusal)| Err(refusal))?;

        let filing = Filing { reason, run: Uuid::now_v7() };
        let (desk, plan, written) = self.write_for(cluster, &sight, first, decide, (actor, filing)).await?;
        if terms.ask && reason.is_empty() && !written.requests.is_empty() {
            return Err(no_reason());
        }
        desk.commit().await?;
        if let Some(id) = written.requests.values().next() {
            return Ok(Outcome::Requested(Box::new(self.stored_request(*id).await?)));
        }

        let ended = self.see_through(cluster, &plan, &written, true).await;
        if ended.is_err() {
            store::setbacks::mark_told(&mut *self.db().await?, &written.all()).await?;
        }
        let (is_done, mut yielded) = ended?;
        let (steps, jobs) =
            (|| plan.items.iter().flat_map(|item| &item.steps), plan.items.iter().flat_map(|item| &item.jobs));
        let mut created: Vec<String> = steps().filter_map(|step| step.topic().map(String::from)).collect();
        created.dedup();
        let login =
            steps().find_map(|step| if let engine::Step::SetPassword { user } = step { Some(user) } else { None });
        let made = Made {
            cluster: cluster.name.clone(),
            preview: Preview::of(&plan),
            topics: topic.map_or(created, |topic| vec![topic]),
            grant: jobs
                .into_iter()
                .find_map(|job| if let Work::Grant { grant } = job.work { Some(grant) } else { None }),
            password: login.map(|login| (format!("User:{login}"), yielded.passwords.pop())),
            landed: yielded.landed.pop(),
            connector,
        };
        Ok(Outcome::settled(is_done, made))
    }
}
