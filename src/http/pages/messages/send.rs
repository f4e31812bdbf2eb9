//! Sending a message or a tombstone.

use askama::Template;
use axum::extract::Path;

use super::{Frame, TopicPath, base};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::messages::{NewHeader, NewMessage};
use crate::portal::{self, Error, Problems};

#[derive(Template)]
#[template(path = "messages/send.html")]
struct Send<'a> {
    page: Page,
    frame: Frame,
    form: &'a Form,
    has_registry: bool,
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let (frame, has_registry) =
        (Frame::load(visitor, cluster, topic).await?, visitor.app.cluster(cluster)?.registry.is_some());
    if !frame.reach.may_send {
        let who = "Messages are sent only on test clusters that allow it, by the topic's team and teams with a producer grant.";
        return Err(Error::forbidden(who).into());
    }
    form.render(&Send { page: frame.page(visitor, "Messages").await?, frame, form: &form, has_registry })
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, Form::default()).await
}

fn message(form: &Form) -> portal::Result<NewMessage> {
    let (mut problems, mut headers) = (Problems::default(), Vec::new());
    // A browser sends every line end as CRLF.
    let text = |name| form.all(name).concat().replace("\r\n", "\n");
    for (n, line) in text("headers").lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let pair = line.split_once([':', '=']).ok_or_else(|| format!("Write line {} as “name: value”.", n + 1));
        headers.extend(
            problems
                .check("headers", pair)
                .map(|(name, value)| NewHeader { name: name.trim().into(), value: Some(value.trim().into()) }),
        );
    }
    if form.has("tombstone") == form.has("value") {
        problems.add("value", "Enter a value, or leave it empty and send a tombstone.");
    }
    let (key, value) = (Some(text("key")).filter(|key| !key.is_empty()), form.has("value").then(|| text("value")));
    let partition = form.parse("partition", "Enter a number.", &mut problems);
    problems.finish().map(|()| NewMessage { key, value, headers, partition, raw: form.has("raw") })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let sent = async {
        app.submit(actor, app.wish_message(actor, &cluster, &topic, &message(&form)?).await?, form.terms()).await
    };
    match sent.await {
        Ok(outcome) => {
            let landing = |made: portal::Made| {
                let (at, base) = (made.landed.unwrap_or_default(), base(&cluster, &topic));
                (format!("It is sent, as offset {} of partition {}.", at.offset, at.partition), base)
            };
            visitor.conclude(outcome, landing).await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}
