//! Deprecating a topic, and the page that follows it from then to its end.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::grant::Role;
use model::record::Status;
use model::times::spelled;
use model::units::rough_duration;
use store::catalog::Topic;
use time::{Duration, OffsetDateTime};

use crate::http::pages::confirm::{Confirmed, Question};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::groups::group_path;
use crate::portal::retirement::{
    APPROVAL_REASON, ClientState, MoreTime, NewDeprecation, NewShutOut, RetiringClient, Tracker,
};
use crate::portal::{Cluster, Standing, Terms, Wish};
use model::names::{retirement_path, user_path};

type TopicPath = Path<(String, String)>;

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/deprecation", open)
        .post("/topics/{cluster}/{topic}/deprecation", deprecate)
        .post("/topics/{cluster}/{topic}/deprecation/withdraw", withdraw)
        .post("/topics/{cluster}/{topic}/deprecation/approve", approve)
        .post("/topics/{cluster}/{topic}/deprecation/shut-out", schedule)
        .post("/topics/{cluster}/{topic}/deprecation/call-off", call_off)
        .post("/topics/{cluster}/{topic}/deprecation/extend", ask_for_time)
        .post("/topics/{cluster}/{topic}/deprecation/successor", ask_for_successor)
}

#[derive(Template)]
#[template(path = "topics/retirement.html")]
struct Retirement<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: Topic,
    tracker: Option<Tracker>,
    form: &'a Form,

    base: String,
}

impl Retirement<'_> {
    fn may(&self, standing: Standing) -> bool {
        self.topic.team.is_some() && self.is_in_use() && self.page.actor.may(standing, self.topic.team.as_deref())
    }

    fn is_in_use(&self) -> bool {
        !matches!(self.topic.status, Status::Quarantined | Status::Deleting)
    }

    fn offers_successor(&self, client: &RetiringClient) -> bool {
        let has_heir = self.tracker.as_ref().is_some_and(|one| one.deprecation.terms.successor.is_some());
        let is_theirs =
            client.is_user && client.team.is_some() && self.page.actor.may(Standing::Member, client.team.as_deref());
        has_heir && is_theirs && self.is_in_use() && !client.has_successor && client.state != ClientState::Left
    }
}

fn progress(client: &RetiringClient) -> ui::Badge {
    match client.state {
        ClientState::Using if client.role == Role::Producer => ui::badge("warn", "may be writing"),
        ClientState::Using => ui::badge("warn", "still reading"),
        ClientState::Quiet => ui::badge("plain", "quiet"),
        ClientState::Moved => ui::badge("good", "moved"),
        ClientState::Left => ui::badge("good", "has left"),
    }
}

async fn open(visitor: Reader, Path((cluster, name)): TopicPath) -> Result {
    show(&visitor, &cluster, &name, Form::default()).await
}

async fn show(visitor: &Visitor, cluster: &str, name: &str, posted: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let (topic, cluster, now) =
        (app.topic(actor, cluster, name).await?.topic, app.cluster(cluster)?, OffsetDateTime::now_utc());
    let (tracker, page) = match topic.deprecation {
        Some(_) => (
            Some(app.track_retirement(actor, &cluster.name, name).await?),
            visitor.topic_tab("Retirement", &topic).await?,
        ),
        None => (None, visitor.topic_page("Deprecate the topic", &topic).await?),
    };
    // What was typed comes first, and so wins.
    let mut form =
        posted.with("starts_at", spelled((now + Duration::DAY).truncate_to_hour())).with("lasts", "15 minutes");
    if let Some(terms) =
        topic.deprecation.as_ref().map(|one| &one.terms).filter(|_| actor.may(Standing::Owner, topic.team.as_deref()))
    {
        form = form
            .with("reason", &terms.reason)
            .with("retire_at", spelled(terms.retire_at))
            .with("successor", terms.successor.as_deref().unwrap_or_default());
    }
    form.render(&Retirement { page, cluster, tracker, form: &form, base: retirement_path(&cluster.name, name), topic })
}

/// Shows the plan first if it takes anything away.
async fn change(
    visitor: &Visitor,
    form: Form,
    (cluster, name): (&str, &str),
    (title, done): (&str, &str),
    wish: Wish,
) -> Result {
    let back = retirement_path(cluster, name);
    match visitor.confirmed(&form, Question { cluster, title, back: (name, &back) }, || wish.clone()).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(outcome)) => visitor.concluded(outcome, done, &back).await,
        Confirmed::Ended(Err(error)) => show(visitor, cluster, name, form.refused(error)?).await,
    }
}

async fn deprecate(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let new = NewDeprecation {
        reason: form.get("reason").into(),
        retire_at: form.get("retire_at").into(),
        successor: form.optional("successor"),
    };
    change(
        &visitor,
        form,
        (&cluster, &name),
        ("Deprecate the topic", "The teams that use it are told."),
        new.wish(&cluster, &name),
    )
    .await
}

async fn withdraw(Path((cluster, name)): TopicPath, Posted(visitor, _): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::Deprecate { topic: name.as_str().into(), terms: None });
    let outcome = visitor.app.submit(&visitor.actor, wish, Terms::default()).await?;
    visitor
        .concluded(outcome, format!("{name} is no longer deprecated."), &visitor.app.topic_path(&cluster, &name))
        .await
}

async fn approve(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::ApproveRetirement { topic: name.as_str().into() });
    let form = if form.has("reason") || visitor.actor.admin { form } else { form.set("reason", APPROVAL_REASON) };
    change(&visitor, form, (&cluster, &name), ("Approve the retirement", "The retirement is approved."), wish).await
}

async fn schedule(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let wish =
        NewShutOut { starts_at: form.get("starts_at").into(), lasts: form.get("lasts").into() }.wish(&cluster, &name);
    change(
        &visitor,
        form,
        (&cluster, &name),
        ("Schedule a shut-out", "The shut-out is scheduled, and the teams are told."),
        wish,
    )
    .await
}

async fn call_off(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::ScheduleShutOut { topic: name.as_str().into(), times: None });
    change(&visitor, form, (&cluster, &name), ("End the shut-out", "The shut-out is off."), wish).await
}

async fn ask(
    visitor: &Visitor,
    form: &Form,
    (cluster, name): (&str, &str),
    (wish, reason): (Wish, String),
    done: &str,
) -> Result {
    match visitor.app.submit(&visitor.actor, wish, Terms::default().asking().because(&reason)).await {
        Ok(outcome) => visitor.concluded(outcome, done, &retirement_path(cluster, name)).await,
        Err(error) => show(visitor, cluster, name, form.clone().refused(error)?).await,
    }
}

async fn ask_for_time(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let more = MoreTime {
        retire_at: form.get("retire_at").into(),
        team: form.optional("team"),
        reason: form.get("reason").into(),
    };
    ask(
        &visitor,
        &form,
        (&cluster, &name),
        (more.wish(&visitor.actor, &cluster, &name), more.reason),
        "The date is put off.",
    )
    .await
}

async fn ask_for_successor(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    visitor.actor.require_writer()?;
    let wish = visitor.app.wish_successor(&visitor.actor, &cluster, &name, form.get("user")).await;
    ask(&visitor, &form, (&cluster, &name), wish, "It may now use the successor.").await
}
