//! Resetting a group's offsets, after a look at where each would go.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use model::units::thousands;

use super::TopicPath;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::offsets::{OffsetMove, Reset};

#[derive(Template)]
#[template(path = "topic_tools/offsets.html")]
struct Offsets<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    groups: Vec<String>,
    moves: Option<Vec<OffsetMove>>,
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

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form, moves: Option<Vec<OffsetMove>>) -> Result {
    visitor.actor.require_writer()?;
    let view = visitor.app.topic(&visitor.actor, cluster, topic).await?;
    let seen = view.topic.activity.iter().flat_map(|activity| &activity.groups).map(|group| group.name.as_str());
    let granted = view.grants.iter().filter_map(|grant| grant.spec.group());
    let groups: BTreeSet<String> = seen.chain(granted).map(String::from).chain(form.optional("group")).collect();
    let page = super::page(visitor, "Reset offsets", cluster, topic).await?;
    form.render(&Offsets { page, topic, form: &form, groups: groups.into_iter().collect(), moves })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let to = form.get(if form.get("start") == "time" { "to" } else { "start" }).into();
    let reset = Reset { group: form.get("group").into(), to };
    let result = match (form.has("back"), form.has("confirm")) {
        (true, _) => Ok(None),
        (_, false) => app.preview_reset(actor, &cluster, &topic, &reset).await.map(Some),
        (_, true) => match app.reset_offsets(actor, &cluster, &topic, &reset).await {
            Ok(_) => {
                return visitor
                    .done(format!("The offsets of {} are reset.", reset.group), &app.topic_path(&cluster, &topic))
                    .await;
            }
            Err(error) => Err(error),
        },
    };
    match result {
        Ok(moves) => show(&visitor, &cluster, &topic, form, moves).await,
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?, None).await,
    }
}
