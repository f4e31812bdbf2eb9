//! Browsing, searching and following messages, and one message by its link.

use askama::Template;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use model::message::{Message, Position};

use super::{Frame, TopicPath, gate};
use crate::http::middleware::download::Bytes;
use crate::http::pages::{Form, Page, Reader, Result, Visitor, render, ui};
use crate::portal::messages::{Browse, MessagePage, Side};
use crate::portal::{self, Error, Problems};

#[derive(Template)]
#[template(path = "messages/browse.html")]
struct List<'a> {
    page: Page,
    frame: Frame,
    form: &'a Form,
    found: Option<MessagePage>,
}

impl List<'_> {
    fn is_search(&self) -> bool {
        ["key", "contains", "filter"].iter().any(|name| self.form.has(name))
    }
}

#[derive(Template)]
#[template(path = "messages/one.html")]
struct One {
    page: Page,
    frame: Frame,
    message: Message,
}

#[derive(Template)]
#[template(path = "messages/closed.html")]
struct Closed<'a> {
    page: Page,
    frame: &'a Frame,
}

/// The page for someone who may not read them yet, if the visitor is one.
pub(super) async fn closed(visitor: &Visitor, frame: &Frame) -> Result<Option<axum::response::Response>> {
    if frame.reach.refusal.is_none() {
        return Ok(None);
    }
    let page = render(&Closed { page: frame.page(visitor, "Messages").await?, frame })?;
    Ok(Some((StatusCode::FORBIDDEN, page).into_response()))
}

fn browse(form: &Form) -> portal::Result<Browse> {
    let mut problems = Problems::default();
    let [from, key, contains, filter, cursor] =
        ["from", "key", "contains", "filter", "cursor"].map(|name| form.get(name).to_string());
    // The form starts at “newest”, so whoever only types a time has chosen that time.
    let from = form.optional("time").unwrap_or(from);
    let (partition, offset) = (
        form.parse("partition", "Enter a number.", &mut problems),
        form.parse("offset", "Enter a number.", &mut problems),
    );
    problems.finish().map(|()| Browse {
        from,
        partition,
        offset,
        key,
        contains,
        filter,
        cursor,
        follow: form.has("follow"),
        limit: None,
    })
}

pub async fn list(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    let (frame, mut form) = (Frame::load(&visitor, &cluster, &topic).await?, visitor.query());
    if let Some(page) = closed(&visitor, &frame).await? {
        return Ok(page);
    }
    let found = match async { visitor.app.messages(&visitor.actor, &cluster, &topic, &browse(&form)?).await }.await {
        Ok(found) => Some(found),
        Err(mut error) => {
            error
                .fields
                .iter_mut()
                .filter(|problem| problem.field == "from")
                .for_each(|problem| problem.field = "time".into());
            form = form.refused(error)?;
            None
        }
    };
    form.render(&List { page: frame.page(&visitor, "Messages").await?, frame, form: &form, found })
}

type MessagePath = Path<(String, String, i32, i64)>;

pub async fn one(Path((cluster, topic, partition, offset)): MessagePath, visitor: Reader) -> Result {
    let frame = Frame::load(&visitor, &cluster, &topic).await?;
    if let Some(page) = closed(&visitor, &frame).await? {
        return Ok(page);
    }
    let message = visitor.app.message(&visitor.actor, &cluster, &topic, Position { partition, offset }).await?;
    render(&One { page: frame.page(&visitor, "Message").await?, frame, message })
}

pub async fn download(Path((cluster, topic, partition, offset)): MessagePath, visitor: Reader) -> Result {
    let (app, actor, at) = (&visitor.app, &visitor.actor, Position { partition, offset });
    let file = match visitor.query().get("part").parse::<Side>() {
        Ok(side) => app.message_file(actor, &cluster, &topic, at, side).await?,
        Err(_) => {
            let json =
                serde_json::to_string(&app.message(actor, &cluster, &topic, at).await?).map_err(Error::internal)?;
            (format!("{topic}-{partition}-{offset}.json"), model::text::visible(&json).into_owned().into())
        }
    };
    Ok(Bytes(file).into_response())
}
