//! Resetting a group's offsets, after a look at where each would go.

use engine::{Intent, OffsetMove};
use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use model::units::thousands;

use super::TopicPath;
use crate::http::pages::confirm::is_stale;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::{Error, Preview, Wish};

#[derive(Template)]
#[template(path = "topic_tools/offsets.html")]
struct Offsets<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    groups: Vec<String>,
    preview: Option<Preview>,
}

fn effect(step: &OffsetMove) -> String {
    match step.from.map(|from| step.to - from) {
        None => format!("has {} to read", thousands(step.end - step.to)),
        Some(0) => "no change".into(),
        Some(ahead @ 1..) => format!("skips {}", thousands(ahead)),
        Some(back) => format!("reads {} again", thousands(-back)),
    }
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, visitor.query().set("start", "earliest"), None).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form, preview: Option<Preview>) -> Result {
    visitor.actor.require_writer()?;
    let view = visitor.app.topic(&visitor.actor, cluster, topic).await?;
    let seen = view.topic.activity.iter().flat_map(|activity| &activity.groups).map(|group| group.name.as_str());
    let granted = view.grants.iter().filter_map(|grant| grant.spec.group());
    let groups: BTreeSet<String> = seen.chain(granted).map(String::from).chain(form.optional("group")).collect();
    let page = super::page(visitor, "Reset offsets", cluster, topic).await?;
    form.render(&Offsets { page, topic, form: &form, groups: groups.into_iter().collect(), preview })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, mut form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    // The form starts at “earliest”, so whoever only types a time has chosen that time.
    if form.has("to") && form.get("start") != "latest" {
        form = form.set("start", "time");
    } else if form.has("to") {
        let both =
            Error::invalid("to", "You chose “The end” and also typed a time. Clear the time, or choose “A time”.");
        return show(&visitor, &cluster, &topic, form.refused(both)?, None).await;
    }
    let (group, to) =
        (form.get("group").to_string(), form.get(if form.get("start") == "time" { "to" } else { "start" }).to_string());
    let wish = || {
        Wish::new(&cluster, Intent::ResetOffsets { topic: topic.as_str().into(), group: group.clone(), to: to.clone() })
    };
    if form.has("back") {
        return show(&visitor, &cluster, &topic, form, None).await;
    } else if form.has("confirm") {
        match app.submit(actor, wish(), form.terms()).await {
            Ok(_) => {
                return visitor
                    .done(format!("The offsets of {group} are reset."), &app.topic_path(&cluster, &topic))
                    .await;
            }
            Err(error) if is_stale(&error) => form = form.refused(error)?,
            Err(error) => return show(&visitor, &cluster, &topic, form.refused(error)?, None).await,
        }
    }
    match app.preview_briefly(actor, wish()).await {
        Ok(preview) => show(&visitor, &cluster, &topic, form, Some(preview)).await,
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?, None).await,
    }
}
