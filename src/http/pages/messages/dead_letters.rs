//! A topic's dead letters by their errors, and replaying them.

use askama::Template;
use axum::extract::Path;
use engine::{Intent, ReplayOrder};
use model::message::Message;
use model::recovery::Recovery;
use uuid::Uuid;

use super::browse::closed;
use super::{Frame, TopicPath, base};
use crate::http::pages::confirm::{Confirmed, Question};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::dead_letters::DeadLetters;
use crate::portal::{Error, Outcome, Standing, Terms, Wish};

#[derive(Template)]
#[template(path = "messages/dead_letters.html")]
struct List<'a> {
    page: Page,
    frame: Frame,
    form: &'a Form,
    /// Not read while a replay runs, since the page then reloads itself.
    letters: Option<DeadLetters>,
    replays: Vec<Recovery>,
    may_replay: bool,
}

fn place(message: &Message) -> String {
    format!("{}:{}", message.partition, message.offset)
}

/// Those that have not been replayed.
fn fresh(all: &[(Message, bool)]) -> Vec<String> {
    all.iter().filter(|(_, is_replayed)| !is_replayed).map(|(message, _)| place(message)).collect()
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let (Visitor { app, actor, .. }, frame) = (visitor, Frame::load(visitor, cluster, topic).await?);
    if let Some(page) = closed(visitor, &frame).await? {
        return Ok(page);
    }
    let mut replays = app.recoveries(actor, cluster).await?;
    replays.retain(|one| one.skip.is_none() && one.topic == topic);
    let letters = if replays.is_empty() {
        Some(app.dead_letters(actor, cluster, topic, form.get("cursor")).await?)
    } else {
        None
    };
    let may_replay = app.cluster(cluster)?.messages.write
        && frame.reach.topic.team.as_deref().is_some_and(|team| actor.may(Standing::Owner, team));
    form.render(&List {
        page: frame.page(visitor, "Messages").await?,
        frame,
        form: &form,
        letters,
        replays,
        may_replay,
    })
}

pub async fn list(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, visitor.query()).await
}

pub async fn replay(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    // The button of an error stands for its messages, whatever is ticked.
    let chosen = form.optional("all").unwrap_or_else(|| form.all("messages").join(" "));
    let messages = chosen
        .split_whitespace()
        .map(str::parse)
        .collect::<std::result::Result<_, _>>()
        .map_err(|why: String| Error::invalid("messages", why))?;
    let order = ReplayOrder {
        topic: topic.as_str().into(),
        messages,
        to: form.optional("to").map(Into::into),
        again: form.has("again"),
    };
    let back = format!("{}/dead-letters", base(&cluster, &topic));
    let question = Question { cluster: &cluster, title: "Replay dead letters", back: (&topic, &back) };
    match visitor.confirmed(&form, question, || Wish::new(&cluster, Intent::Replay(order.clone()))).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(Outcome::Pending(_))) => visitor.done("The replay has begun.", &back).await,
        Confirmed::Ended(Ok(outcome)) => {
            visitor.concluded(outcome, format!("Replayed {}.", ui::count(order.messages.len(), "message")), &back).await
        }
        Confirmed::Ended(Err(error)) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}

pub async fn cancel(Path((cluster, id)): Path<(String, Uuid)>, Posted(visitor, form): Posted) -> Result {
    visitor.app.submit(&visitor.actor, Wish::new(&cluster, Intent::CancelRecovery { id }), Terms::default()).await?;
    visitor.done("What was left of it is cancelled.", form.get("back")).await
}
