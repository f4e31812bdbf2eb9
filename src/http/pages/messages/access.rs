//! Asking for a pass, ending one, and masking fields.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use engine::{Intent, TopicEdit};
use uuid::Uuid;

use super::{Frame, TopicPath, base};
use crate::http::pages::confirm::{Confirmed, Question};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::messages::{NewPass, Reach};
use crate::portal::{Standing, Terms, Wish};

#[derive(Template)]
#[template(path = "messages/gate.html")]
pub struct Gate<'a> {
    page: &'a Page,
    reach: &'a Reach,
    form: Form,
}
impl HtmlSafe for Gate<'_> {}

/// Why the visitor may not read a topic, and the form that changes that. `back` is where to go on to, and is stored,
/// so it must hold no search term.
pub fn gate<'a>(page: &'a Page, reach: &'a Reach, back: &str) -> Gate<'a> {
    Gate { page, reach, form: Form::default().with("expires", "4 hours").with("back", back) }
}

#[derive(Template)]
#[template(path = "messages/access.html")]
struct Access<'a> {
    page: Page,
    frame: Frame,
    stray_masks: Vec<String>,
    form: &'a Form,
}

impl Access<'_> {
    fn is_owner(&self) -> bool {
        self.frame.reach.topic.team.as_deref().is_some_and(|team| self.page.actor.may(Standing::Owner, team))
    }

    fn gate(&self) -> Gate<'_> {
        let blank = gate(&self.page, &self.frame.reach, &self.frame.base);
        if self.form.has("back") { Gate { form: self.form.clone(), ..blank } } else { blank }
    }
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let frame = Frame::load(visitor, cluster, topic).await?;
    let stray_masks = visitor.app.stray_masks(&frame.reach.topic).await;
    form.render(&Access { page: frame.page(visitor, "Messages").await?, frame, stray_masks, form: &form })
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, Form::default()).await
}

pub async fn ask(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let emergency = form.has("emergency");
    let new = NewPass {
        reason: form.get("reason").into(),
        expires: form.optional("expires").filter(|_| !emergency),
        unmasked: form.has("unmasked"),
        emergency,
    };
    match visitor.app.submit(&visitor.actor, new.wish(&visitor.actor, &cluster, &topic), form.terms()).await {
        Ok(outcome) => {
            visitor
                .concluded(outcome, "You may read it for an hour. Its owners have been told.", form.get("back"))
                .await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}

pub async fn end(Path((cluster, topic, pass)): Path<(String, String, Uuid)>, Posted(visitor, _): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::EndReading { topic: topic.as_str().into(), pass });
    visitor.app.submit(&visitor.actor, wish, Terms::default()).await?;
    visitor.done("The pass has ended.", &format!("{}/access", base(&cluster, &topic))).await
}

/// One mask at a time, so that a stale page undoes nobody else's.
pub async fn change_masks(Path((cluster, name)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let topic = visitor.app.topic(&visitor.actor, &cluster, &name).await?.topic;
    let mut masks = topic.masks;
    match form.optional("remove") {
        Some(lifted) => masks.retain(|path| *path != lifted),
        None => masks.push(form.get("masks").into()),
    }
    let edit = TopicEdit { masks: Some(masks), version: Some(topic.version), ..TopicEdit::default() };
    let back = format!("{}/access", base(&cluster, &name));
    let question = Question { cluster: &cluster, title: "Remove a mask", back: (&name, &back) };
    match visitor.confirmed(&form, question, || Wish::edit(&cluster, &name, edit.clone())).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(outcome)) => visitor.concluded(outcome, "The masks are changed.", &back).await,
        Confirmed::Ended(Err(error)) => show(&visitor, &cluster, &name, form.refused(error)?).await,
    }
}
